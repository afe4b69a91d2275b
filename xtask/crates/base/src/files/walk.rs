//! Everything below a folder. `walkdir` can't serve, since it reads the disk and not an overlay.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use super::{is_folder, is_link, list, real};
use crate::{Error, Result, lexical};

/// Nested folders in a search for files.
///
/// Limit on files: refused.
const MAX_DEPTH: usize = 64;

/// The files and folders in `top` and in those below it that `enters` accepts, sorted.
///
/// Links to folders are followed, but none twice and none that leads up, so that the walk ends.
///
/// # Errors
/// When a folder can't be read, or is past the limit of depth.
pub fn walk(top: &Path, enters: impl Fn(&Path) -> bool) -> Result<Vec<PathBuf>> {
    let real_top = real(top);
    let mut followed = HashSet::new();
    let mut found = Vec::new();
    let mut pending = vec![(top.to_owned(), 0)];

    while let Some((folder, depth)) = pending.pop() {
        if depth > MAX_DEPTH {
            return Err(
                Error::new(format_args!("folders nest deeper than the limit of {MAX_DEPTH}")).in_file(folder)
            );
        }
        let entries = list(&folder)
            .map_err(|error| Error::new(format_args!("can't list the folder: {error}")).in_file(&folder))?;
        let real_folder = real(&folder);

        for path in entries {
            let mut may_follow = || {
                let target = real(&path);
                let leads_up = real_top.starts_with(&target) || real_folder.starts_with(&target);
                !leads_up && followed.insert(real_folder.join(path.file_name().unwrap_or_default()))
            };
            if enters(&path) && is_folder(&path) && (!is_link(&path) || may_follow()) {
                pending.push((path.clone(), depth + 1));
            }
            found.push(lexical::clean(&path));
        }
    }
    found.sort();
    Ok(found)
}
