//! The one place that prints. Results go to standard output and all else to standard error, where users' text is escaped
//! so that it can't drive a terminal. Colour is for terminals, unless `NO_COLOR` is set.

mod github;

use std::fmt::{Display, Write as _};
use std::io::{self, ErrorKind, Write};
use std::sync::{PoisonError, RwLock};

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};
use anstream::{AutoStream, ColorChoice};
use anstyle::{AnsiColor, Style};
use anyhow::{Context, Result};
use opsheet_base::Diagnostic;
use opsheet_base::diagnostic::{Excerpt, Kind, Severity};
use opsheet_base::generated::Destination;
use opsheet_base::text::{escape_controls, printable};
use serde::Serialize;

static SETTINGS: RwLock<(Verbosity, Stream)> = RwLock::new((Verbosity::Normal, Stream::Error));

/// How much is printed in addition to the result.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Verbosity {
    Quiet,
    Normal,
    Verbose,
}

#[derive(Clone, Copy)]
pub(crate) enum Stream {
    Output,
    Error,
}

/// Sets the verbosity, and the stream that gets annotations under GitHub Actions.
pub(crate) fn configure(verbosity: Verbosity, annotations: Stream) {
    *SETTINGS.write().unwrap_or_else(PoisonError::into_inner) = (verbosity, annotations);
}

fn settings() -> (Verbosity, Stream) {
    *SETTINGS.read().unwrap_or_else(PoisonError::into_inner)
}

pub(crate) fn verbosity() -> Verbosity {
    settings().0
}

/// Prints a result, which the caller has already escaped. A closed pipe, as with `head`, isn't an error.
pub(crate) fn print(text: &str) -> Result<()> {
    let mut stdout = io::stdout().lock();
    match stdout.write_all(text.as_bytes()).and_then(|()| stdout.flush()) {
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
        result => result.context("can't write to standard output"),
    }
}

/// Writes a result to the file that the user named, or else prints it.
pub(crate) fn deliver(destination: Option<&Destination>, text: &str) -> Result<()> {
    match destination {
        Some(destination) => Ok(destination.write(text)?),
        None => print(text),
    }
}

/// Prints a result that is plain lines.
pub(crate) fn print_lines(lines: impl IntoIterator<Item = impl AsRef<str>>) -> Result<()> {
    print(&lines_of(lines))
}

/// Joins lines into one text, and escapes their control characters.
pub(crate) fn lines_of(lines: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    let mut text = String::new();
    for line in lines {
        text += &printable(line.as_ref());
        text.push('\n');
    }
    text
}

/// Prints a unified diff as a result.
pub(crate) fn print_diff(diff: &str) -> Result<()> {
    let is_coloured = AutoStream::auto(io::stdout()).current_choice() == ColorChoice::AlwaysAnsi;
    let mut text = String::new();
    for line in diff.lines() {
        let style = match line.bytes().next() {
            Some(b'+') if is_coloured => AnsiColor::Green.on_default(),
            Some(b'-') if is_coloured => AnsiColor::Red.on_default(),
            _ => Style::new(),
        };
        writeln!(text, "{style}{}{style:#}", printable(line))?;
    }
    print(&github::without_commands(text))
}

/// Indented JSON, with a line end.
pub(crate) fn json(value: &impl Serialize) -> Result<String> {
    Ok(format!("{}\n", escape_controls(&serde_json::to_string_pretty(value)?)))
}

/// JSON on one line, with a line end.
#[cfg(feature = "full")]
pub(crate) fn json_line(value: &impl Serialize) -> Result<String> {
    Ok(format!("{}\n", escape_controls(&serde_json::to_string(value)?)))
}

/// Prints one line of progress.
pub(crate) fn status(line: impl Display) {
    report(&Diagnostic::progress(line));
}

/// Prints one line of progress, but only with `-v`.
pub(crate) fn detail(line: impl Display) {
    if verbosity() == Verbosity::Verbose {
        status(line);
    }
}

/// Prints a diagnostic with its line of source and its remedy. Under GitHub Actions, it also marks that line.
pub(crate) fn report(diagnostic: &Diagnostic) {
    let (verbosity, annotations) = settings();
    if verbosity == Verbosity::Quiet && diagnostic.severity() < Severity::Warning {
        return;
    }

    // If this fails, there is nowhere left to say so.
    let _ = anstream::stderr().write_all(github::without_commands_if_needed(render(diagnostic)).as_bytes());
    let _ = match (github::annotation(diagnostic), annotations) {
        (Some(annotation), Stream::Output) => io::stdout().write_all(annotation.as_bytes()),
        (Some(annotation), Stream::Error) => io::stderr().write_all(annotation.as_bytes()),
        (None, _) => Ok(()),
    };
}

/// Prints the last lines of another program, below the diagnostic that says it failed.
#[cfg(feature = "bench")]
pub(crate) fn quote(lines: &[String]) {
    let quoted = lines_of(lines.iter().map(|line| format!("  | {line}")));
    let _ = io::stderr().write_all(github::without_commands_if_needed(quoted).as_bytes());
}

/// Asks a question on the terminal, and returns the answer unless the input has ended.
#[cfg(feature = "full")]
pub(crate) fn ask(question: &str) -> Result<Option<String>> {
    write!(io::stderr(), "{question} ")?;
    let mut answer = String::new();
    let length = io::stdin().read_line(&mut answer)?;
    Ok(if length > 0 { Some(answer.trim().to_owned()) } else { None })
}

/// Whether a person is watching, so that progress can be a bar and questions can be asked.
#[cfg(feature = "bench")]
pub(crate) fn is_interactive() -> bool {
    verbosity() != Verbosity::Quiet && io::IsTerminal::is_terminal(&io::stderr())
}

fn render(diagnostic: &Diagnostic) -> String {
    let (label, colour) = match (diagnostic.severity(), diagnostic.kind()) {
        (Severity::Progress, _) => return format!("{}\n", diagnostic.headline()),
        (_, Kind::Stale) => ("stale", AnsiColor::Yellow),
        (_, Kind::Denied) => ("denied", AnsiColor::Red),
        (Severity::Note, _) => ("note", AnsiColor::Cyan),
        (Severity::Warning, _) => ("warning", AnsiColor::Yellow),
        (Severity::Error, _) => ("error", AnsiColor::Red),
    };

    let style = colour.on_default().bold();
    let mut text = format!("{style}{label}{style:#}: {}\n", diagnostic.headline());

    // A stale file is shown by its diff instead of an excerpt.
    if diagnostic.kind() != Kind::Stale
        && let Some(line) = diagnostic.line()
        && let Some(excerpt) = diagnostic.clone().with_excerpt().excerpt()
        && !excerpt.text.trim().is_empty()
    {
        let _ = writeln!(text, "{}", snippet(excerpt, line, diagnostic.severity()));
    }

    if let Some(remedy) = diagnostic.remedy() {
        let _ = writeln!(text, "  help: {}", printable(remedy));
    }
    text
}

/// A line of source, with the part at fault underlined. The renderer shortens a long one.
fn snippet(Excerpt { text, span }: &Excerpt, line: usize, severity: Severity) -> String {
    let start = printable(&text[..span.start]).len();
    let end = printable(&text[..span.end]).len();
    let source = Snippet::source(printable(text))
        .line_start(line)
        .annotation(AnnotationKind::Primary.span(start..end));
    let level = if severity == Severity::Error { Level::ERROR } else { Level::WARNING };
    Renderer::styled().render(&[Group::with_level(level).element(source)])
}
