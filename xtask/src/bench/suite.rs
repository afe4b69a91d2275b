//! `bench` itself: runs the project's benchmarks, shows how far they have got, and prints what they found.

use std::time::{Duration, Instant};

use anyhow::{Result, bail};
use indicatif::{ProgressBar, ProgressStyle};
use opsheet_base::Error;
use opsheet_base::text::printable;
use opsheet_bench::config::Config;
use opsheet_bench::costs::Costs;
use opsheet_bench::history::{History, Run};
use opsheet_bench::suite::{self, Event, Recorded};
use opsheet_project::bench::checked;

use super::SuiteArgs;
use super::results::judge;
use crate::flags::TextMarkdownOrJson;
use crate::{Outcome, console};

/// What a mistyped name of a benchmark may have meant.
const SUBCOMMANDS: &[&str] = &["wrap", "cargo", "cc", "leanir", "compare", "report", "export"];

const LOG_INTERVAL: Duration = Duration::from_secs(10);

pub(super) fn run(args: &SuiteArgs) -> Result<Outcome> {
    let benchmarks = args.results.benchmarks()?;
    let root = benchmarks.root.clone();
    let verdict = &args.verdict;
    let asks_to_compare =
        !verdict.thresholds()?.is_empty() || verdict.all || verdict.format() == TextMarkdownOrJson::Md;

    let first_name = args.names.first().map_or("", String::as_str);
    let mut config =
        benchmarks.into_config().map_err(|error| error.suggest(first_name, SUBCOMMANDS.iter().copied()))?;
    if asks_to_compare && args.against.is_none() {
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

    let mut progress = Progress::new();
    let recorded = suite::run(&config, &root, args.against.as_deref(), &mut |event| progress.show(&event));
    progress.bar.finish_and_clear();
    show(&recorded?, &config, args)
}

fn show(recorded: &Recorded, config: &Config, args: &SuiteArgs) -> Result<Outcome> {
    for run in recorded.old.iter().chain(&recorded.new) {
        console::status(format_args!("recorded {}", config.results.join(&run.id).display()));
    }
    if let Some(signal) = recorded.interrupted {
        std::process::exit(signal.imitate());
    }
    let Some(new) = &recorded.new else { return Ok(Outcome::Failure) };

    let history = History::open(&config.results)?;
    let samples = |run: &Run| checked(history.samples(run)?, console::report);
    let new = samples(new)?;
    let outcome = match (&recorded.old, &args.against) {
        (Some(old), _) => judge(&samples(old)?, &new, &config.thresholds, &args.verdict)?,
        (None, Some(revision)) => bail!("no benchmark works at `{revision}`, so nothing is compared"),
        (None, None) => {
            let costs = Costs::of(&new);
            let is_json = args.verdict.format() == TextMarkdownOrJson::Json;
            console::print(&if is_json { console::json(&costs)? } else { costs.text() })?;
            Outcome::Success
        }
    };
    Ok(if recorded.has_failed { Outcome::Failure } else { outcome })
}

/// A bar on a terminal, and a line now and then in a log. Nothing is drawn while a command is measured.
struct Progress {
    bar: ProgressBar,
    logged: Option<Instant>,
}

impl Progress {
    fn new() -> Self {
        let style = ProgressStyle::with_template("{bar:20} {pos}/{len} {wide_msg}")
            .unwrap_or_else(|_| ProgressStyle::default_bar());
        let bar = if console::is_interactive() {
            ProgressBar::no_length().with_style(style)
        } else {
            ProgressBar::hidden()
        };
        Self { bar, logged: None }
    }

    fn show(&mut self, event: &Event<'_>) {
        match *event {
            Event::Step { what, done, total } if !self.bar.is_hidden() => {
                self.bar.set_length(total as u64);
                self.bar.set_position(done as u64);
                self.bar.set_message(printable(what).into_owned());
                self.bar.force_draw();
            }
            Event::Step { what, done, total } => {
                if self.logged.is_none_or(|time| time.elapsed() > LOG_INTERVAL) {
                    self.logged = Some(Instant::now());
                    console::status(format_args!("[{}/{total}] {what}", done + 1));
                }
            }
            Event::Remark(remark) => self.bar.suspend(|| console::report(remark)),
            Event::Failed { failure, is_old } => self.bar.suspend(|| {
                let error = Error::new(&failure.cause);
                console::report(&if is_old { error.at_most_warning() } else { error });
                console::quote(&failure.output);
            }),
        }
    }
}
