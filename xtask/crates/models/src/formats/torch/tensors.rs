//! Finds the tensors among a pickle's values, and names each by the path to it.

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
/// The data types that have no storage class of their own.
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
pub(super) type TensorsByKey = BTreeMap<String, (&'static str, Vec<u64>)>;

/// The name of the data type that a global is or stores, and the bytes of an element of a storage.
pub(super) fn dtype(global: &str) -> Option<(&'static str, u64)> {
    let name = global.strip_prefix("torch.")?;
    let class = name.strip_suffix("Storage").or(name.strip_suffix("Tensor"));
    let class = class.map(|class| class.strip_prefix("cuda.").unwrap_or(class));

    for &(dtype, class_prefix, bytes) in TYPES {
        if dtype == name || Some(class_prefix) == class {
            return Some((dtype, bytes));
        }
    }
    let dtype = NEWER_TYPES.iter().find(|&&dtype| dtype == name)?;
    Some((dtype, 1))
}

/// The bytes of each storage, by its key. One is asked for as `("storage", CLASS, KEY, DEVICE, ELEMENTS)`.
pub(super) fn storages(pickle: &Pickle) -> BTreeMap<&str, u64> {
    let storage = |kind: &Kind| {
        let &Kind::Persistent(id) = kind else { return None };
        let name = |index| pickle.name(pickle.item(id, index)?);
        if name(0) != Some("storage") {
            return None;
        }
        let (_, bytes) = dtype(name(1)?)?;
        Some((name(2)?, pickle.count(pickle.item(id, 4)?)?.saturating_mul(bytes)))
    };
    pickle.nodes.iter().filter_map(|node| storage(&node.kind)).collect()
}

/// Adds each distinct tensor at any depth, and the plain values near the top.
pub(super) fn collect(pickle: &Pickle, model: Model, budget: &Budget) -> Result<Model> {
    collect_with(pickle, &TensorsByKey::new(), model, budget)
}

pub(super) fn collect_with(
    pickle: &Pickle,
    tensors_by_key: &TensorsByKey,
    model: Model,
    budget: &Budget,
) -> Result<Model> {
    let mut walk = Walk {
        pickle,
        tensors_by_key,
        budget,
        model,
        seen: vec![false; pickle.nodes.len()],
        seen_keys: BTreeSet::new(),
        path: Vec::new(),
    };
    walk.visit(pickle.root, 0, true)?;
    Ok(walk.model)
}

/// The data type and the shape, if a value is a tensor.
pub(super) fn describe(pickle: &Pickle, id: Id) -> Option<(&'static str, Vec<u64>)> {
    let (mut callee, mut arguments) = call(pickle, id)?;
    // A parameter or a subclass wraps a tensor, and a hostile one may wrap itself, so the layers are bounded.
    for _ in 0..8 {
        let argument = |index| pickle.item(arguments, index);
        let dtype_named = |id| Some(dtype(pickle.name(id)?)?.0);
        let dtype_of_storage = |id| {
            if let &Kind::Persistent(key) = pickle.kind(id) {
                dtype_named(pickle.item(key, 1)?)
            } else {
                None
            }
        };
        let (dtype, size) = match pickle.name(callee)?.strip_prefix("torch.")? {
            "_utils._rebuild_tensor" | "_utils._rebuild_tensor_v2" | "_utils._rebuild_qtensor" => {
                (dtype_of_storage(argument(0)?), argument(2)?)
            }
            "_utils._rebuild_tensor_v3" => (dtype_named(argument(6)?), argument(2)?),
            "_utils._rebuild_meta_tensor_no_storage" => (dtype_named(argument(0)?), argument(1)?),
            "_utils._rebuild_wrapper_subclass" => (dtype_named(argument(1)?), argument(2)?),
            "_utils._rebuild_sparse_tensor" => {
                let (values, size) = sparse_parts(pickle, argument(1)?)?;
                let storage = call(pickle, values).and_then(|(_, arguments)| pickle.item(arguments, 0));
                (storage.and_then(dtype_of_storage), size)
            }
            "_utils._rebuild_parameter" | "_utils._rebuild_parameter_with_state" => {
                (callee, arguments) = call(pickle, argument(0)?)?;
                continue;
            }
            "_tensor._rebuild_from_type" | "_tensor._rebuild_from_type_v2" => {
                callee = argument(0)?;
                arguments = argument(2)?;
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

/// Returns a sparse tensor's values and its size. The values come just before the size, after one or two lists of indices.
fn sparse_parts(pickle: &Pickle, tuple: Id) -> Option<(Id, Id)> {
    let parts = &pickle.nodes[tuple].items;
    let is_size =
        |&id: &Id| call(pickle, id).is_none_or(|(callee, _)| pickle.name(callee) == Some("torch.Size"));
    let size = parts.iter().take(4).position(is_size)?;

    Some((parts[size.checked_sub(1)?], parts[size]))
}

/// Returns the callee and the arguments, if a value is the result of a call.
fn call(pickle: &Pickle, id: Id) -> Option<(Id, Id)> {
    if let Kind::Object { callee, arguments, .. } = *pickle.kind(id) {
        Some((callee, arguments))
    } else {
        None
    }
}

struct Walk<'w> {
    pickle: &'w Pickle,
    tensors_by_key: &'w TensorsByKey,
    budget: &'w Budget,
    model: Model,
    seen: Vec<bool>,
    /// The keys of `tensors_by_key` that have been visited.
    seen_keys: BTreeSet<&'w String>,
    path: Vec<String>,
}

impl Walk<'_> {
    /// A tensor that is named by its key, or a parameter that holds one. One that is named twice counts once.
    fn describe_by_key(&mut self, id: Id) -> Option<(&'static str, Vec<u64>)> {
        let pickle = self.pickle;
        let tensor = match *pickle.kind(id) {
            Kind::Object { callee, arguments, state }
                if pickle.name(callee)? == "torch.nn.parameter.Parameter" =>
            {
                pickle.item(state.unwrap_or(arguments), 0)?
            }
            _ => id,
        };
        let Kind::Persistent(key) = *pickle.kind(tensor) else { return None };

        let (key, described) = self.tensors_by_key.get_key_value(&pickle.shown(key)?)?;
        if self.seen_keys.insert(key) { Some(described.clone()) } else { None }
    }

    /// `is_keyed` says that only dictionaries and attributes lead to the value.
    fn visit(&mut self, id: Id, depth: usize, is_keyed: bool) -> Result<()> {
        let pickle = self.pickle;
        let node = &pickle.nodes[id];
        if !matches!(node.kind, Kind::Container | Kind::Object { .. } | Kind::Persistent(_)) {
            return if is_keyed { self.add_metadata(id) } else { Ok(()) };
        }
        if std::mem::replace(&mut self.seen[id], true) {
            return Ok(());
        }

        if let Some((dtype, shape)) = describe(pickle, id).or_else(|| self.describe_by_key(id)) {
            return self.add_tensor(dtype, shape);
        }

        // Each level of modules is an object, its attributes and `_modules`.
        check_depth(depth / 3, "values")?;
        for &(key, value) in &node.pairs {
            let key = pickle.shown(key).unwrap_or_else(|| "?".into());
            self.budget.spend(key.len() as u64)?;
            self.visit_under(key, value, depth + 1, is_keyed)?;
        }

        for (index, &item) in node.items.iter().enumerate() {
            let key = index.to_string();
            self.budget.spend(key.len() as u64)?;
            self.visit_under(key, item, depth + 1, false)?;
        }

        let Kind::Object { arguments, state, .. } = node.kind else { return Ok(()) };
        if let Some(state) = state {
            self.visit(state, depth + 1, is_keyed)?;
        }
        if let Some(list) = pickle.item(arguments, 0) {
            self.visit_pairs(list, depth + 1)?;
        }
        self.visit(arguments, depth + 1, false)
    }

    fn visit_under(&mut self, key: String, id: Id, depth: usize, is_keyed: bool) -> Result<()> {
        self.path.push(key);
        self.visit(id, depth, is_keyed)?;
        self.path.pop();
        Ok(())
    }

    /// Python 2 gives an `OrderedDict` its items as a list of pairs.
    fn visit_pairs(&mut self, list: Id, depth: usize) -> Result<()> {
        let pickle = self.pickle;
        for &pair in &pickle.nodes[list].items {
            self.budget.spend(1)?;
            if let [key, value] = pickle.nodes[pair].items[..]
                && let Kind::Text(key) = pickle.kind(key)
            {
                self.visit_under(self.budget.keep(key)?, value, depth, false)?;
            }
        }
        Ok(())
    }

    fn add_metadata(&mut self, id: Id) -> Result<()> {
        if (1..=METADATA_DEPTH).contains(&self.path.len())
            && self.path.iter().all(|key| !key.starts_with('_'))
            && let Some(value) = self.pickle.shown(id)
        {
            let key = self.budget.keep(&self.path.join("."))?;
            self.model.metadata.insert(key, self.budget.keep(&value)?);
        }
        Ok(())
    }

    fn add_tensor(&mut self, dtype: &str, shape: Vec<u64>) -> Result<()> {
        let keys: Vec<_> =
            self.path.iter().map(String::as_str).filter(|key| !TRANSPARENT.contains(key)).collect();
        let name = self.budget.keep(&keys.join("."))?;
        self.model.tensors.push(Tensor::new(name, dtype, shape, self.budget)?);
        Ok(())
    }
}
