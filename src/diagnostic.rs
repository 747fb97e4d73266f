//! One kind of message for the reader, the verifier, the passes and the checker.

use std::borrow::Cow;
use std::fmt;
use std::ops::Range;

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};

/// How much of a message, or of a line from the start of its marker, is shown. One instruction may
/// be a megabyte long, and have a fault at each operand.
const MAX_BYTES_SHOWN: usize = 1000;

/// A range of bytes in the input file.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct Span {
    pub start: u32,
    pub end: u32,
}

impl Span {
    /// Offsets fit in 32 bits because a larger [`Source`] is refused.
    pub fn new(range: Range<usize>) -> Self {
        Self { start: range.start as u32, end: range.end as u32 }
    }

    /// Where `part`, which is a slice of `whole`, lies in it.
    pub fn of(part: &str, whole: &str) -> Self {
        let start = part.as_ptr().addr().saturating_sub(whole.as_ptr().addr()).min(whole.len());
        Self::new(start..(start + part.len()).min(whole.len()))
    }

    pub fn range(self) -> Range<usize> {
        self.start as usize..self.end as usize
    }
}

/// A file's text and the name that messages give it.
#[derive(Clone, Copy, Debug)]
pub struct Source<'a> {
    pub(crate) name: &'a str,
    pub(crate) text: &'a str,
}

impl<'a> Source<'a> {
    /// Names `text`. A byte order mark at its start is set aside.
    pub fn new(name: &'a str, text: &'a str) -> Self {
        Self { name, text: text.strip_prefix('\u{feff}').unwrap_or(text) }
    }

    /// The line and column, both from 1, at which `span` starts.
    pub(crate) fn position(&self, span: Span) -> (usize, usize) {
        let before = &self.text[..self.clamp(span.start as usize)];
        let line_start = before.rfind('\n').map_or(0, |newline| newline + 1);
        (
            memchr::memchr_iter(b'\n', before.as_bytes()).count() + 1,
            before[line_start..].chars().count() + 1,
        )
    }

    /// The whole line on which `span` starts, without its line ending.
    pub(crate) fn line(&self, span: Span) -> &'a str {
        let at = self.clamp(span.start as usize);
        let start = self.text[..at].rfind('\n').map_or(0, |newline| newline + 1);
        self.text[start..].lines().next().unwrap_or("")
    }

    fn clamp(&self, offset: usize) -> usize {
        (0..=offset.min(self.text.len())).rfind(|&at| self.text.is_char_boundary(at)).unwrap_or(0)
    }

    /// The one line that holds `span`, marked. A span that runs on is cut at the line's end.
    fn snippet(
        &self,
        span: Span,
        kind: AnnotationKind,
        label: Option<Cow<'a, str>>,
    ) -> Snippet<'a, Marker<'a>> {
        let line = self.line(span);
        let offset = Span::of(line, self.text).start as usize;
        let end = (span.start as usize).saturating_sub(offset) + MAX_BYTES_SHOWN;
        let line = &line[..line.floor_char_boundary(end)];
        let within = |at: u32| self.clamp(at as usize).saturating_sub(offset).min(line.len());
        let marker = kind.span(within(span.start)..within(span.end.max(span.start))).label(label);
        Snippet::source(line).path(self.name).line_start(self.position(span).0).annotation(marker)
    }
}

type Marker<'a> = annotate_snippets::Annotation<'a>;

/// How much a [`Diagnostic`] matters.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Severity {
    /// The input or the command line is wrong.
    Error,
    /// The input may be right, but asks for something that mirpass lacks.
    Unsupported,
    /// The work went on.
    Warning,
    /// Nothing is wrong.
    Note,
}

/// Whether rendered text holds ANSI colour codes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Color {
    /// Plain text.
    Plain,
    /// Text with ANSI codes.
    Ansi,
}

/// A cause, and where in the input it lies.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Diagnostic(Box<Parts>);

/// Boxed, so that a `Result` is small on the path that succeeds.
#[derive(Clone, Debug, PartialEq, Eq)]
struct Parts {
    severity: Severity,
    message: String,
    span: Option<Span>,
    related: Vec<(Span, String)>,
    remarks: Vec<String>,
    help: Option<String>,
}

impl Diagnostic {
    /// For one file. Finding a message's line takes a pass over it, and nobody reads more.
    pub(crate) const MAX_SHOWN: usize = 200;

    /// An error that has no place in the input yet.
    pub fn error(message: impl Into<String>) -> Self {
        Self::new(Severity::Error, message)
    }

    pub(crate) fn unsupported(message: impl Into<String>) -> Self {
        Self::new(Severity::Unsupported, message)
    }

    pub(crate) fn warning(message: impl Into<String>) -> Self {
        Self::new(Severity::Warning, message)
    }

    pub(crate) fn note(message: impl Into<String>) -> Self {
        Self::new(Severity::Note, message)
    }

    #[cold]
    fn new(severity: Severity, message: impl Into<String>) -> Self {
        Self(Box::new(Parts {
            severity,
            message: message.into(),
            span: None,
            related: Vec::new(),
            remarks: Vec::new(),
            help: None,
        }))
    }

