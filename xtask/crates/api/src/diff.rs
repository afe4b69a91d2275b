//! What was added, removed and changed between two APIs.

mod additions;
mod aliases;
mod auto;
mod bounds;
mod breaking;
mod bump;
mod facts;
mod general;
mod implied;
mod looser;
mod manifests;
mod modules;
mod names;
mod normal;
mod notes;
mod opaque;
mod render;
mod rules;
mod traits;
mod types;

use std::collections::{BTreeMap, BTreeSet};

use crate::changes::{Verdict, ceiling, change};
use crate::index::Index;
use crate::signature::{Signature, declared};
use crate::unnamed::{is_nameless, is_unnamed, reached};
use crate::{Api, Difference, Item, Kind};
use normal::Normal;

pub use bump::{Bump, Release};
pub use notes::{distinct, release_items};

/// An item as it is reached by one path.
#[derive(Clone)]
struct Entry<'a> {
    item: Item,
    /// The type or trait that it is a member of.
    owner: Option<&'a Item>,
    /// The signature as the old API's callers see it, where that differs from the item's own.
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
        let mut comparison = Comparison { old: old.index(), new: new.index(), found: Self::default() };

        let passed_on = modules::passed_on([old, new], [&comparison.old, &comparison.new]);
        let paths = paths_to_compare(old, new, &passed_on, &comparison.old);
        comparison.compare_paths(&paths);

        comparison.found.sort();
        comparison.found
    }
}

/// The module-level paths of both APIs, and the unnamed types that the old ones lead to.
fn paths_to_compare<'a>(
    old: &'a Api,
    new: &'a Api,
    passed_on: &'a modules::PassedOn,
    old_index: &Index<'a>,
) -> BTreeSet<&'a str> {
    let mut paths = BTreeSet::new();
    for item in old.items.iter().chain(&new.items) {
        if !item.kind.is_member() && !passed_on.globs.contains(&item.path) {
            paths.insert(item.path.as_str());
        }
    }
    paths.extend(passed_on.paths.iter().map(String::as_str));
    paths.retain(|path| old.settings.keeps(path) && new.settings.keeps(path) && !is_unnamed(path));

    let items = paths.iter().flat_map(|path| old_index.meanings(path));
    let with_members = items.flat_map(|item| old_index.members(&item.path).chain([item]));
    let unnamed = reached(old_index, with_members);
    paths.extend(unnamed);
    paths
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

/// The items that a module-level path refers to. A re-export gives them its own access and deprecation.
fn entries<'a>(index: &Index<'a>, path: &str) -> Vec<Entry<'a>> {
    let reexport = index.at(path).iter().find(|item| item.kind == Kind::Reexport);
    let entries = index.meanings(path).into_iter().map(|item| {
        let mut item = item.clone();
        if let Some(reexport) = reexport {
            item.access = reexport.access;
            item.deprecated = reexport.deprecated.clone().or(item.deprecated);
        }
        Entry { item, owner: None, instance: None }
    });
    entries.collect()
}

impl<'a> Comparison<'a> {
    fn compare_paths(&mut self, paths: &BTreeSet<&'a str>) {
        // The members of each pair of types are compared once, under the best path that leads to both.
        let mut type_pairs = BTreeMap::new();
        for &path in paths {
            let Some(new_path) = self.successor(path) else { continue };
            if self.is_same_unread(path) {
                continue;
            }
            self.compare(path, entries(&self.old, path), entries(&self.new, new_path));
            self.compare_facts(path, new_path);

            if self.is_decided(path)
                && let Some(old_type) = self.old.home(path)
                && let Some(new_type) = self.new.home(new_path)
            {
                let depth = path.matches("::").count();
                let rank = (is_unnamed(path), path != new_type.path, path != old_type.path, depth, path);
                let best =
                    type_pairs.entry((&old_type.path, &new_type.path)).or_insert((rank, old_type, new_type));
                best.0 = best.0.min(rank);
            }
        }

        for path in paths {
            self.compare_identity(path);
        }
        for ((.., path), old_type, new_type) in type_pairs.into_values() {
            self.compare_members(path, old_type, new_type);
        }
    }

    /// Compares the items of one path. There may be several: in different namespaces, or of different `impl` blocks.
    fn compare<'e>(&mut self, path: &str, mut old: Vec<Entry<'e>>, mut new: Vec<Entry<'e>>) {
        // Another crate's name may be a trait and a macro at once.
        let is_foreign = |side: &[Entry<'_>]| {
            !is_nameless(path) && side.iter().any(|entry| entry.item.kind == Kind::Reexport)
        };
        let was_foreign = is_foreign(&old);
        let now_foreign = is_foreign(&new);

