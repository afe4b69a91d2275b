//! What other crates can do with a trait: implement it, or use it as `dyn`.

use std::collections::BTreeMap;

use crate::facts::NOT_DYN;
use crate::index::Index;
use crate::signature::{Node, Signature, allows_dyn, declared, is_closed, list, split_where};
use crate::unnamed::{is_unnamed, mentions};
use crate::{Item, Kind};

/// The standard traits that no `dyn` type can have.
const NEVER_DYN: [&str; 9] =
    ["Clone", "Copy", "Default", "Eq", "From", "Ord", "Sized", "std::hash::Hash", "std::str::FromStr"];

/// The most traits that are searched for one that seals another. The rest count as open.
const MAX_TRAITS: usize = 256;

/// Whether no other crate can implement a trait.
pub(super) fn is_sealed(item: &Item, index: &Index<'_>) -> bool {
    // An implementation has to spell out the types of each method that has no default.
    let needs_unnamed = |member: &Item| {
        let is_required = member.signature.starts_with("fn ") && !is_closed(member);
        let is_plain = !member.signature.contains(" where ") && !member.signature.contains("impl ");
        let types = member.signature.split_once('(').map_or("", |(_, rest)| rest);
        is_required && is_plain && mentions(types).any(|path| !index.has_alias_of(path))
    };

    if is_closed(item) || is_unnamed(&item.path) || index.members(&item.path).any(needs_unnamed) {
        return true;
    }

    let mut seen = BTreeMap::from([(item.path.clone(), false)]);
    supertraits(item).iter().any(|path| is_barrier(path, index, &mut seen))
}

/// Whether no type of another crate can have a trait: neither by an `impl` of its own, nor by a blanket one.
fn is_barrier(path: &str, index: &Index<'_>, seen: &mut BTreeMap<String, bool>) -> bool {
    if let Some(&known) = seen.get(path) {
        return known;
    }
    if seen.len() > MAX_TRAITS {
        return false;
    }

    // A cycle shuts nobody out.
    seen.insert(path.to_owned(), false);
    let item = index.at(path).iter().find(|item| item.kind == Kind::Trait);
    let is_shut = is_unnamed(path) || item.is_some_and(|item| is_closed(item));
    let mut blocks = index.members(path).filter(|member| member.kind == Kind::Impl);
    let is_barrier = is_shut
        && blocks.all(|block| !admits_others(&Signature::parse(&block.signature), index, seen))
        || item.is_some_and(|item| supertraits(item).iter().any(|path| is_barrier(path, index, seen)));
    seen.insert(path.to_owned(), is_barrier);
    is_barrier
}

/// Whether an `impl` is for every type that meets bounds which others can meet.
fn admits_others(block: &Signature, index: &Index<'_>, seen: &mut BTreeMap<String, bool>) -> bool {
    let Some((of_trait, _, ty)) = header(block) else { return false };
    let Some(parameter) = uncovered(block, ty) else { return false };

    // `impl<T: Sealed> Sealed for &T` admits no type that wasn't admitted already.
    let is_wrapped = ty.len() > 1;
    !bounds(parameter).any(|path| is_wrapped && path == of_trait || is_barrier(path, index, seen))
}

/// Whether a trait can be used as `dyn`.
pub(super) fn is_dyn(item: &Item, index: &Index<'_>) -> bool {
    let mut members = index.members(&item.path).filter(|member| member.kind != Kind::Impl);
    !item.facts.contains_key(NOT_DYN)
        && !supertraits(item).iter().any(|path| NEVER_DYN.contains(&path.as_str()))
        && members.all(|member| allows_dyn(&Signature::parse(&member.signature)))
}

/// Whether a new `impl` is a blanket one of a trait that others may have implemented.
pub(super) fn may_overlap(block: &Signature, before: &Index<'_>, after: &Index<'_>) -> bool {
    let Some((of_trait, arguments, ty)) = header(block) else { return false };
    let could_implement = after.at(of_trait).is_empty()
        || after
            .paths_of(of_trait)
            .filter_map(|path| before.home(path))
            .any(|old_trait| !is_sealed(old_trait, before));
    could_implement && list(arguments).chain([ty]).any(|ty| uncovered(block, ty).is_some())
}

/// The trait of an `impl`, its arguments, and the type.
pub(super) fn header(block: &Signature) -> Option<(&str, &[Node], &[Node])> {
    let nodes = split_where(block.nodes.get(block.trait_start()..)?).0;
    let (of_trait, ty) = nodes.split_at(nodes.iter().position(|node| node.is("for"))?);
    let arguments = of_trait.get(1).and_then(|node| node.inside('<')).unwrap_or_default();
    Some((of_trait.first()?.word()?, arguments, ty[1..].split(|node| node.inside('{').is_some()).next()?))
}

/// The generic parameter that a type is, looking through `&`, `Box` and `Pin` as the orphan rules do.
fn uncovered<'s>(block: &'s Signature, ty: &[Node]) -> Option<&'s [Node]> {
    match ty {
        [Node::Word(name)] => block.parameters().find(|parameter| {
            declared(parameter) == name && !parameter[0].is("const") && !name.starts_with('\'')
        }),
        [wrapper, Node::Group('<', inside)] if wrapper.is("Box") || wrapper.is("std::pin::Pin") => {
            uncovered(block, inside)
        }
        [Node::Word(first), rest @ ..] if first == "&" || first == "mut" || first.starts_with('\'') => {
            uncovered(block, rest)
        }
        _ => None,
    }
}

pub(super) fn supertraits(item: &Item) -> Vec<String> {
    bounds(split_where(&Signature::parse(&item.signature).nodes).0).map(str::to_owned).collect()
}

fn bounds(nodes: &[Node]) -> impl Iterator<Item = &str> {
    nodes.windows(2).filter(|pair| pair[0].is(":") || pair[0].is("+")).filter_map(|pair| pair[1].word())
}
