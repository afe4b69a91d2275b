//! The figures that counting gives, and that the lock file keeps.

use serde::{Deserialize, Serialize};

/// Statistics of the rows' lengths.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Statistics {
    /// The sum.
    pub total: u64,
    /// The mean.
    pub mean: f64,
    /// The population's standard deviation.
    pub std: f64,
    /// The shortest.
    pub min: u64,
    /// The longest.
    pub max: u64,
    /// The least length that half of the rows are within.
    pub p50: u64,
    /// Likewise for 90%.
    pub p90: u64,
    /// Likewise for 99%.
    pub p99: u64,
}
