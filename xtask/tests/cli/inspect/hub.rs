//! `inspect hf:OWNER/NAME`, with a hub on loopback.

use serde_json::json;

use super::with_corpus;
use crate::server::Server;
use crate::{Project, Run};

const WEIGHTS: usize = 4 << 20;

struct Setup {
    project: Project,
    hub: Server,
}

impl Setup {
    /// The hub has the model `a/b`, at the revisions `main` and `v1`.
    fn new() -> Self {
        let project = with_corpus();
        let hub = Server::start();
        let local = |name: &str| std::fs::read(project.root.join(name)).unwrap();

        let header =
            json!({ "w": { "dtype": "U8", "shape": [WEIGHTS], "data_offsets": [0, WEIGHTS] } }).to_string();
        let weights = [&(header.len() as u64).to_le_bytes(), header.as_bytes(), &vec![0; WEIGHTS]].concat();
        let files = [
            ("config.json", br#"{"model_type": "bert"}"#.to_vec()),
            ("cut/short/model.gguf", local("damaged/truncated.gguf")),
            ("model.safetensors", weights),
            ("onnx/model.onnx", local("onnx/plain.onnx")),
        ];

        let commit = "1".repeat(40);
        for revision in ["main", "v1"] {
            hub.serve(&format!("/api/models/a/b/revision/{revision}"), &json!({ "sha": commit }).to_string());
        }
        let mut entries = Vec::new();
        for (path, content) in &files {
            entries.push(json!({ "type": "file", "path": path, "size": content.len() }));
            hub.serve_file(&format!("/a/b/resolve/{commit}/{path}"), content);
        }
        hub.serve(&format!("/api/models/a/b/tree/{commit}?recursive=true"), &json!(entries).to_string());
        Self { project, hub }
    }

    fn run(&self, arguments: &str) -> Run {
        Run::of(self.project.command(arguments).env("HF_ENDPOINT", &self.hub.url))
    }
}

#[test]
fn only_the_header_of_weights_is_fetched() {
    let setup = Setup::new();
    for name in ["hf:a/b", "hf:a/b/model.safetensors", "hf:a/b@v1/model.safetensors"] {
        let report = setup.run(&format!("inspect --json {name}")).json();
        assert_eq!([&report["path"], &report["parameters"]], [&json!(name), &json!(WEIGHTS)]);
        assert!(setup.hub.bytes_of_files() < WEIGHTS / 32);
    }
}

#[test]
fn a_graph_is_downloaded_once_and_only_for_a_verdict() {
    let setup = Setup::new();
    setup.project.write("a.toml", "[[operator]]\nname = 'Gemm'");
    let downloads = || setup.hub.requests().iter().filter(|request| request.contains("model.onnx")).count();

    setup.run("inspect hf:a/b").exits(0);
    assert_eq!(downloads(), 0);
    for (name, expected) in [("hf:a/b", 1), ("hf:a/b/onnx/model.onnx", 0)] {
        setup.run(&format!("inspect {name} --against a.toml")).exits(1).prints(&["Relu ×1, Softmax ×1"]);
        assert_eq!(downloads(), expected);
    }
}

#[test]
fn what_is_wrong_with_a_name_or_a_file_is_said() {
    let setup = Setup::new();
    for (name, part) in [
        ("hf:a", "write hf:OWNER/NAME"),
        ("hf:a/c", "hf:a/c"),
        ("hf:a/b/model.safetensor", "`model.safetensors`"),
        ("hf:a/b/cut", "name one, such as `hf:a/b/cut/short/model.gguf`"),
        ("hf:a/b/cut/short/model.gguf", "it lacks 3162 of its 7904 bytes"),
    ] {
        setup.run(&format!("inspect {name}")).exits(2).says(&[part]);
    }
}
