//! The list of commands, and running the chosen one.

use anyhow::Result;
use clap::{Args, CommandFactory, Parser, Subcommand};
use opsheet_base::{files, paths};

use crate::console::{self, Stream, Verbosity};
use crate::{Outcome, api, bench, changes, datasets, docs, hook, init, inspect, manual, ops, site};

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
    pub(crate) action: Action,
    // This only declares the global flags. The chosen command reads their values.
    #[command(flatten)]
    _verbosity: Verbosity,
}

// Only the chosen command's arguments are built, since a wrapper starts for every file of a build.
#[derive(Subcommand)]
#[command(defer = true)]
pub(crate) enum Action {
    /// Finds the operators in a project's source, and writes a registry for them. Existing files are never
    /// overwritten.
    Init(Common<init::Args>),
    /// Writes all of the project's generated files, or checks that they are up to date.
    Docs(Common<docs::Args>),
    /// Manages the git hook that checks the generated files at every commit.
    Hook(Common<hook::Args>),
    /// Writes the operators, datasets and benchmarks as HTML pages that need no server.
    Site(Common<site::Args>),
    /// Prints the project's operator matrices, or the matrix of the given registry or recipe.
    Ops(Common<ops::Args>),
    /// Prints the project's table of datasets, or measures token lengths.
    Datasets(Common<datasets::Args>),
    /// Runs the benchmarks in bench/bench.toml and records the results. Its subcommands measure other commands and
    /// compare runs.
    Bench(Common<Box<bench::Args>>),
    /// Identifies a model file, checks it for damage, and reports whether a runtime can run it.
    Inspect(Common<inspect::Args>),
    /// Lists and compares the public API of a Rust crate or a Python package.
    Api(Common<Box<api::Args>>),
    /// Prints release notes on the changes to the operators, the API and the datasets.
    Changes(Common<changes::Args>),
    /// Prints a shell completion script.
    Completions(Common<manual::CompletionsArgs>),
    /// Prints the JSON Schema of one of opsheet's TOML files, for completion and checking in editors.
    Schema(Common<manual::SchemaArgs>),
}

// A command's arguments together with the global flags, which in another program's xtask have no `Cli` to come from.
#[derive(Args)]
pub(crate) struct Common<A: Args> {
    #[command(flatten)]
    pub(crate) args: A,
    #[command(flatten)]
    verbosity: Verbosity,
}

impl Action {
    /// Runs the command in this build, which must include it.
    pub(crate) fn run(&self) -> Result<Outcome> {
        #[cfg(feature = "full")]
        quieten_guarded_panics();
        if self.verbosity() != Verbosity::Verbose {
            return self.dispatch();
        }

        let (result, inputs) = files::record(|| self.dispatch());
        for (verb, paths) in [("listed", &inputs.listed), ("read", &inputs.read)] {
            for path in paths {
                console::detail(format_args!("{verb} {}", paths::shown(path).display()));
            }
        }
        result
    }

    fn dispatch(&self) -> Result<Outcome> {
        match self {
            Self::Docs(command) => docs::run(&command.args, reference),
            Self::Hook(command) => hook::run(&command.args, reference),
            Self::Ops(command) => ops::run(&command.args),
            Self::Datasets(command) => datasets::run(&command.args),
            Self::Api(command) => api::run(&command.args),
            Self::Changes(command) => changes::run(&command.args),
            Self::Completions(command) => manual::completions(&command.args, Cli::command()),
            Self::Schema(command) => manual::schema(&command.args),
            #[cfg(feature = "bench")]
            Self::Bench(command) => bench::run(&command.args),
            #[cfg(feature = "site")]
            Self::Site(command) => site::run(&command.args),
            #[cfg(feature = "full")]
            Self::Init(command) => init::run(&command.args),
            #[cfg(feature = "full")]
            Self::Inspect(command) => inspect::run(&command.args),
            #[cfg(not(feature = "full"))]
            _ => Err(crate::outcome::not_in_this_build()),
        }
    }

    /// Whether it reads the work tree's source or registries, which a sparse checkout may leave out.
    pub(crate) fn reads_source(&self) -> bool {
        match self {
            Self::Docs(_) | Self::Site(_) | Self::Api(_) | Self::Changes(_) => true,
            Self::Ops(command) => command.args.may_read_work_tree(),
            Self::Datasets(command) => command.args.reads_registry(),
            Self::Inspect(command) => !command.args.against.is_empty(),
            Self::Init(_) | Self::Hook(_) | Self::Bench(_) | Self::Completions(_) | Self::Schema(_) => false,
        }
    }

    pub(crate) fn verbosity(&self) -> Verbosity {
        match self {
            Self::Init(Common { verbosity, .. })
            | Self::Docs(Common { verbosity, .. })
            | Self::Hook(Common { verbosity, .. })
            | Self::Site(Common { verbosity, .. })
            | Self::Ops(Common { verbosity, .. })
            | Self::Datasets(Common { verbosity, .. })
            | Self::Bench(Common { verbosity, .. })
            | Self::Inspect(Common { verbosity, .. })
            | Self::Api(Common { verbosity, .. })
            | Self::Changes(Common { verbosity, .. })
            | Self::Completions(Common { verbosity, .. })
            | Self::Schema(Common { verbosity, .. }) => *verbosity,
        }
    }

    /// The stream for GitHub annotations. GitHub reads both, so they are kept out of any result that another program
    /// may parse.
    pub(crate) fn annotation_stream(&self) -> Stream {
        if matches!(self, Self::Docs(_) | Self::Hook(_)) { Stream::Output } else { Stream::Error }
    }
}

/// The reference page of all commands. `command` is what regenerates it.
fn reference(command: &str) -> String {
    manual::reference(Cli::command(), command)
}

/// Panics in the libraries that read datasets are caught and reported as errors, so they shouldn't be printed too.
#[cfg(feature = "full")]
fn quieten_guarded_panics() {
    let report = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        if !opsheet_tokens::is_guarded() {
            report(panic);
        }
    }));
}
