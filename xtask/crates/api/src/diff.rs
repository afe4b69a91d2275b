//! What was added, removed and changed between two APIs.

mod additions;
mod aliases;
mod breaking;
mod implied;
mod looser;
mod names;
mod normal;
mod render;
mod types;

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use crate::index::Index;
use crate::item::{by_path, split};
use crate::signature::{Signature, declared};
use crate::unnamed::{is_nameless, is_unnamed, reached};
use crate::{Access, Api, Item, Kind};
pub(crate) use names::{PRIMITIVES, is_in_prelude};
use normal::Normal;

/// Each list is sorted by module, and then by path.
#[derive(Debug, Default, Serialize)]
pub struct Difference {
    /// What only the new API has. The members of a new type aren't listed.
    pub added: Vec<Change>,
    /// What only the old one has.
    pub removed: Vec<Change>,
    /// What both have, differently.
    pub changed: Vec<Change>,
}

/// One item that differs.
#[derive(Debug, Clone, Serialize)]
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
}

/// An item as it is reached by one path.
#[derive(Clone)]
struct Entry<'a> {
    item: Item,
    /// The type or trait that it is a member of.
    owner: Option<&'a Item>,
    /// How many generic parameters that had in the old API, if this is of the new one.
    known: Option<usize>,
}

struct Comparison<'a> {
    old: Index<'a>,
    new: Index<'a>,
    found: Difference,
}

impl Difference {
    /// Compares two APIs, in the modules that the settings of both keep.
    pub fn new(old: &Api, new: &Api) -> Self {
        let mut comparison =
            Comparison { old: Index::new(old), new: Index::new(new), found: Self::default() };
        let keeps = |path: &str| old.settings.keeps(path) && new.settings.keeps(path);
        let named = old.items.iter().chain(&new.items).filter(|item| !item.kind.is_member());
        let mut paths: BTreeSet<_> =
            named.map(|item| &*item.path).filter(|path| keeps(path) && !is_unnamed(path)).collect();
        let index = &comparison.old;
        let kept = paths.iter().flat_map(|path| index.meanings(path));
        paths.extend(reached(index, kept.flat_map(|item| index.members(&item.path).chain([item]))));
        // Each pair of types is compared once, under the best path that leads to both.
        let mut owners = BTreeMap::new();
        for &path in &paths {
            let Some(now) = comparison.successor(path) else { continue };
            comparison.compare(path, entries(&comparison.old, path), entries(&comparison.new, now));
            if let (Some(was), Some(is)) = (comparison.old.home(path), comparison.new.home(now)) {
                let rank =
                    (is_unnamed(path), path != is.path, path != was.path, path.matches("::").count(), path);
                let best = owners.entry((&was.path, &is.path)).or_insert((rank, was, is));
                best.0 = best.0.min(rank);
            }
        }
        for path in paths {
            comparison.compare_identity(path);
        }
        for ((.., path), was, is) in owners.into_values() {
            comparison.compare_members(path, was, is);
        }
        let mut found = comparison.found;
        for list in [&mut found.added, &mut found.removed, &mut found.changed] {
            list.sort_by(Change::order);
        }
        found
    }

    /// Every change, by module and then by path.
    pub fn all(&self) -> Vec<&Change> {
        let mut all: Vec<_> = [&self.removed, &self.changed, &self.added].into_iter().flatten().collect();
        all.sort_by(|a, b| a.order(b));
        all
    }
}

impl Entry<'_> {
    fn normal(&self, indexes: [&Index<'_>; 2]) -> Normal {
        let narrowed = self
            .owner
            .zip(self.known)
            .and_then(|(owner, known)| implied::with_defaults(&self.item, owner, known));
        let signature = narrowed.unwrap_or_else(|| Signature::parse(&self.item.signature));
        Normal::new(signature, &self.item, self.owner, indexes)
    }

    /// The names of the generic parameters that it has from its owner.
    fn inherited(&self) -> Vec<String> {
        let owner = self.owner.map(|owner| Signature::parse(&owner.signature)).unwrap_or_default();
        owner.parameters().map(|parameter| declared(parameter).to_owned()).collect()
    }
}

impl Change {
    fn order(&self, other: &Self) -> std::cmp::Ordering {
        by_path(&self.module, &other.module).then_with(|| by_path(&self.path, &other.path))
    }
}

