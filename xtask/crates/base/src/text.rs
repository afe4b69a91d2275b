//! Reading text as people save it, and showing it safely.

use std::borrow::Cow;
use std::fmt::Display;
use std::fs;
use std::path::Path;

use crate::{Error, Result, causes};

/// The largest source, TOML or Markdown file that is read.
const MAX_FILE_BYTES: u64 = 32 << 20;

/// Reads a UTF-8 or UTF-16 file as text with LF line ends and no byte order mark.
///
/// # Errors
/// When the file can't be read by [`read_bytes`], or isn't text.
pub fn read(path: &Path) -> Result<String> {
    let bytes = read_bytes(path)?;
    let text = match bytes.as_slice() {
        [0xFF, 0xFE, rest @ ..] => utf16(path, rest, u16::from_le_bytes)?,
        [0xFE, 0xFF, rest @ ..] => utf16(path, rest, u16::from_be_bytes)?,
        _ => utf8(path, bytes)?,
    };
    Ok(match normalize(&text) {
        Cow::Borrowed(same) if same.len() == text.len() => text,
        changed => changed.into_owned(),
    })
}

/// Reads a regular file whose size is within the limit.
///
/// # Errors
/// When the path is missing, unreadable or too large, or is a folder, a pipe or a device.
pub fn read_bytes(path: &Path) -> Result<Vec<u8>> {
    let unreadable = |error| causes::unreadable(&error).in_file(path);
    let metadata = fs::metadata(path).map_err(unreadable)?;
    if !metadata.is_file() {
        return Err(Error::new("this isn't a regular file").in_file(path));
    }
    if metadata.len() > MAX_FILE_BYTES {
        let cause = format!("the file is larger than the limit of {} MiB", MAX_FILE_BYTES >> 20);
        return Err(Error::new(cause).in_file(path));
    }
    fs::read(path).map_err(unreadable)
}

pub(crate) fn utf8(path: &Path, bytes: Vec<u8>) -> Result<String> {
    String::from_utf8(bytes).map_err(|error| {
        let valid = String::from_utf8_lossy(&error.as_bytes()[..error.utf8_error().valid_up_to()]);
        Error::new("the text isn't UTF-8")
            .at(path, line_at(&valid, valid.len()))
            .help("save the file as UTF-8")
    })
}

fn utf16(path: &Path, bytes: &[u8], unit: fn([u8; 2]) -> u16) -> Result<String> {
    let (pairs, odd) = bytes.as_chunks();
    let text = char::decode_utf16(pairs.iter().copied().map(unit)).collect::<Result<String, _>>();
    text.ok()
        .filter(|_| odd.is_empty())
        .ok_or_else(|| Error::new("the text is damaged UTF-16").in_file(path).help("save the file as UTF-8"))
}

/// Drops a byte order mark and turns CRLF into LF.
pub fn normalize(text: &str) -> Cow<'_, str> {
    let text = text.strip_prefix('\u{FEFF}').unwrap_or(text);
    if text.contains('\r') { text.replace("\r\n", "\n").into() } else { text.into() }
}

/// The line, counted from 1, that holds a byte offset.
pub fn line_at(text: &str, offset: usize) -> usize {
    text.bytes().take(offset).filter(|&byte| byte == b'\n').count() + 1
}

/// Whether a character would move the cursor, start an escape sequence or reorder the text around it.
pub fn is_control(character: char) -> bool {
    character.is_control() || matches!(character, '\u{202A}'..='\u{202E}' | '\u{2066}'..='\u{2069}')
}

/// The text on one line, with control characters spelled out, so that it can't drive a terminal.
pub fn printable(text: &str) -> Cow<'_, str> {
    if !text.contains(is_control) {
        return text.into();
    }
    let spell =
        |c: char| if is_control(c) && c != '\t' { c.escape_default().collect() } else { c.to_string() };
    text.chars().map(spell).collect()
}

/// The candidate that `typed` most likely meant, if any is near.
pub fn nearest<'a>(typed: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let typed = typed.to_lowercase();
    let allowed = (typed.chars().count() / 3).max(1);
    let distances = candidates.into_iter().filter(|name| name.len().abs_diff(typed.len()) <= allowed * 4);
    let (distance, name) =
        distances.map(|name| (strsim::osa_distance(&typed, &name.to_lowercase()), name)).min()?;
    (distance <= allowed).then_some(name)
}

/// `1 operator`, `2 operators`.
pub fn count<N: Copy + Display + PartialEq + From<u8>>(number: N, noun: &str) -> String {
    format!("{number} {noun}{}", if number == N::from(1) { "" } else { "s" })
}

/// Whether a text has the form `name` or `owner/name`.
pub fn is_hub_id(text: &str) -> bool {
    let is_name = |name: &str| {
        name.starts_with(|c: char| c.is_alphanumeric() || c == '_')
            && name.chars().all(|c| c.is_alphanumeric() || "-_.".contains(c))
    };
    text.split('/').count() <= 2 && text.split('/').all(is_name)
}

/// A cell of a CSV file. An apostrophe keeps a spreadsheet from running it as a formula.
pub fn inert(cell: String) -> String {
    let is_formula =
        cell.trim_start().starts_with(['=', '+', '-', '@', '＝', '＋', '－', '＠']) || cell.starts_with('\t');
    if is_formula { format!("'{cell}") } else { cell }
}
