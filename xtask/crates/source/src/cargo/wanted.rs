//! A dependency as a manifest declares it, and which versions and sources satisfy it.

use std::path::Path;

use cargo_toml::{Dependency, DependencyDetail, SemVer};
use opsheet_base::{files, paths};
use percent_encoding::percent_decode_str;

use super::lock::{Locked, Origin};

/// A dependency as a manifest asks for it.
#[derive(Debug, Clone)]
pub(super) struct Wanted {
    /// The package's own name.
    pub(super) name: String,
    /// Its path is absolute.
    pub(super) detail: DependencyDetail,
}

impl Wanted {
    pub(super) fn new(key: &str, dependency: &Dependency, folder: &Path) -> Self {
        let mut detail = dependency.clone().try_detail_mut().map(|detail| detail.clone()).unwrap_or_default();
        if let Some(path) = &mut detail.path {
            *path = paths::clean(&files::real(folder).join(&path)).display().to_string();
        }
        Self { name: detail.package.clone().unwrap_or_else(|| key.to_owned()), detail }
    }

    pub(super) fn accepts(&self, version: &SemVer) -> bool {
        self.detail.version.as_ref().is_none_or(|required| required.matches(version))
    }

    pub(super) fn is_from_crates_io(&self) -> bool {
        let DependencyDetail { path, git, registry, registry_index, .. } = &self.detail;
        let is_default_registry = registry.as_deref().is_none_or(|name| name == "crates-io");
        path.is_none() && git.is_none() && registry_index.is_none() && is_default_registry
    }

    /// Whether the table `[patch.SOURCE]` is for its source. With `git`, a `version` only serves publishing.
    pub(super) fn is_from(&self, source: &str) -> bool {
        match (&self.detail.git, &self.detail.registry) {
            (Some(url), _) => is_same_url(url, source),
            _ if self.is_from_crates_io() => source == "crates-io" || source.ends_with("/crates.io-index"),
            (None, registry) => registry.as_deref() == Some(source),
        }
    }

    pub(super) fn is_origin_of(&self, locked: &Locked) -> bool {
        let DependencyDetail { path, git, branch, tag, rev, .. } = &self.detail;
        match locked.origin() {
            Origin::Path => path.is_some(),
            Origin::CratesIo => self.is_from_crates_io(),
            Origin::Registry { .. } => path.is_none() && git.is_none() && !self.is_from_crates_io(),
            Origin::Git { url, reference, .. } => {
                let references = [("branch", branch), ("tag", tag), ("rev", rev)];
                let wanted_reference =
                    references.iter().find_map(|(key, value)| Some(format!("{key}={}", value.as_ref()?)));
                git.as_ref().is_some_and(|git| is_same_url(git, url))
                    && percent_decode_str(reference).decode_utf8_lossy()
                        == wanted_reference.unwrap_or_default()
            }
        }
    }
}

/// Whether two addresses are the same to Cargo, which ignores a final `.git` or slash, and on GitHub the letter case.
pub(super) fn is_same_url(first: &str, second: &str) -> bool {
    let plain = |url: &str| {
        let decoded = percent_decode_str(url).decode_utf8_lossy();
        decoded.trim_end_matches('/').trim_end_matches(".git").to_lowercase()
    };
    plain(first) == plain(second)
}
