//! The signature of a member as old callers see it: with defaults for new parameters, or through an alias.

use std::collections::HashMap;

use super::aliases::{Budget, MAX_WORDS, spell_out, substituted};
use crate::index::Index;
use crate::signature::{Node, Signature, count, declared, default, demands, joined, list, split_where};
use crate::{Item, Kind};

/// A member for some arguments of its type.
pub(super) struct Instance {
    pub(super) signature: Signature,
    /// The bounds that those arguments must meet, as in `u8: Trait`.
    pub(super) demands: Vec<Vec<Node>>,
}

/// A member as it is where its owner's parameters, from the position `known` on, have their defaults.
pub(super) fn with_defaults(member: &Item, owner: &Item, known: usize) -> Option<Instance> {
    let mut signature = Signature::parse(&member.signature);
    let declaration = Signature::parse(&owner.signature);
    let parameters: Vec<_> = declaration.parameters().collect();
    if parameters.len() <= known {
        return None;
    }

    let added = &parameters[known..];
    let mut budget = MAX_WORDS;
    let header = if member.kind == Kind::Impl { &mut signature.nodes } else { &mut signature.context };
    let mut values = HashMap::new();
    let mut bounds = Vec::new();
    if header.is_empty() {
        for parameter in added {
            values.insert(declared(parameter).to_owned(), default(parameter)?.to_vec());
        }
    } else {
        let given: Vec<_> = list(arguments(header.get(2..)?, &owner.path)?).collect();
        let names =
            parameters.iter().map(|declaration| declared(declaration)).zip(given.iter().copied()).collect();
        let mut impl_parameters: Vec<_> = list(header[1].inside('<')?).map(<[Node]>::to_vec).collect();
        for (parameter, argument) in added.iter().zip(given.get(known..)?) {
            let [Node::Word(name)] = argument else { return None };
            let position = impl_parameters.iter().position(|declaration| declared(declaration) == name)?;
            bounds.extend(demands(&impl_parameters.remove(position)));
            values.insert(name.clone(), substituted(default(parameter)?, &names, &mut budget));
        }
        header[1] = Node::Group('<', joined(impl_parameters));
    }

    // In `S::new()` a default isn't applied, so the parameter must follow from an input.
    if member.kind == Kind::Method && owner.kind != Kind::Trait {
        let inputs =
            signature.nodes.iter().skip_while(|node| !node.is("fn")).find_map(|node| node.inside('('))?;
        let follows =
            |name: &String| count(inputs, &|word| word == name || word == "self" || word == "Self") > 0;
        if !values.keys().all(follows) {
            return None;
        }
    }

    let values = values.iter().map(|(name, value)| (name.as_str(), &value[..])).collect();
    for part in [&mut signature.context, &mut signature.nodes] {
        *part = substituted(part, &values, &mut budget);
    }
    let demands = bounds.iter().map(|bound| substituted(bound, &values, &mut budget)).collect();
    Some(Instance { signature, demands })
}

