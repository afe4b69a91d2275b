//! Measurements in the order of their commits' ancestry.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use opsheet_base::git::{Ancestry, Repository};
use opsheet_base::{Diagnostic, Result};

use crate::history::{History, side_at};
use crate::metric::benchmark;
use crate::run::Run;
use crate::samples::{Samples, entries, files_in};

/// The points of a history. Each comes after its ancestors.
#[derive(Default)]
pub struct Timeline {
    /// Never empty, once it has been read.
    pub points: Vec<Point>,
    /// Why their order may be wrong, and the lines of an index that were skipped.
    pub problems: Vec<Diagnostic>,
    pub(crate) pairs: Vec<Pair>,
}

/// The runs of one commit that can be pooled, or one run with uncommitted changes.
pub struct Point {
    /// What they measured.
    pub samples: Samples,
    /// The position of the nearest point among its first parents.
    pub(crate) parent: Option<usize>,
    /// How many first parents its commit has, if git knows.
    pub(crate) depth: Option<usize>,
    /// Whether it is the tip or one of its first parents, without uncommitted changes.
    pub(crate) is_on_line: bool,
    /// Whether it is on that line, or is uncommitted work on the tip.
    is_current: bool,
}

/// Two runs whose repeats were interleaved, each with the position of its point.
pub(crate) struct Pair {
    pub(crate) old: (usize, Samples),
    pub(crate) new: (usize, Samples),
}

impl Timeline {
    /// The recorded runs. The main line is that of the revision `tip`, or else of `HEAD`, in the repository around `root`.
    ///
    /// # Errors
    /// When there are none, they can't be read, or `tip` isn't a commit.
    pub fn of_history(history: &History, root: &Path, tip: Option<&str>) -> Result<Self> {
        let mut groups = history.groups()?;
        let mut timeline = Self { problems: history.problems.clone(), ..Self::default() };

        if let Some((ancestry, tip)) = timeline.ancestry(&groups, root, tip)? {
            groups.sort_by_key(|group| {
                (commit(group).and_then(|commit| ancestry.depth(commit)), group[0].dirty)
            });
            timeline.add_by_ancestry(history, &groups, &ancestry, &tip)?;
        } else {
            groups.sort_by_key(|group| {
                let run = group[0];
                (run.commit_time.as_ref().unwrap_or(&run.time), run.commit_rank, run.dirty)
            });
            timeline.add_by_date(history, &groups)?;
        }
        timeline.add_pairs(history, &groups)?;
        Ok(timeline)
    }

    /// Adds the points at a path to the end of the line: those of a folder of results, one for each folder in a folder,
    /// or else one.
    ///
    /// # Errors
    /// When they can't be read.
    pub fn add_path(&mut self, path: &Path) -> Result<()> {
        if History::exists(path) {
            let recorded = Self::of_history(&History::open(path)?, path, None)?;
            self.append(recorded);
            return Ok(());
        }

        let mut folders =
            if path.is_dir() && files_in(path)?.is_empty() { entries(path)? } else { Vec::new() };
        folders.retain(|entry| entry.is_dir());
        if folders.is_empty() {
            folders.push(path.to_owned());
        }
        for folder in folders {
            self.push(side_at(&folder)?);
        }
        Ok(())
    }

    /// Adds a point to the end of the line.
    pub fn push(&mut self, samples: Samples) {
        let parent = self.tip();
        self.points.push(Point { samples, parent, depth: None, is_on_line: true, is_current: true });
    }

    /// How many commits are measured.
    pub fn commits(&self) -> usize {
        count_commits(&self.points)
    }

    /// Without ancestry every commit is taken to be on the line. Uncommitted work isn't, unless there is nothing else.
    fn add_by_date(&mut self, history: &History, groups: &[Vec<&Run>]) -> Result<()> {
        let has_commits = groups.iter().any(|group| !group[0].dirty);
        for group in groups {
            let is_on_line = !group[0].dirty || !has_commits;
            let samples = history.read(group)?;
            self.points.push(Point {
                samples,
                parent: self.tip(),
                depth: None,
                is_on_line,
                is_current: true,
            });
        }
        Ok(())
    }

    /// The last point of the line.
    pub(crate) fn tip(&self) -> Option<usize> {
        self.points.iter().rposition(|point| point.is_on_line)
    }

    /// A point, its parent, and so on.
    pub(crate) fn lineage(&self, point: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(Some(point), |&point| self.points[point].parent)
    }

    /// How many commits lie between a point and one of its ancestors.
    pub(crate) fn commits_between(&self, old: usize, new: usize) -> usize {
        let new_point = &self.points[new];
        match self.points[old].depth.zip(new_point.depth) {
            Some((old, new)) => (new + usize::from(new_point.is_dirty())).saturating_sub(old + 1),
            None => self.lineage(new).skip(1).take_while(|&point| point > old).count(),
        }
    }

