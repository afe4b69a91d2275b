//! What callers rely on though an item's signature doesn't show it.

use std::collections::BTreeMap;

use opsheet_base::text::printable;
use xxhash_rust::xxh3::xxh3_64;

/// Values by their keys. A key is one of those below, some with a name after a space, or an auto trait.
pub type Facts = BTreeMap<String, String>;

/// Of a crate: a feature, with the others that it turns on.
pub(crate) const FEATURE: &str = "feature";
/// Of a crate: another whose items its API mentions, with the compatible versions.
pub(crate) const DEPENDENCY: &str = "dependency";
/// Of a crate: that a returned `impl Trait` borrows every input, as from edition 2024.
pub(crate) const CAPTURES: &str = "captures";
/// Of a crate: that it builds without the standard library.
pub(crate) const NO_STD: &str = "no_std";
/// Of a crate: a name for the linker, with its type.
pub(crate) const SYMBOL: &str = "symbol";
/// Of a crate: a macro that isn't expanded, with a digest of each call.
pub(crate) const CALLS: &str = "calls";
/// Of a crate: how a constant is computed that its types have by name.
pub(crate) const CONSTANT: &str = "constant";
/// Of a type: the parameters for which a longer lifetime can't replace a shorter one.
pub(crate) const INVARIANT: &str = "invariant";
/// Of a type: the parameters that a field's destructor may look at, and that must so outlive it.
pub(crate) const DROPS: &str = "drops";
/// Of a type: that its `PartialEq` is written by hand, so that its constants are no patterns.
pub(crate) const COMPARES: &str = "compares";
/// Of an enum: the discriminants, if callers can read them.
pub(crate) const VALUES: &str = "values";
/// Of an enum with a `repr`: a variant's named fields in their order.
pub(crate) const LAYOUT: &str = "layout";
/// Of an enum: a variant's hidden fields.
pub(crate) const HIDDEN: &str = "hidden";
/// Of a type that derives `PartialOrd`: its variants or public fields in their order.
pub(crate) const RANKED: &str = "ranked";
/// Of a struct with hidden fields: that `..base` can fill them in.
pub(crate) const UPDATABLE: &str = "updatable";
/// Of a trait: what a method needs of the processor.
pub(crate) const PROCESSOR: &str = "processor";
/// Of a trait: that a hidden member keeps it from being used as `dyn`.
pub(crate) const NOT_DYN: &str = "not_dyn";
/// Of a static: that reading it is unsafe.
pub(crate) const UNSAFE: &str = "unsafe";
/// Of a macro: the matcher of a rule, by its number.
pub(crate) const RULE: &str = "rule";

/// Of an opaque result that isn't surely `Send` and `Unpin`: a digest of the code that makes it.
pub(crate) const BODY: &str = "body";
/// What joins an auto trait or [`BODY`] to the name of a function with an opaque result, as in `Send of load`.
pub(crate) const OF_RESULT: &str = " of ";

/// The traits that the compiler gives a type by its fields. One that a type always has is no fact.
pub(crate) const AUTO_TRAITS: [&str; 6] = ["Send", "Sync", "Unpin", "UnwindSafe", "RefUnwindSafe", "Sized"];
/// The value of one that it never has. Others are like `if T and U: Sync and other::Type`.
pub(crate) const NEVER: &str = "never";
/// What follows another crate's type in such a value, if its arguments may lack an auto trait.
pub(crate) const WITH_ARGUMENTS: &str = "<..>";

/// What separates the paths that such a type may have.
pub(crate) const EITHER: &str = " or ";
/// The prefix of such a type when one of its arguments lacks the trait.
pub(crate) const INSIDE: &str = "inside ";

/// The condition of an opaque result on the types that callers choose, and on their associated types.
pub(crate) const GENERICS: &str = "<generic types>";
/// What follows a call in such a condition, if it is awaited.
pub(crate) const AWAITED: &str = ".await";

/// The key of a fact about a function's opaque result.
pub(crate) fn of_result(kind: &str, function: &str) -> String {
    format!("{kind}{OF_RESULT}{function}")
}

/// A short value that changes with some code, but not with its formatting.
pub(crate) fn digest(code: &str) -> String {
    let mut text = code.to_owned();
    text.retain(|character| !character.is_whitespace());
    format!("{:08x}", xxh3_64(text.as_bytes()) >> 32)
}

/// The facts of one kind, by the name after it.
pub(crate) fn named<'f>(facts: &'f Facts, kind: &str) -> BTreeMap<&'f str, &'f str> {
    let pairs =
        facts.iter().filter_map(|(key, value)| Some((key.strip_prefix(kind)?.strip_prefix(' ')?, &**value)));
    pairs.collect()
}

/// The parts of a value that is a list.
pub(crate) fn entries(value: &str) -> impl Iterator<Item = &str> {
    value.split(", ").filter(|entry| !entry.is_empty())
}

/// The lines of a text snapshot, without their indent. Auto traits with one value share a line.
pub(crate) fn to_lines(facts: &Facts) -> Vec<String> {
    let mut lines = Vec::<(String, &str)>::new();
    let position = |key: &str| AUTO_TRAITS.iter().position(|name| key.split(OF_RESULT).next() == Some(name));
    let mut traits: Vec<_> = facts.iter().filter(|(key, _)| position(key).is_some()).collect();
    traits.sort_by_key(|(key, _)| position(key));
    for (name, value) in traits {
        match lines.iter_mut().find(|(_, other)| other == value) {
            Some((names, _)) => names.extend([", ", name]),
            None => lines.push((name.clone(), value)),
        }
    }

    let others = facts.iter().filter(|(key, _)| position(key).is_none());
    lines.extend(others.map(|(key, value)| (key.clone(), &**value)));
    lines
        .into_iter()
        .map(|(keys, value)| if value.is_empty() { keys } else { format!("{keys}: {value}") })
        .collect()
}

/// Adds the facts of one line of a text snapshot.
pub(crate) fn add_line(facts: &mut Facts, line: &str) {
    let (keys, value) = line.split_once(": ").unwrap_or((line, ""));
    facts.extend(entries(keys).map(|key| (key.to_owned(), value.to_owned())));
}

/// Normalises facts so that they read back unchanged from the lines of a text snapshot.
pub(crate) fn make_printable(facts: &mut Facts) {
    let pairs = std::mem::take(facts).into_iter().map(|(key, value)| {
        (printable(&key).replace(": ", ":").replace(", ", ","), printable(&value).trim().to_owned())
    });
    *facts = pairs.collect();
}
