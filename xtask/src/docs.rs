//! `docs`: writing or checking every generated file of the project.

use std::path::Path;
use std::time::Duration;

use anyhow::Result;
use opsheet_base::Error;
use opsheet_base::generated::{self, Output, Part, Planned};
use opsheet_base::markdown::NOTICE;
use opsheet_base::text::{count, normalize, printable};
use opsheet_ops::Matrix;
use similar::{DiffTag, TextDiff};

use crate::datasets::sheet::{Check, Sheet};
use crate::project::{OutputConfig, Project};
use crate::{Outcome, annotations, api, console, manual, ops};

#[derive(clap::Args)]
#[command(after_help = "Examples:\n  opsheet docs\n  opsheet docs --check")]
pub(crate) struct Args {
    /// Write nothing; show each stale file's diff, and exit with 1 if there is any.
    #[arg(long)]
    check: bool,
}

/// What a project's generated files should hold, and how its figures stand.
pub(crate) struct Plan {
    files: Vec<Planned>,
    /// All but those of the datasets, which measuring changes.
    outputs: Vec<Output>,
    sheets: Vec<Sheet>,
    checks: Vec<Check>,
    /// How much each registry has, in words.
    counts: Vec<String>,
}

pub(crate) fn run(args: &Args) -> Result<Outcome> {
    let result = || {
        let project = Project::require()?;
        // A missing marker should show before hours of measuring.
        let plan = Plan::new(&project)?;
        if args.check { plan.check(&project, &project.root) } else { plan.write(&project) }
    };
    result().inspect_err(|error| {
        if let Some((error, file)) =
            error.downcast_ref::<Error>().and_then(|error| Some((error, error.file()?)))
        {
            let _ = annotations::error(file, error.line(), "opsheet", &error.to_string());
        }
    })
}

impl Plan {
    pub(crate) fn new(project: &Project) -> Result<Self> {
        let sheets = Sheet::all(project)?;
        let (mut outputs, mut counts) = (Vec::new(), Vec::new());
        for config in &project.matrices {
            let matrix = ops::matrix(project, config)?;
            ops::warn_of_unknown_names(&matrix);
            counts.push(count(matrix.operators.len(), "operator"));
            for output in config.outputs() {
                outputs.push(matrix_output(&matrix, output, &project.command)?);
            }
        }
        for config in &project.apis {
            let (output, items) = api::kept(project, config)?;
            outputs.push(output);
            counts.push(count(items, "public item"));
        }
        if let Some(path) = project.reference.clone() {
            let text = manual::reference(&project.command);
            outputs.push(Output { path, part: Part::WholeStartingWith(NOTICE), text });
        }
        counts.extend(sheets.iter().map(|sheet| count(sheet.registry.datasets.len(), "dataset")));
        let mut plan = Self { files: Vec::new(), outputs, sheets, checks: Vec::new(), counts };
        plan.add_datasets(project)?;
        Ok(plan)
    }

    fn add_datasets(&mut self, project: &Project) -> Result<()> {
        self.checks = self.sheets.iter().map(|sheet| sheet.check(project)).collect::<Result<_>>()?;
        let mut all = self.outputs.clone();
        for sheet in &self.sheets {
            all.extend(sheet.outputs(project)?);
        }
        self.files = generated::plan(&project.root, all)?;
        Ok(())
    }

    /// Shows what is stale. Annotations name the files from `root`, since the project may be a temporary copy.
    pub(crate) fn check(&self, project: &Project, root: &Path) -> Result<Outcome> {
        let mut outcome = Outcome::Success;
        for (check, config) in self.checks.iter().zip(&project.datasets) {
            outcome = outcome.max(check.tell());
            for fault in check.faults() {
                annotations::error(&root.join(config.registry()), None, "Stale figure", fault)?;
            }
        }
        let stale: Vec<_> = self.files.iter().filter(|file| file.is_stale()).collect();
        if stale.is_empty() {
            return Ok(self.sum_up(outcome));
        }
        let command = printable(&project.command);
        for file in &stale {
            let (diff, line) = diff(file);
            console::print(&annotations::inert(diff))?;
            let message =
                format!("This file differs from what the source gives. Run `{command}`, and commit it.");
            annotations::error(&root.join(&file.name), line, "Stale generated file", &message)?;
        }
        for file in &stale {
            console::tell(format_args!("stale: {}", printable(&file.name)));
        }
        console::tell(format_args!("Run `{command}` to update {}.", count(stale.len(), "file")));
        Ok(outcome.max(Outcome::Finding))
    }

    fn write(mut self, project: &Project) -> Result<Outcome> {
        let measured = self.measure(project)?;
        let outcome = self.checks.iter().map(Check::tell).fold(measured, Outcome::max);
        generated::write(&self.files)?;
        for file in self.files.iter().filter(|file| file.is_stale()) {
            console::tell(format_args!("wrote {}", printable(&file.name)));
        }
        Ok(self.sum_up(outcome))
    }

    /// Measures the local datasets that are stale.
    fn measure(&mut self, project: &Project) -> Result<Outcome> {
        let mut outcome = Outcome::Success;
        if self.checks.iter().any(|check| check.has_local_work) {
            for (sheet, _) in
                self.sheets.iter_mut().zip(&self.checks).filter(|(_, check)| check.has_local_work)
            {
                outcome = outcome.max(crate::datasets::measure_local(sheet)?);
            }
            self.add_datasets(project)?;
        }
        Ok(outcome)
    }

    fn sum_up(&self, outcome: Outcome) -> Outcome {
        let result = if outcome == Outcome::Success {
            format!("{} up to date", count(self.files.len(), "file"))
        } else {
            "some figures are stale".to_owned()
        };
        console::tell(format_args!("{}; {result}", self.counts.join(", ")));
        outcome
    }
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

/// A unified diff from what the file holds to what it should, and the first line that differs.
fn diff(file: &Planned) -> (String, Option<usize>) {
    let (old, new) = (normalize(file.old.as_deref().unwrap_or_default()), normalize(&file.new));
    // Past the time limit the diff is still right, only longer.
    let lines = TextDiff::configure().timeout(Duration::from_secs(2)).diff_lines(&*old, &*new);
    let before = if file.old.is_some() { format!("a/{}", file.name) } else { "/dev/null".into() };
    let unified =
        lines.unified_diff().context_radius(2).header(&before, &format!("b/{}", file.name)).to_string();
    let first = lines.ops().iter().find(|step| step.tag() != DiffTag::Equal);
    let line = first.map(|step| (step.old_range().start + 1).min(old.lines().count().max(1)));
    (unified.lines().map(console::diff_line).collect(), line)
}
