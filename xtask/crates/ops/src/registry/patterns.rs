//! The small languages inside a registry's strings. Each is parsed as the file is read, so a mistake gets its line.

use std::fmt;

use opsheet_base::{Wildcard, causes};
use serde::Deserialize;

use crate::Opsets;

/// Part of a path, such as `Error::unsupported`, `utils.check` or `Attrs::get_*|require`.
#[derive(Debug, Clone, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema), schemars(with = "String", inline))]
#[serde(try_from = "String")]
pub(crate) struct PathPattern(Vec<Vec<Wildcard>>);

impl TryFrom<String> for PathPattern {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let path = text.trim().trim_end_matches('!').trim_end_matches("()");
        let path = path.strip_prefix("crate::").unwrap_or(path).trim_start_matches('@').replace('.', "::");
        let segments = path.split("::");

        let is_name = |name: &str| {
            !name.is_empty()
                && name.chars().all(|character| character.is_alphanumeric() || "_*?".contains(character))
        };
        if !segments.clone().flat_map(|choices| choices.split('|')).all(is_name) {
            return Err(format!("`{text}` isn't a name or path, such as `module::Type::name`"));
        }
        Ok(Self(
            segments.map(|choices| choices.split('|').map(|name| name.to_owned().into()).collect()).collect(),
        ))
    }
}

impl PathPattern {
    /// Whether `path` ends with the pattern.
    pub(crate) fn ends(&self, path: &[String]) -> bool {
        path.len() >= self.0.len()
            && self.0.iter().rev().zip(path.iter().rev()).all(|(choices, name)| Wildcard::any(choices, name))
    }

    /// The choices for its last segment.
    pub(crate) fn last(&self) -> &[Wildcard] {
        self.0.last().map_or(&[], Vec::as_slice)
    }

    /// Whether the pattern names the item at `path`, or a module or type that holds it.
    pub(crate) fn holds(&self, path: &[String]) -> bool {
        (1..=path.len()).any(|end| self.ends(&path[..end]))
    }
}

impl fmt::Display for PathPattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let segment =
            |choices: &Vec<Wildcard>| choices.iter().map(Wildcard::text).collect::<Vec<_>>().join("|");
        f.write_str(&self.0.iter().map(segment).collect::<Vec<_>>().join("::"))
    }
}

/// What is called: `path::function`, `Enum::Variant`, `Struct`, `.method` or `receiver.method`.
#[derive(Debug, Clone, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema), schemars(with = "String", inline))]
#[serde(try_from = "String")]
pub(crate) enum CallPattern {
    Path(PathPattern),
    Method { receiver: Option<Wildcard>, name: PathPattern },
}

impl TryFrom<String> for CallPattern {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let Some((receiver, name)) = text.rsplit_once('.') else { return text.try_into().map(Self::Path) };
        let last_name = receiver.rsplit('.').next().unwrap_or(receiver).trim().trim_end_matches("()");
        let receiver = if last_name.is_empty() { None } else { Some(last_name.to_owned().into()) };
        Ok(Self::Method { receiver, name: name.to_owned().try_into()? })
    }
}

impl CallPattern {
    /// Whether a dotted name of Python ends with the pattern.
    #[cfg(feature = "python")]
    pub(crate) fn ends(&self, path: &[String]) -> bool {
        let receiver = if let Self::Method { receiver, .. } = self { receiver.as_ref() } else { None };
        self.path().ends(path)
            && receiver
                .is_none_or(|receiver| path.iter().rev().nth(1).is_some_and(|name| receiver.matches(name)))
    }

    pub(crate) fn path(&self) -> &PathPattern {
        let (Self::Path(path) | Self::Method { name: path, .. }) = self;
        path
    }
}

impl fmt::Display for CallPattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Path(path) => path.fmt(f),
            Self::Method { receiver, name } => {
                write!(f, "{}.{name}", receiver.as_ref().map_or("", Wildcard::text))
            }
        }
    }
}

/// A dotted path whose last name has a `*` where an operator's name goes, such as `package.Parser.convert_*`.
#[derive(Debug, Clone, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema), schemars(with = "String", inline))]
#[cfg_attr(not(feature = "python"), expect(dead_code))]
#[serde(try_from = "String")]
pub(crate) struct NamePattern {
    /// The module or class that has the names.
    pub(crate) owner: String,
    pub(crate) around: Affixes,
}

impl TryFrom<String> for NamePattern {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        if let Some((owner, last_name)) = text.rsplit_once('.')
            && !owner.contains('*')
            && let Some(around) = Affixes::of(last_name, "*")
        {
            return Ok(Self { owner: owner.to_owned(), around });
        }
        Err(format!("`{text}` needs one `*` in its last name, as in `package.ops.*`"))
    }
}

/// Where an opset appears in a name.
#[derive(Debug, Clone, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema), schemars(with = "String", inline))]
#[cfg_attr(not(feature = "python"), expect(dead_code))]
#[serde(try_from = "String")]
pub(crate) enum VersionPattern {
    /// In the names of a class's methods.
    Methods(Affixes),
    /// At the end of an operator's name, after this.
    Suffix(String),
}

impl TryFrom<String> for VersionPattern {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let found = match text.strip_prefix("{name}") {
            Some(rest) => rest.strip_suffix("{opset}").map(|between| Self::Suffix(between.to_owned())),
            None => Affixes::of(&text, "{opset}").map(Self::Methods),
        };
        found.ok_or_else(|| {
            format!("`{text}` is neither like `version_{{opset}}` nor like `{{name}}_{{opset}}`")
        })
    }
}

/// A prefix and a suffix around the variable part of a name, which is written as `*`.
#[derive(Debug, Clone, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema), schemars(with = "String", inline))]
#[serde(try_from = "String")]
pub(crate) struct Affixes(String, String);

impl TryFrom<String> for Affixes {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        Self::of(&text, "*").ok_or_else(|| format!("`{text}` needs one `*`, as in `*Node`"))
    }
}

impl Affixes {
    fn of(text: &str, hole: &str) -> Option<Self> {
        let (before, after) = text.split_once(hole)?;
        if after.contains(hole) {
            return None;
        }
        Some(Self(before.to_owned(), after.to_owned()))
    }

    /// The variable part of a name that has both the prefix and the suffix.
    #[cfg_attr(not(feature = "python"), expect(dead_code))]
    pub(crate) fn inside<'n>(&self, name: &'n str) -> Option<&'n str> {
        let inner = name.strip_prefix(&self.0)?.strip_suffix(&self.1)?;
        if inner.is_empty() { None } else { Some(inner) }
    }
}

/// A regular expression that is searched for in a message, whatever the case.
#[derive(Debug, Clone, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema), schemars(with = "String", inline))]
#[serde(try_from = "String")]
pub(crate) struct Regex(pub(crate) regex::Regex);

impl TryFrom<String> for Regex {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let built = regex::RegexBuilder::new(&text).case_insensitive(true).build();
        built.map(Self).map_err(|error| causes::regex(&text, &error))
    }
}

/// `13+`, `7-12`, `9`, or several of these.
#[derive(Debug, Clone, Copy, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema), schemars(with = "String", inline))]
#[serde(try_from = "toml::Value")]
pub(crate) struct OpsetRange(pub(crate) Opsets);

impl TryFrom<toml::Value> for OpsetRange {
    type Error = &'static str;

    fn try_from(value: toml::Value) -> Result<Self, Self::Error> {
        value
            .as_str()
            .and_then(Opsets::parse)
            .map(Self)
            .ok_or(r#"opsets are written as "13+", as "7-12", as "9" for that one alone, or as "1-5, 13+""#)
    }
}
