//! Running a command transparently for its caller, and measuring what it cost.
//!
//! The command inherits its input, open files, jobserver and ignored signals. There are three differences from running it
//! directly: `SIGPIPE` has its default action, a closed standard stream becomes `/dev/null`, and a stream from which
//! phases are read is a pipe, which closes when the command ends even if it left a process behind.

#[cfg_attr(not(target_os = "linux"), path = "process/no_counters.rs")]
mod counters;
mod descendants;
mod relay;
#[cfg_attr(not(unix), path = "process/no_signals.rs")]
mod signals;
mod valgrind;

use std::ffi::OsString;
use std::fs::File;
use std::io::{self, PipeReader};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::{Duration, Instant};

use opsheet_base::{Error, Result};
use serde::{Deserialize, Serialize};
use wait4::Wait4;

use crate::phases::{PhaseReader, Readings, Stream};
use counters::Counters;
pub(crate) use descendants::kill_descendants;
pub use signals::caught_signal;
pub(crate) use signals::{adopt_orphans, catch_signals};
pub(crate) use valgrind::Valgrind;

/// How long a command's last output may take to be read, once a signal has asked for the end.
const RELAY_TIMEOUT: Duration = Duration::from_secs(1);

/// A command line, with what it changes in its environment.
#[derive(Debug, Clone, Default)]
pub struct Invocation {
    /// The program and its arguments.
    pub words: Vec<OsString>,
    pub(crate) variables: Vec<(String, OsString)>,
    pub(crate) folder: Option<PathBuf>,
}

/// How a command ended.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Exit {
    /// It exited with this status.
    Code(i32),
    /// It was ended by this signal.
    Signal(i32),
}

/// The hardware's counts by their measures' names, or why there are none.
type Counts = Result<Vec<(&'static str, f64)>, String>;

/// What a command that was started did.
pub(crate) struct Finished {
    pub(crate) exit: Exit,
    pub(crate) wall_clock: Duration,
    pub(crate) task_clock: Duration,
    pub(crate) maxrss: u64,
    pub(crate) counts: Counts,
    pub(crate) readings: Readings,
}

impl Exit {
    /// Ends this process by the same signal, if it was one. Otherwise returns the status to exit with.
    pub fn propagate(self) -> i32 {
        match self {
            Self::Code(code) => code,
            Self::Signal(signal) => {
                signals::die(signal);
                128 + signal
            }
        }
    }

    /// As a shell reports a command that it can't start.
    pub(crate) fn of_failed_start(error: &io::Error) -> Self {
        Self::Code(if error.kind() == io::ErrorKind::NotFound { 127 } else { 126 })
    }
}

impl std::fmt::Display for Exit {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Code(code) => write!(formatter, "status {code}"),
            Self::Signal(signal) => write!(formatter, "signal {signal}"),
        }
    }
}

impl Invocation {
    /// A command in this process's environment.
    pub fn new(words: impl IntoIterator<Item = impl Into<OsString>>) -> Self {
        Self { words: words.into_iter().map(Into::into).collect(), ..Self::default() }
    }

    pub(crate) fn set(&mut self, name: &str, value: impl Into<OsString>) {
        self.variables.push((name.to_owned(), value.into()));
    }

    /// Another command in the same place and environment.
    pub(crate) fn with_words(&self, words: impl IntoIterator<Item = impl Into<OsString>>) -> Self {
        Self { words: Self::new(words).words, ..self.clone() }
    }

    /// Resolves a path against the command's folder.
    pub(crate) fn resolve(&self, path: impl Into<PathBuf>) -> PathBuf {
        let path = path.into();
        match &self.folder {
            Some(folder) => folder.join(path),
            None => path,
        }
    }

    /// Runs the command and returns what it printed, or `None` if it failed.
    pub(crate) fn output(&self) -> Option<String> {
        let output = self.command().stdin(Stdio::null()).output().ok()?;
        let text = if output.stdout.is_empty() { output.stderr } else { output.stdout };
        if !output.status.success() {
            return None;
        }
        Some(String::from_utf8_lossy(&text).into_owned())
    }

