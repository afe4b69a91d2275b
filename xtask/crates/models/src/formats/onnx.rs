//! ONNX: a `ModelProto`, its graphs and its local functions. The numbers in the patterns are those of `onnx.proto`.

mod values;
mod wire;

use std::collections::{BTreeMap, BTreeSet};

use opsheet_base::Result;
use opsheet_base::text::count;

use crate::inline::{Body, inline};
use crate::input::{Input, check_depth, damaged, is_truncation, truncated};
use crate::model::{Format, Graph, Model, ONNX_DOMAIN, Port, Tensor, Use};
use wire::Value::{Number, Until};
use wire::{fields, text};

/// A domain, a name and an overload.
type Name = (String, String, String);

/// The main graph or a function, with the graphs within it.
#[derive(Default)]
struct Scope {
    name: Name,
    nodes: BTreeMap<Name, u64>,
    opsets: BTreeMap<String, u64>,
    tensors: Vec<Tensor>,
    external: BTreeMap<String, u64>,
    inputs: Vec<Port>,
    outputs: Vec<Port>,
}

#[derive(Default)]
struct Reading {
    version: Option<u64>,
    has_graph: bool,
    /// Whether a field showed that this is some other protobuf, or none.
    is_foreign: bool,
    main: Scope,
    functions: Vec<Scope>,
    metadata: BTreeMap<String, String>,
}

/// The format has no magic. A file is ONNX if it has an IR version and then a graph, or else is a whole model.
pub(super) fn read(input: &mut Input<'_>, is_named_so: bool) -> Result<Option<Model>> {
    input.at = 0;
    let mut reading = Reading::default();
    let read = reading.model(input);
    let Reading { version, has_graph, is_foreign, main, .. } = &reading;
    let has_version = matches!(version, Some(1..=99)) && !is_foreign;
    let has_producer = reading
        .metadata
        .get("producer_name")
        .is_some_and(|name| name.chars().all(|c| c.is_ascii_graphic() || c == ' '));
    let is_begun = has_version && (is_named_so || has_producer);
    match read {
        Err(error) if has_version && *has_graph || is_begun && (is_named_so || is_truncation(&error)) => {
            Err(error)
        }
        Ok(()) if is_begun && !has_graph => Err(truncated("its graph")),
        // The opsets are written after the graph, and are needed since version 3.
        Ok(()) if has_version && *has_graph && main.opsets.is_empty() && *version >= Some(3) => {
            Err(truncated("the opsets that follow its graph"))
        }
        Ok(()) if *has_graph && (has_version || !main.nodes.is_empty() && !main.opsets.is_empty()) => {
            reading.finish(input).map(Some)
        }
        _ => Ok(None),
    }
}

impl Reading {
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
                    let keys = [(2, "producer_name"), (3, "producer_version"), (4, "domain")];
                    let key = keys.iter().find(|key| key.0 == number).map_or("doc_string", |key| key.1);
                    self.metadata.insert(key.into(), text(input, end)?);
                }
                (7, Until(end)) => self.main.graph(input, end, 0)?,
                (8, Until(end)) => self.main.opset(input, end)?,
                (14, Until(end)) => self.metadata.extend([wire::pair(input, end)?]),
                (25, Until(end)) => self.functions.push(Scope::function(input, end)?),
                _ => {}
            }
            input.at = end;
        }
        Ok(())
    }

    fn finish(mut self, input: &Input<'_>) -> Result<Model> {
        let positions: BTreeMap<_, _> =
            self.functions.iter().enumerate().map(|(at, scope)| (&scope.name, at)).collect();
        let body = |scope: &Scope| {
            let mut body = Body::default();
            for (name, &times) in &scope.nodes {
                let opset = scope.opsets.get(&name.0).or(self.main.opsets.get(&name.0)).copied();
                *match positions.get(name) {
                    Some(&position) => body.calls.entry(position).or_default(),
                    None => body
                        .uses
                        .entry(Use { domain: name.0.clone(), name: name.1.clone(), opset })
                        .or_default(),
                } += times;
            }
            body
        };
        let bodies: Vec<_> = self.functions.iter().chain([&self.main]).map(body).collect();
        let (uses, runs) = inline(&bodies, self.functions.len(), input.budget)?;
        let (Scope { mut opsets, mut tensors, mut external, mut inputs, outputs, .. }, mut functions) =
            (self.main, BTreeSet::new());
        let stored: BTreeSet<_> = tensors.iter().map(|tensor| &tensor.name).collect();
        inputs.retain(|port| !stored.contains(&port.name));
        for (scope, _) in self.functions.into_iter().zip(runs).filter(|&(_, runs)| runs > 0) {
            functions.insert(format!("{}::{}", scope.name.0, scope.name.1));
            tensors.extend(scope.tensors);
            for (domain, version) in scope.opsets {
                opsets.entry(domain).or_insert(version);
            }
            for (file, length) in scope.external {
                values::require(&mut external, file, length);
            }
        }
        self.metadata.extend(self.version.map(|version| ("ir_version".into(), version.to_string())));
        let evidence = format!(
            "a protobuf whose graph has {}",
            count(uses.values().map(|&n| u128::from(n)).sum::<u128>(), "node")
        );
        let graph = Some(Graph { uses, is_approximate: false, functions, opsets, inputs, outputs });
        Ok(Model { tensors, external, graph, metadata: self.metadata, ..Model::of(Format::Onnx, evidence) })
    }
}

