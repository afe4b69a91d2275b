//! Divides a large runtime's operators between two threads, and joins what they read.
//!
//! The division doesn't depend on the machine, so every machine gives the same result.

use opsheet_base::{Error, Result};

use crate::read::Reading;

/// Fewer operators are read by one thread.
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
    /// Whether one of these operators is seen to read an attribute, without which none counts as ignored.
    pub(crate) reads_attributes: bool,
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

/// Whether each part was judged as it would have been in the whole.
pub(crate) fn agree(parts: &[Part]) -> bool {
    let is_read = parts.iter().any(|part| part.reads_attributes);
    parts.iter().all(|part| part.reads_attributes == is_read || part.reading.drafts.is_empty())
}

/// Joins the parts in order, and fails if the registry names a call that none of them makes.
pub(crate) fn join(parts: Vec<Part>) -> Result<Reading> {
    let mut parts = parts.into_iter();
    let Some(Part { mut reading, mut unused, .. }) = parts.next() else { return Ok(Reading::default()) };

    for part in parts {
        reading.drafts.extend(part.reading.drafts);
        for (error, error_in_part) in unused.iter_mut().zip(part.unused) {
            if error_in_part.is_none() {
                *error = None;
            }
        }
    }

    match unused.into_iter().flatten().next() {
        Some(error) => Err(error),
        None => Ok(reading),
    }
}
