//! Telling a file that was removed from a repository from one that was never meant to be in it.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::{Repository, literal, path_of, records};
use crate::{Error, Result, atomic, causes, files, paths, program, text};

/// `git log`, without what a user's settings may add to it.
const LOG: [&str; 4] = ["log", "--no-show-signature", "--no-follow", "--no-renames"];

/// More could exceed the system's limit on the length of a command.
const PATHSPECS_PER_COMMAND: usize = 200;

impl Repository {
    /// The latest ancestor of `HEAD` that added a text to the file at an absolute path.
    pub fn commit_that_added(&self, text: &str, file: &Path) -> Option<String> {
        let pathspec = self.pathspec(file)?;
        let search = ["-1", "-m", "--no-patch", "--format=%H", "-S", text, "HEAD", "--", &pathspec];
        let log = self.output(LOG.into_iter().chain(search)).ok()?;
        String::from_utf8_lossy(&log).lines().next().map(str::to_owned)
    }

    /// The files at or below some absolute paths that the ancestors of `HEAD` had, from one commit on or else ever. Those
    /// that the project now ignores are absent on purpose and don't count.
    ///
    /// # Errors
    /// When git fails.
    pub fn former_files(&self, places: &[PathBuf], since: Option<&str>) -> Result<Vec<PathBuf>> {
        let pathspecs: Vec<_> = places.iter().filter_map(|place| self.pathspec(place)).collect();
        let mut names = BTreeSet::new();
        for batch in pathspecs.chunks(PATHSPECS_PER_COMMAND) {
            names.extend(self.former_names(batch, since));
        }

        if !names.is_empty() {
            for ignored in self.ignored(&names)? {
                names.remove(&ignored);
            }
        }
        Ok(names.into_iter().map(|name| self.top.join(name)).collect())
    }

    fn former_names(&self, pathspecs: &[String], since: Option<&str>) -> BTreeSet<PathBuf> {
        let ask = |arguments: &[&str]| {
            self.output(arguments.iter().copied().chain(["--"]).chain(pathspecs.iter().map(String::as_str)))
        };
        let range = since.map_or_else(|| "HEAD".to_owned(), |commit| format!("{commit}..HEAD"));

        // A repository may have no commit yet, and a partial clone may lack old trees.
        let mut listing =
            ask(&[&LOG[..], &["--format=", "--name-only", "-z", &range]].concat()).unwrap_or_default();
        if let Some(commit) = since {
            listing.extend(ask(&["ls-tree", "-r", "--name-only", "-z", commit]).unwrap_or_default());
        }
        records(&listing).map(path_of).collect()
    }

    fn pathspec(&self, path: &Path) -> Option<String> {
        Some(literal(&path.strip_prefix(&self.top).ok()?.to_string_lossy()))
    }

    /// Those of some files that the project's `.gitignore` files match. git is asked in an empty repository with copies
    /// of them, so that an overlay's count and the user's own settings don't.
    fn ignored(&self, names: &BTreeSet<PathBuf>) -> Result<Vec<PathBuf>> {
        let scratch = paths::scratch()?;
        let empty = Self { top: scratch.path().to_owned() };
        empty.output(["init", "--quiet", "--template="])?;
        let folders: BTreeSet<_> = names.iter().flat_map(|name| name.ancestors().skip(1)).collect();
        for rules in folders.into_iter().map(|folder| folder.join(".gitignore")) {
            if files::is_file(&self.top.join(&rules)) {
                let bytes = text::read_bytes(&self.top.join(&rules))?;
                atomic::write(&empty.top.join(rules), bytes).map_err(|error| causes::unwritable(&error))?;
            }
        }

        let mut input = Vec::new();
        for name in names {
            input.extend([b"./", name.as_os_str().as_encoded_bytes(), b"\0"].concat());
        }
        let shell = program::shell()?;
        let check = empty.command(&shell).args(["-c", "core.excludesFile=", "check-ignore", "--stdin", "-z"]);
        // It exits with 1 if nothing is ignored.
        let output = check.stdin(input).quiet().ignore_status().output().map_err(Error::new)?;
        Ok(records(&output.stdout).map(|name| paths::clean(&path_of(name))).collect())
    }
}
