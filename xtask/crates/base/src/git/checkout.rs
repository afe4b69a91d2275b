//! Temporary work trees, for commands that build a revision.

use std::ffi::OsStr;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::{fs, io};

use super::{NOT_SPARSE, Repository, path_of, records};
use crate::{Error, Result, lfs, paths};

/// A linked work tree, which is removed from its repository when this is dropped.
#[derive(Debug)]
pub struct Checkout {
    repository: Repository,
    folder: PathBuf,
    submodules: Vec<Checkout>,
}

impl Repository {
    /// Checks all of a commit out into a new folder, with the submodules that the user has. Without a commit, it is
    /// `HEAD` and the uncommitted changes.
    ///
    /// # Errors
    /// When git fails, or a file can't be copied.
    pub fn check_out(&self, commit: Option<&str>, folder: &Path) -> Result<Checkout> {
        // It is forced, since git may still know the folder from a run that was killed.
        let add = NOT_SPARSE.into_iter().chain(["worktree", "add", "--quiet", "--detach", "--force"]);
        self.output(add.map(OsStr::new).chain([folder.as_os_str(), commit.unwrap_or("HEAD").as_ref()]))?;
        let mut checkout =
            Checkout { repository: self.clone(), folder: folder.to_owned(), submodules: Vec::new() };

        let listing = if let Some(commit) = commit {
            self.output(["ls-tree", "-r", "-z", commit])?
        } else {
            checkout.update(self.changes()?)?;
            // Only the index has a submodule that was just added or moved.
            self.output(["ls-files", "--stage", "-z"])?
        };

        for (name, id, submodule) in self.submodules_in(&listing) {
            // A link in its place is a change like any other.
            if commit.is_none() && !is_folder(&self.top, &name) {
                continue;
            }
            // It may replace a plain folder. If that stays, git says so.
            let place = folder.join(&name);
            if is_folder(folder, &name) {
                let _ = fs::remove_dir_all(&place);
            }
            checkout.submodules.push(submodule.check_out(commit.map(|_| &*id), &place)?);
        }
        Ok(checkout)
    }
}

impl Checkout {
    /// Where it was made.
    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// Copies these files, named from the top, from the user's work tree. Those that aren't there are removed.
    ///
    /// # Errors
    /// When a file can't be copied.
    pub fn update(&self, mut names: Vec<PathBuf>) -> Result<()> {
        let top = &self.repository.top;
        // A file may have taken a removed folder's place, or the reverse, so removals go first.
        names.sort_by_cached_key(|name| metadata(top, name).is_some_and(|file| !file.is_dir()));
        for name in names {
            copy(top, &self.folder, &name).map_err(|error| {
                Error::new(format_args!("can't copy the file to a work tree: {error}")).in_file(name)
            })?;
        }
        Ok(())
    }

    /// The files in Git LFS that are only pointers here, because their content isn't on this machine.
    ///
    /// # Errors
    /// When git fails.
    pub fn pointers(&self) -> Result<Vec<PathBuf>> {
        let listing =
            Repository { top: self.folder.clone() }.output(["ls-files", "-z", ":(attr:filter=lfs)"])?;
        let is_pointer = |name: &PathBuf| {
            let mut head = Vec::new();
            let read =
                fs::File::open(self.folder.join(name)).and_then(|file| file.take(100).read_to_end(&mut head));
            read.is_ok() && lfs::is_pointer(&head)
        };
        Ok(records(&listing).map(path_of).filter(is_pointer).collect())
    }
}

impl Drop for Checkout {
    fn drop(&mut self) {
        self.submodules.clear();
        // git forgets by itself a work tree whose folder has gone.
        let remove = ["worktree", "remove", "--force", "--force"].map(OsStr::new);
        let _ = self.repository.output(remove.into_iter().chain([self.folder.as_os_str()]));
    }
}

/// What a work tree has under a name. As for git, what lies beyond a link isn't part of it.
fn metadata(top: &Path, name: &Path) -> Option<fs::Metadata> {
    let mut folders = name.ancestors().skip(1).filter(|folder| !folder.as_os_str().is_empty());
    if folders.any(|folder| top.join(folder).is_symlink()) {
        return None;
    }
    top.join(name).symlink_metadata().ok()
}

fn is_folder(top: &Path, name: &Path) -> bool {
    metadata(top, name).is_some_and(|file| file.is_dir())
}

/// Makes a name in one work tree what it is in another: a file, a link or nothing. A folder is a repository of its own,
/// or is listed by its files.
fn copy(from_top: &Path, to_top: &Path, name: &Path) -> io::Result<()> {
    let source = match metadata(from_top, name) {
        Some(file) if file.is_dir() => None,
        other => other,
    };

    let from = from_top.join(name);
    let to = to_top.join(name);
    match metadata(to_top, name) {
        Some(old) if !old.is_dir() => fs::remove_file(&to)?,
        Some(_) if source.is_some() => fs::remove_dir_all(&to)?,
        _ => {}
    }

    let Some(source) = source else { return Ok(()) };
    fs::create_dir_all(paths::folder(&to))?;
    #[cfg(unix)]
    if source.is_symlink() {
        return std::os::unix::fs::symlink(fs::read_link(from)?, to);
    }
    if source.is_file() || from.is_file() { fs::copy(from, to).map(drop) } else { Ok(()) }
}
