//! Works out what a runtime passes to an operator's code, from the names of the parameters.

use opsheet_engine::form::{Body, Expr, Parameter, Passing};
use opsheet_engine::{Function, Meaning, Name, Part, Term, Usage, Value, names_constants};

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

        let takes_attributes = open.clone().any(|parameter| {
            &*parameter.name == "node"
                || self.parameter_value(&parameter.name) == Some(Part::Attributes.into())
        });

        let mut given = Vec::new();
        for parameter in open {
            let mut known = self.parameter_value(&parameter.name);
            if known.is_none() && !takes_attributes {
                known = self.passed_attribute(&body, parameter);
            }

            let value = match known {
                Some(value) => value,
                None if may_be_node && parameter.default.is_none() => Part::Node.into(),
                None => Value::default(),
            };

            // A pattern has no name to give it by.
            if &*parameter.name == "_" || given.is_empty() && function.named.is_empty() {
                function.positional.push(value);
            } else {
                given.push((parameter.name.clone(), value));
            }
        }
        function.named.splice(..0, given);
        function
    }

    /// The attribute of a parameter's name, which a runtime passes to it.
    fn passed_attribute(&mut self, body: &Body, parameter: &Parameter) -> Option<Value> {
        let (name, standard_default) =
            self.own_attributes.iter().find(|(name, _)| *name == parameter.name)?;
        // Attributes that have no parameter may be refused, or go to `**kwargs`.
        self.reached.usage.insert(Usage::UsesAttributes);

        // With two defaults that differ, which one an absent attribute gets depends on the runtime.
        let has_other_default = parameter.default.is_some_and(|default| match &body[default] {
            Expr::Const(value) => standard_default.is_none() || value.word() != *standard_default,
            _ => true,
        });
        if has_other_default {
            return Some(self.engine.attribute_if_set(self.language, name));
        }

        self.reached.usage.insert(Usage::ParsesAttribute(name.clone()));
        Some(Term::Attribute(name.clone()).into())
    }

    /// What a parameter is, if its name tells.
    pub(super) fn parameter_value(&self, name: &Name) -> Option<Value> {
        let word = name.trim_start_matches('_');
        let meaning = self.language.named().parameter_meaning(word).or_else(|| usual_meaning(word));
        match meaning {
            Some(meaning) => Some(meaning.whole().unwrap_or_default()),
            None if names_constants(word) => Some(Part::Constants.into()),
            None if self.attribute_parameters.contains(name) => Some(Part::Attributes.into()),
            None => None,
        }
    }
}

fn usual_meaning(name: &str) -> Option<Meaning> {
    Some(match name.strip_prefix("node_").unwrap_or(name) {
        "node" | "ctx" | "context" => Meaning::Node,
        "attr" | "attrs" | "attributes" => Meaning::Attributes,
        "inputs" => Meaning::Inputs,
        "outputs" => Meaning::Outputs,
        "opset" | "opset_version" => Meaning::Opset,
        "graph" | "model" | "scope" | "target" => Meaning::Unknown,
        _ => return None,
    })
}
