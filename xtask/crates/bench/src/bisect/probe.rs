//! The measurements of the commits in a search: those that are recorded, and new ones.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Display;

use opsheet_base::git::Repository;
use opsheet_base::text::count;
use opsheet_base::{Diagnostic, Error, Result, paths};

use crate::config::{Benchmark, Work};
use crate::history::History;
use crate::machine::Machine;
use crate::process::caught_signal;
use crate::run::{Run, short};
use crate::samples::Samples;
use crate::suite::{Runner, Side};

/// Measures commits on demand, and reuses recorded runs where they are still valid.
pub(super) struct Probe<'r> {
    runner: Runner<'r>,
    repository: Repository,
    machine: Machine,
    /// The runs of this search, in order.
    new_runs: Vec<Run>,
    /// Whether runs from before this search count.
    trusts_recorded: bool,
    has_used_recorded: bool,
    /// The commits that fail, or lack the metric.
    pub(super) skipped: BTreeSet<String>,
    /// The version of each benchmark's compiler in the user's checkout.
    compilers: BTreeMap<String, Option<String>>,
}

impl<'r> Probe<'r> {
    pub(super) fn new(runner: Runner<'r>, repository: Repository) -> Self {
        Self {
            runner,
            repository,
            machine: Machine::current(),
            new_runs: Vec::new(),
            trusts_recorded: true,
            has_used_recorded: false,
            skipped: BTreeSet::new(),
            compilers: BTreeMap::new(),
        }
    }

    /// All measurements of a commit. A recorded run counts only if its machine, workload and compiler are the current
    /// ones.
    pub(super) fn samples_of(&mut self, commit: &str, benchmarks: &[Benchmark]) -> Result<Samples> {
        let history = History::open(&self.runner.results)?;
        let mut samples = Samples::new(short(commit));
        for benchmark in benchmarks {
            let name = &benchmark.name;
            let compiler =
                self.compilers.entry(name.clone()).or_insert_with(|| self.runner.current_compiler(benchmark));
            let digest = self.runner.current_digest(benchmark);
            let mut runs = history.runs_of(commit, name, digest.as_deref(), &self.machine);
            runs.retain(|run| {
                let is_reusable = self.trusts_recorded && run.benchmarks[name].compiler == *compiler;
                self.new_runs.contains(run) || is_reusable
            });

            self.has_used_recorded |= runs.iter().any(|run| !self.new_runs.contains(run));
            samples.add_benchmark(name, history.read(&runs)?);
        }
        Ok(samples)
    }

    /// The repeats of two commits that this search has interleaved.
    pub(super) fn interleaved(&self, old: &str, new: &str) -> Result<[Samples; 2]> {
        let is_of = |run: &Run, commit| run.commit.as_deref() == Some(commit) && run.is_recorded();
        let is_pair = |pair: &&[Run]| {
            is_of(&pair[0], old)
                && is_of(&pair[1], new)
                && pair[0].interleaved_with.as_ref() == Some(&pair[1].id)
        };
        let pairs: Vec<_> = self.new_runs.windows(2).filter(is_pair).collect();

        let history = History::open(&self.runner.results)?;
        let side =
            |position: usize| history.read(&pairs.iter().map(|pair| &pair[position]).collect::<Vec<_>>());
        Ok([side(0)?, side(1)?])
    }

    /// Measures one commit, or two interleaved, and returns whether a benchmark worked on all.
    pub(super) fn measure<const N: usize>(
        &mut self,
        commits: [&str; N],
        benchmarks: &[Benchmark],
        repeats: usize,
    ) -> Result<bool> {
        let benchmarks: Vec<_> =
            benchmarks.iter().map(|benchmark| Benchmark { repeats, ..benchmark.clone() }).collect();

        let runs = self.record(commits, &benchmarks)?;
        let has_worked = runs.iter().all(Run::is_recorded);
        self.new_runs.extend(runs);
        Ok(has_worked)
    }

    /// Builds two commits once more with LLVM IR, so that a Cargo benchmark without `ir` can name a function too.
    /// These builds aren't recorded.
    pub(super) fn with_ir(
        &mut self,
        benchmark: &Benchmark,
        old: &str,
        new: &str,
    ) -> Result<Option<[Samples; 2]>> {
        let mut benchmark = Benchmark { warmup: 0, repeats: 1, ..benchmark.clone() };
        let Work::Cargo { options, .. } = &mut benchmark.work else { return Ok(None) };
        if options.ir {
            return Ok(None);
        }

        *options = crate::cargo::Options { ir: true, ..Default::default() };
        self.report_progress("building the commit and its parent with LLVM IR, to find the function");

        let scratch = paths::scratch()?;
        let results = std::mem::replace(&mut self.runner.results, scratch.path().to_owned());
        let runs = self.record([old, new], &[benchmark]);
        self.runner.results = results;

        let [old, new] = runs?;
        let history = History::open(scratch.path())?;
        Ok(Some([history.samples(&old)?, history.samples(&new)?]))
    }

    /// Stops using runs from before this search, and returns whether any had been used.
    pub(super) fn distrust_recorded_runs(&mut self) -> bool {
        let matters = self.trusts_recorded && self.has_used_recorded;
        self.trusts_recorded = false;
        if matters {
            self.report_progress("new runs contradict the recorded ones, so the search starts again");
        }
        matters
    }

    pub(super) fn announce(&mut self, commit: &str, suspects: usize) -> Result<()> {
        let subject = self.repository.commit(commit)?.subject;
        self.report_progress(format_args!(
            "{} left; trying {} {subject}",
            count(suspects, "commit"),
            short(commit)
        ));
        Ok(())
    }

    pub(super) fn report_progress(&mut self, progress: impl Display) {
        self.runner.remark(Diagnostic::progress(progress));
    }

    pub(super) fn skip(&mut self, commit: &str) {
        self.report_progress(format_args!("{} can't be measured, and is skipped", short(commit)));
        self.skipped.insert(commit.to_owned());
    }

    pub(super) fn has_failed(&self, commit: &str) -> bool {
        self.skipped.contains(commit)
    }

    /// How many commits this search has run benchmarks on.
    pub(super) fn measured(&self) -> usize {
        self.new_runs.iter().map(|run| &run.commit).collect::<BTreeSet<_>>().len()
    }

    fn record<const N: usize>(&mut self, commits: [&str; N], benchmarks: &[Benchmark]) -> Result<[Run; N]> {
        let commits =
            commits.iter().map(|commit| self.repository.commit(commit)).collect::<Result<Vec<_>>>()?;
        let sides = std::array::from_fn(|side| Side::of_commit(commits[side].clone()));
        let runs = self.runner.record(&sides, benchmarks)?;

        if caught_signal().is_some() {
            return Err(Error::new("the search was interrupted"));
        }
        Ok(runs)
    }
}
