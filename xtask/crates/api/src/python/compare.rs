//! The names that came and went between two sides' snapshots.

use std::collections::BTreeSet;
use std::fmt::Write;

use opsheet_base::Result;
use opsheet_base::text::{count, printable};
use serde::Serialize;

use super::{Choice, Fault, Side, dotted};

/// Each list is sorted by module, and then by name.
#[derive(Debug, Default, Serialize)]
pub struct Report {
    /// The new names, and the new submodules.
    pub added: Vec<Name>,
    /// The names that went, and the submodules that vanished.
    pub removed: Vec<Name>,
    /// Nothing, since only names are kept. It gives the JSON the keys of a crate's.
    pub changed: Vec<Name>,
    /// The submodules that the new version lacks or can't import, and the previous one had or was listed to have.
    pub findings: Vec<Fate>,
    /// The submodules whose names couldn't be compared for another reason.
    pub skipped: Vec<Fate>,
    /// How many modules' names were compared.
    pub compared: usize,
}

/// A name in a module.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Name {
    /// The module, with its package.
    pub module: String,
    /// The name.
    pub name: String,
    /// Both, joined by a dot.
    pub path: String,
}

/// What became of a submodule.
#[derive(Debug, Serialize)]
pub struct Fate {
    path: String,
    cause: String,
}

/// Compares the chosen submodules. Names that begin with `_` count only with `show_all`.
///
/// # Errors
/// When a snapshot is missing or damaged.
pub fn compare(package: &str, [prev, new]: &[Side; 2], choice: &Choice, show_all: bool) -> Result<Report> {
    let submodules: BTreeSet<_> = match choice {
        Choice::Listed(listed) => listed.iter().cloned().collect(),
        Choice::Discovered(depth) => {
            let saved = prev.submodules().into_iter().chain(new.submodules());
            saved.filter(|name| name.split('.').count() <= *depth).chain([String::new()]).collect()
        }
    };
    let is_listed = matches!(choice, Choice::Listed(_));
    let mut report = Report::default();
    for submodule in &submodules {
        let path = dotted(package, submodule);
        let fate = |cause: &str| Fate { path: path.clone(), cause: cause.to_owned() };
        let name = |module: &str, name: &str| Name {
            module: module.to_owned(),
            name: name.to_owned(),
            path: format!("{module}.{name}"),
        };
        let itself = path.rsplit_once('.').map(|(module, last)| name(module, last));
        match (prev.load(submodule)?, new.load(submodule)?) {
            (None, _) if is_listed || submodule.is_empty() => return Err(prev.lacks(submodule)),
            (Some(Ok(_)), None) => return Err(new.lacks(submodule)),
            (_, None) if is_listed => return Err(new.lacks(submodule)),
            (Some(Ok(was)), Some(Ok(is))) => {
                let only = |a: &BTreeSet<String>, b| -> Vec<_> {
                    a.difference(b)
                        .filter(|one| show_all || !one.starts_with('_'))
                        .map(|one| name(&path, one))
                        .collect()
                };
                report.added.extend(only(&is, &was));
                report.removed.extend(only(&was, &is));
                report.compared += 1;
            }
            (Some(Ok(_)), Some(Err(Fault::Missing))) => {
                report.removed.extend(itself);
                report.findings.push(fate("has vanished"));
            }
            (Some(Err(Fault::Missing)), Some(Ok(_))) => report.added.extend(itself),
            (_, Some(Err(Fault::Missing))) if is_listed => report.findings.push(fate("isn't there")),
            (Some(Err(Fault::Error(_))), Some(Err(Fault::Error(cause)))) => {
                report.skipped.push(fate(&format!("fails to import in both versions: {cause}")));
            }
            (_, Some(Err(Fault::Error(cause)))) => {
                report.findings.push(fate(&format!("fails to import: {cause}")));
            }
            (Some(Err(Fault::Error(cause))), _) => {
                report.skipped.push(fate(&format!("failed to import in the previous version: {cause}")));
            }
            (None, Some(Ok(_))) => report.skipped.push(fate("has no snapshot of the previous version")),
            (_, None | Some(Err(Fault::Missing))) => {}
        }
    }
    for list in [&mut report.added, &mut report.removed] {
        list.sort();
        list.dedup();
    }
    Ok(report)
}

impl Report {
    /// The names by module, then the submodules that couldn't be compared, and the counts.
    pub fn to_text(&self) -> String {
        let mut all: Vec<_> = [('-', &self.removed), ('+', &self.added)]
            .into_iter()
            .flat_map(|(sign, list)| list.iter().map(move |name| (sign, name)))
            .collect();
        all.sort_by_key(|(_, name)| &name.module);
        let mut text = String::new();
        for names in all.chunk_by(|a, b| a.1.module == b.1.module) {
            let _ = writeln!(text, "{}", printable(&names[0].1.module));
            for (sign, name) in names {
                let _ = writeln!(text, "  {sign} {}", printable(&name.name));
            }
            text.push('\n');
        }
        for (word, fates) in [("note", &self.skipped), ("finding", &self.findings)] {
            for Fate { path, cause } in fates {
                let _ = writeln!(text, "{word}: {} {}", printable(path), printable(cause));
            }
        }
        let _ = writeln!(
            text,
            "{} added, {} removed in {}.",
            self.added.len(),
            self.removed.len(),
            count(self.compared, "module")
        );
        text
    }
}
