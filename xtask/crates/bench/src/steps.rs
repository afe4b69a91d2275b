//! The commits at which metrics changed, over a whole history.

mod change_points;
mod gaps;
mod listing;
#[cfg(test)]
mod simulation;

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::FxHashMap;

use crate::compare::stats::Noise;
use crate::compare::{Change, Evidence, FALSE_ALARMS, Rules, Scales, Threshold, changes};
use crate::line::count_to_f64;
use crate::machine::Machine;
use crate::metric::benchmark;
use crate::run::BenchmarkRecord;
use crate::samples::Series;
use crate::timeline::Timeline;
use change_points::Track;
pub use listing::Listing;

/// How many points before a side branch count for its noise.
const POINTS_BEFORE_A_BRANCH: usize = 30;
/// A size counts as exact if its repeats agree at this many points for each point at which they differ.
const STEADY_POINTS_PER_UNSTEADY: usize = 3;

/// A change of one metric between two points.
#[derive(Debug, Clone)]
pub(crate) struct Step {
    pub(crate) change: Change,
    pub(crate) is_regression: bool,
    /// The position of the last point before it.
    pub(crate) from: usize,
    /// The position of the first point after it.
    pub(crate) to: usize,
}

/// The steps that were found in a timeline.
#[derive(Default)]
pub(crate) struct Steps {
    /// These are sorted by their points, and then by weight.
    pub(crate) steps: Vec<Step>,
    /// From each metric's first level on the main line to its last, which shows what crept up in small steps.
    pub(crate) overall: Vec<Step>,
}

/// How values were measured. Other conditions start another series, since no commit caused that difference.
#[derive(PartialEq)]
struct Conditions {
    machine: Machine,
    in_work_tree: bool,
    record: BenchmarkRecord,
}

/// One metric under the same conditions, at each of some points.
struct MetricHistory<'t> {
    metric: &'t str,
    rule: Threshold,
    points: Vec<(usize, &'t Series)>,
}

/// The steps on the main line and, if `with_branches`, at all other points.
pub(crate) fn find(timeline: &Timeline, thresholds: &[Threshold], with_branches: bool) -> Steps {
    let rules = Rules::new(thresholds);
    let points = &timeline.points;
    let mut found = Steps::default();
    if let Some(tip) = timeline.tip() {
        found = steps_along(timeline, timeline.lineage(tip).collect(), &rules);
    }

    if with_branches {
        add_branch_steps(timeline, &rules, &mut found.steps);
    }
    for step in steps_of_pairs(timeline, thresholds) {
        if with_branches || points[step.to].is_on_line {
            found.steps.push(step);
        }
    }
    found.steps = narrowest(timeline, found.steps);

    let mut scales = Scales::default();
    for point in points {
        scales.add(&point.samples);
    }
    scales.sort(&mut found.steps, |step| &step.change);
    scales.sort(&mut found.overall, |step| &step.change);
    found.steps.sort_by_key(|step| step.to);
    found
}

/// Adds the steps at the points that aren't on the main line, each judged against its own ancestors.
fn add_branch_steps(timeline: &Timeline, rules: &Rules<'_>, steps: &mut Vec<Step>) {
    let points = &timeline.points;
    let mut seen: BTreeSet<_> = (0..points.len()).filter(|&point| points[point].is_on_line).collect();
    for tip in (0..points.len()).rev() {
        let branch: BTreeSet<_> = timeline.lineage(tip).take_while(|point| !seen.contains(point)).collect();
        if branch.is_empty() {
            continue;
        }

        let lineage = timeline.lineage(tip).take(branch.len() + POINTS_BEFORE_A_BRANCH).collect();
        let found = steps_along(timeline, lineage, rules);
        steps.extend(found.steps.into_iter().filter(|step| branch.contains(&step.to)));
        seen.extend(branch);
    }
}

