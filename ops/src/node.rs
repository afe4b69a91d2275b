//! A node of an ONNX graph: how callers build one, and how operators read it.

use std::collections::BTreeMap;

use crate::dims::element_count;
use crate::{Error, Shape};

/// One use of an operator, with what is known of its inputs before the model runs.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Node {
    /// The operator's name in the default ONNX domain, such as `Conv`.
    pub op_type: String,
    /// The attributes by name. Those that the operator does not read are ignored.
    pub attributes: BTreeMap<String, Attribute>,
    /// The inputs in order, with `None` for an optional input that is left out.
    pub inputs: Vec<Option<Input>>,
}

/// An attribute's value. Floats are left out because they affect no shape here.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Attribute {
    /// One integer.
    Int(i64),
    /// A list of integers.
    Ints(Vec<i64>),
    /// A string.
    String(String),
}

/// The type of a tensor's elements.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DataType {
    /// Floats of 16 bits.
    Float16,
    /// Floats of 32 bits.
    Float32,
    /// Floats of 64 bits.
    Float64,
    /// Integers of 32 bits.
    Int32,
    /// Integers of 64 bits.
    Int64,
}

/// A tensor that a node reads.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Input {
    /// The tensor's static shape.
    pub shape: Shape,
    /// The type of its elements.
    pub data_type: DataType,
    /// The elements in row-major order, if the tensor is an integer constant.
    pub values: Option<Vec<i64>>,
}

impl Node {
    /// Starts a node with no inputs or attributes.
    #[must_use]
    pub fn new(op_type: impl Into<String>) -> Self {
        Self { op_type: op_type.into(), attributes: BTreeMap::new(), inputs: Vec::new() }
    }

    /// Appends a `float32` input of which only the shape is known.
    #[must_use]
    pub fn input(self, shape: &[usize]) -> Self {
        self.typed_input(DataType::Float32, shape)
    }

    /// Appends an input of which only the type and the shape are known.
    #[must_use]
    pub fn typed_input(mut self, data_type: DataType, shape: &[usize]) -> Self {
        self.inputs.push(Some(Input { shape: shape.to_vec(), data_type, values: None }));
        self
    }

    /// Appends a one-dimensional constant input.
    #[must_use]
    pub fn constant(mut self, values: &[i64]) -> Self {
        let shape = vec![values.len()];
        self.inputs.push(Some(Input { shape, data_type: DataType::Int64, values: Some(values.to_vec()) }));
        self
    }

    /// Skips an optional input, so that a later one can be given.
    #[must_use]
    pub fn absent(mut self) -> Self {
        self.inputs.push(None);
        self
    }

    /// Sets an integer attribute.
    #[must_use]
    pub fn int(mut self, name: &str, value: i64) -> Self {
        self.attributes.insert(name.to_owned(), Attribute::Int(value));
        self
    }

    /// Sets an attribute that is a list of integers.
    #[must_use]
    pub fn ints(mut self, name: &str, values: &[i64]) -> Self {
        self.attributes.insert(name.to_owned(), Attribute::Ints(values.to_vec()));
        self
    }

    /// Sets a string attribute.
    #[must_use]
    pub fn string(mut self, name: &str, value: &str) -> Self {
        self.attributes.insert(name.to_owned(), Attribute::String(value.to_owned()));
        self
    }

    pub(crate) fn check_values(&self) -> Result<(), Error> {
        for Input { shape, values, .. } in self.inputs.iter().flatten() {
            if values.as_ref().is_some_and(|values| element_count(shape) != Ok(values.len())) {
                return Err(Error::invalid(format!("a constant's values do not fit its shape {shape:?}")));
            }
        }
        Ok(())
    }

    pub(crate) fn check_max_inputs(&self, max: usize) -> Result<(), Error> {
        if self.inputs.len() > max {
            return Err(Error::invalid(format!("{} has no input {max}", self.op_type)));
        }
        Ok(())
    }

    pub(crate) fn optional(&self, index: usize) -> Option<&Input> {
        self.inputs.get(index)?.as_ref()
    }

    pub(crate) fn required(&self, index: usize) -> Result<&Input, Error> {
        self.optional(index).ok_or_else(|| Error::invalid(format!("input {index} is missing")))
    }

    pub(crate) fn int_attr(&self, name: &str) -> Result<Option<i64>, Error> {
        match self.attributes.get(name) {
            None => Ok(None),
            Some(Attribute::Int(value)) => Ok(Some(*value)),
            Some(_) => Err(Error::invalid(format!("`{name}` must be an integer"))),
        }
    }

    pub(crate) fn bool_attr(&self, name: &str) -> Result<Option<bool>, Error> {
        match self.int_attr(name)? {
            None => Ok(None),
            Some(value @ (0 | 1)) => Ok(Some(value == 1)),
            Some(_) => Err(Error::invalid(format!("`{name}` must be 0 or 1"))),
        }
    }

    pub(crate) fn ints_attr(&self, name: &str) -> Result<Option<&[i64]>, Error> {
        match self.attributes.get(name) {
            None => Ok(None),
            Some(Attribute::Ints(values)) => Ok(Some(values)),
            Some(_) => Err(Error::invalid(format!("`{name}` must be a list of integers"))),
        }
    }

    pub(crate) fn string_attr(&self, name: &str) -> Result<Option<&str>, Error> {
        match self.attributes.get(name) {
            None => Ok(None),
            Some(Attribute::String(value)) => Ok(Some(value)),
            Some(_) => Err(Error::invalid(format!("`{name}` must be a string"))),
        }
    }
}

impl Input {
    /// Reads a one-dimensional input, or gives `None` if its values are known only at run time.
    pub(crate) fn known_list(&self, name: &str) -> Result<Option<&[i64]>, Error> {
        match self.shape[..] {
            [0] => Ok(Some(&[])),
            [_] => Ok(self.values.as_deref()),
            _ => Err(Error::invalid(format!("`{name}` must be one-dimensional"))),
        }
    }
}
