//! Running the benchmarks of a `bench.toml`, alone or by turns with another revision, and recording them.

mod spool;
mod step;

use std::env;
use std::path::{Path, PathBuf};

use opsheet_base::git::Repository;
use opsheet_base::{Diagnostic, Error, Result, files, paths};

use crate::config::{Benchmark, Config};
use crate::history::{Recording, Run};
use crate::process::{catch, caught};
use crate::trees::Trees;
use crate::{Exit, Line};
use spool::Spool;
pub use step::Failure;
use step::Place;

/// What a suite tells while it runs.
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
    /// Something couldn't be measured. Each is told once.
    Remark(&'e Diagnostic),
    /// A benchmark is given up.
    Failed {
        /// Why.
        failure: &'e Failure,
        /// Whether that is only for the other revision, which may be older than the benchmark.
        is_old: bool,
    },
}

/// What a suite recorded.
#[derive(Debug)]
pub struct Recorded {
    /// The other revision's run.
    pub old: Option<Run>,
    /// The run of the user's work. Nothing if no benchmark came to its end.
    pub new: Option<Run>,
    /// Whether a benchmark failed on the user's work.
    pub has_failed: bool,
    /// The signal that stopped it. The benchmarks that had ended are recorded.
    pub interrupted: Option<Exit>,
}

/// Runs the benchmarks from the project's `root`. One that fails doesn't stop the others.
///
/// # Errors
/// When `against` isn't a commit or can't be checked out, or the results can't be written.
pub fn run(
    config: &Config,
    root: &Path,
    against: Option<&str>,
    tell: &mut dyn FnMut(Event<'_>),
) -> Result<Recorded> {
    let (root, results, scratch) = (files::real(root), files::real(&config.results), paths::scratch()?);
    let repository = Repository::around(&root);
    let head = repository.as_ref().ok().and_then(|repository| repository.commit("HEAD").ok());
    let is_dirty = |repository: &Repository| -> Result<bool> {
        Ok(repository.changes()?.iter().any(|name| !repository.top.join(name).starts_with(&results)))
    };
    let mut runs = vec![Run::new(head.as_ref(), repository.as_ref().map_or(Ok(false), is_dirty)?)];
    let mut place = Place { root, scratch: scratch.path().to_owned(), variables: Vec::new() };
    // From here on there is something to clear away.
    catch();
    let mut trees = None;
    if let Some(revision) = against {
        let repository = repository.map_err(|error| error.help("`--against` needs a git repository"))?;
        let commit = repository.commit(revision)?;
        runs.insert(0, Run::new(Some(&commit), false));
        let both = trees.insert(Trees::new(&repository, &commit)?);
        for warning in both.missing_content()? {
            tell(Event::Remark(&warning));
        }
        let top = both.top();
        place.root = paths::clean(&top.join(paths::relative(&place.root, &repository.top)));
        place.variables = own_target_folders(&place.root);
    }
    let sides =
        runs.into_iter().map(|run| Recording::start(&config.results, run)).collect::<Result<Vec<_>>>()?;
    let total = config.benchmarks.iter().map(|benchmark| turns(benchmark).count() * sides.len()).sum();
    let mut suite = Suite { sides, trees, place, tell, remarks: Vec::new(), done: 0, total };
    let mut has_failed = false;
    let measured = config.benchmarks.iter().try_for_each(|benchmark| {
        has_failed |= !suite.measure(benchmark)?;
        Ok::<_, Error>(())
    });
    if let [old, new] = &mut suite.sides[..] {
        old.run.interleaved_with = Some(new.run.id.clone());
        new.run.interleaved_with = Some(old.run.id.clone());
    }
    let mut runs = suite.sides.iter().map(Recording::finish).collect::<Result<Vec<_>>>()?;
    measured.map(|()| Recorded {
        new: runs.pop().flatten(),
        old: runs.pop().flatten(),
        has_failed,
        interrupted: caught(),
    })
}

/// A target folder that both sides shared would give one side the other's build.
fn own_target_folders(root: &Path) -> Vec<(&'static str, PathBuf)> {
    let names = ["CARGO_TARGET_DIR", "CARGO_BUILD_TARGET_DIR", "CARGO_BUILD_BUILD_DIR"].into_iter();
    names.filter(|name| env::var_os(name).is_some()).map(|name| (name, root.join("target"))).collect()
}

struct Suite<'s> {
    /// The user's work is the last.
    sides: Vec<Recording>,
    trees: Option<Trees>,
    place: Place,
    tell: &'s mut dyn FnMut(Event<'_>),
    remarks: Vec<Diagnostic>,
    done: usize,
    total: usize,
}

