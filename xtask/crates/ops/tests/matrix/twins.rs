//! The same program gives the same sentences and conditions in Rust and in Python.

use serde_json::{Value, json};

use crate::matrix;

const ROUNDING: &str = "`ceil_mode` must be 0";

/// Reads two programs as the code of an ONNX operator, and returns each limitation's sentence and condition.
#[track_caller]
fn both(operator: &str, rust: &str, python: &str) -> Vec<(String, Value)> {
    let read = |source_keys: &str, handler: &str, source: &str| {
        let registry = format!(
            "standard = 'onnx'\ndomain = 'ai.onnx'\n{source_keys}\n\
             [[operator]]\nname = '{operator}'\nhandler = '{handler}'\n[[override]]\nname = '*'\nhandled = '*'"
        );
        let row = matrix(&registry, source).operators.remove(0);
        let each = row
            .limitations
            .into_iter()
            .map(|message| (message.sentence, json!(message.condition)["any_of"].take()));
        each.collect::<Vec<_>>()
    };

    let from_rust = read("", "op", rust);
    assert_eq!(from_rust, read("[source]\npackage = 'p'", "p.op", &format!("//- p/__init__.py\n{python}")));
    from_rust
}

#[track_caller]
fn check(operator: &str, rust: &str, python: &str, expected: &[&str]) {
    let sentences: Vec<_> = both(operator, rust, python).into_iter().map(|(sentence, _)| sentence).collect();
    assert_eq!(sentences, expected);
}

#[test]
fn a_failure_without_words_gets_a_sentence_and_a_condition() {
    let found = both(
        "MaxPool",
        r#"fn op(node: &Node) { assert!(node.get_attr("ceil_mode", 0) == 0); }"#,
        "def op(node):\n    assert node.get_attr('ceil_mode', 0) == 0",
    );
    let test = json!({"fact": "value", "attribute": "ceil_mode", "not_in": [0, null]});
    assert_eq!(found, [("`ceil_mode` must be 0".to_owned(), json!([{"all_of": [test]}]))]);
}

#[test]
fn a_test_of_every_item_is_a_demand_on_the_attribute() {
    check(
        "Conv",
        r#"fn op(node: &Node) { assert!(node.attrs["dilations"].iter().all(|d| *d == 1)); }"#,
        "def op(node):\n    assert all(d == 1 for d in node.attrs['dilations'])",
        &["`dilations` must be 1"],
    );
}

#[test]
fn a_value_travels_through_a_result_a_field_and_a_closure() {
    let rust = r#"
struct Settings { order: i64 }
fn settings(node: &Node) -> Settings { Settings { order: node.get_attr("storage_order", 0) } }
fn op(node: &Node) {
    let settings = settings(node);
    let check = |wanted: i64| assert!(settings.order == wanted);
    check(0);
}"#;
    let python = "
class Settings:
    def __init__(self, order):
        self.order = order
def settings(node):
    return Settings(node.get_attr('storage_order', 0))
def op(node):
    own = settings(node)
    def check(wanted):
        assert own.order == wanted
    check(0)";
    check("MaxPool", rust, python, &["`storage_order` must be 0"]);
}

#[test]
fn an_early_return_is_part_of_the_condition() {
    let rust = r#"
fn op(node: &Node) {
    if node.inputs[0].rank() == 3 { return; }
    assert!(node.inputs[0].rank() == 4, "the input must have 4 dimensions");
}"#;
    let python = "
def op(node):
    if len(node.inputs[0].shape) == 3:
        return
    assert len(node.inputs[0].shape) == 4, 'the input must have 4 dimensions'";
    check("Conv", rust, python, &["the input `X` must have 3 or 4 dimensions"]);
}

#[test]
fn the_tail_of_a_shape_tells_the_rank() {
    let found = both(
        "Conv",
        r#"fn op(node: &Node) { assert!(node.inputs[0].shape[2..].len() <= 2, "only 1-D and 2-D are supported"); }"#,
        "def op(node):\n    assert len(node.inputs[0].shape[2:]) <= 2, 'only 1-D and 2-D are supported'",
    );
    assert_eq!(found[0].1, json!([{"all_of": [{"fact": "rank", "input": 0, "in": [{"min": 5}]}]}]));
}

#[test]
fn what_only_an_invalid_node_meets_is_no_limitation_whatever_it_says() {
    let rust = r#"
fn op(node: &Node) {
    let mode = node.get_attr("mode", "DCR");
    assert!(mode == "DCR" || mode == "CRD", "this mode is not supported");
}"#;
    let python = "
def op(node):
    assert node.get_attr('mode', 'DCR') in ('DCR', 'CRD'), 'this mode is not supported'";
    check("DepthToSpace", rust, python, &[]);
}

