//! Which nodes a graph's outputs depend on.

use std::collections::HashSet;

use opsheet_models::network::{AttributeValue, Node, Subgraph};

pub(super) struct Needed {
    pub(super) by_node: Vec<Outputs>,
    /// How many names were looked at.
    pub(super) names: usize,
}

/// Which of a node's outputs are needed.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Outputs {
    All,
    Some,
    None,
}

/// A node comes after those that it takes values from, so one pass backwards finds all.
pub(super) fn nodes(graph: &Subgraph) -> Needed {
    let mut wanted: HashSet<_> = graph.outputs.iter().map(|output| output.name.as_str()).collect();
    let mut needed = Needed { by_node: vec![Outputs::All; graph.nodes.len()], names: 0 };
    if wanted.is_empty() {
        return needed;
    }

    for (node, outputs) in graph.nodes.iter().zip(&mut needed.by_node).rev() {
        let mut names = node.outputs.iter().filter(|name| !name.is_empty());
        if !names.clone().any(|name| wanted.contains(name.as_str())) {
            *outputs = Outputs::None;
            continue;
        }
        if !names.all(|name| wanted.contains(name.as_str())) {
            *outputs = Outputs::Some;
        }

        each_use(node, &mut |name| {
            needed.names += 1;
            wanted.insert(name);
        });
    }
    needed
}

/// The names that a node takes, and those that its subgraphs may take from around them.
fn each_use<'n>(node: &'n Node, visit: &mut impl FnMut(&'n str)) {
    for name in &node.inputs {
        visit(name);
    }
    for attribute in &node.attributes {
        let AttributeValue::Graph(graph) = &attribute.value else { continue };
        for output in &graph.outputs {
            visit(&output.name);
        }
        for inner in &graph.nodes {
            each_use(inner, visit);
        }
    }
}
