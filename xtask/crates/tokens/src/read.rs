//! From a file of any format to batches of records. The format is told by content.

mod bytes;
mod json;
mod lines;
mod parquet;
mod quotes;
mod sniff;
mod table;

use std::fs::File;
use std::io::{self, Read, Seek};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::AtomicU64;

use opsheet_base::diagnostic::Kind;
use opsheet_base::{Error, Result, causes};

use crate::json::Json;
use crate::layout::Columns;
use crate::tally::Skip;

/// Where rows come from.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Input {
    /// A file, or a pipe that has a name.
    File(PathBuf),
    /// Standard input.
    Stdin,
}

/// What to take a text for, where its content misleads.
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
}

/// Records that one thread measures together.
#[derive(Default)]
pub(crate) struct Batch {
    pub(crate) bytes: Vec<u8>,
    /// Each with its line, or its row in Parquet.
    pub(crate) records: Vec<(u64, Record)>,
    /// The size of the records that aren't in `bytes`.
    decoded: usize,
}

pub(crate) enum Record {
    Json(Range<usize>),
    Text(Range<usize>),
    Row(Json<'static>),
    Bad(Skip),
}

/// One open file.
pub(crate) trait Records: Send {
    /// Adds the next record to the batch, and returns whether there may be more.
    fn read(&mut self, batch: &mut Batch) -> Result<bool>;
}

/// What every reader is told.
#[derive(Clone)]
pub(crate) struct Settings {
    pub(crate) name: PathBuf,
    pub(crate) max_row_bytes: usize,
}

impl Input {
    /// What errors call it.
    pub fn name(&self) -> &Path {
        match self {
            Self::File(path) => path,
            Self::Stdin => Path::new("standard input"),
        }
    }

    pub(crate) fn is_named_json(&self) -> bool {
        self.name().extension().is_some_and(|end| ["json", "jsonl", "ndjson"].iter().any(|json| end == *json))
    }

    /// Opens it. `progress` grows by the bytes that are taken from it.
    pub(crate) fn open(
        &self,
        format: Option<Format>,
        columns: &Columns,
        max_row_bytes: usize,
        progress: &Arc<AtomicU64>,
    ) -> Result<Box<dyn Records>> {
        let settings = Settings { name: self.name().to_owned(), max_row_bytes };
        let failed = |error| settings.unreadable(&error);
        let raw: Box<dyn Read + Send> = match self {
            Self::Stdin => Box::new(io::stdin()),
            Self::File(path) => {
                let mut file = File::open(path).map_err(failed)?;
                if file.metadata().map_err(failed)?.is_file() {
                    let is_parquet =
                        bytes::head(&mut file, parquet::MAGIC.len()).map_err(failed)? == parquet::MAGIC;
                    file.rewind().map_err(failed)?;
                    if is_parquet {
                        return parquet::open(file, columns, settings, Some(progress.clone()));
                    }
                }
                Box::new(file)
            }
        };
        let (start, mut content) = bytes::decompressed(raw, progress.clone()).map_err(failed)?;
        if start.starts_with(parquet::MAGIC) {
            // Its index is at its end, so a stream has to become a file.
            let mut file = tempfile::tempfile().map_err(failed)?;
            io::copy(&mut content, &mut file).map_err(failed)?;
            return parquet::open(file, columns, settings, None);
        }
        let (head, text) = bytes::text(&start, content).map_err(failed)?;
        Ok(match sniff::sniff(&head, format, columns, &settings)? {
            sniff::Shape::Lines { is_json } => Box::new(lines::Lines::new(text, is_json, settings)),
            sniff::Shape::Values { skip } => Box::new(json::Values::open(text, skip, settings)?),
            sniff::Shape::Table(dialect) => Box::new(table::Table::open(text, dialect, columns, settings)?),
        })
    }
}

impl Batch {
    /// Replaces its records with the next ones, and returns whether there may be more.
    pub(crate) fn fill(&mut self, reader: &mut dyn Records) -> Result<bool> {
        // Small enough for a core's cache, and large enough that threads seldom meet at the reader.
        const BYTES: usize = 128 << 10;
        const RECORDS: usize = 2048;
        self.bytes.clear();
        self.records.clear();
        self.decoded = 0;
        while self.bytes.len() + self.decoded < BYTES && self.records.len() < RECORDS {
            if !reader.read(self)? {
                return Ok(false);
            }
        }
        Ok(true)
    }
}

impl Settings {
    fn error(&self, line: u64, cause: impl std::fmt::Display) -> Error {
        Error::new(cause).at(&self.name, usize::try_from(line).unwrap_or(usize::MAX))
    }

    fn unreadable(&self, error: &io::Error) -> Error {
        if error.kind() == io::ErrorKind::UnexpectedEof {
            Error::new("the archive is cut short").in_file(&self.name).help("download or copy it again")
        } else if let Some(malformed) =
            error.get_ref().and_then(|inner| inner.downcast_ref::<bytes::Malformed>())
        {
            self.error(malformed.line, malformed).with_kind(Kind::Encoding).help("save the file as UTF-8")
        } else {
            causes::unreadable(error).in_file(&self.name)
        }
    }

    fn too_large(&self, line: u64) -> Error {
        self.error(line, format_args!("this row is larger than the limit of {} MiB", self.max_row_bytes >> 20))
            .help("if it is one row, and no quote was left open, raise `--max-row-mib` or the registry's `max_row_mib`")
    }
}
