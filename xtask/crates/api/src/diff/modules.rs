//! Names that come from other crates: by a re-export, a glob or an alias.

use std::collections::BTreeSet;

use super::Comparison;
use crate::changes::Verdict;
use crate::facts::AUTO_TRAITS;
use crate::index::Index;
use crate::item::{self, crate_of, split, target};
use crate::signature::paths_in;
use crate::{Api, Change, Item, Kind};

/// The most names that are taken from the modules of other crates. The rest aren't compared.
const MAX_PASSED_ON: usize = 500_000;

/// What the crates that have been read give to an API: the names in their modules, and the types that it mentions.
#[derive(Default)]
pub(super) struct PassedOn {
    pub(super) paths: BTreeSet<String>,
    /// The globs that those paths replace.
    pub(super) globs: BTreeSet<String>,
}

/// Both APIs in one form: with facts only if both have them, and `pub use m` as a module with a glob where the other has that.
pub(super) fn aligned(old: &Api, new: &Api) -> [Api; 2] {
    let has_facts = !old.lacks_facts && !new.lacks_facts;
    [(old, new), (new, old)].map(|(api, other)| {
        let globs: BTreeSet<_> = other
            .items
            .iter()
            .filter(|item| item.kind == Kind::Glob)
            .map(|glob| (split(&glob.path).0, split(target(glob)).0))
            .collect();
        let mut api = api.clone();
        let mut added = Vec::new();
        for item in api.items.iter_mut().chain(&mut api.outside.items) {
            if !has_facts {
                item.facts.clear();
            }
            if item.kind == Kind::Reexport && globs.contains(&(&*item.path, target(item))) {
                let glob = format!("pub use {}::*", target(item));
                added.push(Item {
                    access: item.access,
                    ..Item::new(format!("{}::*", item.path), Kind::Glob, glob)
                });
                item.kind = Kind::Module;
                item.signature = format!("pub mod {}", split(&item.path).1);
            }
        }
        api.items.append(&mut added);

        // The facts say all that such a block does.
        if has_facts {
            let is_auto = |name: &str| AUTO_TRAITS.iter().any(|auto| name == format!("<impl {auto}>"));
            api.items.retain(|item| item.kind != Kind::Impl || !is_auto(split(&item.path).1));
        }
        api
    })
}

