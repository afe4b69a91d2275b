//! Merging one word's symbols, only to count what is left.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use rustc_hash::{FxHashMap, FxHashSet};

/// The rank of a pair that never merges. As a symbol, it is one that merges with nothing.
const NONE: u32 = u32::MAX;
/// Up to this many symbols, searching for the best pair is faster than keeping a heap.
const MAX_FEW_SYMBOLS: usize = 64;

pub(super) struct Merges {
    ranks: FxHashMap<(u32, u32), u32>,
    results: MergeResults,
}

/// The symbol that each rank makes.
enum MergeResults {
    /// The rank plus this, as in most vocabularies. That saves a wait for memory at each merge.
    Offset(u32),
    Listed(Vec<u32>),
}

/// A model that starts from a word's bytes.
pub(super) struct ByteBpe {
    merges: Merges,
    /// Each byte's symbol. A byte that the vocabulary lacks is dropped.
    symbols: [Option<u32>; 256],
    /// The rank of each pair of bytes, which saves half of the lookups.
    byte_ranks: Vec<u32>,
    /// The words that are one token without merging.
    whole_words: FxHashSet<Box<[u8]>>,
}

/// A model that starts from a word's characters, as those of SentencePiece do.
pub(super) struct CharacterBpe {
    pub(super) merges: Merges,
    pub(super) symbols: FxHashMap<char, u32>,
    pub(super) unknown: Unknown,
}

/// What becomes of a character that the vocabulary lacks.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Unknown {
    /// Each of its bytes is a token.
    Bytes,
    /// It is one token.
    Token,
    /// A run of such characters is one token.
    FusedToken,
}

/// Reusable buffers for one word.
#[derive(Default)]
pub(super) struct Scratch {
    symbols: Vec<u32>,
    /// For each symbol, the rank of merging it with the next.
    ranks: Vec<u32>,
}

impl ByteBpe {
    pub(super) fn new(
        merges: Merges,
        symbols: &[Option<u32>; 256],
        whole_words: FxHashSet<Box<[u8]>>,
    ) -> Self {
        let mut byte_ranks = Vec::with_capacity(1 << 16);
        for left in symbols {
            for right in symbols {
                byte_ranks.push(merges.rank(left.unwrap_or(NONE), right.unwrap_or(NONE)));
            }
        }
        Self { merges, symbols: *symbols, byte_ranks, whole_words }
    }

    pub(super) fn count(&self, word: &[u8], scratch: &mut Scratch) -> usize {
        if !self.whole_words.is_empty() && self.whole_words.contains(word) {
            return 1;
        }

        scratch.symbols.clear();
        scratch.ranks.clear();
        let mut previous = None;
        for byte in word.iter().map(|&byte| usize::from(byte)) {
            let Some(symbol) = self.symbols[byte] else { continue };
            scratch.symbols.push(symbol);
            if let Some(previous) = previous.replace(byte) {
                scratch.ranks.push(self.byte_ranks[previous << 8 | byte]);
            }
        }
        self.merges.count(scratch)
    }
}

impl CharacterBpe {
    pub(super) fn count(&self, word: &str, scratch: &mut Scratch) -> usize {
        let symbols = &mut scratch.symbols;
        symbols.clear();
        for character in word.chars() {
            match (self.symbols.get(&character), self.unknown) {
                (Some(&symbol), _) => symbols.push(symbol),
                (None, Unknown::Bytes) => symbols.extend(std::iter::repeat_n(NONE, character.len_utf8())),
                (None, Unknown::FusedToken) if symbols.last() == Some(&NONE) => {}
                (None, _) => symbols.push(NONE),
            }
        }

        scratch.ranks.clear();
        scratch.ranks.extend(symbols.windows(2).map(|pair| self.merges.rank(pair[0], pair[1])));
        self.merges.count(scratch)
    }
}

