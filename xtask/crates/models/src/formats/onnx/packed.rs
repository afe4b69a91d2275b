//! Which initializers are quantised weights, and which are their scales, as the nodes that take them show.

use std::collections::HashMap;

use crate::model::{Role, Tensor};
use crate::network::{AttributeValue, Node, Scalar};

/// An operator, the positions of its weights, and those of their scales, zero points and indexes.
const OPERATORS: &[(&str, &[usize], &[usize])] = &[
    ("MatMulNBits", &[1], &[2, 3, 4]),
    ("MatMulBnb4", &[1], &[2]),
    ("GatherBlockQuantized", &[0], &[2, 3]),
    ("QMoE", &[2, 5, 8], &[3, 6, 9, 11, 12, 13]),
    ("DequantizeLinear", &[0], &[1, 2]),
    ("QuantizeLinear", &[], &[1, 2]),
    ("MatMulInteger", &[1], &[2, 3]),
    ("ConvInteger", &[1], &[2, 3]),
    ("QLinearMatMul", &[3], &[1, 2, 4, 5, 6, 7]),
    ("QLinearConv", &[3], &[1, 2, 4, 5, 6, 7]),
    ("DynamicQuantizeMatMul", &[1], &[2, 3]),
    ("MatMulIntegerToFloat", &[1], &[2, 3, 4, 5]),
];

/// What is known of values by their names.
#[derive(Default)]
pub(super) struct Packing(HashMap<String, Usage>);

enum Usage {
    Scale,
    Weight { operator: &'static str, bits: Option<u64>, elements: Option<u64> },
}

pub(super) fn is_quantized(operator: &str) -> bool {
    OPERATORS.iter().any(|&(name, ..)| name == operator)
}

impl Packing {
    pub(super) fn add(&mut self, node: &Node) {
        let Some(&(operator, weights, scales)) =
            OPERATORS.iter().find(|(name, ..)| *name == node.operator.name)
        else {
            return;
        };

        let integer =
            |name: &str| match node.attributes.iter().find(|attribute| attribute.name == name)?.value {
                AttributeValue::Scalar(Scalar::Integer(integer)) => u64::try_from(integer).ok(),
                _ => None,
            };
        let names = |positions: &'static [usize]| {
            positions.iter().filter_map(|&index| node.inputs.get(index).cloned())
        };

        // A matrix is padded to whole blocks, so its node states its size.
        let elements = match (integer("K"), integer("N")) {
            (Some(rows), Some(columns)) => rows.checked_mul(columns),
            _ => None,
        };

        let is_packed = elements.is_some() || matches!(operator, "GatherBlockQuantized" | "QMoE");
        let bits =
            if is_packed { integer("bits").or(integer("expert_weight_bits")).or(Some(4)) } else { None };

        // ONNX Runtime's dynamic quantisation leaves the scale to a `Mul`, and names it after the weights.
        for name in names(weights) {
            if let Some(stem) = name.strip_suffix("_quantized") {
                self.0.insert(format!("{stem}_scale"), Usage::Scale);
            }
        }
        self.0.extend(names(scales).map(|name| (name, Usage::Scale)));
        self.0.extend(names(weights).map(|name| (name, Usage::Weight { operator, bits, elements })));
    }

    pub(super) fn apply(&self, tensors: &mut [Tensor]) {
        for tensor in tensors {
            match self.0.get(&tensor.name) {
                Some(Usage::Scale) => tensor.count_as(Role::Scale, 0),
                Some(&Usage::Weight { operator, bits: Some(bits @ 1..=8), elements })
                    if tensor.dtype == "uint8" =>
                {
                    let elements = elements.unwrap_or(tensor.parameters.saturating_mul(8) / bits);
                    tensor.count_as(Role::Packed(format!("{operator} {bits}-bit")), elements);
                }
                Some(Usage::Weight { operator, .. }) => {
                    tensor.count_as(Role::Packed(format!("{operator} {}", tensor.dtype)), tensor.parameters);
                }
                None => {}
            }
        }
    }
}
