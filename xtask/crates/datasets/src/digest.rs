//! Digests of files, which are the same whichever line ends git has given a text.

use std::fs::{self, File, Metadata};
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use opsheet_base::{Error, Result, atomic, causes, files, lfs, paths};
use xxhash_rust::xxh3::{Xxh3, xxh3_128};

/// A smaller file is always read. The digests of a larger one are cached while its size and times stay the same.
const SMALL_BYTES: u64 = 1 << 20;

/// A file that is written twice within one tick of the clock keeps its time, so a younger file's digests aren't cached.
const MIN_AGE_TO_CACHE: Duration = Duration::from_secs(2);

/// What identifies a file's content.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Content {
    /// The size of the bytes that `digest` is of.
    pub(crate) bytes: u64,
    /// The digest, with each CRLF read as LF unless some are a part of the data.
    pub(crate) digest: u128,
    /// The digest that an older lock file may have. It reads CRLF as LF only in a small text with no other line end.
    pub(crate) former_digest: u128,
}

/// A digest as the lock file has it.
pub(crate) fn of_bytes(bytes: impl AsRef<[u8]>) -> String {
    format!("{:032x}", xxh3_128(bytes.as_ref()))
}

/// A file's content, or nothing if the file is only a pointer of Git LFS.
pub(crate) fn of_file(path: &Path) -> Result<Option<Content>> {
    let unreadable = |error| causes::unreadable(&error).in_file(path);
    if files::exists(path) && !files::is_file(path) {
        return Err(Error::new("this isn't a regular file").in_file(path));
    }

    let located = files::locate(path).map_err(unreadable)?;
    let metadata = fs::metadata(&located).map_err(unreadable)?;
    if metadata.len() > SMALL_BYTES {
        return of_large_file(&located, &metadata).map(Some).map_err(unreadable);
    }

    let bytes = fs::read(&located).map_err(unreadable)?;
    if lfs::is_pointer(&bytes) {
        return Ok(None);
    }

    let mut content = of_stream(&bytes[..]).map_err(unreadable)?;
    let line_ends = memchr::memchr_iter(b'\n', &bytes).count() as u64;
    if line_ends == metadata.len() - content.bytes && str::from_utf8(&bytes).is_ok() {
        content.former_digest = content.digest;
    }
    Ok(Some(content))
}

/// Hashes a stream both as it is and with CRLF read as LF, in one pass.
fn of_stream(mut stream: impl Read) -> io::Result<Content> {
    let mut raw = Xxh3::new();
    // This hasher starts at the first CR, as a copy of `raw`. Until then, the two would be the same.
    let mut with_lf: Option<Xxh3> = None;
    let mut bytes = 0;
    let mut line_ends = LineEnds::default();
    let mut buffer = vec![0; 256 << 10];
    let mut has_pending_return = false;

    loop {
        let length = stream.read(&mut buffer)?;
        let chunk = &buffer[..length];
        if with_lf.is_none() && memchr::memchr(b'\r', chunk).is_some() {
            with_lf = Some(raw.clone());
        }
        raw.update(chunk);
        line_ends.scan(chunk);

        let mut keep = |piece: &[u8]| {
            bytes += piece.len() as u64;
            if let Some(hasher) = &mut with_lf {
                hasher.update(piece);
            }
        };
        if has_pending_return && !chunk.starts_with(b"\n") {
            keep(b"\r");
        }
        if length == 0 {
            break;
        }

        // Only the next chunk shows whether a CR at the end of this one starts a CRLF.
        has_pending_return = chunk.ends_with(b"\r");
        let chunk = chunk.strip_suffix(b"\r").unwrap_or(chunk);
        let mut start = 0;
        for carriage_return in
            memchr::memchr_iter(b'\r', chunk).filter(|&offset| chunk.get(offset + 1) == Some(&b'\n'))
        {
            keep(&chunk[start..carriage_return]);
            start = carriage_return + 1;
        }
        keep(&chunk[start..]);
    }

    let former_digest = raw.digest128();
    match with_lf {
        Some(hasher) if !line_ends.has_crlf_in_data() => {
            Ok(Content { bytes, digest: hasher.digest128(), former_digest })
        }
        _ => Ok(Content { bytes: line_ends.scanned, digest: former_digest, former_digest }),
    }
}

/// Finds whether a table's cells hold a CRLF that no conversion put there. Such a cell has other tokens with LF.
#[derive(Default)]
struct LineEnds {
    scanned: u64,
    last: u8,
    is_json: bool,
    quotes: u64,
    has_lone_lf: bool,
    has_quoted_crlf: bool,
}