    pub(crate) fn command(&self) -> Command {
        let mut words = self.words.iter();
        let mut command = Command::new(words.next().cloned().unwrap_or_default());
        command.args(words).envs(self.variables.iter().cloned());
        if let Some(folder) = &self.folder {
            command.current_dir(folder);
        }
        command
    }

    pub(crate) fn cannot_start(&self, error: &io::Error) -> Error {
        let program = self.words.first().cloned().unwrap_or_default();
        Error::new(format_args!("can't run `{}`: {error}", program.display()))
    }

    /// Runs it to its end. A tapped stream is passed on as it comes.
    pub(crate) fn run(&self, phase_reader: Option<&PhaseReader>) -> io::Result<Finished> {
        let mut command = self.command();
        let pipes = match phase_reader {
            Some(phase_reader) => redirect(&mut command, phase_reader)?,
            None => Vec::new(),
        };
        // Closing this pipe tells the relays that the command has ended.
        let (ended, running) = phase_reader.map(|_| io::pipe()).transpose()?.unzip();
        signals::prepare(&mut command);

        let counters = Counters::open();
        let start = Instant::now();
        let child = command.spawn()?;
        signals::forward_to(Some(child.id()));
        // The command holds the writing ends of the pipes, which would never close otherwise.
        drop(command);

        thread::scope(|scope| {
            let mut relays = Vec::new();
            // Nothing is sent: the channel closes when the last relay has ended.
            let (relaying, relayed) = mpsc::channel::<()>();
            if let Some((phase_reader, ended)) = phase_reader.zip(ended.as_ref()) {
                for (stream, pipe) in pipes {
                    let relaying = relaying.clone();
                    let relay = move || {
                        let _relaying = relaying;
                        match stream {
                            Stream::Output => relay::relay(pipe, ended, phase_reader, io::stdout()),
                            Stream::Error => relay::relay(pipe, ended, phase_reader, io::stderr()),
                        }
                    };
                    relays.push(thread::Builder::new().spawn_scoped(scope, relay));
                }
            }

            let usage = child.wait4();
            let wall_clock = start.elapsed();
            signals::forward_to(None);
            drop((running, relaying));

            let usage = usage?;
            let counts = counters.read();

            let exit = signals::exit(usage.status);
            // If nobody reads the output, a relay waits for ever, where a signal would have ended the command.
            while relayed.recv_timeout(RELAY_TIMEOUT) == Err(RecvTimeoutError::Timeout) {
                signals::die_if_signalled(exit);
            }

            let mut readings = Readings::default();
            for relay in relays {
                readings.join(relay?.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
            }
            Ok(Finished {
                exit,
                wall_clock,
                // This comes from `rusage`, since opening the `task-clock` counter can take milliseconds.
                task_clock: usage.rusage.utime + usage.rusage.stime,
                maxrss: usage.rusage.maxrss,
                counts,
                readings,
            })
        })
    }

    /// Runs it with no input, and with both of its outputs in a new file.
    pub(crate) fn run_into(&self, transcript: &Path) -> io::Result<Exit> {
        File::create(transcript)?;
        let file = File::options().append(true).open(transcript)?;
        let mut command = self.command();
        command.stdin(Stdio::null()).stdout(file.try_clone()?).stderr(file);
        signals::prepare(&mut command);

        let mut child = command.spawn()?;
        signals::forward_to(Some(child.id()));
        let status = child.wait();
        signals::forward_to(None);
        status.map(signals::exit)
    }

    /// Runs it without measuring: in this process's place, where the system can do that.
    pub(crate) fn pass_through(&self) -> io::Result<Exit> {
        signals::replace_with(self.command())
    }
}

/// Gives the command a pipe for each stream that `tap` reads, and returns their reading ends.
fn redirect(command: &mut Command, phase_reader: &PhaseReader) -> io::Result<Vec<(Stream, PipeReader)>> {
    let mut pipes = Vec::new();
    for &stream in phase_reader.streams() {
        let (reader, writer) = io::pipe()?;
        pipes.push((stream, reader));
        match stream {
            // Two pipes would reorder the lines of outputs that go to one place.
            Stream::Output if signals::are_outputs_joined() => {
                command.stdout(writer.try_clone()?).stderr(writer);
                break;
            }
            Stream::Output => command.stdout(writer),
            Stream::Error => command.stderr(writer),
        };
    }
    Ok(pipes)
}
