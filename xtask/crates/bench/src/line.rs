//! A measurement line, as Radar reads it, and how metrics are named: `TOPIC//MEASURE`.

use opsheet_base::{Error, Result};
use serde::{Deserialize, Serialize, Serializer};

pub(crate) const WALL_CLOCK: &str = "wall-clock";
pub(crate) const TASK_CLOCK: &str = "task-clock";
pub(crate) const MAXRSS: &str = "maxrss";
pub(crate) const INSTRUCTIONS: &str = "instructions";
/// What stands between a module's topic and the name of one of its phases.
pub(crate) const PHASE: &str = "/phase/";
/// The end of the topic of the lines that say how a build was measured.
pub(crate) const SETTINGS: &str = "/settings";

/// One value of one metric.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Line {
    /// Its name.
    pub metric: String,
    /// Finite.
    #[serde(serialize_with = "whole_if_possible")]
    pub value: f64,
    /// `s` or `B`, and nothing for a count.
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

/// A metric's topic and measure. Radar splits at the first `//`.
pub(crate) fn split(metric: &str) -> (&str, &str) {
    metric.split_once("//").unwrap_or((metric, ""))
}

/// Whether a topic is that of a crate, a module or a link step, and not of a whole command.
pub(crate) fn is_part(topic: &str) -> bool {
    ["/crate/", "/link/", "/module/"].iter().any(|part| topic.contains(part))
}

/// The topic of the command or module that a metric is a phase of, if it is one.
pub(crate) fn phase_owner(metric: &str) -> Option<&str> {
    let (topic, measure) = split(metric);
    topic
        .rsplit_once(PHASE)
        .filter(|(_, name)| measure == WALL_CLOCK && !name.contains('/'))
        .map(|(owner, _)| owner)
}

/// The option of `bench cargo` that a metric records, if it is such a line. A test or a module may be named `settings` too.
pub(crate) fn setting(metric: &str) -> Option<&str> {
    let (topic, measure) = split(metric);
    (topic.ends_with(SETTINGS) && ["phases", "ir"].contains(&measure)).then_some(measure)
}

/// Checks a topic that a user gave.
///
/// # Errors
/// When Radar would split its metrics elsewhere.
pub fn check_topic(topic: &str) -> Result<()> {
    if topic.is_empty() || topic.contains("//") || topic.ends_with('/') {
        return Err(Error::new(format_args!("`{topic}` can't be a topic"))
            .help("a topic isn't empty, has no `//` and doesn't end in `/`, since `//` starts the measure"));
    }
    Ok(())
}

/// A name from a compiler or a file, as a part of a topic.
pub(crate) fn part(name: &str) -> String {
    let parts: Vec<_> = name.split('/').filter(|part| !part.is_empty()).collect();
    if parts.is_empty() { "-".into() } else { parts.join("/") }
}

#[expect(clippy::cast_precision_loss, reason = "counts are exact up to 2^53, and JSON readers hold no more")]
pub(crate) fn float(count: u64) -> f64 {
    count as f64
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
