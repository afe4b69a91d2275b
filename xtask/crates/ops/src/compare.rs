//! Compares runtimes in a table with one row for each operator.

use std::collections::BTreeMap;

use opsheet_base::Result;
use opsheet_base::markdown::{code, table, text};
use opsheet_base::text::csv_cell;
use serde::Serialize;

use crate::{Matrix, Standard, Status};

/// Which runtime has which operator.
#[derive(Debug, Serialize)]
pub struct Comparison {
    /// The name of the standard, if some runtime's registry names ONNX.
    pub standard: Option<String>,
    /// For each runtime: its `name`, and the counts `supported`, `limited`, `missing` and `extensions`.
    pub runtimes: Vec<Totals>,
    /// For each operator: `name`, `domain`, whether it is `standard`, and its `support` in the order of the runtimes.
    operators: Vec<Row>,
}

/// One runtime's counts over the standard's rows, or over all if there is no standard.
#[derive(Debug, Serialize)]
pub struct Totals {
    name: String,
    /// The number of operators with no limitation of their own.
    pub supported: usize,
    /// The number of operators with limitations.
    pub limited: usize,
    /// The number of operators that are absent, or only stubs.
    pub missing: usize,
    /// The number of its operators that are deprecated or outside the standard.
    extensions: usize,
}

/// One operator.
#[derive(Debug, Serialize)]
pub struct Row {
    /// Its name in the standard.
    pub name: String,
    /// Its domain.
    pub domain: Option<String>,
    /// Whether the standard has it, and hasn't withdrawn it.
    standard: bool,
    /// Its support, in the order of the runtimes.
    pub support: Vec<Support>,
}

/// How far a runtime has an operator.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Support {
    /// It has no limitation of its own.
    Supported,
    /// It has limitations.
    Limited,
    /// It is absent, or only a stub.
    Missing,
}

/// What identifies a row. The fields are in the order of sorting.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
struct Key {
    is_extension: bool,
    domain: Option<String>,
    lower_name: String,
    name: String,
}

/// For each row, the runtimes' operators that belong to it, as a runtime's position and a status.
type Statuses = BTreeMap<Key, Vec<(usize, Status)>>;

impl Comparison {
    /// Compares some named matrices.
    pub fn new(runtimes: &[(&str, &Matrix)]) -> Self {
        let onnx = Standard::onnx();
        let uses_onnx = runtimes.iter().any(|(_, matrix)| follows(matrix, &onnx));
        let standard = if uses_onnx { Some(&onnx) } else { None };

        let mut operators = Vec::new();
        for (key, statuses) in statuses(runtimes, standard) {
            let support = (0..runtimes.len()).map(|runtime| Support::of(runtime, &statuses)).collect();
            operators.push(Row { name: key.name, domain: key.domain, standard: !key.is_extension, support });
        }

        let mut comparison = Self {
            standard: standard.map(|standard| standard.name().to_owned()),
            runtimes: Vec::new(),
            operators,
        };
        comparison.runtimes = runtimes
            .iter()
            .enumerate()
            .map(|(position, (name, _))| comparison.totals(position, name))
            .collect();
        comparison
    }

    fn totals(&self, runtime: usize, name: &str) -> Totals {
        let (counted, others) = self.groups();
        let with = |support| counted.iter().filter(|row| row.support[runtime] == support).count();
        Totals {
            name: name.to_owned(),
            supported: with(Support::Supported),
            limited: with(Support::Limited),
            missing: with(Support::Missing),
            extensions: others.iter().filter(|row| row.support[runtime] != Support::Missing).count(),
        }
    }

    /// The rows that the totals count, and the others.
    pub fn groups(&self) -> (Vec<&Row>, Vec<&Row>) {
        self.operators.iter().partition(|row| row.standard || self.standard.is_none())
    }

    /// A page with the totals and then the rows.
    pub fn to_markdown(&self) -> String {
        let names: Vec<_> = self.runtimes.iter().map(|runtime| text(&runtime.name)).collect();
        let header =
            |first| std::iter::once(first).chain(names.iter().map(String::as_str)).collect::<Vec<_>>();
        let (standard, others) = self.groups();

        let mut totals = vec![
            self.total_row(&["Supported"], |totals| totals.supported),
            self.total_row(&["Limited"], |totals| totals.limited),
            self.total_row(&["Missing"], |totals| totals.missing),
        ];
        if !others.is_empty() {
            totals.push(self.total_row(&["Outside the standard"], |totals| totals.extensions));
        }

        let of_standard =
            self.standard.as_ref().map(|name| format!(" of {}", text(name))).unwrap_or_default();
        let mut blocks = vec![format!(
            "# Runtimes side by side\n\n{} operators{of_standard}. Limited means that the source states a limitation of the \
             operator's own, and missing includes stubs.\n\n{}",
            standard.len(),
            table(&header("Total"), totals)
        )];
        for (title, rows) in [("Operators", standard), ("Extensions and deprecated operators", others)] {
            if !rows.is_empty() {
                let rows = rows.into_iter().map(Row::markdown_cells);
                blocks.push(format!("## {title}\n\n{}", table(&header("Operator"), rows)));
            }
        }
        blocks.join("\n")
    }

