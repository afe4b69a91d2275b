//! The shapes of valid nodes, and the errors for malformed ones.

use onnx_shapes::{DataType, Error, Input, Node, infer};

#[test]
fn windows() {
    let conv = || op("Conv", &[1, 4, 9]).input(&[6, 4, 3]);
    check(&[
        (conv().input(&[6]), &[1, 6, 7]),
        (conv().ints("dilations", &[3]), &[1, 6, 3]),
        (conv().ints("strides", &[2]).ints("pads", &[1, 2]), &[1, 6, 5]),
        (conv().ints("strides", &[2]).string("auto_pad", "SAME_LOWER"), &[1, 6, 5]),
        (conv().ints("strides", &[2]).string("auto_pad", "VALID"), &[1, 6, 4]),
        (op("Conv", &[1, 4, 5, 6]).input(&[6, 2, 3, 1]).int("group", 2), &[1, 6, 3, 6]),
        (pool("MaxPool", 5, 2, 2), &[1, 1, 2]),
        (pool("MaxPool", 5, 2, 1).ints("dilations", &[2]), &[1, 1, 3]),
        (pool("MaxPool", 5, 2, 2).int("ceil_mode", 1), &[1, 1, 3]),
        (pool("MaxPool", 2, 3, 2).int("ceil_mode", 1), &[1, 1, 1]),
        (pool("MaxPool", 2, 3, 2), &[1, 1, 0]),
        // A fourth window would start in the padding.
        (pool("AveragePool", 5, 2, 2).ints("pads", &[1, 1]).int("ceil_mode", 1), &[1, 1, 3]),
        (pool("AveragePool", 7, 3, 2).string("auto_pad", "SAME_UPPER"), &[1, 1, 4]),
        (op("GlobalAveragePool", &[2, 3, 4, 5]), &[2, 3, 1, 1]),
    ]);
    check_invalid(&[
        (conv().ints("strides", &[0]), "`strides`"),
        (conv().ints("strides", &[1, 1]), "`strides`"),
        (conv().ints("pads", &[i64::MIN, 0]), "`pads`"),
        (conv().ints("pads", &[i64::MAX, i64::MAX]), "out of range"),
        (conv().ints("pads", &[1, 1]).string("auto_pad", "VALID"), "exclude"),
        (conv().string("auto_pad", "SAME"), "`auto_pad`"),
        (conv().ints("kernel_shape", &[2]), "disagrees"),
        (conv().int("group", 0), "`group`"),
        (conv().int("group", 2), "channels"),
        (conv().input(&[5]), "bias"),
        (op("Conv", &[1, 4, 9]).input(&[3, 2, 3]).int("group", 2), "filters"),
        (op("Conv", &[1, 4, 9]).input(&[3, 4, 0]), "cannot slide"),
        (op("MaxPool", &[1, 1, 4]), "`kernel_shape`"),
        (pool("MaxPool", 2, 9, 1), "out of range"),
        (pool("MaxPool", 4, i64::MAX, 1).ints("dilations", &[i64::MAX]), "overflows"),
        (pool("MaxPool", 4, 2, 1).int("storage_order", 2), "0 or 1"),
        (pool("MaxPool", 4, 2, 0).int("storage_order", 1), "`strides`"),
        (op("GlobalAveragePool", &[2]), "channel axis"),
    ]);
}

#[test]
fn matrix_products() {
    check(&[
        (op("Gemm", &[2, 3]).input(&[3, 4]).input(&[4]), &[2, 4]),
        (op("Gemm", &[3, 2]).input(&[4, 3]).int("transA", 1).int("transB", 1), &[2, 4]),
        (op("MatMul", &[5, 1, 2, 3]).input(&[6, 3, 4]), &[5, 6, 2, 4]),
        (op("MatMul", &[3]).input(&[5, 3, 4]), &[5, 4]),
        (op("MatMul", &[5, 2, 3]).input(&[3]), &[5, 2]),
        (op("MatMul", &[3]).input(&[3]), &[]),
    ]);
    check_invalid(&[
        (op("Gemm", &[3]).input(&[3, 4]), "matrix"),
        (op("Gemm", &[1, 3]).input(&[3, 4]).input(&[2, 4]), "bias"),
        (op("MatMul", &[2, 3]).input(&[4, 2]), "inner"),
        (op("MatMul", &[]).input(&[1]), "scalar"),
    ]);
}

