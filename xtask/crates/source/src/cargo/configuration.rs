//! What the `.cargo/config.toml` files of a project say about the source of dependencies.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use cargo_toml::{PatchSet, SemVer};
use opsheet_base::toml_file::TomlFile;
use opsheet_base::{Error, Result, causes, files, paths};
use serde::Deserialize;

use super::lock::{Locked, Origin};
use super::wanted::{Wanted, is_same_url};
use super::{Package, download};

/// The files at and above a folder. The user's own is left out, since generated files are the same on every machine.
#[derive(Debug, Default)]
pub(super) struct Configuration {
    /// The `[patch]` tables in order of precedence, each with the folder that its paths are relative to.
    pub(super) patches: Vec<(PatchSet, PathBuf)>,
    /// Folders whose packages take the place of all others of their names.
    overrides: Vec<PathBuf>,
    sources: BTreeMap<String, Source>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct File {
    patch: PatchSet,
    paths: Vec<PathBuf>,
    source: BTreeMap<String, Source>,
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "kebab-case")]
struct Source {
    replace_with: Option<String>,
    directory: Option<PathBuf>,
    git: Option<String>,
    registry: Option<String>,
}

impl Configuration {
    pub(super) fn read(folder: &Path) -> Result<Self> {
        let home = download::cargo_home();
        let mut configuration = Self::default();
        for above in folder.ancestors().filter(|above| Some(above.join(".cargo")) != home) {
            let candidates = ["config", "config.toml"].map(|name| above.join(".cargo").join(name));
            let Some(path) = candidates.iter().find(|path| files::is_file(path)) else { continue };
            let file: File = TomlFile::read(path)?.parse()?;

            let absolute = |path: &PathBuf| paths::clean(&above.join(path));
            configuration.patches.push((file.patch, above.to_owned()));
            configuration.overrides.extend(file.paths.iter().map(absolute));
            for (name, source) in file.source {
                let directory = source.directory.as_ref().map(absolute);
                configuration.sources.entry(name).or_insert(Source { directory, ..source });
            }
        }
        Ok(configuration)
    }

    /// The folder that `paths` gives for a package.
    pub(super) fn path_override(&self, name: &str) -> Result<Option<PathBuf>> {
        for folder in &self.overrides {
            let package = Package::find(folder, Some(name))?;
            if package.name() == Some(name) {
                return Ok(Some(package.folder));
            }
        }
        Ok(None)
    }

    /// The folder of a locked package, which is downloaded unless the project has vendored its source.
    pub(super) fn locked(&self, locked: &Locked) -> Result<PathBuf> {
        let vendor = self.vendor_folder(|name, source| match locked.origin() {
            Origin::CratesIo => name == "crates-io",
            Origin::Git { url, .. } => source.git.as_ref().is_some_and(|address| is_same_url(address, url)),
            Origin::Registry { index } => {
                source.registry.as_ref().is_some_and(|address| index.ends_with(address))
            }
            Origin::Path => false,
        });

        match vendor {
            Some(vendor) => vendored(vendor, &locked.name, |version| *version == locked.version),
            None => download::locked(locked),
        }
    }

    /// The folder of the newest matching version of a dependency that isn't locked.
    pub(super) fn newest(&self, wanted: &Wanted) -> Result<PathBuf> {
        let vendor = self.vendor_folder(|name, source| match (&wanted.detail.git, &source.git) {
            (Some(url), Some(source_url)) => is_same_url(source_url, url),
            _ => name == "crates-io" && wanted.is_from_crates_io(),
        });
        match vendor {
            Some(vendor) => vendored(vendor, &wanted.name, |version| wanted.accepts(version)),
            None => download::newest(wanted),
        }
    }

    /// The folder that replaces a source. A mirror has the same content as the original, and doesn't count.
    fn vendor_folder(&self, is_meant: impl Fn(&str, &Source) -> bool) -> Option<&Path> {
        let (_, first) = self.sources.iter().find(|(name, source)| is_meant(name, source))?;
        let chain =
            std::iter::successors(Some(first), |source| self.sources.get(source.replace_with.as_ref()?));
        // The replacements may form a cycle.
        chain.take(self.sources.len()).last()?.directory.as_deref()
    }
}

/// The newest matching version of a package among those that `cargo vendor` wrote, as `NAME` or `NAME-VERSION`.
fn vendored(vendor: &Path, name: &str, fits: impl Fn(&SemVer) -> bool) -> Result<PathBuf> {
    let mut found = BTreeMap::new();
    for folder in files::list(vendor).map_err(|error| causes::unreadable(&error).in_file(vendor))? {
        if !folder.file_name().is_some_and(|folder_name| folder_name.to_string_lossy().starts_with(name)) {
            continue;
        }

        let package = Package::find(&folder, None)?;
        if let Some(version) = package.version()
            && package.name() == Some(name)
            && fits(version)
        {
            found.insert(version.clone(), folder);
        }
    }

    found.pop_last().map(|(_, folder)| folder).ok_or_else(|| {
        Error::new(format_args!("the vendored source has no matching version of `{name}`"))
            .in_file(paths::shown(vendor))
            .help("run `cargo vendor` again")
    })
}
