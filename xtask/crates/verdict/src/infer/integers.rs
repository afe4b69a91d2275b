//! The elements of small tensors of integers. Exports compute shapes and axes in the graph, and ranks depend on those.

use opsheet_models::network::AttributeValue;
use opsheet_models::network::MAX_INTEGERS;

use crate::step::{List, Step};
use crate::value::{Numbers, Value, position, product};

/// Returns the elements of a node's only output, if that is a small tensor of integers.
pub(super) fn elements(step: &Step<'_>) -> Option<Numbers> {
    let elements = match step.operator_name() {
        "Constant" => match step.attributes.first()? {
            (_, AttributeValue::Tensor(tensor)) => Value::stored(tensor).integers?,
            (name, AttributeValue::Scalar(_)) => vec![step.number(name)],
            (name, _) => step.numbers(name)?,
        },
        "Shape" => of_shape(step)?.to_vec(),
        "Size" => vec![product(step.shape(0)?)],
        "Cast" | "CastLike" => {
            // A number that doesn't fit may wrap or saturate.
            let narrowed = |number: &Option<i64>| i32::try_from((*number)?).ok().map(i64::from);
            input_elements(step, 0)?.iter().map(narrowed).collect()
        }
        "Reshape" | "Squeeze" | "Unsqueeze" => input_elements(step, 0)?.to_vec(),
        "Concat" => {
            (0..step.inputs.len()).map(|index| step.integers(index)).collect::<Option<Vec<_>>>()?.concat()
        }
        "Gather" => {
            let data = input_elements(step, 0)?;
            input_elements(step, 1)?.iter().map(|&index| data[position(index?, data.len())?]).collect()
        }
        "Slice" => {
            let data = input_elements(step, 0)?;
            let (first, stride, count) = sliced(step, 0, data.len().try_into().ok()?)?;
            (0..count).map(|round| *data.get(usize::try_from(first + round * stride).ok()?)?).collect()
        }
        "Range" => {
            let first = step.scalar(0)?;
            let stride = step.scalar(2)?;
            let count = range_length(step)?;
            if usize::try_from(count).ok()? > MAX_INTEGERS {
                return None;
            }
            (0..count).map(|round| first.checked_add(stride.checked_mul(round)?)).collect()
        }
        "Neg" => input_elements(step, 0)?.iter().map(|&number| number?.checked_neg()).collect(),
        "Add" => pairwise(step, i64::checked_add)?,
        "Sub" => pairwise(step, i64::checked_sub)?,
        "Mul" => pairwise(step, i64::checked_mul)?,
        "Div" => pairwise(step, i64::checked_div)?,
        _ => return None,
    };
    if elements.len() <= MAX_INTEGERS { Some(elements) } else { None }
}

/// The part of its input's shape that a `Shape` gives.
pub(super) fn of_shape<'s>(step: &'s Step<'_>) -> Option<&'s [Option<i64>]> {
    let shape = step.shape(0)?;
    let bound =
        |number: i64| position(number, shape.len()).unwrap_or(if number < 0 { 0 } else { shape.len() });
    let start = step.number("start").map_or(0, bound);
    let end = step.number("end").map_or(shape.len(), bound);

    Some(shape.get(start..end).unwrap_or_default())
}

pub(super) fn range_length(step: &Step<'_>) -> Option<i64> {
    steps_between(step.scalar(0)?, step.scalar(1)?, step.scalar(2)?)
}

/// The first index, the stride and the number of elements that one entry of a `Slice` takes from an axis of some length.
pub(super) fn sliced(step: &Step<'_>, entry: usize, length: i64) -> Option<(i64, i64, i64)> {
    let number = |name: &str, index: usize| match step.list(name, index) {
        List::Given(numbers) => *numbers.get(entry)?,
        List::Absent if name == "steps" => Some(1),
        _ => None,
    };

    let from_start = |index: i64| if index < 0 { index.saturating_add(length) } else { index };
    let start = from_start(number("starts", 1)?);
    let end = from_start(number("ends", 2)?);
    let stride = number("steps", 4)?;

    let (start, end) = match stride {
        _ if length <= 0 => (0, 0),
        1.. => (start.clamp(0, length), end.clamp(0, length)),
        _ => (start.clamp(0, length - 1), end.clamp(-1, length - 1)),
    };
    Some((start, stride, steps_between(start, end, stride)?))
}

fn steps_between(start: i64, end: i64, stride: i64) -> Option<i64> {
    let distance = end.checked_sub(start)?;
    if stride != 0 && distance.signum() != stride.signum() {
        return Some(0);
    }
    Some(distance.checked_div(stride)? + i64::from(distance % stride != 0))
}

fn input_elements<'s>(step: &'s Step<'_>, index: usize) -> Option<&'s [Option<i64>]> {
    step.input(index)?.integers.as_deref()
}

/// Combines the two inputs, of which one may be a single number.
fn pairwise(step: &Step<'_>, combine: fn(i64, i64) -> Option<i64>) -> Option<Numbers> {
    let first = input_elements(step, 0)?;
    let second = input_elements(step, 1)?;
    let length = if first.len() == 1 { second.len() } else { first.len() };

    let pairs = first.iter().cycle().zip(second.iter().cycle()).take(length);
    Some(pairs.map(|(&first, &second)| combine(first?, second?)).collect())
}
