//! Runs recursive work on a thread with a deep stack.

use std::{panic, thread};

use opsheet_base::{Error, Result, files};

/// The stack of a thread that reads Python or C++. Each level of syntax and of calls takes a few frames.
pub(crate) const STACK_BYTES: usize = 512 << 20;

/// Runs `work` on a new thread, which sees the same files as this one, and waits for it.
pub(crate) fn run<T: Send>(work: impl FnOnce() -> Result<T> + Send) -> Result<T> {
    let files = files::Scope::current();
    thread::scope(|scope| {
        let thread = thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, || files.enter(work));
        let thread = thread.map_err(|error| Error::new(format_args!("can't start a thread: {error}")))?;
        thread.join().unwrap_or_else(|panic| panic::resume_unwind(panic))
    })
}
