//! ONNX's tensors, without their data, and the types of a graph's values.

use std::collections::BTreeMap;

use opsheet_base::Result;

use super::wire::Value::{self, Number, Until};
use super::wire::{self, fields, text};
use crate::input::{ITEM_COST, Input, check_depth, check_rank, damaged};
use crate::model::{Tensor, require_length};
use crate::network::{Container, Declared, ValueType, element_label, element_type};

/// A tensor, and the number of the type of its elements.
pub(super) struct Stored {
    pub(super) tensor: Tensor,
    pub(super) element: u64,
}

/// Reads a `TensorProto`. If its data is in another file, that file is added to `external`.
pub(super) fn tensor(
    input: &mut Input<'_>,
    end: u64,
    external: &mut BTreeMap<String, u64>,
) -> Result<Stored> {
    let mut name = String::new();
    let mut shape = Vec::new();
    let mut element = 0;
    let mut raw_bytes = 0;
    let mut place = BTreeMap::new();
    let mut is_external = false;
    fields(input, end, |input, number, value| {
        match (number, value) {
            (1, _) => extents(input, value, &mut shape)?,
            (2, Number(number)) => element = number,
            (8, Until(end)) => name = text(input, end)?,
            (9, Until(end)) => raw_bytes = end - input.at,
            (13, Until(end)) => place.extend([wire::pair(input, end)?]),
            (14, Number(location)) => is_external = location == 1,
            _ => {}
        }
        Ok(())
    })?;

    let tensor = Tensor::new(name, element_label(element), shape, input.budget)?;
    let name = &tensor.name;
    let bits = element_type(element).map_or(0, |(_, bits)| bits);
    let bytes = tensor.parameters.saturating_mul(bits).div_ceil(8);
    if is_external {
        let number = |key: &str| place.get(key).map_or(Some(0), |text| text.parse::<u64>().ok());
        let (Some(file), Some(offset), Some(length)) =
            (place.get("location"), number("offset"), number("length"))
        else {
            return Err(damaged(format_args!("the external data of `{name}` has no valid place")));
        };
        require_length(external, file.clone(), offset.saturating_add(length.max(bytes)));
    } else if (1..bytes).contains(&raw_bytes) {
        return Err(damaged(format_args!(
            "`{name}` has {raw_bytes} bytes of data, and its shape needs {bytes}"
        )));
    }

    Ok(Stored { tensor, element })
}

/// Reads a `SparseTensorProto`, which counts with its dense shape.
pub(super) fn sparse_tensor(
    input: &mut Input<'_>,
    end: u64,
    external: &mut BTreeMap<String, u64>,
) -> Result<Stored> {
    let mut values = None;
    let mut shape = Vec::new();
    fields(input, end, |input, number, value| {
        match (number, value) {
            (1, Until(end)) => values = Some(tensor(input, end, external)?),
            (2, Until(end)) => _ = tensor(input, end, external)?,
            (3, _) => extents(input, value, &mut shape)?,
            _ => {}
        }
        Ok(())
    })?;

    let Stored { tensor, element } = values.ok_or_else(|| input.damaged("a sparse tensor has no values"))?;
    Ok(Stored { tensor: Tensor::new(tensor.name, tensor.dtype, shape, input.budget)?, element })
}

fn extents(input: &mut Input<'_>, value: Value, shape: &mut Vec<u64>) -> Result<()> {
    wire::varints(input, value, |_, extent| {
        if extent.cast_signed() < 0 {
            return Err(damaged("a tensor has a negative extent"));
        }
        shape.push(extent);
        check_rank(shape.len())
    })
}

/// A `ValueInfoProto`.
pub(super) fn declared(input: &mut Input<'_>, end: u64) -> Result<Declared> {
    input.budget.spend(2 * ITEM_COST)?;
    let mut declared = Declared::default();
    fields(input, end, |input, number, value| {
        match (number, value) {
            (1, Until(end)) => declared.name = text(input, end)?,
            (2, Until(end)) => declared.value_type = value_type(input, end)?,
            _ => {}
        }
        Ok(())
    })?;
    Ok(declared)
}

/// A `TypeProto`.
pub(super) fn value_type(input: &mut Input<'_>, end: u64) -> Result<ValueType> {
    let mut value_type = ValueType::default();
    add_layer(input, end, &mut value_type)?;
    Ok(value_type)
}

/// Reads the type inside the containers that are known so far.
fn add_layer(input: &mut Input<'_>, end: u64, found: &mut ValueType) -> Result<()> {
    let depth = found.containers.len();
    check_depth(depth, "types")?;

    fields(input, end, |input, outer, value| {
        let (Until(end), 1 | 4 | 5 | 8 | 9) = (value, outer) else { return Ok(()) };
        input.budget.spend(ITEM_COST)?;
        found.containers.truncate(depth);
        found.containers.extend(match outer {
            4 => Some(Container::Sequence),
            5 => Some(Container::Map(0)),
            8 => Some(Container::Sparse),
            9 => Some(Container::Optional),
            _ => None,
        });

        fields(input, end, |input, number, value| {
            match (outer, number, value) {
                (1 | 8, 1, Number(element)) => found.element = Some(element),
                (5, 1, Number(key)) => found.containers[depth] = Container::Map(key),
                (1 | 8, 2, Until(end)) => found.shape = Some(dimensions(input, end)?),
                (4 | 9, 1, Until(end)) | (5, 2, Until(end)) => add_layer(input, end, found)?,
                _ => {}
            }
            Ok(())
        })
    })
}

fn dimensions(input: &mut Input<'_>, end: u64) -> Result<Vec<serde_json::Value>> {
    let mut shape = Vec::new();
    fields(input, end, |input, number, value| {
        let (1, Until(end)) = (number, value) else { return Ok(()) };
        input.budget.spend(ITEM_COST)?;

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
