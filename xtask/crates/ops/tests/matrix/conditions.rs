//! What conditions give a row: its types, its opsets, its platform, and what it ignores.

use std::fmt::Write;

use opsheet_ops::Operator;

use crate::{MATCH, check_error, matrix};

/// The row of an ONNX operator whose code is `op`.
#[track_caller]
fn row(operator: &str, keys: &str, source: &str) -> Operator {
    let registry = format!(
        "standard = 'onnx'\ndomain = 'ai.onnx'\n{keys}\n[[operator]]\nname = '{operator}'\nhandler = 'op'"
    );
    matrix(&registry, source).operators.remove(0)
}

fn sentences(row: &Operator) -> Vec<String> {
    row.limitations.iter().map(ToString::to_string).collect()
}

#[test]
fn a_choice_by_type_gives_the_types_and_no_limitation() {
    let source = r#"
enum DataType { F32, I32, I64 }
fn op(node: &Node) {
    match node.inputs[0].dtype() { DataType::F32 | DataType::I64 => {} _ => panic!("unsupported type") }
}"#;
    let row = row("Abs", "", source);
    assert_eq!(sentences(&row), [""; 0]);
    assert_eq!(row.types.unwrap(), ["float32", "int64"]);
}

#[test]
fn opsets_for_which_the_code_always_fails_are_left_out() {
    let row = row("Relu", "", r#"fn op(node: &Node) { assert!(node.opset >= 13, "too old"); }"#);
    assert_eq!(sentences(&row), [""; 0]);
    assert_eq!(row.opsets.unwrap().to_string(), "13+");
}

#[test]
fn attributes_that_are_unread_or_dropped_are_ignored() {
    let source = r#"
fn op(node: &Node) {
    let axis = node.get_attr("axis", 0);
    let _ = node.get_attr("keepdims", 1);
    kernels::arg_max(&node.inputs[0], axis);
}"#;
    let found = row("ArgMax", "", source);
    let ignored: Vec<_> = found.limitations.iter().map(|message| message.ignored.as_deref()).collect();
    assert_eq!(ignored, [Some("keepdims"), Some("select_last_index")]);

    let found = row("ArgMax", "[[override]]\nname = 'ArgMax'\nhandled = 'keepdims'", source);
    assert_eq!(sentences(&found), ["the attribute `select_last_index` is ignored"]);
}

#[test]
fn an_optional_input_that_is_never_used_is_ignored() {
    let source = "fn op(node: &Node) { kernels::clip(&node.inputs[0], node.inputs.get(1)); }";
    assert_eq!(sentences(&row("Clip", "", source)), ["the input `max` is ignored"]);
}

#[test]
fn nothing_is_ignored_once_the_node_goes_to_code_that_is_not_read() {
    let source = r#"fn op(node: &Node) { kernels::arg_max(node.get_attr("axis", 0), node); }"#;
    assert_eq!(sentences(&row("ArgMax", "", source)), [""; 0]);
}

#[test]
fn a_registry_says_what_an_unusual_accessor_means() {
    let source = r#"fn op(node: &Node) { assert!(settings::flag(node, "fmod", 0) == 1); }"#;
    assert_eq!(sentences(&row("Mod", "", source)), [""; 0]);
    assert_eq!(
        sentences(&row("Mod", "[accessors]\nattribute = 'settings::flag'", source)),
        ["`fmod` must be 1"]
    );
    check_error(
        "[accessors]\nattribute = 'flog'\n[[operator]]\nname = 'Mod'\nhandler = 'op'",
        source,
        &["no operator's code uses `flog`"],
    );
}

#[test]
fn a_guard_helper_has_its_caller_s_words_and_place() {
    let source = "fn require(holds: bool, why: &str) { if !holds { panic!(\"{why}\"); } }
fn op(node: &Node) {
    require(node.get_attr(\"fmod\", 0) == 0, \"only integer remainders are supported\");
}";
    let message = row("Mod", "", source).limitations.remove(0);
    assert_eq!((message.sentence.as_str(), message.line), ("only integer remainders are supported", 3));
    assert!(message.condition.unwrap().is_exact());
}

#[test]
fn a_check_in_a_macro_has_the_place_of_the_call() {
    let source =
        "macro_rules! zero { ($node:expr, $name:expr) => { assert!($node.get_attr($name, 0) == 0) } }
fn op(node: &Node) {
    zero!(node, \"fmod\");
}";
    let message = row("Mod", "", source).limitations.remove(0);
    assert_eq!((message.sentence.as_str(), message.line), ("`fmod` must be 0", 3));
}

#[test]
fn an_operator_or_limit_of_one_platform_says_so() {
    let source = r#"
fn run(node: &Node) {
    match node.op_type {
        "A" => { #[cfg(windows)] assert!(small(), "only small tensors are supported"); }
        #[cfg(target_os = "macos")]
        "B" => {}
        _ => panic!(),
    }
}"#;
    let rows = matrix(MATCH, source).operators;
    assert_eq!(sentences(&rows[0]), ["only small tensors are supported (on windows)"]);
    assert_eq!([rows[0].platform.as_deref(), rows[1].platform.as_deref()], [None, Some("macos")]);
}

#[test]
fn calls_are_followed_into_a_sibling_crate() {
    let source = r#"
fn op(node: &Node) { my_kernels::remainder(node.get_attr("fmod", 0)); }
//- Cargo.toml
[package]
name = "runtime"
version = "1.2.0"
[dependencies]
my-kernels = { path = "kernels" }
//- kernels/Cargo.toml
[package]
name = "my-kernels"
version = "0.1.0"
//- kernels/src/lib.rs
pub fn remainder(is_float: i64) { assert!(is_float == 0); }
"#;
    let followed = row("Mod", "", source);
    assert_eq!(sentences(&followed), ["`fmod` must be 0"]);
    assert!(followed.limitations[0].file.ends_with("kernels/src/lib.rs"));
    assert_eq!(sentences(&row("Mod", "[source]\nsiblings = []", source)), [""; 0]);
}

/// A large runtime is read by two threads, of which only the second meets the last operator.
#[test]
fn every_operator_of_a_large_runtime_keeps_its_own_messages() {
    let mut source = "fn last() { Error::lacks(\"the last\"); }\nfn all() {\n".to_owned();
    for number in 0..100 {
        writeln!(source, "reg.insert(\"Op{number:02}\", || assert!(x(), \"only {number} is supported\"));")
            .unwrap();
    }
    source += "reg.insert(\"Op999\", last); }";
    let registry =
        |call| format!("[[rule]]\ncall = 'reg.insert'\n[[message]]\ncall = '{call}'\nkind = 'limitation'");

    let found: Vec<_> =
        matrix(&registry("Error::lacks"), &source).operators.iter().flat_map(sentences).collect();
    let mut expected: Vec<_> = (0..100).map(|number| format!("only {number} is supported")).collect();
    expected.push("the last: not supported".to_owned());
    assert_eq!(found, expected);
    check_error(&registry("Error::other"), &source, &["no operator's code uses `Error::other`"]);
}

#[test]
fn an_operator_for_one_number_of_axes_is_not_limited_by_that() {
    let source = "fn op(node: &Node) { assert!(node.inputs[0].rank() == 4); }";
    let variant =
        row("Conv2d", "[[override]]\nname = 'Conv2d'\nstandard_name = 'Conv'\nhandled = 'B'", source);
    assert_eq!(sentences(&variant), [""; 0]);
    assert_eq!(
        sentences(&row("Conv", "[[override]]\nname = 'Conv'\nhandled = 'B'", source)),
        ["the input `X` must have 4 dimensions"]
    );
}

#[test]
fn an_attribute_that_is_stored_in_a_caller_s_object_is_used() {
    let source = r#"
fn fill(layer: &mut Layer, node: &Node) { layer.slope = node.get_attr("alpha", 0.01); }
fn op(node: &Node) -> Layer { let mut layer = Layer { slope: 0.0 }; fill(&mut layer, node); layer }"#;
    assert_eq!(sentences(&row("LeakyRelu", "", source)), [""; 0]);
}

#[test]
fn a_variant_may_name_an_attribute() {
    let source = "enum Attr { TransA }\nfn op(node: &Node) { assert!(node.get_attr(Attr::TransA, 0) == 0); }";
    assert_eq!(
        sentences(&row("Gemm", "[[override]]\nname = '*'\nhandled = '*'", source)),
        ["`transA` must be 0"]
    );
}

#[test]
fn a_labelled_jump_leaves_the_loop_that_it_names() {
    let source = r#"
fn op(node: &Node) {
    'outer: for _ in [1] {
        for _ in [1] { if node.get_attr("fmod", 0) == 1 { continue 'outer; } }
        return;
    }
    todo!()
}"#;
    assert_eq!(sentences(&row("Mod", "", source)), ["`fmod` must be 0"]);
}

#[test]
fn a_message_about_other_numbers_of_axes_is_not_the_operator_s() {
    let registry = "[[operator]]\nname = 'pool2d'\nhandler = 'pool'\n[[operator]]\nname = 'pool3d'\nhandler = 'pool'\n\
                    [[operator]]\nname = 'relu'";
    let source = r#"fn pool() { assert!(a(), "pool3D with padding is not supported"); assert!(b(), "only 1d and 2d are supported"); }"#;
    let found: Vec<_> = matrix(registry, source).operators.iter().map(|row| sentences(row).len()).collect();
    assert_eq!(found, [0, 2, 0]);
}

#[test]
fn what_is_ignored_does_not_depend_on_how_the_operators_are_divided() {
    let mut source =
        "fn leaky(node: &Node) { kernel(&node.inputs[0]) }\nfn all() {\nreg.insert(\"LeakyRelu\", leaky);\n"
            .to_owned();
    for number in 0..100 {
        writeln!(source, "reg.insert(\"Op{number}\", |node| ());").unwrap();
    }
    source += "reg.insert(\"Selu\", selu); }\nfn selu(node: &Node) { kernel(node.attrs[\"alpha\"]) }";
    let matrix = matrix("standard = 'onnx'\n[[rule]]\ncall = 'reg.insert'", &source);
    assert_eq!(sentences(&matrix.operators[0]), ["the attribute `alpha` is ignored"]);
}

#[test]
fn a_message_loses_its_placeholders_and_keeps_its_meaning() {
    let cases = [
        ("only 2-D is supported, got {rank}", "only 2-D is supported"),
        ("cast from {dtype} to string is not supported", "cast from some types to string is not supported"),
        ("rounding mode {mode} not implemented", "some values of rounding mode are not implemented"),
        (
            "cubic is not supported for {count} spatial axes",
            "cubic is not supported for some numbers of spatial axes",
        ),
        ("shape mismatch: only square kernels are supported", "only square kernels are supported"),
    ];
    for (text, sentence) in cases {
        let source = format!("fn op() {{ assert!(fits(), \"{text}\"); }}");
        assert_eq!(sentences(&row("Abs", "", &source)), [sentence]);
    }
}

#[test]
fn an_input_that_is_passed_over_is_ignored_and_takes_no_opset_away() {
    let source =
        "fn op(node: &Node) { kernels::resize(&node.inputs[0], node.inputs.get(2), node.inputs.get(3)); }";
    let row = row("Resize", "", source);
    assert_eq!(sentences(&row), ["the input `roi` is ignored"]);
    assert_eq!(row.opsets, None);
}

#[test]
fn the_start_of_a_loop_says_nothing_of_a_later_variable() {
    let source = r#"
fn op(node: &Node) {
    for round in 1..rounds() {}
    let other = 0;
    let axis = 0;
    assert!(node.inputs[0].shape[axis] == 1 && node.inputs[0].shape[other] == 1, "only one batch is supported");
}"#;
    let condition = serde_json::json!(row("Abs", "", source).limitations[0].condition);
    assert_eq!(condition["any_of"].as_array().unwrap().len(), 1);
    assert_eq!(condition["any_of"][0]["all_of"][0]["position"], 0);
}

/// Checks the sentences of an ONNX operator, without what it ignores.
#[track_caller]
fn check(operator: &str, source: &str, expected: &[&str]) {
    assert_eq!(sentences(&row(operator, "[[override]]\nname = '*'\nhandled = '*'", source)), expected);
}

#[test]
fn the_first_of_the_inputs_is_followed() {
    let source = "fn op(node: &Node) { assert!(node.inputs.first().unwrap().rank() == 4); }";
    check("Conv", source, &["the input `X` must have 4 dimensions"]);
}

#[test]
fn a_family_of_types_is_a_condition() {
    let source =
        r#"fn op(node: &Node) { assert!(node.inputs[0].dtype().is_float(), "only floats are supported"); }"#;
    check("Abs", source, &["only floats are supported"]);
    check("Sin", source, &[]);

    // Runtimes disagree on whether unsigned types are among these, so `BitShift`, which has no others, may be refused.
    let source = r#"fn op(node: &Node) { assert!(node.inputs[0].is_int(), "only integers are supported"); }"#;
    assert!(!row("BitShift", "", source).limitations[0].condition.as_ref().unwrap().is_exact());
}

#[test]
fn the_number_of_a_type_is_followed_through_an_enum_or_a_wrapper() {
    let source = r#"
fn op(node: &Node) {
    match DataType::try_from(node.get_attr("dtype", 1)).unwrap() {
        DataType::Int32 | DataType::Int64 => panic!("only floats are supported"),
        _ => {}
    }
}"#;
    check("RandomNormal", source, &[]);
    check("EyeLike", source, &["only floats are supported"]);

    let source = r#"
fn op(node: &Node) {
    let dtype = node.attrs.get("dtype").map(onnx::DataType).unwrap_or(onnx::DataType::INT32);
    assert!(matches!(dtype, onnx::DataType::INT32 | onnx::DataType::INT64), "only integers are supported");
}"#;
    assert_eq!(
        sentences(&row(
            "Multinomial",
            "[accessors]\nsame = 'onnx::DataType'\n[[override]]\nname = '*'\nhandled = '*'",
            source
        )),
        [""; 0]
    );
}

#[test]
fn an_arm_for_variants_that_are_never_made_is_not_reached() {
    let program = |last: &str| {
        format!(
            r#"
fn choose() -> Mode {{ match read() {{ 0 => Mode::Up, 1 => Mode::Down, 2 => Mode::Left, 3 => Mode::Right, _ => {last} }} }}
fn op() {{
    match choose() {{
        Mode::Up => {{}} Mode::Down => {{}} Mode::Left => {{}} Mode::Right => {{}} Mode::Stay(_) => {{}}
        _ => panic!("turning is not supported"),
    }}
}}"#
        )
    };
    check("Abs", &program("Mode::Stay(1)"), &[]);
    check("Abs", &program("Mode::Turn"), &["turning is not supported"]);
}

#[test]
fn what_the_specification_forbids_in_prose_is_validation() {
    let source = r#"fn op(node: &Node) { assert!(node.has_attr("coefficients")); }"#;
    let keys = "[[override]]\nname = '*'\nhandled = '*'\nnew_domain = 'ai.onnx.ml'";
    assert_eq!(sentences(&row("LinearRegressor", keys, source)), [""; 0]);
    assert_eq!(sentences(&row("SVMRegressor", keys, source)), ["the attribute `coefficients` must be given"]);

    let source = r#"
fn op(node: &Node) {
    if node.inputs[0].rank() == 3 && node.get_attr("num_heads", 0) == 0 { panic!("this is not supported without heads") }
}"#;
    check("RotaryEmbedding", source, &[]);
}

#[test]
fn a_value_counts_from_the_opset_that_brought_it() {
    let program = |opsets: &str| {
        format!(
            r#"fn op(node: &Node) {{ if {opsets} {{ assert!(node.get_attr("mode", "edge") != "wrap") }} }}"#
        )
    };
    check("Pad", &program("node.opset < 19"), &[]);
    check(
        "Pad",
        &program("node.opset < 21"),
        &["`mode` must be `constant`, `edge` or `reflect` (opsets 19-20)"],
    );
}

#[test]
fn an_opaque_check_that_accepts_all_that_is_valid_is_validation() {
    let source = r#"
fn op() { match read() { "nearest" | "linear" => {} other => panic!("unsupported mode {other}") } }"#;
    check("Upsample", source, &[]);
    check("Resize", source, &["unsupported mode (accepted: nearest, linear)"]);

    let source = r#"fn op() { assert!(read() == 2, "only supports 2D tensors"); }"#;
    check("EyeLike", source, &[]);
    check("Abs", source, &["only supports 2D tensors"]);
    check("EyeLike", &source.replace("2D", "square 2D"), &["only supports square 2D tensors"]);
}

#[test]
fn the_values_of_pytorch_count_for_a_converter_from_it() {
    let program = |modes: &str| {
        format!(
            r#"fn op() {{ match read() {{ {modes} => {{}} other => panic!("rounding mode {{other}} is not supported") }} }}"#
        )
    };
    let registry = "models.format = 'torch'\n[[operator]]\nname = 'div'\nhandler = 'op'";
    let count = |modes| matrix(registry, &program(modes)).operators[0].limitations.len();
    assert_eq!(count(r#""floor" | "trunc""#), 0);
    assert_eq!(count(r#""floor""#), 1);
}

#[test]
fn a_demand_that_holds_on_every_way_through_has_no_clauses() {
    let source = r#"
fn op(node: &Node) {
    match (node.get_attr("keepdims", 1), node.get_attr("select_last_index", 0)) {
        (0, 0) | (1, 1) => assert!(node.inputs[0].rank() == 2),
        _ => panic!("this pair of flags is not supported"),
    }
}"#;
    check(
        "ArgMax",
        source,
        &["the input `data` must have 2 dimensions", "this pair of flags is not supported"],
    );
}

#[test]
fn attributes_of_which_one_is_needed_are_listed() {
    let source = r#"fn op(node: &Node) { assert!(node.has_attr("value") || node.has_attr("value_int"), "unsupported value"); }"#;
    check("Constant", source, &["one of the attributes `value` and `value_int` must be given"]);
}

#[test]
fn a_type_that_is_dropped_from_a_message_does_not_make_it_about_all_types() {
    let source = r#"fn op() { assert!(read(), "tensor type {found} cast is not supported"); }"#;
    check("Custom", source, &["tensor type cast is not supported for some types"]);
}

#[test]
fn a_check_that_accepts_every_valid_word_is_validation() {
    let keys = "[[override]]\nname = '*'\nhandled = '*'";
    let by_arms = |arms: &str| {
        format!(
            r#"fn op(node: &Node) {{ match other::word() {{ {arms} => {{}} _ => todo!("unsupported direction") }} }}"#
        )
    };
    assert_eq!(sentences(&row("BitShift", keys, &by_arms(r#""LEFT" | "RIGHT""#))), [""; 0]);
    assert_eq!(sentences(&row("BitShift", keys, &by_arms(r#""LEFT""#))), ["unsupported direction"]);

    let by_words = |text: &str| format!("fn op(node: &Node) {{ if other::is_odd() {{ todo!({text:?}) }} }}");
    assert_eq!(sentences(&row("BitShift", keys, &by_words("only LEFT and RIGHT are supported"))), [""; 0]);
    for limit in ["only LEFT is supported, RIGHT is not", "only scalars are supported for LEFT and RIGHT"] {
        assert_eq!(sentences(&row("BitShift", keys, &by_words(limit))), [limit]);
    }

    assert_eq!(sentences(&row("Gemm", keys, &by_words("only 2D inputs are supported"))), [""; 0]);
    assert_eq!(sentences(&row("Gather", keys, &by_words("indices must be int32 or int64"))), [""; 0]);
    for limit in ["indices must be int64", "indices must be constant int32 or int64"] {
        assert_eq!(sentences(&row("Gather", keys, &by_words(limit))), [limit]);
    }
    assert_eq!(sentences(&row("Relu", keys, &by_arms(r#""NCHW" | "NHWC""#))), [""; 0]);

    let limit = "only constant 2D weights are supported";
    assert_eq!(sentences(&row("Gemm", keys, &by_words(limit))), [limit]);
}

#[test]
fn a_rank_that_follows_from_a_checked_one_is_no_further_limit() {
    let keys = "[[override]]\nname = '*'\nhandled = '*'";
    let weights = "assert!(node.inputs[1].rank() == 4);";
    let both = format!("fn op(node: &Node) {{ assert!(node.inputs[0].rank() == 4); {weights} }}");
    assert_eq!(sentences(&row("Conv", keys, &both)), ["the input `X` must have 4 dimensions"]);

    let alone = format!("fn op(node: &Node) {{ {weights} }}");
    assert_eq!(sentences(&row("Conv", keys, &alone)), ["the input `W` must have 4 dimensions"]);
}

#[test]
fn a_sentence_reads_whole_without_its_placeholders() {
    for (text, expected) in [
        (
            "convolution for {rank}d is not implemented",
            "convolution for some numbers of dimensions is not implemented",
        ),
        ("Resize does not support mode {mode}", "Resize does not support some values of mode"),
        (
            "gather is not supported for input of rank {rank}",
            "gather is not supported for input of some ranks",
        ),
        ("only strings are supported not {kind}.", "only strings are supported"),
        ("not implemented for Matern(nu={nu}, ...)", "not implemented for Matern with some values of nu"),
        ("loss: smoothing={value} not supported", "loss: some values of smoothing are not supported"),
        ("flip on dynamic axis {axis} not yet supported", "flip on dynamic axis not yet supported"),
        ("we do not support {name} kernel for PCA", "we do not support some kernels for PCA"),
        ("only vectors are supported; got a.rank={a}, b.rank={b}", "only vectors are supported"),
        ("unsupported type {kind} for minimum", "some types are not supported for minimum"),
        ("scan is not supported in opset < {least}", "scan is not supported in some opsets"),
        ("only bytes are allowed. Got ({low}, {high})", "only bytes are allowed."),
        ("{name} is not supported", "some values are not supported"),
        ("{dt} is not a number", "the data type must be a number"),
        ("Relu does not support {out_dt} (in place)", "Relu does not support some types"),
        ("the volume {before} should be equal to {after}", "the volume should be equal to another"),
        ("unsupported operator: Conv{rank}D", "unsupported operator: Conv with some numbers of dimensions"),
        ("unsupported pooling op {name}", "unsupported pooling op, in some cases"),
        ("unsupported op: Einsum({equation})", "unsupported op: Einsum, in some cases"),
        ("no kernel is implemented for {dtype} yet", "no kernel is implemented for some types yet"),
        ("matmul not implemented for ndim {a} and {b}", "matmul not implemented for some values of ndim"),
        (
            "SVM: {count} classes exceed the supported maximum",
            "SVM: the number of classes exceeds the supported maximum",
        ),
    ] {
        let source = format!("fn op(node: &Node) {{ if other::is_odd() {{ todo!({text:?}) }} }}");
        assert_eq!(sentences(&row("Relu", "", &source)), [expected]);
    }
}

#[test]
fn an_opaque_check_of_a_common_helper_is_shared_whatever_its_callers_fill_in() {
    let arms: Vec<_> = (0..20).map(|number| format!("\"Op{number}\" => convert({}),", number % 4)).collect();
    let source = format!(
        r#"fn run(node: &Node) {{ match node.op_type {{ {} "Other" => {{}} }} }}
        fn convert(code: u8) {{ assert!(other::knows(code), "unsupported code {{code}}") }}"#,
        arms.concat()
    );
    let matrix = matrix(MATCH, &source);
    assert!(matrix.operators.iter().all(|row| row.limitations.is_empty()));
    assert_eq!(matrix.shared.len(), 4);
}

#[test]
fn an_extension_may_require_its_attributes_and_their_usual_words() {
    let source = r#"
fn op(node: &Node) {
    assert!(node.has_attr("alpha"), "only nodes with alpha are supported");
    assert!(matches!(node.get_attr("direction", "forward"), "forward" | "reverse" | "bidirectional"), "unsupported direction");
    assert!(node.get_attr("bits", 4) == 4, "only 4 bits are supported");
}"#;
    assert_eq!(sentences(&row("FusedRnn", "extensions = 'FusedRnn'", source)), ["only 4 bits are supported"]);
}

#[test]
fn a_type_is_not_offered_where_another_check_refuses_it() {
    let source = r"
enum DataType { F32, F16, BF16 }
fn op(node: &Node) {
    if node.inputs[0].dtype() != DataType::BF16 {
        assert!(node.inputs[1].dtype() != DataType::BF16);
        assert!(matches!(node.inputs[1].dtype(), DataType::F32 | DataType::BF16));
    }
}";
    let row = row("Pow", "[wording]\nlimitation = '.'", source);
    assert_eq!(
        sentences(&row)[1],
        "the input `Y` must be float32 when the input `X` is float32, float64, float16, int32 or int64"
    );
}
