//! A function or an `impl` that has become more general, as the old one's users see it.
//!
//! As in the Cargo book, it doesn't count that a call of a newly generic function may need a type annotation.

use std::collections::HashMap;

use super::aliases::{Budget, MAX_WORDS, spell_out, substituted};
use super::bounds::{DEFAULT_HASHER, consequences, is_met};
use super::implied::{Instance, unify};
use crate::Item;
use crate::facts::{INVARIANT, entries};
use crate::index::Index;
use crate::signature::{Node, Signature, count, declared, demands, input_type, joined, list, split_where};

/// The standard types through which a longer lifetime can replace a shorter one.
const COVARIANT: [&str; 6] = ["Box", "Option", "Result", "Vec", "std::borrow::Cow", "std::slice::Iter"];

/// A function's signature in the parts that are matched one by one.
struct Function {
    /// Everything up to and including the name.
    head: Vec<Node>,
    parameters: Vec<Vec<Node>>,
    /// The types of the inputs. A receiver is kept whole.
    inputs: Vec<Vec<Node>>,
    /// The return type, with its arrow.
    output: Vec<Node>,
    clause: Vec<Node>,
}

/// The new function as old callers see it: its new generic parameters have the old types, and the lifetimes in its
/// output are no longer than they were.
pub(super) fn as_called(new: &Item, old: &Item, index: &Index<'_>) -> Option<Instance> {
    let mut signature = Signature::parse(&new.signature);
    let mut function = Function::of(&signature)?;
    let before = Function::of(&Signature::parse(&old.signature))?;
    if function.inputs.len() != before.inputs.len() {
        return None;
    }

    let mut demands = function.take_opaque_inputs(&before, index);
    // Callers that named the old parameters would now name too few.
    if before.parameters.iter().all(|parameter| is_lifetime(declared(parameter))) {
        demands.extend(function.take_parameters(&before, index)?);
    }

    // What it returns would capture the new parameters.
    let is_opaque = count(&function.output, &|word| word == "impl") > 0
        || function.head.iter().any(|node| node.is("async"));
    if is_opaque && Function::of(&signature)?.inputs != function.inputs {
        return None;
    }

    // `&'static T` asks `T` to be `'static`.
    let outer = list(signature.context.get(1).and_then(|node| node.inside('<')).unwrap_or_default());
    let types: Vec<_> =
        outer.chain(signature.parameters()).map(declared).filter(|name| !is_lifetime(name)).collect();
    let is_generic = count(&function.output, &|word| word == "Self" || types.contains(&word)) > 0;

    let borrows_self = function
        .inputs
        .first()
        .is_some_and(|first| first.len() > 1 && first[0].is("&") && is_receiver(first));
    let is_longer = |name: &str| {
        let is_of_type =
            borrows_self && !function.parameters.iter().any(|parameter| declared(parameter) == name);
        let outlives = if name == "'static" { !is_generic } else { is_lifetime(name) && is_of_type };
        outlives && count(&before.output, &|word| word == name) == 0
    };
    let mut output = function.output.clone();
    shorten(&mut output, &is_longer, index);

    signature.nodes = Function { output, ..function }.into_nodes();
    Some(Instance { signature, demands })
}

impl Function {
    fn of(signature: &Signature) -> Option<Self> {
        let name = signature.keyword().filter(|&at| signature.nodes[at].is("fn"))? + 1;
        let (declaration, clause) = split_where(&signature.nodes);
        let at = declaration.iter().position(|node| node.inside('(').is_some())?.max(name);
        let inputs = list(declaration.get(at)?.inside('(')?).map(input_type);

        Some(Self {
            head: declaration[..=name].to_vec(),
            parameters: signature.parameters().map(<[Node]>::to_vec).collect(),
            inputs: inputs.collect(),
            output: declaration[at + 1..].to_vec(),
            clause: clause.to_vec(),
        })
    }

    fn into_nodes(self) -> Vec<Node> {
        let mut nodes = self.head;
        if !self.parameters.is_empty() {
            nodes.push(Node::Group('<', joined(self.parameters)));
        }
        nodes.push(Node::Group('(', joined(self.inputs)));
        [nodes, self.output, self.clause].concat()
    }

    /// Gives each new `impl Trait` input its old type, and returns what is asked of those types.
    fn take_opaque_inputs(&mut self, old: &Self, index: &Index<'_>) -> Vec<Vec<Node>> {
        let mut asked = Vec::new();
        for (input, ty) in self.inputs.iter_mut().zip(&old.inputs) {
            take_opaque(input, ty, index, &mut asked);
        }
        asked
    }

