//! `ops`: printing an operator matrix, explaining one operator, and showing the recipes.

mod audit;
pub(crate) mod compare;
pub(crate) mod csv;
pub(crate) mod diff;
mod explain;
mod revision;
mod standard;

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use clap::{Subcommand, ValueEnum};
use opsheet_base::text::printable;
use opsheet_ops::{Matrix, Options, Registry, Source, Standard, recipe_names, recipe_text};

use crate::project::{MatrixConfig, Project};
use crate::{Outcome, console};

const EXAMPLES: &str = "Examples:
  opsheet ops
  opsheet ops --recipe rten
  opsheet ops --recipe candle-onnx --source ../candle --format csv
  opsheet ops explain MaxPool --recipe wonnx";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Args {
    #[command(subcommand)]
    command: Option<Command>,
    /// Read this registry file.
    #[arg(long, global = true, value_name = "FILE", conflicts_with = "recipe")]
    registry: Option<PathBuf>,
    /// Read this built-in registry.
    #[arg(long, global = true, value_name = "NAME")]
    recipe: Option<String>,
    /// Read this folder or published crate instead of the source that the registry names.
    #[arg(long, global = true, value_name = "DIR|CRATE@VERSION")]
    source: Option<OsString>,
    /// How to print the result.
    #[arg(long, global = true, value_enum, default_value = "md")]
    format: Format,
    /// Show input validation and internal invariants too.
    #[arg(long, global = true)]
    all: bool,
}

#[derive(Subcommand)]
enum Command {
    /// Shows each message of an operator with its file, its line and the calls that reach it.
    #[command(after_help = "Example:\n  opsheet ops explain GRU --recipe rten")]
    Explain {
        /// The operator's name, or its name in the standard.
        name: String,
    },
    /// Puts runtimes side by side, a row an operator.
    #[command(after_help = "Example:\n  opsheet ops compare rten tract-onnx wonnx@0.5.1 ops/ops.toml")]
    Compare {
        /// Recipes or registry files.
        #[arg(required = true, value_name = "RECIPE[@VERSION]|FILE")]
        runtimes: Vec<String>,
    },
    /// Lists the operators and limitations that were added, removed or reworded.
    #[command(
        after_help = "Examples:\n  opsheet ops diff v1.2\n  opsheet ops diff 0.27.0 0.28.0 --recipe rten"
    )]
    Diff {
        /// A git revision, a published version, or a folder.
        #[arg(value_name = "REV")]
        old: String,
        /// The same [default: the source as it stands].
        #[arg(value_name = "REV")]
        new: Option<String>,
    },
    /// Holds a table or list that is kept by hand against the source, and exits with 1 if they differ.
    #[command(after_help = "Example:\n  opsheet ops audit README.md --recipe wonnx --source .")]
    Audit {
        /// A Markdown page.
        file: PathBuf,
        /// The title of the column that says whether an operator is supported.
        #[arg(long, value_name = "TITLE")]
        column: Option<String>,
        /// Read only what stands under the headings that have this text.
        #[arg(long, value_name = "HEADING")]
        section: Option<String>,
    },
    /// Prints the built-in list of ONNX's operators, or makes it again from an installed onnx.
    #[command(after_help = "Example:\n  opsheet ops standard --python .venv/bin/python > onnx.tsv")]
    Standard {
        /// Ask the onnx package of this interpreter.
        #[arg(long, value_name = "PROGRAM")]
        python: Option<OsString>,
    },
    /// Lists the built-in registries, or prints one to copy.
    #[command(after_help = "Example:\n  opsheet ops recipes rten > ops.toml")]
    Recipes {
        /// The recipe to print.
        name: Option<String>,
    },
}

#[derive(Clone, Copy, ValueEnum)]
enum Format {
    /// Markdown, or plain text for `explain`.
    Md,
    Json,
    Csv,
}

