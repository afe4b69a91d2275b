//! The tables of a Python package. Its syntax only suggests rules; the evaluator says which names each one finds.

mod classes;
mod dictionaries;
mod dispatchers;
mod import_name;
mod namespaces;
mod refusals;
mod registrars;
mod site;
mod sites;
mod tables;

use std::collections::BTreeSet;
use std::path::Path;

use opsheet_base::{Error, Result, paths};
use opsheet_source::python::{self as source, Input};

use crate::{Package, Rule};
use dispatchers::Dispatcher;
use sites::Sites;

/// A rule that may read a table, or a part of one.
#[derive(Default)]
struct Lead {
    rule: Rule,
    /// The names that are written out. Where they are all, they tell whether the rule is worth trying.
    written: BTreeSet<String>,
    /// Whether there may be names that are computed.
    is_open: bool,
    /// The function that holds all of it.
    function: Option<String>,
    /// What it adds to. Leads that have one of these in common fill one table.
    fills: BTreeSet<String>,
    /// Where the table can be found at run time, as `MODULE:EXPRESSION`.
    location: Option<String>,
}

pub(crate) fn read_package(folder: &Path) -> Result<(Package, Vec<Error>)> {
    let name = import_name::of(folder);
    let root = name.split('.').fold(folder.to_owned(), |inner, _| inner.join(".."));
    read(&paths::clean(&root), Some(name), |_| true)
}

/// Reads the files of a folder, or of its `src`, that are in no package. Returns `None` if they have nothing to report.
pub(crate) fn read_scripts(folder: &Path) -> Option<Result<(Package, Vec<Error>)>> {
    let is_excluded = |parent: &Path| {
        let name = parent.file_name().unwrap_or_default().to_string_lossy();
        crate::SKIPPED_FOLDERS.contains(&&*name)
            || crate::is_python_package(&folder.join(parent))
            || crate::is_python_package(&folder.join("src").join(parent))
    };
    let is_script = |file: &str| !Path::new(file).ancestors().skip(1).any(is_excluded);

    match read(folder, None, is_script) {
        Ok((package, problems)) if package.tables.is_empty() && problems.is_empty() => None,
        result => Some(result),
    }
}

fn read(
    folder: &Path,
    name: Option<String>,
    wanted: impl Fn(&str) -> bool + Send,
) -> Result<(Package, Vec<Error>)> {
    let input = Input::find(folder, name.as_deref(), Vec::new())?;
    let folder = folder.to_owned();
    source::read(input, move |tree| {
        let sites = Sites::of(tree, &tree.search(wanted, |_| true)?);
        let mut leads = registrars::leads(&sites);
        leads.extend(dictionaries::leads(&sites));
        for lead in &mut leads {
            let key = namespaces::key_pattern(&sites, lead);
            lead.rule.set("key", key);
        }
        leads.extend(namespaces::leads(&sites));
        let dispatchers = dispatchers::find(&sites);
        leads.extend(dispatchers.iter().map(Dispatcher::lead));
        let (tables, mut problems) = tables::tables(tree, &leads);
        // One file that doesn't parse shouldn't hide the others.
        problems.extend(tree.take_error());

        let package = Package {
            folder,
            name,
            language: crate::Language::Python,
            tables,
            error_constructors: BTreeSet::new(),
            refusals: refusals::refusals(&sites),
            special_cases: dispatchers.iter().flat_map(Dispatcher::special_cases).collect(),
        };
        Ok((package, problems))
    })
}
