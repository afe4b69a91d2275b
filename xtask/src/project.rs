//! The project around the current folder: its root, and what its optional `opsheet.toml` says.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use opsheet_api::Settings;
use opsheet_base::generated::Part;
use opsheet_base::markdown::NOTICE;
use opsheet_base::toml_file::{OneOrMany, TextOrTable, TomlFile};
use opsheet_base::{Error, Result, paths, text};
use opsheet_ops::{Options, Registry, Source};
use serde::Deserialize;

const CONFIG: &str = "opsheet.toml";
/// The same file, for a project that keeps its top level short.
const HIDDEN_CONFIG: &str = ".opsheet.toml";
/// The newest format of `opsheet.toml`.
const VERSION: u32 = 1;
pub(crate) const DEFAULT_REGISTRY: &str = "ops/ops.toml";
pub(crate) const DEFAULT_PAGE: &str = "docs/op_matrix.md";
pub(crate) const DEFAULT_DATASETS: &str = "datasets/datasets.toml";
const DEFAULT_DATASETS_PAGE: &str = "docs/datasets.md";
/// A kept snapshot is the same on every machine, so it isn't for the host.
const DEFAULT_TARGET: &str = "x86_64-unknown-linux-gnu";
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

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Config {
    #[serde(rename = "version")]
    _version: Option<u32>,
    command: Option<String>,
    bench: Option<PathBuf>,
    reference: Option<PathBuf>,
    ops: OneOrMany<MatrixConfig>,
    datasets: OneOrMany<DatasetsConfig>,
    api: OneOrMany<ApiConfig>,
    /// By the package's name.
    python: BTreeMap<String, PythonConfig>,
    site: SiteConfig,
}

/// The `[site]` table.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct SiteConfig {
    pub(crate) title: Option<String>,
    pub(crate) output: Option<PathBuf>,
    pub(crate) compare: OneOrMany<String>,
    pub(crate) source_url: Option<String>,
}

/// An `[[api]]` entry: one kept snapshot. Its other keys are those of [`Settings`].
#[derive(Deserialize)]
#[serde(default, deny_unknown_fields)]
#[expect(clippy::struct_excessive_bools, reason = "they are Cargo's flags")]
pub(crate) struct ApiConfig {
    pub(crate) path: PathBuf,
    pub(crate) output: PathBuf,
    packages: OneOrMany<String>,
    workspace: bool,
    features: OneOrMany<String>,
    all_features: bool,
    no_default_features: bool,
    target: Option<String>,
    cfg: OneOrMany<String>,
    modules: OneOrMany<String>,
    show_all: bool,
    expand: bool,
}

/// A `[python.PACKAGE]` table.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct PythonConfig {
    submodules: OneOrMany<String>,
}

/// An `[[ops]]` entry: one matrix and the files that show it.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct MatrixConfig {
    registry: Option<PathBuf>,
    recipe: Option<String>,
    source: Option<String>,
    /// Whether the pages show validation and invariants too.
    all: bool,
    outputs: Option<OneOrMany<TextOrTable<OutputConfig>>>,
}

/// A `[[datasets]]` entry: one registry and the pages that show it.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct DatasetsConfig {
    registry: Option<PathBuf>,
    outputs: Option<OneOrMany<TextOrTable<OutputConfig>>>,
}

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct OutputConfig {
    pub(crate) path: PathBuf,
    pub(crate) marker: Option<String>,
    pub(crate) heading_level: Option<u8>,
}

