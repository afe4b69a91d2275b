//! Pooling.

use crate::window::{Rounding, sizes_attr, split_spatial, window_counts};
use crate::{Error, Node, Shape};

pub(crate) fn max_pool(node: &Node) -> Result<Shape, Error> {
    let output = pooled_shape(node)?;
    let column_major = node.bool_attr("storage_order")?.unwrap_or(false);
    assert!(!column_major);
    Ok(output)
}

pub(crate) fn average_pool(node: &Node) -> Result<Shape, Error> {
    if let Some(dilations) = node.ints_attr("dilations")?
        && dilations.iter().any(|&dilation| dilation != 1)
    {
        return Err(Error::unsupported(format!("dilations = {dilations:?}")));
    }
    pooled_shape(node)
}

pub(crate) fn global_average_pool(node: &Node) -> Result<Shape, Error> {
    node.check_max_inputs(1)?;
    let (batch, channels, spatial) = split_spatial(&node.required(0)?.shape)?;
    Ok([vec![batch, channels], vec![1; spatial.len()]].concat())
}

fn pooled_shape(node: &Node) -> Result<Shape, Error> {
    node.check_max_inputs(1)?;
    let (batch, channels, spatial) = split_spatial(&node.required(0)?.shape)?;
    if !node.attributes.contains_key("kernel_shape") {
        return Err(Error::invalid("`kernel_shape` is missing"));
    }
    let kernel = sizes_attr(node, "kernel_shape", spatial.len(), 1)?;

    let ceil_mode = node.bool_attr("ceil_mode")?.unwrap_or(false);
    // The specification's formula rounds down here while ONNX's own shape inference rounds up.
    if ceil_mode && node.string_attr("auto_pad")? == Some("VALID") {
        return Err(Error::unsupported("`ceil_mode` is not supported with `auto_pad = VALID`"));
    }

    let rounding = if ceil_mode { Rounding::Ceil } else { Rounding::Floor };
    Ok([vec![batch, channels], window_counts(node, spatial, &kernel, rounding)?].concat())
}
