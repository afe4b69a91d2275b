//! In Python's Jinja, text that is added to a `safe` string gets HTML's escapes. minijinja's `+` can't be changed, so such
//! a string is put between two marks, and the text around them is escaped when it is printed.

use std::borrow::Cow;
use std::sync::LazyLock;

use minijinja::Value;
use regex::Regex;

/// Noncharacters, which no real text holds.
const START: char = '\u{FDD0}';
const END: char = '\u{FDD1}';

pub(super) const FILTER: &str = "opsheet_markup";

/// A template in which each `safe` in an expression with a `+` is [`FILTER`].
pub(super) fn marked(source: &str) -> String {
    static TAG: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"(?s)\{\{.*?\}\}|\{%.*?%\}").expect("the pattern is valid"));
    static SAFE: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"\|(?-u:\s)*safe(?-u:\b)").expect("the pattern is valid"));
    if !source.contains("safe") {
        return source.to_owned();
    }

    let mark = |tag: &regex::Captures<'_>| match &tag[0] {
        sum if sum.contains('+') => SAFE.replace_all(sum, format!("|{FILTER}")).into_owned(),
        other => other.to_owned(),
    };
    TAG.replace_all(source, mark).into_owned()
}

pub(super) fn filter(value: &Value) -> String {
    format!("{START}{}{END}", resolved(&crate::python::printed(value)))
}

/// A text without the marks, and with the escapes that they call for.
pub(super) fn resolved(text: &str) -> Cow<'_, str> {
    if text.is_ascii() || !text.contains(START) {
        return text.into();
    }

    let mut result = String::new();
    let mut is_safe = false;
    for character in text.chars() {
        match character {
            START | END => is_safe = character == START,
            '&' if !is_safe => result += "&amp;",
            '<' if !is_safe => result += "&lt;",
            '>' if !is_safe => result += "&gt;",
            '"' if !is_safe => result += "&#34;",
            '\'' if !is_safe => result += "&#39;",
            other => result.push(other),
        }
    }
    result.into()
}
