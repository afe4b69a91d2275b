//! The datasets that came, went and changed, by the registries and their lock files. Nothing is measured.

use std::collections::BTreeMap;

use opsheet_base::markdown::{code, text};
use opsheet_base::text::{count, printable};
use opsheet_datasets::lock::Entry;
use opsheet_datasets::registry::Dataset;

use super::Lists;
use crate::datasets::sheet::Sheet;
use crate::project::Project;
use crate::{Outcome, console};

/// A dataset with its figures, and the tokenizer that they are in.
type Listed<'s> = (&'s Dataset, Option<&'s Entry>, &'s str);

pub(super) fn lists(old: &[Sheet], new: &[Sheet]) -> Lists {
    let (old, new) = (by_name(old), by_name(new));
    let only = |a: &BTreeMap<&str, Listed<'_>>, b: &BTreeMap<&str, Listed<'_>>| {
        let each =
            a.iter().filter(|(name, _)| !b.contains_key(*name)).map(|(name, (_, entry, _))| match entry {
                Some(entry) => format!(
                    "{}: {}, {}",
                    code(name),
                    count(entry.rows, "row"),
                    count(entry.tokens.total, "token")
                ),
                None => code(name),
            });
        each.collect()
    };
    let changed = old.iter().filter_map(|(name, was)| {
        let changes = changes(was, new.get(name)?);
        (!changes.is_empty()).then(|| format!("{}: {}", code(name), changes.join("; ")))
    });
    vec![("Added", only(&new, &old)), ("Removed", only(&old, &new)), ("Changed", changed.collect())]
}

/// Warns if the lock files, which the notes are read from, are behind the data.
pub(super) fn tell_stale(sheets: &[Sheet], project: &Project) {
    for sheet in sheets {
        match sheet.check(project).map(|check| check.tell()) {
            Ok(Outcome::Success) => {}
            Ok(_) => console::tell("warning: the notes have the lock file's figures, which may be stale"),
            Err(error) => console::tell(format_args!(
                "warning: the figures of the datasets can't be checked: {}",
                printable(&error.to_string())
            )),
        }
    }
}

fn by_name(sheets: &[Sheet]) -> BTreeMap<&str, Listed<'_>> {
    let each = sheets.iter().flat_map(|Sheet { registry, lock, .. }| {
        let datasets = registry.datasets.iter();
        datasets
            .map(|dataset| (dataset.name(), (dataset, lock.figures(dataset), &*registry.settings.tokenizer)))
    });
    each.collect()
}

fn changes(old: &Listed<'_>, new: &Listed<'_>) -> Vec<String> {
    let differing = facts(old).into_iter().zip(facts(new)).filter(|(was, is)| was != is);
    let shown = |value: &str| if value.is_empty() { "none".to_owned() } else { text(value) };
    let mut changes: Vec<_> = differing
        .map(|((what, was), (_, is))| format!("{what} {}, was {}", shown(&is), shown(&was)))
        .collect();
    if changes.is_empty() && old.0.mapping() != new.0.mapping() {
        changes.push("other columns or files are read".to_owned());
    }
    if changes.is_empty() && old.1.zip(new.1).is_some_and(|(was, is)| was.data != is.data) {
        changes.push("its data changed".to_owned());
    }
    changes
}

fn facts((dataset, entry, tokenizer): &Listed<'_>) -> [(&'static str, String); 9] {
    let joined = |names: &[&Option<String>]| {
        names.iter().filter_map(|name| name.as_deref()).collect::<Vec<_>>().join(", ")
    };
    let subsets: Vec<_> = dataset.subsets.iter().map(|subset| &*subset.0.name).collect();
    [
        ("rows", entry.map(|entry| entry.rows.to_string()).unwrap_or_default()),
        ("tokens", entry.map(|entry| entry.tokens.total.to_string()).unwrap_or_default()),
        ("tokenizer", (*tokenizer).to_owned()),
        ("id", joined(&[&dataset.hf, &dataset.modelscope])),
        ("revision", joined(&[&dataset.revision, &dataset.modelscope_revision])),
        ("path", dataset.path.join(", ")),
        ("subsets", subsets.join(", ")),
        ("splits", dataset.splits.join(", ")),
        ("tags", dataset.tags.join(", ")),
    ]
}
