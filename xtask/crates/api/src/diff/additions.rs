//! Which new members break others' code.

use super::traits::{header, is_dyn, is_sealed, may_overlap};
use crate::index::Index;
use crate::item::split;
use crate::prelude::PRIMITIVES;
use crate::signature::{MORE, Node, Signature, allows_dyn, is_closed, list};
use crate::unnamed::is_unnamed;
use crate::{Access, Change, Item, Kind};

/// The methods of standard traits that callers name, each with its `impl` and its number of inputs.
const STANDARD_METHODS: [(&str, &str, usize); 6] = [
    ("<impl Clone>", "clone", 1),
    ("<impl Default>", "default", 0),
    ("<impl Display>", "to_string", 1),
    ("<impl From>", "from", 1),
    ("<impl FromStr>", "from_str", 1),
    ("<impl Iterator>", "next", 1),
];

/// Whether a new member stops others from building, matching or implementing what was `old` and is `new`, or from
/// using it as `dyn`.
pub(super) fn is_breaking(member: &Change, [old, new]: [&Item; 2], [before, after]: [&Index<'_>; 2]) -> bool {
    let text = member.new.as_deref().unwrap_or_default();
    let is_named = !is_unnamed(&member.path);
    if old.access != Access::Public {
        return false;
    }

    match member.kind {
        Kind::Field => is_named && old.kind == Kind::Struct && !is_closed(old) && !is_closed(new),
        Kind::Variant => is_named && !is_closed(old),
        Kind::Impl if member.path.ends_with("::<impl Drop>") => is_hindered_by_drop(old, before),
        // A closure borrows a `Copy` value where it moved it before.
        Kind::Impl if member.path.ends_with("::<impl Copy>") => true,
        Kind::Impl => is_named && may_overlap(&Signature::parse(text), before, after),
        Kind::Method if new.kind != Kind::Trait => hides_trait_method(member, old, before),
        _ if new.kind != Kind::Trait => false,
        _ => {
            let signature = Signature::parse(text);
            let is_required = signature.context.is_empty() && !text.ends_with(MORE);
            is_required && !is_sealed(old, before) || !allows_dyn(&signature) && is_dyn(old, before)
        }
    }
}

/// The parts of a method's signature that its calls depend on.
#[derive(PartialEq)]
struct CallShape {
    inputs: Vec<Vec<Node>>,
    output: Vec<Node>,
    is_async: bool,
    is_unsafe: bool,
}

impl CallShape {
    fn parse(signature: &str, self_type: &str) -> Self {
        let nodes = Signature::parse(&signature.replace(self_type, "Self")).nodes;
        let input_list = nodes.iter().skip_while(|node| !node.is("fn")).find_map(|node| node.inside('('));
        let inputs = list(input_list.unwrap_or_default())
            .map(|input| input.splitn(2, |node| node.is(":")).last().unwrap_or_default().to_vec());
        let output = nodes
            .iter()
            .skip_while(|node| !node.is("->"))
            .take_while(|node| !node.is("where") && node.inside('{').is_none());

        Self {
            inputs: inputs.collect(),
            output: output.cloned().collect(),
            is_async: nodes.iter().any(|node| node.is("async")),
            is_unsafe: nodes.iter().any(|node| node.is("unsafe")),
        }
    }
}

/// An inherent method takes precedence over a trait's. Calls of the trait's method survive only if both are alike.
fn hides_trait_method(method: &Change, owner: &Item, index: &Index<'_>) -> bool {
    let name = split(&method.path).1;
    let new = CallShape::parse(method.new.as_deref().unwrap_or_default(), &owner.path);
    let blocks = || index.members(&owner.path).filter(|member| member.kind == Kind::Impl);

    for (block_name, method_name, input_count) in STANDARD_METHODS {
        if method_name == name
            && input_count != new.inputs.len()
            && blocks().any(|block| split(&block.path).1 == block_name)
        {
            return true;
        }
    }

    let mut traits = blocks().filter_map(|block| index.home(header(&Signature::parse(&block.signature))?.0));
    traits.any(|of_trait| {
        let Some(hidden) = index.members(&of_trait.path).find(|member| split(&member.path).1 == name) else {
            return false;
        };
        let old = CallShape::parse(&hidden.signature, &owner.path);

        // With types that each implementation chooses, only the number of inputs can be compared.
        let is_generic = Signature::parse(&of_trait.signature).generics().is_some();
        if is_generic || hidden.signature.contains("Self::") {
            old.inputs.len() != new.inputs.len()
        } else {
            old != new
        }
    })
}

/// Nothing can be moved out of a type with `Drop`, and what it borrows must outlive it.
fn is_hindered_by_drop(old: &Item, index: &Index<'_>) -> bool {
    let is_movable = |member: &Item| {
        let nodes = Signature::parse(&member.signature).nodes;
        let types = match member.kind {
            Kind::Field => nodes.split(|node| node.is(":")).next_back().map(<[Node]>::to_vec),
            Kind::Variant => {
                nodes.get(1).and_then(|node| node.inside('(').or(node.inside('{'))).map(<[Node]>::to_vec)
            }
            _ => None,
        };
        let is_copied =
            |ty: &[Node]| ty.last().and_then(Node::word).is_some_and(|name| PRIMITIVES.contains(&name));
        !list(&types.unwrap_or_default()).all(is_copied)
    };
    Signature::parse(&old.signature).generics().is_some() || index.members(&old.path).any(is_movable)
}
