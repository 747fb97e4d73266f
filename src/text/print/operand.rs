//! One operand.

use std::fmt::Write;

use super::Printer;
use super::inline_asm::Comments;
use crate::mir::{
    Address, AddressKind, Context, Element, FrameIndex, Inst, Names, Operand, Predicate, Reg,
    RegFlags, RegListId, RegOperand, Type,
};
use crate::target::{InstDesc, InstProps, SubReg, TargetFlags, op};
use crate::text::Buffer;
use crate::text::spelling::{
    FLOAT_FORMATS, FLOAT_PREDICATES, INT_PREDICATES, REG_FLAGS, push_name, word_for,
};
use crate::text::{delay_alu, float};

/// What an operand's instruction adds to its spelling.
pub struct Place<'i> {
    inst: &'i Inst,
    desc: InstDesc,
    /// How many operands stand before the `=`.
    pub results: usize,
    /// Of the operands that a generic opcode requires to share a type, only the first shows it.
    /// This has a bit for each such group that has.
    typed: u32,
    /// Found out at the first tie.
    has_unusual_ties: Option<bool>,
    /// Whether an immediate may be spelled in words, or explained by a comment.
    has_worded_immediates: bool,
    comments: Comments,
}

impl<'i> Place<'i> {
    #[inline(always)]
    pub fn new(cx: &Context, inst: &'i Inst) -> Self {
        Self {
            inst,
            desc: cx.desc(inst),
            results: inst.leading_defs(),
            typed: 0,
            has_unusual_ties: None,
            has_worded_immediates: inst.is_inline_asm()
                || matches!(inst.opcode, op::REG_SEQUENCE | op::EXTRACT_SUBREG | op::INSERT_SUBREG)
                || matches!(inst.opcode, op::SUBREG_TO_REG | op::S_DELAY_ALU),
            comments: Comments::new(),
        }
    }

    /// Ties are written only where the opcode would not give exactly these.
    fn shows_ties(&mut self) -> bool {
        let is_unusual = |(index, operand): (usize, &Operand)| {
            let usual = || self.desc.operand(index).and_then(|slot| slot.tied_to());
            operand.as_reg().is_some_and(|reg| reg.is_use() && reg.tied.map(usize::from) != usual())
        };
        *self
            .has_unusual_ties
            .get_or_insert_with(|| self.inst.operands.iter().enumerate().any(is_unusual))
    }

    fn shows_type(&mut self, index: usize) -> bool {
        let group = self.desc.operand(index).and_then(|operand| operand.generic_type_index());
        let bit = group
            .filter(|_| !self.desc.props().contains(InstProps::VARIADIC))
            .map_or(0, |group| 1 << group);
        let is_first = self.typed & bit == 0;
        self.typed |= bit;
        is_first
    }

    /// An opcode with special demands on its registers lets none of them be renamed.
    fn may_rename(&self, operand: &RegOperand) -> bool {
        let pinning = if operand.is_def() {
            InstProps::EXTRA_DEF_REG_ALLOC_REQ
        } else {
            InstProps::EXTRA_SRC_REG_ALLOC_REQ
        };
        operand.reg.phys().is_some() && !self.desc.props().contains(pinning)
    }
}

