//! The steps of the main line, for a terminal and as JSON.

use std::fmt::Write;

use opsheet_base::text::{count, printable};
use serde::Serialize;

use super::Step;
use super::gaps::{self, Gap};
use crate::compare::{Cause, Change, Style, Threshold, causes, warnings};
use crate::metric::SECTION;
use crate::run::short;
use crate::table::{self, CHANGE_HEADER};
use crate::timeline::{Timeline, count_commits};

/// How many commits, and how many rows and causes of each, are shown unless all are asked for.
const MAX_COMMITS: usize = 20;
const MAX_ROWS: usize = 5;
const MAX_CAUSES: usize = 2;
/// A size changes a little at most commits. Those with no larger change are only counted.
const MIN_PERCENT: f64 = 1.0;

/// The steps in a history.
#[derive(Serialize)]
pub struct Listing {
    /// Every step, newest first.
    steps: Vec<ListedStep>,
    /// The `benchmark`, `after` and `commit` of each place where runs couldn't be compared.
    gaps: Vec<Gap>,
    /// How many commits of the main line were measured.
    points: usize,
    /// How many measurements are of side branches or uncommitted changes.
    other_points: usize,
    #[serde(skip)]
    groups: Vec<Group>,
}

#[derive(Serialize)]
struct ListedStep {
    #[serde(flatten)]
    change: Change,
    /// Whether the metric got worse.
    regression: bool,
    /// The first measured commit with the step. Outside a repository, it is the run's label.
    commit: String,
    /// The last measured commit without it.
    after: String,
    /// How many commits lie between those two. Any of them may be the cause.
    commits_between: usize,
    /// The subject of `commit`.
    subject: Option<String>,
    /// What else differs between the two, such as the compiler.
    warnings: Vec<String>,
}

/// The entries between the same two points.
struct Group {
    entries: std::ops::Range<usize>,
    /// What the two points are called in a terminal, the older first.
    labels: [String; 2],
    causes: Vec<Cause>,
    /// The size of the largest change.
    percent: f64,
}

impl Listing {
    /// Finds the steps. If `commits` is given, only the steps at those commits are kept.
    pub fn of(timeline: &Timeline, thresholds: &[Threshold], commits: Option<&[String]>) -> Self {
        let points = &timeline.points;
        let mut steps = super::find(timeline, thresholds, false).steps;
        let is_wanted =
            |commit: Option<&str>| commits.is_none_or(|all| all.iter().any(|id| commit == Some(id)));
        steps.retain(|step| is_wanted(points[step.to].commit()));
        // A section changes by a greater share than its file, which matters more.
        steps.sort_by_key(|step| {
            (std::cmp::Reverse((step.to, step.from)), step.change.metric.contains(SECTION))
        });

        let mut gaps = gaps::find(timeline);
        gaps.retain(|gap| is_wanted(Some(&gap.after)) && is_wanted(Some(&gap.commit)));

        let on_line: Vec<_> = points.iter().filter(|point| point.is_on_line).collect();
        let mut listing = Self {
            steps: Vec::new(),
            gaps,
            points: count_commits(on_line.iter().copied()),
            other_points: points.len() - on_line.len(),
            groups: Vec::new(),
        };
        for group in steps.chunk_by(|left, right| (left.from, left.to) == (right.from, right.to)) {
            listing.add(timeline, group);
        }
        listing
    }

    fn add(&mut self, timeline: &Timeline, steps: &[Step]) {
        let Step { from, to, .. } = steps[0];
        let old = &timeline.points[from];
        let new = &timeline.points[to];
        let warnings = warnings::conditions(&old.samples, &new.samples);

        let start = self.steps.len();
        self.steps.extend(steps.iter().map(|step| ListedStep {
            change: step.change.clone(),
            regression: step.is_regression,
            commit: new.commit().unwrap_or(&new.samples.label).to_owned(),
            after: old.commit().unwrap_or(&old.samples.label).to_owned(),
            commits_between: timeline.commits_between(from, to),
            subject: new.run().and_then(|run| run.subject.clone()),
            warnings: warnings.clone(),
        }));

        let changes: Vec<_> = steps.iter().map(|step| &step.change).collect();
        self.groups.push(Group {
            entries: start..self.steps.len(),
            labels: [old, new].map(|point| point.commit().map_or_else(|| point.samples.label.clone(), short)),
            causes: causes(&old.samples, &new.samples, &changes),
            percent: changes
                .iter()
                .map(|change| change.percent.map_or(f64::INFINITY, f64::abs))
                .fold(0.0, f64::max),
        });
    }

    /// The newest commit first.
    pub fn text(&self, all: bool) -> String {
        let steps = if self.steps.is_empty() { "No step".into() } else { count(self.steps.len(), "step") };
        let mut text = format!("{steps} in {}.\n", count(self.points, "measured commit"));
        if self.other_points > 0 {
            let others = count(self.other_points, "point");
            let _ = writeln!(
                text,
                "Left out: {others} on other branches or with uncommitted changes, which `bench report` shows."
            );
        }

        for gap in &self.gaps {
            let range = printable(&format!("{}..{}", short(&gap.after), short(&gap.commit))).to_string();
            let _ = writeln!(
                text,
                "Not compared: `{}` across {range}, where its machine, path or workload changes. `opsheet bench --range {range}` measures both alike.",
                printable(&gap.benchmark)
            );
        }

        let mut shown: Vec<_> = self.groups.iter().collect();
        if !all {
            shown.retain(|group| group.percent >= MIN_PERCENT);
            shown.sort_by(|left, right| right.percent.total_cmp(&left.percent));
            shown.truncate(MAX_COMMITS);
            shown.sort_by_key(|group| group.entries.start);
        }

        for group in &shown {
            self.write_group(&mut text, group, all);
        }
        if shown.len() < self.groups.len() {
            let others = count(self.groups.len() - shown.len(), "commit");
            let _ = writeln!(text, "\nThe steps at {others} are smaller, and `--all` shows them.");
        }
        text
    }

    fn write_group(&self, text: &mut String, group: &Group, all: bool) {
        let entries = &self.steps[group.entries.clone()];
        let first = &entries[0];
        let [old, new] = group.labels.each_ref().map(|label| printable(label));
        let _ = if first.commits_between == 0 {
            writeln!(
                text,
                "\n{}",
                format!("{new} {}", printable(first.subject.as_deref().unwrap_or_default())).trim_end()
            )
        } else {
            writeln!(
                text,
                "\n{old}..{new}: one of {}, which `opsheet bench bisect {old} {new} --metric {}` can find",
                count(first.commits_between + 1, "commit"),
                printable(&shlex::try_quote(&first.change.metric).unwrap_or_default())
            )
        };

        let shown = if all { entries.len() } else { entries.len().min(MAX_ROWS) };
        *text += &table::render(
            &CHANGE_HEADER,
            entries[..shown].iter().map(|entry| entry.change.cells().to_vec()),
        );
        if shown < entries.len() {
            let _ = writeln!(text, "  and {} more; `--all` shows them", entries.len() - shown);
        }
        for cause in group.causes.iter().take(MAX_CAUSES) {
            let _ = writeln!(text, "  Cause: {}", cause.sentence(Style::TERMINAL));
        }
        for warning in &first.warnings {
            let _ = writeln!(text, "  Warning: {}", printable(warning));
        }
    }
}
