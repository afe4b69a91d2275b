//! Joins known collections, and finds what two of them have in common.

use rustc_hash::FxHashSet;

use super::Evaluator;
use crate::{Entry, Kind, Site, Value};

/// A computed dictionary with more entries than this is unknown, and so is a list of the same weight.
const MAX_ITEMS: usize = 100_000;

impl Evaluator<'_> {
    pub(super) fn union(&mut self, parts: &[Value], site: Site) -> Option<Value> {
        let size: usize = parts.iter().map(Value::weight).sum();
        if size > MAX_ITEMS * 3 || !self.spend(size / 16) {
            return None;
        }
        if !parts.iter().any(|part| matches!(part.kind, Kind::Map(_))) {
            let lists: Option<Vec<_>> = parts.iter().map(Value::elements).collect();
            return Some(Value::list(lists?.concat()));
        }

        let mut merged = Vec::new();
        for part in parts {
            if let Kind::Map(entries) = &part.kind {
                merged.extend_from_slice(entries);
            } else {
                self.escape(part);
                merged.push(Entry { key: Value::default(), value: Value::default(), site });
            }
        }
        Some(Value::map(merged))
    }

    /// The texts of one collection that another has, or that it lacks.
    pub(super) fn common_texts(&mut self, first: &Value, second: &Value, is_shared: bool) -> Option<Value> {
        let are_collections =
            [first, second].iter().all(|value| matches!(value.kind, Kind::List(_) | Kind::Map(_)));
        if !are_collections || !self.spend((first.weight() + second.weight()) / 4) {
            return None;
        }
        let items = first.elements()?;
        let others = second.elements()?;
        let others: FxHashSet<_> = others.iter().map(Value::exact_text).collect::<Option<_>>()?;

        let mut kept = Vec::new();
        for item in items {
            if others.contains(item.exact_text()?) == is_shared {
                kept.push(item);
            }
        }
        Some(Value::list(kept))
    }
}

/// A set with each text once.
pub(super) fn without_repeats(set: Value) -> Value {
    let Kind::List(items) = &set.kind else { return set };
    let mut seen = FxHashSet::default();
    let new_items = items.iter().filter(|item| item.exact_text().is_none_or(|text| seen.insert(text)));
    Value::list(new_items.cloned().collect())
}
