//! An ONNX model node by node, as plain data. It has small constants such as axes, and no weights.

use std::collections::BTreeMap;
use std::fmt;

/// Dimensions of a tensor.
///
/// No runtime supports more.
///
/// Limit on models: refused.
pub const MAX_RANK: usize = 64;
/// Elements of an integer constant, such as a shape or a list of axes, that a verdict reads.
///
/// Limit on models: a runtime's limit that depends on them is unchecked.
pub const MAX_INTEGERS: usize = 128;

/// A model's graph and its local functions.
#[derive(Debug, Default)]
pub struct Network {
    /// The main graph.
    pub graph: Subgraph,
    /// The functions that its nodes may call.
    pub functions: Vec<Function>,
    /// The version of each domain.
    pub opsets: BTreeMap<String, u64>,
}

/// The main graph, a branch, or the body of a loop or a function.
#[derive(Debug, Default)]
pub struct Subgraph {
    /// The nodes, in the file's order.
    pub nodes: Vec<Node>,
    /// What it takes.
    pub inputs: Vec<Declared>,
    /// What it gives.
    pub outputs: Vec<Declared>,
    /// The other values whose types the file states.
    pub declared: Vec<Declared>,
    /// Its stored tensors, by name.
    pub initializers: Vec<(String, Constant)>,
}

/// An operator that the model defines by other nodes.
#[derive(Debug, Default)]
pub struct Function {
    /// The operator that a node names to call it.
    pub operator: OperatorId,
    /// The values of the attributes that a call leaves out.
    pub defaults: Vec<Attribute>,
    /// The version of each domain inside it.
    pub opsets: BTreeMap<String, u64>,
    /// Its nodes.
    pub body: Subgraph,
}

/// What a node runs.
#[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct OperatorId {
    /// The domain, such as `ai.onnx`.
    pub domain: String,
    /// The name within the domain.
    pub name: String,
    /// What tells apart the local functions of one name.
    pub overload: String,
}

/// One use of an operator.
#[derive(Debug, Default)]
pub struct Node {
    /// The node's name, which may be empty.
    pub name: String,
    /// What it runs.
    pub operator: OperatorId,
    /// The names of the values that it takes. One that is left out is empty.
    pub inputs: Vec<String>,
    /// The names of the values that it produces. An omitted one is empty.
    pub outputs: Vec<String>,
    /// The attributes, in the file's order.
    pub attributes: Vec<Attribute>,
}

/// A setting of a node.
#[derive(Debug)]
pub struct Attribute {
    /// Its name.
    pub name: String,
    /// Its value.
    pub value: AttributeValue,
}

/// The value of an attribute.
#[derive(Debug)]
pub enum AttributeValue {
    /// A number or a text.
    Scalar(Scalar),
    /// A list of numbers or texts.
    List {
        /// The first few thousand.
        items: Vec<Scalar>,
        /// How many there are.
        length: usize,
    },
    /// A tensor.
    Tensor(Constant),
    /// A branch or a body.
    Graph(Box<Subgraph>),
    /// A type.
    Type(ValueType),
    /// Inside a function, the value of the call's attribute of this name.
    Reference(String),
    /// A list of tensors, graphs or types.
    Other,
}

/// A number or a text.
#[derive(Debug, Clone, PartialEq)]
#[expect(missing_docs, reason = "the names say it")]
pub enum Scalar {
    Integer(i64),
    Float(f32),
    Text(String),
}

/// A stored tensor.
#[derive(Debug)]
pub struct Constant {
    /// Its type and shape.
    pub value_type: ValueType,
    /// Its elements, if they are a few integers.
    pub integers: Option<Vec<i64>>,
}

/// A value with the type that the file states for it.
#[derive(Debug, Default)]
pub struct Declared {
    /// Its name.
    pub name: String,
    /// Its type, which may say nothing.
    pub value_type: ValueType,
}

/// The type of a tensor, or of something that holds tensors.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct ValueType {
    /// What is around the tensor, outermost first.
    pub containers: Vec<Container>,
    /// The number of the type of its elements, if the file has one.
    pub element: Option<u64>,
    /// Each extent is a number, a name, or `null` if it is unknown.
    pub shape: Option<Vec<serde_json::Value>>,
}

/// What may be around a tensor.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[expect(missing_docs, reason = "the names say it")]
pub enum Container {
    Sequence,
    Optional,
    Sparse,
    /// With the number of the type of its keys.
    Map(u64),
}

/// Each data type by its number, and the bits of an element.
#[rustfmt::skip]
const ELEMENT_TYPES: &[(&str, u64)] = &[
    ("undefined", 0), ("float32", 32), ("uint8", 8), ("int8", 8), ("uint16", 16), ("int16", 16), ("int32", 32), ("int64", 64),
    ("string", 0), ("bool", 8), ("float16", 16), ("float64", 64), ("uint32", 32), ("uint64", 64), ("complex64", 64),
    ("complex128", 128), ("bfloat16", 16), ("float8_e4m3fn", 8), ("float8_e4m3fnuz", 8), ("float8_e5m2", 8),
    ("float8_e5m2fnuz", 8), ("uint4", 4), ("int4", 4), ("float4_e2m1", 4), ("float8_e8m0", 8), ("uint2", 2), ("int2", 2),
    ("float6_e2m3", 6), ("float6_e3m2", 6),
];

/// The name of the element type that ONNX gives a number.
pub fn element_name(number: u64) -> Option<&'static str> {
    if number == 0 {
        return None;
    }
    element_type(number).map(|(name, _)| name)
}

/// Returns an element type's name and its size in bits.
pub(crate) fn element_type(number: u64) -> Option<(&'static str, u64)> {
    ELEMENT_TYPES.get(usize::try_from(number).ok()?).copied()
}

/// Returns an element type's name, or its number if it is unknown.
pub(crate) fn element_label(number: u64) -> String {
    element_type(number).map_or_else(|| format!("type {number}"), |(name, _)| name.to_owned())
}

/// Writes names such as `float32` and `sequence<int64>`.
impl fmt::Display for ValueType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for container in &self.containers {
            match container {
                Container::Sequence => f.write_str("sequence<")?,
                Container::Optional => f.write_str("optional<")?,
                Container::Sparse => f.write_str("sparse<")?,
                Container::Map(key) => write!(f, "map<{}, ", element_label(*key))?,
            }
        }
        f.write_str(&self.element.map(element_label).unwrap_or_default())?;
        f.write_str(&">".repeat(self.containers.len()))
    }
}
