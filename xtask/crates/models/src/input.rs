//! Reads an untrusted file. No read or skip passes its end, and everything that is kept is charged to one budget.

use std::cell::Cell;
use std::fmt::Display;
use std::ops::Range;

use opsheet_base::causes::unreadable;
use opsheet_base::diagnostic::Kind;
use opsheet_base::text::count;
use opsheet_base::{Error, Result};
use rawzip::ReaderAt;

use crate::network::MAX_RANK;

/// Estimated memory and work for one file's description, including what is decompressed.
///
/// Limit on models: refused.
const MAX_FILE_BYTES: u64 = 256 << 20;
/// Estimated memory and work for all the files of a folder or an index.
///
/// Limit on models: refused.
const MAX_MODEL_BYTES: u64 = 1 << 30;
/// What an item of a list or a map is taken to cost.
pub(crate) const ITEM_COST: u64 = 64;
/// A name or another text in a model file, except in safetensors.
///
/// Limit on models: shortened, and ends in `…`.
pub(crate) const MAX_TEXT_BYTES: u64 = 64 << 10;
/// Nested graphs, functions, types, arrays and modules. A pickle's values may nest three times as deep.
///
/// Limit on models: refused.
const MAX_DEPTH: usize = 100;
/// Work for checking whether a file of another format is also a pickle.
///
/// Limit on models: a warning.
const MAX_PROBE_BYTES: u64 = 64 << 10;
const BUFFER_BYTES: u64 = 8 << 10;

const COPY_AGAIN: &str = "download or copy it again";

/// What is left for the file that is being read, and for the whole model.
pub(crate) struct Budget {
    file: Cell<u64>,
    total: Cell<u64>,
}

/// A position in a part of a file.
pub(crate) struct Input<'i> {
    pub(crate) data: &'i dyn ReaderAt,
    pub(crate) budget: &'i Budget,
    pub(crate) at: u64,
    pub(crate) end: u64,
    buffer: Vec<u8>,
    buffered_from: u64,
}

impl Budget {
    pub(crate) fn new() -> Self {
        Self { file: Cell::new(MAX_FILE_BYTES), total: Cell::new(MAX_MODEL_BYTES) }
    }

    /// Returns a budget for a quick check, which mustn't take longer in a large file.
    pub(crate) fn small() -> Self {
        Self { file: Cell::new(MAX_PROBE_BYTES), total: Cell::new(MAX_MODEL_BYTES) }
    }

    pub(crate) fn start_file(&self) {
        self.file.set(MAX_FILE_BYTES);
    }

    /// Charges for memory, or for work that a few bytes can ask for many times. After one refusal nothing is left.
    pub(crate) fn spend(&self, bytes: u64) -> Result<()> {
        let left = self.file.replace(0).checked_sub(bytes).ok_or_else(|| {
            Error::new(format_args!(
                "its description alone is past the limit of {} MiB",
                MAX_FILE_BYTES >> 20
            ))
        })?;
        self.file.set(left);
        self.spend_on_model(bytes)
    }

    /// Charges for something that belongs to no single file.
    pub(crate) fn spend_on_model(&self, bytes: u64) -> Result<()> {
        let left = self.total.replace(0).checked_sub(bytes).ok_or_else(|| {
            Error::new(format_args!(
                "the descriptions of its files are past the limit of {} GiB",
                MAX_MODEL_BYTES >> 30
            ))
        })?;
        self.total.set(left);
        Ok(())
    }

    /// Charges for holding every value of some JSON at once.
    pub(crate) fn spend_on_json(&self, json: &[u8]) -> Result<()> {
        let values = json.iter().filter(|byte| b",[{".contains(byte)).count();
        self.spend(json.len() as u64 + values as u64 * ITEM_COST)
    }

    pub(crate) fn keep(&self, text: &str) -> Result<String> {
        self.spend(ITEM_COST + text.len() as u64)?;
        Ok(text.to_owned())
    }
}

impl<'i> Input<'i> {
    pub(crate) fn new(data: &'i dyn ReaderAt, part: Range<u64>, budget: &'i Budget) -> Self {
        Self { data, budget, at: part.start, end: part.end, buffer: Vec::new(), buffered_from: 0 }
    }

    pub(crate) fn left(&self) -> u64 {
        self.end.saturating_sub(self.at)
    }

