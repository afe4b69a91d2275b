//! Building a larger configuration of opsheet from its own source, for an xtask that was compiled without it.

use std::collections::BTreeSet;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, fs};

use opsheet_base::{Diagnostic, Error, Result, atomic, causes, files, paths, program};
use serde::Deserialize;

/// The file in a cached build that lists the programs that use it.
const USERS_FILE: &str = "users";

/// A configuration of the tool. Each includes all features of the one before.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Build {
    /// What `cargo xtask` compiles.
    Light,
    /// With `bench`.
    Bench,
    /// With the HTML pages.
    Site,
    /// With tokenizers, Python's parser, model formats and `init`.
    Whole,
}

/// A build of the package `opsheet`, which may not exist yet.
pub struct Builder {
    build: Build,
    manifest: PathBuf,
    /// A folder in the user's cache. In opsheet's own workspace there is none, since its target folder serves.
    cache: Option<PathBuf>,
    /// Where the finished program is kept. Cargo's own path for it is shared by all features.
    program: PathBuf,
}

impl Builder {
    /// Prepares a build of the package `opsheet` in the folder `package`.
    ///
    /// # Errors
    /// When that source is gone.
    pub fn new(build: Build, package: &Path) -> Result<Self> {
        let manifest = package.join("Cargo.toml");
        if !manifest.exists() {
            return Err(Error::new("this command isn't in this build of opsheet")
                .help("install opsheet with its default features"));
        }
        let running = env::current_exe().map_err(Error::new)?;

        // `cargo run` names the package that it runs. As a dependency, nothing may be written beside this source.
        let is_own_workspace =
            env::var_os("CARGO_MANIFEST_DIR").is_some_and(|folder| Path::new(&folder) == package);
        // Windows can't replace a running program, so there the build needs a folder of its own.
        let cache = if is_own_workspace && !cfg!(windows) { None } else { Some(cache_folder(&manifest)) };
        let folder = cache.as_deref().unwrap_or(paths::folder(&running)).join("tools").join(feature(build));
        let program = folder.join(format!("opsheet{}", env::consts::EXE_SUFFIX));
        Ok(Self { build, manifest, cache, program })
    }

    /// What to tell the user before the first build.
    pub fn announcement(&self) -> Option<Diagnostic> {
        if self.program.exists() {
            return None;
        }

        let explanation = match self.build {
            Build::Whole => "the whole tool, so that is built first. It takes some minutes",
            _ => "more of opsheet, so that is built first. It takes up to a minute",
        };
        Some(Diagnostic::progress(format_args!("This command needs {explanation}, once.")))
    }

    /// Brings the build up to date, and returns its program. Cargo's messages go to standard error.
    ///
    /// # Errors
    /// When Cargo fails.
    pub fn run(&self, is_quiet: bool) -> Result<&Path> {
        let mut cargo = Command::new(program::cargo());
        cargo.args([
            "build",
            "--package",
            "opsheet",
            "--bin",
            "opsheet",
            "--message-format=json-render-diagnostics",
        ]);
        cargo
            .args(["--no-default-features", "--features", feature(self.build), "--manifest-path"])
            .arg(&self.manifest);
        // The smaller builds share their dependencies with the light one. Counting tokens needs an optimised one.
        if self.build == Build::Whole {
            cargo.arg("--release");
        }

        if is_quiet || self.program.exists() {
            cargo.arg("--quiet");
        }
        if let Some(cache) = &self.cache {
            claim(cache, &env::current_exe().map_err(Error::new)?)?;
            cargo.args(["--locked", "--target-dir"]).arg(cache);
        }

        let output = cargo.stdin(Stdio::null()).stderr(Stdio::inherit()).output();
        let output = output.map_err(|error| Error::new(format_args!("can't run Cargo: {error}")))?;
        let built = match last_executable(&output.stdout) {
            Some(built) if output.status.success() => built,
            _ => return Err(Error::new("Cargo couldn't build the tool that this command needs")),
        };

        keep(&built, &self.program).map_err(|error| causes::unwritable(&error).in_file(&self.program))?;
        Ok(&self.program)
    }
}

