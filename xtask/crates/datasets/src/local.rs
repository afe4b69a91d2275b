//! Local data: the files that paths and globs name, and whether they are on this machine.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use glob::{MatchOptions, Pattern};

use opsheet_base::{Error, Result, files, paths};

use crate::digest::{self, Content};
use crate::names::{data_extension, is_data};

/// A local dataset's data.
#[derive(Debug)]
pub enum Data {
    /// All of it is here.
    Present(Files),
    /// This one of its paths isn't on this machine, as with data that git doesn't track or a pointer of Git LFS.
    Absent(String),
}

/// A local dataset's files.
#[derive(Debug)]
pub struct Files {
    /// The files, sorted.
    pub paths: Vec<PathBuf>,
    contents: Vec<Content>,
}

/// A file or pipe itself, the data files in and below a folder, or what a glob matches, sorted.
///
/// # Errors
/// When a folder can't be read, or the glob is invalid.
pub fn expand(base: &Path, written: &Path) -> Result<Vec<PathBuf>> {
    let path = base.join(written);
    if files::exists(&path) && !files::is_folder(&path) {
        return Ok(vec![paths::clean(&path)]);
    }
    let filter = FileFilter::new(base, written)?;
    if !files::is_folder(&filter.top) {
        return Ok(Vec::new());
    }

    let inside = |path: &Path| paths::relative(path, &filter.top);
    let mut found = files::walk(&filter.top, |folder| filter.enters(&inside(folder)))?;
    found.retain(|path| filter.includes(&inside(path)) && !files::is_folder(path));

    // A link may lead to a folder that is also reached by its own name.
    let mut seen = HashSet::new();
    found.retain(|path| {
        seen.insert((files::real(paths::folder(path)), path.file_name().map(ToOwned::to_owned)))
    });
    Ok(found)
}

/// The digest of some files' contents in their order.
///
/// # Errors
/// When one can't be read.
pub fn digest_in_order(paths: &[PathBuf]) -> Result<String> {
    let mut bytes = Vec::new();
    for path in paths {
        let content =
            digest::of_file(path)?.ok_or_else(|| opsheet_base::causes::lfs_pointer().in_file(path))?;
        bytes.extend(content.digest.to_le_bytes());
    }
    Ok(digest::of_bytes(bytes))
}

/// The files below a folder that a path or glob names.
pub(crate) struct FileFilter {
    pub(crate) top: PathBuf,
    /// Without a pattern, all data files are included.
    pattern: Option<Pattern>,
}

impl FileFilter {
    pub(crate) fn new(base: &Path, written: &Path) -> Result<Self> {
        let path = paths::clean(&base.join(written));
        let (folder, glob) = written.to_str().map(paths::split_glob).unwrap_or_default();
        if glob.is_empty() || files::exists(&path) {
            return Ok(Self { top: path, pattern: None });
        }
        let pattern = Pattern::new(glob.trim_end_matches('/')).map_err(|error| {
            Error::new(format_args!("this isn't a valid glob: {}", error.msg)).in_file(written)
        })?;
        Ok(Self { top: paths::clean(&base.join(folder)), pattern: Some(pattern) })
    }

    /// Whether a path below `top` is one of the files. A folder that matches the glob includes its data files. A `*` at
    /// the end of the glob includes data files, and files without an extension.
    pub(crate) fn includes(&self, inside: &str) -> bool {
        let Some(pattern) = &self.pattern else { return is_data(inside) };
        let is_named = matches(pattern, inside)
            && (!pattern.as_str().ends_with('*') || Path::new(inside).extension().is_none());
        !is_hidden(inside) && (is_named || is_within(pattern, inside) && is_data(inside))
    }

    /// Whether a folder below `top` may hold any of the files.
    fn enters(&self, inside: &str) -> bool {
        let may_hold_a_match = |pattern: &Pattern| {
            let glob = pattern.as_str();
            is_within(pattern, inside)
                || glob.contains("**")
                || inside.matches('/').count() < glob.matches('/').count()
        };
        !is_hidden(inside) && self.pattern.as_ref().is_none_or(may_hold_a_match)
    }
}

fn matches(pattern: &Pattern, path: &str) -> bool {
    pattern.matches_with(path, MatchOptions { require_literal_separator: true, ..MatchOptions::new() })
}

/// Whether a path matches, or a folder above it does.
fn is_within(pattern: &Pattern, path: &str) -> bool {
    matches(pattern, path) || path.match_indices('/').any(|(slash, _)| matches(pattern, &path[..slash]))
}

fn is_hidden(path: &str) -> bool {
    path.split('/').any(|name| name.starts_with('.'))
}

impl Data {
    /// Looks for the files of some paths and globs, which start from `base`.
    ///
    /// # Errors
    /// When a file or folder can't be read.
    pub fn find(base: &Path, written: &[String]) -> Result<Self> {
        let mut found_files = Vec::new();
        for text in written {
            let found = expand(base, Path::new(text))?;
            // git-annex and DVC leave a dangling link where a file's content is missing.
            let is_missing = |path: &PathBuf| !files::exists(path) || files::lacks_content(path);
            if found.is_empty() || found.iter().any(is_missing) {
                return Ok(Self::Absent(text.clone()));
            }
            found_files.extend(found.into_iter().map(|path| (path, text)));
        }

        found_files.sort();
        found_files.dedup_by(|(first, _), (second, _)| first == second);

        let mut files = Files { paths: Vec::new(), contents: Vec::new() };
        for (path, text) in found_files {
            let Some(content) = digest::of_file(&path)? else { return Ok(Self::Absent(text.clone())) };
            files.contents.push(content);
            files.paths.push(path);
        }
        Ok(Self::Present(files))
    }
}

impl Files {
    /// Their total size, as if their line ends were LF.
    pub fn bytes(&self) -> u64 {
        self.contents.iter().map(|content| content.bytes).sum()
    }

    /// The digest of their contents, whatever their names and line ends.
    pub fn digest(&self) -> String {
        unordered_digest(self.contents.iter().map(|content| content.digest))
    }

    /// The digest of their contents, each with the extension that decides how it is read.
    pub fn formats(&self) -> String {
        let digests = self.paths.iter().zip(&self.contents).map(|(path, content)| {
            let extension = data_extension(&path.to_string_lossy()).unwrap_or_default();
            content.digest ^ xxhash_rust::xxh3::xxh3_128(extension.as_bytes())
        });
        unordered_digest(digests)
    }

    /// The digest that an older lock file may have for them.
    pub fn former_digest(&self) -> String {
        unordered_digest(self.contents.iter().map(|content| content.former_digest))
    }
}

fn unordered_digest(digests: impl Iterator<Item = u128>) -> String {
    let mut digests: Vec<_> = digests.collect();
    digests.sort_unstable();
    digest::of_bytes(digests.iter().flat_map(|digest| digest.to_le_bytes()).collect::<Vec<_>>())
}
