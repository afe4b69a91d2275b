//! safetensors: the length of a JSON header, the header, and data that covers the rest exactly.

use opsheet_base::text::count;
use opsheet_base::{Error, Result};
use safetensors::tensor::Metadata;

use crate::input::{Input, check_length, damaged};
use crate::model::{Format, Model, Tensor};

/// A safetensors header.
///
/// The format's own reader has the same limit.
///
/// Limit on models: refused.
const MAX_HEADER_BYTES: u64 = 100_000_000;

/// Whether a file starts with a binary length and a JSON object. A text with a brace as its ninth byte doesn't count.
pub(super) fn is_header(head: &[u8]) -> bool {
    let Some((length, json)) = head.split_first_chunk::<8>() else { return false };
    let Some(rest) = json.trim_ascii_start().strip_prefix(b"{") else { return false };
    let is_text = str::from_utf8(length).is_ok_and(|text| {
        !text.contains(|character: char| character.is_control() && !character.is_whitespace())
    });
    !is_text && matches!(rest.trim_ascii_start().first(), None | Some(b'"' | b'}'))
}

pub(super) fn read(input: &mut Input<'_>) -> Result<Model> {
    let length = input.number(8)?;
    let budget = input.budget;
    if length > MAX_HEADER_BYTES {
        return Err(damaged(format_args!(
            "its header of {length} bytes is past the format's limit of {MAX_HEADER_BYTES}"
        )));
    }

    let json = input.take(length)?;
    // The crate holds every JSON value in memory before it looks at any.
    budget.spend_on_json(json)?;
    let header: Metadata = serde_json::from_slice(json).map_err(|error| {
        let cause: String = error.to_string().chars().take(200).collect();
        match cause.strip_prefix("unknown variant ").and_then(|rest| rest.split_once(',')) {
            Some((dtype, _)) => Error::new(format_args!("a tensor has the unknown data type {dtype}"))
                .help("upgrade opsheet, if the type is new"),
            None => damaged(format_args!("its header is invalid: {cause}")),
        }
    })?;

    let wanted = input.at.saturating_add(header.data_len() as u64);
    check_length(input.end, wanted)?;
    if input.end > wanted {
        return Err(damaged(format_args!(
            "it has {} after its last tensor",
            count(input.end - wanted, "byte")
        )));
    }

    let mut model = Model::of(Format::Safetensors, "a JSON header whose tensors cover the rest of the file");
    for (name, info) in header.tensors() {
        let shape = info.shape.iter().map(|&extent| extent as u64).collect();
        model.tensors.push(Tensor::new(name, dtype(&info.dtype.to_string()), shape, budget)?);
    }

    model.tensors.sort_by(|left, right| left.name.cmp(&right.name));
    model.metadata.extend(header.metadata().clone().into_iter().flatten());
    Ok(model)
}

/// Spells a type such as `BF16` as torch does.
fn dtype(code: &str) -> String {
    const KINDS: &[(&str, &str)] =
        &[("BOOL", "bool"), ("BF", "bfloat"), ("C", "complex"), ("F", "float"), ("I", "int"), ("U", "uint")];

    if code == "F8_E4M3" {
        return "float8_e4m3fn".to_owned();
    }

    for (prefix, kind) in KINDS {
        if let Some(rest) = code.strip_prefix(prefix) {
            return format!("{kind}{rest}").to_lowercase();
        }
    }
    code.to_lowercase()
}
