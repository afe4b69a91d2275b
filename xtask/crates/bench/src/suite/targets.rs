//! Keeping Cargo's target folders inside a temporary work tree. With one outside, all trees would share it, and Cargo
//! would give one revision the build of another.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use opsheet_base::{files, paths};

use super::step::CommandContext;
use crate::cargo;
use crate::config::{Benchmark, Work};

const TARGET_VARIABLE: &str = "CARGO_TARGET_DIR";
const BUILD_VARIABLE: &str = "CARGO_BUILD_BUILD_DIR";
/// What comes before a target folder in a command.
const OPTIONS: [&str; 5] = [
    "--target-dir",
    "CARGO_BUILD_BUILD_DIR",
    "CARGO_BUILD_TARGET_DIR",
    "CARGO_TARGET_DIR",
    "build.target-dir",
];

/// Replaces each such folder outside `top`, in the environment and wherever the benchmark spells it.
pub(super) fn keep_inside(benchmark: &mut Benchmark, context: &CommandContext, top: &Path) {
    let folder = paths::clean(&context.root.join(&benchmark.dir));
    let is_outside = |path: &Path| !files::real(&folder.join(path)).starts_with(top);
    let mut shared = written_folders(benchmark);
    shared.retain(|path| {
        let is_relative = ["$PWD", "${PWD}", "$(pwd)"].iter().any(|here| path.starts_with(here));
        (path.starts_with(['~', '$']) && !is_relative) || is_outside(Path::new(path))
    });

    let mut variables = Vec::new();
    for (variable, path) in configured_folders(benchmark, context) {
        if is_outside(&path) && !path.starts_with(&context.scratch) {
            variables.push((variable, path.to_string_lossy().into_owned()));
        }
    }
    shared.extend(variables.iter().map(|(_, path)| path.clone()));
    benchmark.env.extend(variables.into_iter().map(|(variable, path)| (variable.to_owned(), path)));

    // A folder may lie in another.
    shared.sort_by(|left, right| right.len().cmp(&left.len()).then(left.cmp(right)));
    shared.dedup();
    for (number, old) in shared.iter().enumerate() {
        let new = context.root.join(format!("target/opsheet-{number}"));
        replace_all(benchmark, old, &new.to_string_lossy());
    }
}

/// Its artifacts outside `top`, each with the time of its last change. Every tree would find the same file there.
pub(super) fn shared_artifacts(
    benchmark: &Benchmark,
    context: &CommandContext,
    top: &Path,
) -> Vec<(PathBuf, SystemTime)> {
    let folder = context.root.join(&benchmark.dir);
    let paths = benchmark.artifacts.iter().map(|artifact| files::real(&folder.join(artifact)));
    let outside = paths.filter(|path| !path.starts_with(top) && path.is_file());
    outside.filter_map(|path| Some((path.clone(), fs::metadata(path).ok()?.modified().ok()?))).collect()
}

/// The target folders that the benchmark's commands name.
fn written_folders(benchmark: &mut Benchmark) -> Vec<String> {
    let mut folders = Vec::new();
    for command in commands(benchmark) {
        let words = command.iter().flat_map(|word| shlex::split(word).unwrap_or_else(|| vec![word.clone()]));
        let words: Vec<_> = words.collect();
        let parts: Vec<_> = words.iter().flat_map(|word| word.splitn(2, '=')).collect();
        let given = parts.windows(2).filter(|pair| OPTIONS.contains(&pair[0]));
        folders.extend(
            given.map(|pair| pair[1].trim_matches(['"', '\'', ';']).trim_end_matches('/').to_owned()),
        );
    }
    folders
}

/// The folders that Cargo's configuration and the environment give, each with the variable that replaces it.
fn configured_folders(benchmark: &Benchmark, context: &CommandContext) -> Vec<(&'static str, PathBuf)> {
    // An empty workspace gets an answer even where the benchmark's folder has no manifest.
    let manifest = context.scratch.join("Cargo.toml");
    if fs::write(&manifest, "[workspace]\n").is_err() {
        return Vec::new();
    }

    let words = ["cargo", "--manifest-path", &manifest.to_string_lossy()].map(str::to_owned);
    let Ok(command) = context.command(benchmark, &words) else { return Vec::new() };
    let Some(folders) = cargo::folders(&command) else { return Vec::new() };

    let mut found = vec![(TARGET_VARIABLE, folders.target_directory)];
    found.extend(folders.build_directory.map(|folder| (BUILD_VARIABLE, folder)));
    found
}

fn commands(benchmark: &mut Benchmark) -> impl Iterator<Item = &mut Vec<String>> {
    let (Work::Command { words, .. } | Work::Cargo { arguments: words, .. }) = &mut benchmark.work;
    [Some(words), benchmark.setup.as_mut(), benchmark.prepare.as_mut()].into_iter().flatten()
}

fn replace_all(benchmark: &mut Benchmark, old: &str, new: &str) {
    for word in commands(benchmark).flatten() {
        *word = replaced(word, old, new);
    }
    for value in benchmark.env.values_mut() {
        *value = replaced(value, old, new);
    }
    for artifact in &mut benchmark.artifacts {
        if let Ok(inside) = artifact.strip_prefix(old) {
            *artifact = Path::new(new).join(inside);
        }
    }
}

/// Replaces `old` by `new` wherever it is a whole path, or the leading folders of one.
fn replaced(text: &str, old: &str, new: &str) -> String {
    let is_in_name = |character: char| character.is_alphanumeric() || "-._".contains(character);
    let mut result = String::new();
    let mut copied = 0;
    for (start, _) in text.match_indices(old) {
        let end = start + old.len();
        if !text[..start].ends_with(|before| is_in_name(before) || before == '/')
            && !text[end..].starts_with(is_in_name)
        {
            result.extend([&text[copied..start], new]);
            copied = end;
        }
    }
    result + &text[copied..]
}
