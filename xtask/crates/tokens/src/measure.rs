//! Measuring on all cores. The threads share one reader, and each parses, renders and counts its own batch.

mod row;

use std::collections::BTreeMap;
use std::num::NonZero;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::thread;

use opsheet_base::{Error, Result, causes};
use rustc_hash::FxHashMap;

use crate::json::Json;
use crate::layout::{Doubt, Example, Interpretation};
use crate::read::{Batch, Record, Records, not_utf8};
use crate::tally::Skip;
use crate::{Input, Layout, Options, Place, Skipped, Tally, Tokenizer};
use row::{Counted, RowCounter};

/// Counts the rows of all inputs together.
///
/// # Errors
/// When an input can't be read to its end, a row is past a limit, or a chat meets no working template. With
/// `strict`, also for a bad row. Of several errors, it is always the first in the data.
pub fn measure(inputs: &[Input], tokenizer: &Tokenizer, options: &Options) -> Result<Tally> {
    let queue = Mutex::new(Queue::default());
    let threads = options.threads.or_else(|| thread::available_parallelism().ok()).map_or(1, NonZero::get);
    let workers = on_threads(threads, || Worker::new(inputs, tokenizer, options).run(&queue));

    let queue = queue.into_inner().unwrap_or_else(PoisonError::into_inner);
    if let Some((_, error)) = queue.failure {
        return Err(error);
    }

    let mut tally = Tally::default();
    let mut drawn = BTreeMap::new();
    for mut worker in workers {
        drawn.append(&mut worker.drawn);
        tally.join(worker.finish());
    }

    // Each thread drew a whole sample. The lowest lots among all of them are the sample of the data.
    if let Some(sample) = options.sample {
        let mut worker = Worker::new(inputs, tokenizer, options);
        for (input, line, outcome) in drawn.into_values().take(sample.rows.get()) {
            worker.add(input, line, outcome);
        }
        tally.join(worker.finish());
        if queue.rows > sample.rows.get() as u64 {
            tally.sampled_from = Some(queue.rows);
        }
    }

    match options.shard {
        Some(_) => tally.unchecked.clone_from(&options.columns.mapping),
        None => options.columns.check_used(&tally.layouts)?,
    }
    Ok(tally)
}

/// Runs `work` on this thread and on others, and returns each result. It still runs if no more threads can be started.
fn on_threads<T: Send>(threads: usize, work: impl Fn() -> T + Sync) -> Vec<T> {
    thread::scope(|scope| {
        let others: Vec<_> =
            (1..threads).filter_map(|_| thread::Builder::new().spawn_scoped(scope, &work).ok()).collect();

        let mut results = vec![work()];
        for other in others {
            results.push(other.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
        }
        results
    })
}

/// What the threads share.
#[derive(Default)]
struct Queue {
    open: Option<Box<dyn Records>>,
    /// The position of the input that is open, or is next.
    input: usize,
    /// How many records were handed out.
    rows: u64,
    /// The earliest error, with the number of its row.
    failure: Option<(u64, Error)>,
}

impl Queue {
    /// Fills a batch, and returns the position of its input and the number of its first row.
    fn next(&mut self, inputs: &[Input], options: &Options, batch: &mut Batch) -> Option<(usize, u64)> {
        while self.input < inputs.len()
            && options.shard.is_some_and(|shard| !shard.reads(self.input, inputs.len()))
        {
            self.input += 1;
        }
        if self.failure.is_some() {
            return None;
        }

        let input = self.input;
        let first_row = self.rows;
        let filled = self.fill(inputs.get(input)?, options, batch);
        self.rows += batch.records.len() as u64;
        match filled {
            Ok(true) => {}
            Ok(false) => self.input += 1,
            Err(error) => self.fail(self.rows, error),
        }
        Some((input, first_row))
    }

    /// Fills a batch from an input, and returns whether it may have more. Only then does it stay open.
    fn fill(&mut self, input: &Input, options: &Options, batch: &mut Batch) -> Result<bool> {
        batch.records.clear();
        let mut reader = match self.open.take() {
            Some(reader) => reader,
            None => input.open(options)?,
        };

        let has_more = batch.fill(&mut *reader)?;
        if has_more {
            self.open = Some(reader);
        }
        Ok(has_more)
    }

    fn fail(&mut self, row: u64, error: Error) {
        if self.failure.as_ref().is_none_or(|&(earliest, _)| row < earliest) {
            self.failure = Some((row, error));
        }
    }
}

type Outcome = Result<Counted, Skip>;

/// One thread, with what it has counted so far.
struct Worker<'w> {
    inputs: &'w [Input],
    options: &'w Options,
    counter: RowCounter<'w>,
    lengths: FxHashMap<u64, u64>,
    interpretations: FxHashMap<Interpretation, u64>,
    tally: Tally,
    /// For a sample, the rows with the lowest lots so far: their input, their line, and what came of them.
    drawn: BTreeMap<u64, (usize, u64, Outcome)>,
}

impl<'w> Worker<'w> {
    fn new(inputs: &'w [Input], tokenizer: &'w Tokenizer, options: &'w Options) -> Self {
        Self {
            inputs,
            options,
            counter: RowCounter::new(tokenizer, options.max_row_bytes),
            lengths: FxHashMap::default(),
            interpretations: FxHashMap::default(),
            tally: Tally::default(),
            drawn: BTreeMap::new(),
        }
    }

