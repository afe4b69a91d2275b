//! What a runtime's source says of one model. Its serialized form is an entry of `against` in the JSON of `inspect`.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use opsheet_ops::internal::SourcePlace;
use serde::Serialize;

/// One runtime's answer. Operators are named as in the model's counts.
#[derive(Debug, Default, Serialize)]
pub struct Verdict {
    /// The runtime's name.
    pub runtime: String,
    /// The name and version of the source that was read.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub release: Option<String>,
    /// `accepted`, `unsure`, `partial` or `refused`.
    #[serde(rename = "verdict")]
    pub outcome: Outcome,
    /// For a provider: the number of `nodes`, those of them `on_cpu`, and the number of `partitions`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fallback: Option<Fallback>,
    /// The findings that refuse the model, or that make a provider leave nodes to the CPU.
    pub refused: Vec<Finding>,
    /// The findings that the file can't decide.
    pub unchecked: Vec<Finding>,
    /// The findings about attributes and inputs that the model sets and the runtime ignores.
    pub ignored: Vec<Finding>,
    /// The operators that the runtime lacks or has only a stub for.
    pub missing: BTreeSet<String>,
    /// The missing operators that have a stub.
    pub stubs: BTreeSet<String>,
    /// For each operator outside its range: the model's `opset` and those `supported`.
    pub outside_opsets: BTreeMap<String, Outside>,
    /// The Cargo features that each operator needs.
    pub features: BTreeMap<String, BTreeSet<String>>,
    /// Each operator's limitations that the model doesn't rule out.
    pub limitations: BTreeMap<String, BTreeSet<String>>,
    /// The same for limitations that many operators share.
    pub shared_limitations: BTreeSet<String>,
    /// Caveats about the verdict itself.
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
    /// The nodes' operator.
    pub operator: String,
    /// The first node's name, or else that of its first output. It is `null` for formats other than ONNX.
    pub node: Option<String>,
    /// The number of nodes.
    pub count: u64,
    /// The limit that they meet.
    pub reason: String,
    /// What the nodes have.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub found: Option<String>,
    /// What the runtime accepts instead, unless the reason says so.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub accepted: Option<String>,
    /// What would decide an unchecked limit.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub depends_on: BTreeSet<String>,
    /// What you can do about it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub remedy: Option<String>,
    /// Where the runtime's source has it.
    #[serde(flatten)]
    pub place: Option<SourcePlace>,
}

/// An operator's opsets, where they don't include the model's.
#[derive(Debug, Serialize)]
pub struct Outside {
    /// The model's opset.
    pub opset: u64,
    /// The runtime's opsets, such as `7-12` or `13+`.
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
