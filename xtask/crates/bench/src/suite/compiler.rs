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
    let words: Vec<_> = words.split(|c: char| c.is_whitespace() || "\"&'();=|".contains(c)).collect();
    let named = words.iter().find_map(|&word| {
        let name = Path::new(word).file_name()?.to_str()?;
        // `gcc-12` and `arm-none-eabi-gcc` are compilers, and `gcc-build` is a folder.
        let last = name.trim_end_matches(|c: char| c.is_numeric() || "-.".contains(c)).rsplit('-').next()?;
        match name {
            // A script such as `./build-with-clang` mustn't be run again.
            _ if word.starts_with('-')
                || name != last && word.starts_with('.')
                || name.starts_with("build") =>
            {
                None
            }
            "cargo" => Some("rustc"),
            "lake" => Some("lean"),
            "lean" | "nvcc" | "rustc" => Some(word),
            _ => cc::is_compiler(last).then(|| word.strip_prefix("opsheet-").unwrap_or(word)),
        }
    });
    let usual =
        || words.iter().any(|word| ["cmake", "make", "meson", "ninja"].contains(word)).then_some("cc");
    Some(vec![named.or_else(usual)?.to_owned(), "--version".into()])
}
