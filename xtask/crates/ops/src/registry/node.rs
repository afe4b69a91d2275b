//! The keys that say how a runtime reads a node: its accessors and its types.

use std::collections::BTreeMap;

use opsheet_base::toml_file::{OneOrMany, Spanned};
use opsheet_engine::{DATA_TYPES, Meaning, data_type_named};
use serde::{Deserialize, Serialize};

use super::CallPattern;

type Calls = OneOrMany<CallPattern>;

/// The calls and fields that read the node, by what they give. `.name` is both a method and a field.
#[derive(Debug, Clone, Default, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Accessors {
    /// The node itself, from a context.
    node: Calls,
    /// The model's opset.
    opset: Calls,
    /// The opset in which the standard last changed the operator, up to the model's.
    version: Calls,
    /// The number of inputs.
    input_count: Calls,
    /// The number of outputs.
    output_count: Calls,
    /// All of the node's attributes.
    attributes: Calls,
    /// The attribute that the first string argument names. The argument after that is its default.
    attribute: Calls,
    /// All inputs.
    inputs: Calls,
    /// All outputs.
    outputs: Calls,
    /// The names of the inputs. What is looked up by one of them is that input.
    input_names: Calls,
    /// The names of the outputs.
    output_names: Calls,
    /// The input at the position that the first number gives.
    input: Calls,
    /// The output at the position that the first number gives.
    output: Calls,
    /// An iterator with an optional item for each position: the input, or its place among those that are given.
    optional_inputs: Calls,
    /// The same for outputs.
    optional_outputs: Calls,
    /// Its receiver. The call gives the node more inputs, as a loader does that turns old attributes into them.
    adds_inputs: Calls,
    /// Its receiver. The call gives the node more attributes, which may take the place of inputs.
    adds_attributes: Calls,
    /// Whether the node has the output at the position that the first number gives.
    has_output: Calls,
    /// A tensor's number of dimensions.
    rank: Calls,
    /// A tensor's sizes.
    shape: Calls,
    /// A tensor's size along the axis that is given.
    extent: Calls,
    /// A tensor's number of elements.
    size: Calls,
    /// A tensor's element if it has just one, and otherwise nothing.
    only_element: Calls,
    /// A tensor's sizes if they are known before the model runs, and otherwise nothing.
    static_shape: Calls,
    /// The tensor. The call fails unless its rank is the first number, which may be a generic argument.
    required_rank: Calls,
    /// The type of a tensor's elements.
    r#type: Calls,
    /// An input's value if it is a constant, and otherwise nothing.
    constant: Calls,
    /// An input's value. The call fails unless it is a constant.
    required_constant: Calls,
    /// Whether an input is a constant.
    is_constant: Calls,
    /// Whether an input or output is given.
    is_present: Calls,
    /// Whether an input is left out.
    is_absent: Calls,
    /// Nothing. The call fails unless its two arguments are equal.
    demands_equal: Calls,
    /// The tensor or attribute that it is given, in another form.
    same: Calls,
    /// Something else, although it is spelled like one of the usual accessors.
    unknown: Calls,
    /// Allows no operator to use one of these.
    pub(crate) optional: bool,
}

