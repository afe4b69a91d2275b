//! Which changes leave callers' code compiling. Whatever isn't known to is called breaking.

use super::additions::is_sealed;
use super::bounds::consequences;
use super::looser;
use super::names::Same;
use super::normal::Normal;
use crate::index::Index;
use crate::signature::{Node, declared, default, list, split_where};
use crate::{Item, Kind};

/// How the signature ends of a type that others can't see all of, and of a trait's member that has a default.
pub(super) const MORE: &str = " { .. }";
const NON_EXHAUSTIVE: &str = "#[non_exhaustive]";

/// Whether others can't build, match or implement all of it. For a trait's member, whether it has a default.
pub(super) fn is_closed(item: &Item) -> bool {
    item.signature.starts_with(NON_EXHAUSTIVE) || item.signature.ends_with(MORE)
}

/// Whether an alias can be used as the type that it replaces was.
fn stands_in((was, old): (&Item, &Normal), (alias, new): (&Item, &Normal), index: &Index<'_>) -> bool {
    // An alias can't stand for a constructor.
    let has_constructor = was.kind == Kind::Struct && was.signature.ends_with([')', ';']);
    let behind = index.home(&alias.path).filter(|home| home.kind != Kind::TypeAlias);
    (Kind::Struct..=Kind::Union).contains(&was.kind)
        && !has_constructor
        && behind.is_some_and(|home| is_closed(was) || home.kind == was.kind && !is_closed(home))
        && takes_same_arguments(old, new)
        && old.own.iter().zip(&new.own).all(|(was, is)| default(was).is_none() || default(is).is_some())
}

fn takes_same_arguments(old: &Normal, new: &Normal) -> bool {
    new.own.get(old.own.len()..).is_some_and(|more| more.iter().all(|parameter| default(parameter).is_some()))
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
        Kind::Trait => is_closed(is) && !is_sealed(was, same.old),
        _ => is_closed(is) && !is_closed(was),
    };
    let keeps_attributes = looser::keeps_attributes(old, new);
    let [(mut old_core, old_demands), (mut new_core, new_demands)] = [old, new].map(|normal| {
        let mut nodes = normal.nodes.clone();
        nodes.retain(|node| !(is_function && (node.is("const") || node.is("unsafe"))));
        let is_shape = |last: &mut Node| last.is(";") || last.inside('{').or(last.inside('(')).is_some();
        let is_default = |last: &mut Node| last.inside('{').is_some();
        if was.kind.has_members() && is_closed(was) || was.kind == Kind::Trait {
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
    if was.kind == Kind::Impl {
        looser::drop_unshared_types(&mut old_core, &mut new_core);
    }
    if was.kind == Kind::Variant && was.signature.starts_with(NON_EXHAUSTIVE) {
        looser::drop_new_fields(&old_core, &mut new_core);
    }
    if is_function && !looser::spell_futures(&mut old_core, &mut new_core, old.is_in_trait) {
        return false;
    }
    if is_function && !old.is_in_trait && !looser::take_opaque_bounds(&mut old_core, &mut new_core, same) {
        return false;
    }
    // Whoever implements a trait repeats its bounds.
    let is_exact = old.is_in_trait || was.kind == Kind::Trait;
    let asks_no_more = (!is_exact || old_demands.len() == new_demands.len())
        && new_demands.iter().all(|is| {
            old_demands.iter().any(|was| {
                same.nodes(was, is)
                    || !is_exact && consequences(was, same.old).iter().any(|given| same.nodes(given, is))
            })
        });
    let fits = |(was, is): (&Vec<Node>, &Vec<Node>)| {
        let [was_sized, is_sized] = [was, is].map(|parameter| !parameter.iter().any(|node| node.is("?")));
        declared(was) == declared(is)
            && default(was).is_none_or(|was| default(is).is_some_and(|is| same.nodes(was, is)))
            && (was_sized == is_sized || was_sized && !old.is_in_trait)
    };
    !is_stricter
        && keeps_attributes
        && same.nodes(&old_core, &new_core)
        && same.nodes(split_where(&old.context).0, split_where(&new.context).0)
        && asks_no_more
        && takes_same_arguments(old, new)
        && old.own.iter().zip(&new.own).all(fits)
        && old.unordered.len() == new.unordered.len()
        && old.unordered.iter().zip(&new.unordered).all(fits)
}

/// Each bound of a parameter or a `where` clause, with what it bounds in front. `?Sized` asks for nothing.
pub(super) fn demands(nodes: &[Node]) -> Vec<Vec<Node>> {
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
