//! Following a path name by name, as the system does, so that every link on the way is seen.

use std::env;
use std::path::{Component, Path, PathBuf};

use super::Entry;
use super::scope::{Scope, external_folder};
use crate::lexical;

/// The most links that are followed in one path, as on Linux. Past it, the path counts as missing.
const MAX_LINKS: usize = 40;

pub(super) struct Resolved {
    /// Absolute. From the first name that doesn't exist, it is as written.
    pub(super) path: PathBuf,
    /// What is there, which is never a link.
    pub(super) entry: Option<Entry>,
}

pub(super) fn resolve(scope: &Scope, path: &Path) -> Resolved {
    let mut rest = from_current_folder(path);
    let mut known = PathBuf::new();
    // An overlay needn't have the folders above an external one.
    if let Some(external) = external_folder(&rest) {
        known.push(external);
        rest = rest.components().skip(known.components().count()).collect();
    }

    let mut entry = Entry::Folder;
    let mut links = 0;
    loop {
        let mut components = rest.components();
        let Some(component) = components.next() else { break };
        let mut remainder = components.as_path().to_owned();
        if entry != Entry::Folder {
            scope.note(&known, |inputs| &mut inputs.probed);
            return missing(&known, &rest);
        }

        match component {
            Component::CurDir => {}
            Component::Prefix(_) | Component::RootDir => known.push(component),
            Component::ParentDir => drop(known.pop()),
            Component::Normal(name) => {
                let next = known.join(name);
                match scope.entry(&next) {
                    Some(Entry::Link(target)) if links < MAX_LINKS => {
                        scope.note(&next, |inputs| &mut inputs.read);
                        links += 1;
                        remainder = target.join(remainder);
                    }
                    Some(Entry::Link(_)) | None => {
                        scope.note(&known, |inputs| &mut inputs.probed);
                        scope.note(&next, |inputs| &mut inputs.probed);
                        return missing(&known, &rest);
                    }
                    Some(found) => {
                        known = next;
                        entry = found;
                    }
                }
            }
        }
        rest = remainder;
    }

    scope.note(&known, |inputs| &mut inputs.probed);
    Resolved { path: known, entry: Some(entry) }
}

/// The path as an absolute one. Leading `..` are taken off the current folder, which an overlay may not have.
fn from_current_folder(path: &Path) -> PathBuf {
    if path.is_absolute() {
        return path.to_owned();
    }
    let mut folder = env::current_dir().unwrap_or_default();
    let mut components = path.components().filter(|component| *component != Component::CurDir).peekable();
    while components.next_if_eq(&Component::ParentDir).is_some() {
        folder.pop();
    }
    folder.extend(components);
    folder
}

fn missing(known: &Path, rest: &Path) -> Resolved {
    Resolved { path: lexical::clean(&known.join(rest)), entry: None }
}
