//! `changes`: one section of release notes.

use anyhow::Result;
use opsheet_project::changes::Notes;

use crate::{Outcome, console};

#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  opsheet changes v1.2\n  opsheet changes v1.2 v1.3 --title '1.3.0' >> notes.md"
)]
pub(crate) struct Args {
    /// The git revision of the last release.
    #[arg(value_name = "REV")]
    old: String,
    /// That of the new one [default: the work tree].
    #[arg(value_name = "REV")]
    new: Option<String>,
    /// The section's heading [default: it names the revisions].
    #[arg(long)]
    title: Option<String>,
}

impl Args {
    pub(crate) fn needs_whole_tool(&self) -> bool {
        Notes::need_python(&self.old, self.new.as_deref())
    }
}

pub(crate) fn run(args: &Args) -> Result<Outcome> {
    let notes = Notes::between(&args.old, args.new.as_deref())?;
    notes.diagnostics.iter().for_each(console::report);

    let title = match (&args.title, &args.new) {
        (Some(title), _) => title.clone(),
        (None, Some(new)) => format!("Changes from {} to {new}", args.old),
        (None, None) => format!("Changes since {}", args.old),
    };
    console::print(&notes.to_markdown(&title))?;
    Ok(Outcome::Success)
}