    fn run(mut self, queue: &Mutex<Queue>) -> Self {
        let lock = || -> MutexGuard<'_, Queue> { queue.lock().unwrap_or_else(PoisonError::into_inner) };
        let mut batch = Batch::default();
        loop {
            let Some((input, first)) = lock().next(self.inputs, self.options, &mut batch) else {
                return self;
            };
            self.tally.add_titles(batch.titles.drain(..));
            for ((line, record), row) in batch.records.iter().zip(first..) {
                if let Err(error) = self.take(input, *line, row, record, &batch.bytes) {
                    lock().fail(row, error);
                    return self;
                }
            }
        }
    }

    fn take(&mut self, input: usize, line: u64, row: u64, record: &Record, bytes: &[u8]) -> Result<()> {
        if self.options.shard.is_some_and(|shard| !shard.counts(row, self.inputs.len())) {
            return Ok(());
        }

        // Each row gets a random number, its lot. Only a row whose lot is among the lowest so far is measured, so a
        // sample needs one pass and keeps no rows.
        let lot = self.options.sample.map(|sample| (lot(sample.seed, row), sample.rows.get()));
        if let Some((lot, size)) = lot
            && self.drawn.len() == size
            && self.drawn.last_key_value().is_some_and(|(&highest, _)| highest < lot)
        {
            return Ok(());
        }

        match (self.count(input, line, record, bytes)?, lot) {
            (Err(skip), _) if self.options.strict => return Err(self.skipped(input, line, skip).error("")),
            (outcome, None) => self.add(input, line, outcome),
            (outcome, Some((lot, size))) => {
                self.drawn.insert(lot, (input, line, outcome));
                if self.drawn.len() > size {
                    self.drawn.pop_last();
                }
            }
        }
        Ok(())
    }

    fn count(&mut self, input: usize, line: u64, record: &Record, bytes: &[u8]) -> Result<Outcome> {
        // Invalid UTF-8 is an error, since skipping such rows would leave only those in ASCII.
        let text = |range: &std::ops::Range<usize>| {
            simdutf8::basic::from_utf8(&bytes[range.clone()])
                .map_err(|_| not_utf8(self.inputs[input].name(), line))
        };

        match record {
            Record::Bad(skip) => Ok(Err(skip.clone())),
            Record::Text(range) => {
                let mut interpretation = Interpretation::plain_text();
                if self.options.format.is_none() && self.inputs[input].is_named_json() {
                    interpretation.doubt(Doubt::MisnamedText);
                }
                self.counter.count(&Example::Text(text(range)?), interpretation)
            }
            Record::Row(row) => self.count_row(row),
            Record::Json(range) => match Json::parse(text(range)?) {
                Ok(row) => self.count_row(&row),
                Err(error) => Ok(Err(not_json(&error))),
            },
        }
    }

    fn count_row(&mut self, row: &Json<'_>) -> Result<Outcome> {
        let columns = &self.options.columns;
        let mut outcome = match columns.example(row) {
            Ok((example, interpretation)) => self.counter.count(&example, interpretation)?,
            Err(skip) => Err(skip),
        };
        if let Ok(counted) = &mut outcome {
            counted.unused_columns = columns.long_and_unused(row, counted.bytes).map(str::to_owned).collect();
        }
        Ok(outcome)
    }

    fn add(&mut self, input: usize, line: u64, outcome: Outcome) {
        let counted = match outcome {
            Ok(counted) => counted,
            Err(skip) => return self.tally.add_skipped(self.skipped(input, line, skip)),
        };

        *self.lengths.entry(counted.length).or_default() += 1;
        *self.interpretations.entry(counted.interpretation).or_default() += 1;
        if let Some(length) = counted.rejected {
            *self.tally.rejected.entry(length).or_default() += 1;
        }
        for (role, tokens) in &counted.by_role {
            self.tally.by_role.add(role.as_str().unwrap_or_default(), *tokens);
        }
        for name in &counted.unused_columns {
            self.tally.unused_columns.add(name, 1);
        }
    }

    fn skipped(&self, input: usize, line: u64, Skip { cause, detail }: Skip) -> Skipped {
        let file = self.inputs[input].name().display().to_string();
        Skipped { cause: cause.to_owned(), rows: 1, first: vec![Place { input, line, file, detail }] }
    }

    fn finish(mut self) -> Tally {
        self.tally.lengths = self.lengths.into_iter().collect();
        for (interpretation, rows) in self.interpretations {
            if interpretation.has_media {
                self.tally.rows_with_media += rows;
            }
            self.tally.add_layout(Layout { rows, ..self.options.columns.describe(interpretation) });
        }
        self.tally
    }
}

/// serde counts lines from the start of the row, so its place is left out.
fn not_json(error: &serde_json::Error) -> Skip {
    Skip::new(Skip::NOT_JSON).with(causes::json(error))
}

/// The output of the generator SplitMix64 at the row's position. No two rows get the same.
fn lot(seed: u64, row: u64) -> u64 {
    let state = seed.wrapping_add((row + 1).wrapping_mul(0x9E37_79B9_7F4A_7C15));
    let mixed = (state ^ (state >> 30)).wrapping_mul(0xBF58_476D_1CE4_E5B9);
    let mixed = (mixed ^ (mixed >> 27)).wrapping_mul(0x94D0_49BB_1331_11EB);
    mixed ^ (mixed >> 31)
}
