//! Finding the Python packages in a project, a wheel or their own folder.

use std::path::Path;

use opsheet_base::{Error, Result, files, text};

use crate::{Api, Settings};

const INIT: &str = "__init__.py";
/// The folders beside a project's package that aren't installed, though they may have an `__init__.py`.
const NOT_INSTALLED: [&str; 9] =
    ["benchmarks", "build", "doc", "docs", "examples", "scripts", "test", "tests", "tools"];

/// Whether a folder is a Python package or project, and not a Rust one.
pub fn is_project(folder: &Path) -> bool {
    let has = |names: &[&str]| names.iter().any(|name| files::exists(&folder.join(name)));
    !has(&["Cargo.toml", "src/lib.rs"]) && has(&[INIT, "pyproject.toml", "setup.py", "setup.cfg"])
}

/// Whether [`read`](crate::read()) would find a Python package in a folder.
pub fn has_package(folder: &Path, settings: &Settings) -> bool {
    packages_in(folder, &settings.packages).is_ok_and(|packages| !packages.is_empty())
}

/// Reads the packages in a folder. One that `settings` name and it lacks is passed over.
pub(crate) fn read(folder: &Path, settings: &Settings) -> Result<Api> {
    let Settings { packages, modules, show_all, .. } = settings.clone();
    let settings = Settings { packages, modules, show_all, python: true, ..Settings::default() };
    let mut api = Api { packages: packages_in(folder, &settings.packages)?, settings, ..Api::default() };
    if api.packages.is_empty() && api.settings.packages.is_empty() {
        let help = "name a folder with `__init__.py`, or the package or module with `--package`";
        return Err(Error::new("there is no Python package here").in_file(folder).help(help));
    }

    let mut chosen = api.packages.clone();
    chosen.retain(|name| api.settings.packages.is_empty() || api.settings.packages.contains(name));
    for package in chosen {
        add_package(&mut api, folder, &package)?;
    }
    api.sort();
    Ok(api)
}

/// The packages and top-level modules in a folder. A package that is `named` may lack an `__init__.py`.
fn packages_in(folder: &Path, named: &[String]) -> Result<Vec<String>> {
    let name = |path: &Path| path.file_name().unwrap_or_default().to_string_lossy().into_owned();
    if !files::is_folder(folder) {
        return Err(Error::new("there is no such folder").in_file(folder));
    }

    if files::exists(&folder.join(INIT)) {
        let real = files::real(folder);
        let mut parts: Vec<_> =
            real.ancestors().take_while(|above| files::exists(&above.join(INIT))).map(name).collect();
        parts.reverse();
        return Ok(vec![parts.join(".")]);
    }

    let mut packages = Vec::new();
    let declared = declared_modules(folder);
    for root in [folder.to_owned(), folder.join("src"), folder.join("python")] {
        let is_there = |name: &&String| {
            let path = root.join(name.replace('.', "/"));
            files::is_folder(&path)
                || ["py", "pyi"].iter().any(|ending| files::is_file(&path.with_extension(ending)))
        };
        packages.extend(named.iter().filter(is_there).cloned());

        let entries = files::list(&root).unwrap_or_default();
        let is_all_installed =
            root.ends_with("src") || entries.iter().any(|entry| name(entry).ends_with(".dist-info"));
        for entry in &entries {
            let name = name(entry);
            if name.starts_with(['_', '.']) || NOT_INSTALLED.contains(&&*name) {
                continue;
            }
            match name.strip_suffix(".py").or(name.strip_suffix(".pyi")) {
                Some(module) if is_all_installed || declared.iter().any(|name| name == module) => {
                    packages.push(module.to_owned());
                }
                None if [INIT, "__init__.pyi"].iter().any(|file| files::exists(&entry.join(file))) => {
                    packages.push(name);
                }
                _ => {}
            }
        }
    }

    packages.sort();
    packages.dedup();
    Ok(packages)
}

/// The words of a project's `py_modules`, which names the lone modules that it installs.
fn declared_modules(folder: &Path) -> Vec<String> {
    let mut words = Vec::new();
    for file in ["pyproject.toml", "setup.py", "setup.cfg"] {
        let text =
            text::read_source(&folder.join(file)).unwrap_or_default().replace("py-modules", "py_modules");
        let Some((_, value)) = text.split_once("py_modules") else { continue };
        let list = value.split([']', ')']).next().unwrap_or_default();
        words.extend(list.split(|c: char| !c.is_alphanumeric() && c != '_').map(str::to_owned));
    }
    words
}

#[cfg(feature = "python")]
fn add_package(api: &mut Api, folder: &Path, package: &str) -> Result<()> {
    use opsheet_source::python::{self, Input};

    let mut input = Input::find(folder, Some(package), Vec::new())?;
    input.is_interface = true;
    let listed = python::read(input, |tree| super::listing::list(tree, package, &api.settings))?;
    let stated = python::release(folder).and_then(|release| Some(release.rsplit_once(' ')?.1.to_owned()));
    if let Some(version) = stated.or(listed.version) {
        api.versions.insert(package.to_owned(), version);
    }
    api.items.extend(listed.items);
    Ok(())
}

#[cfg(not(feature = "python"))]
fn add_package(_: &mut Api, folder: &Path, _: &str) -> Result<()> {
    Err(Error::new("this build of opsheet has no parser for Python").in_file(folder))
}
