//! A crate that runs opsheet's commands, and Cargo's alias for it.
//!
//! The crate is a workspace of its own. So the project's manifest, lock file and oldest Rust stay as they are, and its
//! build never waits for the project's.

use std::env;
use std::path::Path;

use opsheet_base::generated::{Output, Part};
use opsheet_base::toml_file::{TomlFile, quoted};
use opsheet_base::{Diagnostic, Error, Result, files, paths, text};
use opsheet_source::cargo::Package;
use serde::Deserialize;
use serde::de::IgnoredAny;
use toml_edit::DocumentMut;

use super::new_file;
use crate::project::has_xtask;

const ALIAS: &str = "run --quiet --manifest-path xtask/Cargo.toml --";

const MAIN: &str =
    "//! `cargo xtask`: opsheet's commands. Its documentation shows how to put your own beside them.

fn main() -> std::process::ExitCode {
    opsheet::main()
}
";

const OWN_WORKSPACE: &str = "
# Its own workspace, so that it shares no lock file or build with the project.
[workspace]

[profile.dev]
debug = false
";

/// The new files, and Cargo's configuration with one more line. A project that has an xtask is told what to add.
pub(super) fn outputs(
    root: &Path,
    from: Option<&str>,
    messages: &mut Vec<Diagnostic>,
) -> Result<Vec<Output>> {
    if has_xtask(root) {
        if from.is_some() {
            let error = Error::new("this has opsheet already, and `init` overwrites nothing");
            return Err(error.in_file(root.join("xtask/Cargo.toml")).help("change the dependency there"));
        }
        messages.push(Diagnostic::progress("The project's xtask has opsheet already."));
        return Ok(Vec::new());
    }

    let config_path =
        if root.join(".cargo/config").exists() { ".cargo/config" } else { ".cargo/config.toml" };
    let config = with_alias(&paths::clean(&root.join(config_path)))?;
    let dependency = format!("opsheet = {{ {}, default-features = false }}", source(root, from, messages)?);
    let config = match config {
        Some(config) if root.join("xtask").symlink_metadata().is_err() => config,
        _ => {
            messages.extend(advice(&dependency).lines().map(Diagnostic::progress));
            return Ok(Vec::new());
        }
    };

    // A pattern such as `*` among the workspace's members takes the new folder in.
    let is_member = Package::find(root, None).is_ok_and(|package| package.lists_member("xtask"));
    let manifest = format!(
        "[package]\nname = \"xtask\"\nedition = \"2024\"\nrust-version = \"{}\"\npublish = false\n\n[dependencies]\n{dependency}\n{}",
        env!("CARGO_PKG_RUST_VERSION"),
        if is_member { "" } else { OWN_WORKSPACE }
    );
    Ok(vec![
        new_file("xtask/Cargo.toml", manifest),
        new_file("xtask/src/main.rs", MAIN.to_owned()),
        new_file("xtask/.gitignore", "/target\n".to_owned()),
        // Overwriting is safe, since the new text keeps everything that the file had.
        Output { path: config_path.into(), part: Part::Whole(|_| true), text: config },
    ])
}

fn advice(dependency: &str) -> String {
    format!(
        "The project has an xtask, which stays as it is. To give it opsheet's commands, add the dependency\n\n  {dependency}\n\n\
         and, with clap, a variant that you run with `command.run()`:\n\n  #[command(flatten)]\n  Opsheet(opsheet::Command),\n\n\
         With another parser, call `opsheet::run(words)`."
    )
}

/// Cargo's configuration with the alias added, unless it has one of that name. Every comment stays.
fn with_alias(file: &Path) -> Result<Option<String>> {
    let old = if file.exists() { text::read(file)? } else { String::new() };
    // Parse it with our own reader first, whose errors name their line.
    TomlFile::new(file, old.clone()).parse::<IgnoredAny>()?;
    let mut config: DocumentMut = old.parse().map_err(|error| Error::new(error).in_file(file))?;

    let Some(aliases) = config.entry("alias").or_insert_with(toml_edit::table).as_table_like_mut() else {
        return Err(Error::new("the alias can't be added here")
            .in_file(file)
            .help("write the aliases under `[alias]`"));
    };

    if aliases.contains_key("xtask") {
        return Ok(None);
    }
    aliases.insert("xtask", toml_edit::value(ALIAS));
    Ok(Some(config.to_string()))
}

/// The keys of the dependency that tell Cargo where to get opsheet.
fn source(root: &Path, from: Option<&str>, messages: &mut Vec<Diagnostic>) -> Result<String> {
    let Some(mut from) = from.map(str::to_owned).or_else(installed_from).or_else(built_from) else {
        return Err(Error::new("it isn't known where this program's source is")
            .help("give its git URL or its folder with `--from`"));
    };

    // Cargo doesn't accept git's short form, `git@host:path`.
    if from.starts_with("git@") {
        from = format!("ssh://{}", from.replacen(':', "/", 1));
    }

    if from.contains("://") {
        let (url, revision) = from.split_once('#').unwrap_or((&from, ""));
        let revision =
            if revision.is_empty() { String::new() } else { format!(", rev = {}", quoted(revision)) };
        return Ok(format!("git = {}{revision}", quoted(url.split('?').next().unwrap_or(url))));
    }

    if from.starts_with(|first: char| first.is_ascii_digit()) && !Path::new(&from).exists() {
        return Ok(format!("version = {}", quoted(&from)));
    }

    let package = Package::find(Path::new(&from), Some("opsheet"))?;
    if package.name() != Some("opsheet") {
        return Err(Error::new("this folder doesn't hold opsheet").in_file(from));
    }

    let folder = files::real(&package.folder);
    let root = files::real(root);
    if !folder.starts_with(&root) {
        messages.push(Diagnostic::note(
            "the xtask gets opsheet from a folder of this machine. Before others use it, give it a `git` URL in xtask/Cargo.toml.",
        ));
    }
    Ok(format!("path = {}", quoted(&paths::relative(&folder, &root.join("xtask")))))
}

/// The git URL or the version that `cargo install` has noted beside the folder of this program.
fn installed_from() -> Option<String> {
    #[derive(Deserialize)]
    struct Installed {
        /// The programs of each package.
        v1: std::collections::BTreeMap<String, Vec<String>>,
    }

    let note = env::current_exe().ok()?.parent()?.with_file_name(".crates.toml");
    let installed: Installed = TomlFile::read(&note).ok()?.parse().ok()?;
    let entry = installed.v1.keys().find_map(|entry| entry.strip_prefix("opsheet "))?;
    let (version, source) = entry.strip_suffix(')')?.split_once(" (")?;
    match source.split_once('+')? {
        ("git", url) => Some(url.to_owned()),
        ("path", _) => None,
        _ => Some(version.to_owned()),
    }
}

/// The checkout that this program was compiled in, if it is still there. This crate is two folders below the package.
fn built_from() -> Option<String> {
    let package = Path::new(env!("CARGO_MANIFEST_DIR")).ancestors().nth(2)?;
    if package.join("Cargo.toml").exists() { Some(package.display().to_string()) } else { None }
}
