//! One spelling for a type: without aliases, and without the arguments that are its defaults.

use std::collections::HashMap;

use crate::Kind;
use crate::index::Index;
use crate::signature::{Node, Signature, count, declared, default, joined, list};

/// The most aliases that are spelled out in one signature, and the most words that they may add.
pub(super) const BUDGET: (usize, usize) = (200, 20_000);

/// Replaces each known alias with what it stands for.
pub(super) fn spell_out(nodes: &mut Vec<Node>, index: &Index<'_>, budget: &mut (usize, usize)) {
    let mut at = 0;
    while at < nodes.len() {
        let alias = match &mut nodes[at] {
            Node::Group(_, inside) => {
                spell_out(inside, index, budget);
                None
            }
            Node::Word(path) => alias_at(path, index),
        };
        let Some(alias) = alias.filter(|_| budget.0 > 0 && budget.1 > 0) else {
            at += 1;
            continue;
        };
        let given = nodes.get(at + 1).and_then(|node| node.inside('<'));
        let is_lifetime = |nodes: &&[Node]| declared(nodes).starts_with('\'');
        let (lifetimes, others): (Vec<_>, Vec<_>) = list(given.unwrap_or_default()).partition(is_lifetime);
        let (mut lifetimes, mut others, elided) =
            (lifetimes.into_iter(), others.into_iter(), [Node::Word("'_".into())]);
        let arguments = alias.parameters().map(|parameter| {
            let default = default(parameter).unwrap_or(&elided);
            (
                declared(parameter),
                if is_lifetime(&parameter) { lifetimes.next() } else { others.next() }.unwrap_or(default),
            )
        });
        budget.0 -= 1;
        let spelled = substituted(alias.aliased(), &arguments.collect(), &mut budget.1);
        nodes.splice(at..=at + usize::from(given.is_some()), spelled);
    }
}

pub(super) fn substituted(
    nodes: &[Node],
    arguments: &HashMap<&str, &[Node]>,
    budget: &mut usize,
) -> Vec<Node> {
    let each = nodes.iter().flat_map(|node| match node {
        Node::Group(bracket, inside) => vec![Node::Group(*bracket, substituted(inside, arguments, budget))],
        Node::Word(word) => {
            let given = arguments
                .get(word.as_str())
                .filter(|_| *budget > 0)
                .copied()
                .unwrap_or(std::slice::from_ref(node));
            *budget = budget.saturating_sub(count(given, &|_| true));
            given.to_vec()
        }
    });
    each.collect()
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
pub(super) fn drop_defaults(nodes: &mut Vec<Node>, indexes: [&Index<'_>; 2], budget: &mut (usize, usize)) {
    for at in (0..nodes.len()).rev() {
        let (before, [Node::Group(bracket, inside), ..]) = nodes.split_at_mut(at) else { continue };
        drop_defaults(inside, indexes, budget);
        let Some(path) = before.last().and_then(Node::word).filter(|_| *bracket == '<') else { continue };
        let mut arguments: Vec<_> = list(inside).map(<[Node]>::to_vec).collect();
        for index in indexes {
            let Some(item) = index.at(path).iter().find(|item| item.kind.has_members()) else { continue };
            let (signature, given) = (Signature::parse(&item.signature), arguments.clone());
            let is_type = |nodes: &[Node]| !declared(nodes).starts_with('\'');
            let positions =
                (0..given.len()).filter(|&at| is_type(&given[at]) && default(&given[at]).is_none());
            let pairs: Vec<_> = signature.parameters().filter(|one| is_type(one)).zip(positions).collect();
            let names = pairs.iter().map(|&(parameter, at)| (declared(parameter), &given[at][..])).collect();
            for &(parameter, at) in pairs.iter().rev() {
                let Some(default) = default(parameter) else { break };
                let mut default = substituted(default, &names, &mut budget.1);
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
