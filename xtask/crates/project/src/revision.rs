//! Reading a project as it was at a git revision. The work tree isn't touched, and nothing is fetched.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use opsheet_base::diagnostic::Kind;
use opsheet_base::git::{Repository, Snapshot};
use opsheet_base::{Error, Result, files, paths};

/// A commit, with the name that the user gave for it.
pub(crate) struct Revision {
    word: String,
    top: PathBuf,
    snapshot: Snapshot,
    /// Files of the work tree that replace those that the commit lacks.
    supplied: RefCell<BTreeSet<PathBuf>>,
}

impl Revision {
    /// Looks a revision up in the repository around a folder.
    ///
    /// # Errors
    /// When there is no repository, or no such commit.
    pub(crate) fn find(folder: &Path, word: &str) -> Result<Self> {
        let repository = Repository::around(folder)?;
        let snapshot = Snapshot::of_commit(&repository, &repository.commit(word)?.id)?;
        Ok(Self { word: word.to_owned(), top: repository.top, snapshot, supplied: RefCell::default() })
    }

    /// Runs `work`, which sees the revision's files under the work tree's paths.
    ///
    /// # Errors
    /// When the work fails, or reads source outside the repository, of which only today's state is known.
    pub(crate) fn read<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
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
    pub(crate) fn contains(&self, folder: &Path) -> bool {
        files::real(folder).starts_with(&self.top)
    }

    /// Only source counts. Settings may be outside, for example in a workspace above the repository.
    fn is_outside_source(&self, path: &Path) -> bool {
        let is_settings = paths::has_extension(path, "toml") || paths::has_extension(path, "lock");
        !path.starts_with(&self.top)
            && !is_settings
            && !path.is_symlink()
            && !self.supplied.borrow().contains(path)
    }
}

/// Runs `work` at a revision, or on the work tree if there is none.
pub(crate) fn read_at<T>(revision: Option<&Revision>, work: impl FnOnce() -> Result<T>) -> Result<T> {
    match revision {
        Some(revision) => revision.read(work),
        None => work(),
    }
}

/// Resolves `OLD [NEW]` to the two ends of a comparison. `OLD` alone may be a range.
///
/// As in `git diff`, `A..B` goes from `A` to `B`, `A...B` goes from their merge base to `B`, and an end that is left
/// out is `HEAD`.
///
/// # Errors
/// When the ends of `A...B` aren't commits of the repository around the current folder, or share none.
pub fn comparison_ends(old: &Path, new: Option<&Path>) -> Result<(PathBuf, Option<PathBuf>)> {
    let range = if new.is_none() { split_range(old) } else { None };
    let Some((first, rest)) = range else {
        return Ok((old.to_owned(), new.map(Path::to_owned)));
    };

    let first = or_head(first);
    let last = or_head(rest.strip_prefix('.').unwrap_or(rest));
    if !rest.starts_with('.') {
        return Ok((first.into(), Some(last.into())));
    }

    let repository = Repository::around(Path::new("."))?;
    let merge_base = repository.merge_base(&repository.commit(first)?.id, &repository.commit(last)?.id);
    let merge_base = merge_base.ok_or_else(|| {
        Error::new(format_args!("`{first}` and `{last}` share no commit"))
            .help("a shallow clone lacks older commits; fetch them")
    })?;
    Ok((merge_base.into(), Some(last.into())))
}

/// Splits a word at its first `..`, unless the word is a path.
fn split_range(word: &Path) -> Option<(&str, &str)> {
    if word.exists() || word.starts_with("..") {
        return None;
    }

    let text = word.to_str()?;
    if text.contains("/..") { None } else { text.split_once("..") }
}

fn or_head(revision: &str) -> &str {
    if revision.is_empty() { "HEAD" } else { revision }
}
