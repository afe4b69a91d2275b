//! Running the benchmarks of a `bench.toml`, alone or interleaved with another revision, and recording them.

mod compiler;
mod runner;
mod step;
mod targets;
mod trees;
mod workload;

use std::path::Path;

use opsheet_base::{Diagnostic, Result};

use crate::config::Config;
use crate::run::Run;
pub(crate) use runner::{Code, Runner, Side};
pub use step::{Failure, HELPER_FLAG, serve};

/// Progress that a suite reports while it runs.
#[derive(Debug)]
pub enum Event<'e> {
    /// A command is about to start.
    Step {
        /// Which, as in `parse: repeat 2 of 10`.
        what: &'e str,
        /// How many commands have ended.
        done: usize,
        /// How many there are.
        total: usize,
    },
    /// How far a search has got, or what couldn't be measured. Each remark is reported once.
    Remark(&'e Diagnostic),
    /// A benchmark failed, and won't be run again.
    Failed {
        /// Why.
        failure: &'e Failure,
        /// Whether that is for another revision than the user's work, which may be older than the benchmark.
        is_old: bool,
    },
}

/// The runs of a suite. One in which no benchmark came to its end isn't recorded.
#[derive(Debug)]
pub struct Runs {
    /// The run of the other revision.
    pub old: Option<Run>,
    /// The run of the user's work.
    pub new: Run,
}

/// Runs the benchmarks from the project's `root`. One that fails doesn't stop the others, and after a signal those that
/// have ended are recorded.
///
/// # Errors
/// When `against` isn't a commit or can't be checked out, or the results can't be written.
pub fn run(
    config: &Config,
    root: &Path,
    against: Option<&str>,
    on_event: &mut dyn FnMut(Event<'_>),
) -> Result<Runs> {
    let mut runner = Runner::new(config, root, on_event)?;
    let Some(revision) = against else {
        let [new] =
            runner.record(&[Side { code: Code::Checkout, label: String::new() }], &config.benchmarks)?;
        return Ok(Runs { old: None, new });
    };

    let commit = runner.repository()?.commit(revision)?;
    let sides = [
        Side { code: Code::Commit(commit), label: " (old)".into() },
        Side { code: Code::Work, label: " (new)".into() },
    ];
    let [old, new] = runner.record(&sides, &config.benchmarks)?;
    Ok(Runs { old: Some(old), new })
}
