//! The file system as generators see it.
//!
//! Whatever can change a generated file is read through this module, which has two uses. [`record`] reports what some
//! work looked at, so the commit check knows what to watch. [`overlay`] shows the work a git tree in the place of the
//! work tree, so a revision is read under its usual paths and without a checkout.

mod resolve;
pub(crate) mod scope;
#[cfg(feature = "tool")]
mod substitute;
mod walk;

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::{fs, io};

pub use scope::{Scope, external_folder, mark_external, overlay, record};
#[cfg(feature = "tool")]
pub use substitute::substitute;
pub use walk::walk;

/// What some work looked at. The paths are absolute, and lead through no link.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Inputs {
    /// The files that were read, the links that were followed, and the folders of which all may matter.
    pub read: BTreeSet<PathBuf>,
    /// The folders whose names were listed.
    pub listed: BTreeSet<PathBuf>,
    /// The paths of which only the existence was asked.
    pub probed: BTreeSet<PathBuf>,
}

/// An entry of a folder.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Entry {
    /// A regular file.
    File,
    /// A folder.
    Folder,
    /// A symbolic link, with its target.
    Link(PathBuf),
    /// A pipe or a device.
    Other,
}

/// Other contents for a folder of the disk. The paths that it is given are absolute, and lead through no link.
pub trait Overlay: Send + Sync {
    /// Whether it answers for a path, instead of the disk.
    fn covers(&self, path: &Path) -> bool;

    /// What it has at a path.
    fn entry(&self, path: &Path) -> Option<Entry>;

    /// The names in one of its folders.
    fn names(&self, folder: &Path) -> Vec<OsString>;

    /// Whether it knows only the name of one of its files, as in a partial clone or a sparse checkout.
    fn lacks_content(&self, path: &Path) -> bool;

    /// A place on the disk with the content of one of its files or folders.
    ///
    /// # Errors
    /// When the content isn't available.
    fn locate(&self, path: &Path) -> io::Result<PathBuf>;
}

/// Whether there is anything at a path, after following links.
pub fn exists(path: &Path) -> bool {
    target(path).is_some()
}

/// Whether a path is a regular file, or a link to one.
pub fn is_file(path: &Path) -> bool {
    target(path) == Some(Entry::File)
}

/// Whether a path is a folder, or a link to one.
pub fn is_folder(path: &Path) -> bool {
    target(path) == Some(Entry::Folder)
}

/// Whether a path is a link, which may lead nowhere.
pub fn is_link(path: &Path) -> bool {
    let Some(name) = path.file_name() else { return false };
    let link = real(crate::lexical::folder(path)).join(name);
    matches!(Scope::current().entry(&link), Some(Entry::Link(_)))
}

/// The absolute path with all links followed, as far as the path exists.
pub fn real(path: &Path) -> PathBuf {
    resolve::resolve(&Scope::current(), path).path
}

/// The paths of what a folder holds, sorted.
///
/// # Errors
/// When it isn't a folder that can be read.
pub fn list(folder: &Path) -> io::Result<Vec<PathBuf>> {
    let scope = Scope::current();
    let resolved = resolve::resolve(&scope, folder);
    let mut names = match scope.overlay_of(&resolved.path) {
        Some(overlay) if resolved.entry == Some(Entry::Folder) => overlay.names(&resolved.path),
        Some(_) => return Err(io::ErrorKind::NotFound.into()),
        None => {
            fs::read_dir(&resolved.path)?.map(|entry| Ok(entry?.file_name())).collect::<io::Result<_>>()?
        }
    };
    scope.note(&resolved.path, |inputs| &mut inputs.listed);

    names.sort();
    Ok(names.into_iter().map(|name| folder.join(name)).collect())
}

/// Where on the disk to read a file, or where another program can read all of a folder. It counts as read.
///
/// # Errors
/// When an overlay doesn't have it.
pub fn locate(path: &Path) -> io::Result<PathBuf> {
    let scope = Scope::current();
    if scope.is_plain() || is_system_link(path) {
        return Ok(path.to_owned());
    }

    let resolved = resolve::resolve(&scope, path);
    if resolved.entry.is_none() {
        return Err(io::Error::new(io::ErrorKind::NotFound, "there is no such file"));
    }
    scope.note(&resolved.path, |inputs| &mut inputs.read);
    match scope.overlay_of(&resolved.path) {
        Some(overlay) => overlay.locate(&resolved.path),
        None => Ok(resolved.path),
    }
}

/// Whether a file is in an overlay that doesn't have its content. It counts as read.
pub fn lacks_content(path: &Path) -> bool {
    let scope = Scope::current();
    if scope.is_plain() {
        return false;
    }
    let resolved = resolve::resolve(&scope, path).path;
    scope.note(&resolved, |inputs| &mut inputs.read);
    scope.overlay_of(&resolved).is_some_and(|overlay| overlay.lacks_content(&resolved))
}

/// Records a file or folder as read, where something else does the reading.
pub fn depend_on(path: &Path) {
    let scope = Scope::current();
    if !scope.is_plain() {
        scope.note(&resolve::resolve(&scope, path).path, |inputs| &mut inputs.read);
    }
}

fn target(path: &Path) -> Option<Entry> {
    let scope = Scope::current();
    if scope.is_plain() || is_system_link(path) {
        return fs::metadata(path).ok().map(|metadata| Entry::of(&metadata));
    }
    resolve::resolve(&scope, path).entry
}

/// Only the system can follow links such as `/dev/stdin`.
fn is_system_link(path: &Path) -> bool {
    ["/dev/stdin", "/dev/fd", "/proc/self/fd"].iter().any(|name| path.starts_with(name))
}

impl Entry {
    /// What the disk has at a path. A link isn't followed.
    pub fn on_disk(path: &Path) -> Option<Self> {
        let metadata = fs::symlink_metadata(path).ok()?;
        if metadata.is_symlink() {
            fs::read_link(path).ok().map(Self::Link)
        } else {
            Some(Self::of(&metadata))
        }
    }

    fn of(metadata: &fs::Metadata) -> Self {
        if metadata.is_dir() {
            Self::Folder
        } else if metadata.is_file() {
            Self::File
        } else {
            Self::Other
        }
    }
}
