//! `bench.toml`: the benchmarks, and the thresholds for comparing their runs.

use std::collections::{BTreeMap, BTreeSet};
use std::num::NonZero;
use std::path::PathBuf;
use std::time::Duration;

use opsheet_base::toml_file::{OneOrMany, Spanned, TomlFile};
use opsheet_base::{Error, Result, Wildcard};
use serde::{Deserialize, Serialize};

use crate::compare::Threshold;
use crate::metric;
use crate::phases::PhaseReader;
use crate::samples::Samples;

/// The newest format.
const VERSION: u32 = 1;
const DEFAULT_REPEATS: u16 = 10;
const DEFAULT_WARMUP: u16 = 1;

/// What a `bench.toml` declares.
#[derive(Debug, Clone)]
pub struct Config {
    /// The folder of results.
    pub results: PathBuf,
    /// The thresholds, of which later ones win.
    pub thresholds: Vec<Threshold>,
    pub(crate) benchmarks: Vec<Benchmark>,
    pub(crate) file: PathBuf,
}

/// A checked `[[bench]]` table.
///
/// Its JSON is hashed into the workload of recorded runs, so renaming or reordering a field, here or in [`Work`],
/// would set new runs apart from old ones.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Benchmark {
    pub(crate) name: String,
    pub(crate) work: Work,
    pub(crate) setup: Option<Vec<String>>,
    pub(crate) prepare: Option<Vec<String>>,
    /// The command that prints the compiler's version.
    pub(crate) compiler: Option<Vec<String>>,
    pub(crate) env: BTreeMap<String, String>,
    pub(crate) dir: PathBuf,
    pub(crate) artifacts: Vec<PathBuf>,
    pub(crate) symbols: bool,
    pub(crate) timeout: Option<Duration>,
    pub(crate) warmup: usize,
    pub(crate) repeats: usize,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) enum Work {
    Command { words: Vec<String>, report: Option<Report>, cachegrind: bool },
    Cargo { arguments: Vec<String>, options: crate::cargo::Options },
}

/// How a command's phases are read.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) enum Report {
    Pattern(String),
    Reader(String),
}

/// The benchmarks of a project.
#[derive(Default, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
struct File {
    /// The format of this file. It is 1 unless given.
    #[serde(rename = "version")]
    _version: Option<u32>,
    /// The folder of runs, from this file. It is `results` unless given, and `--results` replaces it.
    results: Option<PathBuf>,
    /// The unrecorded runs of each benchmark, 1 by default. A benchmark's own key overrides this, and `--warmup` both.
    warmup: Option<u16>,
    /// The recorded runs of each benchmark, 10 by default. A benchmark's own key overrides this, and `--repeats` both.
    repeats: Option<NonZero<u16>>,
    /// One benchmark.
    bench: Vec<Entry>,
    /// How to judge some metrics.
    threshold: Vec<Spanned<Threshold>>,
}

