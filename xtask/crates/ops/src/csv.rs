//! Writes matrices as CSV, with one row for each operator. The items in a cell are on separate lines.

use opsheet_base::text::csv_cell;
use opsheet_base::{Error, Result};

use crate::matrix::sentences;
use crate::{Kind, Matrix, Operator};

const HEADER: [&str; 14] = [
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
    "types",
    "platform",
    "incomplete",
];

/// How many of the columns every release has written.
const FIRST_COLUMNS: usize = 11;

/// Whether a text starts as [`to_csv`]'s does.
pub fn is_matrix_csv(text: &str) -> bool {
    text.starts_with(&HEADER[..FIRST_COLUMNS].join(","))
}

/// One table for some named matrices. With several, a last column `matrix` tells their rows apart.
///
/// # Errors
/// Only if the writer has a fault.
pub fn to_csv(matrices: &[(&str, &Matrix)]) -> Result<String> {
    let is_named = matrices.len() > 1;
    let mut header = HEADER.map(str::to_owned).to_vec();
    if is_named {
        header.push("matrix".to_owned());
    }

    let mut records = vec![header];
    for (name, matrix) in matrices {
        for operator in &matrix.operators {
            let mut record = cells(matrix, operator);
            if is_named {
                record.push(csv_cell([name]));
            }
            records.push(record);
        }
    }
    write(&records)
}

fn cells(matrix: &Matrix, operator: &Operator) -> Vec<String> {
    let (shared_limitations, shared_others): (Vec<_>, Vec<_>) =
        matrix.shared_by(operator).partition(|message| message.kind == Kind::Limitation);
    let others = operator.other_messages.iter().chain(shared_others);

    vec![
        csv_cell([&operator.name]),
        csv_cell(&operator.standard_name),
        csv_cell(&operator.domain),
        csv_cell([&operator.section]),
        csv_cell([operator.status]),
        csv_cell(operator.opsets),
        csv_cell(matrix.features.iter().chain(&operator.features)),
        csv_cell(sentences(&operator.limitations)),
        csv_cell(sentences(shared_limitations)),
        csv_cell(&operator.notes),
        csv_cell(others.map(|message| format!("{}: {message}", message.kind))),
        csv_cell(operator.types.iter().flatten()),
        csv_cell(&operator.platform),
        csv_cell([if operator.incomplete { "yes" } else { "" }]),
    ]
}

pub(crate) fn write(records: &[Vec<String>]) -> Result<String> {
    let mut writer = csv::Writer::from_writer(Vec::new());
    for record in records {
        writer.write_record(record).map_err(Error::new)?;
    }
    String::from_utf8(writer.into_inner().map_err(Error::new)?).map_err(Error::new)
}
