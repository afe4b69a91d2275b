//! `changes`: one section of release notes, from what differs between two revisions of a project.

mod apis;
mod datasets;

use std::fmt::Write;

use anyhow::{Result, bail};
use opsheet_base::markdown;
use opsheet_base::text::printable;
use opsheet_ops::Matrix;

use crate::datasets::sheet::Sheet;
use crate::project::Project;
use crate::revision::{Past, Revision};
use crate::{Outcome, api, console, ops};

#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  opsheet changes v1.2\n  opsheet changes v1.2 v1.3 --title '1.3.0' >> notes.md"
)]
pub(crate) struct Args {
    /// The git revision of the last release.
    #[arg(value_name = "REV")]
    old: String,
    /// That of the new one [default: the project as it stands].
    #[arg(value_name = "REV")]
    new: Option<String>,
    /// The section's heading [default: it names the revisions].
    #[arg(long)]
    title: Option<String>,
}

/// Lists under their headings. The items are Markdown.
pub(crate) type Lists = Vec<(&'static str, Vec<String>)>;

/// The project at a revision, or as it stands.
struct Moment {
    project: Project,
    past: Option<Past>,
}

/// The operators and datasets that it had then.
struct State {
    /// Each with what tells it from the project's others.
    matrices: Vec<(String, Matrix)>,
    sheets: Vec<Sheet>,
}

pub(crate) fn run(args: &Args) -> Result<Outcome> {
    let project = Project::find_any()?;
    let revision = |word: &String| Revision::find(&project.root, word);
    let (old, new) = (revision(&args.old)?, args.new.as_ref().map(revision).transpose()?);
    let (then, now) = (Moment::new(&project, Some(old))?, Moment::new(&project, new)?);
    let apis = apis::read(&project, &then, &now)?;
    let (old, new) = (then.explain(State::read(&project, &then))?, now.explain(State::read(&project, &now))?);
    if old.is_empty() && new.is_empty() && apis.iter().flatten().all(|api| api.packages.is_empty()) {
        bail!("there is no registry and no Rust library here, so nothing can be compared");
    }
    for [_, api] in &apis {
        api::tell_gaps(api, false, "`expand = true` in an `[[api]]` entry");
    }
    if now.past.is_none() {
        datasets::tell_stale(&new.sheets, &project);
    }
    let mut parts = operators(&old, &new);
    parts.push(("API".to_owned(), apis::lists(&apis)));
    parts.push(("Datasets".to_owned(), datasets::lists(&old.sheets, &new.sheets)));
    let title = args.title.clone().unwrap_or_else(|| match &args.new {
        Some(new) => format!("Changes from {} to {new}", args.old),
        None => format!("Changes since {}", args.old),
    });
    let mut body = String::new();
    for (part, lists) in parts.iter().filter(|(_, lists)| lists.iter().any(|(_, items)| !items.is_empty())) {
        let _ = writeln!(body, "\n### {part}");
        for (heading, items) in lists.iter().filter(|(_, items)| !items.is_empty()) {
            let _ = writeln!(body, "\n#### {heading}\n\n- {}", items.join("\n- "));
        }
    }
    let body = if body.is_empty() { "\nNothing that opsheet follows has changed.\n" } else { &body };
    console::print(&format!("## {}\n{body}", markdown::text(&title)))?;
    Ok(Outcome::Success)
}

impl Moment {
    fn new(present: &Project, revision: Option<Revision>) -> Result<Self> {
        let Some(revision) = revision else {
            return Ok(Self { project: Project::at(present.root.clone())?, past: None });
        };
        let past = revision.check_out()?;
        Ok(Self {
            project: past.explain(Project::at(past.place(&present.root)).map_err(Into::into))?,
            past: Some(past),
        })
    }

    /// Makes an error name the revision, if it is one.
    fn explain<T>(&self, result: Result<T>) -> Result<T> {
        match &self.past {
            Some(past) => past.explain(result),
            None => result,
        }
    }
}

impl State {
    fn read(present: &Project, Moment { project, past }: &Moment) -> Result<Self> {
        let mut state = Self { sheets: Sheet::all(project)?, matrices: Vec::new() };
        for config in &project.matrices {
            state.matrices.push((config.name(), ops::matrix(project, config)?));
        }
        // The operators may be older than their registry, which then reads the source of that time.
        let Some(past) = past.as_ref().filter(|_| project.matrices.is_empty()) else { return Ok(state) };
        for config in &present.matrices {
            let supplied = config.registry_file().map(|file| past.supply(&present.path(file))).transpose();
            match supplied.and_then(|_| ops::matrix(project, config)) {
                Ok(matrix) => state.matrices.push((config.name(), matrix)),
                Err(error) if error.is::<crate::heavy::Needed>() => return Err(error),
                Err(error) => {
                    let said = past
                        .explain::<()>(Err(error))
                        .err()
                        .map(|error| format!("{error:#}"))
                        .unwrap_or_default();
                    console::tell(format_args!(
                        "warning: all operators count as new, since there was no registry and today's doesn't fit {}",
                        printable(said.lines().next().unwrap_or_default())
                    ));
                }
            }
        }
        Ok(state)
    }

    fn is_empty(&self) -> bool {
        self.matrices.is_empty() && self.sheets.is_empty()
    }
}

/// A part for each matrix. A project's only one is the same matrix wherever its registry has moved.
fn operators(old: &State, new: &State) -> Vec<(String, Lists)> {
    let is_only = old.matrices.len() <= 1 && new.matrices.len() <= 1;
    let mut gone: Vec<_> = old.matrices.iter().collect();
    let mut pairs = Vec::new();
    for (name, is) in &new.matrices {
        let was = gone.iter().position(|(other, _)| is_only || other == name).map(|at| &gone.remove(at).1);
        pairs.push((name, was, Some(is)));
    }
    pairs.extend(gone.into_iter().map(|(name, was)| (name, Some(was), None)));
    let title = |name: &str| {
        if is_only { "Operators".to_owned() } else { format!("Operators of {}", markdown::code(name)) }
    };
    pairs
        .into_iter()
        .map(|(name, was, is)| (title(name), ops::diff::Difference::between(was, is).release_lists()))
        .collect()
}
