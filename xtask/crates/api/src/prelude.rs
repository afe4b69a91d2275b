//! The names that need no `use`: the primitive types and the standard prelude.

use crate::item::split;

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
