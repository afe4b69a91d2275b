//! ONNX: a `ModelProto`, its graphs and its local functions. The numbers in the patterns are those of `onnx.proto`.

pub(super) mod nodes;
mod packed;
mod values;
mod wire;

use std::collections::{BTreeMap, BTreeSet};

use opsheet_base::Result;
use opsheet_base::text::count;

use crate::inline::{Body, inline};
use crate::input::{Input, check_depth, damaged, is_truncation, truncated};
use crate::model::{Format, Graph, Model, ONNX_DOMAIN, Port, Tensor, Use, require_length};
use crate::network::{Declared, OperatorId};
use wire::Value::{Number, Until};
use wire::{fields, text};

/// The main graph or a function, with the graphs within it.
#[derive(Default)]
struct Scope {
    name: OperatorId,
    nodes: BTreeMap<OperatorId, u64>,
    opsets: BTreeMap<String, u64>,
    tensors: Vec<Tensor>,
    packing: packed::Packing,
    external: BTreeMap<String, u64>,
    inputs: Vec<Port>,
    outputs: Vec<Port>,
}

#[derive(Default)]
struct ModelReader {
    version: Option<u64>,
    has_graph: bool,
    /// Whether a field showed that this is some other protobuf, or none.
    is_foreign: bool,
    main: Scope,
    functions: Vec<Scope>,
    metadata: BTreeMap<String, String>,
}

/// The format has no magic. A file is ONNX if it has an IR version and then a graph, or else is a whole model.
pub(super) fn read(input: &mut Input<'_>, has_onnx_extension: bool) -> Result<Option<Model>> {
    input.at = 0;
    let mut reader = ModelReader::default();
    let read = reader.model(input);

    let ModelReader { version, has_graph, is_foreign, main, .. } = &reader;
    let has_version = matches!(version, Some(1..=99)) && !is_foreign;
    let is_plain_text =
        |name: &String| name.chars().all(|character| character.is_ascii_graphic() || character == ' ');
    let has_producer = reader.metadata.get("producer_name").is_some_and(is_plain_text);
    let starts_like_onnx = has_version && (has_onnx_extension || has_producer);

    match read {
        Err(error)
            if has_version && *has_graph
                || starts_like_onnx && (has_onnx_extension || is_truncation(&error)) =>
        {
            Err(error)
        }
        Ok(()) if starts_like_onnx && !has_graph => Err(truncated("its graph")),
        // The opsets are written after the graph, and are needed since version 3.
        Ok(()) if has_version && *has_graph && main.opsets.is_empty() && *version >= Some(3) => {
            Err(truncated("the opsets that follow its graph"))
        }
        Ok(()) if *has_graph && (has_version || !main.nodes.is_empty() && !main.opsets.is_empty()) => {
            reader.finish(input).map(Some)
        }
        _ => Ok(None),
    }
}

impl ModelReader {
    fn model(&mut self, input: &mut Input<'_>) -> Result<()> {
        while input.left() > 0 {
            let (number, value) = wire::field(input)?;
            let is_known =
                matches!((number, value), (1 | 5, Number(_)) | (2..=4 | 6..=8 | 14 | 20 | 25 | 26, Until(_)));
            if !is_known && !self.has_graph {
                self.is_foreign = true;
                break;
            }
            self.has_graph |= is_known && number == 7;

            let end = if let Until(end) = value { end } else { input.at };
            input.need(end - input.at)?;
            match (number, value) {
                (1, Number(version)) => self.version = Some(version),
                (5, Number(version @ 1..)) => {
                    _ = self.metadata.insert("model_version".into(), version.to_string());
                }
                (2..=4 | 6, Until(end)) if end > input.at => {
                    let key = match number {
                        2 => "producer_name",
                        3 => "producer_version",
                        4 => "domain",
                        _ => "doc_string",
                    };
                    self.metadata.insert(key.into(), text(input, end)?);
                }
                (7, Until(end)) => self.main.graph(input, end, 0)?,
                (8, Until(end)) => import(input, end, &mut self.main.opsets)?,
                (14, Until(end)) => self.metadata.extend([wire::pair(input, end)?]),
                (25, Until(end)) => self.functions.push(Scope::function(input, end)?),
                _ => {}
            }
            input.at = end;
        }
        Ok(())
    }

    fn finish(self, input: &Input<'_>) -> Result<Model> {
        let (uses, runs) = inline(&self.bodies(), self.functions.len(), input.budget)?;
        let Self { version, mut main, functions, mut metadata, .. } = self;

        let stored: BTreeSet<_> = main.tensors.iter().map(|tensor| &tensor.name).collect();
        main.inputs.retain(|port| !stored.contains(&port.name));

        let mut called = BTreeSet::new();
        for (function, _) in functions.into_iter().zip(runs).filter(|&(_, runs)| runs > 0) {
            called.insert(format!("{}::{}", function.name.domain, function.name.name));
            main.tensors.extend(function.tensors);
            for (domain, version) in function.opsets {
                main.opsets.entry(domain).or_insert(version);
            }
            for (file, length) in function.external {
                require_length(&mut main.external, file, length);
            }
        }
        main.packing.apply(&mut main.tensors);

        if let Some(version) = version {
            metadata.insert("ir_version".into(), version.to_string());
        }

        let nodes: u128 = uses.values().map(|&times| u128::from(times)).sum();
        let evidence = format!("a protobuf whose graph has {}", count(nodes, "node"));
        let Scope { opsets, tensors, external, inputs, outputs, .. } = main;
        let graph = Some(Graph { uses, functions: called, opsets, inputs, outputs, ..Graph::default() });

        Ok(Model { tensors, metadata, graph, external, ..Model::of(Format::Onnx, evidence) })
    }