    /// Places the message, unless it has a place already: the innermost caller knows best.
    pub(crate) fn at(mut self, span: impl Into<Option<Span>>) -> Self {
        self.0.span = self.0.span.or(span.into());
        self
    }

    /// Points at a second place that bears on the fault.
    pub(crate) fn related(mut self, span: Span, label: impl Into<String>) -> Self {
        self.0.related.push((span, label.into()));
        self
    }

    /// Adds a line of detail under the message.
    pub(crate) fn remark(mut self, remark: impl Into<String>) -> Self {
        self.0.remarks.push(remark.into());
        self
    }

    pub(crate) fn help(mut self, help: impl Into<String>) -> Self {
        self.0.help = Some(help.into());
        self
    }

    pub(crate) fn with_severity(mut self, severity: Severity) -> Self {
        self.0.severity = severity;
        self
    }

    pub(crate) fn span(&self) -> Option<Span> {
        self.0.span
    }

    /// Whether it fails the run.
    pub(crate) fn is_fatal(&self) -> bool {
        matches!(self.0.severity, Severity::Error | Severity::Unsupported)
    }

    /// How much it matters.
    pub fn severity(&self) -> Severity {
        self.0.severity
    }

    /// The cause, in one line.
    pub fn message(&self) -> &str {
        &self.0.message
    }

    /// The cause, `file:line:col`, the line and a caret, ending in a newline.
    pub fn render(&self, source: Source<'_>, color: Color) -> String {
        let level = match self.0.severity {
            Severity::Error | Severity::Unsupported => Level::ERROR,
            Severity::Warning => Level::WARNING,
            Severity::Note => Level::NOTE,
        };
        let primary = self.0.span.map(|span| source.snippet(span, AnnotationKind::Primary, None));
        let related = self.0.related.iter();
        let group = Group::with_title(level.primary_title(shown(self.message())))
            .elements(primary)
            .elements(related.map(|(span, label)| {
                source.snippet(*span, AnnotationKind::Context, Some(shown(label)))
            }))
            .elements(self.0.remarks.iter().map(|remark| Level::NOTE.message(shown(remark))))
            .elements(self.0.help.as_deref().map(|help| Level::HELP.message(shown(help))));
        let renderer = match color {
            Color::Plain => Renderer::plain(),
            Color::Ansi => Renderer::styled(),
        };
        renderer.render(&[group]) + "\n"
    }
}

fn shown(text: &str) -> Cow<'_, str> {
    match text.split_at(text.floor_char_boundary(MAX_BYTES_SHOWN)) {
        (whole, "") => printable(whole, Color::Plain),
        (start, _) => printable(start, Color::Plain) + "...",
    }
}

/// `text` with a visible sign for each character that a terminal would obey or XML refuse. With
/// `color`, the codes of styles stay, which must then be our own: see [`uncolored`].
pub(crate) fn printable(text: &str, color: Color) -> Cow<'_, str> {
    let is_unsafe = |c: char| match c {
        '\n' | '\t' => false,
        '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{fffe}' | '\u{ffff}' => true,
        _ => c.is_control(),
    };
    let is_style = |rest: &str| {
        let is_code = |c: char| c.is_ascii_digit() || c == ';';
        rest.strip_prefix("\x1b[").is_some_and(|it| it.trim_start_matches(is_code).starts_with('m'))
    };
    if !text.contains(is_unsafe) {
        return text.into();
    }
    let sign = |(at, c): (usize, char)| match c {
        _ if !is_unsafe(c) || (color == Color::Ansi && is_style(&text[at..])) => c,
        '\0'..' ' => char::from_u32(u32::from('␀') + u32::from(c)).unwrap_or_default(),
        _ => char::REPLACEMENT_CHARACTER,
    };
    text.char_indices().map(sign).collect()
}

/// Text from an input, fit to stand between our own colour codes.
pub(crate) fn uncolored(text: impl fmt::Display) -> String {
    printable(&text.to_string(), Color::Plain).into_owned()
}

/// The text of the file called `name`, or where it stops being UTF-8.
pub(crate) fn decode(name: impl fmt::Display, bytes: Vec<u8>) -> Result<String, Diagnostic> {
    String::from_utf8(bytes).map_err(|error| {
        let (valid, rest) = error.as_bytes().split_at(error.utf8_error().valid_up_to());
        let valid = String::from_utf8_lossy(valid);
        let (line, column) = Source::new("", &valid).position(Span::new(valid.len()..valid.len()));
        Diagnostic::error(format!(
            "{name}:{line}:{column}: the text is not UTF-8: it has the byte {:#04x}",
            rest[0]
        ))
        .help("save the file as UTF-8")
    })
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.message())
    }
}

impl std::error::Error for Diagnostic {}

/// `word` as it must stand in a command that is shown to the user.
pub(crate) fn shell_word(word: &str) -> Cow<'_, str> {
    // The shell takes `=` and `,` as they are, but the library would quote them.
    let is_plain = |it: char| it.is_ascii_alphanumeric() || "-_=,:./+".contains(it);
    match shlex::try_quote(word) {
        Ok(quoted) if word.is_empty() || !word.chars().all(is_plain) => quoted,
        _ => word.into(),
    }
}
