//! `ops`: printing an operator matrix, explaining one operator, and showing the recipes.

pub(crate) mod csv;
mod explain;

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use clap::{Subcommand, ValueEnum};
use opsheet_ops::{Options, Registry, Source, recipe_names, recipe_text};

use crate::project::Project;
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
    let text = match &args.command {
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
            match args.format {
                Format::Md => matrix.to_markdown(&args.command_line()),
                Format::Json => console::json(&matrix)?,
                Format::Csv => csv::render(&matrix)?,
            }
        }
    };
    console::print(&text)?;
    Ok(Outcome::Success)
}

/// The registry that `RECIPE`, `RECIPE@VERSION` or `FILE` names, or the project's own for no name.
#[cfg(feature = "full")]
pub(crate) fn named(spec: &str) -> Result<(Registry, Options)> {
    let (name, version) = spec.split_once('@').map_or((spec, None), |(name, version)| (name, Some(version)));
    if spec.is_empty() {
        return own();
    }
    if !recipe_names().any(|recipe| recipe == name)
        && (Path::new(spec).exists() || name.contains(['.', '/', '\\']))
    {
        return in_file(Path::new(spec));
    }
    let mut options = Options::default();
    options.source = version.map(|_| Source::Published(spec.to_owned()));
    Ok((Registry::recipe(name)?, options))
}

fn in_file(path: &Path) -> Result<(Registry, Options)> {
    let mut options = Options::default();
    options.root = Some(Project::find()?.map_or_else(|| ".".into(), |project| project.root));
    Ok((Registry::read(path)?, options))
}

fn own() -> Result<(Registry, Options)> {
    let project = Project::find()?.ok_or_else(Project::missing)?;
    let matrix =
        project.matrices.first().context("the project has no ops/ops.toml; name a registry or a recipe")?;
    Ok(project.registry(matrix)?)
}

impl Args {
    fn registry(&self) -> Result<(Registry, Options)> {
        let (registry, mut options) = match (&self.registry, &self.recipe) {
            (Some(_), Some(_)) => bail!("`--registry` and `--recipe` can't be used together"),
            (None, Some(name)) => (Registry::recipe(name)?, Options::default()),
            (Some(path), None) => in_file(path)?,
            (None, None) => own()?,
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