    /// A table whose last rows are the totals, with an empty `standard`.
    ///
    /// # Errors
    /// Only if the writer has a fault.
    pub fn to_csv(&self) -> Result<String> {
        let names = self.runtimes.iter().map(|runtime| runtime.name.as_str());
        let header = ["operator", "domain", "standard"].into_iter().chain(names);
        let mut records = vec![header.map(|title| csv_cell([title])).collect()];

        for row in &self.operators {
            let is_standard = if row.standard { "yes" } else { "no" };
            let mut record = vec![csv_cell([&row.name]), csv_cell(&row.domain), is_standard.to_owned()];
            record.extend(row.support.iter().map(|support| support.word().to_owned()));
            records.push(record);
        }
        records.push(self.total_row(&["total supported", "", ""], |totals| totals.supported));
        records.push(self.total_row(&["total limited", "", ""], |totals| totals.limited));
        records.push(self.total_row(&["total missing", "", ""], |totals| totals.missing));
        crate::csv::write(&records)
    }

    fn total_row(&self, first_cells: &[&str], count: fn(&Totals) -> usize) -> Vec<String> {
        let counts = self.runtimes.iter().map(|totals| count(totals).to_string());
        first_cells.iter().map(|&cell| cell.to_owned()).chain(counts).collect()
    }
}

fn follows(matrix: &Matrix, standard: &Standard) -> bool {
    matrix.coverage.as_ref().is_some_and(|coverage| coverage.standard == standard.name())
}

fn statuses(runtimes: &[(&str, &Matrix)], standard: Option<&Standard>) -> Statuses {
    let mut rows = Statuses::new();
    for operator in standard.iter().flat_map(|standard| standard.operators()) {
        if !operator.deprecated {
            rows.insert(Key::new(&operator.name, operator.domain.as_deref(), standard), Vec::new());
        }
    }

    // Another standard's operators have a row where a runtime lacks them.
    let others =
        runtimes.iter().filter(|(_, matrix)| !standard.is_some_and(|standard| follows(matrix, standard)));
    for domain in others.flat_map(|(_, matrix)| &matrix.coverage).flat_map(|coverage| &coverage.domains) {
        for name in &domain.missing {
            rows.insert(Key::new(name, domain.domain.as_deref(), standard), Vec::new());
        }
    }

    let mut operators = Vec::new();
    for (runtime, (_, matrix)) in runtimes.iter().enumerate() {
        operators.extend(matrix.operators.iter().map(|operator| (runtime, operator)));
    }

    // An extension whose registry names no domain joins the row of one that does.
    operators.sort_by_key(|(_, operator)| operator.domain.is_none());
    let mut first_extensions = BTreeMap::new();
    for (runtime, operator) in operators {
        let name = operator.name_in_standard();
        let mut key = Key::new(name, operator.domain.as_deref(), standard);
        if key.is_extension {
            let first = first_extensions.entry(name).or_insert_with(|| key.clone());
            if operator.domain.is_none() {
                key = first.clone();
            }
        }
        rows.entry(key).or_default().push((runtime, operator.status));
    }
    rows
}

impl Key {
    fn new(name: &str, domain: Option<&str>, standard: Option<&Standard>) -> Self {
        let known = standard.and_then(|standard| standard.find(name, domain));
        Self {
            is_extension: known.is_none_or(|known| known.deprecated),
            domain: known.map_or(domain, |known| known.domain.as_deref()).map(str::to_owned),
            lower_name: name.to_lowercase(),
            name: name.to_owned(),
        }
    }
}

impl Row {
    /// Its domain, unless that is ONNX's default.
    pub fn other_domain(&self) -> Option<&str> {
        self.domain.as_deref().filter(|&domain| domain != "ai.onnx")
    }

    fn markdown_cells(&self) -> Vec<String> {
        let domain = self.other_domain().map(|domain| format!(" ({})", code(domain))).unwrap_or_default();
        let mut cells = vec![code(&self.name) + &domain];
        for &support in &self.support {
            cells.push(if support == Support::Missing { "**missing**" } else { support.word() }.to_owned());
        }
        cells
    }
}

impl Support {
    /// One operator of the standard may be several of a runtime's.
    fn of(runtime: usize, statuses: &[(usize, Status)]) -> Self {
        let are_all = |wanted| statuses.iter().all(|&(owner, status)| owner != runtime || status == wanted);
        if are_all(Status::Stub) {
            Self::Missing
        } else if are_all(Status::Supported) {
            Self::Supported
        } else {
            Self::Limited
        }
    }

    /// The word for it in a table.
    pub fn word(self) -> &'static str {
        match self {
            Self::Supported => "supported",
            Self::Limited => "limited",
            Self::Missing => "missing",
        }
    }
}
