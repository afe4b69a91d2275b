//! A report and its verdicts for a terminal. Every text passes through `row` or `columns`, which make it printable.

use std::fmt::Write;

use indicatif::{HumanBytes, HumanCount};
use opsheet_base::text::{columns, count, printable};
use opsheet_models::{Graph, Port, Report};
use opsheet_project::verdict::Verdict;

/// What is shown of a long list or text, unless all is asked for.
const ITEMS: usize = 12;
const CHARACTERS: usize = 100;
const WIDTH: usize = 96;
const WIDEST_COLUMN: usize = 48;

struct Page {
    text: String,
    is_whole: bool,
}

pub(super) fn render(report: &Report, verdicts: &[Verdict<'_>], is_whole: bool) -> String {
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
    if let (Some(graph), [_, _, ..]) = (&report.graph, verdicts) {
        page.side_by_side(graph, verdicts);
    }
    for verdict in verdicts {
        page.verdict(verdict);
    }
    if verdicts.iter().any(|verdict| verdict.missing.is_empty()) {
        page.text += "\n  No missing operator is no promise that the model runs: attributes, types and shapes can still be refused.\n";
    }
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
            self.row(
                "tensors",
                [format!(
                    "{}, with {} parameter{}",
                    HumanCount(report.tensors as u64),
                    HumanCount(report.parameters),
                    if report.parameters == 1 { "" } else { "s" }
                )],
            );
        }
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

    fn side_by_side(&mut self, graph: &Graph, verdicts: &[Verdict<'_>]) {
        let mut rows = vec![
            std::iter::once("Operator")
                .chain(verdicts.iter().map(|verdict| verdict.runtime))
                .map(str::to_owned)
                .collect(),
        ];
        for name in graph.operators().into_keys() {
            let cell = |verdict: &Verdict<'_>| match () {
                () if verdict.stubs.contains(&name) => "STUB".into(),
                () if verdict.missing.contains(&name) => "MISSING".into(),
                () if verdict.outside_opsets.contains_key(&name) => {
                    format!("opsets {}", verdict.outside_opsets[&name].supported)
                }
                () if verdict.features.contains_key(&name) => "feature".into(),
                () if verdict.limitations.contains_key(&name) => "limited".into(),
                () => "yes".into(),
            };
            rows.push(std::iter::once(name.clone()).chain(verdicts.iter().map(cell)).collect());
        }
        self.columns(&rows);
    }

    fn verdict(&mut self, verdict: &Verdict<'_>) {
        let mut summary = match verdict.missing.len() {
            0 => "no operator is missing".into(),
            missing => format!("it lacks {}", count(missing, "operator")),
        };
        if !verdict.outside_opsets.is_empty() {
            let _ = write!(
                summary,
                "; it has {} only for other opsets",
                count(verdict.outside_opsets.len(), "operator")
            );
        }
        let _ = writeln!(self.text, "\n  Against {}: {summary}", printable(verdict.runtime));
        let stub = |name: &String| {
            if verdict.stubs.contains(name) { format!("{name} (only a stub)") } else { name.clone() }
        };
        self.row("missing", wrapped(verdict.missing.iter().map(stub)));
        let outside = verdict.outside_opsets.iter();
        self.row(
            "opsets",
            outside.map(|(name, outside)| {
                format!("{name}: {} only, and the model has {}", outside.supported, outside.opset)
            }),
        );
        let features = verdict.features.iter();
        self.row(
            "features",
            features.map(|(name, features)| {
                format!("{name}: {}", features.iter().copied().collect::<Vec<_>>().join(", "))
            }),
        );
        let own = verdict
            .limitations
            .iter()
            .flat_map(|(name, texts)| texts.iter().map(move |text| format!("{name}: {text}")));
        self.row(
            "limitations",
            own.chain(verdict.shared_limitations.iter().map(|text| format!("many operators: {text}"))),
        );
        self.row("note", verdict.notes.iter().cloned());
    }

    /// A label and its lines. Nothing without lines.
    fn row(&mut self, label: &str, lines: impl IntoIterator<Item = String>) {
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

    fn columns(&mut self, rows: &[Vec<String>]) {
        if !rows.is_empty() {
            self.text.push('\n');
        }
        for line in columns(rows, WIDEST_COLUMN) {
            let _ = writeln!(self.text, "  {line}");
        }
    }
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
fn wrapped(items: impl Iterator<Item = String>) -> Vec<String> {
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
