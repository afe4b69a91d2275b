//! What `torch.export.save` writes: a zip with each program's graph as JSON, its weights, and sample inputs.

use std::collections::{BTreeMap, BTreeSet};

use opsheet_base::Result;
use serde::Deserialize;

use super::archive::{Archive, Entry};
use super::torch;
use crate::input::{Budget, Input, check_rank, damaged, within};
use crate::model::{Format, Graph, Model, Port, Tensor, Use};

/// The name of the only program in the archives of torch 2.7 and earlier.
const OLDER_PROGRAM: &str = "serialized_exported_program.json";

/// Each data type by the number that the schema gives it, and the bytes of an element.
#[rustfmt::skip]
const TYPES: &[(u64, &str, u64)] = &[
    (1, "uint8", 1), (2, "int8", 1), (3, "int16", 2), (4, "int32", 4), (5, "int64", 8), (6, "float16", 2), (7, "float32", 4),
    (8, "float64", 8), (9, "complex32", 4), (10, "complex64", 8), (11, "complex128", 16), (12, "bool", 1), (13, "bfloat16", 2),
    (28, "uint16", 2), (29, "float8_e4m3fn", 1), (30, "float8_e5m2", 1), (31, "float8_e4m3fnuz", 1), (32, "float8_e5m2fnuz", 1),
    (33, "float8_e8m0fnu", 1), (34, "uint32", 4), (35, "uint64", 8),
];

#[derive(Deserialize)]
struct Program {
    graph_module: Module,
    torch_version: Option<String>,
}

#[derive(Deserialize)]
struct Module {
    graph: Nodes,
    signature: Signature,
}

#[derive(Deserialize)]
struct Nodes {
    nodes: Vec<Node>,
    tensor_values: BTreeMap<String, Layout>,
}

#[derive(Deserialize)]
struct Node {
    target: String,
    inputs: Vec<NamedArgument>,
}

#[derive(Deserialize)]
struct Argument {
    as_graph: Option<Box<Subgraph>>,
    as_tensor: Option<TensorName>,
}

#[derive(Deserialize)]
struct Subgraph {
    graph: Nodes,
}

#[derive(Deserialize)]
struct Signature {
    input_specs: Vec<Spec>,
    output_specs: Vec<Spec>,
}

#[derive(Deserialize)]
struct Spec {
    #[serde(alias = "buffer")]
    parameter: Option<State>,
    #[serde(alias = "user_output")]
    user_input: Option<NamedArgument>,
}

#[derive(Deserialize)]
struct State {
    arg: TensorName,
    #[serde(alias = "buffer_name")]
    parameter_name: String,
}

#[derive(Deserialize)]
struct NamedArgument {
    arg: Argument,
}

#[derive(Deserialize)]
struct TensorName {
    name: String,
}

#[derive(Deserialize)]
struct Layout {
    dtype: u64,
    sizes: Vec<Number>,
    #[serde(default)]
    strides: Vec<Number>,
    storage_offset: Option<Number>,
}

/// An extent or a stride. A symbolic one has no `as_int`.
#[derive(Deserialize)]
struct Number {
    as_int: Option<u64>,
}

/// Which entry holds each weight.
#[derive(Deserialize)]
struct Payloads {
    config: BTreeMap<String, Payload>,
}

#[derive(Deserialize)]
struct Payload {
    path_name: String,
    use_pickle: bool,
    tensor_meta: Option<Layout>,
}

/// Returns `None` if the zip is of another kind.
pub(super) fn read(archive: &Archive<'_>) -> Result<Option<Model>> {
    let is_current = archive.entries.iter().any(|entry| inner_name(entry) == "archive_format");
    let programs = archive.entries.iter().filter(|entry| {
        entry.name == OLDER_PROGRAM
            || is_current && inner_name(entry).starts_with("models/") && is_json(entry)
    });

    let programs: Vec<_> = programs.collect();
    if programs.is_empty() && !is_current {
        return Ok(None);
    }

    let evidence = format!("a zip with `{}`", programs.first().map_or("archive_format", |entry| &entry.name));
    let mut model = Model::of(Format::TorchExport, evidence);
    for entry in programs {
        add_program(&mut model, json(archive, entry)?, archive.budget).map_err(within(&entry.name))?;
    }

    let pickled = check_payloads(archive)?;
    let mut globals = BTreeSet::new();
    for entry in &archive.entries {
        if may_be_pickled(entry) || pickled.contains(&entry.name.to_lowercase()) {
            let imported =
                archive.with_file(entry, imports).map_err(|error| torch::with_globals(error, &globals))?;
            globals.extend(imported);
        }
    }

    if archive.entries.iter().any(|entry| inner_name(entry).starts_with("data/aotinductor/")) {
        model.warnings.push("it holds compiled code, which loading it runs".into());
    }
    Ok(Some(Model { globals: Some(globals), ..model }))
}

fn add_program(model: &mut Model, program: Program, budget: &Budget) -> Result<()> {
    let Module { graph: nodes, signature } = program.graph_module;
    if let Some(version) = program.torch_version {
        model.metadata.insert("torch_version".into(), version);
    }

    for State { arg, parameter_name: name } in
        signature.input_specs.iter().filter_map(|spec| spec.parameter.as_ref())
    {
        let layout = nodes.tensor_values.get(&arg.name);
        let shape = layout.and_then(|layout| layout.sizes.iter().map(|size| size.as_int).collect());
        let (Some(layout), Some(shape)) = (layout, shape) else {
            return Err(damaged(format_args!("`{name}` has no shape")));
        };
        model.tensors.push(Tensor::new(budget.keep(name)?, layout.dtype(), shape, budget)?);
    }

    let ports = |specs: &[Spec]| {
        let tensors = specs.iter().filter_map(|spec| spec.user_input.as_ref()?.arg.as_tensor.as_ref());
        tensors.filter_map(|TensorName { name }| nodes.tensor_values.get(name)?.port(name)).collect()
    };

    let graph = model.graph.get_or_insert_with(|| Graph {
        inputs: ports(&signature.input_specs),
        outputs: ports(&signature.output_specs),
        ..Graph::default()
    });
    add_operators(graph, &nodes);
    Ok(())
}

