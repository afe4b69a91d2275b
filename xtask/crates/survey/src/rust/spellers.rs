//! Finds the function that turns a model's names into the variants that a `match` has.

use std::collections::BTreeSet;

use opsheet_source::rust::Spellings;

/// A function that turns names into an enum's variants.
pub(super) struct Speller {
    /// Its last two names.
    pub(super) function: String,
    /// The names in the type of its result, and that of its own type.
    pub(super) types: BTreeSet<String>,
    pub(super) spellings: Spellings,
}

/// The function that gives most of an enum's variants, if it spells some of them in another way.
pub(super) fn spelling<'s>(
    spellers: &'s [Speller],
    enum_name: &str,
    variants: &BTreeSet<String>,
) -> Option<&'s str> {
    let covered =
        |speller: &&Speller| variants.iter().filter(|name| speller.spellings.contains_key(*name)).count();
    let speller = spellers.iter().filter(|speller| speller.types.contains(enum_name)).max_by_key(covered)?;

    let is_respelled = |name: &String| {
        speller.spellings.get(name).is_some_and(|texts| texts.iter().any(|text| text != name))
    };
    let covers_most = covered(&speller) * 5 >= variants.len() * 4;
    if covers_most && variants.iter().any(is_respelled) { Some(&speller.function) } else { None }
}
