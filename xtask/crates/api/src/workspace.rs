//! Finding a package by its name, so that two states of a project are compared crate by crate.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use opsheet_base::{Result, files};
use opsheet_source::cargo::Package;

use crate::read::{choose, members};
use crate::{Api, Settings, read};

/// The folder of each package that [`read()`] would read, by its name.
///
/// # Errors
/// When a manifest doesn't parse.
pub fn libraries(folder: &Path, settings: &Settings) -> Result<BTreeMap<String, PathBuf>> {
    if !has_library(folder)? {
        return Ok(BTreeMap::new());
    }
    let chosen = choose(folder, settings, &mut Api::default())?.into_iter();
    Ok(chosen.map(|(package, _)| (package.name().unwrap_or_default().to_owned(), package.folder)).collect())
}

/// The folder of a library package, among the members of the workspace at `top` or else a few folders below it.
pub fn find_library(top: &Path, name: &str) -> Option<PathBuf> {
    let members = Package::find(top, None).and_then(|top| top.members()).unwrap_or_default();
    let below = std::iter::once_with(|| Package::find(top, Some(name))).flatten();
    let mut all = members.into_iter().chain(below);
    all.find(|package| package.name() == Some(name) && package.library().is_some())
        .map(|package| package.folder)
}

impl Api {
    /// The packages of the workspace around a folder whose crates it has.
    ///
    /// # Errors
    /// When a manifest doesn't parse.
    pub fn packages_in(&self, folder: &Path) -> Result<Vec<String>> {
        let crates: BTreeSet<_> = self.items.iter().filter_map(|item| item.path.split("::").next()).collect();
        let mut members = members(folder, true)?;
        members.retain(|member| member.library().is_some_and(|library| crates.contains(&*library.name)));
        Ok(members.iter().filter_map(Package::name).map(str::to_owned).collect())
    }

    /// The name that a package has in paths.
    pub fn name_of(&self, package: &str) -> String {
        let known = self.crates.iter().find(|krate| krate.package_name() == package);
        known.map_or_else(|| package.replace('-', "_"), |krate| krate.library.name.clone())
    }

    /// Reads one more package, with its own settings.
    ///
    /// # Errors
    /// As for [`read()`].
    pub fn add(&mut self, folder: &Path) -> Result<()> {
        let more =
            read(folder, &Settings { packages: Vec::new(), workspace: false, ..self.settings.clone() })?;
        self.items.extend(more.items);
        self.gaps.extend(more.gaps);
        self.packages.extend(more.packages);
        self.crates.extend(more.crates);
        self.versions.extend(more.versions);
        self.sort();
        Ok(())
    }
}

/// Whether a folder is a package or a workspace with a library.
fn has_library(folder: &Path) -> Result<bool> {
    let is_package = files::exists(&folder.join("Cargo.toml"));
    Ok(is_package && Package::find(folder, None)?.members()?.iter().any(|member| member.library().is_some()))
}
