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

/// The two sides that `OLD [NEW]` names, where `OLD` alone may be a range. As in `git diff`, `A..B` is from `A` to `B`, `A...B`
/// is from the last commit that they share to `B`, and a side that is left out is `HEAD`.
///
/// # Errors
/// When the sides of `A...B` aren't commits of the repository around the current folder, or share none.
pub fn sides(old: &Path, new: Option<&Path>) -> Result<(PathBuf, Option<PathBuf>)> {
    let is_range = new.is_none() && !old.exists() && !old.starts_with("..");
    let Some((first, rest)) =
        old.to_str().filter(|word| is_range && !word.contains("/..")).and_then(|word| word.split_once(".."))
    else {
        return Ok((old.to_owned(), new.map(Path::to_owned)));
    };
    let [first, last] = [first, rest.strip_prefix('.').unwrap_or(rest)]
        .map(|side| if side.is_empty() { "HEAD" } else { side });
    if !rest.starts_with('.') {
        return Ok((first.into(), Some(last.into())));
    }

    let repository = Repository::around(Path::new("."))?;
    let shared = repository.merge_base(&repository.commit(first)?.id, &repository.commit(last)?.id);
    let shared = shared.ok_or_else(|| {
        Error::new(format_args!("`{first}` and `{last}` share no commit"))
            .help("a shallow clone lacks older commits; fetch them")
    })?;
    Ok((shared.into(), Some(last.into())))
}
