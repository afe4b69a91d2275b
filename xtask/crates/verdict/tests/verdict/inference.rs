//! Types, shapes and constants in graphs that store none. `test_verdicts.py` compares many more with onnx's own.

use std::fmt::Write;

use opsheet_models::network_of_bytes;
use opsheet_verdict::{Step, infer};

use crate::notation::model;

/// Compares what is known of the last node's outputs.
#[track_caller]
fn check(text: &str, expected: &str) {
    let network = network_of_bytes(&model(text)).unwrap();
    let steps = infer(&network).unwrap();
    assert_eq!(outputs(steps.last().unwrap()), expected, "{text}");
}

fn outputs(step: &Step<'_>) -> String {
    let mut text = String::new();
    for value in step.listed().outputs {
        write!(text, " {}{}", if value.constant { "constant " } else { "" }, value.dtype.unwrap_or("?"))
            .unwrap();
        if let Some(shape) = value.shape {
            let extents: Vec<_> =
                shape.iter().map(|size| size.map_or("?".into(), |size| size.to_string())).collect();
            write!(text, "[{}]", extents.join(",")).unwrap();
        }
    }
    text.trim().to_owned()
}

#[test]
fn each_family_of_operators_has_its_rule() {
    let inputs = "input x float32[N,3,8]\ninput i int64[5,2]\nweight w float32[8,4]\nintegers last -1";
    for (node, expected) in [
        ("y = Relu x", "float32[?,3,8]"),
        ("y = Cast x to=10", "float16[?,3,8]"),
        ("y = Less x x", "bool[?,3,8]"),
        ("y = MatMul x w", "float32[?,3,4]"),
        ("y = MaxPool x kernel_shape=[3] strides=[2] pads=[1,1]", "float32[?,3,4]"),
        ("y = MaxPool x kernel_shape=[3] strides=[2] ceil_mode=1", "float32[?,3,?]"),
        ("y = GlobalMaxPool x", "float32[?,3,1]"),
        ("y = Gemm w w transB=1", "constant float32[8,8]"),
        ("y = Gather x i axis=1", "float32[?,5,2,8]"),
        ("y = Unsqueeze x last", "float32[?,3,8,1]"),
        ("y = ReduceSum x last keepdims=0", "float32[?,3]"),
        ("y = ArgMax x", "int64[1,3,8]"),
        ("y = Transpose x", "float32[8,3,?]"),
        ("y = Concat x x axis=-1", "float32[?,3,16]"),
        ("y,z = TopK x last", "float32[?,?,?] int64[?,?,?]"),
        ("y = SequenceConstruct x x", "sequence"),
        ("y = Neg w", "constant float32[8,4]"),
        ("y = RandomUniformLike w", "float32[8,4]"),
        ("y = vendor::Blur x", "?"),
    ] {
        check(&format!("{inputs}\n{node}"), expected);
    }
}

#[test]
fn a_shape_that_the_graph_computes_is_followed() {
    let text = "input x float32[N,6,8]
        integers zero 0
        integers heads 2 24
        shape = Shape x
        batch = Gather shape zero
        wanted = Concat batch heads axis=0
        y = Reshape x wanted";
    check(text, "float32[?,2,24]");
}

#[test]
fn a_rank_that_depends_on_the_data_is_unknown() {
    check("input x float32[N,3]\ny = Squeeze x", "float32");
    check("input x float32[2,3]\ninput shape int64[N]\ny = Reshape x shape", "float32");
}

#[test]
fn a_stored_shape_fills_a_gap_and_never_overrules() {
    check("input x float32[2]\ndeclare t int8[4]\nt = vendor::Blur x\ny = Abs t", "int8[4]");
    check("input x float32[2]\ndeclare t float32[7,7]\nt = Relu x\ny = Abs t", "float32[2]");
}

#[test]
fn an_if_gives_what_both_branches_do() {
    let text = |other: &str| {
        format!(
            "input x float32[2,3]\ninput c bool[]
            graph a\n t = Relu x\n output t\n end
            graph b\n t = {other}\n output t\n end
            y = If c then_branch=@a else_branch=@b"
        )
    };
    check(&text("Concat x x axis=0"), "float32[?,3]");
    check(&text("ReduceSum x keepdims=0"), "float32");
}

#[test]
fn each_call_of_a_function_has_its_own_types_and_attributes() {
    let text = "function Convert\n input a\n b = Cast a to=$wanted\n output b\n end
        input x float32[2]\ninput z float32[4,4]
        first = local::Convert x wanted=7
        second = local::Convert z wanted=9";
    let network = network_of_bytes(&model(text)).unwrap();
    assert_eq!(infer(&network).unwrap().iter().map(outputs).collect::<Vec<_>>(), ["int64[2]", "bool[4,4]"]);
}

#[test]
fn functions_that_multiply_or_call_themselves_are_refused() {
    let mut text = "function F0\n input a\n b = Relu a\n output b\n end\n".to_owned();
    for level in 1..40 {
        let call = format!("local::F{}", level - 1);
        writeln!(text, "function F{level}\n input a\n t = {call} a\n b = {call} t\n output b\n end").unwrap();
    }
    let report = opsheet_models::inspect_bytes(&model(&(text + "input x\ny = local::F39 x"))).unwrap();
    let mut graph = report.graph.unwrap();
    graph.files.push("model.onnx".into());
    assert!(
        opsheet_verdict::networks(&graph).unwrap_err().cause().contains("past the limit of 1000000 nodes")
    );

    let endless = model("function F\n input a\n b = local::F a\n output b\n end\ninput x\ny = local::F x");
    let error = infer(&network_of_bytes(&endless).unwrap()).err().unwrap();
    assert!(error.cause().contains("nested past the limit of 128"));
}

#[test]
fn a_node_that_is_too_wide_is_refused() {
    let text = format!("input x float32[2]\n{} = Add {}", "y,".repeat(4000), "x ".repeat(4000));
    let error = infer(&network_of_bytes(&model(&text)).unwrap()).err().unwrap();
    assert!(error.cause().contains("or 1 GiB"));
}
