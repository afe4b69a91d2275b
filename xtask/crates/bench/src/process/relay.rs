//! Passing a command's output on as it comes, while its report of phases is read.

use std::io::{ErrorKind, PipeReader, Read, Write};

use super::signals;
use crate::phases::{Found, Scanner, Tap};

/// If `sink` is closed, so is the pipe, and the command meets that as it would have without a wrapper.
pub(super) fn relay(mut pipe: PipeReader, ended: &PipeReader, tap: &Tap, mut sink: impl Write) -> Found {
    let (mut scanner, mut buffer, mut shown) = (Scanner::new(tap), vec![0; 64 << 10], Vec::new());
    let mut show = |shown: &mut Vec<u8>| {
        let written = sink.write_all(shown).and_then(|()| sink.flush());
        shown.clear();
        written
    };
    let (mut left, mut written) = (None, Ok(()));
    loop {
        left = left.or_else(|| signals::left_at_the_end(&pipe, ended));
        if left == Some(0) {
            break;
        }
        match pipe.read(&mut buffer) {
            Err(error) if error.kind() == ErrorKind::Interrupted => {}
            Ok(0) | Err(_) => break,
            Ok(length) => {
                scanner.feed(&buffer[..length], &mut shown);
                left = left.map(|left| left.saturating_sub(length));
            }
        }
        written = show(&mut shown);
        if written.is_err() {
            break;
        }
    }
    let found = scanner.finish(&mut shown);
    let error =
        written.and_then(|()| show(&mut shown)).err().filter(|error| error.kind() != ErrorKind::BrokenPipe);
    Found { lost: error.map(|error| error.to_string()), ..found }
}
