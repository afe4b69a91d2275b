//! Putting what a hub sends into a cache folder, whole or not at all, and never outside it.

use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use opsheet_base::{Error, Result, atomic, text};

use super::Listing;

/// The path of a name from a server inside a folder.
pub(super) fn inside(folder: &Path, name: &str) -> Result<PathBuf> {
    let is_plain = |part: &str| {
        !part.trim_end_matches(['.', ' ']).is_empty()
            && !part.contains(|character: char| {
                character == '\\' || character.is_control() || (cfg!(windows) && character == ':')
            })
    };
    if name.split('/').all(is_plain) {
        Ok(folder.join(name))
    } else {
        Err(Error::new(format_args!("the name `{name}` would lead out of the cache folder")))
    }
}

pub(super) fn save(path: &Path, content: impl AsRef<[u8]>) -> Result<()> {
    let write = |file: &mut File| file.write_all(content.as_ref());
    atomic::Pending::new(path, write)
        .and_then(atomic::Pending::commit)
        .map_err(|error| unwritable(path, &error))
}

pub(super) fn unwritable(path: &Path, error: &io::Error) -> Error {
    Error::new(format_args!("can't write to the cache: {error}")).in_file(path)
}

/// Gets and saves a listing, or reads the saved one when offline. The cached folder alone might lack some files.
pub(super) fn listing(
    path: &Path,
    name: &str,
    is_offline: bool,
    list: impl FnOnce() -> Result<Listing>,
) -> Result<Listing> {
    if is_offline {
        let saved = text::read(path).map_err(|_| offline(name))?;
        return serde_json::from_str(&saved).map_err(|_| offline(name));
    }

    let mut listing = list()?;
    listing.files.sort();
    listing.files.dedup();
    // A cache may be read-only, and still have every file.
    let _ = save(path, serde_json::to_string(&listing).map_err(Error::new)?);
    Ok(listing)
}

pub(super) fn offline(name: &str) -> Error {
    Error::new(format_args!("`{name}` isn't in the cache, and HF_HUB_OFFLINE is set"))
        .help("run this once without it")
}
