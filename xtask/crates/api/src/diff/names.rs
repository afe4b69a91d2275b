//! Whether a path in one API names what another does in the other.

use crate::index::Index;
use crate::item::split;
use crate::signature::Node;
use crate::unnamed::is_unnamed;

pub(crate) const PRIMITIVES: [&str; 17] = [
    "bool", "char", "f32", "f64", "i128", "i16", "i32", "i64", "i8", "isize", "str", "u128", "u16", "u32",
    "u64", "u8", "usize",
];
/// The types and traits that need no `use`, by their modules.
const PRELUDE: [(&str, &[&str]); 12] = [
    ("std::borrow", &["ToOwned"]),
    ("std::boxed", &["Box"]),
    ("std::clone", &["Clone"]),
    ("std::cmp", &["Eq", "Ord", "PartialEq", "PartialOrd"]),
    ("std::convert", &["AsMut", "AsRef", "From", "Into", "TryFrom", "TryInto"]),
    ("std::default", &["Default"]),
    (
        "std::iter",
        &["DoubleEndedIterator", "ExactSizeIterator", "Extend", "FromIterator", "IntoIterator", "Iterator"],
    ),
    ("std::marker", &["Copy", "Send", "Sized", "Sync", "Unpin"]),
    ("std::ops", &["Drop", "Fn", "FnMut", "FnOnce"]),
    ("std::option", &["Option"]),
    ("std::result", &["Result"]),
    ("std::string", &["String", "ToString"]),
];

pub(crate) fn is_in_prelude(path: &str) -> bool {
    let (module, name) = split(path);
    path == "std::vec::Vec"
        || module.starts_with("std::prelude")
        || PRELUDE.iter().any(|(of, names)| *of == module && names.contains(&name))
}

/// Whether a name means the same in every module without a `use`.
pub(crate) fn is_everywhere(name: &str) -> bool {
    name == "Vec" || PRIMITIVES.contains(&name) || PRELUDE.iter().any(|(_, names)| names.contains(&name))
}

/// Compares the words of an old signature with those of a new one.
pub(super) struct Same<'s, 'a> {
    pub(super) old: &'s Index<'a>,
    pub(super) new: &'s Index<'a>,
}

impl Same<'_, '_> {
    pub(super) fn nodes(&self, old: &[Node], new: &[Node]) -> bool {
        old.len() == new.len()
            && old.iter().zip(new).all(|pair| match pair {
                (Node::Word(was), Node::Word(is)) => was == is || self.paths(was, is),
                (Node::Group(a, was), Node::Group(b, is)) => a == b && self.nodes(was, is),
                _ => false,
            })
    }

    fn paths(&self, was: &str, is: &str) -> bool {
        // One of its old paths leads to it still, or one of its new ones did before.
        let leads = |from: &Index<'_>, start: &str, to: &Index<'_>, end: &str| {
            from.paths_of(start).any(|path| {
                to.home(path).is_some_and(|home| home.path == end)
                    || to.paths_of(end).any(|other| other == path)
            })
        };
        if leads(self.old, was, self.new, is) || leads(self.new, is, self.old, was) {
            return true;
        }
        let ((old_module, name), (new_module, new_name)) = (split(was), split(is));
        // A type without a path has moved to another crate with what leads to it.
        if is_unnamed(was) && is_unnamed(is) && name == new_name && self.new.at(was).is_empty() {
            return true;
        }
        let is_listed = !self.old.at(was).is_empty() || !self.new.at(is).is_empty();
        // Crates export a type from the modules above its own, and a name that came through a glob has no path.
        let is_above = |outer: &str, inner: &str| match outer {
            "" => !is_listed && !is_everywhere(name),
            _ => match outer.strip_suffix("::_") {
                Some(own) => inner.split("::").next() == Some(own),
                None => !is_listed && inner.strip_prefix(outer).is_some_and(|rest| rest.starts_with("::")),
            },
        };
        name == new_name && (is_above(old_module, new_module) || is_above(new_module, old_module))
    }
}
