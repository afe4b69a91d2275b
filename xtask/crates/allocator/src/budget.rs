//! A bound on the memory that one thread takes while it runs a user's program, such as a chat template.

use std::cell::Cell;

/// Smaller blocks aren't counted, so that most calls pay only a comparison. A program's steps bound their number.
const MIN_COUNTED_BYTES: usize = 256;

/// The bytes that are left, and what ends the process when they run out.
type State = Option<(usize, fn() -> !)>;

thread_local! {
    static STATE: Cell<State> = const { Cell::new(None) };
}

/// The bound holds until this is dropped.
#[must_use]
pub struct Budget(());

impl Budget {
    /// Calls `exceeded` if this thread comes to hold more than `bytes` beyond what it has now.
    pub fn start(bytes: usize, exceeded: fn() -> !) -> Self {
        STATE.set(Some((bytes, exceeded)));
        Self(())
    }
}

impl Drop for Budget {
    fn drop(&mut self) {
        STATE.set(None);
    }
}

#[inline]
pub(crate) fn take(bytes: usize) {
    if bytes >= MIN_COUNTED_BYTES
        && let Some((left, exceeded)) = STATE.take()
    {
        let Some(left) = left.checked_sub(bytes) else { exceeded() };
        STATE.set(Some((left, exceeded)));
    }
}

#[inline]
pub(crate) fn give_back(bytes: usize) {
    if bytes >= MIN_COUNTED_BYTES
        && let Some((left, exceeded)) = STATE.get()
    {
        STATE.set(Some((left.saturating_add(bytes), exceeded)));
    }
}
