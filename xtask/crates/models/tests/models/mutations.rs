//! Each reader on files that are cut at every length, or have bytes changed.

use opsheet_models::inspect_bytes;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed, TestRunner};

use crate::bytes;

const FILES: &[&str] = &[
    "gguf/llama.gguf",
    "lora/peft/adapter_model.safetensors",
    "numpy/array.npy",
    "numpy/arrays.npz",
    "numpy/records.npy",
    "onnx/control_flow.onnx",
    "onnx/external.onnx",
    "onnx/local_functions.onnx",
    "tflite/tiny.tflite",
    "torch/legacy.pth",
    "torch/shared_storage.pt",
    "torch_export/model.pt2",
    "torchscript/scripted.pt",
];
/// A tar can't be told by its first bytes, and ends with padding.
const TAR: &str = "torch/first_format.pth";

#[test]
fn a_file_that_is_cut_is_said_to_be_truncated() {
    for name in FILES {
        let whole = bytes(name);
        for length in 1..whole.len() {
            match inspect_bytes(&whole[..length]) {
                Err(error) => assert!(error.cause().contains("is truncated"), "{name} at {length}: {error}"),
                // Too little is left to tell the format by.
                Ok(report) if report.tags.is_empty() => assert!(length < 9, "{name} at {length}"),
                // A protobuf that ends between the fields after its graph is whole.
                Ok(report) => assert!(
                    report.tags == ["format:onnx"] && length > 70 && name.contains("functions"),
                    "{name} at {length}"
                ),
            }
        }
    }
}

#[test]
fn a_tar_that_is_cut_after_its_first_header_is_said_to_be_truncated() {
    let whole = bytes(TAR);
    let last_member = whole.iter().rposition(|&byte| byte != 0).unwrap();
    for length in 512..=last_member {
        let error = inspect_bytes(&whole[..length]).unwrap_err();
        assert!(error.cause().contains("is truncated"), "at {length}: {error}");
    }
}

#[test]
fn changed_bytes_give_a_report_that_adds_up_or_an_error() {
    let byte = prop_oneof![any::<u8>(), Just(0), Just(0x7F), Just(0x80), Just(0xFF)];
    let changes = prop::collection::vec((any::<prop::sample::Index>(), byte), 1..5);
    for name in FILES.iter().chain([&TAR]) {
        let config = Config {
            cases: 400,
            rng_seed: RngSeed::Fixed(5),
            failure_persistence: None,
            ..Config::default()
        };
        let whole = bytes(name);
        let result = TestRunner::new(config).run(&changes, |changes| {
            let mut file = whole.clone();
            // The rest of a large file is weights, unless it is an archive.
            let places =
                if whole.starts_with(b"PK") || *name == TAR { whole.len() } else { whole.len().min(1500) };
            for (place, byte) in changes {
                file[place.index(places)] = byte;
            }
            match inspect_bytes(&file) {
                Ok(report) => prop_assert_eq!(
                    report.parameters,
                    report.tensor_list.iter().map(|tensor| tensor.parameters).sum::<u64>()
                ),
                Err(error) => prop_assert!(!error.cause().is_empty()),
            }
            Ok(())
        });
        assert!(result.is_ok(), "{name}: {result:?}");
    }
}
