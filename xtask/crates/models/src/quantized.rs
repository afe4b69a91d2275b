//! Counting the weights of quantised layers, and not the words that they are packed in or their scales.
//!
//! A layer is told by the names of its tensors. Its bits come from their shapes where those tell, and else from the
//! folder's configuration.

use std::collections::{BTreeSet, HashMap};

use serde::Serialize;
use serde_json::Value;

use crate::folder::CONFIG;
use crate::model::{Format, Model, Role, Tensor};

/// Each scheme: its name, how its weights' names end, and how the names of its scales, zero points and indexes end
/// instead. A layer needs the first of those. The first scheme that fits counts.
const SCHEMES: &[Scheme] = &[
    Scheme("GPTQ", "qweight", &["scales", "qzeros", "g_idx", "scaled_zeros", "zeros"]),
    Scheme(
        "bitsandbytes",
        "weight",
        &[
            "weight.absmax",
            "weight.quant_map",
            "weight.nested_absmax",
            "weight.nested_quant_map",
            "weight.quant_state.bitsandbytes__nf4",
            "weight.quant_state.bitsandbytes__fp4",
        ],
    ),
    Scheme("bitsandbytes", "weight", &["SCB", "weight_format"]),
    Scheme("compressed-tensors", "weight_packed", SCALED),
    Scheme("MLX", "weight", &["scales", "biases"]),
    Scheme("MXFP4", "blocks", &["scales"]),
    Scheme("scaled", "weight", SCALED),
    Scheme("scaled", "weight", &["weight_scale_inv", "activation_scale", "input_scale"]),
    Scheme("scaled", "weight", &["scale_weight", "scale_input"]),
];
const SCALED: &[&str] = &[
    "weight_scale",
    "weight_scale_2",
    "weight_global_scale",
    "weight_zero_point",
    "weight_shape",
    "weight_g_idx",
    "input_scale",
    "input_global_scale",
    "input_zero_point",
    "comfy_quant",
];
/// How the names of packed weights end, whether or not their layer is understood.
const PACKED: &[&str] =
    &[".qweight", ".weight_packed", ".q_weight", ".W_q", ".trellis", ".codes", ".weight._data"];

struct Scheme(&'static str, &'static str, &'static [&'static str]);

/// How a model's weights are quantised.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Quantization {
    /// Such as `GPTQ 4-bit`.
    pub schemes: BTreeSet<String>,
    /// The elements of all tensors as they are stored.
    pub stored_elements: u64,
    /// Whether every layer counts by its weights. Otherwise some count by their stored elements.
    pub counts_weights: bool,
}

/// One layer's tensors.
struct Layer<'l> {
    scheme: &'static str,
    /// The start that their names share.
    prefix: &'l str,
    weight: &'l Tensor,
    /// By the ends of their names.
    others: HashMap<&'static str, &'l Tensor>,
}

/// Gives the tensors of quantised layers their roles and their counts. Nothing if the model has no such layer.
pub(crate) fn count_weights(model: &mut Model) -> Option<Quantization> {
    let config = model.configs.get(CONFIG).and_then(|config| {
        [
            &config["quantization_config"],
            &config["quantization"],
            &config["text_config"]["quantization_config"],
        ]
        .into_iter()
        .find(|settings| settings.is_object())
    });

    let mut counts_weights = true;
    if !matches!(model.format, Some(Format::Onnx | Format::Gguf | Format::Tflite)) {
        let roles = roles(&model.tensors, config.unwrap_or(&Value::Null));
        for (tensor, role) in model.tensors.iter_mut().zip(roles) {
            match role {
                Some((role, Some(parameters))) => tensor.count_as(role, parameters),
                Some((_, None)) => counts_weights = false,
                None => counts_weights &= !PACKED.iter().any(|end| tensor.name.ends_with(end)),
            }
        }
    }

    let schemes = model.tensors.iter().filter_map(|tensor| match &tensor.role {
        Some(Role::Packed(scheme)) => Some(scheme.clone()),
        _ => None,
    });
    let mut schemes: BTreeSet<_> = schemes.collect();
    let is_unexplained =
        schemes.is_empty() && model.tensors.iter().any(|tensor| tensor.dtype.contains("int"));
    if let Some(config) = config.filter(|_| !counts_weights || is_unexplained) {
        counts_weights = false;
        schemes.extend(config["quant_method"].as_str().map(str::to_owned));
    }
    if schemes.is_empty() && counts_weights {
        return None;
    }

    let each = model
        .tensors
        .iter()
        .map(|tensor| tensor.shape.iter().fold(1, |all: u64, &extent| all.saturating_mul(extent)));
    Some(Quantization { schemes, stored_elements: each.fold(0, u64::saturating_add), counts_weights })
}

