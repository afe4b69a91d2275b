//! JSONL and plain text, which are read by lines.

use std::io::{BufRead, Read};
use std::ops::Range;

use opsheet_base::Result;

use super::bytes::Text;
use super::{Batch, Record, Records, Settings};

/// What a row is.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Unit {
    Json,
    Line,
    Paragraph,
    Document,
}

pub(super) struct Lines {
    text: Text,
    unit: Unit,
    line: u64,
    settings: Settings,
}

impl Lines {
    pub(super) fn new(text: Text, unit: Unit, settings: Settings) -> Self {
        Self { text, unit, line: 0, settings }
    }

    /// Adds a line with LF as its end to a row that begins at `start`, and returns its length.
    fn add_line(&mut self, bytes: &mut Vec<u8>, start: usize) -> Result<usize> {
        let before = bytes.len();
        let room = (self.settings.max_row_bytes + 2).saturating_sub(before - start);
        let read = (&mut self.text).take(room as u64).read_until(b'\n', bytes);
        read.map_err(|error| self.settings.unreadable(&error))?;
        self.line += 1;

        if bytes[before..].ends_with(b"\r\n") {
            bytes.remove(bytes.len() - 2);
        }
        let row_bytes = bytes.len() - start - usize::from(bytes[start..].ends_with(b"\n"));
        if row_bytes > self.settings.max_row_bytes {
            return Err(self.settings.too_large(self.line));
        }
        Ok(bytes.len() - before)
    }
}

impl Records for Lines {
    fn read(&mut self, batch: &mut Batch) -> Result<bool> {
        let start = batch.bytes.len();
        let line = self.line + 1;
        let mut length = self.add_line(&mut batch.bytes, start)?;
        let ending: &[u8] = match self.unit {
            Unit::Json | Unit::Line => b"\n",
            Unit::Paragraph => b"\n\n",
            Unit::Document => b"",
        };
        while length > 0 {
            let is_complete = match self.unit {
                Unit::Json | Unit::Line => true,
                Unit::Paragraph => batch.bytes[start..].ends_with(ending),
                Unit::Document => false,
            };
            if is_complete {
                break;
            }
            length = self.add_line(&mut batch.bytes, start)?;
        }

        if let Some(range) = content(&batch.bytes, start, ending) {
            let record = if self.unit == Unit::Json { Record::Json(range) } else { Record::Text(range) };
            batch.records.push((line, record));
        }
        Ok(length > 0)
    }
}

/// A row without its ending, unless it is blank.
fn content(bytes: &[u8], start: usize, ending: &[u8]) -> Option<Range<usize>> {
    let row = bytes[start..].strip_suffix(ending).unwrap_or(&bytes[start..]);
    // Joining files leaves their byte order marks inside.
    let content = row.strip_prefix("\u{FEFF}".as_bytes()).unwrap_or(row);

    if content.trim_ascii().is_empty() {
        None
    } else {
        Some(start + row.len() - content.len()..start + row.len())
    }
}
