//! The `opsheet` command, which is also this repository's `cargo xtask`.

#[cfg(feature = "full")]
mod allocator;
mod api;
mod bench;
mod changes;
mod console;
mod datasets;
mod docs;
#[cfg(not(feature = "full"))]
mod heavy;
mod inspect;
mod ops;
mod project;
mod revision;

use std::process::ExitCode;

use clap::{Parser, Subcommand};

/// Keeps an ML project's published facts true to its code.
#[derive(Parser)]
#[command(
    name = "opsheet",
    version,
    after_help = "Exit status: 0 for success, 1 for a finding, 2 for bad usage or input."
)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

// Only the chosen command's arguments are built, since a wrapper starts for every file of a build.
#[derive(Subcommand)]
#[command(defer = true)]
enum Command {
    /// Writes, or checks, every generated file of the project.
    Docs(docs::Args),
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
}

/// How a command ended, from best to worst.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Outcome {
    Success,
    /// It found what it looks for, such as a stale file.
    Finding,
    /// It has said which of its inputs it couldn't read, and did the rest.
    Failure,
}

fn main() -> ExitCode {
    #[cfg(feature = "full")]
    {
        let report = std::panic::take_hook();
        std::panic::set_hook(Box::new(move |panic| {
            if !opsheet_tokens::is_guarded() {
                report(panic);
            }
        }));
    }
    match run() {
        Ok(Outcome::Success) => ExitCode::SUCCESS,
        Ok(Outcome::Finding) => ExitCode::from(1),
        Ok(Outcome::Failure) => ExitCode::from(2),
        Err(error) => {
            console::tell(format_args!("error: {error:#}"));
            ExitCode::from(2)
        }
    }
}

fn run() -> anyhow::Result<Outcome> {
    #[cfg(feature = "full")]
    if let Some(ended) = bench::wrappers::stand_in() {
        return ended;
    }
    match Cli::parse().command {
        Command::Docs(args) => docs::run(&args),
        Command::Ops(args) => ops::run(&args),
        Command::Datasets(args) => datasets::run(&args),
        Command::Bench(args) => bench::run(&args),
        Command::Inspect(args) => inspect::run(&args),
        Command::Api(args) => api::run(&args),
        Command::Changes(args) => changes::run(&args),
    }
}
