//! The schemes of quantisation, and the names by which their layers are known.

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Scheme {
    /// GPTQ or AWQ.
    Gptq,
    BitsAndBytes4,
    BitsAndBytes8,
    CompressedTensors,
    Mlx,
    Mxfp4,
    /// Weights of 8 bits or fewer, with a scale.
    Scaled,
}

/// How the names of a layer's tensors end.
pub(super) struct Names {
    pub(super) scheme: Scheme,
    pub(super) weight: &'static str,
    /// The endings of its scales, zero points and indexes. The first is required.
    pub(super) others: &'static [&'static str],
}

/// The known layouts. The first one that fits a layer is used.
pub(super) const NAMES: &[Names] = &[
    Names {
        scheme: Scheme::Gptq,
        weight: "qweight",
        others: &["scales", "qzeros", "g_idx", "scaled_zeros", "zeros"],
    },
    Names {
        scheme: Scheme::BitsAndBytes4,
        weight: "weight",
        others: &[
            "weight.absmax",
            "weight.quant_map",
            "weight.nested_absmax",
            "weight.nested_quant_map",
            "weight.quant_state.bitsandbytes__nf4",
            "weight.quant_state.bitsandbytes__fp4",
        ],
    },
    Names { scheme: Scheme::BitsAndBytes8, weight: "weight", others: &["SCB", "weight_format"] },
    Names { scheme: Scheme::CompressedTensors, weight: "weight_packed", others: SCALED },
    Names { scheme: Scheme::Mlx, weight: "weight", others: &["scales", "biases"] },
    Names { scheme: Scheme::Mxfp4, weight: "blocks", others: &["scales"] },
    Names { scheme: Scheme::Scaled, weight: "weight", others: SCALED },
    Names {
        scheme: Scheme::Scaled,
        weight: "weight",
        others: &["weight_scale_inv", "activation_scale", "input_scale"],
    },
    Names { scheme: Scheme::Scaled, weight: "weight", others: &["scale_weight", "scale_input"] },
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
pub(super) const PACKED: &[&str] =
    &[".qweight", ".weight_packed", ".q_weight", ".W_q", ".trellis", ".codes", ".weight._data"];
