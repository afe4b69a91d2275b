//! Text with placeholders, such as `{0} must be {1}` or `ops::{name:snake}`.

use std::collections::HashMap;

use heck::{ToSnakeCase, ToUpperCamelCase};
use serde::Deserialize;

#[derive(Debug, Clone, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema), schemars(with = "String", inline))]
#[serde(try_from = "String")]
pub(crate) struct Template(Vec<Piece>);

#[derive(Debug, Clone)]
enum Piece {
    Text(String),
    /// `{a|b}` is the first of these that has a value.
    Placeholders(Vec<Placeholder>),
}

#[derive(Debug, Clone)]
pub(crate) struct Placeholder {
    pub(crate) name: String,
    pub(crate) style: Style,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Style {
    Plain,
    Snake,
    Camel,
    Lower,
    /// An argument's source.
    Code,
    /// The string literals inside an argument.
    Strings,
}

impl TryFrom<String> for Template {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let mut pieces = Vec::new();
        let mut rest = text.as_str();
        while let Some(offset) = rest.find(['{', '}']) {
            let (before, from_brace) = rest.split_at(offset);
            pieces.push(Piece::Text(before.to_owned()));
            if from_brace.starts_with("{{") || from_brace.starts_with("}}") {
                pieces.push(Piece::Text(from_brace[..1].to_owned()));
                rest = &from_brace[2..];
                continue;
            }

            let enclosed = from_brace.strip_prefix('{').and_then(|inside| inside.split_once('}'));
            let (inside, after) = enclosed
                .ok_or_else(|| format!("`{text}` has a brace without its pair; write a literal one twice"))?;
            pieces.push(Piece::Placeholders(inside.split('|').map(placeholder).collect::<Result<_, _>>()?));
            rest = after;
        }
        pieces.push(Piece::Text(rest.to_owned()));
        Ok(Self(pieces))
    }
}

fn placeholder(text: &str) -> Result<Placeholder, String> {
    let (name, style) = text.split_once(':').unwrap_or((text, ""));
    let style = match style.trim() {
        "" => Style::Plain,
        "snake" => Style::Snake,
        "camel" => Style::Camel,
        "lower" => Style::Lower,
        "code" => Style::Code,
        "strings" => Style::Strings,
        other => {
            return Err(format!(
                "unknown variant `{other}`, expected `snake`, `camel`, `lower`, `code`, `strings`"
            ));
        }
    };
    if name.trim().is_empty() {
        return Err("a placeholder needs a name or a number, as in `{0}`".into());
    }
    Ok(Placeholder { name: name.trim().to_owned(), style })
}

impl Template {
    pub(crate) fn placeholders(&self) -> impl Iterator<Item = &Placeholder> {
        self.0.iter().flat_map(|piece| match piece {
            Piece::Text(_) => &[][..],
            Piece::Placeholders(choices) => choices,
        })
    }

    /// The text, if a rule's pattern has captured a value for each placeholder.
    pub(crate) fn fill_from(&self, captures: &HashMap<String, String>) -> Option<String> {
        self.fill(|placeholder| captures.get(&placeholder.name).cloned()).ok()
    }

    /// The text, or the name of a placeholder that has no value.
    pub(crate) fn fill(&self, mut value: impl FnMut(&Placeholder) -> Option<String>) -> Result<String, &str> {
        let mut filled = |placeholder: &Placeholder| {
            value(placeholder).map(|text| match placeholder.style {
                Style::Snake => text.to_snake_case(),
                Style::Camel => text.to_upper_camel_case(),
                Style::Lower => text.to_lowercase(),
                Style::Plain | Style::Code | Style::Strings => text,
            })
        };

        let pieces = self.0.iter().map(|piece| match piece {
            Piece::Text(text) => Ok(text.clone()),
            Piece::Placeholders(choices) => {
                choices.iter().find_map(&mut filled).ok_or(choices[0].name.as_str())
            }
        });
        pieces.collect()
    }
}
