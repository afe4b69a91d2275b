//! Text for people to read: escaping, line numbers and suggestions. Diagnostics build on this, so it can't fail.

use std::borrow::Cow;

/// The text on one line, with control characters spelled out, so that it can't drive a terminal.
pub fn printable(text: &str) -> Cow<'_, str> {
    if !text.contains(is_control) {
        return text.into();
    }
    let spell =
        |c: char| if is_control(c) && c != '\t' { c.escape_default().collect() } else { c.to_string() };
    text.chars().map(spell).collect()
}

/// Whether a character would move the cursor, start an escape sequence or reorder the text around it.
pub fn is_control(character: char) -> bool {
    character.is_control() || matches!(character, '\u{202A}'..='\u{202E}' | '\u{2066}'..='\u{2069}')
}

/// The line, counted from 1, that holds a byte offset.
pub fn line_at(text: &str, offset: usize) -> usize {
    text.bytes().take(offset).filter(|&byte| byte == b'\n').count() + 1
}

/// The candidate that `typed` most likely meant, if any is near.
pub fn nearest<'a>(typed: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let typed = typed.to_lowercase();
    let allowed = (typed.chars().count() / 3).max(1);
    let similar = candidates.into_iter().filter(|name| name.len().abs_diff(typed.len()) <= allowed * 4);
    let (distance, name) =
        similar.map(|name| (strsim::osa_distance(&typed, &name.to_lowercase()), name)).min()?;
    if distance <= allowed { Some(name) } else { None }
}
