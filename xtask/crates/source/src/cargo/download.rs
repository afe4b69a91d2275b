//! The source of a published crate or a git dependency, from Cargo's own download folders. Nothing is compiled or run.

use std::path::{Path, PathBuf};
use std::{env, fmt, fs};

use cargo_toml::{DependencyDetail, SemVer};
use opsheet_base::toml_file::quoted;
use opsheet_base::{Error, Result, causes, files, paths, program};
use xshell::cmd;

use super::lock::{Lock, Locked, Origin};
use super::wanted::Wanted;
use super::{MANIFEST, Package};

/// The package in which Cargo is asked to resolve one dependency.
const PROBE: &str = "opsheet-probe";

/// `NAME@VERSION`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Published {
    name: String,
    version: String,
}

impl Published {
    /// Reads `NAME@VERSION`. As in Cargo, the version may be partial.
    pub fn parse(spec: &str) -> Option<Self> {
        let (name, version) = spec.split_once('@')?;
        let consists_of = |text: &str, others: &str| {
            text.chars().all(|character| character.is_ascii_alphanumeric() || others.contains(character))
        };

        let is_name = name.starts_with(|first: char| first.is_ascii_alphabetic()) && consists_of(name, "-_");
        let is_version =
            version.starts_with(|first: char| first.is_ascii_digit()) && consists_of(version, ".-+");
        if !is_name || !is_version {
            return None;
        }
        Some(Self { name: name.to_owned(), version: version.to_owned() })
    }

    /// The crate's name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The folder of its source, which Cargo downloads unless it has it already.
    ///
    /// # Errors
    /// When Cargo can't get the crate.
    pub fn fetch(&self) -> Result<PathBuf> {
        if let Some(folder) = self.unpacked(None) {
            return Ok(folder);
        }
        let failed = |error: Error| {
            error
                .map_cause(|cause| format!("can't get the source of {self}: {cause}"))
                .help("check the name, the version and the network, or give a folder with `--source`")
        };

        // Inside a workspace, Cargo would describe a member of that name and download nothing.
        let shell = program::shell()?;
        shell.change_dir(cargo_home().filter(|home| home.is_dir()).unwrap_or_else(env::temp_dir));
        let cargo = program::cargo();
        let spec = self.to_string();
        let info = program::text(cmd!(shell, "{cargo} info --color never {spec}")).map_err(failed)?;

        let version =
            info.lines().rev().find_map(|line| line.strip_prefix("version: ")?.split_whitespace().next());
        let exact = Self {
            name: info.split_whitespace().next().unwrap_or(&self.name).to_owned(),
            version: version.unwrap_or(&self.version).to_owned(),
        };
        exact
            .unpacked(None)
            .ok_or_else(|| failed(Error::new("Cargo didn't unpack it into its registry folder")))
    }

    /// Cargo names a registry's folder after the host of its `index`. A mirror of crates.io may have any name.
    fn unpacked(&self, index: Option<&str>) -> Option<PathBuf> {
        let wanted = format!("{}-{}", self.name, self.version);
        let mut found: Vec<_> = downloads("registry/src")
            .filter(|folder| folder.ends_with(&wanted) && is_complete(folder))
            .collect();
        let host_of = |folder: &PathBuf| {
            let registry = paths::folder(folder).file_name().unwrap_or_default().to_string_lossy();
            registry.rsplit_once('-').map_or("", |(host, _)| host).to_owned()
        };

        match index {
            Some(index) => found.retain(|folder| index.contains(&host_of(folder))),
            None => found.sort_by_key(|folder| !host_of(folder).ends_with("crates.io")),
        }
        found.first().map(|folder| files::mark_external(folder))
    }
}

impl fmt::Display for Published {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}@{}", self.name, self.version)
    }
}

/// The folder of a package in a lock file.
pub(super) fn locked(locked: &Locked) -> Result<PathBuf> {
    let name = &locked.name;
    let published = Published { name: name.clone(), version: locked.version.to_string() };
    match locked.origin() {
        Origin::CratesIo => published.fetch(),
        Origin::Git { url, commit, .. } => from_git(name, url, commit),
        Origin::Registry { index } => published.unpacked(Some(index)).ok_or_else(|| {
            Error::new(format_args!("{published} is from another registry, and Cargo hasn't unpacked it"))
                .help("run `cargo fetch`")
        }),
        Origin::Path => Err(Error::new(format_args!(
            "Cargo.lock has `{name}` from a folder, but the project has no such patch"
        ))
        .help("move the patch from your own Cargo configuration into the project, or update the lock file")),
    }
}

