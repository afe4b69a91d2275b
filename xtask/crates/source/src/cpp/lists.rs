//! The items of a list in braces that pairs names with code.

use std::collections::BTreeMap;

use super::tokens::{self, Token};

type Tokens<'t, 'a> = &'t [Token<'a>];

/// Each item's first token and its parts, as in `{"Add", add}`, `{.name = "Add", .run = add}`, `[OP_ADD] = add` or
/// `.op_Add = add`. `list` is without its own braces.
pub fn items<'t, 'a>(list: Tokens<'t, 'a>) -> Vec<(&'t Token<'a>, Vec<Tokens<'t, 'a>>)> {
    let mut written = tokens::split(list);
    // A `std::array` may have two pairs.
    if let [only @ [first, second, ..]] = written[..]
        && first.is("{")
        && second.is("{")
    {
        written = tokens::split(tokens::inside(only, 0));
    }

    let mut items: Vec<_> = written.into_iter().map(|item| (&item[0], parts(item))).collect();
    let is_end = |name: &Tokens<'_, '_>| matches!(name, [only] if ["0", "NULL", "nullptr", "\"\""].contains(&only.text));
    items.retain(|(_, parts)| !parts.first().is_none_or(is_end));

    // The members of a struct that are for operators share a prefix, such as `op_`.
    let prefix = |parts: &[Tokens<'t, 'a>]| parts[0][0].text.split_once('_').map(|(prefix, _)| prefix);
    let mut counts = BTreeMap::<_, usize>::new();
    for (_, parts) in items.iter().filter(|(first, _)| first.is(".")) {
        *counts.entry(prefix(parts)).or_default() += 1;
    }

    if let Some((usual, _)) = counts.into_iter().max_by_key(|&(_, count)| count) {
        items.retain(|(_, parts)| prefix(parts) == usual);
    }
    items
}

fn parts<'t, 'a>(item: Tokens<'t, 'a>) -> Vec<Tokens<'t, 'a>> {
    let value = |part: Tokens<'t, 'a>| match tokens::find(part, "=") {
        Some(equals) if part[0].is(".") || part[0].is("[") => &part[equals + 1..],
        _ => part,
    };

    let mut parts = match item[0].text {
        "{" => tokens::split(tokens::inside(item, 0)).into_iter().map(value).collect(),
        "[" => vec![tokens::inside(item, 0), value(item)],
        "." => vec![item.get(1..2).unwrap_or_default(), value(item)],
        _ => vec![item],
    };
    parts.retain(|part| !part.is_empty());
    parts
}
