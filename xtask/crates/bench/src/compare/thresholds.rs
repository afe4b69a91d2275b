//! A project's rules for judging metrics, and its budgets.

use opsheet_base::Wildcard;
use serde::{Deserialize, Serialize};

use crate::line::whole_if_possible;
use crate::metric::{OTHERS, detail, is_judged};
use crate::samples::Samples;

/// How to judge the metrics that match a pattern. Keys that it omits keep their values from earlier thresholds.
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
    /// Whether any difference is real. With `percent`, this judges single runs of a metric that hardly varies.
    pub exact: Option<bool>,
    /// Whether a rise is an improvement, as for a throughput.
    pub higher_is_better: Option<bool>,
    /// Whether to ignore the metrics. With fewer metrics, smaller changes can be detected.
    pub ignore: Option<bool>,
    /// A budget, in the metric's unit. A median above it is a finding, with or without a baseline.
    pub max: Option<f64>,
}

/// A metric above its budget.
#[derive(Debug, Clone, Serialize)]
pub struct UnmetBudget {
    /// Its name, or the pattern of a budget that matches no metric.
    pub metric: String,
    pub(crate) unit: Option<String>,
    /// The metric's median, or `None` if no metric matches.
    pub(crate) value: Option<f64>,
    #[serde(serialize_with = "whole_if_possible")]
    pub(crate) max: f64,
}

/// Thresholds, of which later ones win.
pub(crate) struct Rules<'t>(Vec<(Wildcard, &'t Threshold)>);

impl Threshold {
    /// Checks its numbers.
    ///
    /// # Errors
    /// When one is negative or not finite.
    pub fn check(&self) -> Result<(), &'static str> {
        let is_valid = [self.percent, self.absolute, self.max]
            .iter()
            .flatten()
            .all(|size| size.is_finite() && *size >= 0.0);
        if is_valid { Ok(()) } else { Err("a threshold is a number that isn't negative") }
    }

    /// Whether it applies to any metric of a side.
    pub fn matches_any(&self, samples: &Samples) -> bool {
        let pattern = Wildcard::new(&self.metric);
        samples.metrics.keys().any(|metric| pattern.matches(metric))
    }
}

impl<'t> Rules<'t> {
    pub(crate) fn new(thresholds: &'t [Threshold]) -> Self {
        Self(thresholds.iter().map(|threshold| (Wildcard::new(&threshold.metric), threshold)).collect())
    }

    /// The merged threshold for a metric, or `None` if the metric isn't judged.
    pub(crate) fn of(&self, metric: &str) -> Option<Threshold> {
        let rule = self.merged(metric);
        if rule.ignore == Some(true) || !is_judged(metric) {
            return None;
        }
        Some(rule)
    }

    fn merged(&self, metric: &str) -> Threshold {
        let matching = self.0.iter().filter(|(pattern, _)| pattern.matches(metric));
        matching.fold(Threshold::default(), |earlier, (_, later)| Threshold {
            percent: later.percent.or(earlier.percent),
            absolute: later.absolute.or(earlier.absolute),
            exact: later.exact.or(earlier.exact),
            higher_is_better: later.higher_is_better.or(earlier.higher_is_better),
            ignore: later.ignore.or(earlier.ignore),
            max: later.max.or(earlier.max),
            ..earlier
        })
    }
}

/// The metrics above their budgets, even those that comparisons ignore.
pub fn over_budget(samples: &Samples, thresholds: &[Threshold]) -> Vec<UnmetBudget> {
    if thresholds.iter().all(|threshold| threshold.max.is_none()) {
        return Vec::new();
    }

    let rules = Rules::new(thresholds);
    let mut excesses = Vec::new();
    for (metric, series) in samples.sorted() {
        let is_a_sum = detail(metric).is_some_and(|detail| detail.name == OTHERS);
        if let Some(max) = rules.merged(metric).max
            && series.median() > max
            && !is_a_sum
        {
            excesses.push(UnmetBudget {
                metric: metric.to_owned(),
                unit: series.unit.clone(),
                value: Some(series.median()),
                max,
            });
        }
    }
    excesses
}

/// The budgets that match no metric. After a run of all benchmarks, these must not pass silently.
pub fn unchecked_budgets(samples: &Samples, thresholds: &[Threshold]) -> Vec<UnmetBudget> {
    let mut unchecked = Vec::new();
    for threshold in thresholds {
        if let Some(max) = threshold.max
            && !threshold.matches_any(samples)
        {
            unchecked.push(UnmetBudget { metric: threshold.metric.clone(), unit: None, value: None, max });
        }
    }
    unchecked
}
