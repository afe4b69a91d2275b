//! Counting instructions under valgrind, where the machine has no counter for them.

use std::ffi::OsString;
use std::{fs, io};

use opsheet_base::{Error, Result};
use tempfile::TempDir;

use super::Invocation;

/// The folder in which each process leaves its count.
pub(crate) struct Cachegrind(TempDir);

impl Cachegrind {
    /// Puts valgrind before a command.
    pub(crate) fn around(command: &mut Invocation) -> Result<Self> {
        if command.with_words(["valgrind", "--version"]).ask().is_none() {
            return Err(Error::new("counting with cachegrind needs valgrind, which isn't on the PATH"));
        }
        let folder = opsheet_base::paths::scratch()?;
        // valgrind puts a process's id for `%p`, and its own messages mustn't mix with the command's.
        let inside = folder.path().to_string_lossy().replace('%', "%%");
        let files = [format!("--cachegrind-out-file={inside}/%p.out"), format!("--log-file={inside}/%p.log")];
        let tool = ["valgrind", "--tool=cachegrind", "--cache-sim=no", "--trace-children=yes", "--vgdb=no"];
        let words = tool.map(str::to_owned).into_iter().chain(files).chain(["--".to_owned()]);
        command.words.splice(..0, words.map(OsString::from));
        Ok(Self(folder))
    }

    /// The instructions of all its processes.
    pub(crate) fn total(&self) -> Result<u64> {
        let sum = || -> io::Result<u64> {
            let mut total = 0;
            for entry in fs::read_dir(self.0.path())? {
                let text = fs::read(entry?.path())?;
                let count = |line: &str| {
                    line.strip_prefix("summary:")?.split_whitespace().next()?.parse::<u64>().ok()
                };
                total += String::from_utf8_lossy(&text).lines().rev().find_map(count).unwrap_or(0);
            }
            if total == 0 { Err(io::Error::other("it wrote no summary")) } else { Ok(total) }
        };
        sum().map_err(|error| Error::new(format_args!("can't read cachegrind's count: {error}")))
    }
}
