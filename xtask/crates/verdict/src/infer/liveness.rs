//! Finds the nodes that a graph's outputs depend on.

use std::collections::HashSet;

use opsheet_models::network::{AttributeValue, Node, Subgraph};

pub(super) struct Liveness {
    pub(super) by_node: Vec<Outputs>,
    /// How many names were visited, which is charged to the budget.
    pub(super) names_visited: usize,
}

/// Which of a node's outputs are needed.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Outputs {
    All,
    Some,
    None,
}

/// Nodes are in topological order, so one backward pass is enough.
pub(super) fn analyse(graph: &Subgraph) -> Liveness {
    let mut live: HashSet<_> = graph.outputs.iter().map(|output| output.name.as_str()).collect();
    let mut liveness = Liveness { by_node: vec![Outputs::All; graph.nodes.len()], names_visited: 0 };
    if live.is_empty() {
        return liveness;
    }

    for (node, outputs) in graph.nodes.iter().zip(&mut liveness.by_node).rev() {
        let mut names = node.outputs.iter().filter(|name| !name.is_empty());
        if !names.clone().any(|name| live.contains(name.as_str())) {
            *outputs = Outputs::None;
            continue;
        }
        if !names.all(|name| live.contains(name.as_str())) {
            *outputs = Outputs::Some;
        }

        each_use(node, &mut |name| {
            liveness.names_visited += 1;
            live.insert(name);
        });
    }
    liveness
}

/// Visits the names that a node takes, and those that its subgraphs may take from the enclosing graphs.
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
