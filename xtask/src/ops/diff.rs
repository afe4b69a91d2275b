//! `ops diff`: what differs between two states of the matrices, and its gate.

use std::path::Path;

use anyhow::Result;
use clap::ValueEnum;
use opsheet_base::Diagnostic;
use opsheet_base::diagnostic::Kind;
use opsheet_base::markdown::code;
use opsheet_base::text::count;
use opsheet_ops::internal::Difference;
use opsheet_project::matrices::{Differences, Selection};
use opsheet_project::sides;

use super::{Format, json, markdown};
use crate::{Outcome, console};

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub(super) enum Deny {
    /// Either of the others. This is the default.
    Breaking,
    /// An operator is gone.
    Removed,
    /// One may refuse more: by a new or narrowed limitation, or a lost type or opset.
    Narrowed,
}

pub(super) fn run(
    selection: &Selection,
    old: &Path,
    new: Option<&Path>,
    deny: Option<Deny>,
    format: Format,
) -> Result<Outcome> {
    let (old, new) = sides(old, new)?;
    let Differences { matrices, warnings } = selection.differences(&old, new.as_deref())?;
    warnings.iter().for_each(console::report);
    console::print(&if format == Format::Json {
        json(&matrices)?
    } else {
        markdown(&matrices, Difference::to_markdown, |name| format!("# {}", code(name)))
    })?;

    let mut denied = Vec::new();
    let sum = |of: fn(&Difference) -> usize| matrices.iter().map(|matrix| of(&matrix.value)).sum::<usize>();
    let kinds = [
        (Deny::Removed, sum(Difference::removals), "removed operator"),
        (Deny::Narrowed, sum(Difference::narrowings), "new or narrowed limitation"),
        (Deny::Narrowed, sum(Difference::undecided), "undecided limitation"),
    ];
    for (kind, number, noun) in kinds {
        if number > 0 && deny.is_some_and(|deny| deny == kind || deny == Deny::Breaking) {
            denied.push(count(number, noun));
        }
    }
    if denied.is_empty() {
        return Ok(Outcome::Success);
    }
    console::report(&Diagnostic::new(denied.join(", ")).with_kind(Kind::Denied));
    Ok(Outcome::Finding)
}