    /// Does the same for the generic parameters. It fails if one of them can't be inferred from the inputs.
    fn take_parameters(&mut self, old: &Self, index: &Index<'_>) -> Option<Vec<Vec<Node>>> {
        let taken: Vec<_> =
            self.parameters.extract_if(.., |parameter| !is_lifetime(declared(parameter))).collect();
        let names: Vec<_> = taken.iter().map(|parameter| declared(parameter)).collect();
        let mut values = HashMap::new();
        for (input, ty) in self.inputs.iter().zip(&old.inputs) {
            unify(input, ty, &names, &mut values);
        }

        // Two references could be coerced one by one.
        let is_coerced = |name: &str, ty: &[Node]| {
            ty[0].is("&")
                && self.inputs.iter().map(|input| count(input, &|word| word == name)).sum::<usize>() > 1
        };

        let fits = |(name, ty): (&String, &Vec<Node>)| {
            !is_reborrowed(ty)
                && !is_coerced(name, ty)
                && (!is_unsized(ty, index) || may_be_unsized(&taken, name))
        };
        if values.len() < names.len() || !values.iter().all(fits) {
            return None;
        }

        let values = values.iter().map(|(name, value)| (name.as_str(), &value[..])).collect();
        let mut asked: Vec<_> = taken
            .iter()
            .filter(|parameter| !parameter[0].is("const"))
            .flat_map(|parameter| demands(parameter))
            .collect();
        if !names.is_empty() {
            asked.extend(demands(&std::mem::take(&mut self.clause)));
        }

        let mut budget = MAX_WORDS;
        for part in self.inputs.iter_mut().chain([&mut self.output]).chain(&mut asked) {
            *part = substituted(part, &values, &mut budget);
        }
        Some(asked)
    }
}

/// Replaces each `impl Trait` in a type with what an old type has in its place.
fn take_opaque(new: &mut Vec<Node>, old: &[Node], index: &Index<'_>, asked: &mut Vec<Vec<Node>>) {
    let shared = new.iter().zip(old).take_while(|(new_part, old_part)| new_part == old_part).count();
    let ty = &old[shared..];
    match (&mut new[shared..], ty) {
        ([opaque, bounds @ ..], [_, ..])
            if opaque.is("impl")
                && !is_unsized(ty, index)
                && !is_reborrowed(ty)
                && count(ty, &|word| word == "impl") == 0 =>
        {
            asked.extend(demands(&[ty, &[Node::Word(":".into())], bounds].concat()));
            new.splice(shared.., ty.iter().cloned());
        }
        ([Node::Group('<', new_part), ..], [Node::Group('<', old_part), ..])
            if list(new_part).count() == list(old_part).count() =>
        {
            let mut arguments: Vec<_> = list(new_part).map(<[Node]>::to_vec).collect();
            for (argument, ty) in arguments.iter_mut().zip(list(old_part)) {
                take_opaque(argument, ty, index, asked);
            }
            *new_part = joined(arguments);
        }
        _ => {}
    }
}

/// Whether it may lack a size.
fn is_unsized(ty: &[Node], index: &Index<'_>) -> bool {
    const STANDARD: [&str; 6] =
        ["dyn", "impl", "std::ffi::CStr", "std::ffi::OsStr", "std::path::Path", "str"];
    let mut ty = ty.to_vec();
    spell_out(&mut ty, index, &mut Budget::new());
    match &ty[..] {
        [Node::Word(word), ..] => {
            STANDARD.contains(&word.as_str())
                || index.home(word).is_some_and(|item| item.facts.contains_key("Sized"))
        }
        [Node::Group('[', inside)] => !inside.iter().any(|node| node.is(";")),
        [Node::Group('(', inside)] => inside.first().is_some_and(|first| first.is("dyn") || first.is("impl")),
        _ => false,
    }
}

/// A `&mut` argument is borrowed anew for a `&mut` parameter, and moved into a generic one.
fn is_reborrowed(ty: &[Node]) -> bool {
    ty.first().is_some_and(|first| first.is("&")) && ty.iter().any(|node| node.is("mut"))
}

/// Whether a parameter among these has `?Sized`.
fn may_be_unsized(parameters: &[Vec<Node>], name: &str) -> bool {
    parameters
        .iter()
        .any(|parameter| declared(parameter) == name && parameter.iter().any(|node| node.is("?")))
}

fn is_lifetime(word: &str) -> bool {
    word.starts_with('\'')
}

fn is_receiver(input: &[Node]) -> bool {
    input.last().is_some_and(|last| last.is("self"))
}

/// Elides the lifetimes that `is_longer` picks, wherever a type is covariant in them.
fn shorten(nodes: &mut [Node], is_longer: &dyn Fn(&str) -> bool, index: &Index<'_>) {
    let mut before = String::new();
    for node in nodes {
        match node {
            Node::Word(word) if is_longer(word) => "'_".clone_into(word),
            Node::Word(word) if ["dyn", "fn", "impl", "mut"].contains(&word.as_str()) => return,
            Node::Word(word) => before.clone_from(word),
            Node::Group(bracket, inside) => {
                let arguments = inside.split_mut(|node| node.is(","));
                for (position, argument) in arguments.enumerate() {
                    if *bracket != '<' || is_covariant(&before, position, index) {
                        shorten(argument, is_longer, index);
                    }
                }
            }
        }
    }
}

