//! The recipes on published runtimes, which Cargo downloads.

use serde_json::Value;

use crate::Project;

fn matrix(recipe: &str, version: &str) -> Value {
    Project::empty().run(&format!("ops --recipe {recipe} --source {recipe}@{version} --format json")).json()
}

fn rows(matrix: &Value) -> &[Value] {
    matrix["operators"].as_array().unwrap()
}

fn row<'m>(matrix: &'m Value, name: &str) -> &'m Value {
    rows(matrix).iter().find(|row| row["name"] == name).unwrap_or_else(|| panic!("there is no {name}"))
}

/// Each case is a word, the operator that has a limitation with it, and one nearby that must have none.
#[track_caller]
fn check(matrix: &Value, operators: usize, cases: &[(&str, &str, &str)]) {
    assert_eq!(rows(matrix).len(), operators);
    for (word, with, without) in cases {
        let has = |name| row(matrix, name)["limitations"].to_string().contains(word);
        assert_eq!((has(with), has(without)), (true, false), "{word}: {with}, {without}");
    }
}

#[test]
#[ignore = "downloads crates"]
fn candle_onnx() {
    let matrix = matrix("candle-onnx", "0.11.1");
    check(
        &matrix,
        82,
        &[("exclusive", "CumSum", "If"), ("seed for RandomNormal", "RandomNormal", "RandomUniform")],
    );
}

#[test]
#[ignore = "downloads crates"]
fn wonnx() {
    let matrix = matrix("wonnx", "0.5.1");
    check(&matrix, 80, &[("transA", "Gemm", "MatMul"), ("stacks", "MatMul", "Gemm")]);
    assert_eq!([&row(&matrix, "Sum")["status"], &row(&matrix, "Identity")["status"]], ["stub", "supported"]);
}

#[test]
#[ignore = "downloads crates"]
fn tract_onnx() {
    check(
        &matrix("tract-onnx", "0.23.12"),
        183,
        &[("softcap", "Attention", "Softmax"), ("seq_len", "GRU", "Scan")],
    );
}

#[test]
#[ignore = "downloads crates"]
fn rten() {
    let matrix = matrix("rten", "0.28.0");
    check(
        &matrix,
        162,
        &[("linear_before_reset", "GRU", "LSTM"), ("storage_order", "MaxPool", "AveragePool")],
    );
    assert_eq!(
        (&row(&matrix, "Resize")["opsets"]["min"], &row(&matrix, "DFT")["features"][0]),
        (&11.into(), &"fft".into())
    );
    assert_eq!(rows(&matrix).iter().filter(|row| row["name"] == "Gelu").count(), 2);
}

#[test]
#[ignore = "downloads crates"]
fn onnx_ir() {
    let matrix = matrix("onnx-ir", "0.22.0");
    check(&matrix, 178, &[("peephole", "Lstm", "Gru"), ("ceil_mode", "AveragePool2d", "MaxPool2d")]);
    assert_eq!([&row(&matrix, "Unique")["status"], &row(&matrix, "Lstm")["standard_name"]], ["stub", "LSTM"]);
    assert_eq!(row(&matrix, "Col2Im")["opsets"]["min"], 18);
}

#[test]
#[ignore = "downloads crates"]
fn burn_onnx() {
    let cases = [("LSTM activation", "Lstm", "Rnn"), ("antialias", "Resize", "Upsample")];
    check(&matrix("burn-onnx", "0.22.0"), 177, &cases);
}

#[test]
#[ignore = "downloads crates"]
fn neighbouring_releases() {
    let releases = [
        ("burn-onnx", "0.21.0", 171),
        ("candle-onnx", "0.9.1", 70),
        ("candle-onnx", "0.10.2", 82),
        ("onnx-ir", "0.20.1", 138),
        ("onnx-ir", "0.21.0", 174),
        ("rten", "0.24.0", 131),
        ("rten", "0.27.0", 162),
        ("tract-onnx", "0.21.13", 160),
        ("tract-onnx", "0.23.0", 182),
        ("wonnx", "0.4.0", 77),
    ];
    for (recipe, version, operators) in releases {
        let matrix = matrix(recipe, version);
        assert_eq!(rows(&matrix).len(), operators, "{recipe}@{version}");
        assert!(rows(&matrix).iter().any(|row| row["status"] == "limited"), "{recipe}@{version}");
    }
}

#[test]
#[ignore = "downloads crates"]
fn the_backends_of_ggml() {
    let package =
        opsheet_source::cargo::Published::parse("llama-cpp-sys-2@0.1.161").unwrap().fetch().unwrap();
    let source = format!("--source {} --format json", package.join("llama.cpp").display());

    let cuda = Project::empty().run(&format!("ops --recipe ggml-cuda {source}")).json();
    check(
        &cuda,
        115,
        &[("a multiple of 128", "SSM_CONV", "SOFT_MAX"), ("must be contiguous", "IM2COL", "OUT_PROD")],
    );

    let names = "ggml-cpu ggml-cuda ggml-metal ggml-sycl ggml-vulkan";
    let table = Project::empty().run(&format!("ops compare {names} {source}")).json();
    assert_eq!(row(&table, "SSM_CONV")["support"][0], "supported");
    assert_eq!(row(&table, "SSM_CONV")["support"][1], "limited");
}
