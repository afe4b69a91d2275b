//! Valid models that meet each limitation of the matrix, so that the page is checked against the running code.

use std::collections::BTreeSet;
use std::panic::catch_unwind;

use onnx_shapes::registry::{OPERATORS, operator};
use onnx_shapes::{DataType, Error, Node, infer};

const IGNORED: &str = "the attribute `count_include_pad` is ignored";

/// The sentence on the page, a node that meets its condition, and a similar node that doesn't.
type Case = (&'static str, Node, Node);

#[test]
fn each_limitation_refuses_a_node_that_meets_it_and_none_that_does_not() {
    let mut triggered = BTreeSet::from([("AveragePool".to_owned(), IGNORED)]);
    for (sentence, refused, accepted) in cases() {
        assert!(is_refused(&refused), "{sentence}: {refused:?}");
        assert!(infer(&accepted).is_ok(), "{sentence}: {accepted:?}");
        triggered.insert((refused.op_type, sentence));
    }

    let mut listed = BTreeSet::new();
    for row in OPERATORS {
        listed.extend(row.limitations.iter().map(|limitation| (row.name.to_owned(), limitation.text)));
    }
    assert_eq!(triggered, listed);
}

#[test]
fn an_ignored_attribute_changes_nothing() {
    let padded = || pool("AveragePool").ints("pads", &[1, 1, 1, 1]);
    assert_eq!(infer(&padded()), Ok(vec![1, 1, 9, 9]));
    assert_eq!(infer(&padded().int("count_include_pad", 1)), infer(&padded()));
}

#[test]
fn the_listed_types_are_those_that_pass() {
    let all = [
        ("float16", DataType::Float16),
        ("float32", DataType::Float32),
        ("float64", DataType::Float64),
        ("int32", DataType::Int32),
        ("int64", DataType::Int64),
    ];
    for op in ["Gemm", "MatMul"] {
        let listed = operator("", op).unwrap().types.unwrap();
        for (name, data_type) in all {
            let node = Node::new(op).typed_input(data_type, &[2, 2]).typed_input(data_type, &[2, 2]);
            assert_eq!(is_refused(&node), !listed.contains(&name), "{op} of {name}");
        }
    }
}

#[test]
fn every_operator_in_the_matrix_is_dispatched() {
    assert_eq!(OPERATORS.len(), 24);
    for row in OPERATORS {
        assert!(matches!(infer(&Node::new(row.name)), Err(Error::Invalid(_))), "{}", row.name);
    }
    assert_eq!(operator("", "Einsum"), None);
    assert!(matches!(infer(&Node::new("Einsum")), Err(Error::UnknownOperator(_))));
}

fn cases() -> Vec<Case> {
    let mut cases = window_cases();
    cases.extend(constant_cases());

    let pad = |mode, amount| matrix("Pad").constant(&[0, amount, 0, 1]).string("mode", mode);
    let mean = |length| Node::new("ReduceMean").input(&[2, length]).constant(&[1]);
    cases.extend([
        ("only the constant, reflect and edge modes are supported", pad("wrap", 1), pad("edge", 1)),
        ("negative pads are only supported in constant mode", pad("edge", -1), pad("constant", -1)),
        ("only reductions over non-empty axes are supported", mean(0), mean(1)),
    ]);
    cases
}

fn window_cases() -> Vec<Case> {
    let conv = |rank| Node::new("Conv").input(&vec![1; rank]).input(&vec![1; rank]);
    let stored = |order| pool("MaxPool").int("storage_order", order);
    let dilated = |last| pool("AveragePool").ints("dilations", &[1, last]);
    let mut cases = vec![
        ("at most 3 spatial axes are supported", conv(6), conv(5)),
        ("`storage_order` must be 0", stored(1), stored(0)),
        ("`dilations` must be 1", dilated(2), dilated(1)),
    ];

    for op in ["MaxPool", "AveragePool"] {
        let of_rank = |rank| Node::new(op).input(&vec![1; rank]).ints("kernel_shape", &vec![1; rank - 2]);
        let padded = |auto_pad| pool(op).int("ceil_mode", 1).string("auto_pad", auto_pad);
        cases.push(("at most 3 spatial axes are supported", of_rank(6), of_rank(5)));
        cases.push((
            "`ceil_mode` is not supported with `auto_pad = VALID`",
            padded("VALID"),
            padded("NOTSET"),
        ));
    }
    cases
}

/// Each node is refused when its last input is known only at run time.
fn constant_cases() -> Vec<Case> {
    let axes = "only constant axes are supported";
    let nodes: [(_, _, &[i64]); 8] = [
        ("only constant target shapes are supported", matrix("Reshape"), &[2, 2]),
        ("only constant starts, ends and steps are supported", matrix("Slice").constant(&[0]), &[1]),
        ("only constant pads are supported", matrix("Pad"), &[0, 1, 0, 1]),
        (axes, matrix("Slice").constant(&[0]).constant(&[1]), &[1]),
        (axes, matrix("Pad").constant(&[1, 1]).absent(), &[1]),
        (axes, matrix("Squeeze"), &[0]),
        (axes, matrix("Unsqueeze"), &[0]),
        (axes, matrix("ReduceMean"), &[0]),
    ];
    let case = |(sentence, node, values): (_, Node, &[i64])| {
        (sentence, node.clone().typed_input(DataType::Int64, &[values.len()]), node.constant(values))
    };
    nodes.map(case).into()
}

fn matrix(op: &str) -> Node {
    Node::new(op).input(&[1, 4])
}

fn pool(op: &str) -> Node {
    Node::new(op).input(&[1, 1, 8, 8]).ints("kernel_shape", &[2, 2])
}

/// Whether `infer` says that it lacks a feature, by an error or by a panic.
fn is_refused(node: &Node) -> bool {
    matches!(catch_unwind(|| infer(node)), Ok(Err(Error::Unsupported(_))) | Err(_))
}
