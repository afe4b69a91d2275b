//! `bench` itself: runs the project's benchmarks, shows how far they have got, and prints what they found.

use std::io::IsTerminal;
use std::time::{Duration, Instant};

use anyhow::{Result, bail};
use indicatif::{ProgressBar, ProgressStyle};
use opsheet_base::Error;
use opsheet_base::text::printable;
use opsheet_bench::costs::Costs;
use opsheet_bench::history::History;
use opsheet_bench::suite::{self, Event};

use super::SuiteArgs;
use super::results::{Setting, checked, judge};
use crate::project::DEFAULT_BENCH;
use crate::{Outcome, console};

const SUBCOMMANDS: &[&str] = &["wrap", "cargo", "cc", "leanir", "compare", "report", "export"];
const LOG_INTERVAL: Duration = Duration::from_secs(10);

pub(super) fn run(args: &SuiteArgs) -> Result<Outcome> {
    let setting = Setting::find(&args.results)?;
    let (thresholds, verdict) = (args.verdict.thresholds()?, &args.verdict);
    let Some(mut config) = setting.config else {
        bail!(
            Error::new(format_args!("there is no {DEFAULT_BENCH} here or in a folder above"))
                .help("write one with a `[[bench]]` table, or measure a command with `opsheet bench wrap`")
                .suggest(args.names.first().map_or("", String::as_str), SUBCOMMANDS.iter().copied())
        );
    };
    if args.against.is_none() && (verdict.markdown || verdict.all || !thresholds.is_empty()) {
        bail!(
            Error::new("there is nothing to compare with")
                .help("add `--against REV`, or use `opsheet bench compare`")
        );
    }
    config.results = setting.results;
    config.select(&args.names, SUBCOMMANDS)?;
    config.set_counts(args.warmup, args.repeats);
    if args.list {
        console::print(&config.names().flat_map(|name| [printable(name), "\n".into()]).collect::<String>())?;
        return Ok(Outcome::Success);
    }
    let mut progress = Progress::new();
    let recorded =
        suite::run(&config, &setting.root, args.against.as_deref(), &mut |event| progress.show(&event));
    progress.bar.finish_and_clear();
    let recorded = recorded?;
    for run in recorded.old.iter().chain(&recorded.new) {
        console::tell(format_args!(
            "recorded {}",
            printable(&config.results.join(&run.id).to_string_lossy())
        ));
    }
    if let Some(signal) = recorded.interrupted {
        std::process::exit(signal.imitate());
    }
    let Some(new) = &recorded.new else { return Ok(Outcome::Failure) };
    let history = History::open(&config.results)?;
    let new = checked(history.samples(new)?)?;
    let outcome = match (&recorded.old, &args.against) {
        (Some(old), _) => judge(&checked(history.samples(old)?)?, &new, &config.thresholds, verdict)?,
        (None, Some(revision)) => {
            bail!("no benchmark works at `{}`, so nothing is compared", printable(revision))
        }
        (None, None) => {
            let costs = Costs::of(&new);
            console::print(&if verdict.json { console::json(&costs)? } else { costs.text() })?;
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
        let style = ProgressStyle::with_template("{bar:20} {pos}/{len} {wide_msg}");
        Self {
            bar: ProgressBar::no_length().with_style(style.unwrap_or_else(|_| ProgressStyle::default_bar())),
            logged: None,
        }
    }

    fn show(&mut self, event: &Event<'_>) {
        match *event {
            Event::Step { what, done, total } if std::io::stderr().is_terminal() && !self.bar.is_hidden() => {
                self.bar.set_length(total as u64);
                self.bar.set_position(done as u64);
                self.bar.set_message(printable(what).into_owned());
                self.bar.force_draw();
            }
            Event::Step { what, done, total } => {
                if self.logged.is_none_or(|time| time.elapsed() > LOG_INTERVAL) {
                    self.logged = Some(Instant::now());
                    console::tell(format_args!("[{}/{total}] {}", done + 1, printable(what)));
                }
            }
            Event::Remark(remark) => self.bar.suspend(|| console::tell(printable(remark))),
            Event::Failed { failure, is_old } => self.bar.suspend(|| {
                console::tell(format_args!(
                    "{}: {}",
                    if is_old { "warning" } else { "error" },
                    printable(&failure.cause)
                ));
                for line in &failure.output {
                    console::tell(format_args!("  | {}", printable(line)));
                }
            }),
        }
    }
}