/// One benchmark.
#[derive(Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
struct Entry {
    /// Starts the name of each of its metrics. It has no `/`.
    name: Spanned<String>,
    /// What is measured, as by `bench wrap`.
    command: Option<Spanned<Words>>,
    /// Cargo's arguments, instead of a `command`. They are measured as by `bench cargo`.
    cargo: Option<Spanned<Words>>,
    /// An unmeasured command that runs once.
    setup: Option<Spanned<Words>>,
    /// An unmeasured command that runs before each repeat and warm-up.
    prepare: Option<Spanned<Words>>,
    /// A command that prints the compiler's version. By default opsheet asks the first compiler that the benchmark
    /// names, or `cc` for make, CMake, Meson and Ninja.
    compiler: Option<Spanned<Words>>,
    /// Variables for all its commands.
    #[serde(default)]
    env: BTreeMap<String, String>,
    /// The folder of all its commands, from the project's root.
    #[serde(default)]
    dir: PathBuf,
    /// Files or folders whose bytes are recorded, from `dir`.
    #[serde(default)]
    artifacts: OneOrMany<PathBuf>,
    /// With `cargo`, `true` records rustc's passes. With `command`, it is a regular expression for the phases in the
    /// output.
    phases: Option<Spanned<Phases>>,
    /// With `command`, the compiler whose report of phases is read, as by `bench wrap --reader`.
    reader: Option<Spanned<String>>,
    /// With `cargo`, records the sizes of LLVM IR and MIR, and the size and copies of each function in the IR.
    #[serde(default)]
    ir: bool,
    /// Records the sections and functions of each artifact, and with `cargo` of the packages that it is asked to build.
    #[serde(default)]
    symbols: bool,
    /// Counts instructions under valgrind, and takes no times.
    #[serde(default)]
    cachegrind: bool,
    /// The seconds that each of its commands may take. After that it is ended with its children, and the benchmark fails.
    timeout: Option<Spanned<f64>>,
    /// Its unrecorded runs.
    warmup: Option<u16>,
    /// Its recorded runs.
    repeats: Option<NonZero<u16>>,
}

/// A command, as a line or as its words.
#[derive(Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(untagged, expecting = "a command is a string, or a list of strings")]
enum Words {
    Line(String),
    List(Vec<String>),
}

/// Whether or how phases are read.
#[derive(Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(untagged, expecting = "`phases` is `true`, `false` or a regular expression")]
enum Phases {
    Wanted(bool),
    Pattern(String),
}

/// The JSON Schema of `bench.toml`.
#[cfg(feature = "schema")]
pub fn json_schema() -> schemars::Schema {
    opsheet_base::toml_file::schema_of::<File>()
}

impl Config {
    /// Whether each benchmark has a metric among the samples.
    pub fn is_covered_by(&self, samples: &Samples) -> bool {
        let measured: BTreeSet<_> = samples.metrics.keys().map(|name| metric::benchmark(name)).collect();
        !self.benchmarks.is_empty()
            && self.benchmarks.iter().all(|benchmark| measured.contains(&*benchmark.name))
    }

    /// Checks a file.
    ///
    /// # Errors
    /// When it isn't valid.
    pub fn parse(file: &TomlFile) -> Result<Self> {
        file.check_version(VERSION)?;
        let parsed = file.parse::<File>()?;

        let mut names = BTreeSet::new();
        let mut benchmarks = Vec::new();
        for entry in &parsed.bench {
            let name = entry.name.get_ref();
            if name.trim().is_empty() || name.contains('/') {
                return Err(file.error(&entry.name, "a benchmark's name can't be empty or contain `/`"));
            }
            if !names.insert(name) {
                return Err(file.error(&entry.name, format_args!("two benchmarks are named `{name}`")));
            }
            benchmarks.push(entry.check(file, &parsed)?);
        }

        for threshold in &parsed.threshold {
            threshold.get_ref().check().map_err(|cause| file.error(threshold, cause))?;
        }

        let results = parsed.results.unwrap_or_else(|| "results".into());
        Ok(Self {
            results: file.resolve(results),
            thresholds: parsed.threshold.into_iter().map(Spanned::into_inner).collect(),
            benchmarks,
            file: file.path().to_owned(),
        })
    }

    /// Keeps the benchmarks that a filter names, if there are filters: by the whole name, or else by a part or a glob.
    ///
    /// # Errors
    /// When a filter names none, or there are none. `other_words` may be what it meant.
    pub fn select(&mut self, filters: &[String], other_words: &[&str]) -> Result<()> {
        let names: Vec<_> = self.benchmarks.iter().map(|benchmark| benchmark.name.clone()).collect();
        if names.is_empty() {
            let error = Error::new("there is no benchmark").in_file(&self.file);
            return Err(error.help("add a `[[bench]]` table with `name` and `command`"));
        }

        let selects = |filter: &String, name: &String| {
            if names.contains(filter) {
                filter == name
            } else {
                name.contains(filter) || Wildcard::new(filter).matches(name)
            }
        };

        if let Some(filter) = filters.iter().find(|filter| !names.iter().any(|name| selects(filter, name))) {
            return Err(Error::new(format_args!("no benchmark is named like `{filter}`"))
                .in_file(&self.file)
                .help(format_args!("the benchmarks are {}", names.join(", ")))
                .suggest(filter, names.iter().map(String::as_str).chain(other_words.iter().copied())));
        }
        self.benchmarks
            .retain(|kept| filters.is_empty() || filters.iter().any(|filter| selects(filter, &kept.name)));
        Ok(())
    }

