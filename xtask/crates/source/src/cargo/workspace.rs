//! The workspace around a package, and its members.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::fs;
use std::path::{Path, PathBuf};

use opsheet_base::{Error, Result, paths};
use toml::Value;
use wildmatch::WildMatch;

use super::{Package, table};

impl Package {
    /// The folder and the `[workspace]` table of the nearest manifest, at or above this one, that has such a table.
    pub fn workspace(&self) -> Option<(PathBuf, Value)> {
        let of = |above: &Path| {
            Some((above.to_owned(), table(&above.join("Cargo.toml")).ok()?.remove("workspace")?))
        };
        paths::real(&self.folder).ancestors().find_map(of)
    }

    /// The `[patch]` table of its workspace, or its own, with the folder that the paths in it start from.
    pub fn patches(&self) -> Option<(PathBuf, Value)> {
        let top = self.workspace().map_or_else(|| paths::real(&self.folder), |(top, _)| top);
        let patch = table(&top.join("Cargo.toml")).ok()?.remove("patch")?;
        Some((top, patch))
    }

    /// The packages of the workspace whose manifest this is: itself, the listed members, and what those depend on by
    /// a path inside it.
    ///
    /// # Errors
    /// When a member is missing, or its manifest doesn't parse.
    pub fn members(&self) -> Result<Vec<Self>> {
        let workspace = self.manifest.get("workspace");
        let list = |key| {
            workspace
                .and_then(|table| table.get(key)?.as_array())
                .into_iter()
                .flatten()
                .filter_map(Value::as_str)
        };
        let inside = |path: &str| paths::clean(&self.folder.join(path));
        let is_excluded = |folder: &PathBuf| list("exclude").any(|path| folder.starts_with(inside(path)));
        let mut open = vec![paths::clean(&self.folder)];
        for pattern in list("members") {
            if pattern.contains(['*', '?']) {
                let found = matching(&self.folder, pattern).into_iter();
                open.extend(
                    found.filter(|folder| folder.join("Cargo.toml").exists() && !is_excluded(folder)),
                );
            } else if inside(pattern).join("Cargo.toml").exists() {
                open.push(inside(pattern));
            } else {
                let cause = format!("the member `{pattern}` has no Cargo.toml");
                return Err(Error::new(cause)
                    .in_file(self.folder.join("Cargo.toml"))
                    .help("if it is a submodule, check it out"));
            }
        }
        let (top, mut members) = (paths::real(&self.folder), BTreeMap::new());
        while let Some(folder) = open.pop() {
            let Entry::Vacant(place) = members.entry(paths::real(&folder)) else { continue };
            let member = place.insert(Self::open(&folder)?);
            let used = member.dependencies().filter_map(|(name, entry)| match entry.get("workspace") {
                Some(_) => Some(inside(workspace?.get("dependencies")?.get(name)?.get("path")?.as_str()?)),
                None => Some(paths::clean(&folder.join(entry.get("path")?.as_str()?))),
            });
            let is_member = |folder: &PathBuf| paths::real(folder).starts_with(&top) && !is_excluded(folder);
            open.extend(used.filter(|folder| workspace.is_some() && is_member(folder)));
        }
        Ok(members.into_values().filter(|member| member.name().is_some()).collect())
    }
}

/// The folders that a pattern such as `crates/*` names.
fn matching(top: &Path, pattern: &str) -> Vec<PathBuf> {
    let subfolders = |folder: &Path| -> Vec<PathBuf> {
        let entries = fs::read_dir(folder).into_iter().flatten().flatten();
        entries.map(|entry| entry.path()).filter(|path| path.is_dir()).collect()
    };
    let mut found = vec![top.to_owned()];
    for part in pattern.split('/') {
        if part == "**" {
            let mut next = 0;
            while let Some(folder) = found.get(next) {
                let below = subfolders(folder)
                    .into_iter()
                    .filter(|path| !path.is_symlink() && !path.ends_with("target"));
                found.extend(below);
                next += 1;
            }
        } else if part.contains(['*', '?']) {
            let matcher = WildMatch::new(part);
            let fits = |path: &PathBuf| {
                path.file_name().is_some_and(|name| matcher.matches(&name.to_string_lossy()))
            };
            found = found.iter().flat_map(|folder| subfolders(folder)).filter(fits).collect();
        } else {
            for folder in &mut found {
                folder.push(part);
            }
        }
    }
    found.iter().map(|folder| paths::clean(folder)).collect()
}
