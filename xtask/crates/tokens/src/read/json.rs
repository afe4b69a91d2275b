//! JSON arrays and concatenated JSON. Only the ends of the values are found here, so that other threads parse them.

use std::io::BufRead;

use opsheet_base::{Error, Result};

use super::bytes::{self, Text, newlines};
use super::{Batch, Record, Records, Settings};

const MAX_SUGGESTED_KEYS: usize = 100;

pub(super) struct Values {
    text: Text,
    line: u64,
    in_array: bool,
    wrapper: Option<Wrapper>,
    settings: Settings,
}

/// An object around the array.
struct Wrapper {
    key: String,
    /// Whether the key was detected, and not given by the user.
    is_guessed: bool,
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
        let comments = bytes::head(&mut text, skip).map_err(|error| settings.unreadable(&error))?;
        Ok(Self { text, line: 1 + newlines(&comments), in_array: false, wrapper: None, settings })
    }

    /// The array under one key of an object.
    pub(super) fn under(key: &str, is_guessed: bool, text: Text, settings: Settings) -> Result<Self> {
        let wrapper = Some(Wrapper { key: key.to_owned(), is_guessed });
        let mut values = Self { text, line: 1, in_array: false, wrapper, settings };

        let mut others = Vec::new();
        if values.take(b'{')? {
            while let Some(found) = values.next_key()? {
                if found == key && values.take(b'[')? {
                    values.in_array = true;
                    return Ok(values);
                }
                values.skip_value(Scan::default())?;
                if others.len() < MAX_SUGGESTED_KEYS {
                    others.push(found);
                }
            }
        }
        let error = Error::new(format_args!("this isn't an object with an array under `{key}`"));
        Err(error.in_file(&values.settings.name).suggest(key, others.iter().map(String::as_str)))
    }

    /// Skips what is between values, and returns whether another follows.
    fn advance(&mut self) -> Result<bool> {
        loop {
            match self.peek()? {
                None if self.in_array => return Err(self.cut_short()),
                None => return Ok(false),
                Some(b'[') if !self.in_array => self.in_array = true,
                Some(b']') if self.in_array && self.wrapper.is_some() => {
                    self.text.consume(1);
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

    /// The next byte after white space and commas.
    fn peek(&mut self) -> Result<Option<u8>> {
        loop {
            let buffer = self.text.fill_buf().map_err(|error| self.settings.unreadable(&error))?;
            match buffer.first() {
                Some(b'\n') => self.line += 1,
                // The last three are a byte order mark.
                Some(b' ' | b'\t' | b'\r' | b',' | 0xEF | 0xBB | 0xBF) => {}
                other => return Ok(other.copied()),
            }
            self.text.consume(1);
        }
    }

    /// Takes the next byte if it is this one.
    fn take(&mut self, byte: u8) -> Result<bool> {
        let is_next = self.peek()? == Some(byte);
        self.text.consume(usize::from(is_next));
        Ok(is_next)
    }

    /// Reads a key of the wrapper and its colon, or else the wrapper's end.
    fn next_key(&mut self) -> Result<Option<String>> {
        if self.take(b'}')? {
            return Ok(None);
        }

        let mut written = Vec::new();
        self.copy_value(&mut written)?;
        match serde_json::from_slice(&written) {
            Ok(key) if self.take(b':')? => Ok(Some(key)),
            _ => Err(self.cut_short()),
        }
    }

    /// Reads past the wrapper's other keys, and checks that no rows are left.
    fn leave_wrapper(&mut self) -> Result<()> {
        while let Some(other) = self.next_key()? {
            if self.wrapper.as_ref().is_some_and(|wrapper| wrapper.key == other) {
                return Err(self
                    .settings
                    .error(self.line, format_args!("the object has the key `{other}` twice")));
            }

            let is_array = self.take(b'[')?;
            if is_array
                && self.peek()? == Some(b'{')
                && let Some(Wrapper { key, is_guessed: true }) = &self.wrapper
            {
                let error =
                    self.settings.error(self.line, format_args!("both `{key}` and `{other}` may hold rows"));
                return Err(error.help("name one with `--field` or the registry's `field`"));
            }
            self.skip_value(Scan { depth: is_array.into(), ..Scan::default() })?;
        }

        if self.peek()?.is_some() {
            let error = self.settings.error(self.line, "more follows the object that wraps the rows");
            return Err(error.help("put each in a file of its own"));
        }
        Ok(())
    }

    fn skip_value(&mut self, scan: Scan) -> Result<()> {
        self.peek()?;
        self.scan_value(scan, |_| true)
    }

    fn copy_value(&mut self, bytes: &mut Vec<u8>) -> Result<()> {
        let limit = bytes.len().saturating_add(self.settings.max_row_bytes);
        self.scan_value(Scan::default(), |part| {
            bytes.extend_from_slice(part);
            bytes.len() <= limit
        })
    }

    /// Gives each part of one value to `keep`, which returns whether the value is still within the limit.
    fn scan_value(&mut self, mut scan: Scan, mut keep: impl FnMut(&[u8]) -> bool) -> Result<()> {
        let mut lines = 0;
        loop {
            let buffer = self.text.fill_buf().map_err(|error| self.settings.unreadable(&error))?;
            if buffer.is_empty() && (scan.depth > 0 || scan.in_string) {
                return Err(self.cut_short());
            }

            let end = scan.end(buffer);
            let length = end.unwrap_or(buffer.len());
            if !keep(&buffer[..length]) {
                return Err(self.settings.too_large(self.line));
            }
            lines += newlines(&buffer[..length]);
            self.text.consume(length);
            if end.is_some() || length == 0 {
                self.line += lines;
                return Ok(());
            }
        }
    }

    fn cut_short(&self) -> Error {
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

        let line = self.line;
        let start = batch.bytes.len();
        self.copy_value(&mut batch.bytes)?;
        batch.records.push((line, Record::Json(start..batch.bytes.len())));
        Ok(true)
    }
}

impl Scan {
    /// The offset at which the value ends, if it does so in these bytes.
    fn end(&mut self, bytes: &[u8]) -> Option<usize> {
        let mut offset = 0;
        while offset < bytes.len() {
            if std::mem::take(&mut self.is_escaped) {
                offset += 1;
                continue;
            }
            if self.in_string {
                offset += memchr::memchr2(b'"', b'\\', &bytes[offset..])?;
            }
            match bytes[offset] {
                b'\\' => self.is_escaped = self.in_string,
                b'"' if self.in_string && self.depth == 0 => return Some(offset + 1),
                b'"' => self.in_string = !self.in_string,
                b'{' | b'[' => self.depth += 1,
                b'}' | b']' | b',' | b'\n' if self.depth == 0 => return Some(offset),
                b'}' | b']' if self.depth == 1 => return Some(offset + 1),
                b'}' | b']' => self.depth -= 1,
                _ => {}
            }
            offset += 1;
        }
        None
    }
}
