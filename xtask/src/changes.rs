//! `changes`: one section of release notes, from what differs between two revisions of a project.

mod datasets;

use std::fmt::Write;
use std::path::Path;

use anyhow::{Result, bail};
use opsheet_api::{Api, Change, Difference};
use opsheet_base::markdown;
use opsheet_base::text::printable;
use opsheet_ops::Matrix;

use crate::datasets::sheet::Sheet;
use crate::project::{ApiConfig, MatrixConfig, Project};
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

/// What a project had at one revision.
#[derive(Default)]
struct State {
    /// Each with what tells it from the project's others.
    matrices: Vec<(String, Matrix)>,
    /// One for each of the present project's entries.
    apis: Vec<Api>,
    sheets: Vec<Sheet>,
}

pub(crate) fn run(args: &Args) -> Result<Outcome> {
    let project = Project::find_any()?;
    let revision = |word: &String| Revision::find(&project.root, word);
    let (old, new) = (revision(&args.old)?, args.new.as_ref().map(revision).transpose()?);
    let default = [ApiConfig::whole_workspace()];
    let apis = if project.apis.is_empty() { &default } else { &project.apis[..] };
    let then = |revision: Revision| {
        let past = revision.check_out()?;
        past.explain(State::read(&project, apis, Some(&past)))
    };
    let (old, new) = (then(old)?, new.map_or_else(|| State::read(&project, apis, None), then)?);
    if old.is_empty() && new.is_empty() {
        bail!("there is no registry and no Rust library here, so nothing can be compared");
    }
    new.apis.iter().for_each(|api| api::tell_gaps(api, false));
    let mut parts = operators(&old, &new);
    parts.push(("API".to_owned(), api_lists(&old, &new)));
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

impl State {
    fn read(present: &Project, apis: &[ApiConfig], past: Option<&Past>) -> Result<Self> {
        let place = |path: &Path| past.map_or_else(|| path.to_owned(), |past| past.place(path));
        let mut state = Self::default();
        for config in apis {
            // A revision may lack what an entry names. In the work tree that is a mistake, which would hide changes.
            if past.is_none() && !present.apis.is_empty() {
                state.apis.push(api::configured(present, config)?);
                continue;
            }
            let folder = place(&present.path(&config.path));
            let read =
                opsheet_api::has_library(&folder)?.then(|| opsheet_api::read(&folder, &config.settings()));
            state.apis.push(read.transpose()?.unwrap_or_default());
        }
        let project = Project::at(place(&present.root))?;
        state.sheets = Sheet::all(&project)?;
        for config in &project.matrices {
            state.matrices.push((config.name(), matrix(&project, config)?));
        }
        // The operators may be older than their registry, which then reads the source of that time.
        let Some(past) = past.filter(|_| project.matrices.is_empty()) else { return Ok(state) };
        for config in &present.matrices {
            let supplied = config.registry_file().map(|file| past.supply(&present.path(file))).transpose();
            match supplied.and_then(|_| matrix(&project, config)) {
                Ok(matrix) => state.matrices.push((config.name(), matrix)),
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
        self.matrices.is_empty()
            && self.sheets.is_empty()
            && self.apis.iter().all(|api| api.packages.is_empty())
    }
}

fn matrix(project: &Project, config: &MatrixConfig) -> Result<Matrix> {
    let (registry, options) = project.registry(config)?;
    Ok(ops::readable(registry)?.matrix(&options)?)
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

fn api_lists(old: &State, new: &State) -> Lists {
    let found: Vec<_> = old.apis.iter().zip(&new.apis).map(|(was, is)| Difference::new(was, is)).collect();
    let list = |is_wanted: fn(&Change) -> bool| {
        // Entries for two targets or feature sets share most of their changes.
        let mut seen = std::collections::HashSet::new();
        let changes = found.iter().flat_map(Difference::all).filter(|change| is_wanted(change));
        changes.map(|change| change.to_markdown(false)).filter(|item| seen.insert(item.clone())).collect()
    };
    vec![
        ("Breaking changes", list(|change| change.breaking)),
        ("Deprecated", list(|change| !change.breaking && change.deprecated)),
        ("Added", list(|change| !change.breaking && change.old.is_none())),
        ("Other changes", list(|change| !change.breaking && !change.deprecated && change.old.is_some())),
    ]
}
