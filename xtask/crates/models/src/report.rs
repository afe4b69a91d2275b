//! All that is known of a sound file or folder. Its serialized form is the JSON that `opsheet inspect` prints.

mod json;

use std::collections::{BTreeMap, BTreeSet};

use opsheet_base::Result;
use serde::Serialize;

use crate::checks::{self, Inversion, Lora};
use crate::formats::is_plain_global;
use crate::input::damaged;
use crate::model::{Format, Graph, Model, Tensor, abbreviated_list};
use crate::quantized::{self, Quantization};

/// What a file or a folder is.
#[derive(Debug, Serialize)]
pub struct Report {
    /// The tags, sorted.
    pub tags: Vec<&'static str>,
    /// The reason for each tag.
    pub evidence: BTreeMap<&'static str, String>,
    /// What a file without tags seems to be.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub seems: Option<String>,
    /// The file's extension in lower case, or `null`.
    pub extension: Option<String>,
    /// The size in bytes of all files that were counted.
    pub size: u64,
    /// The number of stored tensors.
    pub tensors: usize,
    /// The number of their elements. A quantised layer counts by its weights.
    pub parameters: u64,
    /// The `schemes`, the number of `stored_elements`, and `counts_weights`, which is false if some packing is
    /// unknown.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub quantization: Option<Quantization>,
    /// The `tensors` and `parameters` of each data type.
    pub dtypes: BTreeMap<String, Share>,
    /// The file's metadata, as strings.
    pub metadata: BTreeMap<String, String>,
    /// The other files that were counted, such as shards.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub files: Vec<String>,
    /// An adapter's `layout`, `algorithm`, most common `rank`, all `ranks`, number of `layers` and `base_model`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub lora: Option<Lora>,
    /// A textual inversion's `token`, number of `vectors`, `width`, `widths` for all text encoders, and `base_model`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub inversion: Option<Inversion>,
    /// The graph, if the format has one.
    #[serde(flatten, serialize_with = "json::graph")]
    pub graph: Option<Graph>,
    /// What loading its pickles would import.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub globals: Option<BTreeSet<String>>,
    /// The imports that plain weights don't need.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unusual_globals: Option<Vec<String>>,
    /// The warnings, as sentences.
    pub warnings: Vec<String>,
    /// Every tensor.
    #[serde(skip)]
    pub tensor_list: Vec<Tensor>,
    /// The format of a file. A folder has none.
    #[serde(skip)]
    pub format: Option<Format>,
}

/// Some of a model's tensors.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize)]
pub struct Share {
    /// The number of tensors.
    pub tensors: usize,
    /// The number of their parameters.
    pub parameters: u64,
}

impl Report {
    /// `extension` is empty for a folder.
    pub(crate) fn new(mut model: Model, extension: &str) -> Result<Self> {
        let findings = checks::run(&model);
        let quantization = quantized::count_weights(&mut model);

        let mut parameters = 0_u64;
        let mut dtypes = BTreeMap::<_, Share>::new();
        for tensor in &model.tensors {
            parameters =
                parameters.checked_add(tensor.parameters).ok_or_else(|| damaged("its shapes are absurd"))?;
            let share = dtypes.entry(tensor.dtype.clone()).or_default();
            share.tensors += 1;
            share.parameters += tensor.parameters;
        }

        let unusual_globals = unusual(&model);
        let mut warnings = Vec::from_iter(wrong_extension(extension, model.format));
        if let Some(names @ [_, ..]) = unusual_globals.as_deref() {
            warnings.push(format!(
                "loading it imports more than plain weights need, and can run code: {}",
                abbreviated_list(names)
            ));
        }

        if quantization.as_ref().is_some_and(|quantization| !quantization.counts_weights) {
            warnings.push(
                "how some of its weights are packed is unknown, so they count as stored elements".into(),
            );
        }

        let is_unrecognised = model.format.is_none() && findings.tags.is_empty();
        let seems = if is_unrecognised && !model.evidence.is_empty() { Some(model.evidence) } else { None };

        Ok(Self {
            tags: findings.tags.keys().copied().collect(),
            seems,
            evidence: findings.tags,
            extension: if extension.is_empty() { None } else { Some(extension.to_owned()) },
            size: model.size,
            tensors: model.tensors.len(),
            parameters,
            quantization,
            dtypes,
            metadata: model.metadata,
            files: model.files,
            lora: findings.lora,
            inversion: findings.inversion,
            graph: model.graph,
            globals: model.globals,
            unusual_globals,
            warnings: [warnings, model.warnings, findings.doubts].concat(),
            tensor_list: model.tensors,
            format: model.format,
        })
    }
}

fn unusual(model: &Model) -> Option<Vec<String>> {
    const HELPERS: &[&str] = &[
        "build_boollist",
        "build_doublelist",
        "build_intlist",
        "build_tensor_from_id",
        "build_tensorlist",
        "restore_type_tag",
    ];
    let globals = model.globals.as_ref()?;

    // TorchScript's loader finds these in the file's own source, and in its own helpers for lists.
    let is_torchscript = model.graph.as_ref().is_some_and(|graph| graph.is_approximate);
    let is_helper =
        |name: &str| name.strip_prefix("torch.jit._pickle.").is_some_and(|helper| HELPERS.contains(&helper));
    let is_scripted = |name: &str| is_torchscript && (name.starts_with("__torch__.") || is_helper(name));

    Some(globals.iter().filter(|name| !is_plain_global(name) && !is_scripted(name)).cloned().collect())
}

fn wrong_extension(extension: &str, format: Option<Format>) -> Option<String> {
    let claimed = Format::claimed_by(extension)?;
    let real = match format {
        Some(format) if format.has_extension(extension) => return None,
        Some(format) => format!("is {format}"),
        None => "isn't".to_owned(),
    };
    Some(format!("the extension `.{extension}` says {claimed}, but the content {real}"))
}

impl Graph {
    /// How often each operator occurs, whatever its opset.
    pub fn operators(&self) -> BTreeMap<String, u64> {
        let mut operators = BTreeMap::<_, u64>::new();
        for (used, &times) in &self.uses {
            let sum = operators.entry(used.to_string()).or_default();
            *sum = sum.saturating_add(times);
        }
        operators
    }
}
