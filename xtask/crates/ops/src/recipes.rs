//! The built-in registries.

use opsheet_base::{Error, Result};

/// A recipe's own file is followed by the parts that it shares with others.
macro_rules! recipes {
    ($($name:literal $(+ $part:literal)*),*) => {
        &[$(($name, concat!(
            include_str!(concat!("../recipes/", $name, ".toml")),
            $("\n", include_str!(concat!("../recipes/parts/", $part, ".toml")),)*
        ))),*]
    };
}

const RECIPES: &[(&str, &str)] = recipes![
    "burn-onnx",
    "candle-onnx",
    "coremltools",
    "ggml-cpu" + "ggml",
    "ggml-cuda" + "ggml",
    "ggml-metal" + "ggml",
    "ggml-sycl" + "ggml",
    "ggml-vulkan" + "ggml",
    "onnx-ir",
    "onnx2torch",
    "onnxruntime-coreml" + "onnxruntime-builders" + "onnxruntime",
    "onnxruntime-cpu" + "onnxruntime-kernels" + "onnxruntime",
    "onnxruntime-cuda" + "onnxruntime-kernels" + "onnxruntime",
    "onnxruntime-nnapi" + "onnxruntime-builders" + "onnxruntime",
    "onnxruntime-qnn" + "onnxruntime-builders" + "onnxruntime",
    "onnxruntime-webnn" + "onnxruntime-builders" + "onnxruntime",
    "rten",
    "tinynn",
    "tract-onnx",
    "wonnx"
];

/// The names of the built-in registries, sorted.
pub fn recipe_names() -> impl Iterator<Item = &'static str> {
    RECIPES.iter().map(|&(name, _)| name)
}

/// A built-in registry's TOML, which works unchanged as a registry file.
///
/// # Errors
/// When there is none of that name.
pub fn recipe_text(name: &str) -> Result<&'static str> {
    if let Some(&(_, text)) = RECIPES.iter().find(|&&(known, _)| known == name) {
        return Ok(text);
    }

    let known: Vec<_> = recipe_names().collect();
    Err(Error::new(format_args!("there is no recipe `{name}`"))
        .help(format_args!("the recipes are {}", known.join(", ")))
        .suggest(name, recipe_names()))
}
