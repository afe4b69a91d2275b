//! `hook`: the check of what is staged, and the git hook that runs it.

use anyhow::Result;
use clap::Subcommand;
use opsheet_base::Diagnostic;
use opsheet_project::Project;
use opsheet_project::docs::Reference;
use opsheet_project::hook::Hook;

use crate::{Outcome, console, docs};

#[derive(clap::Args)]
#[command(after_help = "Examples:\n  opsheet hook install\n  opsheet hook uninstall")]
pub(crate) struct Args {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Adds the check to git's pre-commit hook. An existing hook keeps running after it.
    #[command(after_help = "Example:\n  opsheet hook install")]
    Install,
    /// Removes the check from git's pre-commit hook, and restores what was there before.
    #[command(after_help = "Example:\n  opsheet hook uninstall")]
    Uninstall,
    /// Runs `docs --check` on the staged files, ignoring unstaged changes.
    #[command(after_help = "Example:\n  opsheet hook run")]
    Run,
}

impl Args {
    pub(crate) fn needs_whole_tool(&self) -> bool {
        matches!(self.command, Command::Run) && Hook::find().is_ok_and(|hook| hook.needs_more_than_rust())
    }
}

pub(crate) fn run(args: &Args, reference: Reference) -> Result<Outcome> {
    let hook = Hook::find()?;
    match args.command {
        Command::Install => {
            hook.install(&Project::require()?)?.iter().for_each(console::report);
            // A first check records what it read. If it passes, a commit that changes none of that needn't start
            // opsheet.
            let _ = hook.check(reference);
        }
        Command::Uninstall => console::report(&hook.uninstall()?),
        Command::Run => return check(&hook, reference),
    }
    Ok(Outcome::Success)
}

fn check(hook: &Hook, reference: Reference) -> Result<Outcome> {
    let Some(plan) = hook.check(reference)? else { return Ok(Outcome::Success) };
    let outcome = docs::check(&plan)?;
    if outcome != Outcome::Success {
        console::report(&Diagnostic::note(
            "this is about what is staged, so `git add` the result. `git commit --no-verify` skips the check",
        ));
    }
    Ok(outcome)
}
