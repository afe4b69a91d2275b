//! Revisions in temporary work trees, which are moved to one path to run. Compilers write paths into their files and
//! hash them, so at two paths the same code wouldn't give the same bytes.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::path::PathBuf;

use opsheet_base::git::{Checkout, Commit, Repository};
use opsheet_base::{Diagnostic, Error, Result, files, paths, text};

use super::workload::Workload;
use crate::run::short;
use crate::system::lock_and_empty;

pub(super) struct Trees {
    /// Which of them is at the common path.
    active: Option<String>,
    by_name: BTreeMap<String, Tree>,
    folder: Folder,
}

pub(super) struct Tree {
    checkout: Checkout,
    pub(super) workload: Workload,
    /// The benchmarks whose `setup` has run.
    pub(super) set_up: BTreeSet<String>,
}

/// The folder of all trees. It is the same for every run in a repository, so that sizes from different runs can be
/// compared.
struct Folder {
    path: PathBuf,
    _lock: File,
}

impl Trees {
    pub(super) fn new(repository: &Repository) -> Result<Self> {
        let top = repository.top.as_os_str().as_encoded_bytes();
        let digest = top.iter().fold(0_u64, |sum, &byte| sum.wrapping_mul(257).wrapping_add(byte.into()));
        let path = files::real(&paths::user_cache().join(format!("opsheet/trees/{digest:016x}")));
        Ok(Self {
            active: None,
            by_name: BTreeMap::new(),
            folder: Folder { _lock: lock_and_empty(&path)?, path },
        })
    }

    pub(super) fn has(&self, name: &str) -> bool {
        self.by_name.contains_key(name)
    }

    /// The tree of this name, which must have been added.
    pub(super) fn get(&mut self, name: &str) -> &mut Tree {
        self.by_name.get_mut(name).expect("a side is checked out before it is measured")
    }

    /// Checks a commit out, or else the user's current work. Also returns its folder.
    pub(super) fn add(
        &mut self,
        name: &str,
        repository: &Repository,
        commit: Option<&Commit>,
    ) -> Result<(PathBuf, &Checkout)> {
        let home = self.home(name);
        let checkout = repository.check_out(commit.map(|commit| &*commit.id), &home)?;
        self.by_name.insert(
            name.to_owned(),
            Tree { checkout, workload: Workload::default(), set_up: BTreeSet::new() },
        );
        Ok((home, &self.get(name).checkout))
    }

    pub(super) fn keep_only(&mut self, names: &[&str]) -> Result<()> {
        self.activate(None)?;
        self.by_name.retain(|name, _| names.contains(&name.as_str()));
        Ok(())
    }

    /// Where commands find the active tree.
    pub(super) fn top(&self) -> PathBuf {
        self.folder.path.join("tree")
    }

    /// Brings one tree to the common path, or none.
    pub(super) fn activate(&mut self, name: Option<&str>) -> Result<()> {
        if self.active.as_deref() == name {
            return Ok(());
        }

        let top = self.top();
        let failed = |error| Error::new(format_args!("can't move the work tree: {error}")).in_file(&top);
        if let Some(active) = &self.active {
            fs::rename(&top, self.home(active)).map_err(failed)?;
            self.active = None;
        }
        if let Some(wanted) = name {
            fs::rename(self.home(wanted), &top).map_err(failed)?;
            self.active = Some(wanted.to_owned());
        }
        Ok(())
    }

    /// The folder of a tree while it isn't active. Folders are reused, since git keeps listing the work trees of a
    /// killed run until then.
    fn home(&self, name: &str) -> PathBuf {
        if let Some(tree) = self.by_name.get(name) {
            return tree.checkout.folder().to_owned();
        }
        let mut homes =
            (0..=self.by_name.len()).map(|number| self.folder.path.join(format!("side-{number}")));
        homes
            .find(|home| self.by_name.values().all(|tree| tree.checkout.folder() != home))
            .unwrap_or_default()
    }
}

/// A warning if a tree has pointers of Git LFS, since nothing is fetched.
pub(super) fn missing_content(checkout: &Checkout, commit: Option<&Commit>) -> Result<Option<Diagnostic>> {
    let pointers = checkout.pointers()?;
    let Some(first) = pointers.first() else { return Ok(None) };

    let side =
        commit.map_or_else(|| "your work".to_owned(), |commit| format!("the revision {}", short(&commit.id)));
    let files = text::count(pointers.len(), "file");
    let cause = format!("{side} has only Git LFS pointers for {files}, such as `{}`", first.display());
    Ok(Some(Diagnostic::warning(cause).help("if a benchmark needs them, run `git lfs fetch` for it")))
}

impl Drop for Trees {
    fn drop(&mut self) {
        // git removes a work tree only where it made it.
        let _ = self.activate(None);
    }
}

impl Drop for Folder {
    fn drop(&mut self) {
        let _ = fs::remove_dir_all(&self.path);
    }
}
