//! The tensors among a pickle's values, named by the way to them.

use std::collections::{BTreeMap, BTreeSet};

use opsheet_base::Result;

use crate::formats::pickle::{Id, Kind, Pickle};
use crate::input::{Budget, check_depth};
use crate::model::{Model, Tensor};
use crate::network::MAX_RANK;

/// Each data type, the start of the name of its storage's class, and the bytes of an element.
#[rustfmt::skip]
const TYPES: &[(&str, &str, u64)] = &[
    ("float32", "Float", 4), ("float16", "Half", 2), ("bfloat16", "BFloat16", 2), ("float64", "Double", 8),
    ("int64", "Long", 8), ("int32", "Int", 4), ("int16", "Short", 2), ("int8", "Char", 1), ("uint8", "Byte", 1),
    ("bool", "Bool", 1), ("complex64", "ComplexFloat", 8), ("complex128", "ComplexDouble", 16), ("qint8", "QInt8", 1),
    ("quint8", "QUInt8", 1), ("qint32", "QInt32", 4), ("quint4x2", "QUInt4x2", 1), ("quint2x4", "QUInt2x4", 1),
    ("uint8", "storage.Untyped", 1),
];
/// Those whose storages have no type.
const NEWER_TYPES: &[&str] = &[
    "bits16",
    "bits8",
    "complex32",
    "float4_e2m1fn_x2",
    "float8_e4m3fn",
    "float8_e4m3fnuz",
    "float8_e5m2",
    "float8_e5m2fnuz",
    "float8_e8m0fnu",
    "uint16",
    "uint32",
    "uint64",
];
/// A module's attributes that aren't in the names of its state.
const TRANSPARENT: &[&str] = &["_buffers", "_modules", "_parameters"];
/// How many keys down a plain value is still metadata.
const METADATA_DEPTH: usize = 2;

/// The type and the shape of each tensor that a pickle only names by a key, as those of torch's tar do.
pub(super) type Outside = BTreeMap<String, (&'static str, Vec<u64>)>;

/// The name of the data type that a global is or stores, and the bytes of an element of a storage.
pub(super) fn dtype(global: &str) -> Option<(&'static str, u64)> {
    let name = global.strip_prefix("torch.")?;
    let class = name
        .strip_suffix("Storage")
        .or(name.strip_suffix("Tensor"))
        .map(|class| class.strip_prefix("cuda.").unwrap_or(class));
    let known = TYPES.iter().find(|&&(dtype, start, _)| dtype == name || Some(start) == class);
    known
        .map(|&(dtype, _, bytes)| (dtype, bytes))
        .or_else(|| Some((*NEWER_TYPES.iter().find(|&&dtype| dtype == name)?, 1)))
}

/// The bytes of each storage, by its key. One is asked for as `("storage", CLASS, KEY, DEVICE, ELEMENTS)`.
pub(super) fn storages(pickle: &Pickle) -> BTreeMap<&str, u64> {
    let storage = |kind: &Kind| {
        let &Kind::Persistent(id) = kind else { return None };
        let name = |at| pickle.name(pickle.item(id, at)?);
        let (_, bytes) = dtype(name(1).filter(|_| name(0) == Some("storage"))?)?;
        Some((name(2)?, pickle.count(pickle.item(id, 4)?)?.saturating_mul(bytes)))
    };
    pickle.nodes.iter().filter_map(|node| storage(&node.kind)).collect()
}

/// Adds each distinct tensor at any depth, and the plain values near the top.
pub(in crate::formats) fn collect(pickle: &Pickle, model: Model, budget: &Budget) -> Result<Model> {
    collect_with(pickle, &Outside::new(), model, budget)
}

pub(super) fn collect_with(
    pickle: &Pickle,
    outside: &Outside,
    model: Model,
    budget: &Budget,
) -> Result<Model> {
    let mut walk = Walk {
        pickle,
        outside,
        budget,
        model,
        seen: vec![false; pickle.nodes.len()],
        taken: BTreeSet::new(),
        path: Vec::new(),
    };
    walk.visit(pickle.root, 0, true)?;
    Ok(walk.model)
}

/// The data type and the shape, if a value is a tensor.
pub(in crate::formats) fn describe(pickle: &Pickle, id: Id) -> Option<(&'static str, Vec<u64>)> {
    let (mut callee, mut arguments) = call(pickle, id)?;
    // A parameter or a subclass wraps a tensor, but a hostile one may wrap itself.
    for _ in 0..8 {
        let at = |at| pickle.item(arguments, at);
        let named = |id| Some(dtype(pickle.name(id)?)?.0);
        let stored = |id| {
            if let &Kind::Persistent(key) = pickle.kind(id) { named(pickle.item(key, 1)?) } else { None }
        };
        let (dtype, size) = match pickle.name(callee)?.strip_prefix("torch.")? {
            "_utils._rebuild_tensor" | "_utils._rebuild_tensor_v2" | "_utils._rebuild_qtensor" => {
                (stored(at(0)?), at(2)?)
            }
            "_utils._rebuild_tensor_v3" => (named(at(6)?), at(2)?),
            "_utils._rebuild_meta_tensor_no_storage" => (named(at(0)?), at(1)?),
            "_utils._rebuild_wrapper_subclass" => (named(at(1)?), at(2)?),
            // The values stand before the size, after one list of indices or two.
            "_utils._rebuild_sparse_tensor" => {
                let parts = pickle.nodes[at(1)?].items.get(..4).unwrap_or(&pickle.nodes[at(1)?].items);
                let is_size = |&id: &Id| {
                    call(pickle, id).is_none_or(|(callee, _)| pickle.name(callee) == Some("torch.Size"))
                };
                let place = parts.iter().position(is_size)?;
                (
                    call(pickle, parts[place.checked_sub(1)?])
                        .and_then(|(_, values)| stored(pickle.item(values, 0)?)),
                    parts[place],
                )
            }
            "_utils._rebuild_parameter" | "_utils._rebuild_parameter_with_state" => {
                (callee, arguments) = call(pickle, at(0)?)?;
                continue;
            }
            "_tensor._rebuild_from_type" | "_tensor._rebuild_from_type_v2" => {
                (callee, arguments) = (at(0)?, at(2)?);
                continue;
            }
            _ => return None,
        };
        // It is a tuple, or `torch.Size` of one.
        let size = call(pickle, size).and_then(|(_, arguments)| pickle.item(arguments, 0)).unwrap_or(size);
        let shape = pickle.nodes[size].items.iter().take(MAX_RANK + 1).map(|&extent| pickle.count(extent));
        return Some((dtype.unwrap_or("unknown"), shape.collect::<Option<_>>()?));
    }
    None
}

fn call(pickle: &Pickle, id: Id) -> Option<(Id, Id)> {
    if let Kind::Object { callee, arguments, .. } = *pickle.kind(id) {
        Some((callee, arguments))
    } else {
        None
    }
}

struct Walk<'w> {
    pickle: &'w Pickle,
    outside: &'w Outside,
    budget: &'w Budget,
    model: Model,
    seen: Vec<bool>,
    /// The keys of those outside that have been met.
    taken: BTreeSet<&'w String>,
    path: Vec<String>,
}

