//! One instruction: definitions, flags, opcode, operands, attachments and memory operands.

use super::register::Role;
use super::{Reader, plain};
use crate::diagnostic::{Diagnostic, Span};
use crate::mir::{Attachments, Inst, Operand, Reg, RegOperand};
use crate::target::{InstDesc, InstProps, PhysReg, Release, reg};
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
    DeactivationSymbol,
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
    ("deactivation-symbol", Attachment::DeactivationSymbol),
];

impl Reader<'_> {
    /// Fills in an empty instruction, which is too large to hand back cheaply.
    pub(super) fn inst(&mut self, s: &mut Scanner, inst: &mut Inst) -> Result<()> {
        let (start, release) = (s.offset(), self.cx.target.release());
        let rest = plain::head(release, s.rest(), inst)
            .map_or_else(|| self.head(s, inst).map(|()| s.rest()), Ok)?;
        let desc = self.cx.desc(inst);
        inst.make_room_for(desc);
        s.advance_to(plain::operands(release, rest, &mut inst.operands, MAX_OPERANDS - 1));
        inst.constrain(desc, 0..inst.operands.len());
        if !at_operands_end(s) {
            self.other_operands(s, inst, desc)?;
        }
        let operands_end = *s;
        if s.prefix("::") {
            self.memory_operands(s, inst)?;
        }
        inst.span = s.span_since(start);
        self.implicit_operands(inst, desc).map_err(|error| {
            let end = operands_end.span_since(start).end;
            error.at(Span { start: end, end })
        })
    }

    /// The results, the flags and the opcode.
    #[inline(never)]
    fn head(&mut self, s: &mut Scanner, inst: &mut Inst) -> Result<()> {
        while let Some(def) = self.reg_operand(s, Role::Result)? {
            inst.operands.push(RegOperand { tied: None, ..def }.into());
            limit_operands(inst, s)?;
            if !s.eat(b',') {
                break;
            }
        }
        if inst.operands.iter().any(Operand::is_implicit) {
            inst.operands.sort_by_key(Operand::is_implicit);
        }
        if !inst.operands.is_empty() {
            s.expect(b'=')?;
        }
        while let Some(flag) = s.keyword_in(INST_FLAGS) {
            inst.flags |= flag;
        }
        let (name, rest) = s.rest().split_at(name_length(s.rest()));
        inst.opcode =
            self.cx.release.opcode(name).ok_or_else(|| no_such_opcode(self.cx.release, *s))?;
        s.advance_to(rest);
        Ok(())
    }

    /// All from the first that is not plain.
    #[inline(never)]
    fn other_operands(&mut self, s: &mut Scanner, inst: &mut Inst, desc: InstDesc) -> Result<()> {
        let mut ties = Vec::new();
        while !at_operands_end(s) {
            let before = *s;
            if let Some(reg) = self.reg_operand(s, Role::Operand)? {
                let index = inst.add(desc, reg);
                ties.extend(reg.tied.map(|def| (usize::from(def), index, before)));
            } else if let Some(attachment) = s.keyword_in(ATTACHMENTS) {
                self.attachment(s, attachment, inst)?;
            } else {
                inst.add(desc, self.other_operand(s, inst.opcode)?);
            }
            limit_operands(inst, &before)?;
            if !s.eat(b',') && !at_operands_end(s) {
                return Err(s.expected("',' before the next operand"));
            }
            let count = inst.operands.len();
            s.advance_to(plain::operands(
                self.cx.release,
                s.rest(),
                &mut inst.operands,
                MAX_OPERANDS - 1,
            ));
            inst.constrain(desc, count..inst.operands.len());
        }
        for (def, used, place) in ties {
            match inst.operands.get(def).and_then(Operand::as_reg).filter(|reg| reg.is_def()) {
                Some(reg) if reg.tied.is_none_or(|tied| usize::from(tied) == used) => {
                    inst.tie(def, used)
                }
                Some(_) => {
                    return Err(place.error(format!("operand {def} is already tied to another")));
                }
                None => {
                    return Err(
                        place.error(format!("tied to operand {def}, which defines no register"))
                    );
                }
            }
        }
        Ok(())
    }

    #[inline(never)]
    fn memory_operands(&mut self, s: &mut Scanner, inst: &mut Inst) -> Result<()> {
        s.advance(0);
        while !s.at_line_end() && s.peek() != Some(b'{') {
            inst.add_memory(self.memory_operand(s)?);
            if !s.eat(b',') {
                break;
            }
        }
        Ok(())
    }

    #[cold]
    fn attachment(
        &mut self,
        s: &mut Scanner,
        attachment: Attachment,
        inst: &mut Inst,
    ) -> Result<()> {
        fn all(inst: &mut Inst) -> &mut Attachments {
            inst.attachments.get_or_insert_default()
        }
        match attachment {
            Attachment::DebugLocation => inst.debug_location = Some(self.metadata_reference(s)?),
            Attachment::DebugNumber => {
                all(inst).debug_number = Some(s.integer()?).filter(|&number| number != 0)
            }
            Attachment::PreSymbol => all(inst).pre_symbol = Some(self.mc_symbol(s)?),
            Attachment::PostSymbol => all(inst).post_symbol = Some(self.mc_symbol(s)?),
            Attachment::HeapAllocMarker => {
                all(inst).heap_alloc_marker = Some(self.metadata_reference(s)?)
            }
            Attachment::PcSections => all(inst).pc_sections = Some(self.metadata_reference(s)?),
            Attachment::Mmra => all(inst).mmra = Some(self.metadata_reference(s)?),
            Attachment::DeactivationSymbol => {
                let start = s.offset();
                self.global(s)?;
                all(inst).deactivation_symbol = Some(self.func.names.intern(s.text_since(start)));
            }
            Attachment::CfiType => {
                all(inst).cfi_type = Some(s.integer()?).filter(|&kind| kind != 0)
            }
        }
        Ok(())
    }

    /// Requires the registers that the opcode always touches, then gives `$vcc` its wave32 name.
    #[inline(always)]
    fn implicit_operands(&self, inst: &mut Inst, desc: InstDesc) -> Result<()> {
        if has_only_listed_operands(inst, desc) {
            return Ok(());
        }
        if !desc.props().intersects(InstProps::VARIADIC | InstProps::CALL) {
            self.require_implicit_operands(inst, desc)?;
        }
        if self.cx.target.is_wave32()
            && self.cx.release.narrows_implicit_vcc_on_reading()
            && !inst.is_inline_asm()
        {
            let implicit = inst
                .operands
                .iter_mut()
                .rev()
                .map_while(|last| last.as_reg_mut().filter(|r| r.is_implicit()));
            implicit
                .filter(|operand| operand.reg == reg::VCC.into())
                .for_each(|operand| operand.reg = reg::VCC_LO.into());
        }
        Ok(())
    }

    #[inline(never)]
    fn require_implicit_operands(&self, inst: &Inst, desc: InstDesc) -> Result<()> {
        let require = |needed: PhysReg, keyword: &str, role: fn(&RegOperand) -> bool| {
            let halved =
                needed == reg::VCC && self.cx.target.is_wave32() && self.input.takes_llcs_output();
            let stands_for_it =
                |reg: Reg| reg == needed.into() || halved && reg == reg::VCC_LO.into();
            match inst.regs().rev().any(|operand| stands_for_it(operand.reg) && role(operand)) {
                true => Ok(()),
                false => Err(Diagnostic::error(format!("missing operand '{keyword} {needed}'"))),
            }
        };
        desc.implicit_defs()
            .iter()
            .try_for_each(|&reg| require(reg, "implicit-def", RegOperand::is_def))?;
        desc.implicit_uses()
            .iter()
            .try_for_each(|&reg| require(reg, "implicit", RegOperand::is_use))
    }
}