#[test]
fn what_a_valid_node_meets_is_a_limitation_whatever_it_says() {
    check(
        "DepthToSpace",
        r#"fn op(node: &Node) { let mode = node.get_attr("mode", "DCR"); assert!(mode == "DCR", "invalid {mode}"); }"#,
        "def op(node):\n    mode = node.get_attr('mode', 'DCR')\n    assert mode == 'DCR', f'invalid {mode}'",
        &["`mode` must be `DCR`"],
    );
}

#[test]
fn a_test_that_is_not_modelled_is_opaque_and_the_rest_is_kept() {
    let found = both(
        "MaxPool",
        r#"fn op(node: &Node) { if node.get_attr("ceil_mode", 0) == 1 && other::is_slow() { panic!("rounding up is not supported here"); } }"#,
        "import other\ndef op(node):\n    if node.get_attr('ceil_mode', 0) == 1 and other.is_slow():\n        raise ValueError('rounding up is not supported here')",
    );
    let test = json!({"fact": "value", "attribute": "ceil_mode", "in": [1]});
    assert_eq!(found[0].1, json!([{"all_of": [test], "opaque": true}]));
}

#[test]
fn what_is_set_before_a_break_holds_after_the_loop() {
    let rust = r#"
fn op(node: &Node) {
    let mut mode = 0;
    for round in [1, 2] { if round == 2 { mode = node.get_attr("ceil_mode", 0); break; } }
    assert!(mode == 0);
}"#;
    let python = "
def op(node):
    mode = 0
    for round in [1, 2]:
        if round == 2:
            mode = node.get_attr('ceil_mode', 0)
            break
    assert mode == 0";
    check("MaxPool", rust, python, &[ROUNDING]);
}

#[test]
fn a_function_is_followed_into_itself_with_other_arguments() {
    let rust = r#"
fn step(node: &Node, name: &str) {
    match name { "a" => step(node, "b"), "b" => step(node, "c"), _ => assert!(node.get_attr("ceil_mode", 0) == 0) }
}
fn op(node: &Node) { step(node, "a") }"#;
    let python = "
def step(node, name):
    if name == 'a': step(node, 'b')
    elif name == 'b': step(node, 'c')
    else: assert node.get_attr('ceil_mode', 0) == 0
def op(node): step(node, 'a')";
    check("MaxPool", rust, python, &[ROUNDING]);
}

#[test]
fn an_assignment_in_a_test_holds_only_where_it_is_reached() {
    let rust = r#"
fn op(node: &Node) {
    let mut is_up = false;
    if node.get_attr("ceil_mode", 0) == 1 && { is_up = true; true } {}
    assert!(!is_up);
}"#;
    let python = "
def op(node):
    is_up = False
    if node.get_attr('ceil_mode', 0) == 1 and (is_up := True): pass
    assert not is_up";
    check("MaxPool", rust, python, &[ROUNDING]);
}

#[test]
fn what_is_not_modelled_is_never_called_exact() {
    let programs = [
        (
            r#"for stride in node.attrs["strides"] { assert!(stride == 1, "not supported here"); break; }"#,
            "for stride in node.attrs['strides']:\n        assert stride == 1, 'not supported here'\n        break",
        ),
        (
            r#"assert!(node.attrs["strides"].iter().collect::<HashSet<_>>().len() == 1, "not supported here");"#,
            "assert len(set(node.attrs['strides'])) == 1, 'not supported here'",
        ),
        (
            r#"for a in node.inputs { for b in node.inputs { assert!(a.rank() != 1 || b.rank() != 2, "not supported here"); } }"#,
            "for a in node.inputs:\n        for b in node.inputs:\n            assert a.rank() != 1 or b.rank() != 2, 'not supported here'",
        ),
        (
            r#"let alpha = node.attrs["alpha"]; assert!(!(alpha > 0.0 && alpha < 1.0), "not supported here");"#,
            "assert not (node.attrs['alpha'] > 0 and node.attrs['alpha'] < 1), 'not supported here'",
        ),
    ];
    for ((rust, python), operator) in programs.into_iter().zip(["Conv", "Conv", "MatMul", "Elu"]) {
        let found = both(
            operator,
            &format!("fn op(node: &Node) {{ {rust} }}"),
            &format!("def op(node):\n    {python}"),
        );
        assert_eq!(found[0].1[0]["opaque"], true, "{python}");
    }
}

#[test]
fn an_input_that_is_taken_from_the_initializers_must_be_constant() {
    check(
        "Conv",
        "fn op(node: &Node, graph: &Graph) { let weights = graph.initializers[&node.input[1]]; }",
        "def op(node, graph):\n    weights = graph.initializers[node.input[1]]",
        &["the input `W` must be a constant"],
    );
}
