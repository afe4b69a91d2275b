//! The project around the current folder: finding its root, and what it has to generate.

mod config;

use std::path::{Path, PathBuf};

use opsheet_base::{Error, Result, paths, text};
use opsheet_ops::{Options, Registry, Source};

use config::Config;
pub(crate) use config::{ApiConfig, DatasetsConfig, MatrixConfig, OutputConfig, SiteConfig};

const CONFIG: &str = "opsheet.toml";
/// The same file, for a project that keeps its top level short.
const HIDDEN_CONFIG: &str = ".opsheet.toml";
pub(crate) const DEFAULT_REGISTRY: &str = "ops/ops.toml";
pub(crate) const DEFAULT_PAGE: &str = "docs/op_matrix.md";
pub(crate) const DEFAULT_DATASETS: &str = "datasets/datasets.toml";
pub(crate) const DEFAULT_BENCH: &str = "bench/bench.toml";
/// The files of which one makes a folder a project's root.
pub(crate) const MARKS: [&str; 4] = [CONFIG, HIDDEN_CONFIG, DEFAULT_REGISTRY, DEFAULT_DATASETS];

pub(crate) struct Project {
    /// Relative to the current folder, so that errors show short paths.
    pub(crate) root: PathBuf,
    /// What regenerates the project's files.
    pub(crate) command: String,
    pub(crate) matrices: Vec<MatrixConfig>,
    pub(crate) datasets: Vec<DatasetsConfig>,
    pub(crate) apis: Vec<ApiConfig>,
    /// The page for opsheet's own commands, from the root.
    pub(crate) reference: Option<PathBuf>,
    pub(crate) site: SiteConfig,
}

impl Project {
    /// The nearest that has `opsheet.toml` or a registry in its usual place.
    pub(crate) fn find() -> Result<Option<Self>> {
        Self::root().map(Self::open).transpose()
    }

    /// The same, for a command that can't do without one.
    pub(crate) fn require() -> Result<Self> {
        Self::find()?.ok_or_else(Self::missing)
    }

    /// Its root alone, for which no file is read.
    pub(crate) fn root() -> Option<PathBuf> {
        nearest_with(&MARKS)
    }

    /// The root and the file of the nearest project's benchmarks. Such a project needs no registry.
    pub(crate) fn find_bench() -> Result<Option<(PathBuf, PathBuf)>> {
        let Some(root) = nearest_with(&[CONFIG, HIDDEN_CONFIG, DEFAULT_BENCH]) else { return Ok(None) };
        let named = Config::read(&config_file(&root))?.bench;
        let file = named.or_else(|| root.join(DEFAULT_BENCH).exists().then(|| DEFAULT_BENCH.into()));
        Ok(file.map(|file| paths::clean(&root.join(file))).map(|file| (root, file)))
    }

    /// The submodules that the nearest project lists for a Python package.
    pub(crate) fn python_submodules(package: &str) -> Result<Option<Vec<String>>> {
        let config = nearest_with(&[CONFIG, HIDDEN_CONFIG])
            .map(|root| Config::read(&config_file(&root)))
            .transpose()?;
        Ok(config.and_then(|mut config| config.python.remove(package)).map(|listed| listed.submodules.0))
    }

    fn missing() -> Error {
        Error::new(format_args!("there is no {DEFAULT_REGISTRY}, {DEFAULT_DATASETS} or {CONFIG} here or in a folder above"))
            .help("`opsheet init` writes one. Or read a runtime with `opsheet ops --recipe NAME`; `opsheet ops recipes` lists the recipes")
    }

    pub(crate) fn open(root: PathBuf) -> Result<Self> {
        let project = Self::at(root)?;
        if project.is_empty() {
            let cause =
                format!("this names no registry, and there is no {DEFAULT_REGISTRY} or {DEFAULT_DATASETS}");
            return Err(Error::new(cause).in_file(project.config_file()));
        }
        Ok(project)
    }

