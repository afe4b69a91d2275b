//! One tree of one repository, whose objects are read when they are asked for.

use std::collections::{BTreeMap, HashSet};
use std::ffi::OsString;
use std::fmt::Write as _;
use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

use tempfile::TempDir;
use xshell::{Cmd, Shell};

use super::coprocess::Coprocess;
use super::{NOT_SPARSE, Repository, path_of, records};
use crate::{Error, Result, causes, paths, program};

/// The attributes with which a checkout gives other content than git stores. Line ends don't count, since every reader
/// takes CRLF for LF.
const CONVERSIONS: [&str; 3] = ["filter", "ident", "working-tree-encoding"];

/// A staged file of this size is worth comparing with the work tree's, to avoid a copy.
const LARGE_BYTES: u64 = 1 << 20;

pub(super) struct Store {
    pub(super) repository: Repository,
    /// The id of the top folder, or of a commit.
    pub(super) tree: String,
    /// The index whose content the tree is, if that is what is read.
    staged_index: Option<PathBuf>,
    scratch: TempDir,
    objects: Option<Coprocess>,
    sizes: Option<Coprocess>,
    attributes: Option<Coprocess>,
    /// The files that are in the work tree as they are in that index.
    unmodified: Option<HashSet<PathBuf>>,
}

/// One name in a tree.
#[derive(Debug, Clone)]
pub(super) struct Item {
    pub(super) mode: Mode,
    pub(super) id: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Mode {
    File,
    Folder,
    Link,
    Submodule,
}

impl Mode {
    pub(super) fn parse(octal: &[u8]) -> Self {
        match octal {
            b"40000" | b"040000" => Self::Folder,
            b"120000" => Self::Link,
            b"160000" => Self::Submodule,
            _ => Self::File,
        }
    }
}

impl Store {
    pub(super) fn new(repository: Repository, tree: String, staged_index: Option<PathBuf>) -> Result<Self> {
        let scratch = paths::scratch()?;
        Ok(Self {
            repository,
            tree,
            staged_index,
            scratch,
            objects: None,
            sizes: None,
            attributes: None,
            unmodified: None,
        })
    }

    /// What a folder holds, given its id or that of a commit.
    pub(super) fn folder(&mut self, id: &str) -> Result<BTreeMap<OsString, Item>> {
        let mut bytes = Vec::new();
        self.copy_object(&format!("{id}^{{tree}}"), &mut bytes)?;
        parse_tree(&bytes, id.len() / 2).ok_or_else(|| Error::new("git's record of this folder is damaged"))
    }

    pub(super) fn link_target(&mut self, id: &str) -> Result<PathBuf> {
        let mut bytes = Vec::new();
        self.copy_object(id, &mut bytes)?;
        Ok(path_of(&bytes))
    }

    /// A file on the disk with the content that a checkout would give.
    pub(super) fn file(&mut self, name: &Path, id: &str) -> Result<PathBuf> {
        let is_converted = self.is_converted(name)?;
        let in_work_tree = self.repository.top.join(name);
        let is_large = in_work_tree.metadata().is_ok_and(|file| file.len() > LARGE_BYTES);
        if (is_converted || is_large) && self.is_unmodified(name)? {
            return Ok(in_work_tree);
        }

        let copy = self.scratch.path().join("files").join(name);
        if is_converted {
            let shell = program::shell()?;
            self.repository
                .run(self.check_out(&shell, &self.scratch.path().join("files"))?.arg("--").arg(name))?;
        } else {
            let created = fs::create_dir_all(paths::folder(&copy)).and_then(|()| File::create(&copy));
            self.copy_object(id, &mut created.map_err(|error| causes::unwritable(&error))?)?;
        }
        Ok(copy)
    }

    /// Writes the whole tree with its submodules, for a program that may read any of it. Files in Git LFS stay pointers.
    pub(super) fn export(&self, folder: &Path) -> Result<()> {
        let shell = program::shell()?;
        self.repository.run(self.check_out(&shell, folder)?.env("GIT_LFS_SKIP_SMUDGE", "1").arg("--all"))?;

        let listing = self.repository.output(["ls-tree", "-r", "-z", &self.tree])?;
        for (name, commit, submodule) in self.repository.submodules_in(&listing) {
            Self::new(submodule, commit, None)?.export(&folder.join(name))?;
        }
        Ok(())
    }

    pub(super) fn scratch(&self) -> &Path {
        self.scratch.path()
    }

    pub(super) fn has_object(&mut self, id: &str) -> Result<bool> {
        let mut sizes = match self.sizes.take() {
            Some(running) => running,
            None => start(self.repository.command(&program::shell()?).args(["cat-file", "--batch-check"]))?,
        };
        if size_of_object(&mut sizes, id)?.is_none() {
            return Ok(false);
        }
        self.sizes = Some(sizes);
        Ok(true)
    }

