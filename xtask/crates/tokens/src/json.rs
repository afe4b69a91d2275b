//! A row as a JSON value that keeps its keys in order and borrows its strings.

mod python;

use std::borrow::Cow;
use std::fmt;
use std::sync::LazyLock;

use minijinja::Value;
use regex::Regex;
use serde::de::{self, Deserialize, Deserializer, MapAccess, SeqAccess};

#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Json<'a> {
    Null,
    Bool(bool),
    Integer(i128),
    Float(f64),
    Text(Cow<'a, str>),
    List(Vec<Self>),
    Object(Vec<(Cow<'a, str>, Self)>),
}

impl<'a> Json<'a> {
    /// Parses as Python does, which also takes the `NaN` and `Infinity` that pandas writes, and half a surrogate pair.
    pub(crate) fn parse(text: &'a str) -> Result<Self, serde_json::Error> {
        match serde_json::from_str(text) {
            Err(_) if ["NaN", "Infinity", "\\ud", "\\uD"].iter().any(|part| text.contains(part)) => {
                serde_json::from_str::<Json<'_>>(&repaired(text)).map(Json::into_owned)
            }
            result => result,
        }
    }

    pub(crate) fn into_owned<'b>(self) -> Json<'b> {
        let owned = |text: Cow<'_, str>| Cow::Owned(text.into_owned());
        match self {
            Self::Null => Json::Null,
            Self::Bool(flag) => Json::Bool(flag),
            Self::Integer(number) => Json::Integer(number),
            Self::Float(number) => Json::Float(number),
            Self::Text(text) => Json::Text(owned(text)),
            Self::List(items) => Json::List(items.into_iter().map(Self::into_owned).collect()),
            Self::Object(fields) => Json::Object(
                fields.into_iter().map(|(key, value)| (owned(key), value.into_owned())).collect(),
            ),
        }
    }

    /// An object's value for a key, unless it is null. If the key appears twice, the last value wins.
    pub(crate) fn get(&self, key: &str) -> Option<&Self> {
        let Self::Object(fields) = self else { return None };
        match fields.iter().rfind(|(name, _)| name == key)? {
            (_, Self::Null) => None,
            (_, value) => Some(value),
        }
    }

    pub(crate) fn text(&self) -> Option<&str> {
        if let Self::Text(text) = self { Some(text) } else { None }
    }

    /// A placeholder for a value such as an image, which is never counted but mustn't look absent.
    pub(crate) fn opaque() -> Self {
        Self::List(vec![Self::Null])
    }

    /// Roughly its bytes as a text.
    pub(crate) fn size(&self) -> usize {
        1 + match self {
            Self::Text(text) => text.len(),
            Self::List(items) => items.iter().map(Self::size).sum(),
            Self::Object(fields) => fields.iter().map(|(_, value)| value.size()).sum(),
            _ => 0,
        }
    }

    /// What it is, for an error.
    pub(crate) fn kind(&self) -> &'static str {
        match self {
            Self::Null => "null",
            Self::Bool(_) => "a boolean",
            Self::Integer(_) | Self::Float(_) => "a number",
            Self::Text(_) => "text",
            Self::List(_) => "a list",
            Self::Object(_) => "an object",
        }
    }

    /// Whether Python takes it for true.
    pub(crate) fn is_true(&self) -> bool {
        match self {
            Self::Null => false,
            Self::Bool(flag) => *flag,
            Self::Integer(number) => *number != 0,
            Self::Float(number) => *number != 0.0,
            Self::Text(text) => !text.is_empty(),
            Self::List(items) => !items.is_empty(),
            Self::Object(fields) => !fields.is_empty(),
        }
    }

    /// The value as a template sees it.
    pub(crate) fn to_value(&self) -> Value {
        match self {
            Self::Null => ().into(),
            Self::Bool(flag) => (*flag).into(),
            Self::Integer(number) => i64::try_from(*number).map_or_else(|_| (*number).into(), Value::from),
            Self::Float(number) => (*number).into(),
            Self::Text(text) => (&**text).into(),
            Self::List(items) => items.iter().map(Self::to_value).collect::<Vec<_>>().into(),
            Self::Object(fields) => {
                Value::from_pairs(fields.iter().map(|(key, value)| (&**key, value.to_value())))
            }
        }
    }
}

/// Makes what Python accepts valid JSON: half a surrogate pair becomes U+FFFD, and `NaN` or `Infinity` becomes
/// `null`, since pandas writes `NaN` for a missing value.
fn repaired(text: &str) -> Cow<'_, str> {
    static STRING_OR_WORD: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r#"("(?:[^"\\]|\\.)*")|NaN|-?Infinity"#).expect("the pattern is valid"));
    static ESCAPE: LazyLock<Regex> = LazyLock::new(|| {
        let pair = r"\\u[dD][89abAB]..\\u[dD][c-fC-F]..";
        Regex::new(&format!(r"{pair}|(\\u[dD][89a-fA-F]..)|\\.")).expect("the pattern is valid")
    });

    let repair_escape = |found: &regex::Captures<'_>| {
        let is_lone_surrogate = found.get(1).is_some();
        if is_lone_surrogate { "\u{FFFD}".to_owned() } else { found[0].to_owned() }
    };
    STRING_OR_WORD.replace_all(text, |found: &regex::Captures<'_>| match found.get(1) {
        Some(string) => ESCAPE.replace_all(string.as_str(), repair_escape).into_owned(),
        None => "null".to_owned(),
    })
}

impl<'de: 'a, 'a> Deserialize<'de> for Json<'a> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(Visitor).map(|value: Json<'de>| -> Self { value })
    }
}

struct Visitor;

impl<'de> de::Visitor<'de> for Visitor {
    type Value = Json<'de>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("JSON")
    }

    fn visit_unit<E>(self) -> Result<Json<'de>, E> {
        Ok(Json::Null)
    }

    fn visit_bool<E>(self, flag: bool) -> Result<Json<'de>, E> {
        Ok(Json::Bool(flag))
    }

    fn visit_i64<E>(self, number: i64) -> Result<Json<'de>, E> {
        Ok(Json::Integer(number.into()))
    }

    fn visit_u64<E>(self, number: u64) -> Result<Json<'de>, E> {
        Ok(Json::Integer(number.into()))
    }

    fn visit_f64<E>(self, number: f64) -> Result<Json<'de>, E> {
        Ok(Json::Float(number))
    }

    fn visit_borrowed_str<E>(self, text: &'de str) -> Result<Json<'de>, E> {
        Ok(Json::Text(text.into()))
    }

    fn visit_str<E>(self, text: &str) -> Result<Json<'de>, E> {
        Ok(Json::Text(text.to_owned().into()))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Json<'de>, A::Error> {
        std::iter::from_fn(|| items.next_element().transpose()).collect::<Result<_, _>>().map(Json::List)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<Json<'de>, A::Error> {
        let mut fields = Vec::new();
        while let Some((Json::Text(key), value)) = entries.next_entry()? {
            fields.push((key, value));
        }
        Ok(Json::Object(fields))
    }
}