/// A member of `home` as it is seen through an alias, unless its `impl` is for other arguments.
pub(super) fn through_alias(member: &Item, home: &Item, alias: &Item, index: &Index<'_>) -> Option<Instance> {
    let mut budget = Budget::new();
    let [mut signature, of_home, of_alias] =
        [member, home, alias].map(|item| Signature::parse(&item.signature));
    let mut aliased = of_alias.aliased().to_vec();
    spell_out(&mut aliased, index, &mut budget);
    let mut given: Vec<_> =
        list(aliased.get(1).and_then(|node| node.inside('<')).unwrap_or_default()).collect();
    given.extend(of_home.parameters().skip(given.len()).filter_map(default));

    let header = if member.kind == Kind::Impl { &signature.nodes } else { &signature.context };
    let declarations: Vec<_> = list(header.get(1).and_then(|node| node.inside('<')).unwrap_or_default())
        .map(<[Node]>::to_vec)
        .collect();
    let mut values = HashMap::new();
    match header.get(1..).and_then(|rest| arguments(rest, &home.path)) {
        Some(patterns) => {
            let names: Vec<_> = declarations.iter().map(|declaration| declared(declaration)).collect();
            for (pattern, ty) in list(patterns).zip(&given) {
                if !unify(pattern, ty, &names, &mut values) {
                    return None;
                }
            }
        }
        None => values.extend(
            of_home
                .parameters()
                .map(|declaration| declared(declaration).to_owned())
                .zip(given.iter().map(|ty| ty.to_vec())),
        ),
    }

    let values: HashMap<_, _> = values.iter().map(|(name, value)| (name.as_str(), &value[..])).collect();
    let stays_generic = |value: &[Node]| {
        of_alias.parameters().any(|declaration| value == [Node::Word(declared(declaration).into())])
    };
    let (kept, fixed): (Vec<_>, Vec<_>) = declarations
        .iter()
        .partition(|declaration| values.get(declared(declaration)).is_none_or(|value| stays_generic(value)));
    let header = if member.kind == Kind::Impl { &mut signature.nodes } else { &mut signature.context };
    if !kept.is_empty() {
        header[1] = Node::Group('<', joined(kept.into_iter().cloned().collect()));
    } else if member.kind != Kind::Impl && split_where(header).1.is_empty() && of_alias.generics().is_none() {
        header.clear();
    } else if !declarations.is_empty() {
        header.remove(1);
    }

    for part in [&mut signature.context, &mut signature.nodes] {
        *part = substituted(part, &values, &mut budget.words);
    }
    let bounds = fixed
        .into_iter()
        .filter(|declaration| !declaration[0].is("const"))
        .flat_map(|declaration| demands(declaration));
    let demands = bounds.map(|bound| substituted(&bound, &values, &mut budget.words)).collect();
    Some(Instance { signature, demands })
}

/// Whether a type fits a pattern, whose parameters `names` get their `values` from it.
pub(super) fn unify(
    pattern: &[Node],
    ty: &[Node],
    names: &[&str],
    values: &mut HashMap<String, Vec<Node>>,
) -> bool {
    match pattern {
        [Node::Word(name)] if names.contains(&name.as_str()) => {
            values.entry(name.clone()).or_insert_with(|| ty.to_vec()) == ty
        }
        [elided] if elided.is("'_") => true,
        [first, rest @ ..] if (first.is("&") || first.is("mut")) && ty.first() == Some(first) => {
            unify(rest, &ty[1..], names, values)
        }
        _ => {
            pattern.len() == ty.len()
                && pattern.iter().zip(ty).all(|pair| match pair {
                    (Node::Group(a, pattern), Node::Group(b, ty)) => {
                        a == b
                            && list(pattern).count() == list(ty).count()
                            && list(pattern)
                                .zip(list(ty))
                                .all(|(pattern, ty)| unify(pattern, ty, names, values))
                    }
                    (Node::Word(name), ty) if names.contains(&name.as_str()) => {
                        unify(std::slice::from_ref(pair.0), std::slice::from_ref(ty), names, values)
                    }
                    (pattern, ty) => pattern == ty,
                })
        }
    }
}

/// The arguments of the first use of a type, at any depth.
fn arguments<'n>(nodes: &'n [Node], path: &str) -> Option<&'n [Node]> {
    for pair in nodes.windows(2) {
        if let [name, Node::Group('<', inside)] = pair
            && name.is(path)
        {
            return Some(inside);
        }
    }

    nodes.iter().find_map(|node| match node {
        Node::Group(_, inside) => arguments(inside, path),
        Node::Word(_) => None,
    })
}

/// For an `impl` of `Into` or `TryInto`, the name and the signature of the one that would imply it.
pub(super) fn converse(block: &Item) -> Option<(String, Signature)> {
    let mut signature = Signature::parse(&block.signature);
    let start = signature.trait_start();
    let [Node::Word(name), Node::Group('<', target), _, rest @ ..] = signature.nodes.get(start..)? else {
        return None;
    };
    if name != "Into" && name != "TryInto" {
        return None;
    }

    let name = name.replace("Into", "From");
    let end = rest.iter().position(|node| node.is("where") || node.inside('{').is_some());
    let (source, rest) = rest.split_at(end.unwrap_or(rest.len()));
    let of_trait = [Node::Word(name.clone()), Node::Group('<', source.to_vec()), Node::Word("for".into())];
    signature.nodes = [&signature.nodes[..start], &of_trait, target, rest].concat();
    Some((format!("<impl {name}>"), signature))
}
