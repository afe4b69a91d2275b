//! The figures that counting gives, and that the lock file keeps.

use serde::{Deserialize, Serialize};

/// Statistics of the rows' lengths.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Statistics {
    /// The sum of the rows' lengths in tokens.
    pub total: u64,
    /// The mean length.
    pub mean: f64,
    /// The population standard deviation.
    pub std: f64,
    /// The length of the shortest row.
    pub min: u64,
    /// The length of the longest row.
    pub max: u64,
    /// The median, by nearest rank.
    pub p50: u64,
    /// The 90th percentile, by nearest rank.
    pub p90: u64,
    /// The 99th percentile, by nearest rank.
    pub p99: u64,
}
