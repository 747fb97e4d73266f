//! What the checker concludes about a function.

use std::fmt;

use rustc_hash::FxHashSet;

use super::state::store::lanes_of;
use crate::diagnostic::{Diagnostic, Span};
use crate::target::PhysReg;

/// How many of a function's faults are shown. One tends to bring on many.
pub const MOST_SHOWN: usize = 5;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Verdict {
    Proved,
    /// At least one fault, in order of execution.
    Broken(Vec<Finding>),
    /// No fault was found, but this stood in the way of a proof.
    Unknown(Finding),
}

/// What to make of a verdict of unknown.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unknowns {
    Warn,
    Fail,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Finding {
    pub kind: Kind,
    pub message: String,
    pub register: Option<PhysReg>,
    pub lanes: Option<Lanes>,
    /// The line at which it matters.
    pub needed: Span,
    /// The lines that the wrong value came through, from the last back to the one that made it.
    /// For a layout, the line of the other object.
    pub trail: Vec<Span>,
    pub help: Option<String>,
    /// Whether a baseline has it.
    pub is_known: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Kind {
    NotPreserved,
    WrongValue,
    WrongAddress,
    UnsetPointer,
    StrayAccess,
    Layout,
    StackPointer,
    Encoding,
    MissingWait,
    NotLowered,
    Unpaired,
    UnknownInstruction,
    UnknownAddress,
    UnknownAlias,
    UnknownValue,
    UnknownExit,
    UnknownTarget,
    Limit,
}

impl Kind {
    /// As JSON spells it.
    pub fn name(self) -> &'static str {
        match self {
            Self::NotPreserved => "not-preserved",
            Self::WrongValue => "wrong-value",
            Self::WrongAddress => "wrong-address",
            Self::UnsetPointer => "unset-pointer",
            Self::StrayAccess => "stray-access",
            Self::Layout => "layout",
            Self::StackPointer => "stack-pointer",
            Self::Encoding => "encoding",
            Self::MissingWait => "missing-wait",
            Self::NotLowered => "not-lowered",
            Self::Unpaired => "unpaired",
            Self::UnknownInstruction => "unknown-instruction",
            Self::UnknownAddress => "unknown-address",
            Self::UnknownAlias => "unknown-alias",
            Self::UnknownValue => "unknown-value",
            Self::UnknownExit => "unknown-exit",
            Self::UnknownTarget => "unknown-target",
            Self::Limit => "limit",
        }
    }

    /// Whether it shows the code wrong, and not just the checker at a loss.
    fn is_fault(self) -> bool {
        !matches!(
            self,
            Self::NotLowered
                | Self::Unpaired
                | Self::UnknownInstruction
                | Self::UnknownAddress
                | Self::UnknownAlias
                | Self::UnknownValue
                | Self::UnknownExit
                | Self::UnknownTarget
                | Self::Limit
        )
    }
}

/// The lanes of a vector register that are wrong.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Lanes {
    Active,
    Inactive,
    All,
    /// A bit for each.
    Numbered(u64),
}

impl fmt::Display for Lanes {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Active => f.write_str("active lanes"),
            Self::Inactive => f.write_str("inactive lanes"),
            Self::All => f.write_str("all lanes"),
            Self::Numbered(mask) => {
                let numbers: Vec<String> = lanes_of(mask).map(|lane| lane.to_string()).collect();
                write!(
                    f,
                    "{} {}",
                    if mask.is_power_of_two() { "lane" } else { "lanes" },
                    numbers.join(", ")
                )
            }
        }
    }
}

impl Finding {
    pub(super) fn new(kind: Kind, needed: Span, message: impl Into<String>) -> Self {
        Self {
            kind,
            message: message.into(),
            register: None,
            lanes: None,
            needed,
            trail: Vec::new(),
            help: None,
            is_known: false,
        }
    }

    #[must_use]
    pub(super) fn help(self, help: impl Into<String>) -> Self {
        Self { help: Some(help.into()), ..self }
    }

    /// The line that made the wrong value, if the register only got a copy.
    pub fn origin(&self) -> Option<Span> {
        self.trail.get(1..)?.last().copied()
    }

    pub fn diagnostic(&self, function: &str, unknowns: Unknowns) -> Diagnostic {
        /// What overwrote a saved value is near the start of the wrong one's way.
        const MOST_COPIES: usize = 4;
        let message = &self.message;
        let mut diagnostic = match (self.kind.is_fault(), unknowns) {
            (true, _) => Diagnostic::error(format!("`{function}` is broken: {message}")),
            (_, Unknowns::Fail) => {
                Diagnostic::error(format!("cannot prove `{function}`: {message}"))
            }
            (_, Unknowns::Warn) => {
                Diagnostic::warning(format!("cannot prove `{function}`: {message}"))
            }
        };
        for (index, &span) in self.trail.iter().enumerate() {
            let label = match (index, self.trail.len() - 1 - index) {
                _ if self.kind == Kind::Layout => "the other object",
                _ if matches!(self.kind, Kind::MissingWait | Kind::UnknownAlias) => "started here",
                (0, _) => "lost here",
                (_, 0) => "what it holds was made here",
                (_, 1..=MOST_COPIES) => "by way of this",
                _ => continue,
            };
            diagnostic = diagnostic.related(span, label);
        }
        self.help.iter().fold(diagnostic.at(self.needed), Diagnostic::help)
    }
}

impl Verdict {
    pub fn name(&self) -> &'static str {
        match self {
            Self::Proved => "proved",
            Self::Broken(_) => "broken",
            Self::Unknown(_) => "unknown",
        }
    }

    pub fn findings(&self) -> &[Finding] {
        match self {
            Self::Proved => &[],
            Self::Broken(faults) => faults,
            Self::Unknown(doubt) => std::slice::from_ref(doubt),
        }
    }

    pub(super) fn findings_mut(&mut self) -> &mut [Finding] {
        match self {
            Self::Proved => &mut [],
            Self::Broken(faults) => faults,
            Self::Unknown(doubt) => std::slice::from_mut(doubt),
        }
    }

    pub fn new_findings(&self) -> impl Iterator<Item = &Finding> {
        self.findings().iter().filter(|finding| !finding.is_known)
    }

    /// Whether it fails the run.
    pub fn fails(&self, unknowns: Unknowns) -> bool {
        self.new_findings().any(|finding| finding.kind.is_fault() || unknowns == Unknowns::Fail)
    }

    /// A message for each new finding, placed in the checked function's file.
    pub fn diagnostics(&self, function: &str, unknowns: Unknowns) -> Vec<Diagnostic> {
        let shown = self.new_findings().take(MOST_SHOWN);
        shown.map(|finding| finding.diagnostic(function, unknowns)).collect()
    }
}

/// The findings of one sweep over a function.
#[derive(Default)]
pub(super) struct Findings {
    faults: Vec<Finding>,
    /// What tells the faults apart: one line can spoil many registers at many exits.
    seen: FxHashSet<(Kind, Option<Lanes>, Span)>,
    doubt: Option<Finding>,
}

impl Findings {
    pub fn add(&mut self, finding: Finding) {
        let line = finding.trail.first().copied().unwrap_or(finding.needed);
        if !finding.kind.is_fault() {
            self.doubt.get_or_insert(finding);
        } else if self.seen.insert((finding.kind, finding.lanes, line)) {
            self.faults.push(finding);
        }
    }

    pub fn verdict(self) -> Verdict {
        if self.faults.is_empty() {
            self.doubt.map_or(Verdict::Proved, Verdict::Unknown)
        } else {
            Verdict::Broken(self.faults)
        }
    }
}
