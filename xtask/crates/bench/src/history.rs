//! The folder of results: `index.jsonl` with a line a run, and for each run a folder with a file a repeat.

mod recording;
mod run;

use std::fs::File;
use std::io::ErrorKind;
use std::path::{Component, Path, PathBuf};

use opsheet_base::git::Repository;
use opsheet_base::version::Header;
use opsheet_base::{Error, Result, files, paths};

use crate::machine::Machine;
use crate::samples::{Samples, each_line, parse, unreadable};
pub(crate) use recording::Recording;
pub use run::Run;
use run::VERSION;
pub(crate) use run::{Ran, short};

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

        let take = |line: &[u8]| {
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
            Ok(file) => each_line(&index, file, &mut problems, take)?,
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
        let runs = match (&*word, self.runs.split_last()) {
            ("latest" | "previous", None) => return Err(self.empty()),
            ("latest", Some((latest, _))) => vec![latest],
            ("previous", Some((latest, earlier))) => {
                let is_related =
                    |run: &&Run| run.benchmarks.keys().any(|name| latest.benchmarks.contains_key(name));
                let previous = earlier
                    .iter()
                    .filter(is_related)
                    .max_by_key(|run| run.is_built_like(latest))
                    .ok_or_else(|| {
                        Error::new("no earlier run has a benchmark of the latest one")
                            .in_file(&self.folder)
                            .help("run `opsheet bench` again, or `opsheet bench --against REV`")
                    })?;
                vec![previous]
            }
            _ if self.runs.iter().any(|run| run.id == word) => {
                self.runs.iter().filter(|run| run.id == word).take(1).collect()
            }
            _ => {
                let commit = Repository::around(root).and_then(|repository| repository.commit(&word));
                let id = commit
                    .map_err(|_| Error::new(format_args!("`{word}` isn't a file, folder, run or commit")))?
                    .id;
                let clean = self.runs.iter().filter(|run| !run.dirty && run.commit.as_ref() == Some(&id));
                let newest =
                    clean.max_by_key(|run| self.runs.last().is_some_and(|latest| run.is_built_like(latest)));
                let newest = newest.ok_or_else(|| {
                    Error::new(format_args!("no run is of the commit `{word}` without changes"))
                        .in_file(&self.folder)
                        .help(format_args!("measure it with `opsheet bench --against {word}`"))
                })?;
                self.runs.iter().filter(|run| run.is_like(newest)).collect()
            }
        };
        self.read(&runs)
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
                && run.benchmarks.get(benchmark).is_some_and(|ran| ran.workload.as_deref() == workload)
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

/// A file, a folder with a file a repeat, or the latest run of a folder of results.
pub(crate) fn side_at(path: &Path) -> Result<Samples> {
    let mut samples = Samples::new(path.to_string_lossy());
    if History::exists(path) {
        let mut history = History::open(path)?;
        samples =
            Samples { label: samples.label, ..history.read(&[history.runs.last().ok_or(history.empty())?])? };
        samples.problems.append(&mut history.problems);
        return Ok(samples);
    }
    samples.read(path)?;
    let real = files::real(path);
    let folder = if real.is_dir() { &real } else { paths::folder(&real) };
    if let Ok(history) = History::open(paths::folder(folder)) {
        samples.runs.extend(history.runs.into_iter().find(|run| folder.ends_with(&run.id)));
    }
    Ok(samples)
}
