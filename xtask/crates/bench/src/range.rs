//! Measuring the commits of a range that lack a run.

use std::path::Path;

use opsheet_base::git::Repository;
use opsheet_base::text::count;
use opsheet_base::{Diagnostic, Error, Result};

use crate::config::{Benchmark, Config};
use crate::history::History;
use crate::machine::Machine;
use crate::process::caught_signal;
use crate::run::short;
use crate::suite::{Event, Runner, Side};

/// The result of measuring a range.
#[derive(Debug)]
pub struct MeasuredRange {
    /// Its commits, oldest first.
    pub commits: Vec<String>,
    /// The commits at which a benchmark failed.
    pub failed: Vec<String>,
    /// Whether any of them has a run now.
    pub has_runs: bool,
}

/// Measures `OLD..NEW` along first parents, with `OLD` as the baseline. Each commit is recorded as it ends, so after a
/// signal the same call goes on.
///
/// # Errors
/// When it isn't a range of the repository, or the results can't be written.
pub fn fill(
    config: &Config,
    root: &Path,
    range: &str,
    on_event: &mut dyn FnMut(Event<'_>),
) -> Result<MeasuredRange> {
    let mut runner = Runner::for_history(config, root, on_event)?;
    let repository = runner.repository()?;
    let (old, new) = parse_range(range)?;
    let commits = first_parent_line(&repository, old, new)?;

    let history = History::open(&config.results)?;
    let machine = Machine::current();
    let mut has_runs = false;
    let mut pending = Vec::new();
    for position in coarse_to_fine(commits.len()) {
        let mut benchmarks = Vec::new();
        for benchmark in &config.benchmarks {
            let name = &benchmark.name;
            let digest = runner.current_digest(benchmark);
            let runs = history.runs_of(&commits[position], name, digest.as_deref(), &machine);
            let recorded: usize = runs.iter().map(|run| run.benchmarks[name].repeats).sum();
            has_runs |= recorded > 0;
            if recorded < benchmark.repeats {
                benchmarks.push(Benchmark { repeats: benchmark.repeats - recorded, ..benchmark.clone() });
            }
        }
        if !benchmarks.is_empty() {
            pending.push((&commits[position], benchmarks));
        }
    }

    let total = pending.len();
    runner.remark(Diagnostic::progress(format_args!(
        "{total} of {} to measure",
        count(commits.len(), "commit")
    )));

    let mut failed = Vec::new();
    for (number, (id, benchmarks)) in (1..).zip(pending).take_while(|_| caught_signal().is_none()) {
        let commit = repository.commit(id)?;
        runner.remark(Diagnostic::progress(format_args!(
            "commit {number} of {total}: {} {}",
            short(id),
            commit.subject
        )));

        let [run] = runner.record(&[Side::of_commit(commit)], &benchmarks)?;
        has_runs |= run.is_recorded();
        if !run.failed.is_empty() {
            failed.push(id.clone());
        }
    }
    Ok(MeasuredRange { commits, failed, has_runs })
}

/// Splits `OLD..NEW`, where `NEW` is `HEAD` if it is left out.
fn parse_range(range: &str) -> Result<(&str, &str)> {
    match range.split_once("..") {
        Some((old, new)) if !old.is_empty() && !new.starts_with('.') => {
            Ok((old, if new.is_empty() { "HEAD" } else { new }))
        }
        _ => Err(Error::new(format_args!("`{range}` isn't a range"))
            .help("write it as `v1.0..main` or `HEAD~20..`")),
    }
}

/// One revision and the first parents that lead from it to a later one, oldest first.
pub(crate) fn first_parent_line(repository: &Repository, old: &str, new: &str) -> Result<Vec<String>> {
    let first = repository.commit(old)?.id;
    let last = repository.commit(new)?.id;
    if first == last {
        return Err(Error::new(format_args!("`{old}` and `{new}` are the same commit")));
    }
    if !repository.is_ancestor(&first, &last) {
        return Err(Error::new(format_args!("`{old}` isn't an ancestor of `{new}`"))
            .help("give the older commit first; `git merge-base` finds the one where two branches part"));
    }

    repository.line(&first, &last)
}

/// The order in which commits are measured: the ends, then the middle, then the middles of the halves.
///
/// A machine that slows down over the hours then adds noise instead of a false step, and an interrupted range is
/// covered evenly.
fn coarse_to_fine(count: usize) -> Vec<usize> {
    let mut positions: Vec<_> = (0..count).collect();
    positions.sort_by_key(|&position| (position + 1 != count, position.reverse_bits()));
    positions
}
