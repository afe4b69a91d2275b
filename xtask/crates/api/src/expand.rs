//! A library's source as the compiler expands it.
//!
//! The library is built as the dependency of a package in a temporary folder, so that Cargo writes neither a lock file
//! nor a `target` beside it.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use opsheet_base::files::Scope;
use opsheet_base::{Error, Result, files, paths, program};
use opsheet_source::cargo::Package;
use serde_json::json;
use tempfile::TempDir;

use crate::Settings;
use crate::settings::spelled;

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
    let expansion = Expansion(paths::scratch()?);

    // Cargo and the build scripts read the disk, and may read any of the workspace.
    let root = package.workspace()?.map_or_else(|| package.folder.clone(), |root| root.folder);
    let root_on_disk = files::locate(&root).map_err(|error| failed(&error))?;
    let folder_on_disk = files::locate(&package.folder).map_err(|error| failed(&error))?;
    let (folder, manifest) = Scope::default().enter(|| {
        let folder = files::real(&folder_on_disk);
        let manifest = wrapper(&Package::find(&root_on_disk, None)?, &folder, name, features, settings)?;
        Ok::<_, Error>((folder, manifest))
    })?;

    let manifest_path = expansion.0.path().join("Cargo.toml");
    fs::write(&manifest_path, manifest).map_err(|error| failed(&error))?;
    let lock = root_on_disk.join("Cargo.lock");
    if lock.exists() {
        let copied = fs::read(lock).and_then(|bytes| fs::write(manifest_path.with_extension("lock"), bytes));
        copied.map_err(|error| failed(&error))?;
    }

    let mut cargo = command(&manifest_path, &folder, name, settings);
    let status = fs::File::create(expansion.file())
        .and_then(|file| cargo.stdout(file).status())
        .map_err(|error| failed(&error))?;
    if !status.success() {
        return Err(failed(&"Cargo failed").help("without `--expand`, nothing needs to compile"));
    }
    Ok(expansion)
}

/// The Cargo command that prints the expansion of the package in `folder`.
fn command(manifest_path: &Path, folder: &Path, name: &str, settings: &Settings) -> Command {
    let escaped_folder = folder.to_string_lossy().replace('%', "%25").replace('#', "%23").replace('?', "%3F");
    let spec = format!("path+file://{escaped_folder}#{name}");
    let package = if cfg!(unix) { &spec } else { name };

    let mut cargo = Command::new(program::cargo());
    cargo.args(["rustc", "--quiet", "--lib", "--profile=check", "--package", package]);
    cargo.arg("--manifest-path").arg(manifest_path);
    cargo.arg("--target-dir").arg(paths::user_cache().join("opsheet/expand"));
    cargo.args(settings.target.iter().map(|triple| format!("--target={triple}")));
    cargo.args(["--", "-Zunpretty=expanded", "--cap-lints=allow", "--cfg=doc"]);
    cargo.args(settings.cfg.iter().map(|option| format!("--cfg={}", spelled(option))));

    // In the package's folder, Cargo uses the project's toolchain and settings. `RUSTC_BOOTSTRAP` lets a stable
    // compiler take `-Zunpretty`.
    cargo.current_dir(folder).env("RUSTC_BOOTSTRAP", "1").stdin(Stdio::null());
    cargo
}

/// The manifest of a package that depends on the one in `folder`, with the patches of its workspace's `root`.
fn wrapper(
    root: &Package,
    folder: &Path,
    name: &str,
    features: &BTreeSet<String>,
    settings: &Settings,
) -> Result<String> {
    let manifest = json!({
        "workspace": { "resolver": "3" },
        "package": { "name": "opsheet-expansion", "edition": "2021" },
        "lib": { "path": "expanded.rs" },
        "dependencies": {
            name: { "path": folder.to_string_lossy(), "default-features": !settings.no_default_features, "features": features },
        },
        "patch": root.patches(),
    });
    toml::to_string(&manifest).map_err(Error::new)
}
