//! A project's benchmarks, and its recorded runs.

use std::path::{Path, PathBuf};

use opsheet_base::toml_file::TomlFile;
use opsheet_base::{Diagnostic, Error, Result, paths};
use opsheet_bench::compare::Threshold;
use opsheet_bench::config::Config;
use opsheet_bench::history::{History, points_at};
use opsheet_bench::samples::Samples;

use crate::Project;
use crate::project::DEFAULT_BENCH;

/// The benchmarks of a project, if it has any, and where their runs are.
pub struct Benchmarks {
    /// The project's root.
    pub root: PathBuf,
    /// The folder of recorded runs.
    pub results: PathBuf,
    config: Option<Config>,
}

impl Benchmarks {
    /// Those of a project. `results` replaces the folder of runs.
    ///
    /// # Errors
    /// When its `bench.toml` can't be read.
    pub fn of(project: &Project, results: Option<&Path>) -> Result<Self> {
        let file = project.path(project.config.bench.as_deref().unwrap_or(Path::new(DEFAULT_BENCH)));
        let is_expected = project.config.bench.is_some() || file.exists();
        let config = if is_expected { Some(Config::parse(&TomlFile::read(&file)?)?) } else { None };

        let results = match (results, &config) {
            (Some(given), _) => given.to_owned(),
            (None, Some(config)) => config.results.clone(),
            (None, None) => project.path("bench/results"),
        };
        Ok(Self { root: project.root.clone(), results, config })
    }

    /// Its `bench.toml`, for running it.
    ///
    /// # Errors
    /// When it has none.
    pub fn into_config(self) -> Result<Config> {
        let Some(mut config) = self.config else {
            return Err(Error::new(format_args!("there is no {DEFAULT_BENCH} in the project"))
                .help("write one with a `[[bench]]` table, or measure a command with `opsheet bench wrap`"));
        };
        config.results = self.results;
        Ok(config)
    }

    /// The thresholds of its `bench.toml`.
    pub fn thresholds(&self) -> &[Threshold] {
        self.config.as_ref().map_or(&[], |config| &config.thresholds)
    }

    /// The measurements that each word names: a path, a recorded run or revision, `latest` or `previous`.
    ///
    /// # Errors
    /// When a word names none.
    pub fn named(&self, words: &[&Path], report: fn(&Diagnostic)) -> Result<Vec<Samples>> {
        let history = History::open(&self.results)?;
        // The index's faults matter only if it is used.
        if !words.iter().all(|word| word.exists()) {
            history.problems.iter().for_each(report);
        }
        words.iter().map(|word| checked(history.side(word, &self.root)?, report)).collect()
    }

    /// The measurements at some paths, or without any the recorded ones, oldest first.
    ///
    /// # Errors
    /// When there are none.
    pub fn points(&self, sources: &[PathBuf], report: fn(&Diagnostic)) -> Result<Vec<Samples>> {
        let mut points = Vec::new();
        if sources.is_empty() {
            let history = History::open(&self.results)?;
            history.problems.iter().for_each(report);
            points = history.points()?;
        }
        for source in sources {
            points.extend(points_at(&paths::clean(source))?);
        }
        points.into_iter().map(|samples| checked(samples, report)).collect()
    }

    /// The same as the data of a page.
    ///
    /// # Errors
    /// As for [`points`](Self::points).
    #[cfg(feature = "site")]
    pub fn history(&self, sources: &[PathBuf], report: fn(&Diagnostic)) -> Result<opsheet_site::History> {
        let points = self.points(sources, report)?;
        Ok(opsheet_site::History {
            commits: points.len(),
            json: opsheet_bench::report::to_json(&points, self.thresholds())?,
        })
    }
}

/// Reports the lines that were skipped, which may be why there is no measurement.
///
/// # Errors
/// When there is none.
pub fn checked(samples: Samples, report: fn(&Diagnostic)) -> Result<Samples> {
    samples.problems.iter().for_each(report);
    if samples.is_empty() {
        return Err(Error::new("there is no measurement here")
            .in_file(&samples.label)
            .help(r#"a file has lines like {"metric": "a//wall-clock", "value": 1.5}, and a folder has .jsonl files"#));
    }
    Ok(samples)
}
