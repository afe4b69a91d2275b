//! One command of a benchmark: its environment, its output, and the lines of the wrappers inside it.

use std::fs::{self, File};
use std::io::{self, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use opsheet_base::diagnostic::Severity;
use opsheet_base::{Error, paths};

use crate::config::{Benchmark, Work};
use crate::history::Ran;
use crate::job::this_program;
use crate::samples::{each_line, parse};
use crate::{Invocation, Job, Line, Measured, OUTPUT_VARIABLE, cargo, cc};

/// How much of a failed command's output is shown.
const TAIL_BYTES: u64 = 8 << 10;
const TAIL_LINES: usize = 30;

/// Why a benchmark was given up.
#[derive(Debug)]
pub struct Failure {
    /// What failed.
    pub cause: String,
    /// The last lines that it printed.
    pub output: Vec<String>,
}

/// Where commands run.
pub(super) struct Place {
    pub(super) root: PathBuf,
    pub(super) scratch: PathBuf,
    pub(super) variables: Vec<(&'static str, PathBuf)>,
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self { cause: error.cause().to_owned(), output: Vec::new() }
    }
}

impl Place {
    pub(super) fn set_up(&self, benchmark: &Benchmark) -> Result<(), Failure> {
        benchmark.setup.as_ref().map_or(Ok(()), |words| self.help(benchmark, words, "`setup`"))
    }

    /// Prepares and measures one repeat.
    pub(super) fn measure(&self, benchmark: &Benchmark) -> Result<Measured, Failure> {
        if let Some(words) = &benchmark.prepare {
            self.help(benchmark, words, "`prepare`")?;
        }
        let (topic, artifacts) = (benchmark.name.clone(), benchmark.artifacts.clone());
        let measured = match &benchmark.work {
            Work::Command { words, tap, cachegrind } => {
                let command = self.command(benchmark, words)?;
                Job { command, topic, artifacts, tap: tap.clone(), cachegrind: *cachegrind }.measure()?
            }
            Work::Cargo { arguments, options } => {
                let command = self.command(benchmark, arguments)?;
                cargo::measure(Job { command, topic, artifacts, ..Job::default() }, *options)?
            }
        };
        let mut measured = self.succeeded(measured, "the command")?;
        let (inner, mut problems) = (self.inner(), Vec::new());
        if let Ok(file) = File::open(&inner) {
            each_line(Path::new(&format!("${OUTPUT_VARIABLE}")), file, &mut problems, |line| {
                let line: Line = parse(line)?;
                // Every wrapper's topics start with `build`, and those of two benchmarks mustn't be added up.
                let rest = line.metric.strip_prefix("build/").filter(|rest| !rest.starts_with('/'));
                measured.lines.push(Line {
                    metric: format!("{}/{}", benchmark.name, rest.unwrap_or(&line.metric)),
                    ..line
                });
                Ok(())
            })?;
        }
        measured.remarks.extend(problems.into_iter().map(|problem| problem.context(&benchmark.name)));
        Ok(measured)
    }

    /// What the index says of a benchmark.
    pub(super) fn describe(&self, benchmark: &Benchmark) -> Ran {
        let options = match &benchmark.work {
            Work::Command { cachegrind, .. } => vec![("cachegrind", *cachegrind)],
            Work::Cargo { options, .. } => vec![("phases", options.phases), ("ir", options.ir)],
        };
        let question = benchmark.compiler.clone().or_else(|| version_command(benchmark));
        let answer =
            question.and_then(|words| self.command(benchmark, &words).ok()?.ask()).unwrap_or_default();
        Ran {
            repeats: benchmark.repeats,
            // llc's first line is only its name.
            compiler: answer
                .lines()
                .find(|line| line.contains(char::is_numeric))
                .map(|line| line.trim().to_owned()),
            options: options
                .into_iter()
                .filter(|&(_, is_on)| is_on)
                .map(|(name, _)| name.to_owned())
                .collect(),
        }
    }

    /// Runs a command whose cost doesn't count.
    fn help(&self, benchmark: &Benchmark, words: &[String], what: &str) -> Result<(), Failure> {
        self.succeeded(Job { command: self.command(benchmark, words)?, ..Job::default() }.measure()?, what)
            .map(drop)
    }

    /// A command that starts with an empty transcript and no lines of wrappers.
    fn command(&self, benchmark: &Benchmark, words: &[String]) -> Result<Invocation, Error> {
        let folder = paths::clean(&self.root.join(&benchmark.dir));
        if !folder.is_dir() {
            return Err(Error::new(format_args!("there is no folder `{}`", benchmark.dir.display())));
        }
        let mut command = Invocation::new(words);
        if words.first().is_some_and(|program| program == "$OPSHEET") {
            command.words[0] = this_program()?.into();
        }
        command.set(OUTPUT_VARIABLE, self.inner());
        command.set("OPSHEET", this_program()?);
        command.set("PWD", &folder);
        for (name, value) in &self.variables {
            command.set(name, value);
        }
        for (name, value) in &benchmark.env {
            command.set(name, value);
        }
        let _ = [self.inner(), self.transcript()].map(fs::remove_file);
        Ok(Invocation { folder: Some(folder), transcript: Some(self.transcript()), ..command })
    }

    fn succeeded(&self, measured: Measured, what: &str) -> Result<Measured, Failure> {
        if measured.is_success() {
            return Ok(measured);
        }
        let cause = match measured.remarks.iter().find(|remark| remark.severity() == Severity::Error) {
            Some(error) => error.cause().to_owned(),
            None => format!("{what} ended with {}", measured.exit),
        };
        Err(Failure { cause, output: tail(&self.transcript()).unwrap_or_default() })
    }

    fn inner(&self) -> PathBuf {
        self.scratch.join("inner.jsonl")
    }

    fn transcript(&self) -> PathBuf {
        self.scratch.join("output.txt")
    }
}

/// Asks the first compiler that a benchmark names, or the usual one of the build tool that it names.
fn version_command(benchmark: &Benchmark) -> Option<Vec<String>> {
    let words = match &benchmark.work {
        Work::Cargo { arguments, .. } => {
            let toolchain = arguments.first().filter(|word| word.starts_with('+')).map(String::as_str);
            return Some(
                ["rustc"].into_iter().chain(toolchain).chain(["--version"]).map(str::to_owned).collect(),
            );
        }
        Work::Command { words, .. } => {
            words.iter().chain(benchmark.env.values()).cloned().collect::<Vec<_>>().join(" ")
        }
    };
    // The `cc` of `bench cc` isn't a compiler.
    let words = words.replace("bench cc", "").replace("bench;cc", "");
    let words: Vec<_> = words.split(|c: char| c.is_whitespace() || "\"&'();=|".contains(c)).collect();
    let named = words.iter().find_map(|&word| {
        let name = Path::new(word).file_name()?.to_str()?;
        // `gcc-12` and `arm-none-eabi-gcc` are compilers, and `gcc-build` is a folder.
        let last = name.trim_end_matches(|c: char| c.is_numeric() || "-.".contains(c)).rsplit('-').next()?;
        match name {
            // A script such as `./build-with-clang` mustn't be run again.
            _ if word.starts_with('-')
                || name != last && word.starts_with('.')
                || name.starts_with("build") =>
            {
                None
            }
            "cargo" => Some("rustc"),
            "lake" => Some("lean"),
            "lean" | "nvcc" | "rustc" => Some(word),
            _ => cc::is_compiler(last).then(|| word.strip_prefix("opsheet-").unwrap_or(word)),
        }
    });
    let usual =
        || words.iter().any(|word| ["cmake", "make", "meson", "ninja"].contains(word)).then_some("cc");
    Some(vec![named.or_else(usual)?.to_owned(), "--version".into()])
}

fn tail(path: &Path) -> io::Result<Vec<String>> {
    let (mut file, mut bytes) = (File::open(path)?, Vec::new());
    file.seek(SeekFrom::Start(file.metadata()?.len().saturating_sub(TAIL_BYTES)))?;
    file.take(TAIL_BYTES).read_to_end(&mut bytes)?;
    let lines: Vec<_> = String::from_utf8_lossy(&bytes).lines().map(str::to_owned).collect();
    Ok(lines[lines.len().saturating_sub(TAIL_LINES)..].to_vec())
}
