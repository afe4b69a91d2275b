//! The builds with other features, which show what is behind those.

use std::collections::BTreeSet;

use opsheet_base::Result;

use crate::Api;
use crate::crates::{Crate, ONLY_WHILE_DEVELOPING};
use crate::index::crate_of;
use crate::read::read_crate;

/// One crate with only some features.
#[derive(Clone)]
pub struct Build {
    /// As in `feature cuda`.
    pub label: String,
    /// The crate's name in paths.
    pub name: String,
    /// Whether the new side has features that the old one lacks, so that no old caller uses this build.
    pub is_new: bool,
    /// The options of a listing that it doesn't have.
    without: &'static [&'static str],
    /// Those that a side lacks are passed over.
    features: Vec<String>,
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

    /// For each of them: no feature, each alone, all but each, and all. That finds an item whose `cfg` has gained a
    /// feature in an `all(..)`, or lost one in an `any(..)`.
    pub fn builds(&self) -> Vec<Build> {
        self.0.iter().flat_map(|[before, after]| builds(before, after)).collect()
    }

    /// The crates whose source asks for `cfg(doc)`.
    pub fn with_code_for_docs(&self) -> BTreeSet<String> {
        let crates = self.0.iter().flatten().filter(|one| one.asked_options.contains(&"doc"));
        crates.map(|one| one.library.name.clone()).collect()
    }

    /// Whether a build differs from one that was read only in features that the source didn't ask for.
    pub fn covers(&self, build: &Build) -> bool {
        let is_alike = |read: &Crate| {
            let enabled = build.enabled(read);
            read.asked.iter().all(|feature| enabled.contains(feature) == read.features.contains(feature))
                && read.passed_features(&enabled) == read.passed_features(&read.features)
                && read
                    .asked_options
                    .iter()
                    .all(|option| read.without.contains(option) == build.without.contains(option))
        };
        self.0.iter().any(|sides| sides[0].library.name == build.name && sides.iter().all(is_alike))
    }
}

fn builds(before: &Crate, after: &Crate) -> Vec<Build> {
    let offered: Vec<_> = after.stable_features().collect();
    let shared: Vec<_> = before.stable_features().filter(|name| offered.contains(name)).collect();

    let build = |label: &str, features: &[&str]| Build {
        label: label.to_owned(),
        name: before.library.name.clone(),
        is_new: false,
        without: &["doc"],
        features: features.iter().map(|&name| name.to_owned()).collect(),
    };

    let mut builds = vec![build("a debug build", &["default"]), build("no default features", &[])];
    builds.extend(shared.iter().map(|feature| build(&format!("feature {feature}"), &[feature])));
    builds.push(build("all features", &shared));
    for &feature in &shared {
        let mut others = shared.clone();
        others.retain(|&other| !before.package.enabled([other]).contains(feature));
        builds.push(build(&format!("all features but {feature}"), &others));
    }
    for position in 0..builds.len() {
        let label = if position == 0 {
            "a release build".to_owned()
        } else {
            format!("{}, in a release build", builds[position].label)
        };
        builds.push(Build { label, without: ONLY_WHILE_DEVELOPING, ..builds[position].clone() });
    }

    // Under `cfg(doc)` a crate shows the items of other platforms too.
    builds.push(Build { without: &[], ..build("all features", &shared) });
    builds.push(Build { is_new: true, ..build("all features", &offered) });
    builds
}

impl Build {
    /// Whether it is with `cfg(doc)`.
    pub fn is_for_docs(&self) -> bool {
        self.without.is_empty()
    }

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
                let mut one = Crate { features: self.enabled(one), without: self.without, ..one.clone() };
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
        one.package
            .enabled(one.stable_features().filter(|name| self.features.iter().any(|wanted| wanted == name)))
    }
}