impl Project {
    /// The nearest that has `opsheet.toml` or a registry in its usual place.
    pub(crate) fn find() -> Result<Option<Self>> {
        Self::root().map(Self::open).transpose()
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

    pub(crate) fn missing() -> Error {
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
        let mut matrices = config.ops.0;
        if let Some(mistake) = matrices.iter().find_map(MatrixConfig::mistake) {
            return Err(Error::new(format_args!("an `[[ops]]` entry has {mistake}")).in_file(path));
        }
        let mut datasets = config.datasets.0;
        if datasets.iter().any(|entry| entry.outputs().is_empty()) {
            return Err(Error::new("a `[[datasets]]` entry has an empty list of `outputs`").in_file(path));
        }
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
        let registry = self.matrices.first().and_then(|matrix| matrix.registry.as_deref());
        [self.config_file(), self.path(registry.unwrap_or(Path::new(DEFAULT_REGISTRY)))]
    }

    /// An entry's registry, and how to read it.
    pub(crate) fn registry(&self, matrix: &MatrixConfig) -> Result<(Registry, Options)> {
        let inside = |path: &Path| self.path(path);
        let registry = match &matrix.recipe {
            Some(name) => Registry::recipe(name)?,
            None => {
                Registry::read(inside(matrix.registry.as_deref().unwrap_or(Path::new(DEFAULT_REGISTRY))))?
            }
        };
        let mut options = Options::default();
        options.root = Some(self.root.clone());
        options.all = matrix.all;
        // A project that names a recipe is that runtime, unless it says otherwise.
        let source = matrix.source.as_deref().or(matrix.recipe.as_ref().map(|_| "."));
        options.source = source.map(|source| match Source::new(source) {
            published @ Source::Published(_) if !inside(Path::new(source)).exists() => published,
            _ => Source::Folder(inside(Path::new(source))),
        });
        Ok((registry, options))
    }
}

impl Config {
    fn read(path: &Path) -> Result<Self> {
        if !path.exists() {
            return Ok(Self::default());
        }
        let file = TomlFile::read(path)?;
        file.check_version(VERSION)?;
        file.parse()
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

impl Default for ApiConfig {
    fn default() -> Self {
        let [packages, features, cfg, modules] = Default::default();
        let [workspace, all_features, no_default_features, show_all, expand] = [false; 5];
        let (path, output, target) = (".".into(), "docs/api.txt".into(), None);
        Self {
            path,
            output,
            packages,
            workspace,
            features,
            all_features,
            no_default_features,
            target,
            cfg,
            modules,
            show_all,
            expand,
        }
    }
}

impl ApiConfig {
    /// Every library at the root, for a project that keeps no snapshot.
    pub(crate) fn whole_workspace() -> Self {
        Self { workspace: true, ..Self::default() }
    }

    pub(crate) fn settings(&self) -> Settings {
        Settings {
            packages: self.packages.to_vec(),
            workspace: self.workspace,
            features: self.features.to_vec(),
            all_features: self.all_features,
            no_default_features: self.no_default_features,
            target: Some(self.target.as_deref().unwrap_or(DEFAULT_TARGET).to_owned()),
            cfg: self.cfg.to_vec(),
            modules: self.modules.to_vec(),
            show_all: self.show_all,
            expand: self.expand,
        }
    }
}

impl MatrixConfig {
    /// The registry's file from the root, unless it is a recipe.
    pub(crate) fn registry_file(&self) -> Option<&Path> {
        self.recipe.is_none().then(|| self.registry.as_deref().unwrap_or(Path::new(DEFAULT_REGISTRY)))
    }

    /// What tells it from a project's other matrices.
    pub(crate) fn name(&self) -> String {
        let file = self.registry_file().map(|file| paths::relative(file, Path::new(".")));
        file.into_iter()
            .chain(self.recipe.clone())
            .chain(self.source.clone())
            .collect::<Vec<_>>()
            .join(" on ")
    }

    fn mistake(&self) -> Option<&'static str> {
        let outputs = self.outputs();
        if self.registry.is_some() && self.recipe.is_some() {
            Some("both `registry` and `recipe`; keep one of them")
        } else if outputs.is_empty() {
            Some("an empty list of `outputs`")
        } else {
            let mut levels = outputs.iter().filter_map(|output| output.heading_level);
            levels.any(|level| !(1..=6).contains(&level)).then_some("a `heading_level` outside 1 to 6")
        }
    }

    pub(crate) fn outputs(&self) -> Vec<OutputConfig> {
        listed_or(self.outputs.as_deref(), DEFAULT_PAGE)
    }
}

impl DatasetsConfig {
    pub(crate) fn registry(&self) -> &Path {
        self.registry.as_deref().unwrap_or(Path::new(DEFAULT_DATASETS))
    }

    pub(crate) fn outputs(&self) -> Vec<OutputConfig> {
        listed_or(self.outputs.as_deref(), DEFAULT_DATASETS_PAGE)
    }
}

fn listed_or(listed: Option<&[TextOrTable<OutputConfig>]>, default: &str) -> Vec<OutputConfig> {
    listed
        .map_or_else(|| vec![default.into()], |listed| listed.iter().map(|output| output.0.clone()).collect())
}

impl OutputConfig {
    pub(crate) fn has_extension(&self, wanted: &str) -> bool {
        self.path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case(wanted))
    }

    /// The part of the file that is generated, if it is Markdown.
    pub(crate) fn markdown_part(&self) -> Option<Part> {
        // The usual place is opsheet's own, so it may replace the page of an older script.
        let is_usual = paths::clean(&self.path) == Path::new(DEFAULT_PAGE);
        let whole = if is_usual { Part::Whole } else { Part::WholeStartingWith(NOTICE) };
        (self.has_extension("md") || self.has_extension("markdown"))
            .then(|| self.marker.clone().map_or(whole, Part::Marked))
    }
}

impl From<&str> for OutputConfig {
    fn from(path: &str) -> Self {
        Self { path: path.into(), marker: None, heading_level: None }
    }
}
