//! The size of a structured type, which is written as a Python list such as `[('id', '<i4'), ('xy', '<f8', (2,))]`.

use super::{QUOTES, dtype, parse_extents};

/// Nested records in a NumPy array's type.
///
/// Limit on models: refused.
const MAX_DEPTH: usize = 32;

/// The bytes of an element, from a text that starts with the list.
pub(super) fn size(text: &str) -> Option<u64> {
    let mut rest = text;
    fields(&mut rest, 0)
}

fn fields(rest: &mut &str, depth: usize) -> Option<u64> {
    if depth > MAX_DEPTH || !take(rest, '[') {
        return None;
    }
    let mut sum = 0_u64;
    while !take(rest, ']') {
        sum = sum.checked_add(field(rest, depth)?)?;
    }
    Some(sum)
}

/// A name or a pair of names, a type, and perhaps a shape.
fn field(rest: &mut &str, depth: usize) -> Option<u64> {
    if !take(rest, '(') {
        return None;
    }
    if take(rest, '(') {
        while !take(rest, ')') {
            string(rest)?;
        }
    } else {
        string(rest)?;
    }

    let mut size = match string(rest) {
        Some(code) => dtype(code)?.1,
        None => fields(rest, depth + 1)?,
    };

    if take(rest, '(') {
        let (extents, after) = rest.split_once(')')?;
        for extent in parse_extents(extents) {
            size = size.checked_mul(extent?)?;
        }
        *rest = after;
    }
    if take(rest, ')') { Some(size) } else { None }
}

/// The string that comes next, with its quotes.
fn string<'t>(rest: &mut &'t str) -> Option<&'t str> {
    let text = rest.trim_start_matches([' ', ',', 'u']);
    let quote = text.chars().next()?;
    if !QUOTES.contains(&quote) {
        return None;
    }

    let mut is_escaped = false;
    let (end, _) = text.char_indices().skip(1).find(|&(_, character)| {
        let closes = character == quote && !is_escaped;
        is_escaped = character == '\\' && !is_escaped;
        closes
    })?;
    *rest = &text[end + 1..];
    Some(&text[..=end])
}

/// Moves past a bracket, if that comes next.
fn take(rest: &mut &str, bracket: char) -> bool {
    let Some(after) = rest.trim_start_matches([' ', ',']).strip_prefix(bracket) else { return false };
    *rest = after;
    true
}
