//! `inspect`: several paths, and its output.

mod against;
mod hub;

use std::path::Path;

use serde_json::{Value, json};

use crate::{Project, Run, files};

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
        "the base model by layers such as `lora_unet_input_blocks_4_1_transformer_blocks_1_attn2_to_k",
        "can run code: argparse.Namespace",
        "inputs       x: float32[N, 16]\n",
        "operators    Gemm ×2, Relu ×1, Softmax ×1\n",
        "  float32  [16, 32]  w1\n",
    ]);
}

#[test]
fn a_files_text_puts_no_control_codes_on_the_terminal() {
    let project = Project::empty();
    let evil = "\u{1b}]0;x\u{7}\u{9b}\u{202e}\r";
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
