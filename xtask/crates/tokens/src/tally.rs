//! What was counted, in a form that joins exactly, and the statistics of it.

use std::collections::BTreeMap;
use std::fmt::Display;

use opsheet_base::{Error, Result};
use serde::{Deserialize, Serialize};

use crate::json::Json;

/// How many places are kept for each cause.
const MAX_PLACES: usize = 5;
const MAX_DETAIL_CHARS: usize = 300;

/// The lengths of some rows, and what became of the others.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Tally {
    /// How many rows have each length.
    pub(crate) lengths: BTreeMap<u64, u64>,
    pub(crate) skipped: Vec<Skipped>,
    pub(crate) layouts: Vec<Layout>,
    pub(crate) rows_with_media: u64,
    /// For a sample, how many rows it was drawn from.
    pub(crate) sampled_from: Option<u64>,
    /// A shard's column mapping. Whether any row has those columns is known only when all shards are joined.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) unchecked: Vec<(String, String)>,
}

/// Why one row isn't counted.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct Skip {
    pub(crate) cause: &'static str,
    pub(crate) detail: Option<String>,
}

/// The rows that were skipped for one cause.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Skipped {
    /// Why.
    pub cause: String,
    /// How many.
    pub rows: u64,
    /// The first of them.
    pub first: Vec<Place>,
}

/// A skipped row.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Place {
    /// The position of its file among the inputs.
    pub input: usize,
    /// Its first line, or its row in Parquet, counted from 1.
    pub line: u64,
    /// Its file.
    pub file: String,
    /// More about the cause.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub detail: Option<String>,
}

/// One way in which rows were read.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Layout {
    /// Such as `Alpaca`.
    pub name: String,
    /// The columns that were counted.
    pub columns: Vec<String>,
    /// The columns that could have been counted instead, as `ROLE=COLUMN`.
    pub passed_over: Vec<String>,
    /// Why the count of these rows may not be the one that was meant.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub doubts: Vec<String>,
    /// How many rows.
    pub rows: u64,
}

/// The result of a measurement. Its serialized form is what `--json` prints.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Report {
    /// The rows that were counted.
    pub rows: u64,
    /// The rows that weren't.
    pub skipped: u64,
    /// Their lengths.
    pub tokens: Statistics,
    /// How many rows have 0 tokens, 1, 2 to 3, 4 to 7, and so on up to the longest.
    pub histogram: Vec<u64>,
    /// What a length limit would cut.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cut: Option<Cut>,
    /// For a sample, how many rows it was drawn from.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sampled_from: Option<u64>,
    /// How the rows were read.
    pub layouts: Vec<Layout>,
    /// The rows with images, audio or video, which count for nothing.
    pub rows_with_media: u64,
    /// The skipped rows, by cause.
    pub skipped_by_cause: Vec<Skipped>,
}

/// Statistics of the rows' lengths.
#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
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

/// What truncating to one length would lose.
#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
pub struct Cut {
    /// The length.
    pub max_length: u64,
    /// The rows that are longer.
    pub rows: u64,
    /// Their share of all rows, from 0 to 1.
    pub rows_share: f64,
    /// The tokens past the length.
    pub tokens: u64,
    /// Their share of all tokens.
    pub tokens_share: f64,
}

impl Layout {
    /// The name of rows that have a query and no response.
    pub const QUERY_ALONE: &str = "query alone";
}

impl Skip {
    pub(crate) const NO_COLUMN: &str = "the row has no known column";
    pub(crate) const NOT_JSON: &str = "the row isn't valid JSON";

    pub(crate) fn new(cause: &'static str) -> Self {
        Self { cause, detail: None }
    }

    pub(crate) fn not_text(role: &str, found: Option<&Json<'_>>) -> Self {
        let kind = found.map_or("missing", Json::kind);
        Self::new("a message is missing or isn't text").with(format_args!("the {role}'s is {kind}"))
    }

    pub(crate) fn in_column(self, name: &str) -> Self {
        let before = self.detail.as_ref().map_or(String::new(), |detail| format!("{detail}, "));
        self.with(format_args!("{before}in the column `{name}`"))
    }

    pub(crate) fn with(self, detail: impl Display) -> Self {
        Self { detail: Some(detail.to_string().chars().take(MAX_DETAIL_CHARS).collect()), ..self }
    }
}

impl Skipped {
    /// The cause, with the detail of the first row.
    pub fn described(&self) -> String {
        match self.first.first().and_then(|place| place.detail.as_ref()) {
            Some(detail) => format!("{}: {detail}", self.cause),
            None => self.cause.clone(),
        }
    }

