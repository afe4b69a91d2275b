//! What a caller can choose about a measurement.

use std::num::NonZero;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;

use crate::layout::Columns;
use crate::shard::Shard;

/// A row, unless `--max-row-mib` or `max_row_mib` gives another limit.
///
/// Limit on datasets: refused.
const DEFAULT_MAX_ROW_BYTES: usize = 16 << 20;

/// How to measure.
#[derive(Debug, Clone)]
pub struct Options {
    /// The column mapping.
    pub columns: Columns,
    /// What the inputs are, instead of what their content says.
    pub format: Option<Format>,
    /// The encoding of text that has no byte order mark, unless it is UTF-8.
    pub encoding: Option<&'static encoding_rs::Encoding>,
    /// The key under which a JSON object has the rows.
    pub field: Option<String>,
    /// How CSV and TSV files are written, instead of what their content says.
    pub table: Option<TableOptions>,
    /// Whether a bad row is an error.
    pub strict: bool,
    /// A larger row is an error.
    pub max_row_bytes: usize,
    /// Measure only some rows, drawn at random.
    pub sample: Option<Sample>,
    /// Measure only one machine's part.
    pub shard: Option<Shard>,
    /// How many threads to use, if not one a core.
    pub threads: Option<NonZero<usize>>,
    /// Grows by the bytes that are read from the inputs.
    pub progress: Arc<AtomicU64>,
}

/// A repeatable draw of rows.
#[derive(Debug, Clone, Copy)]
pub struct Sample {
    /// How many.
    pub rows: NonZero<usize>,
    /// The same seed draws the same rows.
    pub seed: u64,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            columns: Columns::default(),
            format: None,
            encoding: None,
            field: None,
            table: None,
            strict: false,
            max_row_bytes: DEFAULT_MAX_ROW_BYTES,
            sample: None,
            shard: None,
            threads: None,
            progress: Arc::default(),
        }
    }
}

/// The format of a text, for when detection gets it wrong.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Format {
    /// One JSON object a line.
    Jsonl,
    /// An array of objects, or objects one after another.
    Json,
    /// A table with a header.
    Csv,
    /// Each line that isn't blank is a row of plain text.
    Text,
    /// Each paragraph is a row of plain text.
    Paragraphs,
    /// Each file is a row of plain text.
    Documents,
}

/// How a table is written, where a dataset's card says so. Nothing is then guessed.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct TableOptions {
    /// By default it is a tab for `.tsv`, and otherwise a comma.
    pub separator: Option<u8>,
    /// How many lines are left out at the start.
    pub skipped_lines: usize,
    /// How many more are left out after those, not counting blank ones.
    pub skipped_rows: usize,
    /// The columns' names, if the file has no header.
    pub names: Option<Vec<String>>,
    /// Whether a quote at the start of a cell quotes it.
    pub has_quotes: bool,
}
