//! Reading a file of any format as batches of records. The format is detected from the content.

mod archive;
mod arrow;
mod bytes;
mod frame;
mod header;
mod json;
mod lines;
mod padding;
mod parquet;
mod quotes;
mod sniff;
mod table;

use std::fs::File;
use std::io::{self, Seek};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::AtomicU64;

use opsheet_base::diagnostic::Kind;
use opsheet_base::{Error, Result, causes};

use crate::Options;
use crate::json::Json;
use crate::tally::Skip;

/// Where rows come from.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Input {
    /// A file, or a pipe that has a name.
    File(PathBuf),
    /// Standard input.
    Stdin,
}

/// Records that one thread measures together.
#[derive(Default)]
pub(crate) struct Batch {
    pub(crate) bytes: Vec<u8>,
    /// Each with its line, or its row in Parquet.
    pub(crate) records: Vec<(u64, Record)>,
    /// The titles that were found above tables' headers.
    pub(crate) titles: Vec<String>,
    /// The size of the records that aren't in `bytes`.
    decoded_bytes: usize,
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

/// What every reader needs.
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
        self.name()
            .extension()
            .is_some_and(|extension| ["json", "jsonl", "ndjson"].iter().any(|json| extension == *json))
    }

    pub(crate) fn open(&self, options: &Options) -> Result<Box<dyn Records>> {
        let settings = Settings { name: self.name().to_owned(), max_row_bytes: options.max_row_bytes };
        let failed = |error| settings.unreadable(&error);
        let progress = options.progress.clone();

        let raw: bytes::Stream = match self {
            Self::Stdin => Box::new(io::stdin()),
            Self::File(path) => {
                let mut file = File::open(path).map_err(failed)?;
                if file.metadata().map_err(failed)?.is_file() {
                    let start = bytes::head(&mut file, bytes::MAGIC_BYTES).map_err(failed)?;
                    file.rewind().map_err(failed)?;
                    if let Some(open) = random_access_reader(&start) {
                        return open(file, options, settings, Some(progress));
                    }
                }
                Box::new(file)
            }
        };
        open_stream(Box::new(bytes::Counted(raw, progress)), options, settings, true)
    }
}

/// Opens a whole file. The counter, if there is one, grows by its size as it is read.
type OpenFile = fn(File, &Options, Settings, Option<Arc<AtomicU64>>) -> Result<Box<dyn Records>>;

/// The reader for a format that isn't read from start to end.
fn random_access_reader(start: &[u8]) -> Option<OpenFile> {
    if start.starts_with(parquet::MAGIC) {
        Some(parquet::open)
    } else if start.starts_with(arrow::FILE_MAGIC) {
        Some(arrow::open_file)
    } else if archive::is_archive(start) {
        Some(archive::open)
    } else {
        None
    }
}

fn open_stream(
    raw: bytes::Stream,
    options: &Options,
    settings: Settings,
    may_be_archive: bool,
) -> Result<Box<dyn Records>> {
    let failed = |error| settings.unreadable(&error);
    let (start, mut content) = bytes::decompressed(raw).map_err(failed)?;
    if archive::is_archive(&start) && !may_be_archive {
        return Err(Error::new("this is an archive inside an archive")
            .in_file(&settings.name)
            .help("unpack the outer one"));
    }
    if let Some(open) = random_access_reader(&start) {
        let mut file = tempfile::tempfile().map_err(failed)?;
        io::copy(&mut content, &mut file).and_then(|_| file.rewind()).map_err(failed)?;
        return open(file, options, settings, None);
    }
    if start.starts_with(arrow::STREAM_MAGIC) {
        return arrow::open_stream(content, options, settings);
    }

    let (head, text) = bytes::text(&start, content, options.encoding).map_err(failed)?;
    Ok(match sniff::sniff(&head, options, &settings)? {
        sniff::Shape::Lines(unit) => Box::new(lines::Lines::new(text, unit, settings)),
        sniff::Shape::Values { skip } => Box::new(json::Values::open(text, skip, settings)?),
        sniff::Shape::Wrapped { key, is_guessed } => {
            Box::new(json::Values::under(&key, is_guessed, text, settings)?)
        }
        sniff::Shape::Frame => Box::new(frame::Frame::read(text, settings)?),
        sniff::Shape::Table(dialect) => Box::new(table::Table::open(text, dialect, settings)?),
    })
}

/// The encoding that a label such as `gbk` or `windows-1252` names.
///
/// # Errors
/// When there is none.
pub fn encoding(label: &str) -> Result<&'static encoding_rs::Encoding> {
    // Dataset cards, and most users, have Python's names.
    let usual = match label.to_lowercase().replace('_', "-").as_str() {
        "utf-8-sig" => "utf-8".to_owned(),
        "latin-1" => "latin1".to_owned(),
        "cp932" => "shift-jis".to_owned(),
        "cp936" => "gbk".to_owned(),
        "cp949" => "euc-kr".to_owned(),
        "cp950" => "big5".to_owned(),
        other => other.to_owned(),
    };
    let named = |label: &str| encoding_rs::Encoding::for_label_no_replacement(label.as_bytes());
    named(label).or_else(|| named(&usual)).ok_or_else(|| {
        Error::new(format_args!("there is no encoding `{label}`"))
            .help("some are windows-1252, gbk, shift_jis and utf-16le")
    })
}

pub(crate) fn not_utf8(file: &Path, line: u64) -> Error {
    let remedy = "save it as UTF-8, or name its encoding with `--encoding` or the registry's `encoding`, such as windows-1252 or gbk";
    causes::not_utf8().at(file, line.try_into().unwrap_or(usize::MAX)).help(remedy)
}

impl Batch {
    /// Adds a row that is already decoded, unless its size is past the limit.
    fn add_row(&mut self, line: u64, row: Json<'static>, settings: &Settings) -> Result<()> {
        let size = row.size();
        if size > settings.max_row_bytes {
            return Err(settings.too_large(line));
        }
        self.decoded_bytes += size;
        self.records.push((line, Record::Row(row)));
        Ok(())
    }

    /// Replaces its records with the next ones, and returns whether there may be more.
    pub(crate) fn fill(&mut self, reader: &mut dyn Records) -> Result<bool> {
        // Small enough for a core's cache, and large enough that threads seldom meet at the reader.
        const BATCH_BYTES: usize = 128 << 10;
        const BATCH_RECORDS: usize = 2048;

        self.bytes.clear();
        self.records.clear();
        self.decoded_bytes = 0;
        while self.bytes.len() + self.decoded_bytes < BATCH_BYTES && self.records.len() < BATCH_RECORDS {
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
            self.error(malformed.line, malformed)
                .with_kind(Kind::Encoding)
                .help("save the file as UTF-8, or name its encoding")
        } else {
            causes::unreadable(error).in_file(&self.name)
        }
    }

    fn too_large(&self, line: u64) -> Error {
        self.error(line, format_args!("this row is larger than the limit of {} MiB", self.max_row_bytes >> 20))
            .help("if it is one row, and no quote was left open, raise `--max-row-mib` or the registry's `max_row_mib`")
    }
}
