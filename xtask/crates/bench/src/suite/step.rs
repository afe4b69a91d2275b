//! One command of a benchmark: its environment, its output, its timeout, and the lines of the wrappers inside it.
//!
//! A new process of this program runs each. A command's peak memory is never below its parent's size, so it mustn't be
//! started by one that has read measurements.

use std::fs::{self, File};
use std::io::{self, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::thread;
use std::time::Duration;

use opsheet_base::diagnostic::Severity;
use opsheet_base::{Diagnostic, Error, Result, paths};
use serde::{Deserialize, Serialize};

use super::compiler::version_command;
use crate::config::{Benchmark, Report, Work};
use crate::jsonl::{each_line, parse};
use crate::metric::detail;
use crate::process::{adopt_orphans, kill_descendants};
use crate::system::this_program;
use crate::{Artifact, Invocation, Job, Line, Log, Measured, Meter, OUTPUT_VARIABLE, cargo};

/// The first argument with which this program [serves](serve) one command.
pub const HELPER_FLAG: &str = "--run-benchmark-command";
/// How much of a failed command's output is shown.
const TAIL_BYTES: u64 = 8 << 10;
const TAIL_LINES: usize = 30;

/// Why a benchmark failed.
#[derive(Debug)]
pub struct Failure {
    /// What failed.
    pub cause: String,
    /// The last lines that it printed.
    pub output: Vec<String>,
}

/// Where commands run.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct CommandContext {
    pub(super) root: PathBuf,
    pub(super) scratch: PathBuf,
}

#[derive(Serialize, Deserialize)]
pub(super) enum Task {
    Setup,
    Prepare,
    Warmup,
    /// Only the first repeat keeps functions, templates and headers, since they are many and aren't judged.
    Repeat {
        file: PathBuf,
        is_first: bool,
    },
}

#[derive(Serialize, Deserialize)]
struct HelperRequest {
    context: CommandContext,
    benchmark: Benchmark,
    task: Task,
}

/// The remarks, each with whether it is a warning, or why the command failed.
type Answer = Result<Vec<(bool, String)>, String>;

/// Runs the command that a file describes, and writes the answer beside it.
///
/// # Errors
/// When those files can't be used.
pub fn serve(request: &Path) -> Result<()> {
    static ANSWERING: Mutex<()> = Mutex::new(());

    let read = || -> io::Result<HelperRequest> { Ok(serde_json::from_slice(&fs::read(request)?)?) };
    let HelperRequest { context, benchmark, task } =
        read().map_err(|error| Error::new(error).in_file(request))?;

    if let Some(timeout) = benchmark.timeout {
        adopt_orphans();
        let context = context.clone();
        thread::spawn(move || {
            thread::sleep(timeout);
            let _only_answer = ANSWERING.lock();
            let _ = context.answer(&Err(timeout_message(timeout)));
            kill_descendants();
            std::process::exit(0);
        });
    }

    let answer = context.perform(&benchmark, &task).map_err(|error| error.cause().to_owned());
    // The lock is kept to the end of the process.
    std::mem::forget(ANSWERING.lock());
    context.answer(&answer).map_err(|error| Error::new(error).in_file(context.answer_file()))
}

fn timeout_message(timeout: Duration) -> String {
    format!("it took longer than its `timeout` of {} s, and was ended", timeout.as_secs_f64())
}

impl CommandContext {
    /// Runs a task, after `prepare` if it is measured, and returns what there is to remark.
    pub(super) fn run(&self, benchmark: &Benchmark, task: Task) -> Result<Vec<Diagnostic>, Failure> {
        if benchmark.prepare.is_some() && matches!(task, Task::Warmup | Task::Repeat { .. }) {
            self.run(benchmark, Task::Prepare)?;
        }

        let request = HelperRequest { context: self.clone(), benchmark: benchmark.clone(), task };
        let remark =
            |(is_warning, text)| if is_warning { Diagnostic::warning(text) } else { Diagnostic::note(text) };
        match self.ask_helper(&request).unwrap_or_else(|error| Err(format!("can't run it: {error}"))) {
            Ok(remarks) => Ok(remarks.into_iter().map(remark).collect()),
            Err(cause) => Err(Failure { cause, output: tail(&self.transcript()).unwrap_or_default() }),
        }
    }

    /// The first line of the version of a benchmark's compiler.
    pub(super) fn compiler(&self, benchmark: &Benchmark) -> Option<String> {
        let question = benchmark.compiler.clone().or_else(|| version_command(benchmark))?;
        let answer = self.command(benchmark, &question).ok()?.output()?;
        // llc's first line is only its name.
        answer.lines().find(|line| line.contains(char::is_numeric)).map(|line| line.trim().to_owned())
    }

    pub(super) fn command(&self, benchmark: &Benchmark, words: &[String]) -> Result<Invocation> {
        let folder = paths::clean(&self.root.join(&benchmark.dir));
        if !folder.is_dir() {
            return Err(Error::new(format_args!("there is no folder `{}`", benchmark.dir.display())));
        }

        let mut command = Invocation::new(words);
        if words.first().is_some_and(|program| program == "$OPSHEET") {
            command.words[0] = this_program()?.into();
        }

        command.set(OUTPUT_VARIABLE, self.inner_lines());
        command.set("OPSHEET", this_program()?);
        command.set("PWD", &folder);
        for (name, value) in &benchmark.env {
            command.set(name, value);
        }
        Ok(Invocation { folder: Some(folder), ..command })
    }

