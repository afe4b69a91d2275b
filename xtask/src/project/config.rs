//! The keys of `opsheet.toml`, with their defaults.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use opsheet_api::Settings;
use opsheet_base::generated::Part;
use opsheet_base::markdown::NOTICE;
use opsheet_base::toml_file::{OneOrMany, TextOrTable, TomlFile};
use opsheet_base::{Error, Result, paths};
use serde::Deserialize;

use super::{DEFAULT_DATASETS, DEFAULT_PAGE, DEFAULT_REGISTRY};

/// The newest format of `opsheet.toml`.
const VERSION: u32 = 1;
const DEFAULT_DATASETS_PAGE: &str = "docs/datasets.md";
/// A kept snapshot is the same on every machine, so it isn't for the host.
const DEFAULT_TARGET: &str = "x86_64-unknown-linux-gnu";

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Config {
    #[serde(rename = "version")]
    _version: Option<u32>,
    pub(super) command: Option<String>,
    pub(super) bench: Option<PathBuf>,
    pub(super) reference: Option<PathBuf>,
    pub(super) ops: OneOrMany<MatrixConfig>,
    pub(super) datasets: OneOrMany<DatasetsConfig>,
    pub(super) api: OneOrMany<ApiConfig>,
    /// By the package's name.
    pub(super) python: BTreeMap<String, PythonConfig>,
    pub(super) site: SiteConfig,
}

/// An `[[ops]]` entry: one matrix and the files that show it.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct MatrixConfig {
    registry: Option<PathBuf>,
    pub(super) recipe: Option<String>,
    pub(super) source: Option<String>,
    /// Whether the pages show validation and invariants too.
    pub(super) all: bool,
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
pub(super) struct PythonConfig {
    pub(super) submodules: OneOrMany<String>,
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

impl Config {
    /// A missing file is an empty one.
    pub(super) fn read(path: &Path) -> Result<Self> {
        if !path.exists() {
            return Ok(Self::default());
        }
        let file = TomlFile::read(path)?;
        file.check_version(VERSION)?;
        file.parse()
    }

    /// Finds the mistakes that the keys' types allow.
    pub(super) fn check(&self) -> Result<()> {
        if let Some(mistake) = self.ops.iter().find_map(MatrixConfig::mistake) {
            return Err(Error::new(format_args!("an `[[ops]]` entry has {mistake}")));
        }
        if self.datasets.iter().any(|entry| entry.outputs().is_empty()) {
            return Err(Error::new("a `[[datasets]]` entry has an empty list of `outputs`"));
        }
        Ok(())
    }
}

impl MatrixConfig {
    pub(super) fn registry(&self) -> &Path {
        self.registry.as_deref().unwrap_or(Path::new(DEFAULT_REGISTRY))
    }

    /// The registry's file from the root, unless it is a recipe.
    pub(crate) fn registry_file(&self) -> Option<&Path> {
        self.recipe.is_none().then(|| self.registry())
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
