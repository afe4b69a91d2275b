//! Verdicts from a runtime's source.

use std::fmt::Write;
use std::fs;

use opsheet_models::{inspect_bytes, network_of_bytes};
use opsheet_ops::{Options, Registry};
use opsheet_verdict::{Judge, Outcome, Verdict, infer};

use crate::notation::model;

/// A runtime with some arms in its `match`, and with other items. Its limits have been stored, as the cache stores them.
pub(crate) fn runtime(keys: &str, arms: &str, items: &str) -> Judge {
    let folder = tempfile::tempdir().unwrap();
    let registry = format!("standard = 'onnx'\n{keys}\n[[rule]]\nmatch = 'node.op_type'\nfunction = 'run'");
    let source = format!("fn run(node: &Node) {{ match node.op_type {{\n{arms}\n}} }}\n{items}");
    fs::create_dir(folder.path().join("src")).unwrap();
    fs::write(folder.path().join("ops.toml"), registry).unwrap();
    fs::write(folder.path().join("src/lib.rs"), source).unwrap();

    let limits = Registry::read(folder.path().join("ops.toml")).unwrap().limits(&Options::default()).unwrap();
    Judge::new("tiny".into(), serde_json::from_str(&serde_json::to_string(&limits).unwrap()).unwrap())
}

pub(crate) fn verdict(runtime: &Judge, text: &str) -> Verdict {
    let bytes = model(text);
    let network = network_of_bytes(&bytes).unwrap();
    runtime.judge(&inspect_bytes(&bytes).unwrap().graph.unwrap(), &infer(&network).unwrap())
}

/// Compares each model's findings, as their kinds with what the node has or what they depend on.
#[track_caller]
fn check(runtime: &Judge, start: &str, cases: &[(&str, &str)]) {
    for (rest, expected) in cases {
        let verdict = verdict(runtime, &format!("{start}\n{rest}"));
        let mut text = String::new();
        for (kind, findings) in
            [("refused", &verdict.refused), ("unchecked", &verdict.unchecked), ("ignored", &verdict.ignored)]
        {
            for finding in findings {
                let depends_on = Vec::from_iter(finding.depends_on.clone()).join(", ");
                let details = [depends_on.as_str(), finding.found.as_deref().unwrap_or(&finding.reason)];
                write!(text, "{kind}: {}; ", details.iter().find(|detail| !detail.is_empty()).unwrap())
                    .unwrap();
            }
        }
        assert_eq!(text.trim_end_matches("; "), *expected, "{rest}");
        assert_eq!(verdict.outcome == Outcome::Accepted, expected.is_empty());
        assert_eq!(verdict.outcome == Outcome::Refused, expected.starts_with("refused"));
    }
}

