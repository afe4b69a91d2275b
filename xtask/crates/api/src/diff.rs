//! What was added, removed and changed between two APIs.

mod additions;
mod aliases;
mod auto;
mod bounds;
mod breaking;
mod bump;
mod changes;
mod facts;
mod general;
mod implied;
mod looser;
mod manifests;
mod modules;
mod names;
mod normal;
mod notes;
mod render;
mod rules;
mod types;

use std::collections::{BTreeMap, BTreeSet};

use crate::index::Index;
use crate::signature::{Signature, declared};
use crate::unnamed::{is_nameless, is_unnamed, reached};
use crate::{Api, Item, Kind};
pub(crate) use additions::allows_dyn;
pub use bump::{Bump, Release};
pub(crate) use names::{PRIMITIVES, is_everywhere, is_in_prelude};
pub use notes::{distinct, release_items};

use changes::ceiling;
pub use changes::{Change, Difference, package_of};
pub(crate) use changes::{Finding, Verdict, change};
use normal::Normal;

/// An item as it is reached by one path.
#[derive(Clone)]
struct Entry<'a> {
    item: Item,
    /// The type or trait that it is a member of.
    owner: Option<&'a Item>,
    /// What it comes to for the old API's callers, where that isn't its signature.
    instance: Option<Signature>,
}

struct Comparison<'a> {
    old: Index<'a>,
    new: Index<'a>,
    found: Difference,
}

impl Difference {
    /// Compares two APIs, in the modules that the settings of both keep.
    pub fn new(old: &Api, new: &Api) -> Self {
        if old.settings.python || new.settings.python {
            return crate::python::difference(old, new);
        }
        let [old, new] = &modules::aligned(old, new);
        let mut comparison =
            Comparison { old: Index::new(old), new: Index::new(new), found: Self::default() };
        let keeps = |path: &str| old.settings.keeps(path) && new.settings.keeps(path);
        let passed_on = modules::passed_on([old, new], [&comparison.old, &comparison.new]);
        let named = old.items.iter().chain(&new.items).filter(|item| !item.kind.is_member());
        let named = named.map(|item| &*item.path).filter(|path| !passed_on.globs.contains(*path));
        let mut paths: BTreeSet<_> = named
            .chain(passed_on.paths.iter().map(String::as_str))
            .filter(|path| keeps(path) && !is_unnamed(path))
            .collect();
        let index = &comparison.old;
        let kept = paths.iter().flat_map(|path| index.meanings(path));
        paths.extend(reached(index, kept.flat_map(|item| index.members(&item.path).chain([item]))));
        // Each pair of types is compared once, under the best path that leads to both.
        let mut owners = BTreeMap::new();
        for &path in &paths {
            let Some(now) = comparison.successor(path).filter(|_| !comparison.is_same_unread(path)) else {
                continue;
            };
            comparison.compare(path, entries(&comparison.old, path), entries(&comparison.new, now));
            comparison.compare_facts(path, now);
            if comparison.is_decided(path)
                && let (Some(was), Some(is)) = (comparison.old.home(path), comparison.new.home(now))
            {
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
        comparison.found.sort();
        comparison.found
    }
}

impl Entry<'_> {
    fn normal(&self, indexes: [&Index<'_>; 2]) -> Normal {
        let signature = self.instance.clone().unwrap_or_else(|| Signature::parse(&self.item.signature));
        Normal::new(signature, &self.item, self.owner, indexes)
    }

    /// The names of the generic parameters that it has from its owner.
    fn inherited(&self) -> Vec<String> {
        let owner = self.owner.map(|owner| Signature::parse(&owner.signature)).unwrap_or_default();
        owner.parameters().map(|parameter| declared(parameter).to_owned()).collect()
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
        Entry { item, owner: None, instance: None }
    });
    each.collect()
}

impl Comparison<'_> {
    /// Compares the items of one path. There may be several: in different namespaces, or of different `impl` blocks.
    fn compare<'e>(&mut self, path: &str, mut old: Vec<Entry<'e>>, mut new: Vec<Entry<'e>>) {
        // Another crate's name may be a trait and a macro at once.
        let is_foreign = |side: &[Entry<'_>]| {
            !is_nameless(path) && side.iter().any(|entry| entry.item.kind == Kind::Reexport)
        };
        let was_foreign = is_foreign(&old);
        let now_foreign = is_foreign(&new);

        pair(&mut old, &mut new, |was, is| {
            was.item.signature == is.item.signature
                && is.instance.is_none()
                && is_level(&was.item, &is.item)
                && was.inherited() == is.inherited()
        });

        let normal = |indexes, side: Vec<Entry<'e>>| -> Vec<_> {
            side.into_iter().map(|entry| (entry.normal(indexes), entry)).collect()
        };
        let mut old = normal([&self.old, &self.new], old);
        let mut new = normal([&self.new, &self.old], new);
        let same = names::Same { old: &self.old, new: &self.new };
        let mut pairs = pair(&mut old, &mut new, |was, is| was.0.is_same(&is.0, &same));
        pairs.retain(|(was, is)| !is_level(&was.1.item, &is.1.item));
        pairs.extend(pair(&mut old, &mut new, |was, is| {
            was.0.has_same_subject(&is.0, &same) && is_rival(was.1.item.kind, is.1.item.kind)
        }));
        pairs.extend(pair(&mut old, &mut new, |was, is| {
            was.1.item.kind != Kind::Impl && is_rival(was.1.item.kind, is.1.item.kind)
        }));
        for ((old_form, was), (new_form, is)) in pairs {
            self.compare_pair(path, (&was.item, &old_form), (&is, &new_form));
        }

        for (form, Entry { item: was, .. }) in &old {
            if now_foreign || self.is_no_loss(was, form) {
                continue;
            }
            let mut change = change(path, Some(was), None, true);
            if let Some(reason) = self.hidden_by_glob(path).filter(|_| change.breaking) {
                change.set(Verdict::Undecided);
                change.reasons.push(reason);
            }
            self.found.removed.push(change);
        }
        for (form, Entry { item: is, .. }) in &new {
            if !was_foreign && !self.is_no_gain(is, form) {
                self.found.added.push(change(path, None, Some(is), false));
            }
        }
    }

    /// Judges an item that has replaced another.
    fn compare_pair(&mut self, path: &str, before: (&Item, &Normal), (entry, form): (&Entry<'_>, &Normal)) {
        let was = before.0;
        let is = &entry.item;
        let mut change = change(path, Some(was), Some(is), is.access > was.access);

        if let Some((leads, reason)) = self.unread(was, is) {
            self.found.leads.extend(leads);
            change.add((Verdict::Undecided.min(ceiling(was)), reason));
        } else if breaking::is_compatible(before, (is, form), &names::Same { old: &self.old, new: &self.new })
        {
            // Where each can replace the other, only the order or the place of bounds differs.
            let back = names::Same { old: &self.new, new: &self.old };
            if is_level(was, is) && breaking::is_compatible((is, form), before, &back) {
                return;
            }
            let is_wider = is.kind == Kind::Impl && is_level(was, is);
            if is_wider && additions::may_overlap(&Signature::parse(&is.signature), &self.old, &self.new) {
                change.add((ceiling(was), "now covers types for which others may have written it".into()));
            }
        } else if let Some(finding) = self.judge_generalised(before, entry) {
            change.add(finding);
        } else {
            change.set(ceiling(was));
        }
        self.found.changed.push(change);
    }
}

/// Whether two items are alike in access and deprecation.
fn is_level(was: &Item, is: &Item) -> bool {
    was.access == is.access && was.deprecated.is_some() == is.deprecated.is_some()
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
