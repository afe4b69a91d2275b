//! Counting a graph's operators as if each function were written out wherever it is called.

use std::collections::BTreeMap;

use opsheet_base::{Error, Result};

use crate::input::{Budget, ITEM, check_depth, damaged};
use crate::model::Use;

/// A graph or a function.
#[derive(Debug, Default)]
pub(crate) struct Body {
    pub(crate) uses: BTreeMap<Use, u64>,
    /// By the other bodies' positions.
    pub(crate) calls: BTreeMap<usize, u64>,
}

/// The operators that one body reaches, and how often each body runs. The work doesn't grow with the counts, which a
/// few functions can make enormous.
pub(crate) fn inline(
    bodies: &[Body],
    main: usize,
    budget: &Budget,
) -> Result<(BTreeMap<Use, u64>, Vec<u64>)> {
    let (mut order, mut states) = (Vec::new(), vec![None; bodies.len()]);
    visit(bodies, main, 0, &mut states, &mut order)?;
    let (mut uses, mut runs) = (BTreeMap::new(), vec![0_u64; bodies.len()]);
    runs[main] = 1;
    for &at in order.iter().rev() {
        let own = runs[at];
        let add = |sum: &mut u64, times: u64| {
            let added = own
                .checked_mul(times)
                .and_then(|more| sum.checked_add(more))
                .filter(|total| total >> 53 == 0);
            added
                .map(|total| *sum = total)
                .ok_or_else(|| Error::new("its functions expand past the limit of 2^53 nodes"))
        };
        for (&called, &times) in &bodies[at].calls {
            add(&mut runs[called], times)?;
        }
        for (used, &times) in &bodies[at].uses {
            budget.spend(ITEM)?;
            add(uses.entry(used.clone()).or_default(), times)?;
        }
    }
    Ok((uses, runs))
}

/// Puts each body after all that it calls. A state says whether a body that was reached is finished.
fn visit(
    bodies: &[Body],
    at: usize,
    depth: usize,
    states: &mut [Option<bool>],
    order: &mut Vec<usize>,
) -> Result<()> {
    match states[at] {
        Some(true) => return Ok(()),
        Some(false) => return Err(damaged("a function calls itself")),
        None => states[at] = Some(false),
    }
    check_depth(depth, "functions")?;
    for &called in bodies[at].calls.keys() {
        visit(bodies, called, depth + 1, states, order)?;
    }
    states[at] = Some(true);
    order.push(at);
    Ok(())
}
