//! `hook`: the check of what is staged, and the git hook that runs it.

mod check;
mod script;
mod watched;

use anyhow::Result;
use clap::Subcommand;
use opsheet_base::git::Repository;
use opsheet_base::paths;

use crate::Outcome;
use crate::project::Project;

#[derive(clap::Args)]
#[command(after_help = "Examples:\n  opsheet hook install\n  opsheet hook uninstall")]
pub(crate) struct Args {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Adds the check to git's pre-commit hook, and keeps what that already does.
    #[command(after_help = "Example:\n  opsheet hook install")]
    Install,
    /// Takes the check out of the hook again.
    #[command(alias = "remove", after_help = "Example:\n  opsheet hook uninstall")]
    Uninstall,
    /// Runs `docs --check` on what is staged, if an input or an output is.
    #[command(after_help = "Example:\n  opsheet hook run")]
    Run,
}

/// Where a project is in its repository.
struct Place {
    repository: Repository,
    /// Its root from the top, with `/`. That of the top itself is empty.
    folder: String,
}

pub(crate) fn run(args: &Args) -> Result<Outcome> {
    // The project's files may be in the middle of an edit, so none is read to find it.
    let root = Project::root().unwrap_or_else(|| ".".into());
    let repository =
        Repository::around(&root).map_err(|error| error.help("a hook needs a git repository"))?;
    let place = Place { folder: paths::relative(&paths::real(&root), &repository.top), repository };
    match args.command {
        Command::Install => {
            script::install(&place, &Project::require()?)?;
            // Without the note, the first commit is only slower.
            let _ = watched::note(&place);
        }
        Command::Uninstall => script::uninstall(&place)?,
        Command::Run => return check::run(&place, &root),
    }
    Ok(Outcome::Success)
}

impl Place {
    /// A name in the project, as one from the top.
    fn name(&self, name: &str) -> String {
        if self.folder.is_empty() { name.to_owned() } else { format!("{}/{name}", self.folder) }
    }
}
