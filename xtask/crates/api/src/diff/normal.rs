//! A signature without what no caller can tell: the names of its parameters, lifetimes that could be left out, and
//! aliases.

use std::collections::HashMap;

use super::aliases::{Budget, drop_defaults, spell_out};
use super::names::Same;
use crate::facts::VALUES;
use crate::index::Index;
use crate::signature::{Node, Signature, count, declared, input_type, joined, list, split_where};
use crate::{Item, Kind};

pub(super) struct Normal {
    pub(super) attributes: Vec<Vec<Node>>,
    /// The type of the `impl` around a member, with its `where`.
    pub(super) context: Vec<Node>,
    /// The declaration, without its name and its generic parameters.
    pub(super) nodes: Vec<Node>,
    /// The generic parameters that callers give by position.
    pub(super) ordered: Vec<Vec<Node>>,
    /// The parameters whose order doesn't matter: those of an `impl`, and a function's lifetimes.
    pub(super) unordered: Vec<Vec<Node>>,
    /// Whether others implement it too.
    pub(super) is_in_trait: bool,
}

impl Normal {
    /// Normalises `signature`, which is the item's or one that it implies. The first index has the item, and the second
    /// is the API that it is compared with.
    pub(super) fn new(
        signature: Signature,
        item: &Item,
        owner: Option<&Item>,
        indexes: [&Index<'_>; 2],
    ) -> Self {
        let mut normal = Self::split(signature, item, owner);
        if is_reexport(item.kind) {
            // Unmarked, any two targets would be the same, since this very path leads to both.
            words(&mut normal.nodes, &mut |word| word.insert(0, '='));
        } else {
            // A type that has become an alias is replaced by its definition in both APIs.
            let mut budget = Budget::new();
            for index in indexes {
                normal.parts().for_each(|part| spell_out(part, index, &mut budget));
            }
            normal.parts().for_each(|part| drop_defaults(part, indexes, &mut budget));
        }

        // A block that names its type through an alias is as plain as one that doesn't.
        if let [_, ty] = &normal.context[..]
            && let Some(owner) = owner
            && ty.is(&owner.path)
        {
            normal.context.clear();
        }

        normal.parts().for_each(drop_implied);
        normal.parts().for_each(drop_dyn);
        normal.merge_outliving();
        normal.elide();
        normal.drop_unused_lifetimes();

        let inherits_parameters = item.kind != Kind::Impl && normal.context.is_empty();
        match owner {
            Some(owner) if inherits_parameters => normal.rename(Some(&Signature::parse(&owner.signature))),
            _ => normal.rename(None),
        }
        normal
    }

    /// Takes the generic parameters out of a signature, and drops the names of the item and its inputs.
    fn split(signature: Signature, item: &Item, owner: Option<&Item>) -> Self {
        let is_function = matches!(item.kind, Kind::Function | Kind::Method);
        let keyword = signature.keyword();
        let generics = signature.generics();
        let mut ordered: Vec<_> = signature.parameters().map(<[Node]>::to_vec).collect();
        let Signature { attributes, mut context, mut nodes } = signature;
        if let Some(at) = generics {
            nodes.remove(at);
        }

        // A discriminant is compared as a fact of its enum.
        if item.kind == Kind::Variant && owner.is_some_and(|owner| owner.facts.contains_key(VALUES)) {
            nodes.truncate(nodes.iter().position(|node| node.is("=")).unwrap_or(nodes.len()));
        }

        let is_named = item.kind != Kind::Impl && !is_reexport(item.kind);
        if is_named
            && let Some(at) = keyword
            && at + 1 < nodes.len()
        {
            nodes.remove(at + 1);
            if is_function && let Some(Node::Group('(', inputs)) = nodes.get_mut(at + 1) {
                *inputs = joined(list(inputs).map(input_type).collect());
            }
        }

        let mut unordered = if item.kind == Kind::Impl { std::mem::take(&mut ordered) } else { Vec::new() };
        if let Some(parameters) = context.get(1).and_then(|node| node.inside('<')) {
            unordered.extend(list(parameters).map(<[Node]>::to_vec));
            context.remove(1);
        }
        if is_function {
            unordered.extend(ordered.extract_if(.., |parameter| declared(parameter).starts_with('\'')));
        }

        // A trait's `impl`s, and the methods of its `dyn` type, are listed under it without being part of it.
        let is_in_trait = item.kind != Kind::Impl
            && context.is_empty()
            && owner.is_some_and(|owner| owner.kind == Kind::Trait);
        Self { attributes, context, nodes, ordered, unordered, is_in_trait }
    }

    pub(super) fn is_same(&self, new: &Self, same: &Same<'_, '_>) -> bool {
        let lists = |old: &[Vec<Node>], new: &[Vec<Node>]| {
            old.len() == new.len() && old.iter().zip(new).all(|(a, b)| same.nodes(a, b))
        };
        self.attributes == new.attributes
            && same.nodes(&self.context, &new.context)
            && same.nodes(&self.nodes, &new.nodes)
            && lists(&self.ordered, &new.ordered)
            && lists(&self.unordered, &new.unordered)
    }

    /// Whether both are for one type, or as `impl`s for one trait and type, whatever their bounds.
    pub(super) fn has_same_subject(&self, new: &Self, same: &Same<'_, '_>) -> bool {
        let [old, new] = [self, new].map(|normal| {
            let is_impl = normal.nodes.first().is_some_and(|first| first.is("impl") || first.is("derive"));
            let header = if is_impl { &normal.nodes } else { &normal.context };
            header.split(|node| node.is("where") || node.inside('{').is_some()).next().unwrap_or_default()
        });
        same.nodes(old, new)
    }

    fn parts(&mut self) -> impl Iterator<Item = &mut Vec<Node>> {
        [&mut self.context, &mut self.nodes].into_iter().chain(&mut self.ordered).chain(&mut self.unordered)
    }

    fn drop_unused_lifetimes(&mut self) {
        for position in (0..self.unordered.len()).rev() {
            let name = declared(&self.unordered[position]).to_owned();
            if name.starts_with('\'')
                && self.parts().map(|part| count(part, &|word| word == name)).sum::<usize>() == 1
            {
                self.unordered.remove(position);
            }
        }
    }

    /// Writes `&'b T` for an input `&'a T` with `'a: 'b`, since every such reference can be shortened.
    fn merge_outliving(&mut self) {
        for position in (0..self.unordered.len()).rev() {
            let [Node::Word(name), _, shorter @ Node::Word(_)] = &self.unordered[position].clone()[..] else {
                continue;
            };
            if !name.starts_with('\'')
                || self.parts().map(|part| count(part, &|word| word == name)).sum::<usize>() != 2
            {
                continue;
            }
            let inputs = self.nodes.iter_mut().find(|node| node.inside('(').is_some());
            if let Some(Node::Group(_, inputs)) = inputs
                && let Some([_, lifetime, ..]) = inputs
                    .split_mut(|node| node.is(","))
                    .find(|input| matches!(input, [first, second, ..] if first.is("&") && second.is(name)))
            {
                *lifetime = shorter.clone();
                self.unordered.remove(position);
            }
        }
    }

    /// Leaves out each lifetime that Rust's rules would fill in.
    fn elide(&mut self) {
        for position in (0..self.unordered.len()).rev() {
            let [Node::Word(name)] = &self.unordered[position].clone()[..] else { continue };
            if name.starts_with('\'') && self.can_elide(name) {
                self.unordered.remove(position);
                self.parts().for_each(|part| unname(part, name));
            }
        }
        self.parts().for_each(drop_elided);
    }

    fn can_elide(&self, lifetime: &str) -> bool {
        let uses = |nodes: &[Node]| count(nodes, &|word| word == lifetime);
        let is_function = self.nodes.iter().find_map(Node::word).is_some_and(|first| first != "impl");
        let mut inputs: &[Node] = &[];
        let mut after_keyword = &self.nodes[..];
        if is_function {
            inputs = self.nodes.iter().find_map(|node| node.inside('(')).unwrap_or_default();
            if let Some(keyword) = self.nodes.iter().position(|node| node.is("fn")) {
                after_keyword = &self.nodes[keyword + 1..];
            }
        }

        let other_parts =
            || [&self.context].into_iter().chain(&self.ordered).chain(&self.unordered).map(Vec::as_slice);
        if other_parts().chain([after_keyword]).any(|part| is_in_callback(part, lifetime)) {
            return false;
        }

        let output = split_where(&self.nodes).0.splitn(2, |node| node.is("->")).nth(1).unwrap_or_default();
        let in_output = uses(output);
        // Its declaration isn't a use.
        let in_all = uses(&self.nodes) + other_parts().map(uses).sum::<usize>() - 1;
        if in_all == 1 && in_output == 0 {
            return true;
        }

        // An elided output borrows from the receiver, or from the only lifetime among the inputs.
        let first_input = list(inputs).next().unwrap_or_default();
        let is_in_receiver = first_input.last().is_some_and(|last| last.is("self")) && uses(first_input) == 1;
        uses(inputs) == 1 && in_all == 1 + in_output && (is_in_receiver || is_only_lifetime(inputs, lifetime))
    }

    /// Numbers the generic parameters: by their positions where callers give them, and else by their first use.
    fn rename(&mut self, owner: Option<&Signature>) {
        let inherited = owner
            .into_iter()
            .flat_map(Signature::parameters)
            .zip(0..)
            .map(|(parameter, at)| (declared(parameter), format!("#outer{at}")));
        let ordered =
            self.ordered.iter().zip(0..).map(|(parameter, at)| (declared(parameter), format!("#own{at}")));
        let mut names: HashMap<_, _> =
            inherited.chain(ordered).map(|(name, number)| (name.to_owned(), number)).collect();
        let unordered: Vec<_> =
            self.unordered.iter().map(|parameter| declared(parameter).to_owned()).collect();
        let mut next = 0;
        let mut rename = |word: &mut String| {
            let (first, rest) = word.split_at(word.find("::").unwrap_or(word.len()));
            let is_lifetime = first.starts_with('\'') && !["'static", "'_"].contains(&first);
            if !names.contains_key(first) && (is_lifetime || unordered.iter().any(|name| name == first)) {
                next += 1;
                names.insert(first.to_owned(), format!("#{next}"));
            }
            if let Some(number) = names.get(first) {
                *word = format!("{number}{rest}");
            }
        };
        self.parts().for_each(|part| words(part, &mut rename));
        self.unordered.sort_by(|a, b| declared(a).cmp(declared(b)));
    }
}

fn is_reexport(kind: Kind) -> bool {
    matches!(kind, Kind::Reexport | Kind::VariantReexport | Kind::Glob)
}

/// Takes `'_` out of `&'_ T` and `Name<'_>`.
fn drop_elided(nodes: &mut Vec<Node>) {
    // In `use<'_>` it says what is captured.
    for at in 1..nodes.len() {
        if nodes[at - 1].is("use") {
            words(&mut nodes[at..=at], &mut |word| *word = word.replace("'_", "_"));
        }
    }

    nodes.dedup_by(|node, before| node.is("'_") && before.is("&"));
    nodes.retain_mut(|node| {
        let Node::Group(bracket, inside) = node else { return true };
        drop_elided(inside);
        if *bracket == '<'
            && list(inside).all(|part| !declared(part).starts_with('\'') || declared(part) == "'_")
        {
            *inside =
                joined(list(inside).filter(|part| declared(part) != "'_").map(<[Node]>::to_vec).collect());
        }
        *bracket != '<' || !inside.is_empty()
    });
}

/// Takes out the `'static` of `Box<dyn T + 'static>`, and the binder of `for<'a> Fn(&'a T)`.
fn drop_implied(nodes: &mut Vec<Node>) {
    const OWNERS: [&str; 3] = ["Box", "std::rc::Rc", "std::sync::Arc"];
    for at in (0..nodes.len()).rev() {
        match &mut nodes[at..] {
            [Node::Group(_, inside), ..] => drop_implied(inside),
            [Node::Word(owner), Node::Group('<', inside), ..] if OWNERS.contains(&owner.as_str()) => {
                if matches!(&inside[..], [first, .., plus, last] if first.is("dyn") && plus.is("+") && last.is("'static"))
                {
                    inside.truncate(inside.len() - 2);
                }
            }
            [binder, Node::Group('<', names), callback, Node::Group('(', inputs), rest @ ..]
                if binder.is("for") && is_callback(callback) =>
            {
                let end = rest.iter().position(|node| node.is("+") || node.is(",")).unwrap_or(rest.len());
                let names: Vec<_> = list(names).map(|name| declared(name).to_owned()).collect();
                let can_go = |name: &String| {
                    count(inputs, &|word| word == name) == 1
                        && (count(&rest[..end], &|word| word == name) == 0 || is_only_lifetime(inputs, name))
                };
                if names.iter().all(can_go) {
                    for name in &names {
                        unname(&mut nodes[at..at + 4 + end], name);
                    }
                    nodes.drain(at..at + 2);
                }
            }
            _ => {}
        }
    }
}

/// Removes `dyn`, which is optional before edition 2021.
fn drop_dyn(nodes: &mut Vec<Node>) {
    nodes.retain(|node| !node.is("dyn"));
    for node in nodes {
        if let Node::Group(_, inside) = node {
            drop_dyn(inside);
        }
    }
}

fn unname(nodes: &mut [Node], lifetime: &str) {
    words(nodes, &mut |word| {
        if word == lifetime {
            "'_".clone_into(word);
        }
    });
}

fn is_callback(node: &Node) -> bool {
    node.word()
        .is_some_and(|word| ["fn", "Fn", "FnMut", "FnOnce"].contains(&word.trim_start_matches("Async")))
}

/// Whether a lifetime is used in an `Fn(..)` or `fn(..)`, where leaving it out would mean every lifetime.
fn is_in_callback(nodes: &[Node], lifetime: &str) -> bool {
    nodes.split(|node| node.is(",") || node.is("+")).any(|part| {
        let (before, callback) = part.split_at(part.iter().position(is_callback).unwrap_or(part.len()));
        count(callback, &|word| word == lifetime) > 0
            || before
                .iter()
                .any(|node| matches!(node, Node::Group(_, inside) if is_in_callback(inside, lifetime)))
    })
}

/// Whether inputs have no other lifetime, named or not.
fn is_only_lifetime(inputs: &[Node], lifetime: &str) -> bool {
    count(inputs, &|word| word.starts_with('\'')) == 1
        && count(inputs, &|word| word == "&") <= usize::from(is_referenced(inputs, lifetime))
}

fn is_referenced(nodes: &[Node], lifetime: &str) -> bool {
    nodes.windows(2).any(|pair| pair[0].is("&") && pair[1].is(lifetime))
        || nodes.iter().any(|node| matches!(node, Node::Group(_, inside) if is_referenced(inside, lifetime)))
}

fn words(nodes: &mut [Node], change: &mut dyn FnMut(&mut String)) {
    for node in nodes {
        match node {
            Node::Word(word) => change(word),
            Node::Group(_, inside) => words(inside, change),
        }
    }
}
