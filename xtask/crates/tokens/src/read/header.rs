//! Finding a table's header and separator. A first row that is a header decides, and only otherwise is a title looked for.

use std::cmp::Reverse;
use std::io::Read;

use super::bytes::HEAD_BYTES;
use super::padding::Unpadded;
use super::quotes;
use super::table::Dialect;
use crate::{Columns, TableOptions};

const SEPARATORS: [u8; 4] = *b",\t;|";
/// A header below a longer title isn't found.
const MAX_TITLE_ROWS: usize = 10;
/// How many rows below a header are compared with it.
const COMPARED_ROWS: usize = 50;

/// One row that may be the header, by one separator.
struct Candidate {
    separator: u8,
    /// The lines above it.
    lines: usize,
    is_first: bool,
    names: Vec<String>,
    /// How many of those are known columns.
    known_columns: usize,
    /// Whether most of the rows below it have as many cells.
    fits_rows_below: bool,
    rows_below: usize,
    /// Whether a space follows each of its separators.
    is_padded: bool,
}

/// The header of a file that is known to be a table.
pub(super) fn of_table(head: &[u8], columns: &Columns) -> Option<Dialect> {
    let head = whole_lines(head);
    let all = candidates(head, columns);
    let first = best(all.iter().filter(|row| row.is_first))?;

    let below_title = || {
        best(all.iter().filter(|row| {
            row.known_columns > first.known_columns && (row.fits_rows_below || first.known_columns == 0)
        }))
    };
    let header =
        if (first.known_columns > 0 || first.is_likely()) && first.fits_rows_below && first.filled() > 1 {
            first
        } else {
            below_title().unwrap_or(first)
        };
    Some(header.dialect(head))
}

/// The header of a file that might also be plain text.
pub(super) fn of_any_text(head: &[u8], columns: &Columns, may_have_title: bool) -> Option<Dialect> {
    let head = whole_lines(head);
    let all = candidates(head, columns);
    let fitting =
        all.iter().filter(|row| (row.is_first || may_have_title && row.known_columns > 0) && row.is_likely());

    best(fitting).map(|header| header.dialect(head))
}

/// A table as its dataset's card describes it.
pub(super) fn as_declared(head: &[u8], table: &TableOptions, usual_separator: u8) -> Dialect {
    let lines = head.split(|&byte| byte == b'\n').zip(1..).skip(table.skipped_lines);
    let rows = lines.filter(|(line, _)| !line.trim_ascii().is_empty());
    let last_skipped_row = rows.take(table.skipped_rows).last();
    Dialect {
        separator: Some(table.separator.unwrap_or(usual_separator)),
        skipped_lines: last_skipped_row.map_or(table.skipped_lines, |(_, line)| line),
        has_title: false,
        has_only_crlf: has_only_crlf(head),
        has_quotes: table.has_quotes,
        is_padded: false,
        names: table.names.clone(),
    }
}

fn whole_lines(head: &[u8]) -> &[u8] {
    if head.len() < HEAD_BYTES { head } else { &head[..memchr::memrchr(b'\n', head).unwrap_or(head.len())] }
}

/// The first row, and those below a title. They are rows and not lines, so that nothing inside a quoted cell is one.
fn candidates(head: &[u8], columns: &Columns) -> Vec<Candidate> {
    let mut all = Vec::new();
    for separator in SEPARATORS {
        let rows = first_rows(head, separator);
        for position in 0..rows.len().min(MAX_TITLE_ROWS + 1) {
            all.extend(candidate(head, separator, &rows, position, columns));
        }
    }
    all
}

