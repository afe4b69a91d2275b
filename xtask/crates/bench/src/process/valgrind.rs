//! Counting instructions under valgrind, where the machine has no counter for them.
//!
//! The tool is callgrind, which counts as cachegrind does but can write and clear its counts on the way. Without that, a
//! forked child starts with its parent's counts, and an `exec` loses them. It recognises those calls by the C library's
//! symbols, so in a stripped static program a forked child does repeat its parent's count.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;
use std::{env, thread};

use opsheet_base::{Error, Result, paths};
use tempfile::TempDir;

use super::Invocation;

/// Names the folder of the count that a process is part of.
const FOLDER_VARIABLE: &str = "OPSHEET_BENCH_VALGRIND";
/// The functions of the C library that copy or replace a process.
const DUMP_BEFORE: [&str; 6] = ["fork", "_Fork", "vfork", "*clone_internal", "clone", "execve"];
/// How often finished files are collected. After an `exec`, valgrind numbers its files from 1 again and would
/// overwrite them, but it takes far longer than this to start.
const COLLECT_INTERVAL: Duration = Duration::from_millis(10);
/// The extension of the file in which a wrapper inside the command leaves its own command's count.
const INNER_EXTENSION: &str = "inner";

/// The folder in which each process leaves its counts.
pub(crate) struct Valgrind(TempDir);

#[derive(Default)]
struct Counts {
    /// The instructions of each process, by its id and command line.
    by_program: BTreeMap<(String, String), u64>,
    /// The command line with which each process ended.
    last_programs: BTreeMap<String, String>,
}

impl Valgrind {
    /// Whether this process is part of a command that is being counted. Any time that it took would be valgrind's.
    pub(crate) fn is_active() -> bool {
        env::var_os(FOLDER_VARIABLE).is_some()
    }

    /// Puts valgrind before a command.
    pub(crate) fn before(command: &mut Invocation) -> Result<Self> {
        Self::check(command)?;
        let folder = paths::scratch()?;

        let mut words: Vec<_> =
            ["valgrind", "--tool=callgrind", "--vgdb=no", "--log-file=/dev/null"].map(String::from).into();
        // A wrapper inside starts a valgrind of its own, which can't run under this one.
        words.extend(["--trace-children=yes", "--trace-children-skip=*/valgrind"].map(String::from));
        words.extend(DUMP_BEFORE.map(|function| format!("--dump-before={function}")));
        // valgrind puts a process's id for `%p`.
        words.push(format!(
            "--callgrind-out-file={}/%p.out",
            folder.path().to_string_lossy().replace('%', "%%")
        ));
        words.push("--".into());

        command.words.splice(..0, words.into_iter().map(OsString::from));
        command.set(FOLDER_VARIABLE, folder.path());
        Ok(Self(folder))
    }

    /// Fails unless valgrind is where a command would look for it.
    pub(crate) fn check(command: &Invocation) -> Result<()> {
        match command.with_words(["valgrind", "--version"]).output() {
            Some(_) => Ok(()),
            None => Err(Error::new("counting instructions needs valgrind, which isn't on the PATH")),
        }
    }

    /// Runs the command by `run`, and also returns the instructions of all its processes.
    pub(crate) fn count<T>(self, run: impl FnOnce() -> T) -> (T, Result<u64>) {
        let folder = self.0.path();
        let (running, ended) = mpsc::channel::<()>();
        let (result, counts) = thread::scope(|scope| {
            let collector = scope.spawn(move || {
                let mut counts = Counts::default();
                while ended.recv_timeout(COLLECT_INTERVAL) == Err(RecvTimeoutError::Timeout) {
                    counts.collect(folder)?;
                }
                counts.collect(folder).map(|()| counts)
            });
            let result = run();
            drop(running);
            (result, collector.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
        });

        let total = counts.and_then(|counts| counts.total(folder)).and_then(|total| {
            if let Some(outer) = env::var_os(FOLDER_VARIABLE) {
                fs::write(inner_file(Path::new(&outer), &std::process::id().to_string()), total.to_string())?;
            }
            Ok(total)
        });
        (result, total.map_err(|error| Error::new(format_args!("can't read valgrind's count: {error}"))))
    }
}

impl Counts {
    /// Takes the files that are complete out of the folder.
    fn collect(&mut self, folder: &Path) -> io::Result<()> {
        for entry in fs::read_dir(folder)? {
            let entry = entry?;
            let name = entry.file_name().to_string_lossy().into_owned();
            let Some((process, number)) = name.split_once(".out") else { continue };
            let Some((program, count)) = read_dump(&entry.path())? else { continue };
            fs::remove_file(entry.path())?;

            if number.is_empty() {
                self.last_programs.insert(process.to_owned(), program.clone());
            }
            *self.by_program.entry((process.to_owned(), program)).or_default() += count;
        }
        Ok(())
    }

    /// A wrapper's own work depends on how long it waits, so its command's count takes its place.
    fn total(mut self, folder: &Path) -> io::Result<u64> {
        if self.last_programs.is_empty() {
            return Err(io::Error::other("it wrote none"));
        }
        for (process, program) in self.last_programs {
            if let Ok(text) = fs::read_to_string(inner_file(folder, &process)) {
                self.by_program.insert((process, program), text.parse().map_err(io::Error::other)?);
            }
        }
        Ok(self.by_program.values().sum())
    }
}

fn inner_file(folder: &Path, process: &str) -> PathBuf {
    folder.join(process).with_extension(INNER_EXTENSION)
}

/// Reads a file's command line and count, or returns `None` if its last line hasn't been written yet.
fn read_dump(path: &Path) -> io::Result<Option<(String, u64)>> {
    let mut file = File::open(path)?;
    let mut end = Vec::new();
    file.seek(SeekFrom::Start(file.metadata()?.len().saturating_sub(64)))?;
    file.read_to_end(&mut end)?;

    let end = String::from_utf8_lossy(&end);
    let count = end.rsplit_once("\ntotals: ").and_then(|(_, count)| count.strip_suffix('\n')?.parse().ok());
    let Some(count) = count else { return Ok(None) };

    file.rewind()?;
    let mut lines = BufReader::new(file).split(b'\n').map_while(Result::ok);
    let program = lines.find(|line| line.starts_with(b"cmd:")).unwrap_or_default();
    Ok(Some((String::from_utf8_lossy(&program).into_owned(), count)))
}
