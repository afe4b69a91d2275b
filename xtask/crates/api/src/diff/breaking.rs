//! Which changes leave callers' code compiling. Whatever isn't known to is called breaking.

use super::bounds::consequences;
use super::looser;
use super::names::Same;
use super::normal::Normal;
use super::traits::is_sealed;
use crate::index::Index;
use crate::signature::{NON_EXHAUSTIVE, Node, declared, default, demands, is_closed, split_where};
use crate::{Item, Kind};

/// Whether code that used the old item still compiles with the new one.
pub(super) fn is_compatible(before: (&Item, &Normal), after: (&Item, &Normal), same: &Same<'_, '_>) -> bool {
    let (old_item, old) = before;
    let (new_item, new) = after;
    if old_item.kind != new_item.kind {
        return new_item.kind == Kind::Reexport
            || new_item.kind == Kind::TypeAlias && alias_replaces(before, after, same.new);
    }
    if is_stricter(before, after, same.old) || !looser::keeps_attributes(old, new) {
        return false;
    }

    let (old_core, old_demands) = split_bounds(old, before);
    let (new_core, new_demands) = split_bounds(new, before);
    // Whoever implements a trait repeats its bounds, so those can't be loosened either.
    let is_exact = old.is_in_trait || old_item.kind == Kind::Trait;

    has_same_core(old_core, new_core, before, same)
        && same.nodes(split_where(&old.context).0, split_where(&new.context).0)
        && demands_no_more(&old_demands, &new_demands, is_exact, same)
        && keeps_parameters(old, new, same)
}

/// Whether an alias can be used as the type that it replaces was.
fn alias_replaces(
    (old_item, old): (&Item, &Normal),
    (alias, new): (&Item, &Normal),
    index: &Index<'_>,
) -> bool {
    // An alias can't be called as a constructor.
    let has_constructor = old_item.kind == Kind::Struct && old_item.signature.ends_with([')', ';']);
    if has_constructor || !(Kind::Struct..=Kind::Union).contains(&old_item.kind) {
        return false;
    }
    let Some(aliased) = index.home(&alias.path) else { return false };

    let keeps_default =
        |(old, new): (&Vec<Node>, &Vec<Node>)| default(old).is_none() || default(new).is_some();
    aliased.kind != Kind::TypeAlias
        && (is_closed(old_item) || aliased.kind == old_item.kind && !is_closed(aliased))
        && takes_same_arguments(old, new)
        && old.ordered.iter().zip(&new.ordered).all(keeps_default)
}

/// Whether a qualifier or a hidden part now rules out a use that was allowed.
fn is_stricter(
    (old_item, old): (&Item, &Normal),
    (new_item, new): (&Item, &Normal),
    old_index: &Index<'_>,
) -> bool {
    let has = |form: &Normal, word: &str| {
        form.nodes.iter().take_while(|node| !node.is("fn")).any(|node| node.is(word))
    };

    if old.is_in_trait {
        let has_lost_default = is_closed(old_item) && !is_closed(new_item);
        return has(old, "unsafe") != has(new, "unsafe") || has_lost_default;
    }

    match old_item.kind {
        Kind::Function | Kind::Method => {
            has(old, "const") && !has(new, "const") || has(new, "unsafe") && !has(old, "unsafe")
        }
        Kind::Trait => is_closed(new_item) && !is_sealed(old_item, old_index),
        _ => is_closed(new_item) && !is_closed(old_item),
    }
}

