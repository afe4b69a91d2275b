//! `Cargo.lock`, as far as it says which package a dependency is. The crate `cargo-lock` would bring a URL parser with
//! Unicode tables into every build script, for these four keys.

use std::path::Path;

use cargo_toml::SemVer;
use opsheet_base::toml_file::TomlFile;
use opsheet_base::{Result, files};
use serde::Deserialize;

/// How the lock file names crates.io, whichever protocol or mirror is used.
const CRATES_IO: &str = "registry+https://github.com/rust-lang/crates.io-index";

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub(super) struct Lock {
    package: Vec<Locked>,
    patch: Patches,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
struct Patches {
    unused: Vec<Locked>,
}

/// One package.
#[derive(Debug, Clone, Deserialize)]
pub(super) struct Locked {
    pub(super) name: String,
    pub(super) version: SemVer,
    source: Option<String>,
    /// Each is `NAME`, and where that isn't enough `NAME VERSION` or `NAME VERSION (SOURCE)`.
    #[serde(default)]
    dependencies: Vec<String>,
    /// What `[replace]` puts in its place, written in the same way.
    replace: Option<String>,
}

/// Where a locked package comes from.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Origin<'l> {
    Path,
    CratesIo,
    Registry {
        index: &'l str,
    },
    /// `reference` is empty, or as in `branch=main`.
    Git {
        url: &'l str,
        reference: &'l str,
        commit: &'l str,
    },
}

impl Lock {
    /// The lock file in a folder. A missing one is empty.
    pub(super) fn read(folder: &Path) -> Result<Self> {
        let file = folder.join("Cargo.lock");
        if files::exists(&file) { TomlFile::read(&file)?.parse() } else { Ok(Self::default()) }
    }

    pub(super) fn named(&self, name: &str) -> impl Iterator<Item = &Locked> {
        self.package.iter().filter(move |locked| locked.name == name)
    }

    /// The packages of one name that a package depends on.
    pub(super) fn dependencies(&self, owner: &str, version: Option<&SemVer>, name: &str) -> Vec<&Locked> {
        let owners = self.named(owner);
        let Some(owner) =
            owners.max_by_key(|locked| (Some(&locked.version) == version, locked.source.is_none()))
        else {
            return Vec::new();
        };

        let named = owner.dependencies.iter().filter(|id| id.split(' ').next() == Some(name));
        let found = named.filter_map(|id| self.find(id));
        found.map(|locked| locked.replace.as_deref().and_then(|id| self.find(id)).unwrap_or(locked)).collect()
    }

    /// Whether Cargo saw a patch for a package, and didn't use it.
    pub(super) fn has_unused_patch(&self, name: &str) -> bool {
        self.patch.unused.iter().any(|unused| unused.name == name)
    }

    fn find(&self, id: &str) -> Option<&Locked> {
        let mut words = id.splitn(3, ' ');
        let name = words.next()?;
        let version = words.next();
        let source = words.next().map(|source| source.trim_matches(['(', ')']));

        let matching = self.package.iter().filter(|locked| {
            locked.name == name && version.is_none_or(|version| locked.version.to_string() == version)
        });
        // An id has no commit. Among several packages of one version, an id without a source is of the one in a folder.
        matching.max_by_key(|locked| {
            locked.source.as_deref().and_then(|address| address.split('#').next()) == source
        })
    }
}

impl Locked {
    pub(super) fn origin(&self) -> Origin<'_> {
        let Some(source) = self.source.as_deref() else { return Origin::Path };
        if source == CRATES_IO {
            return Origin::CratesIo;
        }
        let Some(git) = source.strip_prefix("git+") else { return Origin::Registry { index: source } };

        let (address, commit) = git.rsplit_once('#').unwrap_or((git, ""));
        let (url, reference) = address.split_once('?').unwrap_or((address, ""));
        Origin::Git { url, reference, commit }
    }
}
