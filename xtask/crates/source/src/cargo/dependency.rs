//! Finding the source that Cargo builds for a dependency, from manifests, patches and the lock file.
//!
//! `cargo metadata` would answer too, but it downloads the whole graph, may rewrite the lock file, and can't read a git
//! revision.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use cargo_toml::{PatchSet, SemVer};

use opsheet_base::{Error, Result, files, paths};

use super::Package;
use super::configuration::Configuration;
use super::library::Role;
use super::lock::{Lock, Locked, Origin};
use super::wanted::Wanted;

/// What the root of a build decides for all packages in it.
#[derive(Debug)]
pub struct Resolver {
    lock: Lock,
    configuration: Configuration,

    /// The patches, in order of precedence.
    patches: Vec<Patch>,
}

#[derive(Debug)]
struct Patch {
    /// A registry's name or an address. An entry of `[replace]` has none.
    source: Option<String>,
    replacement: Wanted,
}

impl Resolver {
    /// Reads the lock file, configuration and patches that apply to a build of a package.
    ///
    /// # Errors
    /// When the lock file or Cargo's configuration doesn't parse.
    pub fn new(package: &Package) -> Result<Self> {
        let root = package.workspace()?.unwrap_or_else(|| package.clone());
        let configuration = Configuration::read(&files::real(&package.folder))?;
        let mut patches: Vec<_> =
            configuration.patches.iter().flat_map(|(table, folder)| patches_in(table, folder)).collect();
        patches.extend(patches_in(&root.manifest.patch, &root.folder));

        #[expect(deprecated, reason = "Cargo still follows it")]
        for (id, replacement) in &root.manifest.replace {
            let name = id.rsplit('#').next().and_then(|spec| spec.split([':', '@']).next()).unwrap_or(id);
            patches.push(Patch { source: None, replacement: Wanted::new(name, replacement, &root.folder) });
        }
        Ok(Self { lock: Lock::read(&root.folder)?, configuration, patches })
    }

    /// The folder of a direct dependency of a package, named by its key in the manifest or else by its own name. It is
    /// downloaded if need be.
    ///
    /// # Errors
    /// When there is no such dependency, the name fits several, or the source can't be had.
    pub fn find(&self, package: &Package, name: &str) -> Result<PathBuf> {
        package.check_inheritance()?;
        let mut keys_by_folder = BTreeMap::new();
        for (key, wanted) in declarations(package, name)? {
            keys_by_folder.insert(self.resolve(package, &wanted)?, key);
        }

        let keys: BTreeSet<_> = keys_by_folder.values().copied().collect();
        if keys_by_folder.len() == 1
            && let Some((folder, _)) = keys_by_folder.pop_first()
        {
            return Ok(folder);
        }

        let error =
            Error::new(format_args!("several dependencies are called `{name}`, and their sources differ"));
        Err(if keys.len() > 1 {
            error.help(format_args!("give the key of one as `crate`: {}", Vec::from_iter(keys).join(", ")))
        } else {
            error.help("rename the one that is meant with `package`, and give its key as `crate`")
        })
    }

    fn resolve(&self, package: &Package, wanted: &Wanted) -> Result<PathBuf> {
        if let Some(path) = &wanted.detail.path {
            return Ok(path.into());
        }
        if let Some(folder) = self.configuration.path_override(&wanted.name)? {
            return Ok(folder);
        }

        let patch = self.patch_for(wanted)?;
        let locked = self.locked(package, wanted, patch.as_ref().map(|(patch, _)| *patch));

        let unpatched = || match locked {
            Some(locked) => self.configuration.locked(locked),
            None => self.configuration.newest(wanted),
        };
        let Some((patch, patch_version)) = patch else { return unpatched() };

        // Cargo keeps a locked version, and only warns of a patch with another.
        if let Some(locked) = locked
            && !patch.is_origin_of(locked)
        {
            let is_other_version = patch_version.is_some_and(|version| version != locked.version);
            if is_other_version || self.lock.has_unused_patch(&wanted.name) {
                return unpatched();
            }
        }

        match (&patch.detail.path, locked) {
            (Some(folder), _) => Ok(folder.into()),
            (None, Some(locked)) if patch.is_origin_of(locked) => self.configuration.locked(locked),
            (None, _) => {
                let folder = self.configuration.newest(patch)?;
                let fits =
                    Package::find(&folder, None)?.version().is_none_or(|version| wanted.accepts(version));
                if fits { Ok(folder) } else { unpatched() }
            }
        }
    }

    /// The patch that can replace a dependency, with its version if it is in a folder or locked.
    fn patch_for(&self, wanted: &Wanted) -> Result<Option<(&Wanted, Option<SemVer>)>> {
        for Patch { source, replacement } in &self.patches {
            if replacement.name != wanted.name
                || source.as_ref().is_some_and(|source| !wanted.is_from(source))
            {
                continue;
            }

            let version = if let Some(path) = &replacement.detail.path {
                Package::find(Path::new(path), None)?.version().cloned()
            } else {
                let locked = self.lock.named(&wanted.name).find(|locked| replacement.is_origin_of(locked));
                locked.map(|locked| locked.version.clone())
            };
            if version.as_ref().is_none_or(|version| wanted.accepts(version)) {
                return Ok(Some((replacement, version)));
            }
        }
        Ok(None)
    }

    /// The lock file's package for a dependency, unless the manifest has changed since.
    fn locked(&self, package: &Package, wanted: &Wanted, patch: Option<&Wanted>) -> Option<&Locked> {
        let all = self.lock.dependencies(package.name()?, package.version(), &wanted.name);
        let is_patched = |locked: &Locked| patch.is_some_and(|patch| patch.is_origin_of(locked));
        // A package in a folder may come from a patch in the user's own configuration, which `download` reports.
        let fitting = all.into_iter().filter(|locked| {
            let has_origin =
                wanted.is_origin_of(locked) || is_patched(locked) || locked.origin() == Origin::Path;
            has_origin && wanted.accepts(&locked.version)
        });
        fitting.max_by_key(|locked| (is_patched(locked), wanted.is_origin_of(locked), &locked.version))
    }
}

/// The entries of a manifest that a name means, with their keys. Each target may have one.
fn declarations<'p>(package: &'p Package, name: &str) -> Result<Vec<(&'p str, Wanted)>> {
    let is_named = |other: &str| other.replace('-', "_") == name.replace('-', "_");
    for role in [Role::Normal, Role::Build] {
        let all = || package.dependencies(&[role]);
        let mut found: Vec<_> = all().filter(|(key, _)| is_named(key)).collect();
        if found.is_empty() {
            found = all().filter(|(_, dependency)| dependency.package().is_some_and(is_named)).collect();
        }

        if !found.is_empty() {
            return Ok(found
                .into_iter()
                .map(|(key, entry)| (key.as_str(), Wanted::new(key, entry, &package.folder)))
                .collect());
        }
    }

    let keys = package.dependencies(&[Role::Normal]).map(|(key, _)| key.as_str());
    Err(Error::new(format_args!(
        "{} has no dependency `{name}`",
        paths::shown(&package.manifest_path()).display()
    ))
    .suggest(name, keys))
}

fn patches_in(table: &PatchSet, folder: &Path) -> Vec<Patch> {
    let mut patches = Vec::new();
    for (source, entries) in table {
        for (key, entry) in entries {
            patches
                .push(Patch { source: Some(source.clone()), replacement: Wanted::new(key, entry, folder) });
        }
    }
    patches
}
