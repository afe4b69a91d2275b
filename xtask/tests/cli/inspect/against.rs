//! `inspect --against`.

use serde_json::{Value, json};

use super::{lines, with_corpus};
use crate::{Project, files};

/// It has what `custom_domain.onnx` and `plain.onnx` need, each in another way.
const REGISTRY: &str = r#"
domain = "ai.onnx"
[[operator]]
name = "mat_mul"
[[operator]]
name = "Gelu"
opsets = "7-19"
[[operator]]
name = "Normalizer"
domain = "ai.onnx.ml"
features = "ml"
[[operator]]
name = "Linear"
standard_name = "Gemm"
limitations = "only 2-D"
[[operator]]
name = "Relu"
stub = true
"#;

#[test]
fn against_tells_what_is_missing_from_what_is_only_limited() {
    let project = with_corpus();
    project.write("ops/ops.toml", REGISTRY);
    let found =
        lines(&project.run("inspect --json --against onnx/custom_domain.onnx onnx/plain.onnx").exits(1));
    let vendor = &found[0]["against"][0];
    let plain = &found[1]["against"][0];
    assert_eq!(
        [&found[0]["missing"], &found[1]["missing"]],
        [&json!(["com.microsoft::Gelu"]), &json!(["Relu", "Softmax"])]
    );
    assert_eq!(vendor["outside_opsets"], json!({ "Gelu": { "opset": 20, "supported": "7-19" } }));
    assert_eq!(vendor["features"], json!({ "ai.onnx.ml::Normalizer": ["ml"] }));
    assert_eq!(
        [&plain["stubs"], &plain["limitations"]],
        [&json!(["Relu"]), &json!({ "Gemm": ["only 2-D"] })]
    );
    let found = lines(&project.run("inspect onnx/control_flow.onnx onnx/local_functions.onnx tflite/tiny.tflite --json --against").exits(1));
    assert_eq!(found[0]["missing"], json!(["Add", "Erf", "Identity", "If", "Loop", "Mul"]));
    assert_eq!(found[1]["missing"], json!(["Add", "Mul", "Sigmoid"]));
    assert_eq!(found[2]["missing"], json!(["FULLY_CONNECTED", "GELU", "custom::Blur"]));
}

#[test]
fn several_runtimes_appear_side_by_side() {
    let project = with_corpus();
    project.write("a.toml", REGISTRY).write("b.toml", REGISTRY.replace("domain = \"ai.onnx\"\n", ""));
    let run = project.run("inspect onnx/custom_domain.onnx --against a.toml,b.toml").exits(1);
    run.prints(&[
        "com.microsoft::Gelu     missing      opsets 7-19\n",
        "only the name matched for com.microsoft::Gelu",
    ]);
    project.run("inspect numpy/array.npy --against a.toml").exits(2).says(&["there is no graph"]);
    project.refuses("inspect onnx/plain.onnx --against rtem", &["`rten`"]);
    project.refuses("inspect onnx/plain.onnx --against none.toml", &["none.toml: can't read"]);
    project.refuses("inspect --against a.toml", &["no model to inspect"]);
}

/// A runtime for `plain.onnx` whose Gemm has some code.
fn with_gemm(code: &str) -> Project {
    let project = with_corpus();
    let arms = format!(r#""Gemm" => {code}, "Relu" | "Softmax" => kernels::run(node)"#);
    project.write("ops/ops.toml", format!("standard = 'onnx'\n{}", crate::REGISTRY));
    project.write("src/lib.rs", format!("fn run(node: &Node) {{ match node.op_type {{ {arms} }} }}"));
    project
}

#[test]
fn the_verdict_decides_the_exit_status() {
    let cases: [(_, _, &[&str]); 3] = [
        ("assert!(node.inputs[1].is_const())", [0, 0], &["this project: accepted (no known limit applies)"]),
        (
            r#"if device::is_small() { panic!("small devices aren't supported") }"#,
            [0, 1],
            &["this project: unsure", "depends on: the runtime's test `device::is_small()`"],
        ),
        (
            r#"assert!(node.get_attr("transB", 0) == 1)"#,
            [1, 1],
            &["Gemm: `transB` must be 1", "and 1 more, where `transB` is not set", "source: src/lib.rs:1"],
        ),
    ];
    for (code, [plain, strict], parts) in cases {
        let project = with_gemm(code);
        project.run("inspect onnx/plain.onnx --against").exits(plain).prints(parts);
        project.run("inspect onnx/plain.onnx --strict --against").exits(strict);
    }
}

#[test]
fn a_checkout_replaces_the_source_and_is_read_again_each_time() {
    let project = with_gemm("todo!()");
    let run = |arms: &str| {
        let source =
            format!("fn run(node: &Node) {{ match node.op_type {{ {arms} => kernels::run(node) }} }}");
        project
            .write("fork/src/lib.rs", source)
            .run("inspect onnx/plain.onnx --against ops/ops.toml --source fork")
    };
    run(r#""Gemm" | "Relu" | "Softmax""#).exits(0);
    run(r#""Gemm" | "Relu""#).exits(1).prints(&["Softmax ×1"]);
    project
        .refuses("inspect onnx/plain.onnx --against all --source fork", &["one source is given for several"]);
}

#[test]
fn a_python_converter_gives_the_same_verdict() {
    let project = with_corpus();
    let registry = "standard = 'onnx'\nsource = { path = '..', package = 'converter' }\n[[rule]]\ndecorator = 'register'";
    let source = "def register(name):\n    return lambda f: f\n
@register('Gemm')\ndef gemm(node):\n    assert node.attrs.get('transB', 0) == 1\n    return kernels.run(node)\n
@register('Relu')\n@register('Softmax')\ndef plain(node):\n    return kernels.run(node)\n";
    project.write("ops/ops.toml", registry).write("converter/__init__.py", source);

    let found = lines(&project.run("inspect onnx/plain.onnx --json --against").exits(1));
    let refused = found[0]["against"][0]["refused"].as_array().unwrap();
    assert_eq!(refused.iter().map(|finding| &finding["reason"]).collect::<Vec<_>>(), ["`transB` must be 1"]);
}

#[test]
#[ignore = "it downloads the runtimes"]
fn all_ranks_the_recipes_and_keeps_their_limits() {
    let project = with_corpus();
    let run = || project.run("inspect onnx/control_flow.onnx --json --against all").json();
    let first = run();
    let verdicts: Vec<_> =
        first["against"].as_array().unwrap().iter().map(|entry| &entry["verdict"]).collect();
    assert_eq!(verdicts.len(), 7);
    assert_eq!([verdicts[0], verdicts[6]], ["accepted", "refused"]);

    let cache = project.around.path().join("cache/opsheet/limits");
    let stored = files(&cache);
    assert_eq!(stored.len(), 7);
    assert_eq!(run(), first);

    std::fs::write(cache.join("rten.json"), "[\"cut").unwrap();
    assert_eq!(run(), first);
    assert!(files(&cache) == stored, "a damaged file is written again");
}

#[test]
#[ignore = "it downloads the runtimes"]
fn published_runtimes_differ_in_their_domains() {
    let run = with_corpus()
        .run("inspect onnx/custom_domain.onnx --json --against rten,tract-onnx,burn-onnx@0.22.0")
        .exits(1);
    let missing = lines(&run)[0]["against"]
        .as_array()
        .unwrap()
        .iter()
        .map(|verdict| verdict["missing"].clone())
        .collect::<Value>();
    assert_eq!(
        missing,
        json!([["ai.onnx.ml::Normalizer"], [], ["ai.onnx.ml::Normalizer", "com.microsoft::Gelu"]])
    );
}
