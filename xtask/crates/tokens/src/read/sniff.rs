//! Telling a text's format from its head.

use std::sync::LazyLock;

use opsheet_base::{Error, Result, lfs};
use regex::bytes::Regex;
use serde::de::IgnoredAny;

use super::bytes::HEAD_BYTES;
use super::table::Dialect;
use super::{Format, Settings, quotes};
use crate::layout::Columns;

/// How many lines are looked at, and so how far down a header may be.
const LINES: usize = 50;
const SEPARATORS: [u8; 4] = *b",\t;|";

pub(super) enum Shape {
    Lines {
        is_json: bool,
    },
    /// JSON values, after some bytes that wrap them.
    Values {
        skip: usize,
    },
    Table(Dialect),
}

pub(super) fn sniff(
    head: &[u8],
    format: Option<Format>,
    columns: &Columns,
    settings: &Settings,
) -> Result<Shape> {
    let is_named_table = || {
        let name = settings.name.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
        name.split('.').skip(1).any(|extension| extension == "csv" || extension == "tsv")
    };
    let text = Shape::Lines { is_json: false };
    if let Some((cause, remedy)) = foreign(head).filter(|_| format.is_none()) {
        return Err(Error::new(cause).in_file(&settings.name).help(remedy));
    }
    Ok(match format {
        Some(Format::Jsonl) => Shape::Lines { is_json: true },
        Some(Format::Json) => Shape::Values { skip: wrapper(head).unwrap_or(0) },
        Some(Format::Text) => text,
        Some(Format::Csv) => table(head, columns, true).map_or(text, Shape::Table),
        None => {
            json(head).or_else(|| table(head, columns, is_named_table()).map(Shape::Table)).unwrap_or(text)
        }
    })
}

