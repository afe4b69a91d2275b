//! npy: a header that is a Python dictionary, and the data or, for objects, a pickle. npz: a zip of such files.

mod record;

use std::collections::BTreeSet;

use opsheet_base::Result;

use super::archive::Archive;
use super::pickle;
use crate::input::{Input, MAX_TEXT_BYTES, check_length, damaged};
use crate::model::{Format, Model, Tensor};

pub(super) const MAGIC: &[u8] = b"\x93NUMPY";

const QUOTES: [char; 2] = ['\'', '"'];

pub(super) fn read(input: &mut Input<'_>) -> Result<Model> {
    let mut model = Model::of(Format::Npy, "the magic `\\x93NUMPY` and an array's header");
    let (tensor, size, is_simple) = header(input, String::new())?;
    check_length(input.end, size)?;
    if !is_simple {
        model.globals = globals(input, &tensor)?;
    }
    model.tensors.push(tensor);
    Ok(model)
}

pub(super) fn array_name(entry: &str) -> Option<&str> {
    entry.strip_suffix(".npy")
}

pub(super) fn read_archive(archive: &Archive<'_>) -> Result<Model> {
    let mut model = Model::of(Format::Npz, "a zip of .npy files");
    for entry in &archive.entries {
        let Some(name) = array_name(&entry.name) else { continue };
        // Most headers are of 128 bytes.
        let read_header = |max_bytes| archive.with(entry, max_bytes, |input| header(input, name.to_owned()));
        let (tensor, size, is_simple) = read_header(256).or_else(|_| read_header(MAX_TEXT_BYTES + 12))?;
        if entry.size < size {
            return Err(damaged(format_args!(
                "`{}` lacks {} of its {size} bytes",
                entry.name,
                size - entry.size
            )));
        }
        let max_bytes = if tensor.dtype == "object" { u64::MAX } else { 2 * MAX_TEXT_BYTES };
        let read = |input: &mut Input<'_>| header(input, String::new()).and_then(|_| globals(input, &tensor));
        if !is_simple && let Some(found) = archive.with(entry, max_bytes, read)? {
            model.globals.get_or_insert_default().extend(found);
        }
        model.tensors.push(tensor);
    }
    Ok(model)
}

/// Python has too many ways to write a type with objects, so the data of any but a simple one is tried as a pickle.
fn globals(input: &mut Input<'_>, tensor: &Tensor) -> Result<Option<BTreeSet<String>>> {
    let mut globals = BTreeSet::new();
    if tensor.dtype != "object" {
        pickle::read_rest(input, &mut globals)?;
        return Ok(if globals.is_empty() { None } else { Some(globals) });
    }
    pickle::read(input, &mut globals).map_err(|error| super::torch::with_globals(error, &globals))?;
    Ok(Some(globals))
}

/// Returns the array, the least size of its file, and whether its type certainly holds no objects.
fn header(input: &mut Input<'_>, name: String) -> Result<(Tensor, u64, bool)> {
    let start = input.at;
    let width = match input.take(8)?.strip_prefix(MAGIC) {
        Some([1, _]) => 2,
        Some([2 | 3, _]) => 4,
        _ => return Err(damaged("an array has no header of versions 1 to 3")),
    };

    let length = input.number(width)?;
    let written = input.text(length)?;
    let text = written.replace('"', "'");
    let value = |key: &str| {
        let (_, rest) = text.rsplit_once(&format!("'{key}':"))?;
        Some(written[text.len() - rest.len()..].trim_start())
    };

    let (Some(shape), Some((dtype, bytes))) =
        (value("shape").and_then(shape), value("descr").and_then(dtype))
    else {
        return Err(damaged("an array's header has no valid `descr` and `shape`"));
    };

    let tensor = Tensor::new(name, dtype, shape, input.budget)?;
    let size = (input.at - start).saturating_add(tensor.parameters.saturating_mul(bytes));
    // Three keys and one type leave no room for a second `descr`.
    let is_simple = bytes > 0
        && tensor.dtype != "structured"
        && length <= MAX_TEXT_BYTES
        && text.matches('\'').count() == 8;
    Ok((tensor, size, is_simple))
}

/// Parses the tuple at the start of a text, such as `(2, 3)`.
fn shape(text: &str) -> Option<Vec<u64>> {
    let (extents, _) = text.strip_prefix('(')?.split_once(')')?;
    parse_extents(extents).collect()
}

/// Parses numbers between commas. Python 2 writes an `L` after each.
fn parse_extents(text: &str) -> impl Iterator<Item = Option<u64>> {
    let extents = text.split(',').map(str::trim).filter(|extent| !extent.is_empty());
    extents.map(|extent| extent.trim_end_matches('L').parse().ok())
}

/// Parses a type such as `'<f4'` into its name and the bytes of an element, which are 0 if unknown.
fn dtype(text: &str) -> Option<(String, u64)> {
    if text.starts_with('[') {
        let is_object = text.replace('"', "'").contains("'|O'");
        return Some(if is_object {
            ("object".into(), 0)
        } else {
            ("structured".into(), record::size(text)?)
        });
    }

    let code = text.strip_prefix(QUOTES)?.split(QUOTES).next()?.trim_start_matches(['<', '>', '|', '=']);
    let (kind, rest) = code.split_at_checked(1)?;
    let bytes: u32 = if kind == "O" { 0 } else { rest.split('[').next()?.parse().ok()? };
    let bytes = u64::from(bytes);

    let sized = |name: &str| format!("{name}{}", bytes * 8);
    let name = match kind {
        "b" => "bool".into(),
        "c" => sized("complex"),
        "f" => sized("float"),
        "i" => sized("int"),
        "u" => sized("uint"),
        "M" => sized("datetime"),
        "m" => sized("timedelta"),
        "O" => "object".into(),
        "S" => "bytes".into(),
        "U" => return Some(("string".into(), bytes * 4)),
        "V" => sized("void"),
        _ => return None,
    };
    Some((name, bytes))
}
