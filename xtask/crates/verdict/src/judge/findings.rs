//! Groups the findings of all nodes, so that each appears once, with a count.

use std::collections::btree_map;
use std::collections::{BTreeMap, BTreeSet};

use crate::{Finding, Outcome, Step, Verdict};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Kind {
    Refused,
    Unchecked,
    Ignored,
}

/// A finding, with what decides where the verdict lists it.
pub(super) struct Entry {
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
pub(super) struct Findings(BTreeMap<Key, Entry>);

impl Entry {
    pub(super) fn new(kind: Kind, finding: Finding) -> Self {
        Self { kind, finding, is_limit: false, is_shared: false, lacks_kernel: false }
    }

    /// Makes the finding depend on something unknown. Returns `None` unless it is a known limit, since nothing else
    /// is worth reporting as a doubt.
    pub(super) fn conditional_on(self, depends_on: &str) -> Option<Self> {
        if self.is_limit { Some(self.with_doubt(Some(depends_on))) } else { None }
    }

    /// A refusal that depends on something is unchecked.
    pub(super) fn with_doubt(mut self, depends_on: Option<&str>) -> Self {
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
    /// Adds the findings of one node. Several checks may give the same finding, in which the node counts once.
    pub(super) fn add_node(&mut self, operator: &str, step: &Step<'_>, entries: Vec<Entry>) {
        let mut seen = BTreeSet::new();
        for mut entry in entries {
            operator.clone_into(&mut entry.finding.operator);
            entry.finding.node = Some(step.name().to_owned());
            entry.finding.count = seen.insert(entry.key()).into();
            self.add(entry);
        }
    }

    pub(super) fn add(&mut self, entry: Entry) {
        match self.0.entry(entry.key()) {
            btree_map::Entry::Vacant(slot) => _ = slot.insert(entry),
            btree_map::Entry::Occupied(slot) => {
                let first = &mut slot.into_mut().finding;
                first.count = first.count.saturating_add(entry.finding.count);
                first.depends_on.extend(entry.finding.depends_on);
            }
        }
    }

    pub(super) fn finish(self, verdict: &mut Verdict) {
        for Entry { kind, finding, is_limit, is_shared, .. } in self.0.into_values() {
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
