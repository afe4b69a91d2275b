//! Measuring one command: what it cost, the bytes that it wrote, and the phases that it reported.

use std::collections::BTreeSet;
use std::io;
use std::path::{Path, PathBuf};

use opsheet_base::{Diagnostic, Error, Result, files};
use walkdir::WalkDir;

use crate::details::symbols;
use crate::line::float;
use crate::metric::{
    ARTIFACT, BYTES, INSTRUCTIONS, MAXRSS, PHASE, SELF_WALL_CLOCK, TASK_CLOCK, WALL_CLOCK, part,
};
use crate::phases::PhaseReader;
use crate::process::{Finished, Valgrind};
use crate::{Exit, Invocation, Line};

/// Windows reports on a process without its children, which is another measure.
const PROCESS_PREFIX: &str = if cfg!(windows) { "process-" } else { "" };

/// A command to measure.
#[derive(Debug, Clone, Default)]
pub struct Job {
    /// What to run.
    pub command: Invocation,
    /// The topic of its metrics.
    pub topic: String,
    /// Files or folders that it should write.
    pub artifacts: Vec<Artifact>,
    /// Whether to record their sections and functions.
    pub symbols: bool,
    /// How to read its phases.
    pub phase_reader: Option<PhaseReader>,
    /// How its cost is measured.
    pub meter: Meter,
}

/// A file or folder that a command writes.
#[derive(Debug, Clone)]
pub struct Artifact {
    /// Its path as the user spells it.
    pub(crate) name: PathBuf,
    /// Where it is, from the command's folder.
    pub(crate) path: PathBuf,
}

/// How a command's cost is measured.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Meter {
    /// Times, memory and the hardware's counters.
    Clock,
    /// Only instructions are counted, under valgrind.
    Valgrind,
    /// The cost isn't measured.
    Nothing,
}

/// The result of running a wrapped command.
#[derive(Debug)]
pub struct Measured {
    /// How it ended.
    pub exit: Exit,
    /// Its measurements, of which there are none if it failed.
    pub lines: Vec<Line>,
    /// Why it didn't start, or what couldn't be measured.
    pub remarks: Vec<Diagnostic>,
    /// A note that applies to every command on this machine, and so is shown only once.
    pub limit: Option<Diagnostic>,
    /// The files that it says it wrote.
    pub(crate) written: Vec<PathBuf>,
    /// The file in which it says it listed its inputs.
    pub(crate) dependency_file: Option<PathBuf>,
}

impl From<&PathBuf> for Artifact {
    fn from(path: &PathBuf) -> Self {
        Self { name: path.clone(), path: path.clone() }
    }
}

impl Meter {
    /// Valgrind if it is asked for, or if this process is part of a command that is counted by it.
    pub fn new(cachegrind: bool) -> Self {
        if cachegrind || Valgrind::is_active() { Self::Valgrind } else { Self::Clock }
    }
}

impl Default for Meter {
    fn default() -> Self {
        Self::new(false)
    }
}

impl Job {
    /// Runs the command.
    ///
    /// # Errors
    /// When valgrind is needed and doesn't work.
    pub fn measure(&self) -> Result<Measured> {
        let mut command = self.command.clone();
        let (finished, instructions) = if self.meter == Meter::Valgrind {
            let (finished, count) =
                Valgrind::before(&mut command)?.count(|| command.run(self.phase_reader.as_ref()));
            (finished, Some(count))
        } else {
            (command.run(self.phase_reader.as_ref()), None)
        };
        let finished = match finished {
            Ok(finished) => finished,
            Err(error) => return Ok(Measured::not_started(&command, &error)),
        };

        let mut measured = Measured::empty(finished.exit);
        if let Some(cause) = &finished.readings.relay_error {
            measured.remarks.push(Error::new(format_args!("can't pass the command's output on: {cause}")));
            if measured.is_success() {
                measured.exit = Exit::Code(2);
            }
        }
        if !measured.is_success() {
            return Ok(measured);
        }

        if let Some(count) = instructions {
            measured.lines.push(Line::count(&self.topic, INSTRUCTIONS, float(count?)));
        }
        if self.meter == Meter::Clock {
            self.add_costs(&mut measured, &finished);
            self.add_phases(&mut measured, &finished);
        }
        self.add_artifacts(&mut measured);
        measured.written = finished.readings.artifacts;
        measured.dependency_file = finished.readings.dependency_file;
        Ok(measured)
    }

    fn add_costs(&self, measured: &mut Measured, finished: &Finished) {
        let topic = &self.topic;
        let lines = &mut measured.lines;
        lines.push(Line::seconds(topic, WALL_CLOCK, finished.wall_clock.as_secs_f64()));
        lines.push(Line::seconds(
            topic,
            &[PROCESS_PREFIX, TASK_CLOCK].concat(),
            finished.task_clock.as_secs_f64(),
        ));
        if finished.maxrss > 0 {
            lines.push(Line::bytes(topic, &[PROCESS_PREFIX, MAXRSS].concat(), finished.maxrss));
        }

        match &finished.counts {
            Ok(counts) => {
                lines.extend(counts.iter().map(|&(measure, count)| Line::count(topic, measure, count)));
            }
            Err(cause) => {
                measured.limit =
                    Some(Diagnostic::note(format_args!("instructions and cycles are left out: {cause}")));
            }
        }
    }

