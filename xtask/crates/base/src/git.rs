//! A git repository's revisions, and temporary checkouts of them that leave the user's alone.

mod staged;

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::{fs, io};

use xshell::Shell;

use crate::{Error, Result, paths};
pub use staged::{Staged, literal};

/// What a hook's git sets, and would lead a command for another work tree to the user's.
const LOCATIONS: [&str; 4] = ["GIT_DIR", "GIT_INDEX_FILE", "GIT_PREFIX", "GIT_WORK_TREE"];
/// What an editor's git may set, and would change the meaning of a pathspec.
const PATHSPECS: [&str; 3] = ["GIT_GLOB_PATHSPECS", "GIT_LITERAL_PATHSPECS", "GIT_NOGLOB_PATHSPECS"];

/// A work tree.
#[derive(Debug, Clone)]
pub struct Repository {
    /// Its top folder, as an absolute path.
    pub top: PathBuf,
}

/// A revision.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Commit {
    /// Its whole hash.
    pub id: String,
    /// When it was committed, in seconds since 1970.
    pub time: i64,
    /// How many of its ancestors were committed no earlier. A rebase gives many commits one time, and this orders them.
    pub rank: u32,
    /// The first line of its message.
    pub subject: String,
}

/// A linked work tree, which is removed from its repository when this is dropped.
#[derive(Debug)]
pub struct Checkout {
    repository: Repository,
    folder: PathBuf,
    submodules: Vec<Checkout>,
}

impl Repository {
    /// The one that holds a folder.
    ///
    /// # Errors
    /// When there is none, or no git.
    pub fn around(folder: &Path) -> Result<Self> {
        let top = Self { top: paths::real(folder) }.git(["rev-parse", "--show-toplevel"])?;
        Ok(Self { top: paths::real(&path(top.strip_suffix(b"\n").unwrap_or(&top))) })
    }

    /// The commit that a revision such as `main` or `HEAD~2` names.
    ///
    /// # Errors
    /// When it names none.
    pub fn commit(&self, revision: &str) -> Result<Commit> {
        let text = |bytes: Vec<u8>| String::from_utf8_lossy(&bytes).trim_end().to_owned();
        let find = || {
            let named = format!("{revision}^{{commit}}");
            let id = text(self.git(["rev-parse", "--verify", "--end-of-options", &named]).ok()?);
            let shown =
                text(self.git(["log", "-1", "--no-show-signature", "--format=%ct %s", &id, "--"]).ok()?);
            let (time, subject) = shown.split_once(' ').unwrap_or((&shown, ""));
            let alike =
                text(self.git(["rev-list", "--count", &format!("--max-age={time}"), &id, "--"]).ok()?);
            let rank = alike.parse::<u32>().ok()?.saturating_sub(1);
            Some(Commit { time: time.parse().ok()?, rank, subject: subject.to_owned(), id })
        };
        find().filter(|commit| !commit.id.starts_with('^')).ok_or_else(|| {
            Error::new(format_args!("`{revision}` is no commit of this repository"))
                .help("check its spelling, or fetch it; a shallow clone lacks older commits")
        })
    }

    /// The files that differ from `HEAD`, new ones too unless they are ignored, by their paths from the top.
    ///
    /// # Errors
    /// When git fails.
    pub fn changes(&self) -> Result<Vec<PathBuf>> {
        let status = self.git(["status", "--porcelain", "-z", "--untracked-files=all", "--no-renames"])?;
        Ok(status.split(|&byte| byte == 0).filter_map(|entry| entry.get(3..)).map(path).collect())
    }

