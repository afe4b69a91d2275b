//! The operators that make sequences, optional values and maps, pass them on, or take tensors out of them.

use opsheet_models::network::{AttributeValue, Container};

use super::types;
use crate::step::Step;
use crate::value::{Origin, Value, of_rank};

/// The number of the type `int64`, and that of `string`.
const INTEGER_KEYS: u64 = 7;
const TEXT_KEYS: u64 = 8;

/// Returns `None` for any other operator.
pub(super) fn output(step: &Step<'_>) -> Option<Value> {
    let first = || step.input(0).cloned().unwrap_or_default();
    let sequence = |item: Value| Value { containers: vec![Container::Sequence], ..item };
    let tensor = |shape| Value { element: step.element(0), shape, ..Value::default() };

    Some(match step.operator_name() {
        "Identity" | "SequenceErase" => first(),
        "SequenceEmpty" => {
            let element = if step.attribute("dtype").is_some() {
                types::named_by(step, "dtype")
            } else {
                Some("float32")
            };
            sequence(Value { element, ..Value::default() })
        }
        "SequenceConstruct" => {
            sequence(step.inputs.iter().flatten().fold(first(), |all, item| all.either(item)))
        }
        "SequenceInsert" => sequence(first().either(step.input(1)?)),
        "SequenceAt" => tensor(first().shape),
        "SplitToSequence" => {
            let drops_axis = step.input(1).is_none() && step.number("keepdims") == Some(0);
            let item_rank = step.rank(0).and_then(|rank| rank.checked_sub(drops_axis.into()));
            sequence(tensor(item_rank.and_then(of_rank)))
        }
        "ConcatFromSequence" => {
            let adds_axis = step.number("new_axis") == Some(1);
            tensor(first().shape.and_then(|shape| of_rank(shape.len() + usize::from(adds_axis))))
        }
        "Optional" => {
            let mut value = match step.attribute("type") {
                Some(AttributeValue::Type(value_type)) => Value::declared(value_type, Origin::Unknown),
                _ => first(),
            };
            value.containers.retain(|container| *container != Container::Optional);
            value.containers.insert(0, Container::Optional);
            value
        }
        "OptionalGetElement" => {
            let mut value = first();
            value.containers.retain(|container| *container != Container::Optional);
            value
        }
        "ZipMap" => {
            let keys = if step.attribute("classlabels_strings").is_some() { TEXT_KEYS } else { INTEGER_KEYS };
            let containers = vec![Container::Sequence, Container::Map(keys)];
            Value { containers, element: Some("float32"), ..Value::default() }
        }
        _ => return None,
    })
}
