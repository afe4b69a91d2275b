//! Removes what a logger or a type of error puts before every message.

use std::sync::LazyLock;

use opsheet_engine::{NAME_MARK, has_words};
use regex_automata::meta::Regex;

use super::states_limit;
use crate::phrase;

/// A printed message without its colours or a start such as `[ERROR]`. A logger's `%s` becomes a placeholder.
pub(super) fn without_log_level(text: &str) -> String {
    static MARKUP: LazyLock<Regex> = LazyLock::new(|| {
        phrase::compile(
            r"^(\x1b\[[\d;]*m)*(\[(error|fatal|warning)\]:?|(error|fatal|warning):)|\x1b\[[\d;]*m",
        )
    });

    let text = text.replace("%s", "{value}").replace("%d", "{value}");
    if !text.contains(['[', ':']) {
        return text;
    }
    String::from_utf8_lossy(&phrase::replace_all(&MARKUP, text.as_bytes(), "")).into_owned()
}

/// A message without the words that its type of error puts before every message, as in "shape mismatch: ".
pub(super) fn without_heading(text: &str) -> &str {
    let text = after_ambiguous_heading(text).unwrap_or(text);
    let text = text
        .strip_prefix('[')
        .and_then(|rest| rest.strip_prefix(NAME_MARK)?.strip_prefix("] "))
        .unwrap_or(text);
    if let Some((_, found)) = text.split_once(", got ")
        && found.starts_with("only ")
    {
        return found;
    }

    let Some((heading, rest)) = text.split_once(": ") else { return text };
    let is_general = heading.starts_with("failed to ")
        || [" error", " failure", " mismatch", " went wrong"].iter().any(|end| heading.ends_with(end))
        || ["mismatch in ", "malformed ", "misformed "].iter().any(|words| heading.contains(words));
    if is_general && states_limit(rest) { rest } else { text }
}

/// What follows a heading such as "invalid or unsupported configuration: ".
pub(crate) fn after_ambiguous_heading(text: &str) -> Option<&str> {
    let (heading, rest) = text.split_once(": ")?;
    let heading = heading.to_lowercase();
    let is_ambiguous =
        heading.contains("invalid or unsupported") || heading.contains("unsupported or invalid");
    // Any other last word, as in "invalid or unsupported mode", is the subject of what follows.
    let is_general = ["configuration", "graph", "invalid", "model", "unsupported"]
        .iter()
        .any(|end| heading.ends_with(end));
    if is_ambiguous && is_general && has_words(rest) { Some(rest) } else { None }
}
