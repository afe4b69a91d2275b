//! Writing a run to the folder of results.

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use opsheet_base::{Error, Result};

use super::INDEX;
use crate::Log;
use crate::run::{BenchmarkRecord, Run};

/// A run that is being recorded. It is in the index only once it has ended.
pub(crate) struct Recording {
    pub(crate) run: Run,
    folder: PathBuf,
    index: Log,
}

impl Recording {
    /// Creates the run's folder now, so that an unwritable folder of results is reported before anything runs.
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

    /// The name of a repeat's file. Repeats are counted from 1.
    pub(crate) fn file_name(repeat: usize) -> String {
        format!("{repeat:03}.jsonl")
    }

    /// Adds a benchmark's lines, from a folder with a file for each repeat.
    pub(crate) fn add(&mut self, name: &str, record: BenchmarkRecord, repeats: &Path) -> Result<()> {
        for file in (1..=record.repeats).map(Self::file_name) {
            append(&repeats.join(&file), &self.folder.join(file))
                .map_err(|error| unwritable(&self.folder, &error))?;
        }
        self.run.benchmarks.insert(name.to_owned(), record);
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
        // This removes the folder only if it is empty.
        let _ = fs::remove_dir(&self.folder);
    }
}

/// Appends a whole file to another, or nothing if that fails part of the way.
fn append(from: &Path, to: &Path) -> io::Result<()> {
    let mut file = File::options().create(true).append(true).open(to)?;
    let length = file.metadata()?.len();
    if let Err(error) = io::copy(&mut File::open(from)?, &mut file) {
        let _ = file.set_len(length);
        return Err(error);
    }
    Ok(())
}

fn unwritable(folder: &Path, error: &io::Error) -> Error {
    Error::new(format_args!("can't write the results: {error}")).in_file(folder)
}
