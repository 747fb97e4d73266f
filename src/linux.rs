//! How the program starts and gets memory on Linux with glibc. docs/performance.md says what each piece saves.
//!
//! This is the project's only `unsafe` code, and the library has none of it. It calls libc, and touches no memory.

use std::alloc::{GlobalAlloc, Layout, System};
use std::ffi::c_int;
use std::process::ExitCode;

const PAGE: usize = 4 << 10;
/// The size from which a block is sure to hold a huge page.
const LARGE: usize = 4 << 20;
/// What a run on a usual file fills.
const FIRST_HEAP: usize = 256 << 10;

/// Stands in for Rust's own entry point, which reads `/proc` so that a stack overflow can be named as one.
// SAFETY: `no_main` leaves the name to us. With glibc, `std::env::args` needs no help from `main`.
#[unsafe(no_mangle)]
extern "C" fn main() -> c_int {
    const PANICKED: u8 = 101;
    // SAFETY: no handler is installed. As in any Rust program, a closed pipe becomes an error to handle.
    unsafe { libc::signal(libc::SIGPIPE, libc::SIG_IGN) };
    prepare_heap();
    let status = std::panic::catch_unwind(mirpass::main).ok();
    (0..PANICKED).find(|&number| Some(ExitCode::from(number)) == status).unwrap_or(PANICKED).into()
}

/// Has the start of the heap mapped in one go, and keeps glibc from growing and shrinking it in small steps.
fn prepare_heap() {
    for (setting, bytes) in
        [(libc::M_MMAP_THRESHOLD, LARGE), (libc::M_TRIM_THRESHOLD, LARGE), (libc::M_TOP_PAD, 1 << 20)]
    {
        // SAFETY: it takes two integers, and no other thread is running yet.
        unsafe { libc::mallopt(setting, bytes as c_int) };
    }
    advise(Vec::with_capacity(FIRST_HEAP).as_mut_ptr(), FIRST_HEAP, Advice::MapNow);
}

/// The system's allocator, with huge pages for a large file's text and a large function's instructions.
struct Allocator;

#[global_allocator]
static ALLOCATOR: Allocator = Allocator;

// SAFETY: each method hands its arguments, and so its caller's promises, to `System` and returns what that does.
unsafe impl GlobalAlloc for Allocator {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        on_huge_pages(unsafe { System.alloc(layout) }, layout.size())
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        unsafe { System.alloc_zeroed(layout) }
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        on_huge_pages(unsafe { System.realloc(block, layout, size) }, size)
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        unsafe { System.dealloc(block, layout) }
    }
}

#[inline(always)]
fn on_huge_pages(block: *mut u8, size: usize) -> *mut u8 {
    if size >= LARGE && !block.is_null() {
        advise(block, size, Advice::UseHugePages);
    }
    block
}

#[repr(i32)]
enum Advice {
    MapNow = libc::MADV_POPULATE_WRITE,
    UseHugePages = libc::MADV_HUGEPAGE,
}

#[cold]
fn advise(block: *mut u8, size: usize, advice: Advice) {
    let before = block.addr() % PAGE;
    // SAFETY: neither advice changes what a page holds or who may touch it. A kernel that lacks one just refuses it.
    unsafe { libc::madvise(block.wrapping_sub(before).cast(), before + size, advice as c_int) };
}
