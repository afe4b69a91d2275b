//! Finding which metrics changed between two sets of runs, how surely, and why.

mod causes;
mod change;
mod layout;
mod modules;
mod render;
#[cfg(test)]
mod simulation;
pub(crate) mod stats;
mod thresholds;
pub(crate) mod warnings;

use std::borrow::Cow;

use serde::Serialize;

use crate::line::count_to_f64;
use crate::metric::{TASK_CLOCK, WALL_CLOCK, split};
use crate::samples::{Samples, Series};
pub(crate) use causes::{Cause, causes};
pub use change::Change;
pub(crate) use change::{Evidence, Scales};
pub(crate) use layout::Style;
use modules::Module;
pub use render::budgets_text;
use stats::{Noise, Test};
pub(crate) use thresholds::Rules;
pub use thresholds::{Threshold, UnmetBudget, over_budget, unchecked_budgets};

/// The share of comparisons of the same build that would raise an alarm, if the tests were exact. Far out in the tails
/// they aren't, so this is well below the 5% that the manual promises.
pub(crate) const FALSE_ALARMS: f64 = 0.015;
/// A noisy metric with fewer values on a side isn't judged.
pub(crate) const MIN_RUNS: usize = 3;

/// What differs between two sides.
#[derive(Debug, Default, Serialize)]
pub struct Comparison {
    /// The baseline's `label` and its number of `runs`.
    old: Side,
    /// The same for the new side.
    new: Side,
    /// The `benchmark` and `cause` of each failure on the new side.
    pub failed: Vec<Failed>,
    /// The `metric`, `unit`, `value` and `max` of each budget that isn't met. `value` is `null` if no metric matches.
    pub over_budget: Vec<UnmetBudget>,
    /// Changes of whole commands, and of sizes summed over a benchmark's modules as `NAME/*//MEASURE`.
    totals: Vec<Change>,
    /// The functions, templates and headers that changed most: `kind`, `name`, `modules`, `difference` in bytes or
    /// seconds, `old_copies` and `new_copies`. If copies are `null`, the difference is a lower bound.
    pub(crate) causes: Vec<Cause>,
    /// Changes for the worse, the most important first.
    pub regressions: Vec<Change>,
    /// Changes for the better, likewise.
    pub improvements: Vec<Change>,
    /// The `name` and `figures` of each module that only the new side has.
    new_modules: Vec<Module>,
    /// The same for the old side.
    removed_modules: Vec<Module>,
    /// The metrics that only the new side has.
    pub appeared: Vec<String>,
    /// The metrics that only the old side has.
    pub vanished: Vec<String>,
    /// Changes of noisy metrics that have too few runs.
    pub unjudged: Vec<Change>,
    /// How many metrics were judged.
    pub judged: usize,
    /// The change that a typical noisy metric, other than a phase, needs in order to be reported, or `null`.
    pub sensitivity_percent: Option<f64>,
    /// Why the result may mislead.
    pub warnings: Vec<String>,
    /// The most important change that isn't of a whole command. It is shown as the cause if no function is known.
    #[serde(skip)]
    main_change: Option<Change>,
}

/// A benchmark that failed.
#[derive(Debug, Serialize)]
pub struct Failed {
    benchmark: String,
    cause: String,
}

#[derive(Debug, Default, Serialize)]
struct Side {
    label: String,
    runs: usize,
}

/// A noisy metric that is to be judged among the others.
struct Candidate {
    test: Test,
    change: Change,
    rule: Threshold,
    is_phase: bool,
}

/// Compares each metric that both sides have.
pub fn compare(old: &Samples, new: &Samples, thresholds: &[Threshold]) -> Comparison {
    let mut comparison = changes(old, new, thresholds, FALSE_ALARMS);
    comparison.failed = failed(new);
    comparison.over_budget = over_budget(new, thresholds);
    comparison.new_modules = modules::only_in(new, old, &comparison.appeared);
    comparison.removed_modules = modules::only_in(old, new, &comparison.vanished);

    let mut scales = Scales::default();
    scales.add(old);
    scales.add(new);
    for changes in [&mut comparison.regressions, &mut comparison.improvements, &mut comparison.unjudged] {
        scales.sort(changes, |change| change);
    }
    comparison.totals = modules::totals(old, new, &comparison, &scales);
    comparison.main_change = modules::main_change(&comparison, &scales);

    let reported: Vec<_> = comparison.regressions.iter().chain(&comparison.improvements).collect();
    comparison.causes = causes(old, new, &reported);
    comparison
}

