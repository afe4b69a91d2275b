//! Compares a table or list that is kept by hand with the source.

mod blocks;
mod claims;
mod marks;

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;
use std::ops::RangeInclusive;
use std::path::Path;

use opsheet_base::text::{self, count, printable};
use opsheet_base::{Error, Result};
use serde::Serialize;

use crate::matrix::comparable_name;
use crate::{Matrix, Operator, Standard, Status};
use claims::Claim;

/// Where a page and the source differ.
#[derive(Debug, Default, Serialize)]
pub struct Audit {
    /// The matrices that the page was compared with, if there are several.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    matrices: Vec<String>,
    /// The number of operators that the page lists as supported.
    documented: usize,
    /// The documented operators that the source lacks or has only as stubs. Each has a `name`, the page's `line`, and `stub`.
    absent: Vec<Entry>,
    /// The implemented operators that aren't documented, with the same keys. If there are several matrices, each also has its `matrix`.
    undocumented: Vec<Entry>,
    /// The first line that names an operator.
    #[serde(skip)]
    pub first_line: usize,
    /// The lines of the one table or list that names them all, and has nothing else.
    #[serde(skip)]
    pub block: Option<RangeInclusive<usize>>,
}

/// The user's options for reading a page.
#[derive(Default)]
pub struct PageReading {
    /// The title of the column of ticks.
    pub column: Option<String>,
    /// Some text of the headings under which the operators are.
    pub section: Option<String>,
    /// Marks that mean supported.
    pub yes: Vec<String>,
    /// Marks that mean unsupported.
    pub no: Vec<String>,
}

#[derive(Debug, Serialize)]
struct Entry {
    name: String,
    /// The matrix that has it, if there are several.
    #[serde(skip_serializing_if = "Option::is_none")]
    matrix: Option<String>,
    /// Where the page names it.
    line: Option<usize>,
    stub: bool,
}

/// The operators of all matrices, by every name that a page may give them.
struct Index<'m> {
    operators: Vec<(&'m str, &'m Operator)>,
    positions: BTreeMap<String, Vec<usize>>,
}

impl Audit {
    /// Compares a Markdown file with some named matrices together, since one page may document them all.
    ///
    /// # Errors
    /// When the file can't be read, names none of the operators, or has a mark that isn't understood.
    pub fn new(file: &Path, reading: &PageReading, matrices: &[(&str, &Matrix)]) -> Result<Self> {
        let index = Index::new(matrices);
        let standard: BTreeSet<_> =
            Standard::onnx().operators().map(|known| comparable_name(&known.name)).collect();
        let is_known = |name: &str| {
            let name = comparable_name(name);
            index.positions.contains_key(&name) || standard.contains(&name)
        };

        let claims = claims::read(file, &text::read(file)?, reading, &is_known)?;
        if claims.is_empty() {
            return Err(Error::new("no table or list here names the runtime's operators")
                .in_file(file)
                .help("check the page and the registry; `--column` names a table's column of ticks"));
        }

        let is_one_block = claims.iter().all(|claim| claim.block == claims[0].block);
        let block = if is_one_block { claims[0].block.clone() } else { None };
        let first_line = block.as_ref().map_or(claims[0].line, |lines| *lines.start());
        let mut audit = Self { first_line, block, ..Self::default() };
        if matrices.len() > 1 {
            audit.matrices = matrices.iter().map(|&(name, _)| name.to_owned()).collect();
        }

        audit.compare(claims, &index);
        Ok(audit)
    }

    /// Counts the documented operators, and lists the absent and the undocumented ones.
    fn compare(&mut self, claims: Vec<Claim>, index: &Index<'_>) {
        let mut page_lines = BTreeMap::new();
        let mut documented_positions = BTreeSet::new();
        let mut seen_names = BTreeSet::new();
        for claim in claims {
            let positions = index.meant_by(&claim.name);
            page_lines.extend(positions.iter().map(|&position| (position, claim.line)));
            if !claim.is_supported || !seen_names.insert(claim.name.clone()) {
                continue;
            }

            self.documented += 1;
            if positions.iter().all(|&position| index.operators[position].1.status == Status::Stub) {
                let stub = !positions.is_empty();
                self.absent.push(Entry { name: claim.name, matrix: None, line: Some(claim.line), stub });
            }
            documented_positions.extend(positions);
        }
        self.absent.sort_by(|left, right| left.name.cmp(&right.name));

        let mut undocumented = BTreeMap::new();
        for (position, &(matrix, operator)) in index.operators.iter().enumerate() {
            if operator.status != Status::Stub && !documented_positions.contains(&position) {
                undocumented
                    .insert((matrix, operator.name_in_standard()), page_lines.get(&position).copied());
            }
        }
        for ((matrix, name), line) in undocumented {
            let matrix = if self.matrices.is_empty() { None } else { Some(matrix.to_owned()) };
            self.undocumented.push(Entry { name: name.to_owned(), matrix, line, stub: false });
        }
    }

