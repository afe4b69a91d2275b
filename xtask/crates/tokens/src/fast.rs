//! Counting a text's tokens without building the list of them.
//!
//! A text is cut at added tokens, normalized, and cut into words. Each word's count is looked up, and only a new word goes
//! to the model. The tokenizers library supplies the normalizers and the splitting rules.

mod added;
mod bpe;
mod cache;
mod load;
mod model;
mod normalize;
mod sentence;
mod split;
mod unigram;
mod word_piece;

use std::borrow::Cow;

use added::AddedTokens;
use cache::Cache;
use model::Model;
pub(crate) use model::WrittenModel;
use normalize::Normalizer;
use sentence::Sentence;
use split::Splitter;

/// opsheet's own counter, for the tokenizers whose counts it reproduces exactly.
pub(crate) struct Fast {
    /// The added tokens that are looked for before normalizing.
    raw_tokens: AddedTokens,
    normalizer: Normalizer,
    /// The added tokens that are looked for after normalizing.
    normalized_tokens: AddedTokens,
    adds_prefix_space: bool,
    splitter: Splitter,
    /// For a model that reads characters, and may be given a whole text as one word.
    sentence: Option<Sentence>,
    model: Model,
    /// How many tokens the post-processor puts around a text.
    frame_length: u64,
}

/// What a thread keeps between texts.
#[derive(Default)]
pub(crate) struct Scratch {
    cache: Cache,
    split: split::Scratch,
    sentence: sentence::Scratch,
    model: bpe::Scratch,
}

impl Fast {
    /// Counts a text, with the post-processor's tokens if `is_framed`. An error is the library's message.
    pub(crate) fn count(&self, text: &str, is_framed: bool, scratch: &mut Scratch) -> Result<u64, String> {
        let tokens = self.raw_tokens.count(text, |part_start, part| {
            let part = self.normalizer.apply(part)?;
            self.normalized_tokens
                .count(&part, |start, piece| self.count_piece(piece, part_start + start == 0, scratch))
        })?;
        Ok(if is_framed { tokens + self.frame_length } else { tokens })
    }

    /// Whether no token has a letter and then a space.
    pub(crate) fn ends_tokens_before_spaces(&self) -> bool {
        self.sentence.as_ref().is_some_and(Sentence::cuts_before_spaces)
    }

    /// Counts a text that has no added token.
    fn count_piece(&self, piece: &str, is_first: bool, scratch: &mut Scratch) -> Result<u64, String> {
        let mut piece = Cow::Borrowed(piece);
        if self.adds_prefix_space && !piece.starts_with(' ') {
            piece = format!(" {piece}").into();
        }
        let words = self.splitter.split(&piece, &mut scratch.split)?;

        let mut count_word = |word: &str| self.model.count(word, &mut scratch.model);
        let Some(sentence) = &self.sentence else {
            return Ok(scratch.cache.count(&piece, words, count_word));
        };
        let (text, words) = sentence.cut(&piece, words, is_first, &mut scratch.sentence)?;
        Ok(scratch.cache.count(text, words, |word| count_word(&sentence::swapped(word))))
    }
}
