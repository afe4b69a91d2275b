//! Reading a model's nodes with their attributes and the names of their values, which only a verdict needs.

use std::collections::BTreeMap;

use opsheet_base::Result;

use super::wire::Value::{self, Number, Until};
use super::wire::{self, fields, text};
use super::{domain, import, values};
use crate::input::{ITEM_COST, Input, check_depth};
use crate::model::ONNX_DOMAIN;
use crate::network::{
    Attribute, AttributeValue, Constant, Declared, Function, MAX_INTEGERS, Network, Node, Scalar, Subgraph,
    ValueType,
};

/// Items of an ONNX attribute that a verdict reads.
///
/// Longer lists are weights, such as those of tree ensembles.
///
/// Limit on models: a runtime's limit on them is unchecked.
const MAX_ITEMS: usize = 4096;

const INT32: u64 = 6;
const INT64: u64 = 7;

pub(crate) fn read(input: &mut Input<'_>) -> Result<Network> {
    let mut network = Network::default();
    fields(input, input.end, |input, number, value| {
        match (number, value) {
            (7, Until(end)) => graph(input, end, &mut network.graph, 0)?,
            (8, Until(end)) => import(input, end, &mut network.opsets)?,
            (25, Until(end)) => network.functions.push(function(input, end)?),
            _ => {}
        }
        Ok(())
    })?;
    Ok(network)
}

fn graph(input: &mut Input<'_>, end: u64, graph: &mut Subgraph, depth: usize) -> Result<()> {
    check_depth(depth, "graphs")?;
    input.budget.spend(size_of::<Subgraph>() as u64)?;

    fields(input, end, |input, number, value| {
        match (number, value) {
            (1, Until(end)) => graph.nodes.push(node(input, end, depth)?),
            (5, Until(end)) => graph.initializers.push(constant(input, end)?),
            (15, Until(end)) => graph.initializers.push(sparse_constant(input, end)?),
            (11, Until(end)) => graph.inputs.push(values::declared(input, end)?),
            (12, Until(end)) => graph.outputs.push(values::declared(input, end)?),
            (13, Until(end)) => graph.declared.push(values::declared(input, end)?),
            _ => {}
        }
        Ok(())
    })
}

fn function(input: &mut Input<'_>, end: u64) -> Result<Function> {
    input.budget.spend(size_of::<Function>() as u64)?;
    let mut function = Function::default();
    function.operator.domain = ONNX_DOMAIN.into();
    let untyped = |name| Declared { name, value_type: ValueType::default() };

    fields(input, end, |input, number, value| {
        match (number, value) {
            (1, Until(end)) => function.operator.name = text(input, end)?,
            (4, Until(end)) => function.body.inputs.push(untyped(text(input, end)?)),
            (5, Until(end)) => function.body.outputs.push(untyped(text(input, end)?)),
            (7, Until(end)) => function.body.nodes.push(node(input, end, 0)?),
            (9, Until(end)) => import(input, end, &mut function.opsets)?,
            (10, Until(end)) => function.operator.domain = domain(text(input, end)?),
            (11, Until(end)) => function.defaults.push(attribute(input, end, 0)?),
            (12, Until(end)) => function.body.declared.push(values::declared(input, end)?),
            (13, Until(end)) => function.operator.overload = text(input, end)?,
            _ => {}
        }
        Ok(())
    })?;
    Ok(function)
}

pub(super) fn node(input: &mut Input<'_>, end: u64, depth: usize) -> Result<Node> {
    input.budget.spend(size_of::<Node>() as u64)?;
    let mut node = Node::default();

    fields(input, end, |input, number, value| {
        match (number, value) {
            (1, Until(end)) => node.inputs.push(text(input, end)?),
            (2, Until(end)) => node.outputs.push(text(input, end)?),
            (3, Until(end)) => node.name = text(input, end)?,
            (4, Until(end)) => node.operator.name = text(input, end)?,
            (5, Until(end)) => node.attributes.push(attribute(input, end, depth)?),
            (7, Until(end)) => node.operator.domain = text(input, end)?,
            (8, Until(end)) => node.operator.overload = text(input, end)?,
            _ => {}
        }
        Ok(())
    })?;

    node.operator.domain = domain(node.operator.domain);
    Ok(node)
}

