//! Infers the element type of an output. For most operators it follows from the standard's type constraints.

use opsheet_engine::{Port, Side, data_type_named};
use opsheet_models::network::{AttributeValue, element_name};
use opsheet_ops::internal::Signature;

use crate::step::Step;

/// The attributes that name the type of the first output.
const TYPE_ATTRIBUTES: &[&str] = &["to", "dtype", "output_datatype", "output_dtype"];

pub(super) fn element(step: &Step<'_>, signature: &Signature<'_>, index: usize) -> Option<&'static str> {
    if index == 0
        && let Some(named) = TYPE_ATTRIBUTES.iter().find_map(|name| named_by(step, name))
    {
        return Some(named);
    }
    let has = |name: &str| step.attribute(name).is_some();
    let labels = |strings: &str| Some(if has(strings) { "string" } else { "int64" });

    match (step.operator_name(), index) {
        ("Constant", _) => step.attributes.first().and_then(|&(name, value)| of_constant(name, value)),
        ("ConstantOfShape", _) => {
            step.attribute("value").map_or(Some("float32"), |value| of_constant("", value))
        }
        ("Bernoulli" | "EyeLike" | "RandomNormalLike" | "RandomUniformLike", _) if !has("dtype") => {
            step.element(0)
        }
        ("QuantizeLinear", _) if step.input(2).is_none() => Some("uint8"),
        ("DequantizeLinear", _) => step.element(1),
        ("LayerNormalization", 1..) => named_by(step, "stash_type"),
        ("CategoryMapper", _) => Some(if step.element(0)? == "string" { "int64" } else { "string" }),
        ("LabelEncoder", _) => {
            let mut values = step.attributes.iter().filter(|(name, _)| name.starts_with("values_"));
            values.next().and_then(|&(name, value)| of_constant(name, value))
        }
        ("LinearClassifier" | "SVMClassifier" | "TreeEnsembleClassifier", 0) => labels("classlabels_strings"),
        _ => by_constraint(step, signature, index),
    }
}

/// The type whose number an attribute has.
pub(super) fn named_by(step: &Step<'_>, attribute: &str) -> Option<&'static str> {
    element_name(step.number(attribute)?.try_into().ok()?)
}

/// The only type that the output may have, or that of an input that must have the same.
fn by_constraint(step: &Step<'_>, signature: &Signature<'_>, index: usize) -> Option<&'static str> {
    let output = signature.parameter(Port { side: Side::Output, index: Some(index) })?;
    let mut allowed = output.types();
    if let (Some(only), None) = (allowed.next(), allowed.next()) {
        return data_type_named(only);
    }

    let is_alike = |&index: &usize| {
        signature.parameter(Port::input(index)).is_some_and(|input| input.type_name == output.type_name)
    };
    (0..step.inputs.len()).filter(is_alike).find_map(|index| step.element(index))
}

/// The type of a tensor, or the one in which the name of an attribute such as `value_ints` ends.
fn of_constant(name: &str, value: &AttributeValue) -> Option<&'static str> {
    if let AttributeValue::Tensor(tensor) = value {
        return element_name(tensor.value_type.element?);
    }
    match name.rsplit('_').next()?.trim_end_matches('s') {
        "float" => Some("float32"),
        "int" | "int64" => Some("int64"),
        "string" => Some("string"),
        _ => None,
    }
}
