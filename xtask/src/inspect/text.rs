//! Rendering a model's report for a terminal. All text passes through `row` or `columns`, which escape it.

use std::fmt::Write;

use indicatif::{HumanBytes, HumanCount};
use opsheet_base::text::{columns, count, printable};
use opsheet_models::{Graph, Port, Report};
use opsheet_verdict::{ListedNode, ListedValue};

/// Longer lists and lines are shortened, unless `--tensors` is given.
const MAX_ITEMS: usize = 12;
const MAX_CHARACTERS: usize = 100;
const LINE_WIDTH: usize = 96;
const WIDEST_COLUMN: usize = 48;

#[derive(Default)]
pub(super) struct Page {
    pub(super) text: String,
    show_all: bool,
}

pub(super) fn render(report: &Report, nodes: &[ListedNode<'_>], show_all: bool) -> String {
    let mut page = Page { text: String::new(), show_all };
    page.identity(report);
    page.contents(report);
    if let Some(graph) = &report.graph {
        page.graph(graph);
    }

    page.shortened_row("metadata", report.metadata.iter().map(|(key, value)| format!("{key} = {value}")));
    page.row("globals", wrapped(report.globals.iter().flatten().cloned()));
    page.row("warning", report.warnings.iter().cloned());
    if show_all {
        let rows = report
            .tensor_list
            .iter()
            .map(|tensor| vec![tensor.dtype.clone(), format!("{:?}", tensor.shape), tensor.name.clone()]);
        page.columns(&rows.collect::<Vec<_>>());
    }

    let rows = nodes.iter().map(|node| {
        vec![
            node.name.to_owned(),
            node.operator.clone(),
            format!("{} → {}", values(&node.inputs), values(&node.outputs)),
        ]
    });

    page.columns(&rows.collect::<Vec<_>>());
    page.text
}

impl Page {
    /// What kind of model it is.
    fn identity(&mut self, report: &Report) {
        self.row("tags", report.evidence.iter().map(|(tag, evidence)| format!("{tag} ({evidence})")));
        if report.tags.is_empty() {
            let line = match &report.seems {
                Some(guess) => format!("none; it seems to be {guess}"),
                None => "none".to_owned(),
            };
            self.row("tags", [line]);
        }

        if let Some(lora) = &report.lora {
            let rank = match (lora.rank, lora.ranks.first(), lora.ranks.last()) {
                (Some(rank), Some(low), Some(high)) if low < high => {
                    format!("rank {rank} (from {low} to {high})")
                }
                (Some(rank), ..) => format!("rank {rank}"),
                _ => "full rank".into(),
            };
            let base = base_model(lora.base_model.as_deref());
            self.row(
                "adapter",
                [format!("{} in the {} layout, {rank}, {base}", lora.algorithm, lora.layout)],
            );
        }

        if let Some(inversion) = &report.inversion {
            let token = match &inversion.token {
                Some(token) => format!("token `{token}`"),
                None => "no token but the file's name".to_owned(),
            };
            let vectors = count(inversion.vectors, "vector");
            let widths = inversion.widths.iter().map(u64::to_string).collect::<Vec<_>>().join(" and ");
            let base = base_model(inversion.base_model);
            self.row("inversion", [format!("{token}, {vectors} of width {widths}, {base}")]);
        }
    }

    /// Its files and tensors.
    fn contents(&mut self, report: &Report) {
        self.row("size", [HumanBytes(report.size).to_string()]);
        self.shortened_row("files", report.files.iter().cloned());

        if report.tensors > 0 || report.format.is_some() {
            let unit = match &report.quantization {
                Some(quantization) if !quantization.counts_weights => "stored element",
                _ => "parameter",
            };
            let plural = if report.parameters == 1 { "" } else { "s" };
            let tensors = HumanCount(report.tensors as u64);
            let parameters = HumanCount(report.parameters);
            self.row("tensors", [format!("{tensors}, with {parameters} {unit}{plural}")]);
        }

        if let Some(quantization) = &report.quantization {
            self.row("quantised", wrapped(quantization.schemes.iter().cloned()));
        }

        let mut dtypes: Vec<_> = report.dtypes.iter().collect();
        dtypes.sort_by_key(|(_, share)| std::cmp::Reverse(share.parameters));
        let shares =
            dtypes.iter().map(|(dtype, share)| format!("{dtype} ({})", HumanCount(share.parameters)));
        self.row("data types", wrapped(shares));
    }

    fn graph(&mut self, graph: &Graph) {
        self.row(
            "opsets",
            wrapped(graph.opsets.iter().map(|(domain, version)| format!("{domain} {version}"))),
        );
        self.shortened_row("inputs", graph.inputs.iter().map(port));
        self.shortened_row("outputs", graph.outputs.iter().map(port));

        let mut operators: Vec<_> = graph.operators().into_iter().collect();
        operators.sort_by_key(|&(_, times)| std::cmp::Reverse(times));
        let mut lines = wrapped(operators.iter().map(|(name, times)| format!("{name} ×{times}")));
        if graph.is_approximate {
            lines.push("(approximate: read from the model's source text)".into());
        }

        self.row("operators", lines);
        self.shortened_row("functions", graph.functions.iter().cloned());
    }

    /// Writes lines with a label before the first. Without lines, it writes nothing.
    pub(super) fn row(&mut self, label: &str, lines: impl IntoIterator<Item = String>) {
        for (number, line) in lines.into_iter().enumerate() {
            let _ =
                writeln!(self.text, "  {:<12} {}", if number == 0 { label } else { "" }, printable(&line));
        }
    }

    /// Like [`Self::row`], but shortens a long list and long lines.
    fn shortened_row(&mut self, label: &str, lines: impl ExactSizeIterator<Item = String>) {
        if self.show_all {
            return self.row(label, lines);
        }
        let hidden = lines.len().saturating_sub(MAX_ITEMS);
        let mut shown: Vec<_> = lines.take(MAX_ITEMS).map(shortened).collect();
        if hidden > 0 {
            shown.push(format!("and {hidden} more; `--tensors` shows them"));
        }
        self.row(label, shown);
    }

    pub(super) fn columns(&mut self, rows: &[Vec<String>]) {
        if !rows.is_empty() {
            self.text.push('\n');
        }
        for line in columns(rows, WIDEST_COLUMN) {
            let _ = writeln!(self.text, "  {line}");
        }
    }
}

fn base_model(name: Option<&str>) -> String {
    match name {
        Some(name) => format!("likely for {name}"),
        None => "base model unknown".to_owned(),
    }
}

fn shortened(line: String) -> String {
    match line.char_indices().nth(MAX_CHARACTERS) {
        Some((end, _)) => format!("{}…", &line[..end]),
        None => line,
    }
}

/// Formats types and shapes, as in `float32[1, ?], const int64[2]`.
fn values(values: &[ListedValue<'_>]) -> String {
    let mut texts = Vec::new();
    for value in values {
        let constant = if value.constant { "const " } else { "" };
        let dtype = value.dtype.unwrap_or("?");
        let shape = value.shape.map(inferred_shape).unwrap_or_default();
        texts.push(format!("{constant}{dtype}{shape}"));
    }
    texts.join(", ")
}

fn inferred_shape(shape: &[Option<i64>]) -> String {
    let extents = shape.iter().map(|extent| match extent {
        Some(extent) => extent.to_string(),
        None => "?".to_owned(),
    });
    format!("[{}]", extents.collect::<Vec<_>>().join(", "))
}

fn port(port: &Port) -> String {
    let extent = |extent: &serde_json::Value| match extent {
        serde_json::Value::String(name) => name.clone(),
        serde_json::Value::Null => "?".into(),
        number => number.to_string(),
    };

    let shape = match &port.shape {
        Some(shape) => format!("[{}]", shape.iter().map(extent).collect::<Vec<_>>().join(", ")),
        None => String::new(),
    };

    let separator = if port.name.is_empty() { "" } else { ": " };
    format!("{}{separator}{}{shape}", port.name, port.dtype)
}

/// Joins items with commas, in lines that fit a terminal.
pub(super) fn wrapped(items: impl Iterator<Item = String>) -> Vec<String> {
    let mut lines: Vec<String> = Vec::new();
    for item in items {
        match lines.last_mut() {
            Some(line) if line.len() + item.len() < LINE_WIDTH => *line = format!("{line}, {item}"),
            last => {
                if let Some(line) = last {
                    line.push(',');
                }
                lines.push(item);
            }
        }
    }
    lines
}
