//! Adjusts conditions for a runtime that fills in the standard's defaults before an operator's code sees a node.

use opsheet_engine::{Condition, Formula, Logic, Set, Term, Usage, Word};
use rustc_hash::FxHashSet;

use crate::specification::Specification;
use crate::standard::values::Fact;

/// A node without such an attribute meets the condition exactly if one with its default does.
pub(super) fn filled(
    logic: &mut Logic,
    specification: &Specification<'_>,
    condition: Condition,
) -> Condition {
    if specification.versions.is_empty() {
        return with_unknown_defaults(logic, condition);
    }

    let must = with_defaults(logic, specification, condition.must);
    let may = with_defaults(logic, specification, condition.may);
    Condition { must, may, ..condition }
}

/// The same for the attributes that were read from fields of their names, as far as those do seem to be attributes.
pub(super) fn parsed(
    logic: &mut Logic,
    specification: &Specification<'_>,
    usage: &FxHashSet<Usage>,
    mut condition: Condition,
) -> Condition {
    let terms = logic.terms(condition.must).union(&logic.terms(condition.may)).cloned().collect::<Vec<_>>();
    for term in &terms {
        let Term::Attribute(name) = term else { continue };
        if !usage.contains(&Usage::ParsesAttribute(name.clone())) {
            continue;
        }

        let has_default =
            specification.versions.iter().any(|version| specification.default(version, name).is_some());
        let may_lack_it = usage.contains(&Usage::TestsPresence(name.clone()))
            || usage.contains(&Usage::ReadsAttribute(name.clone()));
        if names_other_words(logic, specification, condition.may, term) {
            condition = logic.forget(condition, &|other| other == term);
        } else if has_default && !may_lack_it {
            condition.must = with_default(logic, specification, condition.must, term);
            condition.may = with_default(logic, specification, condition.may, term);
        } else {
            let is_absent = logic.atom(term, Set::of([Word::Absent]));
            condition.must = logic.without(condition.must, is_absent);
        }
    }
    condition
}

/// Whether a formula compares a term only with words that the attribute can't have, as in `context.mode == "train"`.
fn names_other_words(
    logic: &mut Logic,
    specification: &Specification<'_>,
    formula: Formula,
    term: &Term,
) -> bool {
    let Some(valid) = term.attribute().and_then(|name| specification.table(Fact::Value, name)) else {
        return false;
    };

    let mut words = logic.values(formula, term).listed().to_vec();
    words.extend_from_slice(logic.values(formula.opposite(), term).listed());
    words.retain(|word| matches!(word, Word::Text(_)));
    !words.is_empty() && !words.iter().any(|word| valid.contains(word))
}

/// Any attribute of an operator that no list describes may have a default.
fn with_unknown_defaults(logic: &mut Logic, mut condition: Condition) -> Condition {
    for term in logic.terms(condition.must).iter().filter(|term| matches!(term, Term::Attribute(_))) {
        let is_absent = logic.atom(term, Set::of([Word::Absent]));
        condition.must = logic.without(condition.must, is_absent);
    }
    condition
}

fn with_defaults(logic: &mut Logic, specification: &Specification<'_>, mut formula: Formula) -> Formula {
    let terms = logic.terms(formula);
    for term in &*terms {
        formula = with_default(logic, specification, formula, term);
    }
    formula
}

fn with_default(
    logic: &mut Logic,
    specification: &Specification<'_>,
    mut formula: Formula,
    term: &Term,
) -> Formula {
    let Term::Attribute(name) = term else { return formula };
    let defaults: Vec<_> = specification
        .versions
        .iter()
        .filter_map(|version| Some((version.opsets.to_set(), specification.default(version, name)?)))
        .collect();
    // A default that never changed needs no test of the opset.
    let is_constant = defaults.windows(2).all(|pair| pair[0].1 == pair[1].1);

    for (opsets, default) in defaults {
        let has_default = logic.atom(term, Set::of([default]));
        let with_default = logic.and(formula, has_default);
        let outcome = logic.for_some(with_default, &|other| other == term);

        let filled = logic.all(&[
            (term.clone(), Set::of([Word::Absent])),
            (Term::Opset, if is_constant { Set::all() } else { opsets }),
        ]);
        let others = logic.without(formula, filled);
        let outcome = logic.and(outcome, filled);
        formula = logic.or(others, outcome);
    }
    formula
}
