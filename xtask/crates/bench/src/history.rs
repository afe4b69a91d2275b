//! The folder of results: `index.jsonl` with a line a run, and for each run a folder with a file a repeat.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::ErrorKind;
use std::path::{Component, Path, PathBuf};

use jiff::Timestamp;
use opsheet_base::git::{Commit, Repository};
use opsheet_base::version::Header;
use opsheet_base::{Error, Result, files, paths};
use serde::{Deserialize, Serialize};

use crate::machine::Machine;
use crate::samples::{Samples, each_line, entries, files_in, parse, unreadable};
use crate::{Line, Log};

const INDEX: &str = "index.jsonl";
/// The newest format of the index's lines.
const VERSION: u32 = 1;

/// A line of the index.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Run {
    version: u32,
    /// The name of its folder.
    pub id: String,
    /// When it started. This and `commit_time` are in RFC 3339 and UTC, so they sort as text.
    pub(crate) time: String,
    pub(crate) commit: Option<String>,
    pub(crate) commit_time: Option<String>,
    /// Orders the commits of one second.
    #[serde(default)]
    commit_rank: u32,
    pub(crate) subject: Option<String>,
    pub(crate) dirty: bool,
    pub(crate) machine: Machine,
    /// Those that were measured, by name.
    pub(crate) benchmarks: BTreeMap<String, Ran>,
    /// The run with which it took turns.
    pub(crate) interleaved_with: Option<String>,
}

/// How one benchmark of a run was measured.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Ran {
    pub(crate) repeats: usize,
    pub(crate) compiler: Option<String>,
    /// Those of `phases`, `ir` and `cachegrind` that were on.
    pub(crate) options: Vec<String>,
}

/// A folder of results.
#[derive(Debug)]
pub struct History {
    folder: PathBuf,
    /// In the order in which they were recorded.
    runs: Vec<Run>,
    /// The index's lines that were skipped.
    pub problems: Vec<Error>,
}

impl Run {
    pub(crate) fn new(commit: Option<&Commit>, dirty: bool) -> Self {
        let shown = |time: Timestamp| time.strftime("%Y-%m-%dT%H:%M:%SZ").to_string();
        let mut run = Self {
            version: VERSION,
            time: shown(Timestamp::now()),
            commit: commit.map(|commit| commit.id.clone()),
            commit_time: commit.and_then(|commit| Timestamp::from_second(commit.time).ok()).map(shown),
            commit_rank: commit.map_or(0, |commit| commit.rank),
            subject: commit.map(|commit| commit.subject.clone()),
            dirty,
            machine: Machine::this(),
            ..Self::default()
        };
        run.id = run.time.replace(['-', ':'], "");
        if let Some(commit) = run.short_commit() {
            run.id = format!("{}-{commit}", run.id);
        }
        run
    }

    fn short_commit(&self) -> Option<String> {
        self.commit.as_ref().map(|commit| commit.chars().take(7).collect())
    }

    /// Its commit, with `+` for uncommitted changes, or else its id.
    fn label(&self) -> String {
        self.short_commit()
            .map_or_else(|| self.id.clone(), |commit| commit + if self.dirty { "+" } else { "" })
    }

    /// Whether both were built at one path: the checkout's, or that of the temporary work trees.
    pub(crate) fn is_built_like(&self, other: &Self) -> bool {
        self.interleaved_with.is_some() == other.interleaved_with.is_some()
    }

