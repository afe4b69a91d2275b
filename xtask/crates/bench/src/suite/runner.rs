//! Repeating benchmarks on one or two versions of the code, and recording each as a run.

use std::path::{Path, PathBuf};

use opsheet_base::git::{Commit, Repository};
use opsheet_base::{Diagnostic, Error, Result, files, paths};
use tempfile::TempDir;

use super::step::{Failure, Place, Task};
use super::trees::Trees;
use super::workload::Workload;
use super::{Event, targets};
use crate::config::{Benchmark, Config};
use crate::history::{Ran, Recording, Run};
use crate::process::{catch, caught};

pub(crate) struct Runner<'r> {
    /// Where runs are recorded.
    pub(crate) results: PathBuf,
    /// The project's root in the user's checkout.
    root: PathBuf,
    config_file: PathBuf,
    repository: Result<Repository>,
    /// What replaces each commit's own benchmark folder, if anything does.
    todays_workload: Option<Workload>,
    trees: Option<Trees>,
    scratch: TempDir,
    tell: &'r mut dyn FnMut(Event<'_>),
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
enum Turn {
    Setup,
    Warmup,
    Repeat(usize),
}

/// One benchmark on one side.
struct Attempt {
    /// With its target folders inside that side's tree.
    benchmark: Benchmark,
    /// Has a file for each repeat, until the benchmark has come to its end.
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
        Self { label: format!(" at {}", crate::history::short(&commit.id)), code: Code::Commit(commit) }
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
    pub(crate) fn new(config: &Config, root: &Path, tell: &'r mut dyn FnMut(Event<'_>)) -> Result<Self> {
        // From here on there is something to clear away.
        catch();
        let root = files::real(root);
        Ok(Self {
            results: config.results.clone(),
            repository: Repository::around(&root),
            root,
            config_file: files::real(&config.file),
            todays_workload: None,
            trees: None,
            scratch: paths::scratch()?,
            tell,
            remarks: Vec::new(),
        })
    }

    /// One that gives every commit the benchmark folder of the user's work.
    pub(crate) fn for_history(
        config: &Config,
        root: &Path,
        tell: &'r mut dyn FnMut(Event<'_>),
    ) -> Result<Self> {
        let mut runner = Self::new(config, root, tell)?;
        runner.todays_workload = Some(runner.workload(&runner.repository()?.top)?);
        Ok(runner)
    }

    pub(crate) fn repository(&self) -> Result<Repository> {
        self.repository.clone().map_err(|error| error.help("measuring other commits needs a git repository"))
    }

    /// The digest that a benchmark's runs get with today's benchmark folder.
    pub(crate) fn todays_digest(&self, benchmark: &Benchmark) -> Option<String> {
        self.todays_workload.as_ref().map(|workload| workload.digest_with(benchmark))
    }

    /// The version of a benchmark's compiler in the user's checkout.
    pub(crate) fn todays_compiler(&self, benchmark: &Benchmark) -> Option<String> {
        Place { root: self.root.clone(), scratch: self.scratch.path().to_owned() }.compiler(benchmark)
    }

    pub(crate) fn remark(&mut self, remark: Diagnostic) {
        if !self.remarks.contains(&remark) {
            (self.tell)(Event::Remark(&remark));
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

        let total = benchmarks.iter().map(|benchmark| turns(benchmark).count() * N).sum();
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
        let mut trees = self.trees.take().map_or_else(|| Trees::new(&repository), Ok)?;
        trees.keep_only(&names)?;

        for (name, side) in names.into_iter().zip(sides) {
            if trees.has(name) {
                continue;
            }
            let (home, checkout) = trees.add(name, &repository, side.code.commit())?;
            let mut workload = self.workload(&home)?;
            if let Some(todays) = &self.todays_workload {
                checkout.update([&workload.files[..], &todays.files].concat())?;
                workload = todays.clone();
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
        // A folder that holds the project is the code itself.
        let Some(folder) = folder.strip_prefix(&users_top).ok().filter(|_| !self.root.starts_with(folder))
        else {
            return Ok(Workload::default());
        };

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
    fn enter(&mut self, code: &Code) -> Result<Place> {
        let mut root = self.root.clone();
        if let (Some(name), Some(trees), Ok(repository)) = (code.tree(), &mut self.trees, &self.repository) {
            trees.present(Some(name))?;
            root = paths::clean(&trees.top().join(paths::relative(&self.root, &repository.top)));
        }
        Ok(Place { root, scratch: self.scratch.path().to_owned() })
    }

    fn measure(
        &mut self,
        benchmark: &Benchmark,
        sides: &[Side],
        recordings: &mut [Recording],
        progress: &mut Progress,
    ) -> Result<()> {
        let end = progress.done + turns(benchmark).count() * sides.len();
        let mut attempts =
            sides.iter().map(|side| self.attempt(benchmark, &side.code)).collect::<Result<Vec<_>>>()?;
        let last = sides.len() - 1;

        for (round, turn) in turns(benchmark).enumerate() {
            // In the order B A A B, a steady drift of the machine falls on both sides alike.
            for position in (0..=last).map(|at| if round % 2 == 0 { last - at } else { at }) {
                if attempts[position].has_failed || attempts[last].has_failed || caught().is_some() {
                    continue;
                }
                let side = &sides[position];
                let Err(failure) = self.take(turn, side, &attempts[position], progress)? else { continue };
                if caught().is_none() {
                    (self.tell)(Event::Failed { failure: &failure, is_old: side.code.commit().is_some() });
                    recordings[position].run.failed.insert(benchmark.name.clone(), failure.cause);
                    attempts[position].has_failed = true;
                }
            }
        }
        progress.done = end;
        if attempts[last].has_failed || caught().is_some() {
            return Ok(());
        }

        for ((side, attempt), recording) in sides.iter().zip(&attempts).zip(recordings) {
            if !attempt.has_failed {
                let ran = self.describe(benchmark, &side.code)?;
                recording.add(&benchmark.name, ran, attempt.repeats.path())?;
            }
        }
        Ok(())
    }

    fn attempt(&mut self, benchmark: &Benchmark, code: &Code) -> Result<Attempt> {
        let place = self.enter(code)?;
        let mut benchmark = benchmark.clone();
        if let Some(trees) = self.trees.as_ref().filter(|_| code.tree().is_some()) {
            targets::keep_inside(&mut benchmark, &place, &trees.top());
        }
        Ok(Attempt { benchmark, repeats: paths::scratch()?, has_failed: false })
    }

    /// Runs one command. A work tree that has been set up isn't set up again.
    fn take(
        &mut self,
        turn: Turn,
        side: &Side,
        attempt: &Attempt,
        progress: &mut Progress,
    ) -> Result<Result<(), Failure>> {
        let benchmark = &attempt.benchmark;
        let place = self.enter(&side.code)?;
        progress.done += 1;
        if let (Turn::Setup, Some(name), Some(trees)) = (turn, side.code.tree(), &mut self.trees)
            && !trees.get(name).set_up.insert(benchmark.name.clone())
        {
            return Ok(Ok(()));
        }

        let (what, task) = match turn {
            Turn::Setup => ("set-up".to_owned(), Task::Setup),
            Turn::Warmup => ("warm-up".to_owned(), Task::Warmup),
            Turn::Repeat(number) => {
                let file = attempt.repeats.path().join(Recording::file_name(number));
                (
                    format!("repeat {number} of {}", benchmark.repeats),
                    Task::Repeat { file, is_first: number == 1 },
                )
            }
        };
        let what = format!("{}{}: {what}", benchmark.name, side.label);
        (self.tell)(Event::Step { what: &what, done: progress.done - 1, total: progress.total });

        let top = side
            .code
            .tree()
            .and(self.trees.as_ref())
            .map(Trees::top)
            .filter(|_| matches!(turn, Turn::Repeat(_)));
        let shared =
            || top.as_ref().map(|top| targets::shared_artifacts(benchmark, &place, top)).unwrap_or_default();
        let before = shared();
        let outcome = place.run(benchmark, task).and_then(|remarks| {
            let Some((stale, _)) = shared().into_iter().find(|artifact| before.contains(artifact)) else {
                return Ok(remarks);
            };
            let cause = format!(
                "the artifact `{}` is outside the work tree, and the command didn't write it",
                stale.display()
            );
            Err(Failure { cause, output: Vec::new() })
        });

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
    fn describe(&mut self, benchmark: &Benchmark, code: &Code) -> Result<Ran, Error> {
        let compiler = self.enter(code)?.compiler(benchmark);
        let tree = code.tree().zip(self.trees.as_mut());
        let workload = tree.map(|(name, trees)| trees.get(name).workload.digest_with(benchmark));
        Ok(Ran { repeats: benchmark.repeats, compiler, options: benchmark.options(), workload })
    }
}

fn turns(benchmark: &Benchmark) -> impl Iterator<Item = Turn> {
    let setup = benchmark.setup.iter().map(|_| Turn::Setup);
    let warmups = std::iter::repeat_n(Turn::Warmup, benchmark.warmup);
    setup.chain(warmups).chain((1..=benchmark.repeats).map(Turn::Repeat))
}
