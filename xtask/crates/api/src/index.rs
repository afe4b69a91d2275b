//! Looking paths up in an API, through its re-exports and aliases.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::item::{split, target};
use crate::signature::{Node, Signature};
use crate::{Item, Kind};

/// The most paths that are tried for one name. Past it, the last re-export counts as the meaning.
const MAX_STEPS: usize = 256;

#[derive(Default)]
pub(crate) struct Index<'a> {
    /// The module-level items, by path.
    named: FxHashMap<&'a str, Vec<&'a Item>>,
    /// The others, by the path of their type or trait.
    members: FxHashMap<&'a str, Vec<&'a Item>>,
    /// The module-level items again, by the path of their module.
    children: FxHashMap<&'a str, Vec<&'a Item>>,
    /// The paths that re-export each path.
    reexports: FxHashMap<&'a str, Vec<&'a str>>,
    /// The modules that each module re-exports with a glob.
    globs: FxHashMap<&'a str, Vec<&'a str>>,
}

impl<'a> Index<'a> {
    pub(crate) fn new(items: impl Iterator<Item = &'a Item>) -> Self {
        let mut index = Self::default();
        for item in items {
            if item.kind.is_member() {
                index.members.entry(split(&item.path).0).or_default().push(item);
                continue;
            }
            index.named.entry(&item.path).or_default().push(item);
            index.children.entry(split(&item.path).0).or_default().push(item);
            match item.kind {
                Kind::Reexport => index.reexports.entry(target(item)).or_default().push(&item.path),
                Kind::Glob => index.globs.entry(split(&item.path).0).or_default().push(split(target(item)).0),
                _ => {}
            }
        }
        index
    }

    /// The module-level items that are listed under a path.
    pub(crate) fn at(&self, path: &str) -> &[&'a Item] {
        self.named.get(path).map_or(&[], Vec::as_slice)
    }

    pub(crate) fn members(&self, path: &str) -> impl Iterator<Item = &'a Item> {
        self.members.get(path).into_iter().flatten().copied()
    }

    /// The module-level items right inside a module, in no order.
    pub(crate) fn children<'p>(&'p self, module: &'p str) -> impl Iterator<Item = &'a Item> + 'p {
        self.children.get(module).into_iter().flatten().copied()
    }

    /// Every function and method, in no order.
    pub(crate) fn functions(&self) -> impl Iterator<Item = &'a Item> + use<'a> {
        let all = self.named.values().chain(self.members.values()).flatten().copied();
        all.filter(|item| matches!(item.kind, Kind::Function | Kind::Method)).collect::<Vec<_>>().into_iter()
    }

    /// Whether an alias mentions a type.
    pub(crate) fn has_alias_of(&self, path: &str) -> bool {
        self.named
            .values()
            .flatten()
            .any(|item| item.kind == Kind::TypeAlias && item.signature.contains(path))
    }

    /// Every member of this name, in no order.
    pub(crate) fn members_named(&self, name: &str) -> impl Iterator<Item = &'a Item> {
        self.members.values().flatten().copied().filter(move |item| split(&item.path).1 == name)
    }

    /// Every type and trait of this name, in no order.
    pub(crate) fn types_named(&self, name: &str) -> impl Iterator<Item = &'a Item> {
        let all = self.named.values().flatten().copied();
        all.filter(move |item| item.kind.has_members() && split(&item.path).1 == name)
    }

    /// The items that a path refers to. A re-export is followed as far as its target is listed, in any crate.
    pub(crate) fn meanings(&self, path: &str) -> Vec<&'a Item> {
        let follow = |item: &&'a Item| {
            let found = if item.kind == Kind::Reexport { self.search(target(item)) } else { Vec::new() };
            if found.is_empty() { vec![*item] } else { found }
        };
        match self.at(path) {
            [] => self.search(path),
            listed => listed.iter().flat_map(follow).collect(),
        }
    }

    /// The definitions that a path leads to, or else the last re-export on the way.
    fn search(&self, path: &str) -> Vec<&'a Item> {
        let mut pending = vec![path.to_owned()];
        let mut seen = FxHashSet::default();
        let mut last_reexport = None;

        while let Some(path) = pending.pop()
            && seen.len() < MAX_STEPS
        {
            if !seen.insert(path.clone()) {
                continue;
            }
            match self.at(&path) {
                [item] if item.kind == Kind::Reexport => {
                    last_reexport = Some(*item);
                    pending.push(target(item).to_owned());
                }
                [] => self.add_indirect_paths(&path, &mut pending),
                items => return items.to_vec(),
            }
        }
        last_reexport.into_iter().collect()
    }

    /// Adds the paths that an unlisted one may mean, because a module on its way is a re-export or has globs.
    fn add_indirect_paths(&self, path: &str, paths: &mut Vec<String>) {
        for (at, _) in path.match_indices("::") {
            let (module, rest) = path.split_at(at);
            for item in self.at(module) {
                if item.kind == Kind::Reexport {
                    paths.push(format!("{}{rest}", target(item)));
                }
            }
            for source in self.globs.get(module).into_iter().flatten() {
                paths.push(format!("{source}{rest}"));
            }
        }
    }

    /// The type or trait that holds the members of the one at a path: itself, or what it is an alias of.
    pub(crate) fn home(&self, path: &str) -> Option<&'a Item> {
        let type_at = |path: &str| self.meanings(path).into_iter().find(|item| item.kind.has_members());
        let aliased = |item: &&'a Item| {
            if item.kind != Kind::TypeAlias {
                return None;
            }
            let signature = Signature::parse(&item.signature);
            type_at(signature.aliased().first().and_then(Node::word)?)
        };
        std::iter::successors(type_at(path), aliased).take(MAX_STEPS).last()
    }

    /// Every path of the item that is listed under this one.
    pub(crate) fn paths_of<'p>(&'p self, path: &'p str) -> impl Iterator<Item = &'p str> {
        self.reexports.get(path).into_iter().flatten().copied().chain([path])
    }
}