#[test]
fn a_refusal_has_the_node_its_value_the_limit_and_the_place() {
    let runtime = runtime("", r#""Mod" => assert!(node.get_attr("fmod", 0) == 0),"#, "");
    let verdict = verdict(&runtime, "input x int32[2]\na = Mod x x\nb = Mod a x fmod=1\nc = Mod b x fmod=1");
    let expected = serde_json::json!([{
        "operator": "Mod", "node": "b", "count": 2, "reason": "`fmod` must be 0", "found": "`fmod` is 1",
        "file": "src/lib.rs", "line": 2,
    }]);
    assert_eq!(serde_json::to_value(verdict.refused).unwrap(), expected);
}

#[test]
fn an_attribute_is_tested_by_its_value_or_its_items() {
    let arms = r#"
        "LeakyRelu" => assert!(node.get_attr("alpha", 0.01) == 0.01),
        "Transpose" => assert!(node.attrs["perm"][0] == 0),"#;
    let cases = [
        ("y = LeakyRelu x", ""),
        ("y = LeakyRelu x alpha=0.01", ""),
        ("y = LeakyRelu x alpha=0.2", "refused: `alpha` is 0.2"),
        ("y = Transpose x perm=[0,2,1]", ""),
        ("y = Transpose x perm=[2,0,1]", "refused: `perm` is [2, 0, 1]"),
    ];
    check(&runtime("", arms, ""), "input x float32[1,2,3]", &cases);
}

#[test]
fn a_rank_is_inferred_or_else_left_unchecked() {
    let arms =
        r#""Relu" => assert!(node.inputs[0].rank() == 2), "Unsqueeze" | "Squeeze" => kernels::run(node),"#;
    let cases = [
        ("y = Relu x", ""),
        ("t = Unsqueeze x axes\ny = Relu t", "refused: the input `X` has 3 dimensions"),
        ("t = Squeeze x\ny = Relu t", "unchecked: the rank of the input `X`"),
    ];
    check(&runtime("", arms, ""), "input x float32[N,3]\nintegers axes 0", &cases);
}

#[test]
fn a_type_is_refused_by_an_operator_or_by_the_loader() {
    let arms = r#""Cast" => kernels::run(node), "Abs" => assert!(node.inputs[0].dtype() == DataType::F32),"#;
    let items = r#"enum DataType { F32, I32, I64 }
        fn load(tensor: &Tensor) {
            match tensor.dtype() { DataType::F32 | DataType::I64 => {} _ => panic!("unsupported type") }
        }"#;
    let cases = [
        ("y = Abs x", ""),
        ("t = Cast x to=7\ny = Abs t", "refused: the input `X` is of type int64"),
        ("y = Cast x to=11", "refused: the output is of type float64"),
        ("weight w int32[2]\ny = Cast w to=1", ""),
        ("input z int32[2]\ny = Cast z to=1", "refused: the input is of type int32"),
    ];
    check(
        &runtime("[types]\nreader = 'load'\nconstants = 'int32'", arms, items),
        "input x float32[2]",
        &cases,
    );
}

#[test]
fn what_is_a_constant_depends_on_what_the_runtime_folds() {
    let arms = r#""Reshape" => assert!(node.inputs[1].is_const()), "Constant" | "Abs" | "Shape" => kernels::run(node),"#;
    let refused = "refused: the input `shape` isn't a constant";
    let unchecked = "unchecked: whether the runtime takes the input `shape` for a constant";

    for (keys, computed, of_shape) in [
        ("", unchecked, unchecked),
        ("models.folds = 'nothing'", refused, refused),
        ("models.folds = 'constants'", "", refused),
        ("models.folds = 'shapes'", "", ""),
    ] {
        let cases = [
            ("y = Reshape x stored", ""),
            ("s = Constant value_ints=[6]\ny = Reshape x s", ""),
            ("s = Abs stored\ny = Reshape x s", computed),
            ("s = Shape x\ny = Reshape x s", of_shape),
            ("input s int64[1]\ny = Reshape x s", refused),
        ];
        check(&runtime(keys, arms, ""), "input x float32[2,3]\nintegers stored 6", &cases);
    }
}

#[test]
fn an_opaque_test_never_refuses_and_is_dropped_where_the_rest_fails() {
    let arms = r#""Mod" => if node.get_attr("fmod", 0) == 1 {
        if device::is_slow() { panic!("fmod isn't supported") }
    },"#;
    let cases =
        [("y = Mod x x", ""), ("y = Mod x x fmod=1", "unchecked: the runtime's test `device::is_slow()`")];
    check(&runtime("", arms, ""), "input x int32[2]", &cases);
}

#[test]
fn what_the_runtime_ignores_counts_only_where_the_model_sets_it() {
    let arms = r#"
        "ArgMax" => kernels::arg_max(&node.inputs[0], node.get_attr("axis", 0), node.get_attr("keepdims", 1)),
        "Clip" => kernels::clip(&node.inputs[0], node.inputs.get(1)),"#;
    let cases = [
        ("y = ArgMax x select_last_index=0", ""),
        ("y = ArgMax x select_last_index=1", "ignored: `select_last_index` is 1"),
        ("y = Clip x bound _", ""),
        ("y = Clip x _ bound", "ignored: the input `max` is given"),
    ];
    check(&runtime("", arms, ""), "input x float32[2]\nweight bound float32[]", &cases);
}

