//! The builds with other features, which show what is behind those.

use std::collections::BTreeSet;

use opsheet_base::Result;

use crate::Api;
use crate::crates::Crate;
use crate::index::crate_of;
use crate::read::read_crate;

/// One crate with only some features.
pub struct Build {
    /// As in `feature cuda`.
    pub label: String,
    /// The crate's name in paths.
    pub name: String,
    /// Nothing stands for all that a side has.
    features: Option<Vec<String>>,
    is_release: bool,
}

/// The crates that have been read, on the old and the new side.
#[derive(Default)]
pub struct Readings(Vec<[Crate; 2]>);

impl Readings {
    /// Adds those that two APIs share.
    pub fn add(&mut self, [old, new]: &[Api; 2]) {
        for before in &old.crates {
            let after = new.crates.iter().find(|after| after.library.name == before.library.name);
            self.0.extend(after.map(|after| [before.clone(), after.clone()]));
        }
    }

    /// For each of them: no feature, each alone, all, and the defaults without `doc` and `debug_assertions`.
    pub fn builds(&self) -> Vec<Build> {
        let mut builds = Vec::new();
        for [before, after] in &self.0 {
            let offered: BTreeSet<_> = after.stable_features().collect();
            let shared: Vec<_> =
                before.stable_features().filter(|name| offered.contains(name)).map(str::to_owned).collect();
            let mut add = |label, features| {
                builds.push(Build { label, name: before.library.name.clone(), features, is_release: false });
            };

            add("no default features".to_owned(), Some(Vec::new()));
            for feature in &shared {
                add(format!("feature {feature}"), Some(vec![feature.clone()]));
            }
            add("all features".to_owned(), None);
            if before.asks_for_profile || after.asks_for_profile {
                let name = before.library.name.clone();
                builds.push(Build {
                    label: "a release build".into(),
                    name,
                    features: Some(vec!["default".into()]),
                    is_release: true,
                });
            }
        }
        builds
    }

    /// Whether a build differs from one that was read only in features that the source didn't ask for.
    pub fn covers(&self, build: &Build) -> bool {
        let is_alike = |read: &Crate| {
            let enabled = build.enabled(read);
            read.asked.iter().all(|feature| enabled.contains(feature) == read.features.contains(feature))
                && read.passed_features(&enabled) == read.passed_features(&read.features)
                && read.is_release == build.is_release
        };
        self.0.iter().any(|sides| sides[0].library.name == build.name && sides.iter().all(is_alike))
    }
}

impl Build {
    /// The API of its crate alone. The others that `api` has read can be looked up.
    ///
    /// # Errors
    /// When a file that only this build has is missing or doesn't parse.
    pub fn read(&self, api: &Api) -> Result<Api> {
        let mut built =
            Api { settings: api.settings.clone(), outside: api.outside.clone(), ..Api::default() };
        let mut stale = Vec::new();
        for one in &api.crates {
            if one.library.name == self.name {
                let before = one.passed_features(&one.features);
                let mut one =
                    Crate { features: self.enabled(one), is_release: self.is_release, ..one.clone() };
                built.items = read_crate(&mut one, &api.settings)?.0;
                let passed = one.passed_features(&one.features).into_iter();
                stale.extend(
                    passed
                        .filter(|(name, features)| before.get(name) != Some(features))
                        .map(|(name, _)| name),
                );
                built.crates.push(one);
            } else {
                let items = api.items.iter().filter(|item| crate_of(&item.path) == one.library.name);
                built.outside.add(one.clone(), items.cloned());
            }
        }
        for name in stale {
            built.outside.forget(&name);
        }
        built.sort();
        Ok(built)
    }

    fn enabled(&self, one: &Crate) -> BTreeSet<String> {
        match &self.features {
            Some(features) => one.package.enabled(features.iter().map(String::as_str)),
            None => one.package.enabled(one.stable_features()),
        }
    }
}
