//! The weights of quantised models. Each layer here has 128 inputs and 32 outputs.

use opsheet_models::{inspect, inspect_bytes};
use serde_json::{Value, json};

use crate::build::{field, number, onnx, typed_safetensors};
use crate::folders::folder;
use crate::json;

const WEIGHTS: u64 = 128 * 32;

type Layer<'l> = &'l [(&'l str, &'l str, &'l [u64])];

fn report(layer: Layer<'_>, settings: &Value) -> Value {
    let config = json!({ "model_type": "llama", "quantization_config": settings }).to_string();
    let files = [("config.json", config.as_bytes()), ("model.safetensors", &typed_safetensors(layer))];
    json(inspect(&folder(&files).1))
}

#[track_caller]
fn check(scheme: &str, settings: &Value, layer: Layer<'_>) {
    let report = report(layer, settings);
    let stored: u64 = layer.iter().map(|(_, _, shape)| shape.iter().product::<u64>()).sum();

    assert_eq!(report["parameters"], WEIGHTS, "{scheme}");
    assert_eq!(
        report["quantization"],
        json!({ "schemes": [scheme], "stored_elements": stored, "counts_weights": true })
    );
}

#[test]
fn the_names_and_shapes_tell_most_schemes() {
    let zeros_and_scales: Layer<'_> = &[("a.qzeros", "I32", &[1, 4]), ("a.scales", "F16", &[1, 32])];
    let layers: [(&str, Layer<'_>); 7] = [
        (
            "GPTQ 4-bit",
            &[zeros_and_scales, &[("a.qweight", "I32", &[16, 32]), ("a.g_idx", "I32", &[128])]].concat(),
        ),
        ("GPTQ 3-bit", &[("a.qweight", "I32", &[12, 32]), ("a.qzeros", "I32", &[1, 3]), zeros_and_scales[1]]),
        ("AWQ 4-bit", &[zeros_and_scales, &[("a.qweight", "I32", &[128, 4])]].concat()),
        ("bitsandbytes 4-bit", &[("a.weight", "U8", &[2048, 1]), ("a.weight.absmax", "F32", &[64])]),
        ("bitsandbytes 8-bit", &[("a.weight", "I8", &[32, 128]), ("a.SCB", "F32", &[32])]),
        ("MXFP4", &[("a_blocks", "U8", &[32, 4, 16]), ("a_scales", "U8", &[32, 4])]),
        (
            "scaled float8_e4m3fn",
            &[("a.weight", "F8_E4M3", &[32, 128]), ("a.weight_scale_inv", "F32", &[1, 1])],
        ),
    ];
    for (scheme, layer) in layers {
        check(scheme, &Value::Null, layer);
    }
}

#[test]
fn the_configuration_gives_the_bits_that_shapes_do_not() {
    let mlx: Layer<'_> =
        &[("a.weight", "U32", &[32, 24]), ("a.scales", "F16", &[32, 2]), ("a.biases", "F16", &[32, 2])];
    check("MLX 6-bit", &json!({ "bits": 6 }), mlx);
    check("MLX 6-bit", &json!({ "bits": 4, "a": { "bits": 6 } }), mlx);
    check(
        "compressed-tensors 4-bit",
        &json!({ "config_groups": { "all": { "weights": { "num_bits": 4 } } } }),
        &[
            ("a.weight_packed", "I32", &[32, 16]),
            ("a.weight_scale", "BF16", &[32, 1]),
            ("a.weight_shape", "I64", &[2]),
        ],
    );

    let unknown = report(mlx, &Value::Null);
    assert_eq!(unknown["parameters"], unknown["quantization"]["stored_elements"]);
    assert_eq!(unknown["quantization"]["counts_weights"], false);
}

#[test]
fn an_unknown_scheme_is_named_and_counts_by_stored_elements() {
    let report = report(&[("a.W_q", "U8", &[32, 64])], &json!({ "quant_method": "hqq" }));
    assert_eq!(
        report["quantization"],
        json!({ "schemes": ["hqq"], "stored_elements": 2048, "counts_weights": false })
    );
}

#[test]
fn plain_weights_with_such_names_all_count() {
    let report = report(&[("a.weight", "F32", &[32, 128]), ("a.scales", "F32", &[32])], &Value::Null);
    assert_eq!(report["parameters"], WEIGHTS + 32);
    assert_eq!(report.get("quantization"), None);
}

#[test]
fn a_node_of_onnx_states_the_size_of_its_packed_matrix() {
    let attribute = |name: &str, value| field(5, [field(1, name), number(3, value), number(20, 2)].concat());
    let tensor =
        |name: &str, element, size| field(5, [field(8, name), number(2, element), number(1, size)].concat());
    let inputs = ["x", "w", "scales"].map(|name| field(1, name)).concat();
    let node = [inputs, field(4, "MatMulNBits"), attribute("K", 128), attribute("N", 32)].concat();

    let model = onnx(&[field(1, node), tensor("w", 2, 2048), tensor("scales", 1, 32)].concat(), &[]);
    assert_eq!(json(inspect_bytes(&model))["parameters"], WEIGHTS);
    assert_eq!(json(inspect(&folder(&[("model.onnx", &model)]).1))["parameters"], WEIGHTS);
}
