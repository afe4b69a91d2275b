//! The one type for all that opsheet has to say about its input: a severity, a kind, a place and a remedy.

use std::fmt;
use std::ops::Range;
use std::path::{Path, PathBuf};

use crate::display::{line_at, nearest, printable};

/// A diagnostic that ends the work.
pub type Error = Diagnostic;

/// The result of anything that reads a user's input.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// An error, a warning or a note. It displays as `file:line: cause`, with the remedy on a second line.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Diagnostic(Box<Details>);

#[derive(Debug, Clone, Default, PartialEq, Eq)]
struct Details {
    severity: Severity,
    kind: Kind,
    /// What was being read, outermost first.
    context: Vec<String>,
    file: Option<PathBuf>,
    line: Option<usize>,
    excerpt: Option<Excerpt>,
    cause: String,
    remedy: Option<String>,
}

/// How much a diagnostic matters, from least to most.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Severity {
    /// It reports what the work has done so far.
    Progress,
    /// The result is right, and this may help to read it.
    Note,
    /// The result lacks something, or may mislead.
    Warning,
    /// The command fails.
    #[default]
    Error,
}

/// What a diagnostic is about. Code tests this, and never the wording.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Kind {
    /// Anything that no code needs to tell apart.
    #[default]
    Other,
    /// A name is unknown, and close to a known one.
    Misspelled,
    /// A file's bytes aren't text in a supported encoding.
    Encoding,
    /// A file ends too early.
    Truncated,
    /// A file is empty, or isn't of the expected sort at all.
    WrongFormat,
    /// Something that the work needs isn't available on this machine.
    Unavailable,
    /// Writing a file would replace someone else's work.
    Foreign,
    /// A generated file or a stored figure no longer matches its inputs.
    Stale,
    /// A gate refuses a change.
    Denied,
}

/// The line of source that a diagnostic is about.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Excerpt {
    /// The line, without its end.
    pub text: String,
    /// The bytes of it that are at fault.
    pub span: Range<usize>,
}

impl Diagnostic {
    /// An error that has no place yet.
    pub fn new(cause: impl fmt::Display) -> Self {
        Self(Box::new(Details { cause: cause.to_string(), ..Details::default() }))
    }

    /// A warning that has no place yet.
    pub fn warning(cause: impl fmt::Display) -> Self {
        Self::new(cause).with_severity(Severity::Warning)
    }

    /// A note that has no place yet.
    pub fn note(cause: impl fmt::Display) -> Self {
        Self::new(cause).with_severity(Severity::Note)
    }

    /// A line of progress.
    pub fn progress(line: impl fmt::Display) -> Self {
        Self::new(line).with_severity(Severity::Progress)
    }

    /// Changes how much it matters.
    #[must_use]
    pub fn with_severity(mut self, severity: Severity) -> Self {
        self.0.severity = severity;
        self
    }

    /// Makes an error a warning, for a command that goes on all the same.
    #[must_use]
    pub fn at_most_warning(self) -> Self {
        let severity = self.severity().min(Severity::Warning);
        self.with_severity(severity)
    }

    /// Says what it is about.
    #[must_use]
    pub fn with_kind(mut self, kind: Kind) -> Self {
        self.0.kind = kind;
        self
    }

    /// Names the file at fault.
    #[must_use]
    pub fn in_file(mut self, file: impl AsRef<Path>) -> Self {
        let file = file.as_ref();
        let shown = match file.strip_prefix(".") {
            Ok(rest) if !rest.as_os_str().is_empty() => rest,
            _ => file,
        };
        self.0.file = Some(shown.to_owned());
        self
    }

    /// Names the file at fault and the line in it, counted from 1.
    #[must_use]
    pub fn at(mut self, file: impl AsRef<Path>, line: usize) -> Self {
        self.0.line = Some(line);
        self.0.excerpt = None;
        self.in_file(file)
    }

    /// Names the bytes of a file's text that are at fault. Only their first line is kept.
    #[must_use]
    pub fn at_span(self, file: impl AsRef<Path>, source: &str, span: Range<usize>) -> Self {
        let start = source.floor_char_boundary(span.start);
        let line_start = source[..start].rfind('\n').map_or(0, |end| end + 1);
        let line = source[line_start..].split('\n').next().unwrap_or_default();
        let end = line.floor_char_boundary(span.end.max(start) - line_start);

        let mut placed = self.at(file, line_at(source, start));
        placed.0.excerpt = Some(Excerpt { text: line.to_owned(), span: start - line_start..end });
        placed
    }

    pub(crate) fn set_excerpt(&mut self, excerpt: Excerpt) {
        self.0.excerpt = Some(excerpt);
    }

    /// Says what was being read, as in ``at `v1.2` ``.
    #[must_use]
    pub fn context(mut self, context: impl fmt::Display) -> Self {
        self.0.context.insert(0, context.to_string());
        self
    }

    /// Adds the remedy.
    #[must_use]
    pub fn help(mut self, remedy: impl fmt::Display) -> Self {
        self.0.remedy = Some(remedy.to_string());
        self
    }

    /// Makes the remedy the candidate that `typed` most likely meant, if any is near.
    #[must_use]
    pub fn suggest<'a>(self, typed: &str, candidates: impl IntoIterator<Item = &'a str>) -> Self {
        match nearest(typed, candidates) {
            Some(meant) => self.with_kind(Kind::Misspelled).help(format_args!("did you mean `{meant}`?")),
            None => self,
        }
    }

    /// Rewrites what is wrong.
    #[must_use]
    pub fn map_cause(mut self, rewrite: impl FnOnce(&str) -> String) -> Self {
        self.0.cause = rewrite(&self.0.cause);
        self
    }

    /// How much it matters.
    pub fn severity(&self) -> Severity {
        self.0.severity
    }

    /// What it is about.
    pub fn kind(&self) -> Kind {
        self.0.kind
    }

    /// What is wrong, without its place and remedy.
    pub fn cause(&self) -> &str {
        &self.0.cause
    }

    /// What to do about it.
    pub fn remedy(&self) -> Option<&str> {
        self.0.remedy.as_deref()
    }

    /// The file at fault.
    pub fn file(&self) -> Option<&Path> {
        self.0.file.as_deref()
    }

    /// The line at fault, counted from 1.
    pub fn line(&self) -> Option<usize> {
        self.0.line
    }

    /// The text of that line, if it has been read.
    pub fn excerpt(&self) -> Option<&Excerpt> {
        self.0.excerpt.as_ref()
    }

    /// The context, the place and the cause on one line, with control characters spelled out.
    pub fn headline(&self) -> String {
        let mut parts = self.0.context.clone();
        match (self.file(), self.line()) {
            (Some(file), Some(line)) => parts.push(format!("{}:{line}", file.display())),
            (Some(file), None) => parts.push(file.display().to_string()),
            (None, _) => {}
        }
        parts.push(self.0.cause.clone());
        printable(&parts.join(": ")).into_owned()
    }
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.headline())?;
        match self.remedy() {
            Some(remedy) => write!(f, "\n  help: {}", printable(remedy)),
            None => Ok(()),
        }
    }
}

impl std::error::Error for Diagnostic {}
