//! Carrying the figures of another tool's table over into the lock files.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::path::Path;

use opsheet_base::text::{self, count};
use opsheet_base::{Diagnostic, Error, Result, atomic};
use opsheet_datasets::import;

use super::Sheet;
use crate::Project;

/// Copies the figures in a page's table into the lock files. A dataset that has been measured keeps its own figures.
///
/// # Errors
/// When the page has no figure of any dataset, or a lock file can't be written.
pub fn carry_over(project: &Project, page: &Path, report: fn(&Diagnostic)) -> Result<()> {
    let _locks = Sheet::lock_registries(project, report);
    let text = text::read(page)?;
    let mut sheets = Sheet::require(project)?;

    let mut found = 0;
    let mut carried = 0;
    // For each row, how many registries lack it.
    let mut unmatched = BTreeMap::<_, usize>::new();
    for Sheet { registry, lock, .. } in &mut sheets {
        let mut published = import::published(&text, registry);
        found += published.figures.len() + published.of_other_subsets.len();
        for dataset in &registry.datasets {
            let name = dataset.name();
            let has_changed =
                lock.carried.get(name).is_some_and(|earlier| earlier.selection != dataset.selection());
            if lock.figures(dataset).is_some() {
                published.figures.remove(name);
            } else if let Some(&line) = published.of_other_subsets.get(name) {
                report(&left_out(format_args!("`{name}` has other subsets than this row")).at(page, line));
            } else if has_changed && published.figures.remove(name).is_some() {
                report(
                    &left_out(format_args!("the subsets or splits of `{name}` have changed")).in_file(page),
                );
            }
        }

        carried += published.figures.len();
        lock.carried.extend(published.figures);
        for row in published.unmatched {
            *unmatched.entry(row).or_default() += 1;
        }
    }

    if found == 0 {
        let error = Error::new("this page has no figure of any of the registry's datasets").in_file(page);
        return Err(error.help("it needs a table of ids, subsets, sizes and statistics, as ms-swift's"));
    }

    for Sheet { registry, lock, .. } in &sheets {
        let path = registry.lock_path();
        atomic::write(&path, lock.to_toml())
            .map_err(|error| Error::new(format_args!("can't write the lock file: {error}")).in_file(&path))?;
    }

    for ((line, id), _) in unmatched.into_iter().filter(|&(_, lacking)| lacking == sheets.len()) {
        report(&left_out(format_args!("no dataset of the registry is `{id}`")).at(page, line));
    }

    report(&Diagnostic::progress(format_args!(
        "{} carried over; `{}` writes the pages",
        count(carried, "figure"),
        project.command
    )));
    Ok(())
}

fn left_out(cause: impl Display) -> Diagnostic {
    Diagnostic::warning(format_args!("{cause}, so its figure is left out"))
}
