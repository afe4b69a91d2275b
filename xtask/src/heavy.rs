//! Handing heavy work from the light build of `cargo xtask` to the whole tool.

use std::ffi::OsString;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus};
use std::{env, fmt, io};

use anyhow::{Context, Result, ensure};
use opsheet_base::paths;
use xshell::{Shell, cmd};

use crate::{Outcome, console};

/// Work that this build can't do. It travels as an error, so that temporary folders are removed before handing over.
#[derive(Debug)]
pub(crate) struct Needed(&'static str);

pub(crate) fn needed<T>(work: &'static str) -> Result<T> {
    Err(Needed(work).into())
}

impl Needed {
    /// Builds the whole tool, and runs it with the command's words.
    pub(crate) fn hand_over(self, words: impl IntoIterator<Item = OsString>) -> Result<Outcome> {
        let manifest = Path::new(env!("CARGO_MANIFEST_DIR")).join("Cargo.toml");
        ensure!(manifest.exists(), "{self}: install opsheet with its default features");
        console::tell(format_args!("{self}, so it is built first. That takes some minutes, once."));
        let (shell, cargo) = (Shell::new()?, env::var_os("CARGO").unwrap_or_else(|| "cargo".into()));
        let mut run = cmd!(shell, "{cargo} run --release --package opsheet --manifest-path {manifest}");
        // As a dependency, this source is Cargo's to keep, and nothing may be written beside it.
        if env::current_exe()?.file_stem().is_none_or(|name| name != "opsheet") {
            run = run.args(["--locked", "--target-dir"]).arg(build_folder(&manifest));
        }
        // As a plain command it inherits standard input.
        let mut run = Command::from(run.arg("--").args(words));
        // Cargo does the same in its turn, so that a wrapper's signals and status are the caller's to see.
        #[cfg(unix)]
        let status: io::Result<ExitStatus> = Err(std::os::unix::process::CommandExt::exec(&mut run));
        #[cfg(not(unix))]
        let status: io::Result<ExitStatus> = run.status();
        std::process::exit(status.context("can't run Cargo")?.code().unwrap_or(2))
    }
}

/// One for each checkout. Cargo takes its checkouts for unchanging, and in a shared folder would reuse the crates of
/// another revision.
fn build_folder(manifest: &Path) -> PathBuf {
    let digest = BuildHasherDefault::<DefaultHasher>::default().hash_one(manifest);
    paths::user_cache().join(format!("opsheet/build/{digest:016x}"))
}

impl fmt::Display for Needed {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} needs the whole tool", self.0)
    }
}

impl std::error::Error for Needed {}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_revision_keeps_a_build_of_its_own() {
        let [old, again, new] = ["731dada", "731dada", "9bdd6fb"]
            .map(|revision| build_folder(&Path::new(revision).join("xtask/Cargo.toml")));
        assert_eq!(old, again);
        assert_ne!(old, new);
    }
}
