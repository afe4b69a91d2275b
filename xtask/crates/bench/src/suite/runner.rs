//! Repeating benchmarks on one or two versions of the code, and recording each as a run.

use std::path::{Path, PathBuf};

use opsheet_base::git::{Commit, Repository};
use opsheet_base::{Diagnostic, Error, Result, files, paths};
use tempfile::TempDir;

use super::step::{CommandContext, Failure, Task};
use super::trees::Trees;
use super::workload::Workload;
use super::{Event, targets};
use crate::config::{Benchmark, Config};
use crate::history::Recording;
use crate::process::{catch_signals, caught_signal};
use crate::run::{BenchmarkRecord, Run, short};

/// Runs benchmarks in the user's checkout or in temporary work trees, and records them.
pub(crate) struct Runner<'r> {
    /// Where runs are recorded.
    pub(crate) results: PathBuf,
    /// The project's root in the user's checkout.
    root: PathBuf,
    config_file: PathBuf,
    repository: Result<Repository>,
    /// What replaces each commit's own benchmark folder, if anything does.
    current_workload: Option<Workload>,
    trees: Option<Trees>,
    scratch: TempDir,
    on_event: &'r mut dyn FnMut(Event<'_>),
    remarks: Vec<Diagnostic>,
}

/// One version of the code.
pub(crate) struct Side {
    pub(crate) code: Code,
    /// What follows a benchmark's name in messages.
    pub(crate) label: String,
}

pub(crate) enum Code {
    /// The user's work, where it is.
    Checkout,
    /// A copy of that in a temporary work tree.
    Work,
    Commit(Commit),
}

#[derive(Clone, Copy)]
enum Stage {
    Setup,
    Warmup,
    Repeat(usize),
}

/// One benchmark on one side.
struct Attempt {
    /// A copy of the benchmark whose target folders are inside that side's tree.
    benchmark: Benchmark,
    /// The repeats' files are kept here until the benchmark has finished.
    repeats: TempDir,
    has_failed: bool,
}

/// How many commands have been started, of how many.
struct Progress {
    done: usize,
    total: usize,
}

impl Side {
    pub(crate) fn of_commit(commit: Commit) -> Self {
        Self { label: format!(" at {}", short(&commit.id)), code: Code::Commit(commit) }
    }
}

impl Code {
    /// The name of its temporary work tree.
    fn tree(&self) -> Option<&str> {
        match self {
            Self::Checkout => None,
            Self::Work => Some("work"),
            Self::Commit(commit) => Some(&commit.id),
        }
    }

    fn commit(&self) -> Option<&Commit> {
        if let Self::Commit(commit) = self { Some(commit) } else { None }
    }
}

