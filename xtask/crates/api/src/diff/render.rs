//! A difference as text for a terminal, and as Markdown.

use std::fmt::Write;

use opsheet_base::markdown::{code, sentence};
use opsheet_base::text::printable;

use crate::{Change, Difference, Kind};

const NOTHING: &str = "The public API is the same.\n";

impl Difference {
    /// The changes by module, and their count.
    pub fn to_text(&self) -> String {
        let mut text = String::new();
        for changes in self.all().chunk_by(|a, b| a.module == b.module) {
            let _ = writeln!(text, "{}", printable(&changes[0].module));
            for change in changes {
                text.extend(change.lines().iter().map(|line| format!("  {}\n", printable(line))));
            }
            text.push('\n');
        }
        if text.is_empty() { NOTHING.into() } else { text + &self.summary() }
    }

    /// The same, with a heading for each module.
    pub fn to_markdown(&self) -> String {
        let mut text = String::new();
        for changes in self.all().chunk_by(|a, b| a.module == b.module) {
            let _ = writeln!(text, "\n### {}\n", code(&changes[0].module));
            for change in changes {
                let _ = writeln!(text, "- {}", change.to_markdown());
            }
        }
        if text.is_empty() { NOTHING.into() } else { self.summary() + &text }
    }

    fn summary(&self) -> String {
        let count = |mark| self.all().iter().filter(|change| change.mark() == Some(mark)).count();
        let mut text = format!(
            "{} added, {} removed, {} changed; {} breaking",
            self.added.len(),
            self.removed.len(),
            self.changed.len(),
            count("breaking")
        );
        for mark in ["undecided", "accepted"].into_iter().filter(|mark| count(mark) > 0) {
            let _ = write!(text, ", {} {mark}", count(mark));
        }
        text + &format!(".\nThis needs {} release.\n", self.bump())
    }
}

impl Change {
    fn mark(&self) -> Option<&'static str> {
        if self.accepted {
            Some("accepted")
        } else if self.undecided {
            Some("undecided")
        } else if self.breaking {
            Some("breaking")
        } else {
            None
        }
    }

    /// The remarks in brackets after the path. A removal isn't marked as breaking, since that is obvious.
    fn remarks(&self) -> Option<String> {
        let mut remarks = Vec::new();
        if let Some(mark) = self.mark()
            && (mark != "breaking" || self.new.is_some())
        {
            remarks.push(mark.to_owned());
        }

        if let Some(build) = &self.build {
            remarks.push(format!("with {build}"));
        }
        if remarks.is_empty() { None } else { Some(remarks.join(", ")) }
    }

    fn lines(&self) -> Vec<String> {
        let path = &self.path;
        let remarks = self.remarks().map(|remarks| format!("  ({remarks})")).unwrap_or_default();
        let mut lines = match (&self.old, &self.new) {
            (Some(old), Some(new)) if old == new => vec![format!("~ {path}{remarks}")],
            (Some(old), Some(new)) => {
                vec![format!("~ {path}{remarks}"), format!("    was {old}"), format!("    now {new}")]
            }
            (Some(old), None) => vec![format!("- {path}: {old}{remarks}")],
            (None, new) => vec![format!("+ {path}: {}{remarks}", new.as_deref().unwrap_or_default())],
        };
        lines.extend(self.reasons.iter().map(|reason| format!("    {reason}")));
        lines
    }

    fn to_markdown(&self) -> String {
        let remarks =
            self.remarks().map(|remarks| format!(" **({})**", sentence(&remarks))).unwrap_or_default();
        // The signature of an `impl` names its type, and those of modules and macros say nothing more.
        let describe = |signature: &str| match self.kind {
            Kind::Impl => code(signature),
            Kind::Module => format!("module {}", code(&self.path)),
            Kind::Macro => format!("macro {}", code(&self.path)),
            Kind::Feature | Kind::Symbol => code(&self.path),
            _ => format!("{}: {}", code(&self.path), code(signature)),
        };

        let mut text = match (&self.old, &self.new) {
            (Some(old), Some(new)) if self.deprecated && new.ends_with(old) => {
                format!("Deprecated {}{remarks}", describe(new))
            }
            (Some(old), Some(new)) if old == new => format!("Changed {}{remarks}", code(&self.path)),
            (Some(old), Some(new)) => {
                format!("Changed {}{remarks}\n  - was {}\n  - now {}", code(&self.path), code(old), code(new))
            }
            (Some(old), None) => format!("Removed {}{remarks}", describe(old)),
            (None, new) => format!("Added {}{remarks}", describe(new.as_deref().unwrap_or_default())),
        };
        text.extend(self.reasons.iter().map(|reason| format!("\n  - {}", sentence(reason))));
        text
    }
}