/// The steps in a lineage, which is given from its newest point.
fn steps_along(timeline: &Timeline, mut lineage: Vec<usize>, rules: &Rules<'_>) -> Steps {
    lineage.reverse();
    let mut found = Steps::default();
    let mut noisy = Vec::new();
    let mut tracks = Vec::new();

    for mut history in metric_histories(timeline, &lineage, rules) {
        history.drop_unsteady_sizes();
        let all: Vec<_> = history.points.iter().map(|&(_, series)| series).collect();
        let samples = &timeline.points[history.points[0].0].samples;
        let evidence = Evidence::of(history.metric, samples, all.iter().copied(), &history.rule);
        if evidence == Evidence::Noisy {
            tracks.push(Track::new(&all, Noise::of(history.metric, all[0].unit.as_deref())));
            noisy.push(history);
            continue;
        }

        let between =
            |from: usize, to: usize| history.step(from, to, [all[from].median(), all[to].median()], evidence);
        found.steps.extend((1..all.len()).filter_map(|to| between(to - 1, to)));
        found.overall.extend(between(0, all.len() - 1));
    }

    for (history, cuts) in noisy.iter().zip(change_points::find(&tracks)) {
        for cut in &cuts {
            if let Some(mut step) = history.step(cut.before, cut.after, [cut.old, cut.new], Evidence::Noisy) {
                step.change.confidence = Some(cut.confidence);
                found.steps.push(step);
            }
        }
        if let Some((first, last)) = cuts.first().zip(cuts.last()) {
            let levels = [first.old, last.new];
            found.overall.extend(history.step(first.before, last.after, levels, Evidence::Noisy));
        }
    }

    // Of a metric with several series, the newest counts.
    found
        .overall
        .sort_by(|left, right| left.change.metric.cmp(&right.change.metric).then(right.to.cmp(&left.to)));
    found.overall.dedup_by(|later, earlier| later.change.metric == earlier.change.metric);
    found
}

/// The history of each judged metric that has at least two points, sorted by name.
fn metric_histories<'t>(
    timeline: &'t Timeline,
    lineage: &[usize],
    rules: &Rules<'_>,
) -> Vec<MetricHistory<'t>> {
    let mut conditions = Vec::new();
    let mut by_key = FxHashMap::<_, Vec<(usize, &Series)>>::default();

    for &position in lineage {
        let point = &timeline.points[position];
        let mut numbers = FxHashMap::default();
        for (metric, series) in &point.samples.metrics {
            let is_size = Noise::of(metric, series.unit.as_deref()) == Noise::Size;
            let number = *numbers.entry((benchmark(metric), is_size)).or_insert_with(|| {
                position_or_push(
                    &mut conditions,
                    Conditions::of(timeline, position, benchmark(metric), is_size),
                )
            });

            // Of two points of one commit, as with two compilers, the newer counts.
            let points = by_key.entry((metric.as_str(), series.unit.as_deref(), number)).or_default();
            let is_same_code = |&mut (earlier, _): &mut (usize, _)| {
                let earlier = &timeline.points[earlier];
                point.commit().is_some()
                    && point.commit() == earlier.commit()
                    && !point.is_dirty()
                    && !earlier.is_dirty()
            };
            points.pop_if(is_same_code);
            points.push((position, series));
        }
    }

    let mut all: Vec<_> = by_key.into_iter().filter(|(_, points)| points.len() > 1).collect();
    all.sort_unstable_by_key(|((metric, unit, _), points)| (*metric, *unit, points[0].0));
    all.into_iter()
        .filter_map(|((metric, ..), points)| Some(MetricHistory { metric, rule: rules.of(metric)?, points }))
        .collect()
}

fn position_or_push(all: &mut Vec<Conditions>, conditions: Conditions) -> usize {
    if let Some(position) = all.iter().position(|known| *known == conditions) {
        return position;
    }
    all.push(conditions);
    all.len() - 1
}

