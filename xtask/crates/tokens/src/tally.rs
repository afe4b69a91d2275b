//! What was counted, in a form that joins exactly, and the statistics of it.

mod statistics;

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Display;

use opsheet_base::{Error, Result};
use serde::{Deserialize, Serialize};

use crate::json::Json;
use statistics::Lengths;
pub use statistics::{Cut, Figures, Statistics};

/// How many places are kept for each cause.
const MAX_PLACES: usize = 5;
const MAX_DETAIL_CHARS: usize = 300;
/// The most roles, or unused columns, that are told apart.
const MAX_NAMES: usize = 32;

/// The lengths of some rows, and what became of the others.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Tally {
    /// How many rows have each length.
    pub(crate) lengths: Lengths,
    /// The same for preference pairs with their rejected responses.
    #[serde(default, skip_serializing_if = "Lengths::is_empty")]
    pub(crate) rejected: Lengths,
    #[serde(default, skip_serializing_if = "Sums::is_empty")]
    pub(crate) by_role: Sums,
    #[serde(default, skip_serializing_if = "Sums::is_empty")]
    pub(crate) unused_columns: Sums,
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub(crate) titles: BTreeSet<String>,
    pub(crate) skipped: Vec<Skipped>,
    pub(crate) layouts: Vec<Layout>,
    pub(crate) rows_with_media: u64,
    /// For a sample, how many rows it was drawn from.
    pub(crate) sampled_from: Option<u64>,
    /// A shard's column mapping. Whether any row has those columns is known only when all shards are joined.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) unchecked: Vec<(String, String)>,
}

/// Numbers by name. With too many names, those that sort first are kept, so the order of the rows doesn't matter.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Sums(pub(crate) BTreeMap<String, u64>);

/// Why one row isn't counted.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct Skip {
    pub(crate) cause: &'static str,
    pub(crate) detail: Option<String>,
}

/// The rows that were skipped for one cause.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Skipped {
    /// Why the rows were skipped.
    pub cause: String,
    /// The number of such rows.
    pub rows: u64,
    /// The first five of them, each with its `file`, `line`, position among the inputs (`input`) and any `detail`.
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
    /// The layout's name, such as `Alpaca`.
    pub name: String,
    /// The columns that were counted.
    pub columns: Vec<String>,
    /// The columns that could have been counted instead, as `ROLE=COLUMN`.
    pub passed_over: Vec<String>,
    /// Why the count of these rows may not be the one that was meant.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub doubts: Vec<String>,
    /// Whether the template leaves out tools, calls or reasoning.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub has_dropped: bool,
    /// The number of rows in this layout.
    pub rows: u64,
}

/// The result of a measurement. Its serialized form is what `--json` prints.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Report {
    /// The number of rows that were counted.
    pub rows: u64,
    /// The number of rows that were skipped.
    pub skipped: u64,
    /// The counted rows' lengths: `total`, `mean`, `std`, `min`, `max`, `p50`, `p90` and `p99`.
    pub tokens: Statistics,
    /// How many rows have 0 tokens, 1, 2 to 3, 4 to 7, and so on up to the longest.
    pub histogram: Vec<u64>,
    /// What `--max-length` would cut off.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cut: Option<Cut>,
    /// The `rows`, `tokens` and `cut` of preference pairs with their rejected responses. The other figures use the
    /// chosen ones.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rejected: Option<Figures>,
    /// The tokens of each role's text and reasoning. The rest of the total is plain text, tools, calls and the
    /// template's own text.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub tokens_by_role: BTreeMap<String, u64>,
    /// The columns that play no role, each with the number of rows in which its text is long.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub unused_columns: BTreeMap<String, u64>,
    /// The files in which lines above a table's header were skipped as a title.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub titles: BTreeSet<String>,
    /// For a sample, how many rows it was drawn from.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sampled_from: Option<u64>,
    /// The layouts in which the rows were read.
    pub layouts: Vec<Layout>,
    /// The number of rows with images, audio or video, for which no tokens are counted.
    pub rows_with_media: u64,
    /// The skipped rows, by cause.
    pub skipped_by_cause: Vec<Skipped>,
}

impl Sums {
    pub(crate) fn add(&mut self, name: &str, more: u64) {
        if let Some(sum) = self.0.get_mut(name) {
            *sum += more;
            return;
        }
        self.0.insert(name.chars().take(MAX_DETAIL_CHARS).collect(), more);
        if self.0.len() > MAX_NAMES {
            self.0.pop_last();
        }
    }

    fn join(&mut self, other: Self) {
        for (name, more) in other.0 {
            self.add(&name, more);
        }
    }

    fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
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

    pub(crate) fn unknown_role(name: &str) -> Self {
        Self::new("a turn has an unknown role").with(format_args!("`{name}`"))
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
        add_lengths(&mut self.lengths, other.lengths);
        add_lengths(&mut self.rejected, other.rejected);
        self.add_titles(other.titles);
        self.by_role.join(other.by_role);
        self.unused_columns.join(other.unused_columns);

        for skipped in other.skipped {
            self.add_skipped(skipped);
        }
        for layout in other.layouts {
            self.add_layout(layout);
        }

        self.rows_with_media += other.rows_with_media;
        self.sampled_from = self.sampled_from.or(other.sampled_from);
    }

    pub(crate) fn add_titles(&mut self, titles: impl IntoIterator<Item = String>) {
        self.titles.extend(titles);
        while self.titles.len() > MAX_NAMES {
            self.titles.pop_last();
        }
    }

    pub(crate) fn add_skipped(&mut self, more: Skipped) {
        match self.skipped.binary_search_by(|known| known.cause.cmp(&more.cause)) {
            Ok(index) => {
                let known = &mut self.skipped[index];
                known.rows += more.rows;
                known.first.extend(more.first);
                known.first.sort();
                known.first.truncate(MAX_PLACES);
            }
            Err(index) => self.skipped.insert(index, more),
        }
    }

    pub(crate) fn add_layout(&mut self, more: Layout) {
        match self.layouts.binary_search_by(|known| Layout { rows: more.rows, ..known.clone() }.cmp(&more)) {
            Ok(index) => self.layouts[index].rows += more.rows,
            Err(index) => self.layouts.insert(index, more),
        }
    }

    /// The statistics, and what `max_length` would cut.
    ///
    /// # Errors
    /// When no row was counted.
    pub fn report(&self, max_length: Option<u64>) -> Result<Report> {
        let Figures { rows, tokens, cut } =
            Figures::of(&self.lengths, max_length).ok_or_else(|| self.no_rows())?;

        Ok(Report {
            rows,
            skipped: self.skipped.iter().map(|skipped| skipped.rows).sum(),
            tokens,
            histogram: statistics::histogram(&self.lengths),
            cut,
            rejected: Figures::of(&self.rejected, max_length),
            tokens_by_role: self.by_role.0.clone(),
            unused_columns: self.unused_columns.0.clone(),
            titles: self.titles.clone(),
            sampled_from: self.sampled_from,
            layouts: self.layouts.clone(),
            rows_with_media: self.rows_with_media,
            skipped_by_cause: self.skipped.clone(),
        })
    }

    fn no_rows(&self) -> Error {
        match self.skipped.iter().max_by_key(|skipped| skipped.rows) {
            Some(commonest) => commonest.error("no row can be measured; "),
            None => Error::new("there are no rows"),
        }
    }
}

fn add_lengths(lengths: &mut Lengths, more: Lengths) {
    for (length, rows) in more {
        *lengths.entry(length).or_default() += rows;
    }
}
