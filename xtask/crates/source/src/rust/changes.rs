//! Which fields may change after their struct is built. The text is searched, since most of it is never parsed.

use memchr::{memchr_iter, memmem};

use super::scan::is_name_character;

/// Means that any field may change, because a macro assigns to one that it is given.
pub(super) const ANY: &str = "$";

/// The names of the fields in `a.b = c`, `a.b += c`, `(a.b, c) = d`, `*b = c`, `&mut a.b` and `a.b.clone_from(c)`,
/// and perhaps some others.
pub(super) fn fields(text: &str) -> impl Iterator<Item = &str> {
    let assignments = memchr_iter(b'=', text.as_bytes()).filter(|at| !text[at + 1..].starts_with(['=', '>']));
    let assigned = assignments.flat_map(|at| places(&text[..at]));
    let borrows = memchr_iter(b'&', text.as_bytes()).filter_map(|at| text[at..].strip_prefix("&mut "));
    let borrowed = borrows.filter_map(|place| {
        place.split(|character| !is_name_character(character) && !".$".contains(character)).next()
    });

    let refilled = [".clone_from(", ".push_str("]
        .into_iter()
        .flat_map(|call| memmem::find_iter(text.as_bytes(), call))
        .map(|at| &text[..at]);
    assigned.chain(borrowed).chain(refilled).filter_map(field_of)
}

/// The field in which a place expression ends, if it ends in one.
fn field_of(place: &str) -> Option<&str> {
    let base = place.trim_end_matches(is_name_character);
    if base.ends_with(".$") {
        Some(ANY)
    } else if base.ends_with(['.', '*']) {
        Some(&place[base.len()..])
    } else {
        None
    }
}

/// Texts that end in what is assigned to, given the text before the `=`.
fn places(before: &str) -> impl Iterator<Item = &str> {
    // A longer tuple is rare, and searching further back for each `=` would take quadratic time. The fields in a longer
    // one aren't seen to change.
    const MAX_TUPLE_BYTES: usize = 200;
    let shifted = before.strip_suffix("<<").or_else(|| before.strip_suffix(">>"));
    let place = shifted
        .or_else(|| before.strip_suffix(['+', '-', '*', '/', '%', '|', '&', '^']))
        .unwrap_or(before)
        .trim_end();
    let near = &place[place.floor_char_boundary(place.len().saturating_sub(MAX_TUPLE_BYTES))..];
    let tuple = near.strip_suffix(')').and_then(|inside| inside.rsplit_once('('));
    tuple.into_iter().flat_map(|(_, items)| items.split(',')).chain([place])
}