    fn add_phases(&self, measured: &mut Measured, finished: &Finished) {
        let topic = &self.topic;
        let readings = &finished.readings;
        let clocks = [
            (WALL_CLOCK, &readings.phases),
            (TASK_CLOCK, &readings.cpu_times),
            (SELF_WALL_CLOCK, &readings.self_times),
        ];
        for (measure, times) in clocks {
            for (name, &time) in times {
                measured.lines.push(Line::seconds(&format!("{topic}{PHASE}{name}"), measure, time));
            }
        }

        if let Some(time) = &readings.unparsed_time {
            measured.remarks.push(Diagnostic::note(format_args!(
                "a phase of `{topic}` is left out, since `{time}` isn't a time such as `1.5` or `20ms`"
            )));
        }
        if readings.phases.is_empty()
            && self.phase_reader.as_ref().is_some_and(PhaseReader::is_requested_by_user)
        {
            let cause = format!("the output of `{topic}` has no line with a phase and its time");
            measured.remarks.push(Diagnostic::note(cause));
        }
    }

    /// Records the artifacts' sizes by extension. Where several share an extension, each gets a line of its own too.
    fn add_artifacts(&self, measured: &mut Measured) {
        let mut seen = BTreeSet::new();
        let mut artifacts: Vec<_> = self.artifacts.iter().collect();
        artifacts.retain(|artifact| seen.insert(files::real(&self.command.resolve(&artifact.path))));

        for Artifact { name, path } in &artifacts {
            let path = self.command.resolve(path);
            let size = match measured.add_bytes(&self.topic, &label(name), &path) {
                Ok(size) => size,
                Err(error) => {
                    let cause = format!("the artifact `{}` is left out: {error}", name.display());
                    measured.remarks.push(Diagnostic::warning(cause));
                    continue;
                }
            };

            let topic =
                format!("{}{ARTIFACT}{}", self.topic, part(&name.to_string_lossy().replace('\\', "/")));
            if artifacts.iter().filter(|other| label(&other.name) == label(name)).count() > 1 {
                measured.lines.push(Line::bytes(&topic, BYTES, size));
            }
            if self.symbols {
                measured.add_symbols(&topic, &path);
            }
        }
    }
}

impl Measured {
    /// Whether the command succeeded.
    pub fn is_success(&self) -> bool {
        self.exit == Exit::Code(0)
    }

    fn empty(exit: Exit) -> Self {
        Self {
            exit,
            lines: Vec::new(),
            remarks: Vec::new(),
            limit: None,
            written: Vec::new(),
            dependency_file: None,
        }
    }

    fn not_started(command: &Invocation, error: &io::Error) -> Self {
        let remarks = vec![Error::new(command.cannot_start(error))];
        Self { remarks, ..Self::empty(Exit::of_failed_start(error)) }
    }

    /// Hands this process over to a command that isn't measured.
    pub(crate) fn pass_through(command: &Invocation) -> Self {
        command.pass_through().map_or_else(|error| Self::not_started(command, &error), Self::empty)
    }

    /// Adds the size of a file that a compiler wrote, if it is there.
    pub(crate) fn add_output(&mut self, topic: &str, file: &Path) {
        let label = if file.extension().is_some() { label(file) } else { "executable".into() };
        let _ = self.add_bytes(topic, &label, file);
    }

    /// Adds the sections and functions of a file.
    pub(crate) fn add_symbols(&mut self, topic: &str, file: &Path) {
        match symbols::lines(file, topic) {
            Ok(lines) => self.lines.extend(lines),
            Err(error) => {
                let cause = format!("the symbols of `{topic}` are left out: {}", error.cause());
                self.remarks.push(Diagnostic::note(cause));
            }
        }
    }

    /// Adds the size of a file, or of all the files in a folder, to `TOPIC//bytes LABEL`, and returns it.
    pub(crate) fn add_bytes(&mut self, topic: &str, label: &str, path: &Path) -> io::Result<u64> {
        let mut size = path.metadata()?.len();
        if path.is_dir() {
            size = folder_size(path)?;
        }

        let line = Line::bytes(topic, &format!("{BYTES} {label}"), size);
        match self.lines.iter_mut().find(|known| known.metric == line.metric) {
            Some(known) => known.value += line.value,
            None => self.lines.push(line),
        }
        Ok(size)
    }
}

/// An artifact's extension with its dot, or else its name. The version in `libz.so.1.3` isn't an extension.
fn label(path: &Path) -> String {
    match path.extension() {
        Some(number) if number.as_encoded_bytes().iter().all(u8::is_ascii_digit) && !number.is_empty() => {
            label(&path.with_extension(""))
        }
        Some(extension) => format!(".{}", extension.display()),
        None => path.file_name().unwrap_or(path.as_os_str()).display().to_string(),
    }
}

fn folder_size(folder: &Path) -> io::Result<u64> {
    let mut size = 0;
    for entry in WalkDir::new(folder) {
        let metadata = entry?.metadata()?;
        if metadata.is_file() {
            size += metadata.len();
        }
    }
    Ok(size)
}
