//! A benchmark's repeats, kept on disk until it has come to its end. A command's peak memory is never below this
//! process's size, so in memory they would raise the figures of all later commands.

use std::fs::File;
use std::io::{self, BufReader, BufWriter, Seek, Write};

use opsheet_base::{Error, Result};

use crate::Line;

pub(super) struct Spool(BufWriter<File>);

impl Spool {
    pub(super) fn new() -> Result<Self> {
        Ok(Self(BufWriter::new(tempfile::tempfile().map_err(failed)?)))
    }

    pub(super) fn push(&mut self, repeat: &[Line]) -> Result<()> {
        serde_json::to_writer(&mut self.0, repeat).map_err(failed)
    }

    /// Each is read when it is asked for.
    pub(super) fn repeats(&mut self) -> Result<impl Iterator<Item = Result<Vec<Line>>>> {
        self.0.flush().and_then(|()| self.0.rewind()).map_err(failed)?;
        let repeats = serde_json::Deserializer::from_reader(BufReader::new(self.0.get_ref()));
        Ok(repeats.into_iter().map(|repeat| repeat.map_err(failed)))
    }
}

fn failed(error: impl Into<io::Error>) -> Error {
    Error::new(format_args!("can't keep the measurements in a temporary file: {}", error.into()))
}
