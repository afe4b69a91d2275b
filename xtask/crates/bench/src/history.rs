//! The folder of results: `index.jsonl` with a line for each run, and a folder for each run with a file for each repeat.

mod recording;

use std::fs::File;
use std::io::ErrorKind;
use std::path::{Component, Path, PathBuf};

use opsheet_base::git::Repository;
use opsheet_base::version::Header;
use opsheet_base::{Error, Result, files, paths};

use crate::jsonl::{each_line, parse, unreadable};
use crate::machine::Machine;
use crate::run::{Run, VERSION};
use crate::samples::Samples;
pub(crate) use recording::Recording;

const INDEX: &str = "index.jsonl";

/// A folder of results.
#[derive(Debug)]
pub struct History {
    folder: PathBuf,
    /// In the order in which they were recorded.
    pub(crate) runs: Vec<Run>,
    /// The index's lines that were skipped.
    pub problems: Vec<Error>,
}

impl History {
    /// Whether runs have been recorded in a folder.
    pub fn exists(folder: &Path) -> bool {
        folder.join(INDEX).exists()
    }

    /// Reads a folder's index. It is empty if there is none.
    ///
    /// # Errors
    /// When the index can't be read.
    pub fn open(folder: &Path) -> Result<Self> {
        let index = folder.join(INDEX);
        let mut runs = Vec::new();
        let mut problems = Vec::new();

        let add_run = |line: &[u8]| {
            let header @ Header { version } = parse(line)?;
            header
                .check(&index, VERSION)
                .map_err(|_| format!("it is of version {version}, and this opsheet's newest is {VERSION}"))?;

            let mut run: Run = parse(line)?;
            run.in_work_tree |= run.interleaved_with.is_some();
            if !matches!(Path::new(&run.id).components().collect::<Vec<_>>()[..], [Component::Normal(_)]) {
                return Err("its `id` isn't a folder's name".into());
            }
            if !folder.join(&run.id).is_dir() {
                return Err(format!("the folder of the run `{}` is missing", run.id));
            }
            runs.push(run);
            Ok(())
        };

        match File::open(&index) {
            Ok(file) => each_line(&index, file, &mut problems, add_run)?,
            Err(error) if error.kind() == ErrorKind::NotFound => {}
            Err(error) => return Err(unreadable(&index, &error)),
        }
        Ok(Self { folder: folder.to_owned(), runs, problems })
    }

    /// The measurements that a word names: a path, `latest`, `previous`, a run's id, or a revision in `root`.
    ///
    /// # Errors
    /// When it names none, or they can't be read.
    pub fn side(&self, word: &Path, root: &Path) -> Result<Samples> {
        if word.exists() {
            return side_at(word);
        }
        let word = word.to_string_lossy();
        let runs = match &*word {
            "latest" => vec![self.latest()?],
            "previous" => vec![self.previous()?],
            _ => match self.runs.iter().find(|run| run.id == word) {
                Some(run) => vec![run],
                None => self.runs_at_revision(&word, root)?,
            },
        };
        self.read(&runs)
    }

    fn latest(&self) -> Result<&Run> {
        self.runs.last().ok_or_else(|| self.empty())
    }

    /// The last run before the latest that shares a benchmark with it. One that was built at the same path is preferred.
    fn previous(&self) -> Result<&Run> {
        let Some((latest, earlier)) = self.runs.split_last() else { return Err(self.empty()) };
        let is_related = |run: &&Run| run.benchmarks.keys().any(|name| latest.benchmarks.contains_key(name));

        let previous = earlier.iter().filter(is_related).max_by_key(|run| run.is_built_like(latest));
        previous.ok_or_else(|| {
            Error::new("no earlier run has a benchmark of the latest one")
                .in_file(&self.folder)
                .help("run `opsheet bench` again, or `opsheet bench --against REV`")
        })
    }

    /// The newest run of a revision without uncommitted changes, and all runs that can be pooled with it.
    fn runs_at_revision(&self, revision: &str, root: &Path) -> Result<Vec<&Run>> {
        let Ok(commit) = Repository::around(root).and_then(|repository| repository.commit(revision)) else {
            return Err(Error::new(format_args!("`{revision}` isn't a file, folder, run or commit")));
        };

        let latest = self.runs.last();
        let clean = self.runs.iter().filter(|run| !run.dirty && run.commit.as_ref() == Some(&commit.id));
        let Some(newest) = clean.max_by_key(|run| latest.is_some_and(|latest| run.is_built_like(latest)))
        else {
            return Err(Error::new(format_args!("no run is of the commit `{revision}` without changes"))
                .in_file(&self.folder)
                .help(format_args!("measure it with `opsheet bench --against {revision}`")));
        };
        Ok(self.runs.iter().filter(|run| run.is_like(newest)).collect())
    }

    /// The measurements of one run.
    ///
    /// # Errors
    /// When they can't be read.
    pub fn samples(&self, run: &Run) -> Result<Samples> {
        self.read(&[run])
    }

    /// The runs of a commit on this machine that measured a benchmark with a workload of this digest.
    pub(crate) fn runs_of(
        &self,
        commit: &str,
        benchmark: &str,
        workload: Option<&str>,
        machine: &Machine,
    ) -> Vec<&Run> {
        let is_wanted = |run: &&Run| {
            run.commit.as_deref() == Some(commit)
                && !run.dirty
                && run.machine == *machine
                && run.benchmarks.get(benchmark).is_some_and(|record| record.workload.as_deref() == workload)
        };
        self.runs.iter().filter(is_wanted).collect()
    }

    /// The runs whose repeats can be pooled, in the order in which they began.
    pub(crate) fn groups(&self) -> Result<Vec<Vec<&Run>>> {
        let mut groups: Vec<Vec<&Run>> = Vec::new();
        for run in &self.runs {
            match groups.iter_mut().rfind(|group| group.iter().all(|other| other.is_like(run))) {
                Some(group) => group.push(run),
                None => groups.push(vec![run]),
            }
        }
        if groups.is_empty() { Err(self.empty()) } else { Ok(groups) }
    }

    /// A run that isn't recorded has no measurements, but says what failed.
    pub(crate) fn read(&self, runs: &[&Run]) -> Result<Samples> {
        let mut samples = Samples::new(runs.last().map(|run| run.label()).unwrap_or_default());
        for &run in runs {
            if run.is_recorded() || self.runs.contains(run) {
                samples.read(&self.folder.join(&run.id))?;
            }
            samples.runs.push(run.clone());
        }
        Ok(samples)
    }

    fn empty(&self) -> Error {
        Error::new("no run is recorded here")
            .in_file(&self.folder)
            .help("run `opsheet bench`, or name the files to read")
    }
}

/// Reads a file, a folder with a file for each repeat, or the latest run in a folder of results.
pub(crate) fn side_at(path: &Path) -> Result<Samples> {
    let mut samples = Samples::new(path.to_string_lossy());
    if History::exists(path) {
        let mut history = History::open(path)?;
        samples = Samples { label: samples.label, ..history.samples(history.latest()?)? };
        samples.problems.append(&mut history.problems);
        return Ok(samples);
    }
    samples.read(path)?;

    // If the path is a recorded run or one of its repeats, the index describes its machine and compilers.
    let real = files::real(path);
    let folder = if real.is_dir() { &real } else { paths::folder(&real) };
    if let Ok(history) = History::open(paths::folder(folder)) {
        samples.runs.extend(history.runs.into_iter().find(|run| folder.ends_with(&run.id)));
    }
    Ok(samples)
}
