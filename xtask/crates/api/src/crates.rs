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
    /// The features that its source tests with `cfg`, whether they are on or not.
    pub(crate) asked: BTreeSet<String>,
    /// The options of [`ONLY_WHILE_DEVELOPING`] that its source tests.
    pub(crate) asked_options: Vec<&'static str>,
    /// The options of [`ONLY_WHILE_DEVELOPING`] that are off.
    pub(crate) without: &'static [&'static str],
    /// The crates whose items it re-exports or aliases.
    pub(crate) passes_on: BTreeSet<String>,
    /// The last names of what its listing left out as `#[doc(hidden)]`.
    pub(crate) hidden_names: BTreeSet<String>,
}

/// The options that a listing has on, as rustdoc does, and a user's release build hasn't.
pub(crate) const ONLY_WHILE_DEVELOPING: &[&str] = &["debug_assertions", "doc"];

/// The crates of one build. As in Cargo, each also has the features that the others ask of it.
pub(crate) fn unified(libraries: Vec<(Package, Library)>, base: &Path, settings: &Settings) -> Vec<Crate> {
    let mut crates: Vec<_> = libraries
        .into_iter()
        .map(|(package, library)| Crate::with_settings(package, library, base, settings))
        .collect();
    loop {
        let mut asked = BTreeMap::<_, Vec<_>>::new();
        for requirement in crates.iter().flat_map(Crate::requirements) {
            if requirement.is_active && requirement.folder.is_some() {
                asked.entry(requirement.package).or_default().extend(requirement.features);
            }
        }

        let mut has_grown = false;
        for krate in &mut crates {
            let wanted = asked.get(krate.package_name()).into_iter().flatten();
            for feature in krate.package.enabled(wanted.map(String::as_str)) {
                has_grown |= krate.features.insert(feature);
            }
        }
        if !has_grown {
            return crates;
        }
    }
}

impl Crate {
    /// Describes a crate that hasn't been read yet.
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

    fn with_settings(package: Package, library: Library, base: &Path, settings: &Settings) -> Self {
        let mut wanted = Vec::new();
        for feature in &settings.features {
            match feature.split_once('/') {
                Some((name, feature)) if package.name() == Some(name) => wanted.push(feature),
                _ => wanted.push(feature.as_str()),
            }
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

    /// The features that it would request of the crates that it re-exports, if it had `features`.
    pub(crate) fn passed_features(&self, features: &BTreeSet<String>) -> BTreeMap<String, Vec<String>> {
        let mut passed = BTreeMap::new();
        for requirement in self.package.requirements(features) {
            let name = name_in_paths(&requirement);
            if self.passes_on.contains(&name) {
                passed.insert(name, requirement.features);
            }
        }
        passed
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

/// The prefix that all versions of a requirement share, such as `1` or `0.3`. A range is returned as written.
fn compatible_versions(requirement: &Requirement) -> Option<String> {
    let versions = match &requirement.versions {
        Some(versions) if versions != "*" => versions.clone(),
        _ => Package::find(requirement.folder.as_ref()?, None).ok()?.stated_version()?,
    };

    if versions.contains([',', '<', '>']) {
        return Some(versions);
    }
    let numbers: Vec<_> =
        versions.trim_start_matches(['^', '~', '=']).split(['.', '-', '+']).take(3).collect();
    let significant = numbers.iter().position(|number| *number != "0").map_or(numbers.len(), |at| at + 1);
    Some(numbers[..significant].join("."))
}