    /// The benchmarks' names.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.benchmarks.iter().map(|benchmark| benchmark.name.as_str())
    }

    /// Replaces every benchmark's counts by those that are given.
    pub fn set_counts(&mut self, warmup: Option<u16>, repeats: Option<NonZero<u16>>) {
        for benchmark in &mut self.benchmarks {
            benchmark.warmup = warmup.map_or(benchmark.warmup, usize::from);
            benchmark.repeats = repeats.map_or(benchmark.repeats, |repeats| repeats.get().into());
        }
    }
}

impl Entry {
    fn check(&self, file: &TomlFile, defaults: &File) -> Result<Benchmark> {
        let work = match (command_words(file, self.command.as_ref())?, &self.cargo) {
            (Some(words), None) => self.command_work(file, words)?,
            (None, Some(cargo)) => self.cargo_work(file, cargo)?,
            (None, None) => return Err(self.mistake(file, "neither `command` nor `cargo`")),
            (Some(_), Some(_)) => {
                return Err(self.mistake(file, "both `command` and `cargo`; keep one of them"));
            }
        };

        Ok(Benchmark {
            name: self.name.get_ref().clone(),
            work,
            setup: command_words(file, self.setup.as_ref())?,
            prepare: command_words(file, self.prepare.as_ref())?,
            compiler: command_words(file, self.compiler.as_ref())?,
            env: self.env.clone(),
            dir: self.dir.clone(),
            artifacts: self.artifacts.to_vec(),
            symbols: self.symbols,
            timeout: self.checked_timeout(file)?,
            warmup: self.warmup.or(defaults.warmup).unwrap_or(DEFAULT_WARMUP).into(),
            repeats: self.repeats.or(defaults.repeats).map_or(DEFAULT_REPEATS, NonZero::get).into(),
        })
    }

    fn checked_timeout(&self, file: &TomlFile) -> Result<Option<Duration>> {
        let Some(seconds) = &self.timeout else { return Ok(None) };
        match Duration::try_from_secs_f64(*seconds.get_ref()) {
            Ok(timeout) if !timeout.is_zero() => Ok(Some(timeout)),
            _ => Err(file.error(seconds, "a timeout is a number of seconds above zero")),
        }
    }

    fn command_work(&self, file: &TomlFile, words: Vec<String>) -> Result<Work> {
        if self.ir {
            return Err(self.mistake(file, "`ir`, which needs `cargo` instead of `command`"));
        }
        if self.symbols && self.artifacts.is_empty() {
            return Err(self.mistake(file, "`symbols`, but no `artifacts` to read them from"));
        }

        let phases = self.phases.as_ref().map(|phases| (phases, phases.get_ref()));
        let (report, line) = match (phases, &self.reader) {
            (Some((_, Phases::Pattern(_))), Some(reader)) => {
                return Err(file.error(reader, "`reader` and a pattern for `phases` exclude each other"));
            }
            (Some((phases, Phases::Pattern(text))), None) => {
                (Report::Pattern(text.clone()), file.line(phases))
            }
            (_, Some(reader)) => (Report::Reader(reader.get_ref().clone()), file.line(reader)),
            (Some((phases, Phases::Wanted(true))), None) => {
                return Err(file
                    .error(phases, "only Cargo can be asked for its phases")
                    .help("give a regular expression here, or name a compiler in `reader`"));
            }
            _ => return Ok(Work::Command { words, report: None, cachegrind: self.cachegrind }),
        };
        report.phase_reader().map_err(|error| error.at(file.path(), line))?;
        Ok(Work::Command { words, report: Some(report), cachegrind: self.cachegrind })
    }

