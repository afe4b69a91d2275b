//! `docs`: writing or checking every generated file of the project.

use anyhow::Result;
use opsheet_base::Diagnostic;
use opsheet_base::diagnostic::{Kind, Severity};
use opsheet_base::text::count;
use opsheet_project::Project;
use opsheet_project::datasets::Sheet;
use opsheet_project::docs::{Plan, Reference};

use crate::flags::Force;
use crate::{Outcome, console};

#[derive(clap::Args)]
#[command(after_help = "Examples:\n  opsheet docs\n  opsheet docs --check")]
pub(crate) struct Args {
    /// Don't write anything. Print a diff for each stale file, and exit with 1 if there is one.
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

pub(crate) fn run(args: &Args, reference: Reference) -> Result<Outcome> {
    let project = Project::require()?;
    let _locks = if args.check { Vec::new() } else { Sheet::lock_registries(&project, console::report) };

    // Planning comes first, so that a missing marker is reported before hours of measuring.
    let mut plan = Plan::new(project, reference, args.force.overwrite())?;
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
    Ok(print_summary(&plan, if is_complete { outcome } else { Outcome::Failure }))
}

/// Shows what is stale.
pub(crate) fn check(plan: &Plan) -> Result<Outcome> {
    let outcome = report(&plan.diagnostics);
    let stale = plan.stale();
    let Some((last, others)) = stale.split_last() else { return Ok(print_summary(plan, outcome)) };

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

/// Prints diagnostics, and returns the outcome that the worst of them implies.
fn report(diagnostics: &[Diagnostic]) -> Outcome {
    let mut outcome = Outcome::Success;
    for diagnostic in diagnostics {
        console::report(diagnostic);
        if diagnostic.severity() == Severity::Error {
            let is_stale = diagnostic.kind() == Kind::Stale;
            outcome = outcome.max(if is_stale { Outcome::Finding } else { Outcome::Failure });
        }
    }
    outcome
}

fn print_summary(plan: &Plan, outcome: Outcome) -> Outcome {
    if outcome == Outcome::Success {
        console::status(format_args!("{}; {} up to date", plan.summary(), count(plan.files.len(), "file")));
    } else {
        console::status(format_args!("{}; some figures are stale", plan.summary()));
    }
    outcome
}
