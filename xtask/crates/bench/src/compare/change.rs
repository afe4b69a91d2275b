//! One metric's change: whether it needs a test, whether it is worth reporting, and how much it weighs.

use std::collections::BTreeMap;

use serde::Serialize;

use super::stats::Noise;
use super::{MIN_RUNS, Threshold};
use crate::line::whole_if_possible;
use crate::metric::{owner_of, split};
use crate::samples::{Samples, Series};
use crate::table::{amount, exact_amount};

/// Smaller changes of a metric that isn't exact aren't reported, however significant they are.
const DEFAULT_PERCENT: f64 = 1.0;

/// One metric's two medians.
#[derive(Debug, Clone, Serialize)]
pub struct Change {
    /// The metric's name.
    pub metric: String,
    /// Its unit, or `null` for a count.
    pub(crate) unit: Option<String>,
    /// The old median.
    #[serde(serialize_with = "whole_if_possible")]
    pub(crate) old: f64,
    /// The new median.
    #[serde(serialize_with = "whole_if_possible")]
    pub(crate) new: f64,
    /// The relative change, or `null` if the old value is zero.
    pub percent: Option<f64>,
    /// One minus the corrected p-value, or `null` if there was no test.
    pub confidence: Option<f64>,
    /// Whether the metric has no noise.
    pub exact: bool,
    /// Present if the metric is valgrind's instruction count, judged without a test.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub(crate) counted: bool,
}

/// What it takes to believe a metric's change.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Evidence {
    /// Any difference is real.
    Exact,
    /// Any difference above the threshold is real.
    Counted,
    /// A difference must pass a statistical test.
    Noisy,
}

/// The greatest value of each kind of metric, beside which a change may be negligible.
#[derive(Default)]
pub(crate) struct Scales(BTreeMap<(Noise, Option<String>), f64>);

impl Evidence {
    /// Decides from all the series of a metric. `side` may be any of the sides that they come from.
    pub(crate) fn of<'s>(
        metric: &str,
        side: &Samples,
        all: impl IntoIterator<Item = &'s Series>,
        rule: &Threshold,
    ) -> Self {
        let mut fewest = usize::MAX;
        let mut are_constant = true;
        let mut noise = Noise::Time;
        for series in all {
            fewest = fewest.min(series.values.len());
            are_constant &= series.is_constant();
            noise = Noise::of(metric, series.unit.as_deref());
        }

        let looks_exact =
            are_constant && (noise == Noise::Size || (noise == Noise::Count && fewest >= MIN_RUNS));
        if rule.exact.unwrap_or(looks_exact) {
            Self::Exact
        } else if fewest < MIN_RUNS && rule.exact.is_none() && side.is_counted(metric) {
            Self::Counted
        } else {
            Self::Noisy
        }
    }
}

impl Change {
    pub(crate) fn new(metric: &str, unit: Option<&str>, old: f64, new: f64, evidence: Evidence) -> Self {
        let percent = if old == 0.0 && new == 0.0 { 0.0 } else { (new - old) / old.abs() * 100.0 };
        Self {
            metric: metric.to_owned(),
            unit: unit.map(str::to_owned),
            old,
            new,
            percent: if percent.is_finite() { Some(percent) } else { None },
            confidence: if evidence == Evidence::Exact { Some(1.0) } else { None },
            exact: evidence == Evidence::Exact,
            counted: evidence == Evidence::Counted,
        }
    }

    pub(crate) fn is_above(&self, rule: &Threshold) -> bool {
        let percent = rule.percent.unwrap_or(if self.exact { 0.0 } else { DEFAULT_PERCENT });
        // The order of a sum changes its last digits.
        let least = (self.old.abs() * (percent / 100.0 + 1e-13)).max(rule.absolute.unwrap_or(0.0));
        (self.new - self.old).abs() > least
    }

    pub(crate) fn is_worse(&self, rule: &Threshold) -> bool {
        (self.new > self.old) != (rule.higher_is_better == Some(true))
    }

    /// The command, crate, source or artifact that it is about.
    pub(crate) fn owner_topic(&self) -> &str {
        owner_of(split(&self.metric).0)
    }

    /// The change, the two values, the confidence and the name.
    pub(crate) fn cells(&self) -> [String; 5] {
        let unit = self.unit.as_deref();
        let mut values = [self.old, self.new].map(|value| amount(value, unit));
        if self.exact && values[0] == values[1] {
            values = [self.old, self.new].map(|value| exact_amount(value, unit));
        }

        let change = match self.percent {
            Some(percent) if percent == 0.0 || percent.abs() >= 0.1 => format!("{percent:+.1}%"),
            Some(percent) if percent.abs() >= 0.001 => format!("{percent:+.3}%"),
            Some(percent) => format!("{percent:+.0e}%"),
            None => "from 0".into(),
        };
        let confidence = match self.confidence {
            _ if self.exact => "exact".into(),
            _ if self.counted => "counted".into(),
            Some(confidence) if confidence > 0.999 => "> 99.9%".into(),
            Some(confidence) => format!("{:.1}%", confidence * 100.0),
            None => "none".into(),
        };
        let [old, new] = values;
        [change, old, new, confidence, self.metric.clone()]
    }
}

impl Scales {
    pub(crate) fn add(&mut self, side: &Samples) {
        for (metric, series) in &side.metrics {
            let kind = (Noise::of(metric, series.unit.as_deref()), series.unit.clone());
            let scale = self.0.entry(kind).or_default();
            *scale = scale.max(series.values[0].abs());
        }
    }

    /// How important a change is: its share of its own value, times its share of the largest value of its kind. So
    /// neither one byte in a large file weighs much, nor the doubling of a microsecond.
    pub(crate) fn weight(&self, change: &Change) -> f64 {
        let value = change.old.abs().max(change.new.abs());
        if value == 0.0 {
            return 0.0;
        }
        let kind = (Noise::of(&change.metric, change.unit.as_deref()), change.unit.clone());
        let difference = (change.new - change.old).abs();
        let scale = self.0.get(&kind).map_or(value, |scale| scale.max(value));
        difference / value * (difference / scale)
    }

    /// Sorts by weight, but keeps together the items about one command, crate, source or artifact.
    pub(crate) fn sort<T>(&self, items: &mut Vec<T>, change: impl Fn(&T) -> &Change) {
        let mut weighed: Vec<_> = items.drain(..).map(|item| (self.weight(change(&item)), item)).collect();
        weighed.sort_by(|(left_weight, left), (right_weight, right)| {
            right_weight.total_cmp(left_weight).then_with(|| change(left).metric.cmp(&change(right).metric))
        });

        let mut groups = BTreeMap::new();
        for (position, (_, item)) in weighed.iter().enumerate() {
            groups.entry(change(item).owner_topic().to_owned()).or_insert(position);
        }
        weighed.sort_by_cached_key(|(_, item)| groups[change(item).owner_topic()]);
        items.extend(weighed.into_iter().map(|(_, item)| item));
    }
}
