//! A report for a terminal. Every text passes through `row` or `columns`, which make it printable.

use std::fmt::Write;

use indicatif::{HumanBytes, HumanCount};
use opsheet_base::text::{columns, count, printable};
use opsheet_models::{Graph, Port, Report};
use opsheet_verdict::{ListedNode, ListedValue};

/// What is shown of a long list or text, unless all is asked for.
const ITEMS: usize = 12;
const CHARACTERS: usize = 100;
const WIDTH: usize = 96;
const WIDEST_COLUMN: usize = 48;

#[derive(Default)]
pub(super) struct Page {
    pub(super) text: String,
    is_whole: bool,
}

pub(super) fn render(report: &Report, nodes: &[ListedNode<'_>], is_whole: bool) -> String {
    let mut page = Page { text: String::new(), is_whole };
    page.what(report);
    if let Some(graph) = &report.graph {
        page.graph(graph);
    }
    page.some("metadata", report.metadata.iter().map(|(key, value)| format!("{key} = {value}")));
    page.row("globals", wrapped(report.globals.iter().flatten().cloned()));
    page.row("warning", report.warnings.iter().cloned());
    if is_whole {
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
    fn what(&mut self, report: &Report) {
        self.row("tags", report.evidence.iter().map(|(tag, evidence)| format!("{tag} ({evidence})")));
        if report.tags.is_empty() {
            self.row(
                "tags",
                [report
                    .seems
                    .as_ref()
                    .map_or_else(|| "none".into(), |seems| format!("none; it seems to be {seems}"))],
            );
        }
        let base = |name: Option<&str>| {
            name.map_or_else(|| "base model unknown".into(), |name| format!("likely for {name}"))
        };
        if let Some(lora) = &report.lora {
            let rank = match (lora.rank, lora.ranks.first(), lora.ranks.last()) {
                (Some(rank), Some(low), Some(high)) if low < high => {
                    format!("rank {rank} (from {low} to {high})")
                }
                (Some(rank), ..) => format!("rank {rank}"),
                _ => "full rank".into(),
            };
            self.row(
                "adapter",
                [format!(
                    "{} in the {} layout, {rank}, {}",
                    lora.algorithm,
                    lora.layout,
                    base(lora.base_model.as_deref())
                )],
            );
        }
        if let Some(inversion) = &report.inversion {
            let token = inversion
                .token
                .as_ref()
                .map_or_else(|| "no token but the file's name".into(), |token| format!("token `{token}`"));
            let widths = inversion.widths.iter().map(u64::to_string).collect::<Vec<_>>().join(" and ");
            self.row(
                "inversion",
                [format!(
                    "{token}, {} of width {widths}, {}",
                    count(inversion.vectors, "vector"),
                    base(inversion.base_model)
                )],
            );
        }
        self.row("size", [HumanBytes(report.size).to_string()]);
        self.some("files", report.files.iter().cloned());
        if report.tensors > 0 || report.format.is_some() {
            let is_stored =
                report.quantization.as_ref().is_some_and(|quantization| !quantization.counts_weights);
            let unit = if is_stored { "stored element" } else { "parameter" };
            let plural = if report.parameters == 1 { "" } else { "s" };
            let tensors = HumanCount(report.tensors as u64);
            self.row(
                "tensors",
                [format!("{tensors}, with {} {unit}{plural}", HumanCount(report.parameters))],
            );
        }
        self.row(
            "quantised",
            wrapped(report.quantization.iter().flat_map(|quantization| quantization.schemes.clone())),
        );
        let mut dtypes: Vec<_> = report.dtypes.iter().collect();
        dtypes.sort_by_key(|(_, share)| std::cmp::Reverse(share.parameters));
        self.row(
            "data types",
            wrapped(
                dtypes.iter().map(|(dtype, share)| format!("{dtype} ({})", HumanCount(share.parameters))),
            ),
        );
    }

    fn graph(&mut self, graph: &Graph) {
        self.row(
            "opsets",
            wrapped(graph.opsets.iter().map(|(domain, version)| format!("{domain} {version}"))),
        );
        self.some("inputs", graph.inputs.iter().map(port));
        self.some("outputs", graph.outputs.iter().map(port));
        let mut operators: Vec<_> = graph.operators().into_iter().collect();
        operators.sort_by_key(|&(_, times)| std::cmp::Reverse(times));
        let mut lines = wrapped(operators.iter().map(|(name, times)| format!("{name} ×{times}")));
        lines.extend(graph.is_approximate.then(|| "(approximate: read from the model's source text)".into()));
        self.row("operators", lines);
        self.some("functions", graph.functions.iter().cloned());
    }

    /// A label and its lines. Nothing without lines.
    pub(super) fn row(&mut self, label: &str, lines: impl IntoIterator<Item = String>) {
        for (number, line) in lines.into_iter().enumerate() {
            let _ =
                writeln!(self.text, "  {:<12} {}", if number == 0 { label } else { "" }, printable(&line));
        }
    }

    /// The same for a list that may be long, and whose lines may be.
    fn some(&mut self, label: &str, lines: impl ExactSizeIterator<Item = String>) {
        if self.is_whole {
            return self.row(label, lines);
        }
        let more = lines
            .len()
            .checked_sub(ITEMS)
            .filter(|&more| more > 0)
            .map(|more| format!("and {more} more; `--tensors` shows them"));
        let cut = |line: String| {
            line.char_indices()
                .nth(CHARACTERS)
                .map_or_else(|| line.clone(), |(at, _)| format!("{}…", &line[..at]))
        };
        self.row(label, lines.take(ITEMS).map(cut).chain(more));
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

/// As in `float32[1, ?], const int64[2]`.
fn values(values: &[ListedValue<'_>]) -> String {
    let each = values.iter().map(|value| {
        let extents = |shape: &[Option<i64>]| {
            let each =
                shape.iter().map(|extent| extent.map_or_else(|| "?".to_owned(), |extent| extent.to_string()));
            format!("[{}]", each.collect::<Vec<_>>().join(", "))
        };
        let constant = if value.constant { "const " } else { "" };
        format!("{constant}{}{}", value.dtype.unwrap_or("?"), value.shape.map(extents).unwrap_or_default())
    });
    each.collect::<Vec<_>>().join(", ")
}

fn port(port: &Port) -> String {
    let extent = |extent: &serde_json::Value| match extent {
        serde_json::Value::String(name) => name.clone(),
        serde_json::Value::Null => "?".into(),
        number => number.to_string(),
    };
    let shape = port
        .shape
        .as_ref()
        .map(|shape| format!("[{}]", shape.iter().map(extent).collect::<Vec<_>>().join(", ")));
    format!(
        "{}{}{}{}",
        port.name,
        if port.name.is_empty() { "" } else { ": " },
        port.dtype,
        shape.unwrap_or_default()
    )
}

/// Items with commas between them, in lines of a terminal's width.
pub(super) fn wrapped(items: impl Iterator<Item = String>) -> Vec<String> {
    let mut lines: Vec<String> = Vec::new();
    for item in items {
        match lines.last_mut() {
            Some(line) if line.len() + item.len() < WIDTH => *line = format!("{line}, {item}"),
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
