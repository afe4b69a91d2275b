//! What, besides the code, differs between two sides.

use std::collections::{BTreeMap, BTreeSet};

use opsheet_base::text::count;

use super::{Comparison, MIN_RUNS};
use crate::history::Ran;
use crate::metric::setting;
use crate::samples::Samples;

/// Whether the sides' repeats were interleaved, and so are pairs.
pub(super) fn are_interleaved(old: &Samples, new: &Samples) -> bool {
    let mut pairs = old.runs.iter().zip(&new.runs);
    !old.runs.is_empty()
        && (old.runs.len(), old.files) == (new.runs.len(), new.files)
        && pairs.all(|(old, new)| old.interleaved_with.as_ref() == Some(&new.id))
}

pub(super) fn of(old: &Samples, new: &Samples, found: &Comparison, other_units: &[&str]) -> Vec<String> {
    let mut warnings = Vec::new();
    if !found.unjudged.is_empty() {
        warnings.push(format!(
            "too few runs to judge {}: noise needs {MIN_RUNS} runs a side, and 10 are better",
            count(found.unjudged.len(), "metric")
        ));
    } else if found.judged == 0 && !new.is_empty() {
        warnings.push("the sides have no metric in common".into());
    }
    if let Some(first) = other_units.first() {
        let how_many = count(other_units.len(), "metric");
        warnings.push(format!("the unit differs for {how_many}, such as `{first}`, so there is no verdict"));
    }
    warnings.extend(conditions(old, new));

    let (Some(old_run), Some(new_run)) = (old.runs.last(), new.runs.last()) else { return warnings };
    let [before, after] = [old, new].map(benchmarks);
    for (side, names, others) in [("old", &before, &after), ("new", &after, &before)] {
        for name in
            names.keys().filter(|name| !others.contains_key(*name) && !new_run.failed.contains_key(**name))
        {
            warnings.push(format!("only the {side} side has the benchmark `{name}`"));
        }
    }
    if are_interleaved(old, new) {
        return warnings;
    }

    let has_changed = |unit| {
        found.regressions.iter().chain(&found.improvements).any(|change| change.unit.as_deref() == Some(unit))
    };
    if !old_run.is_built_like(new_run) && has_changed("B") {
        warnings.push("the sides were built at different paths, which compilers write into their files; `bench --against` uses one".into());
    }
    if has_changed("s") {
        warnings.push("the runs weren't interleaved, so a busier machine looks like a change; `bench --against` makes sure".into());
    }
    warnings
}

/// How the machines, the compilers and the ways of measuring differ.
pub(crate) fn conditions(old: &Samples, new: &Samples) -> Vec<String> {
    let mut warnings = Vec::new();
    let [before, after] = [old, new].map(settings);
    if let Some(setting) = before.symmetric_difference(&after).next() {
        warnings.push(format!("only one side was measured with `{setting}`, which changes the build"));
    }
    if let Some((old, new)) =
        old.runs.last().zip(new.runs.last()).filter(|(old, new)| old.machine != new.machine)
    {
        warnings.push(format!("the machines differ: {} against {}", old.machine, new.machine));
    }

    let [before, after] = [old, new].map(benchmarks);
    let mut others = BTreeSet::new();
    for (name, old) in before {
        let Some(new) = after.get(name) else { continue };
        if let Some((old, new)) =
            old.compiler.as_ref().zip(new.compiler.as_ref()).filter(|(old, new)| old != new)
        {
            others.insert(format!("the compilers differ: {old} against {new}"));
        }
        if old.workload.as_ref().zip(new.workload.as_ref()).is_some_and(|(old, new)| old != new) {
            others.insert(format!(
                "the benchmark's own files or table differ for `{name}`, so it may do other work"
            ));
        }
        let is_counted = |ran: &Ran| ran.options.iter().any(|option| option == "cachegrind");
        if is_counted(old) != is_counted(new) {
            others.insert(format!("only one side of `{name}` was counted by cachegrind"));
        }
    }
    warnings.extend(others);
    warnings
}

fn benchmarks(side: &Samples) -> BTreeMap<&String, &Ran> {
    side.runs.iter().flat_map(|run| &run.benchmarks).collect()
}

fn settings(samples: &Samples) -> BTreeSet<&str> {
    samples.metrics.keys().filter_map(|metric| setting(metric)).collect()
}
