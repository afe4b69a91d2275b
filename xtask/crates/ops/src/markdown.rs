//! The matrix as a Markdown page.

use opsheet_base::markdown::{code, codes, notice, table, text};
use opsheet_base::text::count;

use crate::{Kind, Matrix, Message, Operator, Shared, Status};

const INPUTS: &str = "the source or the registry";

type Column = (&'static str, fn(&Matrix, &Operator) -> String);

/// The columns after the name. All but the limitations are left out of a table in which they are empty.
const COLUMNS: &[Column] = &[
    ("Standard name", |_, row| row.standard_name.as_deref().map(code).unwrap_or_default()),
    ("Domain", |matrix, row| {
        row.domain.as_deref().filter(|_| row.domain != matrix.domain).map(code).unwrap_or_default()
    }),
    ("Opsets", |_, row| row.opsets.map(|range| range.to_string()).unwrap_or_default()),
    ("Feature", |_, row| codes(&row.features)),
    ("Status", |_, row| if row.status == Status::Stub { "**stub**".into() } else { String::new() }),
    ("Limitations", |_, row| lines(&row.limitations)),
    ("Validation", |_, row| {
        lines(row.other_messages.iter().filter(|message| message.kind == Kind::Validation))
    }),
    ("Invariants", |_, row| {
        lines(row.other_messages.iter().filter(|message| message.kind == Kind::Invariant))
    }),
    ("Notes", |_, row| row.notes.iter().map(|note| text(note)).collect::<Vec<_>>().join("<br>")),
];

impl Matrix {
    /// A whole page, under a comment that names the `command` that regenerates it.
    pub fn to_markdown(&self, command: &str) -> String {
        format!("{}\n\n# {}\n\n{}", notice(command, INPUTS), text(&self.title), self.body(2))
    }

    /// The page without its title, to stand inside another. Its headings are of `level`, from 1 to 6.
    #[doc(hidden)]
    pub fn to_markdown_part(&self, command: &str, level: usize) -> String {
        format!("{}\n\n{}", notice(command, INPUTS), self.body(level.clamp(1, 6)))
    }

    fn body(&self, level: usize) -> String {
        let heading = |title: &str| format!("{} {}", "#".repeat(level), text(title));
        let mut blocks = vec![self.summary()];
        blocks.extend(self.description.as_deref().map(text));
        for section in &self.sections {
            blocks.push(heading(&section.title));
            blocks.extend(section.description.as_deref().map(text));
            let rows: Vec<_> = self.operators.iter().filter(|row| row.section == section.title).collect();
            blocks.push(self.table(&rows).trim_end().to_owned());
        }
        if !self.shared.is_empty() {
            blocks.push(heading("Shared by many operators"));
            blocks
                .push(self.shared.iter().map(|entry| self.shared_item(entry)).collect::<Vec<_>>().join("\n"));
        }
        if let Some(coverage) = &self.coverage {
            blocks.push(heading(&format!("Missing from {}", coverage.standard)));
            blocks.extend(coverage.domains.iter().map(|domain| {
                let name =
                    domain.domain.as_deref().map(|name| format!("{}: ", code(name))).unwrap_or_default();
                format!(
                    "{name}{}.",
                    if domain.missing.is_empty() { "None".into() } else { codes(&domain.missing) }
                )
            }));
            let unknown = coverage.unknown.iter().map(|one| {
                code(&one.name)
                    + &one
                        .nearest
                        .as_ref()
                        .map(|name| format!(" (perhaps {})", code(name)))
                        .unwrap_or_default()
            });
            let unknown = unknown.collect::<Vec<_>>().join(", ");
            blocks.extend(
                (!unknown.is_empty())
                    .then(|| format!("Neither in the standard nor declared as extensions: {unknown}.")),
            );
        }
        blocks.join("\n\n") + "\n"
    }

    fn summary(&self) -> String {
        let with = |status| self.operators.iter().filter(|row| row.status == status).count();
        let parts = [
            (with(Status::Supported), "with no limitation of their own"),
            (with(Status::Limited), "limited"),
            (with(Status::Stub), "registered but not implemented (stub)"),
        ];
        let parts: Vec<_> = parts
            .iter()
            .filter(|(number, _)| *number > 0)
            .map(|(number, what)| format!("{number} {what}"))
            .collect();
        let mut sentences =
            vec![format!("{}: {}.", count(self.operators.len(), "operator"), parts.join(", "))];
        if let Some(coverage) = &self.coverage {
            let shares = coverage.domains.iter().map(|domain| {
                let name = domain
                    .domain
                    .as_deref()
                    .filter(|_| coverage.domains.len() > 1)
                    .map(|name| format!(" in {}", code(name)));
                format!("{} of {}{}", domain.covered, domain.total, name.unwrap_or_default())
            });
            sentences.push(format!(
                "Of the operators of {} it has {}.",
                text(&coverage.standard),
                shares.collect::<Vec<_>>().join(" and ")
            ));
        }
        if self.shared.iter().any(|entry| entry.message.kind == Kind::Limitation) {
            sentences.push("Limitations that many of them share stand once, below.".to_owned());
        }
        if let Some(domain) =
            self.domain.as_ref().filter(|_| self.operators.iter().any(|row| row.domain != self.domain))
        {
            sentences.push(format!("The domain is {} unless another is given.", code(domain)));
        }
        if !self.features.is_empty() {
            let plural = if self.features.len() == 1 { "" } else { "s" };
            sentences.push(format!("All need the Cargo feature{plural} {}.", codes(&self.features)));
        }
        sentences.join(" ")
    }

    fn table(&self, rows: &[&Operator]) -> String {
        let has_content = |&&(title, cell): &&Column| {
            title == "Limitations" || rows.iter().any(|row| !cell(self, row).is_empty())
        };
        let columns: Vec<_> = COLUMNS.iter().filter(has_content).collect();
        let header: Vec<_> =
            ["Operator"].into_iter().chain(columns.iter().map(|&&(title, _)| title)).collect();
        let cells = |row: &&Operator| {
            [code(&row.name)].into_iter().chain(columns.iter().map(|(_, cell)| cell(self, row))).collect()
        };
        table(&header, rows.iter().map(cells))
    }

    /// Names the operators that a message reaches, or the others if they are fewer.
    fn shared_item(&self, entry: &Shared) -> String {
        let name =
            |name: &str, domain: &Option<String>| match domain.as_ref().filter(|_| *domain != self.domain) {
                Some(domain) => format!("{} ({})", code(name), code(domain)),
                None => code(name),
            };
        let reached: Vec<_> = entry.operators.iter().map(|one| name(&one.name, &one.domain)).collect();
        let others = self.operators.iter().filter(|row| row.status != Status::Stub && !entry.reaches(row));
        let mut others: Vec<_> = others.map(|row| name(&row.name, &row.domain)).collect();
        others.sort_by_cached_key(|name| name.to_lowercase());
        let whom = match others.len() {
            0 => "All operators".to_owned(),
            fewer if fewer < reached.len() => format!("All but {}", others.join(", ")),
            _ => reached.join(", "),
        };
        let kind = if entry.message.kind == Kind::Limitation {
            String::new()
        } else {
            format!(" ({})", entry.message.kind)
        };
        format!("- {}{kind}<br>{whom}.", text(&entry.message.to_string()))
    }
}

fn lines<'m>(messages: impl IntoIterator<Item = &'m Message>) -> String {
    messages.into_iter().map(|message| text(&message.to_string())).collect::<Vec<_>>().join("<br>")
}
