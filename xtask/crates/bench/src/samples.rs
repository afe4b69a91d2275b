//! Reading measurement files into each metric's values, one for each file.

use std::borrow::Cow;
use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use opsheet_base::{Error, Result};
use rustc_hash::FxHashMap;
use serde::Deserialize;

use crate::jsonl::{each_line, parse, unreadable};
use crate::metric::{self, CYCLES, INSTRUCTIONS, MAXRSS, WALL_CLOCK, split};
use crate::run::Run;

/// A line with a larger value is skipped and reported, since sums and squares of such values could overflow.
const MAX_VALUE: f64 = 1e100;

/// One side of a comparison, or one point of a history.
#[derive(Debug, Clone, Default)]
pub struct Samples {
    /// What to call it.
    pub label: String,
    /// What an index says of its files, if there is one.
    pub runs: Vec<Run>,
    /// The lines that were skipped.
    pub problems: Vec<Error>,
    pub(crate) metrics: FxHashMap<String, Series>,
    /// How many of its files have a measurement.
    pub(crate) files: usize,
}

/// One metric's values.
#[derive(Debug, Clone, Default)]
pub(crate) struct Series {
    pub(crate) unit: Option<String>,
    /// Never empty.
    pub(crate) values: Vec<f64>,
    /// The file of the last value.
    pub(crate) file: usize,
}

#[derive(Deserialize)]
struct Parsed<'l> {
    #[serde(borrow)]
    metric: Cow<'l, str>,
    value: f64,
    #[serde(borrow)]
    unit: Option<Cow<'l, str>>,
}

impl Samples {
    /// Creates a side without measurements.
    pub fn new(label: impl Into<String>) -> Self {
        Self { label: label.into(), ..Self::default() }
    }

    /// Adds a file, or each `.jsonl` file of a folder.
    ///
    /// # Errors
    /// When one can't be read.
    pub fn read(&mut self, path: &Path) -> Result<()> {
        let files = if path.is_dir() { files_in(path)? } else { vec![path.to_owned()] };
        for file in files {
            self.add(&file, File::open(&file).map_err(|error| unreadable(&file, &error))?)?;
        }
        Ok(())
    }

    /// Adds one repeat's lines. As in Radar, lines with the same name are summed, except that the higher peak of
    /// memory is kept.
    ///
    /// # Errors
    /// When they can't be read.
    pub fn add(&mut self, name: &Path, text: impl Read) -> Result<()> {
        let mut problems = Vec::new();
        let mut is_used = false;
        each_line(name, text, &mut problems, |line| self.add_line(line).inspect(|()| is_used = true))?;
        self.files += usize::from(is_used);
        self.problems.append(&mut problems);
        Ok(())
    }

    fn add_line(&mut self, line: &[u8]) -> Result<(), String> {
        let Parsed { metric, value, unit } = parse(line)?;
        if value.abs() > MAX_VALUE {
            return Err(format!("its value is beyond {MAX_VALUE:e}"));
        }
        let unit = unit.filter(|unit| !unit.is_empty());
        let file = self.files;

        match self.metrics.get_mut(&*metric) {
            None => {
                self.metrics
                    .insert(metric.into(), Series { unit: unit.map(Cow::into), values: vec![value], file });
            }
            Some(series) if series.unit.as_deref() != unit.as_deref() => {
                return Err(format!("`{metric}` had another unit before"));
            }
            Some(series) => match series.values.last_mut() {
                Some(earlier) if series.file == file => *earlier = metric::combine(&metric, *earlier, value),
                _ => {
                    series.values.push(value);
                    series.file = file;
                }
            },
        }
        Ok(())
    }

    /// Takes one benchmark's metrics and runs from another side.
    pub(crate) fn add_benchmark(&mut self, name: &str, other: Self) {
        self.metrics
            .extend(other.metrics.into_iter().filter(|(metric, _)| metric::benchmark(metric) == name));
        self.files = self.files.max(other.files);
        for run in other.runs {
            if !self.runs.contains(&run) {
                self.runs.push(run);
            }
        }
    }

    /// The most values that a metric has.
    pub(crate) fn repeats(&self) -> usize {
        self.metrics.values().map(|series| series.values.len()).max().unwrap_or(0)
    }

