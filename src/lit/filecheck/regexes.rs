//! Compiles the regular expressions of a check file, and runs them.

use regex_automata::hybrid::dfa::{Cache, DFA};
use regex_automata::nfa::thompson;
use regex_automata::util::{start, syntax};
use regex_automata::{Anchored, Input, MatchKind};
use rustc_hash::FxHashMap;

use super::effort::Effort;
use super::options::Case;
use super::posix::translate;
use crate::diagnostic::Diagnostic;

/// Counted repetitions multiply, so a short pattern could ask for any amount of memory.
const MAX_MIB_EACH: usize = 1;
const MAX_MIB_IN_ALL: usize = 64;
const MIB: usize = 1 << 20;

#[derive(Clone, Copy, Debug)]
pub struct RegexId(usize);

/// The expressions of one check file. Thousands of lines share a handful, so each is compiled once.
pub struct Regexes {
    case: Case,
    ids: FxHashMap<String, RegexId>,
    compiled: Vec<Compiled>,
    bytes: usize,
}

/// An automaton whose states are built as searches need them.
struct Compiled {
    dfa: DFA,
    cache: Cache,
    /// The bytes of states built so far, with those since thrown away.
    built: usize,
    /// Whether a match can begin at each value of a byte.
    can_start: [bool; 256],
}

impl Regexes {
    pub fn new(case: Case) -> Self {
        Self { case, ids: FxHashMap::default(), compiled: Vec::new(), bytes: 0 }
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
            .thompson(thompson::Config::new().utf8(false).nfa_size_limit(Some(MAX_MIB_EACH * MIB)))
            .build(&translate(posix)?)
            .map_err(|_| Diagnostic::unsupported("a regex is malformed or too large"))?;
        let (id, mut cache) = (RegexId(self.compiled.len()), dfa.create_cache());
        let can_start = std::array::from_fn(|byte| can_start(&dfa, &mut cache, byte as u8));
        self.bytes += dfa.get_nfa().memory_usage() + cache.memory_usage();
        if self.bytes > MAX_MIB_IN_ALL * MIB {
            return Err(Diagnostic::unsupported(format!(
                "the regexes up to here take more than {MAX_MIB_IN_ALL} MiB"
            )));
        }
        self.compiled.push(Compiled { built: cache.memory_usage(), can_start, dfa, cache });
        self.ids.insert(posix.to_owned(), id);
        Ok(id)
    }

    /// How much of `text` lies before the first place at which a match might begin.
    pub fn skip(&self, id: RegexId, text: &[u8]) -> usize {
        text.iter().take_while(|&&byte| !self.compiled[id.0].can_start[usize::from(byte)]).count()
    }

    /// Reports, in rising order, every place at which a match that begins at `start` can end.
    pub fn ends(
        &mut self,
        id: RegexId,
        text: &[u8],
        start: usize,
        effort: &mut Effort,
        mut found: impl FnMut(usize),
    ) -> Result<(), Diagnostic> {
        // The automaton gives up only at quit bytes or after a set number of cache clearings; it
        // has neither.
        let Compiled { dfa, cache, built, .. } = &mut self.compiled[id.0];
        let input = Input::new(text).range(start..).anchored(Anchored::Yes);
        let Ok(mut state) = dfa.start_state_forward(cache, &input) else { return Ok(()) };
        for (at, &byte) in text.iter().enumerate().skip(start) {
            match dfa.next_state(cache, state, byte) {
                Ok(next) if !next.is_dead() => state = next,
                _ => return Ok(()),
            }
            // A match shows one byte late, so that `$` can see what follows it.
            if state.is_match() {
                found(at);
            }
            let now =
                cache.clear_count() * dfa.get_config().get_cache_capacity() + cache.memory_usage();
            effort.keep(now.saturating_sub(std::mem::replace(built, now)))?;
            effort.spend(1)?;
        }
        if dfa.next_eoi_state(cache, state).is_ok_and(|state| state.is_match()) {
            found(text.len());
        }
        Ok(())
    }
}

/// A regex that looks at what comes before it is given the benefit of the doubt.
fn can_start(dfa: &DFA, cache: &mut Cache, byte: u8) -> bool {
    let start = dfa.start_state(cache, &start::Config::new().anchored(Anchored::Yes));
    let is_dead = start
        .is_ok_and(|start| dfa.next_state(cache, start, byte).is_ok_and(|next| next.is_dead()));
    !is_dead || !dfa.get_nfa().look_set_any().is_empty()
}
