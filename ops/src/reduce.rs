//! Reductions.

use crate::axes::{axes_input, refuse_axes_attribute, resolve_axes};
use crate::{Error, Node, Shape};

pub(crate) fn reduce_mean(node: &Node) -> Result<Shape, Error> {
    node.check_max_inputs(2)?;
    refuse_axes_attribute(node)?;
    let shape = &node.required(0)?.shape;
    let keep_dims = node.bool_attr("keepdims")?.unwrap_or(true);
    let noop_with_empty_axes = node.bool_attr("noop_with_empty_axes")?.unwrap_or(false);
    let axes = resolve_axes(axes_input(node, 1)?.unwrap_or_default(), shape.len())?;
    let reduces_all = axes.is_empty() && !noop_with_empty_axes;

    let mut output = Shape::new();
    for (axis, &dim) in shape.iter().enumerate() {
        if reduces_all || axes.contains(&axis) {
            // ONNX allows the mean of no values but leaves the result undefined.
            assert!(dim > 0, "only reductions over non-empty axes are supported");
            if keep_dims {
                output.push(1);
            }
        } else {
            output.push(dim);
        }
    }
    Ok(output)
}