    fn copy_object(&mut self, id: &str, to: &mut impl Write) -> Result<()> {
        let mut objects = match self.objects.take() {
            Some(running) => running,
            None => start(self.repository.command(&program::shell()?).args(["cat-file", "--batch"]))?,
        };

        let Some(size) = size_of_object(&mut objects, id)? else {
            return Err(Error::new("this clone doesn't have the content, and opsheet fetches nothing")
                .help("update the submodule, or in a partial clone run `git fetch --refetch --no-filter`"));
        };
        io::copy(&mut (&mut objects.answers).take(size), to).map_err(failed)?;
        objects.field(b'\n').map_err(failed)?;

        self.objects = Some(objects);
        Ok(())
    }

    fn is_converted(&mut self, name: &Path) -> Result<bool> {
        let arguments = ["check-attr", "--cached", "--stdin", "-z"];
        let mut attributes = match self.attributes.take() {
            Some(running) => running,
            None => start(self.with_temporary_index(&program::shell()?)?.args(arguments).args(CONVERSIONS))?,
        };
        attributes.ask(name.as_os_str().as_encoded_bytes(), 0).map_err(failed)?;

        let mut is_converted = false;
        for _ in CONVERSIONS {
            // Each answer has three fields: the file, the attribute and its value.
            let _file = attributes.field(0);
            let _attribute = attributes.field(0);
            let value = attributes.field(0);
            is_converted |= !matches!(&*value.map_err(failed)?, "unspecified" | "unset");
        }
        self.attributes = Some(attributes);
        Ok(is_converted)
    }

    fn is_unmodified(&mut self, name: &Path) -> Result<bool> {
        let Some(index) = &self.staged_index else { return Ok(false) };
        if self.unmodified.is_none() {
            let shell = program::shell()?;
            let git = || self.repository.command(&shell).env("GIT_INDEX_FILE", index);

            // Other tags are for files whose changes git doesn't look at.
            let tagged = self.repository.run(git().args(["ls-files", "-v", "-z"]))?;
            let watched = records(&tagged).filter_map(|record| record.strip_prefix(b"H "));
            let mut unmodified: HashSet<_> = watched.map(path_of).collect();
            for modified in records(&self.repository.run(git().args(["diff-files", "--name-only", "-z"]))?) {
                unmodified.remove(&path_of(modified));
            }
            self.unmodified = Some(unmodified);
        }
        Ok(self.unmodified.as_ref().is_some_and(|names| names.contains(name)))
    }

    fn check_out<'s>(&self, shell: &'s Shell, folder: &Path) -> Result<Cmd<'s>> {
        let mut prefix = OsString::from("--prefix=");
        prefix.push(folder.join(""));
        let git = self.with_temporary_index(shell)?.env("GIT_ATTR_SOURCE", &self.tree);
        Ok(git.args(["checkout-index", "--force"]).arg(prefix))
    }

    /// git with a temporary index that holds the tree.
    fn with_temporary_index<'s>(&self, shell: &'s Shell) -> Result<Cmd<'s>> {
        let index = self.scratch.path().join("index");
        let settings = ["-c", "core.splitIndex=false", "-c", "core.fsmonitor=false"];
        let git =
            || self.repository.command(shell).env("GIT_INDEX_FILE", &index).args(NOT_SPARSE).args(settings);
        if !index.exists() {
            self.repository.run(git().args(["read-tree", &self.tree]))?;
        }
        Ok(git())
    }
}

/// Asks `cat-file` for an object. For one that it may not fetch, git answers `missing` or ends, depending on its version.
fn size_of_object(git: &mut Coprocess, id: &str) -> Result<Option<u64>> {
    git.ask(id.as_bytes(), b'\n').map_err(failed)?;
    let header = git.field(b'\n').unwrap_or_default();
    Ok(header.rsplit(' ').next().and_then(|size| size.parse().ok()))
}

fn start(command: Cmd<'_>) -> Result<Coprocess> {
    Coprocess::start(command).map_err(failed)
}

#[expect(clippy::needless_pass_by_value, reason = "it is given to `map_err`")]
fn failed(error: io::Error) -> Error {
    Error::new(format_args!("can't read from git: {error}"))
}

/// A tree object is a run of `MODE NAME\0` with a binary id after each.
fn parse_tree(mut bytes: &[u8], id_length: usize) -> Option<BTreeMap<OsString, Item>> {
    let mut items = BTreeMap::new();
    while !bytes.is_empty() {
        let space = bytes.iter().position(|&byte| byte == b' ')?;
        let end = bytes.iter().position(|&byte| byte == 0)?;
        let mode = Mode::parse(&bytes[..space]);
        let name = path_of(bytes.get(space + 1..end)?);

        let (binary_id, rest) = bytes[end + 1..].split_at_checked(id_length)?;
        let mut id = String::new();
        for byte in binary_id {
            let _ = write!(id, "{byte:02x}");
        }
        // git refuses to check out a name such as `..`.
        let file_name = name.file_name()?;
        if file_name != name {
            return None;
        }
        items.insert(file_name.to_owned(), Item { mode, id });
        bytes = rest;
    }
    Some(items)
}
