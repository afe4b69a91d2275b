//! A project's benchmarks, and its recorded runs.

use std::path::{Path, PathBuf};

use opsheet_base::toml_file::TomlFile;
use opsheet_base::{Diagnostic, Error, Result, paths};
use opsheet_bench::compare::{Threshold, UnmetBudget, unchecked_budgets};
use opsheet_bench::config::Config;
use opsheet_bench::history::History;
use opsheet_bench::samples::Samples;
use opsheet_bench::timeline::Timeline;

use crate::Project;
use crate::defaults::DEFAULT_BENCH;

/// The benchmarks of a project, if it has any, and where their runs are.
pub struct Benchmarks {
    /// The project's root.
    pub root: PathBuf,
    /// The folder of recorded runs.
    pub results: PathBuf,
    config: Option<Config>,
}

impl Benchmarks {
    /// Reads a project's benchmarks. `results` overrides the folder of recorded runs.
    ///
    /// # Errors
    /// When its `bench.toml` can't be read.
    pub fn of(project: &Project, results: Option<&Path>) -> Result<Self> {
        let file = project.path(project.config.bench.as_deref().unwrap_or(Path::new(DEFAULT_BENCH)));
        let is_expected = project.config.bench.is_some() || file.exists();
        let config = if is_expected { Some(Config::parse(&TomlFile::read(&file)?)?) } else { None };

        let results = match (results, &config) {
            (Some(folder), _) => folder.to_owned(),
            (None, Some(config)) => config.results.clone(),
            (None, None) => project.path("bench/results"),
        };
        Ok(Self { root: project.root.clone(), results, config })
    }

    /// The contents of `bench.toml`, which running the benchmarks requires.
    ///
    /// # Errors
    /// When it has none.
    pub fn config(&self) -> Result<Config> {
        let Some(mut config) = self.config.clone() else {
            return Err(Error::new(format_args!("there is no {DEFAULT_BENCH} in the project"))
                .help("write one with a `[[bench]]` table, or measure a command with `opsheet bench wrap`"));
        };
        config.results.clone_from(&self.results);
        Ok(config)
    }

    /// The thresholds of its `bench.toml`.
    pub fn thresholds(&self) -> &[Threshold] {
        self.config.as_ref().map_or(&[], |config| &config.thresholds)
    }

    /// The budgets that match no metric, if the samples have every benchmark of the project.
    pub fn unchecked_budgets(&self, samples: &Samples) -> Vec<UnmetBudget> {
        match &self.config {
            Some(config) if config.is_covered_by(samples) => unchecked_budgets(samples, &config.thresholds),
            _ => Vec::new(),
        }
    }

    /// The measurements that each word names: a path, a recorded run or revision, `latest` or `previous`.
    ///
    /// # Errors
    /// When a word names none.
    pub fn named(&self, words: &[&Path], report: fn(&Diagnostic)) -> Result<Vec<Samples>> {
        let history = History::open(&self.results)?;
        // Problems in the index of runs matter only if some word isn't a path.
        if !words.iter().all(|word| word.exists()) {
            history.problems.iter().for_each(report);
        }

        let mut all_samples = Vec::new();
        for word in words {
            let samples = history.side(word, &self.root)?;
            check_samples(&samples, report)?;
            all_samples.push(samples);
        }
        Ok(all_samples)
    }

    /// The measurements in `sources`, in that order. Without sources, it is the recorded runs of the ancestors of
    /// `tip`.
    ///
    /// # Errors
    /// When there are none.
    pub fn timeline(
        &self,
        sources: &[PathBuf],
        tip: Option<&str>,
        report: fn(&Diagnostic),
    ) -> Result<Timeline> {
        let mut timeline = Timeline::default();
        if sources.is_empty() {
            let history = History::open(&self.results)?;
            timeline = Timeline::of_history(&history, &self.root, tip)
                .inspect_err(|_| history.problems.iter().for_each(report))?;
        }

        for source in sources {
            timeline.add_path(&paths::clean(source))?;
        }

        timeline.problems.iter().for_each(report);
        timeline.points.iter().try_for_each(|point| check_samples(&point.samples, report))?;
        Ok(timeline)
    }

    /// The timeline as the data for an HTML page.
    ///
    /// # Errors
    /// As for [`timeline`](Self::timeline).
    #[cfg(feature = "site")]
    pub fn history(&self, sources: &[PathBuf], report: fn(&Diagnostic)) -> Result<opsheet_site::History> {
        let timeline = self.timeline(sources, None, report)?;
        Ok(opsheet_site::History {
            commits: timeline.commits(),
            json: opsheet_bench::report::to_json(&timeline, self.thresholds())?,
        })
    }
}

/// Reports the lines that were skipped, which may be why there is no measurement.
fn check_samples(samples: &Samples, report: fn(&Diagnostic)) -> Result<()> {
    samples.problems.iter().for_each(report);
    if samples.is_empty() {
        return Err(Error::new("there is no measurement here")
            .in_file(&samples.label)
            .help(r#"a file has lines like {"metric": "a//wall-clock", "value": 1.5}, and a folder has .jsonl files"#));
    }
    Ok(())
}