/// What a module-level path stands for. Access and deprecation are the path's own.
fn entries<'a>(index: &Index<'a>, path: &str) -> Vec<Entry<'a>> {
    let reexport = index.at(path).iter().find(|item| item.kind == Kind::Reexport);
    let each = index.meanings(path).into_iter().map(|item| {
        let mut item = item.clone();
        if let Some(reexport) = reexport {
            item.access = reexport.access;
            item.deprecated = reexport.deprecated.clone().or(item.deprecated);
        }
        Entry { item, owner: None, known: None }
    });
    each.collect()
}

impl Comparison<'_> {
    /// Compares the items of one path. There may be several: in different namespaces, or of different `impl` blocks.
    fn compare<'e>(&mut self, path: &str, mut old: Vec<Entry<'e>>, mut new: Vec<Entry<'e>>) {
        // Another crate's name may be a trait and a macro at once.
        let is_foreign = |side: &[Entry<'_>]| side.iter().any(|entry| entry.item.kind == Kind::Reexport);
        let is_one_name = !is_nameless(path);
        let (was_foreign, now_foreign) = (is_one_name && is_foreign(&old), is_one_name && is_foreign(&new));
        let is_level = |was: &Item, is: &Item| {
            was.access == is.access && was.deprecated.is_some() == is.deprecated.is_some()
        };
        let is_plainly_same = |was: &Entry<'_>, is: &Entry<'_>| {
            was.item.signature == is.item.signature
                && is_level(&was.item, &is.item)
                && was.inherited() == is.inherited()
        };
        pair(&mut old, &mut new, is_plainly_same);
        let normal = |indexes, side: Vec<Entry<'_>>| -> Vec<_> {
            side.into_iter().map(|entry| (entry.normal(indexes), entry.item)).collect()
        };
        let (mut old, mut new) = (normal([&self.old, &self.new], old), normal([&self.new, &self.old], new));
        let same = names::Same { old: &self.old, new: &self.new };
        let mut pairs = pair(&mut old, &mut new, |was, is| was.0.is_same(&is.0, &same));
        pairs.retain(|(was, is)| !is_level(&was.1, &is.1));
        pairs.extend(pair(&mut old, &mut new, |was, is| {
            was.0.has_same_subject(&is.0, &same) && is_rival(was.1.kind, is.1.kind)
        }));
        pairs.extend(pair(&mut old, &mut new, |was, is| {
            was.1.kind != Kind::Impl && is_rival(was.1.kind, is.1.kind)
        }));
        for ((old_form, was), (new_form, is)) in pairs {
            let (before, after) = ((&was, &old_form), (&is, &new_form));
            let breaking = is.access > was.access || !breaking::is_compatible(before, after, &same);
            // Where each can replace the other, only the order or the place of bounds differs.
            let back = names::Same { old: &self.new, new: &self.old };
            if !breaking && is_level(&was, &is) && breaking::is_compatible(after, before, &back) {
                continue;
            }
            self.found.changed.push(change(path, Some(&was), Some(&is), breaking));
        }
        old.retain(|(form, was)| !self.is_no_loss(was, form));
        new.retain(|(form, is)| !self.is_no_gain(is, form));
        self.found
            .removed
            .extend(old.iter().filter(|_| !now_foreign).map(|(_, was)| change(path, Some(was), None, true)));
        self.found
            .added
            .extend(new.iter().filter(|_| !was_foreign).map(|(_, is)| change(path, None, Some(is), false)));
    }
}

/// Takes out the entries that belong together.
fn pair<T>(old: &mut Vec<T>, new: &mut Vec<T>, fits: impl Fn(&T, &T) -> bool) -> Vec<(T, T)> {
    let mut pairs = Vec::new();
    for was in std::mem::take(old) {
        match new.iter().position(|is| fits(&was, is)) {
            Some(at) => pairs.push((was, new.remove(at))),
            None => old.push(was),
        }
    }
    pairs
}

/// Whether items of these kinds can't share a path, so that one has replaced the other.
fn is_rival(a: Kind, b: Kind) -> bool {
    let namespace = |kind| match kind {
        Kind::Function
        | Kind::Constant
        | Kind::Static
        | Kind::Method
        | Kind::AssociatedConstant
        | Kind::Variant => Kind::Function,
        Kind::Macro | Kind::Field | Kind::Impl => kind,
        _ => Kind::Module,
    };
    namespace(a) == namespace(b) || a == Kind::Reexport || b == Kind::Reexport
}

fn change(path: &str, old: Option<&Item>, new: Option<&Item>, breaking: bool) -> Change {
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
    }
}
