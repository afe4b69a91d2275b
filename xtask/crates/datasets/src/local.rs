//! Local data: the files that paths and globs name, and their digests.

use std::collections::HashSet;
use std::fs::{self, File, Metadata};
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use opsheet_base::{Error, Result, paths};
use xxhash_rust::xxh3::{Xxh3, xxh3_128};

/// A smaller file is always read. A larger one's digest is kept for as long as its size and times stay the same.
const SMALL_BYTES: u64 = 1 << 20;
const MAX_DEPTH: usize = 64;

/// A file or pipe itself, the data files in and below a folder, or what a glob matches, sorted.
///
/// # Errors
/// When a folder can't be read, or the glob is invalid.
pub fn expand(base: &Path, written: &Path) -> Result<Vec<PathBuf>> {
    let path = base.join(written);
    let mut found = Vec::new();
    if path.is_dir() {
        walk(
            &paths::clean(&path),
            |inside| Step { takes_file: paths::is_data(inside), enters_folder: true },
            &mut found,
        )?;
    } else if path.exists() {
        found.push(paths::clean(&path));
    } else if let Some(text) = written.to_str()
        && let Some(first) = text.find(['*', '?', '['])
    {
        let (folder, rest) =
            text.split_at(text[..first].rfind(std::path::is_separator).map_or(0, |at| at + 1));
        let top = paths::clean(&base.join(folder));
        let pattern = glob::Pattern::new(rest.trim_end_matches('/'))
            .map_err(|error| Error::new(format_args!("this is no glob: {}", error.msg)).in_file(written))?;
        if top.is_dir() {
            walk(&top, |inside| Step::by(&pattern, inside), &mut found)?;
        }
    }
    found.sort();
    found.dedup();
    Ok(found)
}

/// What to do with a path, whether it turns out to be a file or a folder.
struct Step {
    takes_file: bool,
    enters_folder: bool,
}

impl Step {
    /// A folder that matches stands for its data files. So does a `*` at the end, and for files without an extension.
    fn by(pattern: &glob::Pattern, inside: &str) -> Self {
        let options = glob::MatchOptions { require_literal_separator: true, ..glob::MatchOptions::new() };
        let (text, matches) = (pattern.as_str(), |path: &str| pattern.matches_with(path, options));
        let is_match = matches(inside);
        let is_within = is_match || inside.match_indices('/').any(|(at, _)| matches(&inside[..at]));
        let is_named = is_match && (!text.ends_with('*') || Path::new(inside).extension().is_none());
        Self {
            takes_file: is_named || (is_within && paths::is_data(inside)),
            enters_folder: is_within
                || text.contains("**")
                || inside.matches('/').count() < text.matches('/').count(),
        }
    }
}

/// Adds the files below a folder that `step` wants, given their paths from it. Hidden ones are left out.
fn walk(top: &Path, step: impl Fn(&str) -> Step, found: &mut Vec<PathBuf>) -> Result<()> {
    // Links can lead round in a circle, or to one folder twice. A glob may match only one of its names, so it is
    // entered by each, but no link is followed twice and no file is taken twice.
    let (mut folders, mut seen, real_top) = (vec![(top.to_owned(), 0)], HashSet::new(), paths::real(top));
    while let Some((folder, depth)) = folders.pop() {
        if depth > MAX_DEPTH {
            return Err(
                Error::new(format_args!("folders nest deeper than the limit of {MAX_DEPTH}")).in_file(folder)
            );
        }
        let entries = fs::read_dir(&folder)
            .and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<_>>>());
        let mut entries = entries.map_err(|error| unreadable(&folder, &error))?;
        entries.sort();
        let real_folder = paths::real(&folder);
        for path in entries {
            let Some(name) = path.file_name().filter(|name| !name.as_encoded_bytes().starts_with(b"."))
            else {
                continue;
            };
            let Step { takes_file, enters_folder } = step(&paths::relative(&path, top));
            let mut is_new = || seen.insert(real_folder.join(name));
            let leads_up = |real: PathBuf| real_top.starts_with(&real) || real_folder.starts_with(&real);
            if !path.is_dir() {
                found.extend((takes_file && is_new()).then(|| paths::clean(&path)));
            } else if enters_folder && (!path.is_symlink() || (!leads_up(paths::real(&path)) && is_new())) {
                folders.push((path, depth + 1));
            }
        }
    }
    Ok(())
}

/// A local dataset's files, with what is cheap to know of them.
#[derive(Debug)]
pub struct Files {
    /// Sorted.
    pub paths: Vec<PathBuf>,
    /// Their total size. A small text counts as if its line ends were LF, since git may convert them.
    pub bytes: u64,
    /// For each, its digest if it is small.
    digests: Vec<Option<u128>>,
}

