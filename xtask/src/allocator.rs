//! The whole tool's allocator. Parsing makes and frees millions of small values, and with the system's allocator that
//! took a third of the time. But mimalloc starts by clearing huge pages, which a wrapper would pay for at every call of
//! a compiler, so the first bytes come from a plain buffer.
#![expect(unsafe_code, reason = "an allocator can't be written without")]

use std::alloc::{GlobalAlloc, Layout};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use mimalloc::MiMalloc;

/// More than a wrapper needs.
const SIZE: usize = 256 << 10;

/// Each part of it is given out once.
static mut BUFFER: [u8; SIZE] = [0; SIZE];
static USED: AtomicUsize = AtomicUsize::new(0);

#[global_allocator]
static ALLOCATOR: Allocator = Allocator;

struct Allocator;

fn take(layout: Layout) -> Option<*mut u8> {
    // Once the buffer is used up, threads only read this.
    if USED.load(Relaxed) >= SIZE || layout.size().max(layout.align()) > SIZE {
        return None;
    }
    let room = layout.size() + layout.align() - 1;
    let from = USED.fetch_add(room, Relaxed);
    let start = (&raw mut BUFFER).cast::<u8>().wrapping_add(from);
    (from + room <= SIZE).then(|| start.wrapping_add(start.addr().wrapping_neg() % layout.align()))
}

fn is_taken(block: *mut u8) -> bool {
    block.addr().wrapping_sub((&raw const BUFFER).addr()) < SIZE
}

// SAFETY: `take` gives aligned blocks of zeros that never overlap, and mimalloc gets back only its own.
unsafe impl GlobalAlloc for Allocator {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        take(layout).unwrap_or_else(|| unsafe { MiMalloc.alloc(layout) })
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        take(layout).unwrap_or_else(|| unsafe { MiMalloc.alloc_zeroed(layout) })
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        if !is_taken(block) {
            unsafe { MiMalloc.dealloc(block, layout) };
        }
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        if !is_taken(block) {
            return unsafe { MiMalloc.realloc(block, layout, size) };
        }
        // SAFETY: the caller promises that the size suits the alignment, and both blocks hold the bytes that are copied.
        unsafe {
            let moved = self.alloc(Layout::from_size_align_unchecked(size, layout.align()));
            if !moved.is_null() {
                moved.copy_from_nonoverlapping(block, layout.size().min(size));
            }
            moved
        }
    }
}
