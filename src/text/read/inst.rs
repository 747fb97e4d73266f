//! One instruction: definitions, flags, opcode, operands, attachments and memory operands.

use smallvec::SmallVec;

use super::register::Role;
use super::{Reader, plain};
use crate::diagnostic::{Diagnostic, Span};
use crate::mir::{Attachments, Inst, Operand, Reg, RegOperand};
use crate::target::{InstDesc, InstProps, Opcode, PhysReg, Release, reg};
use crate::text::Result;
use crate::text::bytes::name_length;
use crate::text::scanner::Scanner;
use crate::text::spelling::INST_FLAGS;

/// Ties are kept as 16-bit indices.
const MAX_OPERANDS: usize = u16::MAX as usize;

#[derive(Clone, Copy)]
enum Attachment {
    PreSymbol,
    PostSymbol,
    HeapAllocMarker,
    PcSections,
    Mmra,
    CfiType,
    DebugNumber,
    DebugLocation,
}

const ATTACHMENTS: &[(&str, Attachment)] = &[
    ("debug-location", Attachment::DebugLocation),
    ("debug-instr-number", Attachment::DebugNumber),
    ("pre-instr-symbol", Attachment::PreSymbol),
    ("post-instr-symbol", Attachment::PostSymbol),
    ("heap-alloc-marker", Attachment::HeapAllocMarker),
    ("pcsections", Attachment::PcSections),
    ("mmra", Attachment::Mmra),
    ("cfi-type", Attachment::CfiType),
];

