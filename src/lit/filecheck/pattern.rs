//! Reads a directive's pattern into pieces: text, `{{regex}}` and `[[variable]]`.

use rustc_hash::{FxHashMap, FxHashSet};

use super::directive::{Directive, Kind};
use super::numeric::{Expr, Format, Substitution};
use super::options::Options;
use super::regexes::{RegexId, Regexes};
use crate::diagnostic::Diagnostic;

#[derive(Clone, Debug)]
pub enum Piece {
    Text(String),
    Regex(RegexId),
    /// A string variable that an earlier directive defined.
    Variable(String),
    /// Whatever the piece at this index matched.
    Repeat(usize),
    Number(Expr, Format),
}

/// A variable that takes what one piece matches.
#[derive(Clone, Debug)]
pub struct Capture {
    pub name: String,
    pub piece: usize,
    /// None for a string variable.
    pub format: Option<Format>,
}

#[derive(Clone, Debug, Default)]
pub struct Pattern {
    pub pieces: Vec<Piece>,
    pub captures: Vec<Capture>,
}

impl Pattern {
    /// FileCheck lets a label capture a number, and nothing else of the kind.
    fn has_variables(&self) -> bool {
        self.captures.iter().any(|capture| capture.format.is_none())
            || self.pieces.iter().any(|piece| !matches!(piece, Piece::Text(_) | Piece::Regex(_)))
    }
}

/// Reads the patterns of one check file, and keeps each name either a string or a number of one
/// format.
pub struct PatternReader<'a> {
    options: &'a Options,
    pub regexes: Regexes,
    strings: FxHashSet<String>,
    formats: FxHashMap<String, Format>,
    /// The piece that last defined each variable, within the pattern in hand.
    captured: FxHashMap<String, usize>,
}

impl<'a> PatternReader<'a> {
    pub fn new(options: &'a Options) -> Self {
        let regexes = Regexes::new(options.case());
        Self {
            options,
            regexes,
            strings: FxHashSet::default(),
            formats: FxHashMap::default(),
            captured: FxHashMap::default(),
        }
    }

    pub fn read(&mut self, directive: &Directive) -> Result<Pattern, Diagnostic> {
        let Options { strict_whitespace, match_full_lines, .. } = *self.options;
        let blanks: &[char] =
            if strict_whitespace && match_full_lines { &[] } else { &[' ', '\t'] };
        let text = self.options.normalize(directive.pattern.trim_matches(blanks));
        let mut pattern = Pattern::default();
        self.captured = FxHashMap::default();
        match (directive.kind, text.is_empty()) {
            (Kind::Empty, true) => pattern.pieces.push(Piece::Regex(self.regexes.add("\n$")?)),
            (Kind::Empty, false) => {
                return Err(Diagnostic::error(format!("`{}` takes no pattern", directive.name)));
            }
            (_, true) => {
                return Err(Diagnostic::error(format!("`{}` has no pattern", directive.name)));
            }
            _ if directive.is_literal => pattern.pieces.push(Piece::Text(text.into_owned())),
            (kind, _) if match_full_lines && kind != Kind::Not => {
                let (start, end) = if strict_whitespace { ("^", "$") } else { ("^ *", " *$") };
                pattern.pieces.push(Piece::Regex(self.regexes.add(start)?));
                self.pieces(&text, directive.line, &mut pattern)?;
                pattern.pieces.push(Piece::Regex(self.regexes.add(end)?));
            }
            _ => self.pieces(&text, directive.line, &mut pattern)?,
        }
        if directive.kind == Kind::Label && pattern.has_variables() {
            return Err(Diagnostic::error(format!(
                "`{}` cannot define or use a variable",
                directive.name
            )));
        }
        Ok(pattern)
    }

    fn pieces(
        &mut self,
        mut text: &str,
        line: usize,
        pattern: &mut Pattern,
    ) -> Result<(), Diagnostic> {
        while !text.is_empty() {
            let (literal, rest) = text.split_at(literal_length(text.as_bytes()));
            if !literal.is_empty() {
                pattern.pieces.push(Piece::Text(literal.to_owned()));
            }
            text = if let Some(rest) = rest.strip_prefix("{{") {
                let (regex, rest) =
                    rest.split_once("}}").ok_or_else(|| Diagnostic::error("`{{` has no `}}`"))?;
                pattern.pieces.push(Piece::Regex(self.regexes.add(regex)?));
                rest
            } else if let Some(rest) = rest.strip_prefix("[[") {
                let (block, rest) =
                    split_block(rest).ok_or_else(|| Diagnostic::error("`[[` has no `]]`"))?;
                match block.strip_prefix('#') {
                    Some(numeric) => self.numeric(numeric, line, pattern)?,
                    None if is_line_offset(block) => self.numeric(block, line, pattern)?,
                    None => self.string(block, pattern)?,
                }
                rest
            } else {
                rest
            };
        }
        Ok(())
    }