        // Identical entries are paired first, since most are and normalising them is costly.
        let mut kept = pair(&mut old, &mut new, |before, after| {
            before.item.signature == after.item.signature
                && after.instance.is_none()
                && has_same_status(&before.item, &after.item)
                && before.inherited() == after.inherited()
        });

        let normal = |indexes, side: Vec<Entry<'e>>| -> Vec<_> {
            side.into_iter().map(|entry| (entry.normal(indexes), entry)).collect()
        };
        let mut old = normal([&self.old, &self.new], old);
        let mut new = normal([&self.new, &self.old], new);

        // The rest are paired from the closest match to the loosest.
        let same = names::Same { old: &self.old, new: &self.new };
        let mut pairs =
            pair(&mut old, &mut new, |(old_form, _), (new_form, _)| old_form.is_same(new_form, &same));
        let same_pairs =
            pairs.extract_if(.., |((_, before), (_, after))| has_same_status(&before.item, &after.item));
        kept.extend(same_pairs.map(|((_, before), (_, after))| (before, after)));
        pairs.extend(pair(&mut old, &mut new, |(old_form, before), (new_form, after)| {
            old_form.has_same_subject(new_form, &same) && share_namespace(before.item.kind, after.item.kind)
        }));
        pairs.extend(pair(&mut old, &mut new, |(_, before), (_, after)| {
            before.item.kind != Kind::Impl && share_namespace(before.item.kind, after.item.kind)
        }));
        for ((old_form, before), (new_form, after)) in pairs {
            self.compare_pair(path, (&before.item, &old_form), (&after, &new_form));
            kept.push((before, after));
        }
        for (before, after) in kept {
            self.compare_results(path, &before.item, &after.item);
        }

        for (form, Entry { item: before, .. }) in &old {
            if now_foreign || self.is_no_loss(before, form) {
                continue;
            }
            let mut change = change(path, Some(before), None, true);
            if let Some(reason) = self.hidden_by_glob(path)
                && change.breaking
            {
                change.set(Verdict::Undecided);
                change.reasons.push(reason);
            }
            self.found.removed.push(change);
        }

        for (form, Entry { item: after, .. }) in &new {
            if !was_foreign && !self.is_no_gain(after, form) {
                self.found.added.push(change(path, None, Some(after), false));
            }
        }
    }

    /// Judges an item that has replaced another.
    fn compare_pair(&mut self, path: &str, before: (&Item, &Normal), (entry, form): (&Entry<'_>, &Normal)) {
        let old_item = before.0;
        let new_item = &entry.item;
        let mut change = change(path, Some(old_item), Some(new_item), new_item.access > old_item.access);

        if let Some((leads, reason)) = self.unread(old_item, new_item) {
            self.found.leads.extend(leads);
            change.add((Verdict::Undecided.min(ceiling(old_item)), reason));
        } else if breaking::is_compatible(
            before,
            (new_item, form),
            &names::Same { old: &self.old, new: &self.new },
        ) {
            // Where each can replace the other, only the order or the place of bounds differs.
            let back = names::Same { old: &self.new, new: &self.old };
            if has_same_status(old_item, new_item) && breaking::is_compatible((new_item, form), before, &back)
            {
                return;
            }
            let is_wider = new_item.kind == Kind::Impl && has_same_status(old_item, new_item);
            if is_wider && traits::may_overlap(&Signature::parse(&new_item.signature), &self.old, &self.new) {
                change
                    .add((ceiling(old_item), "now covers types for which others may have written it".into()));
            }
        } else if let Some(finding) = self.judge_generalised(before, entry) {
            change.add(finding);
        } else {
            change.set(ceiling(old_item));
        }
        self.found.changed.push(change);
    }
}

/// Whether two items are alike in access and deprecation.
fn has_same_status(old_item: &Item, new_item: &Item) -> bool {
    old_item.access == new_item.access && old_item.deprecated.is_some() == new_item.deprecated.is_some()
}

/// Removes the matching entries from both lists, and returns them in pairs.
fn pair<T>(old: &mut Vec<T>, new: &mut Vec<T>, fits: impl Fn(&T, &T) -> bool) -> Vec<(T, T)> {
    let mut pairs = Vec::new();
    for before in std::mem::take(old) {
        match new.iter().position(|after| fits(&before, after)) {
            Some(at) => pairs.push((before, new.remove(at))),
            None => old.push(before),
        }
    }
    pairs
}

/// Whether items of these kinds can't share a path, so that one has replaced the other.
fn share_namespace(a: Kind, b: Kind) -> bool {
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
