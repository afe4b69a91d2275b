//! Which changes leave callers' code compiling. Whatever isn't known to is called breaking.

use super::Change;
use super::names::Same;
use super::normal::{Normal, count};
use crate::index::Index;
use crate::signature::{Node, Signature, declared, list};
use crate::{Access, Item, Kind};

/// How the signature ends of a type that others can't see all of, and of a trait's member that has a default.
const MORE: &str = " { .. }";
const NON_EXHAUSTIVE: &str = "#[non_exhaustive]";
/// The standard traits that no `dyn` type can have.
const NEVER_DYN: [&str; 9] =
    ["Clone", "Copy", "Default", "Eq", "From", "Ord", "Sized", "std::hash::Hash", "std::str::FromStr"];

/// Whether a new member stops others from building, matching or implementing what was `old` and is `new`, or from
/// using it as `dyn`.
pub(super) fn is_breaking_addition(member: &Change, old: &Item, new: &Item, before: &Index<'_>) -> bool {
    let text = member.new.as_deref().unwrap_or_default();
    old.access == Access::Public
        && match member.kind {
            Kind::Field => old.kind == Kind::Struct && !is_closed(old) && !is_closed(new),
            Kind::Variant => !is_closed(old),
            Kind::Impl => false,
            _ if new.kind != Kind::Trait => false,
            _ => {
                let (signature, header) = (Signature::parse(text), Signature::parse(&old.signature));
                let supertraits = || {
                    let bounds = header.nodes.windows(2).filter(|pair| pair[0].is(":") || pair[0].is("+"));
                    bounds.filter_map(|pair| pair[1].word())
                };
                let is_sealed = is_closed(old) || supertraits().any(|path| path.contains("::_::"));
                let was_dyn = || {
                    let mut members = before.members(&old.path).filter(|item| item.kind != Kind::Impl);
                    !supertraits().any(|path| NEVER_DYN.contains(&path))
                        && members.all(|item| allows_dyn(&Signature::parse(&item.signature)))
                };
                let is_required = signature.context.is_empty() && !text.ends_with(MORE);
                is_required && !is_sealed || !allows_dyn(&signature) && was_dyn()
            }
        }
}

