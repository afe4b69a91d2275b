//! Recognises the checks of a runtime's machinery, such as its compiler or its pool of threads, among the limitations.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::Kind;
use crate::draft::{Draft, Finding};

/// A check that many operators reach from this many calls away is about none of them.
const FAR_CALLS: usize = 5;
/// The same for a check that is a limitation only by default.
const NEAR_CALLS: usize = 3;
/// This is more than a family with one helper has, such as ONNX's ten reductions.
const MANY_OPERATORS: usize = 12;

/// How operators reach one check.
struct Reach {
    least_distance: usize,
    operators: FxHashSet<usize>,
    /// Whether more than the default makes it a limitation.
    is_stated: bool,
}

impl Reach {
    fn is_of_machinery(&self) -> bool {
        let has_many = self.operators.len() >= MANY_OPERATORS;
        let is_far = self.least_distance >= FAR_CALLS;
        if self.is_stated {
            has_many && is_far
        } else {
            is_far || has_many && self.least_distance >= NEAR_CALLS
        }
    }
}

/// Makes invariants of those checks.
pub(crate) fn reclassify(drafts: &mut [Draft]) {
    let mut by_place = FxHashMap::default();
    for (position, draft) in drafts.iter().enumerate() {
        for finding in draft.findings.iter().filter(|finding| is_limitation(finding)) {
            let unreached =
                || Reach { least_distance: usize::MAX, operators: FxHashSet::default(), is_stated: false };
            let reach = by_place.entry(place(finding)).or_insert_with(unreached);
            reach.least_distance = reach.least_distance.min(finding.distance);
            reach.operators.insert(position);
            reach.is_stated |= !finding.is_limit_by_default;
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
