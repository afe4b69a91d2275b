//! `site`: the project's tables as HTML pages that need no server and no network.

mod datasets;
mod frame;
mod operators;
mod runtimes;
mod sources;

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use opsheet_base::generated::{self, Output, Part};
use opsheet_base::text::{self, count, printable};
use opsheet_base::{Error, html, paths};
use opsheet_ops::{Matrix, Options, Registry};

use crate::datasets::sheet::Sheet;
use crate::project::Project;
use crate::{Outcome, bench, console, ops};
use frame::{Page, Site};
use sources::Sources;

#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  opsheet site\n  opsheet site rten tract-onnx wonnx@0.5.1 --output public"
)]
pub(crate) struct Args {
    /// Runtimes to show beside the project's own, instead of those that opsheet.toml lists.
    #[arg(value_name = "RECIPE[@VERSION]|FILE")]
    runtimes: Vec<String>,
    /// The folder of the pages [default: target/site].
    #[arg(long, value_name = "DIR")]
    output: Option<PathBuf>,
}

/// A matrix with its page.
struct Runtime {
    name: String,
    page: String,
    matrix: Matrix,
    /// The folder from which its files are named.
    base: PathBuf,
}

pub(crate) fn run(args: &Args) -> Result<Outcome> {
    let root = Project::root().or(Project::find_bench()?.map(|(root, _)| root));
    let project = Project::at(root.unwrap_or_else(|| ".".into()))?;
    let (config, mut sources) = (&project.site, Sources::new(&project)?);
    let (history, runtimes, sheets) = (bench::history()?, runtimes(&project, args)?, Sheet::all(&project)?);
    let mut pages: Vec<_> =
        runtimes.iter().map(|own| operators::page(own, runtimes.len(), &mut sources)).collect();
    pages.extend(runtimes::page(&runtimes));
    pages.extend(datasets::page(&sheets)?);
    pages.extend(history.map(|history| Page {
        file: "benchmarks.html".into(),
        name: "Benchmarks".into(),
        summary: html::text(&history.summary),
        content: history.content,
    }));
    if pages.is_empty() {
        let error = Error::new("there is nothing to show: no registry, and no recorded benchmark");
        bail!(error.help("run `opsheet init`, or name runtimes, as in `opsheet site rten tract-onnx`"));
    }
    let site = Site { title: config.title.as_deref().unwrap_or("Overview"), pages: &pages };
    let files = site.files().into_iter().chain(sources.files(&site));
    let outputs = files.map(|(name, text)| Output {
        path: name.into(),
        part: Part::WholeStartingWith(html::START),
        text,
    });
    let folder = config.output.as_deref().unwrap_or(Path::new("target/site"));
    let folder = args.output.clone().unwrap_or_else(|| project.path(folder));
    let inside = |error: Error| match error.file().map(|file| folder.join(file)) {
        Some(file) => error.in_file(file).help("name another folder with `--output`"),
        None => error,
    };
    let planned = generated::plan(&folder, outputs.collect()).map_err(inside)?;
    let is_report = |old: &String| !old.trim().is_empty() && !frame::is_own(old);
    if let Some(report) = planned.iter().find(|file| file.old.as_ref().is_some_and(is_report)) {
        bail!(inside(
            Error::new("`site` didn't write this page, and would replace it").in_file(&report.name)
        ));
    }
    generated::write(&planned).map_err(inside)?;
    remove_outdated(&folder, |name| planned.iter().any(|file| file.name == name))?;
    let ignored = folder.join(".gitignore");
    if args.output.is_none() && config.output.is_none() && !ignored.exists() {
        generated::replace(&ignored, "*\n")?;
    }
    let first = paths::clean(&folder.join("index.html"));
    console::tell(format_args!(
        "wrote {}; open {}",
        count(planned.len(), "page"),
        printable(&first.to_string_lossy())
    ));
    Ok(Outcome::Success)
}

/// The project's own matrices, and then the others.
fn runtimes(project: &Project, args: &Args) -> Result<Vec<Runtime>> {
    let mut all = Vec::new();
    let mut add = |name: Option<&str>, (registry, options): (Registry, Options)| -> Result<()> {
        let matrix = ops::readable(registry.clone())?.matrix(&options)?;
        let page = if all.is_empty() {
            "operators.html".into()
        } else {
            format!("operators-{}.html", all.len() + 1)
        };
        let name = name
            .unwrap_or(matrix.title.trim_start_matches("Operators of ").trim_end_matches(" operators"))
            .to_owned();
        all.push(Runtime { name, page, matrix, base: registry.base_folder(&options)? });
        Ok(())
    };
    for config in &project.matrices {
        add(None, project.registry(config)?)?;
    }
    for word in if args.runtimes.is_empty() { &project.site.compare[..] } else { &args.runtimes } {
        let file =
            Some(project.path(Path::new(word))).filter(|file| args.runtimes.is_empty() && file.is_file());
        let spec = file.map_or_else(|| word.into(), |file| file.display().to_string());
        // A registry is known by its title, and not by its path.
        add((!Path::new(&spec).is_file()).then_some(word), ops::named(&spec)?)?;
    }
    Ok(all)
}

/// Removes the pages of an earlier run that this one doesn't have, and no other file.
fn remove_outdated(folder: &Path, is_current: impl Fn(&str) -> bool) -> Result<()> {
    let entries = [folder.to_owned(), folder.join(sources::FOLDER)]
        .into_iter()
        .filter(|inner| !inner.is_symlink())
        .flat_map(fs::read_dir);
    for path in entries.flatten().flatten().map(|entry| entry.path()) {
        let name = paths::relative(&path, folder);
        if is_page_name(&name)
            && !is_current(&name)
            && text::read(&path).is_ok_and(|page| frame::is_own(&page))
        {
            fs::remove_file(&path).map_err(|error| {
                Error::new(format_args!("can't remove the outdated page: {error}")).in_file(&path)
            })?;
        }
    }
    Ok(())
}

/// Whether a run could have given a page this name. A copy that someone keeps under another is theirs.
fn is_page_name(name: &str) -> bool {
    let is_number = |text: &str| text.parse::<usize>().is_ok();
    name.strip_suffix(".html").is_some_and(|stem| match (stem.split_once('/'), stem.split_once('-')) {
        (Some((_, copy)), _) => copy.split_once('-').is_some_and(|(number, _)| is_number(number)),
        (None, Some((first, number))) => first == "operators" && is_number(number),
        (None, None) => ["operators", "runtimes", "datasets", "benchmarks"].contains(&stem),
    })
}
