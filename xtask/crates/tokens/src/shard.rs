//! One machine's part of a measurement, and joining the parts.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::str::FromStr;

use opsheet_base::version::Header;
use opsheet_base::{Error, Result, text};
use serde::{Deserialize, Serialize};

use crate::{Columns, Tally};

/// The newest format of partial results.
const VERSION: u32 = 1;

/// Shards of one measurement.
///
/// Limit on datasets: refused.
const MAX_SHARDS: u32 = 1_000_000;

/// Tokens of one row, in a shard's result.
///
/// Limit on datasets: refused.
const MAX_ROW_TOKENS: u64 = (1 << 32) - 1;

/// Tokens or rows in all, in a shard's result.
///
/// The sums of as many results as there can be shards then fit in 64 bits.
///
/// Limit on datasets: refused.
const MAX_SUM: u128 = (1 << 44) - 1;

/// Part `index` of `count`, counted from 0.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Shard {
    index: u32,
    count: u32,
}

/// A shard's result.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct ShardResult {
    version: u32,
    shard: Shard,
    /// Digests of what all shards must share, by the name that errors give it.
    inputs: BTreeMap<String, String>,
    tally: Tally,
}

impl FromStr for Shard {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        if let Some((index, count)) = text.split_once('/')
            && let Ok(index) = index.parse()
            && let Ok(count) = count.parse()
        {
            let shard = Self { index, count };
            if shard.is_valid() {
                return Ok(shard);
            }
        }
        Err(format!("write I/N, with I from 0 to N - 1 and N at most {MAX_SHARDS}"))
    }
}

impl Shard {
    fn is_valid(self) -> bool {
        self.index < self.count && self.count <= MAX_SHARDS
    }

    /// With enough files, each shard reads only its own. With fewer, each reads all and counts every Nth row.
    fn takes_files(self, files: usize) -> bool {
        files as u64 >= 4 * u64::from(self.count)
    }

    fn owns(self, position: u64) -> bool {
        position % u64::from(self.count) == u64::from(self.index)
    }

    pub(crate) fn reads(self, file: usize, files: usize) -> bool {
        !self.takes_files(files) || self.owns(file as u64)
    }

    pub(crate) fn counts(self, row: u64, files: usize) -> bool {
        self.takes_files(files) || self.owns(row)
    }
}

impl ShardResult {
    /// `inputs` are the digests of what the shards must share, each with its name.
    pub fn new(shard: Shard, inputs: &[(&str, String)], tally: Tally) -> Self {
        let inputs = inputs.iter().map(|(name, digest)| ((*name).to_owned(), digest.clone())).collect();
        Self { version: VERSION, shard, inputs, tally }
    }

    /// Reads the results of all shards, and joins them.
    ///
    /// # Errors
    /// When one is unreadable, missing, repeated, or from another measurement, and when no row has a mapped column.
    pub fn merge(files: &[PathBuf]) -> Result<Tally> {
        let mut first = None;
        let mut files_by_index = BTreeMap::new();
        let mut columns = Columns::default();
        let mut tally = Tally::default();

        for file in files {
            let partial = Self::read(file)?;
            let Shard { index, count } = partial.shard;
            let (first_file, first_count, first_inputs) =
                &*first.get_or_insert_with(|| (file.display(), count, partial.inputs.clone()));

            if let Some(name) = partial.first_difference(*first_count, first_inputs) {
                let cause = format!("this shard differs from {first_file} in its {name}");
                return Err(Error::new(cause)
                    .in_file(file)
                    .help("measure every shard with the same command"));
            }
            if let Some(other) = files_by_index.insert(index, file) {
                let cause = format!("shard {index}/{count} appears twice: here and in {}", other.display());
                return Err(Error::new(cause).in_file(file));
            }

            columns = Columns::new(&partial.tally.unchecked).map_err(|error| error.in_file(file))?;
            tally.join(partial.tally);
        }

        check_complete(&files_by_index, first.map_or(1, |(_, count, _)| count))?;
        columns.check_used(&tally.layouts)?;
        Ok(tally)
    }

    /// The name of the first thing in which this result differs from another shard's.
    fn first_difference<'n>(&'n self, count: u32, inputs: &'n BTreeMap<String, String>) -> Option<&'n str> {
        for name in inputs.keys().chain(self.inputs.keys()) {
            if inputs.get(name) != self.inputs.get(name) {
                return Some(name);
            }
        }
        if self.shard.count == count { None } else { Some("number of shards") }
    }

    fn read(file: &Path) -> Result<Self> {
        let text = text::read(file)?;
        let invalid = |cause: &dyn std::fmt::Display| {
            Error::new(format_args!("this isn't a whole result of a shard: {cause}"))
                .in_file(file)
                .help("write it with `datasets measure --shard I/N`")
        };

        serde_json::from_str::<Header>(&text).map_err(|error| invalid(&error))?.check(file, VERSION)?;
        let partial: Self = serde_json::from_str(&text).map_err(|error| invalid(&error))?;
        if partial.shard.is_valid() && partial.tally.is_plausible() {
            Ok(partial)
        } else {
            Err(invalid(&"its numbers are out of range"))
        }
    }
}

fn check_complete(files_by_index: &BTreeMap<u32, &PathBuf>, count: u32) -> Result<()> {
    const MAX_LISTED: usize = 10;

    let missing: Vec<_> = (0..count).filter(|index| !files_by_index.contains_key(index)).collect();
    if missing.is_empty() {
        return Ok(());
    }

    let listed: Vec<_> = missing.iter().take(MAX_LISTED).map(|index| format!("{index}/{count}")).collect();
    let more = if missing.len() > MAX_LISTED { ", ..." } else { "" };
    Err(Error::new(format_args!(
        "{} missing: {}{more}",
        text::count(missing.len(), "shard"),
        listed.join(", ")
    )))
}

impl Tally {
    /// Whether its numbers are small enough to be added to those of all other shards.
    fn is_plausible(&self) -> bool {
        let skipped_rows = self.skipped.iter().map(|skipped| skipped.rows);
        let layout_rows = self.layouts.iter().map(|layout| layout.rows);
        let sums = self.by_role.0.values().chain(self.unused_columns.0.values()).copied();
        let others = skipped_rows.chain(layout_rows).chain(sums).chain([self.rows_with_media]);

        are_plausible(&self.lengths)
            && are_plausible(&self.rejected)
            && others.map(u128::from).sum::<u128>() <= MAX_SUM
    }
}

fn are_plausible(lengths: &BTreeMap<u64, u64>) -> bool {
    if lengths.iter().any(|(&length, &rows)| rows == 0 || length > MAX_ROW_TOKENS) {
        return false;
    }
    let tokens = lengths.iter().map(|(&length, &rows)| u128::from(length.max(1)) * u128::from(rows));
    tokens.sum::<u128>() <= MAX_SUM
}
