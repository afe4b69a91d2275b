//! One spelling for a type: without aliases, and without the arguments that are its defaults.

use std::collections::HashMap;

use crate::Kind;
use crate::index::Index;
use crate::signature::{Node, Signature, count, declared, default, joined, list};

/// The most words that substitutions may add to one signature. Past it, parameters keep their names.
pub(super) const MAX_WORDS: usize = 20_000;
/// The most aliases that are spelled out in one signature. Further ones are compared by name.
const MAX_ALIASES: usize = 200;

/// What is left of those bounds. Nested aliases can double a signature at each step.
pub(super) struct Budget {
    aliases: usize,
    pub(super) words: usize,
}

impl Budget {
    pub(super) fn new() -> Self {
        Self { aliases: MAX_ALIASES, words: MAX_WORDS }
    }
}

/// Replaces each known alias with its definition.
pub(super) fn spell_out(nodes: &mut Vec<Node>, index: &Index<'_>, budget: &mut Budget) {
    let mut at = 0;
    while at < nodes.len() {
        let alias = match &mut nodes[at] {
            Node::Group(_, inside) => {
                spell_out(inside, index, budget);
                None
            }
            Node::Word(path) => alias_at(path, index),
        };

        if let Some(alias) = alias
            && budget.aliases > 0
            && budget.words > 0
        {
            budget.aliases -= 1;
            let arguments = nodes.get(at + 1).and_then(|node| node.inside('<'));
            let spelled = instantiate(&alias, arguments.unwrap_or_default(), &mut budget.words);
            // The position stays, since the definition may start with another alias.
            nodes.splice(at..=at + usize::from(arguments.is_some()), spelled);
        } else {
            at += 1;
        }
    }
}

/// The definition of an alias, with these arguments for its parameters.
fn instantiate(alias: &Signature, arguments: &[Node], budget: &mut usize) -> Vec<Node> {
    let is_lifetime = |nodes: &[Node]| declared(nodes).starts_with('\'');
    let mut lifetimes = list(arguments).filter(|argument| is_lifetime(argument));
    let mut others = list(arguments).filter(|argument| !is_lifetime(argument));
    let elided = [Node::Word("'_".into())];

    let mut values = HashMap::new();
    for parameter in alias.parameters() {
        let given = if is_lifetime(parameter) { lifetimes.next() } else { others.next() };
        values.insert(declared(parameter), given.or(default(parameter)).unwrap_or(&elided));
    }
    substituted(alias.aliased(), &values, budget)
}

/// Replaces the names of generic parameters with their arguments, while the budget of words lasts.
pub(super) fn substituted(
    nodes: &[Node],
    arguments: &HashMap<&str, &[Node]>,
    budget: &mut usize,
) -> Vec<Node> {
    let mut result = Vec::new();
    for node in nodes {
        match node {
            Node::Group(bracket, inside) => {
                result.push(Node::Group(*bracket, substituted(inside, arguments, budget)));
            }
            Node::Word(word) => {
                let replacement = match arguments.get(word.as_str()) {
                    Some(&argument) if *budget > 0 => argument,
                    _ => std::slice::from_ref(node),
                };
                *budget = budget.saturating_sub(count(replacement, &|_| true));
                result.extend_from_slice(replacement);
            }
        }
    }
    result
}

/// The declaration of an alias, if it is listed or the standard library's.
fn alias_at(path: &str, index: &Index<'_>) -> Option<Signature> {
    if let Some(name) = path.strip_prefix("std::os::raw::") {
        return Some(Signature::parse(&format!("type A = std::ffi::{name}")));
    }
    Some(Signature::parse(match path {
        "std::fmt::Result" => "type A = Result<(), std::fmt::Error>",
        "std::io::Result" => "type A<T> = Result<T, std::io::Error>",
        "std::thread::Result" => "type A<T> = Result<T, Box<dyn std::any::Any + Send>>",

        _ => &index.at(path).iter().find(|item| item.kind == Kind::TypeAlias)?.signature,
    }))
}

/// Takes the last arguments from each listed type while they are its defaults. A default that only the other API has
/// counts too, so that both spell the type alike.
pub(super) fn drop_defaults(nodes: &mut Vec<Node>, indexes: [&Index<'_>; 2], budget: &mut Budget) {
    for at in (0..nodes.len()).rev() {
        let (before, [Node::Group(bracket, inside), ..]) = nodes.split_at_mut(at) else { continue };
        drop_defaults(inside, indexes, budget);
        if *bracket != '<' {
            continue;
        }
        let Some(path) = before.last().and_then(Node::word) else { continue };

        let mut arguments: Vec<_> = list(inside).map(<[Node]>::to_vec).collect();
        for index in indexes {
            let Some(item) = index.at(path).iter().find(|item| item.kind.has_members()) else { continue };
            let signature = Signature::parse(&item.signature);
            let given = arguments.clone();
            let is_type = |nodes: &[Node]| !declared(nodes).starts_with('\'');
            let positions =
                (0..given.len()).filter(|&at| is_type(&given[at]) && default(&given[at]).is_none());
            let pairs: Vec<_> =
                signature.parameters().filter(|parameter| is_type(parameter)).zip(positions).collect();
            let names = pairs.iter().map(|&(parameter, at)| (declared(parameter), &given[at][..])).collect();
            for &(parameter, at) in pairs.iter().rev() {
                let Some(default) = default(parameter) else { break };
                let mut default = substituted(default, &names, &mut budget.words);
                spell_out(&mut default, index, budget);
                if default != given[at] {
                    break;
                }
                arguments.remove(at);
            }
        }
        *inside = joined(arguments);
        if inside.is_empty() {
            nodes.remove(at);
        }
    }
}
