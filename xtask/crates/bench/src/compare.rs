//! Finding which metrics changed between two sets of runs, and how surely.

mod render;
#[cfg(test)]
mod simulation;
mod stats;
mod warnings;

use std::borrow::Cow;
use std::cmp::Ordering;

use opsheet_base::Wildcard;
use serde::{Deserialize, Serialize};

use crate::line::{WALL_CLOCK, is_part, phase_owner, setting, split, whole_if_possible};
use crate::samples::{Samples, Series};
use stats::{Noise, Test};

/// The share of comparisons of the same build that would raise an alarm, if the tests were exact. Far out in the tails
/// they aren't, so this is well below the 5% that the manual promises.
const FALSE_ALARMS: f64 = 0.015;
/// A noisy metric with fewer values on a side isn't judged.
const MIN_RUNS: usize = 3;
/// A noisy metric's smaller change isn't reported, however sure it is.
const DEFAULT_PERCENT: f64 = 1.0;

/// How to judge the metrics that match a pattern. What it leaves out is as earlier thresholds have it.
#[derive(Debug, Clone, Default, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct Threshold {
    /// The pattern, in which `*` is any text and `?` one character.
    pub metric: String,
    /// Only larger changes are reported. It is 1 by default, and 0 for exact metrics.
    pub percent: Option<f64>,
    /// Only changes larger than this, in the metric's unit, are reported.
    pub absolute: Option<f64>,
    /// Whether any difference is real. With `percent`, this judges single runs of instruction counts.
    pub exact: Option<bool>,
    /// Whether a rise is an improvement, as for a throughput.
    pub higher_is_better: Option<bool>,
    /// Whether to leave the metrics out. Among fewer, smaller changes show.
    pub ignore: Option<bool>,
}

/// What differs between two sides.
#[derive(Debug, Default, Serialize)]
pub struct Comparison {
    old: Side,
    new: Side,
    /// The weightiest first.
    pub regressions: Vec<Change>,
    /// The same.
    pub improvements: Vec<Change>,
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
}

#[derive(Debug, Default, Serialize)]
struct Side {
    label: String,
    runs: usize,
}

/// One metric's two medians.
#[derive(Debug, Clone, Serialize)]
pub struct Change {
    /// Its name.
    pub metric: String,
    pub(crate) unit: Option<String>,
    #[serde(serialize_with = "whole_if_possible")]
    pub(crate) old: f64,
    #[serde(serialize_with = "whole_if_possible")]
    pub(crate) new: f64,
    /// Nothing if the old value is zero.
    pub percent: Option<f64>,
    /// One minus the p-value, corrected for the number of metrics. Nothing if it wasn't judged.
    pub confidence: Option<f64>,
    /// Whether it has no noise.
    pub exact: bool,
}

/// Compares each metric that both sides have.
pub fn compare(old: &Samples, new: &Samples, thresholds: &[Threshold]) -> Comparison {
    let patterns: Vec<_> =
        thresholds.iter().map(|threshold| (Wildcard::new(&threshold.metric), threshold)).collect();
    let side = |samples: &Samples| Side { label: samples.label.clone(), runs: samples.files };
    let mut found = Comparison { old: side(old), new: side(new), ..Comparison::default() };
    let are_interleaved = warnings::are_interleaved(old, new);
    let (mut tests, mut other_units) = (Vec::new(), Vec::new());
    let [has_phases_before, has_phases_after] =
        [old, new].map(|side| side.metrics.keys().any(|metric| phase_owner(metric).is_some()));
    let gone = old.metrics.keys().filter(|metric| !new.metrics.contains_key(*metric));
    let mut metrics: Vec<_> = new.metrics.keys().chain(gone).map(String::as_str).collect();
    metrics.sort_unstable();
    for metric in metrics {
        let Some(rule) = rule(metric, &patterns) else { continue };
        let (before, after) =
            match (values(old, metric, has_phases_before), values(new, metric, has_phases_after)) {
                (Some(before), Some(after)) => (before, after),
                _ if new.metrics.contains_key(metric) => {
                    found.appeared.push(metric.to_owned());
                    continue;
                }
                // Of a benchmark that wasn't run there is a warning.
                _ => {
                    found.vanished.extend((!new.has_left_out(metric, old)).then(|| metric.to_owned()));
                    continue;
                }
            };
        let is_whole = matches!((&before, &after), (Cow::Borrowed(_), Cow::Borrowed(_)));
        let (before, after) = (&*before, &*after);
        let (change, noise) = (Change::new(metric, before, after), Noise::of(metric, after.unit.as_deref()));
        let is_constant =
            |series: &Series| series.values.windows(2).all(|two| two[0].total_cmp(&two[1]).is_eq());
        let fewest = before.values.len().min(after.values.len());
        let looks_exact = noise == Noise::Size || noise == Noise::Count && fewest >= MIN_RUNS;
        if before.unit != after.unit {
            other_units.push(metric);
        } else if rule.exact.unwrap_or(looks_exact && is_constant(before) && is_constant(after)) {
            found.judged += 1;
            found.report(Change { confidence: Some(1.0), exact: true, ..change }, &rule);
        } else if fewest < MIN_RUNS {
            found.unjudged.push(change);
        } else {
            let is_paired = are_interleaved && is_whole && before.values.len() == after.values.len();
            tests.push((Test::new(&before.values, &after.values, noise, is_paired), change, rule));
        }
    }
    found.judge(tests);
    for changes in [&mut found.regressions, &mut found.improvements, &mut found.unjudged] {
        changes.sort_by(|a, b| a.rank().partial_cmp(&b.rank()).unwrap_or(Ordering::Equal));
    }
    found.warnings = warnings::of(old, new, &found, &other_units);
    found
}

