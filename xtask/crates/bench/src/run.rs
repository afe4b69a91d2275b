//! What the index says of one run.

use std::collections::BTreeMap;

use jiff::Timestamp;
use opsheet_base::git::Commit;
use serde::{Deserialize, Serialize};

use crate::machine::Machine;

/// The newest format of the index's lines.
pub(crate) const VERSION: u32 = 1;

/// A line of the index.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Run {
    /// The format of this line.
    version: u32,
    /// The name of the run's folder.
    pub id: String,
    /// When the run started, in UTC.
    ///
    /// This and `commit_time` are in RFC 3339, so they sort as text.
    pub(crate) time: String,
    /// The commit's hash, or `null` outside a repository.
    pub(crate) commit: Option<String>,
    /// The commit's time.
    pub(crate) commit_time: Option<String>,
    /// How many of the commit's ancestors are no older than it. This orders commits made in the same second.
    #[serde(default)]
    pub(crate) commit_rank: u32,
    /// The commit's subject.
    pub(crate) subject: Option<String>,
    /// Whether there were uncommitted changes outside the results.
    pub(crate) dirty: bool,
    /// `os`, `arch`, `cpu`, `cores` and `memory_gib`. No host name is kept.
    pub(crate) machine: Machine,
    /// For each benchmark: `repeats`, `compiler`, `options` and, in a temporary work tree, `workload`. That is a
    /// digest of its table and of the other files in the folder of `bench.toml`.
    pub(crate) benchmarks: BTreeMap<String, BenchmarkRecord>,
    /// The cause of each benchmark's failure.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub failed: BTreeMap<String, String>,
    /// Whether the run was built in a temporary work tree.
    ///
    /// An interleaved run always was, even without this key.
    #[serde(default)]
    pub(crate) in_work_tree: bool,
    /// The `id` of the run that this one was interleaved with.
    pub(crate) interleaved_with: Option<String>,
}

/// How one benchmark of a run was measured.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct BenchmarkRecord {
    pub(crate) repeats: usize,
    pub(crate) compiler: Option<String>,
    /// Those of `phases`, `ir` and `cachegrind` that were on.
    pub(crate) options: Vec<String>,
    /// In a temporary work tree, a digest of its table and of the other files in the benchmark folder.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) workload: Option<String>,
}

impl Run {
    pub(crate) fn new(commit: Option<&Commit>, dirty: bool) -> Self {
        let format_time = |time: Timestamp| time.strftime("%Y-%m-%dT%H:%M:%SZ").to_string();
        let mut run = Self {
            version: VERSION,
            time: format_time(Timestamp::now()),
            commit: commit.map(|commit| commit.id.clone()),
            commit_time: commit.and_then(|commit| Timestamp::from_second(commit.time).ok()).map(format_time),
            commit_rank: commit.map_or(0, |commit| commit.rank),
            subject: commit.map(|commit| commit.subject.clone()),
            dirty,
            machine: Machine::current(),
            ..Self::default()
        };

        run.id = run.time.replace(['-', ':'], "");
        if let Some(commit) = run.short_commit() {
            run.id = format!("{}-{commit}", run.id);
        }
        run
    }

    /// Whether a benchmark came to its end, so that the run is in the index.
    pub fn is_recorded(&self) -> bool {
        !self.benchmarks.is_empty()
    }

    fn short_commit(&self) -> Option<String> {
        self.commit.as_deref().map(short)
    }

    /// Its commit, with `+` for uncommitted changes, or else its id.
    pub(crate) fn label(&self) -> String {
        match self.short_commit() {
            Some(commit) if self.dirty => commit + "+",
            Some(commit) => commit,
            None => self.id.clone(),
        }
    }

    /// Whether both were built at one path: the checkout's, or that of the temporary work trees.
    pub(crate) fn is_built_like(&self, other: &Self) -> bool {
        self.in_work_tree == other.in_work_tree
    }

    pub(crate) fn is_of_earlier_commit_than(&self, other: &Self) -> bool {
        self.commit_time.is_some()
            && (&self.commit_time, self.commit_rank) < (&other.commit_time, other.commit_rank)
    }

    /// Whether both measured the same code in the same way, so that their repeats can be pooled.
    pub(crate) fn is_like(&self, other: &Self) -> bool {
        let agrees = |(name, record): (&String, &BenchmarkRecord)| {
            let without_repeats = |record: &BenchmarkRecord| BenchmarkRecord { repeats: 0, ..record.clone() };
            other
                .benchmarks
                .get(name)
                .is_none_or(|other_record| without_repeats(other_record) == without_repeats(record))
        };
        self.commit.is_some()
            && !(self.dirty || other.dirty)
            && (&self.commit, &self.machine) == (&other.commit, &other.machine)
            && self.is_built_like(other)
            && self.benchmarks.iter().all(agrees)
    }
}

/// The start of a commit's hash.
pub(crate) fn short(commit: &str) -> String {
    commit.chars().take(7).collect()
}
