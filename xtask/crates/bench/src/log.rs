//! A JSONL file to which many processes append at once, and any of them may be killed.

use std::fs::{File, OpenOptions};
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use opsheet_base::{Error, Result};
use serde::Serialize;

/// Names the file to which a wrapper appends, as it does for Lean's.
pub const OUTPUT_VARIABLE: &str = "WRAPPER_OUT";
/// A fatal signal ends a write only between pages, which are multiples of this.
const PAGE: usize = 4096;

/// A file that was found to be writable.
pub struct Log {
    path: PathBuf,
    /// The reader of a named pipe would take its closing for the end.
    _open: File,
}

impl Log {
    /// Creates the file if it is missing.
    ///
    /// # Errors
    /// When it can't be written.
    pub fn open(path: &Path) -> Result<Self> {
        let file = open(path).map_err(|error| {
            let is_missing = error.kind() == io::ErrorKind::NotFound;
            let error = unwritable(path, &error);
            if is_missing { error.help("create its folder") } else { error }
        })?;
        Ok(Self { path: path.to_owned(), _open: file })
    }

    /// Appends a line for each item, or none. Returns whether they are the file's first.
    ///
    /// # Errors
    /// When they can't be written.
    pub fn append(&self, items: &[impl Serialize]) -> Result<bool> {
        let append = || -> io::Result<bool> {
            let lines = items.iter().map(serde_json::to_vec).collect::<Result<Vec<_>, _>>()?;
            // The command may have removed the file, as cleaning a build does.
            let mut file = open(&self.path)?;
            // Where the file system has no locks, the single write still keeps the lines whole.
            let _ = file.lock();

            let length = file.metadata()?.len();
            let mut last = [b'\n'];
            if length > 0 {
                file.seek(SeekFrom::End(-1))?;
                file.read_exact(&mut last)?;
            }

            let offset = usize::try_from(length % PAGE as u64).unwrap_or(0);
            file.write_all(&laid_out(&lines, offset, last != [b'\n'])).inspect_err(|_| {
                let _ = file.set_len(length);
            })?;
            Ok(length == 0)
        };
        append().map_err(|error| unwritable(&self.path, &error))
    }
}

fn open(path: &Path) -> io::Result<File> {
    OpenOptions::new().read(true).append(true).create(true).open(path)
}

fn unwritable(path: &Path, error: &io::Error) -> Error {
    Error::new(format_args!("can't append to the file: {error}")).in_file(path)
}

/// Joins the lines, padded with spaces so that none crosses a page boundary. If another process left its line
/// unfinished, that line is ended first.
fn laid_out(lines: &[Vec<u8>], offset: usize, is_torn: bool) -> Vec<u8> {
    let mut bytes = if is_torn { vec![b'\n'] } else { Vec::new() };
    for line in lines {
        let room = PAGE - (offset + bytes.len()) % PAGE;
        if (room..PAGE).contains(&line.len()) {
            let padding_start = bytes.len().saturating_sub(1);
            bytes.splice(padding_start..padding_start, std::iter::repeat_n(b' ', room));
        }
        bytes.extend(line);
        bytes.push(b'\n');
    }
    bytes
}

#[cfg(test)]
mod tests {
    use super::{PAGE, laid_out};

    #[test]
    fn a_write_that_ends_at_any_page_leaves_whole_lines() {
        let lines: Vec<_> =
            (0..300).map(|length| format!("[{}]", "1".repeat(length % 97)).into_bytes()).collect();
        for offset in (0..PAGE).step_by(13).chain(PAGE - 4..PAGE) {
            let bytes = laid_out(&lines, offset, false);
            for end in (PAGE - offset..bytes.len()).step_by(PAGE) {
                assert!(bytes[..end].ends_with(b"\n") || bytes[..end].trim_ascii().is_empty(), "{offset}");
            }
            assert!(bytes.split_inclusive(|&byte| byte == b'\n').map(<[u8]>::trim_ascii).eq(&lines));
        }
    }
}
