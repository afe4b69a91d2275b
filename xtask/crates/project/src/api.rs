//! Reading the APIs that the command line names, and those that a project keeps snapshots of.

pub(crate) mod compare;

use std::collections::BTreeSet;
use std::panic::resume_unwind;
use std::path::{Path, PathBuf};
use std::thread;

use opsheet_api::{Api, Difference, Gap, Settings, python};
use opsheet_base::{Diagnostic, Error, Result, files, paths};
use opsheet_source::cargo::{Package, Published};

use crate::config::ApiConfig;
use crate::project::{nearest_with, package_around};
use crate::word::{self, Meaning, meanings};
use crate::{Project, Revision};

/// Several APIs that were read with the same settings.
pub struct Apis<const N: usize> {
    /// The APIs, in the order of the arguments that named them.
    pub apis: [Api; N],
    /// Warnings, such as for a snapshot that was made with other settings.
    pub warnings: Vec<Diagnostic>,
    origins: Vec<Origin>,
}

impl Apis<2> {
    /// Compares the two APIs. Changes are marked as accepted if their paths are in `accepted` or in the project's
    /// settings.
    ///
    /// # Errors
    /// When a revision or the project's settings can't be read.
    pub fn compare(&mut self, accepted: &[String]) -> Result<Difference> {
        let revisions = [self.origins[0].revision(), self.origins[1].revision()];
        let mut difference = compare::compare_fully(&mut self.apis, revisions, &mut self.warnings)?;

        let given = accepted;
        let mut accepted = given.to_vec();
        if let Some(root) = Project::root() {
            for config in &*Project::at(root)?.config.api {
                accepted.extend(config.accept.iter().cloned());
            }
        }

        // An entry of the settings may be about a crate that isn't compared.
        let is_compared = |path: &str| {
            self.apis.iter().flat_map(|api| &api.items).any(|item| opsheet_api::package_of(path) == item.path)
        };

        for path in difference.accept(&accepted) {
            let is_whole_path = path.contains([':', '.']);
            if is_whole_path && !is_compared(path) && !given.iter().any(|word| word == path) {
                continue;
            }

            let warning =
                Diagnostic::warning(format_args!("`{path}` is accepted, but has no breaking change"));
            self.warnings.push(warning.help("write the item's whole path as the report does, or remove it before it lets a later change through"));
        }
        Ok(difference)
    }
}

/// Whether reading the APIs that these arguments name needs Python's parser.
pub fn need_python(words: &[Option<&Path>]) -> bool {
    let is_snapshot = |word: &Path| word.is_file() && Api::open(word).is_ok_and(|api| api.settings.python);
    python::is_project(&compared_folder(words)) || words.iter().flatten().any(|word| is_snapshot(word))
}

/// The folder to read at a revision: one that another argument names, or else the package around the current folder.
fn compared_folder(words: &[Option<&Path>]) -> PathBuf {
    let is_named = |word: &&&Path| {
        word.join("Cargo.toml").exists() || word.ends_with("Cargo.toml") || python::is_project(word)
    };
    match words.iter().flatten().find(is_named) {
        Some(manifest) if manifest.is_file() => paths::folder(manifest).to_owned(),
        Some(folder) => paths::clean(folder),
        None => nearest_package(),
    }
}

/// The nearest Cargo package or Python project, or else the current folder.
pub(crate) fn nearest_package() -> PathBuf {
    match nearest_with(&["Cargo.toml", "pyproject.toml", "setup.py"]) {
        Some(folder) if python::is_project(&folder) => folder,
        _ => package_around(),
    }
}

/// Where one API comes from.
enum Origin {
    Folder(PathBuf),
    Snapshot(PathBuf, Box<Api>),
    Published(Published),
    Revision(Revision),
}

