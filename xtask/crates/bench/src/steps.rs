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
use crate::history::Ran;
use crate::line::size;
use crate::machine::Machine;
use crate::metric::benchmark;
use crate::samples::Series;
use crate::timeline::Timeline;
use change_points::Track;
pub use listing::Listing;

/// How many points before a side branch count for its noise.
const POINTS_BEFORE_A_BRANCH: usize = 30;
/// A size is noisy unless its repeats agree at so many points for each at which they don't.
const STEADY_FOR_ONE_THAT_ISNT: usize = 3;

/// A change of one metric between two points.
#[derive(Debug, Clone)]
pub(crate) struct Step {
    pub(crate) change: Change,
    pub(crate) is_regression: bool,
    /// The position of the last point before it.
    pub(crate) from: usize,
    /// That of the first point with it.
    pub(crate) to: usize,
}

/// What some points show.
#[derive(Default)]
pub(crate) struct Found {
    /// By their points, and then the weightiest first.
    pub(crate) steps: Vec<Step>,
    /// From each metric's first level on the main line to its last, which shows what crept up in small steps.
    pub(crate) overall: Vec<Step>,
}

/// Values that were measured in another way are another series, since no commit made them differ.
#[derive(PartialEq)]
struct Conditions {
    machine: Machine,
    in_work_tree: bool,
    ran: Ran,
}

/// One metric under the same conditions, at each of some points.
struct Course<'t> {
    metric: &'t str,
    rule: Threshold,
    points: Vec<(usize, &'t Series)>,
}

