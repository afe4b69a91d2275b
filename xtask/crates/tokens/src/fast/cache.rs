//! One thread's cache of how many tokens each word has. Its size is fixed, whatever the dataset.

use rustc_hash::FxHashMap;
use tk_encode::pipeline::Span;

/// A slot holds a word of up to this many bytes. Its last byte has the length, and above that the count.
const MAX_SHORT_BYTES: usize = 15;
const COUNT_SHIFT: u32 = 124;
const MAX_SHORT_COUNT: u64 = 15;
const BUCKET_BITS: u32 = 17;

/// A longer word, up to this length, is kept in a map.
const MAX_LONG_BYTES: usize = 96;
/// The map is emptied when it has this many words.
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
    lookups: Vec<(u128, usize)>,
    /// A buffer for the words that aren't in the cache.
    misses: Vec<Span>,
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
            self.misses = vec![Span::default(); WORDS_AT_ONCE];
        }

        let mut total = 0;
        for words in words.chunks(WORDS_AT_ONCE) {
            self.lookups.clear();
            self.lookups.extend(words.iter().map(|&word| key(text, word)).map(|key| (key, bucket_of(key))));

            // A lookup mostly waits for memory. In a loop this short, the processor waits for many at once.
            let slots = self.lookups.iter().map(|&(_, bucket)| self.buckets[bucket].0[0] >> 64);
            std::hint::black_box(slots.fold(0, |mixed, slot| mixed ^ slot));

            let mut miss_count = 0;
            for (&word, &(key, bucket)) in words.iter().zip(&self.lookups) {
                let count = self.buckets[bucket].count(key);
                total += count;
                self.misses[miss_count] = word;
                miss_count += usize::from(count == 0);
            }
            for index in 0..miss_count {
                total += self.add(text, self.misses[index], &mut count_word);
            }
        }
        total
    }

    fn add(&mut self, text: &str, span: Span, count_word: &mut impl FnMut(&str) -> u64) -> u64 {
        let word = &text[span.range()];
        if word.len() > MAX_SHORT_BYTES {
            return self.add_long(word, count_word);
        }

        // The same word may have been added since it was looked up.
        let key = key(text, span);
        let bucket = &mut self.buckets[bucket_of(key)];
        let cached = bucket.count(key);
        if cached > 0 {
            return cached;
        }

        let count = count_word(word);
        if (1..=MAX_SHORT_COUNT).contains(&count) {
            *bucket = Bucket([key | u128::from(count) << COUNT_SHIFT, bucket.0[0]]);
        }
        count
    }

    fn add_long(&mut self, word: &str, count_word: &mut impl FnMut(&str) -> u64) -> u64 {
        if word.len() > MAX_LONG_BYTES {
            return count_word(word);
        }
        if let Some(&cached) = self.long.get(word) {
            return cached;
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

    let (mask, length) = MASKS[((word.end - word.start) as usize).min(MAX_SHORT_BYTES + 1)];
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
const MASKS: [(u128, u128); MAX_SHORT_BYTES + 2] = {
    let mut masks = [(0, 0); MAX_SHORT_BYTES + 2];
    let mut length = 0;
    while length <= MAX_SHORT_BYTES {
        masks[length] = ((1 << (8 * length)) - 1, (length as u128) << (8 * MAX_SHORT_BYTES));
        length += 1;
    }
    masks
};
