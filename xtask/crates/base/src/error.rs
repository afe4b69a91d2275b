//! The one error type of the library crates: a place, a cause and a remedy.

use std::fmt;
use std::path::{Path, PathBuf};

use crate::text::{nearest, printable};

/// The result of anything that reads a user's input.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Input that can't be used. It displays as `file:line: cause`, with the remedy on a second line.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Error(Box<Details>);

#[derive(Debug, Clone, Default, PartialEq, Eq)]
struct Details {
    file: Option<PathBuf>,
    line: Option<usize>,
    cause: String,
    help: Option<String>,
}

impl Error {
    /// An error that has no place yet.
    pub fn new(cause: impl fmt::Display) -> Self {
        Self(Box::new(Details { cause: cause.to_string(), ..Details::default() }))
    }

    /// Names the file at fault.
    #[must_use]
    pub fn in_file(mut self, file: impl AsRef<Path>) -> Self {
        let file = file.as_ref();
        self.0.file = Some(
            file.strip_prefix(".")
                .ok()
                .filter(|rest| rest.iter().next().is_some())
                .unwrap_or(file)
                .to_owned(),
        );
        self
    }

    /// Names the file at fault and the line in it, counted from 1.
    #[must_use]
    pub fn at(mut self, file: impl AsRef<Path>, line: usize) -> Self {
        self.0.line = Some(line);
        self.in_file(file)
    }

    /// Adds the remedy.
    #[must_use]
    pub fn help(mut self, remedy: impl fmt::Display) -> Self {
        self.0.help = Some(remedy.to_string());
        self
    }

    /// Makes the remedy the candidate that `typed` most likely meant, if any is near.
    #[must_use]
    pub fn suggest<'a>(self, typed: &str, candidates: impl IntoIterator<Item = &'a str>) -> Self {
        match nearest(typed, candidates) {
            Some(meant) => self.help(format_args!("did you mean `{meant}`?")),
            None => self,
        }
    }

    /// Rewrites what is wrong.
    #[must_use]
    pub fn map_cause(mut self, rewrite: impl FnOnce(&str) -> String) -> Self {
        self.0.cause = rewrite(&self.0.cause);
        self
    }

    /// What to do about it.
    pub fn remedy(&self) -> Option<&str> {
        self.0.help.as_deref()
    }

    /// What is wrong, without its place and remedy.
    pub fn cause(&self) -> &str {
        &self.0.cause
    }

    /// The file at fault.
    pub fn file(&self) -> Option<&Path> {
        self.0.file.as_deref()
    }

    /// The line at fault, counted from 1.
    pub fn line(&self) -> Option<usize> {
        self.0.line
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Details { file, line, cause, help } = &*self.0;
        if let Some(file) = file {
            write!(f, "{}:", printable(&file.to_string_lossy()))?;
            if let Some(line) = line {
                write!(f, "{line}:")?;
            }
            f.write_str(" ")?;
        }
        f.write_str(&printable(cause))?;
        if let Some(help) = help {
            write!(f, "\n  help: {}", printable(help))?;
        }
        Ok(())
    }
}

impl std::error::Error for Error {}
