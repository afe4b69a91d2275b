//! The note that lets the hook skip the check. It names the last tree that passed, and the paths on which that result
//! depended. While those are the same in the index, so is the result, and the hook starts nothing but git.

use std::collections::BTreeSet;
use std::fmt::Write;
use std::path::{Path, PathBuf};

use opsheet_base::files::Inputs;
use opsheet_base::git::{Snapshot, literal};
use opsheet_base::{Result, atomic, causes, paths};

use super::Hook;

/// More pathspecs are replaced by their folders, so that they fit on a command line.
const MAX_PATHSPECS: usize = 1000;

/// The file, among git's own for the work tree.
pub(super) fn name(hook: &Hook) -> String {
    format!("opsheet/{}", hook.name("opsheet-watched"))
}

/// The note has a line `tree ID`, lines `content PATHSPEC` for files that were read, and lines `name PATHSPEC` for places
/// where it only matters which files exist.
pub(super) fn write(hook: &Hook, snapshot: &Snapshot, inputs: &Inputs) -> Result<()> {
    let file = hook.repository.own_path(&name(hook))?;
    let top = &hook.repository.top;
    let mut text = String::new();

    // git can't tell when a file outside the repository changes, so then there is nothing to go by.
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

/// Paths from the repository's top. Each also stands for all that is below it.
#[derive(Default)]
struct Watched {
    contents: BTreeSet<String>,
    names: BTreeSet<String>,
}

impl Watched {
    fn new(top: &Path, snapshot: &Snapshot, inputs: &Inputs) -> Self {
        // A folder with a file that was read can't vanish unnoticed, and watching it would add all else in it.
        let holding: BTreeSet<_> = inputs.read.iter().flat_map(|file| file.ancestors()).collect();
        let probed = inputs.probed.iter().filter(|path| !holding.contains(path.as_path()));

        let mut watched = Self::default();
        let all = inputs
            .read
            .iter()
            .map(|path| (path, true))
            .chain(probed.chain(&inputs.listed).map(|path| (path, false)));
        for (path, is_read) in all.filter(|(path, _)| path.starts_with(top)) {
            let submodule = snapshot.submodule_of(path);
            let set = if is_read || submodule.is_some() { &mut watched.contents } else { &mut watched.names };
            set.insert(line_safe(submodule.as_ref().unwrap_or(path), top));
        }
        watched
    }
}

/// A path from the top, or the nearest folder above it that a line of text can hold.
fn line_safe(path: &Path, top: &Path) -> String {
    let is_safe = |above: &&Path| {
        above
            .strip_prefix(top)
            .ok()
            .and_then(Path::to_str)
            .is_some_and(|name| !name.contains(char::is_control))
    };
    paths::relative(path.ancestors().find(is_safe).unwrap_or(top), top)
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
        Path::new(name).ancestors().skip(1).any(|above| names.contains(&*above.to_string_lossy()))
    };
    names.iter().filter(|name| !is_covered(name)).cloned().collect()
}
