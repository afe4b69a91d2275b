//! Counting with the tokenizers library. Its normalizers are slow, so a text is cut into pieces whose counts are kept.

use rustc_hash::FxHashMap;
use tokenizers::{EncodeOptions, Token, Tokenizer};

use super::cuts::Cuts;
use crate::guard::guarded;

/// Longer pieces are seldom seen twice.
const MAX_PIECE_BYTES: usize = 48;
const MAX_PIECES: usize = 200_000;

/// One thread's counts of the pieces that it has seen.
#[derive(Default)]
pub(super) struct Pieces {
    counts: FxHashMap<Box<str>, u64>,
    tokens: Vec<Token>,
}

impl Pieces {
    pub(super) fn count(
        &mut self,
        library: &Tokenizer,
        cuts: &Cuts,
        text: &str,
        is_framed: bool,
    ) -> Result<u64, String> {
        let mut places = cuts.all(text);
        let first = places.next().unwrap_or(text.len());
        let mut total = if is_framed { self.encode(library, &text[..first], true)? } else { 0 };

        let mut start = if is_framed { first } else { 0 };
        for end in [first].into_iter().chain(places).chain([text.len()]) {
            total += self.count_piece(library, cuts.trimmed(&text[start..end]))?;
            start = end;
        }
        Ok(total)
    }

    fn count_piece(&mut self, library: &Tokenizer, piece: &str) -> Result<u64, String> {
        if piece.is_empty() {
            return Ok(0);
        }
        if piece.len() > MAX_PIECE_BYTES {
            return self.encode(library, piece, false);
        }
        if let Some(&count) = self.counts.get(piece) {
            return Ok(count);
        }

        let count = self.encode(library, piece, false)?;
        if self.counts.len() == MAX_PIECES {
            self.counts.clear();
        }
        self.counts.insert(piece.into(), count);
        Ok(count)
    }

    fn encode(&mut self, library: &Tokenizer, text: &str, is_framed: bool) -> Result<u64, String> {
        let options = EncodeOptions::default()
            .with_add_special_tokens(is_framed)
            .without_padding()
            .without_truncation();
        self.tokens.clear();
        guarded(|| library.encode_into(text, &options, &mut self.tokens))?;
        Ok(self.tokens.len() as u64)
    }
}
