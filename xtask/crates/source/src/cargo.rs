//! Reads Cargo packages: what a manifest says about the source, and where a dependency's source is.

mod configuration;
mod dependency;
mod download;
mod library;
mod lock;
mod manifest;
mod requirement;
mod wanted;
mod workspace;

use std::collections::HashSet;
use std::io;
use std::path::{Path, PathBuf};

use cargo_toml::{AbstractFilesystem, SemVer};

use opsheet_base::{Error, Result, files, paths};

pub use dependency::Resolver;
pub use download::Published;
pub use library::Library;
pub use requirement::Requirement;

use manifest::Manifest;

const MANIFEST: &str = "Cargo.toml";

/// How many folders down a package is looked for by its name. A deeper one is found only as a workspace member.
const SEARCH_DEPTH: usize = 3;

/// A folder with a `Cargo.toml`, or with only the source that one would describe.
#[derive(Debug, Clone)]
pub struct Package {
    /// The folder.
    pub folder: PathBuf,
    /// The manifest, completed with what it inherits from its workspace, and the targets that Cargo finds by itself.
    manifest: Manifest,
    has_manifest: bool,
    /// Why it couldn't inherit. Its source can be read all the same, as when it was copied out of its workspace.
    inheritance_error: Option<Error>,
}

impl Package {
    /// Opens the package in `folder`. If that isn't the one `wanted`, as at the top of a workspace, looks for it
    /// in the folders below and among its members.
    ///
    /// # Errors
    /// When the folder is missing, or its manifest doesn't parse.
    pub fn find(folder: &Path, wanted: Option<&str>) -> Result<Self> {
        if !files::is_folder(folder) {
            return Err(Error::new("there is no such folder").in_file(folder));
        }
        let top = Self::read(folder)?;
        let member = match wanted {
            Some(name) if top.name() != Some(name) => below(folder, name).or_else(|| top.member_named(name)),
            _ => None,
        };
        Ok(member.unwrap_or(top).completed())
    }

    fn member_named(&self, name: &str) -> Option<Self> {
        let members = self.clone().completed().members().ok()?;
        let member = members.iter().find(|member| member.name() == Some(name))?;
        Self::read(&member.folder).ok()
    }

    /// Reads the manifest as it is written, without what it inherits.
    fn read(folder: &Path) -> Result<Self> {
        let file = folder.join(MANIFEST);
        let has_manifest = files::exists(&file);
        let manifest = if has_manifest { manifest::read(&file)? } else { Manifest::default() };
        Ok(Self { folder: folder.to_owned(), manifest, has_manifest, inheritance_error: None })
    }

    fn completed(self) -> Self {
        let is_inheriting = self.manifest.workspace.is_none() && self.manifest.needs_workspace_inheritance();
        let workspace = if is_inheriting { self.workspace() } else { Ok(None) };
        match workspace {
            Ok(root) => self.completed_in(root.as_ref()),
            Err(error) => Self { inheritance_error: Some(error), ..self },
        }
    }

    fn completed_in(mut self, root: Option<&Self>) -> Self {
        let root_folder = root.map(|root| files::real(&root.folder));
        let workspace = root.map(|root| &root.manifest).zip(root_folder.as_deref());

        let mut manifest = self.manifest.clone();
        match manifest.complete_from_abstract_filesystem(UsualFiles(&self.folder), workspace) {
            Ok(()) => self.manifest = manifest,
            Err(error) => {
                let error = Error::new(format_args!("the package can't inherit from a workspace: {error}"));
                self.inheritance_error = Some(error.in_file(self.manifest_path()));
            }
        }
        self
    }

    /// Fails unless all that its manifest inherits is known.
    ///
    /// # Errors
    /// When its workspace is missing, or lacks a key.
    pub fn check_inheritance(&self) -> Result<()> {
        self.inheritance_error.clone().map_or(Ok(()), Err)
    }

    /// The package's name.
    pub fn name(&self) -> Option<&str> {
        self.manifest.package.as_ref().map(|package| package.name.as_str())
    }

    /// Its version, if its manifest or its workspace's states one.
    pub fn stated_version(&self) -> Option<String> {
        let version = self.version()?.to_string();
        if version == "0.0.0" { None } else { Some(version) }
    }

    fn version(&self) -> Option<&SemVer> {
        self.manifest.package.as_ref()?.version.get().ok()
    }

    /// The root file of its library, or else of its main binary.
    ///
    /// # Errors
    /// When it has neither.
    pub fn root_file(&self) -> Result<PathBuf> {
        let library = self.manifest.lib.as_ref().and_then(|library| library.path.as_deref());
        if let Some(name) = library {
            let file = self.folder.join(name);
            let error = Error::new(format_args!("the library's root file {name} is missing"))
                .in_file(self.manifest_path());
            return if files::exists(&file) { Ok(file) } else { Err(error) };
        }

        let binaries = self.manifest.bin.iter().filter_map(|binary| binary.path.as_deref());
        let names = ["src/lib.rs", "src/main.rs"].into_iter().chain(binaries);

        names.map(|name| self.folder.join(name)).find(|path| files::exists(path)).ok_or_else(|| {
            Error::new("there is no Rust crate here: it has neither src/lib.rs nor src/main.rs")
                .in_file(&self.folder)
                .help("in the registry's `[source]`, give the crate's `path`, or its name as `crate` if this is a workspace. If it is a submodule, run `git submodule update --init`")
        })
    }

    fn manifest_path(&self) -> PathBuf {
        paths::clean(&self.folder.join(MANIFEST))
    }
}

/// Shows `cargo_toml` only the files that decide a package's library and build script. If it listed folders, any new
/// file in them would count as an input.
struct UsualFiles<'f>(&'f Path);

impl AbstractFilesystem for UsualFiles<'_> {
    fn file_names_in(&self, folder: &str) -> io::Result<HashSet<Box<str>>> {
        let names: &[&str] = match folder {
            "" => &["build.rs"],
            "src" => &["lib.rs"],
            _ => &[],
        };
        let present = names.iter().filter(|name| files::exists(&self.0.join(folder).join(name)));
        Ok(present.map(|&name| name.into()).collect())
    }
}

/// The nearest package of this name below a folder.
fn below(top: &Path, name: &str) -> Option<Package> {
    let is_searched = |path: &PathBuf| {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        !name.starts_with('.') && name != "target" && files::is_folder(path) && !files::is_link(path)
    };

    let mut level = vec![top.to_owned()];
    for _ in 0..SEARCH_DEPTH {
        level = level
            .iter()
            .flat_map(|folder| files::list(folder).unwrap_or_default())
            .filter(is_searched)
            .collect();
        let mut packages = level.iter().filter_map(|folder| Package::read(folder).ok());
        if let Some(found) = packages.find(|package| package.name() == Some(name)) {
            return Some(found);
        }
    }
    None
}
