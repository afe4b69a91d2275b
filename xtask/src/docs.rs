//! `docs`: writing or checking every generated file of the project.

use std::fmt::Write;
use std::time::Duration;

use anyhow::Result;
use opsheet_base::Error;
use opsheet_base::generated::{self, Output, Part, Planned};
use opsheet_base::text::{count, normalize, printable};
use opsheet_ops::Matrix;
use similar::TextDiff;

use crate::datasets::sheet::Sheet;
use crate::project::{OutputConfig, Project};
use crate::{Outcome, api, console, ops};

#[derive(clap::Args)]
#[command(after_help = "Examples:\n  opsheet docs\n  opsheet docs --check")]
pub(crate) struct Args {
    /// Write nothing; show each stale file's diff, and exit with 1 if there is any.
    #[arg(long)]
    check: bool,
}

#[cfg_attr(not(feature = "full"), expect(unused_mut, reason = "only measuring changes the figures"))]
pub(crate) fn run(args: &Args) -> Result<Outcome> {
    let project = Project::find()?.ok_or_else(Project::missing)?;
    let mut sheets = Sheet::all(&project)?;
    let (mut outputs, mut counts) = (Vec::new(), Vec::new());
    for config in &project.matrices {
        let (registry, options) = project.registry(config)?;
        let matrix = ops::readable(registry)?.matrix(&options)?;
        ops::warn_of_unknown_names(&matrix);
        counts.push(count(matrix.operators.len(), "operator"));
        for output in config.outputs() {
            outputs.push(matrix_output(&matrix, output, &project.command)?);
        }
    }
    for config in &project.apis {
        let (output, items) = api::kept(&project, config)?;
        outputs.push(output);
        counts.push(count(items, "public item"));
    }
    let mut checks = Vec::new();
    for sheet in &sheets {
        counts.push(count(sheet.registry.datasets.len(), "dataset"));
        checks.push(sheet.check(&project)?);
    }
    let plan = |sheets: &[Sheet]| -> Result<_> {
        let mut all = outputs.clone();
        for sheet in sheets {
            all.extend(sheet.outputs(&project)?);
        }
        Ok(generated::plan(&project.root, all)?)
    };
    // A missing marker should show before hours of measuring.
    let (mut files, mut outcome) = (plan(&sheets)?, Outcome::Success);
    if !args.check && checks.iter().any(|check| check.has_local_work) {
        #[cfg(not(feature = "full"))]
        return crate::heavy::delegate("Measuring the datasets that changed");
        #[cfg(feature = "full")]
        {
            use crate::datasets::update::{Scope, refresh};
            for (sheet, check) in sheets.iter_mut().zip(&mut checks).filter(|(_, check)| check.has_local_work)
            {
                outcome = outcome.max(refresh(sheet, &Scope::default(), |_| Ok(()))?);
                *check = sheet.check(&project)?;
            }
            files = plan(&sheets)?;
        }
    }
    for check in &checks {
        outcome = outcome.max(check.tell());
    }
    let stale: Vec<_> = files.iter().filter(|file| file.is_stale()).collect();
    if args.check && !stale.is_empty() {
        console::print(&stale.iter().map(|file| diff(file)).collect::<String>())?;
        for file in &stale {
            console::tell(format_args!("stale: {}", printable(&file.name)));
        }
        console::tell(format_args!(
            "Run `{}` to update {}.",
            printable(&project.command),
            count(stale.len(), "file")
        ));
        return Ok(outcome.max(Outcome::Finding));
    }
    generated::write(&files)?;
    for file in &stale {
        console::tell(format_args!("wrote {}", printable(&file.name)));
    }
    let result = if outcome == Outcome::Success {
        format!("{} up to date", count(files.len(), "file"))
    } else {
        "some figures are stale".to_owned()
    };
    console::tell(format_args!("{}; {result}", counts.join(", ")));
    Ok(outcome)
}

fn matrix_output(matrix: &Matrix, config: OutputConfig, command: &str) -> Result<Output> {
    let (part, text) = match config.markdown_part() {
        Some(part @ Part::Marked(_)) => {
            (part, matrix.to_markdown_part(command, config.heading_level.unwrap_or(3).into()))
        }
        Some(whole) => (whole, matrix.to_markdown(command)),
        None if config.has_extension("csv") && config.marker.is_none() => {
            (Part::WholeStartingWith(ops::csv::START), ops::csv::render(matrix)?)
        }
        None => {
            return Err(Error::new("an output is a `.md` file, or a `.csv` file without a marker")
                .in_file(config.path)
                .into());
        }
    };
    Ok(Output { path: config.path, part, text })
}

/// A unified diff from what the file holds to what it should.
fn diff(file: &Planned) -> String {
    let (old, new) = (normalize(file.old.as_deref().unwrap_or_default()), normalize(&file.new));
    // Past the time limit the diff is still right, only longer.
    let lines = TextDiff::configure().timeout(Duration::from_secs(2)).diff_lines(&*old, &*new);
    let before = if file.old.is_some() { format!("a/{}", file.name) } else { "/dev/null".into() };
    let unified =
        lines.unified_diff().context_radius(2).header(&before, &format!("b/{}", file.name)).to_string();
    unified.lines().fold(String::new(), |mut shown, line| {
        let _ = writeln!(shown, "{}", printable(line));
        shown
    })
}
