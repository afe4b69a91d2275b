//! Infers the output shape of an ONNX node from the static shapes of its inputs.
//!
//! ```
//! use onnx_shapes::{Node, infer};
//!
//! let conv = Node::new("Conv").input(&[1, 3, 224, 224]).input(&[64, 3, 7, 7]);
//! let conv = conv.ints("strides", &[2, 2]).ints("pads", &[3, 3, 3, 3]);
//! assert_eq!(infer(&conv), Ok(vec![1, 64, 112, 112]));
//! ```

mod axes;
mod broadcast;
mod conv;
mod dims;
mod error;
mod index;
mod layout;
mod matrix;
mod node;
mod pad;
mod pool;
mod reduce;
pub mod registry;
mod simple;
mod window;

pub use error::Error;
pub use node::{Attribute, DataType, Input, Node};

/// The length of each axis of a tensor, outermost first. A scalar has no axes.
pub type Shape = Vec<usize>;

type Handler = fn(&Node) -> Result<Shape, Error>;

/// Returns the shape of the node's first output, by the rules of the current opsets.
///
/// # Errors
///
/// Fails if the operator is unknown, if the node is malformed, or if it uses a feature that this library
/// lacks. [`Error`] has a variant for each.
///
/// # Panics
///
/// Panics on two rare features of valid models: a `MaxPool` with `storage_order = 1`, and a `ReduceMean`
/// over an axis of length zero. A malformed node gives an error instead.
pub fn infer(node: &Node) -> Result<Shape, Error> {
    node.check_values()?;
    match registry::dispatch("", &node.op_type) {
        Some(handler) => handler(node),
        None => simple::infer_simple(node),
    }
}
