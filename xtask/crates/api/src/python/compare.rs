//! Comparing the saved names of two versions of a package.

use std::collections::BTreeSet;
use std::fmt::Write;

use opsheet_base::Result;
use opsheet_base::text::{count, printable};
use serde::Serialize;

use super::{Fault, SnapshotFiles, Submodules, dotted};

/// The result of a comparison. Each list is sorted by module, and then by name.
#[derive(Debug, Default, Serialize)]
pub struct Report {
    /// The new names and submodules, each with its `module`, `name` and `path`.
    pub added: Vec<Name>,
    /// The names and submodules that are gone.
    pub removed: Vec<Name>,
    /// Always empty, since only names are compared.
    ///
    /// It gives the JSON the same keys as that of `api diff`.
    pub changed: Vec<Name>,
    /// The expected submodules that the new version lacks or can't import, each with its `path` and `cause`.
    pub findings: Vec<Uncompared>,
    /// The submodules whose names couldn't be compared for another reason.
    pub skipped: Vec<Uncompared>,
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

/// A submodule whose names couldn't be compared, and the reason.
#[derive(Debug, Serialize)]
pub struct Uncompared {
    path: String,
    cause: String,
}

/// Compares the chosen submodules. Names that begin with `_` count only with `show_all`.
///
/// # Errors
/// When a snapshot is missing or damaged.
pub fn compare(
    package: &str,
    [prev, new]: &[SnapshotFiles; 2],
    choice: &Submodules,
    show_all: bool,
) -> Result<Report> {
    let submodules: BTreeSet<_> = match choice {
        Submodules::Listed(listed) => listed.iter().cloned().collect(),
        Submodules::Discovered(depth) => {
            let saved = prev.submodules().into_iter().chain(new.submodules());
            saved.filter(|name| name.split('.').count() <= *depth).chain([String::new()]).collect()
        }
    };

    let is_listed = matches!(choice, Submodules::Listed(_));
    let mut report = Report::default();
    for submodule in &submodules {
        let path = dotted(package, submodule);
        let uncompared = |cause: &str| Uncompared { path: path.clone(), cause: cause.to_owned() };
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
            (Some(Ok(old_names)), Some(Ok(new_names))) => {
                let missing_from = |names: &BTreeSet<String>, others| -> Vec<_> {
                    names
                        .difference(others)
                        .filter(|member| show_all || !member.starts_with('_'))
                        .map(|member| name(&path, member))
                        .collect()
                };
                report.added.extend(missing_from(&new_names, &old_names));
                report.removed.extend(missing_from(&old_names, &new_names));
                report.compared += 1;
            }
            (Some(Ok(_)), Some(Err(Fault::Missing))) => {
                report.removed.extend(itself);
                report.findings.push(uncompared("has vanished"));
            }
            (Some(Err(Fault::Missing)), Some(Ok(_))) => report.added.extend(itself),
            (_, Some(Err(Fault::Missing))) if is_listed => report.findings.push(uncompared("isn't there")),
            (Some(Err(Fault::Error(_))), Some(Err(Fault::Error(cause)))) => {
                report.skipped.push(uncompared(&format!("fails to import in both versions: {cause}")));
            }
            (_, Some(Err(Fault::Error(cause)))) => {
                report.findings.push(uncompared(&format!("fails to import: {cause}")));
            }
            (Some(Err(Fault::Error(cause))), _) => {
                report
                    .skipped
                    .push(uncompared(&format!("failed to import in the previous version: {cause}")));
            }
            (None, Some(Ok(_))) => report.skipped.push(uncompared("has no snapshot of the previous version")),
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

        for (word, submodules) in [("note", &self.skipped), ("finding", &self.findings)] {
            for Uncompared { path, cause } in submodules {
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
