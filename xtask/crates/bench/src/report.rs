//! The history as the data of a page, whose script filters and draws it.

use std::collections::{BTreeMap, BTreeSet};

use opsheet_base::{Error, Result};
use serde::Serialize;

use crate::compare::{Style, Threshold, causes, warnings};
use crate::costs::Costs;
use crate::metric::{benchmark, is_judged, split};
use crate::run::Run;
use crate::samples::Samples;
use crate::steps::{self, Step};
use crate::timeline::Timeline;

/// How many causes are shown for a commit.
const MAX_CAUSES: usize = 3;
/// The page's script makes text nodes of everything.
const PLAIN: Style = Style { code: str::to_owned, name: str::to_owned, text: str::to_owned };

#[derive(Serialize)]
struct Data<'d> {
    points: Vec<Point<'d>>,
    /// A name, a unit, and the values.
    metrics: Vec<(&'d str, &'d str, Vec<Value>)>,
    /// The change from each metric's first level to its last.
    overall: Rows,
    /// The costs at each benchmark's newest point.
    costs: Costs,
}

/// A point's number, the median, the least and the greatest. Seven digits are more than the page shows.
type Value = (usize, f32, f32, f32);

#[derive(Serialize)]
struct Point<'d> {
    label: &'d str,
    subject: Option<&'d str>,
    time: Option<&'d str>,
    dirty: bool,
    /// Whether it is on the main line, and not on a side branch or uncommitted.
    main: bool,
    machine: Option<String>,
    compilers: BTreeSet<&'d str>,
    repeats: usize,
    /// The number of the nearest point before its steps, or else of the nearest that shares a metric with it.
    baseline: Option<usize>,
    /// How many commits lie between the two. Any of them may have made its steps.
    between: usize,
    #[serde(flatten)]
    rows: Rows,
    causes: Vec<String>,
    appeared: usize,
    vanished: usize,
    warnings: Vec<String>,
}

/// Each is the cells of a row.
#[derive(Serialize)]
struct Rows {
    regressions: Vec<[String; 5]>,
    improvements: Vec<[String; 5]>,
}

/// The JSON of the page.
///
/// # Errors
/// Only if the data can't be JSON.
pub fn to_json(timeline: &Timeline, thresholds: &[Threshold]) -> Result<String> {
    let found = steps::find(timeline, thresholds, true);
    let mut metrics = BTreeMap::<_, Vec<Value>>::new();
    let mut points = Vec::new();

    for (number, point) in timeline.points.iter().enumerate() {
        for (metric, series) in point.samples.metrics.iter().filter(|(metric, _)| is_judged(metric)) {
            #[expect(clippy::cast_possible_truncation, reason = "the page shows three digits")]
            let [min, median, max] = series.spread().map(|value| (value as f32).clamp(f32::MIN, f32::MAX));
            let key = (metric.as_str(), series.unit.as_deref().unwrap_or_default());
            metrics.entry(key).or_default().push((number, median, min, max));
        }

        let start = found.steps.partition_point(|step| step.to < number);
        let end = found.steps.partition_point(|step| step.to <= number);
        points.push(Point::new(timeline, number, &found.steps[start..end]));
    }

    let data = Data {
        metrics: metrics.into_iter().map(|((name, unit), values)| (name, unit, values)).collect(),
        // With two points it would repeat the steps.
        overall: Rows::of(if points.len() > 2 { &found.overall } else { &[] }),
        points,
        costs: Costs::of(&timeline.latest()),
    };
    serde_json::to_string(&data).map_err(Error::new)
}

impl<'d> Point<'d> {
    fn new(timeline: &'d Timeline, number: usize, steps: &[Step]) -> Self {
        let point = &timeline.points[number];
        let samples = &point.samples;
        let is_related = |&earlier: &usize| {
            samples.metrics.keys().any(|metric| timeline.points[earlier].samples.metrics.contains_key(metric))
        };
        let baseline = steps
            .iter()
            .map(|step| step.from)
            .max()
            .or_else(|| timeline.lineage(number).skip(1).find(is_related));

        let run = point.run();
        let mut shown = Self {
            label: &samples.label,
            subject: run.and_then(|run| run.subject.as_deref()),
            time: run.map(shown_time),
            dirty: point.is_dirty(),
            main: point.is_on_line,
            machine: run.map(|run| run.machine.to_string()),
            compilers: samples
                .runs
                .iter()
                .flat_map(|run| run.benchmarks.values())
                .filter_map(|record| record.compiler.as_deref())
                .collect(),
            repeats: samples.repeats(),
            baseline,
            between: baseline.map_or(0, |baseline| timeline.commits_between(baseline, number)),
            rows: Rows::of(steps),
            causes: Vec::new(),
            appeared: 0,
            vanished: 0,
            warnings: Vec::new(),
        };

        let Some(old) = baseline.map(|baseline| &timeline.points[baseline].samples) else { return shown };
        if !steps.is_empty() {
            let changes: Vec<_> = steps.iter().map(|step| &step.change).collect();
            shown.causes = causes(old, samples, &changes)
                .iter()
                .take(MAX_CAUSES)
                .map(|cause| cause.sentence(PLAIN))
                .collect();
        }
        shown.appeared = only_in(samples, old);
        shown.vanished = only_in(old, samples);
        shown.warnings = warnings::conditions(old, samples);

        // A benchmark that wasn't run at the baseline has its step somewhere in a longer range.
        let mut longer_ranges = BTreeSet::new();
        for step in steps {
            if timeline.commits_between(step.from, number) > shown.between {
                longer_ranges.insert((benchmark(&step.change.metric), step.from));
            }
        }
        for (name, from) in longer_ranges {
            let commits = timeline.commits_between(from, number) + 1;
            let label = &timeline.points[from].samples.label;
            shown.warnings.push(format!("`{name}` has a step at one of the {commits} commits since {label}"));
        }
        shown
    }
}

impl Rows {
    fn of(steps: &[Step]) -> Self {
        let cells = |is_regression| {
            steps
                .iter()
                .filter(|step| step.is_regression == is_regression)
                .map(|step| step.change.cells())
                .collect()
        };
        Self { regressions: cells(true), improvements: cells(false) }
    }
}

/// How many metrics another side lacks, though it ran their benchmarks.
fn only_in(side: &Samples, other: &Samples) -> usize {
    let is_missing = |metric: &&String| {
        // A short phase comes and goes by chance.
        let is_steady = is_judged(metric) && side.phase(split(metric).0).is_none();
        is_steady && !other.metrics.contains_key(*metric) && !other.lacks_benchmark_of(metric, side)
    };
    side.metrics.keys().filter(is_missing).count()
}

/// The time of a run's commit, or of the run itself if it had uncommitted changes.
fn shown_time(run: &Run) -> &str {
    match &run.commit_time {
        Some(time) if !run.dirty => time,
        _ => &run.time,
    }
}
