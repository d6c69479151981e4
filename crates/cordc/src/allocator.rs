//! The global allocator: mimalloc for small blocks and the system allocator for large ones.
//!
//! Checking makes many small allocations, which mimalloc serves fastest. Exploring grows a few huge
//! vectors, which the system allocator can extend in place where mimalloc would hold two copies.
//! The `allocators` benchmark compares this with each of the two alone.

#![allow(unsafe_code, reason = "an allocator cannot be written without it")]

use std::alloc::{GlobalAlloc, Layout, System};
use std::ptr::null_mut;
use std::sync::Once;

use libmimalloc_sys::mi_reserve_os_memory_ex;
use mimalloc::MiMalloc;

/// The smallest block that goes to the system allocator. The benchmark overrides it at compile time.
const LARGE_BYTES: usize = match option_env!("CORD_LARGE_BLOCK_BYTES") {
    None => 128 << 10,
    Some(text) => match usize::from_str_radix(text, 10) {
        Ok(bytes) => bytes,
        Err(_) => panic!("CORD_LARGE_BLOCK_BYTES is not a number"),
    },
};

/// mimalloc's first arena. By default it reserves a gigabyte of address space before `main`, which
/// the large vectors then lack under `ulimit -v`.
const FIRST_ARENA_BYTES: usize = 128 << 20;

#[global_allocator]
static ALLOCATOR: SizeSwitchingAllocator = SizeSwitchingAllocator;

struct SizeSwitchingAllocator;

fn get_mimalloc() -> MiMalloc {
    static RESERVED: Once = Once::new();
    // As in mimalloc's own arenas: transparent huge pages avoid most page faults of a short run.
    let (commit, allow_large_pages, exclusive) = (true, true, false);
    // SAFETY: the arena id is an optional output. If the call fails, mimalloc reserves by itself.
    RESERVED.call_once(|| unsafe {
        mi_reserve_os_memory_ex(
            FIRST_ARENA_BYTES,
            commit,
            allow_large_pages,
            exclusive,
            null_mut(),
        );
    });
    MiMalloc
}

fn is_large(layout: Layout) -> bool {
    layout.size() >= LARGE_BYTES
}

// SAFETY: callers pass a block's own layout, so each block goes back to the allocator that made it.
unsafe impl GlobalAlloc for SizeSwitchingAllocator {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        unsafe {
            if is_large(layout) { System.alloc(layout) } else { get_mimalloc().alloc(layout) }
        }
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        unsafe {
            if is_large(layout) {
                System.alloc_zeroed(layout)
            } else {
                get_mimalloc().alloc_zeroed(layout)
            }
        }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        unsafe {
            if is_large(layout) {
                System.dealloc(block, layout)
            } else {
                MiMalloc.dealloc(block, layout)
            }
        }
    }

    unsafe fn realloc(&self, block: *mut u8, old: Layout, size: usize) -> *mut u8 {
        unsafe {
            let new = Layout::from_size_align_unchecked(size, old.align());
            match (is_large(old), is_large(new)) {
                (true, true) => System.realloc(block, old, size),
                (false, false) => MiMalloc.realloc(block, old, size),
                _ => {
                    let moved = self.alloc(new);
                    if !moved.is_null() {
                        moved.copy_from_nonoverlapping(block, old.size().min(size));
                        self.dealloc(block, old);
                    }
                    moved
                }
            }
        }
    }
}
