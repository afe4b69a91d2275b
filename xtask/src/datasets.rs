//! `datasets`: the arguments of its commands, and those that need no tokenizer.

#[cfg(feature = "full")]
mod measure;
#[cfg(feature = "full")]
mod progress;
#[cfg(feature = "full")]
mod report;

use std::num::NonZero;
use std::path::{Path, PathBuf};

use anyhow::Result;
use clap::{Subcommand, ValueEnum};
use opsheet_base::generated::Destination;
use opsheet_base::text::count;
use opsheet_base::{Diagnostic, paths};
use opsheet_datasets::{import, table};
use opsheet_project::Project;
use opsheet_project::datasets::{Sheet, carry_over};

use crate::flags::{Force, FormatFlags, TextOrJson};
use crate::{Outcome, console};
#[cfg(feature = "full")]
pub(crate) use progress::{OBSERVER, show_download};

#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  opsheet datasets\n  opsheet datasets measure train.jsonl --tokenizer openai-community/gpt2\n  opsheet datasets update"
)]
pub(crate) struct Args {
    #[command(subcommand)]
    command: Option<Command>,
}

#[derive(Subcommand)]
enum Command {
    Measure(MeasureArgs),
    Update(UpdateArgs),
    Import(ImportArgs),
    Merge(MergeArgs),
}

/// Counts the tokens in every row of the given files. It needs no registry.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  opsheet datasets measure data/ --tokenizer Qwen/Qwen2.5-7B-Instruct --max-length 4096
  opsheet datasets measure qa.csv --tokenizer ./model --column query=Frage --column response=Antwort --json")]
struct MeasureArgs {
    /// The files, folders or globs to measure together. `-` reads standard input.
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    /// The tokenizer: a Hugging Face model as ID or ID@REVISION, a tokenizer.json, or a folder that has one.
    #[arg(long, value_name = "ID|DIR")]
    tokenizer: String,
    /// Use this Jinja file instead of the model's chat template.
    #[arg(long, value_name = "FILE")]
    chat_template: Option<PathBuf>,
    /// Read a role, such as query, response, messages or text, from this column. Repeat it for other roles, or for
    /// columns of which each row has one.
    #[arg(long, value_name = "ROLE=NAME", value_parser = parse_column)]
    column: Vec<(String, String)>,
    /// Read the files in this format instead of detecting it. `json` is an array or a sequence of objects. `csv` may
    /// be separated by commas, tabs, semicolons or bars. `text` has one row on each line.
    #[arg(long, value_enum, value_name = "FORMAT")]
    input_format: Option<InputFormat>,
    /// The encoding of text files that aren't UTF-8, such as windows-1252 or gbk.
    #[arg(long, value_name = "NAME")]
    encoding: Option<String>,
    /// Read the rows from this key of a JSON object.
    #[arg(long, value_name = "KEY")]
    field: Option<String>,
    /// Fail at the first bad row instead of skipping it.
    #[arg(long)]
    strict: bool,
    /// Refuse a row larger than this many MiB [default: 16].
    #[arg(long, value_name = "MIB")]
    max_row_mib: Option<NonZero<u16>>,
    /// Measure a random sample of this many rows. The result is marked as a sample.
    #[arg(long, value_name = "N")]
    sample: Option<NonZero<usize>>,
    /// The seed for `--sample`. The same seed selects the same rows.
    #[arg(long, default_value = "42", requires = "sample")]
    seed: u64,
    /// Measure shard I of N, counting from 0, and print a partial result for `datasets merge`.
    #[arg(long, value_name = "I/N", conflicts_with_all = ["sample", "max_length"])]
    shard: Option<String>,
    /// Use this many threads [default: one for each core].
    #[arg(long, value_name = "N")]
    threads: Option<NonZero<u8>>,
    #[command(flatten)]
    report: ReportArgs,
}

#[derive(clap::Args)]
struct ReportArgs {
    /// Also report how many rows are longer than this many tokens, and how many tokens truncating them would remove.
    #[arg(long, value_name = "N")]
    max_length: Option<u64>,
    #[command(flatten)]
    format: FormatFlags<TextOrJson>,
    /// Write the result to this file atomically instead of printing it.
    #[arg(long, value_name = "FILE")]
    output: Option<PathBuf>,
    #[command(flatten)]
    force: Force,
}

#[derive(Clone, Copy, ValueEnum)]
enum InputFormat {
    Jsonl,
    Json,
    Csv,
    Text,
}

