//! The keys of `opsheet.toml`. Their comments become the JSON Schema and the tables of the manual.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use opsheet_api::Settings;
use opsheet_base::toml_file::{OneOrMany, Spanned, TextOrTable, TomlFile};
use opsheet_base::{Error, Result, files, paths};
use opsheet_ops::internal::recipe_text;
use serde::Deserialize;
use serde::de::IgnoredAny;

use crate::defaults::{DEFAULT_DATASETS, DEFAULT_PAGE, DEFAULT_REGISTRY};

/// The newest format of `opsheet.toml`.
const VERSION: u32 = 1;

const DEFAULT_DATASETS_PAGE: &str = "docs/datasets.md";
const DEFAULT_SNAPSHOT: &str = "docs/api.txt";

/// A kept snapshot is the same on every machine, so it isn't for the host.
const DEFAULT_TARGET: &str = "x86_64-unknown-linux-gnu";

pub(crate) const MATRIX_OUTPUTS: &str =
    "an output is a `.md` file, or a `.csv` or `.rs` file without a marker";
pub(crate) const DATASETS_OUTPUTS: &str =
    "a table of datasets is written to a `.md` file, or to a `.rs` file without a marker";

/// Where a project's registries and generated files are.
#[derive(Default, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Config {
    /// The version of this file's format. The default is 1.
    #[serde(rename = "version")]
    _version: Option<u32>,
    /// The command that regenerates the files. Their headers and `--check` name it, and the hook starts its program.
    /// The default is `cargo xtask docs` if `xtask/Cargo.toml` mentions opsheet, and otherwise `opsheet docs`.
    pub(crate) command: Option<String>,
    /// The file that defines the benchmarks. The default is `bench/bench.toml`.
    pub(crate) bench: Option<PathBuf>,
    /// A page to which the reference of opsheet's own commands is written.
    pub(crate) reference: Option<PathBuf>,
    /// The operator matrices.
    pub(crate) ops: OneOrMany<MatrixConfig>,
    /// The dataset registries.
    pub(crate) datasets: OneOrMany<DatasetsConfig>,
    /// The API snapshots to keep up to date.
    pub(crate) api: OneOrMany<ApiConfig>,
    /// A table for each Python package that `api python` looks at, under the package's name.
    pub(crate) python: BTreeMap<String, PythonConfig>,
    /// The HTML pages.
    pub(crate) site: SiteConfig,
}

/// One matrix and the files that show it.
#[derive(Default, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
pub(crate) struct MatrixConfig {
    /// The registry file. The default is `ops/ops.toml`.
    registry: Option<PathBuf>,
    /// A built-in registry, instead of `registry`. It reads the project itself unless `source` is given.
    pub(crate) recipe: Option<String>,
    /// A folder or `CRATE@VERSION` to read instead of the source that the registry names.
    pub(crate) source: Option<String>,
    /// Also shows input validation and internal invariants.
    pub(crate) all: bool,

    /// The `.md`, `.csv` and `.rs` files to write. By default there is only `docs/op_matrix.md`.
    outputs: Option<OneOrMany<TextOrTable<OutputConfig>>>,
}

/// One dataset registry and the files that show it.
#[derive(Default, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
pub(crate) struct DatasetsConfig {
    /// The registry file. The default is `datasets/datasets.toml`.
    registry: Option<PathBuf>,
    /// The `.md` and `.rs` files to write. By default there is only `docs/datasets.md`.
    outputs: Option<OneOrMany<TextOrTable<OutputConfig>>>,
}

/// A generated file, or a part of one.
#[derive(Clone, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub(crate) struct OutputConfig {
    /// The file to write, relative to the project's root.
    pub(crate) path: PathBuf,
    /// Replaces only the lines between the markers of this name, in a Markdown file.
    pub(crate) marker: Option<String>,
    /// The level of the headings between the markers, from 1 to 6. The default is 3.
    #[cfg_attr(feature = "schema", schemars(range(min = 1, max = 6)))]
    pub(crate) heading_level: Option<u8>,
    /// The layout of the matrix in this file, instead of the registry's `layout`.
    pub(crate) layout: Option<opsheet_ops::Layout>,
}

