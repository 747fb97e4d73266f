//! Maps an input file instead of copying it, as llc does. docs/performance.md says what that saves.

use std::fs::File;
use std::path::Path;

use memmap2::{Mmap, MmapOptions};

use crate::text::MAX_INPUT_BYTES;

/// None for all but a regular file of a size that we take. Reading it then says what is wrong, if anything is.
pub fn map(path: &Path) -> Option<Mmap> {
    // Windows would not let `-o` replace a mapped file.
    let metadata = path.metadata().ok().filter(|metadata| cfg!(unix) && metadata.is_file())?;
    let length = usize::try_from(metadata.len())
        .ok()
        .filter(|length| (1..=MAX_INPUT_BYTES).contains(length))?;
    let file = File::open(path).ok()?;
    // SAFETY: the file must not change while it is mapped. We replace files by renaming, which leaves the mapped one
    // as it is, and docs/running.md asks the same of other programs.
    unsafe { MmapOptions::new().len(length).populate().map(&file) }.ok()
}
