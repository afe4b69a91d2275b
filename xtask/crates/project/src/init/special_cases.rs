//! Finds the operators that a table lacks, and that other code of its package singles out.

use std::collections::BTreeMap;
use std::path::Path;

use opsheet_base::{Diagnostic, paths};

use super::choose::Candidate;

/// How many of them a warning names.
const MAX_NAMED: usize = 10;

/// Only a maintainer knows whether such code runs the operator, or refuses or fuses it.
pub(super) fn warning(Candidate { draft, matrix }: &Candidate<'_>, root: &Path) -> Option<Diagnostic> {
    let domains = &matrix.coverage.as_ref()?.domains;
    let mut places = BTreeMap::new();
    for case in &draft.package.special_cases {
        if domains.iter().any(|domain| domain.missing.contains(&case.name)) {
            let file = paths::relative(&draft.package.folder.join(&case.file), root);
            places.entry(&case.name).or_insert(format!("{file}:{}", case.line));
        }
    }
    if places.is_empty() {
        return None;
    }

    let mut lines: Vec<_> =
        places.iter().take(MAX_NAMED).map(|(name, place)| format!("`{name}` ({place})")).collect();
    if places.len() > MAX_NAMED {
        lines.push(format!("and {} more", places.len() - MAX_NAMED));
    }
    let warning = Diagnostic::warning(format_args!(
        "the table lacks operators that other code tests for: {}",
        lines.join(", ")
    ));
    Some(warning.help("they are shown as missing, so add an `[[operator]]` entry for each that runs"))
}
