//! A git repository: its commits, its trees as [snapshots](Snapshot), and temporary checkouts. Nothing is ever fetched,
//! no hook runs, and the user's work tree and index stay as they are.

mod ancestry;
mod checkout;
mod coprocess;
mod history;
mod snapshot;
mod sparse;
mod store;

use std::env;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use xshell::{Cmd, Shell};

use crate::{Error, Result, files, paths, program};
pub use ancestry::Ancestry;
pub use checkout::Checkout;
pub use snapshot::Snapshot;
pub use sparse::with_all_files;

/// What a hook or an editor may have set, and would lead git to another work tree or change a pathspec's meaning.
const INHERITED: [&str; 7] = [
    "GIT_DIR",
    "GIT_GLOB_PATHSPECS",
    "GIT_INDEX_FILE",
    "GIT_LITERAL_PATHSPECS",
    "GIT_NOGLOB_PATHSPECS",
    "GIT_PREFIX",
    "GIT_WORK_TREE",
];

const SETTINGS: [&str; 3] = [
    "core.hooksPath=/dev/null",
    // Git LFS then gives the content that is on this machine, and otherwise leaves the pointer.
    "lfs.url=file:///dev/null",
    "filter.lfs.required=false",
];

const VARIABLES: [(&str, &str); 4] = [
    // A partial clone would fetch what it lacks. Before git 2.45, only the lack of a protocol stops that.
    ("GIT_NO_LAZY_FETCH", "1"),
    ("GIT_ALLOW_PROTOCOL", "none"),
    ("GIT_LFS_SKIP_DOWNLOAD_ERRORS", "1"),
    // Otherwise `status` would rewrite the user's index.
    ("GIT_OPTIONAL_LOCKS", "0"),
];

/// The arguments with which git reads or writes all of a tree, even in a sparse checkout.
const NOT_SPARSE: [&str; 4] = ["-c", "core.sparseCheckout=false", "-c", "index.sparse=false"];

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

/// The pathspec of exactly one file or folder, given from the top.
pub fn literal(name: &str) -> String {
    if name.is_empty() { ".".to_owned() } else { format!(":(literal){name}") }
}

impl Repository {
    /// Finds the work tree that contains a folder.
    ///
    /// # Errors
    /// When there is none, or no git.
    pub fn around(folder: &Path) -> Result<Self> {
        let real = files::real(folder);
        // An overlay may have folders that the disk lacks.
        let existing = real.ancestors().find(|above| above.is_dir()).unwrap_or(&real);
        let printed = Self { top: existing.to_owned() }.output(["rev-parse", "--show-toplevel"])?;
        Ok(Self { top: files::real(&path_of_line(&printed)) })
    }

    /// The commit that a revision such as `main` or `HEAD~2` names.
    ///
    /// # Errors
    /// When it names none.
    pub fn commit(&self, revision: &str) -> Result<Commit> {
        self.find_commit(revision).ok_or_else(|| {
            Error::new(format_args!("`{revision}` isn't a commit of this repository"))
                .help("check its spelling, or fetch it; a shallow clone lacks older commits")
        })
    }

    fn find_commit(&self, revision: &str) -> Option<Commit> {
        let id = self
            .text(["rev-parse", "--verify", "--end-of-options", &format!("{revision}^{{commit}}")])
            .ok()?;
        if id.starts_with('^') {
            return None;
        }

        let shown = self.text(["log", "-1", "--no-show-signature", "--format=%ct %s", &id, "--"]).ok()?;
        let (time, subject) = shown.split_once(' ').unwrap_or((&shown, ""));
        let no_older = self.text(["rev-list", "--count", &format!("--max-age={time}"), &id, "--"]).ok()?;
        let rank = no_older.parse::<u32>().ok()?.saturating_sub(1);
        Some(Commit { time: time.parse().ok()?, rank, subject: subject.to_owned(), id })
    }

    /// The files that differ from `HEAD`, new ones too unless they are ignored, by their paths from the top.
    ///
    /// # Errors
    /// When git fails.
    pub fn changes(&self) -> Result<Vec<PathBuf>> {
        let status = self.output(["status", "--porcelain", "-z", "--untracked-files=all", "--no-renames"])?;
        Ok(records(&status).filter_map(|entry| entry.get(3..)).map(path_of).collect())
    }

    /// The files in the index, by their paths from the top.
    ///
    /// # Errors
    /// When git fails.
    pub fn tracked(&self) -> Result<Vec<PathBuf>> {
        Ok(records(&self.output(["ls-files", "-z"])?).map(path_of).collect())
    }

