//! What the index says of one run.

use std::collections::BTreeMap;

use jiff::Timestamp;
use opsheet_base::git::Commit;
use serde::{Deserialize, Serialize};

use crate::machine::Machine;

/// The newest format of the index's lines.
pub(super) const VERSION: u32 = 1;

/// A line of the index.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Run {
    version: u32,
    /// The name of its folder.
    pub id: String,
    /// When it started. This and `commit_time` are in RFC 3339 and UTC, so they sort as text.
    pub(crate) time: String,
    pub(crate) commit: Option<String>,
    pub(crate) commit_time: Option<String>,
    /// Orders the commits of one second.
    #[serde(default)]
    pub(crate) commit_rank: u32,
    pub(crate) subject: Option<String>,
    pub(crate) dirty: bool,
    pub(crate) machine: Machine,
    /// Those that were measured, by name.
    pub(crate) benchmarks: BTreeMap<String, Ran>,
    /// Why each of the others was given up.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub failed: BTreeMap<String, String>,
    /// Whether it was built in a temporary work tree. An interleaved run always was, even without this key.
    #[serde(default)]
    pub(crate) in_work_tree: bool,
    /// The run with which its repeats were interleaved.
    pub(crate) interleaved_with: Option<String>,
}

/// How one benchmark of a run was measured.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Ran {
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
        let shown = |time: Timestamp| time.strftime("%Y-%m-%dT%H:%M:%SZ").to_string();
        let mut run = Self {
            version: VERSION,
            time: shown(Timestamp::now()),
            commit: commit.map(|commit| commit.id.clone()),
            commit_time: commit.and_then(|commit| Timestamp::from_second(commit.time).ok()).map(shown),
            commit_rank: commit.map_or(0, |commit| commit.rank),
            subject: commit.map(|commit| commit.subject.clone()),
            dirty,
            machine: Machine::this(),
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
    pub(super) fn label(&self) -> String {
        self.short_commit()
            .map_or_else(|| self.id.clone(), |commit| commit + if self.dirty { "+" } else { "" })
    }

    /// Whether both were built at one path: the checkout's, or that of the temporary work trees.
    pub(crate) fn is_built_like(&self, other: &Self) -> bool {
        self.in_work_tree == other.in_work_tree
    }

    /// Whether both measured the same code in the same way, so that their repeats can be pooled.
    pub(super) fn is_like(&self, other: &Self) -> bool {
        let agrees = |(name, ran): (&String, &Ran)| {
            let way = |ran: &Ran| Ran { repeats: 0, ..ran.clone() };
            other.benchmarks.get(name).is_none_or(|its| way(its) == way(ran))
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