    /// Whether the page and the source differ.
    pub fn is_finding(&self) -> bool {
        !self.absent.is_empty() || !self.undocumented.is_empty()
    }

    /// How many operators both the page and the source have.
    pub fn agreeing(&self) -> usize {
        self.documented - self.absent.len()
    }

    /// The differences in a line, with the first names of each kind.
    pub fn summary(&self) -> String {
        const MAX_NAMES: usize = 5;

        let kinds =
            [("documented but absent", &self.absent), ("implemented but undocumented", &self.undocumented)];
        let mut parts = Vec::new();
        for (kind, entries) in kinds {
            if entries.is_empty() {
                continue;
            }
            let names: Vec<_> = entries.iter().take(MAX_NAMES).map(|entry| entry.name.as_str()).collect();
            let ellipsis = if entries.len() > MAX_NAMES { ", ..." } else { "" };
            parts.push(format!("{} {kind} ({}{ellipsis})", entries.len(), names.join(", ")));
        }
        parts.join(", and ")
    }

    /// The result for a terminal.
    pub fn to_text(&self, file: &Path) -> String {
        let file = file.to_string_lossy();
        let mut text = String::new();
        for (title, entries) in
            [("Documented, but absent", &self.absent), ("Implemented, but undocumented", &self.undocumented)]
        {
            if !entries.is_empty() {
                let _ = writeln!(text, "{title} ({})", entries.len());
            }
            for entry in entries {
                let _ = writeln!(text, "  {}", printable(entry.to_text(&file).trim_end()));
            }
        }

        let verdict = if self.is_finding() { "" } else { ", just those that the source has" };
        let _ =
            writeln!(text, "{} documents {}{verdict}.", printable(&file), count(self.documented, "operator"));
        if !self.matrices.is_empty() {
            let _ = writeln!(text, "It was compared with {}.", printable(&self.matrices.join(" and ")));
        }
        text
    }
}

impl Entry {
    fn to_text(&self, file: &str) -> String {
        let mut parts = vec![format!("{:<28}", self.name)];
        if let Some(line) = self.line {
            parts.push(format!("{file}:{line}"));
        }
        if let Some(matrix) = &self.matrix {
            parts.push(format!("(in {matrix})"));
        }
        if self.stub {
            parts.push("(only a stub)".to_owned());
        }
        parts.join("  ")
    }
}

impl<'m> Index<'m> {
    fn new(matrices: &[(&'m str, &'m Matrix)]) -> Self {
        let mut index = Self { operators: Vec::new(), positions: BTreeMap::new() };
        for &(matrix_name, matrix) in matrices {
            for operator in &matrix.operators {
                // A page may use the runtime's names or the standard's, and leave out `aten::`.
                let short = operator.name.rsplit_once("::").map(|(_, name)| name);
                let spellings = [Some(operator.name.as_str()), operator.standard_name.as_deref(), short];
                for name in spellings.into_iter().flatten() {
                    index.positions.entry(comparable_name(name)).or_default().push(index.operators.len());
                }
                index.operators.push((matrix_name, operator));
            }
        }
        index
    }

    /// The operators that a name on the page means. Its exact spelling wins, since `add` isn't `add_`.
    fn meant_by(&self, name: &str) -> Vec<usize> {
        let similar = self.positions.get(&comparable_name(name)).cloned().unwrap_or_default();
        let is_exact = |position: &usize| {
            let (_, operator) = self.operators[*position];
            operator.name.rsplit("::").next() == name.rsplit("::").next()
                || operator.standard_name.as_deref() == Some(name)
        };
        if similar.iter().any(is_exact) { similar.into_iter().filter(is_exact).collect() } else { similar }
    }
}
