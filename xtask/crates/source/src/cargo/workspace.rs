//! The workspace around a package, and its members.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use cargo_toml::{PatchSet, Workspace};
use glob::{MatchOptions, Pattern};
use opsheet_base::{Error, Result, files, paths};

use super::library::Role;
use super::{MANIFEST, Package};

impl Package {
    /// The root of its workspace, which may be itself: the one that it names, or else the nearest that doesn't
    /// exclude it.
    ///
    /// # Errors
    /// When a manifest above it doesn't parse.
    pub fn workspace(&self) -> Result<Option<Self>> {
        if self.manifest.workspace.is_some() {
            return Ok(Some(self.clone()));
        }
        let folder = files::real(&self.folder);
        if let Some(named) = self.manifest.package.as_ref().and_then(|package| package.workspace.as_ref()) {
            return Self::read(&files::real(&folder.join(named))).map(Some);
        }

        // A download belongs to no workspace around Cargo's own folder.
        let boundary = files::external_folder(&folder);
        let above =
            folder.ancestors().skip(1).take_while(|above| boundary.is_none_or(|top| above.starts_with(top)));
        for folder_above in above {
            let root = Self::read(folder_above)?;
            if root.manifest.workspace.is_some() && !root.excludes(&folder) {
                return Ok(Some(root));
            }
        }
        Ok(None)
    }

    /// Its own `[patch]` table, with absolute paths.
    pub fn patches(&self) -> PatchSet {
        let mut patches = self.manifest.patch.clone();
        for patch in patches.values_mut().flat_map(BTreeMap::values_mut) {
            if let Ok(detail) = patch.try_detail_mut()
                && let Some(path) = &mut detail.path
            {
                *path = files::real(&self.folder.join(&path)).display().to_string();
            }
        }
        patches
    }

    /// Whether its list of members would take in a folder of this name beside it.
    pub fn lists_member(&self, name: &str) -> bool {
        let mut patterns = self.manifest.workspace.iter().flat_map(|workspace| &workspace.members);
        let matches = |text: &String| {
            Pattern::new(&paths::relative(Path::new(text), Path::new(".")))
                .is_ok_and(|pattern| pattern.matches(name))
        };
        patterns.any(matches) && !self.excludes(&files::real(&self.folder.join(name)))
    }

    /// The packages of the workspace whose manifest this is: itself, the listed members, and what those depend on by
    /// a path inside it.
    ///
    /// # Errors
    /// When a member is missing, or its manifest doesn't parse.
    pub fn members(&self) -> Result<Vec<Self>> {
        let Some(workspace) = &self.manifest.workspace else {
            return Ok(if self.name().is_some() { vec![self.clone()] } else { Vec::new() });
        };
        let top = files::real(&self.folder);
        let mut pending = self.listed_members(workspace)?;
        pending.push(paths::clean(&self.folder));

        let mut members = BTreeMap::new();
        while let Some(folder) = pending.pop() {
            let real = files::real(&folder);
            if members.contains_key(&real) || real != top && self.excludes(&real) {
                continue;
            }

            let member = Self::read(&folder)?.completed_in(Some(self));
            for (_, dependency) in member.dependencies(&[Role::Normal, Role::Build, Role::Development]) {
                let Some(path) = dependency.detail().and_then(|detail| detail.path.as_ref()) else {
                    continue;
                };
                if let Ok(inside) = files::real(&folder.join(path)).strip_prefix(&top) {
                    pending.push(paths::clean(&self.folder.join(inside)));
                }
            }
            members.insert(real, member);
        }
        Ok(members.into_values().filter(|member| member.name().is_some()).collect())
    }

    fn listed_members(&self, workspace: &Workspace<serde::de::IgnoredAny>) -> Result<Vec<PathBuf>> {
        let mut folders = Vec::new();
        for pattern in &workspace.members {
            if pattern.contains(['*', '?', '[']) {
                let matches =
                    matching(&self.folder, pattern).map_err(|error| error.in_file(self.manifest_path()))?;
                folders.extend(matches.into_iter().filter(|folder| files::exists(&folder.join(MANIFEST))));
                continue;
            }

            let folder = paths::clean(&self.folder.join(pattern));
            if !files::exists(&folder.join(MANIFEST)) {
                return Err(Error::new(format_args!("the member `{pattern}` has no Cargo.toml"))
                    .in_file(self.manifest_path())
                    .help("if it is a submodule, check it out"));
            }
            folders.push(folder);
        }
        Ok(folders)
    }

    /// Whether its workspace leaves out the package in a real folder. A member that is named outright is never left out.
    fn excludes(&self, folder: &Path) -> bool {
        let Some(workspace) = &self.manifest.workspace else { return false };
        let top = files::real(&self.folder);
        let holds = |path: &String| folder.starts_with(paths::clean(&top.join(path)));
        workspace.exclude.iter().any(holds) && !workspace.members.iter().any(holds)
    }
}

/// The paths that a pattern such as `crates/[a-z]*` names. Cargo reads it with the same crate.
fn matching(top: &Path, pattern: &str) -> Result<Vec<PathBuf>> {
    let (fixed, rest) = paths::split_glob(pattern);
    let start = paths::clean(&top.join(fixed));
    let rest = rest.trim_end_matches('/');
    let glob = Pattern::new(rest).map_err(|error| {
        Error::new(format_args!("the member `{pattern}` isn't a valid glob: {}", error.msg))
    })?;
    if !files::is_folder(&start) {
        return Ok(Vec::new());
    }

    let options = MatchOptions { require_literal_separator: true, ..MatchOptions::new() };
    let may_hold_a_match = |folder: &Path| {
        if rest.contains("**") {
            !folder.ends_with("target") && !folder.ends_with(".git")
        } else {
            paths::relative(folder, &start).matches('/').count() < rest.matches('/').count()
        }
    };

    let mut found = files::walk(&start, may_hold_a_match)?;
    found.retain(|path| glob.matches_with(&paths::relative(path, &start), options));
    Ok(found)
}
