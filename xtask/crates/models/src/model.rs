//! What a reader finds in a file, as plain data.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::path::{Path, PathBuf};

use opsheet_base::Result;
use serde::Serialize;

use crate::input::{Budget, ITEM_COST, check_rank, damaged};

/// The domain of ONNX's own operators, which files also write as nothing.
pub const ONNX_DOMAIN: &str = "ai.onnx";

/// A kind of file.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
#[expect(missing_docs, reason = "the names say it")]
pub enum Format {
    Safetensors,
    Torch,
    TorchScript,
    TorchExport,
    Onnx,
    Gguf,
    Tflite,
    Npy,
    Npz,
}

/// Each format, its tag, and the extensions that claim it.
const FORMATS: [(Format, &str, &[&str]); 9] = [
    (Format::Safetensors, "format:safetensor", &["safetensors", "sft"]),
    (Format::Torch, "format:torch", &["ckpt", "pt", "pth"]),
    (Format::TorchScript, "format:torchscript", &["ckpt", "pt", "pth", "ptl", "torchscript"]),
    (Format::TorchExport, "format:torch-export", &["ckpt", "pt", "pt2", "pth"]),
    (Format::Onnx, "format:onnx", &["onnx"]),
    (Format::Gguf, "format:gguf", &["gguf"]),
    (Format::Tflite, "format:tflite", &["tflite"]),
    (Format::Npy, "format:npy", &["npy"]),
    (Format::Npz, "format:npz", &["npz"]),
];

#[derive(Debug, Default)]
pub(crate) struct Model {
    pub(crate) format: Option<Format>,
    /// What proves the format, or what a file of none seems to be.
    pub(crate) evidence: String,
    pub(crate) size: u64,
    pub(crate) tensors: Vec<Tensor>,
    pub(crate) metadata: BTreeMap<String, String>,
    pub(crate) graph: Option<Graph>,
    /// What loading its pickles would import, if it has any.
    pub(crate) globals: Option<BTreeSet<String>>,
    /// The files of its weights that it names, and how long each must be.
    pub(crate) external: BTreeMap<String, u64>,
    pub(crate) is_index: bool,
    /// The other files that are included in its totals.
    pub(crate) files: Vec<String>,
    /// A folder's configurations, by their files' names.
    pub(crate) configs: BTreeMap<&'static str, serde_json::Value>,
    pub(crate) warnings: Vec<String>,
}

/// A stored tensor.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Tensor {
    /// The tensor's name, or the path to it through a pickle's containers.
    pub name: String,
    /// The data type, as `NumPy` and torch spell it. Quantised GGUF types have GGUF's names.
    pub dtype: String,
    /// The extents, in the file's order. GGUF has the fastest axis first.
    pub shape: Vec<u64>,
    /// The weights that it holds. That is the product of its shape, unless it has a [`role`](Self::role).
    pub parameters: u64,
    /// Its part in a quantised layer.
    #[serde(skip)]
    pub role: Option<Role>,
}

/// A tensor's part in a quantised layer.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Role {
    /// It holds the weights, by this scheme.
    Packed(String),
    /// It holds scales, zero points or indexes, which aren't parameters.
    Scale,
}

/// What a model computes.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Graph {
    /// How often each operator occurs, with subgraphs included and functions inlined.
    pub uses: BTreeMap<Use, u64>,
    /// Whether the counts come from reading source text.
    pub is_approximate: bool,
    /// The local functions that were inlined.
    pub functions: BTreeSet<String>,
    /// The opset version of each domain.
    pub opsets: BTreeMap<String, u64>,
    /// The inputs, without those that have a stored value.
    pub inputs: Vec<Port>,
    /// The outputs, in the file's order.
    pub outputs: Vec<Port>,
    /// The ONNX files that hold it, whose nodes can be [read](crate::read_network).
    pub files: Vec<PathBuf>,
}

/// An operator, as a model asks for it.
#[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Use {
    /// The domain, such as `ai.onnx` or `aten`. It is empty for the built-in operators of TFLite.
    pub domain: String,
    /// The name within the domain.
    pub name: String,
    /// The version of the domain.
    pub opset: Option<u64>,
}

/// An input or an output.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize)]
pub struct Port {
    /// Its name.
    pub name: String,
    /// The type, such as `float32` or `sequence<int64>`.
    pub dtype: String,
    /// Each extent is a number, a name, or `null` if it is unknown.
    pub shape: Option<Vec<serde_json::Value>>,
}

