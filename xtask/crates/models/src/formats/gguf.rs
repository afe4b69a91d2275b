//! GGUF, versions 2 and 3 in either byte order: typed metadata, a list of tensors, and their aligned data.

use opsheet_base::{Error, Result};

use crate::input::{ITEM_COST, Input, check_depth, check_length, check_rank, damaged};
use crate::model::{Format, Model, Tensor};

const DEFAULT_ALIGNMENT: u64 = 32;
/// Of a longer array in the metadata, only the length is shown.
const SHOWN_ITEMS: u64 = 8;
const STRING: usize = 8;
const ARRAY: usize = 9;
/// Each type of metadata, and the least bytes that it takes.
const VALUES: [(&str, u64); 13] = [
    ("uint8", 1),
    ("int8", 1),
    ("uint16", 2),
    ("int16", 2),
    ("uint32", 4),
    ("int32", 4),
    ("float32", 4),
    ("bool", 1),
    ("string", 8),
    ("array", 12),
    ("uint64", 8),
    ("int64", 8),
    ("float64", 8),
];
/// Each type of tensor: its number, its name, and the elements and bytes of a block.
#[rustfmt::skip]
const TYPES: &[(u64, &str, u64, u64)] = &[
    (0, "float32", 1, 4), (1, "float16", 1, 2), (2, "Q4_0", 32, 18), (3, "Q4_1", 32, 20), (6, "Q5_0", 32, 22),
    (7, "Q5_1", 32, 24), (8, "Q8_0", 32, 34), (9, "Q8_1", 32, 36), (10, "Q2_K", 256, 84), (11, "Q3_K", 256, 110),
    (12, "Q4_K", 256, 144), (13, "Q5_K", 256, 176), (14, "Q6_K", 256, 210), (15, "Q8_K", 256, 292),
    (16, "IQ2_XXS", 256, 66), (17, "IQ2_XS", 256, 74), (18, "IQ3_XXS", 256, 98), (19, "IQ1_S", 256, 50),
    (20, "IQ4_NL", 32, 18), (21, "IQ3_S", 256, 110), (22, "IQ2_S", 256, 82), (23, "IQ4_XS", 256, 136),
    (24, "int8", 1, 1), (25, "int16", 1, 2), (26, "int32", 1, 4), (27, "int64", 1, 8), (28, "float64", 1, 8),
    (29, "IQ1_M", 256, 56), (30, "bfloat16", 1, 2), (34, "TQ1_0", 256, 54), (35, "TQ2_0", 256, 66),
    (39, "MXFP4", 32, 17), (40, "NVFP4", 64, 36), (41, "Q1_0", 128, 18), (42, "Q2_0", 64, 18),
];

/// Where a tensor's data is.
struct Place {
    offset: u64,
    code: u64,
    elements: u64,
}

struct Reader<'r, 'i> {
    input: &'r mut Input<'i>,
    is_big_endian: bool,
}

pub(super) fn read(input: &mut Input<'_>) -> Result<Model> {
    input.skip(4)?;
    let (version, is_big_endian) = match input.take(4)? {
        [version @ (2 | 3), 0, 0, 0] => (*version, false),
        [0, 0, 0, version @ (2 | 3)] => (*version, true),
        [version, 0, 0, 0] | [0, 0, 0, version] => {
            return Err(Error::new(format_args!(
                "it is version {version} of GGUF, and only 2 and 3 are read"
            ))
            .help("convert the model again with a current llama.cpp"));
        }
        _ => return Err(damaged("it starts as GGUF, but has no version")),
    };

    let order = if is_big_endian { ", big-endian" } else { "" };
    let mut model = Model::of(Format::Gguf, format!("the magic `GGUF` and version {version}{order}"));
    let mut reader = Reader { input, is_big_endian };
    let tensor_count = reader.number(8)?;
    let pair_count = reader.number(8)?;
    // A tensor's description takes at least 24 bytes, and a key with its value at least 13.
    reader.input.need(tensor_count.saturating_mul(24).saturating_add(pair_count.saturating_mul(13)))?;

    for _ in 0..pair_count {
        let key = reader.text()?;
        let kind = reader.kind()?;
        model.metadata.insert(key, reader.value(kind, 0)?);
    }

    let mut places = Vec::new();
    for _ in 0..tensor_count {
        let (tensor, place) = reader.tensor()?;
        model.tensors.push(tensor);
        places.push(place);
    }

    check_data_length(input, places, &mut model)?;
    Ok(model)
}

/// A text may start with the word `GGUF` too, so the version after it must look binary.
pub(super) fn is_header(head: &[u8]) -> bool {
    let Some(rest) = head.strip_prefix(b"GGUF") else { return false };
    rest.len() < 4 || rest[..4].iter().any(u8::is_ascii_control) && rest.contains(&0)
}

/// Checks that the rest of the file is as long as the tensors' data.
fn check_data_length(input: &Input<'_>, places: Vec<Place>, model: &mut Model) -> Result<()> {
    let bad_alignment = || damaged("`general.alignment` isn't a positive number");
    let alignment = match model.metadata.get("general.alignment") {
        Some(text) => text.parse().map_err(|_| bad_alignment())?,
        None => DEFAULT_ALIGNMENT,
    };
    let start = input.at.checked_next_multiple_of(alignment).ok_or_else(bad_alignment)?;

    let (length, unknown_type) = data_length(places, alignment);
    if let Some(code) = unknown_type {
        model.warnings.push(format!(
            "the layout of the type {code} is unknown, so the last bytes of the file could be missing"
        ));
    }

    // A vocabulary without tensors needn't be padded.
    let end = start.saturating_add(length);
    if !model.tensors.is_empty() {
        check_length(input.end, end)?;
    }

    let surplus = input.end.saturating_sub(end);
    if model.warnings.is_empty() && surplus >= alignment {
        model.warnings.push(format!(
            "it has {surplus} bytes after its last tensor, as a download that was started twice does"
        ));
    }
    Ok(())
}