#[test]
fn layouts() {
    let cube = |name| op(name, &[2, 3, 4]);
    check(&[
        (cube("Reshape").constant(&[0, -1]), &[2, 12]),
        (op("Reshape", &[0, 3]).constant(&[3, 0]).int("allowzero", 1), &[3, 0]),
        (op("Reshape", &[1, 1]).constant(&[]), &[]),
        (cube("Concat").input(&[2, 5, 4]).int("axis", -2), &[2, 8, 4]),
        (cube("Flatten"), &[2, 12]),
        (cube("Flatten").int("axis", 3), &[24, 1]),
        (cube("Flatten").int("axis", -3), &[1, 24]),
        (cube("Transpose"), &[4, 3, 2]),
        (cube("Transpose").ints("perm", &[1, 2, 0]), &[3, 4, 2]),
        (op("Squeeze", &[1, 3, 1]), &[3]),
        (op("Squeeze", &[1, 3, 1]).constant(&[-1]), &[1, 3]),
        (op("Squeeze", &[1, 3, 1]).constant(&[]), &[1, 3, 1]),
        (cube("Unsqueeze").constant(&[-1, 0]), &[1, 2, 3, 4, 1]),
    ]);
    check_invalid(&[
        (cube("Reshape").constant(&[5, -1]), "reshaped"),
        (cube("Reshape").constant(&[-1, -1]), "reshaped"),
        (cube("Reshape").constant(&[i64::MIN]), "reshaped"),
        (cube("Reshape").constant(&[0, 0, 0, 0]), "reshaped"),
        (cube("Reshape").input(&[1, 2]), "one-dimensional"),
        (op("Reshape", &[0]).constant(&[0, -1]).int("allowzero", 1), "reshaped"),
        (cube("Concat"), "`axis`"),
        (cube("Concat").input(&[2, 3, 5]).int("axis", 0), "cannot join"),
        (op("Concat", &[usize::MAX]).input(&[1]).int("axis", 0), "overflows"),
        (cube("Flatten").int("axis", 4), "out of range"),
        (op("Flatten", &[1, usize::MAX, 2]), "overflows"),
        (cube("Transpose").ints("perm", &[0, 1]), "permutation"),
        (cube("Transpose").ints("perm", &[0, 1, 1]), "twice"),
        (cube("Squeeze").constant(&[0]), "length 1"),
        (cube("Unsqueeze").constant(&[4, -1]), "twice"),
    ]);
}

