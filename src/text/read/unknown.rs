//! Keeps what no known release has. An instruction with anything of the kind gets an unknown
//! opcode, so that nobody can give it a meaning by mistake.

use super::Reader;
use crate::diagnostic::{Diagnostic, Span};
use crate::mir::{Inst, Symbol};
use crate::target::{MAX_UNKNOWN_NAMES, Opcode, Release};
use crate::text::Result;
use crate::text::yaml::Node;

/// Longer text is no name from any compiler.
const MAX_NAME_BYTES: usize = 1 << 10;

/// What has been met in the instruction, or the header, that is being read.
#[derive(Default)]
pub struct Unknowns {
    /// Why it has no meaning.
    pub reason: Option<String>,
    pub reg_flags: Vec<Symbol>,
}

impl Reader<'_> {
    /// Meets a `kind` of thing whose meaning is known, but that only newer LLVMs write. As below,
    /// `name` is a slice of the file.
    #[cold]
    pub(super) fn newer(&self, kind: &str, name: &str) -> Result<()> {
        self.input.novelties.newer(format_args!("the {kind} '{name}'"), self.span(name))
    }

    /// Meets an unknown name that leaves its surroundings their meaning.
    #[cold]
    pub(super) fn harmless(&self, kind: &str, name: &str) -> Result<()> {
        if name.len() > MAX_NAME_BYTES {
            return Err(self.error(name, format!("this is too long for any {kind}")));
        }
        self.input.novelties.unknown(&format!("unknown {kind} '{name}'"), self.span(name))
    }

    /// Meets an unknown name that takes the meaning from its instruction or header.
    #[cold]
    pub(super) fn unknown(&self, kind: &str, name: &str) -> Result<()> {
        self.harmless(kind, name)?;
        let reason = &mut self.unknowns.borrow_mut().reason;
        reason.get_or_insert_with(|| format!("the unknown {kind} '{name}'"));
        Ok(())
    }

    /// Refuses a name that a later release has: the file is then simply not for this one.
    pub(super) fn refuse_if_later(
        &self,
        kind: &str,
        name: &str,
        has: impl Fn(Release) -> bool,
    ) -> Result<()> {
        let mut later = self.cx.release.and_later();
        let earlier = || Release::ALL.into_iter().find(|&other| has(other) && !self.is_lenient());
        later.find(|&other| has(other)).or_else(earlier).map_or(Ok(()), |other| {
            let cause = format!("unknown {kind} '{name}'");
            Err(self.input.novelties.of_other_release(cause, other).at(self.span(name)))
        })
    }

    /// Gives a finished instruction what was unknown in it.
    #[cold]
    pub(super) fn settle_unknowns(&self, inst: &mut Inst) -> Result<()> {
        let Unknowns { reason, reg_flags } = self.unknowns.take();
        if !reg_flags.is_empty() {
            inst.attachments.get_or_insert_default().unknown_reg_flags = reg_flags;
        }
        reason.map_or(Ok(()), |reason| self.strip_meaning(inst, &reason))
    }

    pub(super) fn strip_meaning(&self, inst: &mut Inst, reason: &str) -> Result<()> {
        if inst.span.end as usize == self.input.file.len() {
            let error = Diagnostic::error("the text ends in the middle of this instruction");
            return Err(error.at(inst.span).remark(format!("it has {reason}")));
        }
        // These ties were the opcode's, and not written.
        let slots = self.cx.desc(inst).operands().enumerate();
        slots.filter(|(_, slot)| slot.tied_to().is_some()).for_each(|(index, _)| inst.untie(index));
        inst.opcode = registered(Opcode::new_unknown(inst.opcode.name(), reason), inst.span)?;
        Ok(())
    }

    pub(super) fn keep_novelties(&mut self, header: &Node) -> Result<()> {
        if !self.is_lenient() {
            return Ok(());
        }
        self.check_fit()?;
        let (found, side) = (self.input.novelties.found(), &mut self.func.side);
        side.is_newer = found.is_newer;
        if !found.kept_keys.is_empty() {
            header.visit_entries(None, &mut |path, entry| {
                if found.kept_keys.contains(&entry.key_span) {
                    side.unknown_entries.push((path.to_string(), entry.value.to_string()));
                }
            });
        }
        Ok(())
    }
}

/// The id that an unknown name was given.
pub fn registered<T>(id: Option<T>, span: Span) -> Result<T> {
    let message = || format!("there are more than {MAX_UNKNOWN_NAMES} unknown names of this kind");
    id.ok_or_else(|| Diagnostic::error(message()).at(span))
}
