//! Telling a file that was removed from a repository from one that was never meant to be in it.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::{Repository, literal, path_of, records};
use crate::{Error, Result, atomic, causes, files, paths, program, text};

impl Repository {
    /// The files at or below an absolute path that some ancestor of `HEAD` had. Those that the project now ignores, and
    /// those that a sparse checkout leaves out, are absent on purpose and don't count.
    ///
    /// # Errors
    /// When git fails.
    pub fn former_files(&self, path: &Path) -> Result<Vec<PathBuf>> {
        let Ok(name) = path.strip_prefix(&self.top) else { return Ok(Vec::new()) };
        let pathspec = literal(&name.to_string_lossy());
        // A repository may have no commit yet, and a partial clone may lack old trees.
        let arguments =
            ["log", "--no-show-signature", "--no-follow", "--no-renames", "--format=", "--name-only", "-z"];
        let log = self.output(arguments.into_iter().chain(["HEAD", "--", &pathspec])).unwrap_or_default();
        let mut names: BTreeSet<_> = records(&log).map(path_of).collect();
        if names.is_empty() {
            return Ok(Vec::new());
        }

        let tagged = self.output(["ls-files", "-t", "-z", "--", &pathspec])?;
        for left_out in records(&tagged).filter_map(|record| record.strip_prefix(b"S ")) {
            names.remove(&path_of(left_out));
        }
        for ignored in self.ignored(&names)? {
            names.remove(&ignored);
        }
        Ok(names.into_iter().map(|name| self.top.join(name)).collect())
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
