//! ONNX's tensors, without their data, and the types of a graph's inputs and outputs.

use std::collections::BTreeMap;

use opsheet_base::Result;

use super::wire::Value::{self, Number, Until};
use super::wire::{self, fields, text};
use crate::input::{ITEM, Input, check_depth, check_rank, damaged};
use crate::model::{Port, Tensor};

/// Each data type by its number, and the bits of an element.
#[rustfmt::skip]
const TYPES: &[(&str, u64)] = &[
    ("undefined", 0), ("float32", 32), ("uint8", 8), ("int8", 8), ("uint16", 16), ("int16", 16), ("int32", 32),
    ("int64", 64), ("string", 0), ("bool", 8), ("float16", 16), ("float64", 64), ("uint32", 32), ("uint64", 64),
    ("complex64", 64), ("complex128", 128), ("bfloat16", 16), ("float8_e4m3fn", 8), ("float8_e4m3fnuz", 8),
    ("float8_e5m2", 8), ("float8_e5m2fnuz", 8), ("uint4", 4), ("int4", 4), ("float4_e2m1", 4), ("float8_e8m0", 8),
    ("uint2", 2), ("int2", 2),
];

/// Notes in `external` the file that holds its data, if one does.
pub(super) fn tensor(
    input: &mut Input<'_>,
    end: u64,
    external: &mut BTreeMap<String, u64>,
) -> Result<Tensor> {
    let (mut name, mut shape, mut code, mut raw) = (String::new(), Vec::new(), 0, 0);
    let (mut place, mut is_external) = (BTreeMap::new(), false);
    fields(input, end, |input, number, value| {
        match (number, value) {
            (1, _) => extents(input, value, &mut shape)?,
            (2, Number(number)) => code = number,
            (8, Until(end)) => name = text(input, end)?,
            (9, Until(end)) => raw = end - input.at,
            (13, Until(end)) => place.extend([wire::pair(input, end)?]),
            (14, Number(location)) => is_external = location == 1,
            _ => {}
        }
        Ok(())
    })?;
    let (dtype, bits) = dtype(code);
    let tensor = Tensor::new(name, dtype, shape, input.budget)?;
    let (name, bytes) = (&tensor.name, tensor.parameters.saturating_mul(bits).div_ceil(8));
    if is_external {
        let number =
            |key: &str, default| place.get(key).map_or(Some(default), |text| text.parse::<u64>().ok());
        let (Some(file), Some(offset), Some(length)) =
            (place.get("location"), number("offset", 0), number("length", 0))
        else {
            return Err(damaged(format_args!("the external data of `{name}` has no valid place")));
        };
        require(external, file.clone(), offset.saturating_add(length.max(bytes)));
    } else if (1..bytes).contains(&raw) {
        return Err(damaged(format_args!("`{name}` has {raw} bytes of data, and its shape needs {bytes}")));
    }
    Ok(tensor)
}

pub(super) fn require(external: &mut BTreeMap<String, u64>, file: String, length: u64) {
    let known = external.entry(file).or_default();
    *known = length.max(*known);
}

/// It counts with its dense shape.
pub(super) fn sparse_tensor(
    input: &mut Input<'_>,
    end: u64,
    external: &mut BTreeMap<String, u64>,
) -> Result<Tensor> {
    let (mut values, mut shape) = (None, Vec::new());
    fields(input, end, |input, number, value| {
        match (number, value) {
            (1, Until(end)) => values = Some(tensor(input, end, external)?),
            (2, Until(end)) => _ = tensor(input, end, external)?,
            (3, _) => extents(input, value, &mut shape)?,
            _ => {}
        }
        Ok(())
    })?;
    let values = values.ok_or_else(|| input.damaged("a sparse tensor has no values"))?;
    Tensor::new(values.name, values.dtype, shape, input.budget)
}

fn extents(input: &mut Input<'_>, value: Value, shape: &mut Vec<u64>) -> Result<()> {
    let mut add = |extent: u64| {
        shape.push(extent);
        if extent.cast_signed() < 0 {
            Err(damaged("a tensor has a negative extent"))
        } else {
            check_rank(shape.len())
        }
    };
    match value {
        Number(extent) => add(extent)?,
        Until(end) => {
            while input.at < end {
                add(wire::varint(input)?)?;
            }
        }
    }
    Ok(())
}

fn dtype(code: u64) -> (String, u64) {
    let known = usize::try_from(code).ok().and_then(|code| TYPES.get(code));
    known.map_or_else(|| (format!("type {code}"), 0), |&(name, bits)| (name.into(), bits))
}

pub(super) fn port(input: &mut Input<'_>, end: u64) -> Result<Port> {
    input.budget.spend(2 * ITEM)?;
    let mut port = Port::default();
    fields(input, end, |input, number, value| {
        match (number, value) {
            (1, Until(end)) => port.name = text(input, end)?,
            (2, Until(end)) => port.dtype = kind(input, end, &mut port.shape, 0)?,
            _ => {}
        }
        Ok(())
    })?;
    Ok(port)
}

/// A `TypeProto`'s name. The shape is that of the innermost tensor.
fn kind(
    input: &mut Input<'_>,
    end: u64,
    shape: &mut Option<Vec<serde_json::Value>>,
    depth: usize,
) -> Result<String> {
    check_depth(depth, "types")?;
    let mut name = String::new();
    fields(input, end, |input, outer, value| {
        let (Until(end), 1 | 4 | 5 | 8 | 9) = (value, outer) else { return Ok(()) };
        input.budget.spend(ITEM)?;
        let (mut element, mut inner) = (String::new(), String::new());
        fields(input, end, |input, number, value| {
            match (outer, number, value) {
                (1 | 5 | 8, 1, Number(code)) => element = dtype(code).0,
                (1 | 8, 2, Until(end)) => *shape = Some(dimensions(input, end)?),
                (4 | 9, 1, Until(end)) | (5, 2, Until(end)) => inner = kind(input, end, shape, depth + 1)?,
                _ => {}
            }
            Ok(())
        })?;
        name = match outer {
            1 => element,
            4 => format!("sequence<{inner}>"),
            5 => format!("map<{element}, {inner}>"),
            8 => format!("sparse<{element}>"),
            _ => format!("optional<{inner}>"),
        };
        Ok(())
    })?;
    Ok(name)
}

fn dimensions(input: &mut Input<'_>, end: u64) -> Result<Vec<serde_json::Value>> {
    let mut shape = Vec::new();
    fields(input, end, |input, number, value| {
        let (1, Until(end)) = (number, value) else { return Ok(()) };
        input.budget.spend(ITEM)?;
        let mut extent = serde_json::Value::Null;
        fields(input, end, |input, number, value| {
            match (number, value) {
                (1, Number(number)) if number.cast_signed() >= 0 => extent = number.into(),
                (2, Until(end)) => extent = text(input, end)?.into(),
                _ => {}
            }
            Ok(())
        })?;
        shape.push(extent);
        check_rank(shape.len())
    })?;
    Ok(shape)
}