fn is_covariant(path: &str, position: usize, index: &Index<'_>) -> bool {
    let item = match index.home(path) {
        Some(item) if item.path == path => item,
        _ => return COVARIANT.contains(&path),
    };

    let invariant = item.facts.get(INVARIANT).map_or("", String::as_str);
    let signature = Signature::parse(&item.signature);
    signature
        .parameters()
        .nth(position)
        .is_some_and(|parameter| !entries(invariant).any(|name| name == declared(parameter)))
}

/// An `impl` in the parts that are matched one by one, with the standard library's defaults written out.
struct Block {
    parameters: Vec<Vec<Node>>,
    of_trait: Vec<Node>,
    ty: Vec<Node>,
    demands: Vec<Vec<Node>>,
    /// The associated types.
    body: Vec<Node>,
}

/// Whether a generic `impl` gives all that another did, as `impl<const N: usize> .. [u8; N]` does for `[u8; 4]`.
pub(super) fn generalises(new: &Item, old: &Item, index: &Index<'_>) -> bool {
    let Some((new, old)) = Block::of(new).zip(Block::of(old)) else { return false };
    let names: Vec<_> = new.parameters.iter().map(|parameter| declared(parameter)).collect();
    let mut values = HashMap::new();
    if names.is_empty()
        || !unify(&new.of_trait, &old.of_trait, &names, &mut values)
        || !unify(&new.ty, &old.ty, &names, &mut values)
    {
        return false;
    }

    let needs_unsized = |ty: &[Node]| is_unsized(ty, index) || may_be_unsized(&old.parameters, declared(ty));
    if values.iter().any(|(name, ty)| needs_unsized(ty) && !may_be_unsized(&new.parameters, name)) {
        return false;
    }

    let values = values.iter().map(|(name, value)| (name.as_str(), &value[..])).collect();
    let instance = |nodes: &[Node]| substituted(nodes, &values, &mut { MAX_WORDS });
    let mut given = old.demands.clone();
    given.extend(old.demands.iter().flat_map(|demand| consequences(demand, index)));
    instance(&new.body) == old.body
        && new
            .demands
            .iter()
            .map(|demand| instance(demand))
            .all(|demand| given.contains(&demand) || is_met(&demand, index))
}

impl Block {
    fn of(item: &Item) -> Option<Self> {
        let mut signature = Signature::parse(&item.signature);
        add_hashers(&mut signature.nodes);
        let body = Vec::from_iter(signature.nodes.pop_if(|last| last.inside('{').is_some()));
        let (header, clause) = split_where(signature.nodes.get(signature.trait_start()..)?);
        let (of_trait, ty) = header.split_at(header.iter().position(|node| node.is("for"))?);
        let ty = &ty[1..];

        let parameters: Vec<_> = signature.parameters().map(<[Node]>::to_vec).collect();
        let bounded = parameters.iter().filter(|parameter| !parameter[0].is("const")).map(Vec::as_slice);
        let explicit = bounded.chain([clause]).flat_map(demands).map(|demand| {
            let colon = demand.iter().position(|node| node.is(":")).unwrap_or_default();
            [&demand[..=colon], &with_operand(&demand[colon + 1..], &demand[..colon])].concat()
        });
        let demands = explicit.collect();
        Some(Self { of_trait: with_operand(of_trait, ty), ty: ty.to_vec(), demands, parameters, body })
    }
}

/// `PartialEq<T>` for the `PartialEq` of a type `T`, and the same for the other traits of operators.
fn with_operand(of_trait: &[Node], ty: &[Node]) -> Vec<Node> {
    let mut nodes = of_trait.to_vec();
    if let [Node::Word(name)] = of_trait
        && (name.starts_with("std::ops::") || ["PartialEq", "PartialOrd"].contains(&name.as_str()))
    {
        nodes.push(Node::Group('<', ty.to_vec()));
    }
    nodes
}

fn add_hashers(nodes: &mut [Node]) {
    let mut arguments = None;
    for node in nodes {
        if let Node::Group(_, inside) = node {
            add_hashers(inside);
            if arguments == Some(list(inside).count()) {
                inside.extend([",", DEFAULT_HASHER].map(|word| Node::Word(word.into())));
            }
        }
        arguments = match node.word() {
            Some("std::collections::HashMap") => Some(2),
            Some("std::collections::HashSet") => Some(1),
            _ => None,
        };
    }
}