impl Merges {
    /// Takes the two symbols and the result of each merge, best first.
    pub(super) fn new(merges: &[[u32; 3]]) -> Self {
        let ranked = || merges.iter().zip(0_u32..);
        let offset = merges.first().map_or(0, |&[.., merged]| merged);
        let results = if ranked().all(|(&[.., merged], rank)| merged.checked_sub(rank) == Some(offset)) {
            MergeResults::Offset(offset)
        } else {
            MergeResults::Listed(merges.iter().map(|&[.., merged]| merged).collect())
        };

        let ranks = ranked().map(|(&[left, right, _], rank)| ((left, right), rank)).collect();
        Self { ranks, results }
    }

    fn merged_symbol(&self, rank: u32) -> u32 {
        match &self.results {
            MergeResults::Offset(offset) => offset + rank,
            MergeResults::Listed(symbols) => symbols[rank as usize],
        }
    }

    fn rank(&self, left: u32, right: u32) -> u32 {
        self.ranks.get(&(left, right)).copied().unwrap_or(NONE)
    }

    /// How many of a word's symbols are left after merging.
    fn count(&self, word: &mut Scratch) -> usize {
        let length = word.symbols.len();
        if length < 2 {
            return length;
        }

        word.ranks.push(NONE);
        let merges = if length <= MAX_FEW_SYMBOLS { self.merge_few(word) } else { self.merge_many(word) };
        length - merges
    }

    /// Returns the number of merges. A bit says which places still hold a symbol, so nothing is moved.
    fn merge_few(&self, Scratch { symbols, ranks }: &mut Scratch) -> usize {
        let mut live = u64::MAX >> (MAX_FEW_SYMBOLS - symbols.len());
        let mut merges = 0;
        loop {
            let rank = ranks.iter().copied().min().unwrap_or(NONE);
            if rank == NONE {
                return merges;
            }

            let merged = self.merged_symbol(rank);
            let index = ranks.iter().position(|&other| other == rank).unwrap_or(0);

            let next_live = |live: u64| (live & (!1 << index)).trailing_zeros() as usize;
            let right = next_live(live);
            live &= !(1 << right);
            symbols[index] = merged;
            ranks[right] = NONE;
            merges += 1;

            ranks[index] = symbols.get(next_live(live)).map_or(NONE, |&next| self.rank(symbols[index], next));
            if let Some(left) = (live & !(u64::MAX << index)).checked_ilog2() {
                ranks[left as usize] = self.rank(symbols[left as usize], symbols[index]);
            }
        }
    }

    /// Returns the number of merges, in time that grows as n log n.
    fn merge_many(&self, Scratch { symbols, ranks }: &mut Scratch) -> usize {
        let length = symbols.len();
        let mergeable = ranks.iter().enumerate().filter(|&(_, &rank)| rank != NONE);
        let mut heap: BinaryHeap<_> =
            mergeable.map(|(index, &rank)| Reverse(candidate(rank, index))).collect();
        let mut previous: Vec<_> = (0..length).map(|index| index.wrapping_sub(1)).collect();
        let mut next: Vec<_> = (1..=length).collect();

        let mut merges = 0;
        while let Some(Reverse(best)) = heap.pop() {
            let (rank, index) = parts_of(best);
            if ranks[index] != rank {
                continue;
            }

            let right = next[index];
            symbols[index] = self.merged_symbol(rank);
            ranks[right] = NONE;
            ranks[index] = NONE;
            next[index] = next[right];
            if next[index] < length {
                previous[next[index]] = index;
            }
            merges += 1;

            for left in [index, previous[index]] {
                if left < length && next[left] < length {
                    ranks[left] = self.rank(symbols[left], symbols[next[left]]);
                    if ranks[left] != NONE {
                        heap.push(Reverse(candidate(ranks[left], left)));
                    }
                }
            }
        }
        merges
    }
}

/// A merge as one number, which is least for the best rank, and then for the first place.
fn candidate(rank: u32, index: usize) -> u64 {
    u64::from(rank) << 32 | index as u64
}

#[expect(clippy::cast_possible_truncation, reason = "the halves are wanted")]
fn parts_of(candidate: u64) -> (u32, usize) {
    ((candidate >> 32) as u32, candidate as u32 as usize)
}
