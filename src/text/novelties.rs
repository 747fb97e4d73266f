//! What a file has that its release lacks. A command that only looks keeps it, with a warning; the
//! pass runner refuses it.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::sync::{Mutex, MutexGuard, PoisonError};

use rustc_hash::FxHashSet;

use super::{ReadOptions, Result, Strictness};
use crate::diagnostic::{Diagnostic, Severity, Span};
use crate::target::Release;

/// Those of one function, or of a whole file.
pub struct Novelties {
    pub release: Release,
    /// How an unknown name is refused, if it is.
    refusal: Option<Severity>,
    found: Mutex<Found>,
}

#[derive(Clone, Default)]
pub struct Found {
    /// Each warning, and the first place that it is true of.
    warnings: BTreeMap<String, Option<Span>>,
    /// The keys of the header's entries that are kept as they are written.
    pub kept_keys: FxHashSet<Span>,
    /// Something was met that rules the release out. An unknown key does not: it may be a slip.
    pub is_newer: bool,
}

impl Novelties {
    pub fn new(release: Release, options: &ReadOptions) -> Self {
        // Only where the user says which llc is meant do we know that it would refuse too.
        let is_llcs = options.release.is_some_and(|named| !named.stands_for_newer_ones())
            || options.release.is_some() && options.codegen.as_llc;
        let severity = if is_llcs { Severity::Error } else { Severity::Unsupported };
        let refusal = (options.strictness == Strictness::Llc).then_some(severity);
        Self { release, refusal, found: Mutex::default() }
    }

    pub fn are_kept(&self) -> bool {
        self.refusal.is_none()
    }

    pub fn found(&self) -> MutexGuard<'_, Found> {
        self.found.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Meets a form whose meaning is known, but that no known release writes.
    #[cold]
    pub fn newer(&self, what: impl Display, span: impl Into<Option<Span>>) -> Result<()> {
        if !self.are_kept() {
            let message = format!("{what} is of an LLVM newer than {}", Release::NEWEST);
            return Err(Diagnostic::unsupported(message).at(span).help(who_reads_it()));
        }
        self.found().is_newer = true;
        Ok(())
    }

    /// Meets a name that is not known. `cause` is such as "unknown opcode 'X'".
    #[cold]
    pub fn unknown(&self, cause: &str, span: impl Into<Option<Span>>) -> Result<()> {
        self.warn(format!("{cause} is kept as it is written"), cause, span.into())?;
        self.found().is_newer = true;
        Ok(())
    }

    /// Meets a key that is not known.
    #[cold]
    pub fn unknown_key(&self, key: &str, span: Span) -> Result<()> {
        let cause = format!("unknown key '{key}'");
        let knows = |other: &Release| other.knows_key(key) && !self.release.knows_key(key);
        if Release::is_newer_key(key) {
            self.newer(format_args!("the key '{key}'"), span)?;
        } else if let Some(other) =
            Release::ALL.into_iter().find(knows).filter(|_| !self.are_kept())
        {
            return Err(self.of_other_release(cause, other).at(span));
        } else {
            self.warn(format!("ignoring {cause}"), &cause, Some(span))?;
        }
        self.found().kept_keys.insert(span);
        Ok(())
    }

    /// The error for a name that `other` has.
    pub fn of_other_release(&self, cause: String, other: Release) -> Diagnostic {
        Diagnostic::error(cause)
            .help(format!("this is LLVM {}; --llvm={other} has it", self.release))
    }

    fn warn(&self, warning: String, cause: &str, span: Option<Span>) -> Result<()> {
        match self.refusal {
            Some(severity) => {
                Err(Diagnostic::error(cause).with_severity(severity).at(span).help(who_reads_it()))
            }
            None => {
                self.found().add(warning, span);
                Ok(())
            }
        }
    }
}

pub fn who_reads_it() -> String {
    let newest = Release::NEWEST;
    format!(
        "passes follow LLVM up to {newest}; check, report, diff and run also read what is newer"
    )
}

impl Found {
    fn add(&mut self, warning: String, span: Option<Span>) {
        let first = self.warnings.entry(warning).or_insert(span);
        *first = span.min(*first);
    }

    pub fn take_warnings_of(&mut self, other: &mut Self) {
        std::mem::take(&mut other.warnings).into_iter().for_each(|(text, at)| self.add(text, at));
    }

    /// In the order of the file.
    pub fn warnings(&self) -> impl Iterator<Item = Diagnostic> + use<> {
        let mut warnings = Vec::from_iter(self.warnings.clone());
        warnings.sort_by_key(|&(_, span)| span);
        warnings.into_iter().map(|(text, span)| Diagnostic::warning(text).at(span))
    }
}