impl Walk<'_> {
    /// A tensor that is named by its key, or a parameter that holds one. One that is named twice counts once.
    fn described_outside(&mut self, id: Id) -> Option<(&'static str, Vec<u64>)> {
        let pickle = self.pickle;
        let held = match *pickle.kind(id) {
            Kind::Object { callee, arguments, state }
                if pickle.name(callee)? == "torch.nn.parameter.Parameter" =>
            {
                pickle.item(state.unwrap_or(arguments), 0)?
            }
            _ => id,
        };
        let Kind::Persistent(key) = *pickle.kind(held) else { return None };

        let (key, described) = self.outside.get_key_value(&pickle.shown(key)?)?;
        if self.taken.insert(key) { Some(described.clone()) } else { None }
    }

    /// A value `is_keyed` if only dictionaries and attributes lead to it.
    fn visit(&mut self, id: Id, depth: usize, is_keyed: bool) -> Result<()> {
        let (pickle, node) = (self.pickle, &self.pickle.nodes[id]);
        if !matches!(node.kind, Kind::Container | Kind::Object { .. } | Kind::Persistent(_)) {
            let is_public = || self.path.iter().all(|key| !key.starts_with('_'));
            if is_keyed
                && (1..=METADATA_DEPTH).contains(&self.path.len())
                && is_public()
                && let Some(value) = pickle.shown(id)
            {
                self.model
                    .metadata
                    .insert(self.budget.keep(&self.path.join("."))?, self.budget.keep(&value)?);
            }
            return Ok(());
        }
        if std::mem::replace(&mut self.seen[id], true) {
            return Ok(());
        }
        if let Some((dtype, shape)) = describe(pickle, id).or_else(|| self.described_outside(id)) {
            let keys: Vec<_> =
                self.path.iter().map(String::as_str).filter(|key| !TRANSPARENT.contains(key)).collect();
            self.model.tensors.push(Tensor::new(
                self.budget.keep(&keys.join("."))?,
                dtype,
                shape,
                self.budget,
            )?);
            return Ok(());
        }
        // Each level of modules is an object, its attributes and `_modules`.
        check_depth(depth / 3, "values")?;
        let keyed = node
            .pairs
            .iter()
            .map(|&(key, value)| (pickle.shown(key).unwrap_or_else(|| "?".into()), value, is_keyed));
        for (key, value, is_keyed) in
            keyed.chain(node.items.iter().enumerate().map(|(at, &item)| (at.to_string(), item, false)))
        {
            self.budget.spend(key.len() as u64)?;
            self.path.push(key);
            self.visit(value, depth + 1, is_keyed)?;
            self.path.pop();
        }
        if let Kind::Object { arguments, state, .. } = node.kind {
            state.map_or(Ok(()), |state| self.visit(state, depth + 1, is_keyed))?;
            // Python 2 gives an `OrderedDict` its items as a list of pairs.
            for &pair in pickle.item(arguments, 0).map_or(&[][..], |list| &pickle.nodes[list].items) {
                self.budget.spend(1)?;
                if let [key, value] = pickle.nodes[pair].items[..]
                    && let Kind::Text(key) = pickle.kind(key)
                {
                    self.path.push(self.budget.keep(key)?);
                    self.visit(value, depth + 1, false)?;
                    self.path.pop();
                }
            }
            self.visit(arguments, depth + 1, false)?;
        }
        Ok(())
    }
}
