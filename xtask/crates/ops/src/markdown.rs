//! Renders the matrix as a Markdown page, in each of its layouts.

use opsheet_base::markdown::{code, codes, link, notice, sentence, table, text};
use opsheet_base::text::count;

use crate::matrix::sentences;
use crate::{Coverage, Kind, Layout, Matrix, Message, Operator, Shared, Status};

const INPUTS: &str = "the source or the registry";
const CAVEAT: &str =
    "This page lists what the source states, so an operator may have limits that no check in it names.";

type Column = (&'static str, fn(&Matrix, &Operator) -> String);

/// The columns after the name. All but the limitations are left out of a table in which they are empty.
const COLUMNS: &[Column] = &[
    ("Standard name", |_, row| row.standard_name.as_deref().map(code).unwrap_or_default()),
    ("Domain", |matrix, row| match &row.domain {
        Some(domain) if row.domain != matrix.domain => code(domain),
        _ => String::new(),
    }),
    ("Opsets", |_, row| row.opsets.map(|range| range.to_string()).unwrap_or_default()),
    ("Types", |_, row| row.types.as_ref().map(|types| types.join(", ")).unwrap_or_default()),
    ("Feature", |_, row| codes(&row.features)),
    ("Platform", |_, row| row.platform.as_deref().map(text).unwrap_or_default()),
    ("Status", |_, row| status(row).to_owned()),
    ("Limitations", |_, row| lines(&row.limitations)),
    ("Validation", |_, row| {
        lines(row.other_messages.iter().filter(|message| message.kind == Kind::Validation))
    }),
    ("Invariants", |_, row| {
        lines(row.other_messages.iter().filter(|message| message.kind == Kind::Invariant))
    }),
    ("Notes", |_, row| row.notes.iter().map(|note| sentence(note)).collect::<Vec<_>>().join("<br>")),
];

impl Matrix {
    /// A whole page, under a comment that names the `command` that regenerates it.
    pub fn to_markdown(&self, command: &str) -> String {
        format!("{}\n\n# {}\n\n{}", notice(command, INPUTS), text(&self.title), self.body(2))
    }

    /// The page without its title, to appear inside another. Its headings are of `level`, from 1 to 6.
    #[doc(hidden)]
    pub fn to_markdown_part(&self, command: &str, level: usize) -> String {
        format!("{}\n\n{}", notice(command, INPUTS), self.body(level.clamp(1, 6)))
    }

    fn body(&self, level: usize) -> String {
        if self.layout == Layout::Summary {
            return self.totals() + "\n";
        }

        let heading = |title: &str| format!("{} {}", "#".repeat(level), text(title));
        let mut blocks = vec![self.introduction()];
        blocks.extend(self.description.as_deref().map(text));
        if self.layout == Layout::Checklist {
            blocks.push(self.checklist());
        } else {
            for section in &self.sections {
                blocks.push(heading(&section.title));
                blocks.extend(section.description.as_deref().map(text));
                blocks.extend(self.section(&section.title));
            }
        }

        if !self.shared.is_empty() {
            blocks.push(heading("Shared by many operators"));
            let is_same = |first: &Shared, second: &Shared| {
                first.message.kind == second.message.kind && first.message.sentence == second.message.sentence
            };
            let items: Vec<_> =
                self.shared.chunk_by(is_same).map(|checks| self.shared_item(checks)).collect();
            blocks.push(items.join("\n"));
        }

        if self.layout != Layout::Checklist
            && let Some(coverage) = &self.coverage
        {
            blocks.push(heading(&format!("Missing from {}", coverage.standard)));
            blocks.extend(missing(coverage));
        }
        blocks.join("\n\n") + "\n"
    }

    fn totals(&self) -> String {
        let kinds = [
            (Status::Supported, "with no limitation of their own"),
            (Status::Limited, "limited"),
            (Status::Stub, "registered but not implemented (stub)"),
        ];
        let mut parts = Vec::new();
        for (status, what) in kinds {
            let number = self.operators.iter().filter(|row| row.status == status).count();
            if number > 0 {
                parts.push(format!("{number} {what}"));
            }
        }

        let release =
            self.release.as_deref().map(|release| format!("{} has ", text(release))).unwrap_or_default();
        let mut paragraph =
            vec![format!("{release}{}: {}.", count(self.operators.len(), "operator"), parts.join(", "))];

        if let Some(coverage) = &self.coverage {
            let shares = coverage.domains.iter().map(|domain| match domain.domain.as_deref() {
                Some(name) if coverage.domains.len() > 1 => {
                    format!("{} of {} in {}", domain.covered, domain.total, code(name))
                }
                _ => format!("{} of {}", domain.covered, domain.total),
            });
            let shares = shares.collect::<Vec<_>>().join(" and ");
            paragraph.push(format!("Of the operators of {} it has {shares}.", text(&coverage.standard)));
        }

        let incomplete = self.operators.iter().filter(|row| row.incomplete).count();
        if incomplete > 0 {
            paragraph
                .push(format!("Not all of the code of {} could be read.", count(incomplete, "operator")));
        }
        if !self.unread.is_empty() {
            let registrations = count(self.unread.len(), "registration");
            paragraph
                .push(format!("The names of {registrations} couldn't be read, so operators may be missing."));
        }
        paragraph.join(" ")
    }

    fn introduction(&self) -> String {
        let mut paragraph = vec![self.totals()];
        if self.shared.iter().any(|entry| entry.message.kind == Kind::Limitation) {
            paragraph.push("Limitations that many of them share appear once, below.".to_owned());
        }

        if let Some(domain) = &self.domain
            && self.operators.iter().any(|row| row.domain != self.domain)
        {
            paragraph.push(format!("The domain is {} unless another is given.", code(domain)));
        }
        if !self.features.is_empty() {
            let plural = if self.features.len() == 1 { "" } else { "s" };
            paragraph.push(format!("All need the Cargo feature{plural} {}.", codes(&self.features)));
        }

        if let Some(types) = &self.types {
            paragraph.push(format!("It loads tensors of {}.", types.join(", ")));
        }
        if !self.converted_types.is_empty() {
            let pairs: Vec<_> =
                self.converted_types.iter().map(|(from, to)| format!("{from} as {to}")).collect();
            paragraph.push(format!("It computes {}.", pairs.join(", ")));
        }

        paragraph.push(CAVEAT.to_owned());
        paragraph.join(" ")
    }

    fn section(&self, title: &str) -> Vec<String> {
        let rows = self.operators.iter().filter(|row| row.section == title);
        let is_plain = |row: &&Operator| {
            let has_remark =
                !row.notes.is_empty() || !row.features.is_empty() || row.platform.is_some() || row.incomplete;
            self.layout == Layout::Compact
                && row.status == Status::Supported
                && !has_remark
                && row.other_messages.is_empty()
        };
        let (plain, others): (Vec<_>, Vec<_>) = rows.partition(is_plain);

        let mut blocks = Vec::new();
        if !plain.is_empty() {
            blocks
                .push(plain.iter().map(|row| self.qualified_name(row)).collect::<Vec<_>>().join(", ") + ".");
        }
        if !others.is_empty() {
            blocks.push(self.table(&others).trim_end().to_owned());
        }
        blocks
    }

    fn table(&self, rows: &[&Operator]) -> String {
        let has_content = |&&(title, cell): &&Column| {
            title == "Limitations" || rows.iter().any(|row| !cell(self, row).is_empty())
        };
        let columns: Vec<_> = COLUMNS.iter().filter(has_content).collect();
        let custom_titles: Vec<_> = self.columns.iter().map(|title| text(title)).collect();

        let mut header = vec!["Operator"];
        header.extend(columns.iter().map(|&&(title, _)| title));
        header.extend(custom_titles.iter().map(String::as_str));
        let cells = |row: &&Operator| {
            let mut cells = vec![name(row)];
            cells.extend(columns.iter().map(|(_, cell)| cell(self, row)));
            cells.extend(
                self.columns
                    .iter()
                    .map(|title| row.columns.get(title).map(|cell| sentence(cell)).unwrap_or_default()),
            );
            cells
        };
        table(&header, rows.iter().map(cells))
    }

    /// A line for each operator, and for each that the standard has and the runtime lacks.
    fn checklist(&self) -> String {
        let mut items = Vec::new();
        for row in &self.operators {
            let mut remarks: Vec<_> = sentences(&row.limitations).iter().map(|line| sentence(line)).collect();
            if let Some(platform) = &row.platform {
                remarks.push(format!("only on {}", text(platform)));
            }
            remarks.extend(row.features.iter().map(|feature| format!("needs the feature {}", code(feature))));
            remarks.extend(row.notes.iter().map(|note| sentence(note)));
            if !status(row).is_empty() {
                remarks.insert(0, status(row).to_owned());
            }

            let mark = if row.status == Status::Stub { ' ' } else { 'x' };
            let colon = if remarks.is_empty() { "" } else { ": " };
            items.push((
                row.name.to_lowercase(),
                format!("- [{mark}] {}{colon}{}", self.qualified_name(row), remarks.join("; ")),
            ));
        }

        for domain in self.coverage.iter().flat_map(|coverage| &coverage.domains) {
            let is_listed = |name: &&String| {
                self.operators.iter().any(|row| row.status == Status::Stub && row.name_in_standard() == *name)
            };
            for name in domain.missing.iter().filter(|name| !is_listed(name)) {
                items.push((
                    name.to_lowercase(),
                    format!("- [ ] {}", self.with_domain(code(name), domain.domain.as_ref())),
                ));
            }
        }

        items.sort();
        items.into_iter().map(|(_, item)| item).collect::<Vec<_>>().join("\n")
    }

    fn qualified_name(&self, row: &Operator) -> String {
        self.with_domain(name(row), row.domain.as_ref())
    }

    fn with_domain(&self, name: String, domain: Option<&String>) -> String {
        match domain {
            Some(domain) if Some(domain) != self.domain.as_ref() => format!("{name} ({})", code(domain)),
            _ => name,
        }
    }

    /// Names the operators that the checks behind a sentence reach, or the others if they are fewer.
    fn shared_item(&self, checks: &[Shared]) -> String {
        let entry = &checks[0];
        let mut rows: Vec<_> = self.operators.iter().filter(|row| row.status != Status::Stub).collect();
        rows.sort_by_cached_key(|row| row.name.to_lowercase());

        let mut reached = Vec::new();
        let mut others = Vec::new();
        for row in rows {
            let list = if checks.iter().any(|check| check.reaches(row)) { &mut reached } else { &mut others };
            list.push(self.with_domain(code(&row.name), row.domain.as_ref()));
        }

        let operators = match others.len() {
            0 => "All operators".to_owned(),
            fewer if fewer < reached.len() => format!("All but {}", others.join(", ")),
            _ => reached.join(", "),
        };
        let kind = if entry.message.kind == Kind::Limitation {
            String::new()
        } else {
            format!(" ({})", entry.message.kind)
        };
        format!("- {}{kind}<br>{operators}.", sentence(&entry.message.to_string()))
    }
}

fn name(row: &Operator) -> String {
    row.link.as_ref().map_or_else(|| code(&row.name), |address| link(&code(&row.name), address))
}

fn status(row: &Operator) -> &'static str {
    match row.status {
        Status::Stub => "**stub**",
        _ if row.incomplete => "**incomplete**",
        _ => "",
    }
}

fn lines<'m>(messages: impl IntoIterator<Item = &'m Message>) -> String {
    sentences(messages).iter().map(|line| sentence(line)).collect::<Vec<_>>().join("<br>")
}

/// A paragraph for each domain, and one for the names that the standard lacks.
fn missing(coverage: &Coverage) -> Vec<String> {
    let mut blocks = Vec::new();
    for domain in &coverage.domains {
        let name = domain.domain.as_deref().map(|name| format!("{}: ", code(name))).unwrap_or_default();
        let operators = if domain.missing.is_empty() { "None".into() } else { codes(&domain.missing) };
        blocks.push(format!("{name}{operators}."));
    }

    let unknown = coverage.unknown.iter().map(|operator| match &operator.nearest {
        Some(nearest) => format!("{} (perhaps {})", code(&operator.name), code(nearest)),
        None => code(&operator.name),
    });
    let unknown = unknown.collect::<Vec<_>>().join(", ");
    if !unknown.is_empty() {
        blocks.push(format!("Neither in the standard nor declared as extensions: {unknown}."));
    }
    blocks
}