    /// Checks that the file has some more bytes.
    pub(crate) fn need(&self, length: u64) -> Result<()> {
        match self.at.checked_add(length) {
            Some(end) if end <= self.end => Ok(()),
            // No file is a petabyte long.
            Some(end) if end >> 50 == 0 => {
                Err(truncated(format_args!("at least {}", count(end - self.end, "byte"))))
            }
            _ => Err(self.damaged("a length is absurd")),
        }
    }

    pub(crate) fn skip(&mut self, length: u64) -> Result<()> {
        self.need(length)?;
        self.at += length;
        Ok(())
    }

    /// Reads the next bytes. The caller must charge the budget for them unless they are few.
    pub(crate) fn take(&mut self, length: u64) -> Result<&[u8]> {
        self.need(length)?;
        let index = |offset: u64| usize::try_from(offset).unwrap_or(usize::MAX);
        if self.at < self.buffered_from || self.at + length > self.buffered_from + self.buffer.len() as u64 {
            self.buffer.resize(index(length.max(BUFFER_BYTES).min(self.left())), 0);
            self.buffered_from = self.at;
            self.data.read_exact_at(&mut self.buffer, self.at).map_err(|error| unreadable(&error))?;
        }
        let from = index(self.at - self.buffered_from);
        self.at += length;
        Ok(&self.buffer[from..from + index(length)])
    }

    /// Reads up to `length` bytes without advancing.
    pub(crate) fn peek(&mut self, length: u64) -> Result<Vec<u8>> {
        let at = self.at;
        let bytes = self.take(length.min(self.left()))?.to_vec();
        self.at = at;
        Ok(bytes)
    }

    pub(crate) fn byte(&mut self) -> Result<u8> {
        Ok(self.take(1)?[0])
    }

    /// A little-endian number of up to eight bytes.
    pub(crate) fn number(&mut self, width: u64) -> Result<u64> {
        Ok(self.take(width)?.iter().rev().fold(0, |number, &byte| number << 8 | u64::from(byte)))
    }

    /// Reads a text and charges the budget for it. One that is too long is shortened, and ends in `…`.
    pub(crate) fn text(&mut self, length: u64) -> Result<String> {
        self.need(length)?;
        let kept = length.min(MAX_TEXT_BYTES);
        let text = String::from_utf8_lossy(self.take(kept)?).into_owned();
        // An invalid byte becomes three.
        self.budget.spend(ITEM_COST + text.capacity() as u64)?;
        self.at += length - kept;
        Ok(if kept < length { text + "…" } else { text })
    }

    pub(crate) fn damaged(&self, cause: impl Display) -> Error {
        damaged(format_args!("{cause}, near byte {}", self.at))
    }
}

pub(crate) fn damaged(cause: impl Display) -> Error {
    Error::new(format_args!("the file is damaged: {cause}")).help(COPY_AGAIN)
}

pub(crate) fn truncated(missing: impl Display) -> Error {
    Error::new(format_args!("the file is truncated: it lacks {missing}"))
        .with_kind(Kind::Truncated)
        .help(COPY_AGAIN)
}

/// A file that is empty, or is something else in a model's place.
pub(crate) fn not_a_model(cause: impl Display) -> Error {
    Error::new(cause).with_kind(Kind::WrongFormat)
}

/// Whether an error is about a file that starts as a model does, and not about one that is empty or of another kind.
pub fn is_damage(error: &Error) -> bool {
    error.kind() != Kind::WrongFormat
}

pub(crate) fn is_truncation(error: &Error) -> bool {
    error.kind() == Kind::Truncated
}

/// Checks that a file is as long as its header says.
pub(crate) fn check_length(size: u64, wanted: u64) -> Result<()> {
    if size < wanted {
        return Err(truncated(format_args!("{} of its {wanted} bytes", wanted - size)));
    }
    Ok(())
}

pub(crate) fn check_depth(depth: usize, what: &str) -> Result<()> {
    if depth > MAX_DEPTH {
        return Err(Error::new(format_args!("its {what} are nested past the limit of {MAX_DEPTH}")));
    }
    Ok(())
}

pub(crate) fn check_rank(rank: usize) -> Result<()> {
    if rank > MAX_RANK {
        return Err(Error::new(format_args!("a tensor is past the limit of {MAX_RANK} dimensions")));
    }
    Ok(())
}

/// Names the part of a model that an error is about.
pub(crate) fn within(name: &str) -> impl Fn(Error) -> Error {
    move |error| error.map_cause(|cause| format!("in `{name}`: {cause}"))
}
