//! Recognises a check on a rank or a length that the standard ties to another one, which has been checked already.
//!
//! A runtime that takes only 4-D input to a convolution adds no limit by also requiring 4-D weights.

use std::collections::{BTreeMap, BTreeSet};

use opsheet_engine::{Formula, Logic, Port, Set, Term};

use crate::specification::Specification;
use crate::standard::values::Fact;

/// Whether all of some nodes are refused anyway. `refused` has the values of each term that some failure always refuses.
pub(super) fn is_implied(
    logic: &mut Logic,
    specification: &Specification<'_>,
    refused: &BTreeMap<Term, Set>,
    nodes: Formula,
    terms: &BTreeSet<Term>,
) -> bool {
    terms.iter().any(|term| {
        let Some(always_refused) = leader(specification, term).and_then(|leader| refused.get(&leader)) else {
            return false;
        };
        logic.values(nodes, term).without(always_refused).is_empty()
    })
}

/// The term that a valid node has the same value for.
fn leader(specification: &Specification<'_>, term: &Term) -> Option<Term> {
    let (name, leader) = match term {
        Term::Rank(port) => (specification.parameter(*port)?.name, Term::Rank(Port::input(0))),
        Term::Length(name) => (&**name, Term::Length("kernel_shape".into())),
        _ => return None,
    };
    specification.table(Fact::Tied, name)?;
    Some(leader)
}