fn feature(build: Build) -> &'static str {
    match build {
        Build::Light | Build::Bench => "bench",
        Build::Site => "site",
        Build::Whole => "full",
    }
}

fn last_executable(messages: &[u8]) -> Option<PathBuf> {
    #[derive(Deserialize)]
    struct Artifact {
        executable: PathBuf,
    }

    let mut lines = messages.split(|&byte| byte == b'\n').rev();
    lines.find_map(|line| serde_json::from_slice::<Artifact>(line).ok()).map(|artifact| artifact.executable)
}

/// Links or copies a built program to `kept`, where a later build with other features won't replace it.
fn keep(built: &Path, kept: &Path) -> std::io::Result<()> {
    fs::create_dir_all(paths::folder(kept))?;
    let temporary = kept.with_extension(std::process::id().to_string());
    if fs::hard_link(built, &temporary).is_err() {
        fs::copy(built, &temporary)?;
    }
    fs::rename(&temporary, kept)?;
    // Renaming does nothing where both names are already the same file.
    let _ = fs::remove_file(temporary);
    Ok(())
}

/// The cache folder for one checkout of opsheet. Cargo assumes that its checkouts never change, so in a shared folder
/// it would reuse the crates of another revision.
fn cache_folder(manifest: &Path) -> PathBuf {
    let digest = BuildHasherDefault::<DefaultHasher>::default().hash_one(manifest);
    paths::user_cache().join(format!("opsheet/build/{digest:016x}"))
}

/// Records that a program uses one cached build and no other, and removes the builds that no program uses any more.
fn claim(build: &Path, user: &Path) -> Result<()> {
    let user = user.to_string_lossy();
    let builds = files::list(paths::folder(build)).unwrap_or_default();
    for other in builds.iter().filter(|other| *other != build) {
        let mut users = users_of(other);
        users.remove(&*user);
        // Errors are ignored, since a leftover build only wastes space.
        let _ = if users.is_empty() { fs::remove_dir_all(other) } else { write_users(other, &users) };
    }

    let mut users = users_of(build);
    if users.insert(user.into_owned()) {
        write_users(build, &users).map_err(|error| causes::unwritable(&error).in_file(build))?;
    }
    Ok(())
}

/// The programs that have claimed a build, and still exist.
fn users_of(build: &Path) -> BTreeSet<String> {
    let listed = fs::read_to_string(build.join(USERS_FILE)).unwrap_or_default();
    listed.lines().filter(|program| Path::new(program).exists()).map(str::to_owned).collect()
}

fn write_users(build: &Path, users: &BTreeSet<String>) -> std::io::Result<()> {
    atomic::write(&build.join(USERS_FILE), users.iter().flat_map(|user| [user, "\n"]).collect::<String>())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_revision_has_a_build_of_its_own() {
        let folder = |revision| cache_folder(&Path::new(revision).join("xtask/Cargo.toml"));
        assert_eq!(folder("731dada"), folder("731dada"));
        assert_ne!(folder("731dada"), folder("9bdd6fb"));
    }

    #[test]
    fn a_build_goes_when_its_last_user_upgrades_or_is_deleted() {
        let scratch = paths::scratch().unwrap();
        let first = scratch.path().join("first");
        let second = scratch.path().join("second");
        let builds = scratch.path().join("build");
        let remaining = || -> Vec<_> {
            files::list(&builds).unwrap().iter().map(|build| paths::relative(build, &builds)).collect()
        };

        for file in [&first, &second, &builds.join("unclaimed/release/opsheet")] {
            atomic::write(file, "").unwrap();
        }

        claim(&builds.join("1"), &first).unwrap();
        claim(&builds.join("1"), &second).unwrap();
        claim(&builds.join("2"), &first).unwrap();
        assert_eq!(remaining(), ["1", "2"]);

        claim(&builds.join("3"), &first).unwrap();
        assert_eq!(remaining(), ["1", "3"]);

        fs::remove_file(second).unwrap();
        claim(&builds.join("3"), &first).unwrap();
        assert_eq!(remaining(), ["3"]);
    }
}
