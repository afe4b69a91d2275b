//! The history as the data of a page, whose script filters and draws it.

use std::collections::{BTreeMap, BTreeSet};

use opsheet_base::{Error, Result};
use serde::Serialize;

use crate::compare::{Change, Threshold, compare};
use crate::costs::Costs;
use crate::line::setting;
use crate::samples::Samples;

#[derive(Serialize)]
struct Data<'d> {
    points: Vec<Point<'d>>,
    /// A name, a unit, and the values.
    metrics: Vec<(&'d str, &'d str, Vec<Value>)>,
    /// From each metric's first point to the last point, which shows what crept up in small steps.
    overall: Point<'d>,
    /// Of the last point.
    costs: Option<Costs>,
}

/// A point's number, the median, the least and the greatest. Seven digits are more than the page shows.
type Value = (usize, f32, f32, f32);

#[derive(Default, Serialize)]
struct Point<'d> {
    label: &'d str,
    subject: Option<&'d str>,
    time: Option<&'d str>,
    dirty: bool,
    machine: Option<String>,
    compilers: BTreeSet<&'d str>,
    repeats: usize,
    /// Each is the cells of a row.
    regressions: Vec<[String; 5]>,
    improvements: Vec<[String; 5]>,
    appeared: usize,
    vanished: usize,
    warnings: Vec<String>,
}

/// The JSON of the page for some points, oldest first. Each is compared with the last one before it that has a benchmark of its.
///
/// # Errors
/// Only if the data can't be JSON.
pub fn to_json(points: &[Samples], thresholds: &[Threshold]) -> Result<String> {
    let (mut metrics, mut shown) = (BTreeMap::<_, Vec<Value>>::new(), Vec::new());
    for (number, samples) in points.iter().enumerate() {
        for (metric, series) in samples.metrics.iter().filter(|(metric, _)| setting(metric).is_none()) {
            #[expect(clippy::cast_possible_truncation, reason = "the page shows three digits")]
            let [min, median, max] = series.spread().map(|value| (value as f32).clamp(f32::MIN, f32::MAX));
            let key = (metric.as_str(), series.unit.as_deref().unwrap_or_default());
            metrics.entry(key).or_default().push((number, median, min, max));
        }
        let is_related =
            |earlier: &&Samples| samples.metrics.keys().any(|metric| earlier.metrics.contains_key(metric));
        let is_built_alike =
            |earlier: &Samples| earlier.runs.iter().zip(&samples.runs).all(|(a, b)| a.is_built_like(b));
        shown.push(Point::new(
            samples,
            points[..number]
                .iter()
                .rfind(|earlier| is_related(earlier) && is_built_alike(earlier))
                .or_else(|| points[..number].iter().rfind(is_related)),
            thresholds,
        ));
    }
    let metrics = metrics.into_iter().map(|((name, unit), values)| (name, unit, values)).collect();
    let mut first = Samples::default();
    for (metric, series) in points.iter().rev().skip(1).rev().flat_map(|samples| &samples.metrics) {
        if !first.metrics.contains_key(metric) {
            first.metrics.insert(metric.clone(), series.clone());
        }
    }
    let overall = points
        .last()
        .filter(|_| points.len() > 2)
        .map(|last| Point::new(last, Some(&first), thresholds))
        .unwrap_or_default();
    let data = Data { points: shown, overall, metrics, costs: points.last().map(Costs::of) };
    serde_json::to_string(&data).map_err(Error::new)
}

impl<'d> Point<'d> {
    fn new(samples: &'d Samples, earlier: Option<&Samples>, thresholds: &[Threshold]) -> Self {
        let found = earlier.map(|earlier| compare(earlier, samples, thresholds)).unwrap_or_default();
        let (run, benchmarks) =
            (samples.runs.last(), samples.runs.iter().flat_map(|run| run.benchmarks.values()));
        Self {
            label: &samples.label,
            subject: run.and_then(|run| run.subject.as_deref()),
            time: run.map(|run| run.commit_time.as_deref().filter(|_| !run.dirty).unwrap_or(&run.time)),
            dirty: run.is_some_and(|run| run.dirty),
            machine: run.map(|run| run.machine.to_string()),
            compilers: benchmarks.filter_map(|ran| ran.compiler.as_deref()).collect(),
            repeats: samples.files,
            regressions: found.regressions.iter().map(Change::cells).collect(),
            improvements: found.improvements.iter().map(Change::cells).collect(),
            appeared: found.appeared.len(),
            vanished: found.vanished.len(),
            warnings: found.warnings,
        }
    }
}
