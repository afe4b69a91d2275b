//! The functions, templates and headers that a module's size or time goes to.

pub(crate) mod ir;
mod names;
pub(crate) mod symbols;
pub(crate) mod time_trace;

use std::collections::BTreeMap;

use crate::Line;
use crate::line::float;
use crate::metric::{COPIES, Detail, LARGEST, OTHERS, part};

/// How many functions are kept for code of the project itself.
pub(crate) const MAX_FUNCTIONS: usize = 500;
/// How many are kept for each dependency, since those are many and seldom change.
pub(crate) const MAX_DEPENDENCY_FUNCTIONS: usize = 10;

/// Bytes or microseconds, by the name that all instances of a generic share.
#[derive(Default)]
struct Tally(BTreeMap<String, Total>);

#[derive(Default, Clone, Copy)]
struct Total {
    amount: u64,
    copies: u64,
}

impl Tally {
    fn add(&mut self, name: &str, amount: u64) {
        self.add_piece(name, amount).copies += 1;
    }

    /// Adds an amount without counting another copy.
    fn add_piece(&mut self, name: &str, amount: u64) -> &mut Total {
        let total = self.0.entry(part(name)).or_default();
        total.amount = total.amount.saturating_add(amount);
        total
    }

    /// The lines of the `limit` largest items, and two more that give the sum and the largest of the rest.
    fn lines(self, owner: &str, kind: Detail, limit: usize) -> Vec<Line> {
        let line = |name: &str, measure: &str, amount: u64| {
            let topic = kind.topic(owner, name);
            if kind.is_time() {
                Line::seconds(&topic, measure, float(amount) / 1e6)
            } else {
                Line::bytes(&topic, measure, amount)
            }
        };

        let mut totals: Vec<_> = self.0.into_iter().collect();
        totals.sort_by_key(|(_, total)| std::cmp::Reverse(total.amount));
        let left_out = totals.split_off(limit.min(totals.len()));

        let mut lines = Vec::new();
        for (name, total) in &totals {
            lines.push(line(name, kind.measure(), total.amount));
            if total.copies > 1 {
                lines.push(Line::count(&kind.topic(owner, name), COPIES, float(total.copies)));
            }
        }
        if let Some((_, largest)) = left_out.first() {
            let sum = left_out.iter().map(|(_, total)| total.amount).fold(0, u64::saturating_add);
            lines.push(line(OTHERS, kind.measure(), sum));
            lines.push(line(OTHERS, LARGEST, largest.amount));
        }
        lines
    }
}
