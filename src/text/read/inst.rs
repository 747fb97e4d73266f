//! One instruction: results, flags, opcode, operands, attachments and memory operands.

use nom::combinator::{consumed, opt};

use super::Reader;
use super::unknown::registered;
use crate::diagnostic::Span;
use crate::mir::{Inst, InstFlags, Operand, RegFlags};
use crate::target::{InstDesc, Opcode, op};
use crate::text::Result;
use crate::text::grammar::instruction::{head, is_operands_end, operand_end};
use crate::text::grammar::memory::memory_operand;
use crate::text::grammar::operand::{self as syntax, directive, operand};
use crate::text::grammar::token::{skip_blanks, symbol};
use crate::text::spelling::{INST_FLAGS, value_of};

/// Ties are kept as 16-bit indices.
const MAX_OPERANDS: usize = u16::MAX as usize;

impl Reader<'_> {
    /// Fills in an empty instruction, which is too large to hand back cheaply.
    #[inline(always)]
    pub(super) fn inst(&mut self, rest: &mut &str, inst: &mut Inst) -> Result<()> {
        let line = *rest;
        let (desc, operands) = match self.plain_head(line.as_bytes(), inst) {
            Some(head) => head,
            None => (self.head(rest, inst)?, rest.as_bytes()),
        };
        let after = self.plain_operands(operands, &mut inst.operands, MAX_OPERANDS - 1);
        *rest = skip_blanks(&line[line.len() - after.len()..]);
        inst.constrain(desc, 0..inst.operands.len());
        if !is_operands_end(rest) {
            self.operands(rest, inst, desc)?;
        }
        let up_to_memory = &line[..line.len() - rest.len()];
        if rest.starts_with("::") {
            self.memory_operands(rest, inst)?;
        }
        inst.span = self.span(&line[..line.len() - rest.len()]);
        self.implicit_operands(inst, desc).map_err(|error| {
            let end = self.span(up_to_memory).end;
            error.at(Span { start: end, end })
        })?;
        if self.unknowns.get_mut().reason.is_some() {
            self.settle_unknowns(inst)?;
        }
        Ok(())
    }

    #[inline(never)]
    fn head(&mut self, rest: &mut &str, inst: &mut Inst) -> Result<InstDesc> {
        let head = self.parse(rest, head)?;
        let opcode = self.cx.release.opcode(head.opcode);
        inst.opcode = opcode.map_or_else(|| self.unknown_opcode(head.opcode), Ok)?;
        let desc = self.cx.desc(inst);
        inst.make_room_for(desc);
        for result in &head.results {
            inst.operands.push(self.reg_operand(result, RegFlags::DEF)?.into());
            self.limit_operands(inst, result.0)?;
        }
        if inst.operands.iter().any(Operand::is_implicit) {
            inst.operands.sort_by_key(Operand::is_implicit);
        }
        if !head.flags.is_empty() {
            self.flags(head.flags, inst)?;
        }
        Ok(desc)
    }

    fn flags(&mut self, words: &str, inst: &mut Inst) -> Result<()> {
        let mut unknown = Vec::new();
        for word in words.split_ascii_whitespace() {
            let flag = value_of(INST_FLAGS, word);
            match flag {
                Some(InstFlags::LR_SPLIT) => self.newer("instruction flag", word)?,
                Some(_) => {}
                None => self.unknown("instruction flag", word).map(|()| unknown.push(word))?,
            }
            inst.flags |= flag.unwrap_or_default();
        }
        if !unknown.is_empty() {
            let words = self.func.names.intern(&unknown.join(" "));
            inst.attachments.get_or_insert_default().unknown_flags = Some(words);
        }
        Ok(())
    }

    #[cold]
    fn unknown_opcode(&self, name: &str) -> Result<Opcode> {
        self.refuse_if_later("opcode", name, |other| other.opcode(name).is_some())?;
        // Every opcode starts in capitals, which tells one from stray prose.
        let stem = name.split('_').next().unwrap_or(name);
        if !name.starts_with(char::is_uppercase) || stem.contains(char::is_lowercase) {
            return Err(self.error(name, format!("unknown opcode '{name}'")));
        }
        self.unknown("opcode", name)?;
        let reason = format!("the unknown opcode '{name}'");
        registered(Opcode::new_unknown(name, &reason), self.span(name))
    }

    /// All from the first that is not plain.
    #[inline(never)]
    fn operands(&mut self, rest: &mut &str, inst: &mut Inst, desc: InstDesc) -> Result<()> {
        if inst.opcode == op::CFI_INSTRUCTION && inst.operands.is_empty() {
            let directive = self.parse(rest, directive)?;
            inst.add(desc, self.cfi_directive(directive)?);
            self.parse(rest, operand_end)?;
        }
        let mut ties = Vec::new();
        while !is_operands_end(rest) {
            let (text, written) = self.parse(rest, consumed(operand))?;
            match written {
                syntax::Operand::Register(written) => {
                    let reg = self.reg_operand(&(text, written), RegFlags::empty())?;
                    let index = inst.add(desc, reg);
                    ties.extend(reg.tied.map(|def| (usize::from(def), index, text)));
                }
                syntax::Operand::Attachment(attachment) => self.attach(attachment, inst)?,
                other => match self.other_operand((text, other), inst)? {
                    Some(operand) => _ = inst.add(desc, operand),
                    None => inst
                        .operands
                        .push(Operand::Unknown(self.func.names.intern(text.trim_end()))),
                },
            }
            self.limit_operands(inst, text)?;
            self.parse(rest, operand_end)?;
            let count = inst.operands.len();
            let after = self.plain_operands(rest.as_bytes(), &mut inst.operands, MAX_OPERANDS - 1);
            *rest = skip_blanks(&rest[rest.len() - after.len()..]);
            inst.constrain(desc, count..inst.operands.len());
        }
        ties.into_iter().try_for_each(|(def, used, text)| self.tie(inst, def, used, text))
    }

    fn tie(&self, inst: &mut Inst, def: usize, used: usize, text: &str) -> Result<()> {
        match inst.operands.get(def).and_then(Operand::as_reg).filter(|reg| reg.is_def()) {
            Some(reg) if reg.tied.is_none_or(|tied| usize::from(tied) == used) => {
                inst.tie(def, used);
                Ok(())
            }
            Some(_) => Err(self.error(text, format!("operand {def} is already tied to another"))),
            None => {
                Err(self.error(text, format!("tied to operand {def}, which defines no register")))
            }
        }
    }

    #[inline(never)]
    fn memory_operands(&mut self, rest: &mut &str, inst: &mut Inst) -> Result<()> {
        let mut separator = Some(self.parse(rest, symbol("::"))?);
        while separator.is_some() && !is_operands_end(rest) {
            let (text, written) = self.parse(rest, consumed(memory_operand))?;
            inst.add_memory(self.memory_operand(text, &written)?);
            separator = self.parse(rest, opt(symbol(",")))?;
        }
        Ok(())
    }

    fn limit_operands(&self, inst: &Inst, last: &str) -> Result<()> {
        if inst.operands.len() < MAX_OPERANDS {
            return Ok(());
        }
        Err(self
            .error(last, format!("an instruction must have fewer than {MAX_OPERANDS} operands")))
    }
}
