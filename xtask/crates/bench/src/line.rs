//! A measurement line, as Radar reads it.

use serde::{Deserialize, Serialize, Serializer};

/// One value of one metric.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Line {
    /// The metric's name.
    pub metric: String,
    /// The value, which is finite.
    #[serde(serialize_with = "whole_if_possible")]
    pub value: f64,
    /// `s` or `B`, or `None` for a count.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub unit: Option<String>,
}

impl Line {
    pub(crate) fn count(topic: &str, measure: &str, value: f64) -> Self {
        Self { metric: format!("{topic}//{measure}"), value, unit: None }
    }

    pub(crate) fn seconds(topic: &str, measure: &str, value: f64) -> Self {
        // Adding and converting leave digits far below a nanosecond.
        Self { unit: Some("s".into()), ..Self::count(topic, measure, (value * 1e12).round() / 1e12) }
    }

    pub(crate) fn bytes(topic: &str, measure: &str, value: u64) -> Self {
        Self { unit: Some("B".into()), ..Self::count(topic, measure, float(value)) }
    }
}

#[expect(clippy::cast_precision_loss, reason = "counts are exact up to 2^53, and JSON readers hold no more")]
pub(crate) fn float(count: u64) -> f64 {
    count as f64
}

/// A number of things, for arithmetic.
pub(crate) fn count_to_f64(count: usize) -> f64 {
    float(count as u64)
}

#[expect(clippy::cast_possible_truncation, reason = "the number is whole and in range")]
#[expect(clippy::trivially_copy_pass_by_ref, reason = "serde passes a reference")]
pub(crate) fn whole_if_possible<S: Serializer>(value: &f64, serializer: S) -> Result<S::Ok, S::Error> {
    if value.fract() == 0.0 && value.abs() < 9e15 {
        serializer.serialize_i64(*value as i64)
    } else {
        serializer.serialize_f64(*value)
    }
}
