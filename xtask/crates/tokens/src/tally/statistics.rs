//! Statistics of rows' lengths.
#![expect(clippy::cast_precision_loss, reason = "the sums are exact, and rounded once")]

use std::collections::BTreeMap;

pub use opsheet_datasets::statistics::Statistics;
use serde::Serialize;

/// How many rows have each length.
pub(crate) type Lengths = BTreeMap<u64, u64>;

/// The figures of some rows.
#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
pub struct Figures {
    /// The number of rows.
    pub rows: u64,
    /// Their lengths.
    pub tokens: Statistics,
    /// What a length limit would cut.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cut: Option<Cut>,
}

/// What truncating to one length would lose.
#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
pub struct Cut {
    /// The value of `--max-length`.
    pub max_length: u64,
    /// The number of rows that are longer.
    pub rows: u64,
    /// Their share of all rows, from 0 to 1.
    pub rows_share: f64,
    /// The number of tokens past that length.
    pub tokens: u64,
    /// Their share of all tokens.
    pub tokens_share: f64,
}

impl Figures {
    /// Returns `None` if there are no rows.
    pub(super) fn of(lengths: &Lengths, max_length: Option<u64>) -> Option<Self> {
        let min = *lengths.keys().next()?;
        let max = *lengths.keys().next_back()?;
        let rows = sum(lengths, |_| 1);
        let total = sum(lengths, |length| length);
        let squares: u128 =
            lengths.iter().map(|(&length, &rows)| u128::from(length).pow(2) * u128::from(rows)).sum();

        let percentile = |percent: u64| at_rank(lengths, (rows * percent).div_ceil(100)).unwrap_or(max);
        let p50 = percentile(50);
        let p90 = percentile(90);
        let p99 = percentile(99);
        let mean = total as f64 / rows as f64;
        let std = ((u128::from(rows) * squares - u128::from(total).pow(2)) as f64).sqrt() / rows as f64;

        let cut = max_length.map(|max_length| {
            let longer_rows = sum(lengths, |length| u64::from(length > max_length));
            let excess_tokens = sum(lengths, |length| length.saturating_sub(max_length));
            Cut {
                max_length,
                rows: longer_rows,
                rows_share: longer_rows as f64 / rows as f64,
                tokens: excess_tokens,
                tokens_share: excess_tokens as f64 / total.max(1) as f64,
            }
        });
        Some(Self { rows, tokens: Statistics { total, mean, std, min, max, p50, p90, p99 }, cut })
    }
}

/// How many rows have 0 tokens, 1, 2 to 3, 4 to 7, and so on up to the longest.
pub(super) fn histogram(lengths: &Lengths) -> Vec<u64> {
    let mut bins = Vec::new();
    for (length, rows) in lengths {
        let bin = (u64::BITS - length.leading_zeros()) as usize;
        bins.resize(bin + 1, 0);
        bins[bin] += rows;
    }
    bins
}

fn sum(lengths: &Lengths, weight: impl Fn(u64) -> u64) -> u64 {
    lengths.iter().map(|(&length, &rows)| weight(length) * rows).sum()
}

/// The length of the row at a place in their order, counted from 1.
fn at_rank(lengths: &Lengths, rank: u64) -> Option<u64> {
    let mut seen = 0;
    for (&length, rows) in lengths {
        seen += rows;
        if seen >= rank {
            return Some(length);
        }
    }
    None
}
