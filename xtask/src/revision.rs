//! A project as it was at a git revision, in a temporary checkout. The work tree isn't touched.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, ensure};
use opsheet_base::git::{Checkout, Commit, Repository};
use opsheet_base::paths;
use opsheet_base::text::printable;
use tempfile::TempDir;

/// A revision that has been found, and not yet checked out.
pub(crate) struct Revision {
    word: String,
    repository: Repository,
    commit: Commit,
}

/// Its files, which are removed when this is dropped.
pub(crate) struct Past {
    revision: Revision,
    top: PathBuf,
    _checkout: Checkout,
    _scratch: TempDir,
}

impl Revision {
    /// The one that a word names in the repository around a folder.
    pub(crate) fn find(folder: &Path, word: &str) -> opsheet_base::Result<Self> {
        let repository = Repository::around(folder)?;
        Ok(Self { word: word.to_owned(), commit: repository.commit(word)?, repository })
    }

    pub(crate) fn check_out(self) -> Result<Past> {
        let scratch = paths::scratch()?;
        let top = paths::real(scratch.path()).join(&self.commit.id[..7]);
        let checkout = self.repository.check_out(Some(&self.commit.id), &top)?;
        Ok(Past { revision: self, top, _checkout: checkout, _scratch: scratch })
    }
}

impl Past {
    /// Where a path of the work tree is in the checkout. One outside the repository stays as it is.
    pub(crate) fn place(&self, path: &Path) -> PathBuf {
        let real = paths::real(path);
        real.strip_prefix(&self.revision.repository.top)
            .map_or_else(|_| path.to_owned(), |inside| self.top.join(inside))
    }

    /// Whether a path is in the checkout, and no link leads it out.
    pub(crate) fn holds(&self, path: &Path) -> bool {
        paths::real(path).starts_with(&self.top)
    }

    /// Copies a file of the work tree into the checkout, unless the revision has one of its name.
    pub(crate) fn supply(&self, file: &Path) -> Result<()> {
        let old = self.place(file);
        if file.is_file() && old.symlink_metadata().is_err() {
            ensure!(
                self.holds(&old),
                "the way to {} is a link that leads out of the revision",
                file.display()
            );
            fs::create_dir_all(paths::folder(&old))
                .and_then(|()| fs::copy(file, &old))
                .context("can't copy the registry to a work tree")?;
        }
        Ok(())
    }

    /// Makes an error name the revision, and files by their paths in the repository.
    pub(crate) fn explain<T>(&self, result: Result<T>) -> Result<T> {
        result
            .map_err(|error| without_folder(error, &self.top))
            .with_context(|| format!("at `{}`", printable(&self.revision.word)))
    }
}

/// Makes an error name files from the top of a temporary folder.
pub(crate) fn without_folder(error: anyhow::Error, top: &Path) -> anyhow::Error {
    if error.is::<crate::heavy::Needed>() {
        return error;
    }
    let top = top.display().to_string();
    anyhow!(format!("{error:#}").replace(&format!("{top}/"), "").replace(&top, "."))
}
