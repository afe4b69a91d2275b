//! What a search found, for a terminal and as JSON.

use std::fmt::Write;

use opsheet_base::Result;
use opsheet_base::git::Repository;
use opsheet_base::text::{count, printable};
use serde::Serialize;

use super::Suspects;
use super::probe::Probe;
use super::target::Target;
use crate::compare::{Change, Comparison, Style};
use crate::run::short;

/// The result of a search.
#[derive(Serialize)]
pub struct Outcome {
    /// The full hash of the commit with the step, or `null` if the search couldn't tell.
    pub commit: Option<String>,
    /// The `commit` and `subject` of each remaining candidate, oldest first.
    suspects: Vec<Suspect>,
    /// The last commit that is known not to have the step.
    after: String,
    /// The metric's change over the whole range.
    change: Change,
    /// How many commits were built.
    measured: usize,
    /// The commits that couldn't be measured.
    skipped: Vec<String>,
    /// The comparison of `after` with the last suspect, or `null` if they don't differ significantly.
    comparison: Option<Comparison>,
}

#[derive(Serialize)]
struct Suspect {
    commit: String,
    subject: String,
}

impl Outcome {
    pub(super) fn new(
        repository: &Repository,
        target: &Target<'_>,
        suspects: &Suspects,
        comparison: Option<Comparison>,
        probe: &Probe<'_>,
    ) -> Result<Self> {
        let describe =
            |id: &String| Ok(Suspect { commit: id.clone(), subject: repository.commit(id)?.subject });
        Ok(Self {
            commit: match &suspects.commits[..] {
                [only] if comparison.is_some() => Some(only.clone()),
                _ => None,
            },
            suspects: suspects.commits.iter().map(describe).collect::<Result<_>>()?,
            after: suspects.before.clone(),
            change: target.change.clone(),
            measured: probe.measured(),
            skipped: probe.skipped.iter().cloned().collect(),
            comparison,
        })
    }

    /// The commit, and then the comparison with its parent.
    pub fn text(&self, all: bool) -> String {
        let mut text = match (&self.commit, &self.comparison) {
            (Some(_), _) => "The step is at this commit:\n",
            (None, Some(_)) => "The step is at one of these commits, which can't all be measured:\n",
            (None, None) => "No single commit could be confirmed: the change may be gradual, or too small for the noise. The search ended at:\n",
        }
        .to_owned();
        for Suspect { commit, subject } in &self.suspects {
            let _ = writeln!(text, "  {} {}", short(commit), printable(subject));
        }

        let _ = writeln!(text, "Over the range, {}.", self.change.sentence(Style::TERMINAL));
        let skipped = if self.skipped.is_empty() {
            String::new()
        } else {
            format!(", and skipped {}", self.skipped.len())
        };
        let _ = writeln!(text, "The search measured {}{skipped}.", count(self.measured, "commit"));

        if let Some(comparison) = &self.comparison {
            let _ = write!(text, "\n{}", comparison.text(all));
            for warning in &comparison.warnings {
                let _ = writeln!(text, "\nWarning: {}", printable(warning));
            }
        }
        text
    }
}
