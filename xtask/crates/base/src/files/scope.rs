//! What is in force on a thread: an overlay, and the records that are being kept.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError, RwLock};

use super::{Entry, Inputs, Overlay};
use crate::{Error, Result};

thread_local! {
    static CURRENT: RefCell<Scope> = RefCell::default();
}

static EXTERNAL: RwLock<BTreeSet<PathBuf>> = RwLock::new(BTreeSet::new());

/// How a thread sees files. A thread that reads for another one must [`enter`](Self::enter) that one's scope.
#[derive(Clone, Default)]
pub struct Scope {
    overlay: Option<Arc<dyn Overlay>>,
    records: Vec<Arc<Mutex<Inputs>>>,
}

/// Runs some work, and also returns what it looked at.
pub fn record<T>(work: impl FnOnce() -> T) -> (T, Inputs) {
    let inputs = Arc::new(Mutex::default());
    let mut scope = Scope::current();
    scope.records.push(Arc::clone(&inputs));
    let result = scope.enter(work);
    let inputs = std::mem::take(&mut *inputs.lock().unwrap_or_else(PoisonError::into_inner));
    (result, inputs)
}

/// Runs some work with other contents in the place of a folder.
pub fn overlay<T>(overlay: Arc<dyn Overlay>, work: impl FnOnce() -> T) -> T {
    Scope { overlay: Some(overlay), ..Scope::current() }.enter(work)
}

/// Says that a folder holds a download or temporary files. It isn't a project's input even if it lies in a work tree, so
/// it is always read from the disk and never recorded. Returns the path by which to read it.
pub fn mark_external(folder: &Path) -> PathBuf {
    let real = Scope::default().enter(|| super::real(folder));
    EXTERNAL.write().unwrap_or_else(PoisonError::into_inner).insert(real.clone());
    real
}

/// The innermost external folder that holds a path.
pub fn external_folder(path: &Path) -> Option<&Path> {
    let external = EXTERNAL.read().unwrap_or_else(PoisonError::into_inner);
    path.ancestors().find(|folder| external.contains(*folder))
}

impl Scope {
    /// This thread's scope.
    pub fn current() -> Self {
        CURRENT.with_borrow(Self::clone)
    }

    /// The same view of the files, for reading that the result doesn't depend on.
    #[must_use]
    pub fn unrecorded(&self) -> Self {
        Self { overlay: self.overlay.clone(), records: Vec::new() }
    }

    /// Runs some work in this scope.
    pub fn enter<T>(self, work: impl FnOnce() -> T) -> T {
        struct Restore(Scope);

        impl Drop for Restore {
            fn drop(&mut self) {
                CURRENT.set(std::mem::take(&mut self.0));
            }
        }

        let _restore = Restore(CURRENT.replace(self));
        work()
    }

    pub(super) fn is_plain(&self) -> bool {
        self.overlay.is_none() && self.records.is_empty()
    }

    pub(super) fn overlay_of(&self, path: &Path) -> Option<&dyn Overlay> {
        let overlay = self.overlay.as_deref()?;
        if overlay.covers(path) && external_folder(path).is_none() { Some(overlay) } else { None }
    }

    pub(super) fn entry(&self, path: &Path) -> Option<Entry> {
        match self.overlay_of(path) {
            Some(overlay) => overlay.entry(path),
            None => Entry::on_disk(path),
        }
    }

    /// Adds a path to one set of every record.
    pub(super) fn note(&self, path: &Path, set: fn(&mut Inputs) -> &mut BTreeSet<PathBuf>) {
        if self.records.is_empty() || external_folder(path).is_some() {
            return;
        }
        for record in &self.records {
            set(&mut record.lock().unwrap_or_else(PoisonError::into_inner)).insert(path.to_owned());
        }
    }
}

/// A new temporary folder, which is removed when it is dropped.
///
/// # Errors
/// When it can't be made.
pub fn scratch() -> Result<tempfile::TempDir> {
    let failed = |error| Error::new(format_args!("can't make a temporary folder: {error}"));
    let parent = Scope::default().enter(|| super::real(&std::env::temp_dir()));
    let folder = tempfile::Builder::new().prefix("opsheet-").tempdir_in(parent).map_err(failed)?;
    mark_external(folder.path());
    Ok(folder)
}
