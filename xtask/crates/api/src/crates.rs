//! What a manifest adds to an API: its version, its features and its dependencies.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use opsheet_source::cargo::{Library, Package, Requirement};

use crate::facts::{CAPTURES, DEPENDENCY, FEATURE, Facts};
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
    /// The options of [`ONLY_WHILE_DEVELOPING`] that it asked for.
    pub(crate) asked_options: Vec<&'static str>,
    /// Those that are off.
    pub(crate) without: &'static [&'static str],
    /// The crates whose items it passed on.
    pub(crate) passes_on: BTreeSet<String>,
    /// The last names of what its listing left out as `#[doc(hidden)]`.
    pub(crate) hidden_names: BTreeSet<String>,
}

/// The options that a listing has on, as rustdoc does, and a user's release build hasn't.
pub(crate) const ONLY_WHILE_DEVELOPING: &[&str] = &["debug_assertions", "doc"];

/// The crates of one build. As in Cargo, each also has the features that the others ask of it.
pub(crate) fn unified(chosen: Vec<(Package, Library)>, base: &Path, settings: &Settings) -> Vec<Crate> {
    let mut crates: Vec<_> = chosen
        .into_iter()
        .map(|(package, library)| Crate::chosen(package, library, base, settings))
        .collect();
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
    /// One that is yet to be read.
    pub(crate) fn new(package: Package, library: Library, features: BTreeSet<String>, base: &Path) -> Self {
        Self {
            package,
            library,
            features,
            base: base.to_owned(),
            asked: BTreeSet::new(),
            asked_options: Vec::new(),
            without: &[],
            passes_on: BTreeSet::new(),
            hidden_names: BTreeSet::new(),
        }
    }

    fn chosen(package: Package, library: Library, base: &Path, settings: &Settings) -> Self {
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
        let features = package.enabled(wanted);
        Self::new(package, library, features, base)
    }

    pub(crate) fn package_name(&self) -> &str {
        self.package.name().unwrap_or_default()
    }

    pub(crate) fn requirements(&self) -> Vec<Requirement> {
        self.package.requirements(&self.features)
    }

    /// The features that it would ask of the crates whose items it passes on, if it had these.
    pub(crate) fn passed_features(&self, features: &BTreeSet<String>) -> BTreeMap<String, Vec<String>> {
        let each =
            self.package.requirements(features).into_iter().map(|one| (name_in_paths(&one), one.features));
        each.filter(|(name, _)| self.passes_on.contains(name)).collect()
    }

    /// The features that are meant for users. By custom the others are experiments, or the crate's own business.
    pub(crate) fn stable_features(&self) -> impl Iterator<Item = &str> {
        let is_stable = |name: &&str| {
            !["nightly", "bench", "no_std"].contains(name)
                && !name.starts_with('_')
                && !name.contains("unstable")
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

        if self.library.captures_all {
            facts.insert(CAPTURES.to_owned(), String::new());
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
