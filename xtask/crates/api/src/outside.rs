//! The items that have been read from the dependencies of an API.

use std::collections::BTreeSet;

use crate::Item;
use crate::crates::Crate;
use crate::item::crate_of;

/// Items of dependencies. They are looked up, but not compared under their own paths.
#[derive(Debug, Clone, Default)]
pub(crate) struct Outside {
    pub(crate) items: Vec<Item>,
    /// The crates that were read from a folder. What the API mentions of those is compared after all.
    pub(crate) in_folders: BTreeSet<String>,
    pub(crate) crates: Vec<Crate>,
    /// The crates that have been read, or that failed to be.
    pub(crate) tried: BTreeSet<String>,
}

impl Outside {
    pub(crate) fn add(&mut self, dependency: Crate, items: impl IntoIterator<Item = Item>) {
        self.tried.insert(dependency.library.name.clone());
        self.items.extend(items);
        self.crates.push(dependency);
    }

    /// Lets a crate be read again.
    pub(crate) fn forget(&mut self, name: &str) {
        self.tried.remove(name);
        self.items.retain(|item| crate_of(&item.path) != name);
        self.crates.retain(|krate| krate.library.name != name);
    }
}