/// A metric's values on one side. gcc and LLVM give a short phase as zero, so there is no line for it, and a phase that
/// a measured module lacks took no time.
fn values<'s>(side: &'s Samples, metric: &str, has_phases: bool) -> Option<Cow<'s, Series>> {
    let own = side.metrics.get(metric);
    let owner = phase_owner(metric)
        .filter(|_| has_phases)
        .and_then(|owner| side.metrics.get(&format!("{owner}//{WALL_CLOCK}")));
    match owner.map(|owner| owner.values.len()) {
        Some(runs) if own.is_none_or(|own| own.values.len() < runs) => {
            let mut series =
                own.cloned().unwrap_or_else(|| Series { unit: Some("s".into()), ..Series::default() });
            series.values.resize(runs, 0.0);
            Some(Cow::Owned(series))
        }
        _ => own.map(Cow::Borrowed),
    }
}

/// What all thresholds together say of a metric. Nothing if it is left out.
fn rule(metric: &str, rules: &[(Wildcard, &Threshold)]) -> Option<Threshold> {
    let matching = rules.iter().filter(|(pattern, _)| pattern.matches(metric));
    let rule = matching.fold(Threshold::default(), |earlier, (_, later)| Threshold {
        percent: later.percent.or(earlier.percent),
        absolute: later.absolute.or(earlier.absolute),
        exact: later.exact.or(earlier.exact),
        higher_is_better: later.higher_is_better.or(earlier.higher_is_better),
        ignore: later.ignore.or(earlier.ignore),
        ..earlier
    });
    (rule.ignore != Some(true) && setting(metric).is_none()).then_some(rule)
}

impl Threshold {
    /// Checks its numbers.
    ///
    /// # Errors
    /// When one is negative or not finite.
    pub fn check(&self) -> Result<(), &'static str> {
        let is_valid =
            [self.percent, self.absolute].iter().flatten().all(|size| size.is_finite() && *size >= 0.0);
        if is_valid { Ok(()) } else { Err("a threshold is a number that isn't negative") }
    }

    /// Whether it applies to any metric of a side.
    pub fn matches_any(&self, samples: &Samples) -> bool {
        let pattern = Wildcard::new(&self.metric);
        samples.metrics.keys().any(|metric| pattern.matches(metric))
    }
}

impl Comparison {
    /// Holm's correction: the surest change must pass among all metrics, the next among all the others, and so on.
    fn judge(&mut self, mut tests: Vec<(Test, Change, Threshold)>) {
        let count = tests.len();
        self.judged += count;
        // Most phases are too short to say anything about the machine.
        let wholes = tests.iter().filter(|(_, change, _)| phase_owner(&change.metric).is_none());
        self.sensitivity_percent =
            stats::sensitivity(wholes.map(|(own, ..)| own), FALSE_ALARMS / stats::size(count));
        tests.sort_by(|a, b| a.0.p.total_cmp(&b.0.p));
        let mut corrected: f64 = 0.0;
        for (rank, (own, change, rule)) in tests.into_iter().enumerate() {
            corrected = corrected.max(own.p * stats::size(count - rank));
            if corrected > FALSE_ALARMS {
                break;
            }
            if own.is_rise == (change.new > change.old) {
                self.report(Change { confidence: Some(1.0 - corrected), ..change }, &rule);
            }
        }
    }

    fn report(&mut self, change: Change, rule: &Threshold) {
        let percent = rule.percent.unwrap_or(if change.exact { 0.0 } else { DEFAULT_PERCENT });
        let difference = (change.new - change.old).abs();
        // The order of a sum changes its last digits.
        let least = (change.old.abs() * (percent / 100.0 + 1e-13)).max(rule.absolute.unwrap_or(0.0));
        if difference > least {
            let is_better = (change.new > change.old) == (rule.higher_is_better == Some(true));
            if is_better { &mut self.improvements } else { &mut self.regressions }.push(change);
        }
    }
}

impl Change {
    /// Whole commands come before their parts, and those before phases. Within each, times come first, by seconds,
    /// since a tiny one easily doubles.
    fn rank(&self) -> (u8, bool, f64, &str) {
        let topic = split(&self.metric).0;
        let level = if phase_owner(&self.metric).is_some() {
            2
        } else {
            u8::from(is_part(topic) || topic.contains("/profile/"))
        };
        let is_time = self.unit.as_deref() == Some("s");
        let size = if is_time { self.new - self.old } else { self.percent.unwrap_or(f64::INFINITY) };
        (level, !is_time, -size.abs(), &self.metric)
    }

    fn new(metric: &str, before: &Series, after: &Series) -> Self {
        let (old, new) = (before.median(), after.median());
        let percent = if old == 0.0 && new == 0.0 { 0.0 } else { (new - old) / old.abs() * 100.0 };
        let percent = Some(percent).filter(|percent| percent.is_finite());
        Self {
            metric: metric.to_owned(),
            unit: after.unit.clone(),
            old,
            new,
            percent,
            confidence: None,
            exact: false,
        }
    }
}