impl Accessors {
    pub(crate) fn all(&self) -> impl Iterator<Item = (Meaning, &CallPattern)> {
        let lists = [
            (Meaning::Node, &self.node),
            (Meaning::Opset, &self.opset),
            (Meaning::Version, &self.version),
            (Meaning::InputCount, &self.input_count),
            (Meaning::OutputCount, &self.output_count),
            (Meaning::IsPresent, &self.is_present),
            (Meaning::Attributes, &self.attributes),
            (Meaning::Attribute, &self.attribute),
            (Meaning::Inputs, &self.inputs),
            (Meaning::Outputs, &self.outputs),
            (Meaning::Input, &self.input),
            (Meaning::Output, &self.output),
            (Meaning::OptionalInputs, &self.optional_inputs),
            (Meaning::OptionalOutputs, &self.optional_outputs),
            (Meaning::AddsInputs, &self.adds_inputs),
            (Meaning::AddsAttributes, &self.adds_attributes),
            (Meaning::HasOutput, &self.has_output),
            (Meaning::Size, &self.size),
            (Meaning::OnlyElement, &self.only_element),
            (Meaning::StaticShape, &self.static_shape),
            (Meaning::RequiredRank, &self.required_rank),
            (Meaning::Rank, &self.rank),
            (Meaning::Shape, &self.shape),
            (Meaning::Extent, &self.extent),
            (Meaning::Type, &self.r#type),
            (Meaning::Constant, &self.constant),
            (Meaning::RequiredConstant, &self.required_constant),
            (Meaning::IsConstant, &self.is_constant),
            (Meaning::IsAbsent, &self.is_absent),
            (Meaning::DemandsEqual, &self.demands_equal),
            (Meaning::InputNames, &self.input_names),
            (Meaning::OutputNames, &self.output_names),
            (Meaning::Same, &self.same),
            (Meaning::Unknown, &self.unknown),
        ];
        lists.into_iter().flat_map(|(meaning, calls)| calls.iter().map(move |call| (meaning, call)))
    }
}

/// How the runtime holds a model's types.
#[derive(Debug, Clone, Default, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Types {
    /// The path of the function that takes a model's tensor, or its type, and refuses the types that the runtime lacks.
    pub(crate) reader: Option<Spanned<String>>,
    /// The types that it loads as others, as in `{ int64 = "int32" }`.
    pub(crate) converted: BTreeMap<TypeName, TypeName>,
    /// The types that it casts to others for a node that no kernel takes, as in `{ float16 = "float32" }`.
    pub(crate) cast: BTreeMap<TypeName, TypeName>,
    /// More types that it loads, but only as constants and not as a model's inputs.
    pub(crate) constants: OneOrMany<TypeName>,
    /// The element type of a tensor type that is written without one.
    pub(crate) default: Option<TypeName>,
    /// Allows the `reader` to be missing.
    pub(crate) optional: bool,
}

/// What a verdict on a model needs to know, and the operators' code doesn't show.
#[derive(Debug, Clone, Default, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
#[expect(clippy::struct_excessive_bools, reason = "each is a key of the file")]
pub(crate) struct Models {
    /// The format of the runtime's models. It is `onnx` where that is the standard.
    pub(crate) format: Option<ModelFormat>,
    /// What the runtime computes before it asks whether an input is a constant. Without this key, a limit on an input that
    /// is computed from constants or shapes is left undecided.
    pub(crate) folds: Option<Folding>,
    /// Says that the runtime looks at a branch of an `If` only when it takes it, so that an operator may be missing there.
    pub(crate) skips_branches: bool,
    /// Says the same of the nodes that no output needs.
    pub(crate) skips_unused_nodes: bool,
    /// Whether the runtime runs a model's local functions. Without this key, a model that has some is left undecided.
    pub(crate) local_functions: Option<bool>,
    /// The operators that the loader removes, so that they need no code.
    pub(crate) removes: OneOrMany<String>,
    /// Globs of the operators that run as others where no kernel takes them, if the standard defines them by those.
    pub(crate) expands: OneOrMany<String>,
    /// Says that the runtime refuses an opset that is newer than all of its kernels.
    pub(crate) refuses_newer_opsets: bool,
    /// Says that the runtime is a provider, which leaves the nodes that it refuses to the CPU.
    pub(crate) falls_back: bool,
}

/// A format that has a graph.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
pub enum ModelFormat {
    /// ONNX.
    Onnx,
    /// TorchScript, and the archives of `torch.export`.
    Torch,
    /// TFLite.
    Tflite,
}

/// What a runtime computes when it loads a model.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
pub enum Folding {
    /// Only initializers and `Constant` nodes are constants.
    Nothing,
    /// So is what is computed from them.
    Constants,
    /// So is what is computed from them and from shapes without symbolic sizes. Symbolic sizes stay so.
    #[serde(rename = "static-shapes")]
    StaticShapes,
    /// So is what is computed from them and from shapes.
    Shapes,
}

/// The name of an element type, such as `float32`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema), schemars(with = "String", inline))]
pub(crate) struct TypeName(pub(crate) &'static str);

impl<'de> Deserialize<'de> for TypeName {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let name = String::deserialize(deserializer)?;
        data_type_named(&name).map(Self).ok_or_else(|| {
            let known: Vec<_> = DATA_TYPES.iter().map(|&(name, ..)| name).collect();
            serde::de::Error::custom(format_args!(
                "`{name}` isn't a type; the types are {}",
                known.join(", ")
            ))
        })
    }
}