impl Printer<'_> {
    #[inline(always)]
    pub(super) fn placed_operand(
        &self,
        out: &mut Buffer,
        place: &mut Place,
        index: usize,
        operand: &Operand,
    ) {
        match *operand {
            Operand::Reg(ref reg) => self.reg_operand(out, place, index, reg),
            Operand::Imm(value) if place.has_worded_immediates => {
                self.worded_immediate(out, place, index, value)
            }
            Operand::Imm(value) => out.push_integer(value),
            ref other => self.plain_operand(out, other),
        }
    }

    #[inline(never)]
    fn worded_immediate(&self, out: &mut Buffer, place: &mut Place, index: usize, value: i64) {
        if is_sub_register_index(place.inst, index) {
            out.push_str("%subreg.");
            let sub = self.numbering().sub_register_from_number(value);
            if let Some(sub) = sub.filter(|&sub| sub != SubReg::NONE) {
                return out.push_str(sub.name());
            }
        } else if place.inst.opcode == op::S_DELAY_ALU && self.cx.release.spells_out_alu_delays() {
            return delay_alu::print(out, value);
        }
        out.push_integer(value);
        if place.inst.is_inline_asm() {
            place.comments.write(out, self.numbering(), index, value);
        }
    }

    #[inline(always)]
    fn reg_operand(&self, out: &mut Buffer, place: &mut Place, index: usize, operand: &RegOperand) {
        reg_flags(out, &self.func.names, place, index, operand);
        self.reg(out, operand.reg);
        if operand.reg.virt().is_some()
            || operand.sub != SubReg::NONE
            || operand.tied.is_some() && operand.is_use()
        {
            self.reg_suffixes(out, place, index, operand);
        }
    }

    /// `.sub0`, `:class`, `(tied-def 0)` and `(s32)`.
    #[inline(never)]
    fn reg_suffixes(
        &self,
        out: &mut Buffer,
        place: &mut Place,
        index: usize,
        operand: &RegOperand,
    ) {
        if operand.sub != SubReg::NONE {
            out.push_all([".", operand.sub.name()]);
        }
        let virt = operand.reg.virt();
        if let Some(reg) = virt.filter(|reg| index < place.results || !self.defined[reg.index()]) {
            out.push_all([":", self.func.vregs[reg].constraint.name()]);
        }
        if let Some(def) = operand.tied.filter(|_| operand.is_use() && place.shows_ties()) {
            _ = write!(out, "(tied-def {def})");
        }
        if let Some(ty) =
            virt.and_then(|reg| self.func.vregs[reg].ty).filter(|_| place.shows_type(index))
        {
            parenthesized_type(out, ty);
        }
    }

    #[inline(always)]
    pub(super) fn reg(&self, out: &mut Buffer, reg: Reg) {
        match reg {
            Reg::Phys(reg) => out.push_register(reg),
            Reg::Virt(reg) => {
                out.push_str("%");
                match self.func.vregs[reg].name {
                    Some(name) => out.push_str(&self.func.names[name]),
                    None => out.push_integer(reg.index()),
                }
            }
        }
    }

    #[inline(never)]
    fn plain_operand(&self, out: &mut Buffer, operand: &Operand) {
        let names = &self.func.names;
        match *operand {
            Operand::Reg(operand) => self.reg(out, operand.reg),
            Operand::Imm(value) => out.push_integer(value),
            Operand::Int { bits: 1, value } => {
                out.push_str(if value == 0 { "i1 false" } else { "i1 true" })
            }
            Operand::Int { bits, value } => _ = write!(out, "i{bits} {value}"),
            Operand::WideInt { bits, digits } => _ = write!(out, "i{bits} {}", &names[digits]),
            Operand::Float { format, encoding } => {
                out.push_all([word_for(FLOAT_FORMATS, format), " "]);
                out.push_str(&float::spell(format, encoding));
            }
            Operand::Block(block) => self.block_reference(out, block),
            Operand::Frame(index) => self.frame_reference(out, index),
            Operand::Address(address) => self.address(out, address),
            Operand::RegMask(mask) => out.push_str(mask.name()),
            Operand::CustomRegMask(list) => self.register_list(out, "CustomRegMask", ",", list),
            Operand::LiveOut(list) => self.register_list(out, "liveout", ", ", list),
            Operand::Metadata(text)
            | Operand::Cfi(text)
            | Operand::WideFloat { text, .. }
            | Operand::Unknown(text) => out.push_str(&names[text]),
            Operand::DebugInstrRef { inst, operand } => {
                _ = write!(out, "dbg-instr-ref({inst}, {operand})")
            }
            Operand::Intrinsic(intrinsic) => out.push_all(["intrinsic(@", intrinsic.name(), ")"]),
            Operand::Predicate(Predicate::Int(p)) => {
                out.push_all(["intpred(", word_for(INT_PREDICATES, p), ")"])
            }
            Operand::Predicate(Predicate::Float(p)) => {
                out.push_all(["floatpred(", word_for(FLOAT_PREDICATES, p), ")"])
            }
            Operand::ShuffleMask(mask) => {
                let element = |element: &Option<u32>| {
                    element.map_or_else(|| "undef".into(), |index| index.to_string())
                };
                let elements: Vec<String> = self.func.side[mask].iter().map(element).collect();
                out.push_all(["shufflemask(", &elements.join(", "), ")"]);
            }
            Operand::LaneMask(lanes) => _ = write!(out, "lanemask(0x{lanes:016X})"),
        }
    }

    fn register_list(&self, out: &mut Buffer, word: &str, separator: &str, list: RegListId) {
        let regs: Vec<String> = self.func.side[list].iter().map(ToString::to_string).collect();
        out.push_all([word, "(", &regs.join(separator), ")"]);
    }

    fn address(&self, out: &mut Buffer, Address { kind, name, offset, flags }: Address) {
        if flags != TargetFlags::NONE {
            out.push_all(["target-flags(", flags.name(), ") "]);
        }
        let name = &self.func.names[name];
        match kind {
            AddressKind::Global | AddressKind::External => {
                out.push_str(if kind == AddressKind::Global { "@" } else { "&" });
                push_name(out, name);
            }
            AddressKind::NumberedGlobal => out.push_all(["@", name]),
            AddressKind::Other => out.push_str(name),
            AddressKind::McSymbol => return out.push_all(["<mcsymbol ", name, ">"]),
            AddressKind::Absolute => return out.push_integer(offset),
        }
        push_offset(out, offset);
    }

    pub(super) fn frame_reference(&self, out: &mut Buffer, index: FrameIndex) {
        match index {
            FrameIndex::Fixed(_) => out.push_str("%fixed-stack."),
            FrameIndex::Stack(_) => out.push_str("%stack."),
        }
        out.push_integer(self.func.frame.printed_id(index));
        if let Some(name) = self.func.frame[index].name {
            out.push_all([".", &self.func.names[name]]);
        }
    }
}

