//! Adjusts conditions for a loader that gives a node inputs or attributes that it lacks in the model.

use opsheet_engine::{Condition, Logic, Set, Side, Term, Usage, Word};
use rustc_hash::FxHashSet;

use crate::specification::Specification;

/// Makes a condition uncertain wherever it depends on the absence of something that the loader may add.
pub(super) fn allowing_for(
    logic: &mut Logic,
    specification: &Specification<'_>,
    usage: &FxHashSet<Usage>,
    condition: Condition,
) -> Condition {
    let adds_inputs = usage.contains(&Usage::AddsInputs);
    let adds_attributes = usage.contains(&Usage::AddsAttributes);
    if !adds_inputs && !adds_attributes {
        return condition;
    }

    let inputs = || specification.versions.iter().flat_map(|version| &version.inputs);
    let is_input = |name: &str| inputs().any(|input| input.name.eq_ignore_ascii_case(name));

    let passing = condition.must.opposite();
    let mut must = condition.must;
    for term in &*logic.terms(condition.must) {
        let may_change = match term {
            Term::Count(Side::Input) => Set::all(),
            // Inputs may be dropped once they are attributes.
            Term::Present(port) if port.side == Side::Input && adds_attributes => Set::all(),
            Term::Present(port) if port.side == Side::Input => Set::truth().complement(),
            Term::Attribute(name) if adds_attributes && is_input(name) => Set::of([Word::Absent]),
            _ => continue,
        };

        let is_affected = |other: &Term| {
            other == term || term.attribute().is_some_and(|name| other.attribute() == Some(name))
        };
        let may_pass = logic.for_some(passing, &is_affected);
        let is_changed = logic.atom(term, may_change);
        let escapes = logic.and(is_changed, may_pass);
        must = logic.without(must, escapes);
    }
    Condition { must, ..condition }
}
