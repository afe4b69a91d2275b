//! Models of several files.

use std::fs;
use std::path::PathBuf;

use opsheet_models::{inspect, inspect_bytes, is_damage, search};
use serde_json::json;
use tempfile::TempDir;

use crate::build::{external, field, gguf, number, onnx, safetensors};
use crate::{bytes, json, refused};

const CONFIG: &[u8] = br#"{"model_type": "bert"}"#;

/// The folder `model`, with some files, in one that is removed when dropped.
pub(crate) fn folder(files: &[(&str, &[u8])]) -> (TempDir, PathBuf) {
    let around = tempfile::tempdir().unwrap();
    let model = around.path().join("model");
    for (name, content) in files {
        fs::create_dir_all(model.join(name).parent().unwrap()).unwrap();
        fs::write(model.join(name), content).unwrap();
    }
    (around, model)
}

fn index(shard: &str) -> Vec<u8> {
    json!({ "weight_map": { "w": shard } }).to_string().into_bytes()
}

#[test]
fn a_missing_or_damaged_part_is_named() {
    let shard = safetensors(&[("w", &[4])]);
    let pointer = bytes("damaged/lfs_pointer.safetensors");
    let split = gguf(0, 1, &[&11_u64.to_le_bytes(), b"split.count\x02\0\0\0\x02\0"]);
    let check =
        |files: &[(&str, &[u8])], name: &str, part: &str| refused(inspect(&folder(files).1.join(name)), part);
    check(&[("i.json", &index("a"))], "i.json", "the shard `a` is missing");
    check(
        &[("m.safetensors.index.json", &index("a")), ("config.json", CONFIG)],
        "",
        "the shard `a` is missing",
    );
    check(
        &[("i.json", &index("a")), ("a", &shard[..shard.len() - 1])],
        "i.json",
        "in `a`: the file is truncated",
    );
    check(&[("i.json", &index("a")), ("a", &safetensors(&[]))], "i.json", "the shards lack 1 tensor");
    check(&[("i.json", &index("i.json"))], "i.json", "where a shard should be");
    check(&[("m-00001-of-00002.safetensors", &shard)], "", "`m-00002-of-00002.safetensors` is missing");
    check(
        &[("m-00002-of-00002.gguf", &split)],
        "m-00002-of-00002.gguf",
        "`m-00001-of-00002.gguf` is missing",
    );
    check(
        &[("config.json", CONFIG), ("model.safetensors", &pointer)],
        "",
        "in `model.safetensors`: this is a Git LFS pointer",
    );
    check(&[("config.json", b"{")], "", "in `config.json`: the file is damaged: it isn't valid JSON");
    check(&[("m", &external("w.bin"))], "m", "the external data file `w.bin` is missing");
    check(&[("m", &external("w.bin")), ("w.bin", b"123")], "m", "it lacks 5 of its 8 bytes");
    check(&[("m", &external("w.bin")), ("w.bin", &pointer)], "m", "in `w.bin`: this is a Git LFS pointer");
    check(
        &[("config.json", CONFIG), ("m.safetensors", &[0xA7; 64])],
        "",
        "it isn't in the safetensors format",
    );
    check(&[("m.pt", &[0; 64])], "m.pt", "nothing but zeros");
}

#[test]
fn a_folder_counts_its_weights_in_one_format() {
    let weights = safetensors(&[("w", &[4])]);
    let torch = bytes("torch/state_dict.pt");
    let onnx = external("w.bin");
    let counted = |files: &[(&str, &[u8])]| {
        json(inspect(&folder(&[files, &[("config.json", CONFIG)]].concat()).1))["files"].clone()
    };
    let others: [(&str, &[u8]); 3] =
        [("pytorch_model.bin", &torch), ("training_args.bin", &torch), ("onnx/model.onnx", &onnx)];
    assert_eq!(counted(&others), json!(["pytorch_model.bin"]));
    assert_eq!(
        counted(&[&others[..], &[("model.safetensors", &weights)]].concat()),
        json!(["model.safetensors"])
    );
    assert_eq!(counted(&[("model.onnx", &onnx), ("w.bin", b"12345678")]), json!(["model.onnx", "w.bin"]));
}

