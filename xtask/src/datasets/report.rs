//! Rendering a measurement as text for a terminal.

use opsheet_base::text::count;
use opsheet_datasets::table::bin;
use opsheet_project::datasets::summary;
use opsheet_tokens::{Cut, Layout, Report, Statistics};

use crate::console;

const BAR_WIDTH: u64 = 40;

/// How the first three lines start in a report as text, a report as JSON, and a shard's result.
const RESULT_STARTS: [[&str; 3]; 3] = [
    ["rows     ", "tokens   ", "length   "],
    ["{", "  \"rows\": ", "  \"skipped\": "],
    ["{", "  \"version\": ", "  \"shard\": {"],
];

pub(super) fn render(report: &Report) -> String {
    let mut lines = vec![
        format!("rows     {}", summary(report)),
        format!("tokens   {}", report.tokens.total),
        format!("length   {}", lengths(report.tokens)),
    ];
    if let Some(cut) = report.cut {
        lines.push(format!("cut      {}", truncation(cut)));
    }

    if !report.tokens_by_role.is_empty() {
        lines.push(format!("roles    {}", roles(report)));
    }
    if let Some(rejected) = report.rejected {
        lines.push(format!("rejected {}, {} tokens", count(rejected.rows, "row"), rejected.tokens.total));
        lines.push(format!("         {}", lengths(rejected.tokens)));
        if let Some(cut) = rejected.cut {
            lines.push(format!("         cut {}", truncation(cut)));
        }
    }

    lines.extend(report.layouts.iter().map(layout));
    lines.push(String::new());
    lines.extend(histogram(&report.histogram));
    console::lines_of(lines)
}

/// Whether a text starts as a result of `datasets measure` does.
pub(super) fn is_result(text: &str) -> bool {
    let lines: Vec<_> = text.lines().take(3).collect();
    let has_starts =
        |starts: &[&str; 3]| lines.iter().zip(starts).all(|(line, start)| line.starts_with(start));
    lines.len() == 3 && RESULT_STARTS.iter().any(has_starts)
}

fn lengths(Statistics { mean, std, min, max, p50, p90, p99, .. }: Statistics) -> String {
    format!("{mean:.1}±{std:.1}, min={min}, max={max}, p50={p50}, p90={p90}, p99={p99}")
}

fn truncation(cut: Cut) -> String {
    let rows = format!("{} ({:.2}%)", count(cut.rows, "row"), 100.0 * cut.rows_share);
    format!("at {}: {rows}, {} tokens ({:.2}%)", cut.max_length, cut.tokens, 100.0 * cut.tokens_share)
}

fn roles(report: &Report) -> String {
    let other_tokens = report.tokens.total.saturating_sub(report.tokens_by_role.values().sum());
    let roles = report.tokens_by_role.iter().map(|(role, tokens)| format!("{role} {tokens}"));
    roles.chain([format!("other {other_tokens}")]).collect::<Vec<_>>().join(", ")
}

fn layout(layout: &Layout) -> String {
    let columns = if layout.columns.is_empty() {
        "a row a line".to_owned()
    } else {
        format!("from {}", layout.columns.join(", "))
    };
    format!("layout   {}, {columns} ({})", layout.name, count(layout.rows, "row"))
}

fn histogram(bins: &[u64]) -> Vec<String> {
    let tallest = bins.iter().copied().max().unwrap_or(1);
    let width = bin(bins.len() - 1).end().to_string().len();

    let mut lines = Vec::new();
    for (position, &rows) in bins.iter().enumerate().skip_while(|&(_, &rows)| rows == 0) {
        let (first, last) = bin(position).into_inner();
        let bar = "█".repeat((rows * BAR_WIDTH).div_ceil(tallest).try_into().unwrap_or(0));
        let gap = if rows > 0 { " " } else { "" };
        lines.push(format!("{first:>width$} - {last:>width$}  {bar}{gap}{rows}"));
    }
    lines
}