/// Counts operators under their TorchScript names, without overloads. The JSON parser bounds the nesting.
fn add_operators(graph: &mut Graph, nodes: &Nodes) {
    for node in &nodes.nodes {
        let mut parts = node.target.strip_prefix("torch.ops.").unwrap_or(&node.target).split('.');
        let domain = parts.next().unwrap_or_default().trim_start_matches('_').to_owned();
        let name = parts.next().unwrap_or_default().to_owned();
        *graph.uses.entry(Use { domain, name, opset: None }).or_default() += 1;

        for subgraph in node.inputs.iter().filter_map(|input| input.arg.as_graph.as_ref()) {
            add_operators(graph, &subgraph.graph);
        }
    }
}

/// Checks that the weights and constants are there, and returns the entries that hold one as a pickle.
fn check_payloads(archive: &Archive<'_>) -> Result<BTreeSet<String>> {
    let sizes: BTreeMap<_, _> =
        archive.entries.iter().map(|entry| (entry.name.to_lowercase(), entry.size)).collect();
    let lists = archive.entries.iter().filter(|entry| {
        let name = inner_name(entry);
        name.ends_with("_weights_config.json") || name.ends_with("_constants_config.json")
    });

    let mut pickled = BTreeSet::new();
    for list in lists {
        let folder = list.name.rsplit_once('/').map_or("", |(folder, _)| folder);
        for payload in json::<Payloads>(archive, list)?.config.into_values() {
            let name = archive.budget.keep(&format!("{folder}/{}", payload.path_name))?.to_lowercase();
            let wanted = match payload.tensor_meta {
                Some(layout) if !payload.use_pickle => layout.bytes(),
                _ => None,
            };
            // A tensor on the device `meta` has an empty entry.
            if sizes.get(name.as_str()).is_none_or(|&size| size > 0 && Some(size) < wanted) {
                return Err(damaged(format_args!("the entry `{name}` is missing or too short")));
            }
            if payload.use_pickle {
                pickled.insert(name);
            }
        }
    }
    Ok(pickled)
}

/// What loading a file of `torch.save`, or a plain pickle, would import.
fn imports(input: &mut Input<'_>) -> Result<BTreeSet<String>> {
    let model = match &input.peek(512)?[..] {
        [] => None,
        [b'P', b'K', ..] => torch::read_archive(&Archive::open(input)?)?,
        head if torch::legacy_tar::is_tar(head) => match torch::legacy_tar::read(input)? {
            Some(model) => Some(model),
            None => torch::read_pickles(input)?,
        },
        _ => torch::read_pickles(input)?,
    };
    Ok(model.and_then(|model| model.globals).unwrap_or_default())
}

/// Earlier releases saved whole dictionaries with `torch.save`, some of them under the extension `.json`.
fn may_be_pickled(entry: &Entry) -> bool {
    let file = entry.name.rsplit('/').next().unwrap_or_default().to_lowercase();
    let extension = file.rsplit_once('.').map(|(_, extension)| extension);

    matches!(extension, Some("pt" | "pkl"))
        || file.starts_with("custom_obj_")
        || file.starts_with("opaque_obj_")
        || file.starts_with("serialized_") && file != OLDER_PROGRAM
}

fn is_json(entry: &Entry) -> bool {
    inner_name(entry).rsplit('.').next() == Some("json")
}

/// An entry's name without the folder that holds the whole archive. It is in lower case, since torch ignores case.
fn inner_name(entry: &Entry) -> String {
    entry.name.split_once('/').map_or("", |(_, inner)| inner).to_lowercase()
}

fn json<T: for<'de> Deserialize<'de>>(archive: &Archive<'_>, entry: &Entry) -> Result<T> {
    archive.with(entry, u64::MAX, |input| {
        let budget = input.budget;
        let text = input.take(input.left())?;
        // Most of a program is skipped, and the rest takes a few times the room of its text.
        budget.spend(3 * text.len() as u64)?;
        serde_json::from_slice(text).map_err(|error| {
            let cause: String = error.to_string().chars().take(200).collect();
            damaged(format_args!("it doesn't follow the schema of `torch.export`: {cause}"))
        })
    })
}

impl Layout {
    fn element(&self) -> Option<(&'static str, u64)> {
        TYPES.iter().find(|&&(code, ..)| code == self.dtype).map(|&(_, name, bytes)| (name, bytes))
    }

    fn dtype(&self) -> String {
        self.element().map_or_else(|| format!("type {}", self.dtype), |(name, _)| name.to_owned())
    }

    fn port(&self, name: &str) -> Option<Port> {
        check_rank(self.sizes.len()).ok()?;
        let shape = self.sizes.iter().map(|size| size.as_int.into()).collect();
        Some(Port { name: name.to_owned(), dtype: self.dtype(), shape: Some(shape) })
    }

    /// The bytes up to the end of its last element.
    fn bytes(&self) -> Option<u64> {
        let mut last = self.storage_offset.as_ref()?.as_int?;
        for (size, stride) in self.sizes.iter().zip(&self.strides) {
            last = last.checked_add(size.as_int?.checked_sub(1)?.checked_mul(stride.as_int?)?)?;
        }
        last.checked_add(1)?.checked_mul(self.element()?.1)
    }
}
