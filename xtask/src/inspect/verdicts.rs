//! Rendering verdicts for a terminal and for an HTML page.

use std::collections::BTreeMap;
use std::fmt::Write;

use opsheet_base::text::{count, printable};
use opsheet_models::Graph;
use opsheet_site::{Tone, verdicts as html};
use opsheet_verdict::{Fallback, Finding, Outcome, Verdict};

use super::text::{Page, wrapped};

pub(super) fn render(graph: &Graph, verdicts: &[Verdict]) -> String {
    let mut page = Page::default();
    if verdicts.len() > 1 {
        page.columns(&side_by_side(graph, verdicts));
    }
    for verdict in verdicts {
        add_verdict(&mut page, verdict, verdicts);
    }
    page.text
}

/// Converts a verdict to the data for an HTML page.
pub(super) fn answer(verdict: &Verdict) -> html::Answer {
    let lists = [
        (refusal(verdict), Tone::Bad, &verdict.refused),
        ("ignored", Tone::Warn, &verdict.ignored),
        ("unchecked", Tone::Warn, &merged(&verdict.unchecked)),
    ];
    let mut findings = Vec::new();
    for (word, tone, list) in lists {
        for finding in list {
            let Finding { operator, reason, .. } = finding.clone();
            findings.push(html::Finding { word, tone, operator, reason, details: details(finding) });
        }
    }

    let mut remarks = Vec::from_iter(verdict.fallback.map(placement));
    if verdict.outcome == Outcome::Accepted {
        remarks.push("No known limit applies.".to_owned());
    }
    remarks.extend(verdict.notes.iter().map(|note| format!("Note: {note}.")));

    let tone = match verdict.outcome {
        Outcome::Accepted => Tone::Good,
        Outcome::Unsure | Outcome::Partial => Tone::Warn,
        Outcome::Refused => Tone::Bad,
    };
    html::Answer { runtime: name(verdict), word: verdict.outcome.to_string(), tone, remarks, findings }
}

/// The runtime, with its release.
fn name(verdict: &Verdict) -> String {
    match &verdict.release {
        Some(release) if release.starts_with(&verdict.runtime) => release.clone(),
        Some(release) if release.starts_with("Version ") => release.replacen("Version", &verdict.runtime, 1),
        _ => verdict.runtime.clone(),
    }
}

fn refusal(verdict: &Verdict) -> &'static str {
    if verdict.fallback.is_some() { "falls back" } else { "refused" }
}

/// A column for each runtime, and a row for each operator that some runtime doesn't accept.
fn side_by_side(graph: &Graph, verdicts: &[Verdict]) -> Vec<Vec<String>> {
    let row = |label: &str, cells: Vec<String>| [vec![label.to_owned()], cells].concat();
    let mut rows = vec![
        row("", verdicts.iter().map(|verdict| verdict.runtime.clone()).collect()),
        row("Verdict", verdicts.iter().map(|verdict| verdict.outcome.to_string()).collect()),
    ];

    let outcomes: Vec<_> = verdicts.iter().map(Verdict::outcomes).collect();
    for name in graph.operators().into_keys() {
        let operator_outcomes: Vec<_> = outcomes.iter().map(|outcomes| outcomes.get(name.as_str())).collect();
        if operator_outcomes.iter().any(Option::is_some) {
            let cells = verdicts
                .iter()
                .zip(operator_outcomes)
                .map(|(verdict, outcome)| cell(verdict, &name, outcome));
            rows.push(row(&name, cells.collect()));
        }
    }
    rows
}

fn cell(verdict: &Verdict, operator: &str, outcome: Option<&Outcome>) -> String {
    if verdict.stubs.contains(operator) {
        return "stub".into();
    }
    if verdict.missing.contains(operator) {
        return "missing".into();
    }

    match (verdict.outside_opsets.get(operator), outcome) {
        (Some(outside), _) => format!("opsets {}", outside.supported),
        (None, None) => "yes".into(),
        (None, Some(outcome)) => outcome.to_string(),
    }
}

