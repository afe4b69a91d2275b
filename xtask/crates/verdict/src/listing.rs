//! What was inferred for each node, as `inspect --nodes` shows it.

use std::rc::Rc;

use serde::Serialize;

use crate::Step;
use crate::value::{Origin, Value};

/// One node.
#[derive(Serialize)]
pub struct ListedNode<'s> {
    /// Its name, or else that of its first output.
    pub name: &'s str,
    /// The operator, named as in the model's counts.
    pub operator: String,
    /// The inputs, without omitted ones.
    pub inputs: Vec<ListedValue<'s>>,
    /// The outputs, without omitted ones.
    pub outputs: Vec<ListedValue<'s>>,
}

/// What is known of one input or output.
#[derive(Serialize)]
pub struct ListedValue<'s> {
    /// Its name in the graph.
    pub name: &'s str,
    /// The type of its elements, or `sequence`, `optional` or `map`.
    pub dtype: Option<&'static str>,
    /// A tensor's extents.
    pub shape: Option<&'s [Option<i64>]>,
    /// Whether it is stored, or computed only from stored values.
    pub constant: bool,
}

impl Step<'_> {
    /// What a listing says of it.
    pub fn listed(&self) -> ListedNode<'_> {
        ListedNode {
            name: self.name(),
            operator: self.operator.used.to_string(),
            inputs: listed(&self.node.inputs, &self.inputs),
            outputs: listed(&self.node.outputs, &self.outputs),
        }
    }
}

fn listed<'s>(names: &'s [String], values: &'s [Option<Rc<Value>>]) -> Vec<ListedValue<'s>> {
    let mut listed = Vec::new();
    for (name, value) in names.iter().zip(values) {
        if let Some(value) = value {
            let constant = value.origin <= Origin::Constants;
            listed.push(ListedValue {
                name,
                dtype: value.type_name(),
                shape: value.tensor_shape(),
                constant,
            });
        }
    }
    listed
}
