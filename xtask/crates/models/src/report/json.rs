//! The keys that a graph adds to a report's JSON.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Serialize, Serializer};

use crate::model::{self, Port};

#[derive(Serialize)]
struct Graph<'g> {
    /// For a graph: the number of nodes of each operator.
    operators: BTreeMap<String, u64>,
    /// For a graph: whether those numbers were read from source text.
    operators_approximate: bool,
    /// For a graph: the local functions that were inlined.
    functions: &'g BTreeSet<String>,
    /// For a graph: the opset version of each domain.
    opsets: &'g BTreeMap<String, u64>,
    /// For a graph: each input's `name`, `dtype` and `shape`. An extent is a number, a name or `null`.
    inputs: &'g [Port],
    /// For a graph: its outputs, in the same form.
    outputs: &'g [Port],
}

#[expect(clippy::ref_option, reason = "serde passes a reference")]
pub(super) fn graph<S: Serializer>(graph: &Option<model::Graph>, serializer: S) -> Result<S::Ok, S::Error> {
    let keys = graph.as_ref().map(|graph| Graph {
        operators: graph.operators(),
        operators_approximate: graph.is_approximate,
        functions: &graph.functions,
        opsets: &graph.opsets,
        inputs: &graph.inputs,
        outputs: &graph.outputs,
    });
    keys.serialize(serializer)
}
