//! Showing the files that a sparse checkout leaves out, so that they don't count as deleted.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};
use std::{fs, io};

use super::store::{Item, Mode, Store};
use super::{Repository, path_of, records};
use crate::Result;
use crate::files::{self, Entry, Overlay};

/// The work tree, with what the index has beyond it.
struct FullCheckout {
    top: PathBuf,
    /// By absolute path.
    left_out: BTreeMap<PathBuf, Item>,
    /// It is made when content is first needed.
    store: Mutex<Option<Store>>,
}

/// Runs some work that sees all files of the repository around the current folder, even in a sparse checkout.
///
/// # Errors
/// When git can't list them.
pub fn with_all_files<T>(work: impl FnOnce() -> T) -> Result<T> {
    let here = Repository { top: ".".into() };
    let setting = here.output(["config", "--type=bool", "core.sparseCheckout"]);
    if !setting.is_ok_and(|value| value.starts_with(b"true")) {
        return Ok(work());
    }
    let Ok(repository) = Repository::around(&here.top) else { return Ok(work()) };

    let listing = repository.output(["ls-files", "-t", "--stage", "-z"])?;
    let entries = records(&listing).filter_map(left_out_entry);
    let left_out = entries.map(|(name, item)| (repository.top.join(name), item)).collect();
    Ok(files::overlay(
        Arc::new(FullCheckout { top: repository.top, left_out, store: Mutex::default() }),
        work,
    ))
}

/// Reads `S MODE ID STAGE\tNAME`. Files that are checked out have other tags.
fn left_out_entry(record: &[u8]) -> Option<(PathBuf, Item)> {
    let record = record.strip_prefix(b"S ")?;
    let tab = record.iter().position(|&byte| byte == b'\t')?;
    let mut fields = str::from_utf8(&record[..tab]).ok()?.split(' ');
    let item = Item { mode: Mode::parse(fields.next()?.as_bytes()), id: fields.next()?.to_owned() };
    Some((path_of(&record[tab + 1..]), item))
}

impl FullCheckout {
    /// The left-out paths at and below one, from there.
    fn below<'s>(&'s self, path: &'s Path) -> impl Iterator<Item = &'s Path> {
        self.left_out.range(path.to_owned()..).map_while(move |(file, _)| file.strip_prefix(path).ok())
    }

    fn missing_item(&self, path: &Path) -> Option<&Item> {
        let item = self.left_out.get(path)?;
        if Entry::on_disk(path).is_some() { None } else { Some(item) }
    }

    fn with_store<T>(&self, work: impl FnOnce(&mut Store) -> Result<T>) -> Result<T> {
        let mut slot = self.store.lock().unwrap_or_else(PoisonError::into_inner);
        let mut store = match slot.take() {
            Some(store) => store,
            None => Store::new(Repository { top: self.top.clone() }, "HEAD".to_owned(), None)?,
        };
        let result = work(&mut store);
        *slot = Some(store);
        result
    }
}

impl Overlay for FullCheckout {
    fn covers(&self, path: &Path) -> bool {
        path.starts_with(&self.top)
    }

    fn entry(&self, path: &Path) -> Option<Entry> {
        Entry::on_disk(path).or_else(|| match self.left_out.get(path) {
            Some(Item { mode: Mode::File, .. }) => Some(Entry::File),
            // A link whose target git lacks is shown as a file, so that reading it says why.
            Some(Item { mode: Mode::Link, id }) => {
                Some(self.with_store(|store| store.link_target(id)).map_or(Entry::File, Entry::Link))
            }
            _ => self.below(path).next().map(|_| Entry::Folder),
        })
    }

    fn names(&self, folder: &Path) -> Vec<OsString> {
        let on_disk = fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.file_name());
        let left_out = self.below(folder).filter_map(|inside| Some(inside.iter().next()?.to_owned()));
        on_disk.chain(left_out).collect::<BTreeSet<_>>().into_iter().collect()
    }

    fn lacks_content(&self, path: &Path) -> bool {
        self.missing_item(path).is_some()
    }

    fn locate(&self, path: &Path) -> io::Result<PathBuf> {
        let Some(item) = self.missing_item(path) else { return Ok(path.to_owned()) };
        let name = path.strip_prefix(&self.top).unwrap_or(path);
        self.with_store(|store| store.file(name, &item.id)).map_err(|error| {
            io::Error::other(format!("the sparse checkout leaves it out, and {}", error.cause()))
        })
    }
}
