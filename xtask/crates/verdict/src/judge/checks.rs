//! Which of an operator's checks one node meets, or may meet.

use std::collections::BTreeSet;

use opsheet_engine::{Port, Term};
use opsheet_ops::internal::{Check, OperatorLimits};

use super::findings::{Kind, Met};
use crate::Finding;
use crate::facts::{Answer, Facts};

/// A longer test is better read in its place.
const MAX_QUOTED_TEST: usize = 80;

/// One operator of the standard may be several of the runtime's. A node is refused only if each that could run it does so.
pub(super) fn of_alternatives(rows: &[&OperatorLimits], facts: Facts<'_>) -> Vec<Met> {
    // The batch and the channels come before the spatial axes.
    let axes = facts.step.rank(0).and_then(|rank| i64::try_from(rank).ok()).map(|rank| rank - 2);
    let fitting = rows.iter().filter(|row| row.spatial_axes.zip(axes).is_none_or(|(own, axes)| own == axes));
    let mut results: Vec<_> = fitting.map(|row| of_row(row, facts)).collect();
    if results.is_empty() {
        return vec![without_variant(rows, facts)];
    }

    let refuses = |all: &Vec<Met>| all.iter().any(|met| met.kind == Kind::Refused);
    if results.len() == 1 || results.iter().all(refuses) {
        return results.swap_remove(0);
    }
    let names: Vec<_> = rows.iter().map(|row| row.name.as_str()).collect();
    let choice = format!("which of {} runs it", names.join(", "));
    results.into_iter().flatten().filter_map(|met| met.perhaps(&choice)).collect()
}

/// The limits of an operator whose nodes aren't read.
pub(super) fn without_node(row: &OperatorLimits) -> impl Iterator<Item = Met> {
    let limits = row.checks.iter().filter(|check| check.is_limit);
    limits.map(|check| {
        let mut met = met(Kind::Unchecked, check);
        met.finding.depends_on.insert("the node's arguments, which are read only from ONNX".into());
        met
    })
}

fn of_row(row: &OperatorLimits, facts: Facts<'_>) -> Vec<Met> {
    let all = row.checks.iter().filter_map(|check| of_check(check, facts));
    let (mut refusals, mut others): (Vec<_>, Vec<_>) = all.partition(|met| met.kind == Kind::Refused);
    if refusals.is_empty() {
        return others;
    }

    // One fault often fails several checks. The first says it best, and a known limit better than any other.
    if refusals.iter().any(|met| met.is_limit) {
        let mut faults = BTreeSet::new();
        refusals.retain(|met| met.is_limit);
        refusals.retain(|met| faults.insert(met.finding.found.clone()));
    } else {
        refusals.truncate(1);
    }

    others.retain(|met| met.kind == Kind::Ignored);
    refusals.extend(others);
    refusals
}

fn of_check(check: &Check, facts: Facts<'_>) -> Option<Met> {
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

    let mut met = met(Kind::Unchecked, check);
    met.finding.depends_on = depends_on;
    Some(met)
}

fn surely_met(check: &Check, accepted: Option<&str>, terms: &[Term], facts: Facts<'_>) -> Option<Met> {
    let mut met = met(if check.ignored.is_some() { Kind::Ignored } else { Kind::Refused }, check);
    met.finding.found = Some(facts.found(terms)).filter(|found| !found.is_empty());
    match accepted {
        // Of a sentence for several cases, only one part is about this node.
        Some(accepted) if !check.is_limit || check.sentence.split("; ").any(|part| part == accepted) => {
            accepted.clone_into(&mut met.finding.reason);
        }
        Some(accepted) if !check.sentence.contains(accepted) => {
            met.finding.accepted = Some(accepted.to_owned());
        }
        _ => {}
    }

    if let Some(platform) = &check.platform {
        return met.perhaps(&format!("whether the platform is {platform}"));
    }
    if terms.iter().any(|term| facts.is_only_stated(term)) {
        return met.perhaps("whether the shape that the file states is right");
    }
    match facts.step.runs.doubt() {
        Some(doubt) => met.perhaps(doubt),
        None => Some(met),
    }
}

fn met(kind: Kind, check: &Check) -> Met {
    let finding =
        Finding { reason: check.sentence.clone(), place: Some(check.place.clone()), ..Finding::default() };
    Met {
        kind,
        finding,
        is_limit: check.is_limit,
        is_shared: check.is_shared,
        lacks_kernel: check.lacks_kernel,
    }
}

/// The refusal of a node with a number of spatial axes for which the runtime has no operator.
fn without_variant(rows: &[&OperatorLimits], facts: Facts<'_>) -> Met {
    let names: Vec<_> = rows.iter().map(|row| row.name.as_str()).collect();
    let finding = Finding {
        reason: format!("the runtime has only {}", names.join(", ")),
        found: Some(facts.found(&[Term::Rank(Port::input(0))])),
        place: rows.first().and_then(|row| row.place.clone()),
        ..Finding::default()
    };
    Met::new(Kind::Refused, finding)
}
