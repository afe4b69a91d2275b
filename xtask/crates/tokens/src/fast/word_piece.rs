//! The model of BERT, which takes the longest piece that fits, again and again.

use rustc_hash::FxHashSet;

pub(super) struct WordPiece {
    first_pieces: FxHashSet<Box<str>>,
    /// The pieces that continue a word, without their prefix.
    later_pieces: FxHashSet<Box<str>>,
    max_piece_bytes: usize,
    max_word_characters: usize,
}

impl WordPiece {
    pub(super) fn new(pieces: &[&str], prefix: &str, max_word_characters: usize) -> Self {
        Self {
            first_pieces: pieces.iter().map(|&piece| piece.into()).collect(),
            later_pieces: pieces
                .iter()
                .filter_map(|piece| piece.strip_prefix(prefix))
                .map(Box::from)
                .collect(),
            max_piece_bytes: pieces.iter().map(|piece| piece.len()).max().unwrap_or(0),
            max_word_characters,
        }
    }

    /// A word that is too long, or can't be made of pieces, is the one unknown token.
    pub(super) fn count(&self, word: &str) -> usize {
        if word.chars().count() > self.max_word_characters {
            return 1;
        }

        let mut tokens = 0;
        let mut rest = word;
        while !rest.is_empty() {
            let pieces = if tokens == 0 { &self.first_pieces } else { &self.later_pieces };
            let is_piece = |&length: &usize| rest.get(..length).is_some_and(|start| pieces.contains(start));
            let Some(length) = (1..=rest.len().min(self.max_piece_bytes)).rfind(is_piece) else { return 1 };
            tokens += 1;
            rest = &rest[length..];
        }
        tokens
    }
}
