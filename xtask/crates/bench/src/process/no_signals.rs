//! A substitute for signals on Windows, where Ctrl-C reaches every process of a console by itself.

use std::io::{self, PipeReader};
use std::process::{Command, ExitStatus};

use super::Exit;

pub(crate) fn catch_signals() {}

/// No signal is caught here.
pub fn caught_signal() -> Option<Exit> {
    None
}

pub(super) fn prepare(_: &mut Command) {}

pub(super) fn forward_to(_: Option<u32>) {}

pub(super) fn die_if_signalled(_: Exit) {}

pub(super) fn are_outputs_joined() -> bool {
    false
}

pub(super) fn die(_: i32) {}

pub(super) fn exit(status: ExitStatus) -> Exit {
    Exit::Code(status.code().unwrap_or(1))
}

pub(super) fn replace_with(mut command: Command) -> io::Result<Exit> {
    command.status().map(exit)
}

/// Anonymous pipes can't be polled, so they are read to their end.
pub(super) fn bytes_left_after_exit(_: &PipeReader, _: &PipeReader) -> Option<usize> {
    None
}

pub(crate) fn adopt_orphans() {}
