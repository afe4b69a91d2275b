//! Where no step can be seen, because a benchmark was measured in another way from one commit on.

use std::collections::BTreeMap;

use serde::Serialize;

use super::Conditions;
use crate::timeline::Timeline;

/// Two commits of the main line that no series of a benchmark spans.
#[derive(Serialize)]
pub(super) struct Gap {
    pub(super) benchmark: String,
    pub(super) after: String,
    pub(super) commit: String,
}

/// The first and the last point that were measured under some conditions.
struct Span {
    conditions: Conditions,
    first: usize,
    last: usize,
}

pub(super) fn find(timeline: &Timeline) -> Vec<Gap> {
    let mut gaps = Vec::new();
    for (benchmark, spans) in spans(timeline) {
        let mut reached = spans[0].last;
        for span in &spans[1..] {
            if span.first > reached
                && let Some(old) = timeline.points[reached].commit()
                && let Some(new) = timeline.points[span.first].commit()
                && old != new
            {
                gaps.push(Gap {
                    benchmark: benchmark.clone(),
                    after: old.to_owned(),
                    commit: new.to_owned(),
                });
            }
            reached = reached.max(span.last);
        }
    }
    gaps
}

/// The spans of each benchmark on the main line, in the order of their first points.
fn spans(timeline: &Timeline) -> BTreeMap<&String, Vec<Span>> {
    let mut all = BTreeMap::<_, Vec<Span>>::new();
    for (position, point) in timeline.points.iter().enumerate().filter(|(_, point)| point.is_on_line) {
        for benchmark in point.samples.runs.iter().flat_map(|run| run.benchmarks.keys()) {
            let conditions = Conditions::of(timeline, position, benchmark, false);
            let spans = all.entry(benchmark).or_default();
            match spans.iter_mut().find(|span| span.conditions == conditions) {
                Some(span) => span.last = position,
                None => spans.push(Span { conditions, first: position, last: position }),
            }
        }
    }
    all
}