/// Reads the API that each word names: a folder, a snapshot, `CRATE@VERSION` or a revision. `None` means the package
/// around the current folder. If one is a snapshot, its settings are the defaults for all.
///
/// # Errors
/// When a word names nothing, an API can't be read, or the settings name what none of them has.
pub fn read<const N: usize>(words: [Option<&Path>; N], flags: Settings) -> Result<Apis<N>> {
    let folder = compared_folder(&words);
    let origins = words.iter().map(|word| Origin::of(*word, &folder)).collect::<Result<Vec<_>>>()?;

    let snapshots = origins.iter().filter_map(|origin| match origin {
        Origin::Snapshot(_, api) => Some(&**api),
        _ => None,
    });

    let mut settings = snapshots.clone().map(|api| &api.settings).fold(flags, Settings::or);
    // `NAME@VERSION` is a crate, unless it is compared with a Python project.
    let has_local_side =
        origins.iter().any(|origin| matches!(origin, Origin::Folder(_) | Origin::Revision(_)));
    settings.python |= has_local_side && python::is_project(&folder);
    if settings.packages.is_empty() && !settings.python {
        settings.packages.extend(published_member(&origins)?);
    }

    let names_packages = !settings.packages.is_empty() || settings.workspace;
    let snapshot = if names_packages || settings.python { None } else { snapshots.clone().next() };

    let mut apis = [(); N].map(|()| Api::default());
    let mut warnings = Vec::new();
    thread::scope(|scope| -> Result<()> {
        // A Python package is read by a single thread, so the two packages are read in parallel.
        let mut last = match origins.last() {
            Some(Origin::Folder(folder)) if settings.python => {
                Some(scope.spawn(|| opsheet_api::read(folder, &settings)))
            }
            _ => None,
        };
        for (position, origin) in origins.iter().enumerate() {
            apis[position] = match last.take_if(|_| position + 1 == N) {
                Some(reading) => reading.join().unwrap_or_else(|panic| resume_unwind(panic))?,
                None => origin.read(&settings, &folder, snapshot, &mut warnings)?,
            };
        }
        Ok(())
    })?;

    if apis.iter().any(|api| api.settings.python != apis[0].settings.python) {
        return Err(Error::new("a Rust API can't be compared with a Python one"));
    }
    Api::check_names(&settings, &apis.each_ref())?;
    Ok(Apis { apis, warnings, origins })
}

/// A published crate is compared with its own package, and not with the whole workspace.
fn published_member(origins: &[Origin]) -> Result<Option<String>> {
    let ([Origin::Published(published), Origin::Folder(folder)]
    | [Origin::Folder(folder), Origin::Published(published)]) = origins
    else {
        return Ok(None);
    };
    let members = Package::find(folder, None)?.members()?;
    let is_member = members.iter().any(|member| member.name() == Some(published.name()));
    Ok(if is_member { Some(published.name().to_owned()) } else { None })
}

impl Origin {
    fn revision(&self) -> Option<&Revision> {
        if let Self::Revision(revision) = self { Some(revision) } else { None }
    }

    fn of(word: Option<&Path>, repository: &Path) -> Result<Self> {
        let Some(word) = word else { return Ok(Self::Folder(nearest_package())) };
        for meaning in meanings(word, Path::new("."), Some(repository)) {
            return Ok(match meaning {
                Meaning::File(file) if file.ends_with("Cargo.toml") => {
                    Self::Folder(paths::folder(&file).to_owned())
                }
                Meaning::File(file) => Self::Snapshot(file.clone(), Box::new(Api::open(&file)?)),
                Meaning::Folder(folder) => Self::Folder(folder),
                Meaning::Published(published) => Self::Published(published),
                Meaning::Revision(revision) => Self::Revision(revision),
                Meaning::Recipe { .. } | Meaning::Version(_) => continue,
            });
        }

        if paths::has_extension(word, "txt") || paths::has_extension(word, "json") {
            return Err(Error::new("there is no such snapshot")
                .in_file(word)
                .help("`opsheet api list > FILE` saves one"));
        }
        Err(word::unknown(word, "folder, snapshot or CRATE@VERSION", repository))
    }

