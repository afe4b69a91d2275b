//! The list of commands, and running the chosen one.

use anyhow::Result;
use clap::{Args, Parser, Subcommand};
use opsheet_base::{files, paths};

use crate::console::{self, Stream, Verbosity};
use crate::{api, bench, changes, datasets, docs, hook, init, inspect, manual, ops, site};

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
    // The command reads it, since the flags are global.
    #[command(flatten)]
    _verbosity: Verbosity,
}

// Only the chosen command's arguments are built, since a wrapper starts for every file of a build.
#[derive(Subcommand)]
#[command(defer = true)]
pub(crate) enum Action {
    /// Finds the project's operators, and writes a registry for them. It overwrites nothing.
    Init(Common<init::Args>),
    /// Writes, or checks, every generated file of the project.
    Docs(Common<docs::Args>),
    /// Checks the generated files at every commit.
    Hook(Common<hook::Args>),
    /// Writes the operators, datasets and benchmarks as HTML pages that need no server.
    Site(Common<site::Args>),
    /// Prints an operator matrix: each of the project's own, unless a registry or recipe is named.
    Ops(Common<ops::Args>),
    /// Prints the project's table of datasets, or measures token lengths.
    Datasets(Common<datasets::Args>),
    /// Runs bench/bench.toml and records the measurements; wraps compilers, and compares runs.
    Bench(Common<Box<bench::Args>>),
    /// Says what a model file is and whether it is whole, and what a runtime lacks for it.
    Inspect(Common<inspect::Args>),
    /// Lists and compares the public API of a Rust crate or a Python package.
    Api(Common<Box<api::Args>>),
    /// Writes release notes: what changed in the operators, the API and the datasets.
    Changes(Common<changes::Args>),
    /// Prints the script that completes opsheet's arguments in a shell.
    Completions(Common<manual::CompletionsArgs>),
    /// Prints the JSON Schema of a TOML file, with which editors complete and check it.
    Schema(Common<manual::SchemaArgs>),
}

// A command's arguments with the flags that all have. In another program's xtask, there is no `Cli` above to give them.
#[derive(Args)]
pub(crate) struct Common<A: Args> {
    #[command(flatten)]
    pub(crate) args: A,
    #[command(flatten)]
    verbosity: Verbosity,
}

/// How a command ended, from best to worst. The number is the exit status.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Outcome {
    Success = 0,
    /// It found what it looks for, such as a stale file.
    Finding = 1,
    /// It has said which of its inputs it couldn't read, and did the rest.
    Failure = 2,
}

impl Action {
    /// Runs it in this build, which must have it.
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
            Self::Docs(command) => docs::run(&command.args),
            Self::Hook(command) => hook::run(&command.args),
            Self::Ops(command) => ops::run(&command.args),
            Self::Datasets(command) => datasets::run(&command.args),
            Self::Api(command) => api::run(&command.args),
            Self::Changes(command) => changes::run(&command.args),
            Self::Completions(command) => manual::completions(&command.args),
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
            _ => Err(crate::handover::not_in_this_build()),
        }
    }

    /// Whether it reads the work tree's source or registries, which a sparse checkout may leave out.
    pub(crate) fn reads_source(&self) -> bool {
        match self {
            Self::Docs(_) | Self::Site(_) | Self::Ops(_) | Self::Api(_) | Self::Changes(_) => true,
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

    /// GitHub reads annotations from both streams. They stay out of a result that another program may parse.
    pub(crate) fn annotation_stream(&self) -> Stream {
        if matches!(self, Self::Docs(_) | Self::Hook(_)) { Stream::Output } else { Stream::Error }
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
