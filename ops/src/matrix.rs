//! Matrix products.

use crate::broadcast::broadcast;
use crate::{DataType, Error, Node, Shape};

pub(crate) fn gemm(node: &Node) -> Result<Shape, Error> {
    node.check_max_inputs(3)?;
    check_type(node)?;
    let (rows, left_inner) = gemm_operand(node, 0, "transA")?;
    let (right_inner, columns) = gemm_operand(node, 1, "transB")?;
    check_inner(left_inner, right_inner)?;
    let output = vec![rows, columns];
    match node.optional(2) {
        Some(bias) if broadcast(&bias.shape, &output)? != output => {
            Err(Error::invalid(format!("the bias {:?} does not broadcast to {output:?}", bias.shape)))
        }
        _ => Ok(output),
    }
}

pub(crate) fn mat_mul(node: &Node) -> Result<Shape, Error> {
    node.check_max_inputs(2)?;
    check_type(node)?;
    // A vector acts as one row on the left and one column on the right, and that axis is dropped.
    let (left_batch, rows, left_inner) = match node.required(0)?.shape.as_slice() {
        [] => return Err(Error::invalid("the left operand is a scalar")),
        [inner] => (&[][..], None, *inner),
        [batch @ .., rows, inner] => (batch, Some(*rows), *inner),
    };
    let (right_batch, right_inner, columns) = match node.required(1)?.shape.as_slice() {
        [] => return Err(Error::invalid("the right operand is a scalar")),
        [inner] => (&[][..], *inner, None),
        [batch @ .., inner, columns] => (batch, *inner, Some(*columns)),
    };
    check_inner(left_inner, right_inner)?;
    Ok(broadcast(left_batch, right_batch)?.into_iter().chain(rows).chain(columns).collect())
}

fn check_type(node: &Node) -> Result<(), Error> {
    match node.required(0)?.data_type {
        DataType::Float16 | DataType::Float32 | DataType::Float64 => Ok(()),
        _ => Err(Error::unsupported("unsupported type")),
    }
}

/// Gives an operand's rows and columns after the transposition that its attribute asks for.
fn gemm_operand(node: &Node, index: usize, transpose: &str) -> Result<(usize, usize), Error> {
    let [rows, columns] = node.required(index)?.shape[..] else {
        return Err(Error::invalid(format!("input {index} must be a matrix")));
    };
    Ok(if node.int_attr(transpose)?.unwrap_or(0) == 0 { (rows, columns) } else { (columns, rows) })
}

fn check_inner(left: usize, right: usize) -> Result<(), Error> {
    if left != right {
        return Err(Error::invalid(format!("the inner dimensions {left} and {right} differ")));
    }
    Ok(())
}
