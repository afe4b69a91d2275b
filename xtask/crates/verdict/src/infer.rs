//! Walks a model's graphs and local functions, and infers the type, shape and origin of each value.
//!
//! No existing crate does this: `rten-shape-inference` has no types, and `onnx-runtime-shape-inference` has no sequences
//! or optional values.

mod containers;
mod control;
mod integers;
mod layers;
mod liveness;
mod shapes;
mod types;

use std::collections::{BTreeMap, HashMap};
use std::rc::Rc;
use std::sync::LazyLock;

use opsheet_base::{Error, Result};
use opsheet_models::network::{
    Attribute, AttributeValue, Function, MAX_RANK, Network, Node, OperatorId, Scalar, Subgraph, ValueType,
};
use opsheet_models::{Graph, Use};
use opsheet_ops::internal::{Standard, StandardOperator};

use crate::step::{Operator, Runs, Step};
use crate::value::{Origin, Value};
use liveness::Outputs;

/// Nodes for a verdict or `--nodes`, with local functions inlined.
///
/// Limit on models: refused.
const MAX_NODES: u64 = 1_000_000;
/// Estimated memory and work for inferring a model's types and shapes.
///
/// Limit on models: refused.
const MAX_BYTES: usize = 1 << 30;
/// What a value, a node or an attribute costs, without its numbers and texts.
const ITEM_BYTES: usize = 160;
/// What it costs to look at a name or to hold a number.
const NAME_BYTES: usize = 16;
/// Nested subgraphs and function calls together, for a verdict or `--nodes`.
///
/// Limit on models: refused.
const MAX_DEPTH: usize = 128;
/// Operators whose outputs change from run to run, whatever their inputs.
const RANDOM: &[&str] =
    &["Bernoulli", "Multinomial", "RandomNormal", "RandomNormalLike", "RandomUniform", "RandomUniformLike"];

static ONNX: LazyLock<Standard> = LazyLock::new(Standard::onnx);

/// A node's inputs or outputs. An omitted one is `None`.
type Values = Vec<Option<Rc<Value>>>;

/// Reads the nodes of a graph's ONNX files. Other formats have none.
///
/// # Errors
/// When a file is damaged, or the model is past a limit.
pub fn networks(graph: &Graph) -> Result<Vec<Network>> {
    let nodes = graph.uses.values().fold(0, |sum: u64, &times| sum.saturating_add(times));
    if nodes > MAX_NODES && !graph.files.is_empty() {
        return Err(too_large());
    }
    graph.files.iter().map(|file| opsheet_models::read_network(file)).collect()
}

/// Every node that the model may run, in order.
///
/// # Errors
/// When the model is past a limit.
pub fn infer(network: &Network) -> Result<Vec<Step<'_>>> {
    let functions = network.functions.iter().map(|function| (&function.operator, function)).collect();
    let mut walk = Walk { network, functions, operators: HashMap::new(), steps: Vec::new(), bytes: 0 };

    let call = Call { opsets: &network.opsets, attributes: HashMap::new() };
    let context = Context { call: &call, outer: None, runs: Runs::Always, is_in_subgraph: false, depth: 0 };
    let varying = Some(Rc::new(Value { origin: Origin::Inputs, is_model_input: true, ..Value::default() }));
    walk.graph(&network.graph, vec![varying; network.graph.inputs.len()], context)?;

    Ok(walk.steps)
}

struct Walk<'n> {
    network: &'n Network,
    functions: HashMap<&'n OperatorId, &'n Function>,
    operators: HashMap<(&'n OperatorId, Option<u64>), Rc<Operator>>,
    steps: Vec<Step<'n>>,
    bytes: usize,
}

/// The model itself, or one call of a local function.
struct Call<'n> {
    opsets: &'n BTreeMap<String, u64>,
    attributes: HashMap<&'n str, &'n AttributeValue>,
}

/// Where a graph is.
#[derive(Clone, Copy)]
struct Context<'c, 'n> {
    call: &'c Call<'n>,
    /// The graph around it, whose values it can use.
    outer: Option<&'c Scope<'c, 'n>>,
    runs: Runs,
    is_in_subgraph: bool,
    depth: usize,
}

/// The values of one graph so far.
struct Scope<'c, 'n> {
    context: Context<'c, 'n>,
    values: HashMap<&'n str, Option<Rc<Value>>>,
    declared: HashMap<&'n str, &'n ValueType>,
}

