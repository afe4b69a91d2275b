//! TOML input whose errors name the line and suggest the key that was meant.

use std::fmt;
use std::marker::PhantomData;
use std::ops::Deref;
use std::path::{Path, PathBuf};

use serde::de::value::{MapAccessDeserializer, SeqAccessDeserializer};
use serde::de::{self, Deserialize, DeserializeOwned, Deserializer, IntoDeserializer};
use toml::Spanned;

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
            let written = error.span().and_then(|span| self.text.get(span)).unwrap_or_default();
            let explained = explain(error.message(), written.lines().next().unwrap_or_default());
            if let Some(at) = error.span().map(|span| self.line_at(span.start))
                && self.text.lines().nth(at - 1).is_some_and(|line| line.starts_with("<<<<<<< "))
            {
                return Error::new("a merge conflict starts here")
                    .at(&self.path, at)
                    .help("keep one side of it");
            }
            match error.span() {
                Some(span) => explained.at(&self.path, self.line_at(span.start)),
                None => explained.in_file(&self.path),
            }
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

    /// The line on which a value stands.
    pub fn line<T>(&self, value: &Spanned<T>) -> usize {
        self.line_at(value.span().start)
    }

    /// `file:line` of a value, for a remedy to point to.
    pub fn place<T>(&self, value: &Spanned<T>) -> String {
        format!("{}:{}", self.path.display(), self.line(value))
    }

    /// An error at a value's line.
    pub fn error<T>(&self, value: &Spanned<T>, cause: impl fmt::Display) -> Error {
        Error::new(cause).at(&self.path, self.line(value))
    }

    fn line_at(&self, offset: usize) -> usize {
        self.line_starts.partition_point(|&start| start <= offset)
    }
}

/// A TOML string.
pub fn quoted(text: &str) -> String {
    let escaped = text.chars().map(|character| match character {
        '"' | '\\' => format!("\\{character}"),
        _ if text::is_control(character) => format!("\\u{:04X}", u32::from(character)),
        _ => character.to_string(),
    });
    format!("\"{}\"", escaped.collect::<String>())
}

/// A TOML list of strings, on one line.
pub fn quoted_list(texts: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    let items: Vec<_> = texts.into_iter().map(|text| quoted(text.as_ref())).collect();
    format!("[{}]", items.join(", "))
}

/// Serde's `message` about what is `written`, in a user's words. It reports an unknown name as "unknown field `a`,
/// expected one of `b`, `c`".
pub fn explain(message: &str, written: &str) -> Error {
    for (prefix, noun) in [("unknown field `", "key"), ("unknown variant `", "value")] {
        if let Some((typed, expected)) =
            message.strip_prefix(prefix).and_then(|rest| rest.rsplit_once("`, expected"))
        {
            let known: Vec<_> = expected.split('`').skip(1).step_by(2).collect();
            return Error::new(format_args!("unknown {noun} `{typed}`"))
                .help(format_args!(
                    "the {noun}s here are {}{}",
                    known.join(", "),
                    if noun == "key" { "; a top-level key stands above the first table" } else { "" }
                ))
                .suggest(typed, known);
        }
    }
    let error = Error::new(
        message
            .trim()
            .replace('\n', "; ")
            .replace("missing field", "missing key")
            .replace("a nonzero u16", "1 to 65535"),
    );
    if message.starts_with("invalid type: map, expected a sequence") && written.starts_with('[') {
        error.help(format_args!("a table that can repeat is written in double brackets, as `[{written}]`"))
    } else {
        error
    }
}

/// A list that may be written as its only item: `"a"` for `["a"]`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct OneOrMany<T>(pub Vec<T>);

impl<T> Default for OneOrMany<T> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<T> Deref for OneOrMany<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        &self.0
    }
}

impl<'de, T: Deserialize<'de>> Deserialize<'de> for OneOrMany<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        // An untagged enum would replace the item's own error, and its line, with "no variant matched".
        struct Visitor<T>(PhantomData<T>);

        impl<'de, T: Deserialize<'de>> de::Visitor<'de> for Visitor<T> {
            type Value = Vec<T>;

            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("a list, or one of its items")
            }

            fn visit_str<E: de::Error>(self, one: &str) -> Result<Vec<T>, E> {
                Ok(vec![T::deserialize(one.into_deserializer())?])
            }

            fn visit_map<A: de::MapAccess<'de>>(self, one: A) -> Result<Vec<T>, A::Error> {
                Ok(vec![T::deserialize(MapAccessDeserializer::new(one))?])
            }

            fn visit_seq<A: de::SeqAccess<'de>>(self, many: A) -> Result<Vec<T>, A::Error> {
                Vec::deserialize(SeqAccessDeserializer::new(many))
            }
        }

        deserializer.deserialize_any(Visitor(PhantomData)).map(Self)
    }
}

/// A table that may be written as its main value alone: `"a"` for `{ name = "a" }`.
#[derive(Debug, Clone)]
pub struct TextOrTable<T>(pub T);

impl<'de, T: Deserialize<'de> + for<'t> From<&'t str>> Deserialize<'de> for TextOrTable<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Visitor<T>(PhantomData<T>);

        impl<'de, T: Deserialize<'de> + for<'t> From<&'t str>> de::Visitor<'de> for Visitor<T> {
            type Value = T;

            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("a string or a table")
            }

            fn visit_str<E: de::Error>(self, text: &str) -> Result<T, E> {
                Ok(text.into())
            }

            fn visit_map<A: de::MapAccess<'de>>(self, table: A) -> Result<T, A::Error> {
                T::deserialize(MapAccessDeserializer::new(table))
            }
        }

        deserializer.deserialize_any(Visitor(PhantomData)).map(Self)
    }
}
