//! The result of a comparison: its changes, and their verdicts.

use std::collections::BTreeSet;

use serde::Serialize;

use crate::item::{by_path, split};
use crate::{Access, Item, Kind};

/// The changes between two APIs. Each list is sorted by module, and then by path.
#[derive(Debug, Default, Serialize)]
pub struct Difference {
    /// The changes for items that only the new API has. The members of a new type aren't listed.
    pub added: Vec<Change>,
    /// The changes for items that only the old API has.
    pub removed: Vec<Change>,
    /// The changes for items that differ between the two.
    pub changed: Vec<Change>,
    /// The other crates whose source could decide what is undecided.
    #[serde(skip)]
    pub leads: BTreeSet<String>,
}

/// One item that differs.
#[derive(Debug, Clone, Serialize)]
#[expect(clippy::struct_excessive_bools, reason = "they are the keys of its JSON")]
pub struct Change {
    /// The item's path. A member appears once, under the shortest path of its type.
    pub path: String,
    /// The module that holds the item or its type.
    pub module: String,
    /// The kind of item.
    pub kind: Kind,
    /// The old signature, with any deprecation.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub old: Option<String>,
    /// The new signature.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub new: Option<String>,
    /// Whether code that used the old API may stop compiling. It is also true for an undecided change.
    pub breaking: bool,
    /// Whether the item is newly deprecated.
    pub deprecated: bool,
    /// Whether the change counts as breaking only because the source can't show that it is compatible.
    pub undecided: bool,
    /// Whether the project has accepted the change, so that no gate denies it.
    pub accepted: bool,
    /// What differs besides the signature, or why the change is undecided. Code is in backticks.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub reasons: Vec<String>,
    /// The build in which the change appears, if it doesn't with the requested features.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub build: Option<String>,
    /// The file's last name and the line, which tell one item under two paths from two items.
    #[serde(skip)]
    pub(crate) place: Option<(String, usize)>,
}

/// What a change means for callers, from the best case to the worst.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Verdict {
    Compatible,
    Undecided,
    Breaking,
}

/// A verdict with its reason.
pub(crate) type Finding = (Verdict, String);

impl Difference {
    /// Forgets how a crate's macros changed. Under `cfg(doc)` they may be stand-ins that no caller expands.
    pub fn forget_rules(&mut self, of_crate: &str) {
        let is_macro = |change: &Change| {
            change.kind == Kind::Macro && change.old == change.new && !change.path.ends_with('>')
        };
        self.changed.retain(|change| change.package() != of_crate || !is_macro(change));
    }

    /// Marks the breaking changes at some paths, and returns the paths that have none.
    pub fn accept<'p>(&mut self, paths: &'p [String]) -> Vec<&'p str> {
        let mut unused = Vec::new();
        for path in paths {
            let mut is_used = false;
            for change in self.added.iter_mut().chain(&mut self.removed).chain(&mut self.changed) {
                if change.breaking && change.path == *path {
                    change.accepted = true;
                    is_used = true;
                }
            }
            if !is_used {
                unused.push(path.as_str());
            }
        }
        unused
    }

    pub(crate) fn sort(&mut self) {
        for list in [&mut self.added, &mut self.removed, &mut self.changed] {
            list.sort_by(Change::order);
        }
    }

    /// Adds findings to the recorded change with the same path and kind. If there is none, `change` is recorded first.
    pub(crate) fn add_findings(&mut self, change: Change, findings: Vec<Finding>) {
        if findings.is_empty() {
            return;
        }
        let is_same = |known: &Change| known.path == change.path && known.kind == change.kind;
        let position = self.changed.iter().rposition(is_same).unwrap_or_else(|| {
            self.changed.push(change);
            self.changed.len() - 1
        });

        for finding in findings {
            self.changed[position].add(finding);
        }
    }

    /// Every change, by module and then by path.
    pub fn all(&self) -> Vec<&Change> {
        let mut all: Vec<_> = [&self.removed, &self.changed, &self.added].into_iter().flatten().collect();
        all.sort_by(|a, b| a.order(b));
        all
    }
}

/// The crate or the Python package that a path starts with.
pub fn package_of(path: &str) -> &str {
    path.split([':', '.']).next().unwrap_or_default()
}

impl Change {
    /// The crate or the Python package that it is in.
    pub fn package(&self) -> &str {
        package_of(&self.path)
    }

    pub(crate) fn verdict(&self) -> Verdict {
        match (self.breaking, self.undecided) {
            (false, _) => Verdict::Compatible,
            (true, true) => Verdict::Undecided,
            (true, false) => Verdict::Breaking,
        }
    }

    pub(crate) fn add(&mut self, (verdict, reason): Finding) {
        self.set(verdict.max(self.verdict()));
        self.reasons.push(reason);
    }

    pub(crate) fn set(&mut self, verdict: Verdict) {
        self.breaking = verdict != Verdict::Compatible;
        self.undecided = verdict == Verdict::Undecided;
    }

    fn order(&self, other: &Self) -> std::cmp::Ordering {
        by_path(&self.module, &other.module).then_with(|| by_path(&self.path, &other.path))
    }
}

/// The worst verdict that a change to an item can get. Nobody may rely on a hidden item.
pub(crate) fn ceiling(old: &Item) -> Verdict {
    if old.access == Access::Public { Verdict::Breaking } else { Verdict::Compatible }
}

/// Describes a change from `old` to `new`. It is only breaking if the old item was public.
pub(crate) fn change(path: &str, old: Option<&Item>, new: Option<&Item>, breaking: bool) -> Change {
    let kind = new.or(old).map_or(Kind::Module, |item| item.kind);
    let parent = split(path).0;
    let module = if kind.is_member() { split(parent).0 } else { parent };
    Change {
        path: path.to_owned(),
        module: if module.is_empty() { path } else { module }.to_owned(),
        kind,
        old: old.map(Item::to_string),
        new: new.map(Item::to_string),
        breaking: breaking && old.is_some_and(|item| item.access == Access::Public),
        deprecated: old
            .zip(new)
            .is_some_and(|(old, new)| old.deprecated.is_none() && new.deprecated.is_some()),
        undecided: false,
        accepted: false,
        reasons: Vec::new(),
        build: None,
        place: new.or(old).and_then(place),
    }
}

fn place(item: &Item) -> Option<(String, usize)> {
    let file_name = item.file.as_ref()?.rsplit('/').next()?;
    Some((file_name.to_owned(), item.line?))
}
