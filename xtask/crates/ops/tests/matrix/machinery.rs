//! Checks that operators reach, but that belong to the runtime's machinery.

use std::fmt::Write;

use crate::{MATCH, check_op, matrix};

/// Whether the page shows a check that some operators reach through a number of calls.
fn is_shown(keys: &str, message: &str, operators: usize, calls: usize) -> bool {
    let names: Vec<_> = (0..operators).map(|number| format!("\"Op{number}\"")).collect();
    let mut source = format!(
        "fn run(node: &Node) {{ match node.op_type {{ {} => f1(), _ => {{}} }} }}",
        names.join(" | ")
    );
    for call in 1..calls {
        write!(source, "fn f{call}() {{ f{}() }}", call + 1).unwrap();
    }
    write!(source, "fn f{calls}() {{ assert!(pool::is_ready(), {message:?}); }}").unwrap();

    let matrix = matrix(&format!("{keys}\n{MATCH}"), &source);
    let is_shared = matrix.shared.iter().any(|shared| shared.message.kind == opsheet_ops::Kind::Limitation);
    is_shared || !matrix.operators[0].limitations.is_empty()
}

#[test]
fn a_check_far_below_many_operators_is_about_none() {
    let limit = "pinning is not supported";
    assert!(is_shown("", limit, 12, 4));
    assert!(!is_shown("", limit, 12, 5));
    assert!(is_shown("", limit, 11, 20));
}

#[test]
fn without_words_for_a_limit_it_need_not_be_as_far() {
    assert!(is_shown("", "the pool is asleep", 12, 2));
    assert!(!is_shown("", "the pool is asleep", 12, 3));
    assert!(is_shown("", "the pool is asleep", 1, 4));
    assert!(!is_shown("", "the pool is asleep", 1, 5));
}

#[test]
fn the_registry_can_keep_it() {
    for keys in
        ["wording.limitation = 'pinning'", "[[reword]]\ntext = 'pinning'\nsentence = 'threads must be free'"]
    {
        assert!(is_shown(keys, "pinning is not supported", 12, 6), "{keys}");
    }
}

#[test]
fn arithmetic_and_a_backward_pass_are_not_run() {
    let source = r#"
struct Number; struct Conv;
impl std::ops::Neg for Number { fn neg(self) { assert!(is_signed(), "negation is not supported"); } }
impl Layer for Conv {
    fn forward(&self) { assert!(is_flat(), "volumes are not supported"); }
    fn backward(&self) { assert!(is_flat(), "training is not supported"); }
}
fn op() -> (Conv, Number) { (Conv {}, Number {}) }"#;
    check_op("standard = 'onnx'\nextensions = 'Op'", source, &["volumes are not supported"]);
}

#[test]
fn an_assignment_to_a_tuple_leaves_a_variants_payload_known() {
    let source = r#"
enum Kernel { Abs, Conv } enum Step { Linear(Kernel) }
impl Layer for Step {
    fn run(&self) { if let Step::Linear(Kernel::Conv) = self { panic!("strides are not supported") } }
}
fn count(mut pair: (u8, u8)) { pair.0 = 1; }
fn op() -> Step { Step::Linear(Kernel::Abs) }"#;
    check_op("", source, &[]);
}

#[test]
fn a_tensors_own_traits_are_run_only_where_they_are_called() {
    let source = r#"
struct Tensor; trait Contracts {}
impl Contracts for Tensor { fn pool(&self) { assert!(is_flat(), "volumes are not supported"); } }
fn op() -> Tensor { Tensor {} }"#;
    check_op("", source, &[]);
}