impl Reader<'_> {
    /// Fills in an empty instruction, which is too large to hand back cheaply.
    pub(super) fn inst(&mut self, s: &mut Scanner, inst: &mut Inst) -> Result<()> {
        let start = s.offset();
        let defs = self.definitions(s)?;
        while let Some(flag) = s.keyword_in(INST_FLAGS) {
            inst.flags |= flag;
        }
        inst.opcode = self.opcode(s)?;
        let desc = self.cx.desc(inst);
        inst.make_room_for(desc);
        for &def in &defs {
            inst.add(desc, def);
        }
        self.operands(s, inst, desc)?;
        let end = s.span_since(start).end;
        if s.prefix("::") {
            s.advance(0);
            while !s.at_line_end() && s.peek() != Some(b'{') {
                inst.add_memory(self.memory_operand(s)?);
                if !s.eat(b',') {
                    break;
                }
            }
        }
        inst.span = s.span_since(start);
        self.implicit_operands(inst, desc).map_err(|error| error.at(Span { start: end, end }))
    }

    #[inline(always)]
    fn definitions(&mut self, s: &mut Scanner) -> Result<SmallVec<[RegOperand; 1]>> {
        if s.peek().is_some_and(|first| first.is_ascii_uppercase()) {
            return Ok(SmallVec::new());
        }
        if let Some((def, rest)) = plain::result(self.cx.release, s.rest()) {
            s.advance_to(rest);
            return Ok(SmallVec::from_buf([def]));
        }
        let mut defs = SmallVec::new();
        while let Some(def) = self.reg_operand(s, Role::Result)? {
            defs.push(def);
            if !s.eat(b',') {
                break;
            }
        }
        if !defs.is_empty() {
            s.expect(b'=')?;
        }
        Ok(defs)
    }

    fn opcode(&self, s: &mut Scanner) -> Result<Opcode> {
        let (name, rest) = s.rest().split_at(name_length(s.rest()));
        let opcode = self.cx.release.opcode(name).ok_or_else(|| no_such_opcode(self.cx.release, *s))?;
        s.advance_to(rest);
        Ok(opcode)
    }

    fn operands(&mut self, s: &mut Scanner, inst: &mut Inst, desc: InstDesc) -> Result<()> {
        let mut ties = SmallVec::<[(usize, usize, Scanner); 2]>::new();
        let at_end = |s: &Scanner| matches!(s.peek(), None | Some(b'\n' | b';' | b':' | b'{'));
        loop {
            self.plain_operands(s, inst, desc);
            if at_end(s) {
                break;
            }
            let before = *s;
            if let Some(reg) = self.reg_operand(s, Role::Operand)? {
                let index = inst.add(desc, reg);
                if let Some(def) = reg.tied {
                    ties.push((def.into(), index, before));
                }
            } else if let Some(attachment) = s.keyword_in(ATTACHMENTS) {
                self.attachment(s, attachment, inst)?;
            } else {
                inst.add(desc, self.other_operand(s, inst.opcode)?);
            }
            if inst.operands.len() >= MAX_OPERANDS {
                return Err(before.error(format!("an instruction must have fewer than {MAX_OPERANDS} operands")));
            }
            if !s.eat(b',') && !at_end(s) {
                return Err(s.expected("',' before the next operand"));
            }
        }
        for &(def, used, place) in &ties {
            match inst.operands.get(def).and_then(Operand::as_reg).filter(|reg| reg.is_def()) {
                Some(reg) if reg.tied.is_none_or(|tied| usize::from(tied) == used) => inst.tie(def, used),
                Some(_) => return Err(place.error(format!("operand {def} is already tied to another"))),
                None => return Err(place.error(format!("tied to operand {def}, which defines no register"))),
            }
        }
        Ok(())
    }

    #[inline(always)]
    fn plain_operands(&self, s: &mut Scanner, inst: &mut Inst, desc: InstDesc) {
        let (release, mut text) = (self.cx.release, s.rest());
        let as_given = inst.takes_operands_as_given(desc);
        let mut has_implicit = inst.operands.last().is_some_and(Operand::is_implicit);
        // The operand that passes the limit is left for the full reader to refuse.
        for _ in inst.operands.len() + 1..MAX_OPERANDS {
            let Some((operand, rest)) = plain::operand(release, text) else { break };
            has_implicit |= operand.is_implicit();
            if as_given && has_implicit == operand.is_implicit() {
                inst.operands.push(operand);
            } else {
                inst.add_adjusted(desc, operand);
            }
            text = rest;
        }
        s.advance_to(text);
    }

    fn attachment(&mut self, s: &mut Scanner, attachment: Attachment, inst: &mut Inst) -> Result<()> {
        fn all(inst: &mut Inst) -> &mut Attachments {
            inst.attachments.get_or_insert_default()
        }
        match attachment {
            Attachment::DebugLocation => inst.debug_location = Some(self.metadata_reference(s)?),
            Attachment::DebugNumber => all(inst).debug_number = Some(s.integer()?).filter(|&number| number != 0),
            Attachment::PreSymbol => all(inst).pre_symbol = Some(self.mc_symbol(s)?),
            Attachment::PostSymbol => all(inst).post_symbol = Some(self.mc_symbol(s)?),
            Attachment::HeapAllocMarker => all(inst).heap_alloc_marker = Some(self.metadata_reference(s)?),
            Attachment::PcSections => all(inst).pc_sections = Some(self.metadata_reference(s)?),
            Attachment::Mmra => all(inst).mmra = Some(self.metadata_reference(s)?),
            Attachment::CfiType => all(inst).cfi_type = Some(s.integer()?).filter(|&kind| kind != 0),
        }
        Ok(())
    }

    /// Requires the registers that the opcode always touches, then gives `$vcc` its wave32 name.
    fn implicit_operands(&self, inst: &mut Inst, desc: InstDesc) -> Result<()> {
        let is_wave32 = self.cx.target.is_wave32();
        if !desc.props().intersects(InstProps::VARIADIC | InstProps::CALL) && !follows_table(inst, desc) {
            let require = |needed: PhysReg, keyword: &str, role: fn(&RegOperand) -> bool| {
                let halved = needed == reg::VCC && is_wave32 && self.is_lenient();
                let stands_for_it = |reg: Reg| reg == needed.into() || halved && reg == reg::VCC_LO.into();
                match inst.regs().rev().any(|operand| stands_for_it(operand.reg) && role(operand)) {
                    true => Ok(()),
                    false => Err(Diagnostic::error(format!("missing operand '{keyword} {needed}'"))),
                }
            };
            desc.implicit_defs().iter().try_for_each(|&reg| require(reg, "implicit-def", RegOperand::is_def))?;
            desc.implicit_uses().iter().try_for_each(|&reg| require(reg, "implicit", RegOperand::is_use))?;
        }
        if is_wave32 && self.cx.release.narrows_implicit_vcc_on_reading() && !inst.is_inline_asm() {
            for operand in inst.regs_mut().filter(|operand| operand.reg == reg::VCC.into() && operand.is_implicit()) {
                operand.reg = reg::VCC_LO.into();
            }
        }
        Ok(())
    }
}

#[cold]
fn no_such_opcode(release: Release, place: Scanner) -> Diagnostic {
    let Some(name) = place.clone().word() else { return place.expected("the name of the opcode") };
    let error = place.error(format!("unknown opcode '{name}'"));
    match Release::ALL.into_iter().find(|other| other.opcode(name).is_some()) {
        Some(other) => error.help(format!("this is LLVM {release}; --llvm={other} has that opcode")),
        None => error,
    }
}

/// Whether the implicit operands start as the opcode lists them, which saves a search for each.
#[inline(always)]
fn follows_table(inst: &Inst, desc: InstDesc) -> bool {
    let mut given = inst.operands.iter().skip(desc.num_operands());
    let mut is_next = |reg: PhysReg, is_def| matches!(given.next(), Some(Operand::Reg(operand)) if operand.reg == reg.into() && operand.is_def() == is_def);
    desc.implicit_defs().iter().all(|&reg| is_next(reg, true))
        && desc.implicit_uses().iter().all(|&reg| is_next(reg, false))
}
