//! The result of a comparison: its changes, and their verdicts.

use std::collections::BTreeSet;

use serde::Serialize;

use crate::item::{by_path, split};
use crate::{Access, Build, Item, Kind};

/// Each list is sorted by module, and then by path.
#[derive(Debug, Default, Serialize)]
pub struct Difference {
    /// What only the new API has. The members of a new type aren't listed.
    pub added: Vec<Change>,
    /// What only the old one has.
    pub removed: Vec<Change>,
    /// What both have, differently.
    pub changed: Vec<Change>,
    /// The other crates whose source could decide what is undecided.
    #[serde(skip)]
    pub leads: BTreeSet<String>,
}

/// One item that differs.
#[derive(Debug, Clone, Serialize)]
#[expect(clippy::struct_excessive_bools, reason = "they are the keys of its JSON")]
pub struct Change {
    /// The item's path. A member stands once, under the shortest path of its type.
    pub path: String,
    /// The module that holds it, or its type.
    pub module: String,
    /// What it is, or was.
    pub kind: Kind,
    /// Its signature before, with any deprecation.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub old: Option<String>,
    /// Its signature after.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub new: Option<String>,
    /// Whether code that used the old API may stop compiling.
    pub breaking: bool,
    /// Whether it has just been deprecated.
    pub deprecated: bool,
    /// Whether it is called breaking only because the source can't show that it isn't.
    pub undecided: bool,
    /// Whether the project has accepted it, so that it is denied by no gate.
    pub accepted: bool,
    /// What differs besides the signature, or why it is undecided. Code stands in backticks.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub reasons: Vec<String>,
    /// The features with which it shows, if it doesn't with those that were asked for.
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
    /// Adds what only another build shows. A change that is worse there takes that verdict.
    pub fn add_build(&mut self, mut other: Self, build: &Build) {
        if build.is_new {
            other.removed.clear();
            other.changed.clear();
            other.added.iter_mut().for_each(|change| change.set(Verdict::Compatible));
        }
        let lists = [
            (&mut self.added, other.added),
            (&mut self.removed, other.removed),
            (&mut self.changed, other.changed),
        ];
        for (known, more) in lists {
            for change in more {
                let change = Change { build: Some(build.label.clone()), ..change };
                let is_same = |one: &&mut Change| {
                    let is_alike = (&one.old, &one.new) == (&change.old, &change.new);
                    let is_one_item = one.place.is_some() && one.place == change.place && is_alike;
                    is_one_item || one.path == change.path && (one.kind != Kind::Impl || is_alike)
                };
                match known.iter_mut().find(is_same) {
                    Some(one) if one.verdict() < change.verdict() => *one = change,
                    Some(_) => {}
                    None => known.push(change),
                }
            }
        }
        self.sort();
    }

    /// Forgets how a crate's macros changed. Under `cfg(doc)` they may be stand-ins that no caller expands.
    pub fn forget_rules(&mut self, of_crate: &str) {
        let is_macro = |change: &Change| {
            change.kind == Kind::Macro && change.old == change.new && !change.path.ends_with('>')
        };
        self.changed.retain(|change| change.package() != of_crate || !is_macro(change));
    }

    /// Says that a build of a crate can't be compared, and why.
    pub fn add_unread_build(&mut self, build: &Build, cause: &str) {
        let item =
            Item::new(format!("{}::<{}>", build.name, build.label), Kind::Feature, build.label.clone());
        let finding = (Verdict::Undecided, format!("can't be read: {cause}"));
        self.add_findings(change(&item.path, Some(&item), Some(&item), false), vec![finding]);
    }

    /// Marks the breaking changes at some paths, and returns the paths that have none.
    pub fn accept<'p>(&mut self, paths: &'p [String]) -> Vec<&'p str> {
        let mut unused = Vec::new();
        for path in paths {
            let is_named = |change: &&mut Change| change.breaking && change.path == *path;
            let all = self.added.iter_mut().chain(&mut self.removed).chain(&mut self.changed);
            if all.filter(is_named).map(|change| change.accepted = true).count() == 0 {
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

    /// Adds findings to the change of a path, or makes one of them.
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

    pub(super) fn set(&mut self, verdict: Verdict) {
        self.breaking = verdict != Verdict::Compatible;
        self.undecided = verdict == Verdict::Undecided;
    }

    fn order(&self, other: &Self) -> std::cmp::Ordering {
        by_path(&self.module, &other.module).then_with(|| by_path(&self.path, &other.path))
    }
}

/// The worst that a change of an item can be. Nobody may rely on what is hidden.
pub(super) fn ceiling(old: &Item) -> Verdict {
    if old.access == Access::Public { Verdict::Breaking } else { Verdict::Compatible }
}

pub(crate) fn change(path: &str, old: Option<&Item>, new: Option<&Item>, breaking: bool) -> Change {
    let kind = new.or(old).map_or(Kind::Module, |item| item.kind);
    let holder = split(path).0;
    let module = if kind.is_member() { split(holder).0 } else { holder };
    Change {
        path: path.to_owned(),
        module: if module.is_empty() { path } else { module }.to_owned(),
        kind,
        old: old.map(Item::to_string),
        new: new.map(Item::to_string),
        breaking: breaking && old.is_some_and(|item| item.access == Access::Public),
        deprecated: old.zip(new).is_some_and(|(was, is)| was.deprecated.is_none() && is.deprecated.is_some()),
        undecided: false,
        accepted: false,
        reasons: Vec::new(),
        build: None,
        place: new
            .or(old)
            .and_then(|item| item.file.as_ref()?.rsplit('/').next().map(str::to_owned).zip(item.line)),
    }
}
