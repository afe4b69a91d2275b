//! Results to standard output, and everything else to standard error. Colour is for terminals, unless `NO_COLOR` is set.

use std::fmt::{Display, Write as _};
use std::io::{self, ErrorKind, Write};

use anstream::{AutoStream, ColorChoice};
use anstyle::AnsiColor;
use anyhow::{Context, Result};
use opsheet_base::text::{is_control, printable};
use serde::Serialize;

/// Prints a result. A reader that has seen enough, such as `head`, is no error.
pub(crate) fn print(text: &str) -> Result<()> {
    let mut stdout = io::stdout().lock();
    match stdout.write_all(text.as_bytes()).and_then(|()| stdout.flush()) {
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
        result => result.context("can't write to standard output"),
    }
}

/// Prints a line of progress or an error. If that fails, there is nowhere left to say so.
pub(crate) fn tell(line: impl Display) {
    let line = line.to_string();
    let (word, rest) = line.split_at(line.find(':').unwrap_or_default());
    let colour = match word {
        "error" | "denied" => AnsiColor::Red,
        "warning" | "stale" => AnsiColor::Yellow,
        "note" => AnsiColor::Cyan,
        _ => return drop(writeln!(io::stderr(), "{line}")),
    };
    let style = colour.on_default().bold();
    let _ = writeln!(anstream::stderr(), "{style}{word}{style:#}{rest}");
}

/// A line of a unified diff, for standard output.
pub(crate) fn diff_line(line: &str) -> String {
    let style = match line.bytes().next() {
        _ if AutoStream::auto(io::stdout()).current_choice() != ColorChoice::AlwaysAnsi => {
            anstyle::Style::new()
        }
        Some(b'+') => AnsiColor::Green.on_default(),
        Some(b'-') => AnsiColor::Red.on_default(),
        _ => anstyle::Style::new(),
    };
    format!("{style}{}{style:#}\n", printable(line))
}

/// JSON in which the control characters that the format allows are escaped too.
pub(crate) fn json(value: &impl Serialize) -> Result<String> {
    escaped(&serde_json::to_string_pretty(value)?)
}

/// The same on one line.
#[cfg(feature = "full")]
pub(crate) fn json_line(value: &impl Serialize) -> Result<String> {
    escaped(&serde_json::to_string(value)?)
}

fn escaped(json: &str) -> Result<String> {
    let mut text = String::new();
    for character in json.chars().chain(['\n']) {
        if is_control(character) && character != '\n' {
            write!(text, "\\u{:04x}", u32::from(character))?;
        } else {
            text.push(character);
        }
    }
    Ok(text)
}
