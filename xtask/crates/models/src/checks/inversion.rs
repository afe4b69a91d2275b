//! Textual inversions: a few vectors that stand for a new token, by the names that the trainers give them.

use std::collections::BTreeSet;

use serde::Serialize;

use super::Findings;
use crate::model::{Format, Model, Tensor};

/// Names of one tensor that are those of a layer or of data, and no token.
const NO_TOKENS: &[&str] = &["bias", "data", "embedding", "embeddings", "tensor", "weight", "weights"];

/// An embedding.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Inversion {
    /// Where the file has none, tools use the file's name.
    pub token: Option<String>,
    /// How many vectors stand for it.
    pub vectors: u64,
    /// The width for the first text encoder.
    pub width: u64,
    /// Those for all of them.
    pub widths: Vec<u64>,
    /// What it was likely trained on.
    pub base_model: Option<&'static str>,
}

pub(super) fn check(model: &Model, findings: &mut Findings) {
    let is_vectors = |tensor: &&Tensor| matches!(tensor.shape.len(), 1 | 2) && tensor.dtype.contains("float");
    let all =
        |test: fn(&str) -> bool| model.tensors.iter().all(|tensor| is_vectors(&tensor) && test(&tensor.name));
    let (Some(first), Some(Format::Safetensors | Format::Torch)) = (model.tensors.first(), model.format)
    else {
        return;
    };
    let is_nested = |tensor: &&Tensor| tensor.name.starts_with("string_to_param.");
    let mut tensors: Vec<_> = model.tensors.iter().filter(is_nested).filter(is_vectors).collect();
    let mut token = ["name", "modelspec.title"].iter().find_map(|&key| model.metadata.get(key)).cloned();
    let evidence = if !tensors.is_empty() {
        "vectors under `string_to_param`".to_owned()
    } else if all(|name| matches!(name, "emb_params" | "clip_g" | "clip_l")) {
        format!("nothing but vectors for a text encoder, such as `{}`", first.name)
    } else if all(|name| name.starts_with('<') && name.contains('>')) {
        token = Some(first.name.clone());
        format!("nothing but vectors named as tokens, such as `{}`", first.name)
    } else {
        // A linear probe has the same shape.
        if let [only] = &model.tensors[..]
            && all(|name| !name.is_empty() && !name.contains('.') && !NO_TOKENS.contains(&name))
            && matches!(only.shape[..], [768 | 1024 | 1280] | [1..=75, 768 | 1024 | 1280])
        {
            findings.doubts.push(format!(
                "whether it is a textual inversion for `{}` is unknown: only the shape suggests it",
                only.name
            ));
        }
        return;
    };
    if tensors.is_empty() {
        tensors.extend(&model.tensors);
    }
    let width = |tensor: &Tensor| tensor.shape[tensor.shape.len() - 1];
    let widths: Vec<_> =
        tensors.iter().map(|tensor| width(tensor)).collect::<BTreeSet<_>>().into_iter().collect();
    let counts = tensors
        .iter()
        .filter(|tensor| width(tensor) == widths[0])
        .map(|tensor| tensor.parameters / widths[0].max(1));
    findings.tags.insert("network:inversion", evidence);
    findings.inversion = Some(Inversion {
        token,
        vectors: counts.fold(0, u64::saturating_add),
        width: widths[0],
        base_model: base(&widths),
        widths,
    });
}

/// The model whose text encoders have these widths, each or together.
fn base(widths: &[u64]) -> Option<&'static str> {
    match widths {
        [768] => Some("SD 1"),
        [1024] => Some("SD 2"),
        [1280 | 2048] | [768, 1280] => Some("SDXL"),
        _ => None,
    }
}
