//! What, besides the code, differs between two sides.

use std::collections::{BTreeMap, BTreeSet};

use opsheet_base::text::count;

use super::{Comparison, MIN_RUNS};
use crate::line::setting;
use crate::samples::Samples;

/// Whether the sides' repeats took turns, and so are pairs.
pub(super) fn are_interleaved(old: &Samples, new: &Samples) -> bool {
    match (&old.runs[..], &new.runs[..]) {
        ([a], [b]) => a.interleaved_with.as_ref() == Some(&b.id) && old.files == new.files,
        _ => false,
    }
}

pub(super) fn of(old: &Samples, new: &Samples, found: &Comparison, other_units: &[&str]) -> Vec<String> {
    let mut warnings = Vec::new();
    if !found.unjudged.is_empty() {
        warnings.push(format!(
            "too few runs to judge {}: noise needs {MIN_RUNS} runs a side, and 10 are better",
            count(found.unjudged.len(), "metric")
        ));
    } else if found.judged == 0 {
        warnings.push("the sides have no metric in common".into());
    }
    if let Some(first) = other_units.first() {
        let how_many = count(other_units.len(), "metric");
        warnings.push(format!("the unit differs for {how_many}, such as `{first}`, so there is no verdict"));
    }
    let [before, after] = [old, new].map(settings);
    if let Some(setting) = before.symmetric_difference(&after).next() {
        warnings.push(format!("only one side was measured with `{setting}`, which changes the build"));
    }
    let (Some(a), Some(b)) = (old.runs.last(), new.runs.last()) else { return warnings };
    if a.machine != b.machine {
        warnings.push(format!("the machines differ: {} against {}", a.machine, b.machine));
    }
    let [before, after] =
        [old, new].map(|side| side.runs.iter().flat_map(|run| &run.benchmarks).collect::<BTreeMap<_, _>>());
    let mut others = BTreeSet::new();
    for name in before.keys().chain(after.keys()) {
        others.extend(match (before.get(name), after.get(name)) {
            (Some(a), Some(b)) => match (&a.compiler, &b.compiler) {
                (Some(a), Some(b)) if a != b => Some(format!("the compilers differ: {a} against {b}")),
                _ if a.options.iter().chain(&b.options).filter(|option| *option == "cachegrind").count()
                    == 1 =>
                {
                    Some(format!("only one side of `{name}` was counted by cachegrind"))
                }
                _ => None,
            },
            (a, _) => Some(format!(
                "only the {} side has the benchmark `{name}`",
                if a.is_some() { "old" } else { "new" }
            )),
        });
    }
    warnings.extend(others);
    if are_interleaved(old, new) {
        return warnings;
    }
    let changes = || found.regressions.iter().chain(&found.improvements);
    if !a.is_built_like(b) && changes().any(|change| change.unit.as_deref() == Some("B")) {
        warnings.push("the sides were built at different paths, which compilers write into their files; `bench --against` uses one".into());
    }
    if changes().any(|change| change.unit.as_deref() == Some("s")) {
        warnings.push("the runs didn't take turns, so a busier machine looks like a change; `bench --against` makes sure".into());
    }
    warnings
}

fn settings(samples: &Samples) -> BTreeSet<&str> {
    samples.metrics.keys().filter_map(|metric| setting(metric)).collect()
}