    /// Whether both measured the same code in the same way, so that their repeats can be pooled.
    fn is_like(&self, other: &Self) -> bool {
        let agrees = |(name, ran): (&String, &Ran)| {
            other
                .benchmarks
                .get(name)
                .is_none_or(|its| (&its.compiler, &its.options) == (&ran.compiler, &ran.options))
        };
        self.commit.is_some()
            && !(self.dirty || other.dirty)
            && (&self.commit, &self.machine) == (&other.commit, &other.machine)
            && self.is_built_like(other)
            && self.benchmarks.iter().all(agrees)
    }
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
        let (index, mut runs, mut problems) = (folder.join(INDEX), Vec::new(), Vec::new());
        let take = |line: &[u8]| {
            let header @ Header { version } = parse(line)?;
            header
                .check(&index, VERSION)
                .map_err(|_| format!("it is of version {version}, and this opsheet's newest is {VERSION}"))?;
            let run: Run = parse(line)?;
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

    /// The measurements of each commit, oldest first. A run with uncommitted changes is a point of its own.
    ///
    /// # Errors
    /// When there are none, or they can't be read.
    pub fn points(&self) -> Result<Vec<Samples>> {
        let mut groups: Vec<Vec<&Run>> = Vec::new();
        for run in &self.runs {
            match groups.iter_mut().rfind(|group| group.iter().all(|other| other.is_like(run))) {
                Some(group) => group.push(run),
                None => groups.push(vec![run]),
            }
        }
        groups.sort_by_key(|group| {
            let run = group[0];
            (run.commit_time.as_ref().unwrap_or(&run.time), run.commit_rank, run.dirty)
        });
        if groups.is_empty() {
            return Err(self.empty());
        }
        groups.iter().map(|group| self.read(group)).collect()
    }

    fn read(&self, runs: &[&Run]) -> Result<Samples> {
        let mut samples = Samples::new(runs.last().map(|run| run.label()).unwrap_or_default());
        for &run in runs {
            samples.read(&self.folder.join(&run.id))?;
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
fn side_at(path: &Path) -> Result<Samples> {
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

/// The points of a history at a path: those of a folder of results, one for each folder in a folder, or else one.
///
/// # Errors
/// When they can't be read.
pub fn points_at(path: &Path) -> Result<Vec<Samples>> {
    if History::exists(path) {
        let mut history = History::open(path)?;
        let mut points = history.points()?;
        points[0].problems.append(&mut history.problems);
        return Ok(points);
    }
    let mut folders = if path.is_dir() && files_in(path)?.is_empty() { entries(path)? } else { Vec::new() };
    folders.retain(|entry| entry.is_dir());
    if folders.is_empty() {
        Ok(vec![side_at(path)?])
    } else {
        folders.iter().map(|folder| side_at(folder)).collect()
    }
}

/// A run that is being recorded. It is in the index only once it has ended.
pub(crate) struct Recording {
    pub(crate) run: Run,
    folder: PathBuf,
    index: Log,
}

impl Recording {
    /// Takes a folder, so that results that can't be written are reported before anything runs.
    pub(crate) fn start(results: &Path, mut run: Run) -> Result<Self> {
        let unwritable =
            |error| Error::new(format_args!("can't write the results: {error}")).in_file(results);
        if !results.exists() {
            fs::create_dir_all(results)
                .and_then(|()| fs::write(results.join(".gitignore"), "*\n"))
                .map_err(unwritable)?;
        }
        let (index, name) = (Log::open(&results.join(INDEX))?, run.id.clone());
        for number in 2.. {
            match fs::create_dir(results.join(&run.id)) {
                Ok(()) => break,
                Err(error) if error.kind() == ErrorKind::AlreadyExists => run.id = format!("{name}-{number}"),
                Err(error) => return Err(unwritable(error)),
            }
        }
        Ok(Self { folder: results.join(&run.id), run, index })
    }

    /// Adds a benchmark's lines, a list for each repeat.
    pub(crate) fn add(
        &mut self,
        name: &str,
        ran: Ran,
        repeats: impl Iterator<Item = Result<Vec<Line>>>,
    ) -> Result<()> {
        for (number, lines) in (1..).zip(repeats) {
            Log::open(&self.folder.join(format!("{number:03}.jsonl")))?.append(&lines?)?;
        }
        self.run.benchmarks.insert(name.to_owned(), ran);
        Ok(())
    }

    /// Nothing if no benchmark was measured.
    pub(crate) fn finish(&self) -> Result<Option<Run>> {
        if self.run.benchmarks.is_empty() {
            return Ok(None);
        }
        self.index.append(&[&self.run])?;
        Ok(Some(self.run.clone()))
    }
}

impl Drop for Recording {
    fn drop(&mut self) {
        // Only an empty folder goes.
        let _ = fs::remove_dir(&self.folder);
    }
}
