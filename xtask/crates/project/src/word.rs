//! What a word of the command line or the settings names.

use std::iter;
use std::path::{Path, PathBuf};

use opsheet_base::{Error, files, paths};
use opsheet_ops::internal::recipe_names;
use opsheet_source::cargo::Published;

use crate::Revision;

/// One thing that a word can name.
pub enum Meaning {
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

/// All that a word can name, the likeliest first. A command takes the first that it has a use for.
///
/// Paths start from `base`. Revisions are looked for in the repository around the folder `repository`, and only once
/// the meanings before them have been passed over.
pub fn meanings<'w>(
    word: &'w Path,
    base: &Path,
    repository: Option<&'w Path>,
) -> impl Iterator<Item = Meaning> + use<'w> {
    let text = word.to_str().unwrap_or_default();
    let path = paths::clean(&base.join(word));
    let mut before_revision = Vec::new();
    let mut after_revision = Vec::new();

    let (name, version) = text.split_once('@').map_or((text, None), |(name, version)| (name, Some(version)));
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

    if text.starts_with(|c: char| c.is_ascii_digit()) && text.contains('.') && !text.contains(['@', '/']) {
        after_revision.push(Meaning::Version(text.to_owned()));
    }

    let revision = iter::once_with(move || Revision::find(repository?, text).ok().map(Meaning::Revision));
    before_revision.into_iter().chain(revision.flatten()).chain(after_revision)
}

/// The error for a word that names none of `wanted`, and no commit of the repository around a folder.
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

fn is_package(folder: &Path) -> bool {
    let marks = ["Cargo.toml", "src/lib.rs", "pyproject.toml", "setup.py", "__init__.py"];
    marks.iter().any(|name| files::exists(&folder.join(name)))
}
