//! How likely a table is to be a registry of operators.

use std::collections::{BTreeSet, HashSet};
use std::sync::LazyLock;

use heck::ToSnakeCase;
use opsheet_ops::internal::{Standard, comparable_name};

use crate::{MIN_NAMES, Table};

/// What frameworks commonly call operators, beside ONNX's names.
const COMMON: &str = "addmm arange avgpool batchnorm biasadd bmm broadcast cat chunk clamp concatenation convolution \
    dense depthwiseconv dot embedding eq expanddims fill fullyconnected ge groupnorm gt instancenorm layernorm le linear \
    lt maximum minimum mm multiply narrow ne ones permute pool repeat rmsnorm rope rsqrt select silu square stack \
    stridedslice subtract upsample view zeros";
/// Words that mark a registry whatever its names are. `op` isn't one, because any parser uses it too.
const REGISTRY_WORDS: [&str; 12] = [
    "converter",
    "converters",
    "kernel",
    "kernels",
    "layer",
    "layers",
    "lowering",
    "opcode",
    "operator",
    "operators",
    "ops",
    "primitive",
];

/// Words for what a node is, as opposed to the value of one of its attributes.
const NODE_WORDS: [&str; 15] = [
    "class", "code", "func", "function", "id", "key", "kind", "layer", "name", "node", "op", "opcode",
    "operator", "target", "type",
];
/// A dispatcher with this many familiar names counts whatever its subject is called.
const MANY_FAMILIAR: usize = 10;

/// Tests for more names than this are a table of their own, and no special cases.
const MAX_SPECIAL_CASES: usize = 8;

static FAMILIAR: LazyLock<HashSet<String>> = LazyLock::new(|| {
    let onnx = Standard::onnx();
    let standard = onnx.operators().map(|operator| comparable_name(&operator.name));
    standard.chain(COMMON.split_whitespace().map(str::to_owned)).collect()
});

/// Returns `None` for a table that isn't a registry. Familiar names weigh most, and names with code more than those
/// without.
pub(crate) fn score(table: &Table) -> Option<usize> {
    let rule = table.rules.first()?;
    let total = table.names.len();
    let known = familiar(&table.names);
    let with_code = table.with_code.min(total);

    // A subject such as `n` or `self` doesn't say what it is.
    let is_described = rule.subject.len() > 2 && rule.subject != "self";
    let is_attribute =
        rule.kind == "match" && is_described && known < MANY_FAMILIAR && !names_a_node(&rule.subject);
    if total < MIN_NAMES || with_code * 4 < total || is_attribute {
        return None;
    }

    let last_names = rule.subject.rsplit('.').take(2).collect::<Vec<_>>().join(" ");
    let words = format!("{last_names} {}", table.function.as_deref().unwrap_or_default()).to_snake_case();
    let registers = words.contains("regist");
    let confirms_op =
        known >= 2 || total >= 8 || registers || words.contains("op_type") || words.contains("op_name");
    let has_registry_word =
        words.split('_').any(|word| REGISTRY_WORDS.contains(&word) || word == "op" && confirms_op);
    if !has_registry_word && (known < MIN_NAMES || known * 5 < total) {
        return None;
    }

    let weight =
        (known * 10 + if has_registry_word { total * 2 } else { 0 }) * (total + 3 * with_code) / total;
    let factor = match (table.is_generated || table.infers_shapes(), registers) {
        (true, _) => 1,
        (false, true) => 5,
        (false, false) => 4,
    };
    Some(weight * factor)
}

/// Whether an expression seems to give a node's operator.
pub(crate) fn names_a_node(source: &str) -> bool {
    source
        .to_snake_case()
        .split('_')
        .any(|word| NODE_WORDS.contains(&word) || word == "optype" || word == "opname")
}

/// Whether tests of a subject for this many names single out a few operators.
pub(crate) fn are_special_cases(subject: &str, names: usize) -> bool {
    names <= MAX_SPECIAL_CASES && names_a_node(subject)
}

/// How many of some names are those of operators elsewhere.
pub(crate) fn familiar(names: &BTreeSet<String>) -> usize {
    names.iter().filter(|name| is_familiar(name)).count()
}

/// `aten::add_`, `aten.add.Tensor`, `Conv2d`, `TFL_ADD` and `ReluOp` are all familiar.
fn is_familiar(name: &str) -> bool {
    let unprefixed = match name.split_once('_') {
        Some((_, rest)) if !name.contains(char::is_lowercase) => Some(rest),
        _ => None,
    };
    name.split([':', '.']).chain(unprefixed).map(comparable_name).any(|part| {
        let stem = ["1d", "2d", "3d", "v2", "op", "node"].iter().find_map(|end| part.strip_suffix(end));
        FAMILIAR.contains(&part) || stem.is_some_and(|stem| FAMILIAR.contains(stem))
    })
}
