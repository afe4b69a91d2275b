//! `bench` itself: runs the project's benchmarks, and prints what they found.

use anyhow::{Result, bail};
use opsheet_base::Error;
use opsheet_bench::compare::{UnmetBudget, over_budget, unchecked_budgets};
use opsheet_bench::config::Config;
use opsheet_bench::costs::Costs;
use opsheet_bench::history::History;
use opsheet_bench::samples::Samples;
use opsheet_bench::suite::{self, Runs};

use super::results::print_comparison;
use super::{SuiteArgs, history, progress};
use crate::flags::TextMarkdownOrJson;
use crate::{Outcome, console};

/// An unknown benchmark's name may be a misspelling of one of these.
const SUBCOMMANDS: &[&str] =
    &["wrap", "cargo", "cc", "leanir", "compare", "history", "bisect", "report", "export"];

pub(super) fn run(args: &SuiteArgs) -> Result<Outcome> {
    let benchmarks = args.results.benchmarks()?;
    let verdict = &args.verdict;
    let asks_to_compare =
        !verdict.thresholds.get()?.is_empty() || verdict.all || verdict.format() == TextMarkdownOrJson::Md;

    let first_name = args.names.first().map_or("", String::as_str);
    let mut config =
        benchmarks.config().map_err(|error| error.suggest(first_name, SUBCOMMANDS.iter().copied()))?;
    if asks_to_compare && args.against.is_none() && args.range.is_none() {
        bail!(
            Error::new("there is nothing to compare with")
                .help("add `--against REV`, or use `opsheet bench compare`")
        );
    }

    config.select(&args.names, SUBCOMMANDS)?;
    config.set_counts(args.warmup, args.repeats);
    if args.list {
        console::print_lines(config.names())?;
        return Ok(Outcome::Success);
    }

    if let Some(range) = &args.range {
        return history::measure_range(&benchmarks, &config, range, verdict);
    }

    let runs = progress::while_running(|on_event| {
        suite::run(&config, &benchmarks.root, args.against.as_deref(), on_event)
    })?;
    for run in runs.old.iter().chain([&runs.new]).filter(|run| run.is_recorded()) {
        console::status(format_args!("recorded {}", config.results.join(&run.id).display()));
    }
    progress::exit_if_interrupted();

    let outcome = show(&runs, &config, args)?;
    Ok(if runs.new.failed.is_empty() { outcome } else { Outcome::Failure })
}

fn show(runs: &Runs, config: &Config, args: &SuiteArgs) -> Result<Outcome> {
    let history = History::open(&config.results)?;
    let new = history.samples(&runs.new)?;
    new.problems.iter().for_each(console::report);
    // A budget that matches no metric is a problem only if every benchmark ran.
    let has_run_all = args.names.is_empty() && runs.new.failed.is_empty();
    let unchecked = if has_run_all { unchecked_budgets(&new, &config.thresholds) } else { Vec::new() };

    match runs.old.as_ref().zip(args.against.as_ref()) {
        Some((old, revision)) if !old.is_recorded() && runs.new.failed.is_empty() => {
            bail!("no benchmark works at `{revision}`, so nothing is compared")
        }
        Some((old, _)) => {
            let old = history.samples(old)?;
            let comparison = print_comparison(&old, &new, &config.thresholds, unchecked, &args.verdict)?;
            Ok(if comparison.is_finding() { Outcome::Finding } else { Outcome::Success })
        }
        None if new.is_empty() => Ok(Outcome::Failure),
        None => show_costs(&new, config, unchecked, args.verdict.format()),
    }
}

fn show_costs(
    samples: &Samples,
    config: &Config,
    unchecked: Vec<UnmetBudget>,
    format: TextMarkdownOrJson,
) -> Result<Outcome> {
    let mut costs = Costs::of(samples);
    costs.over_budget = over_budget(samples, &config.thresholds);
    costs.over_budget.extend(unchecked);

    console::print(&if format == TextMarkdownOrJson::Json { console::json(&costs)? } else { costs.text() })?;
    Ok(if costs.over_budget.is_empty() { Outcome::Success } else { Outcome::Finding })
}
