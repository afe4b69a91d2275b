//! Dividing a large runtime's operators between two threads, and joining what they read.
//!
//! The division doesn't depend on the machine, so every machine gives the same result.

use opsheet_base::{Error, Result};

use crate::read::Reading;

/// Fewer operators are read by one thread. Half of this number is enough to show how a runtime reads nodes.
const MIN_DIVIDED: usize = 64;

/// Which operators one thread reads.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Share {
    All,
    FirstHalf,
    SecondHalf,
}

/// What one thread has read.
pub(crate) struct Part {
    pub(crate) reading: Reading,
    /// For each call that the registry names, the error if none of these operators makes it.
    pub(crate) unused: Vec<Option<Error>>,
}

impl Share {
    /// Neighbours tend to have helpers in common, so they stay together.
    pub(crate) fn of<T>(self, mut operators: Vec<T>) -> Vec<T> {
        let count = operators.len();
        let middle = if self == Self::All || count < MIN_DIVIDED { count } else { count / 2 };
        let second_half = operators.split_off(middle);
        if self == Self::SecondHalf { second_half } else { operators }
    }
}

pub(crate) fn join(parts: Vec<Part>) -> Result<Reading> {
    let whole = parts.into_iter().reduce(|mut earlier, part| {
        earlier.reading.drafts.extend(part.reading.drafts);
        for (unused, here) in earlier.unused.iter_mut().zip(part.unused) {
            *unused = here.and(unused.take());
        }
        earlier
    });
    let Some(Part { reading, unused }) = whole else { return Ok(Reading::default()) };
    unused.into_iter().flatten().next().map_or(Ok(reading), Err)
}
