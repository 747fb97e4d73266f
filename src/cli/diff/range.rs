//! The files that differ over a range of commits, as git tells them.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStdin, ChildStdout, Command, Stdio};

use super::compare::Kind;
use super::folders;
use super::patch::{Blob, Change, Changes};
use crate::cli::console::Failure;
use crate::diagnostic::Diagnostic;
use crate::diff::{Side, Sides};
use crate::text::MAX_INPUT_BYTES;

/// Whether an argument is `A..B` or `A...B`, and so needs no `--git`.
pub fn is_spelled_by(argument: &Path) -> bool {
    let is_in_path = |part| part == std::path::Component::ParentDir;
    argument.to_string_lossy().contains("..")
        && !argument.components().any(is_in_path)
        && !argument.exists()
}

/// One line of `git diff --raw`.
struct Entry {
    modes: Sides<String>,
    /// All zeros for a file of the working tree.
    hashes: Sides<String>,
    paths: Sides<String>,
}

pub fn changes(range: &str, paths: &[&Path]) -> Result<Changes<'static>, Failure> {
    let root = PathBuf::from(git(&["rev-parse", "--show-cdup"], &[])?.trim_end());
    let options = ["diff", "--raw", "-z", "--no-abbrev", "--no-relative", "--find-renames"];
    let listing = git(&[&options[..], &["--end-of-options", range, "--"]].concat(), paths)?;
    let mut objects = Objects::start().map_err(cannot_run)?;
    let changes = entries(&listing).into_iter().map(move |entry| {
        let is_test = Kind::of_name(&entry.paths.new).is_some();
        let blobs = Sides::try_from_fn(|side: Side| match &entry.hashes[side] {
            _ if !is_test || !entry.modes[side].starts_with("100") => Ok(None),
            hash if hash.bytes().all(|digit| digit == b'0') => {
                folders::read(&root.join(&entry.paths[side]))
            }
            hash => {
                let bytes = objects.read(hash).map_err(cannot_run)?;
                Ok(Some(Blob { bytes, mode: entry.modes[side].clone() }))
            }
        })?;
        Ok(Change { paths: entry.paths, blobs })
    });
    let names = match range.split_once("..") {
        Some((old, new)) => Sides { old, new: new.trim_start_matches('.') },
        None if range.ends_with("^!") => {
            Sides { old: &range[..range.len() - 1], new: &range[..range.len() - 2] }
        }
        None => Sides { old: range, new: "the working tree" },
    };
    Ok((
        names.map(|name| if name.is_empty() { "HEAD" } else { name }.to_owned()),
        Box::new(changes),
    ))
}

/// Each is `:MODE MODE HASH HASH STATUS`, then a path or, for a rename or a copy, two.
fn entries(listing: &str) -> Vec<Entry> {
    let mut fields = listing.split('\0');
    let entry = || {
        let words: Vec<&str> = fields.next()?.strip_prefix(':')?.split(' ').collect();
        let [old_mode, new_mode, old_hash, new_hash, status] = words[..] else { return None };
        let old = fields.next()?;
        let new = if status.starts_with(['R', 'C']) { fields.next()? } else { old };
        let owned = |old, new| Sides { old, new }.map(str::to_owned);
        Some(Entry {
            modes: owned(old_mode, new_mode),
            hashes: owned(old_hash, new_hash),
            paths: owned(old, new),
        })
    };
    std::iter::from_fn(entry).collect()
}

fn git(arguments: &[&str], paths: &[&Path]) -> Result<String, Failure> {
    let output = Command::new("git").args(arguments).args(paths).output().map_err(cannot_run)?;
    if !output.status.success() {
        let message = String::from_utf8_lossy(&output.stderr);
        let cause = message.lines().next().unwrap_or("it failed").trim_start_matches("fatal: ");
        return Err(Diagnostic::error(format!("git: {cause}")));
    }
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}

fn cannot_run(error: io::Error) -> Failure {
    Diagnostic::error(format!("cannot read from git: {error}"))
}

/// A running `git cat-file --batch`.
struct Objects {
    child: Child,
    requests: Option<ChildStdin>,
    replies: Option<BufReader<ChildStdout>>,
}

impl Objects {
    fn start() -> io::Result<Self> {
        let mut command = Command::new("git");
        command.args(["cat-file", "--batch"]).stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut child = command.spawn()?;
        Ok(Self {
            requests: child.stdin.take(),
            replies: child.stdout.take().map(BufReader::new),
            child,
        })
    }

    fn read(&mut self, hash: &str) -> io::Result<Vec<u8>> {
        let pipes = self.requests.as_mut().zip(self.replies.as_mut());
        let (requests, replies) = pipes.ok_or(io::ErrorKind::BrokenPipe)?;
        requests.write_all(format!("{hash}\n").as_bytes())?;
        let mut heading = String::new();
        replies.read_line(&mut heading)?;
        let size = heading.trim_end().rsplit(' ').next().and_then(|size| size.parse().ok());
        let size: usize = size.ok_or_else(|| io::Error::other(heading.trim_end()))?;
        if size > MAX_INPUT_BYTES {
            return Err(io::ErrorKind::FileTooLarge.into());
        }
        // A line break follows the contents.
        let mut bytes = vec![0; size + 1];
        replies.read_exact(&mut bytes)?;
        bytes.pop();
        Ok(bytes)
    }
}

impl Drop for Objects {
    /// git ends when its pipes close.
    fn drop(&mut self) {
        (self.requests, self.replies) = (None, None);
        _ = self.child.wait();
    }
}
