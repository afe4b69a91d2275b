//! What a manifest adds to an API: its version, its features and its dependencies.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use opsheet_source::cargo::{Library, Package, Requirement};

use crate::facts::{DEPENDENCY, FEATURE, Facts};
use crate::signature::crates_in;
use crate::{Item, Settings};

/// One library, with the features that it is read with.
#[derive(Debug, Clone)]
pub(crate) struct Crate {
    pub(crate) package: Package,
    pub(crate) library: Library,
    pub(crate) features: BTreeSet<String>,
    /// The folder from which its files are named.
    pub(crate) base: PathBuf,
    /// The features that its source asked for when it was read, on or not.
    pub(crate) asked: BTreeSet<String>,
}

/// The crates of one build. As in Cargo, each also has the features that the others ask of it.
pub(crate) fn unified(chosen: Vec<(Package, Library)>, base: &Path, settings: &Settings) -> Vec<Crate> {
    let mut crates: Vec<_> =
        chosen.into_iter().map(|(package, library)| Crate::new(package, library, base, settings)).collect();
    loop {
        let mut asked = BTreeMap::<_, Vec<_>>::new();
        for requirement in crates.iter().flat_map(Crate::requirements) {
            if requirement.is_active && requirement.folder.is_some() {
                asked.entry(requirement.package).or_default().extend(requirement.features);
            }
        }

        let mut has_grown = false;
        for one in &mut crates {
            let wanted = asked.get(one.package_name()).into_iter().flatten();
            for feature in one.package.enabled(wanted.map(String::as_str)) {
                has_grown |= one.features.insert(feature);
            }
        }
        if !has_grown {
            return crates;
        }
    }
}

impl Crate {
    fn new(package: Package, library: Library, base: &Path, settings: &Settings) -> Self {
        let mut wanted = Vec::new();
        for feature in &settings.features {
            let is_its = |(name, _): &(&str, &str)| package.name() == Some(name);
            wanted.push(feature.split_once('/').filter(is_its).map_or(&**feature, |(_, feature)| feature));
        }
        if settings.all_features {
            wanted.extend(package.features().into_keys());
        }
        if !settings.no_default_features {
            wanted.push("default");
        }
        Self {
            features: package.enabled(wanted),
            package,
            library,
            base: base.to_owned(),
            asked: BTreeSet::new(),
        }
    }

    pub(crate) fn package_name(&self) -> &str {
        self.package.name().unwrap_or_default()
    }

    pub(crate) fn requirements(&self) -> Vec<Requirement> {
        self.package.requirements(&self.features)
    }

    /// The features that are meant for users. By custom the others are experiments, or the crate's own business.
    pub(crate) fn stable_features(&self) -> impl Iterator<Item = &str> {
        let is_stable = |name: &&str| {
            !["unstable", "nightly", "bench", "no_std"].contains(name)
                && !["_", "unstable-", "unstable_"].iter().any(|start| name.starts_with(start))
        };
        self.package.features().into_keys().filter(is_stable)
    }

    /// Its features, and the dependencies that its `items` mention.
    pub(crate) fn facts(&self, items: &[Item]) -> Facts {
        let mut facts = Facts::new();
        let stable: BTreeSet<_> = self.stable_features().collect();
        for &name in &stable {
            let mut others = self.package.enabled([name]);
            others.retain(|other| other != name && stable.contains(&**other));
            facts.insert(format!("{FEATURE} {name}"), Vec::from_iter(others).join(", "));
        }

        let mentioned: BTreeSet<_> = items.iter().flat_map(crates_in).collect();
        for requirement in self.requirements() {
            let name = name_in_paths(&requirement);
            if mentioned.contains(&*name)
                && let Some(versions) = compatible_versions(&requirement)
            {
                facts.insert(format!("{DEPENDENCY} {name}"), versions);
            }
        }
        facts
    }
}

/// What signatures call a dependency.
pub(crate) fn name_in_paths(requirement: &Requirement) -> String {
    requirement.package.replace('-', "_")
}

/// The start that all its versions share, such as `1` or `0.3`, or else the requirement as it is written.
fn compatible_versions(requirement: &Requirement) -> Option<String> {
    let in_folder = || Package::find(requirement.folder.as_ref()?, None).ok()?.stated_version();
    let versions = requirement.versions.clone().filter(|versions| versions != "*").or_else(in_folder)?;
    if versions.contains([',', '<', '>']) {
        return Some(versions);
    }
    let numbers: Vec<_> =
        versions.trim_start_matches(['^', '~', '=']).split(['.', '-', '+']).take(3).collect();
    let significant = numbers.iter().position(|number| *number != "0").map_or(numbers.len(), |at| at + 1);
    Some(numbers[..significant].join("."))
}