/// One API snapshot to keep up to date.
#[derive(Default, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
#[expect(clippy::struct_excessive_bools, reason = "they are Cargo's flags")]
pub(crate) struct ApiConfig {
    /// The folder of the package or workspace. The default is the project's root.
    pub(crate) path: PathBuf,
    /// The snapshot file. The default is `docs/api.txt`.
    output: Option<PathBuf>,
    /// The packages to read.
    packages: OneOrMany<String>,
    /// Reads every library of the workspace that may be published.
    workspace: bool,
    /// Features to turn on.
    features: OneOrMany<String>,
    /// Turns every feature on.
    all_features: bool,
    /// Leaves the default features off.
    no_default_features: bool,
    /// The target's triple. It is `x86_64-unknown-linux-gnu` unless given, so the file is the same on every machine.
    target: Option<String>,
    /// `cfg` options to set, as a build script would.
    cfg: OneOrMany<String>,
    /// Lists only these modules and their contents.
    modules: OneOrMany<String>,
    /// Adds the hidden and private names.
    show_all: bool,
    /// Reads the compiler's expansion.
    expand: bool,
    /// Reads Python packages, even if the folder also has a `Cargo.toml`.
    python: bool,
    /// The paths of breaking or undecided changes that `api diff --deny` lets through.
    pub(crate) accept: OneOrMany<String>,
}

/// One Python package.
#[derive(Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub(crate) struct PythonConfig {
    /// The submodules for `api python --all-submod`.
    pub(crate) submodules: OneOrMany<String>,
}

/// The HTML pages.
#[derive(Default, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
pub(crate) struct SiteConfig {
    /// The first page's heading.
    pub(crate) title: Option<String>,
    /// The folder of the pages. The default is `target/site`.
    pub(crate) output: Option<PathBuf>,
    /// Runtimes to show beside the project's own: `RECIPE`, `RECIPE@VERSION` or a registry file.
    pub(crate) compare: OneOrMany<String>,
    /// The address of a line of source, with `{file}` and optionally `{commit}` and `{line}` in it.
    pub(crate) source_url: Option<String>,
    /// Copies each source file that has no address into the site, whole. Whoever sees the site can then read it.
    pub(crate) copy_source: bool,
}

/// The positions of the entries in the file, for error messages.
#[derive(Default, Deserialize)]
#[serde(default)]
struct EntrySpans {
    ops: Vec<Spanned<IgnoredAny>>,
    datasets: Vec<Spanned<IgnoredAny>>,
}

/// The kinds of file that an output can be.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Format {
    Markdown,
    Csv,
    Rust,
}

impl Config {
    /// Reads and checks the settings. A missing file counts as an empty one.
    pub(crate) fn read(path: &Path) -> Result<Self> {
        if !files::exists(path) {
            return Ok(Self::default());
        }
        let file = TomlFile::read(path)?;
        file.check_version(VERSION)?;
        let config: Self = file.parse()?;

        // An entry that is written without a list has no line of its own.
        let spans: EntrySpans = file.parse().unwrap_or_default();
        let locate = |error: Error, span: Option<&Spanned<IgnoredAny>>| match span {
            Some(span) => file.locate(span, error),
            None => error.in_file(path),
        };

        for (index, entry) in config.ops.iter().enumerate() {
            entry.check().map_err(|error| locate(error, spans.ops.get(index)))?;
        }
        for (index, entry) in config.datasets.iter().enumerate() {
            entry.check().map_err(|error| locate(error, spans.datasets.get(index)))?;
        }
        Ok(config)
    }

    /// The outputs that are Rust source, from the root.
    pub(crate) fn rust_outputs(&self) -> impl Iterator<Item = PathBuf> {
        let matrix_outputs = self.ops.iter().flat_map(MatrixConfig::outputs);
        let dataset_outputs = self.datasets.iter().flat_map(DatasetsConfig::outputs);
        let outputs = matrix_outputs.chain(dataset_outputs);
        outputs.filter(|output| output.format() == Some(Format::Rust)).map(|output| output.path)
    }
}

