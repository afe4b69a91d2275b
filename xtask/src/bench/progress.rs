//! Showing how far benchmarks have got.

use std::time::{Duration, Instant};

use anyhow::Result;
use indicatif::{ProgressBar, ProgressStyle};
use opsheet_base::Error;
use opsheet_base::text::printable;
use opsheet_bench::suite::Event;

use crate::console;

const LOG_INTERVAL: Duration = Duration::from_secs(10);

/// Runs `work`, which runs benchmarks, and shows the events that it reports.
pub(super) fn while_running<T>(
    work: impl FnOnce(&mut dyn FnMut(Event<'_>)) -> opsheet_base::Result<T>,
) -> Result<T> {
    let mut progress = Progress::new();
    let result = work(&mut |event| progress.show(&event));
    progress.bar.finish_and_clear();
    Ok(result.inspect_err(|_| exit_if_interrupted())?)
}

/// If a signal stopped the benchmarks, ends this process as that signal would have.
pub(super) fn exit_if_interrupted() {
    if let Some(signal) = opsheet_bench::interruption() {
        std::process::exit(signal.propagate());
    }
}

/// A bar on a terminal, and a line now and then in a log. Nothing is drawn while a command is measured.
struct Progress {
    bar: ProgressBar,
    last_logged: Option<Instant>,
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
        Self { bar, last_logged: None }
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
                if self.last_logged.is_none_or(|time| time.elapsed() > LOG_INTERVAL) {
                    self.last_logged = Some(Instant::now());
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