/// What is wrong with a file that holds no rows in any format that is read, and the remedy.
fn foreign(head: &[u8]) -> Option<(&'static str, &'static str)> {
    const CONVERT: &str = "save its rows as JSONL, CSV or Parquet, plain or with gzip or zstd";
    let start = head.trim_ascii_start().iter().take(16).map(u8::to_ascii_lowercase).collect::<Vec<_>>();
    Some(match head {
        _ if lfs::is_pointer(head) => ("this is a Git LFS pointer, not the data", "run `git lfs pull`"),
        _ if start.starts_with(b"<!doctype html") || start.starts_with(b"<html") => {
            ("this is an HTML page, not a dataset", "download the raw file, or give `--input-format text`")
        }
        [b'P', b'K', 3, 4, ..] => ("this is a zip archive or a workbook", CONVERT),
        [0xFF, 0xFF, 0xFF, 0xFF, ..] | [b'A', b'R', b'R', b'O', b'W', b'1', ..] => {
            ("this is an Arrow file", CONVERT)
        }
        [b'B', b'Z', b'h', _, b'1', b'A', b'Y', ..] | [0xFD, b'7', b'z', b'X', b'Z', ..] => {
            ("this is packed with bzip2 or xz", CONVERT)
        }
        _ if head.iter().take(1024).filter(|&&byte| byte == 0).nth(1).is_some() => (
            "this is a binary file, or text in an encoding that no byte order mark names",
            "save its rows as JSONL or CSV in UTF-8, or as Parquet",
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
        (b'{', _) if let Some(skip) = wrapper(head) => Some(Shape::Values { skip }),
        (b'{', Some(b'"' | b'}' | b'\'')) => {
            let mut values = serde_json::Deserializer::from_slice(start).into_iter::<IgnoredAny>();
            let end = values.next()?.ok().map(|_| values.byte_offset());
            let is_more_than_a_line = end.is_some_and(|end| {
                let after = start[end..].iter().find(|byte| !b" \t".contains(byte));
                start[..end].contains(&b'\n') || matches!(after, Some(b'{' | b','))
            });
            let is_lines = !is_more_than_a_line
                && is_mostly(|line| !line.starts_with(b" ") || line.trim_ascii().starts_with(b"{\""));
            Some(if is_lines { Shape::Lines { is_json: true } } else { Shape::Values { skip: 0 } })
        }
        // The first line is damaged, or a comment.
        _ => is_mostly(|line| line.starts_with(b"{\"")).then_some(Shape::Lines { is_json: true }),
    }
}

/// The length of a start such as `{"data":`, if an array of objects follows and the object isn't one line of many.
fn wrapper(head: &[u8]) -> Option<usize> {
    static START: LazyLock<Regex> = LazyLock::new(|| {
        let label = r#"(?:"(?:description|name|type|version)"\s*:\s*(?:"[^"\\]*"|[\d.]+)\s*,\s*)*"#;
        let key = r#""(?:data|examples|instances|items|records|rows)"\s*:"#;
        Regex::new(&format!(r"(?-u)^(\s*\{{\s*{label}{key})\s*\[\s*\{{")).expect("the pattern is valid")
    });
    let length = START.captures(head)?.get(1)?.len();
    let values = serde_json::Deserializer::from_slice(head).into_iter::<IgnoredAny>();
    values.take(2).flatten().nth(1).is_none().then_some(length)
}

/// The separator and the line of the header that give the most known columns. With none, a text is a table only if
/// it is `expected` to be one, or if it has even rows under a line of names.
fn table(head: &[u8], columns: &Columns, expected: bool) -> Option<Dialect> {
    let whole = if head.len() < HEAD_BYTES {
        head
    } else {
        &head[..memchr::memrchr(b'\n', head).unwrap_or(head.len())]
    };
    let (mut best, mut is_settled) = (None, false);
    let starts = std::iter::once(0).chain(memchr::memchr_iter(b'\n', whole).map(|at| at + 1));
    for (skipped_lines, start) in starts.take(LINES).enumerate() {
        for separator in SEPARATORS {
            let mut reader = csv::ReaderBuilder::new()
                .delimiter(separator)
                .has_headers(false)
                .flexible(true)
                .from_reader(&whole[start..]);
            let mut records = reader.byte_records().flatten();
            let Some(header) = records.next().filter(|_| !matches!(whole.get(start), Some(b'\r' | b'\n')))
            else {
                continue;
            };
            let names: Vec<_> = header.iter().map(String::from_utf8_lossy).collect();
            let known = names.iter().filter(|name| columns.position(name).is_some()).count();
            let is_first = whole[..start].trim_ascii().is_empty();
            // Only a title may stand above the header, and it has fewer cells.
            let filled = |line: &[u8]| {
                line.split(|&byte| byte == separator).filter(|cell| !cell.trim_ascii().is_empty()).count()
            };
            let lines_like_it = whole[..start]
                .split(|&byte| byte == b'\n')
                .filter(|line| filled(line) >= names.len())
                .count();
            if !is_first && (known == 0 || lines_like_it > 1) {
                continue;
            }
            let widths: Vec<_> = records.take(LINES).map(|record| record.len()).collect();
            let is_even = widths.iter().filter(|&&width| width == names.len()).count() * 2 >= widths.len();
            let is_name = |name: &str| {
                name.len() <= 64 && name.chars().all(|c| c.is_alphanumeric() || "_-".contains(c))
            };
            let fits = match (known, names.len()) {
                _ if expected => true,
                (0, 1) => false,
                (0, _) => is_even && widths.len() > 1 && names.iter().all(|name| is_name(name)),
                (_, 1) => is_first && !names[0].contains(char::is_uppercase),
                // Prose such as `Question, answer and more`.
                (1, _) if names.iter().any(|name| name.starts_with(' ') && name.trim().contains(' ')) => {
                    false
                }
                _ => is_even,
            };
            let score = (known, is_even, names.len().min(2), std::cmp::Reverse(skipped_lines), names.len());
            if fits && best.as_ref().is_none_or(|(other, _)| score > *other) {
                best = Some((score, ((names.len() > 1).then_some(separator), skipped_lines)));
                is_settled =
                    known > 0 && is_even && names.iter().filter(|name| !name.trim().is_empty()).count() > 1;
            }
        }
        if is_settled {
            break;
        }
    }
    let has_only_crlf = memchr::memchr_iter(b'\n', whole).all(|at| whole[..at].ends_with(b"\r"));
    best.map(|(_, (separator, skipped_lines))| Dialect {
        separator,
        skipped_lines,
        has_only_crlf,
        has_quotes: separator.is_some_and(|separator| separator != b'\t') || quotes::are_sound(whole),
    })
}
