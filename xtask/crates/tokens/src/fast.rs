//! Counting byte-level BPE tokens without making them.
//!
//! A text is cut at added tokens and then into words. Each word's count is looked up, and only a new word is merged.

mod added;
mod bpe;
mod cache;
mod classes;
mod load;
mod split;
mod windows;

use std::borrow::Cow;

use unicode_normalization_alignments::{IsNormalized, UnicodeNormalization, is_nfc_quick};

use added::Added;
use bpe::Bpe;
use cache::Cache;
pub(crate) use load::steps;
use split::Splitter;

pub(crate) struct Fast {
    /// The added tokens that are looked for before normalizing, and after.
    raw: Added,
    normalized: Added,
    is_nfc: bool,
    adds_prefix_space: bool,
    splitter: Splitter,
    bpe: Bpe,
    /// How many tokens the post-processor puts around a text.
    frame: u64,
}

/// What a thread keeps between texts.
#[derive(Default)]
pub(crate) struct Scratch(Option<Cache>);

impl Fast {
    pub(crate) fn count(&self, text: &str, is_framed: bool, scratch: &mut Scratch) -> u64 {
        let cache = scratch.0.get_or_insert_with(Cache::new);
        let tokens = self.raw.count(text, |part| {
            let part = if self.is_nfc { nfc(part) } else { part.into() };
            self.normalized.count(&part, |piece| {
                let piece: Cow<'_, str> = if self.adds_prefix_space && !piece.starts_with(' ') {
                    format!(" {piece}").into()
                } else {
                    piece.into()
                };
                let mut tokens = 0;
                self.splitter.split(&piece, |start, ends| {
                    tokens += cache.count(piece.as_bytes(), start, ends, &self.bpe);
                });
                tokens
            })
        });
        tokens + if is_framed { self.frame } else { 0 }
    }
}

/// By the tables that the tokenizers library uses, which are older than the newest Unicode.
fn nfc(text: &str) -> Cow<'_, str> {
    // Latin letters and Han characters are their own normal form, and never combine with what is before them.
    let is_plain = |c: char| c < '\u{300}' || ('\u{4E00}'..='\u{9FFF}').contains(&c);
    if text.is_ascii()
        || text.split(is_plain).all(|run| run.is_empty() || is_nfc_quick(run.chars()) == IsNormalized::Yes)
    {
        return text.into();
    }
    text.nfc().map(|(character, _)| character).collect()
}
