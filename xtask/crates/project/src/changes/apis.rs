//! Reading the APIs of two states of a project. Crates are paired by package name, so moving one isn't a change.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use opsheet_api::{Api, Change, Settings, find_library, libraries, python, release_items};
use opsheet_base::{Diagnostic, Result, paths};

use super::{Lists, State};
use crate::config::ApiConfig;
use crate::{Project, api};

/// The folders of packages, by their names.
type Folders = BTreeMap<String, PathBuf>;

/// Crates that are read together, with the same settings in both states.
struct Group<'c> {
    config: &'c ApiConfig,
    /// Where the old state's entries have them.
    old: Folders,
    /// Where the new state's entries have them.
    new: Folders,
    /// Whether the entry is the new state's.
    is_current: bool,
}

/// Reads the old and the new API for each `[[api]]` entry of either state. Both are read with that entry's settings.
pub(super) fn read(present: &Project, old: &State, new: &State) -> Result<Vec<[Api; 2]>> {
    let default_entries = [ApiConfig::whole_workspace()];
    let current = current_entries(present, new);

    let mut groups = Vec::new();
    for config in current.unwrap_or(&default_entries).iter().filter(|config| !present.is_python(config)) {
        groups.push(Group { config, old: Folders::new(), new: new.libraries(config)?, is_current: true });
    }

    let had_entries = !old.project.config.api.is_empty();
    let old_entries = if had_entries { &*old.project.config.api } else { &default_entries };
    for config in old_entries.iter().filter(|config| !present.is_python(config)) {
        let mut folders = old.libraries(config)?;
        // The current entries choose the crates that matter, but they can't name a crate that has been deleted.
        if !had_entries && current.is_some() {
            folders.retain(|name, _| !groups.iter().any(|group| group.new.contains_key(name)));
            new.read(|| {
                folders.retain(|name, _| new.find(config, name).is_none());
                Ok(())
            })?;
        }
        match groups.iter_mut().find(|group| group.continues(config, &folders)) {
            Some(group) => group.old.extend(folders),
            None => groups.push(Group { config, old: folders, new: Folders::new(), is_current: false }),
        }
    }

    let mut pairs = Vec::new();
    for group in &groups {
        let before = old.read(|| group.read(old, &group.old, None))?;
        let after = new.read(|| {
            // A revision may lack what an entry names. In the work tree that is a mistake, which would hide changes.
            let start = if group.is_current && new.revision.is_none() && current.is_some() {
                Some(api::configured(present, group.config)?)
            } else if group.new.is_empty() {
                None
            } else {
                Some(opsheet_api::read(&new.project.path(&group.config.path), &group.config.settings())?)
            };
            group.read(new, &group.new, start)
        })?;
        pairs.push([before, after]);
    }
    Ok(pairs)
}

/// The `[[api]]` entries of the new state, or else those of the work tree.
fn current_entries<'p>(present: &'p Project, new: &'p State) -> Option<&'p [ApiConfig]> {
    [&*new.project.config.api, &*present.config.api].into_iter().find(|entries| !entries.is_empty())
}

impl Group<'_> {
    /// Whether an old entry corresponds to this group, even if its crates have been moved, added or removed.
    fn continues(&self, old: &ApiConfig, folders: &Folders) -> bool {
        let build =
            |config: &ApiConfig| Settings { packages: Vec::new(), workspace: false, ..config.settings() };
        let is_same_place = paths::clean(&self.config.path) == paths::clean(&old.path);
        let shares_a_crate = folders.keys().any(|name| self.new.contains_key(name));
        self.is_current && build(self.config) == build(old) && (is_same_place || shares_a_crate)
    }

    /// Reads those of the group's crates that a state has. If there is a `start`, it already holds the `known`
    /// crates.
    fn read(&self, state: &State, known: &Folders, start: Option<Api>) -> Result<Api> {
        let mut names: BTreeSet<_> = self.old.keys().chain(self.new.keys()).collect();
        names.retain(|name| start.is_none() || !known.contains_key(*name));

        let mut api = start.unwrap_or_else(|| Api::new(self.config.settings()));
        for name in names {
            if let Some(folder) = known.get(name).cloned().or_else(|| state.find(self.config, name)) {
                api.add(&folder)?;
            }
        }
        Ok(api)
    }
}