/// The steps on the main line and, if `with_branches`, at all other points.
pub(crate) fn find(timeline: &Timeline, thresholds: &[Threshold], with_branches: bool) -> Found {
    let rules = Rules::new(thresholds);
    let points = &timeline.points;
    let mut found = Found::default();
    if let Some(tip) = timeline.tip() {
        found = along(timeline, timeline.lineage(tip).collect(), &rules);
    }

    let mut seen: BTreeSet<_> = (0..points.len()).filter(|&point| points[point].is_on_line).collect();
    for tip in (0..points.len()).rev().filter(|_| with_branches) {
        let branch: BTreeSet<_> = timeline.lineage(tip).take_while(|point| !seen.contains(point)).collect();
        if !branch.is_empty() {
            let lineage = timeline.lineage(tip).take(branch.len() + POINTS_BEFORE_A_BRANCH).collect();
            found.steps.extend(
                along(timeline, lineage, &rules).steps.into_iter().filter(|step| branch.contains(&step.to)),
            );
            seen.extend(branch);
        }
    }

    found
        .steps
        .extend(of_pairs(timeline, thresholds).filter(|step| with_branches || points[step.to].is_on_line));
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

/// The steps in a lineage, which is given from its newest point.
fn along(timeline: &Timeline, mut lineage: Vec<usize>, rules: &Rules<'_>) -> Found {
    lineage.reverse();
    let mut found = Found::default();
    let mut noisy = Vec::new();
    let mut tracks = Vec::new();

    for mut course in courses(timeline, &lineage, rules) {
        course.drop_unsteady_sizes();
        let all: Vec<_> = course.points.iter().map(|&(_, series)| series).collect();
        let samples = &timeline.points[course.points[0].0].samples;
        let evidence = Evidence::of(course.metric, samples, all.iter().copied(), &course.rule);
        if evidence == Evidence::Noisy {
            tracks.push(Track::new(&all, Noise::of(course.metric, all[0].unit.as_deref())));
            noisy.push(course);
            continue;
        }

        let between =
            |from: usize, to: usize| course.step(from, to, [all[from].median(), all[to].median()], evidence);
        found.steps.extend((1..all.len()).filter_map(|to| between(to - 1, to)));
        found.overall.extend(between(0, all.len() - 1));
    }

    for (course, cuts) in noisy.iter().zip(change_points::find(&tracks)) {
        for cut in &cuts {
            let step = course.step(cut.before, cut.after, [cut.old, cut.new], Evidence::Noisy);
            found.steps.extend(step.map(|step| Step {
                change: Change { confidence: Some(cut.confidence), ..step.change },
                ..step
            }));
        }
        if let Some((first, last)) = cuts.first().zip(cuts.last()) {
            found.overall.extend(course.step(
                first.before,
                last.after,
                [first.old, last.new],
                Evidence::Noisy,
            ));
        }
    }

    // Of a metric with several series, the newest counts.
    found.overall.sort_by(|a, b| a.change.metric.cmp(&b.change.metric).then(b.to.cmp(&a.to)));
    found.overall.dedup_by(|later, earlier| later.change.metric == earlier.change.metric);
    found
}

/// Those with two points or more, in the order of their names.
fn courses<'t>(timeline: &'t Timeline, lineage: &[usize], rules: &Rules<'_>) -> Vec<Course<'t>> {
    let mut conditions = Vec::new();
    let mut by_key = FxHashMap::<_, Vec<(usize, &Series)>>::default();

    for &position in lineage {
        let point = &timeline.points[position];
        let mut numbers = FxHashMap::default();
        for (metric, series) in &point.samples.metrics {
            let is_size = Noise::of(metric, series.unit.as_deref()) == Noise::Size;
            let number = *numbers.entry((benchmark(metric), is_size)).or_insert_with(|| {
                let these = Conditions::of(timeline, position, benchmark(metric), is_size);
                conditions.iter().position(|known| *known == these).unwrap_or_else(|| {
                    conditions.push(these);
                    conditions.len() - 1
                })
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
        .filter_map(|((metric, ..), points)| Some(Course { metric, rule: rules.of(metric)?, points }))
        .collect()
}

/// Interleaved repeats show a change by themselves, however short the history is.
fn of_pairs(timeline: &Timeline, thresholds: &[Threshold]) -> impl Iterator<Item = Step> {
    timeline.pairs.iter().flat_map(move |pair| {
        let (from, old) = &pair.old;
        let (to, new) = &pair.new;
        let found = changes(old, new, thresholds, FALSE_ALARMS / size(timeline.pairs.len()));
        let regressions = found.regressions.into_iter().map(|change| (change, true));
        let all = regressions.chain(found.improvements.into_iter().map(|change| (change, false)));
        all.map(|(change, is_regression)| Step { change, is_regression, from: *from, to: *to })
    })
}

/// Drops each step of which others of its metric place the greater part as closely, or more so.
fn narrowest(timeline: &Timeline, mut steps: Vec<Step>) -> Vec<Step> {
    let depth = |point: usize| timeline.points[point].depth.unwrap_or(point);
    let is_on_line = |step: &Step| timeline.points[step.to].is_on_line;
    let lies_in = |inner: &Step, outer: &Step| {
        inner.to == outer.to
            || is_on_line(inner)
                && is_on_line(outer)
                && depth(outer.from) <= depth(inner.from)
                && depth(inner.to) <= depth(outer.to)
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
        let ran =
            runs.iter().rev().find_map(|run| run.benchmarks.get(benchmark)).cloned().unwrap_or_default();
        Self {
            machine: if is_size { machine.platform() } else { machine },
            in_work_tree: runs.last().is_some_and(|run| run.in_work_tree),
            // A commit may change the compiler, and what that costs is its doing.
            ran: Ran { repeats: 0, compiler: None, ..ran },
        }
    }
}

impl Course<'_> {
    /// A size whose repeats differ at a few points is still exact at the others.
    fn drop_unsteady_sizes(&mut self) {
        let repeated = self.points.iter().filter(|(_, series)| series.values.len() > 1);
        let unsteady = repeated.clone().filter(|(_, series)| !series.is_constant()).count();
        let is_size = Noise::of(self.metric, self.points[0].1.unit.as_deref()) == Noise::Size;
        if is_size && unsteady * STEADY_FOR_ONE_THAT_ISNT < repeated.count() {
            self.points.retain(|(_, series)| series.is_constant());
        }
    }

    /// Nothing if it is below the threshold. `from` and `to` count its own points.
    fn step(&self, from: usize, to: usize, [old, new]: [f64; 2], evidence: Evidence) -> Option<Step> {
        let change = Change::new(self.metric, self.points[to].1.unit.as_deref(), old, new, evidence);
        let is_regression = change.is_worse(&self.rule);
        change.is_above(&self.rule).then(|| Step {
            change,
            is_regression,
            from: self.points[from].0,
            to: self.points[to].0,
        })
    }
}
