//! Writing a run to the folder of results.

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use opsheet_base::{Error, Result};

use super::{INDEX, Ran, Run};
use crate::Log;

/// A run that is being recorded. It is in the index only once it has ended.
pub(crate) struct Recording {
    pub(crate) run: Run,
    folder: PathBuf,
    index: Log,
}

impl Recording {
    /// Takes a folder, so that results that can't be written are reported before anything runs.
    pub(crate) fn start(results: &Path, mut run: Run) -> Result<Self> {
        if !results.exists() {
            let created =
                fs::create_dir_all(results).and_then(|()| fs::write(results.join(".gitignore"), "*\n"));
            created.map_err(|error| unwritable(results, &error))?;
        }
        let index = Log::open(&results.join(INDEX))?;

        let name = run.id.clone();
        for number in 2.. {
            match fs::create_dir(results.join(&run.id)) {
                Ok(()) => break,
                Err(error) if error.kind() == ErrorKind::AlreadyExists => run.id = format!("{name}-{number}"),
                Err(error) => return Err(unwritable(results, &error)),
            }
        }
        Ok(Self { folder: results.join(&run.id), run, index })
    }

    /// That of a repeat, counted from 1.
    pub(crate) fn file_name(repeat: usize) -> String {
        format!("{repeat:03}.jsonl")
    }

    /// Adds a benchmark's lines, from a folder with a file for each repeat.
    pub(crate) fn add(&mut self, name: &str, ran: Ran, repeats: &Path) -> Result<()> {
        for file in (1..=ran.repeats).map(Self::file_name) {
            append(&repeats.join(&file), &self.folder.join(file))
                .map_err(|error| unwritable(&self.folder, &error))?;
        }
        self.run.benchmarks.insert(name.to_owned(), ran);
        Ok(())
    }

    /// Puts it in the index, unless no benchmark was measured.
    pub(crate) fn finish(&self) -> Result<()> {
        if self.run.is_recorded() {
            self.index.append(&[&self.run])?;
        }
        Ok(())
    }
}

impl Drop for Recording {
    fn drop(&mut self) {
        // Only an empty folder goes.
        let _ = fs::remove_dir(&self.folder);
    }
}

/// All of a file, or nothing.
fn append(from: &Path, to: &Path) -> io::Result<()> {
    let mut file = File::options().create(true).append(true).open(to)?;
    let length = file.metadata()?.len();
    io::copy(&mut File::open(from)?, &mut file).map(drop).inspect_err(|_| _ = file.set_len(length))
}

fn unwritable(folder: &Path, error: &io::Error) -> Error {
    Error::new(format_args!("can't write the results: {error}")).in_file(folder)
}
