//! Tables that are typed with a space after each separator, as in `one, "two, and three"`.

use std::io::{self, Read};

/// A table's bytes without those spaces, so that a quote after one starts its cell.
pub(super) struct Unpadded<R> {
    text: R,
    separator: u8,
    state: State,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum State {
    AtLineStart,
    AfterSeparator,
    Unquoted,
    Quoted,
    /// After a quote in a quoted cell, which is doubled or ends it.
    AtQuote,
}

impl<R> Unpadded<R> {
    pub(super) fn new(text: R, separator: u8) -> Self {
        Self { text, separator, state: State::AtLineStart }
    }

    fn keeps(&mut self, byte: u8) -> bool {
        self.state = match (self.state, byte) {
            (State::Quoted, b'"') => State::AtQuote,
            (State::Quoted, _) | (State::AtLineStart | State::AfterSeparator | State::AtQuote, b'"') => {
                State::Quoted
            }
            (State::AfterSeparator, b' ') => return false,
            (_, b'\n') => State::AtLineStart,
            _ if byte == self.separator => State::AfterSeparator,
            _ => State::Unquoted,
        };
        true
    }
}

impl<R: Read> Read for Unpadded<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            let length = self.text.read(buffer)?;
            let mut kept = 0;
            for index in 0..length {
                if self.keeps(buffer[index]) {
                    buffer[kept] = buffer[index];
                    kept += 1;
                }
            }
            if kept > 0 || length == 0 {
                return Ok(kept);
            }
        }
    }
}
