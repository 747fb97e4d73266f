//! What is concluded about a function.

use super::Pair;
use crate::diagnostic::Span;

#[derive(Clone, Debug)]
pub struct Validated {
    pub name: String,
    pub verdict: Verdict,
}

#[derive(Clone, Debug)]
pub enum Verdict {
    Proved,
    Tested {
        /// On how many the two were seen to agree.
        inputs: usize,
        /// What stood in the way of a proof.
        unproved: Doubt,
    },
    Broken(Box<Counterexample>),
    Unknown(Doubt),
}

#[derive(Clone, Debug)]
pub struct Doubt {
    pub reason: String,
    /// In the file from before the pass, or else in the one after it.
    pub places: Pair<Option<Span>>,
}

/// An input on which both functions have been run, and how they differed.
#[derive(Clone, Debug)]
pub struct Counterexample {
    /// Such as `%3`, or `memory at 0x100`.
    pub what: String,
    pub wave: u32,
    pub lane: Option<usize>,
    /// None where the two did not differ in a value.
    pub values: Option<Pair<u64>>,
    /// The instructions at which it shows.
    pub seen: Pair<Option<Span>>,
    /// The first instruction after the pass that goes wrong, and what it writes.
    pub parting: Option<(Span, String)>,
    /// The options of `mirpass run` that repeat it, on either file.
    pub options: Vec<String>,
}

impl Validated {
    pub fn unknown(name: &str, reason: &str) -> Self {
        Self { name: name.to_owned(), verdict: Verdict::Unknown(Doubt::new(reason)) }
    }
}

impl Verdict {
    pub const NAMES: [&str; 4] = ["proved", "tested", "broken", "unknown"];

    pub fn name(&self) -> &'static str {
        Self::NAMES[match self {
            Self::Proved => 0,
            Self::Tested { .. } => 1,
            Self::Broken(_) => 2,
            Self::Unknown(_) => 3,
        }]
    }

    pub fn is_broken(&self) -> bool {
        matches!(self, Self::Broken(_))
    }
}

impl Doubt {
    pub(super) fn new(reason: impl Into<String>) -> Self {
        Self { reason: reason.into(), places: [None; 2] }
    }

    #[must_use]
    pub(super) fn at(mut self, side: usize, span: impl Into<Option<Span>>) -> Self {
        self.places[side] = self.places[side].or(span.into());
        self
    }
}