    /// Each benchmark's metrics at the newest point that has it.
    pub(crate) fn latest(&self) -> Samples {
        let has_current = self.points.iter().any(|point| point.is_current);
        let mut latest = Samples::default();
        let mut seen = BTreeSet::new();
        for point in self.points.iter().rev().filter(|point| point.is_current || !has_current) {
            let metrics =
                point.samples.metrics.iter().filter(|(metric, _)| !seen.contains(benchmark(metric)));
            latest.metrics.extend(metrics.map(|(metric, series)| (metric.clone(), series.clone())));
            seen.extend(point.samples.metrics.keys().map(|metric| benchmark(metric)));
        }
        latest
    }

    /// How the measured commits are related, and the tip's hash. This is `None` if git can't tell.
    fn ancestry(
        &mut self,
        groups: &[Vec<&Run>],
        root: &Path,
        tip: Option<&str>,
    ) -> Result<Option<(Ancestry, String)>> {
        let found = Repository::around(root).and_then(|repository| {
            let tip = repository.commit(tip.unwrap_or("HEAD"))?;
            Ok((repository, tip.id))
        });
        let (repository, tip) = match found {
            Ok(found) => found,
            Err(error) if tip.is_some() => return Err(error),
            Err(_) => return Ok(None),
        };

        let commits: Vec<_> = groups.iter().filter_map(|group| commit(group)).collect();
        let ancestry = repository.ancestry(commits.iter().copied().chain([&*tip]))?;
        let unknown = commits.iter().filter(|commit| ancestry.depth(commit).is_none()).count();
        if commits.is_empty() {
            return Ok(None);
        }
        if unknown == commits.len() || (unknown > 0 && repository.is_shallow()) {
            let warning = Diagnostic::warning(
                "this clone lacks measured commits, so all are in the order of their dates",
            );
            self.problems
                .push(warning.help("fetch the whole history, so that side branches can be told apart"));
            return Ok(None);
        }
        Ok(Some((ancestry, tip)))
    }

    fn add_by_ancestry(
        &mut self,
        history: &History,
        groups: &[Vec<&Run>],
        ancestry: &Ancestry,
        tip: &str,
    ) -> Result<()> {
        let line: BTreeSet<_> = ancestry.line(tip).collect();
        // By a commit and whether it had uncommitted changes.
        let mut last_points = BTreeMap::new();

        for (position, group) in groups.iter().enumerate() {
            let commit = commit(group).unwrap_or_default();
            let is_dirty = group[0].dirty;
            let earlier = last_points.get(&(commit, is_dirty));
            let parent = earlier
                .or_else(|| ancestry.line(commit).find_map(|ancestor| last_points.get(&(ancestor, false))));

            let is_on_line = !is_dirty && line.contains(commit);
            self.points.push(Point {
                samples: history.read(group)?,
                parent: parent.copied(),
                depth: ancestry.depth(commit),
                is_on_line,
                is_current: is_on_line || commit == tip,
            });
            last_points.insert((commit, is_dirty), position);
        }
        Ok(())
    }

    /// Collects the interleaved runs. A pair shows what a commit changed only if its old side is an ancestor of its
    /// new one.
    fn add_pairs(&mut self, history: &History, groups: &[Vec<&Run>]) -> Result<()> {
        let runs =
            groups.iter().enumerate().flat_map(|(point, group)| group.iter().map(move |&run| (point, run)));
        let by_id: BTreeMap<_, _> = runs.map(|(point, run)| (&run.id, (point, run))).collect();
        for &(new, run) in by_id.values() {
            let Some(&(old, other)) = run.interleaved_with.as_ref().and_then(|id| by_id.get(id)) else {
                continue;
            };
            if self.lineage(new).skip(1).any(|ancestor| ancestor == old) {
                self.pairs
                    .push(Pair { old: (old, history.samples(other)?), new: (new, history.samples(run)?) });
            }
        }
        Ok(())
    }

    fn append(&mut self, other: Self) {
        let offset = self.points.len();
        let tip = self.tip();
        for point in other.points {
            let parent = match point.parent {
                Some(parent) => Some(parent + offset),
                None if point.is_on_line => tip,
                None => None,
            };
            self.points.push(Point { parent, ..point });
        }
        for Pair { old, new } in other.pairs {
            self.pairs.push(Pair { old: (old.0 + offset, old.1), new: (new.0 + offset, new.1) });
        }
        self.problems.extend(other.problems);
    }
}

impl Point {
    pub(crate) fn run(&self) -> Option<&Run> {
        self.samples.runs.last()
    }

    pub(crate) fn commit(&self) -> Option<&str> {
        self.run()?.commit.as_deref()
    }

    pub(crate) fn is_dirty(&self) -> bool {
        self.run().is_some_and(|run| run.dirty)
    }
}

/// Several points of one commit count once, and each point without a clean commit counts by itself.
pub(crate) fn count_commits<'p>(points: impl IntoIterator<Item = &'p Point>) -> usize {
    let mut commits = BTreeSet::new();
    let mut points_without_commit = 0;
    for point in points {
        match point.commit() {
            Some(commit) if !point.is_dirty() => _ = commits.insert(commit),
            _ => points_without_commit += 1,
        }
    }
    commits.len() + points_without_commit
}

fn commit<'r>(group: &[&'r Run]) -> Option<&'r str> {
    group[0].commit.as_deref()
}
