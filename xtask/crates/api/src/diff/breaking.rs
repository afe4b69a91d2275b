//! Which changes leave callers' code compiling. Whatever isn't known to is called breaking.

use super::Change;
use super::names::Same;
use super::normal::Normal;
use crate::signature::{Node, declared, list};
use crate::{Access, Item, Kind};

/// How the signature ends of a type that others can't see all of, and of a trait's member that has a default.
const MORE: &str = " { .. }";
const NON_EXHAUSTIVE: &str = "#[non_exhaustive]";

/// Whether a new member stops others from building, matching or implementing what was `old` and is `new`.
pub(super) fn is_breaking_addition(member: &Change, old: &Item, new: &Item) -> bool {
    let is_whole =
        |item: &Item| !item.signature.ends_with(MORE) && !item.signature.starts_with(NON_EXHAUSTIVE);
    let is_sealed = old.signature.contains("::_::");
    old.access == Access::Public
        && match member.kind {
            Kind::Field => old.kind == Kind::Struct && is_whole(old) && is_whole(new),
            Kind::Variant => is_whole(old),
            Kind::Impl => false,
            _ => {
                new.kind == Kind::Trait
                    && !is_sealed
                    && member.new.as_ref().is_some_and(|text| !text.ends_with(MORE))
            }
        }
}

pub(super) fn is_compatible(
    (was, old): (&Item, &Normal),
    (is, new): (&Item, &Normal),
    same: &Same<'_, '_>,
) -> bool {
    let is_non_exhaustive = |item: &Item| item.signature.starts_with(NON_EXHAUSTIVE);
    let is_closed = |item: &Item| is_non_exhaustive(item) || item.signature.ends_with(MORE);
    if was.kind != is.kind {
        // An alias can't stand for a constructor.
        let has_constructor = was.kind == Kind::Struct && was.signature.ends_with([')', ';']);
        let is_alias = is.kind == Kind::TypeAlias
            && was.kind < Kind::Trait
            && was.kind != Kind::Module
            && !has_constructor;
        return is_alias || is.kind == Kind::Reexport;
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
    let [(old_core, old_clause), (new_core, new_clause)] = [old, new].map(|normal| {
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
        let clause = nodes.split_off(nodes.iter().position(|node| node.is("where")).unwrap_or(nodes.len()));
        nodes.extend(body);
        (nodes, clause)
    });
    // Whoever implements a trait repeats its bounds.
    let is_exact = old.is_in_trait || was.kind == Kind::Trait;
    let asks_no_more = |old: &[Node], new: &[Node]| {
        let (old, new) = (demands(old), demands(new));
        (!is_exact || old.len() == new.len())
            && new.iter().all(|is| old.iter().any(|was| same.nodes(was, is)))
    };
    let unsized_bound = |parameter: &[Node]| parameter.iter().any(|node| node.is("?"));
    let default = |parameter: &[Node]| parameter.splitn(2, |node| node.is("=")).nth(1).map(<[Node]>::to_vec);
    let fits = |(old, new): (&Vec<Node>, &Vec<Node>)| {
        let keeps_default =
            default(old).is_none_or(|was| default(new).is_some_and(|is| same.nodes(&was, &is)));
        declared(old) == declared(new)
            && asks_no_more(old, new)
            && keeps_default
            && (!unsized_bound(old) || unsized_bound(new))
    };
    let [(old_type, old_bounds), (new_type, new_bounds)] = [old, new].map(|normal| {
        normal
            .context
            .split_at(normal.context.iter().position(|node| node.is("where")).unwrap_or(normal.context.len()))
    });
    !is_stricter
        && keeps_attributes
        && same.nodes(&old_core, &new_core)
        && same.nodes(old_type, new_type)
        && asks_no_more(&old_clause, &new_clause)
        && asks_no_more(old_bounds, new_bounds)
        && new.own.len() >= old.own.len()
        && old.own.iter().zip(&new.own).all(fits)
        && new.own[old.own.len()..].iter().all(|parameter| default(parameter).is_some())
        && old.unordered.len() == new.unordered.len()
        && old.unordered.iter().zip(&new.unordered).all(fits)
}

/// Each bound of a parameter or a `where` clause, with what it bounds in front. `?Sized` asks for nothing.
fn demands(nodes: &[Node]) -> Vec<Vec<Node>> {
    let nodes = if nodes.first().is_some_and(|first| first.is("where")) { &nodes[1..] } else { nodes };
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
