//! What a comparison shows, in which order, whether for a terminal or as Markdown.

use std::collections::BTreeSet;

use opsheet_base::markdown;
use opsheet_base::text::{count, printable};

use super::modules::Module;
use super::{Change, Comparison, UnmetBudget};
use crate::metric::{owner_of, split};
use crate::table::{amount, exact_amount};

/// The rows of a list that are shown, unless all are asked for. A comment on GitHub holds 65,536 characters.
const MAX_CHANGES: usize = 40;
const MAX_OTHER_ROWS: usize = 10;
/// The rows that are shown of one command, crate, source or artifact.
const MAX_GROUP_ROWS: usize = 4;
/// These two limits keep the summary at the top within ten lines, unless something failed.
const MAX_TOTALS: usize = 3;
const MAX_CAUSES: usize = 3;

/// How text that comes from users is escaped.
#[derive(Clone, Copy)]
pub(crate) struct Style {
    /// For a name within a sentence.
    pub(crate) code: fn(&str) -> String,
    /// For a metric or a commit.
    pub(crate) name: fn(&str) -> String,
    pub(crate) text: fn(&str) -> String,
}

/// A titled list, and how many rows it has beyond those given.
pub(super) struct List<'c> {
    pub(super) title: String,
    pub(super) rows: Vec<Row<'c>>,
    pub(super) more: usize,
}

pub(super) enum Row<'c> {
    Change(&'c Change),
    /// How many changes of the same command, crate, source or artifact are left out.
    Rest(usize, &'c str),
    Module(&'c Module),
    Name(&'c str),
}

impl Style {
    pub(crate) const TERMINAL: Self = Self {
        code: |name| format!("`{}`", printable(name)),
        name: |name| printable(name).into_owned(),
        text: |text| printable(text).into_owned(),
    };
    pub(crate) const MARKDOWN: Self =
        Self { code: markdown::code, name: markdown::code, text: markdown::text };
}

impl Comparison {
    /// The result in one sentence, without its full stop.
    pub(super) fn verdict(&self) -> String {
        let mut parts = Vec::new();
        if !self.failed.is_empty() {
            parts.push(format!("{} failed", count(self.failed.len(), "benchmark")));
        }
        if !self.over_budget.is_empty() {
            parts.push(format!("{} not met", count(self.over_budget.len(), "budget")));
        }

        let metrics = count(self.judged, "metric");
        let changes = format!(
            "{} and {}",
            count(self.regressions.len(), "regression"),
            count(self.improvements.len(), "improvement")
        );
        let has_changed = !self.regressions.is_empty() || !self.improvements.is_empty();
        match (self.judged, self.unjudged.len()) {
            (0, 0) if parts.is_empty() => parts.push("Nothing to compare".into()),
            (0, _) if parts.is_empty() => parts.push("Too few runs to judge".into()),
            (0, _) => {}
            (_, unjudged) => {
                let is_clean = !has_changed && parts.is_empty();
                parts.push(format!("{} among {metrics}", if is_clean { "No change" } else { &changes }));
                if unjudged > 0 {
                    parts.push(format!("too few runs to judge {unjudged} more"));
                }
            }
        }
        parts.join("; ")
    }

    /// The sentence that names the two sides, and says how large a change their noise would let through.
    pub(super) fn basis(&self, style: Style) -> String {
        let [old, new] = [&self.old, &self.new]
            .map(|side| format!("{} ({})", (style.name)(&side.label), count(side.runs, "run")));
        let sensitivity = match self.sensitivity_percent {
            Some(percent) if percent >= 1000.0 => {
                " These runs are too few or too noisy to show most changes.".into()
            }
            Some(percent) => {
                format!(" With this noise a typical metric must change by {percent:.1}% to show.")
            }
            None => String::new(),
        };
        format!("From {old} to {new}.{sensitivity}")
    }

    /// What failed, the totals and the causes, each after its label.
    pub(super) fn lead(&self, style: Style) -> Vec<(&'static str, String)> {
        let mut lines = Vec::new();
        lines.extend(self.failed.iter().map(|failed| ("Failed", (style.text)(&failed.cause))));
        lines.extend(
            self.over_budget.iter().take(MAX_CHANGES).map(|excess| ("Budget", excess.sentence(style))),
        );
        lines.extend(self.totals.iter().take(MAX_TOTALS).map(|total| ("Total", total.sentence(style))));
        lines.extend(self.causes.iter().take(MAX_CAUSES).map(|cause| ("Cause", cause.sentence(style))));

        if self.causes.is_empty() {
            if let Some(change) = &self.main_change {
                lines.push(("Cause", change.sentence(style)));
            }
            if let Some(module) = self.new_modules.first() {
                lines.push((
                    "Cause",
                    format!("{} is new: {}", (style.name)(&module.name), (style.text)(&module.summary())),
                ));
            }
        }
        lines
    }

    pub(super) fn lists(&self, all: bool) -> Vec<List<'_>> {
        let cut = |limit: usize| if all { usize::MAX } else { limit };
        let mut lists = vec![
            changes("Regressions", &self.regressions, cut(MAX_CHANGES), cut(MAX_GROUP_ROWS)),
            changes("Improvements", &self.improvements, cut(MAX_CHANGES), cut(MAX_GROUP_ROWS)),
            list("New modules", self.new_modules.iter().map(Row::Module).collect(), cut(MAX_OTHER_ROWS)),
            list(
                "Removed modules",
                self.removed_modules.iter().map(Row::Module).collect(),
                cut(MAX_OTHER_ROWS),
            ),
            changes("Too few runs to judge", &self.unjudged, cut(MAX_OTHER_ROWS), usize::MAX),
            list("Appeared", outside(&self.appeared, &self.new_modules), cut(MAX_OTHER_ROWS)),
            list("Vanished", outside(&self.vanished, &self.removed_modules), cut(MAX_OTHER_ROWS)),
        ];
        lists.retain(|list| !list.rows.is_empty());
        lists
    }
}

impl Change {
    /// As in `build//task-clock: 1.20 s → 1.50 s (+25.0%)`.
    pub(crate) fn sentence(&self, style: Style) -> String {
        let [change, old, new, _, metric] = self.cells();
        format!("{}: {}", (style.name)(&metric), (style.text)(&format!("{old} → {new} ({change})")))
    }
}

impl UnmetBudget {
    pub(super) fn sentence(&self, style: Style) -> String {
        let metric = (style.name)(&self.metric);
        let Some(value) = self.value else {
            return format!("{metric} matches no metric, so its `max` can't be checked");
        };

        let unit = self.unit.as_deref();
        let mut figures = [value, self.max].map(|figure| amount(figure, unit));
        if figures[0] == figures[1] {
            figures = [value, self.max].map(|figure| exact_amount(figure, unit));
        }
        let [value, max] = figures.map(|figure| (style.text)(&figure));
        format!("{metric} is {value}, above its `max` of {max}")
    }
}

fn list<'c>(title: &str, mut rows: Vec<Row<'c>>, limit: usize) -> List<'c> {
    let total = rows.len();
    rows.truncate(limit);
    List { title: format!("{title} ({total})"), more: total - rows.len(), rows }
}

