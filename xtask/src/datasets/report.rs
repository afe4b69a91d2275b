//! A measurement as text for a terminal.

use std::collections::{BTreeMap, BTreeSet};

use opsheet_base::text::{count, printable};
use opsheet_datasets::table::bin;
use opsheet_tokens::{Layout, Report, Skipped, Statistics};

use crate::console;

const BAR_WIDTH: u64 = 40;

pub(super) fn render(report: &Report) -> String {
    let Statistics { total, mean, std, min, max, p50, p90, p99 } = report.tokens;
    let mut lines = vec![
        format!("rows     {}", summary(report)),
        format!("tokens   {total}"),
        format!("length   {mean:.1}±{std:.1}, min={min}, max={max}, p50={p50}, p90={p90}, p99={p99}"),
    ];
    lines.extend(report.cut.map(|cut| {
        let (rows, tokens) = (100.0 * cut.rows_share, 100.0 * cut.tokens_share);
        format!(
            "cut      at {}: {} ({rows:.2}%), {} tokens ({tokens:.2}%)",
            cut.max_length,
            count(cut.rows, "row"),
            cut.tokens
        )
    }));
    lines.extend(report.layouts.iter().map(|layout| format!("layout   {}", described(layout))));
    lines.push(String::new());
    let (most, width) = (
        report.histogram.iter().copied().max().unwrap_or(1),
        bin(report.histogram.len() - 1).end().to_string().len(),
    );
    for (position, &rows) in report.histogram.iter().enumerate().skip_while(|&(_, &rows)| rows == 0) {
        let bar = "█".repeat((rows * BAR_WIDTH).div_ceil(most).try_into().unwrap_or(0));
        lines.push(format!(
            "{:>width$} - {:>width$}  {bar}{}{rows}",
            bin(position).start(),
            bin(position).end(),
            if rows > 0 { " " } else { "" }
        ));
    }
    lines.iter().map(|line| printable(line) + "\n").collect()
}

/// How many rows were counted, and of what.
pub(super) fn summary(report: &Report) -> String {
    let skipped = (report.skipped > 0).then(|| format!(", and {} skipped", report.skipped));
    let sample = report.sampled_from.map(|all| format!(", as a sample of {all}"));
    format!("{} counted{}{}", report.rows, skipped.unwrap_or_default(), sample.unwrap_or_default())
}

/// Says what was skipped, left uncounted or guessed.
pub(super) fn tell_remarks(report: &Report) {
    let mut lines: Vec<_> = report.skipped_by_cause.iter().map(skipped).collect();
    lines.extend((report.rows_with_media > 0).then(|| {
        format!("note: the images, audio or video of {} aren't counted", count(report.rows_with_media, "row"))
    }));
    let unanswered: u64 = report
        .layouts
        .iter()
        .filter(|layout| layout.name == Layout::QUERY_ALONE)
        .map(|layout| layout.rows)
        .sum();
    lines.extend((unanswered > 0).then(|| {
        format!(
            "note: no response was found in {}; `--column response=NAME` names its column",
            count(unanswered, "row")
        )
    }));
    let choices: BTreeSet<_> = report
        .layouts
        .iter()
        .flat_map(|layout| layout.passed_over.iter().map(|other| (other, layout.columns.join("`, `"))))
        .collect();
    for (other, used) in choices {
        let column = other.split_once('=').map_or("", |(_, column)| column);
        lines.push(format!("note: `{used}` were counted and `{column}` wasn't; to count it, give `--column {other}` or set the registry's `columns`"));
    }
    let mut doubts = BTreeMap::<_, u64>::new();
    for layout in &report.layouts {
        for doubt in &layout.doubts {
            *doubts.entry(doubt).or_default() += layout.rows;
        }
    }
    lines.extend(doubts.into_iter().map(|(doubt, rows)| format!("note: in {}, {doubt}", count(rows, "row"))));
    for line in lines {
        console::tell(printable(&line));
    }
}

fn skipped(skipped: &Skipped) -> String {
    let mut file = "";
    let places = skipped.first.iter().map(|place| {
        let is_same = std::mem::replace(&mut file, &place.file) == place.file;
        if is_same { place.line.to_string() } else { format!("{}:{}", place.file, place.line) }
    });
    let more = (skipped.rows > skipped.first.len() as u64).then(|| "...".to_owned());
    format!(
        "skipped {} at {}: {}",
        count(skipped.rows, "row"),
        places.chain(more).collect::<Vec<_>>().join(", "),
        skipped.described()
    )
}

fn described(layout: &Layout) -> String {
    let columns = if layout.columns.is_empty() {
        "a row a line".to_owned()
    } else {
        format!("from {}", layout.columns.join(", "))
    };
    format!("{}, {columns} ({})", layout.name, count(layout.rows, "row"))
}
