//! `bench --range`, `bench history` and `bench bisect`: the commands about many commits.

use anyhow::{Result, bail};
use opsheet_base::Diagnostic;
use opsheet_base::text::count;
use opsheet_bench::bisect::Request;
use opsheet_bench::config::Config;
use opsheet_bench::steps::Listing;
use opsheet_project::bench::Benchmarks;

use super::results::matches_nothing;
use super::{BisectArgs, HistoryArgs, VerdictArgs, progress};
use crate::flags::{TextMarkdownOrJson, TextOrJson};
use crate::{Outcome, console};

/// Measures the commits of a range that lack a run, and lists the steps in its metrics.
pub(super) fn measure_range(
    benchmarks: &Benchmarks,
    config: &Config,
    range: &str,
    args: &VerdictArgs,
) -> Result<Outcome> {
    if args.format() == TextMarkdownOrJson::Md {
        bail!("`--range` lists its steps as text or JSON");
    }
    let thresholds = [benchmarks.thresholds(), &args.thresholds.get()?].concat();

    let filled = progress::while_running(|on_event| {
        opsheet_bench::range::fill(config, &benchmarks.root, range, on_event)
    })?;
    progress::exit_if_interrupted();
    if !filled.has_runs {
        bail!("no benchmark works at any commit of `{range}`");
    }

    if !filled.failed.is_empty() {
        let warning = Diagnostic::warning(format_args!(
            "a benchmark failed at {}",
            count(filled.failed.len(), "commit")
        ));
        console::report(&warning.help("the same command tries those again"));
    }

    let timeline = benchmarks.timeline(&[], filled.commits.last().map(String::as_str), console::report)?;
    let listing = Listing::of(&timeline, &thresholds, Some(&filled.commits[1..]));
    print(&listing, args.format() == TextMarkdownOrJson::Json, args.all)
}

pub(super) fn list(args: &HistoryArgs) -> Result<Outcome> {
    let benchmarks = args.results.benchmarks()?;
    let flag_thresholds = args.thresholds.get()?;
    let timeline = benchmarks.timeline(&[], args.tip.as_deref(), console::report)?;
    for threshold in &flag_thresholds {
        if !timeline.points.iter().any(|point| threshold.matches_any(&point.samples)) {
            console::report(&Diagnostic::warning(matches_nothing(threshold)));
        }
    }

    let listing = Listing::of(&timeline, &[benchmarks.thresholds(), &flag_thresholds].concat(), None);
    print(&listing, args.format.get() == TextOrJson::Json, args.all)
}

pub(super) fn bisect(args: &BisectArgs) -> Result<Outcome> {
    let benchmarks = args.results.benchmarks()?;
    let mut config = benchmarks.config()?;
    config.select(&[], &[])?;
    config.set_counts(args.warmup, None);
    let request = Request {
        good: &args.good,
        bad: &args.bad,
        metric: &args.metric,
        max_repeats: args.max_repeats.into(),
        thresholds: benchmarks.thresholds(),
    };

    let bisection = progress::while_running(|on_event| {
        opsheet_bench::bisect::bisect(&config, &benchmarks.root, &request, on_event)
    })?;
    let is_json = args.format.get() == TextOrJson::Json;
    let text = if is_json { console::json(&bisection)? } else { bisection.text(args.all) };
    console::print(&text)?;
    Ok(if bisection.commit.is_some() { Outcome::Success } else { Outcome::Finding })
}

fn print(listing: &Listing, is_json: bool, all: bool) -> Result<Outcome> {
    console::print(&if is_json { console::json(listing)? } else { listing.text(all) })?;
    Ok(Outcome::Success)
}
