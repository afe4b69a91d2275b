//! What `torch.save` writes: a zip with a pickle and an entry for each storage, or five pickles and then the storages.

pub(super) mod legacy_tar;
mod tensors;
mod torchscript;

use std::collections::{BTreeMap, BTreeSet};

use opsheet_base::{Error, Result};

use super::archive::{Archive, Entry};
use super::pickle::{self, Kind, Pickle};
use crate::input::{Budget, Input, check_length, damaged, is_truncation};
use crate::model::{Format, Model};

/// What the first pickle of the legacy format holds.
const MAGIC: i128 = 0x1950_a86a_20f9_469c_fc6c;
/// The globals that only make tensors and containers. Storages and data types are plain too.
const PLAIN_GLOBALS: &[&str] = &[
    "_codecs.encode",
    "collections.Counter",
    "collections.OrderedDict",
    "torch.Size",
    "torch.Tensor",
    "torch._tensor._rebuild_from_type_v2",
    "torch._utils._rebuild_device_tensor_from_cpu_tensor",
    "torch._utils._rebuild_meta_tensor_no_storage",
    "torch._utils._rebuild_nested_tensor",
    "torch._utils._rebuild_parameter",
    "torch._utils._rebuild_parameter_with_state",
    "torch._utils._rebuild_qtensor",
    "torch._utils._rebuild_sparse_tensor",
    "torch._utils._rebuild_tensor",
    "torch._utils._rebuild_tensor_v2",
    "torch._utils._rebuild_tensor_v3",
    "torch.device",
    "torch.nn.parameter.Parameter",
    "torch.per_channel_affine",
    "torch.per_channel_affine_float_qparams",
    "torch.per_channel_symmetric",
    "torch.per_tensor_affine",
    "torch.per_tensor_symmetric",
    "torch.serialization._get_layout",
];

/// Whether a file of nothing but weights may need a global.
pub(crate) fn is_plain_global(name: &str) -> bool {
    let built_in = name.strip_prefix("builtins.").or(name.strip_prefix("__builtin__."));
    PLAIN_GLOBALS.contains(&name)
        || matches!(built_in, Some("bytearray" | "complex" | "set"))
        || tensors::dtype(name).is_some()
}

/// Notes what a file of another format would import if it were loaded as a pickle, which it may be as well.
pub(super) fn add_imports_as_pickle(model: &mut Model, input: &Input<'_>) {
    let mut globals = BTreeSet::new();
    if pickle::read_rest(&mut Input::new(input.data, 0..input.end, &Budget::small()), &mut globals).is_err() {
        model.warnings.push("it also starts as a pickle does, and is too long to check as one".into());
    }
    if !globals.is_empty() {
        model.globals.get_or_insert_default().extend(globals);
    }
}

/// Returns `None` if the zip is of another kind.
pub(super) fn read_archive(archive: &Archive<'_>) -> Result<Option<Model>> {
    let Some(main) = entries_named(archive, "data.pkl").next() else { return Ok(None) };

    let mut globals = BTreeSet::new();
    let model = read_entries(archive, main, &mut globals).map_err(|error| with_globals(error, &globals))?;
    Ok(Some(Model { globals: Some(globals), ..model }))
}

fn read_entries(archive: &Archive<'_>, main: &Entry, globals: &mut BTreeSet<String>) -> Result<Model> {
    let mut pickles = Vec::new();
    for entry in entries_named(archive, "data.pkl").chain(entries_named(archive, "constants.pkl")) {
        pickles.push(archive.with(entry, u64::MAX, |input| pickle::read(input, globals))?);
    }

    let folder = main.name.split('/').next().unwrap_or_default();
    check_storages(archive, folder, &pickles[0])?;

    if entries_named(archive, "constants.pkl").next().is_some() {
        return torchscript::read(archive, folder, &pickles[0], &pickles[pickles.len() - 1]);
    }
    let model = Model::of(Format::Torch, format!("a zip with `{}`", main.name));
    tensors::collect(&pickles[0], model, archive.budget)
}

/// torch finds an entry whatever its case, and may take either of two that have the same name.
fn entries_named<'a>(archive: &'a Archive<'_>, wanted: &'static str) -> impl Iterator<Item = &'a Entry> {
    archive.entries.iter().filter(move |entry| {
        entry.name.split_once('/').is_some_and(|(_, name)| name.eq_ignore_ascii_case(wanted))
    })
}

fn check_storages(archive: &Archive<'_>, folder: &str, pickle: &Pickle) -> Result<()> {
    let prefix = format!("{folder}/data/");
    let mut sizes = BTreeMap::new();
    for entry in &archive.entries {
        if let Some(key) = entry.name.strip_prefix(&prefix) {
            sizes.insert(key, entry.size);
        }
    }

    for (key, wanted) in tensors::storages(pickle) {
        if sizes.get(key).is_none_or(|&size| size < wanted) {
            return Err(damaged(format_args!("the storage `{prefix}{key}` is missing or too short")));
        }
    }
    Ok(())
}

/// Reads the legacy format or a plain pickle. Returns `None` if the file only starts like one.
pub(super) fn read_pickles(input: &mut Input<'_>) -> Result<Option<Model>> {
    input.at = 0;
    let mut globals = BTreeSet::new();
    let model = match pickle::read_first(input, &mut globals).transpose() {
        None => return Ok(None),
        Some(Ok(first)) if *first.kind(first.root) == Kind::Int(MAGIC) => legacy(input, &mut globals),
        // joblib writes raw arrays between the opcodes, so reading stops at the first.
        Some(Err(error))
            if !is_truncation(&error) && globals.contains("joblib.numpy_pickle.NumpyArrayWrapper") =>
        {
            Ok(Model {
                warnings: vec!["only the imports before its first array are listed".into()],
                ..Model::unknown("a pickle of joblib")
            })
        }
        Some(first) => first.and_then(|first| {
            let model = tensors::collect(&first, Model::unknown("a Python pickle"), input.budget)?;
            pickle::read_rest(input, &mut globals)?;
            Ok(model)
        }),
    };
    let model = model.map_err(|error| with_globals(error, &globals))?;
    Ok(Some(Model { globals: Some(globals), ..model }))
}

/// After the magic come the format's version, facts of the machine, the object, and its storages' keys.
fn legacy(input: &mut Input<'_>, globals: &mut BTreeSet<String>) -> Result<Model> {
    let pickles: Vec<Pickle> = (0..4).map(|_| pickle::read(input, globals)).collect::<Result<_>>()?;
    // Each storage follows the number of its elements.
    let storages = tensors::storages(&pickles[2]).into_values();
    let end = storages.fold(input.at, |end, bytes| end.saturating_add(bytes).saturating_add(8));
    check_length(input.end, end)?;

    let model = Model::of(Format::Torch, "pickles that start with torch's magic number");
    tensors::collect(&pickles[2], model, input.budget)
}

/// Adds the unusual imports to an error. Python runs a damaged pickle up to the damage, so they still matter.
pub(super) fn with_globals(error: Error, globals: &BTreeSet<String>) -> Error {
    let unusual: Vec<_> = globals.iter().filter(|name| !is_plain_global(name)).map(String::as_str).collect();
    match unusual.len() {
        0 => error,
        count => error.map_cause(|cause| {
            let more = if count > 10 { " and more" } else { "" };
            format!("{cause}; loading it could still import {}{more}", unusual[..count.min(10)].join(", "))
        }),
    }
}