impl State {
    fn libraries(&self, config: &ApiConfig) -> Result<Folders> {
        self.read(|| libraries(&self.project.path(&config.path), &config.settings()))
    }

    /// The API of a Python entry, which is empty if this state lacks the package.
    fn read_python_package(&self, config: &ApiConfig) -> Result<Api> {
        let folder = self.project.path(&config.path);
        let settings = python_settings(config);
        self.read(|| {
            if python::has_package(&folder, &settings) {
                opsheet_api::read(&folder, &settings)
            } else {
                Ok(Api::new(settings.clone()))
            }
        })
    }

    /// Finds a package that an entry of the other state names. It must be called within [`State::read`].
    fn find(&self, config: &ApiConfig, name: &str) -> Option<PathBuf> {
        let entries = std::iter::once(config).chain(&*self.project.config.api);
        let mut folders =
            entries.map(|entry| self.project.path(&entry.path)).chain([self.project.root.clone()]);
        folders.find_map(|folder| find_library(&folder, name))
    }
}

/// The old and the new API of each Python entry, or of a Python project that has no entry.
pub(super) fn read_python(
    present: &Project,
    old: &State,
    new: &State,
    warnings: &mut Vec<Diagnostic>,
) -> Result<Vec<[Api; 2]>> {
    let default_entries = [ApiConfig::default()];
    let entries = current_entries(present, new);
    let mut pairs = Vec::new();
    for config in entries.unwrap_or(&default_entries).iter().filter(|config| present.is_python(config)) {
        let read = |state: &State| {
            // A revision may be older than the package. In the work tree, an entry without one is a mistake.
            if state.revision.is_none() && entries.is_some() {
                opsheet_api::read(&present.path(&config.path), &python_settings(config))
            } else {
                state.read_python_package(config)
            }
        };

        match read(old).and_then(|before| Ok([before, read(new)?])) {
            Ok(pair) => pairs.push(pair),
            Err(error) if entries.is_none() => {
                warnings.push(Diagnostic::warning(format_args!(
                    "the Python API is left out: {}",
                    error.headline()
                )));
            }
            Err(error) => return Err(error),
        }
    }

    add_former_python_entries(&mut pairs, present, old, new)?;
    Ok(pairs)
}

/// Adds the Python packages that only the old state has an entry for. Each was deleted, moved, or is no longer listed.
fn add_former_python_entries(
    pairs: &mut Vec<[Api; 2]>,
    present: &Project,
    old: &State,
    new: &State,
) -> Result<()> {
    let current = current_entries(present, new).unwrap_or_default();
    for config in &*old.project.config.api {
        let is_current = |entry: &ApiConfig| {
            paths::clean(&entry.path) == paths::clean(&config.path)
                && entry.settings().packages == config.settings().packages
        };
        if current.iter().any(is_current) || !old.read(|| Ok(present.is_python(config)))? {
            continue;
        }

        let before = old.read_python_package(config)?;
        let successor = pairs
            .iter_mut()
            .find(|[_, after]| after.packages.iter().any(|name| before.packages.contains(name)));
        match successor {
            Some([baseline, _]) if baseline.items.is_empty() => *baseline = before,
            Some(_) => {}
            None => pairs.push([before, new.read_python_package(config)?]),
        }
    }
    Ok(())
}

fn python_settings(config: &ApiConfig) -> Settings {
    Settings { python: true, ..config.settings() }
}

/// The lists of breaking changes, and then the lists of all others.
pub(super) fn lists(changes: &[&Change]) -> [Lists; 2] {
    let list = |is_wanted: fn(&Change) -> bool| {
        release_items(&changes.iter().copied().filter(|change| is_wanted(change)).collect::<Vec<_>>())
    };
    let breaking = vec![
        ("API", list(|change| change.breaking && !change.undecided)),
        ("API changes that may break callers", list(|change| change.undecided)),
    ];
    let others = vec![
        ("Deprecated", list(|change| !change.breaking && change.deprecated)),
        ("Added", list(|change| !change.breaking && change.old.is_none())),
        ("Other changes", list(|change| !change.breaking && !change.deprecated && change.old.is_some())),
    ];
    [breaking, others]
}