impl<'r> Runner<'r> {
    pub(crate) fn new(config: &Config, root: &Path, on_event: &'r mut dyn FnMut(Event<'_>)) -> Result<Self> {
        // From here on a signal must not end the process, since there are files to clean up.
        catch_signals();
        let root = files::real(root);
        Ok(Self {
            results: config.results.clone(),
            repository: Repository::around(&root),
            root,
            config_file: files::real(&config.file),
            current_workload: None,
            trees: None,
            scratch: paths::scratch()?,
            on_event,
            remarks: Vec::new(),
        })
    }

    /// Creates a runner that gives every commit the benchmark folder of the user's checkout.
    pub(crate) fn for_history(
        config: &Config,
        root: &Path,
        on_event: &'r mut dyn FnMut(Event<'_>),
    ) -> Result<Self> {
        let mut runner = Self::new(config, root, on_event)?;
        runner.current_workload = Some(runner.workload(&runner.repository()?.top)?);
        Ok(runner)
    }

    pub(crate) fn repository(&self) -> Result<Repository> {
        self.repository.clone().map_err(|error| error.help("measuring other commits needs a git repository"))
    }

    /// The digest that a benchmark's runs get with today's benchmark folder.
    pub(crate) fn current_digest(&self, benchmark: &Benchmark) -> Option<String> {
        self.current_workload.as_ref().map(|workload| workload.digest_with(benchmark))
    }

    /// The version of a benchmark's compiler in the user's checkout.
    pub(crate) fn current_compiler(&self, benchmark: &Benchmark) -> Option<String> {
        CommandContext { root: self.root.clone(), scratch: self.scratch.path().to_owned() }
            .compiler(benchmark)
    }

    pub(crate) fn remark(&mut self, remark: Diagnostic) {
        if !self.remarks.contains(&remark) {
            (self.on_event)(Event::Remark(&remark));
            self.remarks.push(remark);
        }
    }

    /// Measures some benchmarks, and returns a run for each side. A benchmark counts only if it works on the last side.
    pub(crate) fn record<const N: usize>(
        &mut self,
        sides: &[Side; N],
        benchmarks: &[Benchmark],
    ) -> Result<[Run; N]> {
        self.check_out(sides)?;
        let mut recordings = Vec::new();
        for side in sides {
            recordings.push(Recording::start(&self.results, self.new_run(&side.code)?)?);
        }

        let total = benchmarks.iter().map(|benchmark| stages(benchmark).count() * N).sum();
        let mut progress = Progress { done: 0, total };
        let measured = benchmarks
            .iter()
            .try_for_each(|benchmark| self.measure(benchmark, sides, &mut recordings, &mut progress));

        if let [old, new] = &mut recordings[..] {
            old.run.interleaved_with = Some(new.run.id.clone());
            new.run.interleaved_with = Some(old.run.id.clone());
        }
        recordings.iter().try_for_each(Recording::finish)?;
        measured.map(|()| std::array::from_fn(|side| recordings[side].run.clone()))
    }

    /// Makes the sides' work trees, and removes all others.
    fn check_out(&mut self, sides: &[Side]) -> Result<()> {
        let names: Vec<_> = sides.iter().filter_map(|side| side.code.tree()).collect();
        if names.is_empty() {
            return Ok(());
        }
        let repository = self.repository()?;
        let mut trees = match self.trees.take() {
            Some(trees) => trees,
            None => Trees::new(&repository)?,
        };
        trees.keep_only(&names)?;

        for (name, side) in names.into_iter().zip(sides) {
            if trees.has(name) {
                continue;
            }
            let (home, checkout) = trees.add(name, &repository, side.code.commit())?;
            let mut workload = self.workload(&home)?;
            if let Some(current) = &self.current_workload {
                checkout.update([&workload.files[..], &current.files].concat())?;
                workload = current.clone();
            }
            if let Some(warning) = super::trees::missing_content(checkout, side.code.commit())? {
                self.remark(warning);
            }
            trees.get(name).workload = workload;
        }
        self.trees = Some(trees);
        Ok(())
    }

    /// The benchmark folder in the work tree at `top`.
    fn workload(&self, top: &Path) -> Result<Workload> {
        let users_top = self.repository()?.top;
        let folder = paths::folder(&self.config_file);
        // If `bench.toml` is in the project's root or above it, its folder is the code itself and not a workload.
        if self.root.starts_with(folder) {
            return Ok(Workload::default());
        }
        let Ok(folder) = folder.strip_prefix(&users_top) else { return Ok(Workload::default()) };

        let results = files::real(&self.results);
        let mut names =
            Repository { top: top.to_owned() }.unignored(&paths::relative(folder, Path::new(".")))?;
        names.retain(|name| !users_top.join(name).starts_with(&results));
        Workload::read(top, names, self.config_file.strip_prefix(&users_top).unwrap_or(folder))
    }

    fn new_run(&self, code: &Code) -> Result<Run> {
        let mut run = match (code, &self.repository) {
            (Code::Commit(commit), _) => Run::new(Some(commit), false),
            (_, Err(_)) => Run::new(None, false),
            (_, Ok(repository)) => {
                let results = files::real(&self.results);
                let is_dirty =
                    repository.changes()?.iter().any(|name| !repository.top.join(name).starts_with(&results));
                Run::new(repository.commit("HEAD").ok().as_ref(), is_dirty)
            }
        };
        run.in_work_tree = code.tree().is_some();
        Ok(run)
    }

    /// Brings a side to the path at which its commands run.
    fn enter(&mut self, code: &Code) -> Result<CommandContext> {
        let mut root = self.root.clone();
        if let Some(name) = code.tree()
            && let Some(trees) = &mut self.trees
            && let Ok(repository) = &self.repository
        {
            trees.activate(Some(name))?;
            root = paths::clean(&trees.top().join(paths::relative(&self.root, &repository.top)));
        }
        Ok(CommandContext { root, scratch: self.scratch.path().to_owned() })
    }

    fn measure(
        &mut self,
        benchmark: &Benchmark,
        sides: &[Side],
        recordings: &mut [Recording],
        progress: &mut Progress,
    ) -> Result<()> {
        let end = progress.done + stages(benchmark).count() * sides.len();
        let mut attempts =
            sides.iter().map(|side| self.attempt(benchmark, &side.code)).collect::<Result<Vec<_>>>()?;
        let last = sides.len() - 1;

        for (round, stage) in stages(benchmark).enumerate() {
            // In the order B A A B, a steady drift of the machine falls on both sides alike.
            for position in (0..=last).map(|index| if round % 2 == 0 { last - index } else { index }) {
                if attempts[position].has_failed || attempts[last].has_failed || caught_signal().is_some() {
                    continue;
                }

                let side = &sides[position];
                let Err(failure) = self.run_stage(stage, side, &attempts[position], progress)? else {
                    continue;
                };
                if caught_signal().is_none() {
                    (self.on_event)(Event::Failed {
                        failure: &failure,
                        is_old: side.code.commit().is_some(),
                    });
                    recordings[position].run.failed.insert(benchmark.name.clone(), failure.cause);
                    attempts[position].has_failed = true;
                }
            }
        }

        progress.done = end;
        if attempts[last].has_failed || caught_signal().is_some() {
            return Ok(());
        }

        for ((side, attempt), recording) in sides.iter().zip(&attempts).zip(recordings) {
            if !attempt.has_failed {
                let record = self.describe(benchmark, &side.code)?;
                recording.add(&benchmark.name, record, attempt.repeats.path())?;
            }
        }
        Ok(())
    }

    fn attempt(&mut self, benchmark: &Benchmark, code: &Code) -> Result<Attempt> {
        let context = self.enter(code)?;
        let mut benchmark = benchmark.clone();
        if code.tree().is_some()
            && let Some(trees) = &self.trees
        {
            targets::keep_inside(&mut benchmark, &context, &trees.top());
        }
        Ok(Attempt { benchmark, repeats: paths::scratch()?, has_failed: false })
    }

    /// Runs one command. A work tree that has been set up isn't set up again.
    fn run_stage(
        &mut self,
        stage: Stage,
        side: &Side,
        attempt: &Attempt,
        progress: &mut Progress,
    ) -> Result<Result<(), Failure>> {
        let benchmark = &attempt.benchmark;
        let context = self.enter(&side.code)?;
        progress.done += 1;
        if let Stage::Setup = stage
            && let Some(name) = side.code.tree()
            && let Some(trees) = &mut self.trees
            && !trees.get(name).set_up.insert(benchmark.name.clone())
        {
            return Ok(Ok(()));
        }

        let (what, task) = match stage {
            Stage::Setup => ("set-up".to_owned(), Task::Setup),
            Stage::Warmup => ("warm-up".to_owned(), Task::Warmup),
            Stage::Repeat(number) => {
                let file = attempt.repeats.path().join(Recording::file_name(number));
                (
                    format!("repeat {number} of {}", benchmark.repeats),
                    Task::Repeat { file, is_first: number == 1 },
                )
            }
        };
        let what = format!("{}{}: {what}", benchmark.name, side.label);
        (self.on_event)(Event::Step { what: &what, done: progress.done - 1, total: progress.total });

        let outcome = match (stage, &self.trees) {
            (Stage::Repeat(_), Some(trees)) if side.code.tree().is_some() => {
                run_checking_artifacts(&context, benchmark, task, &trees.top())
            }
            _ => context.run(benchmark, task),
        };

        Ok(match outcome {
            Ok(remarks) => {
                for remark in remarks {
                    self.remark(remark);
                }
                Ok(())
            }
            Err(failure) => Err(Failure { cause: format!("{what}: {}", failure.cause), ..failure }),
        })
    }

    /// What the index says of a benchmark.
    fn describe(&mut self, benchmark: &Benchmark, code: &Code) -> Result<BenchmarkRecord, Error> {
        let compiler = self.enter(code)?.compiler(benchmark);
        let tree = code.tree().zip(self.trees.as_mut());
        let workload = tree.map(|(name, trees)| trees.get(name).workload.digest_with(benchmark));
        Ok(BenchmarkRecord { repeats: benchmark.repeats, compiler, options: benchmark.options(), workload })
    }
}

/// Runs a repeat in the work tree at `top`. It fails if an artifact outside that tree isn't written again, since each
/// revision would then report the same file.
fn run_checking_artifacts(
    context: &CommandContext,
    benchmark: &Benchmark,
    task: Task,
    top: &Path,
) -> Result<Vec<Diagnostic>, Failure> {
    let before = targets::shared_artifacts(benchmark, context, top);
    let remarks = context.run(benchmark, task)?;
    let after = targets::shared_artifacts(benchmark, context, top);

    let Some((stale, _)) = after.iter().find(|artifact| before.contains(artifact)) else {
        return Ok(remarks);
    };
    let cause = format!(
        "the artifact `{}` is outside the work tree, and the command didn't write it",
        stale.display()
    );
    Err(Failure { cause, output: Vec::new() })
}

fn stages(benchmark: &Benchmark) -> impl Iterator<Item = Stage> {
    let setup = benchmark.setup.iter().map(|_| Stage::Setup);
    let warmups = std::iter::repeat_n(Stage::Warmup, benchmark.warmup);
    setup.chain(warmups).chain((1..=benchmark.repeats).map(Stage::Repeat))
}
