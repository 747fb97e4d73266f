//! POSIX extended regular expressions, as FileCheck reads them between `{{` and `}}`.

use std::fmt::Write;

use regex_automata::hybrid::dfa::{Cache, DFA};
use regex_automata::nfa::thompson;
use regex_automata::util::syntax;
use regex_automata::{Anchored, Input, MatchKind};
use rustc_hash::FxHashMap;

use super::options::Case;
use crate::diagnostic::Diagnostic;

/// Counted repetitions multiply, so a short pattern could ask for any amount of memory.
const MAX_AUTOMATON_BYTES: usize = 1 << 20;

#[derive(Clone, Copy, Debug)]
pub struct RegexId(usize);

/// The expressions of one check file. Thousands of lines share a handful, so each is compiled once.
pub struct Regexes {
    case: Case,
    ids: FxHashMap<String, RegexId>,
    compiled: Vec<(DFA, Cache)>,
}

impl Regexes {
    pub fn new(case: Case) -> Self {
        Self { case, ids: FxHashMap::default(), compiled: Vec::new() }
    }

    pub fn case(&self) -> Case {
        self.case
    }

    pub fn add(&mut self, posix: &str) -> Result<RegexId, Diagnostic> {
        if let Some(&id) = self.ids.get(posix) {
            return Ok(id);
        }
        let syntax = syntax::Config::new().unicode(false).utf8(false).multi_line(true);
        let dfa = DFA::builder()
            .configure(DFA::config().match_kind(MatchKind::All))
            .syntax(syntax.case_insensitive(self.case == Case::Ignored))
            .thompson(thompson::Config::new().utf8(false).nfa_size_limit(Some(MAX_AUTOMATON_BYTES)))
            .build(&translate(posix)?)
            .map_err(|_| invalid("it is malformed or too large"))?;
        let (id, cache) = (RegexId(self.compiled.len()), dfa.create_cache());
        self.compiled.push((dfa, cache));
        self.ids.insert(posix.to_owned(), id);
        Ok(id)
    }

    /// Reports, in rising order, every place at which a match that begins at `start` can end.
    /// Returns how many bytes it looked at.
    pub fn ends(&mut self, id: RegexId, text: &[u8], start: usize, mut found: impl FnMut(usize)) -> usize {
        // The automaton gives up only at quit bytes or after a set number of cache clearings; it has neither.
        let (dfa, cache) = &mut self.compiled[id.0];
        let input = Input::new(text).range(start..).anchored(Anchored::Yes);
        let Ok(mut state) = dfa.start_state_forward(cache, &input) else { return 0 };
        for (at, &byte) in text.iter().enumerate().skip(start) {
            match dfa.next_state(cache, state, byte) {
                Ok(next) if !next.is_dead() => state = next,
                _ => return at - start,
            }
            // A match shows one byte late, so that `$` can see what follows it.
            if state.is_match() {
                found(at);
            }
        }
        if dfa.next_eoi_state(cache, state).is_ok_and(|state| state.is_match()) {
            found(text.len());
        }
        text.len() - start
    }
}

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
fn translate(posix: &str) -> Result<String, Diagnostic> {
    let mut out = String::new();
    let mut rest = posix.as_bytes();
    let mut last = Last::Nothing;
    while let Some(&byte) = rest.split_off_first() {
        let is_repetition = b"*+?".contains(&byte) || (byte == b'{' && rest.first().is_some_and(u8::is_ascii_digit));
        last = match byte {
            _ if is_repetition && last != Last::Atom => return Err(invalid("there is nothing to repeat")),
            _ if is_repetition => {
                out.push(char::from(byte));
                if byte == b'{' {
                    let close = memchr::memchr(b'}', rest).ok_or_else(|| invalid("`{` is not closed"))?;
                    out.extend(rest.split_off(..=close).into_iter().flatten().copied().map(char::from));
                }
                Last::Unrepeatable
            }
            b'|' if last == Last::GroupStart => return Err(invalid("an alternative is empty")),
            b'|' | b')' if last == Last::Nothing => return Err(invalid("an alternative is empty")),
            b'|' | b'(' | b')' | b'^' | b'$' | b'.' => {
                out.push(char::from(byte));
                match byte {
                    b'|' => Last::Nothing,
                    b'(' => Last::GroupStart,
                    b'^' => Last::Unrepeatable,
                    _ => Last::Atom,
                }
            }
            b'[' => {
                bracket(&mut rest, &mut out)?;
                Last::Atom
            }
            b'\\' => match rest.split_off_first() {
                None => return Err(invalid("it ends in a backslash")),
                Some(b'1'..=b'9') => {
                    let lack = Diagnostic::unsupported("a numbered back-reference is not supported");
                    return Err(lack.help("name the group with `[[NAME:regex]]` and repeat it with `[[NAME]]`"));
                }
                Some(&escaped) => literal(escaped, &mut out),
            },
            _ => literal(byte, &mut out),
        };
    }
    if last == Last::Nothing { Err(invalid("it, or its last alternative, is empty")) } else { Ok(out) }
}

fn literal(byte: u8, out: &mut String) -> Last {
    let _ = write!(out, "\\x{byte:02x}");
    Last::Atom
}

/// Translates what follows a `[`, up to its `]`. A backslash is an ordinary character there.
fn bracket(rest: &mut &[u8], out: &mut String) -> Result<(), Diagnostic> {
    const CLASSES: [&str; 12] =
        ["alnum", "alpha", "blank", "cntrl", "digit", "graph", "lower", "print", "punct", "space", "upper", "xdigit"];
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
            return Err(Diagnostic::unsupported("collating elements and equivalence classes are not supported"));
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
