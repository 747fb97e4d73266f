//! Lines of assembly, with comments at their ends. LLVM's counterpart is `MCAsmStreamer`.

use std::fmt::{Arguments, Write};

const COMMENT_COLUMN: usize = 40;
const TAB_WIDTH: usize = 8;

/// Writes the rest of a line, as `writeln!` does.
macro_rules! emit {
    ($stream:expr, $($format:tt)*) => { $stream.line(format_args!($($format)*)) };
}
pub(super) use emit;

#[derive(Default)]
pub struct Stream {
    pub text: String,
    /// The lines that wait for the end of the current one.
    comments: String,
}

impl Stream {
    pub fn comment(&mut self, comment: Arguments) {
        _ = writeln!(self.comments, "{comment}");
    }

    pub fn line(&mut self, rest: Arguments) {
        _ = self.text.write_fmt(rest);
        self.end_line();
    }

    #[inline]
    pub fn end_line(&mut self) {
        if self.comments.is_empty() { self.text.push('\n') } else { self.flush_comments() }
    }

    fn flush_comments(&mut self) {
        let line = self.text.rsplit('\n').next().unwrap_or_default();
        // As llc counts, a tab that stands on a stop takes no room.
        let mut column = line.chars().fold(0, |column, character| match character {
            '\t' => usize::next_multiple_of(column, TAB_WIDTH),
            _ => column + 1,
        });
        for comment in self.comments.lines() {
            let padding = COMMENT_COLUMN.saturating_sub(std::mem::take(&mut column)).max(1);
            self.text.extend(std::iter::repeat_n(' ', padding));
            self.text.extend(["; ", comment, "\n"]);
        }
        self.comments.clear();
    }

    /// A directive such as `.ascii` with its string.
    pub fn string(&mut self, directive: &str, bytes: &[u8]) {
        self.text.extend(["\t", directive, "\t\""]);
        for &byte in bytes {
            match byte {
                b'"' | b'\\' => self.text.extend(['\\', byte.into()]),
                b' '..=b'~' => self.text.push(byte.into()),
                _ => match b"\x08\t\n\x0c\r".iter().position(|&control| control == byte) {
                    Some(at) => self.text.extend(['\\', b"btnfr"[at].into()]),
                    None => _ = write!(self.text, "\\{byte:03o}"),
                },
            }
        }
        emit!(self, "\"");
    }
}
