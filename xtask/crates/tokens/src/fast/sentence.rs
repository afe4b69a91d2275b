//! Short words for the models of SentencePiece, which are given whole sentences, or all that lies between two spaces.
//!
//! No token can lie across two characters that no piece has side by side, so a text can be cut there. That makes
//! `self.items[0]` several words, each of which is likely to be in the cache.
//!
//! The models write a space as `▁`. Here the two are swapped, so that most texts need no change and words stay short.

use std::borrow::Cow;

use tk_encode::pipeline::Span;

pub(super) const DELIMITER: char = '▁';

/// The step of a tokenizer that turns each space into the delimiter.
#[derive(Clone, Copy)]
pub(super) struct Metaspace {
    pub(super) prepend: Prepend,
    /// Whether each delimiter starts a word.
    pub(super) splits: bool,
}

/// Which texts get a delimiter in front, unless they have one.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Prepend {
    Always,
    First,
    Never,
}

pub(super) struct Sentence {
    metaspace: Option<Metaspace>,
    /// For each pair of bytes, whether a text can be cut between them.
    is_cut: Vec<bool>,
}

#[derive(Default)]
pub(super) struct Scratch {
    text: String,
    words: Vec<Span>,
}

impl Sentence {
    pub(super) fn new(pieces: &[&str], unknown_piece: &str, metaspace: Option<Metaspace>) -> Self {
        // Two unknown characters may make one token, so one side of a cut must be known.
        let mut is_known = [false; 256];
        for piece in pieces {
            if let [byte] = *swapped(piece).as_bytes() {
                is_known[usize::from(byte)] = true;
            }
        }
        for byte in unknown_piece.bytes().take(1).chain(unknown_piece.bytes().last()) {
            is_known[usize::from(byte)] = false;
        }

        let mut is_cut: Vec<_> =
            (0..1 << 16).map(|pair| is_known[pair >> 8] || is_known[pair & 0xFF]).collect();
        for piece in pieces {
            for pair in swapped(piece).as_bytes().windows(2) {
                is_cut[position(pair[0], pair[1])] = false;
            }
        }
        if metaspace.is_some_and(|metaspace| metaspace.splits) {
            for byte in 0..=u8::MAX {
                is_cut[position(byte, b' ')] = true;
            }
        }
        Self { metaspace, is_cut }
    }

    /// Whether a text can be cut at each space that follows an ASCII letter or a longer character.
    pub(super) fn cuts_before_spaces(&self) -> bool {
        let mut last_bytes = (b'a'..=b'z').chain(b'A'..=b'Z').chain(0x80..0xC0);
        self.metaspace.is_some() && last_bytes.all(|byte| self.is_cut[position(byte, b' ')])
    }

    /// The words that a text has so far, spelled with spaces and delimiters swapped, and cut further.
    pub(super) fn cut<'s>(
        &self,
        text: &str,
        words: &[Span],
        is_first: bool,
        scratch: &'s mut Scratch,
    ) -> Result<(&'s str, &'s [Span]), String> {
        let has_delimiters = !text.is_ascii() && text.contains(DELIMITER);
        let prepend = self.metaspace.map_or(Prepend::Never, |metaspace| metaspace.prepend);
        let prepends = prepend == Prepend::Always || prepend == Prepend::First && is_first;

        scratch.text.clear();
        let mut word_count = 0;
        for word in words {
            let word = &text[word.range()];
            let start = scratch.text.len();
            if prepends && !word.starts_with([' ', DELIMITER]) {
                scratch.text.push(' ');
            }
            match self.metaspace {
                None => scratch.text.push_str(&swapped(word)),
                Some(_) if has_delimiters => scratch.text.push_str(&word.replace(DELIMITER, " ")),
                Some(_) => scratch.text.push_str(word),
            }
            word_count = self.add_words(start, scratch, word_count).ok_or("the text is too long")?;
        }
        Ok((&scratch.text, &scratch.words[..word_count]))
    }

    /// Adds the words from an offset to the end of the text, and returns how many words there are now.
    fn add_words(&self, start: usize, scratch: &mut Scratch, mut word_count: usize) -> Option<usize> {
        let bytes = &scratch.text.as_bytes()[start..];
        let end = u32::try_from(scratch.text.len()).ok()?;
        let mut start = u32::try_from(start).ok()?;
        if scratch.words.len() <= word_count + bytes.len() {
            scratch.words.resize(word_count + bytes.len() + 1, Span::default());
        }

        // Each place is written as if it were a cut, so that no branch is mispredicted.
        for (pair, offset) in bytes.windows(2).zip(start + 1..) {
            let is_cut = self.is_cut[position(pair[0], pair[1])];
            scratch.words[word_count] = Span::new(start, offset);
            word_count += usize::from(is_cut);
            start = std::hint::select_unpredictable(is_cut, offset, start);
        }
        scratch.words[word_count] = Span::new(start, end);
        Some(word_count + 1)
    }
}

/// A text with each space as the delimiter, and each delimiter as a space.
pub(super) fn swapped(text: &str) -> Cow<'_, str> {
    if !text.contains([' ', DELIMITER]) {
        return text.into();
    }

    let mut result = String::with_capacity(text.len() + DELIMITER.len_utf8());
    for character in text.chars() {
        result.push(match character {
            ' ' => DELIMITER,
            DELIMITER => ' ',
            other => other,
        });
    }
    result.into()
}

fn position(first: u8, second: u8) -> usize {
    usize::from(first) << 8 | usize::from(second)
}
