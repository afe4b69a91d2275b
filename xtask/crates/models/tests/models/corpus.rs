//! What the formats' own libraries wrote.

use opsheet_models::{inspect, inspect_bytes};
use serde_json::{Map, Value, json};

use crate::build::{field, gguf, number, onnx, zip};
use crate::{bytes, json, refused, sample};

#[test]
fn each_file_has_the_tags_and_counts_of_its_library() {
    let expected: Map<String, Value> = serde_json::from_slice(&bytes("expected.json")).unwrap();
    for (name, facts) in expected {
        let report = inspect(&sample(&name));
        if facts.get("error").is_some() {
            assert!(report.unwrap_err().remedy().is_some(), "{name}");
            continue;
        }
        let report = json(report);
        for (key, value) in facts.as_object().unwrap() {
            assert_eq!(&report[key], value, "{name}: {key}");
        }
    }
}

#[test]
fn each_file_has_its_details() {
    for (name, key, expected) in [
        ("safetensors/bf16_metadata.safetensors", "/metadata/note", json!("naïve \"quoted\"\nテスト")),
        ("safetensors/plain.safetensors", "/dtypes/int64", json!({ "tensors": 1, "parameters": 1 })),
        ("gguf/llama.gguf", "/dtypes/Q4_0/parameters", json!(4096)),
        ("gguf/llama.gguf", "/metadata/tokenizer.ggml.scores", json!("[0, 0, -1, -2]")),
        ("onnx/plain.onnx", "/inputs", json!([{ "name": "x", "dtype": "float32", "shape": ["N", 16] }])),
        ("onnx/custom_domain.onnx", "/opsets", json!({ "ai.onnx": 20, "ai.onnx.ml": 3, "com.microsoft": 1 })),
        ("onnx/local_functions.onnx", "/functions", json!(["local::Block", "local::Silu"])),
        ("onnx/external.onnx", "/size", json!(433 + 2560)),
        ("tflite/tiny.tflite", "/inputs/0/shape", json!([null, 3])),
        ("tflite/tiny.tflite", "/metadata/min_runtime_version", json!("1.5.0")),
        ("torch/state_dict.pt", "/warnings", json!([])),
        ("torch/training.ckpt", "/unusual_globals", json!(["argparse.Namespace"])),
        ("torch/training.ckpt", "/metadata", json!({ "args.lr": "0.001", "args.name": "run", "epoch": "3" })),
        (
            "torch/first_format.pth",
            "/globals",
            json!(["collections.OrderedDict", "torch.FloatStorage", "torch.FloatTensor"]),
        ),
        ("torch_export/model.pt2", "/operators/aten::linear", json!(1)),
        ("torchscript/scripted.pt", "/inputs/1", json!({ "name": "steps", "dtype": "int", "shape": null })),
        ("torchscript/scripted.pt", "/operators_approximate", json!(true)),
        (
            "misnamed/torch.safetensors",
            "/warnings",
            json!(["the extension `.safetensors` says safetensors, but the content is torch"]),
        ),
        ("inversion/a1111.pt", "/inversion/token", json!("paper-boat")),
        (
            "inversion/sdxl.safetensors",
            "/inversion",
            json!({ "token": null, "vectors": 2, "width": 768, "widths": [768, 1280], "base_model": "SDXL" }),
        ),
    ] {
        assert_eq!(json(inspect(&sample(name))).pointer(key), Some(&expected), "{name}");
    }
}

#[test]
fn a_module_and_its_state_name_their_tensors_alike() {
    let listed = |name| inspect(&sample(name)).unwrap().tensor_list;
    assert_eq!(listed("torch/state_dict.pt")[4].name, "1.running_mean");
    for name in ["torch/whole_module.pt", "torch/legacy.pth", "torchscript/traced.pt"] {
        assert_eq!(listed(name), listed("torch/state_dict.pt"), "{name}");
    }
}

