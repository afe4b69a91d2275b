//! Downloading a listed file: it resumes where it broke, and enters the cache only if it has the listed hash.

use std::fmt::Write as _;
use std::fs::{self, File};
use std::io::{self, Read, Seek, Write};
use std::path::Path;

use opsheet_base::{Result, paths};
use ring::digest;
use url::Url;

use super::cache::{offline, unwritable};
use super::http::{Client, MAX_ATTEMPTS, backoff, failed, range_start};
use super::{Event, Remote};

const BUFFER_BYTES: usize = 256 << 10;

impl Client {
    /// Downloads a file to `path`, unless it is there.
    pub(super) fn fetch(&self, url: &Url, file: &Remote, path: &Path, is_offline: bool) -> Result<()> {
        let is_cached = || fs::metadata(path).is_ok_and(|metadata| metadata.len() == file.size);
        if is_cached() {
            return Ok(());
        }
        if is_offline {
            return Err(offline(&file.path));
        }

        let partial = path.with_added_extension("opsheet.incomplete");
        let open = || {
            fs::create_dir_all(paths::folder(path))?;
            // Windows can't shorten a file that is open for appending.
            let output =
                File::options().create(true).truncate(false).read(true).write(true).open(&partial)?;
            // Another process may be downloading it. Where the file system has no locks, the hash catches that.
            let _ = output.lock();
            Ok(output)
        };
        let mut output = open().map_err(|error| unwritable(path, &error))?;
        if is_cached() {
            return Ok(());
        }

        (self.notify)(Event::Line(&format!(
            "downloading {} ({} KiB)",
            file.path,
            file.size.div_ceil(1 << 10)
        )));
        let result = self.download_with_retries(url, file, &mut output, path);
        (self.notify)(Event::End);
        if result.is_err() && output.metadata().is_ok_and(|metadata| metadata.len() == 0) {
            let _ = fs::remove_file(&partial);
        }
        result?;
        output.sync_all().and_then(|()| fs::rename(&partial, path)).map_err(|error| unwritable(path, &error))
    }

    /// The count of attempts starts again whenever one gets further than all before it.
    fn download_with_retries(&self, url: &Url, file: &Remote, output: &mut File, path: &Path) -> Result<()> {
        let write_error = |error| unwritable(path, &error);
        // Without a hash, nothing would show that what an earlier run left is of this file.
        if hasher(file).is_none() {
            output.set_len(0).map_err(write_error)?;
        }

        let mut attempt = 1;
        let mut furthest = 0;
        loop {
            let broken = self.append(url, file, output, path)?;
            let length = output.metadata().map_err(write_error)?.len();
            let cause = match broken {
                Some(error) => error.to_string(),
                None if length != file.size => {
                    format!("it doesn't have the {} bytes that the hub lists", file.size)
                }
                None if has_hash(output, file).map_err(write_error)? => return Ok(()),
                None => "it doesn't have the hash that the hub lists".to_owned(),
            };

            if length >= file.size {
                output.set_len(0).map_err(write_error)?;
            } else if length > furthest {
                furthest = length;
                attempt = 1;
            }
            if attempt == MAX_ATTEMPTS {
                return Err(failed(url, cause).in_file(path));
            }
            std::thread::sleep(backoff(attempt));
            attempt += 1;
        }
    }

    /// Asks for what is missing. Returns the error that broke the connection, if one did.
    fn append(&self, url: &Url, file: &Remote, output: &mut File, path: &Path) -> Result<Option<io::Error>> {
        let write_error = |error| unwritable(path, &error);
        let mut done = output.metadata().map_err(write_error)?.len();
        if done >= file.size && done > 0 {
            return Ok(None);
        }

        let rest = if done > 0 { Some(done..file.size) } else { None };
        let answer = self.get_successful(url, rest.as_ref())?;
        done = match range_start(&answer) {
            Some(start) if start <= done => start,
            _ => return Err(failed(url, "it sends another range")),
        };
        output.set_len(done).and_then(|()| output.seek(io::SeekFrom::End(0))).map_err(write_error)?;

        let mut body = self.reader(answer).take((file.size - done).saturating_add(1));
        let mut buffer = vec![0; BUFFER_BYTES];
        loop {
            match body.read(&mut buffer) {
                Ok(0) => return Ok(None),
                Ok(length) => {
                    output.write_all(&buffer[..length]).map_err(write_error)?;
                    done += length as u64;
                    (self.notify)(Event::Progress { done, size: file.size });
                }
                Err(error) => return Ok(Some(error)),
            }
        }
    }
}

/// A listed hash is the SHA-256 of the content, or git's name for it.
fn hasher(file: &Remote) -> Option<digest::Context> {
    if file.content_hash()?.len() == 2 * digest::SHA256_OUTPUT_LEN {
        return Some(digest::Context::new(&digest::SHA256));
    }
    let mut hasher = digest::Context::new(&digest::SHA1_FOR_LEGACY_USE_ONLY);
    hasher.update(format!("blob {}\0", file.size).as_bytes());
    Some(hasher)
}

fn has_hash(content: &mut File, file: &Remote) -> io::Result<bool> {
    let Some(mut hasher) = hasher(file) else { return Ok(true) };
    content.rewind()?;
    let mut buffer = vec![0; BUFFER_BYTES];
    while let length @ 1.. = content.read(&mut buffer)? {
        hasher.update(&buffer[..length]);
    }

    let mut found = String::new();
    for byte in hasher.finish().as_ref() {
        let _ = write!(found, "{byte:02x}");
    }
    Ok(found.eq_ignore_ascii_case(&file.hash))
}

impl Remote {
    /// Its hash, if that is one of its content.
    pub(super) fn content_hash(&self) -> Option<&str> {
        let is_hash =
            [40, 64].contains(&self.hash.len()) && self.hash.bytes().all(|byte| byte.is_ascii_hexdigit());
        if is_hash && self.is_hash_of_content { Some(&self.hash) } else { None }
    }
}
