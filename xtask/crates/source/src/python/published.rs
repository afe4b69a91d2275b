//! The source of a published distribution, from its wheel.

use std::fs;
use std::path::{Path, PathBuf};

use opsheet_base::{Error, Result, files, paths, program, text};
use xshell::cmd;

use crate::cargo::Published;

/// The folder into which pip unpacks `NAME@VERSION` on first use. Only wheels are taken, so none of its code runs.
///
/// # Errors
/// When pip can't get it.
pub fn fetch(spec: &str) -> Result<PathBuf> {
    if Published::parse(spec).is_none() {
        return Err(Error::new(format_args!("`{spec}` isn't NAME@VERSION")));
    }
    let cache = paths::user_cache().join("opsheet/wheels");
    let folder = cache.join(spec);
    if folder.is_dir() {
        return Ok(files::mark_external(&folder));
    }

    // In the current folder, Python would take a project's own `pip.py` for pip.
    let shell = program::shell()?;
    shell.change_dir(shell.create_dir(&cache).map_err(Error::new)?);
    let partial = tempfile::tempdir_in(shell.current_dir()).map_err(Error::new)?;
    let target = partial.path();
    let python = if cfg!(windows) { "python" } else { "python3" };
    let requirement = spec.replace('@', "==");
    let install = cmd!(shell, "{python} -m pip install --quiet --no-deps --no-compile --only-binary=:all:")
        .args(["--ignore-requires-python", "--target"])
        .arg(target)
        .arg(requirement)
        // The user's settings for where packages go are meant for environments, so they are overridden. Those for
        // indexes still apply.
        .envs([("PIP_USER", "0"), ("PIP_REQUIRE_VIRTUALENV", "0"), ("PIP_REQUIRE_VENV", "0")])
        .env_remove("PIP_PREFIX")
        .env_remove("PIP_ROOT");

    let installed = program::output(install).and_then(|_| fs::rename(target, &folder).map_err(Error::new));
    match installed {
        // Another process may have been first.
        Err(error) if !folder.is_dir() => Err(error
            .map_cause(|cause| format!("can't get the wheel of {spec}: {cause}"))
            .help("check the name, the version, the network and that Python has pip, or give a folder with `--source`")),
        _ => Ok(files::mark_external(&folder)),
    }
}

/// The name and version of the distribution that is installed in a folder, or that its `pyproject.toml` states.
pub fn release(folder: &Path) -> Option<String> {
    let entries = files::list(folder).ok()?;
    let mut installed =
        entries.iter().filter_map(|entry| entry.file_name()?.to_str()?.strip_suffix(".dist-info"));
    if let Some(only) = installed.next()
        && installed.next().is_none()
    {
        return Some(only.replacen('-', " ", 1));
    }

    let path = folder.join("pyproject.toml");
    if !files::is_file(&path) {
        return None;
    }
    let manifest: toml::Table = text::read(&path).ok()?.parse().ok()?;
    let key = |name: &str| manifest.get("project")?.get(name)?.as_str();
    Some(format!("{} {}", key("name")?, key("version")?))
}
