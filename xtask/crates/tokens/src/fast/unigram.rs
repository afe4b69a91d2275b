//! The model of T5 and XLM-R, which takes the pieces whose scores have the highest sum.

use rustc_hash::FxHashMap;

use super::bpe::Unknown;

/// How much worse an unknown character scores than the worst piece.
const UNKNOWN_PENALTY: f64 = 10.0;

pub(super) struct Unigram {
    scores: FxHashMap<Box<str>, f64>,
    /// The bytes of the longest piece that starts with each character.
    longest: FxHashMap<char, usize>,
    unknown_piece: Box<str>,
    unknown_score: f64,
    unknown: Unknown,
}

/// The best way to the end of a piece.
#[derive(Clone, Copy)]
struct Path {
    score: f64,
    /// Where that piece starts.
    start: usize,
    is_unknown: bool,
}

impl Unigram {
    pub(super) fn new(pieces: &[(&str, f64)], unknown_piece: &str, unknown: Unknown) -> Self {
        let mut longest = FxHashMap::default();
        for (piece, _) in pieces {
            if let Some(first) = piece.chars().next() {
                let known = longest.entry(first).or_default();
                *known = piece.len().max(*known);
            }
        }

        Self {
            scores: pieces.iter().map(|&(piece, score)| (piece.into(), score)).collect(),
            longest,
            unknown_piece: unknown_piece.into(),
            unknown_score: pieces.iter().map(|&(_, score)| score).fold(f64::INFINITY, f64::min)
                - UNKNOWN_PENALTY,
            unknown,
        }
    }

    pub(super) fn count(&self, word: &str) -> usize {
        let paths = self.best_paths(word);
        let mut tokens = 0;
        let mut end = word.len();

        while let Some(mut last) = paths[end] {
            // A run of unknown characters counts as one piece.
            while last.is_unknown
                && let Some(before) = paths[last.start]
                && before.is_unknown
            {
                last = before;
            }
            let text = &word[last.start..end];
            let is_bytes =
                last.is_unknown && self.unknown == Unknown::Bytes && !self.scores.contains_key(text);
            tokens += if is_bytes { text.len() } else { 1 };
            end = last.start;
        }
        tokens
    }

    /// For each offset in a word, the best way to it. Of equal ones, the first that is found counts.
    fn best_paths(&self, word: &str) -> Vec<Option<Path>> {
        let mut paths: Vec<Option<Path>> = vec![None; word.len() + 1];
        for (start, first) in word.char_indices() {
            let score_so_far = paths[start].map_or(0.0, |path| path.score);
            let mut offer = |end: usize, piece_score: f64, is_unknown: bool| {
                let score = score_so_far + piece_score;
                if paths[end].is_none_or(|known| score > known.score) {
                    paths[end] = Some(Path { score, start, is_unknown });
                }
            };

            let first_end = start + first.len_utf8();
            let last_end = word.len().min(start + self.longest.get(&first).copied().unwrap_or(0));
            let mut is_first_known = false;
            for end in first_end..=last_end {
                if let Some(piece) = word.get(start..end)
                    && let Some(&score) = self.scores.get(piece)
                {
                    offer(end, score, *piece == *self.unknown_piece);
                    is_first_known |= end == first_end;
                }
            }
            if !is_first_known {
                offer(first_end, self.unknown_score, true);
            }
        }
        paths
    }
}