#[inline(always)]
fn at_operands_end(s: &Scanner) -> bool {
    matches!(s.peek(), None | Some(b'\n' | b';' | b':' | b'{'))
}

fn limit_operands(inst: &Inst, place: &Scanner) -> Result<()> {
    match inst.operands.len() {
        ..MAX_OPERANDS => Ok(()),
        _ => {
            Err(place.error(format!("an instruction must have fewer than {MAX_OPERANDS} operands")))
        }
    }
}

#[cold]
fn no_such_opcode(release: Release, place: Scanner) -> Diagnostic {
    let Some(name) = place.clone().word() else { return place.expected("the name of the opcode") };
    let error = place.error(format!("unknown opcode '{name}'"));
    match Release::ALL.into_iter().find(|other| other.opcode(name).is_some()) {
        Some(other) => {
            error.help(format!("this is LLVM {release}; --llvm={other} has that opcode"))
        }
        None => error,
    }
}

/// Whether the implicit operands are just those that the opcode lists, in order, and `$vcc` is not among them.
#[inline(always)]
fn has_only_listed_operands(inst: &Inst, desc: InstDesc) -> bool {
    let (defs, uses) = (desc.implicit_defs(), desc.implicit_uses());
    let are = |given: &[Operand], listed: &[PhysReg], is_def| {
        let is = |(given, &listed): (&Operand, _)| {
            given.as_reg().is_some_and(|r| {
                r.reg == Reg::Phys(listed) && r.is_def() == is_def && listed != reg::VCC
            })
        };
        given.len() == listed.len() && given.iter().zip(listed).all(is)
    };
    let given = inst
        .operands
        .get(desc.num_operands()..)
        .and_then(|implicit| implicit.split_at_checked(defs.len()));
    given.is_some_and(|(given_defs, given_uses)| {
        are(given_defs, defs, true) && are(given_uses, uses, false)
    })
}
