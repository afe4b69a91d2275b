//! What a comparison says of whole modules and of their sums.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use super::{Change, Comparison, Evidence, Scales};
use crate::metric::{
    BYTES, INSTRUCTIONS, SECTION, TASK_CLOCK, benchmark, is_judged, is_part, is_whole, owner_of, split,
};
use crate::samples::Samples;
use crate::table::amount;

/// A crate, source or Rust module that only one side has.
#[derive(Debug, Serialize)]
pub(super) struct Module {
    pub(super) name: String,
    /// Its sizes and its cost, by measure.
    figures: BTreeMap<String, f64>,
}

impl Module {
    /// As in `12.0 KiB .o, 35.0 ms CPU`.
    pub(super) fn summary(&self) -> String {
        let parts = self.figures.iter().map(|(measure, &value)| match measure.strip_prefix(BYTES) {
            Some(label) => format!("{}{label}", amount(value, Some("B"))),
            None if measure == TASK_CLOCK => format!("{} CPU", amount(value, Some("s"))),
            None => format!("{} {measure}", amount(value, None)),
        });
        parts.collect::<Vec<_>>().join(", ")
    }

    fn largest_size(&self) -> f64 {
        let sizes = self.figures.iter().filter(|(measure, _)| measure.starts_with(BYTES));
        sizes.map(|(_, &size)| size).fold(0.0, f64::max)
    }
}

/// The modules among `metrics` that `side` has and `other` lacks, the largest first.
pub(super) fn only_in(side: &Samples, other: &Samples, metrics: &[String]) -> Vec<Module> {
    let known: BTreeSet<_> = other.metrics.keys().map(|metric| split(metric).0).collect();
    let mut figures = BTreeMap::<_, BTreeMap<_, _>>::new();
    for metric in metrics {
        let (topic, measure) = split(metric);
        let is_module = is_part(topic) && !topic.contains(SECTION) && side.phase(topic).is_none();
        let is_shown = measure.starts_with(BYTES) || [TASK_CLOCK, INSTRUCTIONS].contains(&measure);
        if is_module && is_shown && !known.contains(topic) {
            figures.entry(topic).or_default().insert(measure.to_owned(), side.metrics[metric].median());
        }
    }

    let mut modules: Vec<_> =
        figures.into_iter().map(|(name, figures)| Module { name: name.to_owned(), figures }).collect();
    modules.sort_by(|left, right| right.largest_size().total_cmp(&left.largest_size()));
    modules
}

/// The changes of whole commands, and the sums of each size that changed in some module. The most important one of
/// each unit comes first.
pub(super) fn totals(old: &Samples, new: &Samples, comparison: &Comparison, scales: &Scales) -> Vec<Change> {
    let reported = || comparison.regressions.iter().chain(&comparison.improvements);
    let mut totals: Vec<_> = reported().filter(|change| is_whole(split(&change.metric).0)).cloned().collect();

    let changed =
        reported().map(|change| &change.metric).chain(&comparison.appeared).chain(&comparison.vanished);
    let changed: BTreeSet<_> = changed.filter_map(|metric| size_of_module(metric)).collect();
    let old_sums = summed_sizes(old, &changed);
    let new_sums = summed_sizes(new, &changed);
    for (size @ (benchmark, measure), &old) in &old_sums {
        if let Some(&new) = new_sums.get(size)
            && (new - old).abs() >= 1.0
        {
            let metric = format!("{benchmark}/*//{measure}");
            totals.push(Change::new(&metric, Some("B"), old, new, Evidence::Exact));
        }
    }

    totals.sort_by(|left, right| scales.weight(right).total_cmp(&scales.weight(left)));
    totals.dedup_by(|left, right| {
        [left.old, left.new].map(f64::to_bits) == [right.old, right.new].map(f64::to_bits)
    });

    // Only the first few totals are shown, so several sizes would hide the time.
    let mut units = BTreeSet::new();
    let (first_of_unit, others): (Vec<_>, Vec<_>) =
        totals.into_iter().partition(|total| units.insert(total.unit.clone()));
    [first_of_unit, others].concat()
}

/// Sums each of the `wanted` sizes over the modules of its benchmark.
fn summed_sizes<'s>(side: &'s Samples, wanted: &BTreeSet<(&str, &str)>) -> BTreeMap<(&'s str, &'s str), f64> {
    let mut sums = BTreeMap::new();
    for (metric, series) in &side.metrics {
        if let Some(size) = size_of_module(metric)
            && wanted.contains(&size)
        {
            *sums.entry(size).or_default() += series.median();
        }
    }
    sums
}

/// The benchmark and the measure, if a metric is a size of a crate or source.
fn size_of_module(metric: &str) -> Option<(&str, &str)> {
    let (topic, measure) = split(metric);
    let is_size =
        measure.starts_with(BYTES) && is_part(topic) && owner_of(topic) == topic && is_judged(metric);
    if is_size { Some((benchmark(metric), measure)) } else { None }
}

/// The most important regression below the level of whole commands. Without regressions, it is such an improvement.
pub(super) fn main_change(comparison: &Comparison, scales: &Scales) -> Option<Change> {
    let changes =
        if comparison.regressions.is_empty() { &comparison.improvements } else { &comparison.regressions };
    let parts = changes.iter().rev().filter(|change| !is_whole(split(&change.metric).0));
    parts.max_by(|left, right| scales.weight(left).total_cmp(&scales.weight(right))).cloned()
}
