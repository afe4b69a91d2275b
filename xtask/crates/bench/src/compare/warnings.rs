//! What, besides the code, differs between two sides.

use std::collections::{BTreeMap, BTreeSet};

use opsheet_base::text::count;

use super::{Comparison, MIN_RUNS};
use crate::metric::setting;
use crate::run::BenchmarkRecord;
use crate::samples::Samples;

/// Whether the sides' repeats were interleaved, and so are pairs.
pub(super) fn are_interleaved(old: &Samples, new: &Samples) -> bool {
    let mut pairs = old.runs.iter().zip(&new.runs);
    !old.runs.is_empty()
        && (old.runs.len(), old.files) == (new.runs.len(), new.files)
        && pairs.all(|(old, new)| old.interleaved_with.as_ref() == Some(&new.id))
}

/// The reasons why a comparison may mislead.
pub(super) fn of(old: &Samples, new: &Samples, comparison: &Comparison, other_units: &[&str]) -> Vec<String> {
    let mut warnings = Vec::new();
    if !comparison.unjudged.is_empty() {
        warnings.push(format!(
            "too few runs to judge {}: a noisy metric needs {MIN_RUNS} runs on each side, and 10 are better",
            count(comparison.unjudged.len(), "metric")
        ));
    } else if comparison.judged == 0 && !new.is_empty() {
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
        for name in names.keys() {
            if !others.contains_key(name) && !new_run.failed.contains_key(*name) {
                warnings.push(format!("only the {side} side has the benchmark `{name}`"));
            }
        }
    }
    if are_interleaved(old, new) {
        return warnings;
    }

    // `--range` and `bisect` measure commits out of order, so the latest run may be of an earlier one.
    if new_run.is_of_earlier_commit_than(old_run) {
        warnings.push(
            "the new side is an earlier commit than the old one, so a regression shows as an improvement"
                .into(),
        );
    }

    let has_changed = |unit| {
        comparison
            .regressions
            .iter()
            .chain(&comparison.improvements)
            .any(|change| change.unit.as_deref() == Some(unit))
    };
    if !old_run.is_built_like(new_run) && has_changed("B") {
        warnings.push("the sides were built at different paths, which compilers write into their files; `bench --against` uses one".into());
    }
    if has_changed("s") {
        warnings.push("the runs weren't interleaved, so a busier machine looks like a change; `bench --against` interleaves them".into());
    }
    warnings
}

/// How the machines, the compilers and the ways of measuring differ.
pub(crate) fn conditions(old: &Samples, new: &Samples) -> Vec<String> {
    let mut warnings = Vec::new();
    if let Some(setting) = settings(old).symmetric_difference(&settings(new)).next() {
        warnings.push(format!("only one side was measured with `{setting}`, which changes the build"));
    }
    if let Some(old_run) = old.runs.last()
        && let Some(new_run) = new.runs.last()
        && old_run.machine != new_run.machine
    {
        warnings.push(format!("the machines differ: {} against {}", old_run.machine, new_run.machine));
    }

    // Several benchmarks may share a compiler, which is then reported once.
    let mut differences = BTreeSet::new();
    let new_benchmarks = benchmarks(new);
    for (name, old) in benchmarks(old) {
        let Some(new) = new_benchmarks.get(name) else { continue };
        if let Some(before) = &old.compiler
            && let Some(after) = &new.compiler
            && before != after
        {
            differences.insert(format!("the compilers differ: {before} against {after}"));
        }
        if old.workload.is_some() && new.workload.is_some() && old.workload != new.workload {
            differences.insert(format!(
                "the benchmark's own files or table differ for `{name}`, so it may do other work"
            ));
        }
        if uses_cachegrind(old) != uses_cachegrind(new) {
            differences.insert(format!("only one side of `{name}` was counted by cachegrind"));
        }
    }
    warnings.extend(differences);
    warnings
}

fn uses_cachegrind(record: &BenchmarkRecord) -> bool {
    record.options.iter().any(|option| option == "cachegrind")
}

fn benchmarks(side: &Samples) -> BTreeMap<&String, &BenchmarkRecord> {
    side.runs.iter().flat_map(|run| &run.benchmarks).collect()
}

fn settings(samples: &Samples) -> BTreeSet<&str> {
    samples.metrics.keys().filter_map(|metric| setting(metric)).collect()
}
