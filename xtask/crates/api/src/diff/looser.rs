//! The parts of a signature that may change one way: attributes, an open variant's fields, and `impl Trait`.

use super::names::Same;
use super::normal::Normal;
use crate::signature::{Node, count, joined, list};

const FUTURE: &str = "std::future::Future";

/// Whether the new attributes promise what the old did, and ask no more.
pub(super) fn keeps_attributes(old: &Normal, new: &Normal) -> bool {
    let is_kept = |attribute: &Vec<Node>| match &attribute[..] {
        [name, ..] if name.is("non_exhaustive") || name.is("target_feature") => true,
        [name, Node::Group(_, before)] if name.is("order") => new.attributes.iter().any(|other| {
            matches!(&other[..], [name, Node::Group(_, after)] if name.is("order")
                && before.len() <= after.len()
                && before.iter().zip(after).all(|(before, after)| before == after || before.is("_")))
        }),
        _ => new.attributes.contains(attribute),
    };

    let asks_more = |attribute: &Vec<Node>| match attribute.first().and_then(Node::word) {
        // A packed field can't be borrowed, and an aligned type can't be in a packed one.
        Some("repr") => count(attribute, &|word| word == "packed" || word == "align") > 0,
        Some("target_feature") => true,
        _ => false,
    };
    old.attributes.iter().all(is_kept)
        && !new.attributes.iter().any(|attribute| !old.attributes.contains(attribute) && asks_more(attribute))
}

/// Takes from two `impl` blocks the associated types that only one has. Those came or went with the trait's.
pub(super) fn drop_unshared_types(old: &mut Vec<Node>, new: &mut Vec<Node>) {
    let [before, after] =
        [&mut *old, &mut *new].map(|block| match block.pop_if(|last| last.inside('{').is_some()) {
            Some(Node::Group(_, body)) => body,
            _ => Vec::new(),
        });
    for (block, types, others) in [(old, &before, &after), (new, &after, &before)] {
        let is_shared = |definition: &&[Node]| {
            others.split(|node| node.is(";")).any(|other| other.get(1) == definition.get(1))
        };
        block.extend(types.split(|node| node.is(";")).filter(is_shared).flatten().cloned());
    }
}

/// What a bound with `From` or `TryFrom` implies: `T: Into<U>` for `U: From<T>`, and the same in `<U as From<T>>`.
pub(super) fn as_into(bound: &[Node]) -> Vec<Node> {
    if let [target @ .., joint, Node::Word(name), Node::Group('<', source)] = bound
        && (joint.is(":") || joint.is("as"))
        && ["From", "TryFrom"].contains(&name.as_str())
    {
        let rest =
            [joint.clone(), Node::Word(name.replace("From", "Into")), Node::Group('<', target.to_vec())];
        return [&source[..], &rest].concat();
    }

    match bound {
        [Node::Group('<', qualified), rest @ ..] => [&[Node::Group('<', as_into(qualified))], rest].concat(),
        _ => bound.to_vec(),
    }
}

/// Takes from a variant the fields that it didn't have.
pub(super) fn drop_new_fields(old: &[Node], new: &mut Vec<Node>) {
    let Some(Node::Group(bracket, fields)) = new.get_mut(1) else { return };
    let Some(Node::Group(_, known)) = old.get(1) else {
        new.remove(1);
        return;
    };

    let kept = list(fields).enumerate().filter(|(at, field)| match bracket {
        '{' => list(known).any(|old_field| old_field[0] == field[0]),
        _ => *at < list(known).count(),
    });
    *fields = joined(kept.map(|(_, field)| field.to_vec()).collect());
}

/// Where only one of two functions is `async`, gives it the `impl Future` that it returns. Returns whether the new future
/// borrows no more than the old. That of an `async` function borrows every input, and in a trait any future does.
pub(super) fn spell_futures(old: &mut Vec<Node>, new: &mut Vec<Node>, is_in_trait: bool) -> bool {
    let [was_async, is_async] = [&old, &new].map(|nodes| nodes.iter().any(|node| node.is("async")));
    if was_async == is_async {
        return true;
    }

    let (sugared, written) = if was_async { (old, new) } else { (new, old) };
    let is_lifetime = |word: &str| word == "&" || word.starts_with(['\'', '#']);
    let borrows = sugared
        .iter()
        .find_map(|node| node.inside('('))
        .is_some_and(|inputs| count(inputs, &is_lifetime) > 0);

    let is_capture = |bound: &[Node]| {
        bound.first().and_then(Node::word).is_some_and(|word| word == "use" || is_lifetime(word))
    };
    let arrow = written.iter().position(|node| node.is("->")).unwrap_or(written.len());
    let output = written.split_off(arrow);
    let (captures, bounds): (Vec<_>, Vec<_>) =
        output.split(|node| node.is("+")).partition(|bound| is_capture(bound));
    written.extend(bounds.join(&Node::Word("+".into())));

    sugared.retain(|node| !node.is("async"));
    let arrow = sugared.iter().position(|node| node.is("->"));
    let value = match arrow {
        Some(at) => sugared.split_off(at).split_off(1),
        None => vec![Node::Group('(', Vec::new())],
    };

    let word = |text: &str| Node::Word(text.into());
    let output = Node::Group('<', [vec![word("Output"), word("=")], value].concat());
    sugared.extend([word("->"), word("impl"), word(FUTURE)]);
    // Callers of a plain `impl Future` knew nothing of its output.
    if was_async || is_in_trait || count(written, &|word| word == "Output") > 0 {
        sugared.push(output);
    }

    // The prelude of edition 2024 has it.
    for node in written.iter_mut().filter(|node| node.is("Future")) {
        *node = word(FUTURE);
    }

    was_async || is_in_trait || !borrows || captures.iter().any(|bound| !bound[0].is("'static"))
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
    let fits = |before: &Bounds, after: &Bounds, is_input: bool| {
        let mut lost = before.iter().filter(|before| !after.iter().any(|after| same.nodes(before, after)));
        let mut gained = after.iter().filter(|after| !before.iter().any(|before| same.nodes(before, after)));
        let is_capture = |word: &str| word == "use" || word.starts_with('#') || word == "'_";
        if is_input {
            lost.all(|bound| !bound[0].is("?")) && gained.all(|bound| bound[0].is("?"))
        } else {
            lost.next().is_none()
                && !gained.any(|bound| bound[0].is("?") || bound[0].word().is_some_and(is_capture))
        }
    };
    old_inputs.iter().zip(&new_inputs).all(|(before, after)| fits(before, after, true))
        && old_output.iter().zip(&new_output).all(|(before, after)| fits(before, after, false))
}

type Bounds = Vec<Vec<Node>>;

/// Removes and returns the bounds of each `impl Trait` that isn't inside another's bounds. The word `impl` stays.
fn take_bounds(nodes: &mut Vec<Node>) -> Vec<Bounds> {
    let mut taken = Vec::new();
    let mut at = 0;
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
