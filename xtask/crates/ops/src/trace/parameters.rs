//! Works out what a runtime passes to an operator's code, from the names of the parameters.

use opsheet_engine::form::{Body, Expr, Parameter, Passing};
use opsheet_engine::{Condition, Function, Kind, Meaning, Name, Part, Term, Usage, Value, names_constants};
use rustc_hash::{FxHashMap, FxHashSet};

use super::Tracer;
use crate::candidate::Candidate;
use crate::language::Code;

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

/// What handlers look up in the parameters of one name.
#[derive(Default)]
struct Lookups {
    /// How many times it is an attribute of their operator.
    attributes: usize,
    /// The keys that are no attribute of any.
    others: FxHashSet<Name>,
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
    fn parameter_value(&self, name: &Name) -> Option<Value> {
        let word = name.trim_start_matches('_');
        let meaning = self.language.named().parameter_meaning(word).or_else(|| usual_meaning(word));
        match meaning {
            Some(meaning) => Some(meaning.whole().unwrap_or_default()),
            None if names_constants(word) => Some(Part::Constants.into()),
            None if self.attribute_parameters.contains(name) => Some(Part::Attributes.into()),
            None => None,
        }
    }

    /// Finds the parameters in which handlers mostly look up their operators' attributes, as in `params["axis"]`.
    ///
    /// A runtime passes the same things to all operators, so the name then means the same in all.
    pub(super) fn find_attribute_parameters(&mut self, candidates: &[Candidate]) {
        let mut lookups = FxHashMap::<Name, Lookups>::default();
        for candidate in candidates {
            self.add_lookups(candidate, &mut lookups);
        }

        for (name, Lookups { attributes, others }) in lookups {
            if attributes > others.len() && self.parameter_value(&name).is_none() {
                self.attribute_parameters.insert(name);
                self.other_keys.extend(others);
            }
        }
    }

    fn add_lookups(&mut self, candidate: &Candidate, lookups: &mut FxHashMap<Name, Lookups>) {
        let Some(entry) = self.standard.and_then(|standard| standard.entry_of(&candidate.draft)) else {
            return;
        };

        for code in candidate.registrations.iter().flat_map(|registration| &registration.code) {
            let Code::Value(Value { kind: Kind::Function(function), .. }) = code else { continue };
            let Some(body) = self.language.body(function.id) else { continue };

            let attributes = entry.attribute_names();
            for parameter in body.routines[function.routine].parameters.iter().skip(function.positional.len())
            {
                for key in body.keys_of(parameter.local) {
                    let found = lookups.entry(parameter.name.clone()).or_default();
                    if attributes.contains(key) {
                        found.attributes += 1;
                    } else if !self.engine.attributes.contains(key) {
                        found.others.insert(key.clone());
                    }
                }
            }
        }
    }

    /// A condition without what only seems to be about the node: the runtime's own keys, and its own cache of constants.
    pub(super) fn without_lookalikes(&mut self, condition: Condition, usage: &FxHashSet<Usage>) -> Condition {
        let has_cache = usage.contains(&Usage::AddsConstants);
        if !has_cache && self.other_keys.is_empty() {
            return condition;
        }

        let is_lookalike = |term: &Term| match term.attribute() {
            Some(name) => self.other_keys.contains(name),
            None => has_cache && matches!(term, Term::Constant(_)),
        };
        self.engine.logic.forget(condition, &is_lookalike)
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
