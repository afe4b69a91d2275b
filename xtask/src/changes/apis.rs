//! The APIs of two states of a project, paired by crate wherever each has it.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::path::PathBuf;

use anyhow::Result;
use opsheet_api::{Api, Change, Difference, Settings, find_library, libraries};

use super::{Lists, Moment};
use crate::api;
use crate::project::{ApiConfig, Project};

/// The folders of packages, by their names.
type Folders = BTreeMap<String, PathBuf>;

/// Crates that are read together, with the same settings in both states.
struct Group<'c> {
    config: &'c ApiConfig,
    /// Where the entries of the old and the new state have them.
    folders: [Folders; 2],
    /// Whether the entry is the new state's.
    is_current: bool,
}

/// The old and the new API for each entry of either state.
pub(super) fn read(present: &Project, old: &Moment, new: &Moment) -> Result<Vec<[Api; 2]>> {
    let whole = [ApiConfig::whole_workspace()];
    let current = [&new.project.apis[..], &present.apis].into_iter().find(|all| !all.is_empty());
    let mut groups = Vec::new();
    for config in current.unwrap_or(&whole) {
        groups.push(Group { config, folders: [Folders::new(), new.libraries(config)?], is_current: true });
    }
    let had_entries = !old.project.apis.is_empty();
    for config in if had_entries { &old.project.apis[..] } else { &whole } {
        let mut folders = old.libraries(config)?;
        // Today's entries say which crates matter, but they can't speak for one that is gone.
        if !had_entries && current.is_some() {
            folders.retain(|name, _| {
                !groups.iter().any(|group| group.folders[1].contains_key(name))
                    && new.find(config, name).is_none()
            });
        }
        match groups.iter_mut().find(|group| group.continues(config, &folders)) {
            Some(group) => group.folders[0].extend(folders),
            None => groups.push(Group { config, folders: [folders, Folders::new()], is_current: false }),
        }
    }
    let each = groups.iter().map(|group| {
        let was = old.explain(group.read(old, &group.folders[0], None))?;
        // A revision may lack what an entry names. In the work tree that is a mistake, which would hide changes.
        let is_checked = group.is_current && new.past.is_none() && current.is_some();
        let start = match group.config {
            config if is_checked => Some(api::configured(present, config)?),
            _ if group.folders[1].is_empty() => None,
            config => {
                let read = opsheet_api::read(&new.project.path(&config.path), &config.settings());
                Some(new.explain(read.map_err(Into::into))?)
            }
        };
        Ok([was, new.explain(group.read(new, &group.folders[1], start))?])
    });
    each.collect()
}

impl Group<'_> {
    /// Whether an old entry is this one, though its crates may have moved, come or gone.
    fn continues(&self, old: &ApiConfig, folders: &Folders) -> bool {
        let build =
            |config: &ApiConfig| Settings { packages: Vec::new(), workspace: false, ..config.settings() };
        self.is_current
            && build(self.config) == build(old)
            && (self.config.path == old.path || folders.keys().any(|name| self.folders[1].contains_key(name)))
    }

    /// Its crates, as far as a state has them. `start` has those that are `known`, if they have been read.
    fn read(&self, moment: &Moment, known: &Folders, start: Option<Api>) -> Result<Api> {
        let mut names: BTreeSet<_> = self.folders.iter().flat_map(Folders::keys).collect();
        names.retain(|name| start.is_none() || !known.contains_key(*name));
        let mut api = start.unwrap_or_else(|| Api { settings: self.config.settings(), ..Api::default() });
        for name in names {
            if let Some(folder) = known.get(name).cloned().or_else(|| moment.find(self.config, name)) {
                api.add(&folder)?;
            }
        }
        Ok(api)
    }
}

impl Moment {
    fn libraries(&self, config: &ApiConfig) -> Result<Folders> {
        self.explain(libraries(&self.project.path(&config.path), &config.settings()).map_err(Into::into))
    }

    /// A package that an entry of the other state has.
    fn find(&self, config: &ApiConfig, name: &str) -> Option<PathBuf> {
        let own = self.project.apis.iter().map(|own| &own.path);
        let tops = std::iter::once(&config.path).chain(own).map(|path| self.project.path(path));
        tops.chain([self.project.root.clone()]).find_map(|top| find_library(&top, name))
    }
}

pub(super) fn lists(apis: &[[Api; 2]]) -> Lists {
    let found: Vec<_> = apis.iter().map(|[was, is]| Difference::new(was, is)).collect();
    let list = |is_wanted: fn(&Change) -> bool| {
        // Entries for two targets or feature sets share most of their changes.
        let mut seen = HashSet::new();
        let changes = found.iter().flat_map(Difference::all).filter(|change| is_wanted(change));
        changes.map(|change| change.to_markdown(false)).filter(|item| seen.insert(item.clone())).collect()
    };
    vec![
        ("Breaking changes", list(|change| change.breaking)),
        ("Deprecated", list(|change| !change.breaking && change.deprecated)),
        ("Added", list(|change| !change.breaking && change.old.is_none())),
        ("Other changes", list(|change| !change.breaking && !change.deprecated && change.old.is_some())),
    ]
}