impl<'n> Walk<'n> {
    /// Infers a graph's nodes, and returns its outputs.
    fn graph(&mut self, graph: &'n Subgraph, inputs: Values, context: Context<'_, 'n>) -> Result<Values> {
        if context.depth > MAX_DEPTH {
            return Err(Error::new(format_args!(
                "its graphs and functions are nested past the limit of {MAX_DEPTH}"
            )));
        }

        let names =
            graph.inputs.len() + graph.outputs.len() + graph.declared.len() + graph.initializers.len();
        self.spend(names * ITEM_BYTES)?;

        let declared = graph.declared.iter().chain(&graph.outputs).chain(&graph.inputs);
        let declared = declared.map(|declared| (declared.name.as_str(), &declared.value_type)).collect();
        let mut scope = Scope { context, values: HashMap::new(), declared };
        let mut arguments = inputs.into_iter();
        for input in &graph.inputs {
            let value = scope.define(&input.name, arguments.next().flatten());
            self.spend(value.map_or(0, |value| value.numbers()) * NAME_BYTES)?;
        }

        for (name, constant) in &graph.initializers {
            let value = Value::stored(constant);
            self.spend(value.numbers() * NAME_BYTES)?;
            scope.values.insert(name, Some(value.into()));
        }

        let liveness = liveness::analyse(graph);
        self.spend(liveness.names_visited * NAME_BYTES)?;
        for (node, outputs) in graph.nodes.iter().zip(liveness.by_node) {
            let runs = if outputs == Outputs::None { Runs::IfKept } else { Runs::Always };
            scope.context.runs = context.runs.max(runs);
            self.node(node, outputs, &mut scope)?;
        }
        Ok(graph.outputs.iter().map(|output| scope.value(&output.name)).collect())
    }

    fn node(&mut self, node: &'n Node, live_outputs: Outputs, scope: &mut Scope<'_, 'n>) -> Result<()> {
        self.spend(
            node.inputs.len() * NAME_BYTES + (node.outputs.len() + node.attributes.len()) * ITEM_BYTES,
        )?;

        let mut step = Step {
            node,
            operator: self.operator(node, scope.context.call),
            attributes: scope.context.call.resolve(&node.attributes),
            inputs: node.inputs.iter().map(|name| scope.value(name)).collect(),
            outputs: Vec::new(),
            runs: scope.context.runs,
            position: 0,
            is_in_subgraph: scope.context.is_in_subgraph,
            has_spare_output: live_outputs == Outputs::Some,
        };

        self.spend(step.attributes.iter().map(|(_, value)| attribute_bytes(value)).sum())?;

        let function = self.functions.get(&node.operator).copied();
        let outputs = match function {
            Some(function) => self.call(function, &step, scope.context)?,
            None => self.outputs(&step, scope)?,
        };

        let mut outputs = outputs.into_iter();
        step.position = self.steps.len();
        for name in &node.outputs {
            let mut value = outputs.next().flatten().unwrap_or_default();
            if function.is_none() {
                let value = Rc::make_mut(&mut value);
                value.producer = Some(step.position);
                value.is_dynamic = has_dynamic_input(&step);
            }
            step.outputs.push(if name.is_empty() { None } else { scope.define(name, Some(value)) });
        }

        self.spend(step.outputs.iter().flatten().map(|value| value.numbers() * NAME_BYTES).sum())?;

        if function.is_none() {
            self.steps.push(step);
        }
        Ok(())
    }

    fn call(&mut self, function: &'n Function, step: &Step<'n>, caller: Context<'_, 'n>) -> Result<Values> {
        self.spend(function.defaults.len() * ITEM_BYTES)?;
        let defaults = function.defaults.iter().map(|attribute| (attribute.name.as_str(), &attribute.value));
        let call =
            Call { opsets: &function.opsets, attributes: defaults.chain(step.attributes.clone()).collect() };

        let context = Context { call: &call, outer: None, depth: caller.depth + 1, ..caller };
        self.graph(&function.body, step.inputs.clone(), context)
    }

    fn outputs(&mut self, step: &Step<'n>, scope: &Scope<'_, 'n>) -> Result<Values> {
        let context = Context {
            outer: Some(scope),
            is_in_subgraph: true,
            depth: scope.context.depth + 1,
            ..scope.context
        };

        let has_graph = step.attributes.iter().any(|(_, value)| matches!(value, AttributeValue::Graph(_)));
        let mut values = if has_graph {
            self.control_flow(step, context)?
        } else {
            // The rule for each output may look at every input.
            self.spend(step.inputs.len().saturating_mul(step.node.outputs.len()).saturating_mul(ITEM_BYTES))?;
            plain_outputs(step)
        };

        if step.inputs.iter().flatten().any(|input| input.is_rank_stated) {
            for value in &mut values {
                value.is_rank_stated = true;
            }
        }

        Ok(values.into_iter().map(|value| Some(value.into())).collect())
    }