/// Describes the row at a position, unless it is empty or the rows above it can't be a title.
fn candidate(
    head: &[u8],
    separator: u8,
    rows: &[csv::ByteRecord],
    position: usize,
    columns: &Columns,
) -> Option<Candidate> {
    let row = &rows[position];
    let rows_above = &rows[..position];

    // A title has fewer cells than a header, though one line of it may have as many.
    let as_wide = rows_above.iter().filter(|above| filled_cells(above) >= row.len()).count();
    if as_wide > 1 || filled_cells(row) == 0 {
        return None;
    }

    // The reader's position is before any blank lines.
    let start = row.position().and_then(|place| usize::try_from(place.byte()).ok()).unwrap_or(0);
    let start = start + head[start..].iter().take_while(|byte| b"\r\n".contains(byte)).count();

    let names: Vec<_> = row.iter().map(|name| String::from_utf8_lossy(name).into_owned()).collect();
    let mut later_names = names.iter().skip(1).filter(|name| !name.is_empty()).peekable();
    let is_padded = later_names.peek().is_some() && later_names.all(|name| name.starts_with(' '));
    let known_columns =
        names.iter().filter(|name| columns.position(name.trim_matches([' ', '"'])).is_some()).count();

    let unpadded;
    let below = if is_padded {
        unpadded = first_rows(Unpadded::new(&head[start..], separator), separator);
        unpadded.get(1..).unwrap_or_default()
    } else {
        &rows[position + 1..]
    };
    let rows_as_wide = below.iter().filter(|other| other.len() == names.len()).count();

    Some(Candidate {
        separator,
        lines: memchr::memchr_iter(b'\n', &head[..start]).count(),
        is_first: rows_above.iter().all(|above| filled_cells(above) == 0),
        known_columns,
        fits_rows_below: rows_as_wide * 2 >= below.len(),
        rows_below: below.len(),
        is_padded,
        names,
    })
}

fn filled_cells(row: &csv::ByteRecord) -> usize {
    row.iter().filter(|cell| !cell.trim_ascii().is_empty()).count()
}

fn first_rows(text: impl Read, separator: u8) -> Vec<csv::ByteRecord> {
    let reader =
        csv::ReaderBuilder::new().delimiter(separator).has_headers(false).flexible(true).from_reader(text);
    reader.into_byte_records().flatten().take(MAX_TITLE_ROWS + COMPARED_ROWS).collect()
}

fn best<'character>(
    candidates: impl Iterator<Item = &'character Candidate>,
) -> Option<&'character Candidate> {
    let score = |row: &Candidate| {
        (row.known_columns, row.fits_rows_below, row.names.len().min(2), Reverse(row.lines), row.names.len())
    };
    candidates.min_by_key(|row| Reverse(score(row)))
}

impl Candidate {
    fn filled(&self) -> usize {
        self.names.iter().filter(|name| !name.trim().is_empty()).count()
    }

    /// Whether it looks more like a header than like a line of prose.
    fn is_likely(&self) -> bool {
        let is_name = |name: &String| {
            name.len() <= 64
                && name.chars().all(|character| character.is_alphanumeric() || "_-".contains(character))
        };
        let is_phrase = |name: &String| name.starts_with(' ') && name.trim().contains(' ');

        match (self.known_columns, &self.names[..]) {
            (0, [_]) => false,
            (0, names) => self.fits_rows_below && self.rows_below > 1 && names.iter().all(is_name),
            (_, [only]) => self.is_first && !only.contains(char::is_uppercase),
            // As in `Question, answer and more`.
            (1, names) if names.iter().any(is_phrase) => false,
            // A table in Markdown is text.
            (_, [first, .., last])
                if self.separator == b'|' && first.is_empty() && last.trim().is_empty() =>
            {
                false
            }
            _ => self.fits_rows_below,
        }
    }

    fn dialect(&self, head: &[u8]) -> Dialect {
        let separator = if self.names.len() > 1 { Some(self.separator) } else { None };
        Dialect {
            separator,
            skipped_lines: self.lines,
            has_title: !self.is_first,
            has_only_crlf: has_only_crlf(head),
            has_quotes: separator.is_some_and(|separator| separator != b'\t') || quotes::are_balanced(head),
            is_padded: self.is_padded,
            names: None,
        }
    }
}

fn has_only_crlf(head: &[u8]) -> bool {
    memchr::memchr_iter(b'\n', head).all(|offset| head[..offset].ends_with(b"\r"))
}
