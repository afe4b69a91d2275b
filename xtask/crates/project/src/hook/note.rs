//! The note that lets the hook skip the check. It names the last tree that passed, and the paths on which that result
//! depended. While those are the same in the index, so is the result, and the hook starts nothing but git.

use std::collections::BTreeSet;
use std::fmt::Write;
use std::path::{Path, PathBuf};

use opsheet_base::files::Inputs;
use opsheet_base::git::{Snapshot, literal};
use opsheet_base::{Result, atomic, causes, paths};

use super::Hook;

/// Past this number, paths are replaced by their folders so that they fit on a command line. The check then only runs
/// more often.
const MAX_PATHSPECS: usize = 1000;

/// The note's path inside git's folder for this work tree.
pub(super) fn name(hook: &Hook) -> String {
    format!("opsheet/{}", hook.path_from_top("opsheet-watched"))
}

/// The note has a line `tree ID`, lines `content PATHSPEC` for files that were read, and lines `name PATHSPEC` for places
/// where it only matters which files exist.
pub(super) fn write(hook: &Hook, snapshot: &Snapshot, inputs: &Inputs) -> Result<()> {
    let file = hook.repository.git_path(&name(hook))?;
    let top = &hook.repository.top;
    let mut text = String::new();

    // git can't tell when a file outside the repository changes. The note then stays empty, and every commit is
    // checked.
    let is_unwatchable = |path: &PathBuf| !path.starts_with(top) && !path.is_symlink();
    if !inputs.read.iter().any(is_unwatchable) {
        let watched = Watched::new(top, snapshot, inputs);
        let _ = writeln!(text, "tree {}\ncontent :(glob)**/.gitattributes", snapshot.tree());
        for (kind, names) in [("content", watched.contents), ("name", watched.names)] {
            for name in shortened(names) {
                let _ = writeln!(text, "{kind} {}", literal(&name));
            }
        }
    }
    atomic::write(&file, text).map_err(|error| causes::unwritable(&error).in_file(&file))
}

/// The paths to watch, relative to the repository's top. A folder includes everything below it.
#[derive(Default)]
struct Watched {
    contents: BTreeSet<String>,
    names: BTreeSet<String>,
}

impl Watched {
    fn new(top: &Path, snapshot: &Snapshot, inputs: &Inputs) -> Self {
        // A folder from which a file was read needn't be watched: its removal shows through that file, and watching
        // it would add all its other files.
        let folders_read_from: BTreeSet<_> = inputs.read.iter().flat_map(|file| file.ancestors()).collect();
        let probed = inputs.probed.iter().filter(|path| !folders_read_from.contains(path.as_path()));

        let mut watched = Self::default();
        let read = inputs.read.iter().map(|path| (path, true));
        let looked_up = probed.chain(&inputs.listed).map(|path| (path, false));
        for (path, is_read) in read.chain(looked_up) {
            if !path.starts_with(top) {
                continue;
            }

            let submodule = snapshot.submodule_of(path);
            let set = if is_read || submodule.is_some() { &mut watched.contents } else { &mut watched.names };
            set.insert(line_safe(submodule.as_ref().unwrap_or(path), top));
        }
        watched
    }
}

/// A path from the top, or the nearest folder above it that a line of text can hold.
fn line_safe(path: &Path, top: &Path) -> String {
    for ancestor in path.ancestors() {
        if let Ok(relative) = ancestor.strip_prefix(top)
            && let Some(name) = relative.to_str()
            && !name.contains(char::is_control)
        {
            return paths::relative(ancestor, top);
        }
    }
    paths::relative(top, top)
}

/// Drops the names that another covers, and cuts the deepest back to their folders until few enough are left.
fn shortened(mut names: BTreeSet<String>) -> Vec<String> {
    let depth = |name: &str| Path::new(name).components().count();
    while names.len() > MAX_PATHSPECS {
        let deepest = names.iter().map(|name| depth(name)).max().unwrap_or_default();
        let cut = |name: String| match name.rsplit_once('/') {
            _ if depth(&name) < deepest => name,
            Some((folder, _)) => folder.to_owned(),
            None => String::new(),
        };
        names = names.into_iter().map(cut).collect();
    }

    let is_covered = |name: &&String| {
        Path::new(name).ancestors().skip(1).any(|ancestor| names.contains(&*ancestor.to_string_lossy()))
    };
    names.iter().filter(|name| !is_covered(name)).cloned().collect()
}
