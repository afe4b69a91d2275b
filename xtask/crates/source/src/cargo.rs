//! Cargo packages: what a manifest says about the source, and where a published crate's source is.

mod library;
mod published;
mod workspace;

use std::fs;
use std::path::{Path, PathBuf};

use opsheet_base::toml_file::TomlFile;
use opsheet_base::{Error, Result, paths};
use toml::{Table, Value};

pub use library::Library;
pub use published::Published;

/// A folder with a `Cargo.toml`, or with only the source that one would describe.
#[derive(Debug)]
pub struct Package {
    /// The folder.
    pub folder: PathBuf,
    manifest: Table,
}

impl Package {
    /// Opens the package in `folder`. If that isn't the one `wanted`, as at the top of a workspace, looks for it
    /// in the folders below.
    ///
    /// # Errors
    /// When the folder is missing, or its manifest doesn't parse.
    pub fn find(folder: &Path, wanted: Option<&str>) -> Result<Self> {
        if !folder.is_dir() {
            return Err(Error::new("there is no such folder").in_file(folder));
        }
        let top = Self::open(folder)?;
        let member = wanted.filter(|&name| top.name() != Some(name)).and_then(|name| below(folder, name));
        Ok(member.unwrap_or(top))
    }

    fn open(folder: &Path) -> Result<Self> {
        Ok(Self { folder: folder.to_owned(), manifest: table(&folder.join("Cargo.toml"))? })
    }

    /// The package's name.
    pub fn name(&self) -> Option<&str> {
        text(&self.manifest, &["package", "name"])
    }

    /// The root file of its library, or else of its main binary.
    ///
    /// # Errors
    /// When it has neither.
    pub fn root_file(&self) -> Result<PathBuf> {
        let binary = self.manifest.get("bin").and_then(|bins| bins.get(0)?.get("path")?.as_str());
        let candidates =
            [text(&self.manifest, &["lib", "path"]), Some("src/lib.rs"), Some("src/main.rs"), binary];
        candidates
            .into_iter()
            .flatten()
            .map(|name| self.folder.join(name))
            .find(|path| path.exists())
            .ok_or_else(|| {
                Error::new("there is no Rust crate here: it has neither src/lib.rs nor src/main.rs")
                .in_file(&self.folder)
                .help("in the registry's `[source]`, give the crate's `path`, or its name as `crate` if this is a workspace")
            })
    }

    /// The folder that holds the source of a direct dependency: its `path`, or else the published version that
    /// the lock file, or without one the manifest, names.
    ///
    /// # Errors
    /// When there is no such dependency, or its source can't be had.
    pub fn dependency(&self, name: &str) -> Result<PathBuf> {
        let manifest = self.folder.join("Cargo.toml");
        let missing = || {
            Error::new(format_args!("`{name}` is no dependency with a path or a version")).in_file(&manifest)
        };
        let mut folder = paths::real(&self.folder);
        let mut entry = dependency_entry(&self.manifest, name).ok_or_else(missing)?.clone();
        if entry.get("workspace").is_some() {
            let (top, workspace) = self.workspace().ok_or_else(missing)?;
            let inherited = workspace.as_table().and_then(|workspace| dependency_entry(workspace, name));
            (folder, entry) = (top, inherited.ok_or_else(missing)?.clone());
        }
        if let Some(path) = entry.get("path").and_then(Value::as_str) {
            return Ok(paths::clean(&folder.join(path)));
        }
        let required = entry.as_str().or_else(|| entry.get("version")?.as_str()).ok_or_else(missing)?;
        let lowest =
            required.split(',').next().unwrap_or_default().trim_start_matches(['=', '^', '~', '>', ' ']);
        let version = locked_version(&folder, name).unwrap_or_else(|| lowest.to_owned());
        Published::parse(&format!("{name}@{version}")).ok_or_else(missing)?.fetch()
    }
}

/// An empty table if the file doesn't exist.
fn table(path: &Path) -> Result<Table> {
    if path.exists() { TomlFile::read(path)?.parse() } else { Ok(Table::new()) }
}

fn text<'t>(table: &'t Table, [section, key]: &[&str; 2]) -> Option<&'t str> {
    table.get(*section)?.get(key)?.as_str()
}

fn dependency_entry<'t>(manifest: &'t Table, name: &str) -> Option<&'t Value> {
    let mut all = manifest.get("dependencies")?.as_table()?.iter();
    all.find(|(key, entry)| entry.get("package").and_then(Value::as_str).unwrap_or(key) == name)
        .map(|(_, entry)| entry)
}

/// The version in the nearest lock file, if it has exactly one.
fn locked_version(folder: &Path, name: &str) -> Option<String> {
    let lock =
        table(&folder.ancestors().map(|above| above.join("Cargo.lock")).find(|lock| lock.exists())?).ok()?;
    let mut locked = lock
        .get("package")?
        .as_array()?
        .iter()
        .filter(|entry| entry.get("name").and_then(Value::as_str) == Some(name));
    let only = locked.next().filter(|_| locked.next().is_none())?;
    Some(only.get("version")?.as_str()?.to_owned())
}

/// The nearest package of this name, up to three folders down.
fn below(top: &Path, name: &str) -> Option<Package> {
    let mut level = vec![top.to_owned()];
    for _ in 0..3 {
        let entries = level.iter().filter_map(|folder| fs::read_dir(folder).ok()).flatten().flatten();
        let wanted = |entry: &fs::DirEntry| {
            let hidden = entry.file_name().to_string_lossy().starts_with('.');
            !hidden && entry.file_name() != "target" && entry.file_type().is_ok_and(|kind| kind.is_dir())
        };
        level = entries.filter(wanted).map(|entry| entry.path()).collect();
        level.sort();
        let mut packages = level.iter().filter_map(|folder| Package::open(folder).ok());
        if let Some(found) = packages.find(|package| package.name() == Some(name)) {
            return Some(found);
        }
    }
    None
}
