//! `bench compare`, `report` and `export`: the commands that read measurements.

use std::path::Path;

use anyhow::{Result, bail};
use opsheet_base::generated::{Destination, Recognizer};
use opsheet_base::{Diagnostic, Error, paths};
use opsheet_bench::compare::{Comparison, Threshold, UnmetBudget};
use opsheet_bench::export;
use opsheet_bench::samples::Samples;
use opsheet_project::Project;
use opsheet_project::bench::Benchmarks;

use super::{CompareArgs, ExportArgs, ExportFormat, ResultsArgs, ThresholdArgs, VerdictArgs};
use crate::flags::{Force, TextMarkdownOrJson};
use crate::{Outcome, console};

pub(super) fn compare(args: &CompareArgs) -> Result<Outcome> {
    let benchmarks = args.results.benchmarks()?;
    // A bad flag is reported before any run is read.
    args.verdict.thresholds.get()?;
    let samples = benchmarks.named(&[&args.old, &args.new], console::report)?;
    let unchecked = benchmarks.unchecked_budgets(&samples[1]);
    let comparison =
        print_comparison(&samples[0], &samples[1], benchmarks.thresholds(), unchecked, &args.verdict)?;

    if comparison.is_finding() {
        return Ok(Outcome::Finding);
    }
    if comparison.judged == 0 && !comparison.unjudged.is_empty() {
        bail!(Error::new("no metric has enough runs to be judged").help("measure both at least three times"));
    }
    Ok(Outcome::Success)
}

/// Compares two sets of runs, and prints the result. The command line's thresholds override the project's.
pub(super) fn print_comparison(
    old: &Samples,
    new: &Samples,
    thresholds: &[Threshold],
    unchecked_budgets: Vec<UnmetBudget>,
    args: &VerdictArgs,
) -> Result<Comparison> {
    let flag_thresholds = args.thresholds.get()?;
    let mut comparison = opsheet_bench::compare::compare(old, new, &[thresholds, &flag_thresholds].concat());
    comparison.over_budget.extend(unchecked_budgets);
    for threshold in &flag_thresholds {
        if !threshold.matches_any(old) && !threshold.matches_any(new) {
            comparison.warnings.push(matches_nothing(threshold));
        }
    }

    let metrics =
        comparison.judged + comparison.unjudged.len() + comparison.appeared.len() + comparison.vanished.len();
    if metrics == 0 && !args.thresholds.only.is_empty() && comparison.failed.is_empty() {
        bail!(
            Error::new("`--only` leaves no metric")
                .help("a pattern matches a whole name, as `'*//task-clock'` does")
        );
    }

    for warning in &comparison.warnings {
        console::report(&Diagnostic::warning(warning));
    }

    console::print(&match args.format() {
        TextMarkdownOrJson::Text => comparison.text(args.all),
        TextMarkdownOrJson::Md => comparison.markdown(args.all),
        TextMarkdownOrJson::Json => console::json(&comparison)?,
    })?;
    Ok(comparison)
}

/// The warning for a pattern that is probably mistyped.
pub(super) fn matches_nothing(threshold: &Threshold) -> String {
    format!("no metric's whole name matches `{}`", threshold.metric)
}

#[cfg(feature = "site")]
pub(super) fn report(args: &super::ReportArgs) -> Result<Outcome> {
    let benchmarks = args.results.benchmarks()?;
    let folder = if args.paths.is_empty() { &benchmarks.results } else { Path::new("") };
    let output = args.output.clone().unwrap_or_else(|| folder.join("report.html"));
    let destination = claim(&output, opsheet_site::is_page, &args.force)?;

    destination.write(&opsheet_site::report(&benchmarks.history(&args.paths, console::report)?))?;
    console::status(format_args!("wrote {}", output.display()));
    Ok(Outcome::Success)
}

pub(super) fn export(args: &ExportArgs) -> Result<Outcome> {
    if args.all && args.format != ExportFormat::Csv {
        bail!("`--all` needs `--format csv`, since the other formats hold one run");
    }
    let destination =
        args.output.as_ref().map(|output| claim(output, export::is_export, &args.force)).transpose()?;
    let benchmarks = args.results.benchmarks()?;
    let points = if args.all {
        let timeline = benchmarks.timeline(&[], None, console::report)?;
        timeline.points.into_iter().map(|point| point.samples).collect()
    } else {
        benchmarks.named(&[&args.run], console::report)?
    };

    let text = match args.format {
        ExportFormat::Csv => export::csv(&points)?,
        ExportFormat::Bencher => console::json(&export::bencher(&points[0])?)?,
        ExportFormat::GithubActionBenchmark => console::json(&export::github_action_benchmark(&points[0]))?,
    };

    console::deliver(destination.as_ref(), &text)?;
    Ok(Outcome::Success)
}

fn claim(output: &Path, is_ours: Recognizer, force: &Force) -> Result<Destination> {
    if paths::has_extension(output, "jsonl") {
        bail!(
            Error::new("this name is for measurements")
                .in_file(output)
                .help("`--output` names the file to write")
        );
    }
    Ok(Destination::claim(output, is_ours, force.overwrite())?)
}

impl ResultsArgs {
    pub(super) fn benchmarks(&self) -> Result<Benchmarks> {
        Ok(Benchmarks::of(&Project::find()?, self.folder.as_deref())?)
    }
}

impl VerdictArgs {
    pub(super) fn format(&self) -> TextMarkdownOrJson {
        if self.markdown { TextMarkdownOrJson::Md } else { self.format.get() }
    }
}

impl ThresholdArgs {
    pub(super) fn get(&self) -> Result<Vec<Threshold>> {
        let matching = |pattern: &str| Threshold { metric: pattern.to_owned(), ..Threshold::default() };
        let mut thresholds = Vec::new();
        for text in &self.threshold {
            let (pattern, percent) = text.rsplit_once('=').unwrap_or(("*", text));
            let threshold =
                Threshold { percent: percent.trim().trim_end_matches('%').parse().ok(), ..matching(pattern) };
            if threshold.percent.is_none() || threshold.check().is_err() {
                bail!(
                    Error::new(format_args!("`{text}` isn't a threshold"))
                        .help("write it as `5%` or `'*//maxrss=5%'`")
                );
            }
            thresholds.push(threshold);
        }

        for pattern in &self.exact {
            thresholds.push(Threshold { exact: Some(true), ..matching(pattern) });
        }
        for pattern in &self.higher_is_better {
            thresholds.push(Threshold { higher_is_better: Some(true), ..matching(pattern) });
        }

        // Later thresholds override earlier ones, so `--only` ignores everything and then makes exceptions.
        if !self.only.is_empty() {
            thresholds.push(Threshold { ignore: Some(true), ..matching("*") });
        }

        for pattern in &self.only {
            thresholds.push(Threshold { ignore: Some(false), ..matching(pattern) });
        }
        for pattern in &self.ignore {
            thresholds.push(Threshold { ignore: Some(true), ..matching(pattern) });
        }
        Ok(thresholds)
    }
}
