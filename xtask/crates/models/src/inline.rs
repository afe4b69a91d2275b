//! Counting a graph's operators as if each function were written out wherever it is called.

use std::collections::BTreeMap;

use opsheet_base::{Error, Result};

use crate::input::{Budget, ITEM_COST, check_depth, damaged};
use crate::model::Use;

/// Nodes of one operator, with a graph's functions inlined.
///
/// Larger counts can't be exact in JSON.
///
/// Limit on models: refused.
const MAX_COUNT: u64 = (1 << 53) - 1;

#[derive(Clone, Copy)]
enum State {
    Unvisited,
    InProgress,
    Finished,
}

/// A graph or a function.
#[derive(Debug, Default)]
pub(crate) struct Body {
    pub(crate) uses: BTreeMap<Use, u64>,
    /// How often it calls each other body, by that body's index.
    pub(crate) calls: BTreeMap<usize, u64>,
}

/// The operators that one body reaches, and how often each body runs. The work doesn't grow with the counts, which a
/// few functions can make enormous.
pub(crate) fn inline(
    bodies: &[Body],
    main: usize,
    budget: &Budget,
) -> Result<(BTreeMap<Use, u64>, Vec<u64>)> {
    let mut order = Vec::new();
    let mut states = vec![State::Unvisited; bodies.len()];
    visit(bodies, main, 0, &mut states, &mut order)?;

    let mut uses = BTreeMap::new();
    let mut runs = vec![0_u64; bodies.len()];
    runs[main] = 1;
    for &caller in order.iter().rev() {
        let caller_runs = runs[caller];
        for (&callee, &times) in &bodies[caller].calls {
            add_product(&mut runs[callee], caller_runs, times)?;
        }
        for (used, &times) in &bodies[caller].uses {
            budget.spend(ITEM_COST)?;
            add_product(uses.entry(used.clone()).or_default(), caller_runs, times)?;
        }
    }
    Ok((uses, runs))
}

fn add_product(sum: &mut u64, runs: u64, times: u64) -> Result<()> {
    let total = sum.saturating_add(runs.saturating_mul(times));
    if total > MAX_COUNT {
        return Err(Error::new("its functions expand past the limit of 2^53 nodes"));
    }
    *sum = total;
    Ok(())
}

/// Adds each body to `order` after all those that it calls.
fn visit(
    bodies: &[Body],
    index: usize,
    depth: usize,
    states: &mut [State],
    order: &mut Vec<usize>,
) -> Result<()> {
    match states[index] {
        State::Finished => return Ok(()),
        State::InProgress => return Err(damaged("a function calls itself")),
        State::Unvisited => states[index] = State::InProgress,
    }

    check_depth(depth, "functions")?;
    for &called in bodies[index].calls.keys() {
        visit(bodies, called, depth + 1, states, order)?;
    }

    states[index] = State::Finished;
    order.push(index);
    Ok(())
}
