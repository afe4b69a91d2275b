//! What is staged for the next commit. Files are chosen by git's pathspecs, from the top of the work tree.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::{env, fs};

use super::{Repository, path};
use crate::{Error, Result, paths};

/// The index of a work tree. In a hook it is the one that git is about to commit, as `commit --all` makes its own.
#[derive(Debug)]
pub struct Staged {
    repository: Repository,
    index: PathBuf,
}

impl Repository {
    /// What it has staged.
    ///
    /// # Errors
    /// When git fails.
    pub fn staged(&self) -> Result<Staged> {
        let given = env::var_os("GIT_INDEX_FILE").map(|file| self.top.join(file));
        Ok(Staged { repository: self.clone(), index: given.map_or_else(|| self.own_path("index"), Ok)? })
    }

    /// Where git keeps something of this work tree. For `hooks` that is as `core.hooksPath` says.
    ///
    /// # Errors
    /// When git fails.
    pub fn own_path(&self, name: &str) -> Result<PathBuf> {
        let said = self.git(["rev-parse", "--git-path", name])?;
        Ok(paths::clean(&self.top.join(path(said.strip_suffix(b"\n").unwrap_or(&said)))))
    }

    /// Writes the chosen files of a tree, its links, and the same of the submodules that the user has. Of those in
    /// Git LFS only the `fetched` ones get their content.
    fn copy_tree(&self, tree: &str, chosen: &[String], fetched: &BTreeSet<PathBuf>, to: &Path) -> Result<()> {
        let scratch = tempfile::tempdir().map_err(Error::new)?;
        let temporary = Staged { repository: self.clone(), index: scratch.path().join("index") };
        temporary.git(&["-c", "core.sparseCheckout=false", "read-tree", tree], &[], b"")?;
        let mut names = BTreeSet::from_iter(temporary.list(&["ls-files", "-z"], chosen)?);
        for (mode, id, name) in temporary.entries()? {
            let submodule = Self { top: self.top.join(&name) };
            if mode == "120000" {
                names.insert(name);
            } else if mode == "160000"
                && submodule.top.join(".git").exists()
                // One that wasn't updated after a pull may lack the commit.
                && submodule.git(["cat-file", "-e", &id]).is_ok()
            {
                submodule.copy_tree(&id, &within(&name, chosen), &BTreeSet::new(), &to.join(&name))?;
            }
        }
        fs::create_dir_all(to).map_err(|error| Error::new(error).in_file(to))?;
        let mut prefix = OsStr::new("--prefix=").to_owned();
        prefix.push(to.join(""));
        for is_fetched in [false, true] {
            let names = names.iter().filter(|name| fetched.contains(*name) == is_fetched);
            let input: Vec<u8> =
                names.flat_map(|name| [name.as_os_str().as_encoded_bytes(), b"\0"].concat()).collect();
            if !input.is_empty() {
                let arguments = ["checkout-index", "--force", "-z", "--stdin"].map(OsStr::new);
                let skip = OsStr::new(if is_fetched { "0" } else { "1" });
                let variables =
                    [("GIT_INDEX_FILE", temporary.index.as_os_str()), ("GIT_LFS_SKIP_SMUDGE", skip)];
                self.git_with(arguments.into_iter().chain([&*prefix]), &variables, &input)?;
            }
        }
        Ok(())
    }
}

impl Staged {
    /// The chosen files that differ from `HEAD`.
    ///
    /// # Errors
    /// When git fails.
    pub fn changes(&self, chosen: &[String]) -> Result<Vec<PathBuf>> {
        self.list(
            &["diff", "--cached", "--name-only", "-z", "--no-renames", "--ignore-submodules=none"],
            chosen,
        )
    }

    /// Whether it has any of the chosen files.
    ///
    /// # Errors
    /// When git fails.
    pub fn has(&self, chosen: &[String]) -> Result<bool> {
        Ok(!self.list(&["ls-files", "-z"], chosen)?.is_empty())
    }

    /// What `git ls-files --stage -- CHOSEN | git hash-object --stdin` prints.
    ///
    /// # Errors
    /// When git fails.
    pub fn digest(&self, chosen: &[String]) -> Result<String> {
        let listed = self.git(&["ls-files", "--stage", "--"], chosen, b"")?;
        Ok(String::from_utf8_lossy(&self.git(&["hash-object", "--stdin"], &[], &listed)?).trim().to_owned())
    }

    /// The folders of the submodules.
    ///
    /// # Errors
    /// When git fails.
    pub fn submodules(&self) -> Result<Vec<PathBuf>> {
        Ok(self.entries()?.into_iter().filter(|(mode, ..)| mode == "160000").map(|(.., name)| name).collect())
    }

    /// Writes the chosen files into a folder, as the commit would have them. A file in Git LFS stays a pointer unless
    /// it has changed.
    ///
    /// # Errors
    /// When a conflict is unresolved, or a file can't be written.
    pub fn copy(&self, chosen: &[String], folder: &Path) -> Result<()> {
        // Unlike the index, its tree has no file that is only announced, and none is marked as outside a sparse checkout.
        let tree = String::from_utf8_lossy(&self.git(&["write-tree"], &[], b"")?).trim().to_owned();
        self.repository.copy_tree(&tree, chosen, &self.changes(chosen)?.into_iter().collect(), folder)
    }

    /// Each file's mode, object and name.
    fn entries(&self) -> Result<Vec<(String, String, PathBuf)>> {
        let listed = self.git(&["ls-files", "--stage", "-z"], &[], b"")?;
        let each = listed.split(|&byte| byte == 0).filter_map(|entry| {
            let tab = entry.iter().position(|&byte| byte == b'\t')?;
            let mut words = str::from_utf8(&entry[..tab]).ok()?.split(' ').map(str::to_owned);
            Some((words.next()?, words.next()?, path(&entry[tab + 1..])))
        });
        Ok(each.collect())
    }

    fn list(&self, arguments: &[&str], chosen: &[String]) -> Result<Vec<PathBuf>> {
        let listed = self.git(&[arguments, &["--"]].concat(), chosen, b"")?;
        Ok(listed.split(|&byte| byte == 0).filter(|name| !name.is_empty()).map(path).collect())
    }

    fn git(&self, arguments: &[&str], chosen: &[String], input: &[u8]) -> Result<Vec<u8>> {
        let arguments = arguments.iter().copied().chain(chosen.iter().map(String::as_str));
        self.repository.git_with(arguments, &[("GIT_INDEX_FILE", self.index.as_os_str())], input)
    }
}

/// The pathspec of one file or folder.
pub fn literal(path: &str) -> String {
    if path.is_empty() { ".".to_owned() } else { format!(":(literal){path}") }
}

/// The same choice, as seen from inside a submodule.
fn within(submodule: &Path, chosen: &[String]) -> Vec<String> {
    let each = chosen.iter().filter_map(|spec| match spec.strip_prefix(":(literal)").map(Path::new) {
        None => Some(spec.clone()),
        Some(named) if submodule.starts_with(named) => Some(literal("")),
        Some(named) => Some(literal(named.strip_prefix(submodule).ok()?.to_str()?)),
    });
    each.collect()
}