#[test]
fn indexing_and_padding() {
    let slice = |length, start, end, step| {
        op("Slice", &[length]).constant(&[start]).constant(&[end]).absent().constant(&[step])
    };
    check(&[
        (op("Gather", &[2, 3, 4]).input(&[5, 6]).int("axis", -2), &[2, 5, 6, 4]),
        (op("Gather", &[2, 3]).input(&[]), &[3]),
        (op("Gather", &[2, 3]).constant(&[-2, 1, 0]), &[3, 3]),
        (op("Slice", &[4, 5]).constant(&[1]).constant(&[-1]).constant(&[-1]), &[4, 3]),
        (slice(10, 1, i64::MAX, 4), &[3]),
        (slice(10, 7, 2, 1), &[0]),
        (slice(10, i64::MAX, i64::MIN, -3), &[4]),
        (slice(10, -1, 0, i64::MIN), &[1]),
        // ONNX clamps this start to the first element, where NumPy would select nothing.
        (slice(10, -20, -20, -1), &[1]),
        (slice(0, -1, i64::MIN, -1), &[0]),
        (op("Pad", &[2, 3]).constant(&[1, 0, 2, -1]), &[5, 2]),
        (op("Pad", &[2, 3]).constant(&[1, 2]).absent().constant(&[-1]).string("mode", "reflect"), &[2, 6]),
    ]);
    check_invalid(&[
        (op("Gather", &[2, 3]).constant(&[2]), "index 2"),
        (slice(10, 0, 5, 0), "zero"),
        (op("Slice", &[4, 5]).constant(&[0, 0]).constant(&[1]), "differ in length"),
        (op("Slice", &[4]).constant(&[0, 0]).constant(&[1, 1]), "out of range"),
        (op("Pad", &[2]).constant(&[1]), "`pads`"),
        (op("Pad", &[2]).constant(&[1, 1]).input(&[2]), "`constant_value`"),
        (op("Pad", &[2]).constant(&[i64::MIN, i64::MIN]), "out of range"),
        (op("Pad", &[0]).constant(&[1, 0]).string("mode", "edge"), "no elements"),
    ]);
}

#[test]
fn elementwise_and_reductions() {
    let mean = || op("ReduceMean", &[2, 3, 4]);
    check(&[
        (op("Add", &[2, 1, 4]).input(&[3, 1]), &[2, 3, 4]),
        (op("Sub", &[]).input(&[3]), &[3]),
        (op("Mul", &[1]).input(&[0]), &[0]),
        (op("Div", &[2, 3]).input(&[2, 3]), &[2, 3]),
        (op("Where", &[2, 1, 1]).input(&[3, 1]).input(&[4]), &[2, 3, 4]),
        (op("Relu", &[2, 3]), &[2, 3]),
        (op("Sigmoid", &[]), &[]),
        (op("Softmax", &[2, 3]), &[2, 3]),
        (mean(), &[1, 1, 1]),
        (mean().constant(&[-1, 0]).int("keepdims", 0), &[3]),
        (mean().constant(&[]).int("noop_with_empty_axes", 1), &[2, 3, 4]),
    ]);
    check_invalid(&[
        (op("Add", &[2]).input(&[3]), "broadcast"),
        (op("Softmax", &[2]).int("axis", i64::MIN), "out of range"),
        (op("ReduceMean", &[0]).constant(&[0, 1]), "out of range"),
    ]);
}

#[test]
fn malformed_nodes() {
    let mut short_constant = Node::new("Relu");
    short_constant.inputs.push(Some(Input {
        shape: vec![2],
        data_type: DataType::Int64,
        values: Some(vec![1]),
    }));
    check_invalid(&[
        (short_constant, "do not fit"),
        (op("Add", &[2]).absent(), "input 1 is missing"),
        (op("Relu", &[2]).input(&[2]), "no input 1"),
        (op("Softmax", &[2]).string("axis", "0"), "must be an integer"),
    ]);
    assert_eq!(infer(&Node::new("Einsum")), Err(Error::UnknownOperator("Einsum".to_owned())));
}

fn op(name: &str, shape: &[usize]) -> Node {
    Node::new(name).input(shape)
}

fn pool(name: &str, length: usize, kernel: i64, stride: i64) -> Node {
    op(name, &[1, 1, length]).ints("kernel_shape", &[kernel]).ints("strides", &[stride])
}

#[track_caller]
fn check(cases: &[(Node, &[usize])]) {
    for (node, expected) in cases {
        assert_eq!(infer(node).as_deref(), Ok(*expected), "{node:?}");
    }
}

#[track_caller]
fn check_invalid(cases: &[(Node, &str)]) {
    for (node, expected) in cases {
        let result = infer(node);
        let matches = matches!(&result, Err(Error::Invalid(message)) if message.contains(expected));
        assert!(matches, "{node:?} gave {result:?}, expected an invalid model with {expected:?}");
    }
}
