//! Works out which element types an operator takes, and which messages say no more than that list.

use std::collections::BTreeSet;

use opsheet_engine::{Condition, DATA_TYPES, Formula, Set, Term, Word, data_type_named};

use super::Judge;
use crate::draft::{Draft, Finding};

impl Judge<'_> {
    /// Whether a message, if it is vague, tells a reader nothing that the lists of types don't.
    pub(super) fn is_about_types(
        &mut self,
        finding: &Finding,
        condition: Condition,
        relevant_nodes: Formula,
        draft: &Draft,
    ) -> bool {
        let is_listed_type = |(term, _): &(Term, Set)| self.specification.is_listed_type(term);
        let has_type = draft.types.is_some()
            && self.logic.terms(condition.may).iter().any(|term| matches!(term, Term::DataType(_)));
        if has_type
            && self
                .logic
                .cubes(condition.may, relevant_nodes)
                .iter()
                .all(|case| case.iter().any(is_listed_type))
        {
            return true;
        }

        let words = finding.words().to_lowercase();
        let is_unknown = self.logic.and(condition.must, relevant_nodes) == Formula::FALSE;
        is_unknown
            && self.specification.newest().is_some()
            && (words.contains("type") || words.contains("combination"))
    }

    /// Whether a message is the fallback after an unmodelled dispatch on the kernels' types.
    pub(super) fn is_last_case_of_types(
        &mut self,
        finding: &Finding,
        condition: Condition,
        relevant_nodes: Formula,
    ) -> bool {
        let words = finding.words().to_lowercase();
        let is_about_elements =
            ["type", "element size", "bit size", "sizeof"].iter().any(|word| words.contains(word));
        let terms = self.logic.terms(condition.may);

        is_about_elements
            && finding.traced.message.accepted.iter().all(|value| data_type_named(value).is_none())
            && terms.iter().all(|term| term.attribute().is_none())
            && self.logic.and(condition.must, relevant_nodes) == Formula::FALSE
    }

    /// The types that any variant takes.
    pub(super) fn types_of_variants(&mut self, failures: &[(Finding, Condition)]) -> Option<Vec<String>> {
        if self.variants.is_empty() {
            return self.types(&self.of_variant(failures, None));
        }

        let mut by_variant = Vec::new();
        for &variant in self.variants {
            if let Some(types) = self.types(&self.of_variant(failures, Some(variant))) {
                by_variant.push((variant, types));
            }
        }

        let mut all_types = Vec::new();
        for name in by_variant.iter().flat_map(|(_, types)| types) {
            if !all_types.contains(name) {
                all_types.push(name.clone());
            }
        }

        let narrower = by_variant.iter().filter(|(_, types)| types.len() < all_types.len());
        self.narrower_variants = narrower.map(|&(variant, _)| variant).collect();
        if all_types.is_empty() { None } else { Some(all_types) }
    }

    /// The types with which some valid node gets past the failures, if one of those depends on a type.
    fn types(&mut self, failures: &[&(Finding, Condition)]) -> Option<Vec<String>> {
        let type_term = Term::DataType(self.specification.typed_port());
        let is_listed_type = |term: &Term| self.specification.is_listed_type(term);

        let mut terms = BTreeSet::from([type_term.clone()]);
        let mut refused = Formula::FALSE;
        for (_, condition) in failures {
            let tested = self.logic.terms(condition.may);
            if tested.iter().any(is_listed_type) {
                // A choice by type alone is taken to be reached, even after a test that isn't modelled.
                let is_choice =
                    tested.iter().all(|term| matches!(term, Term::DataType(_) | Term::Present(_)))
                        && self.logic.values(condition.may, &type_term).has_unlisted()
                        && condition.opaque.is_none();
                let taken = if is_choice { condition.may } else { condition.must };
                terms.extend(self.logic.terms(taken).iter().cloned());
                refused = self.logic.or(refused, taken);
            }
        }
        if !self.logic.terms(refused).iter().any(is_listed_type) {
            return None;
        }

        let valid = self.specification.valid(self.logic, &terms);
        let loaded = self.loaded(valid, &terms);
        let mut working = self.logic.without(loaded, refused);
        // They are the types for attributes that are left at their defaults.
        for term in terms.iter().filter(|term| matches!(term, Term::Attribute(_))) {
            let is_absent = self.logic.atom(term, Set::of([Word::Absent]));
            let with_default = self.logic.and(working, is_absent);
            if with_default != Formula::FALSE {
                working = with_default;
            }
        }

        let types = self.logic.values(working, &type_term);
        let names = type_names(&types);
        // Code that only refuses some types says nothing of the others.
        let refuses_rest = self.logic.values(refused, &type_term).has_unlisted();
        if refuses_rest && !names.is_empty() && !types.has_unlisted() { Some(names) } else { None }
    }
}

/// The names in a set of types: the standard ones in their usual order, and then the runtime's own.
fn type_names(types: &Set) -> Vec<String> {
    let mut names = Vec::new();
    for &(name, ..) in DATA_TYPES {
        if types.contains(&Word::Text(name.into())) {
            names.push(name.to_owned());
        }
    }
    for word in types.listed() {
        if let Word::Text(name) = word
            && data_type_named(name).is_none()
        {
            names.push(name.to_string());
        }
    }
    names
}
