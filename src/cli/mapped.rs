//! Maps an input file instead of copying it, as llc does. docs/performance.md says what that saves.

use std::fs::File;
use std::path::Path;

use memmap2::{Mmap, MmapOptions};

use crate::text::MAX_INPUT_BYTES;

/// None for all but a regular file of a size that we take, and that `output` cannot be. Reading it
/// then says what is wrong, if anything is.
pub fn map(path: &Path, output: Option<&Path>) -> Option<Mmap> {
    let metadata = path.metadata().ok().filter(|metadata| metadata.is_file())?;
    // Two names of one file agree in its length.
    let written = output.and_then(|output| output.metadata().ok());
    if written.is_some_and(|written| written.len() == metadata.len()) {
        return None;
    }
    let length = usize::try_from(metadata.len())
        .ok()
        .filter(|length| (1..=MAX_INPUT_BYTES).contains(length))?;
    let file = File::open(path).ok()?;
    // SAFETY: the file must not change while it is mapped. It is not the one that we write, and
    // docs/running.md asks the same of other programs.
    unsafe { MmapOptions::new().len(length).populate().map(&file) }.ok()
}
