//! Comparing a table or list that is kept by hand with the source.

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

/// Where a page and the source differ.
#[derive(Debug, Default, Serialize)]
pub struct Audit {
    /// The matrices that the page was compared with, if there are several.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    matrices: Vec<String>,
    /// How many operators the page says there are.
    documented: usize,
    /// Documented, but not in the source or only a stub.
    absent: Vec<Entry>,
    /// In the source, but not documented.
    undocumented: Vec<Entry>,
    /// The first line that names an operator.
    #[serde(skip)]
    pub first_line: usize,
    /// The lines of the one table or list that names them all, and has nothing else.
    #[serde(skip)]
    pub block: Option<RangeInclusive<usize>>,
}

/// What the user says of how a page is to be read.
#[derive(Default)]
pub struct Reading {
    /// The title of the column of ticks.
    pub column: Option<String>,
    /// Some text of the headings under which the operators are.
    pub section: Option<String>,
    /// Marks that mean supported.
    pub yes: Vec<String>,
    /// Marks that mean the opposite.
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
    pub fn new(file: &Path, how: &Reading, matrices: &[(&str, &Matrix)]) -> Result<Self> {
        let index = Index::new(matrices);
        let standard: BTreeSet<_> =
            Standard::onnx().operators().map(|known| comparable_name(&known.name)).collect();
        let is_known = |name: &str| {
            let name = comparable_name(name);
            index.positions.contains_key(&name) || standard.contains(&name)
        };
        let claims = claims::read(file, &text::read(file)?, how, &is_known)?;
        if claims.is_empty() {
            return Err(Error::new("no table or list here names the runtime's operators")
                .in_file(file)
                .help("check the page and the registry; `--column` names a table's column of ticks"));
        }

        let block =
            claims[0].block.clone().filter(|_| claims.iter().all(|claim| claim.block == claims[0].block));
        let first_line = block.as_ref().map_or(claims[0].line, |lines| *lines.start());
        let mut audit = Self { first_line, block, ..Self::default() };
        if matrices.len() > 1 {
            audit.matrices = matrices.iter().map(|&(name, _)| name.to_owned()).collect();
        }
        let mut lines = BTreeMap::new();
        let mut covered = BTreeSet::new();
        let mut seen = BTreeSet::new();
        for claim in claims {
            let meant = index.meant_by(&claim.name);
            lines.extend(meant.iter().map(|&position| (position, claim.line)));
            if !claim.is_supported || !seen.insert(claim.name.clone()) {
                continue;
            }
            audit.documented += 1;
            if meant.iter().all(|&position| index.operators[position].1.status == Status::Stub) {
                let stub = !meant.is_empty();
                audit.absent.push(Entry { name: claim.name, matrix: None, line: Some(claim.line), stub });
            }
            covered.extend(meant);
        }
        audit.absent.sort_by(|a, b| a.name.cmp(&b.name));

        let mut undocumented = BTreeMap::new();
        for (position, &(matrix, operator)) in index.operators.iter().enumerate() {
            if operator.status != Status::Stub && !covered.contains(&position) {
                undocumented.insert((matrix, operator.name_in_standard()), lines.get(&position).copied());
            }
        }
        for ((matrix, name), line) in undocumented {
            let matrix = (matrices.len() > 1).then(|| matrix.to_owned());
            audit.undocumented.push(Entry { name: name.to_owned(), matrix, line, stub: false });
        }
        Ok(audit)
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
        const SHOWN: usize = 5;
        let kinds =
            [("documented but absent", &self.absent), ("implemented but undocumented", &self.undocumented)];
        let parts = kinds.into_iter().filter(|(_, entries)| !entries.is_empty()).map(|(kind, entries)| {
            let names: Vec<_> = entries.iter().take(SHOWN).map(|entry| entry.name.as_str()).collect();
            let more = if entries.len() > SHOWN { ", ..." } else { "" };
            format!("{} {kind} ({}{more})", entries.len(), names.join(", "))
        });
        parts.collect::<Vec<_>>().join(", and ")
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
        parts.extend(self.line.map(|line| format!("{file}:{line}")));
        parts.extend(self.matrix.as_ref().map(|matrix| format!("(in {matrix})")));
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
                for name in [Some(operator.name.as_str()), operator.standard_name.as_deref(), short]
                    .into_iter()
                    .flatten()
                {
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
