//! The source of a published distribution, from its wheel.

use std::fs;
use std::path::PathBuf;

use opsheet_base::{Error, Result, paths};
use xshell::{Shell, cmd};

use crate::cargo::Published;

/// The folder into which pip has unpacked `NAME@VERSION`, once. Only wheels are taken, so none of its code runs.
///
/// # Errors
/// When pip can't get it.
pub fn fetch(spec: &str) -> Result<PathBuf> {
    Published::parse(spec).ok_or_else(|| Error::new(format_args!("`{spec}` isn't NAME@VERSION")))?;
    let cache = paths::user_cache().join("opsheet/wheels");
    let (folder, partial) = (cache.join(spec), cache.join(format!("{spec}.{}.part", std::process::id())));
    if folder.is_dir() {
        return Ok(folder);
    }
    let failed = |cause: &dyn std::fmt::Display| {
        Error::new(format_args!("can't get the wheel of {spec}: {cause}"))
            .help("check the name, the version, the network and that Python has pip, or give a folder with `--source`")
    };
    let shell = Shell::new().map_err(|error| failed(&error))?;
    // In the current folder, Python would take a project's own `pip.py` for pip.
    shell.change_dir(shell.create_dir(&cache).map_err(|error| failed(&error))?);
    let (python, wanted) = (if cfg!(windows) { "python" } else { "python3" }, spec.replace('@', "=="));
    let install = cmd!(
        shell,
        "{python} -m pip install --quiet --no-deps --no-compile --only-binary=:all: --ignore-requires-python --target {partial} {wanted}"
    );
    let output = install.quiet().ignore_status().output().map_err(|error| failed(&error))?;
    // Another process may have been first.
    if !(output.status.success() && (fs::rename(&partial, &folder).is_ok() || folder.is_dir())) {
        let _ = fs::remove_dir_all(&partial);
        let said = String::from_utf8_lossy(&output.stderr);
        return Err(failed(
            &said
                .lines()
                .rfind(|line| line.starts_with("ERROR"))
                .unwrap_or(said.trim())
                .trim_start_matches("ERROR: "),
        ));
    }
    let _ = fs::remove_dir_all(&partial);
    Ok(folder)
}
