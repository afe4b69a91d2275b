//! Gathering what a project's HTML pages show, and writing them.

mod links;

use std::fs;
use std::path::{Path, PathBuf};

use opsheet_base::diagnostic::Kind;
use opsheet_base::generated::{self, Output, Overwrite, Part};
use opsheet_base::{Diagnostic, Error, Result, atomic, causes, files, paths, text};
use opsheet_bench::history::History;
use opsheet_site::{Datasets, SOURCE_FOLDER, Site, is_page_named, is_site_page};

use crate::Project;
use crate::bench::Benchmarks;
use crate::datasets::Sheet;
use crate::matrices::Runtime;
use crate::word::{Meaning, meanings};
use links::Links;

const DEFAULT_FOLDER: &str = "target/site";

/// What `site` is asked for.
pub struct Request<'r> {
    /// Runtimes to show beside the project's own, instead of those in its settings.
    pub runtimes: &'r [String],
    /// The folder of the pages, instead of the one in its settings.
    pub output: Option<&'r Path>,
    /// Which files there may be replaced.
    pub overwrite: Overwrite,
}

/// What was written.
pub struct Written {
    /// The first page.
    pub index: PathBuf,
    /// How many pages there are.
    pub pages: usize,
}

/// Writes a project's pages, and removes those of an earlier run that it no longer has.
///
/// # Errors
/// When there is nothing to show, an input can't be read, or a page can't be written.
pub fn write(project: &Project, request: &Request<'_>, report: fn(&Diagnostic)) -> Result<Written> {
    let config = &project.config.site;
    let sheets = Sheet::all(project)?;
    let site = Site {
        title: config.title.as_deref().unwrap_or("Overview"),
        runtimes: runtimes(project, request.runtimes, report)?,
        datasets: sheets.iter().map(datasets).collect::<Result<_>>()?,
        history: history(project, report)?,
    };

    if site.is_empty() {
        return Err(Error::new("there is nothing to show: no registry, and no recorded benchmark")
            .help("run `opsheet init`, or name runtimes, as in `opsheet site rten tract-onnx`"));
    }

    let named_folder = match request.output {
        Some(folder) => Some(folder.to_owned()),
        None => config.output.as_ref().map(|folder| project.path(folder)),
    };

    let folder = named_folder.clone().unwrap_or_else(|| project.path(DEFAULT_FOLDER));
    let output =
        |(name, text): (String, String)| Output { path: name.into(), part: Part::Whole(is_site_page), text };
    let outputs = site.render().into_iter().map(output).collect();
    let planned =
        generated::plan(&folder, outputs, request.overwrite).map_err(|error| match error.kind() {
            Kind::Foreign => {
                error.help("name another folder with `--output`, or replace the file with `--force`")
            }
            _ => error,
        })?;
    generated::write(&planned)?;
    remove_outdated(&folder, |name| planned.iter().any(|file| file.name == name))?;

    let ignore_file = folder.join(".gitignore");
    if named_folder.is_none() && !ignore_file.exists() {
        atomic::write(&ignore_file, "*\n")
            .map_err(|error| causes::unwritable(&error).in_file(&ignore_file))?;
    }
    Ok(Written { index: paths::clean(&folder.join("index.html")), pages: planned.len() })
}

/// The project's own matrices, and then the others.
fn runtimes(
    project: &Project,
    arguments: &[String],
    report: fn(&Diagnostic),
) -> Result<Vec<opsheet_site::Runtime>> {
    let mut links = Links::new(project)?;
    let mut read = |runtime: Runtime, is_recipe: bool| -> Result<_> {
        let analysis = runtime.registry.analyse(&runtime.options)?;
        // A registry file is known by its title, and not by its path.
        let title = analysis.matrix.title.trim_start_matches("Operators of ").trim_end_matches(" operators");
        let name = if is_recipe { runtime.name } else { title.to_owned() };
        Ok(opsheet_site::Runtime {
            name,
            is_of_project: false,
            files: links.of(&analysis),
            matrix: analysis.matrix,
        })
    };

    let mut runtimes = Vec::new();
    for runtime in project.runtimes()? {
        runtimes.push(opsheet_site::Runtime { is_of_project: true, ..read(runtime, false)? });
    }

    // Matrices with the same title are named after their registries instead.
    for position in 0..runtimes.len() {
        if runtimes.iter().filter(|other| other.matrix.title == runtimes[position].matrix.title).count() > 1 {
            runtimes[position].name = project.config.ops[position].name();
        }
    }

    let (words, base) = project.compared_runtimes(arguments);
    for word in words {
        let is_recipe =
            meanings(Path::new(word), base, None).any(|meaning| matches!(meaning, Meaning::Recipe { .. }));
        runtimes.push(read(Runtime::named(word, base)?, is_recipe)?);
    }

    links.notes().iter().for_each(report);
    Ok(runtimes)
}

fn datasets(sheet: &Sheet) -> Result<Datasets<'_>> {
    let states = sheet.states()?.into_iter().collect::<Result<_>>()?;
    Ok(Datasets { registry: &sheet.registry, lock: &sheet.lock, states })
}

fn history(project: &Project, report: fn(&Diagnostic)) -> Result<Option<opsheet_site::History>> {
    let benchmarks = Benchmarks::of(project, None)?;
    if History::exists(&benchmarks.results) { benchmarks.history(&[], report).map(Some) } else { Ok(None) }
}

/// Removes the pages of an earlier run that this one doesn't have, and no other file.
fn remove_outdated(folder: &Path, is_current: impl Fn(&str) -> bool) -> Result<()> {
    let mut candidates = files::list(folder).unwrap_or_default();
    if !folder.join(SOURCE_FOLDER).is_symlink() {
        candidates.extend(files::list(&folder.join(SOURCE_FOLDER)).unwrap_or_default());
    }

    for path in candidates {
        let name = paths::relative(&path, folder);
        if paths::has_extension(&path, "html")
            && !is_current(&name)
            && text::read(&path).is_ok_and(|page| is_page_named(&name, &page))
        {
            fs::remove_file(&path).map_err(|error| {
                Error::new(format_args!("can't remove the outdated page: {error}")).in_file(&path)
            })?;
        }
    }
    Ok(())
}
