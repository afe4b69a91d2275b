//! Paths as they are shown and compared.

use std::path::{Component, Path, PathBuf};

/// Removes `.` and `..` without asking the file system.
pub fn clean(path: &Path) -> PathBuf {
    let mut cleaned = PathBuf::new();
    for component in path.components() {
        match (component, cleaned.components().next_back()) {
            (Component::CurDir, _) | (Component::ParentDir, Some(Component::RootDir)) => {}
            (Component::ParentDir, Some(Component::Normal(_))) => drop(cleaned.pop()),
            _ => cleaned.push(component),
        }
    }
    if cleaned.as_os_str().is_empty() { ".".into() } else { cleaned }
}

/// The absolute path with links resolved, as far as the path exists.
pub fn real(path: &Path) -> PathBuf {
    let path = std::path::absolute(clean_if_empty(path)).unwrap_or_else(|_| path.to_owned());
    let resolved = path
        .ancestors()
        .find_map(|known| Some(known.canonicalize().ok()?.join(path.strip_prefix(known).ok()?)));
    clean(&resolved.unwrap_or(path))
}

fn clean_if_empty(path: &Path) -> &Path {
    if path.as_os_str().is_empty() { Path::new(".") } else { path }
}

/// The folder that holds a file; `.` for a bare name.
pub fn folder(file: &Path) -> &Path {
    clean_if_empty(file.parent().unwrap_or(file))
}

/// The way from the folder `base` to `path`, with `/` on every system.
pub fn relative(path: &Path, base: &Path) -> String {
    // A link inside `base` keeps its name, which is the one that the user knows.
    let (cleaned, top) = (clean(path), clean(base));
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

/// Whether a path inside a dataset's folder, written with `/`, is one of its data files by its name. Some that
/// can't be read count too, so that they are reported.
pub fn is_data(path: &str) -> bool {
    const EXTENSIONS: &[&str] = &["arrow", "csv", "json", "jsonl", "ndjson", "parquet", "tsv", "txt"];
    const OTHERS: &[&str] = &[
        "config",
        "dataset_dict",
        "dataset_info",
        "dataset_infos",
        "license",
        "readme",
        "requirements",
        "state",
    ];
    let name = path.rsplit('/').next().unwrap_or(path).to_lowercase();
    let name = [".bz2", ".gz", ".xz", ".zst", ".zstd"]
        .iter()
        .find_map(|packed| name.strip_suffix(packed))
        .unwrap_or(&name);
    !path.split('/').any(|part| part.starts_with('.') || part.starts_with("__"))
        && name
            .rsplit_once('.')
            .is_some_and(|(stem, extension)| EXTENSIONS.contains(&extension) && !OTHERS.contains(&stem))
}

/// A new temporary folder, which is removed when it is dropped.
///
/// # Errors
/// When it can't be made.
#[cfg(feature = "generated")]
pub fn scratch() -> crate::Result<tempfile::TempDir> {
    let folder = tempfile::Builder::new().prefix("opsheet-").tempdir();
    folder.map_err(|error| crate::Error::new(format_args!("can't make a temporary folder: {error}")))
}

/// The folder for the user's caches.
pub fn user_cache() -> PathBuf {
    let given = std::env::var_os("XDG_CACHE_HOME").filter(|folder| !folder.is_empty());
    given
        .map_or_else(|| std::env::home_dir().unwrap_or_else(std::env::temp_dir).join(".cache"), PathBuf::from)
}
