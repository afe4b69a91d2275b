//! TOML input whose errors name the line and suggest the key that was meant.

#[cfg(feature = "schema")]
mod schema;
mod values;

use std::fmt;
use std::path::{Path, PathBuf};

use serde::de::DeserializeOwned;
use toml_writer::{ToTomlValue, TomlStringBuilder};

#[cfg(feature = "schema")]
pub use schema::schema_of;
pub use values::{OneOrMany, Spanned, TextOrTable};

use crate::{Error, Result, causes, paths, text};

/// A TOML text and its name, kept so that later checks can point into it.
#[derive(Debug, Clone)]
pub struct TomlFile {
    path: PathBuf,
    text: String,
    line_starts: Vec<usize>,
}

impl TomlFile {
    /// Reads a file.
    ///
    /// # Errors
    /// When the file isn't readable text.
    pub fn read(path: &Path) -> Result<Self> {
        Ok(Self::new(path, text::read(path)?))
    }

    /// Takes a text that errors will call `path`.
    pub fn new(path: impl Into<PathBuf>, text: String) -> Self {
        let line_starts = std::iter::once(0).chain(text.match_indices('\n').map(|(at, _)| at + 1)).collect();
        Self { path: path.into(), text, line_starts }
    }

    /// The file's name.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// A path that the file gives, which starts from its folder.
    pub fn resolve(&self, path: impl AsRef<Path>) -> PathBuf {
        paths::clean(&paths::folder(&self.path).join(path))
    }

    /// Deserializes the whole file.
    ///
    /// # Errors
    /// When the text isn't TOML, or doesn't have the keys and types of `T`.
    pub fn parse<T: DeserializeOwned>(&self) -> Result<T> {
        toml::from_str(&self.text).map_err(|error| {
            let Some(span) = error.span() else { return explain(error.message(), "").in_file(&self.path) };
            let line = self.text.lines().nth(self.line_at(span.start) - 1).unwrap_or_default();
            let written =
                self.text.get(span.clone()).and_then(|text| text.lines().next()).unwrap_or_default();

            let explained = if line.starts_with("<<<<<<< ") {
                Error::new("a merge conflict starts here").help("keep one side of it")
            } else {
                explain(error.message(), written)
            };
            explained.at_span(&self.path, &self.text, span)
        })
    }

    /// Refuses a file of a later format before its new keys are reported as mistakes.
    ///
    /// # Errors
    /// When the `version` key is above `newest`.
    pub fn check_version(&self, newest: u32) -> Result<()> {
        #[derive(serde::Deserialize)]
        struct Header {
            version: Option<Spanned<u32>>,
        }

        match self.parse::<Header>()?.version {
            Some(version) if !(1..=newest).contains(version.get_ref()) => {
                let error = causes::unknown_version(*version.get_ref(), newest);
                Err(error.at(&self.path, self.line(&version)).help("upgrade opsheet, or correct `version`"))
            }
            _ => Ok(()),
        }
    }

    /// A value's line.
    pub fn line<T>(&self, value: &Spanned<T>) -> usize {
        self.line_at(value.span().start)
    }

    /// `file:line` of a value, for a remedy to point to.
    pub fn place<T>(&self, value: &Spanned<T>) -> String {
        format!("{}:{}", self.path.display(), self.line(value))
    }

    /// An error at a value's line.
    pub fn error<T>(&self, value: &Spanned<T>, cause: impl fmt::Display) -> Error {
        self.locate(value, Error::new(cause))
    }

    /// Puts an error at a value's line, unless it has a place.
    pub fn locate<T>(&self, value: &Spanned<T>, error: Error) -> Error {
        if error.file().is_some() { error } else { error.at_span(&self.path, &self.text, value.span()) }
    }

    fn line_at(&self, offset: usize) -> usize {
        self.line_starts.partition_point(|&start| start <= offset)
    }
}

/// A TOML string.
pub fn quoted(text: &str) -> String {
    text::escape_controls(&TomlStringBuilder::new(text).as_basic().to_toml_value()).into_owned()
}

/// A TOML list of strings, on one line.
pub fn quoted_list(texts: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    let items: Vec<_> = texts.into_iter().map(|text| quoted(text.as_ref())).collect();
    format!("[{}]", items.join(", "))
}

/// Rewords serde's `message` about the text `written` for a user.
///
/// Serde's errors have no kinds, but its traits fix their texts. An unknown name always gives "unknown field `a`,
/// expected one of `b`, `c`".
pub fn explain(message: &str, written: &str) -> Error {
    for (prefix, noun) in [("unknown field `", "key"), ("unknown variant `", "value")] {
        let Some(rest) = message.strip_prefix(prefix) else { continue };
        let Some((typed, expected)) = rest.rsplit_once("`, expected") else { continue };

        let known: Vec<_> = expected.split('`').skip(1).step_by(2).collect();
        let hint = if noun == "key" { "; a top-level key belongs above the first table" } else { "" };
        return Error::new(format_args!("unknown {noun} `{typed}`"))
            .help(format_args!("the {noun}s here are {}{hint}", known.join(", ")))
            .suggest(typed, known);
    }

    let one_line = message.trim().replace('\n', "; ");
    let error =
        Error::new(one_line.replace("missing field", "missing key").replace("a nonzero u16", "1 to 65535"));
    if message.starts_with("invalid type: map, expected a sequence") && written.starts_with('[') {
        error.help(format_args!("a table that can repeat is written in double brackets, as `[{written}]`"))
    } else {
        error
    }
}
