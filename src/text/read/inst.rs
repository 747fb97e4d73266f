//! One instruction: definitions, flags, opcode, operands, attachments and memory operands.

use super::register::Role;
use super::unknown::registered;
use super::{Reader, plain};
use crate::diagnostic::{Diagnostic, Span};
use crate::mir::{Attachments, Inst, InstFlags, Operand, Reg, RegOperand};
use crate::target::{InstDesc, InstProps, Opcode, PhysReg, op, reg};
use crate::text::Result;
use crate::text::scanner::Scanner;
use crate::text::spelling::{INST_FLAGS, value_of};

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
        })?;
        if self.unknowns.get_mut().reason.is_some() {
            self.settle_unknowns(inst)?;
        }
        Ok(())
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
        let mut unknown_flags = Vec::new();
        loop {
            let (start, name) = (s.offset(), s.known("opcode", Some)?);
            let span = s.span_since(start);
            if let Some(opcode) = self.cx.release.opcode(name) {
                inst.opcode = opcode;
                break;
            } else if let Some(flag) = value_of(INST_FLAGS, name) {
                if flag == InstFlags::LR_SPLIT {
                    self.input.novelties.newer(format_args!("the flag '{name}'"), span)?;
                }
                inst.flags |= flag;
            } else if name.starts_with(char::is_lowercase)
                && s.peek().is_some_and(|next| next.is_ascii_alphabetic())
            {
                self.unknown("instruction flag", name, span)?;
                unknown_flags.push(name);
            } else {
                inst.opcode = self.unknown_opcode(name, span)?;
                break;
            }
        }
        if !unknown_flags.is_empty() {
            let words = self.func.names.intern(&unknown_flags.join(" "));
            inst.attachments.get_or_insert_default().unknown_flags = Some(words);
        }
        Ok(())
    }

    #[cold]
    fn unknown_opcode(&self, name: &str, span: Span) -> Result<Opcode> {
        let cause = || format!("unknown opcode '{name}'");
        self.refuse_if_later(cause, span, |other| other.opcode(name).is_some())?;
        // Every opcode starts in capitals, which tells one from stray prose.
        let stem = name.split('_').next().unwrap_or(name);
        if !name.starts_with(char::is_uppercase) || stem.contains(char::is_lowercase) {
            return Err(Diagnostic::error(cause()).at(span));
        }
        // It is named before anything unknown among its results.
        self.unknowns.borrow_mut().reason = None;
        self.unknown("opcode", name, span)?;
        registered(Opcode::new_unknown(name, &format!("the {}", cause())), span)
    }

    /// All from the first that is not plain.
    #[inline(never)]
    fn other_operands(&mut self, s: &mut Scanner, inst: &mut Inst, desc: InstDesc) -> Result<()> {
        let mut ties = Vec::new();
        while !at_operands_end(s) {
            let before = *s;
            if inst.opcode == op::CFI_INSTRUCTION && inst.operands.is_empty() {
                inst.add(desc, Operand::Cfi(self.cfi_directive(s)?));
            } else if let Some(reg) = self.reg_operand(s, Role::Operand)? {
                let index = inst.add(desc, reg);
                ties.extend(reg.tied.map(|def| (usize::from(def), index, before)));
            } else if let Some(attachment) = s.keyword_in(ATTACHMENTS) {
                self.attachment(s, attachment, inst)?;
            } else {
                match self.other_operand(s, inst)? {
                    Some(operand) => _ = inst.add(desc, operand),
                    None => {
                        *s = before;
                        inst.operands
                            .push(Operand::Unknown(self.func.names.intern(s.item_text()?)));
                    }
                }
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
        if !self.input.keeps_misfits
            && self.unknowns.borrow().reason.is_none()
            && let Some((keyword, reg)) = self.missing_implicit_operand(inst, desc)
        {
            return Err(Diagnostic::error(format!("missing operand '{keyword} {reg}'")));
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
    pub(super) fn missing_implicit_operand(
        &self,
        inst: &Inst,
        desc: InstDesc,
    ) -> Option<(&str, PhysReg)> {
        if desc.props().intersects(InstProps::VARIADIC | InstProps::CALL) {
            return None;
        }
        let takes_half = self.cx.target.is_wave32() && self.input.takes_llcs_output();
        let missing = |needed: &[PhysReg], role: fn(&RegOperand) -> bool| {
            needed.iter().copied().find(|&needed| {
                let half = if needed == reg::VCC && takes_half { reg::VCC_LO } else { needed };
                !inst
                    .regs()
                    .rev()
                    .any(|r| (r.reg == needed.into() || r.reg == half.into()) && role(r))
            })
        };
        let def =
            missing(desc.implicit_defs(), RegOperand::is_def).map(|reg| ("implicit-def", reg));
        def.or_else(|| Some(("implicit", missing(desc.implicit_uses(), RegOperand::is_use)?)))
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
