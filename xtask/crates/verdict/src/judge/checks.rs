//! Which of an operator's checks one node meets, or may meet.

use std::collections::BTreeSet;

use opsheet_engine::{Port, Term};
use opsheet_ops::internal::{Check, OperatorLimits};

use super::findings::{Entry, Kind};
use crate::Finding;
use crate::facts::{Answer, Facts};

/// A longer test isn't quoted, since it is easier to read in the source.
const MAX_QUOTED_TEST: usize = 80;

/// One operator of the standard may be several of the runtime's. A node is refused only if each that could run it does so.
pub(super) fn of_alternatives(rows: &[&OperatorLimits], facts: Facts<'_>) -> Vec<Entry> {
    // The batch and the channels come before the spatial axes.
    let axes = facts.step.rank(0).and_then(|rank| i64::try_from(rank).ok()).map(|rank| rank - 2);
    let fitting =
        rows.iter().filter(|row| row.spatial_axes.is_none() || axes.is_none() || row.spatial_axes == axes);
    let mut results: Vec<_> = fitting.map(|row| of_row(row, facts)).collect();
    if results.is_empty() {
        return vec![without_variant(rows, facts)];
    }

    let refuses = |entries: &Vec<Entry>| entries.iter().any(|entry| entry.kind == Kind::Refused);
    if results.len() == 1 || results.iter().all(refuses) {
        return results.swap_remove(0);
    }

    let names: Vec<_> = rows.iter().map(|row| row.name.as_str()).collect();
    let choice = format!("which of {} runs it", names.join(", "));
    results.into_iter().flatten().filter_map(|entry| entry.conditional_on(&choice)).collect()
}

/// The limits of an operator whose nodes aren't read.
pub(super) fn without_node(row: &OperatorLimits) -> impl Iterator<Item = Entry> {
    let limits = row.checks.iter().filter(|check| check.is_limit);
    limits.map(|check| {
        let mut entry = entry_for(Kind::Unchecked, check);
        entry.finding.depends_on.insert("the node's arguments, which are read only from ONNX".into());
        entry
    })
}

fn of_row(row: &OperatorLimits, facts: Facts<'_>) -> Vec<Entry> {
    let entries = row.checks.iter().filter_map(|check| of_check(check, facts));
    let (mut refusals, mut others): (Vec<_>, Vec<_>) = entries.partition(|entry| entry.kind == Kind::Refused);
    if refusals.is_empty() {
        return others;
    }

    // One fault often fails several checks. The first says it best, and a known limit better than any other.
    if refusals.iter().any(|entry| entry.is_limit) {
        let mut faults = BTreeSet::new();
        refusals.retain(|entry| entry.is_limit);
        refusals.retain(|entry| faults.insert(entry.finding.found.clone()));
    } else {
        refusals.truncate(1);
    }

    others.retain(|entry| entry.kind == Kind::Ignored);
    refusals.extend(others);
    refusals
}

fn of_check(check: &Check, facts: Facts<'_>) -> Option<Entry> {
    let mut depends_on = BTreeSet::new();
    for case in &check.cases {
        match facts.answer(case) {
            Answer::No => continue,
            Answer::Yes(terms) if !case.opaque => {
                return surely_met(check, case.accepted.as_deref(), &terms, facts);
            }
            Answer::Yes(_) => {}
            Answer::Unknown(terms) => depends_on.extend(terms.iter().map(|term| facts.topic(term))),
        }
        if case.opaque {
            depends_on.insert(match &check.opaque_test {
                Some(source) if source.len() <= MAX_QUOTED_TEST => format!("the runtime's test `{source}`"),
                Some(_) => "a test in the runtime's code".to_owned(),
                None => "something that the file doesn't show".to_owned(),
            });
        }
    }

    if depends_on.is_empty() || !check.is_limit {
        return None;
    }

    let mut entry = entry_for(Kind::Unchecked, check);
    entry.finding.depends_on = depends_on;
    Some(entry)
}

fn surely_met(check: &Check, accepted: Option<&str>, terms: &[Term], facts: Facts<'_>) -> Option<Entry> {
    let mut entry = entry_for(if check.ignored.is_some() { Kind::Ignored } else { Kind::Refused }, check);
    let found = facts.found(terms);
    if !found.is_empty() {
        entry.finding.found = Some(found);
    }

    match accepted {
        // Of a sentence for several cases, only one part is about this node.
        Some(accepted) if !check.is_limit || check.sentence.split("; ").any(|part| part == accepted) => {
            accepted.clone_into(&mut entry.finding.reason);
        }
        Some(accepted) if !check.sentence.contains(accepted) => {
            entry.finding.accepted = Some(accepted.to_owned());
        }
        _ => {}
    }

    if let Some(platform) = &check.platform {
        return entry.conditional_on(&format!("whether the platform is {platform}"));
    }
    if terms.iter().any(|term| facts.is_only_stated(term)) {
        return entry.conditional_on("whether the shape that the file states is right");
    }

    match facts.step.runs.doubt() {
        Some(doubt) => entry.conditional_on(doubt),
        None => Some(entry),
    }
}

fn entry_for(kind: Kind, check: &Check) -> Entry {
    let finding =
        Finding { reason: check.sentence.clone(), place: Some(check.place.clone()), ..Finding::default() };
    Entry {
        kind,
        finding,
        is_limit: check.is_limit,
        is_shared: check.is_shared,
        lacks_kernel: check.lacks_kernel,
    }
}

/// The refusal of a node with a number of spatial axes for which the runtime has no operator.
fn without_variant(rows: &[&OperatorLimits], facts: Facts<'_>) -> Entry {
    let names: Vec<_> = rows.iter().map(|row| row.name.as_str()).collect();
    let finding = Finding {
        reason: format!("the runtime has only {}", names.join(", ")),
        found: Some(facts.found(&[Term::Rank(Port::input(0))])),
        place: rows.first().and_then(|row| row.place.clone()),
        ..Finding::default()
    };
    Entry::new(Kind::Refused, finding)
}
