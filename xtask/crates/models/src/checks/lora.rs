//! Low-rank adapters: layers that have both of a pair of factors, by the names that the trainers give them.

use std::collections::{BTreeMap, BTreeSet};

use opsheet_base::text::count;
use serde::Serialize;

use super::{Findings, families};
use crate::folder::ADAPTER;
use crate::model::{Model, Tensor};

/// How trainers' metadata names the models that are told by their shapes.
const SHAPED: &[&str] =
    &["flux", "sd_v", "sdxl", "stable-diffusion-v1", "stable-diffusion-v2", "stable-diffusion-xl"];

/// An adapter.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Lora {
    /// `peft`, `diffusers`, `kohya` or `lycoris`.
    pub layout: &'static str,
    /// `lora`, `loha` or `lokr`.
    pub algorithm: &'static str,
    /// The commonest rank. Factors of full size have none.
    pub rank: Option<u64>,
    /// Those of all layers, in order.
    pub ranks: BTreeSet<u64>,
    /// How many layers it adapts.
    pub layers: usize,
    /// What it was likely trained on.
    pub base_model: Option<String>,
}

/// A layer's factors, by the part of their names that says which they are.
type Layer<'m> = BTreeMap<&'static str, &'m Tensor>;

struct Adapted<'m> {
    layout: &'static str,
    algorithm: &'static str,
    rank: Option<u64>,
    /// The width of the layer's input.
    width: Option<u64>,
    example: &'m str,
}

