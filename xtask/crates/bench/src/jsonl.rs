//! Reading JSONL files that may hold torn, foreign or very long lines.

use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;

use encoding_rs_io::DecodeReaderBytesBuilder;
use opsheet_base::toml_file::explain;
use opsheet_base::{Diagnostic, Error, Result, causes};
use serde::Deserialize;

/// A line of measurements, or of `index.jsonl`.
///
/// Limit on benchmarks: skipped and reported.
const MAX_LINE_BYTES: usize = 1 << 20;

/// The rest of such a line, while it is skipped.
///
/// A device may never end its line.
///
/// Limit on benchmarks: the file is refused.
const MAX_SKIPPED_BYTES: usize = 256 << 20;

/// How many skipped lines of one file are reported by number. The rest are only counted.
const MAX_REPORTED_LINES: usize = 20;

/// Passes each line that isn't blank to `accept`, and adds those that it rejects to `problems`.
pub(crate) fn each_line(
    name: &Path,
    text: impl Read,
    problems: &mut Vec<Error>,
    mut accept: impl FnMut(&[u8]) -> Result<(), String>,
) -> Result<()> {
    let decoded = DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(text);
    let mut reader = BufReader::with_capacity(64 << 10, decoded);
    let mut line = Vec::new();
    let mut skipped = 0;

    for number in 1.. {
        line.clear();
        let length = (&mut reader).take(MAX_LINE_BYTES as u64 + 1).read_until(b'\n', &mut line);
        if length.map_err(|error| unreadable(name, &error))? == 0 {
            break;
        }

        let outcome = if line.len() > MAX_LINE_BYTES {
            if !line.ends_with(b"\n") {
                skip_rest_of_line(&mut reader, name, number)?;
            }
            Err("it is over 1 MiB long".to_owned())
        } else {
            // Files that were joined have a byte order mark in the middle.
            let line = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&line).trim_ascii();
            if line.is_empty() { Ok(()) } else { accept(line) }
        };

        if let Err(cause) = outcome {
            skipped += 1;
            if skipped <= MAX_REPORTED_LINES {
                let warning = Diagnostic::warning(format_args!("the line is skipped: {cause}"));
                problems.push(warning.at(name, number));
            }
        }
    }

    if skipped > MAX_REPORTED_LINES {
        let unreported = skipped - MAX_REPORTED_LINES;
        problems.push(Diagnostic::warning(format_args!("{unreported} more lines are skipped")).in_file(name));
    }
    Ok(())
}

fn skip_rest_of_line(reader: impl BufRead, name: &Path, number: usize) -> Result<()> {
    let length =
        reader.take(MAX_SKIPPED_BYTES as u64).skip_until(b'\n').map_err(|error| unreadable(name, &error))?;
    if length == MAX_SKIPPED_BYTES {
        return Err(Error::new("this isn't a JSONL file: a line is over 256 MiB long").at(name, number));
    }
    Ok(())
}

/// One line's object, or what is wrong with it.
pub(crate) fn parse<'l, T: Deserialize<'l>>(line: &'l [u8]) -> Result<T, String> {
    if !line.starts_with(b"{") {
        return Err("it isn't a JSON object".into());
    }
    serde_json::from_slice(line).map_err(|error| {
        let message = causes::json(&error);
        match error.classify() {
            serde_json::error::Category::Eof => "it is cut short".into(),
            serde_json::error::Category::Data => explain(&message, "").cause().chars().take(200).collect(),
            _ => format!("{message} at column {}", error.column()),
        }
    })
}

pub(crate) fn unreadable(path: &Path, error: &io::Error) -> Error {
    Error::new(format_args!("can't read the measurements: {error}")).in_file(path)
}
