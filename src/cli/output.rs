//! Writes a command's result to a file, so that a failure leaves the file as it was.

use std::fs::{self, File, Metadata};
use std::io::{self, IoSlice, Write};
use std::path::{Path, PathBuf};

use super::console::{Failure, io_failure};

/// As many as Linux follows.
const MAX_LINKS: usize = 40;

pub fn write_file(path: &Path, pieces: &[impl AsRef<[u8]>]) -> Result<(), Failure> {
    if is_stdout(path) {
        let written = write_pieces(&mut io::stdout().lock(), pieces);
        return written.map_err(|error| io_failure("write", path.display(), &error));
    }
    fill_file(path, |file| write_pieces(file, pieces))
}

/// Opening one of these anew would empty a file that standard output has been sent to.
pub fn is_stdout(path: &Path) -> bool {
    ["-", "/dev/stdout", "/dev/fd/1", "/proc/self/fd/1"].iter().any(|name| path == *name)
}

/// Replaces the file in one step where nobody could tell that from writing into it, as llc does.
pub fn fill_file(
    path: &Path,
    fill: impl FnOnce(&mut File) -> io::Result<()>,
) -> Result<(), Failure> {
    let write = || {
        let create = |temporary: &Path| File::create_new(temporary);
        let staged = replaceable(path).and_then(|target| {
            Some((tempfile::Builder::new().make_in(target.parent()?, create).ok()?, target))
        });
        let Some((mut temporary, target)) = staged else { return fill(&mut File::create(path)?) };
        fill(temporary.as_file_mut())?;
        if let Ok(existing) = target.metadata() {
            temporary.as_file().set_permissions(existing.permissions())?;
        }
        temporary.persist(target).map(drop).map_err(|failed| failed.error)
    };
    write().map_err(|error| io_failure("write", path.display(), &error))
}

/// Where `path` leads through symbolic links, if that is no file yet, or a writable one with no
/// other name. A device, a pipe and an open descriptor are written into.
fn replaceable(path: &Path) -> Option<PathBuf> {
    let mut path = std::path::absolute(path).ok()?;
    for _ in 0..MAX_LINKS {
        let folder = path.parent()?.canonicalize().ok()?;
        if folder.starts_with("/proc") || folder == *"/dev/fd" {
            return None;
        }
        match path.symlink_metadata() {
            Ok(link) if link.is_symlink() => path = folder.join(fs::read_link(&path).ok()?),
            Ok(file) if !file.is_file() || has_other_names(&file) => return None,
            Ok(_) => return File::options().write(true).open(&path).ok().map(|_| path),
            Err(_) => return Some(path),
        }
    }
    None
}

#[cfg(unix)]
fn has_other_names(file: &Metadata) -> bool {
    std::os::unix::fs::MetadataExt::nlink(file) > 1
}

#[cfg(not(unix))]
fn has_other_names(_: &Metadata) -> bool {
    false
}

pub fn write_pieces(writer: &mut impl Write, pieces: &[impl AsRef<[u8]>]) -> io::Result<()> {
    let bytes = pieces.iter().map(|piece| piece.as_ref());
    let mut slices: Vec<_> = bytes.filter(|bytes| !bytes.is_empty()).map(IoSlice::new).collect();
    let mut left = &mut slices[..];
    while !left.is_empty() {
        match writer.write_vectored(left)? {
            0 => return Err(io::ErrorKind::WriteZero.into()),
            written => IoSlice::advance_slices(&mut left, written),
        }
    }
    writer.flush()
}