fn attribute(input: &mut Input<'_>, end: u64, depth: usize) -> Result<Attribute> {
    input.budget.spend(size_of::<Attribute>() as u64)?;
    let mut name = String::new();
    let mut kind = 0;
    let mut single = None;
    let mut reference = String::new();
    let mut list = List::default();

    fields(input, end, |input, number, value| {
        match (number, value) {
            (1, Until(end)) => name = text(input, end)?,
            (20, Number(number)) => kind = number,
            (21, Until(end)) => reference = text(input, end)?,
            (2, Number(bits)) => single = Some(AttributeValue::Scalar(float(bits))),
            (3, Number(number)) => {
                single = Some(AttributeValue::Scalar(Scalar::Integer(number.cast_signed())));
            }
            (4, Until(end)) => single = Some(AttributeValue::Scalar(Scalar::Text(text(input, end)?))),
            (5, Until(end)) => single = Some(AttributeValue::Tensor(constant(input, end)?.1)),
            (22, Until(end)) => single = Some(AttributeValue::Tensor(sparse_constant(input, end)?.1)),
            (14, Until(end)) => single = Some(AttributeValue::Type(values::value_type(input, end)?)),
            (6, Until(end)) => {
                let mut inner = Subgraph::default();
                graph(input, end, &mut inner, depth + 1)?;
                single = Some(AttributeValue::Graph(inner.into()));
            }
            (7..=9, _) => list.add(input, number, value)?,
            _ => {}
        }
        Ok(())
    })?;

    // A writer may leave out a zero, an empty text or an empty list. Then only the kind tells what is meant.
    let value = match (kind, single) {
        _ if !reference.is_empty() => AttributeValue::Reference(reference),
        (0, _) if list.length > 0 => AttributeValue::List { items: list.items, length: list.length },
        (6..=8, _) => AttributeValue::List { items: list.items, length: list.length },
        (_, Some(value)) => value,
        (1, None) => AttributeValue::Scalar(Scalar::Float(0.0)),
        (2, None) => AttributeValue::Scalar(Scalar::Integer(0)),
        (3, None) => AttributeValue::Scalar(Scalar::Text(String::new())),
        (_, None) => AttributeValue::Other,
    };
    Ok(Attribute { name, value })
}

#[derive(Default)]
struct List {
    items: Vec<Scalar>,
    length: usize,
}

impl List {
    /// Adds a field of `floats`, `ints` or `strings`, which may pack many numbers.
    fn add(&mut self, input: &mut Input<'_>, field: u64, value: Value) -> Result<()> {
        match (field, value) {
            (7, Number(bits)) => self.push(input, float(bits)),
            (7, Until(end)) => {
                while input.at < end {
                    let bits = input.number(4)?;
                    self.push(input, float(bits))?;
                }
                Ok(())
            }
            (8, _) => wire::varints(input, value, |input, number| {
                self.push(input, Scalar::Integer(number.cast_signed()))
            }),
            (_, Until(end)) if self.length < MAX_ITEMS => {
                let item = Scalar::Text(text(input, end)?);
                self.push(input, item)
            }
            _ => self.push(input, Scalar::Text(String::new())),
        }
    }

    fn push(&mut self, input: &Input<'_>, item: Scalar) -> Result<()> {
        self.length += 1;
        if self.length > MAX_ITEMS {
            return input.budget.spend(1);
        }
        self.items.push(item);
        input.budget.spend(ITEM_COST)
    }
}

fn float(bits: u64) -> Scalar {
    Scalar::Float(f32::from_bits(u32::try_from(bits).unwrap_or(0)))
}

fn constant(input: &mut Input<'_>, end: u64) -> Result<(String, Constant)> {
    let start = input.at;
    let stored = values::tensor(input, end, &mut BTreeMap::new())?;

    let mut integers = None;
    if matches!(stored.element, INT32 | INT64) && stored.tensor.parameters <= MAX_INTEGERS as u64 {
        input.at = start;
        let found = read_integers(input, end, if stored.element == INT32 { 4 } else { 8 })?;
        if found.len() as u64 == stored.tensor.parameters {
            integers = Some(found);
        }
    }
    Ok(named_constant(stored, integers))
}

fn sparse_constant(input: &mut Input<'_>, end: u64) -> Result<(String, Constant)> {
    Ok(named_constant(values::sparse_tensor(input, end, &mut BTreeMap::new())?, None))
}

fn named_constant(stored: values::Stored, integers: Option<Vec<i64>>) -> (String, Constant) {
    let shape = stored.tensor.shape.into_iter().map(Into::into).collect();
    let value_type = ValueType { containers: Vec::new(), element: Some(stored.element), shape: Some(shape) };

    (stored.tensor.name, Constant { value_type, integers })
}

/// Reads the elements of a small integer tensor. It keeps one more than the limit, so that the caller notices a
/// surplus.
fn read_integers(input: &mut Input<'_>, end: u64, width: u64) -> Result<Vec<i64>> {
    let mut integers = Vec::new();
    let mut add = |input: &mut Input<'_>, number: i64| {
        if integers.len() as u64 <= MAX_INTEGERS as u64 {
            integers.push(number);
        }
        input.budget.spend(8)
    };

    fields(input, end, |input, number, value| match (number, value) {
        (5 | 7, _) => wire::varints(input, value, |input, number| add(input, number.cast_signed())),
        (9, Until(end)) => {
            let unused_bits = 64 - 8 * width;
            for _ in 0..((end - input.at) / width).min(MAX_INTEGERS as u64 + 1) {
                let number = (input.number(width)? << unused_bits).cast_signed() >> unused_bits;
                add(input, number)?;
            }
            Ok(())
        }
        _ => Ok(()),
    })?;
    Ok(integers)
}