#[test]
fn a_path_in_a_file_never_leads_outside_its_folder() {
    let weights = safetensors(&[("w", &[4])]);
    let (around, model) = folder(&[("../secret", &weights), ("sub/x", b"")]);
    #[cfg(unix)]
    std::os::unix::fs::symlink("../secret", model.join("link")).unwrap();
    let absolute = around.path().join("secret");
    let mut names = vec!["../secret", "sub/../../secret", "..\\secret", absolute.to_str().unwrap()];
    if cfg!(unix) {
        names.push("link");
    }
    for name in names {
        for content in [index(name), external(name)] {
            fs::write(model.join("m"), content).unwrap();
            refused(inspect(&model.join("m")), "outside its folder");
        }
    }
}

#[cfg(unix)]
#[test]
fn the_links_of_hugging_faces_cache_are_followed_and_pipes_are_not_opened() {
    let (_around, model) = folder(&[
        ("../blobs/1", &index("a.safetensors")),
        ("../blobs/2", &safetensors(&[("w", &[4])])),
        ("m", &external("pipe")),
    ]);
    for (blob, name) in [("1", "model.safetensors.index.json"), ("2", "a.safetensors")] {
        std::os::unix::fs::symlink(format!("../blobs/{blob}"), model.join(name)).unwrap();
    }
    assert_eq!(json(inspect(&model))["parameters"], 4);
    assert!(
        std::process::Command::new("mkfifo")
            .args(["pipe", "config.json"])
            .current_dir(&model)
            .status()
            .unwrap()
            .success()
    );
    for name in ["pipe", "m", "", "/dev/zero"] {
        refused(inspect(&model.join(name)), "isn't a regular file");
    }
}

#[test]
fn the_files_of_a_model_share_one_budget() {
    // Its metadata is one text of 64 KiB, recalled under one key until nearly all of a file's budget is gone.
    let text = [b"X\0\0\x01\0".as_slice(), &vec![b'x'; 1 << 16], b"q\0"].concat();
    let pickle = [b"\x80\x02".as_slice(), &text, b"}(", &b"K\0h\0".repeat(3500), b"u."].concat();
    let names = ["1.pt", "2.pt", "3.pt", "4.pt", "5.pt"].map(|name| (name, &pickle[..]));
    assert_eq!(json(inspect(&folder(&names[..4]).1))["files"], json!(["1.pt", "2.pt", "3.pt", "4.pt"]));
    refused(inspect(&folder(&names).1), "past the limit of 1 GiB");
    let config = format!("[{}0]", "[0],".repeat(2_100_000));
    refused(inspect(&folder(&[("config.json", config.as_bytes())]).1), "past the limit of 256 MiB");
    let far = index(&"a/".repeat(70_000));
    refused(inspect(&folder(&[("i.json", &far)]).1.join("i.json")), "past the limit of 256 MiB");
}

#[test]
fn external_data_counts_once_however_it_is_named() {
    let twice = [external("w"), external("./w")].concat();
    let report = json(inspect(&folder(&[("m", &twice), ("w", b"12345678")]).1.join("m")));
    assert_eq!((&report["size"], &report["files"]), (&json!(twice.len() + 8), &json!(["./w"])));
}

#[cfg(unix)]
#[test]
fn a_search_follows_no_link_to_a_folder_but_the_one_that_it_is_given() {
    let (_around, model) =
        folder(&[("../other/config.json", CONFIG), ("../other/w.safetensors", b""), ("a.gguf", b"")]);
    let link = model.join("link");
    std::os::unix::fs::symlink("../other", &link).unwrap();
    assert_eq!(search(&model).map(|found| found.path).collect::<Vec<_>>(), [model.join("a.gguf")]);
    assert_eq!(search(&link).next().unwrap().path, link);
}

#[test]
fn a_search_tells_a_damaged_model_from_other_files() {
    let is_damaged = |file: &[u8]| is_damage(&inspect_bytes(file).unwrap_err());
    assert!(is_damaged(b"GGUF\x01\0\0\0"));
    assert!(is_damaged(b"\x80\x02cthat ends a zip\nx\n"));
    assert!(!is_damaged(b"PK\x03\x04") && !is_damaged(b"") && !is_damaged(b"<html>"));
}