    /// Checks a commit out into a new folder, with the submodules that the user has. Without one, it is `HEAD` and
    /// the uncommitted changes. No hook runs.
    ///
    /// # Errors
    /// When git fails, or a file can't be copied.
    pub fn check_out(&self, commit: Option<&str>, folder: &Path) -> Result<Checkout> {
        let revision = commit.unwrap_or("HEAD");
        // It is forced, since git may still know the folder from a run that was killed.
        let add = ["-c", "core.hooksPath=/dev/null", "worktree", "add", "--quiet", "--detach", "--force"]
            .map(OsStr::new);
        self.git(add.into_iter().chain([folder.as_os_str(), revision.as_ref()]))?;
        let mut checkout =
            Checkout { repository: self.clone(), folder: folder.to_owned(), submodules: Vec::new() };
        // Only the index has a submodule that was just added or moved.
        let (listed, mode) = match commit {
            Some(commit) => (self.git(["ls-tree", "-r", "-z", commit])?, "160000 commit "),
            None => (self.git(["ls-files", "--stage", "-z"])?, "160000 "),
        };
        // One with a conflict is listed several times.
        let mut submodules = BTreeMap::new();
        for entry in listed.split(|&byte| byte == 0) {
            let Some(entry) = entry.strip_prefix(mode.as_bytes()) else { continue };
            let mut parts = entry.splitn(2, |&byte| byte == b'\t');
            let (Some(id), Some(name)) = (parts.next().map(String::from_utf8_lossy), parts.next().map(path))
            else {
                continue;
            };
            let submodule = Self { top: self.top.join(&name) };
            // A link in its place is a change like any other.
            let is_there = commit.is_some() || is_folder(&self.top, &name);
            if is_there && submodule.top.join(".git").exists() {
                submodules.insert(name, (submodule, id));
            }
        }
        let mut changes = if commit.is_none() { self.changes()? } else { Vec::new() };
        // A file may have taken a removed folder's place, or the reverse.
        changes.sort_by_cached_key(|name| entry(&self.top, name).is_some_and(|file| !file.is_dir()));
        for name in changes {
            copy(&self.top, folder, &name).map_err(|error| {
                Error::new(format_args!("can't copy the file to a work tree: {error}")).in_file(name)
            })?;
        }
        for (name, (submodule, id)) in submodules {
            let place = folder.join(&name);
            // It may replace a plain folder. If that stays, git says so.
            if is_folder(folder, &name) {
                let _ = fs::remove_dir_all(&place);
            }
            checkout.submodules.push(submodule.check_out(commit.map(|_| &*id), &place)?);
        }
        Ok(checkout)
    }

    fn git(&self, arguments: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Result<Vec<u8>> {
        self.git_with(arguments, &[], b"")
    }

    fn git_with(
        &self,
        arguments: impl IntoIterator<Item = impl AsRef<OsStr>>,
        variables: &[(&str, &OsStr)],
        input: &[u8],
    ) -> Result<Vec<u8>> {
        let shell = Shell::new().map_err(Error::new)?;
        // Otherwise `status` would rewrite the user's index.
        let git = shell.cmd("git").arg("--no-optional-locks").arg("-C").arg(&self.top).args(arguments);
        let git = LOCATIONS.iter().chain(&PATHSPECS).fold(git, xshell::Cmd::env_remove);
        let git = git.envs(variables.iter().copied()).quiet().ignore_status();
        let output = if input.is_empty() { git } else { git.stdin(input) }.output();
        let output = output.map_err(|error| Error::new(format_args!("can't run git: {error}")))?;
        if !output.status.success() {
            let said = String::from_utf8_lossy(&output.stderr);
            let cause = said.lines().find_map(|line| line.strip_prefix("fatal: ")).unwrap_or(said.trim());
            return Err(Error::new(format_args!("git failed: {cause}")).in_file(&self.top));
        }
        Ok(output.stdout)
    }
}

impl Drop for Checkout {
    fn drop(&mut self) {
        self.submodules.clear();
        // git forgets by itself a work tree whose folder has gone.
        let remove = ["worktree", "remove", "--force", "--force"].map(OsStr::new);
        let _ = self.repository.git(remove.into_iter().chain([self.folder.as_os_str()]));
    }
}

/// What a work tree has under a name. As for git, what lies beyond a link is no part of it.
fn entry(top: &Path, name: &Path) -> Option<fs::Metadata> {
    let mut folders = name.ancestors().skip(1).filter(|folder| !folder.as_os_str().is_empty());
    top.join(name).symlink_metadata().ok().filter(|_| !folders.any(|folder| top.join(folder).is_symlink()))
}

fn is_folder(top: &Path, name: &Path) -> bool {
    entry(top, name).is_some_and(|file| file.is_dir())
}

/// Makes a name in one work tree what it is in another: a file, a link or nothing. A folder is a repository of its own,
/// or is listed by its files.
fn copy(from: &Path, to: &Path, name: &Path) -> io::Result<()> {
    let (source, old) = (entry(from, name).filter(|file| !file.is_dir()), entry(to, name));
    let (from, to) = (&from.join(name), &to.join(name));
    match old {
        Some(old) if !old.is_dir() => fs::remove_file(to)?,
        Some(_) if source.is_some() => fs::remove_dir_all(to)?,
        _ => {}
    }
    let Some(source) = source else { return Ok(()) };
    fs::create_dir_all(paths::folder(to))?;
    #[cfg(unix)]
    if source.is_symlink() {
        return std::os::unix::fs::symlink(fs::read_link(from)?, to);
    }
    if source.is_file() || from.is_file() { fs::copy(from, to).map(drop) } else { Ok(()) }
}

fn path(bytes: &[u8]) -> PathBuf {
    #[cfg(unix)]
    return <OsStr as std::os::unix::ffi::OsStrExt>::from_bytes(bytes).into();
    #[cfg(not(unix))]
    return String::from_utf8_lossy(bytes).into_owned().into();
}
