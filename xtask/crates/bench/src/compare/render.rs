//! A comparison for a terminal, and as Markdown for a pull request.

use std::fmt::Write;

use opsheet_base::markdown;
use opsheet_base::text::{count, printable};

use super::{Change, Comparison};
use crate::table::{self, amount};

const HEADER: [&str; 5] = ["Change", "Old", "New", "Confidence", "Metric"];
/// The rows of a list that are shown, unless all are asked for. A comment on GitHub holds 65,536 characters.
const CHANGES: usize = 40;
const OTHERS: usize = 10;

/// A titled list, and how many rows it has beyond those given.
struct List<'c> {
    title: String,
    changes: &'c [Change],
    names: &'c [String],
    more: usize,
}

impl Comparison {
    /// Everything but the warnings.
    pub fn text(&self, all: bool) -> String {
        let mut text = String::new();
        for List { title, changes, names, more } in self.lists(all) {
            let _ = writeln!(text, "{title}");
            if !changes.is_empty() {
                text += &table::render(&HEADER, changes.iter().map(|change| change.cells().to_vec()));
            }
            for name in names {
                let _ = writeln!(text, "  {}", printable(name));
            }
            if more > 0 {
                let _ = writeln!(text, "  and {more} more; `--all` shows them");
            }
            text.push('\n');
        }
        format!("{text}{}\n{}\n", self.verdict(), self.basis(|label| printable(label).into()))
    }

    /// Everything.
    pub fn markdown(&self, all: bool) -> String {
        let mut text = format!(
            "### Benchmarks: {}\n\n{}\n",
            self.verdict().to_lowercase().trim_end_matches('.'),
            self.basis(markdown::code)
        );
        for warning in &self.warnings {
            let _ = writeln!(text, "\n> **Warning:** {}", markdown::text(warning));
        }
        for List { title, changes, names, more } in self.lists(all) {
            let _ = writeln!(text, "\n#### {title}\n");
            let row = |change: &Change| {
                let [figures @ .., metric] = change.cells();
                figures.iter().map(|cell| markdown::text(cell)).chain([markdown::code(&metric)]).collect()
            };
            if !changes.is_empty() {
                text += &markdown::table(&HEADER, changes.iter().map(row));
            }
            for name in names {
                let _ = writeln!(text, "- {}", markdown::code(name));
            }
            if more > 0 {
                let _ = writeln!(text, "\nAnd {more} more.");
            }
        }
        text
    }

    fn verdict(&self) -> String {
        match (self.judged, self.regressions.len(), self.improvements.len(), self.unjudged.len()) {
            (0, .., 0) => "Nothing to compare.".into(),
            (0, ..) => "Too few runs to judge.".into(),
            (judged, worse, better, unjudged) => format!(
                "{} among {}{}.",
                if worse + better == 0 {
                    "No change".into()
                } else {
                    format!("{} and {}", count(worse, "regression"), count(better, "improvement"))
                },
                count(judged, "metric"),
                if unjudged > 0 { format!("; too few runs to judge {unjudged} more") } else { String::new() },
            ),
        }
    }

    fn basis(&self, quoted: fn(&str) -> String) -> String {
        let [old, new] = [&self.old, &self.new]
            .map(|side| format!("{} ({})", quoted(&side.label), count(side.runs, "run")));
        let needed = match self.sensitivity_percent {
            Some(percent) if percent >= 1000.0 => {
                " These runs are too few or too noisy to show most changes.".into()
            }
            Some(percent) => {
                format!(" With this noise a typical metric must change by {percent:.1}% to show.")
            }
            None => String::new(),
        };
        format!("From {old} to {new}.{needed}")
    }

    fn lists<'c>(&'c self, all: bool) -> impl Iterator<Item = List<'c>> {
        let list = move |title: &str, changes: &'c [Change], names: &'c [String], most: usize| {
            let total = changes.len() + names.len();
            let shown = if all { total } else { total.min(most) };
            let (changes, names) =
                (changes.get(..shown).unwrap_or_default(), names.get(..shown).unwrap_or_default());
            (total > 0).then(|| List {
                title: format!("{title} ({total})"),
                changes,
                names,
                more: total - shown,
            })
        };
        let lists = [
            list("Regressions", &self.regressions, &[], CHANGES),
            list("Improvements", &self.improvements, &[], CHANGES),
            list("Too few runs to judge", &self.unjudged, &[], OTHERS),
            list("Appeared", &[], &self.appeared, OTHERS),
            list("Vanished", &[], &self.vanished, OTHERS),
        ];
        lists.into_iter().flatten()
    }
}

impl Change {
    /// As [`HEADER`] names them.
    pub(crate) fn cells(&self) -> [String; 5] {
        let unit = self.unit.as_deref();
        let (mut old, mut new) = (amount(self.old, unit), amount(self.new, unit));
        if self.exact && old == new {
            [old, new] = [self.old, self.new]
                .map(|value| format!("{value} {}", unit.unwrap_or_default()).trim_end().into());
        }
        let change = match self.percent {
            Some(percent) if percent == 0.0 || percent.abs() >= 0.1 => format!("{percent:+.1}%"),
            Some(percent) if percent.abs() >= 0.001 => format!("{percent:+.3}%"),
            Some(percent) => format!("{percent:+.0e}%"),
            None => "from 0".into(),
        };
        let confidence = match self.confidence {
            _ if self.exact => "exact".into(),
            Some(confidence) if confidence > 0.999 => "> 99.9%".into(),
            Some(confidence) => format!("{:.1}%", confidence * 100.0),
            None => "none".into(),
        };
        [change, old, new, confidence, self.metric.clone()]
    }
}
