//! The types of a tensor's elements, and the names that runtimes give them.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::{Name, Set, Word};

/// Each type, with the number by which ONNX's attributes name it, and its other spellings in lower case.
pub const DATA_TYPES: &[(&str, Option<i64>, &[&str])] = &[
    ("float32", Some(1), &["f32", "float", "fp32"]),
    ("float64", Some(11), &["f64", "double", "fp64"]),
    ("float16", Some(10), &["f16", "half", "fp16"]),
    ("bfloat16", Some(16), &["bf16"]),
    ("float8_e4m3fn", Some(17), &["f8e4m3", "f8e4m3fn"]),
    ("float8_e4m3fnuz", Some(18), &[]),
    ("float8_e5m2", Some(19), &["f8e5m2"]),
    ("float8_e5m2fnuz", Some(20), &[]),
    ("float8_e8m0", Some(24), &["f8e8m0"]),
    ("float6_e2m3", Some(27), &["f6e2m3"]),
    ("float6_e3m2", Some(28), &["f6e3m2"]),
    ("float4_e2m1", Some(23), &["f4"]),
    ("int2", Some(26), &["i2"]),
    ("int4", Some(22), &["i4"]),
    ("int8", Some(3), &["i8"]),
    ("int16", Some(5), &["i16"]),
    ("int32", Some(6), &["i32"]),
    ("int64", Some(7), &["i64"]),
    ("uint2", Some(25), &["u2"]),
    ("uint4", Some(21), &["u4"]),
    ("uint8", Some(2), &["u8"]),
    ("uint16", Some(4), &["u16"]),
    ("uint32", Some(12), &["u32"]),
    ("uint64", Some(13), &["u64"]),
    ("bool", Some(9), &["boolean"]),
    ("string", Some(8), &[]),
    ("complex64", Some(14), &[]),
    ("complex128", Some(15), &[]),
    ("sequence", None, &[]),
    ("optional", None, &[]),
    ("map", None, &[]),
];

/// Each type by its spellings, in lower case and without `_`.
static BY_SPELLING: LazyLock<FxHashMap<String, &str>> = LazyLock::new(|| {
    let mut types = FxHashMap::default();
    for &(name, _, others) in DATA_TYPES {
        types.extend(others.iter().chain([&name]).map(|spelling| (spelling.replace('_', ""), name)));
    }
    types
});

/// The type that a name such as `F32`, `torch.float32`, `DT_FLOAT` or `Int8Tensor` means.
pub fn data_type_named(spelling: &str) -> Option<&'static str> {
    let mut word = spelling.rsplit(['.', ':']).next()?.to_ascii_lowercase();
    if word.starts_with("dt_") {
        word.replace_range(.."dt_".len(), "");
    }
    word.retain(|character| character != '_');
    BY_SPELLING.get(word.strip_suffix("tensor").unwrap_or(&word)).copied()
}

/// How a runtime holds the types of a model.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Types {
    /// The types that it loads as another, such as `int64` as `int32`.
    pub converted: BTreeMap<&'static str, &'static str>,
    /// The element type of a tensor type that is written without one.
    pub default_element: Option<&'static str>,
    /// The types that it has besides [`DATA_TYPES`].
    pub others: FxHashSet<Name>,
}

impl Types {
    /// The types in a model that the runtime holds as this one.
    pub fn loaded_as(&self, runtime_type: &str) -> Set {
        let others =
            self.converted.iter().filter(|(_, loaded_as)| **loaded_as == runtime_type).map(|(name, _)| *name);
        Set::of(others.chain([runtime_type]).map(|name| Word::Text(name.into())))
    }

    /// The types in a model for which a method such as `is_float` is true.
    pub(crate) fn family(&self, method: &str) -> Option<Family> {
        let (surely, possibly): (&[&str], &[&str]) = match method.strip_prefix("is_")? {
            "float" | "floating_point" => (&["float", "bfloat"], &[]),
            // In some runtimes this includes the unsigned types, and in others it doesn't.
            "int" | "integer" => (&["int"], &["uint"]),
            "uint" | "unsigned" => (&["uint"], &[]),
            "bool" => (&["bool"], &[]),
            _ => return None,
        };
        let surely = self.held_as_any(surely);
        Some(Family { possibly: surely.or(&self.held_as_any(possibly)), surely })
    }

    /// The types in a model that the runtime holds as one whose name has one of these prefixes.
    fn held_as_any(&self, prefixes: &[&str]) -> Set {
        let mut types = Vec::new();
        for &(name, ..) in DATA_TYPES {
            let loaded_as = self.converted.get(name).unwrap_or(&name);
            if prefixes.iter().any(|prefix| loaded_as.starts_with(prefix)) {
                types.push(Word::Text(name.into()));
            }
        }
        Set::of(types)
    }
}

/// The types that runtimes group under one word.
pub(crate) struct Family {
    /// The types that every runtime includes.
    pub(crate) surely: Set,
    /// The types that at least some runtimes include.
    pub(crate) possibly: Set,
}

/// The number by which an attribute names a type.
pub(crate) fn number_of(name: &str) -> Option<i64> {
    DATA_TYPES.iter().find(|(known, ..)| *known == name)?.1
}

/// The type that a number names.
pub(crate) fn numbered(number: i64) -> Option<&'static str> {
    DATA_TYPES.iter().find(|(_, known, _)| *known == Some(number)).map(|(name, ..)| *name)
}