    /// Returns the functions' bodies, followed by the main graph's.
    fn bodies(&self) -> Vec<Body> {
        let positions: BTreeMap<_, _> =
            self.functions.iter().enumerate().map(|(at, scope)| (&scope.name, at)).collect();

        let mut bodies = Vec::new();
        for scope in self.functions.iter().chain([&self.main]) {
            let mut body = Body::default();
            for (operator, &times) in &scope.nodes {
                let OperatorId { domain, name, .. } = operator.clone();
                let opset = scope.opsets.get(&domain).or(self.main.opsets.get(&domain)).copied();
                match positions.get(operator) {
                    Some(&position) => *body.calls.entry(position).or_default() += times,
                    None => *body.uses.entry(Use { domain, name, opset }).or_default() += times,
                }
            }
            bodies.push(body);
        }
        bodies
    }
}

impl Scope {
    fn function(input: &mut Input<'_>, end: u64) -> Result<Self> {
        input.budget.spend(size_of::<Self>() as u64 * 2)?;
        let mut scope = Self::default();
        scope.name.domain = ONNX_DOMAIN.into();

        fields(input, end, |input, number, value| {
            match (number, value) {
                (1, Until(end)) => scope.name.name = text(input, end)?,
                (7, Until(end)) => scope.node(input, end, 0)?,
                (9, Until(end)) => import(input, end, &mut scope.opsets)?,
                (10, Until(end)) => scope.name.domain = domain(text(input, end)?),
                (13, Until(end)) => scope.name.overload = text(input, end)?,
                _ => {}
            }
            Ok(())
        })?;
        Ok(scope)
    }

    fn graph(&mut self, input: &mut Input<'_>, end: u64, depth: usize) -> Result<()> {
        check_depth(depth, "graphs")?;
        fields(input, end, |input, number, value| {
            match (number, value) {
                (1, Until(end)) => self.node(input, end, depth)?,
                (5, Until(end)) => self.tensors.push(values::tensor(input, end, &mut self.external)?.tensor),
                (15, Until(end)) => {
                    self.tensors.push(values::sparse_tensor(input, end, &mut self.external)?.tensor);
                }
                (11, Until(end)) if depth == 0 => self.inputs.push(port(values::declared(input, end)?)),
                (12, Until(end)) if depth == 0 => self.outputs.push(port(values::declared(input, end)?)),
                _ => {}
            }
            Ok(())
        })
    }

    fn node(&mut self, input: &mut Input<'_>, end: u64, depth: usize) -> Result<()> {
        let start = input.at;
        let mut operator = OperatorId::default();
        fields(input, end, |input, number, value| {
            match (number, value) {
                (4, Until(end)) => operator.name = text(input, end)?,
                (7, Until(end)) => operator.domain = text(input, end)?,
                (8, Until(end)) => operator.overload = text(input, end)?,
                (5, Until(end)) => self.attribute(input, end, depth)?,
                _ => {}
            }
            Ok(())
        })?;

        if operator.name.is_empty() {
            return Err(damaged(format_args!("the node that ends at byte {end} has no operator")));
        }

        if packed::is_quantized(&operator.name) {
            input.at = start;
            self.packing.add(&nodes::node(input, end, depth)?);
        }

        operator.domain = domain(operator.domain);
        *self.nodes.entry(operator).or_default() += 1;
        Ok(())
    }

    /// A constant isn't an initializer, but its data may be external too.
    fn attribute(&mut self, input: &mut Input<'_>, end: u64, depth: usize) -> Result<()> {
        fields(input, end, |input, number, value| match (number, value) {
            (5 | 10, Until(end)) => values::tensor(input, end, &mut self.external).map(drop),
            (22 | 23, Until(end)) => values::sparse_tensor(input, end, &mut self.external).map(drop),
            (6 | 11, Until(end)) => self.graph(input, end, depth + 1),
            _ => Ok(()),
        })
    }
}

/// Adds an `OperatorSetIdProto`. Of two for one domain, the higher counts.
fn import(input: &mut Input<'_>, end: u64, opsets: &mut BTreeMap<String, u64>) -> Result<()> {
    let mut name = String::new();
    let mut version = 0;
    fields(input, end, |input, number, value| {
        match (number, value) {
            (1, Until(end)) => name = text(input, end)?,
            (2, Number(number)) => version = number,
            _ => {}
        }
        Ok(())
    })?;

    let known = opsets.entry(domain(name)).or_default();
    *known = version.max(*known);
    Ok(())
}

fn port(Declared { name, value_type }: Declared) -> Port {
    Port { name, dtype: value_type.to_string(), shape: value_type.shape }
}

fn domain(written: String) -> String {
    if written.is_empty() { ONNX_DOMAIN.into() } else { written }
}
