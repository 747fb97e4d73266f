//! POSIX extended regular expressions, as FileCheck reads them between `{{` and `}}`.

use std::fmt::Write;

use crate::diagnostic::Diagnostic;

/// POSIX's `RE_DUP_MAX`, which FileCheck keeps to.
const MAX_REPETITIONS: u8 = u8::MAX;

/// Compiling a regex recurses into its groups.
const MAX_NESTING: usize = 50;

/// Parsing takes some hundred bytes for each of a regex's own.
const MAX_BYTES: usize = 1 << 16;

fn invalid(why: &str) -> Diagnostic {
    Diagnostic::error(format!("invalid regex: {why}"))
}

/// What came last, which decides whether a repetition or a `|` may follow.
#[derive(Clone, Copy, PartialEq)]
enum Last {
    Nothing,
    GroupStart,
    Atom,
    Unrepeatable,
}

/// Respells `posix` for `regex_automata`, where escapes and brackets mean other things.
pub fn translate(posix: &str) -> Result<String, Diagnostic> {
    if posix.len() > MAX_BYTES {
        return Err(Diagnostic::unsupported(format!("a regex is longer than {MAX_BYTES} bytes")));
    }
    let mut out = String::new();
    let mut rest = posix.as_bytes();
    let (mut last, mut depth) = (Last::Nothing, 0_usize);
    while let Some(&byte) = rest.split_off_first() {
        let is_repetition = b"*+?".contains(&byte)
            || (byte == b'{' && rest.first().is_some_and(u8::is_ascii_digit));
        last = match byte {
            _ if is_repetition && last != Last::Atom => {
                return Err(invalid("there is nothing to repeat"));
            }
            _ if is_repetition => {
                out.push(char::from(byte));
                if byte == b'{' {
                    counts(&mut rest, &mut out)?;
                }
                Last::Unrepeatable
            }
            b'|' if last == Last::GroupStart => return Err(invalid("an alternative is empty")),
            b'|' | b')' if last == Last::Nothing => return Err(invalid("an alternative is empty")),
            b'(' if depth == MAX_NESTING => {
                return Err(Diagnostic::unsupported(format!(
                    "a regex's groups nest more than {MAX_NESTING} deep"
                )));
            }
            b'(' => {
                depth += 1;
                operator(byte, Last::GroupStart, &mut out)
            }
            b')' => {
                depth = depth.saturating_sub(1);
                operator(byte, Last::Atom, &mut out)
            }
            b'|' => operator(byte, Last::Nothing, &mut out),
            b'^' => operator(byte, Last::Unrepeatable, &mut out),
            b'$' | b'.' => operator(byte, Last::Atom, &mut out),
            b'[' => {
                bracket(&mut rest, &mut out)?;
                Last::Atom
            }
            b'\\' => match rest.split_off_first() {
                None => return Err(invalid("it ends in a backslash")),
                Some(b'1'..=b'9') => {
                    let lack =
                        Diagnostic::unsupported("a numbered back-reference is not supported");
                    return Err(lack.help(
                        "name the group with `[[NAME:regex]]` and repeat it with `[[NAME]]`",
                    ));
                }
                Some(&escaped) => literal(escaped, &mut out),
            },
            _ => literal(byte, &mut out),
        };
    }
    if last == Last::Nothing {
        Err(invalid("it, or its last alternative, is empty"))
    } else {
        Ok(out)
    }
}

/// Copies what follows the `{` of a repetition, up to its `}`.
fn counts(rest: &mut &[u8], out: &mut String) -> Result<(), Diagnostic> {
    let close = memchr::memchr(b'}', rest).ok_or_else(|| invalid("`{` is not closed"))?;
    let counts = String::from_utf8_lossy(&rest[..close]);
    if counts.split_terminator(',').any(|count| count.parse::<u8>().is_err()) {
        return Err(invalid(&format!("a repetition counts from 0 to {MAX_REPETITIONS}")));
    }
    out.extend([&counts, "}"]);
    *rest = &rest[close + 1..];
    Ok(())
}

fn operator(byte: u8, last: Last, out: &mut String) -> Last {
    out.push(char::from(byte));
    last
}

fn literal(byte: u8, out: &mut String) -> Last {
    let _ = write!(out, "\\x{byte:02x}");
    Last::Atom
}

/// Translates what follows a `[`, up to its `]`. A backslash is an ordinary character there.
fn bracket(rest: &mut &[u8], out: &mut String) -> Result<(), Diagnostic> {
    const CLASSES: [&str; 12] = [
        "alnum", "alpha", "blank", "cntrl", "digit", "graph", "lower", "print", "punct", "space",
        "upper", "xdigit",
    ];
    for (spelling, boundary) in [("[:<:]]", r"\b{start}"), ("[:>:]]", r"\b{end}")] {
        if eat(rest, spelling) {
            out.push_str(boundary);
            return Ok(());
        }
    }
    // A negated set never takes a line's end.
    out.push_str(if eat(rest, "^") { r"[^\n" } else { "[" });
    // At the start, these two stand for themselves, and begin no range.
    if let Some(&first) = rest.first().filter(|first| b"]-".contains(first)) {
        literal(first, out);
        rest.split_off_first();
    }
    while !eat(rest, "]") {
        if rest.starts_with(b"-") && !rest.starts_with(b"-]") {
            return Err(invalid("a range has no start"));
        } else if eat(rest, "[:") {
            let class = CLASSES.iter().find(|class| eat(rest, &format!("{class}:]")));
            let _ = write!(out, "[:{}:]", class.ok_or_else(|| invalid("no such character class"))?);
        } else if rest.starts_with(b"[.") || rest.starts_with(b"[=") {
            return Err(Diagnostic::unsupported(
                "collating elements and equivalence classes are not supported",
            ));
        } else {
            literal(*rest.split_off_first().ok_or_else(|| invalid("`[` is not closed"))?, out);
            if let [b'-', last, after @ ..] = *rest
                && *last != b']'
            {
                out.push('-');
                literal(*last, out);
                *rest = after;
            }
        }
    }
    out.push(']');
    Ok(())
}

fn eat(rest: &mut &[u8], prefix: &str) -> bool {
    rest.strip_prefix(prefix.as_bytes()).map(|after| *rest = after).is_some()
}
