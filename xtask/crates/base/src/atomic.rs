//! Writing a file whole or not at all.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;

use crate::paths;

/// A file's new content, written beside it. Dropping this leaves the file as it was.
pub struct Pending {
    temporary: NamedTempFile,
    path: PathBuf,
}

/// Replaces a file, or creates it with its folders.
///
/// # Errors
/// When it can't be written.
pub fn write(path: &Path, content: impl AsRef<[u8]>) -> io::Result<()> {
    Pending::new(path, |file| file.write_all(content.as_ref()))?.commit()
}

impl Pending {
    /// Lets `fill` write the new content of `path`.
    ///
    /// # Errors
    /// When that fails, or the folder can't be written to.
    pub fn new(path: &Path, fill: impl FnOnce(&mut File) -> io::Result<()>) -> io::Result<Self> {
        let folder = paths::folder(path);
        fs::create_dir_all(folder)?;
        // It is opened as any new file is, because a temporary one is by default private to its owner.
        let mut temporary =
            tempfile::Builder::new().prefix(".opsheet-").make_in(folder, |path| File::create_new(path))?;

        fill(temporary.as_file_mut())?;
        temporary.as_file().sync_all()?;
        if let Ok(old) = fs::metadata(path) {
            temporary.as_file().set_permissions(old.permissions())?;
        }
        Ok(Self { temporary, path: path.to_owned() })
    }

    /// Puts the new content in place.
    ///
    /// # Errors
    /// When the file can't be replaced.
    pub fn commit(self) -> io::Result<()> {
        self.temporary.persist(&self.path).map(drop).map_err(|error| error.error)
    }
}
