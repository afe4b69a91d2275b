//! The list of commands, and running the chosen one.

use anyhow::Result;
use clap::{Parser, Subcommand};

use crate::{api, bench, changes, datasets, docs, heavy, hook, init, inspect, manual, ops, site};

/// Keeps an ML project's published facts true to its code.
#[derive(Parser)]
#[command(
    name = "opsheet",
    version,
    after_help = "Examples:
  opsheet init
  opsheet docs
  opsheet hook install

Exit status: 0 for success, 1 for a finding, 2 for bad usage or input."
)]
pub(crate) struct Cli {
    #[command(subcommand)]
    pub(crate) command: Chosen,
}

// Only the chosen command's arguments are built, since a wrapper starts for every file of a build.
#[derive(Subcommand)]
#[command(defer = true)]
pub(crate) enum Chosen {
    /// Finds the project's operators, and writes a registry for them. It overwrites nothing.
    Init(init::Args),
    /// Writes, or checks, every generated file of the project.
    Docs(docs::Args),
    /// Checks the generated files at every commit.
    Hook(hook::Args),
    /// Writes the operators, datasets and benchmarks as HTML pages that need no server.
    Site(site::Args),
    /// Prints an operator matrix: the project's own, unless a registry or recipe is named.
    Ops(ops::Args),
    /// Prints the project's table of datasets, or measures token lengths.
    Datasets(datasets::Args),
    /// Runs bench/bench.toml and records the measurements; wraps compilers, and compares runs.
    Bench(Box<bench::Args>),
    /// Says what a model file is and whether it is whole, and what a runtime lacks for it.
    Inspect(inspect::Args),
    /// Lists and compares the public API of a Rust crate or a Python package.
    Api(Box<api::Args>),
    /// Writes release notes: what changed in the operators, the API and the datasets.
    Changes(changes::Args),
    /// Prints the script that completes opsheet's arguments in a shell.
    Completions(manual::CompletionsArgs),
    /// Prints the JSON Schema of a TOML file, with which editors complete and check it.
    Schema(manual::SchemaArgs),
}

/// How a command ended, from best to worst. The number is the exit status.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Outcome {
    Success = 0,
    /// It found what it looks for, such as a stale file.
    Finding = 1,
    /// It has said which of its inputs it couldn't read, and did the rest.
    Failure = 2,
}

impl Chosen {
    pub(crate) fn run(&self) -> Result<Outcome> {
        #[cfg(feature = "full")]
        quieten_guarded_panics();
        match self {
            Self::Init(args) => init::run(args),
            Self::Docs(args) => docs::run(args),
            Self::Hook(args) => hook::run(args),
            Self::Site(args) => site::run(args),
            Self::Ops(args) => ops::run(args),
            Self::Datasets(args) => datasets::run(args),
            Self::Bench(args) => bench::run(args),
            Self::Inspect(args) => inspect::run(args),
            Self::Api(args) => api::run(args),
            Self::Changes(args) => changes::run(args),
            Self::Completions(args) => manual::completions(args),
            Self::Schema(args) => manual::schema(args),
        }
    }

    /// `bench` starts its own program as a compiler's wrapper, and a project's xtask would take that for bad usage.
    pub(crate) fn run_embedded(&self) -> Result<Outcome> {
        if let Self::Bench(_) = self { heavy::needed("`bench`") } else { self.run() }
    }
}

/// A panic in a reader of another crate becomes an error, and shouldn't be printed as well.
#[cfg(feature = "full")]
fn quieten_guarded_panics() {
    let report = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        if !opsheet_tokens::is_guarded() {
            report(panic);
        }
    }));
}
