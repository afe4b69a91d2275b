//! A commit, or what is staged, shown in the place of the work tree.

use std::collections::{BTreeMap, HashMap};
use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use super::Repository;
use super::store::{Item, Mode, Store};
use crate::diagnostic::Kind;
use crate::files::{self, Entry, Overlay};
use crate::{Error, Result, paths, program};

/// The files of a git tree, as a fresh clone would have them. Only what is asked for is read.
#[derive(Clone)]
pub struct Snapshot(Arc<View>);

struct View {
    top: PathBuf,
    tree: String,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// The repository's store, and then those of the submodules that were entered.
    stores: Vec<Store>,
    folders: HashMap<PathBuf, Folder>,
    located: HashMap<PathBuf, PathBuf>,
    /// The files that are taken from the disk.
    supplied: Vec<PathBuf>,
    /// Readers take a file that they can't open for absent, so the first failure is kept to be reported.
    failure: Option<Error>,
}

struct Folder {
    store: usize,
    items: BTreeMap<OsString, Item>,
}

impl Snapshot {
    /// The files of a commit.
    ///
    /// # Errors
    /// When there is no temporary folder.
    pub fn of_commit(repository: &Repository, commit: &str) -> Result<Self> {
        Store::new(repository.clone(), commit.to_owned(), None).map(Self::new)
    }

    /// The files of the next commit.
    ///
    /// # Errors
    /// When a conflict is unresolved.
    pub fn staged(repository: &Repository) -> Result<Self> {
        // Unlike the index, its tree has no file that is only announced, and none that is marked as left out.
        let index = repository.index()?;
        let shell = program::shell()?;
        let write_tree =
            repository.command(&shell).env("GIT_INDEX_FILE", &index).args(["write-tree", "--missing-ok"]);
        let tree = String::from_utf8_lossy(&repository.run(write_tree)?).trim().to_owned();
        Store::new(repository.clone(), tree, Some(index)).map(Self::new)
    }

    fn new(store: Store) -> Self {
        let top = store.repository.top.clone();
        let tree = store.tree.clone();
        Self(Arc::new(View {
            top,
            tree,
            state: Mutex::new(State { stores: vec![store], ..State::default() }),
        }))
    }

    /// The id by which git knows these files.
    pub fn tree(&self) -> &str {
        &self.0.tree
    }

    /// Runs some work that sees these files where the work tree's are.
    ///
    /// # Errors
    /// When git lacks a file that the work asked for, and when the work fails.
    pub fn read<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        // The line at fault must be read now, since the disk has another.
        let result = files::overlay(self.0.clone(), || work().map_err(Error::with_excerpt));
        match self.0.state().failure.take() {
            Some(failure) => Err(failure),
            None => result,
        }
    }

    /// Shows a file of the work tree too, unless the tree has one of its name.
    pub fn supply(&self, file: &Path) {
        let real = files::real(file);
        if real.is_file() && self.0.entry(&real).is_none() {
            self.0.state().supplied.push(real);
        }
    }

    /// The submodule that holds a path, if one does. git's index has nothing more of it than that name.
    pub fn submodule_of(&self, path: &Path) -> Option<PathBuf> {
        let mut state = self.0.state();
        let above = path.ancestors().filter(|above| self.0.covers(above));
        let submodules =
            above.filter(|above| state.item(above).is_some_and(|(_, item)| item.mode == Mode::Submodule));
        submodules.last().map(Path::to_owned)
    }
}

