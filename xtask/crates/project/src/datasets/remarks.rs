//! What a measurement skipped, left uncounted or guessed.

use std::collections::{BTreeMap, BTreeSet};

use opsheet_base::Diagnostic;
use opsheet_base::text::count;
use opsheet_tokens::{Layout, Report, Skipped};

/// One line on how many rows were counted and skipped, and whether they are a sample.
pub fn summary(report: &Report) -> String {
    let mut parts = vec![format!("{} counted", report.rows)];
    if report.skipped > 0 {
        parts.push(format!("and {} skipped", report.skipped));
    }
    if let Some(total) = report.sampled_from {
        parts.push(format!("as a sample of {total}"));
    }
    parts.join(", ")
}

/// A warning for each cause of skipped rows, and a note for each guess.
pub fn remarks(report: &Report) -> Vec<Diagnostic> {
    let mut remarks: Vec<_> = report.skipped_by_cause.iter().map(skipped).collect();
    if report.rows_with_media > 0 {
        let rows = count(report.rows_with_media, "row");
        remarks.push(Diagnostic::note(format_args!("the images, audio or video of {rows} aren't counted")));
    }

    let mut unanswered = 0;
    let mut passed_over = BTreeSet::new();
    let mut doubts = BTreeMap::<_, u64>::new();
    for layout in &report.layouts {
        if layout.name == Layout::QUERY_ALONE {
            unanswered += layout.rows;
        }
        passed_over.extend(layout.passed_over.iter().map(|mapping| (mapping, layout.columns.join("`, `"))));
        for doubt in &layout.doubts {
            *doubts.entry(doubt).or_default() += layout.rows;
        }
    }

    if unanswered > 0 {
        let rows = count(unanswered, "row");
        remarks.push(Diagnostic::note(format_args!(
            "no response was found in {rows}; `--column response=NAME`, or the registry's `columns`, names its column"
        )));
    }

    for (mapping, used) in passed_over {
        let column = mapping.split_once('=').map_or("", |(_, column)| column);
        remarks.push(Diagnostic::note(format_args!(
            "`{used}` were counted and `{column}` wasn't; a role takes one column, so to count it instead, give only `--column {mapping}` or set the registry's `columns`"
        )));
    }

    for (column, rows) in &report.unused_columns {
        remarks.push(Diagnostic::note(format_args!(
            "the column `{column}` has long text in {}, and isn't counted; give it a role with `--column ROLE={column}`, or \
             `--column ignore={column}`",
            count(*rows, "row")
        )));
    }

    for title in &report.titles {
        remarks.push(Diagnostic::note(format_args!("{title} taken for a title")));
    }
    for (doubt, rows) in doubts {
        remarks.push(Diagnostic::note(format_args!("in {}, {doubt}", count(rows, "row"))));
    }
    remarks
}

fn skipped(skipped: &Skipped) -> Diagnostic {
    let mut places = Vec::new();
    let mut last_file = "";
    for place in &skipped.first {
        places.push(if place.file == last_file {
            place.line.to_string()
        } else {
            format!("{}:{}", place.file, place.line)
        });
        last_file = &place.file;
    }

    if skipped.rows > skipped.first.len() as u64 {
        places.push("...".to_owned());
    }
    Diagnostic::warning(format_args!(
        "skipped {} at {}: {}",
        count(skipped.rows, "row"),
        places.join(", "),
        skipped.described()
    ))
}
