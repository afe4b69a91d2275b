//! `inspect`: several paths, its output, and `--against`.

use std::path::Path;

use serde_json::{Value, json};

use crate::{Project, Run, files};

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

fn with_corpus() -> Project {
    let project = Project::empty();
    for (name, content) in files(&Path::new(env!("CARGO_MANIFEST_DIR")).join("crates/models/tests/corpus")) {
        project.write(name.to_str().unwrap(), content);
    }
    project
}

fn lines(run: &Run) -> Vec<Value> {
    run.stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

#[test]
fn one_bad_file_stops_no_other_and_the_order_is_kept() {
    let run =
        with_corpus().run("inspect --json numpy/array.npy damaged/truncated.gguf nowhere onnx/plain.onnx");
    let found = lines(&run.exits(2).says(&[
        "error: damaged/truncated.gguf: the file is truncated",
        "help: download",
        "nowhere: can't read",
    ]));
    assert_eq!(
        found.iter().map(|line| line["error"].is_string()).collect::<Vec<_>>(),
        [false, true, true, false]
    );
    assert_eq!([&found[3]["path"], &found[3]["extension"]], ["onnx/plain.onnx", "onnx"]);
}

#[test]
fn a_search_finds_models_by_content_and_leaves_other_files_out() {
    let project = with_corpus();
    project
        .write("misnamed/__init__.py", "")
        .write("misnamed/.cache/a.onnx", "")
        .write("misnamed/page", "<html>");
    project.write("misnamed/cut", &files(&project.root.join("damaged"))[Path::new("truncated.gguf")]);
    let run = project
        .run("inspect -r misnamed lora/peft --json")
        .exits(2)
        .says(&["5 sound, 1 damaged; 3 files of other kinds"]);
    let paths: Vec<_> =
        lines(&run).iter().map(|line| line["path"].as_str().unwrap().replace('\\', "/")).collect();
    let expected = "misnamed/cut misnamed/no_extension misnamed/safetensors.ckpt misnamed/torch.safetensors lora/peft lora/peft/adapter_model.safetensors";
    assert_eq!(paths.join(" "), expected);
}

#[test]
fn the_text_says_what_it_is_and_why() {
    let run = with_corpus()
        .run("inspect lora/kohya_sdxl.safetensors torch/training.ckpt onnx/plain.onnx --tensors")
        .exits(0);
    run.prints(&[
        "adapter      lora in the kohya layout, rank 2, likely for SDXL\n",
        "the base model by cross-attention's input width of 2048",
        "can run code: argparse.Namespace",
        "inputs       x: float32[N, 16]\n",
        "operators    Gemm ×2, Relu ×1, Softmax ×1\n",
        "  float32  [16, 32]  w1\n",
    ]);
}

#[test]
fn a_files_text_puts_no_control_codes_on_the_terminal() {
    let (project, evil) = (Project::empty(), "\u{1b}]0;x\u{7}\u{9b}\u{202e}\r");
    let header = json!({ "__metadata__": { evil: evil }, evil: { "dtype": "U8", "shape": [0], "data_offsets": [0, 0] } }).to_string();
    project.write("a", [&(header.len() as u64).to_le_bytes(), header.as_bytes()].concat());
    project
        .write("b", [b"\x80\x02c", evil.as_bytes(), b"\nx\n."].concat())
        .write("c", format!("<html><title>{evil}x</title>"));
    for flags in ["", "--tensors", "--tensors --json"] {
        let run = project.run(&format!("inspect a b c {flags}")).exits(2).prints(&["]0;x"]);
        assert!(!(run.stdout + &run.stderr).contains(['\u{1b}', '\u{7}', '\u{9b}', '\u{202e}', '\r']));
    }
}

#[test]
fn against_tells_what_is_missing_from_what_is_only_limited() {
    let project = with_corpus();
    project.write("ops/ops.toml", REGISTRY);
    let found =
        lines(&project.run("inspect --json --against onnx/custom_domain.onnx onnx/plain.onnx").exits(1));
    let [vendor, plain] = [0, 1].map(|at| &found[at]["against"][0]);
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
fn several_runtimes_stand_side_by_side_and_nothing_is_promised() {
    let project = with_corpus();
    project.write("a.toml", REGISTRY).write("b.toml", REGISTRY.replace("domain = \"ai.onnx\"\n", ""));
    let run = project.run("inspect onnx/custom_domain.onnx --against a.toml,b.toml").exits(1);
    run.prints(&[
        "com.microsoft::Gelu     MISSING      opsets 7-19\n",
        "only the name matched for com.microsoft::Gelu",
    ]);
    project
        .run("inspect onnx/custom_domain.onnx --against b.toml")
        .exits(0)
        .prints(&["no promise that the model runs"]);
    project.run("inspect onnx/custom_domain.onnx --against b.toml --strict").exits(1);
    project.run("inspect numpy/array.npy --against a.toml").exits(2).says(&["there is no graph"]);
    project.refuses("inspect onnx/plain.onnx --against rtem", &["`rten`"]);
    project.refuses("inspect onnx/plain.onnx --against none.toml", &["none.toml: can't read"]);
    project.refuses("inspect --against a.toml", &["no model to inspect"]);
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
