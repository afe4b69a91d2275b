//! What others can use but not name: the types under `crate::_`, and traits that are exported `as _`.
//!
//! Such types are identified by their last names, so two of one name share their members.

use std::collections::BTreeSet;

use crate::Item;
use crate::index::Index;

const MODULE: &str = "::_::";

/// Whether it is the path of a type that has none of its own, or of a member of one.
pub(crate) fn is_unnamed(path: &str) -> bool {
    path.contains(MODULE)
}

/// Whether a module-level path is like `prelude::<use Trait>`.
pub(crate) fn is_nameless(path: &str) -> bool {
    path.ends_with('>')
}

/// The paths of the unnamed types in a signature.
pub(crate) fn mentions(signature: &str) -> impl Iterator<Item = &str> {
    let is_other = |c: char| !c.is_alphanumeric() && c != '_';
    signature.match_indices(MODULE).map(move |(at, _)| {
        let before = &signature[..at];
        let after = &signature[at + MODULE.len()..];
        let start = before.trim_end_matches(|c| !is_other(c)).len();
        &signature[start..at + MODULE.len() + after.find(is_other).unwrap_or(after.len())]
    })
}

/// The paths of the unnamed types that these items lead to, at once or through each other.
pub(crate) fn reached<'a>(index: &Index<'a>, items: impl Iterator<Item = &'a Item>) -> BTreeSet<&'a str> {
    let mut pending: Vec<_> = items.flat_map(|item| mentions(&item.signature)).collect();
    let mut found = BTreeSet::new();
    while let Some(path) = pending.pop() {
        if found.insert(path) {
            let items = index.at(path).iter().copied().chain(index.members(path));
            pending.extend(items.flat_map(|item| mentions(&item.signature)));
        }
    }
    found
}
