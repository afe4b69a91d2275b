//! What a comparison says of whole modules and of their sums.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use super::{Change, Comparison, Evidence, Scales};
use crate::metric::{
    BYTES, INSTRUCTIONS, SECTION, TASK_CLOCK, benchmark, is_judged, is_part, is_whole, split, unit_of,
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
        let each = self.figures.iter().map(|(measure, &value)| match measure.strip_prefix(BYTES) {
            Some(label) => format!("{}{label}", amount(value, Some("B"))),
            None if measure == TASK_CLOCK => format!("{} CPU", amount(value, Some("s"))),
            None => format!("{} {measure}", amount(value, None)),
        });
        each.collect::<Vec<_>>().join(", ")
    }

    fn largest_size(&self) -> f64 {
        let sizes = self.figures.iter().filter(|(measure, _)| measure.starts_with(BYTES));
        sizes.map(|(_, &size)| size).fold(0.0, f64::max)
    }
}

/// The modules of some of a side's `metrics` that the other side lacks, the largest first.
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
    modules.sort_by(|a, b| b.largest_size().total_cmp(&a.largest_size()));
    modules
}

/// The changes of whole commands, and the sums of each size that changed in some module. The weightiest of each unit come first.
pub(super) fn totals(old: &Samples, new: &Samples, found: &Comparison, scales: &Scales) -> Vec<Change> {
    let reported = || found.regressions.iter().chain(&found.improvements);
    let mut totals: Vec<_> = reported().filter(|change| is_whole(split(&change.metric).0)).cloned().collect();

    let changed = reported().map(|change| &change.metric).chain(&found.appeared).chain(&found.vanished);
    let changed: BTreeSet<_> = changed.filter_map(|metric| size_of_module(metric)).collect();
    let [before, after] = [old, new].map(|side| {
        let mut sums = BTreeMap::<_, f64>::new();
        for (metric, series) in &side.metrics {
            if let Some(size) = size_of_module(metric).filter(|size| changed.contains(size)) {
                *sums.entry(size).or_default() += series.median();
            }
        }
        sums
    });
    for (size @ (benchmark, measure), &old) in &before {
        if let Some(&new) = after.get(size).filter(|&&new| (new - old).abs() >= 1.0) {
            totals.push(Change::new(
                &format!("{benchmark}/*//{measure}"),
                Some("B"),
                old,
                new,
                Evidence::Exact,
            ));
        }
    }

    totals.sort_by(|a, b| scales.weight(b).total_cmp(&scales.weight(a)));
    totals.dedup_by(|a, b| [a.old, a.new].map(f64::to_bits) == [b.old, b.new].map(f64::to_bits));

    // Three sizes would hide the time.
    let mut units = BTreeSet::new();
    let (first_of_unit, others): (Vec<_>, Vec<_>) =
        totals.into_iter().partition(|total| units.insert(total.unit.clone()));
    [first_of_unit, others].concat()
}

/// The benchmark and the measure, if a metric is a size of a crate or source.
fn size_of_module(metric: &str) -> Option<(&str, &str)> {
    let (topic, measure) = split(metric);
    let is_size =
        measure.starts_with(BYTES) && is_part(topic) && unit_of(topic) == topic && is_judged(metric);
    is_size.then(|| (benchmark(metric), measure))
}

/// Of the regressions, or else of the improvements.
pub(super) fn main_change(found: &Comparison, scales: &Scales) -> Option<Change> {
    let changes = if found.regressions.is_empty() { &found.improvements } else { &found.regressions };
    let parts = changes.iter().rev().filter(|change| !is_whole(split(&change.metric).0));
    parts.max_by(|a, b| scales.weight(a).total_cmp(&scales.weight(b))).cloned()
}
