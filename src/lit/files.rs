//! The files that a test's commands read and write.

use std::fs::{File, OpenOptions};
use std::io::{Read, Write};
use std::path::Path;

use crate::diagnostic::{self, Diagnostic};

pub const NULL_DEVICE: &str = "/dev/null";

/// The most that a command may read from a file, join with `cat` or leave in the log. Each could
/// double a text.
const MAX_BYTES: usize = 1 << 28;

/// Reads a file that a RUN line names, or `stdin` for `-`.
pub fn read(word: &str, stdin: &[u8]) -> Result<Vec<u8>, Diagnostic> {
    match word {
        "-" => Ok(stdin.to_vec()),
        NULL_DEVICE => Ok(Vec::new()),
        _ => read_bytes(path(word)?),
    }
}

/// Like [`read`], for a program whose original would take any bytes.
pub fn read_utf8(word: &str, stdin: &[u8]) -> Result<String, Diagnostic> {
    diagnostic::decode(word, read(word, stdin)?)
        .map_err(|error| Diagnostic::unsupported(error.message()))
}

pub fn read_text(path: &Path) -> Result<String, Diagnostic> {
    diagnostic::decode(path.display(), read_bytes(path)?)
}

fn read_bytes(path: &Path) -> Result<Vec<u8>, Diagnostic> {
    let mut bytes = Vec::new();
    File::open(path)
        .and_then(|file| file.take(MAX_BYTES as u64 + 1).read_to_end(&mut bytes))
        .map_err(|error| Diagnostic::error(format!("cannot read {}: {error}", path.display())))?;
    require_within_limit(bytes.len(), path.display())?;
    Ok(bytes)
}

pub fn replace(word: &str, bytes: &[u8]) -> Result<(), Diagnostic> {
    write(word, File::options().write(true).truncate(true), bytes)
}

pub fn append(word: &str, bytes: &[u8]) -> Result<(), Diagnostic> {
    write(word, File::options().append(true), bytes)
}

fn write(word: &str, mode: &mut OpenOptions, bytes: &[u8]) -> Result<(), Diagnostic> {
    if word == NULL_DEVICE {
        return Ok(());
    }
    let written = mode.create(true).open(path(word)?).and_then(|mut file| file.write_all(bytes));
    written.map_err(|error| Diagnostic::error(format!("cannot write {word}: {error}")))
}

/// lit runs a test in a folder that its configuration chooses, and a command in a process with
/// streams of its own. Neither holds here.
fn path(word: &str) -> Result<&Path, Diagnostic> {
    let path = Path::new(word);
    if path.is_relative() {
        let reason = format!("needs lit's working folder for `{word}`; start it with %S or %t");
        return Err(Diagnostic::unsupported(reason));
    }
    require_no_stream(word).map(|()| path)
}

pub fn require_no_stream(word: &str) -> Result<(), Diagnostic> {
    match ["/dev/std", "/dev/fd/", "/dev/tty", "/proc/self/"].iter().any(|it| word.contains(it)) {
        true => Err(Diagnostic::unsupported(format!("needs a process of its own, for `{word}`"))),
        false => Ok(()),
    }
}

pub fn require_within_limit(bytes: usize, name: impl std::fmt::Display) -> Result<(), Diagnostic> {
    match bytes {
        0..=MAX_BYTES => Ok(()),
        _ => Err(Diagnostic::unsupported(format!("{name} is larger than {} MiB", MAX_BYTES >> 20))),
    }
}
