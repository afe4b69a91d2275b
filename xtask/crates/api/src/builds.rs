//! Comparing builds with other features, to find the changes that those features hide.

use std::collections::BTreeSet;

use opsheet_base::Result;

use crate::changes::{Verdict, change};
use crate::crates::{Crate, ONLY_WHILE_DEVELOPING};
use crate::item::crate_of;
use crate::read::read_crate;
use crate::{Api, Change, Difference, Item, Kind};

/// One crate with only some features.
#[derive(Clone)]
pub struct Build {
    /// How a change names this build, as in `feature cuda`.
    pub label: String,
    /// The crate's name in paths.
    pub name: String,
    /// Whether the new side has features that the old one lacks, so that no old caller uses this build.
    pub is_new: bool,
    /// The `cfg` options that a listing has on, and this build has off.
    without: &'static [&'static str],
    /// The features to turn on. One that a version of the crate lacks is ignored for that version.
    features: Vec<String>,
}

/// The crates that have been read, on the old and the new side.
#[derive(Default)]
pub struct ComparedCrates(Vec<[Crate; 2]>);

impl ComparedCrates {
    /// Adds the crates that both APIs have.
    pub fn add(&mut self, [old, new]: &[Api; 2]) {
        for before in &old.crates {
            let after = new.crates.iter().find(|after| after.library.name == before.library.name);
            if let Some(after) = after {
                self.0.push([before.clone(), after.clone()]);
            }
        }
    }

    /// The builds of each crate: with no feature, each alone, all but each, and all. These find an item whose `cfg` has
    /// gained a feature in an `all(..)`, or lost one in an `any(..)`.
    pub fn builds(&self) -> Vec<Build> {
        self.0.iter().flat_map(|[before, after]| builds(before, after)).collect()
    }

    /// The crates whose source asks for `cfg(doc)`.
    pub fn with_code_for_docs(&self) -> BTreeSet<String> {
        let crates = self.0.iter().flatten().filter(|krate| krate.asked_options.contains(&"doc"));
        crates.map(|krate| krate.library.name.clone()).collect()
    }

    /// Whether a build can be skipped, because it differs from one that was read only in options that the source never
    /// tests.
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
    builds.extend(shared.iter().map(|feature| build(&format!("only feature {feature}"), &[feature])));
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

    /// Reads the API of this build's crate alone. The other crates of `api` are kept for look-ups.
    ///
    /// # Errors
    /// When a file that only this build has is missing or doesn't parse.
    pub fn read(&self, api: &Api) -> Result<Api> {
        let mut built =
            Api { settings: api.settings.clone(), outside: api.outside.clone(), ..Api::default() };
        let mut stale = Vec::new();
        for krate in &api.crates {
            if krate.library.name != self.name {
                let items = api.items.iter().filter(|item| crate_of(&item.path) == krate.library.name);
                built.outside.add(krate.clone(), items.cloned());
                continue;
            }

            let passed_before = krate.passed_features(&krate.features);
            let mut rebuilt = Crate { features: self.enabled(krate), without: self.without, ..krate.clone() };
            built.items = read_crate(&mut rebuilt, &api.settings)?.0;
            for (name, features) in rebuilt.passed_features(&rebuilt.features) {
                if passed_before.get(&name) != Some(&features) {
                    stale.push(name);
                }
            }
            built.crates.push(rebuilt);
        }

        // A dependency that now gets other features must be read again.
        for name in stale {
            built.outside.forget(&name);
        }
        built.sort();
        Ok(built)
    }

    fn enabled(&self, krate: &Crate) -> BTreeSet<String> {
        krate
            .package
            .enabled(krate.stable_features().filter(|name| self.features.iter().any(|wanted| wanted == name)))
    }
}

impl Difference {
    /// Adds the changes that only another build shows. A change that is worse in that build takes its verdict.
    pub fn add_build(&mut self, mut other: Self, build: &Build) {
        if build.is_new {
            other.removed.clear();
            other.changed.clear();
            for change in &mut other.added {
                change.set(Verdict::Compatible);
            }
        }

        merge(&mut self.added, other.added, build);
        merge(&mut self.removed, other.removed, build);
        merge(&mut self.changed, other.changed, build);
        self.sort();
    }

    /// Records that a build of a crate can't be compared, and why.
    pub fn add_unread_build(&mut self, build: &Build, cause: &str) {
        let item =
            Item::new(format!("{}::<{}>", build.name, build.label), Kind::Feature, build.label.clone());
        let finding = (Verdict::Undecided, format!("can't be read: {cause}"));
        self.add_findings(change(&item.path, Some(&item), Some(&item), false), vec![finding]);
    }
}

fn merge(changes: &mut Vec<Change>, in_build: Vec<Change>, build: &Build) {
    for change in in_build {
        let change = Change { build: Some(build.label.clone()), ..change };
        match changes.iter_mut().find(|known| is_same_change(known, &change)) {
            Some(known) if known.verdict() < change.verdict() => *known = change,
            Some(_) => {}
            None => changes.push(change),
        }
    }
}

/// Several `impl` blocks may share a path, and one item may have several paths.
fn is_same_change(known: &Change, change: &Change) -> bool {
    let has_same_signatures = known.old == change.old && known.new == change.new;
    let has_same_place = known.place.is_some() && known.place == change.place;
    let has_same_path = known.path == change.path;
    has_same_place && has_same_signatures
        || has_same_path && (known.kind != Kind::Impl || has_same_signatures)
}
