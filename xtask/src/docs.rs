//! `docs`: writing or checking every generated file of the project.

use anyhow::Result;
use opsheet_base::Diagnostic;
use opsheet_base::diagnostic::{Kind, Severity};
use opsheet_base::text::count;
use opsheet_project::Project;
use opsheet_project::datasets::Sheet;
use opsheet_project::docs::Plan;

use crate::flags::Force;
use crate::{Outcome, console, manual};

#[derive(clap::Args)]
#[command(after_help = "Examples:\n  opsheet docs\n  opsheet docs --check")]
pub(crate) struct Args {
    /// Write nothing; show each stale file's diff, and exit with 1 if there is any.
    #[arg(long, conflicts_with = "force")]
    check: bool,
    #[command(flatten)]
    force: Force,
}

impl Args {
    pub(crate) fn needs_whole_tool(&self) -> bool {
        let Ok(project) = Project::find() else { return false };
        let has_stale_data =
            || Sheet::all(&project).is_ok_and(|sheets| sheets.iter().any(Sheet::needs_measuring));
        project.needs_more_than_rust() || !self.check && has_stale_data()
    }
}

pub(crate) fn run(args: &Args) -> Result<Outcome> {
    // A missing marker should show before hours of measuring.
    let project = Project::require()?;
    let _turn = if args.check { Vec::new() } else { Sheet::take_turn(&project, console::report) };
    let mut plan = Plan::new(project, manual::reference, args.force.overwrite())?;
    if args.check {
        return check(&plan);
    }

    #[cfg(feature = "full")]
    let is_complete = plan.measure(&crate::datasets::OBSERVER)?;
    #[cfg(not(feature = "full"))]
    let is_complete = true;
    let written = plan.write()?;

    let outcome = report(&plan.diagnostics);
    for name in written {
        console::status(format_args!("wrote {name}"));
    }
    Ok(sum_up(&plan, if is_complete { outcome } else { Outcome::Failure }))
}

/// Shows what is stale.
pub(crate) fn check(plan: &Plan) -> Result<Outcome> {
    let outcome = report(&plan.diagnostics);
    let stale = plan.stale();
    let Some((last, others)) = stale.split_last() else { return Ok(sum_up(plan, outcome)) };

    for file in &stale {
        console::print_diff(&file.diff)?;
    }
    for file in others {
        console::report(&file.diagnostic);
    }
    let remedy = format!("Run `{}` to update {}.", plan.project.command, count(stale.len(), "file"));
    console::report(&last.diagnostic.clone().help(remedy));
    Ok(outcome.max(Outcome::Finding))
}

/// Prints some diagnostics, and returns how the worst of them ends a command.
fn report(diagnostics: &[Diagnostic]) -> Outcome {
    let mut outcome = Outcome::Success;
    for diagnostic in diagnostics {
        console::report(diagnostic);
        if diagnostic.severity() == Severity::Error {
            outcome = outcome.max(if diagnostic.kind() == Kind::Stale {
                Outcome::Finding
            } else {
                Outcome::Failure
            });
        }
    }
    outcome
}

fn sum_up(plan: &Plan, outcome: Outcome) -> Outcome {
    if outcome == Outcome::Success {
        console::status(format_args!("{}; {} up to date", plan.summary(), count(plan.files.len(), "file")));
    } else {
        console::status(format_args!("{}; some figures are stale", plan.summary()));
    }
    outcome
}