    pub(crate) fn error(&self, lead: &str) -> Error {
        let mut error = Error::new(format_args!("{lead}{}", self.described()));
        if let Some(place) = self.first.first() {
            error = error.at(&place.file, usize::try_from(place.line).unwrap_or(usize::MAX));
        }
        if self.cause == Skip::NO_COLUMN {
            error = error.help("name the columns with `--column query=NAME --column response=NAME` or `--column text=NAME`, or with `columns` in the registry");
        } else if self.cause == Skip::NOT_JSON {
            error = error.help("if the file is plain text, give `--input-format text`");
        }
        error
    }
}

impl Tally {
    /// Adds another's rows. The order in which tallies are joined changes nothing.
    pub fn join(&mut self, other: Self) {
        for (length, rows) in other.lengths {
            *self.lengths.entry(length).or_default() += rows;
        }
        other.skipped.into_iter().for_each(|skipped| self.add_skipped(skipped));
        other.layouts.into_iter().for_each(|layout| self.add_layout(layout));
        self.rows_with_media += other.rows_with_media;
    }

    pub(crate) fn add_skipped(&mut self, more: Skipped) {
        match self.skipped.binary_search_by(|known| known.cause.cmp(&more.cause)) {
            Ok(at) => {
                let known = &mut self.skipped[at];
                known.rows += more.rows;
                known.first.extend(more.first);
                known.first.sort();
                known.first.truncate(MAX_PLACES);
            }
            Err(at) => self.skipped.insert(at, more),
        }
    }

    pub(crate) fn add_layout(&mut self, more: Layout) {
        match self.layouts.binary_search_by(|known| Layout { rows: more.rows, ..known.clone() }.cmp(&more)) {
            Ok(at) => self.layouts[at].rows += more.rows,
            Err(at) => self.layouts.insert(at, more),
        }
    }

    /// The statistics, and what `max_length` would cut.
    ///
    /// # Errors
    /// When no row was counted.
    #[expect(clippy::cast_precision_loss, reason = "the sums are exact, and rounded once")]
    pub fn report(&self, max_length: Option<u64>) -> Result<Report> {
        let (Some(&min), Some(&max)) = (self.lengths.keys().next(), self.lengths.keys().next_back()) else {
            return Err(self.no_rows());
        };
        let sum = |weight: &dyn Fn(u64) -> u64| {
            self.lengths.iter().map(|(&length, &rows)| weight(length) * rows).sum::<u64>()
        };
        let (rows, total) = (sum(&|_| 1), sum(&|length| length));
        let squares: u128 =
            self.lengths.iter().map(|(&length, &rows)| u128::from(length).pow(2) * u128::from(rows)).sum();
        let percentile = |percent: u64| {
            let mut wanted = (rows * percent).div_ceil(100);
            let is_reached = |&(_, &rows): &(&u64, &u64)| {
                wanted = wanted.saturating_sub(rows);
                wanted == 0
            };
            self.lengths.iter().find(is_reached).map_or(max, |(&length, _)| length)
        };
        let (mean, std) = (
            total as f64 / rows as f64,
            ((u128::from(rows) * squares - u128::from(total).pow(2)) as f64).sqrt() / rows as f64,
        );
        let bin = |length: u64| u64::BITS - length.leading_zeros();
        let cut = max_length.map(|limit| {
            let (long, past) =
                (sum(&|length| u64::from(length > limit)), sum(&|length| length.saturating_sub(limit)));
            Cut {
                max_length: limit,
                rows: long,
                rows_share: long as f64 / rows as f64,
                tokens: past,
                tokens_share: past as f64 / total.max(1) as f64,
            }
        });
        Ok(Report {
            rows,
            skipped: self.skipped.iter().map(|skipped| skipped.rows).sum(),
            tokens: Statistics {
                total,
                mean,
                std,
                min,
                max,
                p50: percentile(50),
                p90: percentile(90),
                p99: percentile(99),
            },
            histogram: (0..=bin(max)).map(|wanted| sum(&|length| u64::from(bin(length) == wanted))).collect(),
            cut,
            sampled_from: self.sampled_from,
            layouts: self.layouts.clone(),
            rows_with_media: self.rows_with_media,
            skipped_by_cause: self.skipped.clone(),
        })
    }

    fn no_rows(&self) -> Error {
        let most = self.skipped.iter().max_by_key(|skipped| skipped.rows);
        most.map_or_else(
            || Error::new("there are no rows"),
            |skipped| skipped.error("no row can be measured; "),
        )
    }
}
