//! The text of a test that neither its code nor its directives account for.

use std::collections::BTreeSet;

use super::Test;
use crate::diagnostic::{Diagnostic, Span};

/// lit finds these anywhere in a line.
const KEYWORDS: [&str; 6] = ["RUN:", "XFAIL:", "REQUIRES:", "UNSUPPORTED:", "DEFINE:", "END."];

/// A file of MIR, in two.
#[derive(Default)]
pub struct Parts {
    /// The lines of the IR module and of the machine functions, less those that are only comments.
    pub code: String,
    /// Everything outside the machine functions, and the comments inside them.
    pub outside: String,
}

impl Test<'_> {
    /// Its lines, less those that are nothing but a directive, or the `;` between two sets of them.
    pub fn plain_lines(&self) -> impl Iterator<Item = &str> {
        let text = self.source.text;
        let directives = self.directives.iter().filter(|directive| !directive.matches_anything());
        let mut starts = directives.map(|it| Span::of(it.prefix, text).range().start).peekable();
        let find = |keyword| memchr::memmem::find_iter(text.as_bytes(), keyword);
        let keywords: BTreeSet<usize> = KEYWORDS.into_iter().flat_map(find).collect();
        let mut follows_directive = false;
        text.lines().filter(move |line| {
            let place = Span::of(line, text).range();
            let lead =
                starts.next_if(|&start| start < place.end).map(|start| &text[place.start..start]);
            let is_directive = lead
                .is_some_and(|lead| lead.bytes().all(|byte| b" \t;#/".contains(&byte)))
                && keywords.range(place).next().is_none();
            let follows = std::mem::replace(&mut follows_directive, is_directive);
            !(is_directive || follows && line.trim_ascii() == ";")
        })
    }

    /// Fails if the text stops inside an IR function, as a file that was cut short does.
    pub fn require_whole(&self) -> Result<(), Diagnostic> {
        let text = self.source.text;
        let Some(start) = memchr::memmem::rfind(text.as_bytes(), b"\ndefine ") else {
            return Ok(());
        };
        let last = &text[start + 1..];
        let closes = |line: &str| split_comment(line).0.trim_ascii_end().ends_with('}');
        match last.lines().any(closes) {
            true => Ok(()),
            false => {
                let error = Diagnostic::error("this function is never closed: the file ends early");
                Err(error.at(Span::of(last, text)))
            }
        }
    }

    pub fn mir_parts(&self) -> Parts {
        let lines: Vec<&str> = self.plain_lines().collect();
        let is_marker = |line: &str| line.starts_with("---") || line.starts_with("...");
        let mut parts = Parts::default();
        for document in lines.chunk_by(|_, next| !is_marker(next)) {
            let is_module = document[0].contains('|') && is_marker(document[0]);
            let is_name = |line: &&str| line.trim_ascii_start().starts_with("name:");
            let is_function = !is_module && document.iter().any(is_name);
            for &line in document {
                let (code, comment) = split_comment(line);
                parts
                    .code
                    .extend([code, "\n"].into_iter().filter(|_| !code.trim_ascii().is_empty()));
                if !is_function || is_marker(line) || KEYWORDS.iter().any(|it| code.contains(it)) {
                    parts.outside.extend([line, "\n"]);
                } else if !comment.is_empty() {
                    let comment = if code.trim_ascii().is_empty() { line } else { comment };
                    parts.outside.extend([comment, "\n"]);
                }
            }
        }
        parts
    }
}

/// At the first `;` or `#` outside quotes that starts the line or follows a blank.
fn split_comment(line: &str) -> (&str, &str) {
    let starts_comment = |&at: &usize| {
        let before = &line[..at];
        (before.is_empty() || before.ends_with([' ', '\t']))
            && !line[at + 1..].starts_with(|c: char| c.is_ascii_digit())
            && before.matches(['"', '\'']).count().is_multiple_of(2)
    };
    // An odd line is all code, which costs only a closer look at it.
    let mut marks = memchr::memchr2_iter(b';', b'#', line.as_bytes()).take(16);
    line.split_at(marks.find(starts_comment).unwrap_or(line.len()))
}

/// Lines that tell what is unusual in the bytes around a file's lines.
pub fn framing(text: &str) -> String {
    let count = |ending: &str| memchr::memmem::find_iter(text.as_bytes(), ending).count();
    let endings = match count("\r\n") {
        0 => String::new(),
        all if all == count("\n") => "(lines end in CRLF)\n".to_owned(),
        some => format!("({some} of the lines end in CRLF)\n"),
    };
    let mark = if text.starts_with('\u{feff}') { "(byte order mark)\n" } else { "" };
    let is_ended = text.is_empty() || text.ends_with('\n');
    [mark, &endings, if is_ended { "" } else { "(no newline at the end)\n" }].concat()
}