    fn string(&mut self, block: &str, pattern: &mut Pattern) -> Result<(), Diagnostic> {
        let Some((name, regex)) = block.split_once(':') else {
            check_name(block)?;
            let earlier = self.captured.get(block).filter(|_| self.strings.contains(block));
            pattern.pieces.push(
                earlier.map_or_else(|| Piece::Variable(block.to_owned()), |&at| Piece::Repeat(at)),
            );
            return Ok(());
        };
        self.declare_string(name)?;
        let piece = if regex.is_empty() {
            Piece::Text(String::new())
        } else {
            Piece::Regex(self.regexes.add(regex)?)
        };
        self.capture(name, None, pattern);
        pattern.pieces.push(piece);
        Ok(())
    }

    fn numeric(
        &mut self,
        block: &str,
        line: usize,
        pattern: &mut Pattern,
    ) -> Result<(), Diagnostic> {
        let Substitution { format, defines, expr } = self.substitution(block, line)?;
        let piece = match expr {
            Some(expr) => {
                if let Some(name) = expr.find_variable(&|name| self.captured.contains_key(name)) {
                    return Err(Diagnostic::error(format!(
                        "`{name}` is used in the directive that defines it"
                    )));
                }
                Piece::Number(expr, format)
            }
            None => Piece::Regex(self.regexes.add(&format.wildcard())?),
        };
        if let Some(name) = defines {
            self.capture(name, Some(format), pattern);
        }
        pattern.pieces.push(piece);
        Ok(())
    }

    /// Gives `name` what the next piece of `pattern` matches.
    fn capture(&mut self, name: &str, format: Option<Format>, pattern: &mut Pattern) {
        self.captured.insert(name.to_owned(), pattern.pieces.len());
        pattern.captures.push(Capture {
            name: name.to_owned(),
            piece: pattern.pieces.len(),
            format,
        });
    }

    pub fn declare_string(&mut self, name: &str) -> Result<(), Diagnostic> {
        check_name(name)?;
        if self.formats.contains_key(name) {
            return Err(Diagnostic::error(format!("`{name}` is already a numeric variable")));
        }
        self.strings.insert(name.to_owned());
        Ok(())
    }

    /// Reads a numeric block, and declares the variable that it defines.
    pub fn substitution<'t>(
        &mut self,
        block: &'t str,
        line: usize,
    ) -> Result<Substitution<'t>, Diagnostic> {
        let substitution = Substitution::parse(block, line, &self.formats)?;
        if let Some(name) = substitution.defines {
            if self.strings.contains(name) {
                return Err(Diagnostic::error(format!("`{name}` is already a string variable")));
            }
            if *self.formats.entry(name.to_owned()).or_insert(substitution.format)
                != substitution.format
            {
                return Err(Diagnostic::error(format!("`{name}` was defined with another format")));
            }
        }
        Ok(substitution)
    }
}

/// The name that `text` starts with. A `$` before it exempts it from `--enable-var-scope`.
pub fn variable_name(text: &str) -> Option<&str> {
    let bare = text.strip_prefix('$').unwrap_or(text);
    let rest = bare.trim_start_matches(|c: char| c.is_ascii_alphanumeric() || c == '_');
    bare.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
        .then(|| &text[..text.len() - rest.len()])
}

fn check_name(name: &str) -> Result<(), Diagnostic> {
    if variable_name(name) == Some(name) {
        Ok(())
    } else {
        Err(Diagnostic::error(format!("`{name}` cannot name a variable")))
    }
}

/// `@LINE`, `@LINE+1` or `@LINE-1`: the numbers that need no `#`.
fn is_line_offset(block: &str) -> bool {
    let is_offset = |offset: &str| {
        offset.strip_prefix(['+', '-']).is_some_and(|digits| digits.parse::<i64>().is_ok())
    };
    block.strip_prefix("@LINE").is_some_and(|offset| offset.is_empty() || is_offset(offset))
}

/// How far it is to the first `{{` or `[[`. Of three or more `[`, the last two open the block.
fn literal_length(text: &[u8]) -> usize {
    let opens = |&at: &usize| match &text[at..] {
        [b'[', b'[', b'[', ..] => false,
        rest => rest.starts_with(b"[[") || rest.starts_with(b"{{"),
    };
    memchr::memchr2_iter(b'[', b'{', text).find(opens).unwrap_or(text.len())
}

/// Splits at the `]]` that closes a block, whose regex may hold brackets of its own.
fn split_block(text: &str) -> Option<(&str, &str)> {
    let mut depth = 0usize;
    let mut bytes = text.bytes().enumerate();
    while let Some((at, byte)) = bytes.next() {
        match byte {
            b'\\' => drop(bytes.next()),
            b'[' => depth += 1,
            b']' if depth > 0 => depth -= 1,
            b']' => return Some((&text[..at], text[at..].strip_prefix("]]")?)),
            _ => {}
        }
    }
    None
}
