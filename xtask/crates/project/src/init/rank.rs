//! How likely a place of the right shape is to be a registry of operators.

use std::collections::HashSet;

use opsheet_ops::internal::{Standard, comparable_name};
use opsheet_survey::Lead;

/// What frameworks commonly call operators, beside ONNX's names.
const COMMON: &str = "addmm arange avgpool batchnorm biasadd bmm broadcast cat chunk clamp concatenation convolution \
    dense depthwiseconv dot embedding eq expanddims fill fullyconnected ge groupnorm gt instancenorm layernorm le linear \
    lt maximum minimum mm multiply narrow ne ones permute pool repeat rmsnorm rope rsqrt select silu square stack \
    stridedslice subtract upsample view zeros";
/// Words that say what a place is for, whatever its names are. `op` alone is also any parser's.
const TELLING: [&str; 10] = [
    "converter",
    "converters",
    "kernel",
    "kernels",
    "layer",
    "layers",
    "opcode",
    "operator",
    "operators",
    "ops",
];

pub(super) struct Vocabulary(HashSet<String>);

impl Vocabulary {
    pub(super) fn new() -> Self {
        let onnx = Standard::onnx();
        Self(
            onnx.operators()
                .map(|own| comparable_name(&own.name))
                .chain(COMMON.split_whitespace().map(str::to_owned))
                .collect(),
        )
    }

    /// Nothing for a place that is none. A familiar name counts most, and one with code more than one without.
    pub(super) fn score(&self, lead: &Lead) -> Option<usize> {
        let (all, known) = (lead.names.len(), lead.names.iter().filter(|name| self.has(name)).count());
        let with_code = lead.with_code.min(all);
        let place = format!("{} {}", lead.subject, lead.function.as_deref().unwrap_or_default());
        let words = heck::ToSnakeCase::to_snake_case(&*place);
        let has_op = words.split('_').any(|word| word == "op");
        let registers = words.contains("regist");
        let is_telling = words.split('_').any(|word| TELLING.contains(&word))
            || has_op
                && (known >= 2
                    || all >= 8
                    || registers
                    || words.contains("op_type")
                    || words.contains("op_name"));
        let is_familiar = known >= 3 && known * 5 >= all;
        if all == 0 || with_code * 4 < all || !(is_familiar || is_telling) {
            return None;
        }
        let weight = (known * 10 + if is_telling { all * 2 } else { 0 }) * (all + 3 * with_code) / all;
        Some(
            weight
                * if lead.is_generated {
                    1
                } else if registers {
                    5
                } else {
                    4
                },
        )
    }

    /// `aten::add_`, `aten.add.Tensor`, `Conv2d` and `ReluOp` are all familiar.
    fn has(&self, name: &str) -> bool {
        name.split([':', '.']).map(comparable_name).any(|part| {
            let stem = ["1d", "2d", "3d", "v2", "op"].iter().find_map(|end| part.strip_suffix(end));
            self.0.contains(&part) || stem.is_some_and(|stem| self.0.contains(stem))
        })
    }
}
