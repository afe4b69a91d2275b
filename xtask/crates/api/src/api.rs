//! An API as plain data: a sorted list of paths with their signatures.

use std::collections::{BTreeMap, BTreeSet};

use opsheet_base::{Error, Result};

use crate::crates::Crate;
use crate::index::Index;
use crate::item::by_path;
use crate::outside::Outside;
use crate::settings::is_within;
use crate::unnamed::{is_nameless, is_unnamed, reached};
use crate::{Gap, Item, Kind, Settings};

/// The public names of one or more crates.
#[derive(Debug, Clone, Default)]
pub struct Api {
    /// How it was read, with the target filled in.
    pub settings: Settings,
    /// Its items, by path. A type's members are listed under one of its paths, and the others are re-exports.
    pub items: Vec<Item>,
    /// Where there may be names that aren't listed.
    pub gaps: Vec<Gap>,
    /// The packages of the workspace, read or not.
    pub packages: Vec<String>,
    /// The members that were passed over since they aren't published.
    pub unpublished: Vec<String>,
    /// The features of the packages that were read, on or not, as `name` and as `package/name`.
    pub features: Vec<String>,
    /// The version of each crate or package that states one. A snapshot has none.
    pub versions: BTreeMap<String, String>,
    /// Whether it is from a snapshot of format 1, whose items have no facts.
    pub(crate) lacks_facts: bool,
    pub(crate) crates: Vec<Crate>,
    pub(crate) outside: Outside,
}

impl Api {
    /// Creates an API without items.
    pub fn new(settings: Settings) -> Self {
        Self { settings, ..Self::default() }
    }

    /// The importable paths of module-level items, sorted. The crates themselves and variants are left out.
    pub fn paths(&self) -> Vec<&str> {
        let items = self.items.iter().filter(|item| item.kind < Kind::VariantReexport);
        let mut paths: Vec<_> = items
            .map(|item| &*item.path)
            .filter(|path| path.contains([':', '.']) && !is_unnamed(path) && !is_nameless(path))
            .collect();
        paths.sort_unstable();
        paths.dedup();
        paths
    }

    /// Checks that each package, feature and module that `settings` name is in one of the APIs. Of two releases,
    /// one may lack it.
    ///
    /// # Errors
    /// For the first that none has.
    pub fn check_names(settings: &Settings, apis: &[&Self]) -> Result<()> {
        let all = |list: fn(&Self) -> &[String]| {
            apis.iter().flat_map(|api| list(api)).map(String::as_str).collect()
        };

        check_known("library package", &settings.packages, all(|api| &api.packages), |known, name| {
            known == name
        })?;
        check_known("feature", &settings.features, all(|api| &api.features), |known, name| {
            known == name || name.contains('/') && !known.contains('/') || name == "default"
        })?;

        let items = apis.iter().flat_map(|api| &api.items).filter(|item| item.kind < Kind::Glob);
        let paths =
            items.flat_map(|item| [&*item.path, item.path.split_once("::").map_or("", |(_, inside)| inside)]);
        check_known("public module", &settings.modules, paths.collect(), is_within)
    }

    /// Whether its settings keep all that is in these modules.
    pub fn covers(&self, modules: &[String]) -> bool {
        // A module may be named with or without its crate, here and in the settings.
        let crates: BTreeSet<_> = self.items.iter().filter_map(|item| item.path.split("::").next()).collect();
        modules.iter().map(|module| module.trim_start_matches("crate::")).all(|module| {
            self.settings.keeps(module)
                || crates.iter().any(|name| self.settings.keeps(&format!("{name}::{module}")))
        })
    }

    /// Keeps only the modules that the settings name. A re-exported type whose members are listed elsewhere gets them
    /// here, and types without a path stay if these modules lead to them.
    pub fn narrow(&mut self) {
        // A Python package is narrowed as it is read.
        if self.settings.modules.is_empty() || self.settings.python {
            return;
        }

        let index = self.index();
        let mut kept = Vec::new();
        for item in self.items.iter().filter(|item| self.settings.keeps(&item.path)) {
            let home = index.meanings(&item.path).into_iter().find(|home| home.kind.has_members());
            if let Some(home) = home
                && item.kind == Kind::Reexport
                && !self.settings.keeps(&home.path)
            {
                for moved in [home].into_iter().chain(index.members(&home.path)) {
                    let path = format!("{}{}", item.path, &moved.path[home.path.len()..]);
                    kept.push(Item { path, ..moved.clone() });
                }
            } else {
                kept.push(item.clone());
            }
        }

        let mut unnamed = Vec::new();
        for path in reached(&index, kept.iter()) {
            unnamed.extend(index.at(path).iter().copied().chain(index.members(path)).cloned());
        }
        kept.extend(unnamed);

        self.items = kept;
        self.sort();
    }

    /// Indexes its items, and those of the dependencies that have been read.
    pub(crate) fn index(&self) -> Index<'_> {
        Index::new(self.items.iter().chain(&self.outside.items))
    }

    pub(crate) fn sort(&mut self) {
        self.items.sort_by(|a, b| {
            by_path(&a.path, &b.path).then_with(|| (a.kind, &a.signature).cmp(&(b.kind, &b.signature)))
        });
        self.items.dedup_by(|a, b| a.path == b.path && a.signature == b.signature);
    }
}

/// Fails for the first of the `wanted` names that matches no known one.
fn check_known(
    noun: &str,
    wanted: &[String],
    known: Vec<&str>,
    matches: fn(&str, &str) -> bool,
) -> Result<()> {
    for name in wanted {
        if !known.iter().any(|known| matches(known, name)) {
            return Err(Error::new(format_args!("there is no {noun} `{name}`")).suggest(name, known));
        }
    }
    Ok(())
}
