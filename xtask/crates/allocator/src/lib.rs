//! The whole tool's allocator. Parsing makes and frees millions of small values, and with the system's allocator that
//! took a third of the time. But mimalloc touches new pages for each size of block, which a wrapper would pay for at every
//! call of a compiler, so the first bytes come from a plain buffer.
//!
//! It is a crate so that it can be optimised more than the command around it.
#![expect(unsafe_code, reason = "an allocator can't be written without")]

mod budget;
mod cache;

use std::alloc::{GlobalAlloc, Layout};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use libmimalloc_sys::{
    mi_free, mi_malloc, mi_malloc_aligned, mi_option_set, mi_option_t, mi_realloc, mi_realloc_aligned,
    mi_zalloc_aligned,
};

pub use budget::Budget;

/// The size of the buffer, which is more than a compiler wrapper needs.
const BUFFER_BYTES: usize = 256 << 10;

/// mimalloc aligns every block to this, and takes three times as long when it is asked for an alignment.
const PLAIN_ALIGNMENT: usize = size_of::<usize>();

/// A block of up to this size is moved when it grows.
const SMALL_BYTES: usize = 4 << 10;

/// `mi_option_purge_delay` in mimalloc 2, for which the bindings have no name.
const PURGE_DELAY: mi_option_t = 15;
/// By default freed pages go back to the system after 10 ms, and most are soon wanted and cleared again.
const PURGE_DELAY_MS: std::ffi::c_long = 500;

/// Each part of it is given out once.
static mut BUFFER: [u8; BUFFER_BYTES] = [0; BUFFER_BYTES];
static USED: AtomicUsize = AtomicUsize::new(0);

#[global_allocator]
static ALLOCATOR: Allocator = Allocator;

struct Allocator;

/// Once the buffer is used up, threads only read its counter.
fn has_buffer() -> bool {
    USED.load(Relaxed) < BUFFER_BYTES
}

/// Allocates from the buffer, or with a large alignment. It is a separate function so that the usual case saves no
/// registers.
#[cold]
#[inline(never)]
fn allocate_rarely(layout: Layout) -> *mut u8 {
    // SAFETY: mimalloc takes any size and alignment.
    take_from_buffer(layout)
        .unwrap_or_else(|| unsafe { mi_malloc_aligned(layout.size(), layout.align()).cast() })
}

fn take_from_buffer(layout: Layout) -> Option<*mut u8> {
    if !has_buffer() || layout.size().max(layout.align()) > BUFFER_BYTES {
        return None;
    }
    let room = layout.size() + layout.align() - 1;
    let from = USED.fetch_add(room, Relaxed);
    if from + room >= BUFFER_BYTES {
        // SAFETY: this only stores a number, and the option exists.
        unsafe { mi_option_set(PURGE_DELAY, PURGE_DELAY_MS) };
    }

    if from + room > BUFFER_BYTES {
        return None;
    }

    let start = (&raw mut BUFFER).cast::<u8>().wrapping_add(from);
    let padding = start.addr().wrapping_neg() % layout.align();
    Some(start.wrapping_add(padding))
}

fn is_in_buffer(block: *mut u8) -> bool {
    block.addr().wrapping_sub((&raw const BUFFER).addr()) < BUFFER_BYTES
}

/// The words in a block that the cache can keep.
fn cached_words(layout: Layout) -> Option<usize> {
    let is_cached = layout.size() <= cache::MAX_BYTES && layout.align() <= PLAIN_ALIGNMENT;
    if is_cached { Some(layout.size().div_ceil(PLAIN_ALIGNMENT)) } else { None }
}

// SAFETY: `take_from_buffer` gives aligned blocks of zeros that never overlap. The cache and mimalloc get back only
// mimalloc's blocks, whose sizes and addresses are whole words, since it is built without padding.
unsafe impl GlobalAlloc for Allocator {
    #[inline]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        budget::take(layout.size());
        if let Some(block) = cached_words(layout).and_then(cache::take) {
            return block;
        }
        if has_buffer() || layout.align() > PLAIN_ALIGNMENT {
            return allocate_rarely(layout);
        }
        unsafe { mi_malloc(layout.size()).cast() }
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        budget::take(layout.size());
        take_from_buffer(layout)
            .unwrap_or_else(|| unsafe { mi_zalloc_aligned(layout.size(), layout.align()).cast() })
    }

    #[inline]
    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        budget::give_back(layout.size());
        if is_in_buffer(block) {
            return;
        }
        if !cached_words(layout).is_some_and(|words| unsafe { cache::keep(block, words) }) {
            unsafe { mi_free(block.cast()) };
        }
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        // mimalloc's own way is slow for small blocks, which hardly ever grow in place.
        if !is_in_buffer(block) && size > SMALL_BYTES {
            budget::give_back(layout.size());
            budget::take(size);
            return if layout.align() <= PLAIN_ALIGNMENT {
                unsafe { mi_realloc(block.cast(), size).cast() }
            } else {
                unsafe { mi_realloc_aligned(block.cast(), size, layout.align()).cast() }
            };
        }
        // SAFETY: the caller promises that the size suits the alignment, and both blocks hold the bytes that are copied.
        unsafe {
            let moved = self.alloc(Layout::from_size_align_unchecked(size, layout.align()));
            if !moved.is_null() {
                moved.copy_from_nonoverlapping(block, layout.size().min(size));
                self.dealloc(block, layout);
            }
            moved
        }
    }
}

#[cfg(test)]
mod tests {
    use std::collections::VecDeque;

    /// The blocks pass through the buffer, mimalloc and the cache, and half of them were allocated by another thread.
    #[test]
    fn blocks_that_are_reused_never_overlap() {
        let block = |round: usize| vec![round.to_le_bytes()[0]; 1 + round * 37 % 2500];
        let from_other_thread = std::thread::spawn(move || (0..30_000).map(block).collect::<Vec<_>>());

        let mut held = VecDeque::new();
        for (round, foreign) in from_other_thread.join().unwrap().into_iter().enumerate() {
            held.extend([(round, foreign), (round + 1, block(round + 1))]);
            while held.len() > 500 {
                let (round, oldest) = held.pop_front().unwrap();
                assert_eq!(oldest, block(round));
            }
        }
    }

    #[test]
    fn a_busy_thread_gets_back_the_block_that_it_freed_last() {
        for _ in 0..50_000 {
            drop(std::hint::black_box(vec![1_u8; 100]));
        }

        let first = std::hint::black_box(vec![1_u8; 100]);
        let address = first.as_ptr().addr();
        drop(first);
        let second = std::hint::black_box(vec![1_u8; 99]);
        assert_eq!(second.as_ptr().addr(), address);
    }
}
