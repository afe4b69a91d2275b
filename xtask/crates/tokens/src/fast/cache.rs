//! One thread's memory of how many tokens each word has. Its size is fixed, whatever the dataset.

use rustc_hash::FxHashMap;
use tk_encode::pipeline::Span;

/// A slot holds a word of up to this many bytes. Its last byte has the length, and above that the count.
const SHORT: usize = 15;
const COUNT_SHIFT: u32 = 124;
const MAX_SHORT_COUNT: u64 = 15;
const BUCKET_BITS: u32 = 17;

/// Longer words, up to this length, are kept in a map of at most so many.
const LONG: usize = 96;
const MAX_LONG_WORDS: usize = 1 << 15;

/// How many words are looked up before the new ones among them are counted.
const WORDS_AT_ONCE: usize = 256;

/// Two slots, the newer first, in one line of the processor's cache.
#[derive(Clone, Copy, Default)]
#[repr(align(32))]
struct Bucket([u128; 2]);

#[derive(Default)]
pub(super) struct Cache {
    /// Empty until the first text.
    buckets: Vec<Bucket>,
    long: FxHashMap<Box<str>, u64>,
    /// The key and the bucket of each word that is being looked up.
    wanted: Vec<(u128, usize)>,
    /// Room for those that aren't found.
    unknown: Vec<Span>,
}

impl Cache {
    /// The tokens of some words of a text. `count_word` is asked about those that aren't known.
    pub(super) fn count(
        &mut self,
        text: &str,
        words: &[Span],
        mut count_word: impl FnMut(&str) -> u64,
    ) -> u64 {
        if self.buckets.is_empty() {
            self.buckets = vec![Bucket::default(); 1 << BUCKET_BITS];
            self.unknown = vec![Span::default(); WORDS_AT_ONCE];
        }

        let mut total = 0;
        for words in words.chunks(WORDS_AT_ONCE) {
            self.wanted.clear();
            self.wanted.extend(words.iter().map(|&word| key(text, word)).map(|key| (key, bucket_of(key))));

            // A lookup mostly waits for memory. In a loop this short, the processor waits for many at once.
            let slots = self.wanted.iter().map(|&(_, bucket)| self.buckets[bucket].0[0] >> 64);
            std::hint::black_box(slots.fold(0, |mixed, slot| mixed ^ slot));

            let mut found = 0;
            for (&word, &(key, bucket)) in words.iter().zip(&self.wanted) {
                let count = self.buckets[bucket].count(key);
                total += count;
                self.unknown[found] = word;
                found += usize::from(count == 0);
            }
            for at in 0..found {
                total += self.add(text, self.unknown[at], &mut count_word);
            }
        }
        total
    }

    fn add(&mut self, text: &str, span: Span, count_word: &mut impl FnMut(&str) -> u64) -> u64 {
        let word = &text[span.range()];
        if word.len() > SHORT {
            return self.add_long(word, count_word);
        }

        // It may have come up since it was looked for.
        let key = key(text, span);
        let bucket = &mut self.buckets[bucket_of(key)];
        let known = bucket.count(key);
        if known > 0 {
            return known;
        }

        let count = count_word(word);
        if (1..=MAX_SHORT_COUNT).contains(&count) {
            *bucket = Bucket([key | u128::from(count) << COUNT_SHIFT, bucket.0[0]]);
        }
        count
    }

    fn add_long(&mut self, word: &str, count_word: &mut impl FnMut(&str) -> u64) -> u64 {
        if word.len() > LONG {
            return count_word(word);
        }
        if let Some(&known) = self.long.get(word) {
            return known;
        }

        if self.long.len() == MAX_LONG_WORDS {
            self.long.clear();
        }
        let count = count_word(word);
        self.long.insert(word.into(), count);
        count
    }
}

impl Bucket {
    /// The count for a key, or 0 if that isn't known.
    #[inline]
    fn count(&self, key: u128) -> u64 {
        count_in(self.0[0], key) | count_in(self.0[1], key)
    }
}

/// A short word's bytes and length. A long word has the key 0, which only an empty slot holds.
#[inline]
fn key(text: &str, word: Span) -> u128 {
    // Reading past the word and masking is much faster than copying it.
    let rest = &text.as_bytes()[word.start as usize..];
    let sixteen = rest.first_chunk().copied().unwrap_or_else(|| padded(rest));

    let (mask, length) = MASKS[((word.end - word.start) as usize).min(SHORT + 1)];
    u128::from_le_bytes(sixteen) & mask | length
}

#[cold]
fn padded(bytes: &[u8]) -> [u8; 16] {
    let mut sixteen = [0; 16];
    sixteen[..bytes.len()].copy_from_slice(bytes);
    sixteen
}

#[inline]
#[expect(clippy::cast_possible_truncation, reason = "the halves of a key are wanted")]
fn bucket_of(key: u128) -> usize {
    let mixed = key as u64 ^ ((key >> 64) as u64).wrapping_mul(0xD6E8_FEB8_6659_FD93);
    (mixed.wrapping_mul(0x9E37_79B9_7F4A_7C15) >> (64 - BUCKET_BITS)) as usize
}

#[inline]
fn count_in(slot: u128, key: u128) -> u64 {
    let holds_key = (slot ^ key) << (128 - COUNT_SHIFT) == 0;
    std::hint::select_unpredictable(holds_key, (slot >> COUNT_SHIFT) as u64, 0)
}

/// For each length, the bits of that many bytes, and the length in its place in a key. The last is for long words.
const MASKS: [(u128, u128); SHORT + 2] = {
    let mut masks = [(0, 0); SHORT + 2];
    let mut length = 0;
    while length <= SHORT {
        masks[length] = ((1 << (8 * length)) - 1, (length as u128) << (8 * SHORT));
        length += 1;
    }
    masks
};