impl MatrixConfig {
    pub(crate) fn registry(&self) -> &Path {
        self.registry.as_deref().unwrap_or(Path::new(DEFAULT_REGISTRY))
    }

    /// The name that distinguishes it from the project's other matrices.
    pub(crate) fn name(&self) -> String {
        let registry =
            self.recipe.clone().unwrap_or_else(|| paths::clean(self.registry()).display().to_string());
        match &self.source {
            Some(source) => format!("{registry} on {source}"),
            None => registry,
        }
    }

    pub(crate) fn outputs(&self) -> Vec<OutputConfig> {
        listed_or(self.outputs.as_deref(), DEFAULT_PAGE)
    }

    fn check(&self) -> Result<()> {
        if let Some(name) = &self.recipe {
            if self.registry.is_some() {
                return Err(Error::new(
                    "an `[[ops]]` entry has both `registry` and `recipe`; keep one of them",
                ));
            }
            recipe_text(name)?;
        }

        let outputs = self.outputs();
        if outputs.is_empty() {
            return Err(Error::new("an `[[ops]]` entry has an empty list of `outputs`"));
        }

        for output in outputs {
            if output.format().is_none() {
                return Err(output.refused(MATRIX_OUTPUTS));
            }
            if output.heading_level.is_some_and(|level| !(1..=6).contains(&level)) {
                return Err(Error::new("an `[[ops]]` entry has a `heading_level` outside 1 to 6"));
            }
        }
        Ok(())
    }
}

impl DatasetsConfig {
    pub(crate) fn registry(&self) -> &Path {
        self.registry.as_deref().unwrap_or(Path::new(DEFAULT_DATASETS))
    }

    pub(crate) fn outputs(&self) -> Vec<OutputConfig> {
        listed_or(self.outputs.as_deref(), DEFAULT_DATASETS_PAGE)
    }

    fn check(&self) -> Result<()> {
        let outputs = self.outputs();
        if outputs.is_empty() {
            return Err(Error::new("a `[[datasets]]` entry has an empty list of `outputs`"));
        }

        if outputs.iter().any(|output| output.layout.is_some()) {
            return Err(Error::new("`layout` is for the outputs of `[[ops]]`"));
        }
        match outputs.iter().find(|output| matches!(output.format(), None | Some(Format::Csv))) {
            Some(output) => Err(output.refused(DATASETS_OUTPUTS)),
            None => Ok(()),
        }
    }
}

fn listed_or(listed: Option<&[TextOrTable<OutputConfig>]>, default: &str) -> Vec<OutputConfig> {
    match listed {
        Some(listed) => listed.iter().map(|output| output.0.clone()).collect(),
        None => vec![default.into()],
    }
}

impl OutputConfig {
    /// The error for an output of a kind that its generator doesn't write.
    pub(crate) fn refused(&self, rule: &str) -> Error {
        Error::new(format_args!("`{}` can't be written: {rule}", self.path.display()))
    }

    /// The format that its extension implies. Only Markdown can have a marker.
    pub(crate) fn format(&self) -> Option<Format> {
        let has_extension = |extension| paths::has_extension(&self.path, extension);
        if has_extension("md") || has_extension("markdown") {
            Some(Format::Markdown)
        } else if self.marker.is_some() {
            None
        } else if has_extension("csv") {
            Some(Format::Csv)
        } else if has_extension("rs") {
            Some(Format::Rust)
        } else {
            None
        }
    }
}

impl From<&str> for OutputConfig {
    fn from(path: &str) -> Self {
        Self { path: path.into(), marker: None, heading_level: None, layout: None }
    }
}

impl ApiConfig {
    /// Every library at the root, for a project that keeps no snapshot.
    pub(crate) fn whole_workspace() -> Self {
        Self { workspace: true, ..Self::default() }
    }

    pub(crate) fn output(&self) -> &Path {
        self.output.as_deref().unwrap_or(Path::new(DEFAULT_SNAPSHOT))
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
            python: self.python,
        }
    }
}
