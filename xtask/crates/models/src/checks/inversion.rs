//! Recognises textual inversions, which are a few vectors for a new token, by the names that trainers give them.

use std::collections::BTreeSet;

use serde::Serialize;

use super::Findings;
use crate::model::{Format, Model, Tensor};

/// Tensor names that belong to a layer or to data, and so aren't tokens.
const NOT_TOKENS: &[&str] = &["bias", "data", "embedding", "embeddings", "tensor", "weight", "weights"];

/// An embedding.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Inversion {
    /// The token. Where the file has none, tools use the file's name.
    pub token: Option<String>,
    /// The number of vectors for the token.
    pub vectors: u64,
    /// The width of a vector for the first text encoder.
    pub width: u64,
    /// The widths for all text encoders.
    pub widths: Vec<u64>,
    /// The model that it was probably trained on.
    pub base_model: Option<&'static str>,
}

pub(super) fn check(model: &Model, findings: &mut Findings) {
    let Some(first) = model.tensors.first() else { return };
    if !matches!(model.format, Some(Format::Safetensors | Format::Torch)) {
        return;
    }

    let has_only_vectors = |is_named: fn(&str) -> bool| {
        model.tensors.iter().all(|tensor| holds_vectors(tensor) && is_named(&tensor.name))
    };

    let is_nested = |tensor: &&Tensor| tensor.name.starts_with("string_to_param.") && holds_vectors(tensor);
    let mut tensors: Vec<_> = model.tensors.iter().filter(is_nested).collect();
    let mut token = ["name", "modelspec.title"].iter().find_map(|&key| model.metadata.get(key)).cloned();

    let evidence = if !tensors.is_empty() {
        "vectors under `string_to_param`".to_owned()
    } else if has_only_vectors(|name| matches!(name, "emb_params" | "clip_g" | "clip_l")) {
        format!("nothing but vectors for a text encoder, such as `{}`", first.name)
    } else if has_only_vectors(|name| name.starts_with('<') && name.contains('>')) {
        token = Some(first.name.clone());
        format!("nothing but vectors named as tokens, such as `{}`", first.name)
    } else {
        if model.tensors.len() == 1 && could_be_embedding(first) {
            findings.doubts.push(format!(
                "whether it is a textual inversion for `{}` is unknown: only the shape suggests it",
                first.name
            ));
        }
        return;
    };

    if tensors.is_empty() {
        tensors.extend(&model.tensors);
    }
    findings.tags.insert("network:inversion", evidence);
    findings.inversion = Some(describe(&tensors, token));
}

fn holds_vectors(tensor: &Tensor) -> bool {
    matches!(tensor.shape.len(), 1 | 2) && tensor.dtype.contains("float")
}

/// Whether a lone tensor has an embedding's shape. That proves nothing, because a linear probe has the same one.
fn could_be_embedding(tensor: &Tensor) -> bool {
    let name = tensor.name.as_str();
    let could_be_token = !name.is_empty() && !name.contains('.') && !NOT_TOKENS.contains(&name);

    could_be_token
        && holds_vectors(tensor)
        && matches!(tensor.shape[..], [768 | 1024 | 1280] | [1..=75, 768 | 1024 | 1280])
}

fn describe(tensors: &[&Tensor], token: Option<String>) -> Inversion {
    let width_of = |tensor: &Tensor| tensor.shape[tensor.shape.len() - 1];
    let widths: BTreeSet<_> = tensors.iter().map(|tensor| width_of(tensor)).collect();
    let widths = Vec::from_iter(widths);
    let width = widths[0];

    let mut vectors = 0_u64;
    for tensor in tensors {
        if width_of(tensor) == width {
            vectors = vectors.saturating_add(tensor.parameters / width.max(1));
        }
    }
    Inversion { token, vectors, width, base_model: base_model_for(&widths), widths }
}

/// The model whose text encoders have these widths, each or together.
fn base_model_for(widths: &[u64]) -> Option<&'static str> {
    match widths {
        [768] => Some("SD 1"),
        [1024] => Some("SD 2"),
        [1280 | 2048] | [768, 1280] => Some("SDXL"),
        _ => None,
    }
}