pub(crate) fn run(args: &Args) -> Result<Outcome> {
    let mut outcome = Outcome::Success;
    let text = match &args.command {
        Some(Command::Standard { python }) => {
            python.as_deref().map_or(Ok(Standard::onnx_text().into()), standard::regenerate)?
        }
        Some(Command::Compare { .. })
            if args.registry.is_some() || args.recipe.is_some() || args.source.is_some() =>
        {
            bail!(
                "`ops compare` takes each runtime as RECIPE, RECIPE@VERSION or FILE, and no `--registry`, `--recipe` or `--source`"
            )
        }
        Some(Command::Compare { runtimes }) => {
            let read =
                |spec: &'_ String| named(spec).and_then(|(registry, options)| Ok(registry.matrix(&options)?));
            let matrices =
                runtimes.iter().map(|spec| Ok((spec.as_str(), read(spec)?))).collect::<Result<Vec<_>>>()?;
            let comparison = compare::Comparison::new(&matrices);
            match args.format {
                Format::Md => comparison.markdown(),
                Format::Json => console::json(&comparison)?,
                Format::Csv => comparison.csv()?,
            }
        }
        Some(Command::Diff { .. } | Command::Audit { .. }) if matches!(args.format, Format::Csv) => {
            bail!("this has no CSV form; use `--format json`")
        }
        Some(Command::Diff { old, new }) => {
            let found = diff::Difference::new(
                &revision::matrix(args, Some(old))?,
                &revision::matrix(args, new.as_deref())?,
            );
            if let Format::Json = args.format { console::json(&found)? } else { found.markdown() }
        }
        Some(Command::Audit { file, column, section }) => {
            let (registry, options) = args.registry()?;
            let found =
                audit::Audit::new(file, column.as_deref(), section.as_deref(), &registry.matrix(&options)?)?;
            outcome = if found.is_finding() { Outcome::Finding } else { outcome };
            if let Format::Json = args.format { console::json(&found)? } else { found.text(file) }
        }
        Some(Command::Recipes { name }) => match name.as_ref().or(args.recipe.as_ref()) {
            Some(name) => recipe_text(name)?.to_owned(),
            None => recipe_names().flat_map(|name| [name, "\n"]).collect(),
        },
        Some(Command::Explain { name }) => {
            let (registry, options) = args.registry()?;
            match args.format {
                Format::Md => explain::render(&registry.explain(name, &options)?),
                Format::Json => console::json(&registry.explain(name, &options)?)?,
                Format::Csv => bail!("`ops explain` has no CSV form; use `--format json`"),
            }
        }
        None => {
            let (registry, options) = args.registry()?;
            let matrix = registry.matrix(&options)?;
            warn_of_unknown_names(&matrix);
            match args.format {
                Format::Md => matrix.to_markdown(&args.command_line()),
                Format::Json => console::json(&matrix)?,
                Format::Csv => csv::render(&matrix)?,
            }
        }
    };
    console::print(&text)?;
    Ok(outcome)
}

/// One of a project's matrices.
pub(crate) fn matrix(project: &Project, config: &MatrixConfig) -> Result<Matrix> {
    let (registry, options) = project.registry(config)?;
    Ok(readable(registry)?.matrix(&options)?)
}

pub(crate) fn warn_of_unknown_names(matrix: &Matrix) {
    for unknown in matrix.coverage.iter().flat_map(|coverage| &coverage.unknown) {
        console::tell(format_args!("warning: {}", printable(&unknown.to_string())));
    }
}

/// The same for `ReduceSum` and `reduce_sum`.
pub(crate) fn loose(name: &str) -> String {
    name.to_lowercase().replace('_', "")
}

/// The light build has no parser for Python, and hands over.
#[cfg_attr(feature = "full", expect(clippy::unnecessary_wraps))]
pub(crate) fn readable(registry: Registry) -> Result<Registry> {
    #[cfg(not(feature = "full"))]
    if registry.is_python() {
        return crate::heavy::needed("Reading Python");
    }
    Ok(registry)
}

/// The registry that `RECIPE`, `RECIPE@VERSION` or `FILE` names, or the project's own for no name.
pub(crate) fn named(spec: &str) -> Result<(Registry, Options)> {
    let (name, version) = spec.split_once('@').map_or((spec, None), |(name, version)| (name, Some(version)));
    if spec.is_empty() {
        return first_of(&Project::require()?);
    }
    if !recipe_names().any(|recipe| recipe == name)
        && (Path::new(spec).exists() || name.contains(['.', '/', '\\']))
    {
        return in_file(Path::new(spec));
    }
    let (registry, mut options) = (readable(Registry::recipe(name)?)?, Options::default());
    options.source = version.map(|version| registry.release(version)).transpose()?;
    Ok((registry, options))
}

fn in_file(path: &Path) -> Result<(Registry, Options)> {
    let mut options = Options::default();
    options.root = Some(Project::find()?.map_or_else(|| ".".into(), |project| project.root));
    Ok((readable(Registry::read(path)?)?, options))
}

fn first_of(project: &Project) -> Result<(Registry, Options)> {
    let matrix =
        project.matrices.first().context("the project has no ops/ops.toml; name a registry or a recipe")?;
    let (registry, options) = project.registry(matrix)?;
    Ok((readable(registry)?, options))
}

impl Args {
    fn registry(&self) -> Result<(Registry, Options)> {
        let (registry, mut options) = match (&self.registry, &self.recipe) {
            (Some(_), Some(_)) => bail!("`--registry` and `--recipe` can't be used together"),
            (None, Some(name)) => (readable(Registry::recipe(name)?)?, Options::default()),
            (Some(path), None) => in_file(path)?,
            (None, None) => first_of(&Project::require()?)?,
        };
        options.source = self.source.as_ref().map(Source::new).or(options.source);
        options.all |= self.all;
        Ok((registry, options))
    }

    /// The command for the page's notice, without the paths of this machine.
    fn command_line(&self) -> String {
        let mut words = vec!["opsheet ops".to_owned()];
        words.extend(self.recipe.iter().map(|name| format!("--recipe {name}")));
        if let Some(Source::Published(spec)) = self.source.as_ref().map(Source::new) {
            words.push(format!("--source {spec}"));
        }
        words.extend(self.all.then(|| "--all".to_owned()));
        words.join(" ")
    }
}
