//! Measuring one command: what it cost, the bytes that it wrote, and the phases that it reported.

use std::collections::BTreeSet;
use std::fs::{self, File, TryLockError};
use std::io;
use std::path::{Path, PathBuf};

use opsheet_base::{Diagnostic, Error, Result, files};
use walkdir::WalkDir;

use crate::line::{INSTRUCTIONS, MAXRSS, PHASE, TASK_CLOCK, WALL_CLOCK, float};
use crate::phases::Tap;
use crate::process::Cachegrind;
use crate::{Exit, Invocation, Line};

/// A command to measure.
#[derive(Debug, Clone, Default)]
pub struct Job {
    /// What to run.
    pub command: Invocation,
    /// The topic of its metrics.
    pub topic: String,
    /// Files or folders that it should write.
    pub artifacts: Vec<PathBuf>,
    /// How to read its phases.
    pub tap: Option<Tap>,
    /// Whether to count instructions under valgrind, and take no times.
    pub cachegrind: bool,
}

/// What came of a wrapped command.
#[derive(Debug)]
pub struct Measured {
    /// How it ended.
    pub exit: Exit,
    /// Nothing if it failed.
    pub lines: Vec<Line>,
    /// Why it didn't start, or what couldn't be measured.
    pub remarks: Vec<Diagnostic>,
    /// What is true of every command on this machine, and so is said once.
    pub limit: Option<Diagnostic>,
    /// The files that it says it wrote.
    pub(crate) written: Vec<PathBuf>,
}

impl Job {
    /// Runs the command.
    ///
    /// # Errors
    /// When valgrind is needed and doesn't work.
    pub fn measure(&self) -> Result<Measured> {
        let (mut command, topic) = (self.command.clone(), &self.topic);
        let cachegrind = self.cachegrind.then(|| Cachegrind::around(&mut command)).transpose()?;
        let finished = match command.run(self.tap.as_ref()) {
            Ok(finished) => finished,
            Err(error) => return Ok(Measured::not_started(&command, &error)),
        };
        let mut measured = Measured::empty(finished.exit);
        if let Some(cause) = &finished.found.lost {
            measured.remarks.push(Error::new(format_args!("can't pass the command's output on: {cause}")));
            measured.exit = if measured.is_success() { Exit::Code(2) } else { measured.exit };
        }
        if !measured.is_success() {
            return Ok(measured);
        }
        measured.remarks.extend(finished.found.unread.iter().map(|time| {
            Diagnostic::note(format_args!(
                "a phase of `{topic}` is left out, since `{time}` isn't a time such as `1.5` or `20ms`"
            ))
        }));
        let lines = &mut measured.lines;
        if let Some(cachegrind) = cachegrind {
            lines.push(Line::count(topic, INSTRUCTIONS, float(cachegrind.total()?)));
        } else {
            lines.push(Line::seconds(topic, WALL_CLOCK, finished.wall_clock.as_secs_f64()));
            lines.push(Line::seconds(topic, TASK_CLOCK, finished.task_clock.as_secs_f64()));
            lines.extend((finished.maxrss > 0).then(|| Line::bytes(topic, MAXRSS, finished.maxrss)));
            match finished.counts {
                Ok(counts) => {
                    lines.extend(counts.iter().map(|&(measure, count)| Line::count(topic, measure, count)));
                }
                Err(cause) => {
                    measured.limit =
                        Some(Diagnostic::note(format_args!("instructions and cycles are left out: {cause}")));
                }
            }
            let phases = finished.found.phases.iter();
            lines.extend(
                phases.map(|(name, &time)| Line::seconds(&format!("{topic}{PHASE}{name}"), WALL_CLOCK, time)),
            );
            if finished.found.phases.is_empty() && self.tap.as_ref().is_some_and(Tap::is_the_users) {
                measured.remarks.push(Diagnostic::note(format_args!(
                    "the output of `{topic}` has no line with a phase and its time"
                )));
            }
        }
        let mut seen = BTreeSet::new();
        for path in self.artifacts.iter().filter(|path| seen.insert(files::real(&command.resolve(path)))) {
            if let Err(error) = measured.add_bytes(topic, &label(path), &command.resolve(path)) {
                measured.remarks.push(Diagnostic::note(format_args!(
                    "the artifact `{}` is left out: {error}",
                    path.display()
                )));
            }
        }
        measured.written = finished.found.artifacts;
        Ok(measured)
    }
}

impl Measured {
    /// Whether the command succeeded.
    pub fn is_success(&self) -> bool {
        self.exit == Exit::Code(0)
    }

    fn empty(exit: Exit) -> Self {
        Self { exit, lines: Vec::new(), remarks: Vec::new(), limit: None, written: Vec::new() }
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

    /// Adds the size of a file, or of all the files in a folder, to `TOPIC//bytes LABEL`.
    pub(crate) fn add_bytes(&mut self, topic: &str, label: &str, path: &Path) -> io::Result<()> {
        let mut size = path.metadata()?.len();
        if path.is_dir() {
            let sizes = WalkDir::new(path).into_iter().map(|entry| entry?.metadata());
            size = sizes
                .map(|file| file.map(|file| if file.is_file() { file.len() } else { 0 }))
                .sum::<Result<_, _>>()?;
        }
        let line = Line::bytes(topic, &format!("bytes {label}"), size);
        match self.lines.iter_mut().find(|known| known.metric == line.metric) {
            Some(known) => known.value += line.value,
            None => self.lines.push(line),
        }
        Ok(())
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

/// Makes a folder empty, and returns the lock that keeps another run out.
pub(crate) fn emptied(folder: &Path) -> Result<File> {
    let empty = || {
        fs::create_dir_all(folder)?;
        let lock = File::create(folder.with_extension("lock"))?;
        if let Err(TryLockError::WouldBlock) = lock.try_lock() {
            return Err(io::Error::other("another `opsheet bench` is using it"));
        }
        fs::remove_dir_all(folder).and_then(|()| fs::create_dir(folder)).map(|()| lock)
    };
    empty().map_err(|error| Error::new(format_args!("can't empty the folder: {error}")).in_file(folder))
}

pub(crate) fn this_program() -> Result<PathBuf> {
    // On macOS the name is that of the link by which it was started, which may choose a wrapper.
    let file = std::env::current_exe().map(|file| if file.is_symlink() { files::real(&file) } else { file });
    file.map_err(|error| Error::new(format_args!("can't find opsheet's own file: {error}")))
}
