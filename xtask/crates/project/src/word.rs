//! Deciding whether an argument or a setting names a recipe, a file, a folder, a release or a revision.

use std::iter;
use std::path::{Path, PathBuf};

use opsheet_base::{Error, files, paths};
use opsheet_ops::internal::recipe_names;
use opsheet_source::cargo::Published;

use crate::Revision;

/// One thing that a word can name.
pub(crate) enum Meaning {
    /// A built-in registry, as `RECIPE` or `RECIPE@VERSION`.
    Recipe {
        /// The recipe's name.
        name: &'static str,
        /// The release to read instead of the recipe's own.
        version: Option<String>,
    },
    /// A file that exists.
    File(PathBuf),
    /// A folder that exists.
    Folder(PathBuf),
    /// `NAME@VERSION`.
    Published(Published),
    /// A commit.
    Revision(Revision),
    /// A version alone, such as `1.2.3`.
    Version(String),
}

/// Everything that a word can name, in order of precedence. A command takes the first meaning that it can use.
///
/// Paths are relative to `base`. Revisions are looked up in the repository around the folder `repository`. That
/// starts git, so it happens only if the caller rejects all earlier meanings.
pub(crate) fn meanings<'w>(
    word: &'w Path,
    base: &Path,
    repository: Option<&'w Path>,
) -> impl Iterator<Item = Meaning> + use<'w> {
    let text = word.to_str().unwrap_or_default();
    let path = paths::clean(&base.join(word));
    let mut before_revision = Vec::new();
    let mut after_revision = Vec::new();

    let (name, version) = split_version(text);
    if let Some(name) = recipe_names().find(|&recipe| recipe == name) {
        before_revision.push(Meaning::Recipe { name, version: version.map(str::to_owned) });
    }

    if files::is_folder(&path) {
        // A branch may have the name of a folder that holds no code, such as `docs`.
        let list = if is_package(&path) { &mut before_revision } else { &mut after_revision };
        list.push(Meaning::Folder(path));
    } else if files::exists(&path) {
        before_revision.push(Meaning::File(path));
    } else if let Some(published) = Published::parse(text) {
        before_revision.push(Meaning::Published(published));
    }

    if text.starts_with(|first: char| first.is_ascii_digit())
        && text.contains('.')
        && !text.contains(['@', '/'])
    {
        after_revision.push(Meaning::Version(text.to_owned()));
    }

    let revision = iter::once_with(move || Revision::find(repository?, text).ok().map(Meaning::Revision));
    before_revision.into_iter().chain(revision.flatten()).chain(after_revision)
}

/// The error for a word that is neither what `wanted` describes nor a commit of the repository.
pub(crate) fn unknown(word: &Path, wanted: &str, repository: &Path) -> Error {
    let text = word.to_string_lossy();
    match opsheet_base::git::Repository::around(repository) {
        Ok(_) => Error::new(format_args!("`{text}` isn't a {wanted}, nor a commit of this repository"))
            .help("check its spelling, or fetch it; a shallow clone lacks older commits"),
        Err(error) => {
            error.map_cause(|cause| format!("`{text}` isn't a {wanted}, and can't be a revision: {cause}"))
        }
    }
}

/// Splits `NAME` or `NAME@VERSION` into its parts.
pub(crate) fn split_version(word: &str) -> (&str, Option<&str>) {
    match word.split_once('@') {
        Some((name, version)) => (name, Some(version)),
        None => (word, None),
    }
}

fn is_package(folder: &Path) -> bool {
    let package_files = ["Cargo.toml", "src/lib.rs", "pyproject.toml", "setup.py", "__init__.py"];
    package_files.iter().any(|name| files::exists(&folder.join(name)))
}