#[test]
fn a_limit_in_a_branch_or_a_function_is_found() {
    let runtime =
        runtime("", r#""Mod" => assert!(node.get_attr("fmod", 0) == 0), "If" => kernels::run(node),"#, "");
    let start = "input x int32[2]\ninput c bool[]
        graph branch\n t = Mod x x fmod=1\n output t\n end
        function Rest\n input a\n b = Mod a a fmod=$kind\n output b\n end";
    let cases = [
        (
            "y = If c then_branch=@branch else_branch=@branch",
            "unchecked: whether its branch of an If is taken",
        ),
        ("y = local::Rest x", "unchecked: whether the runtime inlines them"),
        ("y = local::Rest x kind=1", "refused: `fmod` is 1; unchecked: whether the runtime inlines them"),
    ];
    check(&runtime, start, &cases);
}

#[test]
fn an_opset_outside_the_range_comes_with_one_that_fits_every_operator() {
    let arms = r#""Relu" => assert!(node.opset >= 13), "Abs" => assert!(node.opset <= 17),"#;
    let verdict = verdict(&runtime("", arms, ""), "opset 11\ninput x float32[2]\nt = Relu x\ny = Abs t");
    let [refusal] = &verdict.refused[..] else { panic!("{verdict:?}") };
    assert_eq!(refusal.reason, "the runtime has this operator only for opsets 13+");
    assert_eq!(refusal.remedy.as_deref(), Some("export the model with opset 13-17"));
}

#[test]
fn a_cargo_feature_is_a_doubt_with_its_remedy() {
    let runtime = runtime("", r#"#[cfg(feature = "fft")] "DFT" => kernels::run(node),"#, "");
    let verdict = verdict(&runtime, "input x float32[1,8,1]\ny = DFT x");
    assert_eq!(verdict.outcome, Outcome::Unsure);
    assert_eq!(verdict.unchecked[0].remedy.as_deref(), Some("build the runtime with `fft`"));
}

#[test]
fn two_items_of_a_list_are_compared_with_each_other() {
    let arms =
        r#""MaxPool" => { assert!(node.attrs["pads"][0] == node.attrs["pads"][1]); kernels::run(node) }"#;
    let cases = [("y = MaxPool x pads=[2,2]", ""), ("y = MaxPool x pads=[0,1]", "refused: `pads` is [0, 1]")];
    check(&runtime("", arms, ""), "input x float32[1,1,8]", &cases);
}

#[test]
fn an_input_that_the_loader_may_add_is_never_missed() {
    let arms = r#""Unsqueeze" => {
        if let Some(axes) = node.attrs.get("axes") { node.promote(1, axes); }
        assert!(node.inputs.len() == 2, "only axes as an input are supported");
    }"#;
    let runtime = runtime("accessors.adds_inputs = '.promote'", arms, "");
    assert_eq!(verdict(&runtime, "opset 11\ninput x float32[2]\ny = Unsqueeze x axes=[0]").refused, []);
}

#[test]
fn a_note_names_a_value_that_is_ignored() {
    let keys = "[[note]]\noperators = 'Pad'\nfile = 'src/lib.rs'\nsource = 'Pad'\ntext = 'the mode `wrap` is taken for `edge`'\nignored = { mode = 'wrap' }";
    let cases = [("y = Pad x pads mode=edge", ""), ("y = Pad x pads mode=wrap", "ignored: `mode` is `wrap`")];
    check(
        &runtime(keys, r#""Pad" => kernels::run(node),"#, ""),
        "input x float32[2]\nintegers pads 1 1",
        &cases,
    );
}

#[test]
fn a_node_that_may_never_run_is_never_refused() {
    let arms = r#""Mod" => assert!(node.get_attr("fmod", 0) == 0), "If" | "Abs" => kernels::run(node),"#;
    let start = "input x int32[2]\ninput c bool[]\noutput y\nt = Mod x x fmod=1\ngraph uses\n output t\n end";
    let cases = [
        ("y = Abs x", "unchecked: whether the runtime runs a node that no output needs"),
        ("y = If c then_branch=@uses else_branch=@uses", "refused: `fmod` is 1"),
    ];
    check(&runtime("", arms, ""), start, &cases);
}

#[test]
fn an_operator_may_be_missing_in_a_branch_that_the_runtime_skips() {
    let start = "input x float32[2]\ninput c bool[]\ngraph a\n t = Erf x\n output t\n end";
    let branches = "y = If c then_branch=@a else_branch=@a";
    let runtime = |keys| runtime(keys, r#""If" => kernels::run(node),"#, "");
    let refused = "refused: the runtime lacks this operator";

    check(&runtime(""), start, &[(branches, refused)]);
    let cases = [
        (branches, "unchecked: whether its branch of an If is taken"),
        (&format!("{branches}\nz = Erf y"), refused),
    ];
    check(&runtime("models.skips_branches = true"), start, &cases);
}

#[test]
fn a_rank_that_the_file_only_states_is_never_refused() {
    let arms = r#""Relu" => assert!(node.inputs[0].rank() == 2), "Squeeze" | "Abs" => kernels::run(node),"#;
    let cases = [
        ("declare t float32[3,3]", ""),
        ("declare t float32[3]", "unchecked: whether the shape that the file states is right"),
    ];
    check(&runtime("", arms, ""), "input x float32[N,3]\nt = Squeeze x\nu = Abs t\ny = Relu u", &cases);
}

#[test]
fn the_default_of_a_list_is_empty() {
    let arms = r#""MaxPool" => {
        let strides = node.attrs.get("strides").unwrap_or_default();
        assert!(strides.len() == node.inputs[0].rank() - 2);
        kernels::run(node)
    }"#;
    let refused = "refused: `strides` is not set";
    check(
        &runtime("", arms, ""),
        "input x float32[1,1,8]",
        &[("y = MaxPool x strides=[1]", ""), ("y = MaxPool x", refused)],
    );
}

#[test]
fn what_a_loader_may_tidy_away_is_never_refused() {
    let arms = r#"
        "MaxPool" => { assert!(node.outputs.get(1).is_none()); kernels::run(node) }
        "Squeeze" => { assert!(node.inputs.len() == 1); kernels::run(node) }"#;
    let cases = [
        ("y,i = MaxPool x\noutput i", "refused: the output `Indices` is given"),
        ("y,i = MaxPool x", "unchecked: whether the runtime drops the output `Indices` if nothing uses it"),
        ("y = Squeeze x _", "unchecked: whether the runtime counts an input that is left out"),
    ];
    check(&runtime("", arms, ""), "input x float32[1,1,8]\noutput y", &cases);
}

#[test]
fn a_check_of_an_input_that_is_newer_than_the_opset_keeps_its_opsets() {
    let arms = r#""Resize" => {
        let scales = if node.opset == 10 { node.inputs.get(1) } else { node.inputs.get(2) };
        assert!(scales.is_some_and(|scales| scales.is_const()));
        kernels::run(node)
    }"#;
    let cases = [("opset 10\ny = Resize x scales", ""), ("opset 13\ny = Resize x _ scales", "")];
    check(&runtime("", arms, ""), "input x float32[1,1,8]\nweight scales float32[3]", &cases);
}

#[test]
fn a_registry_says_whether_local_functions_run() {
    let start = "input x float32[2]\nfunction F\n input a\n b = Abs a\n output b\n end";
    for (key, expected) in [("true", ""), ("false", "refused: the model calls 1 local function")] {
        let runtime =
            runtime(&format!("models.local_functions = {key}"), r#""Abs" => kernels::run(node),"#, "");
        check(&runtime, start, &[("y = local::F x", expected)]);
    }
}

#[test]
fn an_attribute_is_followed_through_a_search_and_a_conversion() {
    let arms = r#""Mod" => {
        let Some(found) = node.attribute.iter().find(|attribute| attribute.name == "fmod") else { todo!() };
        let kind: u8 = found.i.unwrap_or_default().try_into().map_err(|_| "too large")?;
        assert!(kind == 1);
    }"#;
    let cases = [
        ("y = Mod x x fmod=1", ""),
        ("y = Mod x x fmod=0", "refused: `fmod` is 0"),
        ("y = Mod x x", "refused: `fmod` is not set"),
    ];
    check(&runtime("", arms, ""), "input x int32[2]", &cases);
}

#[test]
fn a_provider_leaves_what_it_refuses_to_the_cpu() {
    let keys = "[models]\nfalls_back = true\nfolds = 'shapes'\nremoves = 'Identity'";
    let runtime =
        runtime(keys, r#""Add" | "Relu" | "If" => {} "Mod" => assert!(node.get_attr("fmod", 0) == 0),"#, "");
    // Each with its nodes, those on the CPU, and its partitions.
    let cases = [
        ("a = Relu x\ny = Add a x", Outcome::Accepted, [2, 0, 1]),
        ("a = Relu x\nb = Mod a x fmod=1\nc = Mod b x\ny = Relu c", Outcome::Partial, [4, 1, 2]),
        ("a = Relu x\nb = Tanh x\ny = Add a b", Outcome::Partial, [3, 1, 1]),
        ("a = Relu x\nb = Tanh a\nc = Relu x\nd = Tanh c\ny = Add b d", Outcome::Partial, [5, 2, 2]),
        ("a = Tanh w\ny = Add a x", Outcome::Accepted, [1, 0, 1]),
        ("a = Relu x\nb = Tanh a\nc = Identity b\ny = Relu c", Outcome::Partial, [3, 1, 2]),
        ("y = Tanh x", Outcome::Refused, [1, 1, 0]),
        (
            "function F\ninput p\nq = Tanh p\noutput q\nend\na = Relu x\nb = local::F a\ny = Relu b",
            Outcome::Partial,
            [3, 1, 2],
        ),
    ];
    for (nodes, outcome, expected) in cases {
        let verdict =
            verdict(&runtime, &format!("input x float32[2]\nweight w float32[2]\n{nodes}\noutput y"));
        let fallback = verdict.fallback.unwrap();
        assert_eq!(
            (verdict.outcome, [fallback.nodes, fallback.on_cpu, fallback.partitions]),
            (outcome, expected),
            "{nodes}"
        );
    }
}

#[test]
fn an_operator_without_a_kernel_may_run_as_a_function() {
    let cases = [
        ("y = Constant value_int=1", ""),
        (
            "y = Mish x",
            "unchecked: whether it runs as the function of other operators that the standard defines",
        ),
        ("y = Tanh x", "refused: the runtime lacks this operator"),
    ];
    let runtime = runtime("[models]\nexpands = '*'\nremoves = 'Constant'", r#""Relu" => {}"#, "");
    check(&runtime, "input x float32[2]", &cases);
}

#[test]
fn each_dimension_is_tested_and_symbolic_ones_may_stay_so() {
    let arms = r#""Shape" => {}
        "Relu" => for size in node.inputs[0].shape() { assert!(size <= 8, "not supported") },
        "Reshape" => assert!(node.inputs[1].is_constant()),"#;
    let cases = [
        ("input x float32[2,8]\ny = Relu x", ""),
        ("input x float32[2,9]\ny = Relu x", "refused: axis 1 of the input `X` has the size 9"),
        ("input x float32[N,8]\ny = Relu x", "unchecked: the shape of the input `X`"),
        ("input x float32[2,8]\ns = Shape x\ny = Reshape x s", ""),
        ("input x float32[N,8]\ns = Shape x\ny = Reshape x s", "refused: the input `shape` isn't a constant"),
    ];
    check(&runtime("[models]\nfolds = 'static-shapes'", arms, ""), "", &cases);
}
