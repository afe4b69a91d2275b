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
const MAX_SHARDS: u32 = 1_000_000;

/// Part `index` of `count`, counted from 0.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Shard {
    index: u32,
    count: u32,
}

/// A shard's result.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Partial {
    version: u32,
    shard: Shard,
    /// Digests of what all shards must share, by the name that errors give it.
    inputs: BTreeMap<String, String>,
    tally: Tally,
}

impl FromStr for Shard {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let shard = text
            .split_once('/')
            .and_then(|(index, count)| Some(Self { index: index.parse().ok()?, count: count.parse().ok()? }));
        shard
            .filter(|shard| shard.is_valid())
            .ok_or_else(|| format!("write I/N, with I from 0 to N - 1 and N at most {MAX_SHARDS}"))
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

impl Partial {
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
        let (mut seen, mut tally, mut first) = (BTreeMap::new(), Tally::default(), None);
        let mut columns = Columns::default();
        for file in files {
            let Self { shard, inputs, tally: own, .. } = Self::read(file)?;
            let (first_file, count, shared) =
                &*first.get_or_insert_with(|| (file.display(), shard.count, inputs.clone()));
            let differing =
                shared.keys().chain(inputs.keys()).find(|name| shared.get(*name) != inputs.get(*name));
            if let Some(name) =
                differing.map(String::as_str).or((shard.count != *count).then_some("number of shards"))
            {
                let cause = format!("this shard differs from {first_file} in its {name}");
                return Err(Error::new(cause)
                    .in_file(file)
                    .help("measure every shard with the same command"));
            }
            if let Some(other) = seen.insert(shard.index, file) {
                return Err(Error::new(format_args!(
                    "shard {}/{count} appears twice: here and in {}",
                    shard.index,
                    other.display()
                ))
                .in_file(file));
            }
            columns = Columns::new(&own.unchecked).map_err(|error| error.in_file(file))?;
            tally.join(own);
        }
        let count = first.map_or(1, |(_, count, _)| count);
        let missing: Vec<_> = (0..count)
            .filter(|index| !seen.contains_key(index))
            .map(|index| format!("{index}/{count}"))
            .collect();
        if missing.is_empty() {
            return columns.check_used(&tally.layouts).map(|()| tally);
        }
        let more = if missing.len() > 10 { ", ..." } else { "" };
        Err(Error::new(format_args!(
            "{} missing: {}{more}",
            text::count(missing.len(), "shard"),
            missing[..missing.len().min(10)].join(", ")
        )))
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

impl Tally {
    /// Whether the sums of as many such tallies as there can be shards fit their types.
    fn is_plausible(&self) -> bool {
        const MAX: u128 = 1 << 44;
        let others = self
            .skipped
            .iter()
            .map(|skipped| skipped.rows)
            .chain(self.layouts.iter().map(|layout| layout.rows));
        let are_sound = |lengths: &BTreeMap<u64, u64>| {
            let tokens = lengths.iter().map(|(&length, &rows)| u128::from(length.max(1)) * u128::from(rows));
            lengths.iter().all(|(&length, &rows)| rows > 0 && length < 1 << 32) && tokens.sum::<u128>() < MAX
        };
        let sums = self.by_role.0.values().chain(self.unused_columns.0.values()).copied();

        are_sound(&self.lengths)
            && are_sound(&self.rejected)
            && others.chain(sums).chain([self.rows_with_media]).map(u128::from).sum::<u128>() < MAX
    }
}
