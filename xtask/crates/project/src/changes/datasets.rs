//! Listing the added, removed and changed datasets from the registries and their lock files. Nothing is measured.

use std::collections::BTreeMap;

use opsheet_base::Diagnostic;
use opsheet_base::diagnostic::Severity;
use opsheet_base::markdown::{code, text};
use opsheet_base::text::count;
use opsheet_datasets::lock::Entry;
use opsheet_datasets::registry::Dataset;

use super::Lists;
use crate::Project;
use crate::datasets::Sheet;

/// A dataset as one state has it.
struct DatasetState<'s> {
    dataset: &'s Dataset,
    entry: Option<&'s Entry>,
    /// The tokenizer that its figures are in.
    tokenizer: &'s str,
}

type ByName<'s> = BTreeMap<&'s str, DatasetState<'s>>;

pub(super) fn lists(old: &[Sheet], new: &[Sheet]) -> Lists {
    let old = by_name(old);
    let new = by_name(new);

    let mut items = Vec::new();
    for (name, before) in &old {
        let Some(after) = new.get(name) else { continue };
        let changes = changes(before, after);
        if !changes.is_empty() {
            items.push(format!("{}: {}", code(name), changes.join("; ")));
        }
    }
    vec![("Added", only_in(&new, &old)), ("Removed", only_in(&old, &new)), ("Changed", items)]
}

/// Warns if the lock files, which the notes are read from, are behind the data.
pub(super) fn warnings(sheets: &[Sheet], project: &Project) -> Vec<Diagnostic> {
    let mut warnings = Vec::new();
    for sheet in sheets {
        let diagnostics = sheet.check(project).unwrap_or_else(|error| vec![error]);
        let is_stale = diagnostics.iter().any(|diagnostic| diagnostic.severity() == Severity::Error);
        warnings.extend(diagnostics.into_iter().map(Diagnostic::at_most_warning));
        if is_stale {
            warnings.push(Diagnostic::warning("the notes have the lock file's figures, which may be stale"));
        }
    }
    warnings
}

fn by_name(sheets: &[Sheet]) -> ByName<'_> {
    let mut datasets = ByName::new();
    for Sheet { registry, lock, .. } in sheets {
        for dataset in &registry.datasets {
            let state = DatasetState {
                dataset,
                entry: lock.figures(dataset),
                tokenizer: &registry.settings.tokenizer,
            };
            datasets.insert(dataset.name(), state);
        }
    }
    datasets
}

fn only_in(datasets: &ByName<'_>, others: &ByName<'_>) -> Vec<String> {
    let item = |(name, state): (&&str, &DatasetState<'_>)| match state.entry {
        Some(entry) => {
            format!("{}: {}, {}", code(name), count(entry.rows, "row"), count(entry.tokens.total, "token"))
        }
        None => code(name),
    };
    datasets.iter().filter(|(name, _)| !others.contains_key(*name)).map(item).collect()
}

fn changes(old: &DatasetState<'_>, new: &DatasetState<'_>) -> Vec<String> {
    let shown = |value: &str| if value.is_empty() { "none".to_owned() } else { text(value) };
    let mut changes = Vec::new();
    for ((label, before), (_, after)) in facts(old).into_iter().zip(facts(new)) {
        if before != after {
            changes.push(format!("{label} {}, was {}", shown(&after), shown(&before)));
        }
    }

    if changes.is_empty() && old.dataset.mapping() != new.dataset.mapping() {
        changes.push("other columns or files are read".to_owned());
    }
    if changes.is_empty() && old.entry.zip(new.entry).is_some_and(|(before, after)| before.data != after.data)
    {
        changes.push("its data changed".to_owned());
    }
    changes
}

fn facts(DatasetState { dataset, entry, tokenizer }: &DatasetState<'_>) -> [(&'static str, String); 9] {
    let joined =
        |names: [&Option<String>; 2]| names.into_iter().flatten().cloned().collect::<Vec<_>>().join(", ");
    let subsets: Vec<_> = dataset.subsets.iter().map(|subset| &*subset.0.name).collect();
    [
        ("rows", entry.map(|entry| entry.rows.to_string()).unwrap_or_default()),
        ("tokens", entry.map(|entry| entry.tokens.total.to_string()).unwrap_or_default()),
        ("tokenizer", (*tokenizer).to_owned()),
        ("id", joined([&dataset.hf, &dataset.modelscope])),
        ("revision", joined([&dataset.revision, &dataset.modelscope_revision])),
        ("path", dataset.path.join(", ")),
        ("subsets", subsets.join(", ")),
        ("splits", dataset.splits.join(", ")),
        ("tags", dataset.tags.join(", ")),
    ]
}
