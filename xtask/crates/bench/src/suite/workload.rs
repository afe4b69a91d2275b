//! The files in the benchmark folder. Two runs measure the same work only if those and the benchmark's table agree.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader};
use std::path::{Path, PathBuf};

use opsheet_base::{Error, Result};
use xxhash_rust::xxh3::Xxh3;

use crate::config::Benchmark;

#[derive(Clone, Default)]
pub(super) struct Workload {
    /// From the repository's top.
    pub(super) files: Vec<PathBuf>,
    digest: u64,
}

impl Workload {
    /// `config` doesn't count, so that a new benchmark leaves the runs of the others valid.
    pub(super) fn read(top: &Path, files: Vec<PathBuf>, config: &Path) -> Result<Self> {
        let mut hasher = Xxh3::new();
        for name in files.iter().filter(|name| *name != config) {
            add_file(&mut hasher, name, &top.join(name))
                .map_err(|error| Error::new(format_args!("can't read the file: {error}")).in_file(name))?;
        }
        Ok(Self { files, digest: hasher.digest() })
    }

    /// How often a benchmark runs, and how long it may, doesn't change what it measures.
    pub(super) fn digest_with(&self, benchmark: &Benchmark) -> String {
        let definition = Benchmark { warmup: 0, repeats: 0, timeout: None, ..benchmark.clone() };
        let mut hasher = Xxh3::with_seed(self.digest);
        hasher.update(&serde_json::to_vec(&definition).unwrap_or_default());
        format!("{:016x}", hasher.digest())
    }
}

/// A file that is tracked but removed adds nothing, and nor does a submodule.
fn add_file(hasher: &mut Xxh3, name: &Path, path: &Path) -> io::Result<()> {
    if !path.is_symlink() && !path.is_file() {
        return Ok(());
    }
    hasher.update(name.as_os_str().as_encoded_bytes());
    hasher.update(&[0]);
    if path.is_symlink() {
        hasher.update(fs::read_link(path)?.as_os_str().as_encoded_bytes());
        return Ok(());
    }

    let mut reader = BufReader::new(File::open(path)?);
    while !reader.fill_buf()?.is_empty() {
        hasher.update(reader.buffer());
        reader.consume(reader.buffer().len());
    }
    Ok(())
}