#[test]
fn other_forms_of_a_model_are_not_counted_but_are_looked_at() {
    let weights = safetensors(&[("w", &[4])]);
    let onnx = bytes("onnx/plain.onnx");
    let (_around, model) = folder(&[
        ("config.json", br#"{"model_type": "NaN \" Infinity", "limit": [NaN, -Infinity]}"#),
        ("model.safetensors", &weights),
        ("consolidated.safetensors", &weights),
        ("checkpoint-5/model.safetensors", &weights),
        ("pytorch_model.bin", b"\x80\x02cos\nsystem\n."),
        ("onnx/model.onnx", &onnx),
        ("onnx/model_int8.onnx", &onnx),
        ("tiny.tflite", b""),
    ]);
    let report = json(inspect(&model));
    assert_eq!(
        [&report["parameters"], &report["operators"]["Gemm"], &report["unusual_globals"][0]],
        [&json!(4), &json!(2), &json!("os.system")]
    );
    assert_eq!(report["metadata"]["model_type"], "NaN \" Infinity");
    assert!(report["warnings"].to_string().contains("`tiny.tflite`: the file is empty"));
    assert_eq!(json(inspect(&model.join("onnx")))["files"], json!(["model.onnx"]));
}

#[test]
fn a_search_leaves_out_blobs_and_other_programs_configurations() {
    let weights = safetensors(&[]);
    let (_around, model) =
        folder(&[("app/config.json", b"//"), ("blobs/1", &weights), ("snapshots/a/m.safetensors", &weights)]);
    let found: Vec<_> = opsheet_models::search(&model)
        .filter(|found| found.has_model_name || found.path.ends_with("1"))
        .map(|found| found.path)
        .collect();
    assert_eq!(found, [model.join("snapshots/a/m.safetensors")]);
}

#[test]
fn copies_and_variants_count_once() {
    let first = safetensors(&[("a", &[4])]);
    let second = safetensors(&[("b", &[6])]);
    let whole = safetensors(&[("a", &[4]), ("b", &[6])]);
    let shards: [(&str, &[u8]); 2] =
        [("model-00001-of-00002.safetensors", &first), ("model-00002-of-00002.safetensors", &second)];
    let pipeline: &[u8] = br#"{"unet": ["diffusers", "UNet"], "vae": ["diffusers", "Vae"]}"#;

    let layouts: [&[(&str, &[u8])]; 5] = [
        &[("model.safetensors", &whole), ("original/model.safetensors", &whole)],
        &[
            ("model.safetensors", &whole),
            ("model.fp16.safetensors", &whole),
            ("other name.safetensors", &whole),
        ],
        &[("model.safetensors", &whole), shards[0], shards[1]],
        &[("checkpoint-1/model.safetensors", &whole), ("checkpoint-2/model.safetensors", &whole)],
        &[
            ("model_index.json", pipeline),
            ("all-in-one.safetensors", &whole),
            ("unet/model.safetensors", &first),
            ("unet/model.non_ema.safetensors", &first),
            ("vae/model.fp16.safetensors", &second),
        ],
    ];
    for files in layouts {
        let report = json(inspect(&folder(&[files, &[("config.json", CONFIG)]].concat()).1));
        assert_eq!(report["parameters"], 10, "{report}");
        assert!(report["warnings"].to_string().contains("leave out other forms"), "{report}");
    }
}

#[test]
fn a_projector_is_not_taken_for_its_model() {
    let (_around, model) =
        folder(&[("mmproj-f16.gguf", &gguf(0, 0, &[])), ("tiny-f16.gguf", &bytes("gguf/llama.gguf"))]);
    assert_eq!(json(inspect(&model))["files"], json!(["tiny-f16.gguf"]));
}

#[cfg(unix)]
#[test]
fn blobs_that_repositories_share_are_followed() {
    use std::os::unix::fs::symlink;

    let (_around, cache) =
        folder(&[("blobs/aa/1", &index("a.safetensors")), ("blobs/bb/2", &safetensors(&[("w", &[4])]))]);
    let repository = cache.join("models--a--b");
    let snapshot = repository.join("snapshots/main");
    fs::create_dir_all(&snapshot).unwrap();
    fs::create_dir_all(repository.join("blobs")).unwrap();
    for (shared, blob, name) in [("aa", "1", "model.safetensors.index.json"), ("bb", "2", "a.safetensors")] {
        symlink(format!("../../blobs/{shared}/{blob}"), repository.join("blobs").join(blob)).unwrap();
        symlink(format!("../../blobs/{blob}"), snapshot.join(name)).unwrap();
    }
    assert_eq!(json(inspect(&snapshot))["parameters"], 4);
}

#[test]
fn the_external_data_of_a_sparse_constant_must_be_there() {
    let place = field(13, [field(1, "location"), field(2, "w.bin")].concat());
    let values = [number(1, 2), number(2, 1), place, number(14, 1)].concat();
    let attribute = [field(1, "sparse_value"), field(22, [field(1, values), number(3, 8)].concat())].concat();
    let model = onnx(&field(1, [field(4, "Constant"), field(5, attribute)].concat()), &[]);

    refused(inspect(&folder(&[("m", &model)]).1.join("m")), "the external data file `w.bin` is missing");
}

#[test]
fn each_part_of_a_model_has_its_graph_and_each_variant_none() {
    let graph = |operator: &str, output: &str| {
        let bias = [field(8, "bias"), number(2, 1), number(1, 0)].concat();
        onnx(&[field(1, field(4, operator)), field(5, bias), field(12, field(1, output))].concat(), &[])
    };
    let encoder = graph("Relu", "hidden");
    let decoder = graph("Erf", "logits");
    let variant = graph("Abs", "hidden");
    let weights = safetensors(&[("w", &[4])]);

    let layouts: [&[(&str, &[u8])]; 3] = [
        &[("encoder.onnx", &encoder), ("encoder_2.onnx", &decoder), ("encoder_tuned.onnx", &variant)],
        &[("a/model.onnx", &encoder), ("b/model.onnx", &decoder), ("cuda/model.onnx", &variant)],
        &[
            ("model.safetensors", &weights),
            ("onnx/decoder.onnx", &decoder),
            ("onnx/encoder.onnx", &encoder),
            ("onnx/encoder_int8.onnx", &graph("Abs", "other")),
        ],
    ];
    for files in layouts {
        let report = json(inspect(&folder(&[files, &[("config.json", CONFIG)]].concat()).1));
        assert_eq!(report["operators"], json!({ "Erf": 1, "Relu": 1 }), "{report}");
    }
}

#[test]
fn a_quantised_copy_is_told_by_its_name_or_its_weights() {
    let plain = safetensors(&[("a.weight", &[64])]);
    let scaled = safetensors(&[("a.weight", &[64]), ("a.scale", &[1])]);
    let renamed = safetensors(&[("a.packed", &[32])]);
    let files = [
        ("model.safetensors", &plain),
        ("model-small.safetensors", &scaled),
        ("model.int4.safetensors", &renamed),
    ];

    assert_eq!(
        json(inspect(&folder(&files.map(|(name, content)| (name, &content[..]))).1))["parameters"],
        64
    );
}

#[test]
fn what_a_trainer_left_beside_the_weights_is_not_counted() {
    let other = safetensors(&[("w", &[9])]);
    let files: [(&str, &[u8]); 5] = [
        ("config.json", CONFIG),
        ("model.safetensors.index.json", &index("model-00001-of-00001.safetensors")),
        ("model-00001-of-00001.safetensors", &safetensors(&[("w", &[4])])),
        ("model-00002-of-00002.safetensors", &other),
        ("optimizer.safetensors", &other),
    ];
    assert_eq!(json(inspect(&folder(&files).1))["parameters"], 4);
}

#[test]
fn the_imports_of_a_trainers_state_are_reported() {
    let weights = safetensors(&[("w", &[4])]);
    let (_guard, model) = folder(&[
        ("config.json", CONFIG),
        ("model.safetensors", &weights),
        ("training_args.bin", b"\x80\x02cos\nsystem\n."),
    ]);
    let report = json(inspect(&model));
    assert_eq!(report["unusual_globals"], json!(["os.system"]));
    assert_eq!(report["files"], json!(["model.safetensors"]));
}
