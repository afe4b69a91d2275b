//! Where a model's files are: on the disk, or on a hub.

use std::fs::File;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use opsheet_base::causes::unreadable;
use opsheet_base::{Error, Result, files, paths};
use rawzip::{FileReader, ReaderAt};
use walkdir::{DirEntry, WalkDir};

use crate::input::not_a_model;

/// The files of models.
pub trait Store {
    /// Whether a path is that of a folder.
    fn is_folder(&self, path: &Path) -> bool;

    /// Whether a file or folder exists at a path.
    fn exists(&self, path: &Path) -> bool;

    /// The files in a folder, to some depth and in order.
    fn files<'s>(&'s self, folder: &Path, depth: usize) -> Box<dyn Iterator<Item = Result<PathBuf>> + 's>;

    /// Opens a file.
    ///
    /// # Errors
    /// When it is missing, or isn't a regular file.
    fn open<'s>(&'s self, path: &Path) -> Result<OpenFile<'s>>;

    /// Returns a key that is the same for all paths to one file.
    fn identity(&self, path: &Path) -> PathBuf {
        paths::clean(path)
    }

    /// Whether `file` really is in the folder of the file that names it, once links are followed.
    fn is_beside(&self, _file: &Path, _referrer: &Path) -> bool {
        true
    }

    /// Whether to read a file that isn't counted, for its imports, its damage, or a graph where the others have none.
    fn should_read_uncounted(&self, _file: &Path, _lacks_graph: bool) -> bool {
        true
    }
}

/// A file that is being read.
pub struct OpenFile<'s> {
    /// Its content.
    pub data: Box<dyn ReaderAt + 's>,
    /// Its length.
    pub size: u64,
    /// The path of a complete copy on the disk, if there is one.
    pub on_disk: Option<PathBuf>,
}

/// The file system.
pub struct Disk;

impl Store for Disk {
    fn is_folder(&self, path: &Path) -> bool {
        path.is_dir()
    }

    fn exists(&self, path: &Path) -> bool {
        path.exists()
    }

    fn files(&self, folder: &Path, depth: usize) -> Box<dyn Iterator<Item = Result<PathBuf>>> {
        let paths =
            walk(folder, depth).map(|entry| entry.map(DirEntry::into_path).map_err(|error| unlisted(&error)));
        Box::new(paths.filter(|path| !path.as_ref().is_ok_and(|path| path.is_dir())))
    }

    /// A pipe or a device is never opened, since that could wait for ever.
    fn open(&self, path: &Path) -> Result<OpenFile<'static>> {
        let size = match path.metadata() {
            Ok(metadata) if metadata.is_file() => metadata.len(),
            Ok(_) => {
                let error = not_a_model("this isn't a regular file, but a pipe, a device or a folder");
                return Err(error.help("save the model to a file"));
            }
            Err(error) if error.kind() == ErrorKind::NotFound && path.is_symlink() => {
                let error = not_a_model("this is a link to a file that isn't there");
                return Err(error.help("download the model again, or copy it with its links' targets"));
            }
            Err(error) => return Err(unreadable(&error)),
        };

        let file = File::open(path).map_err(|error| unreadable(&error))?;
        Ok(OpenFile { data: Box::new(FileReader::from(file)), size, on_disk: Some(path.to_owned()) })
    }

    fn identity(&self, path: &Path) -> PathBuf {
        files::real(path)
    }

    /// A link may lead to where the naming file really is, or to the blobs of the Hugging Face cache that holds both.
    fn is_beside(&self, file: &Path, referrer: &Path) -> bool {
        let folder = files::real(paths::folder(referrer));
        let mut allowed = vec![paths::folder(&files::real(referrer)).to_owned()];
        if let Some(repository) = folder.ancestors().find(|above| is_cached_repository(above)) {
            allowed.extend([repository.join("blobs"), repository.with_file_name("blobs")]);
        }
        allowed.push(folder);

        let real = files::real(file);
        allowed.iter().any(|allowed| real.starts_with(allowed))
    }
}

/// The entries below a folder, without hidden ones and the blobs of Hugging Face's cache. A snapshot there has a link with
/// the real name for each blob.
pub(crate) fn walk(folder: &Path, depth: usize) -> impl Iterator<Item = walkdir::Result<DirEntry>> + use<> {
    let is_hidden = |entry: &DirEntry| entry.file_name().as_encoded_bytes().starts_with(b".");

    let entries = WalkDir::new(folder).max_depth(depth).sort_by_file_name().into_iter();
    entries.filter_entry(move |entry| entry.depth() == 0 || !is_hidden(entry) && !is_blobs(entry))
}

fn is_blobs(entry: &DirEntry) -> bool {
    if entry.file_name() != "blobs" {
        return false;
    }
    let mut neighbours = files::list(paths::folder(entry.path())).into_iter().flatten();
    neighbours.any(|other| other.ends_with("snapshots") || is_cached_repository(&other))
}

pub(crate) fn unlisted(error: &walkdir::Error) -> Error {
    Error::new(format_args!("can't list a folder: {error}"))
}

fn is_cached_repository(folder: &Path) -> bool {
    let has_prefix = folder.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"models--"));
    has_prefix && folder.join("snapshots").is_dir()
}