    /// Whether it has no measurement.
    pub fn is_empty(&self) -> bool {
        self.metrics.is_empty()
    }

    /// Whether a metric belongs to a benchmark that `other` ran and this side didn't.
    pub(crate) fn lacks_benchmark_of(&self, metric: &str, other: &Self) -> bool {
        let name = metric::benchmark(metric);
        let has = |side: &Self| side.runs.iter().any(|run| run.benchmarks.contains_key(name));
        !self.runs.is_empty() && has(other) && !has(self)
    }

    pub(crate) fn get(&self, topic: &str, measure: &str) -> Option<&Series> {
        self.metrics.get(&format!("{topic}//{measure}"))
    }

    /// The owner and the name of a phase's topic. A source in a folder `phase` is told apart by its peak of memory.
    pub(crate) fn phase<'t>(&self, topic: &'t str) -> Option<(&'t str, &'t str)> {
        let parts = metric::phase_parts(topic)?;
        let is_module = self.get(topic, MAXRSS).is_some() || self.get(topic, INSTRUCTIONS).is_some();
        if is_module { None } else { Some(parts) }
    }

    /// Whether a metric is a count of valgrind's, which comes without times or cycles.
    pub(crate) fn is_counted(&self, metric: &str) -> bool {
        let (topic, measure) = split(metric);
        measure == INSTRUCTIONS && self.get(topic, WALL_CLOCK).is_none() && self.get(topic, CYCLES).is_none()
    }

    /// The metrics, by name.
    pub(crate) fn sorted(&self) -> Vec<(&str, &Series)> {
        let mut metrics: Vec<_> = self.metrics.iter().map(|(name, series)| (name.as_str(), series)).collect();
        metrics.sort_unstable_by_key(|&(name, _)| name);
        metrics
    }
}

impl Series {
    /// The least value, the median and the greatest.
    pub(crate) fn spread(&self) -> [f64; 3] {
        spread(&self.values)
    }

    pub(crate) fn median(&self) -> f64 {
        self.spread()[1]
    }

    pub(crate) fn is_constant(&self) -> bool {
        self.values.windows(2).all(|pair| pair[0].total_cmp(&pair[1]).is_eq())
    }
}

/// The median of a list that isn't empty.
pub(crate) fn median(values: &[f64]) -> f64 {
    spread(values)[1]
}

fn spread(values: &[f64]) -> [f64; 3] {
    let mut sorted = values.to_vec();
    sorted.sort_by(f64::total_cmp);
    let last = sorted.len() - 1;
    [sorted[0], sorted[last / 2].midpoint(sorted[last.div_ceil(2)]), sorted[last]]
}

/// A folder's `.jsonl` files, with `2` before `10`.
pub(crate) fn files_in(folder: &Path) -> Result<Vec<PathBuf>> {
    let is_wanted = |path: &PathBuf| path.extension().is_some_and(|end| end.eq_ignore_ascii_case("jsonl"));
    Ok(entries(folder)?.into_iter().filter(|path| is_wanted(path) && !path.is_dir()).collect())
}

/// What a folder holds that isn't hidden, in the order of the names and of the numbers in them.
pub(crate) fn entries(folder: &Path) -> Result<Vec<PathBuf>> {
    let listed = fs::read_dir(folder).and_then(Iterator::collect::<io::Result<Vec<_>>>);
    let mut listed = listed.map_err(|error| unreadable(folder, &error))?;
    listed.retain(|entry| !entry.file_name().as_encoded_bytes().starts_with(b"."));
    listed.sort_by_cached_key(|entry| natural_order(&entry.file_name().into_encoded_bytes()));
    Ok(listed.iter().map(fs::DirEntry::path).collect())
}

/// A key that sorts `2` before `10`: the name's runs of digits and of other bytes, with the length of each number.
fn natural_order(name: &[u8]) -> Vec<(usize, Vec<u8>)> {
    let mut key = Vec::new();
    for part in name.chunk_by(|left, right| left.is_ascii_digit() == right.is_ascii_digit()) {
        let digits = if part[0].is_ascii_digit() { part.len() } else { 0 };
        key.push((digits, part.to_vec()));
    }
    key
}
