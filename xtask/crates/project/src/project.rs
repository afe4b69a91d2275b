//! The project around the current folder: finding its root, and what it has to generate.

use std::path::{Path, PathBuf};

use opsheet_base::{Error, Result, files, paths, text};

use crate::config::{Config, DatasetsConfig, MatrixConfig};
use crate::defaults::{CONFIG, DEFAULT_DATASETS, DEFAULT_REGISTRY, HIDDEN_CONFIG, ROOT_FILES};

/// A project's root and its settings, with the defaults filled in.
pub struct Project {
    /// The root folder. It is relative to the current folder, so that errors show short paths.
    pub root: PathBuf,
    /// The command that regenerates the project's files.
    pub command: String,
    pub(crate) config: Config,
}

impl Project {
    /// Finds the nearest project. If there is none, the current folder counts as an empty project.
    ///
    /// # Errors
    /// When its settings have a mistake.
    pub fn find() -> Result<Self> {
        Self::at(Self::root().unwrap_or_else(|| ".".into()))
    }

    /// Finds the nearest project, which must have something to generate.
    ///
    /// # Errors
    /// When there is no such project.
    pub fn require() -> Result<Self> {
        let project = Self::find()?;
        if !project.is_empty() {
            return Ok(project);
        }

        if files::exists(&project.config_file()) {
            let cause =
                format!("this names no registry, and there is no {DEFAULT_REGISTRY} or {DEFAULT_DATASETS}");
            return Err(Error::new(cause).in_file(project.config_file()));
        }

        let cause = format!(
            "there is no {DEFAULT_REGISTRY}, {DEFAULT_DATASETS} or {CONFIG} here or in a folder above"
        );
        Err(Error::new(cause).help(
            "`opsheet init` writes one. Or read a runtime with `opsheet ops --recipe NAME`; `opsheet ops recipes` lists the recipes",
        ))
    }

    /// Finds the root of the nearest project without reading any file.
    pub(crate) fn root() -> Option<PathBuf> {
        nearest_with(&ROOT_FILES)
    }

    /// The project in a folder, which may have nothing to generate.
    ///
    /// # Errors
    /// When its settings have a mistake.
    pub(crate) fn at(root: PathBuf) -> Result<Self> {
        let has = |name: &str| files::exists(&root.join(name));
        let mut config = Config::read(&config_file(&root))?;
        if config.ops.is_empty() && has(DEFAULT_REGISTRY) {
            config.ops.0.push(MatrixConfig::default());
        }

        if config.datasets.is_empty() && has(DEFAULT_DATASETS) {
            config.datasets.0.push(DatasetsConfig::default());
        }

        // The notice in a generated file can't depend on how this run was started.
        let command = match config.command.take() {
            Some(command) => command,
            None if has_xtask(&root) => "cargo xtask docs".into(),
            None => "opsheet docs".into(),
        };
        Ok(Self { root, command, config })
    }

    /// Whether it has nothing to generate.
    pub fn is_empty(&self) -> bool {
        self.config.ops.is_empty() && self.config.datasets.is_empty() && self.config.api.is_empty()
    }

    /// The command that starts opsheet in this project. It falls back to `opsheet`, since `command` may name another
    /// program, such as `make docs`.
    pub fn program(&self) -> &str {
        match self.command.trim().strip_suffix(" docs") {
            Some(start) if start.contains("xtask") || start.contains("opsheet") => start,
            _ => "opsheet",
        }
    }

    /// The submodules that it lists for a Python package.
    pub fn python_submodules(&self, package: &str) -> Option<&[String]> {
        self.config.python.get(package).map(|python| &*python.submodules)
    }

    /// Turns a path relative to the root into one relative to the current folder.
    pub(crate) fn path(&self, path: impl AsRef<Path>) -> PathBuf {
        paths::clean(&self.root.join(path))
    }

    pub(crate) fn config_file(&self) -> PathBuf {
        config_file(&self.root)
    }
}

/// Whether the project in a folder has an xtask that uses opsheet.
pub(crate) fn has_xtask(root: &Path) -> bool {
    text::read(&root.join("xtask/Cargo.toml")).is_ok_and(|manifest| manifest.contains("opsheet"))
}

fn config_file(root: &Path) -> PathBuf {
    let is_hidden = !files::exists(&root.join(CONFIG)) && files::exists(&root.join(HIDDEN_CONFIG));
    paths::clean(&root.join(if is_hidden { HIDDEN_CONFIG } else { CONFIG }))
}

/// The Cargo package or workspace around the current folder, or else that folder.
pub(crate) fn package_around() -> PathBuf {
    nearest_with(&["Cargo.toml"]).unwrap_or_else(|| ".".into())
}

/// The nearest folder at or above the current one that has one of these files. The search stops at the top of the
/// repository.
pub(crate) fn nearest_with(names: &[&str]) -> Option<PathBuf> {
    for folder in files::real(Path::new(".")).ancestors() {
        if names.iter().any(|name| files::exists(&folder.join(name))) {
            return Some(paths::shown(folder));
        }
        if folder.join(".git").exists() {
            break;
        }
    }
    None
}
