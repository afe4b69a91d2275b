//! Telling a copy or a variant of a file from another part of the model.

use std::collections::{BTreeSet, HashSet};
use std::hash::{BuildHasher, RandomState};
use std::path::Path;

use crate::model::{Graph, Model, Port};

/// The words by which a name says how a file was converted, optimised or quantised.
const VARIANTS: &str = "arm64 avx2 avx512 awq bf16 bnb4 dynamic float16 float32 fp16 fp32 fp8 gptq int4 int8 merged o1 o2 o3 o4 \
    onnx opt optimized past q4 q4f16 q8 q8f16 qint8 quant quantized quint8 tflite uint8 uint8f16 vnni with";

/// The paths of the files that have been taken, without the words for variants. Quantising renames tensors, so that the
/// content may not show such a copy.
#[derive(Default)]
pub(super) struct Names(BTreeSet<Vec<String>>);

/// The tensors and graphs that have been counted, as hashes that include their part of the model.
#[derive(Default)]
pub(super) struct Contents {
    hasher: RandomState,
    hashes: HashSet<u64>,
}

/// What a file adds to those before it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Novelty {
    Copy,
    /// Another graph over the same weights.
    Graph,
    Part,
}

impl Names {
    /// Records a path below the model's folder, and returns whether it is new.
    pub(super) fn add(&mut self, path: &Path) -> bool {
        let name = path.with_extension("").to_string_lossy().to_lowercase();
        let words = name.split(['/', '\\', '_', '-', '.']);
        let is_kept = |word: &&str| VARIANTS.split_whitespace().all(|variant| variant != *word);

        self.0.insert(words.filter(is_kept).map(str::to_owned).collect())
    }
}

impl Contents {
    /// Returns what a file adds, and records its contents unless it is a copy.
    pub(super) fn add(&mut self, component: &Path, file: &Model) -> Novelty {
        let hashes: Vec<_> = file
            .tensors
            .iter()
            .map(|tensor| self.hasher.hash_one((component, &tensor.name, &tensor.shape)))
            .collect();

        let mut repeated = 0;
        let mut repeated_weights = 0;
        let mut weights = 0;
        for (tensor, hash) in file.tensors.iter().zip(&hashes) {
            weights += u128::from(tensor.parameters);
            if self.hashes.contains(hash) {
                repeated += 1;
                repeated_weights += u128::from(tensor.parameters);
            }
        }

        let has_most_tensors = repeated * 2 > hashes.len();
        let signature = file.graph.as_ref().and_then(|graph| self.signature(component, graph));
        let novelty = match signature.map(|signature| self.hashes.insert(signature)) {
            // A variant of a graph has its inputs and outputs, and keeps the names of some tensors.
            Some(false) if repeated > 0 => Novelty::Copy,
            Some(true) if has_most_tensors => Novelty::Graph,
            None if has_most_tensors || repeated_weights * 2 > weights => Novelty::Copy,
            _ => Novelty::Part,
        };

        if novelty == Novelty::Part {
            self.hashes.extend(hashes);
        }
        novelty
    }

    /// Hashes a graph's inputs and outputs. Types and symbolic sizes are left out, since variants differ in them.
    /// Other formats than ONNX get no hash, because their port names don't tell graphs apart.
    fn signature(&self, component: &Path, graph: &Graph) -> Option<u64> {
        if graph.outputs.is_empty() || graph.opsets.is_empty() {
            return None;
        }
        let describe = |port: &Port| {
            let extents: Vec<_> = port.shape.iter().flatten().map(serde_json::Value::as_u64).collect();
            (port.name.clone(), extents)
        };
        let ports: BTreeSet<_> = graph.inputs.iter().chain(&graph.outputs).map(describe).collect();

        Some(self.hasher.hash_one((component, ports)))
    }
}
