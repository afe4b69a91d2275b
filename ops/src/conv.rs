//! Convolution.

use crate::window::{Rounding, sizes_attr, split_spatial, window_counts};
use crate::{Error, Node, Shape};

pub(crate) fn conv(node: &Node) -> Result<Shape, Error> {
    node.check_max_inputs(3)?;
    let (batch, channels, spatial) = split_spatial(&node.required(0)?.shape)?;
    let (filters, group_channels, kernel) = split_spatial(&node.required(1)?.shape)?;

    let group = usize::try_from(node.int_attr("group")?.unwrap_or(1)).ok().filter(|&group| group > 0);
    let group = group.ok_or_else(|| Error::invalid("`group` must be positive"))?;
    if group_channels.checked_mul(group) != Some(channels) {
        return Err(Error::invalid(format!("expected {group} x {group_channels} channels, got {channels}")));
    }
    if filters % group != 0 {
        return Err(Error::invalid(format!("{filters} filters do not split into {group} groups")));
    }

    if node.optional(2).is_some_and(|bias| bias.shape != [filters]) {
        return Err(Error::invalid("the bias must hold one value for each filter"));
    }
    let declares_kernel = node.attributes.contains_key("kernel_shape");
    if declares_kernel && sizes_attr(node, "kernel_shape", kernel.len(), 1)? != kernel {
        return Err(Error::invalid("`kernel_shape` disagrees with the weights"));
    }

    Ok([vec![batch, filters], window_counts(node, spatial, kernel, Rounding::Floor)?].concat())
}
