//! `changes`: one section of release notes.

use std::path::Path;

use anyhow::Result;
use clap::ValueEnum;
use opsheet_base::markdown;
use opsheet_base::text::printable;
use opsheet_project::changes::{Notes, Scope};
use opsheet_project::comparison_ends;

use crate::{Outcome, console};

#[derive(clap::Args)]
#[command(after_help = "Examples:
  opsheet changes v1.2
  opsheet changes v1.2 v1.3 --title '1.3.0' >> notes.md
  opsheet changes main...HEAD --only api --package core")]
pub(crate) struct Args {
    /// The git revision of the previous release, or a range `A..B` or `A...B` as in `git diff`.
    #[arg(value_name = "REV")]
    old: String,
    /// The git revision of the new release [default: the work tree].
    #[arg(value_name = "REV")]
    new: Option<String>,
    /// Use this Markdown as the section's heading [default: a heading that names the revisions].
    #[arg(long)]
    title: Option<String>,
    /// Include only these parts, separated by commas.
    #[arg(long, value_enum, value_name = "PART", value_delimiter = ',')]
    only: Vec<Part>,
    /// Include only this package in the API part. Can be repeated.
    #[arg(short, long, value_name = "NAME")]
    package: Vec<String>,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum Part {
    Operators,
    Api,
    Datasets,
}

impl Args {
    pub(crate) fn needs_whole_tool(&self) -> bool {
        self.revisions().is_ok_and(|(old, new)| Notes::need_python(&old, new.as_deref()))
    }

    fn revisions(&self) -> Result<(String, Option<String>)> {
        let (old, new) = comparison_ends(Path::new(&self.old), self.new.as_deref().map(Path::new))?;
        Ok((old.display().to_string(), new.map(|new| new.display().to_string())))
    }

    /// A title may be Markdown, such as the link `[1.3.0]`, but HTML is escaped.
    fn heading(&self) -> String {
        match (&self.title, &self.new) {
            (Some(title), _) => printable(title).replace('<', "&lt;"),
            (None, Some(new)) => markdown::text(&format!("Changes from {} to {new}", self.old)),
            (None, None) if self.old.contains("..") => markdown::text(&format!("Changes in {}", self.old)),
            (None, None) => markdown::text(&format!("Changes since {}", self.old)),
        }
    }
}

pub(crate) fn run(args: &Args) -> Result<Outcome> {
    let includes = |part| args.only.is_empty() || args.only.contains(&part);
    let scope = Scope {
        operators: includes(Part::Operators),
        api: includes(Part::Api),
        datasets: includes(Part::Datasets),
        packages: args.package.clone(),
    };

    let (old, new) = args.revisions()?;
    let notes = Notes::between(&old, new.as_deref(), &scope)?;
    notes.diagnostics.iter().for_each(console::report);
    console::print(&notes.to_markdown(&args.heading()))?;
    Ok(Outcome::Success)
}
