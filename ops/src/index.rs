//! Operators that select elements by index.

use crate::axes::{axes_input, position, resolve_axis, resolve_distinct_axes};
use crate::dims::{ceil_div, narrow, widen};
use crate::{Error, Input, Node, Shape};

pub(crate) fn gather(node: &Node) -> Result<Shape, Error> {
    node.check_max_inputs(2)?;
    let shape = &node.required(0)?.shape;
    let indices = node.required(1)?;
    let axis = resolve_axis(node.int_attr("axis")?.unwrap_or(0), shape.len())?;

    let length = shape[axis];
    for &index in indices.values.iter().flatten() {
        if position(index, length).is_none_or(|resolved| resolved >= length) {
            return Err(Error::invalid(format!("index {index} is out of range for length {length}")));
        }
    }
    Ok([&shape[..axis], &indices.shape, &shape[axis + 1..]].concat())
}

pub(crate) fn slice(node: &Node) -> Result<Shape, Error> {
    node.check_max_inputs(5)?;
    let mut output = node.required(0)?.shape.clone();
    let starts = slice_operand(node.required(1)?, "starts")?;
    let ends = slice_operand(node.required(2)?, "ends")?;
    let steps = match node.optional(4) {
        Some(steps) => slice_operand(steps, "steps")?.to_vec(),
        None => vec![1; starts.len()],
    };

    let leading_axes: Vec<i64> = (0..).take(starts.len()).collect();
    let axes = resolve_distinct_axes(axes_input(node, 3)?.unwrap_or(&leading_axes), output.len())?;
    if [ends.len(), axes.len(), steps.len()] != [starts.len(); 3] {
        return Err(Error::invalid("`starts`, `ends`, `axes` and `steps` differ in length"));
    }

    for (i, axis) in axes.into_iter().enumerate() {
        output[axis] = sliced_length(output[axis], starts[i], ends[i], steps[i])?;
    }
    Ok(output)
}

fn slice_operand<'a>(input: &'a Input, name: &str) -> Result<&'a [i64], Error> {
    let values = input.known_list(name)?;
    values.ok_or_else(|| Error::unsupported("only constant starts, ends and steps are supported"))
}

fn sliced_length(length: usize, start: i64, end: i64, step: i64) -> Result<usize, Error> {
    let length = widen(length);
    let resolve = |bound: i64| i128::from(bound) + if bound < 0 { length } else { 0 };
    let start = resolve(start);
    let end = resolve(end);

    let distance = match step {
        0 => return Err(Error::invalid("a step is zero")),
        1.. => end.clamp(0, length) - start.clamp(0, length),
        _ if length == 0 => 0,
        // A backward slice starts on an element and may end just before the first one.
        _ => start.clamp(0, length - 1) - end.clamp(-1, length - 1),
    };
    narrow(ceil_div(distance.max(0), i128::from(step).abs()))
}