/// Each tensor's role, with its weights unless their number isn't known.
fn roles(tensors: &[Tensor], config: &Value) -> Vec<Option<(Role, Option<u64>)>> {
    let mut roles = vec![None; tensors.len()];
    if tensors.iter().all(|tensor| is_plain_float(&tensor.dtype) && !tensor.name.ends_with("absmax")) {
        return roles;
    }

    let positions: HashMap<_, _> =
        tensors.iter().enumerate().map(|(at, tensor)| (tensor.name.as_str(), at)).collect();
    for (position, weight) in tensors.iter().enumerate() {
        let layer = SCHEMES.iter().find_map(|&Scheme(scheme, end, others)| {
            let prefix = weight.name.strip_suffix(end)?;
            let find =
                |end: &'static str| Some((end, &tensors[*positions.get(format!("{prefix}{end}").as_str())?]));
            find(others[0])?;
            Some(Layer { scheme, prefix, weight, others: others.iter().copied().filter_map(find).collect() })
        });
        // bitsandbytes may keep its bytes in any type.
        let Some(layer) = layer
            .filter(|layer| !is_plain_float(&weight.dtype) || layer.others.contains_key("weight.absmax"))
        else {
            continue;
        };

        let bits = layer.bits(config);
        let parameters = bits
            .and_then(|bits| weight.parameters.checked_mul(element_bits(&weight.dtype)?)?.checked_div(bits));
        roles[position] = Some((Role::Packed(layer.label(bits.unwrap_or(0), config)), parameters));
        for other in layer.others.values().filter(|_| parameters.is_some()) {
            roles[positions[other.name.as_str()]] = Some((Role::Scale, Some(0)));
        }
    }
    roles
}

impl Layer<'_> {
    /// The bits of one weight.
    fn bits(&self, config: &Value) -> Option<u64> {
        let has = |end: &str| self.others.contains_key(end);
        let bits = match (self.scheme, &*self.weight.dtype) {
            ("GPTQ", _) => {
                self.bits_of_zero_points().or(config["bits"].as_u64()).or(config["w_bit"].as_u64())?
            }
            ("bitsandbytes", _) if has("SCB") => 8,
            ("bitsandbytes", _) | ("MXFP4" | "compressed-tensors", "uint8") => 4,
            ("compressed-tensors", _) => {
                let groups = config["config_groups"].as_object()?.values();
                let mut bits: BTreeSet<_> =
                    groups.filter_map(|group| group["weights"]["num_bits"].as_u64()).collect();
                bits.pop_first().filter(|_| bits.is_empty())?
            }
            ("MLX", "uint32") => {
                config[self.prefix.trim_end_matches('.')]["bits"].as_u64().or(config["bits"].as_u64())?
            }
            ("scaled", "uint8") if has("weight_scale_2") => 4,
            ("scaled", "uint8") if config["quant_method"] == "bitnet" => 2,
            ("scaled", dtype) if dtype == "int8" || dtype.starts_with("float8") => 8,
            _ => return None,
        };
        Some(bits).filter(|bits| (1..=8).contains(bits))
    }

    /// Zero points are packed as weights are, and there is one for each scale.
    fn bits_of_zero_points(&self) -> Option<u64> {
        let zero_points = self.others.get("qzeros")?;
        let all = zero_points.parameters.checked_mul(element_bits(&zero_points.dtype)?)?;
        let scales = self.others["scales"].parameters;

        all.checked_div(scales).filter(|bits| bits * scales == all && *bits <= 8)
    }

    fn label(&self, bits: u64, config: &Value) -> String {
        let has = |end: &str| self.others.contains_key(end);
        match self.scheme {
            // GPTQ packs along the inputs, so its weights have a column for each scale's. AWQ packs along the outputs.
            "GPTQ"
                if config["quant_method"] == "awq"
                    || self.weight.shape.last() != self.others["scales"].shape.last() =>
            {
                format!("AWQ {bits}-bit")
            }
            "MXFP4" => "MXFP4".to_owned(),
            "scaled" if has("weight_scale_2") => "NVFP4".to_owned(),
            "scaled" if bits == 2 => "BitNet 2-bit".to_owned(),
            "scaled" => format!("scaled {}", self.weight.dtype),
            scheme => format!("{scheme} {bits}-bit"),
        }
    }
}

fn is_plain_float(dtype: &str) -> bool {
    matches!(dtype, "float16" | "bfloat16" | "float32" | "float64")
}

/// The number in a type's name.
fn element_bits(dtype: &str) -> Option<u64> {
    dtype.trim_start_matches(char::is_alphabetic).split('_').next()?.parse().ok()
}
