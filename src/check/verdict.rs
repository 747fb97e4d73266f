//! What the checker concludes about a function.

use std::fmt;

use super::store::lanes_of;
use crate::diagnostic::{Diagnostic, Severity, Span};
use crate::target::PhysReg;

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
    /// The line that last wrote the register, or declared the other object.
    pub lost: Option<Span>,
    /// The line that made the wrong value, if the register only got a copy.
    pub origin: Option<Span>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    NotPreserved,
    WrongValue,
    WrongAddress,
    UnsetPointer,
    StrayAccess,
    Layout,
    StackPointer,
    Encoding,
    NotLowered,
    Unpaired,
    UnknownInstruction,
    UnknownAddress,
    UnknownValue,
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
            Self::NotLowered => "not-lowered",
            Self::Unpaired => "unpaired",
            Self::UnknownInstruction => "unknown-instruction",
            Self::UnknownAddress => "unknown-address",
            Self::UnknownValue => "unknown-value",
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
                | Self::UnknownValue
                | Self::Limit
        )
    }
}

/// The lanes of a vector register that are wrong.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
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
            lost: None,
            origin: None,
        }
    }

    fn diagnostic(&self, lead: String) -> Diagnostic {
        let mut diagnostic = Diagnostic::error(lead + &self.message).at(self.needed);
        if let Some(lost) = self.lost {
            diagnostic = diagnostic.related(
                lost,
                if self.kind == Kind::Layout { "the other object" } else { "lost here" },
            );
        }
        match self.origin {
            Some(origin) => diagnostic.related(origin, "what it holds was made here"),
            None => diagnostic,
        }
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

    /// A message for each finding, placed in the checked function's file.
    pub fn diagnostics(&self, function: &str, unknowns: Unknowns) -> Vec<Diagnostic> {
        match self {
            Self::Proved => Vec::new(),
            Self::Broken(faults) => faults
                .iter()
                .map(|fault| fault.diagnostic(format!("`{function}` is broken: ")))
                .collect(),
            Self::Unknown(doubt) => {
                let severity =
                    if unknowns == Unknowns::Fail { Severity::Error } else { Severity::Warning };
                vec![
                    doubt
                        .diagnostic(format!("cannot prove `{function}`: "))
                        .with_severity(severity),
                ]
            }
        }
    }
}

/// The findings of one sweep over a function.
#[derive(Default)]
pub(super) struct Findings {
    faults: Vec<Finding>,
    doubt: Option<Finding>,
}

impl Findings {
    /// One fault tends to bring on many.
    const MOST_FAULTS: usize = 5;

    pub fn add(&mut self, finding: Finding) {
        let repeats = |known: &Finding| {
            let same_line =
                known.lost.unwrap_or(known.needed) == finding.lost.unwrap_or(finding.needed);
            known.kind == finding.kind && known.lanes == finding.lanes && same_line
        };
        if !finding.kind.is_fault() {
            self.doubt.get_or_insert(finding);
        } else if self.faults.len() < Self::MOST_FAULTS && !self.faults.iter().any(repeats) {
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