/// A type's name, and the elements and bytes of a block.
fn block(code: u64) -> Option<(&'static str, u64, u64)> {
    TYPES
        .iter()
        .find(|&&(known_code, ..)| known_code == code)
        .map(|&(_, name, elements, bytes)| (name, elements, bytes))
}

/// Returns a lower bound on the length of the tensors' data, and the last tensor's type if the bound isn't exact.
///
/// New types keep coming, and forks give old numbers other layouts. So the space that other tensors of the same type
/// take is trusted over the table.
fn data_length(mut places: Vec<Place>, alignment: u64) -> (u64, Option<u64>) {
    places.sort_by_key(|place| place.offset);
    let Some(last) = places.last() else { return (0, None) };
    let bytes = |place: &Place| {
        block(place.code).map(|(_, elements, bytes)| (place.elements / elements).saturating_mul(bytes))
    };

    let alike = places.windows(2).filter(|pair| pair[0].code == last.code && pair[0].offset < pair[1].offset);
    let sample =
        alike.map(|pair| (&pair[0], pair[1].offset - pair[0].offset)).max_by_key(|(place, _)| place.elements);
    let (length, is_exact) = match (bytes(last), sample) {
        (Some(length), None) => (length, true),
        (Some(length), Some((other, room))) if bytes(other) <= Some(room) => (length, true),
        (_, Some((other, room))) => {
            let least = u128::from(room.saturating_sub(alignment - 1)) * u128::from(last.elements);
            (u64::try_from(least / u128::from(other.elements.max(1))).unwrap_or(u64::MAX), false)
        }
        // No type has less than a bit for each element.
        (None, None) => (last.elements / 8, false),
    };
    (last.offset.saturating_add(length), if is_exact { None } else { Some(last.code) })
}

impl Reader<'_, '_> {
    fn number(&mut self, width: u64) -> Result<u64> {
        let number = self.input.number(width)?;
        Ok(if self.is_big_endian { number.swap_bytes() >> (64 - 8 * width) } else { number })
    }

    fn text(&mut self) -> Result<String> {
        let length = self.number(8)?;
        self.input.text(length)
    }

    fn tensor(&mut self) -> Result<(Tensor, Place)> {
        let name = self.text()?;
        let rank = self.number(4)?;
        check_rank(usize::try_from(rank).unwrap_or(usize::MAX))?;
        let shape = (0..rank).map(|_| self.number(8)).collect::<Result<_>>()?;
        let code = self.number(4)?;
        let offset = self.number(8)?;

        let dtype = block(code).map_or_else(|| format!("type {code}"), |(name, ..)| name.into());
        let tensor = Tensor::new(name, dtype, shape, self.input.budget)?;
        let place = Place { offset, code, elements: tensor.parameters };
        Ok((tensor, place))
    }

    /// Reads a value's type, as an index into [`VALUES`].
    fn kind(&mut self) -> Result<usize> {
        match usize::try_from(self.number(4)?) {
            Ok(kind) if kind < VALUES.len() => Ok(kind),
            _ => Err(self.input.damaged("a value has an unknown type")),
        }
    }

    fn value(&mut self, kind: usize, depth: usize) -> Result<String> {
        self.input.budget.spend(ITEM_COST)?;
        let (name, width) = VALUES[kind];
        let number = match kind {
            STRING => return self.text(),
            ARRAY => return self.array(depth + 1),
            _ => self.number(width)?,
        };

        Ok(match name {
            "bool" => (number != 0).to_string(),
            "float32" => f32::from_bits(u32::try_from(number).unwrap_or(0)).to_string(),
            "float64" => f64::from_bits(number).to_string(),
            _ if name.starts_with('i') => {
                ((number << (64 - 8 * width)).cast_signed() >> (64 - 8 * width)).to_string()
            }
            _ => number.to_string(),
        })
    }

    fn array(&mut self, depth: usize) -> Result<String> {
        check_depth(depth, "arrays")?;
        let kind = self.kind()?;
        let length = self.number(8)?;
        let (name, width) = VALUES[kind];
        self.input.need(length.saturating_mul(width))?;
        if length <= SHOWN_ITEMS {
            let items = (0..length).map(|_| self.value(kind, depth)).collect::<Result<Vec<_>>>()?;
            // Each array around it copies it again.
            self.input.budget.spend(items.iter().map(|item| item.len() as u64).sum())?;
            return Ok(format!("[{}]", items.join(", ")));
        }

        match kind {
            STRING => {
                self.input.budget.spend(length * width)?;
                for _ in 0..length {
                    let bytes = self.number(8)?;
                    self.input.skip(bytes)?;
                }
            }
            ARRAY => (0..length).try_for_each(|_| self.value(kind, depth).map(drop))?,
            _ => self.input.skip(length * width)?,
        }
        Ok(format!("[{length} × {name}]"))
    }
}
