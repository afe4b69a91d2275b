//! CSV, TSV and their like.

use std::borrow::Cow;
use std::io::{self, BufRead, Read};

use csv::ByteRecord;
use opsheet_base::Result;

use super::bytes::{Stream, Text, newlines};
use super::padding::Unpadded;
use super::quotes::QuoteWatcher;
use super::{Batch, Record, Records, Settings, not_utf8};
use crate::json::Json;
use crate::tally::Skip;

/// Read after the text, where it is a record of its own unless a quote was left open. It isn't UTF-8, so no text has it.
const END_MARKER: &[u8] = b"\n\xFF\xFE\xFD\n";

#[expect(clippy::struct_excessive_bools, reason = "they are independent")]
pub(super) struct Dialect {
    /// A table with a single column has none.
    pub(super) separator: Option<u8>,
    /// The lines above the header.
    pub(super) skipped_lines: usize,
    /// Whether those have any text.
    pub(super) has_title: bool,
    /// Whether every line end is CRLF, so that those inside cells were converted too.
    pub(super) has_only_crlf: bool,
    /// Whether a quote at the start of a cell quotes it.
    pub(super) has_quotes: bool,
    /// Whether the spaces after a separator belong to no cell.
    pub(super) is_padded: bool,
    /// The columns' names, if there is no header.
    pub(super) names: Option<Vec<String>>,
}

pub(super) struct Table {
    reader: csv::Reader<io::Take<io::Chain<QuoteWatcher<Stream>, &'static [u8]>>>,
    record: ByteRecord,
    header: ByteRecord,
    names: Vec<String>,
    dialect: Dialect,
    settings: Settings,
}

impl Table {
    pub(super) fn open(mut text: Text, dialect: Dialect, settings: Settings) -> Result<Self> {
        for _ in 0..dialect.skipped_lines {
            if text.skip_until(b'\n').map_err(|error| settings.unreadable(&error))? == 0 {
                break;
            }
        }

        let separator = dialect.separator.unwrap_or(0xFF);
        let text: Stream =
            if dialect.is_padded { Box::new(Unpadded::new(text, separator)) } else { Box::new(text) };
        let reader = csv::ReaderBuilder::new()
            .delimiter(separator)
            .terminator(csv::Terminator::Any(b'\n'))
            .quoting(dialect.has_quotes)
            .has_headers(false)
            .flexible(true)
            .from_reader(QuoteWatcher::new(text, separator).chain(END_MARKER).take(0));

        let mut table = Self {
            reader,
            record: ByteRecord::new(),
            header: ByteRecord::new(),
            names: Vec::new(),
            dialect,
            settings,
        };
        if let Some(names) = table.dialect.names.take() {
            table.header = names.iter().collect();
            table.names = names;
            return Ok(table);
        }

        table.next()?;
        table.header = cells(&table.record).collect();
        table.names = table.header.iter().map(|name| String::from_utf8_lossy(name).into_owned()).collect();
        Ok(table)
    }

    /// Reads a record, and returns its first line.
    fn next(&mut self) -> Result<Option<u64>> {
        // The reader looks this far ahead.
        const LOOKAHEAD_BYTES: u64 = 16 << 10;
        self.reader.get_mut().set_limit(self.settings.max_row_bytes as u64 + LOOKAHEAD_BYTES);
        let is_read =
            self.reader.read_byte_record(&mut self.record).map_err(|error| match error.into_kind() {
                csv::ErrorKind::Io(error) => self.settings.unreadable(&error),
                other => self.settings.unreadable(&io::Error::other(format!("{other:?}"))),
            })?;

        let bytes = self.record.as_slice();
        let reached_limit = self.reader.get_ref().limit() == 0;
        let has_open_quote = bytes.ends_with(END_MARKER);
        let last_line = self.reader.position().line() + self.dialect.skipped_lines as u64
            - u64::from(!reached_limit && !has_open_quote);
        let line = last_line.saturating_sub(newlines(bytes));

        if reached_limit || bytes.len() > self.settings.max_row_bytes {
            return Err(self.settings.too_large(line));
        }
        if has_open_quote {
            return Err(self
                .settings
                .error(line, "a quote in this row is never closed")
                .help("close it, or download the file again if it is cut short"));
        }

        // In a single column the first byte of the end marker is the separator, so only the others are compared.
        if bytes.ends_with(&END_MARKER[2..END_MARKER.len() - 1]) {
            return Ok(None);
        }
        if self.record.iter().any(|cell| simdutf8::basic::from_utf8(cell).is_err()) {
            return Err(not_utf8(&self.settings.name, line));
        }
        Ok(if is_read { Some(line) } else { None })
    }

    fn row(&self, has_stray_quote: bool) -> Result<Json<'static>, Skip> {
        if has_stray_quote && let more @ 1.. = newlines(self.record.as_slice()) {
            return Err(Skip::new("a stray quote joins several lines into one row")
                .with(format_args!("it includes the next {more}")));
        }

        let cells: Vec<_> = cells(&self.record).collect();
        if cells.iter().skip(self.header.len()).any(|cell| !cell.is_empty()) {
            return Err(Skip::new("the row has more cells than the header"));
        }

        let mut fields = Vec::with_capacity(self.names.len());
        for (position, name) in self.names.iter().enumerate() {
            let value = match cells.get(position).map(|cell| String::from_utf8_lossy(cell)) {
                Some(text) if self.dialect.has_only_crlf => Json::Text(text.replace("\r\n", "\n").into()),
                Some(text) => Json::Text(text.into_owned().into()),
                None => Json::Null,
            };
            fields.push((Cow::Owned(name.clone()), value));
        }
        Ok(Json::Object(fields))
    }
}

impl Records for Table {
    fn read(&mut self, batch: &mut Batch) -> Result<bool> {
        if std::mem::take(&mut self.dialect.has_title) {
            let lines = opsheet_base::text::count(self.dialect.skipped_lines, "line");
            batch.titles.push(format!("{}: {lines} above the header", self.settings.name.display()));
        }

        let Some(line) = self.next()? else { return Ok(false) };
        let end = self.reader.position().byte();
        let has_stray_quote = self.reader.get_mut().get_mut().get_mut().0.take_strays(end);

        // Joining files repeats their header, and copying from Markdown leaves a fence.
        let is_header = self.header.len() > 1 && cells(&self.record).eq(&self.header);
        if !is_header && !matches!(self.record.as_slice().trim_ascii(), b"" | b"```") {
            batch.decoded_bytes += self.record.as_slice().len();
            batch.records.push((line, self.row(has_stray_quote).map_or_else(Record::Bad, Record::Row)));
        }
        Ok(true)
    }
}

/// The cells without the CR of a line end.
fn cells(record: &ByteRecord) -> impl Iterator<Item = &[u8]> {
    record.iter().enumerate().map(|(position, cell)| {
        let is_last = position + 1 == record.len();
        if is_last { cell.strip_suffix(b"\r").unwrap_or(cell) } else { cell }
    })
}
