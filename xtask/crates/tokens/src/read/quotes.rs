//! Finding the quotes that end in the middle of a cell, which the csv crate lets pass.

use std::collections::VecDeque;
use std::io::{self, Read};

/// A table's bytes, watched as they are read.
pub(super) struct QuoteWatcher<R> {
    text: R,
    separator: u8,
    state: State,
    previous: u8,
    offset: u64,
    /// The offsets of such quotes.
    strays: VecDeque<u64>,
}

#[derive(Clone, Copy)]
enum State {
    Unquoted,
    Quoted,
    /// After a quote in a quoted cell, which is doubled or ends it.
    AtQuote,
}

impl<R> QuoteWatcher<R> {
    pub(super) fn new(text: R, separator: u8) -> Self {
        Self { text, separator, state: State::Unquoted, previous: b'\n', offset: 0, strays: VecDeque::new() }
    }

    /// Whether a stray quote appears before an offset, and after the one that was last asked about.
    pub(super) fn take_strays(&mut self, end: u64) -> bool {
        let before = self.strays.partition_point(|&index| index < end);
        self.strays.drain(..before).len() > 0
    }
}

impl<R: Read> Read for QuoteWatcher<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = self.text.read(buffer)?;
        let bytes = &buffer[..length];
        let is_edge = |byte: u8| [self.separator, b'\r', b'\n'].contains(&byte);

        let mut index = 0;
        while index < length {
            if let State::AtQuote = self.state {
                let is_doubled = bytes[index] == b'"';
                if !is_doubled && !is_edge(bytes[index]) {
                    self.strays.push_back(self.offset + index as u64);
                }
                self.state = if is_doubled { State::Quoted } else { State::Unquoted };
            } else {
                let Some(found) = memchr::memchr(b'"', &bytes[index..]) else { break };
                index += found;
                self.state = match self.state {
                    State::Quoted => State::AtQuote,
                    _ if is_edge(*bytes[..index].last().unwrap_or(&self.previous)) => State::Quoted,
                    _ => State::Unquoted,
                };
            }
            index += 1;
        }

        self.previous = *bytes.last().unwrap_or(&self.previous);
        self.offset += length as u64;
        Ok(length)
    }
}

/// Whether each quote that opens a cell is closed at the cell's end. Tab-separated files are often not quoted at all.
pub(super) fn are_balanced(head: &[u8]) -> bool {
    let mut watched = QuoteWatcher::new(head, b'\t');
    io::copy(&mut watched, &mut io::sink()).is_ok() && watched.strays.is_empty()
}
