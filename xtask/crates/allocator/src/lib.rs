//! The whole tool's allocator. Parsing makes and frees millions of small values, and with the system's allocator that
//! took a third of the time. But mimalloc touches new pages for each size of block, which a wrapper would pay for at every
//! call of a compiler, so the first bytes come from a plain buffer.
//!
//! It is a crate so that it can be optimised more than the command around it.
#![expect(unsafe_code, reason = "an allocator can't be written without")]

mod budget;

use std::alloc::{GlobalAlloc, Layout};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use libmimalloc_sys::{
    mi_free, mi_malloc, mi_malloc_aligned, mi_option_set, mi_option_t, mi_realloc, mi_realloc_aligned,
    mi_zalloc_aligned,
};

pub use budget::Budget;

/// More than a wrapper needs.
const SIZE: usize = 256 << 10;

/// mimalloc aligns every block to this, and takes three times as long when it is asked for an alignment.
const PLAIN_ALIGNMENT: usize = size_of::<usize>();

/// A block of up to this size is moved when it grows.
const SMALL: usize = 4 << 10;

/// `mi_option_purge_delay` in mimalloc 2, for which the bindings have no name.
const PURGE_DELAY: mi_option_t = 15;
/// By default freed pages go back to the system after 10 ms, and most are soon wanted and cleared again.
const PURGE_DELAY_MS: std::ffi::c_long = 500;

/// Each part of it is given out once.
static mut BUFFER: [u8; SIZE] = [0; SIZE];
static USED: AtomicUsize = AtomicUsize::new(0);

#[global_allocator]
static ALLOCATOR: Allocator = Allocator;

struct Allocator;

/// Once the buffer is used up, threads only read its counter.
fn has_buffer() -> bool {
    USED.load(Relaxed) < SIZE
}

/// It is kept apart so that the usual case needs no registers saved.
#[cold]
#[inline(never)]
fn allocate_rarely(layout: Layout) -> *mut u8 {
    // SAFETY: mimalloc takes any size and alignment.
    take(layout).unwrap_or_else(|| unsafe { mi_malloc_aligned(layout.size(), layout.align()).cast() })
}

fn take(layout: Layout) -> Option<*mut u8> {
    if !has_buffer() || layout.size().max(layout.align()) > SIZE {
        return None;
    }
    let room = layout.size() + layout.align() - 1;
    let from = USED.fetch_add(room, Relaxed);
    if from + room >= SIZE {
        // SAFETY: this only stores a number, and the option exists.
        unsafe { mi_option_set(PURGE_DELAY, PURGE_DELAY_MS) };
    }

    let start = (&raw mut BUFFER).cast::<u8>().wrapping_add(from);
    (from + room <= SIZE).then(|| start.wrapping_add(start.addr().wrapping_neg() % layout.align()))
}

fn is_taken(block: *mut u8) -> bool {
    block.addr().wrapping_sub((&raw const BUFFER).addr()) < SIZE
}

// SAFETY: `take` gives aligned blocks of zeros that never overlap, and mimalloc gets back only its own.
unsafe impl GlobalAlloc for Allocator {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        budget::take(layout.size());
        if has_buffer() || layout.align() > PLAIN_ALIGNMENT {
            return allocate_rarely(layout);
        }
        unsafe { mi_malloc(layout.size()).cast() }
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        budget::take(layout.size());
        take(layout).unwrap_or_else(|| unsafe { mi_zalloc_aligned(layout.size(), layout.align()).cast() })
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        budget::give_back(layout.size());
        if !is_taken(block) {
            unsafe { mi_free(block.cast()) };
        }
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        // mimalloc's own way is slow for small blocks, which hardly ever grow in place.
        if !is_taken(block) && size > SMALL {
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
