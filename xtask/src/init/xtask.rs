//! `init --xtask`: a crate that runs opsheet's commands, and Cargo's alias for it.
//!
//! The crate is a workspace of its own. So the project's manifest, lock file and oldest Rust stay as they are, and its
//! build never waits for the project's.

use std::env;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use opsheet_base::generated::{Output, Part};
use opsheet_base::toml_file::{TomlFile, quoted};
use opsheet_base::{Error, paths, text};
use opsheet_source::cargo::Package;
use toml::Table;

use crate::console;

const ALIAS: &str = "xtask = \"run --quiet --manifest-path xtask/Cargo.toml --\"";
const MAIN: &str =
    "//! `cargo xtask`: opsheet's commands. Its documentation shows how to put your own beside them.

fn main() -> std::process::ExitCode {
    opsheet::main()
}
";

/// The new files, and Cargo's configuration with one more line. A project that has an xtask is told what to add.
pub(super) fn outputs(root: &Path, from: Option<&str>) -> Result<Vec<Output>> {
    let config = ["config", "config.toml"].map(|name| Path::new(".cargo").join(name));
    let config = config.iter().find(|name| root.join(name).exists()).unwrap_or(&config[1]);
    let file = paths::clean(&root.join(config));
    let old = if file.exists() { text::read(&file)? } else { String::new() };
    let has_alias = has_alias(&TomlFile::new(&file, old.clone()).parse()?);
    if text::read(&root.join("xtask/Cargo.toml")).is_ok_and(|manifest| manifest.contains("opsheet")) {
        if from.is_some() {
            let error = Error::new("this has opsheet already, and `init` overwrites nothing")
                .in_file(root.join("xtask/Cargo.toml"));
            bail!(error.help("change the dependency there"));
        }
        console::tell("The project's xtask has opsheet already.");
        return Ok(Vec::new());
    }
    let dependency = format!("opsheet = {{ {}, default-features = false }}", source(root, from)?);
    if has_alias || root.join("xtask").symlink_metadata().is_ok() {
        console::tell(format_args!(
            "The project has an xtask, which stays as it is. To give it opsheet's commands, add the dependency\n\n  {}\n\n\
             and, with clap, a variant that you run with `command.run()`:\n\n  #[command(flatten)]\n  Opsheet(opsheet::Command),\n\n\
             With another parser, call `opsheet::run(words)`.\n",
            text::printable(&dependency)
        ));
        return Ok(Vec::new());
    }
    let workspace = if is_member(root) {
        ""
    } else {
        "\n# Its own workspace, so that it shares no lock file or build with the project.\n[workspace]\n\n[profile.dev]\ndebug = false\n"
    };
    let manifest = format!(
        "[package]\nname = \"xtask\"\nedition = \"2024\"\nrust-version = \"{}\"\npublish = false\n\n[dependencies]\n{dependency}\n{workspace}",
        env!("CARGO_PKG_RUST_VERSION")
    );
    let files = [
        (PathBuf::from("xtask/Cargo.toml"), manifest),
        ("xtask/src/main.rs".into(), MAIN.to_owned()),
        ("xtask/.gitignore".into(), "/target\n".to_owned()),
        (config.clone(), with_alias(&old, &file)?),
    ];
    Ok(files.map(|(path, text)| Output { path, part: Part::Whole, text }).into())
}

fn has_alias(config: &Table) -> bool {
    config.get("alias").is_some_and(|aliases| aliases.get("xtask").is_some())
}

/// Whether a pattern such as `*` among the workspace's members takes the new folder in.
fn is_member(root: &Path) -> bool {
    let workspace = Package::find(root, None).ok().and_then(|package| package.workspace());
    let members = workspace
        .filter(|(top, _)| *top == paths::real(root))
        .and_then(|(_, table)| table.get("members").cloned());
    let mut patterns =
        members.iter().filter_map(toml::Value::as_array).flatten().filter_map(toml::Value::as_str);
    patterns.any(|pattern| ["*", "./*", "xtask"].contains(&pattern))
}

/// Every line stays. Of the places for the new one, the first is taken at which it is an alias.
fn with_alias(old: &str, file: &Path) -> Result<String> {
    let old = if old.is_empty() || old.ends_with('\n') { old.to_owned() } else { format!("{old}\n") };
    let gap = if old.is_empty() { "" } else { "\n" };
    let inside = old.match_indices('\n').map(|(at, _)| format!("{}{ALIAS}\n{}", &old[..=at], &old[at + 1..]));
    let mut texts =
        [format!("{old}{gap}[alias]\n{ALIAS}\n"), format!("alias.{ALIAS}\n{old}")].into_iter().chain(inside);
    texts.find(|text| toml::from_str(text).is_ok_and(|config| has_alias(&config))).ok_or_else(|| {
        Error::new("the alias can't be added here")
            .in_file(file)
            .help("write the aliases under `[alias]`")
            .into()
    })
}

/// The keys by which Cargo finds opsheet.
fn source(root: &Path, from: Option<&str>) -> Result<String> {
    let built_in = Some(env!("CARGO_MANIFEST_DIR").to_owned()).filter(|folder| Path::new(folder).exists());
    let Some(from) = from.map(str::to_owned).or_else(installed_from).or(built_in) else {
        bail!(
            Error::new("it isn't known where this program's source is")
                .help("give its git URL or its folder with `--from`")
        );
    };
    // Cargo doesn't take git's short form.
    let from = if from.starts_with("git@") { format!("ssh://{}", from.replacen(':', "/", 1)) } else { from };
    if from.contains("://") {
        let (url, revision) = from.split_once('#').unwrap_or((&from, ""));
        let revision =
            if revision.is_empty() { String::new() } else { format!(", rev = {}", quoted(revision)) };
        return Ok(format!("git = {}{revision}", quoted(url.split('?').next().unwrap_or(url))));
    }
    if from.starts_with(|c: char| c.is_ascii_digit()) && !Path::new(&from).exists() {
        return Ok(format!("version = {}", quoted(&from)));
    }
    let package = Package::find(Path::new(&from), Some("opsheet"))?;
    if package.name() != Some("opsheet") {
        bail!(Error::new("this folder doesn't hold opsheet").in_file(from));
    }
    let (folder, root) = (paths::real(&package.folder), paths::real(root));
    if !folder.starts_with(&root) {
        console::tell(
            "note: the xtask gets opsheet from a folder of this machine. Before others use it, give it a `git` URL in xtask/Cargo.toml.",
        );
    }
    Ok(format!("path = {}", quoted(&paths::relative(&folder, &root.join("xtask")))))
}

/// The git URL or the version that `cargo install` has noted beside the folder of this program.
fn installed_from() -> Option<String> {
    let note = env::current_exe().ok()?.parent()?.with_file_name(".crates.toml");
    let installed: Table = TomlFile::read(&note).ok()?.parse().ok()?;
    let entry = installed.get("v1")?.as_table()?.keys().find_map(|entry| entry.strip_prefix("opsheet "))?;
    let (version, source) = entry.strip_suffix(')')?.split_once(" (")?;
    match source.split_once('+')? {
        ("git", url) => Some(url.to_owned()),
        ("path", _) => None,
        _ => Some(version.to_owned()),
    }
}
