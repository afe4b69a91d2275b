//! A package's library, and the features that a build of it has.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use cargo_toml::{Dependency, DepsSet, Edition, OptionalFile, Publish};
use opsheet_base::files;

use super::Package;

/// What a manifest says of its library.
#[derive(Debug, Clone)]
pub struct Library {
    /// The name in paths, such as `candle_core`.
    pub name: String,
    /// Its root file.
    pub root: PathBuf,
    /// Whether its edition is 2015.
    pub is_2015: bool,
    /// Whether its edition is 2024 or later, in which a returned `impl Trait` captures every lifetime.
    pub captures_all: bool,
    /// Whether it exports procedural macros.
    pub is_proc_macro: bool,
    /// The package's build script, which may set `cfg` options.
    pub build_script: Option<PathBuf>,
    /// The crates' own names, by the names that it gives to the dependencies that it renames.
    pub renames: BTreeMap<String, String>,
}

/// Which table a dependency is in, for any target.
#[derive(Debug, Clone, Copy)]
pub(super) enum Role {
    Normal,
    Build,
    Development,
}

impl Package {
    /// Its library, if it has one. Without a manifest, that is `src/lib.rs` under the name `crate`.
    pub fn library(&self) -> Option<Library> {
        let declared = self.manifest.lib.as_ref();
        let root =
            self.folder.join(declared.and_then(|library| library.path.as_deref()).unwrap_or("src/lib.rs"));
        let package = self.manifest.package.as_ref();
        let is_found = package.map_or(!self.has_manifest, |package| package.autolib) && files::exists(&root);
        if !is_found && (declared.is_none() || package.is_none()) {
            return None;
        }

        let name = declared.and_then(|library| library.name.as_deref()).or(self.name()).unwrap_or("crate");
        let build_script = match package.and_then(|package| package.build.as_ref()) {
            Some(OptionalFile::Path(path)) => Some(self.folder.join(path)),
            _ => None,
        };

        let mut renames = BTreeMap::new();
        for (key, dependency) in self.dependencies(&[Role::Normal]) {
            if let Some(own_name) = dependency.package() {
                renames.insert(key.replace('-', "_"), own_name.replace('-', "_"));
            }
        }

        Some(Library {
            name: name.replace('-', "_"),
            root,
            is_2015: package.is_some_and(|package| matches!(package.edition.get(), Ok(Edition::E2015))),
            captures_all: package
                .is_some_and(|package| package.edition.get().is_ok_and(|edition| *edition >= Edition::E2024)),
            is_proc_macro: declared.is_some_and(|library| library.proc_macro),
            build_script,
            renames,
        })
    }

    /// Whether its manifest lets it be published.
    pub fn is_published(&self) -> bool {
        match self.manifest.package.as_ref().and_then(|package| package.publish.get().ok()) {
            Some(Publish::Flag(is_allowed)) => *is_allowed,
            Some(Publish::Registry(registries)) => !registries.is_empty(),
            None => true,
        }
    }

    /// Its features with what each turns on. An optional dependency is one, unless a feature names it with `dep:`.
    pub fn features(&self) -> BTreeMap<&str, &[String]> {
        let written = &self.manifest.features;
        let mut features: BTreeMap<_, _> =
            written.iter().map(|(name, enables)| (name.as_str(), &enables[..])).collect();

        let named: BTreeSet<_> =
            written.values().flatten().filter_map(|enables| enables.strip_prefix("dep:")).collect();
        for name in self.optional_dependencies() {
            if !named.contains(name) {
                features.entry(name).or_default();
            }
        }
        features
    }

    /// The features that are on when some are asked for. Unknown names are ignored.
    pub fn enabled<'w>(&self, wanted: impl IntoIterator<Item = &'w str>) -> BTreeSet<String> {
        let features = self.features();
        let mut enabled = BTreeSet::new();
        let mut pending: Vec<_> = wanted.into_iter().collect();
        while let Some(entry) = pending.pop() {
            // `name/feature` turns an optional dependency on, and `name?/feature` doesn't.
            let name = entry.split('/').next().unwrap_or(entry);
            if name != entry && !self.optional_dependencies().any(|optional| optional == name) {
                continue;
            }

            if let Some(more) = features.get(name)
                && enabled.insert(name.to_owned())
            {
                pending.extend(more.iter().map(String::as_str));
            }
        }
        enabled
    }

    fn optional_dependencies(&self) -> impl Iterator<Item = &str> {
        let all = self.dependencies(&[Role::Normal, Role::Build]);
        all.filter(|(_, dependency)| dependency.optional()).map(|(key, _)| key.as_str())
    }

    /// The keys of the crates that its own code calls, each with whether it is given by a path.
    pub fn called_crates(&self) -> Vec<(&str, bool)> {
        let crates = self.dependencies(&[Role::Normal]).map(|(key, dependency)| {
            (key.as_str(), dependency.detail().is_some_and(|detail| detail.path.is_some()))
        });
        crates.collect()
    }

    /// Its dependencies for every target, by the names that it gives them.
    pub(super) fn dependencies(
        &self,
        roles: &[Role],
    ) -> impl Iterator<Item = (&String, &Dependency)> + use<'_> {
        let manifest = &self.manifest;
        let targets = manifest.target.values();
        let mut tables: Vec<&DepsSet> = Vec::new();
        for role in roles {
            match role {
                Role::Normal => {
                    tables.push(&manifest.dependencies);
                    tables.extend(targets.clone().map(|target| &target.dependencies));
                }
                Role::Build => {
                    tables.push(&manifest.build_dependencies);
                    tables.extend(targets.clone().map(|target| &target.build_dependencies));
                }
                Role::Development => {
                    tables.push(&manifest.dev_dependencies);
                    tables.extend(targets.clone().map(|target| &target.dev_dependencies));
                }
            }
        }
        tables.into_iter().flatten()
    }
}