impl LineEnds {
    fn scan(&mut self, chunk: &[u8]) {
        if self.scanned == 0 {
            let text = chunk.strip_prefix("\u{feff}".as_bytes()).unwrap_or(chunk);
            self.is_json = matches!(text.trim_ascii_start().first(), Some(b'{' | b'['));
        }
        self.scanned += chunk.len() as u64;
        // JSON escapes the line ends in its strings.
        if self.is_json || self.has_crlf_in_data() {
            return;
        }

        for offset in memchr::memchr2_iter(b'"', b'\n', chunk) {
            let before = if offset == 0 { self.last } else { chunk[offset - 1] };
            match (chunk[offset], before) {
                (b'"', _) => self.quotes += 1,
                (_, b'\r') => self.has_quoted_crlf |= self.quotes % 2 == 1,
                _ => self.has_lone_lf = true,
            }
        }
        self.last = chunk.last().copied().unwrap_or(self.last);
    }

    fn has_crlf_in_data(&self) -> bool {
        self.has_quoted_crlf && self.has_lone_lf
    }
}

/// The content from the user's cache, or else from reading the file.
fn of_large_file(path: &Path, metadata: &Metadata) -> io::Result<Content> {
    let start = SystemTime::now();
    let stamp_before = stamp(metadata);
    let cache_path = cache_file(path);
    if let Ok(text) = fs::read_to_string(&cache_path)
        && let Some(digests) = text.strip_prefix(&stamp_before)
        && let Some(cached) = parse_cached(digests)
    {
        return Ok(cached);
    }

    let content = of_stream(File::open(path)?)?;
    let age = metadata.modified().ok().and_then(|time| start.duration_since(time).ok());
    if age.is_some_and(|age| age > MIN_AGE_TO_CACHE) && stamp(&fs::metadata(path)?) == stamp_before {
        // Without the cache the next check is only slower.
        let Content { bytes, digest, former_digest } = content;
        let _ = atomic::write(&cache_path, format!("{stamp_before}{bytes} {digest} {former_digest}\n"));
    }
    Ok(content)
}

fn cache_file(path: &Path) -> PathBuf {
    let absolute = fs::canonicalize(path).unwrap_or_else(|_| path.to_owned());
    paths::user_cache().join("opsheet/digests").join(of_bytes(absolute.as_os_str().as_encoded_bytes()))
}

fn parse_cached(line: &str) -> Option<Content> {
    let mut numbers = line.split_whitespace();
    Some(Content {
        bytes: numbers.next()?.parse().ok()?,
        digest: numbers.next()?.parse().ok()?,
        former_digest: numbers.next()?.parse().ok()?,
    })
}

/// A line of text that changes whenever a file does. On Unix it includes the `ctime`, which no program can set.
fn stamp(metadata: &Metadata) -> String {
    #[cfg(unix)]
    let identity = {
        use std::os::unix::fs::MetadataExt;
        (metadata.ino(), metadata.ctime(), metadata.ctime_nsec())
    };
    #[cfg(not(unix))]
    let identity = metadata.created().ok();
    format!("{} {:?} {identity:?}\n", metadata.len(), metadata.modified().ok())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn crlf_counts_as_lf_wherever_a_read_ends() {
        let text = b"a,b\r\n\"one\ntwo\"\r\r\nlone\rend\r";
        let with_lf = b"a,b\n\"one\ntwo\"\r\nlone\rend\r";
        let expected =
            Content { bytes: with_lf.len() as u64, digest: xxh3_128(with_lf), former_digest: xxh3_128(text) };
        for cut in 0..=text.len() {
            let (first, second) = text.split_at(cut);
            assert_eq!(of_stream(first.chain(second)).unwrap(), expected, "cut at {cut}");
        }
    }

    #[test]
    fn crlf_in_a_cell_is_data_unless_every_line_ends_so() {
        let digest = |text: &str| of_stream(text.as_bytes()).unwrap().digest;
        let with_lf = digest("a\n\"one\ntwo\"\n");

        assert_eq!(digest("a\r\n\"one\r\ntwo\"\r\n"), with_lf);
        assert_eq!(digest("a\r\n\"one\ntwo\"\r\n"), with_lf);
        assert_ne!(digest("a\n\"one\r\ntwo\"\n"), with_lf);
        assert_eq!(digest("{\"a\":\"\\\"\"}\r\n{}\n"), digest("{\"a\":\"\\\"\"}\n{}\n"));
    }
}
