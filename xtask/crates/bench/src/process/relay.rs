//! Passing a command's output on as it comes, while its report of phases is read.

use std::io::{self, ErrorKind, PipeReader, Read, Write};

use super::signals;
use crate::phases::{PhaseReader, Readings, Scanner};

/// Copies `pipe` to `sink` until the command has ended, and returns the phases that were in it.
///
/// If `sink` is closed, the pipe is closed too, so the command sees what it would have seen without a wrapper.
pub(super) fn relay(
    mut pipe: PipeReader,
    ended: &PipeReader,
    phase_reader: &PhaseReader,
    mut sink: impl Write,
) -> Readings {
    let mut scanner = Scanner::new(phase_reader);
    let mut buffer = vec![0; 64 << 10];
    let mut shown = Vec::new();
    // Once the command has ended, this counts the bytes that it left in the pipe.
    let mut remaining = None;
    let mut write_result = Ok(());

    while write_result.is_ok() {
        if remaining.is_none() {
            remaining = signals::bytes_left_after_exit(&pipe, ended);
        }
        if remaining == Some(0) {
            break;
        }

        match pipe.read(&mut buffer) {
            Err(error) if error.kind() == ErrorKind::Interrupted => {}
            Ok(0) | Err(_) => break,
            Ok(length) => {
                scanner.feed(&buffer[..length], &mut shown);
                remaining = remaining.map(|bytes| bytes.saturating_sub(length));
            }
        }
        write_result = drain_into(&mut sink, &mut shown);
    }

    let mut readings = scanner.finish(&mut shown);
    if write_result.is_ok() {
        write_result = drain_into(&mut sink, &mut shown);
    }
    if let Err(error) = write_result
        && error.kind() != ErrorKind::BrokenPipe
    {
        readings.relay_error = Some(error.to_string());
    }
    readings
}

fn drain_into(sink: &mut impl Write, bytes: &mut Vec<u8>) -> io::Result<()> {
    let result = sink.write_all(bytes).and_then(|()| sink.flush());
    bytes.clear();
    result
}