#[test]
fn what_comes_instead_of_a_model_is_named_with_its_remedy() {
    for (name, part) in [
        ("damaged/truncated.safetensors", "it lacks 1612 of its 4028 bytes"),
        ("damaged/truncated.gguf", "it lacks 3162 of its 7904 bytes"),
        ("damaged/truncated.onnx", "it lacks at least 1144 bytes"),
        ("damaged/truncated.pt", "it lacks the directory that ends a zip"),
        (
            "damaged/lfs_pointer.safetensors",
            "of 90868376 bytes that it points to\n  help: run `git lfs install`",
        ),
        ("damaged/error_page.safetensors", "an HTML page, titled `403`"),
        ("damaged/zero_bytes.onnx", "the file is empty"),
    ] {
        refused(inspect(&sample(name)), part);
    }
    refused(inspect_bytes(b"Entry not found"), "a server's message");
    refused(inspect_bytes(b"\xef\xbb\xbf\n<!-- x -->\n<HTML>"), "an HTML page");
    refused(
        inspect_bytes(&[bytes("safetensors/plain.safetensors"), vec![0]].concat()),
        "1 byte after its last tensor",
    );
    refused(inspect_bytes(b"GGUF\x01\0\0\0"), "version 1 of GGUF");
}

#[test]
fn a_sound_file_of_another_kind_has_no_tags() {
    let others: &[&[u8]] = &[
        b"x",
        b"cargo\nbuild\n.",
        b"(1, 2)",
        b"GGUF is a format\n",
        b": note",
        b"12345678{\"a\": 1}",
        b"{\"a\": 1}",
        b"\x89PNG\r\n\x1a\n\0\0",
        &[0; 100],
        // A tensor of ONNX, and the start of TensorFlow's saved model.
        b"\x08\x03\x10\x01\x4a\x00",
        b"\x08\x01\x12\x03\x0a\x01\xff",
    ];
    for content in others {
        assert_eq!(json(inspect_bytes(content))["tags"], json!([]), "{content:?}");
    }
}

#[test]
fn a_tensor_of_a_type_that_is_too_new_must_still_start_inside_its_file() {
    let tensor = |kind: u32| {
        [&1_u64.to_le_bytes()[..], b"w\x01\0\0\0", &64_u64.to_le_bytes(), &kind.to_le_bytes(), &[0; 8]]
            .concat()
    };
    for kind in [42, 999] {
        refused(inspect_bytes(&gguf(1, 0, &[&tensor(kind), &[0; 7]])), "is truncated");
    }
}

#[test]
fn of_two_imports_of_a_domain_the_highest_counts() {
    let graph = field(1, field(4, "Relu"));
    for (second, expected) in [(11, 17), (20, 20)] {
        let import = field(8, [field(1, "ai.onnx"), number(2, second)].concat());
        assert_eq!(json(inspect_bytes(&onnx(&graph, &import)))["opsets"], json!({ "ai.onnx": expected }));
    }
}

#[test]
fn no_container_hides_what_it_imports() {
    let pickle: &[u8] = b"cos\ngetcwd\n(tR.";
    let exported = |other: &str, inputs: &str| {
        zip(&[("a/archive_format", b"pt2"), (other, b"\x80\x02}."), (inputs, pickle)])
    };

    // A tar starts with the name of its first member, and the oldest have no magic.
    let mut header = tar::Header::new_old();
    header.set_size(0);
    header.as_mut_bytes()[..pickle.len()].copy_from_slice(pickle);
    header.set_cksum();

    for file in [
        exported("a/data.pkl", "a/data/sample_inputs/model.pt"),
        exported("a/other", "a/data/sample_inputs/model.PT"),
        [header.as_bytes(), &bytes("torch/first_format.pth")[..]].concat(),
    ] {
        assert_eq!(json(inspect_bytes(&file))["unusual_globals"], json!(["os.getcwd"]));
    }
}
