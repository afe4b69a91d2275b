//! Works out what a runtime passes to an operator's code, from the names of the parameters.

use opsheet_engine::form::Passing;
use opsheet_engine::{Function, Meaning};

use super::Tracer;

/// Who calls some code, which says how much of the node it is given.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Caller {
    /// It is registered, so any parameter may lead to the node.
    Dispatcher,
    /// It is a method of an object that represents the node.
    Runtime,
    /// It is a method of a part of such an object, whose inputs may be other tensors.
    Operator,
}

impl Tracer<'_> {
    /// Gives a function the arguments that it doesn't have yet.
    pub(super) fn called(&mut self, mut function: Function, caller: Caller) -> Function {
        function.is_open = true;
        let Some(body) = self.language.body(function.id) else { return function };
        if caller == Caller::Operator {
            return function;
        }

        let parameters = body.routines[function.routine].parameters.iter();
        let open = parameters
            .filter(|parameter| parameter.passing == Passing::Position)
            .skip(function.positional.len());
        // If a parameter is named `node`, any other node among the parameters is a neighbour in the graph.
        let may_be_node =
            caller == Caller::Dispatcher && open.clone().all(|parameter| &*parameter.name != "node");

        let mut given = Vec::new();
        for parameter in open {
            let name = parameter.name.trim_start_matches('_');
            let otherwise =
                if may_be_node && parameter.default.is_none() { Meaning::Node } else { Meaning::Unknown };
            let meaning = self
                .language
                .named()
                .parameter_meaning(name)
                .or_else(|| usual_meaning(name))
                .unwrap_or(otherwise);

            match meaning.whole().unwrap_or_default() {
                // A pattern has no name to give it by.
                value if &*parameter.name == "_" || given.is_empty() && function.named.is_empty() => {
                    function.positional.push(value);
                }
                value => given.push((parameter.name.clone(), value)),
            }
        }
        function.named.splice(..0, given);
        function
    }
}

fn usual_meaning(name: &str) -> Option<Meaning> {
    Some(match name {
        "node" | "ctx" | "context" => Meaning::Node,
        "attr" | "attrs" | "attributes" => Meaning::Attributes,
        "inputs" => Meaning::Inputs,
        "outputs" => Meaning::Outputs,
        "opset" | "opset_version" => Meaning::Opset,
        "graph" | "model" | "scope" | "target" => Meaning::Unknown,
        _ => return None,
    })
}