impl Files {
    /// The files of some paths, or the first path that isn't on this machine.
    ///
    /// # Errors
    /// When a file or folder can't be read.
    pub fn find<'p>(base: &Path, written: &'p [String]) -> Result<Result<Self, &'p str>> {
        let mut all = Vec::new();
        for text in written {
            let found = expand(base, Path::new(text))?;
            // A link that leads nowhere is how git-annex and DVC leave out a file.
            if found.is_empty() || found.iter().any(|path| !path.exists()) {
                return Ok(Err(text));
            }
            all.extend(found.into_iter().map(|path| (path, text)));
        }
        all.sort();
        all.dedup_by(|a, b| a.0 == b.0);
        let mut files = Self { paths: Vec::new(), bytes: 0, digests: Vec::new() };
        for (path, text) in all {
            let metadata = regular(&path)?;
            let content = (metadata.len() <= SMALL_BYTES).then(|| small(&path)).transpose()?;
            if content.as_ref().is_some_and(|content| content.starts_with(b"version https://git-lfs")) {
                return Ok(Err(text));
            }
            files.bytes += content.as_ref().map_or(metadata.len(), |content| content.len() as u64);
            files.digests.push(content.map(|content| xxh3_128(&content)));
            files.paths.push(path);
        }
        Ok(Ok(files))
    }

    /// The digest of their contents, whatever their names.
    ///
    /// # Errors
    /// When one can't be read.
    pub fn digest(&self) -> Result<String> {
        let each =
            self.paths.iter().zip(&self.digests).map(|(path, known)| known.map_or_else(|| large(path), Ok));
        let mut digests = each.collect::<Result<Vec<_>>>()?;
        digests.sort_unstable();
        Ok(digest(digests.iter().flat_map(|digest| digest.to_le_bytes()).collect::<Vec<_>>()))
    }
}

/// A digest as the lock file has it.
pub(crate) fn digest(bytes: impl AsRef<[u8]>) -> String {
    format!("{:032x}", xxh3_128(bytes.as_ref()))
}

/// The digest of one file of any size.
pub(crate) fn file_digest(path: &Path) -> Result<String> {
    regular(path)?;
    // In JSON and Jinja, a CR means nothing.
    small(path).map(digest)
}

fn regular(path: &Path) -> Result<Metadata> {
    let metadata = fs::metadata(path).map_err(|error| unreadable(path, &error))?;
    if metadata.is_file() { Ok(metadata) } else { Err(Error::new("this isn't a regular file").in_file(path)) }
}

fn small(path: &Path) -> Result<Vec<u8>> {
    fs::read(path).map(with_lf).map_err(|error| unreadable(path, &error))
}

/// A text whose every line ends in CRLF, with LF. Anything else as it is.
fn with_lf(content: Vec<u8>) -> Vec<u8> {
    let converted = |text: &str| {
        Some(text.replace("\r\n", "\n")).filter(|lf| lf.matches('\n').count() == text.len() - lf.len())
    };
    content
        .contains(&b'\r')
        .then(|| converted(str::from_utf8(&content).ok()?))
        .flatten()
        .map_or(content, String::into_bytes)
}

/// The digest from the user's cache, or else from reading the file.
fn large(path: &Path) -> Result<u128> {
    // A file that is written again within one tick of its clock keeps its time.
    const SETTLED: Duration = Duration::from_secs(2);
    let (metadata, start) = (regular(path)?, SystemTime::now());
    let (before, note) = (
        stamp(&metadata),
        paths::user_cache()
            .join("opsheet/digests")
            .join(digest(paths::real(path).as_os_str().as_encoded_bytes())),
    );
    let kept = fs::read_to_string(&note)
        .ok()
        .and_then(|text| u128::from_str_radix(text.strip_prefix(&before)?.strip_suffix('\n')?, 16).ok());
    if let Some(kept) = kept {
        return Ok(kept);
    }
    let read = || -> io::Result<u128> {
        let (mut file, mut hasher, mut buffer) = (File::open(path)?, Xxh3::new(), vec![0; 1 << 20]);
        while let length @ 1.. = file.read(&mut buffer)? {
            hasher.update(&buffer[..length]);
        }
        Ok(hasher.digest128())
    };
    let found = read().map_err(|error| unreadable(path, &error))?;
    let is_settled =
        metadata.modified().is_ok_and(|time| start.duration_since(time).is_ok_and(|age| age > SETTLED));
    if is_settled && stamp(&regular(path)?) == before {
        // Without the note the next check is only slower.
        let _ = fs::create_dir_all(paths::folder(&note))
            .and_then(|()| fs::write(&note, format!("{before}{found:032x}\n")));
    }
    Ok(found)
}

/// What changes when a file does. No program can set the time of the last change on Unix.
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

fn unreadable(path: &Path, error: &io::Error) -> Error {
    Error::new(format_args!("can't read this: {error}")).in_file(path)
}
