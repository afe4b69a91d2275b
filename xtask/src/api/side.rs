//! What a word on the command line names: a folder, a snapshot, a published crate or a git revision.

use std::path::{Path, PathBuf};

use anyhow::Result;
use opsheet_api::{Api, Settings};
use opsheet_base::text::printable;
use opsheet_base::{Error, paths};
use opsheet_source::cargo::{Package, Published};

use crate::console;
use crate::revision::{Past, Revision};

pub(super) enum Side {
    Folder(PathBuf),
    Snapshot(PathBuf, Box<Api>),
    Published(Published),
    Revision(String),
}

impl Side {
    /// A file or folder goes first. Without a word it is the package around the current folder.
    pub(super) fn new(word: Option<&Path>) -> Result<Self> {
        let Some(path) = word else { return Ok(Self::Folder(package_around())) };
        let word = path.to_string_lossy();
        let is_package = ["Cargo.toml", "src/lib.rs"].iter().any(|name| path.join(name).exists());
        Ok(match Published::parse(&word) {
            // A branch may be named as a folder that is no crate.
            _ if path.is_dir() && (is_package || Revision::find(Path::new("."), &word).is_err()) => {
                Self::Folder(path.to_owned())
            }
            _ if path.is_file() && path.ends_with("Cargo.toml") => {
                Self::Folder(paths::folder(path).to_owned())
            }
            _ if path.is_file() => Self::Snapshot(path.to_owned(), Box::new(Api::open(path)?)),
            Some(published) => Self::Published(published),
            None => Self::Revision(word.into_owned()),
        })
    }

    /// `folder` is what a revision is of. Of a workspace, the crates of `model` are read.
    fn read(self, settings: &Settings, folder: &Path, model: Option<&Api>) -> Result<Api> {
        let read = |folder: &Path| -> Result<Api> {
            let Some(model) = model else { return Ok(opsheet_api::read(folder, settings)?) };
            let packages = model.packages_in(folder)?;
            Ok(opsheet_api::read(folder, &Settings { packages, ..settings.clone() })?)
        };
        Ok(match self {
            Self::Folder(folder) => read(&folder)?,
            Self::Published(published) => {
                let folder = published
                    .fetch()
                    .map_err(|error| error.help("check the name, the version and the network"))?;
                opsheet_api::read(&folder, settings)?
            }
            Self::Snapshot(path, mut api) => {
                let asked = Settings { modules: api.settings.modules.clone(), ..settings.clone() };
                if asked != api.settings || !api.covers(&settings.modules) {
                    console::tell(format_args!(
                        "warning: {} was listed with other packages, modules, features or flags than are asked for, and may differ for that alone",
                        printable(&path.to_string_lossy())
                    ));
                }
                api.settings.modules.clone_from(&settings.modules);
                *api
            }
            Self::Revision(word) => {
                let past =
                    Revision::find(folder, &word).map_err(|error| unknown(&word, error))?.check_out()?;
                past.explain(read(&former_place(folder, &past)))?
            }
        })
    }
}

/// Where a revision has the package in a folder, which may have moved since.
fn former_place(folder: &Path, past: &Past) -> PathBuf {
    let place = paths::clean(&past.place(folder));
    let found = Package::find(folder, None).ok().and_then(|package| {
        let name = package.name()?;
        let mut tops = place.ancestors().take_while(|top| past.holds(top));
        tops.find_map(|top| opsheet_api::find_library(top, name))
    });
    found.unwrap_or(place)
}

/// Reads the sides alike. What the flags leave open is as a snapshot among them has it.
pub(super) fn read<const N: usize>(sides: [Side; N], flags: Settings) -> Result<[Api; N]> {
    let pinned = sides
        .iter()
        .filter_map(|side| if let Side::Snapshot(_, api) = side { Some(&api.settings) } else { None });
    let mut settings = pinned.fold(flags, Settings::or);
    let folders: Vec<_> = sides
        .iter()
        .filter_map(|side| if let Side::Folder(folder) = side { Some(folder.clone()) } else { None })
        .collect();
    // A published crate is held against its own package, and not against the whole workspace.
    if let (Some(Side::Published(published)), [folder]) =
        (sides.iter().find(|side| matches!(side, Side::Published(_))), &folders[..])
        && settings.packages.is_empty()
        && Package::find(folder, None)?
            .members()?
            .iter()
            .any(|member| member.name() == Some(published.name()))
    {
        settings.packages.push(published.name().to_owned());
    }
    let folder = folders.into_iter().next().unwrap_or_else(package_around);
    let is_open = settings.packages.is_empty() && !settings.workspace;
    let model = sides.iter().find_map(|side| match side {
        Side::Snapshot(_, api) if is_open => Some(api.clone()),
        _ => None,
    });
    let mut apis = [(); N].map(|()| Api::default());
    for (api, side) in apis.iter_mut().zip(sides) {
        *api = side.read(&settings, &folder, model.as_deref())?;
    }
    Api::check_names(&settings, &apis.each_ref())?;
    Ok(apis)
}

/// The nearest folder with a manifest, within the repository.
fn package_around() -> PathBuf {
    crate::project::nearest_with(&["Cargo.toml"]).unwrap_or_else(|| ".".into())
}

fn unknown(word: &str, error: Error) -> Error {
    let is_file =
        Path::new(word).extension().is_some_and(|extension| extension == "txt" || extension == "json");
    if is_file {
        return Error::new("there is no such snapshot")
            .in_file(word)
            .help("`opsheet api list > FILE` saves one");
    }
    let cause = match error.remedy() {
        Some(_) => {
            format!("`{word}` is no folder, snapshot or CRATE@VERSION, and no commit of this repository")
        }
        None => format!(
            "`{word}` is no folder, snapshot or CRATE@VERSION, and can't be a revision: {}",
            error.cause()
        ),
    };
    error.map_cause(|_| cause)
}