    fn ask_helper(&self, request: &HelperRequest) -> io::Result<Answer> {
        let file = self.scratch.join("order.json");
        fs::write(&file, serde_json::to_vec(request)?)?;
        let _ = [self.inner_lines(), self.answer_file()].map(fs::remove_file);

        let helper = Invocation::new([this_program().map_err(io::Error::other)?, HELPER_FLAG.into(), file]);
        let exit = helper.run_into(&self.transcript())?;
        match fs::read(self.answer_file()) {
            Ok(answer) => Ok(serde_json::from_slice(&answer)?),
            Err(_) => Ok(Err(format!("the process that measured it ended with {exit}"))),
        }
    }

    fn answer(&self, answer: &Answer) -> io::Result<()> {
        fs::write(self.answer_file(), serde_json::to_vec(answer)?)
    }

    fn perform(&self, benchmark: &Benchmark, task: &Task) -> Result<Vec<(bool, String)>> {
        let unmeasured = |words: &Option<Vec<String>>| {
            let command = self.command(benchmark, words.as_deref().unwrap_or_default())?;
            Job { command, meter: Meter::Nothing, ..Job::default() }.measure()
        };
        let (mut measured, what) = match task {
            Task::Setup => (unmeasured(&benchmark.setup)?, "`setup`"),
            Task::Prepare => (unmeasured(&benchmark.prepare)?, "`prepare`"),
            Task::Warmup | Task::Repeat { .. } => (self.measure(benchmark)?, "the command"),
        };
        if !measured.is_success() {
            let reported = measured.remarks.into_iter().find(|remark| remark.severity() == Severity::Error);
            let error =
                reported.unwrap_or_else(|| Error::new(format_args!("{what} ended with {}", measured.exit)));
            return Err(error);
        }
        let Task::Repeat { file, is_first } = task else { return Ok(Vec::new()) };

        self.add_inner_lines(&mut measured, &benchmark.name)?;
        measured.lines.retain(|line| *is_first || detail(&line.metric).is_none());
        Log::open(file)?.append(&measured.lines)?;

        let remarks = measured.remarks.into_iter().chain(measured.limit);
        Ok(remarks.map(|remark| (remark.severity() >= Severity::Warning, remark.headline())).collect())
    }

    fn measure(&self, benchmark: &Benchmark) -> Result<Measured> {
        let job = Job {
            topic: benchmark.name.clone(),
            artifacts: benchmark.artifacts.iter().map(Artifact::from).collect(),
            symbols: benchmark.symbols,
            ..Job::default()
        };
        match &benchmark.work {
            Work::Command { words, report, cachegrind } => {
                let phase_reader = report.as_ref().map(Report::phase_reader).transpose()?;
                Job {
                    command: self.command(benchmark, words)?,
                    phase_reader,
                    meter: Meter::new(*cachegrind),
                    ..job
                }
                .measure()
            }
            Work::Cargo { arguments, options } => {
                cargo::measure(Job { command: self.command(benchmark, arguments)?, ..job }, *options)
            }
        }
    }

    fn add_inner_lines(&self, measured: &mut Measured, benchmark: &str) -> Result<()> {
        let Ok(file) = File::open(self.inner_lines()) else { return Ok(()) };
        let mut problems = Vec::new();
        each_line(Path::new(&format!("${OUTPUT_VARIABLE}")), file, &mut problems, |line| {
            let line: Line = parse(line)?;
            // Every wrapper's topics start with `build`, and those of two benchmarks mustn't be added up.
            let rest = match line.metric.strip_prefix("build/") {
                Some(rest) if !rest.starts_with('/') => rest,
                _ => &line.metric,
            };
            measured.lines.push(Line { metric: format!("{benchmark}/{rest}"), ..line });
            Ok(())
        })?;
        measured.remarks.extend(problems.into_iter().map(|problem| problem.context(benchmark)));
        Ok(())
    }

    fn inner_lines(&self) -> PathBuf {
        self.scratch.join("inner.jsonl")
    }

    fn answer_file(&self) -> PathBuf {
        self.scratch.join("answer.json")
    }

    fn transcript(&self) -> PathBuf {
        self.scratch.join("output.txt")
    }
}

fn tail(path: &Path) -> io::Result<Vec<String>> {
    let mut file = File::open(path)?;
    file.seek(SeekFrom::Start(file.metadata()?.len().saturating_sub(TAIL_BYTES)))?;
    let mut bytes = Vec::new();
    file.take(TAIL_BYTES).read_to_end(&mut bytes)?;

    let lines: Vec<_> = String::from_utf8_lossy(&bytes).lines().map(str::to_owned).collect();
    Ok(lines[lines.len().saturating_sub(TAIL_LINES)..].to_vec())
}
