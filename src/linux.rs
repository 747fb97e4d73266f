//! How the program starts on Linux with glibc. docs/performance.md says what each piece saves.
//!
//! Its `unsafe` code calls libc, and touches no memory.

use std::ffi::c_int;
use std::process::ExitCode;

/// Stands in for Rust's own entry point, which reads `/proc` so that a stack overflow can be named as one.
// SAFETY: `no_main` leaves the name to us. With glibc, `std::env::args` needs no help from `main`.
#[unsafe(no_mangle)]
extern "C" fn main() -> c_int {
    const PANICKED: u8 = 101;
    // SAFETY: no handler is installed. As in any Rust program, a closed pipe becomes an error to handle.
    unsafe { libc::signal(libc::SIGPIPE, libc::SIG_IGN) };
    ask_for_huge_code_pages();
    prepare_heap();
    let status = std::panic::catch_unwind(mirpass::main).ok();
    (0..PANICKED).find(|&number| Some(ExitCode::from(number)) == status).unwrap_or(PANICKED).into()
}

/// Lets Linux cache the program's own code and tables in huge pages, so that later runs map them with few faults.
fn ask_for_huge_code_pages() {
    // SAFETY: the linker defines both, and only their addresses are taken.
    unsafe extern "C" {
        static __executable_start: u8;
        static etext: u8;
    }
    let (start, end) = (&raw const __executable_start, &raw const etext);
    // SAFETY: this advice changes neither what a page holds nor who may touch it. A kernel that lacks it refuses it.
    unsafe { libc::madvise(start.cast_mut().cast(), end.addr() - start.addr(), libc::MADV_HUGEPAGE) };
}

/// Has the start of the heap mapped in one go, and keeps glibc from growing and shrinking it in small steps.
fn prepare_heap() {
    /// What a run on a usual file fills.
    const FIRST_BYTES: usize = 192 << 10;
    const PAGE: usize = 4 << 10;
    const MIB: c_int = 1 << 20;
    for (setting, bytes) in
        [(libc::M_MMAP_THRESHOLD, 4 * MIB), (libc::M_TRIM_THRESHOLD, 4 * MIB), (libc::M_TOP_PAD, MIB)]
    {
        // SAFETY: it takes two integers, and no other thread is running yet.
        unsafe { libc::mallopt(setting, bytes) };
    }
    let mut block = Vec::<u8>::with_capacity(FIRST_BYTES);
    let first_page = block.as_mut_ptr().map_addr(|address| address - address % PAGE);
    // SAFETY: like the advice above, it changes nothing that the program can see.
    unsafe { libc::madvise(first_page.cast(), FIRST_BYTES, libc::MADV_POPULATE_WRITE) };
}
