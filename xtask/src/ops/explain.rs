//! Printing `ops explain`. With several matrices, each operator says which it is in.

use anyhow::Result;
use opsheet_ops::Operator;
use opsheet_ops::internal::{Explanation, Traced};
use opsheet_project::matrices::{Named, with_matrix};

use crate::console;

pub(super) fn json(results: &[Named<Vec<Explanation>>]) -> Result<String> {
    if let [only] = results {
        return console::json(&only.value);
    }
    let mut explanations = Vec::new();
    for Named { name, value } in results {
        for explanation in value {
            explanations.push(with_matrix(serde_json::to_value(explanation)?, name));
        }
    }
    console::json(&explanations)
}

pub(super) fn text(results: &[Named<Vec<Explanation>>]) -> String {
    let mut blocks = Vec::new();
    for Named { name, value } in results {
        for Explanation { operator, messages, .. } in value {
            let mut lines = header(operator);
            if results.len() > 1 {
                lines.insert(1, format!("  matrix: {name}"));
            }
            if messages.is_empty() {
                lines.push("  Its code reaches no message.".to_owned());
            }
            blocks.push(console::lines_of(lines));
            blocks.extend(messages.iter().map(|traced| console::lines_of(message(traced))));
        }
    }
    blocks.join("\n")
}

fn header(operator: &Operator) -> Vec<String> {
    let domain = operator.domain.as_ref().map(|domain| format!(" ({domain})")).unwrap_or_default();
    let mut lines = vec![format!("{}{domain}: {}", operator.name, operator.status)];
    if let (Some(file), Some(line)) = (&operator.file, operator.line) {
        lines.push(format!("  registered at {file}:{line}"));
    }

    lines.extend(operator.standard_name.iter().map(|name| format!("  standard name: {name}")));
    lines.extend(operator.opsets.iter().map(|range| format!("  opsets: {range}")));
    lines.extend(operator.types.iter().map(|types| format!("  types: {}", types.join(", "))));
    lines.extend(operator.platform.iter().map(|platform| format!("  platform: {platform}")));
    lines.extend(operator.features.iter().map(|feature| format!("  feature: {feature}")));
    lines.extend(operator.notes.iter().map(|note| format!("  note: {note}")));
    if operator.incomplete {
        lines.push("  incomplete: not all of its code could be read".to_owned());
    }
    lines
}

fn message(Traced { message, shared, when, path, .. }: &Traced) -> Vec<String> {
    let shared = if *shared { ", shared" } else { "" };
    let mut lines = vec![
        format!("{}{shared}: {message}", message.kind),
        format!("    at {}:{}", message.file, message.line),
    ];
    if message.text != message.sentence {
        lines.push(format!("  says {}", message.text));
    }

    lines.extend(when.iter().map(|condition| format!("  when {condition}")));
    for (position, call) in path.iter().enumerate() {
        let word = if position == 0 { "from" } else { "to" };
        lines.push(format!("{word:>6} {} ({}:{})", call.function, call.file, call.line));
    }
    lines
}
