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

use crate::line::size;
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
pub use thresholds::{Excess, Threshold, over_budget, unchecked_budgets};

/// The share of comparisons of the same build that would raise an alarm, if the tests were exact. Far out in the tails
/// they aren't, so this is well below the 5% that the manual promises.
pub(crate) const FALSE_ALARMS: f64 = 0.015;
/// A noisy metric with fewer values on a side isn't judged.
pub(crate) const MIN_RUNS: usize = 3;

/// What differs between two sides.
#[derive(Debug, Default, Serialize)]
pub struct Comparison {
    old: Side,
    new: Side,
    /// The benchmarks that failed on the new side.
    pub failed: Vec<Failed>,
    /// The new side's metrics that are above their budgets.
    pub over_budget: Vec<Excess>,
    /// The changes of whole commands, and of sizes added up over a benchmark's modules.
    totals: Vec<Change>,
    /// The functions, templates and headers that changed most.
    pub(crate) causes: Vec<Cause>,
    /// The weightiest first.
    pub regressions: Vec<Change>,
    /// The same.
    pub improvements: Vec<Change>,
    new_modules: Vec<Module>,
    removed_modules: Vec<Module>,
    /// The metrics that only the new side has.
    pub appeared: Vec<String>,
    /// The metrics that only the old side has.
    pub vanished: Vec<String>,
    /// The noisy metrics that have too few runs.
    pub unjudged: Vec<Change>,
    /// How many metrics were judged.
    pub judged: usize,
    /// The change that half of the noisy metrics, without the phases, would need to be reported.
    pub sensitivity_percent: Option<f64>,
    /// Why the result may mislead.
    pub warnings: Vec<String>,
    /// The weightiest change that isn't of a whole command, which is the cause if no function is known.
    #[serde(skip)]
    main_change: Option<Change>,
}

/// A benchmark that was given up.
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
    let mut found = changes(old, new, thresholds, FALSE_ALARMS);
    found.failed = failed(new);
    found.over_budget = over_budget(new, thresholds);
    found.new_modules = modules::only_in(new, old, &found.appeared);
    found.removed_modules = modules::only_in(old, new, &found.vanished);

    let mut scales = Scales::default();
    scales.add(old);
    scales.add(new);
    for changes in [&mut found.regressions, &mut found.improvements, &mut found.unjudged] {
        scales.sort(changes, |change| change);
    }
    found.totals = modules::totals(old, new, &found, &scales);
    found.main_change = modules::main_change(&found, &scales);

    let reported: Vec<_> = found.regressions.iter().chain(&found.improvements).collect();
    found.causes = causes(old, new, &reported);
    found
}

/// The lists of changes alone, in no order. `false_alarms` is the chance of any that is allowed for the same build.
pub(crate) fn changes(
    old: &Samples,
    new: &Samples,
    thresholds: &[Threshold],
    false_alarms: f64,
) -> Comparison {
    let side = |samples: &Samples| Side { label: samples.label.clone(), runs: samples.repeats() };
    let mut found = Comparison { old: side(old), new: side(new), ..Comparison::default() };
    let rules = Rules::new(thresholds);
    let are_interleaved = warnings::are_interleaved(old, new);
    let [has_phases_before, has_phases_after] = [old, new].map(has_phases);

    let gone = old.metrics.keys().filter(|metric| !new.metrics.contains_key(*metric));
    let mut metrics: Vec<_> = new.metrics.keys().chain(gone).map(String::as_str).collect();
    metrics.sort_unstable();

    let mut candidates = Vec::new();
    let mut other_units = Vec::new();
    for metric in metrics {
        let Some(rule) = rules.of(metric) else { continue };
        let Some((before, after)) =
            values(old, metric, has_phases_before).zip(values(new, metric, has_phases_after))
        else {
            found.add_unmatched(metric, old, new);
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
            found.judged += 1;
            found.report(change, &rule);
        } else if before.values.len().min(after.values.len()) < MIN_RUNS {
            found.unjudged.push(change);
        } else {
            let is_whole = matches!((&before, &after), (Cow::Borrowed(_), Cow::Borrowed(_)));
            let is_paired = are_interleaved && is_whole && before.values.len() == after.values.len();
            let test = Test::new(&before.values, &after.values, Noise::of(metric, unit), is_paired);
            candidates.push(Candidate { test, change, rule, is_phase: new.phase(split(metric).0).is_some() });
        }
    }

    found.judge(candidates, false_alarms);
    found.warnings = warnings::of(old, new, &found, &other_units);
    found
}

/// A metric's values on one side. gcc and LLVM give a short phase as zero, so there is no line for it, and a phase that
/// a measured module lacks took no time.
pub(crate) fn values<'s>(side: &'s Samples, metric: &str, has_phases: bool) -> Option<Cow<'s, Series>> {
    let series = side.metrics.get(metric);
    let (topic, measure) = split(metric);
    let phase =
        if has_phases && [WALL_CLOCK, TASK_CLOCK].contains(&measure) { side.phase(topic) } else { None };

    // A run of an older release has no CPU times for phases.
    let is_unknown = measure == TASK_CLOCK && series.is_none();
    match phase.filter(|_| !is_unknown).and_then(|(owner, _)| side.get(owner, WALL_CLOCK)) {
        Some(owner) if series.is_none_or(|series| series.values.len() < owner.values.len()) => {
            let mut series =
                series.cloned().unwrap_or_else(|| Series { unit: Some("s".into()), ..Series::default() });
            series.values.resize(owner.values.len(), 0.0);
            Some(Cow::Owned(series))
        }
        _ => series.map(Cow::Borrowed),
    }
}

pub(crate) fn has_phases(side: &Samples) -> bool {
    side.metrics.keys().any(|metric| side.phase(split(metric).0).is_some())
}

/// Those that no later run of the side has measured.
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
        if measure == TASK_CLOCK && old.phase(topic).and(new.phase(topic)).is_some() {
            return;
        }
        if new.metrics.contains_key(metric) {
            self.appeared.push(metric.to_owned());
        } else if !new.has_left_out(metric, old) {
            // Of a benchmark that wasn't run there is a warning.
            self.vanished.push(metric.to_owned());
        }
    }

    /// Holm's correction: the surest change must pass among all metrics, the next among all the others, and so on.
    fn judge(&mut self, mut candidates: Vec<Candidate>, false_alarms: f64) {
        let count = candidates.len();
        self.judged += count;
        // Most phases are too short to say anything about the machine.
        let wholes = candidates.iter().filter(|candidate| !candidate.is_phase);
        self.sensitivity_percent =
            stats::sensitivity(wholes.map(|candidate| &candidate.test), false_alarms / size(count));

        candidates.sort_by(|a, b| a.test.p.total_cmp(&b.test.p));
        let mut corrected: f64 = 0.0;
        for (rank, Candidate { test, change, rule, .. }) in candidates.into_iter().enumerate() {
            corrected = corrected.max(test.p * size(count - rank));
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
