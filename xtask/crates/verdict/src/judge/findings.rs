//! Grouping what the nodes meet, so that each finding appears once, with a count.

use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, BTreeSet};

use crate::{Finding, Outcome, Step, Verdict};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Kind {
    Refused,
    Unchecked,
    Ignored,
}

/// A finding, and where it belongs.
pub(super) struct Met {
    pub(super) kind: Kind,
    pub(super) finding: Finding,
    /// Whether it is one of an operator's known limits.
    pub(super) is_limit: bool,
    pub(super) is_shared: bool,
    /// Whether it says that no kernel takes the node.
    pub(super) lacks_kernel: bool,
}

/// A finding's kind, its operator, its reason, and for one that is sure, what the nodes have.
type Key = (Kind, String, String, Option<String>);

#[derive(Default)]
pub(super) struct Findings(BTreeMap<Key, Met>);

impl Met {
    pub(super) fn new(kind: Kind, finding: Finding) -> Self {
        Self { kind, finding, is_limit: false, is_shared: false, lacks_kernel: false }
    }

    /// The same where something else must hold too. Only a known limit is worth a doubt.
    pub(super) fn perhaps(self, depends_on: &str) -> Option<Self> {
        if self.is_limit { Some(self.doubted(Some(depends_on))) } else { None }
    }

    /// A refusal that depends on something is unchecked.
    pub(super) fn doubted(mut self, depends_on: Option<&str>) -> Self {
        if let (Kind::Refused, Some(depends_on)) = (self.kind, depends_on) {
            self.kind = Kind::Unchecked;
            self.finding.depends_on.insert(depends_on.to_owned());
        }
        self
    }

    fn key(&self) -> Key {
        let found = if self.kind == Kind::Unchecked { None } else { self.finding.found.clone() };
        (self.kind, self.finding.operator.clone(), self.finding.reason.clone(), found)
    }
}

impl Findings {
    /// Adds all that one node meets. Several checks may come to one finding, in which it counts once.
    pub(super) fn add_node(&mut self, operator: &str, step: &Step<'_>, all: Vec<Met>) {
        let mut seen = BTreeSet::new();
        for mut met in all {
            operator.clone_into(&mut met.finding.operator);
            met.finding.node = Some(step.name().to_owned());
            met.finding.count = seen.insert(met.key()).into();
            self.add(met);
        }
    }

    pub(super) fn add(&mut self, met: Met) {
        match self.0.entry(met.key()) {
            Entry::Vacant(entry) => _ = entry.insert(met),
            Entry::Occupied(entry) => {
                let first = &mut entry.into_mut().finding;
                first.count = first.count.saturating_add(met.finding.count);
                first.depends_on.extend(met.finding.depends_on);
            }
        }
    }

    pub(super) fn finish(self, verdict: &mut Verdict) {
        for Met { kind, finding, is_limit, is_shared, .. } in self.0.into_values() {
            if is_limit && is_shared {
                verdict.shared_limitations.insert(finding.reason.clone());
            } else if is_limit {
                verdict
                    .limitations
                    .entry(finding.operator.clone())
                    .or_default()
                    .insert(finding.reason.clone());
            }

            let (list, outcome) = match kind {
                Kind::Refused => (&mut verdict.refused, Outcome::Refused),
                Kind::Unchecked => (&mut verdict.unchecked, Outcome::Unsure),
                Kind::Ignored => (&mut verdict.ignored, Outcome::Unsure),
            };
            list.push(finding);
            verdict.outcome = verdict.outcome.max(outcome);
        }
    }
}
