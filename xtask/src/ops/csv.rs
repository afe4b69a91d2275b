//! The matrix as CSV: a row an operator, with a cell's several items on lines of their own.

use anyhow::Result;
use opsheet_base::text::{inert, printable};
use opsheet_ops::{Matrix, Message};

/// How the header begins, by which a generated file is known.
pub(crate) const START: &str = "name,standard_name,domain,";
const HEADER: [&str; 11] = [
    "name",
    "standard_name",
    "domain",
    "section",
    "status",
    "opsets",
    "features",
    "limitations",
    "shared_limitations",
    "notes",
    "other_messages",
];

pub(crate) fn render(matrix: &Matrix) -> Result<String> {
    let is_limitation = |message: &&Message| message.kind == opsheet_ops::Kind::Limitation;
    let mut writer = csv::Writer::from_writer(Vec::new());
    writer.write_record(HEADER)?;
    for row in &matrix.operators {
        let (shared_limitations, shared_others): (Vec<_>, Vec<_>) =
            matrix.shared_by(row).partition(is_limitation);
        let others = row.other_messages.iter().chain(shared_others);
        writer.write_record([
            cell([&row.name]),
            cell(&row.standard_name),
            cell(&row.domain),
            cell([&row.section]),
            cell([row.status]),
            cell(row.opsets),
            cell(matrix.features.iter().chain(&row.features)),
            cell(&row.limitations),
            cell(shared_limitations),
            cell(&row.notes),
            cell(others.map(|message| format!("{}: {message}", message.kind))),
        ])?;
    }
    Ok(String::from_utf8(writer.into_inner()?)?)
}

fn cell(items: impl IntoIterator<Item = impl ToString>) -> String {
    let lines: Vec<_> = items.into_iter().map(|item| printable(&item.to_string()).into_owned()).collect();
    inert(lines.join("\n"))
}
