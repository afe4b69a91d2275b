//! JSON arrays and concatenated JSON. Only the ends of the values are found here, so that other threads parse them.

use std::io::BufRead;

use opsheet_base::Result;

use super::bytes::{self, Text};
use super::{Batch, Record, Records, Settings};

pub(super) struct Values {
    text: Text,
    line: u64,
    in_array: bool,
    /// Whether an object is around the array, whose other keys hold no rows.
    is_wrapped: bool,
    settings: Settings,
}

/// Where a scan of one value has got to.
#[derive(Default)]
struct Scan {
    depth: usize,
    in_string: bool,
    is_escaped: bool,
}

impl Values {
    pub(super) fn open(mut text: Text, skip: usize, settings: Settings) -> Result<Self> {
        let wrapper = bytes::head(&mut text, skip).map_err(|error| settings.unreadable(&error))?;
        Ok(Self {
            text,
            line: 1 + newlines(&wrapper),
            in_array: false,
            is_wrapped: wrapper.ends_with(b":"),
            settings,
        })
    }

    /// Skips what stands between values, and returns whether another follows.
    fn advance(&mut self) -> Result<bool> {
        loop {
            let buffer = self.text.fill_buf().map_err(|error| self.settings.unreadable(&error))?;
            match buffer.first() {
                None if self.in_array => return Err(self.cut_short()),
                None => return Ok(false),
                Some(b'\n') => self.line += 1,
                // The last three are a byte order mark.
                Some(b' ' | b'\t' | b'\r' | b',' | 0xEF | 0xBB | 0xBF) => {}
                Some(b'[') if !self.in_array => self.in_array = true,
                Some(b']') if self.in_array && self.is_wrapped => {
                    return self.leave_wrapper().map(|()| false);
                }
                Some(b']') if self.in_array => self.in_array = false,
                Some(b']' | b'}') => {
                    return Err(self.settings.error(self.line, "this bracket closes nothing"));
                }
                Some(_) => return Ok(true),
            }
            self.text.consume(1);
        }
    }

    /// Reads past the wrapper's other keys, and checks that nothing follows it.
    fn leave_wrapper(&mut self) -> Result<()> {
        let (mut scan, mut is_closed) = (Scan { depth: 2, ..Scan::default() }, false);
        loop {
            let buffer = self.text.fill_buf().map_err(|error| self.settings.unreadable(&error))?;
            let end = if is_closed { Some(0) } else { scan.end(buffer) };
            if end.is_some_and(|end| !buffer[end..].trim_ascii().is_empty()) {
                return Err(self
                    .settings
                    .error(self.line, "more follows the object that wraps the rows")
                    .help("put each in a file of its own"));
            }
            let length = buffer.len();
            if length == 0 {
                return if is_closed { Ok(()) } else { Err(self.cut_short()) };
            }
            is_closed = end.is_some();
            self.text.consume(length);
        }
    }

    fn cut_short(&self) -> opsheet_base::Error {
        self.settings
            .error(self.line, "the JSON ends in the middle, or a bracket or quote from here on is left open")
            .help("if the file is cut short, download or copy it again")
    }
}

impl Records for Values {
    fn read(&mut self, batch: &mut Batch) -> Result<bool> {
        if !self.advance()? {
            return Ok(false);
        }
        let (start, mut scan) = (batch.bytes.len(), Scan::default());
        loop {
            let buffer = self.text.fill_buf().map_err(|error| self.settings.unreadable(&error))?;
            if buffer.is_empty() && (scan.depth > 0 || scan.in_string) {
                return Err(self.cut_short());
            }
            let end = scan.end(buffer);
            let length = end.unwrap_or(buffer.len());
            batch.bytes.extend_from_slice(&buffer[..length]);
            self.text.consume(length);
            if batch.bytes.len() - start > self.settings.max_row_bytes {
                return Err(self.settings.too_large(self.line));
            }
            if end.is_some() || length == 0 {
                break;
            }
        }
        batch.records.push((self.line, Record::Json(start..batch.bytes.len())));
        self.line += newlines(&batch.bytes[start..]);
        Ok(true)
    }
}

impl Scan {
    /// The offset at which the value ends, if it does so in these bytes.
    fn end(&mut self, bytes: &[u8]) -> Option<usize> {
        let mut at = 0;
        while at < bytes.len() {
            if std::mem::take(&mut self.is_escaped) {
                at += 1;
                continue;
            }
            if self.in_string {
                at += memchr::memchr2(b'"', b'\\', &bytes[at..])?;
            }
            match bytes[at] {
                b'\\' => self.is_escaped = self.in_string,
                b'"' if self.in_string && self.depth == 0 => return Some(at + 1),
                b'"' => self.in_string = !self.in_string,
                b'{' | b'[' => self.depth += 1,
                b'}' | b']' | b',' | b'\n' if self.depth == 0 => return Some(at),
                b'}' | b']' if self.depth == 1 => return Some(at + 1),
                b'}' | b']' => self.depth -= 1,
                _ => {}
            }
            at += 1;
        }
        None
    }
}

pub(super) fn newlines(bytes: &[u8]) -> u64 {
    memchr::memchr_iter(b'\n', bytes).count() as u64
}
