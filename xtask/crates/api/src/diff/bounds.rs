//! What is known of trait bounds without a compiler: which a type meets, and which follow from another.

use super::looser::as_into;
use super::traits::supertraits;
use crate::index::Index;
use crate::item::split;
use crate::prelude::PRIMITIVES;
use crate::signature::{Node, shown};

/// The traits that every number, `bool` and `char` has, by their last names.
const OF_PRIMITIVES: &str =
    "Clone Copy Debug Default Display PartialEq PartialOrd Send Sized Sync ToString Unpin 'static";

/// The traits that every number has for itself as the other operand.
const OF_NUMBERS: [&str; 5] = ["Add", "Div", "Mul", "Rem", "Sub"];

/// Bounds that a standard type meets, as they are printed.
const STANDARD: [(&str, &str); 7] = [
    ("&str", "AsRef<str>, AsRef<[u8]>, AsRef<std::path::Path>, Into<String>, ToString, std::fmt::Display"),
    ("String", "AsRef<str>, AsRef<[u8]>, AsRef<std::path::Path>, ToString, std::fmt::Display"),
    ("&std::path::Path", "AsRef<std::path::Path>, Into<std::path::PathBuf>"),
    ("std::path::PathBuf", "AsRef<std::path::Path>"),
    ("&[u8]", "AsRef<[u8]>, Into<Vec<u8>>, std::io::Read"),
    ("Vec<u8>", "AsRef<[u8]>"),
    (DEFAULT_HASHER, "std::hash::BuildHasher, Clone, Default, Send, Sync"),
];

/// The hasher of a `HashMap` or a `HashSet` that names none.
pub(super) const DEFAULT_HASHER: &str = "std::hash::RandomState";

/// Standard traits, each with those that every type with it has too.
const IMPLIED: [(&str, &[&str]); 10] = [
    ("Copy", &["Clone"]),
    ("DoubleEndedIterator", &["Iterator", "IntoIterator"]),
    ("Eq", &["PartialEq"]),
    ("ExactSizeIterator", &["Iterator", "IntoIterator"]),
    ("Fn", &["FnMut", "FnOnce"]),
    ("FnMut", &["FnOnce"]),
    ("Iterator", &["IntoIterator"]),
    ("Ord", &["Eq", "PartialEq", "PartialOrd"]),
    ("std::error::Error", &["std::fmt::Debug", "std::fmt::Display", "ToString"]),
    ("std::fmt::Display", &["ToString"]),
];

/// Whether a bound such as `u8: Copy` is known to be met.
pub(super) fn is_met(demand: &[Node], index: &Index<'_>) -> bool {
    let Some(colon) = demand.iter().position(|node| node.is(":")) else { return false };
    let ty = &demand[..colon];
    let bound = &demand[colon + 1..];

    if let [Node::Word(name), Node::Group('<', target)] = bound
        && ["From", "Into", "TryFrom", "TryInto"].contains(&name.as_str())
        && target == ty
    {
        return true;
    }

    let ty = shown(ty);
    let bound = shown(bound);
    let is_listed =
        |(known, bounds): &(&str, &str)| *known == ty && bounds.split(", ").any(|listed| listed == bound);
    let written = format!("impl {bound} for {ty}");
    let mut blocks = index.members(&ty).chain(index.members(&bound));
    STANDARD.iter().any(is_listed)
        || ty.strip_prefix("dyn ") == Some(&bound)
        || is_widening(&ty, &bound).unwrap_or(false)
        || is_met_by_primitive(&ty, &bound)
        || blocks.any(|block| block.signature.split(" {").next() == Some(&written))
}

/// Whether the bound is a lossless conversion of numbers, like `u16: Into<u64>`.
fn is_widening(ty: &str, bound: &str) -> Option<bool> {
    let target = bound.strip_prefix("Into<")?.strip_suffix('>')?;
    let bits = |name: &str| name.strip_prefix(['f', 'i', 'u'])?.parse::<u8>().ok();
    Some(
        bits(ty)? < bits(target)?
            && (ty[..1] == target[..1] || ty.starts_with('u') && target.starts_with('i')),
    )
}

fn is_met_by_primitive(ty: &str, bound: &str) -> bool {
    let name = split(bound).1;
    let is_standard = bound == name || bound.starts_with("std::");
    if !is_standard || !PRIMITIVES.contains(&ty) || ty == "str" {
        return false;
    }

    OF_PRIMITIVES.split(' ').any(|known| known == name)
        || !ty.starts_with('f') && ["Eq", "Hash", "Ord"].contains(&name)
        || ty.starts_with(['f', 'i', 'u']) && OF_NUMBERS.contains(&name)
}

/// The bounds that hold wherever one does, such as `T: Clone` for `T: Copy`. `index` has the crate's traits.
pub(super) fn consequences(demand: &[Node], index: &Index<'_>) -> Vec<Vec<Node>> {
    let mut found = vec![as_into(demand)];
    let Some(colon) = demand.iter().position(|node| node.is(":")) else { return found };
    let (bounded, [Node::Word(name), arguments @ ..]) = demand.split_at(colon + 1) else { return found };
    let with = |name: &str, arguments: &[Node]| [bounded, &[Node::Word(name.to_owned())], arguments].concat();

    if let Some((_, implied)) = IMPLIED.iter().find(|(known, _)| known == name) {
        found.extend(implied.iter().map(|name| with(name, arguments)));
    }
    for item in index.at(name) {
        // A supertrait with arguments is written in the trait's own parameters.
        let is_plain = |path: &String| !item.signature.contains(&format!("{path}<"));
        found.extend(supertraits(item).into_iter().filter(is_plain).map(|path| with(&path, &[])));
    }
    found
}