/// Measures the registry's stale datasets, including those on hubs, and saves the figures as it goes.
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  opsheet datasets update\n  opsheet datasets update openai/gsm8k --force"
)]
struct UpdateArgs {
    /// Update only the datasets with these names or hub ids [default: all].
    #[arg(value_name = "NAME")]
    names: Vec<String>,
    /// Measure the datasets even if their figures are fresh. This doesn't replace a page that opsheet didn't write;
    /// `docs --force` does.
    #[arg(long)]
    force: bool,
    /// Prefer this hub for a dataset that is on both, instead of the registry's `hub`.
    #[arg(long, value_enum)]
    hub: Option<HubName>,
}

#[derive(Clone, Copy, ValueEnum)]
enum HubName {
    Huggingface,
    Modelscope,
}

/// Converts the dataset list of ms-swift or LLaMA-Factory to a registry, or imports the figures of an existing table.
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  opsheet datasets import data/dataset_info.json --output datasets/datasets.toml\n  opsheet datasets import --figures docs/old.md"
)]
struct ImportArgs {
    /// The other tool's `dataset_info.json`.
    #[arg(required_unless_present = "figures")]
    file: Option<PathBuf>,
    /// Copy the figures from the table on this Markdown page into the lock file.
    #[arg(long, value_name = "PAGE", conflicts_with_all = ["file", "tokenizer", "output"])]
    figures: Option<PathBuf>,
    /// The tokenizer to name in the new registry.
    #[arg(long, value_name = "ID|DIR", default_value = "Qwen/Qwen2.5-7B-Instruct")]
    tokenizer: String,
    /// Write the registry to this new file, instead of printing it.
    #[arg(long, value_name = "FILE")]
    output: Option<PathBuf>,
    #[command(flatten)]
    force: Force,
}

/// Merges the results of all shards. The figures are the same as those of a single run.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  opsheet datasets merge shards/*.json --max-length 4096")]
struct MergeArgs {
    /// The files that `datasets measure --shard` wrote, or folders that contain them.
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    #[command(flatten)]
    report: ReportArgs,
}

impl Args {
    pub(crate) fn reads_registry(&self) -> bool {
        matches!(self.command, None | Some(Command::Update(_)))
    }

    pub(crate) fn needs_whole_tool(&self) -> bool {
        match &self.command {
            Some(Command::Measure(_) | Command::Merge(_) | Command::Update(_)) => true,
            Some(Command::Import(ImportArgs { figures: None, .. })) => false,
            _ => Project::find().is_ok_and(|project| project.datasets_need_python()),
        }
    }
}

pub(crate) fn run(args: &Args) -> Result<Outcome> {
    match &args.command {
        None => print_table(),
        Some(Command::Import(args)) => import(args),
        #[cfg(feature = "full")]
        Some(Command::Measure(args)) => measure::run(args),
        #[cfg(feature = "full")]
        Some(Command::Merge(args)) => measure::merge(args),
        #[cfg(feature = "full")]
        Some(Command::Update(args)) => measure::update(args),
        #[cfg(not(feature = "full"))]
        Some(_) => Err(crate::outcome::not_in_this_build()),
    }
}

fn print_table() -> Result<Outcome> {
    let project = Project::require()?;
    for sheet in Sheet::require(&project)? {
        console::print(&table::page(&sheet.registry, &sheet.lock, &project.command))?;
        for diagnostic in sheet.check(&project)? {
            console::report(&diagnostic.at_most_warning());
        }
    }
    Ok(Outcome::Success)
}

fn import(args: &ImportArgs) -> Result<Outcome> {
    let Some(file) = &args.file else {
        carry_over(&Project::require()?, args.figures.as_deref().unwrap_or(Path::new("")), console::report)?;
        return Ok(Outcome::Success);
    };

    // A registry belongs to the user once it is written, so no existing file counts as opsheet's own.
    let claim = |output: &PathBuf| Destination::claim(output, |_| false, args.force.overwrite());
    let destination = args.output.as_ref().map(claim).transpose()?;
    let base = args.output.as_deref().map_or(Path::new("."), paths::folder);
    let imported = import::import(file, &args.tokenizer, base)?;
    console::deliver(destination.as_ref(), &imported.toml)?;

    if destination.is_none() && imported.has_paths {
        console::report(&Diagnostic::note(
            "the paths are from the current folder; `--output` writes them from the registry's",
        ));
    }

    for (name, loss) in &imported.losses {
        console::report(&Diagnostic::warning(loss).context(name));
    }

    let losses = count(imported.losses.len(), "thing");
    console::status(format_args!(
        "{} imported; {losses} not carried over",
        count(imported.datasets, "dataset")
    ));
    Ok(Outcome::Success)
}

fn parse_column(text: &str) -> Result<(String, String), &'static str> {
    let (role, name) = text.split_once('=').ok_or("write ROLE=NAME, as in response=solution")?;
    Ok((role.trim().to_owned(), name.to_owned()))
}
