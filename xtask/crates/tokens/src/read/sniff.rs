//! Telling a text's format from its head.

use std::sync::LazyLock;

use opsheet_base::{Error, Result, lfs};
use regex::bytes::Regex;
use serde::de::IgnoredAny;

use super::lines::Unit;
use super::table::Dialect;
use super::{Format, Settings, header};
use crate::Options;

/// How many lines are looked at.
const LINES: usize = 50;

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
    if let Some((cause, remedy)) = foreign(head).filter(|_| format.is_none()) {
        return Err(Error::new(cause).in_file(&settings.name).help(remedy));
    }
    if let Some(key) = &options.field {
        return Ok(Shape::Wrapped { key: key.clone(), is_guessed: false });
    }
    if let Some(table) = options.table.as_ref().filter(|_| is_named(&["csv", "tsv"])) {
        let usual = if is_named(&["tsv"]) { b'\t' } else { b',' };
        return Ok(Shape::Table(header::as_declared(head, table, usual)));
    }

    Ok(match format {
        Some(Format::Jsonl) => Shape::Lines(Unit::Json),
        Some(Format::Json) => wrapper(head).unwrap_or(Shape::Values { skip: 0 }),
        Some(Format::Text) => text,
        Some(Format::Paragraphs) => Shape::Lines(Unit::Paragraph),
        Some(Format::Documents) => Shape::Lines(Unit::Document),
        Some(Format::Csv) => header::of_table(head, columns).map_or(text, Shape::Table),
        None if let Some(shape) = json(head) => shape,
        None if is_named(&["csv", "tsv"]) => header::of_table(head, columns).map_or(text, Shape::Table),
        None => header::of_any_text(head, columns, !is_named(&["txt", "md"])).map_or(text, Shape::Table),
    })
}

/// What is wrong with a file that holds no rows in any format that is read, and the remedy.
fn foreign(head: &[u8]) -> Option<(&'static str, &'static str)> {
    let start = head.trim_ascii_start().iter().take(16).map(u8::to_ascii_lowercase).collect::<Vec<_>>();
    Some(match head {
        _ if lfs::is_pointer(head) => ("this is a Git LFS pointer, not the data", "run `git lfs pull`"),
        _ if start.starts_with(b"<!doctype html") || start.starts_with(b"<html") => {
            ("this is an HTML page, not a dataset", "download the raw file, or give `--input-format text`")
        }

        _ if head.iter().take(1024).filter(|&&byte| byte == 0).nth(1).is_some() => (
            "this is a binary file, or text in an encoding that no byte order mark names",
            "save its rows as JSONL, CSV or Parquet, or name its encoding with `--encoding`",
        ),
        _ => return None,
    })
}

fn json(head: &[u8]) -> Option<Shape> {
    let lines: Vec<_> =
        head.split(|&byte| byte == b'\n').filter(|line| !line.trim_ascii().is_empty()).take(LINES).collect();
    let is_mostly =
        |test: fn(&[u8]) -> bool| lines.iter().filter(|line| test(line)).count() * 2 >= lines.len().max(1);
    let start = head.trim_ascii_start();
    let is_remark = |line: &&[u8]| [&b"#"[..], b"//", b"```"].iter().any(|mark| line.starts_with(mark));
    let skip = head.split_inclusive(|&byte| byte == b'\n').take_while(is_remark).map(<[u8]>::len).sum();
    if skip > 0 && head[skip..].iter().filter(|byte| !byte.is_ascii_whitespace()).take(3).eq(b"[{\"") {
        return Some(Shape::Values { skip });
    }
    match (start.first()?, start[1..].trim_ascii_start().first()) {
        (b'[', Some(b'{' | b']' | b'"' | b'[') | None) => Some(Shape::Values { skip: 0 }),
        (b'[', Some(b'n')) if start[1..].trim_ascii_start().starts_with(b"null,") => {
            Some(Shape::Values { skip: 0 })
        }
        (b'{', _) if is_frame(head) => Some(Shape::Frame),
        (b'{', _) if let Some(shape) = wrapper(head) => Some(shape),
        (b'{', Some(b'"' | b'}' | b'\'')) => {
            let mut values = serde_json::Deserializer::from_slice(start).into_iter::<IgnoredAny>();
            let end = values.next()?.ok().map(|_| values.byte_offset());
            let is_more_than_a_line = end.is_some_and(|end| {
                let after = start[end..].iter().find(|byte| !b" \t".contains(byte));
                start[..end].contains(&b'\n') || matches!(after, Some(b'{' | b','))
            });
            let is_lines = !is_more_than_a_line
                && is_mostly(|line| !line.starts_with(b" ") || line.trim_ascii().starts_with(b"{\""));
            Some(if is_lines { Shape::Lines(Unit::Json) } else { Shape::Values { skip: 0 } })
        }
        // The first line is damaged, or a comment.
        _ => is_mostly(|line| line.starts_with(b"{\"")).then_some(Shape::Lines(Unit::Json)),
    }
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
