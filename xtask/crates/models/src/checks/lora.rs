//! Low-rank adapters: layers that have both of a pair of factors, by the names that the trainers give them.

use std::collections::{BTreeMap, BTreeSet};

use opsheet_base::text::count;
use serde::Serialize;

use super::{Findings, families};
use crate::folder::ADAPTER;
use crate::model::{Model, Tensor};

/// How trainers' metadata names the models that `families.txt` can recognise from their layers.
const KNOWN_FAMILIES: &[&str] =
    &["flux", "sd_v", "sdxl", "stable-diffusion-v1", "stable-diffusion-v2", "stable-diffusion-xl"];

/// A tensor with a longer name isn't taken for a factor.
const MAX_NAME_BYTES: usize = 4096;

/// A low-rank adapter.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Lora {
    /// `peft`, `diffusers`, `kohya` or `lycoris`.
    pub layout: &'static str,
    /// `lora`, `loha` or `lokr`.
    pub algorithm: &'static str,
    /// The commonest rank. Factors of full size have none.
    pub rank: Option<u64>,
    /// The ranks of all layers, in ascending order.
    pub ranks: BTreeSet<u64>,
    /// How many layers it adapts.
    pub layers: usize,
    /// The model that it was probably trained on.
    pub base_model: Option<String>,
}

/// A layer's factors, by the part of their names that says which they are.
type Layer<'m> = BTreeMap<&'static str, &'m Tensor>;

struct AdaptedLayer<'m> {
    layout: &'static str,
    algorithm: &'static str,
    rank: Option<u64>,
    /// The width of the layer's input.
    width: Option<u64>,
    example: &'m str,
}

pub(super) fn check(model: &Model, findings: &mut Findings) {
    let mut layers = BTreeMap::<_, Layer<'_>>::new();
    let mut other_matrices = 0;
    for tensor in &model.tensors {
        let is_matrix = tensor.shape.len() >= 2;
        match factor(&tensor.name) {
            Some((layer, role)) if is_matrix => _ = layers.entry(layer).or_default().insert(role, tensor),
            _ if is_matrix && !accompanies_factors(&tensor.name) => other_matrices += 1,
            _ => {}
        }
    }
    let adapted: Vec<_> = layers.values().filter_map(adapted).collect();

    let config = model.configs.get(ADAPTER);
    let (layout, algorithm, mut evidence) = match (adapted.first(), config.and_then(declared_algorithm)) {
        (None, None) => return,
        (_, Some(algorithm)) => ("peft", algorithm, format!("`{ADAPTER}` declares it")),
        (Some(first), None) => {
            let layers = count(adapted.len(), "layer");
            // An adapter may carry a few whole layers, such as a head.
            if other_matrices > 2 * adapted.len() + 1 {
                findings
                    .doubts
                    .push(format!("it has LoRA factors for {layers}, but is mostly other weights"));
                return;
            }
            (first.layout, first.algorithm, format!("factors for {layers}, such as `{}`", first.example))
        }
    };

    let mut layers_by_rank = BTreeMap::<u64, usize>::new();
    for rank in adapted.iter().filter_map(|layer| layer.rank) {
        *layers_by_rank.entry(rank).or_default() += 1;
    }
    if adapted.is_empty()
        && let Some(config) = config
        && let Some(rank) = config["r"].as_u64()
    {
        layers_by_rank.insert(rank, 1);
    }

    let base = base_model(model, &adapted);
    if let Some((_, reason)) = &base {
        evidence = format!("{evidence}; the base model by {reason}");
    }

    findings.tags.insert("network:lora", evidence);
    findings.lora = Some(Lora {
        layout,
        algorithm,
        rank: layers_by_rank.iter().max_by_key(|(_, layers)| **layers).map(|(&rank, _)| rank),
        ranks: layers_by_rank.into_keys().collect(),
        layers: adapted.len(),
        base_model: base.map(|(name, _)| name),
    });
}

/// Whether a tensor is an extra part of an adapter, or the optimiser's state in a training checkpoint.
fn accompanies_factors(name: &str) -> bool {
    const ENDINGS: &[&str] =
        &["diff", "dora_scale", "exp_avg", "exp_avg_sq", "hada_t1", "hada_t2", "lokr_t2"];
    let ending = name.rsplit('.').next().unwrap_or_default();

    ENDINGS.contains(&ending) || name.contains(".lora_magnitude_vector") || name.contains(".lora_mid")
}

fn declared_algorithm(config: &serde_json::Value) -> Option<&'static str> {
    match config["peft_type"].as_str()? {
        "ADALORA" | "LORA" => Some("lora"),
        "LOHA" => Some("loha"),
        "LOKR" => Some("lokr"),
        _ => None,
    }
}

/// Returns a factor's layer and its role there. Only whole parts of a name count, so `flora_up` isn't a factor.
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

    if name.len() > MAX_NAME_BYTES || !["lora", "hada_", "lokr_"].iter().any(|word| name.contains(word)) {
        return None;
    }

    let mut parts: Vec<_> = name.split('.').collect();
    // As in `lora.down`, `to_k_lora.down` and `lora_linear_layer.down`.
    let is_lora = |part: &str| part.split('_').any(|word| word.trim_end_matches(char::is_numeric) == "lora");
    for index in (0..parts.len()).rev() {
        let follows_lora = index > 0 && is_lora(parts[index - 1]);
        let role = match parts[index] {
            "down" if follows_lora => Some("down"),
            "up" if follows_lora => Some("up"),
            part => ROLES.iter().copied().find(|&role| role == part),
        };
        if let Some(role) = role {
            parts.remove(index);
            return Some((parts.join("."), role));
        }
    }
    None
}

fn adapted<'m>(layer: &Layer<'m>) -> Option<AdaptedLayer<'m>> {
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
        let is_transposed =
            down == "lora_a" && extent(down, 1) < extent(down, 0) && extent(down, 1) == extent(up, 0);
        let axis = usize::from(is_transposed);

        // diffusers saves PEFT's names too, after that of a part of the pipeline.
        let is_pipeline =
            ["unet.", "text_encoder", "transformer."].iter().any(|start| example.starts_with(start));
        let is_diffusion = is_pipeline && !example.starts_with("transformer.h.");
        let layout = if layout == "peft" && is_diffusion { "diffusers" } else { layout };
        let algorithm = if layout == "lycoris" { "loha" } else { "lora" };
        return Some(AdaptedLayer {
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
    Some(AdaptedLayer {
        layout: "lycoris",
        algorithm: "lokr",
        rank,
        width: first.checked_mul(second),
        example,
    })
}

/// Returns the likely base model and the evidence for it.
fn base_model(model: &Model, layers: &[AdaptedLayer<'_>]) -> Option<(String, String)> {
    let from_metadata = |key: &str| Some((model.metadata.get(key)?.clone(), format!("`{key}`")));
    if let Some(configured) = from_metadata("base_model_name_or_path") {
        return Some(configured);
    }

    // Other models have the blocks of Flux or the text encoders of SDXL, so the trainer wins if it names one of them.
    let trained_on =
        from_metadata("ss_base_model_version").or_else(|| from_metadata("modelspec.architecture"));
    if let Some((name, _)) = &trained_on
        && !KNOWN_FAMILIES.iter().any(|start| name.starts_with(start))
    {
        return trained_on;
    }

    match families::base_model(layers.iter().map(|layer| (layer.example, layer.width))) {
        Some((name, layer)) => Some((name.to_owned(), format!("layers such as `{layer}`"))),
        None => trained_on,
    }
}
