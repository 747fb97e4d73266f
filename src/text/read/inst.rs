//! One instruction: definitions, flags, opcode, operands, attachments and memory operands.

use smallvec::SmallVec;

use super::Reader;
use super::register::Role;
use crate::diagnostic::{Diagnostic, Span};
use crate::mir::{Attachments, Inst, InstFlags, Operand, Reg, RegOperand};
use crate::target::{InstDesc, InstProps, Opcode, PhysReg, Release, reg};
use crate::text::Result;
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
    #[inline(always)]
    pub(super) fn inst(&mut self, s: &mut Scanner) -> Result<Inst> {
        let start = s.offset();
        let defs = self.definitions(s)?;
        let mut flags = InstFlags::empty();
        while let Some(flag) = s.peek().filter(u8::is_ascii_lowercase).and_then(|_| s.keyword_in(INST_FLAGS)) {
            flags |= flag;
        }
        let mut inst = Inst { flags, ..Inst::new(self.opcode(s)?) };
        let desc = self.cx.desc(&inst);
        for def in defs {
            inst.add(desc, def);
        }
        self.operands(s, &mut inst, desc)?;
        let end = s.span_since(start).end;
        if s.prefix("::") {
            s.advance(0);
            while !s.at_line_end() && s.peek() != Some(b'{') {
                inst.memory.reserve_exact(1);
                inst.memory.push(self.memory_operand(s)?);
                if !s.eat(b',') {
                    break;
                }
            }
        }
        inst.span = s.span_since(start);
        self.implicit_operands(&mut inst, desc).map_err(|error| error.at(Span { start: end, end }))?;
        Ok(inst)
    }

    fn definitions(&mut self, s: &mut Scanner) -> Result<SmallVec<[RegOperand; 2]>> {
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
        let (release, mut before) = (self.cx.release, *s);
        s.known("opcode", |name| release.opcode(name)).map_err(|error| {
            let name = before.word().unwrap_or_default();
            match Release::ALL.into_iter().find(|other| other.opcode(name).is_some()) {
                Some(other) => error.help(format!("this is LLVM {release}; --llvm={other} has that opcode")),
                None => error,
            }
        })
    }

    fn operands(&mut self, s: &mut Scanner, inst: &mut Inst, desc: InstDesc) -> Result<()> {
        let mut ties = SmallVec::<[(usize, usize, Scanner); 2]>::new();
        let at_end = |s: &Scanner| matches!(s.peek(), None | Some(b'\n' | b';' | b':' | b'{'));
        while !at_end(s) {
            let before = *s;
            if let Some(reg) = self.reg_operand(s, Role::Operand)? {
                let index = inst.add(desc, reg);
                ties.extend(reg.tied.map(|def| (def.into(), index, before)));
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
        if !desc.props().intersects(InstProps::VARIADIC | InstProps::CALL) {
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
            for operand in inst.regs_mut().filter(|operand| operand.is_implicit() && operand.reg == reg::VCC.into()) {
                operand.reg = reg::VCC_LO.into();
            }
        }
        Ok(())
    }
}