fn add_verdict(page: &mut Page, verdict: &Verdict, all_verdicts: &[Verdict]) {
    let meaning = if verdict.outcome == Outcome::Accepted { " (no known limit applies)" } else { "" };

    let _ = writeln!(page.text, "\n  Against {}: {}{meaning}", printable(&name(verdict)), verdict.outcome);

    page.row("placement", verdict.fallback.map(placement));

    let missing =
        verdict.refused.iter().filter(|finding| verdict.missing.contains(&finding.operator)).map(|finding| {
            let stub = if verdict.stubs.contains(&finding.operator) { " (only a stub)" } else { "" };
            format!("{} ×{}{stub}", finding.operator, finding.count)
        });
    page.row("missing", wrapped(missing));

    let refused = verdict.refused.iter().filter(|finding| !verdict.missing.contains(&finding.operator));
    for finding in refused {
        page.row(refusal(verdict), lines(finding));
    }

    for finding in &verdict.ignored {
        page.row("ignored", lines(finding));
    }
    for finding in merged(&verdict.unchecked) {
        page.row("unchecked", lines(&finding));
    }
    page.row("note", verdict.notes.iter().cloned());

    if verdict.outcome == Outcome::Refused {
        page.row("elsewhere", elsewhere(all_verdicts));
    }
}

fn placement(Fallback { nodes, on_cpu, partitions }: Fallback) -> String {
    format!(
        "{} of {} in {}, and {on_cpu} on the CPU",
        nodes - on_cpu,
        count(nodes, "node"),
        count(partitions, "partition")
    )
}

/// Merges the findings of different operators that have the same reason and place.
fn merged(findings: &[Finding]) -> Vec<Finding> {
    let mut merged: Vec<Finding> = Vec::new();
    let mut positions = BTreeMap::new();
    for finding in findings {
        let reason = finding.reason.replace(&finding.operator, "{operator}");
        let position = *positions.entry((reason.clone(), &finding.place)).or_insert(merged.len());
        match merged.get_mut(position) {
            Some(first) => {
                first.reason = reason;
                let _ = write!(first.operator, ", {}", finding.operator);
                first.count = first.count.saturating_add(finding.count);
                first.depends_on.extend(finding.depends_on.iter().cloned());
            }
            None => merged.push(finding.clone()),
        }
    }
    merged
}

fn lines(finding: &Finding) -> Vec<String> {
    let mut lines = vec![format!("{}: {}", finding.operator, finding.reason)];
    lines.extend(details(finding).iter().map(|line| format!("  {line}")));
    lines
}

fn details(finding: &Finding) -> Vec<String> {
    let mut nodes = match (&finding.node, finding.count) {
        (Some(node), 1) => format!("node: {node}"),
        (Some(node), count) => format!("nodes: {node} and {} more", count - 1),
        (None, count) => format!("count: {count}"),
    };

    if let Some(found) = &finding.found {
        let _ = write!(nodes, ", where {found}");
    }

    let mut details = vec![nodes];
    details.extend(finding.accepted.iter().map(|accepted| format!("accepted: {accepted}")));
    for topic in &finding.depends_on {
        details.push(format!("depends on: {topic}"));
    }

    if let Some(remedy) = &finding.remedy {
        details.push(format!("remedy: {remedy}"));
    }
    if let Some(place) = &finding.place {
        details.push(format!("source: {}:{}", place.file, place.line));
    }
    details
}

/// Names the other runtimes that accept a refused model.
fn elsewhere(all_verdicts: &[Verdict]) -> Vec<String> {
    if all_verdicts.len() == 1 {
        return vec!["`--against all` shows which runtimes accept it".into()];
    }

    let mut lines = Vec::new();
    for (outcome, words) in [(Outcome::Accepted, "accepted by"), (Outcome::Unsure, "may run on")] {
        let names: Vec<_> = all_verdicts
            .iter()
            .filter(|other| other.outcome == outcome)
            .map(|other| other.runtime.as_str())
            .collect();
        if !names.is_empty() {
            lines.push(format!("{words} {}", names.join(", ")));
        }
    }
    lines
}
