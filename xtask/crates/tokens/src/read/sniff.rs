//! Detecting a text's format from its first bytes.

use std::sync::LazyLock;

use opsheet_base::{Error, Result, lfs};
use regex::bytes::Regex;
use serde::de::IgnoredAny;

use super::lines::Unit;
use super::table::Dialect;
use super::{Settings, header};
use crate::{Format, Options};

/// How many lines are looked at.
const SAMPLE_LINES: usize = 50;

pub(super) enum Shape {
    Lines(Unit),
    /// An object of columns.
    Frame,
    /// JSON values, after some bytes of comments.
    Values {
        skip: usize,
    },
    /// An array under a key of an object.
    Wrapped {
        key: String,
        is_guessed: bool,
    },
    Table(Dialect),
}

pub(super) fn sniff(head: &[u8], options: &Options, settings: &Settings) -> Result<Shape> {
    let Options { format, columns, .. } = options;
    let name = settings.name.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    let is_named = |wanted: &[&str]| name.split('.').skip(1).any(|extension| wanted.contains(&extension));
    let text = Shape::Lines(Unit::Line);

    if format.is_none()
        && let Some((cause, remedy)) = unreadable_kind(head)
    {
        return Err(Error::new(cause).in_file(&settings.name).help(remedy));
    }
    if let Some(key) = &options.field {
        return Ok(Shape::Wrapped { key: key.clone(), is_guessed: false });
    }
    if let Some(table) = &options.table
        && is_named(&["csv", "tsv"])
    {
        let usual = if is_named(&["tsv"]) { b'\t' } else { b',' };
        return Ok(Shape::Table(header::as_declared(head, table, usual)));
    }

    if format.is_none()
        && let Some(shape) = json(head)
    {
        return Ok(shape);
    }
    Ok(match format {
        Some(Format::Jsonl) => Shape::Lines(Unit::Json),
        Some(Format::Json) => wrapper(head).unwrap_or(Shape::Values { skip: 0 }),
        Some(Format::Text) => text,
        Some(Format::Paragraphs) => Shape::Lines(Unit::Paragraph),
        Some(Format::Documents) => Shape::Lines(Unit::Document),
        Some(Format::Csv) => header::of_table(head, columns).map_or(text, Shape::Table),
        None if is_named(&["csv", "tsv"]) => header::of_table(head, columns).map_or(text, Shape::Table),
        None => header::of_any_text(head, columns, !is_named(&["txt", "md"])).map_or(text, Shape::Table),
    })
}

/// What is wrong with a file that holds no rows in any format that is read, and the remedy.
fn unreadable_kind(head: &[u8]) -> Option<(&'static str, &'static str)> {
    if lfs::is_pointer(head) {
        return Some(("this is a Git LFS pointer, not the data", "run `git lfs pull`"));
    }

    let start: Vec<_> = head.trim_ascii_start().iter().take(16).map(u8::to_ascii_lowercase).collect();
    if start.starts_with(b"<!doctype html") || start.starts_with(b"<html") {
        return Some((
            "this is an HTML page, not a dataset",
            "download the raw file, or give `--input-format text`",
        ));
    }

    let zero_bytes = head.iter().take(1024).filter(|&&byte| byte == 0).count();
    if zero_bytes > 1 {
        return Some((
            "this is a binary file, or text in an encoding that no byte order mark names",
            "save its rows as JSONL, CSV or Parquet, or name its encoding with `--encoding`",
        ));
    }
    None
}

/// The shape of a text that looks like JSON or JSONL.
fn json(head: &[u8]) -> Option<Shape> {
    let is_comment = |line: &&[u8]| [&b"#"[..], b"//", b"```"].iter().any(|mark| line.starts_with(mark));
    let skip = head.split_inclusive(|&byte| byte == b'\n').take_while(is_comment).map(<[u8]>::len).sum();
    if skip > 0 && head[skip..].iter().filter(|byte| !byte.is_ascii_whitespace()).take(3).eq(b"[{\"") {
        return Some(Shape::Values { skip });
    }

    let (&first, rest) = head.trim_ascii_start().split_first()?;
    let rest = rest.trim_ascii_start();
    if first == b'{' {
        if is_frame(head) {
            return Some(Shape::Frame);
        }
        if let Some(shape) = wrapper(head) {
            return Some(shape);
        }
    }

    match (first, rest.first()) {
        (b'[', Some(b'{' | b']' | b'"' | b'[') | None) => Some(Shape::Values { skip: 0 }),
        (b'[', _) if rest.starts_with(b"null,") => Some(Shape::Values { skip: 0 }),
        (b'{', Some(b'"' | b'}' | b'\'')) => objects(head),
        // The first line is damaged, or a comment.
        _ if most_lines(head, |line| line.starts_with(b"{\"")) => Some(Shape::Lines(Unit::Json)),
        _ => None,
    }
}

/// The shape of a text that starts with an object: JSONL, or objects that are laid out in any other way.
fn objects(head: &[u8]) -> Option<Shape> {
    let text = head.trim_ascii_start();
    let mut values = serde_json::Deserializer::from_slice(text).into_iter::<IgnoredAny>();
    if values.next()?.is_ok() {
        let (first_object, rest) = text.split_at(values.byte_offset());
        let next_byte = rest.iter().find(|byte| !b" \t".contains(byte));
        if first_object.contains(&b'\n') || matches!(next_byte, Some(b'{' | b',')) {
            return Some(Shape::Values { skip: 0 });
        }
    }

    let is_lines = most_lines(head, |line| !line.starts_with(b" ") || line.trim_ascii().starts_with(b"{\""));
    Some(if is_lines { Shape::Lines(Unit::Json) } else { Shape::Values { skip: 0 } })
}

/// Whether at least half of the first lines that aren't blank pass a test.
fn most_lines(head: &[u8], test: fn(&[u8]) -> bool) -> bool {
    let lines: Vec<_> = head
        .split(|&byte| byte == b'\n')
        .filter(|line| !line.trim_ascii().is_empty())
        .take(SAMPLE_LINES)
        .collect();
    lines.iter().filter(|line| test(line)).count() * 2 >= lines.len().max(1)
}

/// The shape of a text that starts as `{"data": [{` does, unless that object is one line of many.
fn wrapper(head: &[u8]) -> Option<Shape> {
    static START: LazyLock<Regex> = LazyLock::new(|| {
        let label = r#"(?:"(?:description|name|type|version)"\s*:\s*(?:"[^"\\]*"|[\d.]+)\s*,\s*)*"#;
        let key = r#""(data|examples|instances|items|records|rows)"\s*:"#;
        Regex::new(&format!(r"(?-u)^\s*\{{\s*{label}{key}\s*\[\s*\{{")).expect("the pattern is valid")
    });
    let key = String::from_utf8_lossy(&START.captures(head)?[1]).into_owned();
    if has_several_values(head) { None } else { Some(Shape::Wrapped { key, is_guessed: true }) }
}

/// Whether a text starts as `{"column": {"0":` does, and is one object.
fn is_frame(head: &[u8]) -> bool {
    static START: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#"(?-u)^\s*\{\s*"[^"]*"\s*:\s*\{\s*"\d+"\s*:"#).expect("the pattern is valid")
    });
    START.is_match(head) && !has_several_values(head)
}

fn has_several_values(head: &[u8]) -> bool {
    let values = serde_json::Deserializer::from_slice(head).into_iter::<IgnoredAny>();
    values.take(2).flatten().count() == 2
}
