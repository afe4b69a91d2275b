//! Measuring files that no registry names.

use std::collections::HashSet;
use std::num::NonZero;
use std::path::{Path, PathBuf};

use opsheet_base::{Diagnostic, Error, Result};
use opsheet_datasets::names::is_hub_id;
use opsheet_datasets::{fingerprint, local};
use opsheet_tokens::hub::{HuggingFace, OnEvent};
use opsheet_tokens::{Input, Options, Shard, ShardResult, Tally, Tokenizer};

use crate::word::split_version;

/// The callbacks that show the progress of a measurement, which may take hours.
pub struct Observer {
    /// Receives the diagnostics of each dataset when it is finished.
    pub report: fn(&Diagnostic),
    /// Receives the progress of downloads, and the waits that a hub asks for.
    pub download: OnEvent,
    /// Runs [`opsheet_tokens::measure`], and may show how far it has got.
    pub measure: fn(&[Input], &Tokenizer, &Options) -> Result<Tally>,
}

/// Some files to measure together.
pub struct Measurement<'m> {
    /// The files, of which `-` is standard input.
    pub files: Vec<PathBuf>,
    /// The tokenizer, as a path, `ID` or `ID@REVISION`.
    pub tokenizer: &'m str,
    /// A template instead of the model's.
    pub chat_template: Option<&'m Path>,
    /// How to read and count.
    pub options: Options,
}

impl Measurement<'_> {
    /// Counts the rows.
    ///
    /// # Errors
    /// When the tokenizer or a file can't be read.
    pub fn run(&self, observer: &Observer) -> Result<Tally> {
        self.run_with(&self.tokenizer_path(observer)?, observer)
    }

    /// Counts the rows of one shard. `options` describes the settings, and must be equal for all shards.
    ///
    /// # Errors
    /// As for [`run`](Self::run), and when an input is a pipe.
    pub fn run_shard(&self, shard: Shard, options: String, observer: &Observer) -> Result<ShardResult> {
        if !self.files.iter().all(|file| file.is_file()) {
            return Err(Error::new("`--shard` needs files that every shard can read, not a pipe"));
        }
        let tokenizer = self.tokenizer_path(observer)?;
        let tally = self.run_with(&tokenizer, observer)?;

        let (vocabulary, template) = fingerprint::tokenizer_digests(&tokenizer, self.chat_template)?;
        let data = local::digest_in_order(&self.files)?;
        let inputs =
            [("chat template", template), ("tokenizer", vocabulary), ("options", options), ("data", data)];
        Ok(ShardResult::new(shard, &inputs, tally))
    }

    fn run_with(&self, tokenizer: &Path, observer: &Observer) -> Result<Tally> {
        let input =
            |file: &PathBuf| if file == Path::new("-") { Input::Stdin } else { Input::File(file.clone()) };
        let inputs: Vec<_> = self.files.iter().map(input).collect();
        (observer.measure)(&inputs, &Tokenizer::load(tokenizer, self.chat_template)?, &self.options)
    }

    fn tokenizer_path(&self, observer: &Observer) -> Result<PathBuf> {
        if Path::new(self.tokenizer).exists() {
            return Ok(self.tokenizer.into());
        }
        let (id, revision) = split_version(self.tokenizer);
        hub_tokenizer(id, revision, observer)
    }
}

/// The cached folder of a tokenizer that isn't local.
pub(super) fn hub_tokenizer(id: &str, revision: Option<&str>, observer: &Observer) -> Result<PathBuf> {
    if !is_hub_id(id) {
        return Err(Error::new("there is no tokenizer here, and this isn't a hub id such as `owner/name`")
            .in_file(id));
    }
    HuggingFace::new(observer.download)?.tokenizer(id, revision)
}

/// The limit on the size of a row, in bytes.
pub fn row_limit(mebibytes: Option<NonZero<u16>>) -> usize {
    match mebibytes {
        Some(limit) => usize::from(limit.get()).saturating_mul(1 << 20),
        None => Options::default().max_row_bytes,
    }
}

/// Expands paths, folders and globs to a list of files without duplicates.
///
/// # Errors
/// When one of them names none.
pub fn expand(arguments: &[PathBuf]) -> Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    let mut seen = HashSet::new();
    for argument in arguments {
        let is_stdin = argument == Path::new("-");
        let found = if is_stdin { vec![argument.clone()] } else { local::expand(Path::new(""), argument)? };
        if found.is_empty() && argument.is_dir() {
            return Err(Error::new(
                "this folder has no JSON, JSONL, CSV, TSV, Parquet, Arrow or .txt file, and no archive",
            )
            .in_file(argument));
        }
        if found.is_empty() {
            return Err(Error::new("there is no such file").in_file(argument));
        }
        files.extend(found.into_iter().filter(|file| seen.insert(file.clone())));
    }
    Ok(files)
}
