//! Putting what a hub sends into a cache folder, whole or not at all, and never outside it.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use opsheet_base::{Error, Result, atomic, text};
use url::Url;

use super::http::{ATTEMPTS, Client, backoff, failed};
use super::{Listing, Remote};

/// The path of a name from a server inside a folder.
pub(super) fn inside(folder: &Path, name: &str) -> Result<PathBuf> {
    let is_plain = |part: &str| {
        !part.trim_end_matches(['.', ' ']).is_empty()
            && !part.contains(|c: char| c == '\\' || c.is_control() || (cfg!(windows) && c == ':'))
    };
    if name.split('/').all(is_plain) {
        Ok(folder.join(name))
    } else {
        Err(Error::new(format_args!("the name `{name}` would lead out of the cache folder")))
    }
}

/// Writes a file atomically. With another size than the expected one, nothing is written.
fn store(path: &Path, content: impl Read, expected: Option<u64>) -> io::Result<()> {
    let copy = |file: &mut File| {
        let size =
            io::copy(&mut content.take(expected.map_or(u64::MAX, |size| size.saturating_add(1))), file)?;
        match expected {
            Some(expected) if expected != size => {
                let cause = format!("it doesn't have the {expected} bytes that the hub lists");
                Err(io::Error::new(io::ErrorKind::UnexpectedEof, cause))
            }
            _ => Ok(()),
        }
    };
    atomic::Pending::new(path, copy)?.commit()
}

pub(super) fn save(path: &Path, content: impl AsRef<[u8]>) -> Result<()> {
    store(path, content.as_ref(), None)
        .map_err(|error| Error::new(format_args!("can't write to the cache: {error}")).in_file(path))
}

impl Client {
    /// Downloads a listed file, unless `path` has it.
    pub(super) fn fetch(&self, url: &Url, file: &Remote, path: PathBuf, is_offline: bool) -> Result<PathBuf> {
        if fs::metadata(&path).is_ok_and(|metadata| metadata.len() == file.size) {
            return Ok(path);
        }
        if is_offline {
            return Err(offline(&file.path));
        }
        (self.tell)(&format!("downloading {} ({} KiB)", file.path, file.size.div_ceil(1 << 10)));
        let mut attempt = 1;
        loop {
            let answer = self.expect(url, self.get(url, ATTEMPTS)?.0)?;
            match store(&path, answer.into_body().into_reader(), Some(file.size)) {
                Ok(()) => return Ok(path),
                Err(error)
                    if attempt == ATTEMPTS
                        || matches!(
                            error.kind(),
                            io::ErrorKind::StorageFull | io::ErrorKind::PermissionDenied
                        ) =>
                {
                    return Err(failed(url, error).in_file(path));
                }
                Err(_) => std::thread::sleep(backoff(attempt)),
            }
            attempt += 1;
        }
    }
}

/// A listing from the hub, which is saved, or offline the saved one. A cached folder alone might lack some files.
pub(super) fn listing(
    path: &Path,
    name: &str,
    is_offline: bool,
    list: impl FnOnce() -> Result<Listing>,
) -> Result<Listing> {
    if is_offline {
        return text::read(path)
            .ok()
            .and_then(|saved| serde_json::from_str(&saved).ok())
            .ok_or_else(|| offline(name));
    }
    let mut listing = list()?;
    listing.files.sort();
    listing.files.dedup();
    save(path, serde_json::to_string(&listing).map_err(Error::new)?)?;
    Ok(listing)
}

pub(super) fn offline(name: &str) -> Error {
    Error::new(format_args!("`{name}` isn't in the cache, and HF_HUB_OFFLINE is set"))
        .help("run this once without it")
}
