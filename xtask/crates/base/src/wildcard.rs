//! Patterns for names, in which only `*` and `?` have a meaning.

use glob::Pattern;
use serde::Deserialize;

/// A name in which `*` is any text, `/` included, and `?` is one character.
#[derive(Debug, Clone, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema), schemars(with = "String", inline))]
#[serde(from = "String")]
pub struct Wildcard {
    text: String,
    /// A plain name needs none.
    pattern: Option<Pattern>,
}

impl Wildcard {
    /// Any text is a valid pattern.
    pub fn new(text: &str) -> Self {
        let mut glob = String::new();
        for character in text.chars() {
            match character {
                // Names of metrics and operators have brackets, which a glob would take for a class.
                '[' | ']' => glob.extend(['[', character, ']']),
                '*' if glob.ends_with('*') => {}
                _ => glob.push(character),
            }
        }
        let pattern = if text.contains(['*', '?']) { Pattern::new(&glob).ok() } else { None };
        Self { text: text.to_owned(), pattern }
    }

    /// The pattern as it was written.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// Whether it matches only its own text.
    pub fn is_plain(&self) -> bool {
        self.pattern.is_none()
    }

    /// Whether it matches the whole of a name.
    pub fn matches(&self, name: &str) -> bool {
        match &self.pattern {
            Some(_) if self.text == "*" => true,
            Some(pattern) => self.has_same_ends(name) && pattern.matches(name),
            None => self.text == name,
        }
    }

    /// Most names differ from a pattern in their first or last byte, which is much quicker to see than to match.
    fn has_same_ends(&self, name: &str) -> bool {
        let fits =
            |wanted: Option<&u8>, found: Option<&u8>| matches!(wanted, Some(b'*' | b'?')) || wanted == found;
        let text = self.text.as_bytes();
        let name = name.as_bytes();
        fits(text.first(), name.first()) && fits(text.last(), name.last())
    }

    /// Whether any of some patterns matches a name.
    pub fn any(patterns: &[Self], name: &str) -> bool {
        patterns.iter().any(|pattern| pattern.matches(name))
    }
}

impl From<String> for Wildcard {
    fn from(text: String) -> Self {
        Self::new(&text)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_stars_and_question_marks_are_special() {
        let cases = [
            ("src/*", "src/ops/conv.rs", true),
            ("a**b", "a/x/b", true),
            ("Conv?d", "Convéd", true),
            ("Conv?d", "Convd", false),
            ("item[0]*", "item[0]//bytes", true),
            ("item[0]*", "item0", false),
            ("{a,b}*", "a", false),
        ];
        for (pattern, name, expected) in cases {
            assert_eq!(Wildcard::new(pattern).matches(name), expected, "{pattern} on {name}");
        }
    }
}
