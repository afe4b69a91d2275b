//! A difference as text for a terminal, and as Markdown.

use std::fmt::Write;

use opsheet_base::markdown::code;
use opsheet_base::text::printable;

use super::{Change, Difference};
use crate::Kind;

const NOTHING: &str = "The public API is the same.\n";

impl Difference {
    /// The changes by module, and their count.
    pub fn to_text(&self) -> String {
        let mut text = String::new();
        for changes in self.all().chunk_by(|a, b| a.module == b.module) {
            let _ = writeln!(text, "{}", printable(&changes[0].module));
            for change in changes {
                let (path, mark) =
                    (printable(&change.path), if change.breaking { "  (breaking)" } else { "" });
                let _ = match (change.old.as_deref().map(printable), change.new.as_deref().map(printable)) {
                    (Some(old), Some(new)) => {
                        writeln!(text, "  ~ {path}{mark}\n      was {old}\n      now {new}")
                    }
                    (Some(old), None) => writeln!(text, "  - {path}: {old}"),
                    (None, new) => writeln!(text, "  + {path}: {}{mark}", new.unwrap_or_default()),
                };
            }
            text.push('\n');
        }
        if text.is_empty() { NOTHING.into() } else { text + &self.summary() }
    }

    /// The same, with a heading for each module.
    pub fn to_markdown(&self) -> String {
        let mut text = String::new();
        for changes in self.all().chunk_by(|a, b| a.module == b.module) {
            let lines: String = changes
                .iter()
                .flat_map(|change| ["- ".into(), change.to_markdown(true), "\n".into()])
                .collect();
            let _ = write!(text, "\n### {}\n\n{lines}", code(&changes[0].module));
        }
        if text.is_empty() { NOTHING.into() } else { self.summary() + &text }
    }

    fn summary(&self) -> String {
        let breaking = self.all().iter().filter(|change| change.breaking).count();
        format!(
            "{} added, {} removed, {} changed; {breaking} breaking.\n",
            self.added.len(),
            self.removed.len(),
            self.changed.len()
        )
    }
}

impl Change {
    /// An item of a list, which says that it is breaking if `marked`.
    pub fn to_markdown(&self, marked: bool) -> String {
        let mark = if marked && self.breaking && self.new.is_some() { " **(breaking)**" } else { "" };
        // The signature of an `impl` names its type, and those of modules and macros say nothing more.
        let one = |signature: &str| match self.kind {
            Kind::Impl => code(signature),
            Kind::Module => format!("module {}", code(&self.path)),
            Kind::Macro => format!("macro {}", code(&self.path)),
            _ => format!("{}: {}", code(&self.path), code(signature)),
        };
        match (&self.old, &self.new) {
            (Some(old), Some(new)) if self.deprecated && new.ends_with(old) => {
                format!("Deprecated {}", one(new))
            }
            (Some(old), Some(new)) => {
                format!("Changed {}{mark}\n  - was {}\n  - now {}", code(&self.path), code(old), code(new))
            }
            (Some(old), None) => format!("Removed {}", one(old)),
            (None, new) => format!("Added {}{mark}", one(new.as_deref().unwrap_or_default())),
        }
    }
}
