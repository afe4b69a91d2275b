//! All that is known of a sound file or folder. Its serialized form is the JSON that `opsheet inspect` prints.

use std::collections::{BTreeMap, BTreeSet};

use opsheet_base::Result;
use serde::Serialize;

use crate::checks::{self, Inversion, Lora};
use crate::formats::is_plain_global;
use crate::input::damaged;
use crate::model::{Format, Graph, Model, Port, Tensor, some_of};
use crate::quantized::{self, Quantization};

/// What a file or a folder is.
#[derive(Debug, Serialize)]
pub struct Report {
    /// Sorted.
    pub tags: Vec<&'static str>,
    /// Why it has each tag.
    pub evidence: BTreeMap<&'static str, String>,
    /// What one without a format seems to be, if anything.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub seems: Option<String>,
    /// A file's, in lower case.
    pub extension: Option<String>,
    /// The bytes of all that was counted.
    pub size: u64,
    /// How many it stores.
    pub tensors: usize,
    /// Their elements, or for a quantised layer its weights.
    pub parameters: u64,
    /// If its weights are packed or scaled.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub quantization: Option<Quantization>,
    /// Each data type's part of both.
    pub dtypes: BTreeMap<String, Share>,
    /// What the file says of itself.
    pub metadata: BTreeMap<String, String>,
    /// The other files that were counted in, from its folder.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub files: Vec<String>,
    /// If it is one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub lora: Option<Lora>,
    /// If it is one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub inversion: Option<Inversion>,
    /// If it has one.
    #[serde(flatten, serialize_with = "graph")]
    pub graph: Option<Graph>,
    /// What loading its pickles would import, if it has any.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub globals: Option<BTreeSet<String>>,
    /// Those of them that plain weights don't need.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unusual_globals: Option<Vec<String>>,
    /// Sentences.
    pub warnings: Vec<String>,
    /// Every tensor.
    #[serde(skip)]
    pub tensor_list: Vec<Tensor>,
    /// A file's.
    #[serde(skip)]
    pub format: Option<Format>,
}

/// Some of a model's tensors.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize)]
pub struct Share {
    /// How many.
    pub tensors: usize,
    /// Their elements.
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
                some_of(names)
            ));
        }
        if quantization.as_ref().is_some_and(|quantization| !quantization.counts_weights) {
            warnings.push(
                "how some of its weights are packed is unknown, so they count as stored elements".into(),
            );
        }

        Ok(Self {
            tags: findings.tags.keys().copied().collect(),
            seems: Some(model.evidence)
                .filter(|seems| model.format.is_none() && findings.tags.is_empty() && !seems.is_empty()),
            evidence: findings.tags,
            extension: Some(extension.to_owned()).filter(|extension| !extension.is_empty()),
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
    // TorchScript's loader finds these in the file's own source, and in its own helpers for lists.
    let is_scripted = |name: &str| {
        model.graph.as_ref().is_some_and(|graph| graph.is_approximate)
            && (name.starts_with("__torch__.")
                || name.strip_prefix("torch.jit._pickle.").is_some_and(|helper| HELPERS.contains(&helper)))
    };
    Some(
        model
            .globals
            .as_ref()?
            .iter()
            .filter(|name| !is_plain_global(name) && !is_scripted(name))
            .cloned()
            .collect(),
    )
}

fn wrong_extension(extension: &str, format: Option<Format>) -> Option<String> {
    let claimed = Format::claimed_by(extension)
        .filter(|_| !format.is_some_and(|format| format.has_extension(extension)))?;
    let real = format.map_or_else(|| "isn't".into(), |format| format!("is {format}"));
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

#[expect(clippy::ref_option, reason = "serde passes a reference")]
fn graph<S: serde::Serializer>(graph: &Option<Graph>, serializer: S) -> Result<S::Ok, S::Error> {
    #[derive(Serialize)]
    struct Shown<'g> {
        operators: BTreeMap<String, u64>,
        operators_approximate: bool,
        functions: &'g BTreeSet<String>,
        opsets: &'g BTreeMap<String, u64>,
        inputs: &'g [Port],
        outputs: &'g [Port],
    }
    let shown = graph.as_ref().map(|graph| Shown {
        operators: graph.operators(),
        operators_approximate: graph.is_approximate,
        functions: &graph.functions,
        opsets: &graph.opsets,
        inputs: &graph.inputs,
        outputs: &graph.outputs,
    });
    shown.serialize(serializer)
}
