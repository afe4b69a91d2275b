//! Guessing which compiler a benchmark runs, so that a run can record its version.

use std::path::Path;

use crate::cc;
use crate::config::{Benchmark, Work};

/// Asks the first compiler that a benchmark names, or the usual one of the build tool that it names.
pub(super) fn version_command(benchmark: &Benchmark) -> Option<Vec<String>> {
    let words = match &benchmark.work {
        Work::Cargo { arguments, .. } => {
            let toolchain = arguments.first().filter(|word| word.starts_with('+')).map(String::as_str);
            return Some(
                ["rustc"].into_iter().chain(toolchain).chain(["--version"]).map(str::to_owned).collect(),
            );
        }
        Work::Command { words, .. } => {
            words.iter().chain(benchmark.env.values()).cloned().collect::<Vec<_>>().join(" ")
        }
    };
    // The `cc` of `bench cc` isn't a compiler.
    let words = words.replace("bench cc", "").replace("bench;cc", "");
    let words: Vec<_> =
        words.split(|character: char| character.is_whitespace() || "\"&'();=|".contains(character)).collect();

    let compiler = match words.iter().find_map(|word| compiler_named_by(word)) {
        Some(compiler) => compiler,
        None if words.iter().any(|word| ["cmake", "make", "meson", "ninja"].contains(word)) => "cc",
        None => return None,
    };
    Some(vec![compiler.to_owned(), "--version".into()])
}

/// The program to ask for a version, if a word of a command names a compiler or its driver.
fn compiler_named_by(word: &str) -> Option<&str> {
    let name = Path::new(word).file_name()?.to_str()?;
    // `gcc-12` and `arm-none-eabi-gcc` are compilers, and `gcc-build` is a folder.
    let without_version =
        name.trim_end_matches(|character: char| character.is_numeric() || "-.".contains(character));
    let last_part = without_version.rsplit('-').next()?;

    // A script such as `./build-with-clang` must not be run again.
    let is_script = (name != last_part && word.starts_with('.')) || name.starts_with("build");
    if word.starts_with('-') || is_script {
        return None;
    }

    match name {
        "cargo" => Some("rustc"),
        "lake" => Some("lean"),
        "lean" | "nvcc" | "rustc" => Some(word),
        _ if cc::is_compiler(last_part) => Some(word.strip_prefix("opsheet-").unwrap_or(word)),
        _ => None,
    }
}