pub(super) fn check(model: &Model, findings: &mut Findings) {
    let (mut layers, mut matrices) = (BTreeMap::<_, Layer<'_>>::new(), 0);
    for tensor in &model.tensors {
        match factor(&tensor.name) {
            Some((layer, role)) if tensor.shape.len() >= 2 => {
                _ = layers.entry(layer).or_default().insert(role, tensor);
            }
            // A training checkpoint's optimiser has two matrices for each of the model's.
            _ if ["diff", "dora_scale", "exp_avg", "exp_avg_sq", "hada_t1", "hada_t2", "lokr_t2"]
                .contains(&tensor.name.rsplit('.').next().unwrap_or_default()) => {}
            _ => {
                matrices += usize::from(
                    tensor.shape.len() >= 2
                        && ![".lora_magnitude_vector", ".lora_mid"]
                            .iter()
                            .any(|part| tensor.name.contains(part)),
                );
            }
        }
    }
    let adapted: Vec<_> = layers.values().filter_map(adapted).collect();
    let config = model.configs.get(ADAPTER);
    let declared = config.and_then(|config| match config["peft_type"].as_str()? {
        "ADALORA" | "LORA" => Some("lora"),
        "LOHA" => Some("loha"),
        "LOKR" => Some("lokr"),
        _ => None,
    });
    let (layout, algorithm, mut evidence) = match (adapted.first(), declared) {
        (None, None) => return,
        (_, Some(algorithm)) => ("peft", algorithm, format!("`{ADAPTER}` declares it")),
        // An adapter may carry a few whole layers, such as a head.
        (Some(_), None) if matrices > 2 * adapted.len() + 1 => {
            let layers = count(adapted.len(), "layer");
            return findings
                .doubts
                .push(format!("it has LoRA factors for {layers}, but is mostly other weights"));
        }
        (Some(first), None) => (
            first.layout,
            first.algorithm,
            format!("factors for {}, such as `{}`", count(adapted.len(), "layer"), first.example),
        ),
    };
    let mut ranks = BTreeMap::<u64, usize>::new();
    for rank in adapted
        .iter()
        .filter_map(|layer| layer.rank)
        .chain(config.and_then(|config| config["r"].as_u64()).filter(|_| adapted.is_empty()))
    {
        *ranks.entry(rank).or_default() += 1;
    }
    let stated = |keys: &[&str]| {
        keys.iter().find_map(|&key| Some((model.metadata.get(key)?.clone(), format!("`{key}`"))))
    };
    let trained_on = || stated(&["ss_base_model_version", "modelspec.architecture"]);
    let base = stated(&["base_model_name_or_path"])
        // Other models have the blocks of Flux and the text encoders of SDXL.
        .or_else(|| trained_on().filter(|(name, _)| !SHAPED.iter().any(|start| name.starts_with(start))))
        .or_else(|| base(&adapted))
        .or_else(trained_on);
    evidence.extend(base.as_ref().map(|(_, why)| format!("; the base model by {why}")));
    findings.tags.insert("network:lora", evidence);
    findings.lora = Some(Lora {
        layout,
        algorithm,
        rank: ranks.iter().max_by_key(|(_, layers)| **layers).map(|(&rank, _)| rank),
        ranks: ranks.into_keys().collect(),
        layers: adapted.len(),
        base_model: base.map(|(name, _)| name),
    });
}

/// A tensor's layer and its role there. Only whole parts of a name count, so `flora_up` is nothing.
fn factor(name: &str) -> Option<(String, &'static str)> {
    const ROLES: &[&str] = &[
        "hada_w1_a",
        "hada_w1_b",
        "hada_w2_a",
        "hada_w2_b",
        "lokr_w1",
        "lokr_w1_a",
        "lokr_w1_b",
        "lokr_w2",
        "lokr_w2_a",
        "lokr_w2_b",
        "lora_A",
        "lora_B",
        "lora_a",
        "lora_b",
        "lora_down",
        "lora_embedding_A",
        "lora_embedding_B",
        "lora_up",
    ];
    if name.len() > 4096 || !["lora", "hada_", "lokr_"].iter().any(|word| name.contains(word)) {
        return None;
    }
    let mut parts: Vec<_> = name.split('.').collect();
    // As in `lora.down`, `to_k_lora.down` and `lora_linear_layer.down`.
    let is_lora = |part: &str| part.split('_').any(|word| word.trim_end_matches(char::is_numeric) == "lora");
    let (at, role) = parts.iter().enumerate().rev().find_map(|(at, part)| {
        let halves = ["down", "up"].iter().filter(|_| at > 0 && is_lora(parts[at - 1]));
        Some((at, *ROLES.iter().chain(halves).find(|role| *role == part)?))
    })?;
    parts.remove(at);
    Some((parts.join("."), role))
}

fn adapted<'m>(layer: &Layer<'m>) -> Option<Adapted<'m>> {
    let extent = |role: &str, axis: usize| layer.get(role).map(|tensor| tensor.shape[axis]);
    let example = layer.values().next()?.name.as_str();
    let pairs = [
        ("lora_A", "lora_B", "peft"),
        ("lora_a", "lora_b", "peft"),
        ("lora_embedding_A", "lora_embedding_B", "peft"),
        ("lora_down", "lora_up", "kohya"),
        ("down", "up", "diffusers"),
        ("hada_w1_b", "hada_w1_a", "lycoris"),
    ];
    if let Some((down, up, layout)) =
        pairs.into_iter().find(|(down, up, _)| layer.contains_key(down) && layer.contains_key(up))
    {
        // MLX and GGUF have the axes the other way round.
        let axis = usize::from(
            down == "lora_a" && extent(down, 1) < extent(down, 0) && extent(down, 1) == extent(up, 0),
        );
        // diffusers saves PEFT's names too, after that of a part of the pipeline.
        let is_pipeline =
            ["unet.", "text_encoder", "transformer."].iter().any(|start| example.starts_with(start));
        let is_diffusion = is_pipeline && !example.starts_with("transformer.h.");
        let layout = if layout == "peft" && is_diffusion { "diffusers" } else { layout };
        let algorithm = if layout == "lycoris" { "loha" } else { "lora" };
        return Some(Adapted {
            layout,
            algorithm,
            rank: extent(down, axis),
            width: extent(down, 1 - axis),
            example,
        });
    }
    // A Kronecker product's input is that of both factors, each of which may be split again.
    let first = extent("lokr_w1", 1).or(extent("lokr_w1_b", 1))?;
    let second = extent("lokr_w2", 1).or(extent("lokr_w2_b", 1))?;
    let rank = extent("lokr_w1_a", 1).or(extent("lokr_w2_b", 0));
    Some(Adapted { layout: "lycoris", algorithm: "lokr", rank, width: first.checked_mul(second), example })
}

/// The likely base model, and why.
fn base(layers: &[Adapted<'_>]) -> Option<(String, String)> {
    let (model, layer) = families::base_model(layers.iter().map(|layer| (layer.example, layer.width)))?;
    Some((model.to_owned(), format!("layers such as `{layer}`")))
}
