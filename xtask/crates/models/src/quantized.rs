//! Counting the weights of quantised layers, and not the words that they are packed in or their scales.
//!
//! A layer is told by the names of its tensors. Its bits come from their shapes where those tell, and else from the
//! folder's configuration.

mod schemes;

use std::collections::{BTreeSet, HashMap};

use serde::Serialize;
use serde_json::Value;

use crate::folder::CONFIG;
use crate::model::{Format, Model, Role, Tensor};
use schemes::{NAMES, Names, PACKED, Scheme};

/// How a model's weights are quantised.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Quantization {
    /// The schemes in use, such as `GPTQ 4-bit`.
    pub schemes: BTreeSet<String>,
    /// The elements of all tensors as they are stored.
    pub stored_elements: u64,
    /// Whether every layer counts by its weights. Otherwise some count by their stored elements.
    pub counts_weights: bool,
}

/// One layer's tensors.
struct Layer<'l> {
    scheme: Scheme,
    /// The start that their names share.
    prefix: &'l str,
    weight: &'l Tensor,
    /// Its scales, zero points and indexes, by the ends of their names.
    others: HashMap<&'static str, &'l Tensor>,
}

/// What a tensor turns out to be.
#[derive(Clone)]
enum TensorKind {
    Plain,
    /// A part of a layer, with the weights that it holds.
    Counted(Role, u64),
    /// Packed weights whose bits aren't known.
    Uncounted,
}

/// Gives the tensors of quantised layers their roles and their counts. Nothing if the model has no such layer.
pub(crate) fn count_weights(model: &mut Model) -> Option<Quantization> {
    let config = model.configs.get(CONFIG).and_then(quantization_config);

    let mut counts_weights = true;
    if !matches!(model.format, Some(Format::Onnx | Format::Gguf | Format::Tflite)) {
        let roles = roles(&model.tensors, config.unwrap_or(&Value::Null));
        for (tensor, role) in model.tensors.iter_mut().zip(roles) {
            match role {
                TensorKind::Counted(role, parameters) => tensor.count_as(role, parameters),
                TensorKind::Uncounted => counts_weights = false,
                TensorKind::Plain => counts_weights &= !PACKED.iter().any(|end| tensor.name.ends_with(end)),
            }
        }
    }

    // In ONNX, a matrix of bytes that no known operator takes may be packed too.
    if model.graph.as_ref().is_some_and(|graph| graph.opsets.contains_key("com.microsoft")) {
        let may_be_packed =
            |tensor: &Tensor| tensor.role.is_none() && tensor.dtype == "uint8" && tensor.shape.len() > 1;
        counts_weights &= !model.tensors.iter().any(may_be_packed);
    }

    let mut schemes = BTreeSet::new();
    for tensor in &model.tensors {
        if let Some(Role::Packed(scheme)) = &tensor.role {
            schemes.insert(scheme.clone());
        }
    }

    let is_unexplained =
        schemes.is_empty() && model.tensors.iter().any(|tensor| tensor.dtype.contains("int"));
    if let Some(config) = config
        && (!counts_weights || is_unexplained)
    {
        counts_weights = false;
        schemes.extend(config["quant_method"].as_str().map(str::to_owned));
    }

    if schemes.is_empty() && counts_weights {
        return None;
    }

    let mut stored_elements = 0_u64;
    for tensor in &model.tensors {
        let elements = tensor.shape.iter().copied().fold(1, u64::saturating_mul);
        stored_elements = stored_elements.saturating_add(elements);
    }
    Some(Quantization { schemes, stored_elements, counts_weights })
}

fn quantization_config(config: &Value) -> Option<&Value> {
    let places = [
        &config["quantization_config"],
        &config["quantization"],
        &config["text_config"]["quantization_config"],
    ];
    places.into_iter().find(|settings| settings.is_object())
}