impl View {
    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Overlay for View {
    fn covers(&self, path: &Path) -> bool {
        path.starts_with(&self.top)
    }

    fn entry(&self, path: &Path) -> Option<Entry> {
        if path == self.top {
            return Some(Entry::Folder);
        }
        let mut state = self.state();
        let Some((store, item)) = state.item(path) else {
            let supplied = state.supplied.iter().find(|file| file.starts_with(path))?;
            return Some(if supplied == path { Entry::File } else { Entry::Folder });
        };

        match item.mode {
            Mode::File => Some(Entry::File),
            Mode::Folder | Mode::Submodule => Some(Entry::Folder),
            Mode::Link => {
                let target = state.stores[store].link_target(&item.id);
                state.keep_failure(path, target).map(Entry::Link)
            }
        }
    }

    fn names(&self, folder: &Path) -> Vec<OsString> {
        self.state().folder(folder).map(|folder| folder.items.keys().cloned().collect()).unwrap_or_default()
    }

    fn lacks_content(&self, path: &Path) -> bool {
        let mut state = self.state();
        let Some((store, item)) = state.item(path) else { return false };
        let is_present = state.stores[store].has_object(&item.id);
        state.keep_failure(path, is_present) == Some(false)
    }

    fn locate(&self, path: &Path) -> io::Result<PathBuf> {
        let mut state = self.state();
        if state.supplied.iter().any(|file| file == path) {
            return Ok(path.to_owned());
        }

        let located = match state.item(path) {
            Some((store, Item { mode: Mode::File, id })) => state.locate_once(path, |state| {
                let store = &mut state.stores[store];
                let name = path.strip_prefix(&store.repository.top).unwrap_or(path).to_owned();
                store.file(&name, &id)
            }),
            _ => state.export().map(|copy| copy.join(path.strip_prefix(&self.top).unwrap_or(path))),
        };
        located.ok_or_else(|| io::Error::other("git doesn't have it"))
    }
}

impl State {
    /// What has a path, and the store that it is in.
    fn item(&mut self, path: &Path) -> Option<(usize, Item)> {
        let folder = self.folder(path.parent()?)?;
        Some((folder.store, folder.items.get(path.file_name()?)?.clone()))
    }

    fn folder(&mut self, path: &Path) -> Option<&Folder> {
        if !self.folders.contains_key(path) {
            let (store, id) = self.find_folder(path)?;
            let items = self.stores[store].folder(&id);
            let items = self.keep_failure(path, items)?;
            self.folders.insert(path.to_owned(), Folder { store, items });
        }
        self.folders.get(path)
    }

    /// The store and the id of a folder. A submodule that the user hasn't checked out is empty, as it is on the disk.
    fn find_folder(&mut self, path: &Path) -> Option<(usize, String)> {
        if path == self.stores[0].repository.top {
            return Some((0, self.stores[0].tree.clone()));
        }
        let (store, item) = self.item(path)?;
        match item.mode {
            Mode::Folder => Some((store, item.id)),
            Mode::Submodule => {
                let inner = Store::new(self.stores[store].repository.submodule(path)?, item.id.clone(), None);
                let inner = self.keep_failure(path, inner)?;
                self.stores.push(inner);
                Some((self.stores.len() - 1, item.id))
            }
            Mode::File | Mode::Link => None,
        }
    }

    /// A copy of the whole tree.
    fn export(&mut self) -> Option<PathBuf> {
        let top = self.stores[0].repository.top.clone();
        self.locate_once(&top, |state| {
            let copy = state.stores[0].scratch().join("tree");
            state.stores[0].export(&copy).map(|()| copy)
        })
    }

    /// Where the content of a path is. `write` puts it there, the first time.
    fn locate_once(
        &mut self,
        path: &Path,
        write: impl FnOnce(&mut Self) -> Result<PathBuf>,
    ) -> Option<PathBuf> {
        if !self.located.contains_key(path) {
            let written = write(self);
            let copy = self.keep_failure(path, written)?;
            self.located.insert(path.to_owned(), copy);
        }
        self.located.get(path).cloned()
    }

    fn keep_failure<T>(&mut self, path: &Path, result: Result<T>) -> Option<T> {
        let error = match result {
            Ok(value) => return Some(value),
            Err(error) => error,
        };
        // The overlay is locked, so the path is worked out on the disk.
        let shown = files::Scope::default().enter(|| paths::shown(path));
        self.failure.get_or_insert(error.with_kind(Kind::Unavailable).in_file(shown));
        None
    }
}