    /// The files in a folder that are tracked or could be, by their paths from the top, in order.
    ///
    /// # Errors
    /// When git fails.
    pub fn unignored(&self, folder: &str) -> Result<Vec<PathBuf>> {
        let listing = self.output([
            "ls-files",
            "-z",
            "--cached",
            "--others",
            "--exclude-standard",
            "--",
            &literal(folder),
        ])?;
        let mut names: Vec<_> = records(&listing).map(path_of).collect();
        names.sort();
        names.dedup();
        Ok(names)
    }

    /// The address of `origin`, or of the only remote.
    pub fn remote_url(&self) -> Option<String> {
        let remotes = self.text(["remote"]).ok()?;
        let name = if remotes.lines().count() == 1 { &remotes } else { "origin" };
        self.text(["config", "--get", &format!("remote.{name}.url")]).ok()
    }

    /// Where git keeps something of this work tree. For `hooks` that is as `core.hooksPath` says.
    ///
    /// # Errors
    /// When git fails.
    pub fn git_path(&self, name: &str) -> Result<PathBuf> {
        let shell = program::shell()?;
        let printed = self.run(self.plain_command(&shell).args(["rev-parse", "--git-path", name]))?;
        Ok(paths::clean(&self.top.join(path_of_line(&printed))))
    }

    /// The index that the next commit is made from. In a hook it may be a temporary one, as for `commit --all`.
    fn index(&self) -> Result<PathBuf> {
        match env::var_os("GIT_INDEX_FILE") {
            Some(file) => Ok(self.top.join(file)),
            None => self.git_path("index"),
        }
    }

    /// A git command with the user's own settings.
    fn plain_command<'s>(&self, shell: &'s Shell) -> Cmd<'s> {
        INHERITED.iter().fold(shell.cmd("git"), Cmd::env_remove).arg("-C").arg(&self.top)
    }

    /// A git command that runs no hook and fetches nothing.
    fn command<'s>(&self, shell: &'s Shell) -> Cmd<'s> {
        let settings = SETTINGS.iter().flat_map(|setting| ["-c", setting]);
        self.plain_command(shell).envs(VARIABLES).args(settings)
    }

    fn run(&self, command: Cmd<'_>) -> Result<Vec<u8>> {
        program::output(command)
            .map_err(|error| error.map_cause(|cause| format!("git failed: {cause}")).in_file(&self.top))
    }

    fn output(&self, arguments: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Result<Vec<u8>> {
        self.run(self.command(&program::shell()?).args(arguments))
    }

    fn text(&self, arguments: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Result<String> {
        Ok(String::from_utf8_lossy(&self.output(arguments)?).trim_end().to_owned())
    }

    /// The submodules in the output of `ls-files --stage -z` or `ls-tree -z`, each with its commit.
    fn submodules_in(&self, listing: &[u8]) -> Vec<(PathBuf, String, Self)> {
        let mut found: Vec<(PathBuf, String, Self)> = Vec::new();
        for record in records(listing) {
            let Some(rest) = record.strip_prefix(b"160000 ") else { continue };
            let rest = rest.strip_prefix(b"commit ").unwrap_or(rest);
            let Some(tab) = rest.iter().position(|&byte| byte == b'\t') else { continue };
            let id = rest.iter().take_while(|byte| byte.is_ascii_hexdigit()).map(|&byte| char::from(byte));
            let name = path_of(&rest[tab + 1..]);

            // One with a conflict is listed several times.
            let is_repeated = found.last().is_some_and(|(last, ..)| *last == name);
            if let Some(submodule) = self.submodule(&name)
                && !is_repeated
            {
                found.push((name, id.collect(), submodule));
            }
        }
        found
    }

    /// The submodule in a folder, if the user has checked it out.
    fn submodule(&self, name: &Path) -> Option<Self> {
        let top = self.top.join(name);
        if top.join(".git").exists() { Some(Self { top }) } else { None }
    }
}

/// The nearest folder at or above a real path that has a `.git`. It starts no process.
pub fn top_above(path: &Path) -> Option<&Path> {
    path.ancestors().find(|folder| folder.join(".git").exists())
}

/// The items of what git prints with `-z`.
fn records(output: &[u8]) -> impl Iterator<Item = &[u8]> {
    output.split(|&byte| byte == 0).filter(|record| !record.is_empty())
}

fn path_of_line(line: &[u8]) -> PathBuf {
    path_of(line.strip_suffix(b"\n").unwrap_or(line))
}

fn path_of(bytes: &[u8]) -> PathBuf {
    #[cfg(unix)]
    return <OsStr as std::os::unix::ffi::OsStrExt>::from_bytes(bytes).into();
    #[cfg(not(unix))]
    return String::from_utf8_lossy(bytes).into_owned().into();
}
