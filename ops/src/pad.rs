//! Padding, and cropping by negative pads.

use crate::axes::{axes_input, resolve_distinct_axes};
use crate::dims::{element_count, narrow, widen};
use crate::{Error, Node, Shape};

pub(crate) fn pad(node: &Node) -> Result<Shape, Error> {
    node.check_max_inputs(4)?;
    let mut output = node.required(0)?.shape.clone();
    let Some(pads) = node.required(1)?.known_list("pads")? else {
        return Err(Error::unsupported("only constant pads are supported"));
    };
    if node.optional(2).is_some_and(|value| element_count(&value.shape) != Ok(1)) {
        return Err(Error::invalid("`constant_value` must hold one value"));
    }

    let axes = match axes_input(node, 3)? {
        Some(axes) => resolve_distinct_axes(axes, output.len())?,
        None => (0..output.len()).collect(),
    };
    if pads.len() != 2 * axes.len() {
        return Err(Error::invalid(format!("`pads` must hold {} values", 2 * axes.len())));
    }

    let copies_input = match node.string_attr("mode")?.unwrap_or("constant") {
        "constant" => false,
        "reflect" | "edge" => true,
        _ => return Err(Error::unsupported("only the constant, reflect and edge modes are supported")),
    };
    // Whether cropping leaves anything to copy depends on an order that the specification leaves open.
    if copies_input && pads.iter().any(|&pad| pad < 0) {
        return Err(Error::unsupported("negative pads are only supported in constant mode"));
    }

    for (i, &axis) in axes.iter().enumerate() {
        let added = i128::from(pads[i]) + i128::from(pads[axes.len() + i]);
        if copies_input && output[axis] == 0 && added > 0 {
            return Err(Error::invalid(format!("axis {axis} has no elements to pad with")));
        }
        output[axis] = narrow(widen(output[axis]) + added)?;
    }
    Ok(output)
}
