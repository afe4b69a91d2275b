//! Two things that several wrappers need from the system: an empty, locked folder, and the path of this program.

use std::fs::{self, File, TryLockError};
use std::path::{Path, PathBuf};
use std::{env, io};

use opsheet_base::{Error, Result, files};

/// Makes a folder empty, and returns the lock that keeps another run out of it.
pub(crate) fn lock_and_empty(folder: &Path) -> Result<File> {
    let attempt = || {
        fs::create_dir_all(folder)?;
        let lock = File::create(folder.with_extension("lock"))?;
        if let Err(TryLockError::WouldBlock) = lock.try_lock() {
            return Err(io::Error::other("another `opsheet bench` is using it"));
        }

        fs::remove_dir_all(folder)?;
        fs::create_dir(folder)?;
        Ok(lock)
    };
    attempt().map_err(|error| Error::new(format_args!("can't empty the folder: {error}")).in_file(folder))
}

pub(crate) fn this_program() -> Result<PathBuf> {
    let file = env::current_exe()
        .map_err(|error| Error::new(format_args!("can't find opsheet's own file: {error}")))?;
    // On macOS this is the link by which the program was started, and a link's name may select a wrapper.
    Ok(if file.is_symlink() { files::real(&file) } else { file })
}