/// The folder of a dependency that isn't locked. It is the newest that fits, as in a new lock file.
pub(super) fn newest(wanted: &Wanted) -> Result<PathBuf> {
    match resolve(&wanted.name, &wanted.detail) {
        Ok(found) => locked(&found),
        // Offline, Cargo too chooses among the versions that it has.
        Err(error) => newest_unpacked(wanted).ok_or(error),
    }
}

fn newest_unpacked(wanted: &Wanted) -> Option<PathBuf> {
    let prefix = format!("{}-", wanted.name);
    let versions = downloads("registry/src")
        .filter_map(|folder| SemVer::parse(folder.file_name()?.to_str()?.strip_prefix(&prefix)?).ok());
    let newest = versions.filter(|version| wanted.is_from_crates_io() && wanted.accepts(version)).max()?;
    Published { name: wanted.name.clone(), version: newest.to_string() }.unpacked(None)
}

fn from_git(name: &str, url: &str, commit: &str) -> Result<PathBuf> {
    let is_commit = |folder: &PathBuf| {
        folder.file_name().is_some_and(|short| commit.starts_with(&*short.to_string_lossy()))
    };

    let checkout = || downloads("git/checkouts").find(|folder| is_commit(folder) && is_complete(folder));
    let top = if let Some(top) = checkout() {
        top
    } else {
        // Cargo checks the commit out before it looks at the rest of the graph, which may well fail.
        let pinned = DependencyDetail {
            git: Some(url.to_owned()),
            rev: Some(commit.to_owned()),
            ..Default::default()
        };
        let resolved = resolve(name, &pinned);
        checkout().ok_or_else(|| {
            resolved.err().unwrap_or_else(|| Error::new("Cargo didn't check the commit out"))
        })?
    };

    let package = Package::find(&files::mark_external(&top), Some(name))?;
    if package.name() != Some(name) {
        return Err(Error::new(format_args!("its repository has no package `{name}`")));
    }
    Ok(package.folder)
}

/// Lets Cargo lock one dependency, in a temporary package.
fn resolve(name: &str, detail: &DependencyDetail) -> Result<Locked> {
    let version = detail.version.as_ref().map(ToString::to_string);
    let keys = [
        ("version", &version),
        ("registry", &detail.registry),
        ("git", &detail.git),
        ("branch", &detail.branch),
        ("tag", &detail.tag),
        ("rev", &detail.rev),
    ];
    let keys: Vec<_> =
        keys.iter().filter_map(|(key, value)| Some(format!("{key} = {}", quoted(value.as_ref()?)))).collect();
    let manifest = format!(
        "[workspace]\n[package]\nname = \"{PROBE}\"\nedition = \"2021\"\n[lib]\npath = \"lib.rs\"\n\
         [dependencies.{}]\ndefault-features = false\n{}\n",
        quoted(name),
        keys.join("\n")
    );

    let scratch = paths::scratch()?;
    fs::write(scratch.path().join(MANIFEST), manifest).map_err(|error| causes::unwritable(&error))?;
    let shell = program::shell()?;
    shell.change_dir(scratch.path());
    let cargo = program::cargo();
    program::output(cmd!(shell, "{cargo} generate-lockfile --color never")).map_err(|error| {
        error
            .map_cause(|cause| format!("can't get the source of `{name}`: {cause}"))
            .help("check the network, or run `cargo fetch` in the project")
    })?;

    let found = Lock::read(scratch.path())?.dependencies(PROBE, None, name).pop().cloned();
    found.ok_or_else(|| Error::new(format_args!("Cargo didn't lock `{name}`")))
}

/// Whether Cargo finished unpacking a download. It writes the marker file last.
fn is_complete(download: &Path) -> bool {
    download.join(".cargo-ok").exists()
}

/// The downloads two levels below one of Cargo's folders, sorted.
fn downloads(kind: &str) -> impl Iterator<Item = PathBuf> + use<> {
    let inside =
        |folder: &Path| fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path());
    let sources = cargo_home().into_iter().flat_map(|home| inside(&home.join(kind)));
    let mut folders: Vec<_> = sources.flat_map(|source| inside(&source)).collect();
    folders.sort();
    folders.into_iter()
}

pub(super) fn cargo_home() -> Option<PathBuf> {
    env::var_os("CARGO_HOME").map(PathBuf::from).or_else(|| Some(env::home_dir()?.join(".cargo")))
}
