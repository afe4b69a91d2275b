//! Recognises the checks of a runtime's machinery, such as its compiler or its pool of threads, among the limitations.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::Kind;
use crate::draft::{Draft, Finding};

/// A check that is this many calls from every operator is about none of them.
const FAR_CALLS: usize = 6;
/// So is one that is this many away, if [`MANY_OPERATORS`] reach it.
const REMOTE_CALLS: usize = 4;
/// This is more than a family with one helper has, such as ONNX's ten reductions.
const MANY_OPERATORS: usize = 12;

/// How operators reach one check.
struct Reach {
    least_distance: usize,
    operators: FxHashSet<usize>,
}

impl Reach {
    fn is_of_machinery(&self) -> bool {
        self.least_distance >= if self.operators.len() >= MANY_OPERATORS { REMOTE_CALLS } else { FAR_CALLS }
    }
}

/// Makes invariants of those checks.
pub(crate) fn reclassify(drafts: &mut [Draft]) {
    let mut by_place = FxHashMap::default();
    for (position, draft) in drafts.iter().enumerate() {
        for finding in draft.findings.iter().filter(|finding| is_limitation(finding)) {
            let unreached = || Reach { least_distance: usize::MAX, operators: FxHashSet::default() };
            let reach = by_place.entry(place(finding)).or_insert_with(unreached);
            reach.least_distance = reach.least_distance.min(finding.distance);
            reach.operators.insert(position);
        }
    }

    for finding in drafts.iter_mut().flat_map(|draft| &mut draft.findings) {
        if is_limitation(finding) && by_place[&place(finding)].is_of_machinery() {
            finding.traced.message.kind = Kind::Invariant;
        }
    }
}

fn place(finding: &Finding) -> (String, usize) {
    (finding.traced.message.file.clone(), finding.traced.message.line)
}

fn is_limitation(finding: &Finding) -> bool {
    finding.traced.message.kind == Kind::Limitation
}