/// Finds only the lists of changes, unsorted. `false_alarms` is the accepted chance of reporting any for identical
/// builds.
pub(crate) fn changes(
    old: &Samples,
    new: &Samples,
    thresholds: &[Threshold],
    false_alarms: f64,
) -> Comparison {
    let side = |samples: &Samples| Side { label: samples.label.clone(), runs: samples.repeats() };
    let mut comparison = Comparison { old: side(old), new: side(new), ..Comparison::default() };
    let rules = Rules::new(thresholds);
    let are_interleaved = warnings::are_interleaved(old, new);
    let old_has_phases = has_phases(old);
    let new_has_phases = has_phases(new);

    let only_old = old.metrics.keys().filter(|metric| !new.metrics.contains_key(*metric));
    let mut metrics: Vec<_> = new.metrics.keys().chain(only_old).map(String::as_str).collect();
    metrics.sort_unstable();

    let mut candidates = Vec::new();
    let mut other_units = Vec::new();
    for metric in metrics {
        let Some(rule) = rules.of(metric) else { continue };
        let before = values(old, metric, old_has_phases);
        let after = values(new, metric, new_has_phases);
        let Some((before, after)) = before.zip(after) else {
            comparison.add_unmatched(metric, old, new);
            continue;
        };
        if before.unit != after.unit {
            other_units.push(metric);
            continue;
        }

        let unit = after.unit.as_deref();
        let evidence = Evidence::of(metric, new, [&*before, &*after], &rule);
        let change = Change::new(metric, unit, before.median(), after.median(), evidence);
        if evidence != Evidence::Noisy {
            comparison.judged += 1;
            comparison.report(change, &rule);
        } else if before.values.len().min(after.values.len()) < MIN_RUNS {
            comparison.unjudged.push(change);
        } else {
            let is_whole = matches!((&before, &after), (Cow::Borrowed(_), Cow::Borrowed(_)));
            let is_paired = are_interleaved && is_whole && before.values.len() == after.values.len();
            let test = Test::new(&before.values, &after.values, Noise::of(metric, unit), is_paired);
            candidates.push(Candidate { test, change, rule, is_phase: new.phase(split(metric).0).is_some() });
        }
    }

    comparison.judge(candidates, false_alarms);
    comparison.warnings = warnings::of(old, new, &comparison, &other_units);
    comparison
}

/// A metric's values on one side, with zeros for the runs in which a phase is missing.
///
/// gcc and LLVM report a short phase as zero, which gets no line. So a phase that a measured module lacks took no time.
pub(crate) fn values<'s>(side: &'s Samples, metric: &str, has_phases: bool) -> Option<Cow<'s, Series>> {
    let series = side.metrics.get(metric);
    let (topic, measure) = split(metric);
    // A run of an older release has no CPU times for phases, so those are unknown and not zero.
    let can_be_padded = measure == WALL_CLOCK || (measure == TASK_CLOCK && series.is_some());

    if has_phases
        && can_be_padded
        && let Some((owner, _)) = side.phase(topic)
        && let Some(owner_times) = side.get(owner, WALL_CLOCK)
        && series.is_none_or(|series| series.values.len() < owner_times.values.len())
    {
        let mut padded =
            series.cloned().unwrap_or_else(|| Series { unit: Some("s".into()), ..Series::default() });
        padded.values.resize(owner_times.values.len(), 0.0);
        return Some(Cow::Owned(padded));
    }
    series.map(Cow::Borrowed)
}

pub(crate) fn has_phases(side: &Samples) -> bool {
    side.metrics.keys().any(|metric| side.phase(split(metric).0).is_some())
}

/// The benchmarks that failed, unless a later run of the same side measured them.
fn failed(side: &Samples) -> Vec<Failed> {
    let mut failed = Vec::<Failed>::new();
    for run in &side.runs {
        failed.retain(|earlier| {
            !run.benchmarks.contains_key(&earlier.benchmark) && !run.failed.contains_key(&earlier.benchmark)
        });
        failed.extend(
            run.failed.iter().map(|(name, cause)| Failed { benchmark: name.clone(), cause: cause.clone() }),
        );
    }
    failed
}

impl Comparison {
    /// Whether a gate should fail.
    pub fn is_finding(&self) -> bool {
        !(self.regressions.is_empty() && self.over_budget.is_empty() && self.failed.is_empty())
    }

    fn add_unmatched(&mut self, metric: &str, old: &Samples, new: &Samples) {
        let (topic, measure) = split(metric);
        // Whether a short phase has a CPU time is a matter of chance.
        if measure == TASK_CLOCK && old.phase(topic).is_some() && new.phase(topic).is_some() {
            return;
        }
        if new.metrics.contains_key(metric) {
            self.appeared.push(metric.to_owned());
        } else if !new.lacks_benchmark_of(metric, old) {
            // A benchmark that wasn't run at all gets one warning instead.
            self.vanished.push(metric.to_owned());
        }
    }

    /// Applies Holm's correction: the smallest p-value must pass among all metrics, the next among the rest, and so
    /// on.
    fn judge(&mut self, mut candidates: Vec<Candidate>, false_alarms: f64) {
        let count = candidates.len();
        self.judged += count;
        // Most phases are too short to say anything about the machine.
        let without_phases = candidates.iter().filter(|candidate| !candidate.is_phase);
        self.sensitivity_percent = stats::sensitivity(
            without_phases.map(|candidate| &candidate.test),
            false_alarms / count_to_f64(count),
        );

        candidates.sort_by(|left, right| left.test.p.total_cmp(&right.test.p));
        let mut corrected: f64 = 0.0;
        for (rank, Candidate { test, change, rule, .. }) in candidates.into_iter().enumerate() {
            corrected = corrected.max(test.p * count_to_f64(count - rank));
            if corrected > false_alarms {
                break;
            }
            if test.is_rise == (change.new > change.old) {
                self.report(Change { confidence: Some(1.0 - corrected), ..change }, &rule);
            }
        }
    }

    fn report(&mut self, change: Change, rule: &Threshold) {
        if change.is_above(rule) {
            let list = if change.is_worse(rule) { &mut self.regressions } else { &mut self.improvements };
            list.push(change);
        }
    }
}