    /// Reads the API. A revision is read at `folder`. With a `snapshot`, only those crates of a workspace are read
    /// that the snapshot has.
    fn read(
        &self,
        settings: &Settings,
        folder: &Path,
        snapshot: Option<&Api>,
        warnings: &mut Vec<Diagnostic>,
    ) -> Result<Api> {
        let read = |folder: &Path| match snapshot {
            Some(snapshot) => opsheet_api::read(
                folder,
                &Settings { packages: snapshot.packages_in(folder)?, ..settings.clone() },
            ),
            None => opsheet_api::read(folder, settings),
        };

        match self {
            Self::Folder(folder) => read(folder),
            #[cfg(feature = "full")]
            Self::Published(published) if settings.python => {
                opsheet_api::read(&opsheet_source::python::fetch(&published.to_string())?, settings)
            }
            Self::Published(published) => {
                let source = published
                    .fetch()
                    .map_err(|error| error.help("check the name, the version and the network"))?;
                opsheet_api::read(&source, settings)
            }
            Self::Snapshot(path, api) => {
                let requested = Settings { modules: api.settings.modules.clone(), ..settings.clone() };
                if requested != api.settings && !api.settings.python || !api.covers(&settings.modules) {
                    warnings.push(Diagnostic::warning(format_args!(
                        "{} was listed with other packages, modules, features or flags than are asked for, and may differ \
                         for that alone",
                        path.display()
                    )));
                }
                let mut api = (**api).clone();
                api.settings.modules.clone_from(&settings.modules);
                Ok(api)
            }
            Self::Revision(revision) => {
                let package = Package::find(folder, None).ok();
                let name = package.as_ref().and_then(Package::name);
                let present = files::real(folder);
                revision.read(|| read(&former_folder(&present, name, revision)))
            }
        }
    }
}

/// The folder that a package had at a revision. It may have moved since.
fn former_folder(present: &Path, name: Option<&str>, revision: &Revision) -> PathBuf {
    if let Some(name) = name {
        for ancestor in present.ancestors().take_while(|ancestor| revision.contains(ancestor)) {
            if let Some(folder) = opsheet_api::find_library(ancestor, name) {
                return paths::shown(&folder);
            }
        }
    }
    paths::shown(present)
}

/// Reads the API of an `[[api]]` entry, and checks that the packages and modules that it names exist.
pub(crate) fn configured(project: &Project, config: &ApiConfig) -> Result<Api> {
    let settings = config.settings();
    let api = opsheet_api::read(&project.path(&config.path), &settings)?;
    Api::check_names(&settings, &[&api]).map_err(|error| error.in_file(project.config_file()))?;
    Ok(api)
}

/// How much to say of what a listing may lack.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Detail {
    /// One note with all causes.
    Causes,
    /// A note for each cause, with its first place.
    Places,
}

/// Notes on what may be missing from a listing. `expand_option` is the flag or key that turns expansion on.
pub fn gaps(api: &Api, detail: Detail, expand_option: &str) -> Vec<Diagnostic> {
    let mut notes = Vec::new();
    if !api.unpublished.is_empty() {
        let names = api.unpublished.join(", ");
        notes.push(Diagnostic::note(format_args!(
            "left out since they aren't published, unless named with `--package`: {names}"
        )));
    }

    if api.gaps.is_empty() {
        return notes;
    }

    let remedy = format!("{expand_option} reads the compiler's expansion");
    if detail == Detail::Causes {
        let causes: BTreeSet<_> = api.gaps.iter().map(|gap| gap.cause.as_str()).collect();
        notes.push(Diagnostic::note(format_args!(
            "{} may hide names; {remedy}",
            Vec::from_iter(causes).join(", ")
        )));
        return notes;
    }

    notes.push(Diagnostic::note(format_args!("these may hide names; {remedy}")));
    for Gap { cause, file, line, count } in &api.gaps {
        let place = match line {
            Some(line) => format!("at {file}:{line}"),
            None => format!("which {file} may set"),
        };
        let more = if *count > 1 { format!(" and {} more", count - 1) } else { String::new() };
        notes.push(Diagnostic::progress(format_args!("  {cause} {place}{more}")));
    }
    notes
}
