//! The standard streams, real or captured, and the files that commands read.

use std::fs;
use std::io::{self, IsTerminal, Read, Write};
use std::path::Path;

use anstream::{AutoStream, ColorChoice};

pub use super::output::write_file;
use super::output::write_pieces;
use super::{Captured, mapped};
use crate::diagnostic::{Color, Diagnostic, Severity, Source, decode, printable};
use crate::target::Release;
use crate::text::{Buffer, MAX_INPUT_BYTES};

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

pub(super) fn io_failure(verb: &str, name: impl std::fmt::Display, error: &io::Error) -> Failure {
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
        let bytes = match &mut self.captured {
            Some((stdin, _)) if path == "-" => Ok(std::mem::take(stdin).into_bytes()),
            None if path == "-" => read_limited(io::stdin(), 0),
            _ => fs::File::open(path).and_then(|file| read_limited(&file, file.metadata()?.len())),
        };
        let text = decode(&name, bytes.map_err(|error| io_failure("read", &name, &error))?)?;
        Ok(Input { name, text })
    }

    /// Like [`Self::read`], but only lends the text, which spares the program a copy of the file.
    pub fn with_source<T>(
        &mut self,
        path: &Path,
        output: Option<&Path>,
        work: impl FnOnce(&mut Self, Source) -> T,
    ) -> Result<T, Failure> {
        let map = if !self.is_captured() && path != "-" { mapped::map(path, output) } else { None };
        match map.as_deref().map(simdutf8::basic::from_utf8) {
            Some(Ok(text)) => Ok(work(self, Source::new(&path.display().to_string(), text))),
            _ => self.read(path).map(|input| work(self, input.source())),
        }
    }

    pub fn print(&mut self, text: &str) -> Result<(), Failure> {
        self.print_pieces(&[text])
    }

    /// Writes text for people to standard output.
    pub fn print_pieces(&mut self, pieces: &[impl AsRef<str>]) -> Result<(), Failure> {
        let color = self.stdout_color();
        let pieces = Vec::from_iter(pieces.iter().map(|it| printable(it.as_ref(), color)));
        self.write(&Vec::from_iter(pieces.iter().map(|piece| piece.as_bytes())))
    }

    /// Writes MIR, every byte of which counts unless it goes to a terminal.
    pub fn print_mir(&mut self, pieces: &[Buffer]) -> Result<(), Failure> {
        if self.is_captured() || !io::stdout().is_terminal() {
            return self.write(pieces);
        }
        let text = String::from_iter(pieces.iter().map(Buffer::to_string));
        self.write(&[printable(&text, Color::Plain).as_bytes()])
    }

    /// A reader that has gone away is no failure.
    fn write(&mut self, pieces: &[impl AsRef<[u8]>]) -> Result<(), Failure> {
        if let Some((_, captured)) = &mut self.captured {
            captured.stdout.extend(pieces.iter().map(|it| String::from_utf8_lossy(it.as_ref())));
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
        let text = printable(text, self.color_of(&io::stderr()));
        match &mut self.captured {
            Some((_, captured)) => captured.stderr.push_str(&text),
            None => _ = io::stderr().write_all(text.as_bytes()),
        }
    }

    /// Shows messages about `source` on standard error.
    pub fn report<'d>(
        &mut self,
        source: Source,
        diagnostics: impl IntoIterator<Item = &'d Diagnostic>,
    ) {
        let mut diagnostics = diagnostics.into_iter();
        for diagnostic in diagnostics.by_ref().take(Diagnostic::MAX_SHOWN) {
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

fn read_limited(reader: impl Read, expected: u64) -> io::Result<Vec<u8>> {
    let limit = MAX_INPUT_BYTES as u64;
    let mut bytes = Vec::new();
    if expected <= limit {
        bytes.try_reserve_exact(expected as usize)?;
        if reader.take(limit + 1).read_to_end(&mut bytes)? <= MAX_INPUT_BYTES {
            return Ok(bytes);
        }
    }
    Err(io::Error::other(format!("it is larger than {} MiB", limit >> 20)))
}