/// Whether a trait with this member can be a `dyn` type.
fn allows_dyn(member: &Signature) -> bool {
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

/// Whether others can't build, match or implement all of it. For a trait's member, whether it has a default.
fn is_closed(item: &Item) -> bool {
    item.signature.starts_with(NON_EXHAUSTIVE) || item.signature.ends_with(MORE)
}

/// Whether an alias can be used as the type that it replaces was.
fn stands_in((was, old): (&Item, &Normal), (alias, new): (&Item, &Normal), index: &Index<'_>) -> bool {
    // An alias can't stand for a constructor.
    let has_constructor = was.kind == Kind::Struct && was.signature.ends_with([')', ';']);
    let behind = index.home(&alias.path).filter(|home| home.kind != Kind::TypeAlias);
    (Kind::Struct..=Kind::Union).contains(&was.kind)
        && !has_constructor
        && (is_closed(was) || behind.is_some_and(|home| home.kind == was.kind && !is_closed(home)))
        && takes_same_arguments(old, new)
        && old.own.iter().zip(&new.own).all(|(was, is)| default(was).is_none() || default(is).is_some())
}

fn takes_same_arguments(old: &Normal, new: &Normal) -> bool {
    new.own.get(old.own.len()..).is_some_and(|more| more.iter().all(|parameter| default(parameter).is_some()))
}

fn default(parameter: &[Node]) -> Option<&[Node]> {
    parameter.splitn(2, |node| node.is("=")).nth(1)
}

fn split_where(nodes: &[Node]) -> (&[Node], &[Node]) {
    nodes.split_at(nodes.iter().position(|node| node.is("where")).unwrap_or(nodes.len()))
}

pub(super) fn is_compatible(
    (was, old): (&Item, &Normal),
    (is, new): (&Item, &Normal),
    same: &Same<'_, '_>,
) -> bool {
    if was.kind != is.kind {
        return is.kind == Kind::Reexport
            || is.kind == Kind::TypeAlias && stands_in((was, old), (is, new), same.new);
    }
    let has = |normal: &Normal, word: &str| {
        normal.nodes.iter().take_while(|node| !node.is("fn")).any(|node| node.is(word))
    };
    let is_function = matches!(was.kind, Kind::Function | Kind::Method);
    let is_stricter = match was.kind {
        _ if old.is_in_trait => has(old, "unsafe") != has(new, "unsafe") || is_closed(was) && !is_closed(is),
        _ if is_function => {
            has(old, "const") && !has(new, "const") || has(new, "unsafe") && !has(old, "unsafe")
        }
        _ => is_closed(is) && !is_closed(was),
    };
    let keeps_attributes = old
        .attributes
        .iter()
        .all(|one| new.attributes.contains(one) || one[..] == [Node::Word("non_exhaustive".into())]);
    // A packed field can't be borrowed, and an aligned type can't be in a packed one.
    let moves_fields = new.attributes.iter().any(|one| {
        !old.attributes.contains(one) && count(one, &|word| word == "packed" || word == "align") > 0
    });
    let [(old_core, old_demands), (new_core, new_demands)] = [old, new].map(|normal| {
        let mut nodes = normal.nodes.clone();
        nodes.retain(|node| !(is_function && (node.is("const") || node.is("unsafe"))));
        let is_shape = |last: &mut Node| last.is(";") || last.inside('{').or(last.inside('(')).is_some();
        let is_default = |last: &mut Node| last.inside('{').is_some();
        if was.kind.has_members() && is_closed(was) {
            nodes.pop_if(is_shape);
        } else if old.is_in_trait {
            nodes.pop_if(is_default);
        }
        let body = nodes.pop_if(|last| was.kind == Kind::Impl && is_default(last));
        let ((core, clause), (_, outer)) = (split_where(&nodes), split_where(&normal.context));
        // A bound asks the same of callers wherever it is written.
        let bounded = normal.own.iter().take(old.own.len()).chain(&normal.unordered).map(Vec::as_slice);
        let all: Vec<_> = bounded.chain([clause, outer]).flat_map(demands).collect();
        (core.iter().cloned().chain(body).collect::<Vec<_>>(), all)
    });
    // Whoever implements a trait repeats its bounds.
    let is_exact = old.is_in_trait || was.kind == Kind::Trait;
    let asks_no_more = (!is_exact || old_demands.len() == new_demands.len())
        && new_demands.iter().all(|is| old_demands.iter().any(|was| same.nodes(was, is)));
    let fits = |(was, is): (&Vec<Node>, &Vec<Node>)| {
        let [was_sized, is_sized] = [was, is].map(|parameter| !parameter.iter().any(|node| node.is("?")));
        declared(was) == declared(is)
            && default(was).is_none_or(|was| default(is).is_some_and(|is| same.nodes(was, is)))
            && (was_sized == is_sized || was_sized && !old.is_in_trait)
    };
    !is_stricter
        && keeps_attributes
        && !moves_fields
        && same.nodes(&old_core, &new_core)
        && same.nodes(split_where(&old.context).0, split_where(&new.context).0)
        && asks_no_more
        && takes_same_arguments(old, new)
        && old.own.iter().zip(&new.own).all(fits)
        && old.unordered.len() == new.unordered.len()
        && old.unordered.iter().zip(&new.unordered).all(fits)
}

/// Each bound of a parameter or a `where` clause, with what it bounds in front. `?Sized` asks for nothing.
fn demands(nodes: &[Node]) -> Vec<Vec<Node>> {
    let nodes = if nodes.first().is_some_and(|first| first.is("where")) { &nodes[1..] } else { nodes };
    let nodes = if nodes.last().is_some_and(|last| last.inside('{').is_some()) {
        &nodes[..nodes.len() - 1]
    } else {
        nodes
    };
    let each = list(nodes).flat_map(|predicate| {
        let predicate = predicate.split(|node| node.is("=")).next().unwrap_or_default();
        let (bounded, bounds) = predicate
            .split_at(predicate.iter().position(|node| node.is(":")).map_or(predicate.len(), |at| at + 1));
        let bounds = bounds
            .split(|node| node.is("+"))
            .filter(|bound| bound.first().is_some_and(|first| !first.is("?")));
        bounds.map(move |bound| [bounded, bound].concat())
    });
    each.collect()
}
