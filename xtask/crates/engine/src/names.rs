//! The names of a runtime's operators, and the constants from elsewhere that mean them.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::Name;

/// The names of all operators.
#[derive(Default)]
pub struct OperatorNames {
    exact: FxHashSet<Name>,
    /// Each by its simplified spelling. One that several have means none of them.
    alike: FxHashMap<String, Option<Name>>,
}

impl OperatorNames {
    /// Whether an operator has this name.
    pub fn contains(&self, name: &str) -> bool {
        self.exact.contains(name)
    }

    /// The operator that a constant of another package is assumed to mean, as `Layer.INNER_PRODUCT` does `InnerProduct`.
    pub(crate) fn meant_by(&self, constant: &str) -> Option<&Name> {
        let alike = || self.alike.get(&simplified(constant.rsplit('.').next()?))?.as_ref();
        self.exact.get(constant).or_else(alike)
    }
}

impl FromIterator<Name> for OperatorNames {
    fn from_iter<I: IntoIterator<Item = Name>>(names: I) -> Self {
        let exact: FxHashSet<_> = names.into_iter().collect();
        let mut alike = FxHashMap::default();
        for name in &exact {
            alike.entry(simplified(name)).and_modify(|known| *known = None).or_insert(Some(name.clone()));
        }
        Self { exact, alike }
    }
}

/// A name in lower case and without underscores.
pub(crate) fn simplified(name: &str) -> String {
    name.chars()
        .filter(|&character| character != '_')
        .map(|character| character.to_ascii_lowercase())
        .collect()
}