impl Scope {
    fn function(input: &mut Input<'_>, end: u64) -> Result<Self> {
        input.budget.spend(size_of::<Self>() as u64 * 2)?;
        let mut scope = Self { name: (ONNX_DOMAIN.into(), String::new(), String::new()), ..Self::default() };
        fields(input, end, |input, number, value| {
            match (number, value) {
                (1, Until(end)) => scope.name.1 = text(input, end)?,
                (7, Until(end)) => scope.node(input, end, 0)?,
                (9, Until(end)) => scope.opset(input, end)?,
                (10, Until(end)) => scope.name.0 = domain(text(input, end)?),
                (13, Until(end)) => scope.name.2 = text(input, end)?,
                _ => {}
            }
            Ok(())
        })?;
        Ok(scope)
    }

    fn opset(&mut self, input: &mut Input<'_>, end: u64) -> Result<()> {
        let (mut name, mut version) = (String::new(), 0);
        fields(input, end, |input, number, value| {
            match (number, value) {
                (1, Until(end)) => name = text(input, end)?,
                (2, Number(number)) => version = number,
                _ => {}
            }
            Ok(())
        })?;
        self.opsets.insert(domain(name), version);
        Ok(())
    }

    fn graph(&mut self, input: &mut Input<'_>, end: u64, depth: usize) -> Result<()> {
        check_depth(depth, "graphs")?;
        fields(input, end, |input, number, value| {
            match (number, value) {
                (1, Until(end)) => self.node(input, end, depth)?,
                (5, Until(end)) => self.tensors.push(values::tensor(input, end, &mut self.external)?),
                (15, Until(end)) => self.tensors.push(values::sparse_tensor(input, end, &mut self.external)?),
                (11, Until(end)) if depth == 0 => self.inputs.push(values::port(input, end)?),
                (12, Until(end)) if depth == 0 => self.outputs.push(values::port(input, end)?),
                _ => {}
            }
            Ok(())
        })
    }

    fn node(&mut self, input: &mut Input<'_>, end: u64, depth: usize) -> Result<()> {
        let mut name = Name::default();
        fields(input, end, |input, number, value| {
            match (number, value) {
                (4, Until(end)) => name.1 = text(input, end)?,
                (7, Until(end)) => name.0 = text(input, end)?,
                (8, Until(end)) => name.2 = text(input, end)?,
                (5, Until(end)) => fields(input, end, |input, number, value| match (number, value) {
                    // A constant isn't an initializer, but its data may be external too.
                    (5 | 10, Until(end)) => values::tensor(input, end, &mut self.external).map(drop),
                    (6 | 11, Until(end)) => self.graph(input, end, depth + 1),
                    _ => Ok(()),
                })?,
                _ => {}
            }
            Ok(())
        })?;
        if name.1.is_empty() {
            return Err(damaged(format_args!("the node that ends at byte {end} has no operator")));
        }
        *self.nodes.entry((domain(name.0), name.1, name.2)).or_default() += 1;
        Ok(())
    }
}

fn domain(written: String) -> String {
    if written.is_empty() { ONNX_DOMAIN.into() } else { written }
}
