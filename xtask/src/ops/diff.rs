//! `ops diff`: printing the differences between two states of the matrices, and applying `--deny`.

use std::path::Path;

use anyhow::{Result, bail};
use clap::ValueEnum;
use opsheet_base::markdown::code;
use opsheet_ops::internal::Difference;
use opsheet_project::comparison_ends;
use opsheet_project::matrices::{Differences, Selection};

use super::{Format, json, markdown};
use crate::{Outcome, console};

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub(super) enum Deny {
    Breaking,
    Removed,
    Narrowed,
}

pub(super) fn run(
    selection: &Selection,
    old: &Path,
    new: Option<&Path>,
    deny: Option<Deny>,
    format: Format,
) -> Result<Outcome> {
    let (old, new) = comparison_ends(old, new)?;
    let Differences { matrices, warnings } = selection.differences(&old, new.as_deref())?;
    warnings.iter().for_each(console::report);
    let text = if format == Format::Json {
        json(&matrices)?
    } else {
        markdown(&matrices, Difference::to_markdown, |name| format!("# {}", code(name)))
    };
    console::print(&text)?;

    let sum = |counter: fn(&Difference) -> usize| matrices.iter().map(|matrix| counter(&matrix.value)).sum();
    let counts = [
        (Deny::Removed, sum(Difference::removals), "removed operator"),
        (Deny::Narrowed, sum(Difference::narrowings), "new or narrowed limitation"),
        (Deny::Narrowed, sum(Difference::undecided), "undecided limitation"),
    ];
    if deny.is_some() && !warnings.is_empty() {
        bail!("a matrix couldn't be read at the revision, so `--deny` can't tell what was lost");
    }
    Ok(crate::deny::check(&counts, |kind| deny == Some(kind) || deny == Some(Deny::Breaking)))
}
