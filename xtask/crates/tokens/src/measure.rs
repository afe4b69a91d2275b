//! Measuring on all cores. Threads take turns at the reader, and each parses, renders and counts its own batch.

mod row;

use std::collections::BTreeMap;
use std::num::NonZero;
use std::sync::atomic::AtomicU64;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread;

use opsheet_base::{Error, Result, causes};
use rustc_hash::FxHashMap;

use crate::json::Json;
use crate::layout::{Choice, Doubt, Example};
use crate::read::{Batch, Record, Records, not_utf8};
use crate::tally::Skip;
use crate::{Columns, Format, Input, Layout, Place, Shard, Skipped, TableOptions, Tally, Tokenizer};
use row::{Counted, RowCounter};

/// How to measure.
#[derive(Debug, Clone)]
pub struct Options {
    /// The column mapping.
    pub columns: Columns,
    /// What the inputs are, instead of what their content says.
    pub format: Option<Format>,
    /// The encoding of text that has no byte order mark, unless it is UTF-8.
    pub encoding: Option<&'static encoding_rs::Encoding>,
    /// The key under which a JSON object has the rows.
    pub field: Option<String>,
    /// How CSV and TSV files are written, instead of what their content says.
    pub table: Option<TableOptions>,
    /// Whether a bad row is an error.
    pub strict: bool,
    /// A larger row is an error.
    pub max_row_bytes: usize,
    /// Measure only some rows, drawn at random.
    pub sample: Option<Sample>,
    /// Measure only one machine's part.
    pub shard: Option<Shard>,
    /// How many threads to use, if not one a core.
    pub threads: Option<NonZero<usize>>,
    /// Grows by the bytes that are read from the inputs.
    pub progress: Arc<AtomicU64>,
}

/// A repeatable draw of rows.
#[derive(Debug, Clone, Copy)]
pub struct Sample {
    /// How many.
    pub rows: NonZero<usize>,
    /// The same seed draws the same rows.
    pub seed: u64,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            columns: Columns::default(),
            format: None,
            encoding: None,
            field: None,
            table: None,
            strict: false,
            max_row_bytes: 16 << 20,
            sample: None,
            shard: None,
            threads: None,
            progress: Arc::default(),
        }
    }
}

/// Counts the rows of all inputs together.
///
/// # Errors
/// When an input can't be read to its end, a row is past a limit, or a chat meets no working template. With
/// `strict`, also for a bad row. Of several errors, it is always the first in the data.
pub fn measure(inputs: &[Input], tokenizer: &Tokenizer, options: &Options) -> Result<Tally> {
    let queue = Mutex::new(Queue::default());
    let threads = options.threads.or_else(|| thread::available_parallelism().ok()).map_or(1, NonZero::get);
    let work = || Worker::new(inputs, tokenizer, options).run(&queue);
    let workers = thread::scope(|scope| {
        // The work gets done even if no more threads can be had.
        let others: Vec<_> =
            (1..threads).filter_map(|_| thread::Builder::new().spawn_scoped(scope, work).ok()).collect();
        let joined = others
            .into_iter()
            .map(|other| other.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
        std::iter::once(work()).chain(joined).collect::<Vec<_>>()
    });
    let queue = queue.into_inner().unwrap_or_else(PoisonError::into_inner);
    if let Some((_, error)) = queue.failure {
        return Err(error);
    }
    let (mut all, mut tally) = (Worker::new(inputs, tokenizer, options), Tally::default());
    for mut worker in workers {
        all.drawn.append(&mut worker.drawn);
        tally.join(worker.finish());
    }
    if let Some(sample) = options.sample {
        for (_, (input, line, outcome)) in std::mem::take(&mut all.drawn).into_iter().take(sample.rows.get())
        {
            all.add(input, line, outcome);
        }
        tally.join(all.finish());
        tally.sampled_from = (queue.rows > sample.rows.get() as u64).then_some(queue.rows);
    }
    match options.shard {
        Some(_) => tally.unchecked.clone_from(&options.columns.mapping),
        None => options.columns.check_used(&tally.layouts)?,
    }
    Ok(tally)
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
        let (input, first) = (self.input, self.rows);
        let source = inputs.get(input).filter(|_| self.failure.is_none())?;
        let open = || source.open(options);
        batch.records.clear();
        let filled = self
            .open
            .take()
            .map_or_else(open, Ok)
            .and_then(|mut reader| Ok(batch.fill(&mut *reader)?.then_some(reader)));
        self.rows += batch.records.len() as u64;
        match filled {
            Ok(Some(reader)) => self.open = Some(reader),
            Ok(None) => self.input += 1,
            Err(error) => self.fail(self.rows, error),
        }
        Some((input, first))
    }

    fn fail(&mut self, row: u64, error: Error) {
        if self.failure.as_ref().is_none_or(|&(earliest, _)| row < earliest) {
            self.failure = Some((row, error));
        }
    }
}

type Outcome = Result<Counted, Skip>;

struct Worker<'w> {
    inputs: &'w [Input],
    options: &'w Options,
    counter: RowCounter<'w>,
    lengths: FxHashMap<u64, u64>,
    choices: FxHashMap<Choice, u64>,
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
            choices: FxHashMap::default(),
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
        // Only a row whose lot is among the lowest so far is measured, so a sample needs one pass and keeps no rows.
        let lot = self.options.sample.map(|sample| (lot(sample.seed, row), sample.rows.get()));
        let is_beaten = |(lot, size)| {
            self.drawn.len() == size && self.drawn.last_key_value().is_some_and(|(&highest, _)| highest < lot)
        };
        if lot.is_some_and(is_beaten)
            || self.options.shard.is_some_and(|shard| !shard.counts(row, self.inputs.len()))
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
        // Skipping such rows would leave only those in ASCII.
        let text = |range: &std::ops::Range<usize>| {
            simdutf8::basic::from_utf8(&bytes[range.clone()])
                .map_err(|_| not_utf8(self.inputs[input].name(), line))
        };

        match record {
            Record::Bad(skip) => Ok(Err(skip.clone())),
            Record::Text(range) => {
                let mut choice = Choice::plain_text();
                if self.options.format.is_none() && self.inputs[input].is_named_json() {
                    choice.doubt(Doubt::MisnamedText);
                }
                self.counter.count(&Example::Text(text(range)?), choice)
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
            Ok((example, choice)) => self.counter.count(&example, choice)?,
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
        *self.choices.entry(counted.choice).or_default() += 1;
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
        for (choice, rows) in self.choices {
            self.tally.rows_with_media += if choice.has_media { rows } else { 0 };
            self.tally.add_layout(Layout { rows, ..self.options.columns.describe(choice) });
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