pub(super) fn passed_on(apis: [&Api; 2], indexes: [&Index<'_>; 2]) -> PassedOn {
    let mut found = PassedOn::default();
    let in_folders = &apis[0].outside.in_folders & &apis[1].outside.in_folders;
    let is_shared = |path: &&str| {
        in_folders.contains(crate_of(path)) && indexes.iter().all(|index| index.home(path).is_some())
    };

    found.paths.extend(
        apis[0]
            .items
            .iter()
            .filter(|item| item::passed_on(item).is_none())
            .flat_map(|item| paths_in(&item.signature))
            .filter(is_shared)
            .map(str::to_owned),
    );

    for (side, api) in apis.into_iter().enumerate() {
        let index = indexes[side];
        let other = indexes[1 - side];
        for item in api.items.iter().filter(|item| matches!(item.kind, Kind::Glob | Kind::Reexport)) {
            let is_unread_there = other
                .at(&item.path)
                .iter()
                .any(|same| same.signature == item.signature && source(other, same).is_none());
            if let Some((place, module)) = source(index, item)
                && !is_unread_there
            {
                if item.kind == Kind::Glob {
                    found.globs.insert(item.path.clone());
                }
                add_names(index, place, &module.path, &mut vec![], &mut found.paths);
            }
        }
    }
    found
}

/// For a glob or a re-export of a module that has been read: the module in which its names appear, and their source.
fn source<'i, 'a>(index: &Index<'a>, item: &'i Item) -> Option<(&'i str, &'a Item)> {
    let (place, path) = match item.kind {
        Kind::Glob => (split(&item.path).0, split(target(item)).0),
        _ => (&*item.path, target(item)),
    };
    Some((place, index.meanings(path).into_iter().find(|found| found.kind == Kind::Module)?))
}

/// `around` has the modules that are being entered, since they may export each other.
fn add_names(
    index: &Index<'_>,
    place: &str,
    module: &str,
    around: &mut Vec<String>,
    paths: &mut BTreeSet<String>,
) {
    if around.iter().any(|outer| outer == module) || paths.len() > MAX_PASSED_ON {
        return;
    }

    around.push(module.to_owned());
    for child in index.children(module) {
        let path = format!("{place}::{}", split(&child.path).1);
        match (child.kind, source(index, child)) {
            (Kind::Module, _) => add_names(index, &path, &child.path, around, paths),
            (Kind::Glob, Some((_, inner))) => {
                add_names(index, place, &inner.path, around, paths);
                continue;
            }
            (Kind::Reexport, Some((_, inner))) => add_names(index, &path, &inner.path, around, paths),
            _ => {}
        }
        paths.insert(path);
    }
    around.pop();
}

impl Comparison<'_> {
    /// Whether both sides pass the same thing on, and one of them can't look into it.
    pub(super) fn is_same_unread(&self, path: &str) -> bool {
        let is_unread =
            |index: &Index<'_>| index.meanings(path).iter().any(|item| item.kind == Kind::Reexport);
        let [old_item] = self.old.at(path) else { return false };
        let [new_item] = self.new.at(path) else { return false };
        old_item.signature == new_item.signature
            && (old_item.access, old_item.deprecated.is_some())
                == (new_item.access, new_item.deprecated.is_some())
            && (is_unread(&self.old) || is_unread(&self.new))
    }

    /// Whether a path's change, if it has one, has a verdict.
    pub(super) fn is_decided(&self, path: &str) -> bool {
        let is_open = |change: &Change| {
            change.path == path && change.verdict() == Verdict::Undecided && change.old != change.new
        };
        !self.found.changed.last().is_some_and(is_open)
    }

    /// If either item only leads into a crate that hasn't been read, returns those crates and a reason for the change.
    pub(super) fn unread(&self, old_item: &Item, new_item: &Item) -> Option<(Vec<String>, String)> {
        let is_new_alias = new_item.kind == Kind::TypeAlias
            && old_item.kind != Kind::TypeAlias
            && new_item.signature.contains("::");
        let has_no_home = self.new.home(&new_item.path).is_none_or(|home| home.kind == Kind::TypeAlias);

        let mut crates = Vec::new();
        if old_item.kind == Kind::Reexport {
            crates.extend(item::passed_on(old_item));
        }
        if new_item.kind == Kind::Reexport || is_new_alias && has_no_home {
            crates.extend(item::passed_on(new_item));
        }
        if old_item.signature == new_item.signature {
            return None;
        }

        let reason = format!("what it refers to in `{}` isn't known", crates.last()?);
        Some((crates.into_iter().map(str::to_owned).collect(), reason))
    }

    /// Explains why a missing name may still exist: a glob or a re-export of an unread crate may provide it.
    pub(super) fn hidden_by_glob(&mut self, path: &str) -> Option<String> {
        let modules = path.match_indices("::").map(|(at, _)| &path[..at]);
        let mut sources = modules.flat_map(|module| {
            let inside = self.new.children(module).filter(|item| item.kind == Kind::Glob);
            // A glob gives no names to a module that is listed beside it.
            let is_last_listed = path[module.len() + 2..]
                .split_once("::")
                .is_none_or(|(next, _)| self.new.at(&format!("{module}::{next}")).is_empty());
            let renamed = self.new.at(module).iter().copied().filter(|item| item.kind == Kind::Reexport);
            inside.filter(move |_| is_last_listed).chain(renamed)
        });

        let unread = sources.find(|item| {
            self.new
                .meanings(target(item).trim_end_matches("::*"))
                .iter()
                .all(|found| found.kind == Kind::Reexport)
        })?;
        if path.ends_with('*') {
            return None;
        }
        self.found.leads.insert(crate_of(target(unread)).to_owned());
        Some(format!("`{}` may have it", target(unread)))
    }
}
