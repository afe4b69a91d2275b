//! A library's source as the compiler expands it.
//!
//! The library is built as the dependency of a package in a temporary folder, so that Cargo writes neither a lock file
//! nor a `target` beside it.

use std::collections::BTreeSet;
use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, fs};

use opsheet_base::toml_file::{quoted, quoted_list};
use opsheet_base::{Error, Result, paths};
use opsheet_source::cargo::Package;
use tempfile::TempDir;
use toml::Value;

use crate::Settings;
use crate::read::spelled;

/// The expanded source, which is removed when this is dropped.
pub(crate) struct Expansion(TempDir);

impl Expansion {
    pub(crate) fn file(&self) -> PathBuf {
        self.0.path().join("expanded.rs")
    }
}

/// Builds the package's dependencies, and expands it. Cargo's messages go to standard error.
pub(crate) fn expand(
    package: &Package,
    features: &BTreeSet<String>,
    settings: &Settings,
) -> Result<Expansion> {
    let failed = |cause: &dyn std::fmt::Display| {
        Error::new(format_args!("can't expand the crate: {cause}")).in_file(&package.folder)
    };
    let name = package.name().ok_or_else(|| failed(&"it has no Cargo.toml"))?;
    let (expansion, folder) = (Expansion(paths::scratch()?), paths::real(&package.folder));
    let manifest = expansion.0.path().join("Cargo.toml");
    fs::write(&manifest, wrapper(package, name, features, settings)).map_err(|error| failed(&error))?;
    // The versions that the project has locked.
    if let Some(lock) = folder.ancestors().map(|above| above.join("Cargo.lock")).find(|lock| lock.exists()) {
        fs::read(lock)
            .and_then(|bytes| fs::write(manifest.with_extension("lock"), bytes))
            .map_err(|error| failed(&error))?;
    }
    let mut cargo = Command::new(env::var_os("CARGO").unwrap_or_else(|| "cargo".into()));
    let spec = format!(
        "path+file://{}#{name}",
        folder.to_string_lossy().replace('%', "%25").replace('#', "%23").replace('?', "%3F")
    );
    cargo.args([
        "rustc",
        "--quiet",
        "--lib",
        "--profile=check",
        "--package",
        if cfg!(unix) { &spec } else { name },
    ]);
    cargo
        .arg("--manifest-path")
        .arg(&manifest)
        .arg("--target-dir")
        .arg(paths::user_cache().join("opsheet/expand"));
    cargo.args(settings.target.iter().map(|triple| format!("--target={triple}")));
    cargo.args(["--", "-Zunpretty=expanded", "--cap-lints=allow", "--cfg=doc"]);
    cargo.args(settings.cfg.iter().map(|option| format!("--cfg={}", spelled(option))));
    // From its own folder, it gets the project's toolchain and Cargo's settings.
    cargo.current_dir(&folder).env("RUSTC_BOOTSTRAP", "1").stdin(Stdio::null());
    let status = fs::File::create(expansion.file())
        .and_then(|file| cargo.stdout(file).status())
        .map_err(|error| failed(&error))?;
    if !status.success() {
        return Err(failed(&"Cargo failed").help("without `--expand`, nothing needs to compile"));
    }
    Ok(expansion)
}

fn wrapper(package: &Package, name: &str, features: &BTreeSet<String>, settings: &Settings) -> String {
    let path = |path: &Path| quoted(&paths::real(path).to_string_lossy());
    let mut text = format!(
        "[workspace]\nresolver = \"3\"\n[package]\nname = \"opsheet-expansion\"\nedition = \"2021\"\n\
         [lib]\npath = \"expanded.rs\"\n[dependencies.{}]\npath = {}\ndefault-features = {}\nfeatures = {}\n",
        quoted(name),
        path(&package.folder),
        !settings.no_default_features,
        quoted_list(features)
    );
    let Some((top, Value::Table(sources))) = package.patches() else { return text };
    for (source, patches) in &sources {
        for (patched, keys) in patches.as_table().into_iter().flatten() {
            let _ = writeln!(text, "[patch.{}.{}]", quoted(source), quoted(patched));
            for (key, value) in
                keys.as_table().into_iter().flatten().filter_map(|(key, value)| Some((key, value.as_str()?)))
            {
                let _ = writeln!(
                    text,
                    "{} = {}",
                    quoted(key),
                    if key == "path" { path(&top.join(value)) } else { quoted(value) }
                );
            }
        }
    }
    text
}
