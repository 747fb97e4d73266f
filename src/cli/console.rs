//! The standard streams, real or captured, and the files that commands read and write.

use std::fs;
use std::io::{self, IoSlice, IsTerminal, Read, Write};
use std::path::Path;

use anstream::{AutoStream, ColorChoice};

use super::{Captured, mapped};
use crate::diagnostic::{Color, Diagnostic, Severity, Source};
use crate::target::Release;
use crate::text::MAX_INPUT_BYTES;

/// An error that ends a command and has no place in an input.
pub type Failure = Diagnostic;

pub struct Console {
    /// Standard input and what has been written, when a command runs in process.
    captured: Option<(String, Captured)>,
    pub(super) color: ColorChoice,
    /// The release that the program's name or the environment names.
    pub default_release: Option<Release>,
    /// The program was called `llc` or `llc-N`, which asks for llc's behaviour.
    pub is_llc: bool,
}

/// A file that has been read.
pub struct Input {
    pub name: String,
    pub text: String,
}

impl Input {
    pub fn source(&self) -> Source<'_> {
        Source::new(&self.name, &self.text)
    }
}

fn io_failure(verb: &str, name: impl std::fmt::Display, error: &io::Error) -> Failure {
    Diagnostic::error(format!("cannot {verb} {name}: {error}"))
}

impl Console {
    pub(super) fn new(captured_stdin: Option<&str>) -> Self {
        let captured = captured_stdin.map(|stdin| (stdin.to_owned(), Captured::default()));
        Self { captured, color: ColorChoice::Auto, default_release: None, is_llc: false }
    }

    pub(super) fn into_captured(self) -> Captured {
        self.captured.map(|(_, captured)| captured).unwrap_or_default()
    }

    /// Reads a file, or standard input for `-`.
    pub fn read(&mut self, path: &Path) -> Result<Input, Failure> {
        let name = if path == "-" { "<stdin>".into() } else { path.display().to_string() };
        let text = match &mut self.captured {
            Some((stdin, _)) if path == "-" => Ok(std::mem::take(stdin)),
            None if path == "-" => read_limited(io::stdin(), 0),
            _ => fs::File::open(path).and_then(|file| read_limited(&file, file.metadata()?.len())),
        };
        let text = text.map_err(|error| io_failure("read", &name, &error))?;
        Ok(Input { name, text })
    }

    /// Like [`Self::read`], but only lends the text, which spares the program a copy of the file.
    pub fn with_source<T>(
        &mut self,
        path: &Path,
        work: impl FnOnce(&mut Self, Source) -> T,
    ) -> Result<T, Failure> {
        let map = if !self.is_captured() && path != "-" { mapped::map(path) } else { None };
        match map.as_deref().map(str::from_utf8) {
            Some(Ok(text)) => Ok(work(self, Source::new(&path.display().to_string(), text))),
            _ => self.read(path).map(|input| work(self, input.source())),
        }
    }

    pub fn print(&mut self, text: &str) -> Result<(), Failure> {
        self.print_pieces(&[text])
    }

    /// Writes to standard output. A reader that has gone away is no failure.
    pub fn print_pieces(&mut self, pieces: &[impl AsRef<str>]) -> Result<(), Failure> {
        if let Some((_, captured)) = &mut self.captured {
            captured.stdout.extend(pieces.iter().map(AsRef::as_ref));
            return Ok(());
        }
        match write_pieces(&mut io::stdout().lock(), pieces) {
            Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
                Err(io_failure("write", "the output", &error))
            }
            _ => Ok(()),
        }
    }

    /// Writes to standard error. If that fails there is nowhere left to say so.
    pub fn eprint(&mut self, text: &str) {
        match &mut self.captured {
            Some((_, captured)) => captured.stderr.push_str(text),
            None => _ = io::stderr().write_all(text.as_bytes()),
        }
    }

    /// Shows messages about `source` on standard error.
    pub fn report<'d>(
        &mut self,
        source: Source,
        diagnostics: impl IntoIterator<Item = &'d Diagnostic>,
    ) {
        /// Finding a message's line takes a pass over the file, and nobody reads more than these.
        const MAX_SHOWN: usize = 200;
        let mut diagnostics = diagnostics.into_iter();
        for diagnostic in diagnostics.by_ref().take(MAX_SHOWN) {
            if let (Some((_, captured)), Severity::Unsupported) =
                (&mut self.captured, diagnostic.severity())
            {
                captured.unsupported.get_or_insert_with(|| diagnostic.message().to_owned());
            }
            self.eprint(&diagnostic.render(source, self.color_of(&io::stderr())));
        }
        match diagnostics.count() {
            0 => {}
            more => self.eprint(&format!("and {more} more\n")),
        }
    }

    pub fn stdout_color(&self) -> Color {
        self.color_of(&io::stdout())
    }

    fn color_of(&self, stream: &impl anstream::stream::RawStream) -> Color {
        let choice = match self.color {
            ColorChoice::Auto if !self.is_captured() => AutoStream::choice(stream),
            chosen => chosen,
        };
        if matches!(choice, ColorChoice::Always | ColorChoice::AlwaysAnsi) {
            Color::Ansi
        } else {
            Color::Plain
        }
    }

    /// Whether the command runs inside another program.
    pub fn is_captured(&self) -> bool {
        self.captured.is_some()
    }

    pub fn stderr_is_terminal(&self) -> bool {
        !self.is_captured() && io::stderr().is_terminal()
    }
}

fn read_limited(reader: impl Read, expected: u64) -> io::Result<String> {
    let limit = MAX_INPUT_BYTES as u64;
    let mut text = String::new();
    if expected <= limit {
        text.try_reserve_exact(expected as usize)?;
        if reader.take(limit + 1).read_to_string(&mut text)? <= MAX_INPUT_BYTES {
            return Ok(text);
        }
    }
    Err(io::Error::other(format!("it is larger than {} MiB", limit >> 20)))
}

pub fn write_pieces(writer: &mut impl Write, pieces: &[impl AsRef<str>]) -> io::Result<()> {
    let bytes = pieces.iter().map(|piece| piece.as_ref().as_bytes());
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

/// Replaces a file in one step, so that a failure leaves it as it was. A device or a pipe is just written to.
pub fn replace_file(
    path: &Path,
    fill: impl FnOnce(&mut fs::File) -> io::Result<()>,
) -> Result<(), Failure> {
    let write = || {
        let existing = fs::metadata(path).ok();
        if existing.as_ref().is_some_and(|existing| !existing.is_file()) {
            return fill(&mut fs::File::create(path)?);
        }
        // Through a symbolic link, its target is the file to replace.
        let path =
            if existing.is_some() { fs::canonicalize(path)? } else { std::path::absolute(path)? };
        let create = |temporary: &Path| fs::File::create_new(temporary);
        let mut temporary =
            tempfile::Builder::new().make_in(path.parent().unwrap_or(&path), create)?;
        fill(temporary.as_file_mut())?;
        if let Some(existing) = existing {
            temporary.as_file().set_permissions(existing.permissions())?;
        }
        temporary.persist(&path).map(drop).map_err(|failed| failed.error)
    };
    write().map_err(|error| io_failure("write", path.display(), &error))
}

pub fn write_file(path: &Path, pieces: &[impl AsRef<str>]) -> Result<(), Failure> {
    replace_file(path, |file| write_pieces(file, pieces))
}