    fn cargo_work(&self, file: &TomlFile, cargo: &Spanned<Words>) -> Result<Work> {
        let phases = self.phases.as_ref().map(Spanned::get_ref);
        if self.reader.is_some() || matches!(phases, Some(Phases::Pattern(_))) {
            return Err(self.mistake(file, "`cargo`, which takes no `reader` or pattern for `phases`"));
        }
        let phases = matches!(phases, Some(Phases::Wanted(true)));
        if phases && self.cachegrind {
            return Err(self.mistake(file, "`phases`, which are times, and `cachegrind`, which takes none"));
        }

        let arguments = match cargo.get_ref() {
            Words::Line(line) => {
                shlex::split(line).ok_or_else(|| file.error(cargo, "a quote isn't closed"))?
            }
            Words::List(words) => words.clone(),
        };
        if arguments.is_empty() {
            return Err(file.error(cargo, "Cargo has no arguments").help("write `cargo = \"build\"`"));
        }
        let options =
            crate::cargo::Options { phases, ir: self.ir, symbols: self.symbols, cachegrind: self.cachegrind };
        Ok(Work::Cargo { arguments, options })
    }

    fn mistake(&self, file: &TomlFile, what: &str) -> Error {
        file.error(&self.name, format_args!("`{}` has {what}", self.name.get_ref()))
    }
}

fn command_words(file: &TomlFile, command: Option<&Spanned<Words>>) -> Result<Option<Vec<String>>> {
    let Some(command) = command else { return Ok(None) };
    match command.get_ref().to_words() {
        Some(words) => Ok(Some(words)),
        None => Err(file.error(command, "the command is empty")),
    }
}

impl Benchmark {
    /// The names of the options that are on and that change its figures.
    pub(crate) fn options(&self) -> Vec<String> {
        let options = match &self.work {
            Work::Command { cachegrind, .. } => vec![("cachegrind", *cachegrind)],
            Work::Cargo { options, .. } => {
                vec![("phases", options.phases), ("ir", options.ir), ("cachegrind", options.cachegrind)]
            }
        };
        options.into_iter().filter(|&(_, is_on)| is_on).map(|(name, _)| name.to_owned()).collect()
    }
}

impl Report {
    pub(crate) fn phase_reader(&self) -> Result<PhaseReader> {
        match self {
            Self::Pattern(text) => PhaseReader::pattern(text),
            Self::Reader(compiler) => PhaseReader::compiler(compiler),
        }
    }
}

impl Words {
    /// The program and its arguments, or `None` if the command is empty. A line of plain words runs without a shell,
    /// whose start would be measured too.
    fn to_words(&self) -> Option<Vec<String>> {
        const BUILT_IN: &[&str] =
            &[".", ":", "cd", "command", "exec", "exit", "export", "set", "time", "ulimit"];
        let words = match self {
            Self::List(words) => words.clone(),
            Self::Line(line) => {
                let words: Vec<_> = line.split_whitespace().map(str::to_owned).collect();
                let is_plain = line
                    .chars()
                    .all(|character| character.is_alphanumeric() || " %+,-./:=@_".contains(character));
                let first = words.first()?;
                if cfg!(windows) {
                    vec!["cmd".into(), "/C".into(), line.clone()]
                } else if is_plain && !first.contains('=') && !BUILT_IN.contains(&first.as_str()) {
                    words
                } else {
                    // With `-e`, a failure on any of several lines fails the command.
                    vec!["sh".into(), "-ec".into(), line.clone()]
                }
            }
        };

        if words.first()?.is_empty() { None } else { Some(words) }
    }
}