    /// The nearest project, or else the nearest Cargo package as one that has no registry.
    pub(crate) fn find_any() -> Result<Self> {
        Self::at(Self::root().or_else(|| nearest_with(&["Cargo.toml"])).unwrap_or_else(|| ".".into()))
    }

    /// The project in a folder, which may have nothing to generate.
    pub(crate) fn at(root: PathBuf) -> Result<Self> {
        let path = config_file(&root);
        let config = Config::read(&path)?;
        config.check().map_err(|error| error.in_file(path))?;
        let (mut matrices, mut datasets) = (config.ops.0, config.datasets.0);
        matrices.extend(
            (matrices.is_empty() && root.join(DEFAULT_REGISTRY).exists()).then(MatrixConfig::default),
        );
        datasets.extend(
            (datasets.is_empty() && root.join(DEFAULT_DATASETS).exists()).then(DatasetsConfig::default),
        );
        // The notice in a generated file can't depend on how this run was started.
        let has_xtask =
            text::read(&root.join("xtask/Cargo.toml")).is_ok_and(|manifest| manifest.contains("opsheet"));
        let command = config
            .command
            .unwrap_or_else(|| if has_xtask { "cargo xtask docs" } else { "opsheet docs" }.into());
        let (apis, reference, site) = (config.api.0, config.reference, config.site);
        Ok(Self { root, command, matrices, datasets, apis, reference, site })
    }

    /// Whether it has nothing to generate.
    pub(crate) fn is_empty(&self) -> bool {
        self.matrices.is_empty() && self.datasets.is_empty() && self.apis.is_empty()
    }

    /// The words that start any of opsheet's commands here. Its `command` may be another program's, as `make docs` is.
    pub(crate) fn program(&self) -> &str {
        let start = self.command.trim().strip_suffix(" docs");
        start.filter(|start| start.contains("xtask") || start.contains("opsheet")).unwrap_or("opsheet")
    }

    /// A path from the root, as one from the current folder.
    pub(crate) fn path(&self, path: &Path) -> PathBuf {
        paths::clean(&self.root.join(path))
    }

    pub(crate) fn config_file(&self) -> PathBuf {
        config_file(&self.root)
    }

    /// The files that say what its first matrix is.
    pub(crate) fn matrix_files(&self) -> [PathBuf; 2] {
        let registry = self.matrices.first().and_then(MatrixConfig::registry_file);
        [self.config_file(), self.path(registry.unwrap_or(Path::new(DEFAULT_REGISTRY)))]
    }

    /// An entry's registry, and how to read it.
    pub(crate) fn registry(&self, matrix: &MatrixConfig) -> Result<(Registry, Options)> {
        let registry = match &matrix.recipe {
            Some(name) => Registry::recipe(name)?,
            None => Registry::read(self.path(matrix.registry()))?,
        };
        let mut options = Options::default();
        options.root = Some(self.root.clone());
        options.all = matrix.all;
        // A project that names a recipe is that runtime, unless it says otherwise.
        let source = matrix.source.as_deref().or(matrix.recipe.as_ref().map(|_| "."));
        options.source = source.map(|source| match Source::new(source) {
            published @ Source::Published(_) if !self.path(Path::new(source)).exists() => published,
            _ => Source::Folder(self.path(Path::new(source))),
        });
        Ok((registry, options))
    }
}

fn config_file(root: &Path) -> PathBuf {
    let is_hidden = root.join(HIDDEN_CONFIG).exists() && !root.join(CONFIG).exists();
    paths::clean(&root.join(if is_hidden { HIDDEN_CONFIG } else { CONFIG }))
}

/// The nearest folder at or above the current one that has one of some files, within its repository.
pub(crate) fn nearest_with(names: &[&str]) -> Option<PathBuf> {
    let current = paths::real(Path::new("."));
    let has_any = |folder: &Path| names.iter().any(|name| folder.join(name).exists());
    let last = current.ancestors().find(|folder| has_any(folder) || folder.join(".git").exists());
    last.filter(|folder| has_any(folder))
        .map(|folder| paths::clean(Path::new(&paths::relative(folder, &current))))
}