/// The steps between interleaved runs, which show a change by themselves however short the history is.
fn steps_of_pairs(timeline: &Timeline, thresholds: &[Threshold]) -> impl Iterator<Item = Step> {
    timeline.pairs.iter().flat_map(move |pair| {
        let (from, old) = &pair.old;
        let (to, new) = &pair.new;
        let found = changes(old, new, thresholds, FALSE_ALARMS / count_to_f64(timeline.pairs.len()));
        let regressions = found.regressions.into_iter().map(|change| (change, true));
        let all = regressions.chain(found.improvements.into_iter().map(|change| (change, false)));
        all.map(|(change, is_regression)| Step { change, is_regression, from: *from, to: *to })
    })
}

/// Drops each step that is mostly explained by steps of the same metric over the same commits or fewer.
fn narrowest(timeline: &Timeline, mut steps: Vec<Step>) -> Vec<Step> {
    let depth = |point: usize| timeline.points[point].depth.unwrap_or(point);
    let is_on_line = |step: &Step| timeline.points[step.to].is_on_line;
    let lies_in = |inner: &Step, outer: &Step| {
        let is_nested = depth(outer.from) <= depth(inner.from) && depth(inner.to) <= depth(outer.to);
        inner.to == outer.to || (is_on_line(inner) && is_on_line(outer) && is_nested)
    };

    steps.sort_by_cached_key(|step| timeline.commits_between(step.from, step.to));
    let mut kept = BTreeMap::<_, Vec<Step>>::new();
    for step in steps {
        let others = kept.entry((step.change.metric.clone(), step.is_regression)).or_default();
        let difference = |step: &Step| step.change.new - step.change.old;
        let explained: f64 = others.iter().filter(|other| lies_in(other, &step)).map(difference).sum();
        let is_known = others.iter().any(|other| (other.from, other.to) == (step.from, step.to));
        if !is_known && explained / difference(&step) < 0.5 {
            others.push(step);
        }
    }
    kept.into_values().flatten().collect()
}

impl Conditions {
    /// A size is the same on every machine of a platform.
    fn of(timeline: &Timeline, point: usize, benchmark: &str, is_size: bool) -> Self {
        let runs = &timeline.points[point].samples.runs;
        let machine = runs.last().map(|run| run.machine.clone()).unwrap_or_default();
        let record =
            runs.iter().rev().find_map(|run| run.benchmarks.get(benchmark)).cloned().unwrap_or_default();
        Self {
            machine: if is_size { machine.platform() } else { machine },
            in_work_tree: runs.last().is_some_and(|run| run.in_work_tree),
            // A commit may change the compiler, and what that costs is its doing.
            record: BenchmarkRecord { repeats: 0, compiler: None, ..record },
        }
    }
}

impl MetricHistory<'_> {
    /// A size whose repeats differ at a few points is still exact at the others.
    fn drop_unsteady_sizes(&mut self) {
        let repeated = self.points.iter().filter(|(_, series)| series.values.len() > 1);
        let unsteady = repeated.clone().filter(|(_, series)| !series.is_constant()).count();
        let is_size = Noise::of(self.metric, self.points[0].1.unit.as_deref()) == Noise::Size;
        if is_size && unsteady * STEADY_POINTS_PER_UNSTEADY < repeated.count() {
            self.points.retain(|(_, series)| series.is_constant());
        }
    }

    /// The step between two positions in `self.points`, or `None` if it is below the threshold.
    fn step(&self, from: usize, to: usize, [old, new]: [f64; 2], evidence: Evidence) -> Option<Step> {
        let change = Change::new(self.metric, self.points[to].1.unit.as_deref(), old, new, evidence);
        if !change.is_above(&self.rule) {
            return None;
        }
        let is_regression = change.is_worse(&self.rule);
        Some(Step { change, is_regression, from: self.points[from].0, to: self.points[to].0 })
    }
}
