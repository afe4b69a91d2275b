//! One node with all that is known of it.

use std::rc::Rc;

use opsheet_engine::{Port, Side, Word};
use opsheet_models::Use;
use opsheet_models::network::{AttributeValue, MAX_INTEGERS, Node, Scalar, Subgraph};
use opsheet_ops::internal::{Arity, Signature};

use crate::value::{Numbers, Value};

/// A node of the main graph, of a subgraph, or of one call of a local function.
pub struct Step<'n> {
    pub(crate) node: &'n Node,
    pub(crate) operator: Rc<Operator>,
    /// The attributes that it sets, with references replaced by the call's values.
    pub(crate) attributes: Vec<(&'n str, &'n AttributeValue)>,
    /// The inputs. An omitted one is `None`.
    pub(crate) inputs: Vec<Option<Rc<Value>>>,
    pub(crate) outputs: Vec<Option<Rc<Value>>>,
    pub(crate) runs: Runs,
    /// Its position among the steps of its model.
    pub(crate) position: usize,
    pub(crate) is_in_subgraph: bool,
    /// Whether it names an output that nothing uses, which a runtime may drop.
    pub(crate) has_spare_output: bool,
}

/// Whether a node is sure to run.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Runs {
    Always,
    /// No output of its graph depends on it.
    IfKept,
    /// It is in a branch of an `If`.
    IfTaken,
}

impl Runs {
    /// Returns the reason why the node may not run, in words that can follow "depends on".
    pub(crate) fn doubt(self) -> Option<&'static str> {
        match self {
            Self::Always => None,
            Self::IfKept => Some("whether the runtime runs a node that no output needs"),
            Self::IfTaken => Some("whether its branch of an If is taken"),
        }
    }
}

/// An operator at one opset.
pub(crate) struct Operator {
    pub(crate) used: Use,
    /// The standard's signature, or `None` if ONNX doesn't define the operator.
    pub(crate) signature: Option<Signature<'static>>,
}

/// A list that a node may have as an attribute or as an input.
pub(crate) enum List {
    Absent,
    Given(Numbers),
    /// Not even its length is known.
    Unknown,
}

impl<'n> Step<'n> {
    /// Its name, or else that of its first output.
    pub(crate) fn name(&self) -> &'n str {
        let mut names = [&self.node.name].into_iter().chain(&self.node.outputs);
        names.find(|name| !name.is_empty()).map_or("", String::as_str)
    }

    pub(crate) fn operator_name(&self) -> &'n str {
        &self.node.operator.name
    }

    /// Whether the standard defines it by other operators.
    pub(crate) fn is_function(&self) -> bool {
        self.operator.signature.as_ref().is_some_and(|signature| signature.is_function)
    }

    pub(crate) fn is_before_opset(&self, version: u64) -> bool {
        self.operator.used.opset.is_some_and(|opset| opset < version)
    }

    pub(crate) fn side(&self, side: Side) -> &[Option<Rc<Value>>] {
        if side == Side::Input { &self.inputs } else { &self.outputs }
    }

    pub(crate) fn input(&self, index: usize) -> Option<&Value> {
        self.inputs.get(index)?.as_deref()
    }

    pub(crate) fn element(&self, index: usize) -> Option<&'static str> {
        self.input(index)?.element
    }

    pub(crate) fn shape(&self, index: usize) -> Option<&[Option<i64>]> {
        self.input(index)?.tensor_shape()
    }

    pub(crate) fn rank(&self, index: usize) -> Option<usize> {
        self.input(index)?.rank()
    }

    /// The elements of an input, of which only the number may be known.
    pub(crate) fn integers(&self, index: usize) -> Option<Numbers> {
        let input = self.input(index)?;
        let length = match input.tensor_shape()? {
            _ if input.integers.is_some() => return input.integers.clone(),
            [] => 1,
            [length] => usize::try_from((*length)?).ok()?,
            _ => return None,
        };
        if length <= MAX_INTEGERS { Some(vec![None; length]) } else { None }
    }

    /// The only element of an input.
    pub(crate) fn scalar(&self, index: usize) -> Option<i64> {
        if let [only] = self.integers(index)?[..] { only } else { None }
    }

    pub(crate) fn attribute(&self, name: &str) -> Option<&'n AttributeValue> {
        self.attributes.iter().find(|(key, _)| *key == name).map(|&(_, value)| value)
    }

    /// An attribute's number, or else the standard's default.
    pub(crate) fn number(&self, name: &str) -> Option<i64> {
        match self.attribute(name) {
            Some(AttributeValue::Scalar(Scalar::Integer(number))) => Some(*number),
            Some(_) => None,
            None => match self.operator.signature.as_ref()?.attribute(name)?.default {
                Some(Word::Integer(number)) => Some(number),
                _ => None,
            },
        }
    }

    pub(crate) fn text(&self, name: &str) -> Option<&'n str> {
        if let AttributeValue::Scalar(Scalar::Text(text)) = self.attribute(name)? { Some(text) } else { None }
    }

    pub(crate) fn graph(&self, name: &str) -> Option<&'n Subgraph> {
        if let AttributeValue::Graph(graph) = self.attribute(name)? { Some(graph) } else { None }
    }

    /// The integers of an attribute.
    pub(crate) fn numbers(&self, name: &str) -> Option<Numbers> {
        let AttributeValue::List { items, length: ..=MAX_INTEGERS } = self.attribute(name)? else {
            return None;
        };
        let numbers =
            items.iter().map(|item| if let Scalar::Integer(number) = item { Some(*number) } else { None });
        Some(numbers.collect())
    }

    /// A list that earlier opsets have as an attribute, and later ones as an input.
    pub(crate) fn list(&self, name: &str, index: usize) -> List {
        if self.attribute(name).is_none() && self.input(index).is_none() {
            return List::Absent;
        }
        self.numbers(name).or_else(|| self.integers(index)).map_or(List::Unknown, List::Given)
    }

    /// Describes an input or output, as in "the input `X`".
    pub(crate) fn port_name(&self, port: Port) -> String {
        let side = if port.side == Side::Input { "input" } else { "output" };
        let parameter = self.operator.signature.as_ref().and_then(|signature| signature.parameter(port));

        match parameter {
            Some(parameter) if parameter.arity != Arity::Variadic => {
                if parameter.name == side {
                    format!("the {side}")
                } else {
                    format!("the {side} `{}`", parameter.name)
                }
            }
            _ => format!("{side} {}", port.index.unwrap_or(0)),
        }
    }
}