#[inline(always)]
fn reg_flags(out: &mut Buffer, names: &Names, place: &Place, index: usize, operand: &RegOperand) {
    match (operand.is_implicit(), operand.is_def()) {
        (false, false) if operand.flags.is_empty() => return,
        (true, false) if operand.flags == RegFlags::IMPLICIT => return out.push_str("implicit "),
        (true, true) => out.push_str("implicit-def "),
        (true, false) => out.push_str("implicit "),
        (false, true) if index >= place.results => out.push_str("def "),
        (false, _) => {}
    }
    let earlier =
        operand.flags.difference(RegFlags::IMPLICIT | RegFlags::DEF | RegFlags::RENAMABLE);
    if earlier == RegFlags::KILL {
        out.push_str("killed ");
    } else if !earlier.is_empty() {
        rarer_reg_flags(out, names, place.inst, index, earlier);
    }
    if operand.flags.contains(RegFlags::RENAMABLE) && place.may_rename(operand) {
        out.push_str("renamable ");
    }
}

#[inline(never)]
fn rarer_reg_flags(out: &mut Buffer, names: &Names, inst: &Inst, index: usize, flags: RegFlags) {
    let known = REG_FLAGS.iter().filter(|(_, flag)| flags.contains(*flag));
    known.for_each(|(word, _)| out.push_all([word, " "]));
    if let Some(all) = inst.attachments.as_ref().filter(|_| flags.contains(RegFlags::UNKNOWN)) {
        let before = inst.operands[..index].iter().filter_map(Operand::as_reg);
        let earlier = before.filter(|reg| reg.flags.contains(RegFlags::UNKNOWN)).count();
        if let Some(&words) = all.unknown_reg_flags.get(earlier) {
            out.push_all([&names[words], " "]);
        }
    }
}

#[inline]
fn is_sub_register_index(inst: &Inst, index: usize) -> bool {
    match inst.opcode {
        op::REG_SEQUENCE => index > 1 && index.is_multiple_of(2),
        op::EXTRACT_SUBREG => index == 2,
        op::INSERT_SUBREG | op::SUBREG_TO_REG => index == 3,
        _ => false,
    }
}

pub fn push_offset(out: &mut Buffer, offset: i64) {
    if offset != 0 {
        out.push_str(if offset < 0 { " - " } else { " + " });
        out.push_integer(offset.unsigned_abs());
    }
}

pub fn parenthesized_type(out: &mut Buffer, ty: Type) {
    out.push_str("(");
    if ty.is_vector() {
        out.push_str(if matches!(ty, Type::Scalable(..)) { "<vscale x " } else { "<" });
        out.push_integer(ty.count());
        out.push_str(" x ");
    }
    match ty.element() {
        Element::Scalar(bits) => {
            out.push_str("s");
            out.push_integer(bits);
        }
        Element::Pointer(space) => {
            out.push_str("p");
            out.push_integer(space.0);
        }
        Element::Named(name, _) => out.push_str(name.as_str()),
    }
    if ty.is_vector() {
        out.push_str(">");
    }
    out.push_str(")");
}
