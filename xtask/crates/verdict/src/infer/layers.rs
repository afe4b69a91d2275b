//! The sizes that the usual layers give: convolutions, pools and matrix products.

use crate::step::Step;
use crate::value::{Numbers, broadcast};

/// Returns `None` for another operator, or for inputs whose ranks don't fit.
pub(super) fn shape(step: &Step<'_>) -> Option<Numbers> {
    let input = step.shape(0)?;
    match (step.operator_name(), input) {
        ("Conv", [batch, _, spatial @ ..]) => {
            let [channels, _, kernel @ ..] = step.shape(1)? else { return None };
            Some([&[*batch, *channels], &windows(step, spatial, kernel)?[..]].concat())
        }
        ("AveragePool" | "LpPool" | "MaxPool", [batch, channels, spatial @ ..]) => Some(
            [&[*batch, *channels], &windows(step, spatial, &step.numbers("kernel_shape")?)?[..]].concat(),
        ),
        ("GlobalAveragePool" | "GlobalLpPool" | "GlobalMaxPool", [batch, channels, spatial @ ..]) => {
            Some([vec![*batch, *channels], vec![Some(1); spatial.len()]].concat())
        }
        ("Gemm", [_, _]) => {
            let second @ [_, _] = step.shape(1)? else { return None };
            let rows = input[usize::from(step.number("transA")? != 0)];
            Some(vec![rows, second[usize::from(step.number("transB")? == 0)]])
        }
        ("MatMul", [stack @ .., rows, _]) => {
            let [other_stack @ .., _, columns] = step.shape(1)? else { return None };
            Some([broadcast(stack, other_stack), vec![*rows, *columns]].concat())
        }
        _ => None,
    }
}

/// Returns the number of window positions along each spatial axis.
fn windows(step: &Step<'_>, sizes: &[Option<i64>], kernel: &[Option<i64>]) -> Option<Numbers> {
    let item = |name: &str, position: usize, default: i64| match step.attribute(name) {
        Some(_) => *step.numbers(name)?.get(position)?,
        None => Some(default),
    };

    let output_size = |axis: usize| {
        let size = sizes[axis]?;
        let stride @ 1.. = item("strides", axis, 1)? else { return None };
        if step.text("auto_pad").is_some_and(|mode| mode.starts_with("SAME")) {
            return Some(size.checked_add(stride - 1)? / stride);
        }

        let padded =
            size.checked_add(item("pads", axis, 0)?)?.checked_add(item("pads", axis + sizes.len(), 0)?)?;
        let reach = kernel[axis]?.checked_sub(1)?.checked_mul(item("dilations", axis, 1)?)?;
        let room @ 0.. = padded.checked_sub(reach)?.checked_sub(1)? else { return None };
        // Runtimes differ in whether a last window counts that only partly fits.
        let is_rounded_up = step.number("ceil_mode").is_some_and(|mode| mode != 0) && room % stride != 0;
        if is_rounded_up { None } else { Some(room / stride + 1) }
    };

    if kernel.len() == sizes.len() { Some((0..sizes.len()).map(output_size).collect()) } else { None }
}
