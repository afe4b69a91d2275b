//! The signatures that one implies, where they are what old callers used.

use std::collections::HashMap;

use super::aliases::{BUDGET, substituted};
use crate::signature::{Node, Signature, count, declared, default, joined, list};
use crate::{Item, Kind};

/// A member as it is where its owner's parameters, from the position `known` on, have their defaults.
pub(super) fn with_defaults(member: &Item, owner: &Item, known: usize) -> Option<Signature> {
    let (mut signature, declaration) =
        (Signature::parse(&member.signature), Signature::parse(&owner.signature));
    let (parameters, mut budget) = (declaration.parameters().collect::<Vec<_>>(), BUDGET.1);
    let added = parameters.get(known..).filter(|added| !added.is_empty())?;
    let header = if member.kind == Kind::Impl { &mut signature.nodes } else { &mut signature.context };
    let mut values = HashMap::new();
    if header.is_empty() {
        for parameter in added {
            values.insert(declared(parameter).to_owned(), default(parameter)?.to_vec());
        }
    } else {
        let given: Vec<_> = list(arguments(header.get(2..)?, &owner.path)?).collect();
        let names = parameters.iter().map(|one| declared(one)).zip(given.iter().copied()).collect();
        let mut own: Vec<_> = list(header[1].inside('<')?).map(<[Node]>::to_vec).collect();
        for (parameter, argument) in added.iter().zip(given.get(known..)?) {
            let [Node::Word(name)] = argument else { return None };
            own.remove(own.iter().position(|one| declared(one) == name)?);
            values.insert(name.clone(), substituted(default(parameter)?, &names, &mut budget));
        }
        header[1] = Node::Group('<', joined(own));
    }
    // In `S::new()` a default isn't applied, so the parameter must follow from an input.
    if member.kind == Kind::Method && owner.kind != Kind::Trait {
        let inputs =
            signature.nodes.iter().skip_while(|node| !node.is("fn")).find_map(|node| node.inside('('))?;
        let follows =
            |name: &String| count(inputs, &|word| word == name || word == "self" || word == "Self") > 0;
        values.keys().all(follows).then_some(())?;
    }
    let values = values.iter().map(|(name, value)| (name.as_str(), &value[..])).collect();
    for part in [&mut signature.context, &mut signature.nodes] {
        *part = substituted(part, &values, &mut budget);
    }
    Some(signature)
}

/// The arguments that a type first has, at any depth.
fn arguments<'n>(nodes: &'n [Node], path: &str) -> Option<&'n [Node]> {
    let here = nodes.windows(2).find_map(|pair| pair[1].inside('<').filter(|_| pair[0].is(path)));
    here.or_else(|| {
        nodes
            .iter()
            .find_map(|node| if let Node::Group(_, inside) = node { arguments(inside, path) } else { None })
    })
}

/// For an `impl` of `Into` or `TryInto`, the name and the signature of the one that would imply it.
pub(super) fn converse(block: &Item) -> Option<(String, Signature)> {
    let mut signature = Signature::parse(&block.signature);
    let start = signature.generics().map_or(1, |at| at + 1);
    let [Node::Word(name), Node::Group('<', target), _, rest @ ..] = signature.nodes.get(start..)? else {
        return None;
    };
    let name = ["Into", "TryInto"].contains(&name.as_str()).then(|| name.replace("Into", "From"))?;
    let end = rest.iter().position(|node| node.is("where") || node.inside('{').is_some());
    let (source, rest) = rest.split_at(end.unwrap_or(rest.len()));
    let of_trait = [Node::Word(name.clone()), Node::Group('<', source.to_vec()), Node::Word("for".into())];
    signature.nodes = [&signature.nodes[..start], &of_trait, target, rest].concat();
    Some((format!("<impl {name}>"), signature))
}
