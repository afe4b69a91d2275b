//! Paths as they are shown and compared.

use std::path::{Component, Path, PathBuf};

pub use crate::files::scope::scratch;
use crate::files::{self, real};
pub use crate::lexical::{clean, folder};

/// Whether a file's name ends in a dot and `wanted`, in any case.
pub fn has_extension(file: &Path, wanted: &str) -> bool {
    file.extension().is_some_and(|extension| extension.eq_ignore_ascii_case(wanted))
}

/// A glob's leading folders, with their last slash, and the rest of it from the first name that has a wildcard.
pub fn split_glob(glob: &str) -> (&str, &str) {
    let Some(wildcard) = glob.find(['*', '?', '[']) else { return (glob, "") };
    glob.split_at(glob[..wildcard].rfind(std::path::is_separator).map_or(0, |slash| slash + 1))
}

/// The relative path from the folder `base` to `path`, with `/` on every system.
pub fn relative(path: &Path, base: &Path) -> String {
    // A link inside `base` keeps its name, which is the one that the user knows.
    let cleaned = clean(path);
    let top = clean(base);
    let (path, base) = if cleaned.starts_with(&top) {
        (cleaned, top)
    } else if top == Path::new(".") && matches!(cleaned.components().next(), Some(Component::Normal(_))) {
        (cleaned, PathBuf::new())
    } else {
        (real(path), real(base))
    };

    let shared = path.components().zip(base.components()).take_while(|(a, b)| a == b).count();
    let up = base.components().skip(shared).map(|_| "..".into());
    let down = path.components().skip(shared).map(|part| part.as_os_str().to_string_lossy());
    up.chain(down).collect::<Vec<_>>().join("/")
}

/// Like [`relative`], but a downloaded file is named from its download, as in `onnx-ir-0.20.0/src/lib.rs`. That makes
/// the result the same on every machine.
pub fn portable(path: &Path, base: &Path) -> String {
    let real_path = real(path);
    match files::external_folder(&real_path) {
        Some(download) if !real(base).starts_with(download) => relative(&real_path, folder(download)),
        _ => relative(path, base),
    }
}

/// The shortest path to a file from the current folder.
pub fn shown(path: &Path) -> PathBuf {
    clean(Path::new(&relative(path, Path::new("."))))
}

/// The folder for the user's caches.
pub fn user_cache() -> PathBuf {
    match std::env::var_os("XDG_CACHE_HOME") {
        Some(folder) if !folder.is_empty() => folder.into(),
        _ => std::env::home_dir().unwrap_or_else(std::env::temp_dir).join(".cache"),
    }
}
