//! Reads and prints MIR. [`File`] indexes a file and reads its functions one by one; [`print_function`] writes one.

mod delay_alu;
mod documents;
mod file;
mod float;
mod ir;
mod print;
mod read;
mod release_choice;
mod scanner;
mod spelling;
mod successors;
mod yaml;

use rayon::prelude::*;

pub use file::{File, MAX_INPUT_BYTES, ReadOptions, Strictness};
pub use print::{Detail, Printer, print_function};
pub use spelling::prop_key;

type Result<T> = std::result::Result<T, crate::diagnostic::Diagnostic>;

/// How deep YAML collections and IR types may nest.
const MAX_NESTING: usize = 64;

/// Maps `0..count`, in parallel if `file` is large enough to pay for starting threads.
fn map_indices<T: Send>(count: usize, file: &str, work: impl Fn(usize) -> T + Send + Sync) -> Vec<T> {
    const PARALLEL_BYTES: usize = 32 << 10;
    if count > 1 && file.len() > PARALLEL_BYTES {
        (0..count).into_par_iter().map(work).collect()
    } else {
        (0..count).map(work).collect()
    }
}
