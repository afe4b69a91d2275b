//! Each thread keeps the small blocks that it freed last, and gives those out first.
//!
//! They are still in the processor's cache. mimalloc uses up a whole page before it returns to them.

use std::cell::Cell;
use std::ptr::null_mut;

use crate::PLAIN_ALIGNMENT;

/// The size of the largest block that is kept.
pub(crate) const MAX_BYTES: usize = 2 << 10;

/// How many bytes are kept in blocks of one size.
const BYTES_OF_EACH_SIZE: usize = 16 << 10;

/// A thread keeps nothing until it has freed this many blocks, since what it keeps is lost when it ends.
const FREED_BEFORE_KEEPING: usize = 10_000;

const SIZES: usize = MAX_BYTES / PLAIN_ALIGNMENT + 1;

/// The free blocks of one size. Each starts with the address of the next.
struct Stack {
    top: Cell<*mut u8>,
    /// How many more it takes.
    room: Cell<usize>,
}

struct Cache {
    /// By the number of words in a block.
    stacks: [Stack; SIZES],
    /// How many blocks found no room.
    refused: Cell<usize>,
}

thread_local! {
    static CACHE: Cache = const {
        let stacks = [const { Stack { top: Cell::new(null_mut()), room: Cell::new(0) } }; SIZES];
        Cache { stacks, refused: Cell::new(0) }
    };
}

/// A kept block of this many words.
#[inline]
pub(crate) fn take(words: usize) -> Option<*mut u8> {
    CACHE.with(|cache| {
        let stack = &cache.stacks[words];
        let block = stack.top.get();
        if block.is_null() {
            return None;
        }

        // SAFETY: `keep` wrote the next address there, and nothing has used the block since.
        stack.top.set(unsafe { block.cast::<*mut u8>().read_unaligned() });
        stack.room.set(stack.room.get() + 1);
        Some(block)
    })
}

/// Keeps a block if there is room, and returns whether there was.
///
/// # Safety
/// The block must be free, aligned to a word, and have this many words, which is at least one.
#[inline]
pub(crate) unsafe fn keep(block: *mut u8, words: usize) -> bool {
    CACHE.with(|cache| {
        let stack = &cache.stacks[words];
        let Some(room) = stack.room.get().checked_sub(1) else {
            cache.refused.set(cache.refused.get().wrapping_add(1));
            if cache.refused.get() == FREED_BEFORE_KEEPING {
                cache.make_room();
            }
            return false;
        };

        // SAFETY: the caller gave the block up, and an address fits it.
        unsafe { block.cast::<*mut u8>().write_unaligned(stack.top.get()) };
        stack.top.set(block);
        stack.room.set(room);
        true
    })
}

impl Cache {
    #[cold]
    fn make_room(&self) {
        for (words, stack) in self.stacks.iter().enumerate().skip(1) {
            stack.room.set(BYTES_OF_EACH_SIZE / (words * PLAIN_ALIGNMENT));
        }
    }
}