#[derive(Clone, Copy)]
enum Turn {
    Setup,
    Warmup,
    Repeat(usize),
}

fn turns(benchmark: &Benchmark) -> impl Iterator<Item = Turn> {
    let warmups = std::iter::repeat_n(Turn::Warmup, benchmark.warmup);
    benchmark
        .setup
        .iter()
        .map(|_| Turn::Setup)
        .chain(warmups)
        .chain((1..=benchmark.repeats).map(Turn::Repeat))
}

impl Suite<'_> {
    /// Returns whether it came to its end on the user's work. Only then is it recorded.
    fn measure(&mut self, benchmark: &Benchmark) -> Result<bool> {
        let (count, end) = (self.sides.len(), self.done + turns(benchmark).count() * self.sides.len());
        let mut spools = (0..count).map(|_| Spool::new().map(Some)).collect::<Result<Vec<_>>>()?;
        for (round, turn) in turns(benchmark).enumerate() {
            // In the order B A A B, a steady drift of the machine falls on both sides alike.
            for side in (0..count).map(|at| if round % 2 == 0 { count - 1 - at } else { at }) {
                let Some(spool) = &mut spools[side] else { continue };
                let taken = if caught().is_none() { self.take(benchmark, turn, side)? } else { Ok(None) };
                match taken {
                    _ if caught().is_some() => return Ok(false),
                    Ok(Some(lines)) => spool.push(&lines)?,
                    Ok(None) => {}
                    Err(failure) => {
                        let is_old = side + 1 < count;
                        (self.tell)(Event::Failed { failure: &failure, is_old });
                        if !is_old {
                            self.done = end;
                            return Ok(false);
                        }
                        spools[side] = None;
                    }
                }
            }
        }
        self.done = end;
        for (side, spool) in spools.iter_mut().enumerate() {
            if let Some(spool) = spool {
                self.present(side)?;
                self.sides[side].add(&benchmark.name, self.place.describe(benchmark), spool.repeats()?)?;
            }
        }
        Ok(true)
    }

    /// Runs one command, and returns its lines if it is a repeat.
    fn take(
        &mut self,
        benchmark: &Benchmark,
        turn: Turn,
        side: usize,
    ) -> Result<Result<Option<Vec<Line>>, Failure>> {
        self.present(side)?;
        let which = if self.trees.is_some() { [" (old)", " (new)"][side] } else { "" };
        let what = match turn {
            Turn::Setup => format!("{}{which}: set-up", benchmark.name),
            Turn::Warmup => format!("{}{which}: warm-up", benchmark.name),
            Turn::Repeat(number) => {
                format!("{}{which}: repeat {number} of {}", benchmark.name, benchmark.repeats)
            }
        };
        (self.tell)(Event::Step { what: &what, done: self.done, total: self.total });
        self.done += 1;
        let taken = match turn {
            Turn::Setup => self.place.set_up(benchmark).map(|()| None),
            Turn::Warmup => self.place.measure(benchmark).map(|_| None),
            Turn::Repeat(_) => self.place.measure(benchmark).map(|measured| {
                for remark in measured.remarks.into_iter().chain(measured.limit) {
                    if !self.remarks.contains(&remark) {
                        (self.tell)(Event::Remark(&remark));
                        self.remarks.push(remark);
                    }
                }
                Some(measured.lines)
            }),
        };
        Ok(taken.map_err(|failure| Failure { cause: format!("{what}: {}", failure.cause), ..failure }))
    }

    fn present(&mut self, side: usize) -> Result<()> {
        self.trees.as_mut().map_or(Ok(()), |trees| trees.present(Some(side)))
    }
}