fn roles(tensors: &[Tensor], config: &Value) -> Vec<TensorKind> {
    let mut roles = vec![TensorKind::Plain; tensors.len()];
    if tensors.iter().all(|tensor| is_plain_float(&tensor.dtype) && !tensor.name.ends_with("absmax")) {
        return roles;
    }

    let positions: HashMap<_, _> =
        tensors.iter().enumerate().map(|(index, tensor)| (tensor.name.as_str(), index)).collect();
    for (position, weight) in tensors.iter().enumerate() {
        let layer = NAMES.iter().find_map(|&Names { scheme, weight: end, others }| {
            let prefix = weight.name.strip_suffix(end)?;
            let find =
                |end: &'static str| Some((end, &tensors[*positions.get(format!("{prefix}{end}").as_str())?]));
            find(others[0])?;
            Some(Layer { scheme, prefix, weight, others: others.iter().copied().filter_map(find).collect() })
        });
        let Some(layer) = layer else { continue };
        // Only bitsandbytes may keep packed bytes in a floating-point type.
        if is_plain_float(&weight.dtype) && layer.scheme != Scheme::BitsAndBytes4 {
            continue;
        }

        let stored_bits = element_bits(&weight.dtype).and_then(|bits| weight.parameters.checked_mul(bits));
        let Some((bits, stored_bits)) = layer.bits(config).zip(stored_bits) else {
            roles[position] = TensorKind::Uncounted;
            continue;
        };
        roles[position] = TensorKind::Counted(Role::Packed(layer.label(bits, config)), stored_bits / bits);
        for other in layer.others.values() {
            roles[positions[other.name.as_str()]] = TensorKind::Counted(Role::Scale, 0);
        }
    }
    roles
}

impl Layer<'_> {
    /// The bits of one weight.
    fn bits(&self, config: &Value) -> Option<u64> {
        let has = |end: &str| self.others.contains_key(end);
        let bits = match (self.scheme, &*self.weight.dtype) {
            (Scheme::Gptq, _) => {
                self.bits_of_zero_points().or(config["bits"].as_u64()).or(config["w_bit"].as_u64())?
            }
            (Scheme::BitsAndBytes8, _) => 8,
            (Scheme::BitsAndBytes4, _) | (Scheme::Mxfp4 | Scheme::CompressedTensors, "uint8") => 4,
            (Scheme::CompressedTensors, _) => {
                let groups = config["config_groups"].as_object()?.values();
                let mut bits: BTreeSet<_> =
                    groups.filter_map(|group| group["weights"]["num_bits"].as_u64()).collect();
                if bits.len() > 1 {
                    return None;
                }
                bits.pop_first()?
            }
            (Scheme::Mlx, "uint32") => {
                // A tensor's name starts with its subfolder.
                let layer = self.prefix.trim_end_matches('.').rsplit('/').next()?;
                config[layer]["bits"].as_u64().or(config["bits"].as_u64())?
            }
            (Scheme::Scaled, "uint8") if has("weight_scale_2") => 4,
            (Scheme::Scaled, "uint8") if config["quant_method"] == "bitnet" => 2,
            (Scheme::Scaled, dtype) if dtype == "int8" || dtype.starts_with("float8") => 8,
            _ => return None,
        };
        if (1..=8).contains(&bits) { Some(bits) } else { None }
    }

    /// Zero points are packed as weights are, and there is one for each scale.
    fn bits_of_zero_points(&self) -> Option<u64> {
        let zero_points = self.others.get("qzeros")?;
        let total_bits = zero_points.parameters.checked_mul(element_bits(&zero_points.dtype)?)?;
        let scales = self.others["scales"].parameters;

        let bits = total_bits.checked_div(scales)?;
        if bits * scales == total_bits && bits <= 8 { Some(bits) } else { None }
    }

    fn label(&self, bits: u64, config: &Value) -> String {
        let has = |end: &str| self.others.contains_key(end);
        let name = match self.scheme {
            // GPTQ packs along the inputs, so its weights have a column for each scale's. AWQ packs along the outputs.
            Scheme::Gptq if self.weight.shape.last() != self.others["scales"].shape.last() => "AWQ",
            Scheme::Gptq if config["quant_method"] == "awq" => "AWQ",
            Scheme::Gptq => "GPTQ",
            Scheme::BitsAndBytes4 | Scheme::BitsAndBytes8 => "bitsandbytes",
            Scheme::CompressedTensors => "compressed-tensors",
            Scheme::Mlx => "MLX",
            Scheme::Mxfp4 => return "MXFP4".to_owned(),
            Scheme::Scaled if has("weight_scale_2") => return "NVFP4".to_owned(),
            Scheme::Scaled if bits == 2 => "BitNet",
            Scheme::Scaled => return format!("scaled {}", self.weight.dtype),
        };
        format!("{name} {bits}-bit")
    }
}

fn is_plain_float(dtype: &str) -> bool {
    matches!(dtype, "float16" | "bfloat16" | "float32" | "float64")
}

/// The number in a type's name.
fn element_bits(dtype: &str) -> Option<u64> {
    dtype.trim_start_matches(char::is_alphabetic).split('_').next()?.parse().ok()
}
