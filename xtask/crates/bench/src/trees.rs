//! Two revisions in temporary work trees, which take turns at one path. Compilers write paths into their files and
//! hash them, so at two paths the same code wouldn't give the same bytes.

use std::fs;
use std::fs::File;
use std::path::PathBuf;

use opsheet_base::git::{Checkout, Commit, Repository};
use opsheet_base::{Diagnostic, Error, Result, files, paths, text};

use crate::job::emptied;

pub(crate) struct Trees {
    /// Which of them is at the common path.
    present: Option<usize>,
    checkouts: [Checkout; 2],
    folder: Folder,
}

/// It is the same for every run in a repository, so that their sizes can be compared too.
struct Folder {
    path: PathBuf,
    _lock: File,
}

impl Trees {
    /// Side 0 is the commit, and side 1 is the user's work as it stands.
    pub(crate) fn new(repository: &Repository, old: &Commit) -> Result<Self> {
        let digest = repository
            .top
            .as_os_str()
            .as_encoded_bytes()
            .iter()
            .fold(0_u64, |sum, &byte| sum.wrapping_mul(257).wrapping_add(byte.into()));
        let path = files::real(&paths::user_cache().join(format!("opsheet/trees/{digest:016x}")));
        let folder = Folder { _lock: emptied(&path)?, path };
        let check_out = |commit, side| repository.check_out(commit, &home(&folder, side));
        Ok(Self { present: None, checkouts: [check_out(Some(&old.id), 0)?, check_out(None, 1)?], folder })
    }

    /// A warning for each side that has pointers of Git LFS, since nothing is fetched.
    pub(crate) fn missing_content(&self) -> Result<Vec<Diagnostic>> {
        let mut warnings = Vec::new();
        for (checkout, side) in self.checkouts.iter().zip(["the other revision", "your work"]) {
            let pointers = checkout.pointers()?;
            if let Some(first) = pointers.first() {
                let files = text::count(pointers.len(), "file");
                let cause =
                    format!("{side} has only Git LFS pointers for {files}, such as `{}`", first.display());
                warnings.push(
                    Diagnostic::warning(cause).help("if a benchmark needs them, run `git lfs fetch` for it"),
                );
            }
        }
        Ok(warnings)
    }

    /// Where commands find the side that is present.
    pub(crate) fn top(&self) -> PathBuf {
        self.folder.path.join("tree")
    }

    /// Brings a side to the common path, or neither.
    pub(crate) fn present(&mut self, side: Option<usize>) -> Result<()> {
        let top = self.top();
        let failed = |error| Error::new(format_args!("can't move the work tree: {error}")).in_file(&top);
        if let Some(present) = self.present.filter(|_| self.present != side) {
            fs::rename(&top, home(&self.folder, present)).map_err(failed)?;
            self.present = None;
        }
        if let Some(wanted) = side.filter(|_| self.present != side) {
            fs::rename(home(&self.folder, wanted), &top).map_err(failed)?;
            self.present = side;
        }
        Ok(())
    }
}

impl Drop for Trees {
    fn drop(&mut self) {
        // git removes a work tree only where it made it.
        let _ = self.present(None);
    }
}

impl Drop for Folder {
    fn drop(&mut self) {
        let _ = fs::remove_dir_all(&self.path);
    }
}

fn home(folder: &Folder, side: usize) -> PathBuf {
    folder.path.join(["old", "new"][side])
}
