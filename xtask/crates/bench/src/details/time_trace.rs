//! The templates and headers that took longest, from the file that clang's `-ftime-trace` writes.

use std::collections::BTreeMap;
use std::io::Read;

use serde::Deserialize;

use super::{Tally, names};
use crate::Line;
use crate::metric::Detail;

/// How many templates, and how many headers, are kept for a source.
const MAX_KEPT: usize = 10;

#[derive(Deserialize)]
struct Trace {
    #[serde(rename = "traceEvents")]
    events: Vec<Event>,
}

/// Times are in microseconds.
#[derive(Deserialize)]
struct Event {
    name: String,
    /// `X` has a duration. Since clang 19, a header has a `b` at its start and an `e` at its end instead.
    #[serde(rename = "ph")]
    kind: String,
    #[serde(default, rename = "ts")]
    start: u64,
    #[serde(default, rename = "dur")]
    duration: u64,
    #[serde(default)]
    args: Arguments,
}

#[derive(Default, Deserialize)]
struct Arguments {
    #[serde(default)]
    detail: String,
}

/// The start and the end of each event, by its name.
type Spans = BTreeMap<String, Vec<(u64, u64)>>;

/// `header_name` turns a path as clang saw it into one that is the same in every build.
pub(crate) fn lines(
    trace: impl Read,
    topic: &str,
    header_name: impl Fn(&str) -> String,
) -> serde_json::Result<Vec<Line>> {
    let Trace { events } = serde_json::from_reader(trace)?;

    let mut templates = Spans::new();
    let mut headers = Spans::new();
    let mut begun = Vec::new();
    for event in events {
        let span = (event.start, event.start.saturating_add(event.duration));
        match (&*event.name, &*event.kind) {
            ("InstantiateClass" | "InstantiateFunction", "X") => {
                templates.entry(names::generic(&event.args.detail)).or_default().push(span);
            }
            ("Source", "X") => headers.entry(header_name(&event.args.detail)).or_default().push(span),
            ("Source", "b") => begun.push(event),
            ("Source", "e") => {
                if let Some(opening) = begun.pop() {
                    headers
                        .entry(header_name(&opening.args.detail))
                        .or_default()
                        .push((opening.start, event.start));
                }
            }
            _ => {}
        }
    }

    let mut lines = tally(templates).lines(topic, Detail::Template, MAX_KEPT);
    lines.extend(tally(headers).lines(topic, Detail::Header, MAX_KEPT));
    Ok(lines)
}

/// An event within another of its name, as in a recursive template, adds a copy but no time.
fn tally(all: Spans) -> Tally {
    let mut tally = Tally::default();
    for (name, mut spans) in all {
        spans.sort_unstable();
        let mut covered = 0;
        for (start, end) in spans {
            tally.add(&name, end.saturating_sub(start.max(covered)));
            covered = covered.max(end);
        }
    }
    tally
}

#[cfg(test)]
mod tests {
    use super::lines;

    fn read(trace: &str) -> Vec<String> {
        let found = lines(trace.as_bytes(), "t", |path| path.replace("./", "")).unwrap();
        found.iter().map(|line| format!("{} {}", line.metric, line.value)).collect()
    }

    #[test]
    fn a_recursive_template_has_its_time_once() {
        let expected = [
            "t/@template/Tile::sum//wall-clock 0.002077",
            "t/@template/Tile::sum//copies 3",
            "t/@template/Tile//wall-clock 0.000065",
            "t/@header/heavy.h//wall-clock 0.003849",
        ];
        assert_eq!(read(include_str!("../../tests/bench/reports/clang16-time-trace.json")), expected);
    }

    #[test]
    fn a_header_may_have_an_event_at_each_end() {
        let trace = r#"{"traceEvents": [
            {"name": "Source", "ph": "b", "ts": 100, "args": {"detail": "./a.h"}}, {"name": "Source", "ph": "e", "ts": 600}
        ]}"#;
        assert_eq!(read(trace), ["t/@header/a.h//wall-clock 0.0005"]);
    }
}