/// Splits either form into its core and its bounds. The core lacks what [`is_stricter`] judges.
fn split_bounds(form: &Normal, (old_item, old): (&Item, &Normal)) -> (Vec<Node>, Vec<Vec<Node>>) {
    let is_shape = |last: &mut Node| last.is(";") || last.inside('{').or(last.inside('(')).is_some();
    let is_body = |last: &mut Node| last.inside('{').is_some();

    let mut nodes = form.nodes.clone();
    if matches!(old_item.kind, Kind::Function | Kind::Method) {
        nodes.retain(|node| !node.is("const") && !node.is("unsafe"));
    }
    if old_item.kind.has_members() && is_closed(old_item) || old_item.kind == Kind::Trait {
        nodes.pop_if(is_shape);
    } else if old.is_in_trait {
        nodes.pop_if(is_body);
    }
    let body = nodes.pop_if(|last| old_item.kind == Kind::Impl && is_body(last));

    // A bound asks the same of callers wherever it is written.
    let (core, clause) = split_where(&nodes);
    let outer_clause = split_where(&form.context).1;
    let parameters = form.ordered.iter().take(old.ordered.len()).chain(&form.unordered).map(Vec::as_slice);
    let bounds = parameters.chain([clause, outer_clause]).flat_map(demands).collect();
    (core.iter().cloned().chain(body).collect(), bounds)
}

/// Whether two cores are equal, apart from the parts that may change in one direction.
fn has_same_core(
    mut old_core: Vec<Node>,
    mut new_core: Vec<Node>,
    (old_item, old): (&Item, &Normal),
    same: &Same<'_, '_>,
) -> bool {
    match old_item.kind {
        Kind::Impl => looser::drop_unshared_types(&mut old_core, &mut new_core),
        Kind::Variant if old_item.signature.starts_with(NON_EXHAUSTIVE) => {
            looser::drop_new_fields(&old_core, &mut new_core);
        }
        Kind::Function | Kind::Method => {
            if !looser::spell_futures(&mut old_core, &mut new_core, old.is_in_trait) {
                return false;
            }
            if !old.is_in_trait && !looser::take_opaque_bounds(&mut old_core, &mut new_core, same) {
                return false;
            }
        }
        _ => {}
    }
    same.nodes(&old_core, &new_core)
}

/// Whether each new bound follows from an old one. With `is_exact`, the bounds must be the same.
fn demands_no_more(old: &[Vec<Node>], new: &[Vec<Node>], is_exact: bool, same: &Same<'_, '_>) -> bool {
    if is_exact && old.len() != new.len() {
        return false;
    }
    let implies = |old: &[Node], new: &[Node]| {
        same.nodes(old, new)
            || !is_exact && consequences(old, same.old).iter().any(|given| same.nodes(given, new))
    };
    new.iter().all(|new| old.iter().any(|old| implies(old, new)))
}

fn keeps_parameters(old: &Normal, new: &Normal, same: &Same<'_, '_>) -> bool {
    let fits = |(before, after): (&Vec<Node>, &Vec<Node>)| {
        let keeps_default = match (default(before), default(after)) {
            (Some(old_default), Some(new_default)) => same.nodes(old_default, new_default),
            (Some(_), None) => false,
            (None, _) => true,
        };
        let was_sized = is_sized(before);
        let keeps_sizes = was_sized == is_sized(after) || was_sized && !old.is_in_trait;
        declared(before) == declared(after) && keeps_default && keeps_sizes
    };

    takes_same_arguments(old, new)
        && old.ordered.iter().zip(&new.ordered).all(fits)
        && old.unordered.len() == new.unordered.len()
        && old.unordered.iter().zip(&new.unordered).all(fits)
}

/// Whether a parameter is `Sized`. Some traits make it so in spite of a `?Sized`.
fn is_sized(parameter: &[Node]) -> bool {
    const NEED_SIZED: [&str; 5] = ["Clone", "Copy", "Default", "From", "Into"];
    let needs_sized = |pair: &[Node]| {
        (pair[0].is(":") || pair[0].is("+")) && NEED_SIZED.iter().any(|name| pair[1].is(name))
    };
    !parameter.iter().any(|node| node.is("?")) || parameter.windows(2).any(needs_sized)
}

/// Whether no generic parameter is gone, and each new one has a default.
fn takes_same_arguments(old: &Normal, new: &Normal) -> bool {
    let Some(added) = new.ordered.get(old.ordered.len()..) else { return false };
    added.iter().all(|parameter| default(parameter).is_some())
}
