//! The sliding window that convolution and pooling share.

use crate::dims::{ceil_div, narrow, widen};
use crate::{Error, Node, Shape};

const MAX_SPATIAL_DIMS: usize = 3;

/// What becomes of a last window that overhangs the padded input.
#[derive(Clone, Copy)]
pub(crate) enum Rounding {
    Floor,
    Ceil,
}

/// Counts the positions of the window along each spatial axis.
pub(crate) fn window_counts(
    node: &Node,
    spatial: &[usize],
    kernel: &[usize],
    rounding: Rounding,
) -> Result<Shape, Error> {
    let rank = spatial.len();
    if rank == 0 || kernel.len() != rank || kernel.contains(&0) {
        return Err(Error::invalid(format!("the kernel {kernel:?} cannot slide over {spatial:?}")));
    }
    if rank > MAX_SPATIAL_DIMS {
        return Err(Error::unsupported(format!("at most {MAX_SPATIAL_DIMS} spatial axes are supported")));
    }

    let strides = sizes_attr(node, "strides", rank, 1)?;
    let dilations = sizes_attr(node, "dilations", rank, 1)?;
    let pads = sizes_attr(node, "pads", 2 * rank, 0)?;
    let auto_pad = auto_pad(node, &pads)?;

    let count = |axis: usize| {
        let length = widen(spatial[axis]);
        let stride = widen(strides[axis]);
        if auto_pad == AutoPad::Same {
            return narrow(ceil_div(length, stride));
        }

        let reach = (kernel[axis] - 1).checked_mul(dilations[axis]);
        let extent = widen(reach.ok_or_else(|| Error::invalid("the dilated kernel overflows"))?) + 1;
        let input_end = widen(pads[axis]) + length;
        let slack = input_end + widen(pads[rank + axis]) - extent;
        let moves = match rounding {
            Rounding::Floor => slack.div_euclid(stride),
            Rounding::Ceil => {
                // The last window is dropped if it would start beyond the input, in the padding.
                let moves = ceil_div(slack, stride);
                moves - i128::from(moves * stride >= input_end)
            }
        };
        narrow(moves + 1)
    };
    (0..rank).map(count).collect()
}

/// Splits a shape into its first two dimensions, such as batch and channels, and its spatial ones.
pub(crate) fn split_spatial(shape: &[usize]) -> Result<(usize, usize, &[usize]), Error> {
    match shape {
        [first, second, spatial @ ..] => Ok((*first, *second, spatial)),
        _ => Err(Error::invalid(format!("{shape:?} has no channel axis"))),
    }
}

/// Reads a list of `count` sizes, for which `min` is both the lower bound and the default.
pub(crate) fn sizes_attr(node: &Node, name: &str, count: usize, min: usize) -> Result<Vec<usize>, Error> {
    let Some(values) = node.ints_attr(name)? else { return Ok(vec![min; count]) };
    let sizes: Option<Vec<_>> = values.iter().map(|&value| usize::try_from(value).ok()).collect();
    sizes
        .filter(|sizes| sizes.len() == count && sizes.iter().all(|&size| size >= min))
        .ok_or_else(|| Error::invalid(format!("`{name}` must hold {count} values of at least {min}")))
}

/// `SAME_UPPER` and `SAME_LOWER` differ in where the padding goes, which leaves the shape alone.
#[derive(PartialEq)]
enum AutoPad {
    NotSet,
    Valid,
    Same,
}

fn auto_pad(node: &Node, pads: &[usize]) -> Result<AutoPad, Error> {
    let auto_pad = match node.string_attr("auto_pad")?.unwrap_or("NOTSET") {
        "NOTSET" => AutoPad::NotSet,
        "VALID" => AutoPad::Valid,
        "SAME_UPPER" | "SAME_LOWER" => AutoPad::Same,
        other => return Err(Error::invalid(format!("`{other}` is not a value of `auto_pad`"))),
    };
    if auto_pad != AutoPad::NotSet && pads.iter().any(|&pad| pad != 0) {
        return Err(Error::invalid("`pads` and `auto_pad` exclude each other"));
    }
    Ok(auto_pad)
}
