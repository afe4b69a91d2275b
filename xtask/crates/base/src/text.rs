//! Reading text as people save it, and showing it safely.

use std::borrow::Cow;
use std::fmt::{Display, Write};
use std::fs;
use std::path::Path;

use encoding_rs::UTF_8;

pub use crate::display::{is_control, line_at, nearest, printable};
use crate::{Error, Result, causes, files};

/// A file that is read whole as text, such as source, TOML, Markdown or a snapshot.
///
/// Limit on files: refused.
const MAX_FILE_BYTES: u64 = 32 << 20;

/// Reads data or settings as text with LF line ends. The file is UTF-8, or what its byte order mark says.
///
/// # Errors
/// When the file can't be read by [`read_bytes`], or has other bytes.
pub fn read(path: &Path) -> Result<String> {
    Ok(normalize(&decode(path, &read_bytes(path)?)?).into_owned())
}

/// The bytes of a file as UTF-8, or as their byte order mark says.
///
/// # Errors
/// When they are neither.
pub fn decode<'b>(path: &Path, bytes: &'b [u8]) -> Result<Cow<'b, str>> {
    let (text, _, has_errors) = UTF_8.decode(bytes);
    if has_errors {
        let first = text.find(char::REPLACEMENT_CHARACTER).unwrap_or_default();
        return Err(causes::not_utf8().at(path, line_at(&text, first)));
    }
    Ok(text)
}

/// Reads source code in the same way, except that other bytes are replaced. They turn up in comments.
///
/// # Errors
/// When the file can't be read by [`read_bytes`].
pub fn read_source(path: &Path) -> Result<String> {
    Ok(normalize(&decode_lossy(&read_bytes(path)?)).into_owned())
}

/// Bytes as UTF-8 or as their byte order mark says, with any others replaced.
pub fn decode_lossy(bytes: &[u8]) -> Cow<'_, str> {
    UTF_8.decode(bytes).0
}

/// Reads a regular file whose size is within the limit.
///
/// # Errors
/// When the path is missing, unreadable or too large, or is a folder, a pipe or a device.
pub fn read_bytes(path: &Path) -> Result<Vec<u8>> {
    let unreadable = |error| causes::unreadable(&error).in_file(path);
    if !files::is_file(path) && files::exists(path) {
        return Err(Error::new("this isn't a regular file").in_file(path));
    }

    let located = files::locate(path).map_err(unreadable)?;
    if fs::metadata(&located).map_err(unreadable)?.len() > MAX_FILE_BYTES {
        let cause = format!("the file is larger than the limit of {} MiB", MAX_FILE_BYTES >> 20);
        return Err(Error::new(cause).in_file(path));
    }
    fs::read(located).map_err(unreadable)
}

/// Drops a byte order mark and turns CRLF into LF.
pub fn normalize(text: &str) -> Cow<'_, str> {
    let text = text.strip_prefix('\u{FEFF}').unwrap_or(text);
    if text.contains('\r') { text.replace("\r\n", "\n").into() } else { text.into() }
}

/// JSON or TOML in which the control characters that the format allows in strings are escaped too.
pub fn escape_controls(document: &str) -> Cow<'_, str> {
    let needs_escape = |character| is_control(character) && character != '\n';
    if !document.contains(needs_escape) {
        return document.into();
    }

    let mut escaped = String::new();
    for character in document.chars() {
        if needs_escape(character) {
            let _ = write!(escaped, "\\u{:04X}", u32::from(character));
        } else {
            escaped.push(character);
        }
    }
    escaped.into()
}

/// `1 operator`, `2 operators`.
pub fn count<N: Copy + Display + PartialEq + From<u8>>(number: N, noun: &str) -> String {
    format!("{number} {noun}{}", if number == N::from(1) { "" } else { "s" })
}

/// A cell of a CSV file, with its items on lines of their own. An apostrophe keeps a spreadsheet from running it as a
/// formula.
pub fn csv_cell(items: impl IntoIterator<Item = impl Display>) -> String {
    let lines: Vec<_> = items.into_iter().map(|item| printable(&item.to_string()).into_owned()).collect();
    let cell = lines.join("\n");
    let is_formula =
        cell.trim_start().starts_with(['=', '+', '-', '@', '＝', '＋', '－', '＠']) || cell.starts_with('\t');
    if is_formula { format!("'{cell}") } else { cell }
}

/// Rows as lines of a terminal, with the columns aligned. A cell over `widest` characters pushes the rest of its row.
pub fn columns(rows: &[Vec<String>], widest: usize) -> Vec<String> {
    let mut widths = Vec::new();
    for row in rows {
        widths.resize(widths.len().max(row.len()), 0);
        for (width, cell) in widths.iter_mut().zip(row) {
            *width = printable(cell).chars().count().min(widest).max(*width);
        }
    }

    let line = |row: &Vec<String>| {
        let cells = row.iter().zip(&widths).map(|(cell, width)| format!("{:<width$}", printable(cell)));
        cells.collect::<Vec<_>>().join("  ").trim_end().to_owned()
    };
    rows.iter().map(line).collect()
}
