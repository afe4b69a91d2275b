//! Operators that rearrange elements and keep every one of them.

use crate::axes::{
    axes_input, position, refuse_axes_attribute, resolve_axes, resolve_axis, resolve_distinct_axes,
};
use crate::dims::{element_count, narrow};
use crate::{Error, Node, Shape};

pub(crate) fn reshape(node: &Node) -> Result<Shape, Error> {
    node.check_max_inputs(2)?;
    let shape = &node.required(0)?.shape;
    let Some(target) = node.required(1)?.known_list("shape")? else {
        return Err(Error::unsupported("only constant target shapes are supported"));
    };
    let allow_zero = node.bool_attr("allowzero")?.unwrap_or(false);
    let mismatch = || Error::invalid(format!("{shape:?} cannot be reshaped to {target:?}"));

    let mut output = Shape::new();
    let mut inferred = None;
    for (axis, &dim) in target.iter().enumerate() {
        output.push(match dim {
            -1 if inferred.is_none() => {
                inferred = Some(axis);
                1
            }
            0 if !allow_zero => *shape.get(axis).ok_or_else(mismatch)?,
            _ => narrow(dim.into()).map_err(|_| mismatch())?,
        });
    }

    let count = element_count(shape)?;
    if let Some(axis) = inferred {
        output[axis] = count.checked_div(element_count(&output)?).ok_or_else(mismatch)?;
    }
    if element_count(&output)? == count { Ok(output) } else { Err(mismatch()) }
}

pub(crate) fn concat(node: &Node) -> Result<Shape, Error> {
    let mut output = node.required(0)?.shape.clone();
    let axis = node.int_attr("axis")?.ok_or_else(|| Error::invalid("`axis` is missing"))?;
    let axis = resolve_axis(axis, output.len())?;

    for index in 1..node.inputs.len() {
        let shape = &node.required(index)?.shape;
        if shape.len() != output.len() || (0..shape.len()).any(|i| i != axis && shape[i] != output[i]) {
            return Err(Error::invalid(format!("{shape:?} cannot join {output:?} along axis {axis}")));
        }
        let length = output[axis].checked_add(shape[axis]);
        output[axis] = length.ok_or_else(|| Error::invalid("the joined axis overflows"))?;
    }
    Ok(output)
}

pub(crate) fn flatten(node: &Node) -> Result<Shape, Error> {
    node.check_max_inputs(1)?;
    let shape = &node.required(0)?.shape;
    let axis = node.int_attr("axis")?.unwrap_or(1);
    // This axis is a place to cut, so it may equal the rank.
    let (outer, inner) = position(axis, shape.len())
        .and_then(|cut| shape.split_at_checked(cut))
        .ok_or_else(|| Error::invalid(format!("axis {axis} is out of range for rank {}", shape.len())))?;
    Ok(vec![element_count(outer)?, element_count(inner)?])
}

pub(crate) fn transpose(node: &Node) -> Result<Shape, Error> {
    node.check_max_inputs(1)?;
    let shape = &node.required(0)?.shape;
    let Some(perm) = node.ints_attr("perm")? else { return Ok(shape.iter().rev().copied().collect()) };
    if perm.len() != shape.len() || perm.iter().any(|&axis| axis < 0) {
        return Err(Error::invalid(format!("{perm:?} is not a permutation of {} axes", shape.len())));
    }
    Ok(resolve_distinct_axes(perm, shape.len())?.into_iter().map(|axis| shape[axis]).collect())
}

pub(crate) fn squeeze(node: &Node) -> Result<Shape, Error> {
    node.check_max_inputs(2)?;
    refuse_axes_attribute(node)?;
    let shape = &node.required(0)?.shape;
    let Some(axes) = axes_input(node, 1)? else {
        return Ok(shape.iter().copied().filter(|&dim| dim != 1).collect());
    };
    let axes = resolve_axes(axes, shape.len())?;
    if let Some(axis) = axes.iter().find(|&&axis| shape[axis] != 1) {
        return Err(Error::invalid(format!("axis {axis} of {shape:?} does not have length 1")));
    }
    Ok((0..shape.len()).filter(|axis| !axes.contains(axis)).map(|axis| shape[axis]).collect())
}

pub(crate) fn unsqueeze(node: &Node) -> Result<Shape, Error> {
    node.check_max_inputs(2)?;
    refuse_axes_attribute(node)?;
    let mut output = node.required(0)?.shape.clone();
    let axes = axes_input(node, 1)?.ok_or_else(|| Error::invalid("`axes` is missing"))?;

    // The axes are positions in the output, so the lowest must be inserted first.
    let mut axes = resolve_distinct_axes(axes, output.len() + axes.len())?;
    axes.sort_unstable();
    for axis in axes {
        output.insert(axis, 1);
    }
    Ok(output)
}
