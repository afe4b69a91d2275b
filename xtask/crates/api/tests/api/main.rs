//! Listing and comparing small crates.

mod auto_traits;
mod bodies;
mod callers;
mod cargo;
mod diff;
mod manifests;
mod names;
#[cfg(feature = "python")]
mod python;
mod signatures;
mod snapshots;
mod unnamed;
mod verdicts;

use std::fs;

use opsheet_api::{Api, Settings};
use opsheet_base::Result;

const MANIFEST: &str = "[package]\nname = 'demo'\nedition = '2021'\n";

/// Reads a crate whose text is `src/lib.rs`, up to a line `--- PATH` that starts another file.
fn read_with(source: &str, settings: &Settings) -> Result<Api> {
    let folder = folder_of(&format!("Cargo.toml\n{MANIFEST}\n--- src/lib.rs\n{source}"));
    let target = settings.target.clone().or_else(|| Some("x86_64-unknown-linux-gnu".into()));
    opsheet_api::read(folder.path(), &Settings { target, ..settings.clone() })
}

#[track_caller]
fn read(source: &str) -> Api {
    read_with(source, &Settings::default()).unwrap()
}

/// The module-level paths on one line, without the crate's name.
fn paths(api: &Api) -> String {
    api.paths().join(" ").replace("demo::", "")
}

/// The snapshot's lines, without its comments, the crate's own line and its name.
fn lines(api: &Api) -> Vec<String> {
    let text = api.to_text(None);
    text.lines().filter(|line| line.starts_with("demo::")).map(|line| line.replace("demo::", "")).collect()
}

/// A folder of files, each of which starts with its path. A line `--- PATH` starts another.
fn folder_of(files: &str) -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    for file in files.split("--- ") {
        let (name, text) = file.split_once('\n').unwrap();
        let path = folder.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }
    folder
}
