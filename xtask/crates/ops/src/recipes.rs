//! The built-in registries.

use opsheet_base::{Error, Result};

macro_rules! recipes {
    ($($name:literal),*) => { &[$(($name, include_str!(concat!("../recipes/", $name, ".toml")))),*] };
}

const RECIPES: &[(&str, &str)] = recipes![
    "burn-onnx",
    "candle-onnx",
    "coremltools",
    "onnx-ir",
    "onnx2torch",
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
    RECIPES.iter().find(|&&(known, _)| known == name).map(|&(_, text)| text).ok_or_else(|| {
        Error::new(format_args!("there is no recipe `{name}`"))
            .help(format_args!("the recipes are {}", recipe_names().collect::<Vec<_>>().join(", ")))
            .suggest(name, recipe_names())
    })
}
