//! The parts of a signature that may change one way: attributes, an open variant's fields, and `impl Trait`.

use super::names::Same;
use super::normal::Normal;
use crate::signature::{Node, count, joined, list};

/// Whether the new attributes promise what the old did, and ask no more. The caller of what `was_unsafe` vouches for
/// the processor already.
pub(super) fn keeps_attributes(old: &Normal, new: &Normal, was_unsafe: bool) -> bool {
    let is_kept = |one: &Vec<Node>| match &one[..] {
        [name, ..] if name.is("non_exhaustive") || name.is("target_feature") => true,
        [name, Node::Group(_, was)] if name.is("order") => new.attributes.iter().any(|other| {
            matches!(&other[..], [name, Node::Group(_, is)] if name.is("order")
                && was.len() <= is.len()
                && was.iter().zip(is).all(|(was, is)| was == is || was.is("_")))
        }),
        _ => new.attributes.contains(one),
    };
    let asks_more = |one: &Vec<Node>| match one.first().and_then(Node::word) {
        // A packed field can't be borrowed, and an aligned type can't be in a packed one.
        Some("repr") => count(one, &|word| word == "packed" || word == "align") > 0,
        Some("target_feature") => !was_unsafe,
        _ => false,
    };
    old.attributes.iter().all(is_kept)
        && !new.attributes.iter().any(|one| !old.attributes.contains(one) && asks_more(one))
}

/// Takes from a variant the fields that it didn't have.
pub(super) fn drop_new_fields(old: &[Node], new: &mut Vec<Node>) {
    let Some(Node::Group(bracket, fields)) = new.get_mut(1) else { return };
    let Some(Node::Group(_, known)) = old.get(1) else {
        new.remove(1);
        return;
    };
    let kept = list(fields).enumerate().filter(|(at, field)| match bracket {
        '{' => list(known).any(|was| was[0] == field[0]),
        _ => *at < list(known).count(),
    });
    *fields = joined(kept.map(|(_, field)| field.to_vec()).collect());
}

/// Takes the bounds out of two functions' `impl Trait`s. Returns whether the new inputs ask no more than the old, and
/// the new output promises no less.
pub(super) fn take_opaque_bounds(old: &mut Vec<Node>, new: &mut Vec<Node>, same: &Same<'_, '_>) -> bool {
    let [(old_inputs, old_output), (new_inputs, new_output)] = [old, new].map(|nodes| {
        let mut output = nodes.split_off(nodes.iter().position(|node| node.is("->")).unwrap_or(nodes.len()));
        let taken = (take_bounds(nodes), take_bounds(&mut output));
        nodes.append(&mut output);
        taken
    });
    // `?Sized` lifts a bound, and a lifetime or `use<>` on the output says what it borrows.
    let fits = |was: &Bounds, is: &Bounds, is_input: bool| {
        let mut lost = was.iter().filter(|was| !is.iter().any(|is| same.nodes(was, is)));
        let mut gained = is.iter().filter(|is| !was.iter().any(|was| same.nodes(was, is)));
        let is_capture = |word: &str| word == "use" || word.starts_with('#') || word == "'_";
        if is_input {
            lost.all(|bound| !bound[0].is("?")) && gained.all(|bound| bound[0].is("?"))
        } else {
            lost.next().is_none()
                && !gained.any(|bound| bound[0].is("?") || bound[0].word().is_some_and(is_capture))
        }
    };
    old_inputs.iter().zip(&new_inputs).all(|(was, is)| fits(was, is, true))
        && old_output.iter().zip(&new_output).all(|(was, is)| fits(was, is, false))
}

type Bounds = Vec<Vec<Node>>;

/// Leaves the bare word of each `impl Trait` that isn't inside another's bounds.
fn take_bounds(nodes: &mut Vec<Node>) -> Vec<Bounds> {
    let (mut taken, mut at) = (Vec::new(), 0);
    while at < nodes.len() {
        let is_pointee = nodes[..at]
            .last()
            .and_then(Node::word)
            .is_some_and(|word| ["&", "mut", "const"].contains(&word) || word.starts_with(['#', '\'']));
        if let Node::Group(bracket, inside) = &mut nodes[at] {
            taken.extend(take_bounds(inside));
            // Only several bounds need the brackets of `&(impl A + B)`.
            if is_pointee && *bracket == '(' && matches!(&inside[..], [only] if only.is("impl")) {
                nodes[at] = inside.remove(0);
            }
        } else if nodes[at].is("impl") {
            let end = nodes[at..].iter().position(|node| node.is(",")).map_or(nodes.len(), |end| at + end);
            let all: Vec<_> = nodes.drain(at + 1..end).collect();
            taken.push(
                all.split(|node| node.is("+"))
                    .filter(|bound| !bound.is_empty())
                    .map(<[Node]>::to_vec)
                    .collect(),
            );
        }
        at += 1;
    }
    taken
}