impl Format {
    pub(crate) fn tag(self) -> &'static str {
        FORMATS[self as usize].1
    }

    pub(crate) fn has_extension(self, extension: &str) -> bool {
        FORMATS[self as usize].2.contains(&extension)
    }

    /// Returns the first format that uses an extension.
    pub(crate) fn claimed_by(extension: &str) -> Option<Self> {
        FORMATS.iter().map(|entry| entry.0).find(|format| format.has_extension(extension))
    }
}

impl fmt::Display for Format {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Safetensors => "safetensors",
            Self::Torch => "torch",
            Self::TorchScript => "TorchScript",
            Self::TorchExport => "torch.export",
            Self::Onnx => "ONNX",
            Self::Gguf => "GGUF",
            Self::Tflite => "TFLite",
            Self::Npy => "npy",
            Self::Npz => "npz",
        })
    }
}

impl Model {
    pub(crate) fn of(format: Format, evidence: impl Into<String>) -> Self {
        Self { format: Some(format), ..Self::unknown(evidence) }
    }

    pub(crate) fn unknown(seems: impl Into<String>) -> Self {
        Self { evidence: seems.into(), ..Self::default() }
    }

    /// Adds a shard, or a file of a folder, to the totals.
    pub(crate) fn absorb(&mut self, name: &str, part: Self) {
        self.size = self.size.saturating_add(part.size);
        self.tensors.extend(part.tensors);
        self.files.push(name.to_owned());
        let folder = name.rsplit_once('/').map_or(String::new(), |(folder, _)| format!("{folder}/"));
        self.files.extend(part.files.iter().map(|file| format!("{folder}{file}")));
        self.warnings.extend(part.warnings.iter().map(|warning| format!("{name}: {warning}")));

        for (key, value) in part.metadata {
            self.metadata.entry(key).or_insert(value);
        }

        self.add_globals(part.globals);
        if let Some(graph) = part.graph {
            self.add_graph(graph);
        }
    }

    /// `None` means that a file has no pickle, which differs from a pickle without imports.
    pub(crate) fn add_globals(&mut self, globals: Option<BTreeSet<String>>) {
        if let Some(globals) = globals {
            self.globals.get_or_insert_default().extend(globals);
        }
    }

    pub(crate) fn add_graph(&mut self, graph: Graph) {
        let Some(merged) = &mut self.graph else {
            self.graph = Some(graph);
            return;
        };

        for (used, times) in graph.uses {
            let sum = merged.uses.entry(used).or_default();
            *sum = sum.saturating_add(times);
        }

        merged.is_approximate |= graph.is_approximate;
        merged.functions.extend(graph.functions);
        merged.files.extend(graph.files);
        merged.opsets.extend(graph.opsets);

        // Several graphs have no one signature.
        merged.inputs.clear();
        merged.outputs.clear();
    }
}

impl Tensor {
    pub(crate) fn new(
        name: String,
        dtype: impl Into<String>,
        shape: Vec<u64>,
        budget: &Budget,
    ) -> Result<Self> {
        let dtype = dtype.into();
        check_rank(shape.len())?;
        budget.spend(2 * ITEM_COST + (dtype.len() + 8 * shape.len()) as u64)?;
        let product = shape.iter().try_fold(1, |product: u64, &extent| product.checked_mul(extent));
        let parameters = if shape.contains(&0) { Some(0) } else { product };
        let parameters =
            parameters.ok_or_else(|| damaged(format_args!("the shape of `{name}` is absurd")))?;
        Ok(Self { name, dtype, shape, parameters, role: None })
    }

    pub(crate) fn count_as(&mut self, role: Role, parameters: u64) {
        self.role = Some(role);
        self.parameters = parameters;
    }
}

impl Use {
    /// Whether its domain is its format's own, which isn't written.
    pub fn is_standard(&self) -> bool {
        self.domain.is_empty() || self.domain == ONNX_DOMAIN
    }
}

/// Writes names such as `Gemm` and `com.microsoft::Gelu`.
impl fmt::Display for Use {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.is_standard() { f.write_str(&self.name) } else { write!(f, "{}::{}", self.domain, self.name) }
    }
}

/// Records that an external data file must have at least `length` bytes.
pub(crate) fn require_length(external: &mut BTreeMap<String, u64>, file: String, length: u64) {
    let known = external.entry(file).or_default();
    *known = length.max(*known);
}

/// The first few names, and how many more there are.
pub(crate) fn abbreviated_list(names: &[String]) -> String {
    const SHOWN: usize = 5;
    let more = if names.len() > SHOWN { format!(" and {} more", names.len() - SHOWN) } else { String::new() };
    names[..names.len().min(SHOWN)].join(", ") + &more
}

/// Returns a path's extension in lower case, or an empty string.
pub(crate) fn extension(path: &Path) -> String {
    path.extension().map(|extension| extension.to_string_lossy().to_lowercase()).unwrap_or_default()
}
