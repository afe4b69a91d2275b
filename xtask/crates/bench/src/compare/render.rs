//! A comparison for a terminal, and as Markdown for a pull request.

use std::fmt::Write;

use opsheet_base::markdown;
use opsheet_base::text::printable;

use super::layout::{List, Row};
use super::{Comparison, Style, UnmetBudget};
use crate::table::{self, CHANGE_HEADER};

/// The first line of the Markdown, by which a workflow finds the comment that it wrote before.
const MARKER: &str = "<!-- opsheet-bench -->";

impl Comparison {
    /// Everything but the warnings.
    pub fn text(&self, all: bool) -> String {
        let mut text = format!("{}.\n{}\n", self.verdict(), self.basis(Style::TERMINAL));
        for (label, line) in self.lead(Style::TERMINAL) {
            let _ = writeln!(text, "  {label:6}  {line}");
        }

        for List { title, rows, more } in self.lists(all) {
            let _ = writeln!(text, "\n{title}");
            let cells: Vec<_> =
                rows.iter().filter_map(|row| cells(row, str::to_owned, str::to_owned)).collect();
            if !cells.is_empty() {
                text += &table::render(&CHANGE_HEADER, cells.into_iter());
            }
            for row in &rows {
                let _ = match row {
                    Row::Module(module) => {
                        writeln!(text, "  {}: {}", printable(&module.name), printable(&module.summary()))
                    }
                    Row::Name(name) => writeln!(text, "  {}", printable(name)),
                    Row::Change(_) | Row::Rest(..) => Ok(()),
                };
            }
            if more > 0 {
                let _ = writeln!(text, "  and {more} more; `--all` shows them");
            }
        }
        text
    }

    /// Everything, with the lists folded.
    pub fn markdown(&self, all: bool) -> String {
        let verdict = self.verdict().to_lowercase();
        let mut text = format!("{MARKER}\n### Benchmarks: {verdict}\n\n{}\n", self.basis(Style::MARKDOWN));

        let lead = self.lead(Style::MARKDOWN);
        if !lead.is_empty() {
            text.push('\n');
        }
        for (label, line) in lead {
            let _ = writeln!(text, "- **{label}:** {line}");
        }
        for warning in &self.warnings {
            let _ = writeln!(text, "\n> **Warning:** {}", markdown::text(warning));
        }

        for List { title, rows, more } in self.lists(all) {
            let _ = writeln!(text, "\n<details><summary>{title}</summary>\n");
            let cells: Vec<_> =
                rows.iter().filter_map(|row| cells(row, markdown::text, markdown::code)).collect();
            if !cells.is_empty() {
                text += &markdown::table(&CHANGE_HEADER, cells);
            }
            for row in &rows {
                let _ = match row {
                    Row::Module(module) => {
                        writeln!(
                            text,
                            "- {}: {}",
                            markdown::code(&module.name),
                            markdown::text(&module.summary())
                        )
                    }
                    Row::Name(name) => writeln!(text, "- {}", markdown::code(name)),
                    Row::Change(_) | Row::Rest(..) => Ok(()),
                };
            }
            if more > 0 {
                let _ = writeln!(text, "\nAnd {more} more.");
            }
            text += "\n</details>\n";
        }
        text
    }
}

/// The budgets that a run without a baseline doesn't meet, for a terminal.
pub fn budgets_text(excesses: &[UnmetBudget]) -> String {
    let mut text = format!("Budgets not met ({})\n", excesses.len());
    for excess in excesses {
        let _ = writeln!(text, "  {}", excess.sentence(Style::TERMINAL));
    }
    text
}

/// The cells of a row in the table of changes, or `None` for a row that is printed as a list item.
fn cells(row: &Row<'_>, text: fn(&str) -> String, name: fn(&str) -> String) -> Option<Vec<String>> {
    let (mut cells, last) = match row {
        Row::Change(change) => {
            let [figures @ .., metric] = change.cells();
            (figures.iter().map(|cell| text(cell)).collect(), name(&metric))
        }
        Row::Rest(count, topic) => {
            (vec![String::new(); CHANGE_HEADER.len() - 1], format!("and {count} more of {}", name(topic)))
        }
        Row::Module(_) | Row::Name(_) => return None,
    };
    cells.push(last);
    Some(cells)
}
