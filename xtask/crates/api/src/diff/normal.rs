//! A signature without what no caller can tell: the names of its parameters, lifetimes that could be left out, and
//! aliases.

use std::collections::HashMap;

use super::aliases::{BUDGET, drop_defaults, spell_out};
use super::names::Same;
use crate::facts::VALUES;
use crate::index::Index;
use crate::signature::{Node, Signature, count, declared, joined, list};
use crate::{Item, Kind};

pub(super) struct Normal {
    pub(super) attributes: Vec<Vec<Node>>,
    /// The type of the `impl` around a member, with its `where`.
    pub(super) context: Vec<Node>,
    /// The declaration, without its name and its generic parameters.
    pub(super) nodes: Vec<Node>,
    /// Its generic parameters, in their order.
    pub(super) own: Vec<Vec<Node>>,
    /// Those whose order doesn't matter: an `impl`'s, and a function's lifetimes.
    pub(super) unordered: Vec<Vec<Node>>,
    /// Whether others implement it too.
    pub(super) is_in_trait: bool,
}

impl Normal {
    /// `signature` is the item's, or one that it implies. `index` has the item, and is compared with `other`.
    pub(super) fn new(
        signature: Signature,
        item: &Item,
        owner: Option<&Item>,
        [index, other]: [&Index<'_>; 2],
    ) -> Self {
        let (keyword, generics) = (signature.keyword(), signature.generics());
        let mut own: Vec<_> = signature.parameters().map(<[Node]>::to_vec).collect();
        let Signature { attributes, mut context, mut nodes } = signature;
        generics.map(|at| nodes.remove(at));
        if item.kind == Kind::Variant && owner.is_some_and(|owner| owner.facts.contains_key(VALUES)) {
            nodes.truncate(nodes.iter().position(|node| node.is("=")).unwrap_or(nodes.len()));
        }
        let is_named = !matches!(item.kind, Kind::Impl | Kind::Reexport | Kind::VariantReexport | Kind::Glob);
        if let Some(at) = keyword.filter(|at| is_named && at + 1 < nodes.len()) {
            nodes.remove(at + 1);
            if let Some(Node::Group('(', inputs)) =
                nodes.get_mut(at + 1).filter(|_| matches!(item.kind, Kind::Function | Kind::Method))
            {
                let unnamed = list(inputs).map(|input| match input {
                    [name, colon, ty @ ..] if colon.is(":") && !name.is("self") => ty.to_vec(),
                    _ => input.to_vec(),
                });
                *inputs = joined(unnamed.collect());
            }
        }
        let mut unordered = if item.kind == Kind::Impl { std::mem::take(&mut own) } else { Vec::new() };
        if let Some(parameters) = context.get(1).and_then(|node| node.inside('<')) {
            unordered.extend(list(parameters).map(<[Node]>::to_vec));
            context.remove(1);
        }
        if matches!(item.kind, Kind::Function | Kind::Method) {
            unordered.extend(own.extract_if(.., |parameter| declared(parameter).starts_with('\'')));
        }
        // A trait's `impl`s, and the methods of its `dyn` type, only stand under it.
        let is_in_trait = item.kind != Kind::Impl
            && context.is_empty()
            && owner.is_some_and(|owner| owner.kind == Kind::Trait);
        let mut normal = Self { attributes, context, nodes, own, unordered, is_in_trait };
        let mut budget = BUDGET;
        if is_named || item.kind == Kind::Impl {
            // A type that has become an alias is what that stands for on both sides.
            for index in [index, other] {
                normal.parts().for_each(|part| spell_out(part, index, &mut budget));
            }
            normal.parts().for_each(|part| drop_defaults(part, [index, other], &mut budget));
        } else {
            // Unmarked, any two targets would be the same, since this very path leads to both.
            words(&mut normal.nodes, &mut |word| word.insert(0, '='));
        }
        // A block that names its type through an alias is as plain as one that doesn't.
        if matches!(&normal.context[..], [_, ty] if owner.is_some_and(|owner| ty.is(&owner.path))) {
            normal.context.clear();
        }
        normal.parts().for_each(drop_implied);
        normal.parts().for_each(drop_dyn);
        normal.merge_outliving();
        normal.elide();
        normal.drop_unused_lifetimes();
        let inherits = item.kind != Kind::Impl && normal.context.is_empty();
        normal.rename(owner.filter(|_| inherits).map(|owner| Signature::parse(&owner.signature)).as_ref());
        normal
    }

    pub(super) fn is_same(&self, new: &Self, same: &Same<'_, '_>) -> bool {
        let lists = |old: &[Vec<Node>], new: &[Vec<Node>]| {
            old.len() == new.len() && old.iter().zip(new).all(|(a, b)| same.nodes(a, b))
        };
        self.attributes == new.attributes
            && same.nodes(&self.context, &new.context)
            && same.nodes(&self.nodes, &new.nodes)
            && lists(&self.own, &new.own)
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
        [&mut self.context, &mut self.nodes].into_iter().chain(&mut self.own).chain(&mut self.unordered)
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
            let uses = |nodes: &[Node]| count(nodes, &|word| word == name);
            let is_function = self.nodes.iter().find_map(Node::word).is_some_and(|first| first != "impl");
            let inputs = self
                .nodes
                .iter()
                .find_map(|node| node.inside('('))
                .filter(|_| is_function)
                .unwrap_or_default();
            let output = self
                .nodes
                .split(|node| node.is("where"))
                .next()
                .and_then(|nodes| nodes.splitn(2, |node| node.is("->")).nth(1));
            let (in_inputs, in_output) = (uses(inputs), uses(output.unwrap_or_default()));
            let is_receivers = list(inputs)
                .next()
                .is_some_and(|first| first.last().is_some_and(|last| last.is("self")) && uses(first) == 1);
            let is_only = is_only_lifetime(inputs, name);
            let keyword = self.nodes.iter().position(|node| node.is("fn")).filter(|_| is_function);
            let others = [&self.context].into_iter().chain(&self.own).chain(&self.unordered);
            let is_in_callback = others
                .map(Vec::as_slice)
                .chain([&self.nodes[keyword.map_or(0, |at| at + 1)..]])
                .any(|part| is_in_callback(part, name));
            let in_all = self.parts().map(|part| uses(part)).sum::<usize>() - 1;
            let can_go = in_all == 1 && in_output == 0
                || in_inputs == 1 && in_all == 1 + in_output && (is_receivers || is_only);
            if name.starts_with('\'') && can_go && !is_in_callback {
                self.unordered.remove(position);
                self.parts().for_each(|part| unname(part, name));
            }
        }
        self.parts().for_each(drop_elided);
    }

    /// Numbers the generic parameters: by their positions where callers give them, and else by their first use.
    fn rename(&mut self, owner: Option<&Signature>) {
        let inherited = owner
            .into_iter()
            .flat_map(Signature::parameters)
            .zip(0..)
            .map(|(one, at)| (declared(one), format!("#outer{at}")));
        let own = self.own.iter().zip(0..).map(|(one, at)| (declared(one), format!("#own{at}")));
        let mut names: HashMap<_, _> =
            inherited.chain(own).map(|(name, number)| (name.to_owned(), number)).collect();
        let unordered: Vec<_> = self.unordered.iter().map(|one| declared(one).to_owned()).collect();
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

/// Before edition 2021 it may be left out.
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
