//! Showing how far a long measurement has got: a bar on a terminal, and a line now and then in a log.

use std::sync::atomic::Ordering;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::sync::{Mutex, PoisonError};
use std::thread;
use std::time::{Duration, Instant};

use indicatif::{HumanBytes, ProgressBar, ProgressStyle};
use opsheet_base::Result;
use opsheet_project::datasets::Observer;
use opsheet_tokens::hub::Event;
use opsheet_tokens::{Input, Options, Tally, Tokenizer};

use crate::console;

const TICK: Duration = Duration::from_millis(300);
const LOG_INTERVAL: Duration = Duration::from_secs(15);

pub(crate) const OBSERVER: Observer = Observer { report: console::report, download: show_download, measure };

pub(crate) fn show_download(event: Event<'_>) {
    static BAR: Mutex<Option<ProgressBar>> = Mutex::new(None);
    let mut bar = BAR.lock().unwrap_or_else(PoisonError::into_inner);

    match event {
        Event::Progress { done, size } if console::is_interactive() => {
            bar.get_or_insert_with(|| new_bar(Some(size))).set_position(done);
        }
        Event::Progress { .. } => {}
        Event::Line(_) | Event::End => {
            if let Some(bar) = bar.take() {
                bar.finish_and_clear();
            }
        }
    }

    if let Event::Line(line) = event {
        console::status(line);
    }
}

fn measure(inputs: &[Input], tokenizer: &Tokenizer, options: &Options) -> Result<Tally> {
    let (running, finished) = mpsc::channel();
    thread::scope(|scope| {
        // If the thread can't be started, the measurement only goes without progress.
        let _ = thread::Builder::new().spawn_scoped(scope, move || watch(inputs, options, &finished));
        let tally = opsheet_tokens::measure(inputs, tokenizer, options);
        drop(running);
        tally
    })
}

fn watch(inputs: &[Input], options: &Options, finished: &Receiver<()>) {
    // A shard reads only a part of the bytes.
    let total = if options.shard.is_some() { None } else { inputs.iter().map(size).sum() };
    let mut bar = None;
    let mut last_logged = Instant::now();

    while finished.recv_timeout(TICK) == Err(RecvTimeoutError::Timeout) {
        let read = options.progress.load(Ordering::Relaxed);
        if console::is_interactive() {
            bar.get_or_insert_with(|| new_bar(total)).set_position(read);
        } else if last_logged.elapsed() > LOG_INTERVAL {
            last_logged = Instant::now();
            let of_total = total.map(|total| format!(" of {}", HumanBytes(total))).unwrap_or_default();
            console::status(format_args!("read {}{of_total}", HumanBytes(read)));
        }
    }

    if let Some(bar) = bar {
        bar.finish_and_clear();
    }
}

fn size(input: &Input) -> Option<u64> {
    let Input::File(path) = input else { return None };
    let metadata = path.metadata().ok()?;
    if metadata.is_file() { Some(metadata.len()) } else { None }
}

fn new_bar(total: Option<u64>) -> ProgressBar {
    let (bar, template) = match total {
        Some(total) => (ProgressBar::new(total), "{wide_bar} {bytes}/{total_bytes}, {eta} left"),
        None => (ProgressBar::no_length(), "{bytes} read"),
    };
    bar.with_style(ProgressStyle::with_template(template).unwrap_or_else(|_| ProgressStyle::default_bar()))
}
