//! Showing other text in the place of some files.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{fs, io};

use super::scope::scratch;
use super::{Entry, Overlay, Scope, overlay, real};
use crate::{Result, causes};

struct Substitutes {
    /// Where the text for each path is.
    copies: BTreeMap<PathBuf, PathBuf>,
    /// It answers for all other paths.
    outer: Scope,
}

/// Runs some work that sees a text at each of some paths, whatever is there.
///
/// # Errors
/// When the temporary folder can't be written, and when the work fails.
pub fn substitute<T>(texts: &[(PathBuf, &str)], work: impl FnOnce() -> Result<T>) -> Result<T> {
    if texts.is_empty() {
        return work();
    }
    let scratch = scratch()?;
    let mut copies = BTreeMap::new();
    for (index, (path, text)) in texts.iter().enumerate() {
        let copy = scratch.path().join(index.to_string());
        fs::write(&copy, text).map_err(|error| causes::unwritable(&error).in_file(&copy))?;
        copies.insert(real(path), copy);
    }
    overlay(Arc::new(Substitutes { copies, outer: Scope::current() }), work)
}

impl Overlay for Substitutes {
    fn covers(&self, path: &Path) -> bool {
        self.copies.contains_key(path) || self.outer.overlay_of(path).is_some()
    }

    fn entry(&self, path: &Path) -> Option<Entry> {
        if self.copies.contains_key(path) { Some(Entry::File) } else { self.outer.entry(path) }
    }

    fn names(&self, folder: &Path) -> Vec<OsString> {
        self.outer.overlay_of(folder).map(|outer| outer.names(folder)).unwrap_or_default()
    }

    fn lacks_content(&self, path: &Path) -> bool {
        self.outer.overlay_of(path).is_some_and(|outer| outer.lacks_content(path))
    }

    fn locate(&self, path: &Path) -> io::Result<PathBuf> {
        match (self.copies.get(path), self.outer.overlay_of(path)) {
            (Some(copy), _) => Ok(copy.clone()),
            (None, Some(outer)) => outer.locate(path),
            (None, None) => Ok(path.to_owned()),
        }
    }
}