fn changes<'c>(title: &str, all: &'c [Change], limit: usize, group_limit: usize) -> List<'c> {
    let mut rows = Vec::new();
    let mut covered = 0;
    for group in all.chunk_by(|left, right| left.owner_topic() == right.owner_topic()) {
        if rows.len() >= limit {
            break;
        }

        // A line that says "1 more" would save nothing.
        let wanted = if group.len() - 1 > group_limit { group_limit } else { group.len() };
        let shown = wanted.min(limit - rows.len());
        rows.extend(group[..shown].iter().map(Row::Change));
        covered += shown;
        if shown == group_limit && shown < group.len() {
            rows.push(Row::Rest(group.len() - shown, group[0].owner_topic()));
            covered += group.len() - shown;
        }
    }
    List { title: format!("{title} ({})", all.len()), rows, more: all.len() - covered }
}

/// The metrics that don't belong to any of `modules`.
fn outside<'c>(metrics: &'c [String], modules: &[Module]) -> Vec<Row<'c>> {
    let modules: BTreeSet<_> = modules.iter().map(|module| &*module.name).collect();
    let is_outside = |metric: &&String| {
        let topic = split(metric).0;
        !modules.contains(topic) && !modules.contains(owner_of(topic))
    };
    metrics.iter().filter(is_outside).map(|metric| Row::Name(metric)).collect()
}
