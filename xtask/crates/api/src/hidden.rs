//! Finding the items that seem to be gone among those that are `#[doc(hidden)]`.

use std::collections::BTreeSet;

use opsheet_base::Result;

use crate::item::split;
use crate::read::read_crate;
use crate::{Access, Api, Difference, Item, Settings};

impl Api {
    /// Adds its hidden items at the paths that `old` had and that a comparison with it misses. Returns whether there
    /// are any. A deprecated one counts as public: by custom it is hidden from new users only.
    ///
    /// # Errors
    /// When a crate can no longer be read.
    pub fn reveal(&mut self, old: &Self, difference: &Difference) -> Result<bool> {
        let removed = difference.removed.iter().filter(|change| change.breaking);
        let names: BTreeSet<_> = removed.map(|change| split(&change.path).1).collect();
        let listed: BTreeSet<_> = self.items.iter().map(|item| &*item.path).collect();
        let missing: BTreeSet<_> =
            old.items.iter().map(|item| &*item.path).filter(|path| !listed.contains(path)).collect();

        let mut found = Vec::new();
        for krate in &self.crates {
            if krate.hidden_names.iter().any(|name| names.contains(&**name)) {
                let (items, _) =
                    read_crate(&mut krate.clone(), &Settings { show_all: true, ..self.settings.clone() })?;
                // New members of a missing type count too, since they may break callers.
                let is_wanted = |item: &Item| {
                    missing.contains(&*item.path)
                        || item.kind.is_member() && missing.contains(split(&item.path).0)
                };
                found.extend(
                    items.into_iter().filter(|item| item.access == Access::Hidden && is_wanted(item)),
                );
            }
        }

        // What is inside a hidden item isn't reported again.
        let paths: BTreeSet<_> = found.iter().map(|item| item.path.clone()).collect();
        for item in &mut found {
            if item.deprecated.is_some() || paths.contains(split(&item.path).0) {
                item.access = Access::Public;
            }
        }
        self.items.append(&mut found);
        self.sort();
        Ok(!paths.is_empty())
    }
}
