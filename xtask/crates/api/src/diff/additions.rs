//! Which new members break others' code.

use std::collections::BTreeMap;

use super::breaking::{MORE, demands, is_closed};
use super::{Change, PRIMITIVES};
use crate::facts::NOT_DYN;
use crate::index::Index;
use crate::item::split;
use crate::signature::{Node, Signature, count, declared, list, split_where};
use crate::unnamed::{is_unnamed, mentions};
use crate::{Access, Item, Kind};

/// The standard traits that no `dyn` type can have.
const NEVER_DYN: [&str; 9] =
    ["Clone", "Copy", "Default", "Eq", "From", "Ord", "Sized", "std::hash::Hash", "std::str::FromStr"];

/// The methods of standard traits that callers name, each with its `impl` and its number of inputs.
const STANDARD_METHODS: [(&str, &str, usize); 6] = [
    ("<impl Clone>", "clone", 1),
    ("<impl Default>", "default", 0),
    ("<impl Display>", "to_string", 1),
    ("<impl From>", "from", 1),
    ("<impl FromStr>", "from_str", 1),
    ("<impl Iterator>", "next", 1),
];

/// The most traits that are asked whether they seal one.
const MAX_TRAITS: usize = 256;

/// Whether a new member stops others from building, matching or implementing what was `old` and is `new`, or from
/// using it as `dyn`.
pub(super) fn is_breaking(member: &Change, [old, new]: [&Item; 2], [before, after]: [&Index<'_>; 2]) -> bool {
    let text = member.new.as_deref().unwrap_or_default();
    let is_named = !is_unnamed(&member.path);
    old.access == Access::Public
        && match member.kind {
            Kind::Field => is_named && old.kind == Kind::Struct && !is_closed(old) && !is_closed(new),
            Kind::Variant => is_named && !is_closed(old),
            Kind::Impl if member.path.ends_with("::<impl Drop>") => is_hindered_by_drop(old, before),
            // A closure borrows a `Copy` value where it moved it before.
            Kind::Impl if member.path.ends_with("::<impl Copy>") => true,
            Kind::Impl => is_named && may_overlap(&Signature::parse(text), before, after),
            Kind::Method if new.kind != Kind::Trait => hides_trait_method(member, old, before),
            _ if new.kind != Kind::Trait => false,
            _ => {
                let signature = Signature::parse(text);
                let is_required = signature.context.is_empty() && !text.ends_with(MORE);
                is_required && !is_sealed(old, before) || !allows_dyn(&signature) && is_dyn(old, before)
            }
        }
}

/// Whether a trait can be used as `dyn`.
pub(super) fn is_dyn(item: &Item, index: &Index<'_>) -> bool {
    let mut members = index.members(&item.path).filter(|member| member.kind != Kind::Impl);
    !item.facts.contains_key(NOT_DYN)
        && !supertraits(item).iter().any(|path| NEVER_DYN.contains(&path.as_str()))
        && members.all(|member| allows_dyn(&Signature::parse(&member.signature)))
}

/// An inherent method goes before that of a trait which the type has. Calls of the latter survive only if both are alike.
fn hides_trait_method(method: &Change, old: &Item, index: &Index<'_>) -> bool {
    let types = |text: &str| {
        let nodes = Signature::parse(&text.replace(&old.path, "Self")).nodes;
        let marks = ["async", "unsafe"].map(|mark| nodes.iter().any(|node| node.is(mark)));
        let inputs = nodes.iter().skip_while(|node| !node.is("fn")).find_map(|node| node.inside('('));
        let each = list(inputs.unwrap_or_default())
            .map(|input| input.splitn(2, |node| node.is(":")).last().map(<[Node]>::to_vec));
        let output = nodes
            .iter()
            .skip_while(|node| !node.is("->"))
            .take_while(|node| !node.is("where") && node.inside('{').is_none());
        (each.collect::<Vec<_>>(), output.cloned().collect::<Vec<_>>(), marks)
    };
    let new = types(method.new.as_deref().unwrap_or_default());

    let blocks = || index.members(&old.path).filter(|member| member.kind == Kind::Impl);
    let hides_standard = |&(block, name, inputs): &(&str, &str, usize)| {
        name == split(&method.path).1
            && inputs != new.0.len()
            && blocks().any(|one| split(&one.path).1 == block)
    };
    if STANDARD_METHODS.iter().any(hides_standard) {
        return true;
    }

    let mut traits = blocks().filter_map(|block| index.home(header(&Signature::parse(&block.signature))?.0));
    traits.any(|of_trait| {
        let is_generic = Signature::parse(&of_trait.signature).generics().is_some();
        let hidden =
            index.members(&of_trait.path).find(|member| split(&member.path).1 == split(&method.path).1);
        hidden.is_some_and(|hidden| {
            // With types that each implementation chooses, only the number of inputs can be compared.
            let old = types(&hidden.signature);
            if is_generic || hidden.signature.contains("Self::") {
                old.0.len() != new.0.len()
            } else {
                old != new
            }
        })
    })
}

/// Nothing can be moved out of a type with `Drop`, and what it borrows must outlive it.
fn is_hindered_by_drop(old: &Item, index: &Index<'_>) -> bool {
    let is_movable = |member: &Item| {
        let nodes = Signature::parse(&member.signature).nodes;
        let types = match member.kind {
            Kind::Field => nodes.split(|node| node.is(":")).next_back().map(<[Node]>::to_vec),
            Kind::Variant => {
                nodes.get(1).and_then(|node| node.inside('(').or(node.inside('{'))).map(<[Node]>::to_vec)
            }
            _ => None,
        };
        let is_copied =
            |ty: &[Node]| ty.last().and_then(Node::word).is_some_and(|name| PRIMITIVES.contains(&name));
        !list(&types.unwrap_or_default()).all(is_copied)
    };
    Signature::parse(&old.signature).generics().is_some() || index.members(&old.path).any(is_movable)
}

/// Whether a new `impl` is a blanket one of a trait that others may have implemented.
pub(super) fn may_overlap(block: &Signature, before: &Index<'_>, after: &Index<'_>) -> bool {
    let Some((of_trait, arguments, ty)) = header(block) else { return false };
    let could_implement = after.at(of_trait).is_empty()
        || after.paths_of(of_trait).filter_map(|path| before.home(path)).any(|was| !is_sealed(was, before));
    could_implement && list(arguments).chain([ty]).any(|ty| uncovered(block, ty).is_some())
}

/// The trait of an `impl`, its arguments, and the type.
fn header(block: &Signature) -> Option<(&str, &[Node], &[Node])> {
    let nodes = split_where(block.nodes.get(block.trait_start()..)?).0;
    let (of_trait, ty) = nodes.split_at(nodes.iter().position(|node| node.is("for"))?);
    let arguments = of_trait.get(1).and_then(|node| node.inside('<')).unwrap_or_default();
    Some((of_trait.first()?.word()?, arguments, ty[1..].split(|node| node.inside('{').is_some()).next()?))
}

/// The parameter of an `impl` that a type is, behind the wrappers that count as their content's crate's own.
fn uncovered<'s>(block: &'s Signature, ty: &[Node]) -> Option<&'s [Node]> {
    match ty {
        [Node::Word(name)] => block
            .parameters()
            .find(|one| declared(one) == name && !one[0].is("const") && !name.starts_with('\'')),
        [wrapper, Node::Group('<', inside)] if wrapper.is("Box") || wrapper.is("std::pin::Pin") => {
            uncovered(block, inside)
        }
        [Node::Word(first), rest @ ..] if first == "&" || first == "mut" || first.starts_with('\'') => {
            uncovered(block, rest)
        }
        _ => None,
    }
}

