//! Reading a project as it was at a git revision. The work tree isn't touched, and nothing is fetched.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use opsheet_base::diagnostic::Kind;
use opsheet_base::git::{Repository, Snapshot};
use opsheet_base::{Error, Result, files, paths};

/// A commit, under the word that named it.
pub struct Revision {
    word: String,
    top: PathBuf,
    snapshot: Snapshot,
    /// Today's files that may be read with it.
    supplied: RefCell<BTreeSet<PathBuf>>,
}

impl Revision {
    /// The one that a word names in the repository around a folder.
    ///
    /// # Errors
    /// When there is no repository, or no such commit.
    pub fn find(folder: &Path, word: &str) -> Result<Self> {
        let repository = Repository::around(folder)?;
        let snapshot = Snapshot::of_commit(&repository, &repository.commit(word)?.id)?;
        Ok(Self { word: word.to_owned(), top: repository.top, snapshot, supplied: RefCell::default() })
    }

    /// Runs some work that sees the revision's files under the work tree's paths.
    ///
    /// # Errors
    /// When the work fails, or reads source outside the repository, of which only today's state is known.
    pub fn read<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        let (result, inputs) = files::record(|| self.snapshot.read(work));
        let outside = inputs.read.iter().find(|path| self.is_outside_source(path));

        let result = match (result, outside) {
            (Ok(_), Some(file)) => {
                Err(Error::new("the source is outside the repository, so the revision doesn't have it")
                    .with_kind(Kind::Unavailable)
                    .in_file(paths::shown(file))
                    .help("compare two checkouts as folders, each with that source beside it"))
            }
            (result, _) => result,
        };
        result.map_err(|error| error.context(format_args!("at `{}`", self.word)))
    }

    /// Adds a file of the work tree, unless the revision has one of its name.
    pub(crate) fn supply(&self, file: &Path) {
        self.snapshot.supply(file);
        self.supplied.borrow_mut().insert(files::real(file));
    }

    /// Whether a folder is in its repository.
    pub(crate) fn holds(&self, folder: &Path) -> bool {
        files::real(folder).starts_with(&self.top)
    }

    /// Settings may well be outside, as a workspace above the repository is.
    fn is_outside_source(&self, path: &Path) -> bool {
        let is_settings = paths::has_extension(path, "toml") || paths::has_extension(path, "lock");
        !path.starts_with(&self.top)
            && !is_settings
            && !path.is_symlink()
            && !self.supplied.borrow().contains(path)
    }
}

/// Runs some work at a revision, or without one on the work tree.
pub(crate) fn read_at<T>(revision: Option<&Revision>, work: impl FnOnce() -> Result<T>) -> Result<T> {
    match revision {
        Some(revision) => revision.read(work),
        None => work(),
    }
}
