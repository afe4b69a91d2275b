//! What a runtime's source says of one model. Its serialized form is an entry of `against` in the JSON of `inspect`.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use opsheet_ops::internal::SourcePlace;
use serde::Serialize;

/// One runtime's answer. Operators are named as in the model's counts.
#[derive(Debug, Default, Serialize)]
pub struct Verdict {
    /// Its name.
    pub runtime: String,
    /// The name and version of the source that was read.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub release: Option<String>,
    /// The answer in a word.
    #[serde(rename = "verdict")]
    pub outcome: Outcome,
    /// How a provider shares the graph with the CPU.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fallback: Option<Fallback>,
    /// Why it refuses the model, or why a provider leaves some nodes to the CPU.
    pub refused: Vec<Finding>,
    /// The limits that the file can't decide.
    pub unchecked: Vec<Finding>,
    /// The attributes and inputs that the model sets, and the runtime doesn't use.
    pub ignored: Vec<Finding>,
    /// The operators that it lacks or only stubs.
    pub missing: BTreeSet<String>,
    /// Those that it only stubs.
    pub stubs: BTreeSet<String>,
    /// Those that it has only for other opsets.
    pub outside_opsets: BTreeMap<String, Outside>,
    /// The Cargo features that each needs.
    pub features: BTreeMap<String, BTreeSet<String>>,
    /// The limitations of each that the model doesn't rule out.
    pub limitations: BTreeMap<String, BTreeSet<String>>,
    /// The same for those that many of its operators have.
    pub shared_limitations: BTreeSet<String>,
    /// What limits the verdict itself.
    pub notes: Vec<String>,
}

/// The answers, from the best to the worst.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Outcome {
    /// No known limit applies.
    #[default]
    Accepted,
    /// Something is unchecked or ignored.
    Unsure,
    /// A provider leaves some nodes to the CPU.
    Partial,
    /// It won't run.
    Refused,
}

/// How a provider shares a graph with the CPU, if it takes the nodes that are only in doubt.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
pub struct Fallback {
    /// The nodes that are left when the model has been loaded.
    pub nodes: usize,
    /// Those of them that fall back.
    pub on_cpu: usize,
    /// The parts of the main graph that the provider runs.
    pub partitions: usize,
}

/// One limit, and the nodes that meet it in the same way.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize)]
pub struct Finding {
    /// Their operator.
    pub operator: String,
    /// The first one's name, or else that of its first output. Only ONNX's nodes have one.
    pub node: Option<String>,
    /// How many they are.
    pub count: u64,
    /// The limit.
    pub reason: String,
    /// What they have.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub found: Option<String>,
    /// What the runtime takes instead, unless the reason says it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub accepted: Option<String>,
    /// What would decide it.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub depends_on: BTreeSet<String>,
    /// What a user can do.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub remedy: Option<String>,
    /// Where the runtime's source has it.
    #[serde(flatten)]
    pub place: Option<SourcePlace>,
}

/// An operator's opsets, where they don't include the model's.
#[derive(Debug, Serialize)]
pub struct Outside {
    /// The model's.
    pub opset: u64,
    /// As in `7-12` or `13+`.
    pub supported: String,
}

impl Verdict {
    /// Sorts the runtimes that do best first.
    pub fn rank(&self) -> impl Ord + use<> {
        (self.outcome, self.refused.len(), self.ignored.len(), self.unchecked.len())
    }

    /// What holds for the nodes of each operator that isn't simply accepted.
    pub fn outcomes(&self) -> BTreeMap<&str, Outcome> {
        let unsure = self.unchecked.iter().chain(&self.ignored).map(|finding| (finding, Outcome::Unsure));
        let refused = self.refused.iter().map(|finding| (finding, Outcome::Refused));

        // Of two entries for one operator, the later counts.
        unsure.chain(refused).map(|(finding, outcome)| (finding.operator.as_str(), outcome)).collect()
    }
}

impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Accepted => "accepted",
            Self::Unsure => "unsure",
            Self::Partial => "partial",
            Self::Refused => "refused",
        })
    }
}