/// Whether no other crate can implement a trait.
pub(super) fn is_sealed(item: &Item, index: &Index<'_>) -> bool {
    // An implementation has to spell out the types of each method that has no default.
    let needs_unnamed = |member: &Item| {
        let is_required = member.signature.starts_with("fn ") && !is_closed(member);
        let is_plain = !member.signature.contains(" where ") && !member.signature.contains("impl ");
        let types = member.signature.split_once('(').map_or("", |(_, rest)| rest);
        is_required && is_plain && mentions(types).any(|path| !index.has_alias_of(path))
    };
    is_closed(item) || is_unnamed(&item.path) || index.members(&item.path).any(needs_unnamed) || {
        let seen = &mut BTreeMap::from([(item.path.clone(), false)]);
        supertraits(item).iter().any(|path| is_barrier(path, index, seen))
    }
}

/// Whether no type of another crate can have a trait: neither by an `impl` of its own, nor by a blanket one.
fn is_barrier(path: &str, index: &Index<'_>, seen: &mut BTreeMap<String, bool>) -> bool {
    if let Some(known) = seen.get(path).copied().or((seen.len() > MAX_TRAITS).then_some(false)) {
        return known;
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
    let parameter = header(block).and_then(|(.., ty)| uncovered(block, ty));
    // `impl<T: Sealed> Sealed for &T` lets in nothing that isn't in already.
    let own = header(block).filter(|(.., ty)| ty.len() > 1).map(|(of_trait, ..)| of_trait);
    parameter.is_some_and(|one| !bounds(one).any(|path| Some(path) == own || is_barrier(path, index, seen)))
}

pub(super) fn supertraits(item: &Item) -> Vec<String> {
    bounds(split_where(&Signature::parse(&item.signature).nodes).0).map(str::to_owned).collect()
}

fn bounds(nodes: &[Node]) -> impl Iterator<Item = &str> {
    nodes.windows(2).filter(|pair| pair[0].is(":") || pair[0].is("+")).filter_map(|pair| pair[1].word())
}

/// Whether a trait with this member can be a `dyn` type.
pub(crate) fn allows_dyn(member: &Signature) -> bool {
    let (declaration, clause) = split_where(&member.nodes);
    let is_exempt = demands(clause)
        .iter()
        .any(|demand| matches!(&demand[..], [bounded, _, bound] if bounded.is("Self") && bound.is("Sized")));
    if is_exempt || !member.context.is_empty() {
        return true;
    }
    if member.kind(true) != Some(Kind::Method) {
        return member.kind(true) == Some(Kind::AssociatedType) && member.generics().is_none();
    }
    let inputs = declaration.iter().find_map(|node| node.inside('(')).unwrap_or_default();
    let receiver = list(inputs).next().filter(|first| first.iter().any(|node| node.is("self")));
    let is_static = |word: &str| ["Self", "async", "impl"].contains(&word);
    receiver.is_some_and(|receiver| count(declaration, &is_static) == count(receiver, &is_static))
        && member.parameters().all(|parameter| declared(parameter).starts_with('\''))
}