    fn operator(&mut self, node: &'n Node, call: &Call<'n>) -> Rc<Operator> {
        let OperatorId { domain, name, .. } = &node.operator;
        let opset = call.opsets.get(domain).or(self.network.opsets.get(domain)).copied();

        let known = self.operators.entry((&node.operator, opset)).or_insert_with(|| {
            let version = u32::try_from(opset.unwrap_or(1)).unwrap_or(u32::MAX);
            let signatures =
                ONNX.find(name, Some(domain)).map(StandardOperator::signatures).unwrap_or_default();
            let signature = signatures.into_iter().find(|signature| signature.opsets.contains(version));
            Operator { used: Use { domain: domain.clone(), name: name.clone(), opset }, signature }.into()
        });
        Rc::clone(known)
    }

    fn spend(&mut self, bytes: usize) -> Result<()> {
        self.bytes = self.bytes.saturating_add(bytes).saturating_add(NAME_BYTES);
        if self.bytes > MAX_BYTES || self.steps.len() as u64 > MAX_NODES {
            return Err(too_large());
        }
        Ok(())
    }
}

impl<'n> Call<'n> {
    /// The attributes with their values. One that refers to an attribute that the call lacks isn't set.
    fn resolve(&self, attributes: &'n [Attribute]) -> Vec<(&'n str, &'n AttributeValue)> {
        let values = attributes.iter().filter_map(|Attribute { name, value }| match value {
            AttributeValue::Reference(outer) => Some((name.as_str(), *self.attributes.get(outer.as_str())?)),
            _ => Some((name.as_str(), value)),
        });
        values.collect()
    }
}

impl<'n> Scope<'_, 'n> {
    fn value(&self, name: &str) -> Option<Rc<Value>> {
        if name.is_empty() {
            return None;
        }
        let mut scopes = std::iter::successors(Some(self), |scope| scope.context.outer);
        scopes.find_map(|scope| scope.values.get(name).cloned()).unwrap_or_else(|| Some(Rc::default()))
    }

    /// Binds a name to a value, completed with the type that the file states for it.
    fn define(&mut self, name: &'n str, mut value: Option<Rc<Value>>) -> Option<Rc<Value>> {
        if let (Some(value), Some(declared)) = (&mut value, self.declared.get(name)) {
            let value = Rc::make_mut(value);
            let lacked_rank = value.shape.is_none();
            value.complete_from(Value::declared(declared, Origin::Unknown));
            if lacked_rank {
                value.is_rank_stated = !value.is_model_input;
            }
            value.is_dynamic |= value.is_model_input && !value.is_static();
        }
        self.values.insert(name, value.clone());
        value
    }
}

fn has_dynamic_input(step: &Step<'_>) -> bool {
    // The shape of a tensor whose sizes are all known is static, whatever the tensor is computed from.
    let reads_shape = matches!(step.operator_name(), "Shape" | "Size");
    step.inputs.iter().flatten().any(|input| input.is_dynamic && !(reads_shape && input.is_static()))
}

fn attribute_bytes(value: &AttributeValue) -> usize {
    match value {
        AttributeValue::Scalar(Scalar::Text(text)) => text.len() * NAME_BYTES,
        AttributeValue::List { items, .. } => items.len(),
        _ => 0,
    }
}

fn too_large() -> Error {
    Error::new(format_args!("with its functions inlined, it is past the limit of {MAX_NODES} nodes or 1 GiB"))
}

/// The outputs of a node that has no subgraph.
fn plain_outputs(step: &Step<'_>) -> Vec<Value> {
    let origin = origin(step);
    let values = (0..step.node.outputs.len()).map(|index| {
        let mut value = match &step.operator.signature {
            Some(signature) => containers::output(step).unwrap_or_else(|| Value {
                element: types::element(step, signature, index),
                shape: shapes::shape(step, index),
                integers: integers::elements(step),
                ..Value::default()
            }),
            None => shapes::of_extension(step, index),
        };

        value.shape.take_if(|shape| shape.len() > MAX_RANK);
        if !matches!((value.element, value.rank()), (Some("int32" | "int64"), Some(0 | 1))) {
            value.integers = None;
        }
        Value { origin, ..value }
    });
    values.collect()
}

fn origin(step: &Step<'_>) -> Origin {
    let of_inputs =
        step.inputs.iter().flatten().map(|input| input.known_origin()).fold(Origin::Constants, Origin::max);
    match step.operator_name() {
        _ if step.operator.signature.is_none() => of_inputs.max(Origin::Unknown),
        "Constant" => Origin::Stored,
        "Shape" | "Size" => of_inputs.min(Origin::Shapes),
        // Only the type of its second input counts, but a runtime may wait for that input all the same.
        "CastLike" if step.input(0).is_some_and(|input| input.origin < Origin::Unknown) => {
            of_inputs.min(Origin::Unknown)
        }
        name if RANDOM.contains(&name) => Origin::Inputs,
        _ => of_inputs,
    }
}
