//! One operand.

use std::fmt::Write;

use super::Printer;
use crate::mir::{
    Address, AddressKind, Element, FrameIndex, Inst, Operand, Predicate, Reg, RegFlags, RegListId, RegOperand, Type,
};
use crate::target::{InstProps, SubReg, TargetFlags, op};
use crate::text::spelling::{
    FLOAT_FORMATS, FLOAT_PREDICATES, INT_PREDICATES, REG_FLAGS, push_integer, push_name, word_for,
};
use crate::text::{delay_alu, float};

/// What a register's place in its instruction adds to it.
#[derive(Clone, Copy)]
pub struct Decoration {
    /// It stands before the `=`.
    pub is_result: bool,
    pub shows_ties: bool,
    pub shows_type: bool,
    /// An opcode with special demands on its registers lets none of them be renamed.
    pub props: InstProps,
}

impl Printer<'_> {
    #[inline(always)]
    pub(super) fn decorated_operand(&self, out: &mut String, inst: &Inst, index: usize, decoration: Decoration) {
        match inst.operands[index] {
            Operand::Reg(ref reg) => self.reg_operand(out, reg, decoration),
            Operand::Imm(value) if is_sub_register_index(inst, index) => {
                out.push_str("%subreg.");
                match self.numbering().sub_register_from_number(value).filter(|&sub| sub != SubReg::NONE) {
                    Some(sub) => out.push_str(sub.name()),
                    None => push_integer(out, value),
                }
            }
            Operand::Imm(value) if inst.opcode == op::S_DELAY_ALU && self.cx.release.spells_out_alu_delays() => {
                delay_alu::print(out, value)
            }
            other => self.plain_operand(out, other),
        }
    }

    #[inline(always)]
    fn reg_operand(&self, out: &mut String, operand: &RegOperand, decoration: Decoration) {
        match (operand.is_implicit(), operand.is_def()) {
            (true, true) => out.push_str("implicit-def "),
            (true, false) => out.push_str("implicit "),
            (false, true) if !decoration.is_result => out.push_str("def "),
            (false, _) => {}
        }
        let mut flags = operand.flags.difference(RegFlags::IMPLICIT | RegFlags::DEF);
        let pinning =
            if operand.is_def() { InstProps::EXTRA_DEF_REG_ALLOC_REQ } else { InstProps::EXTRA_SRC_REG_ALLOC_REQ };
        if operand.reg.phys().is_none() || decoration.props.contains(pinning) {
            flags.remove(RegFlags::RENAMABLE);
        }
        if !flags.is_empty() {
            for (word, _) in REG_FLAGS.iter().filter(|(_, flag)| flags.contains(*flag)) {
                out.push_str(word);
                out.push(' ');
            }
        }
        self.reg(out, operand.reg);
        if operand.sub != SubReg::NONE {
            out.extend([".", operand.sub.name()]);
        }
        let info = operand.reg.virt().map(|reg| (&self.func.vregs[reg], self.defined[reg.index()]));
        if let Some((info, is_defined)) = info
            && (decoration.is_result || !is_defined)
        {
            out.extend([":", info.constraint.name()]);
        }
        if let Some(def) = operand.tied.filter(|_| decoration.shows_ties && operand.is_use()) {
            _ = write!(out, "(tied-def {def})");
        }
        if let Some(ty) = info.and_then(|(info, _)| info.ty).filter(|_| decoration.shows_type) {
            parenthesized_type(out, ty);
        }
    }

    #[inline(always)]
    pub(super) fn reg(&self, out: &mut String, reg: Reg) {
        match reg {
            Reg::Phys(reg) => {
                out.push('$');
                reg.write_name(out);
            }
            Reg::Virt(reg) => {
                out.push('%');
                match self.func.vregs[reg].name {
                    Some(name) => out.push_str(&self.func.names[name]),
                    None => push_integer(out, reg.index()),
                }
            }
        }
    }

    fn plain_operand(&self, out: &mut String, operand: Operand) {
        let names = &self.func.names;
        match operand {
            Operand::Reg(operand) => self.reg(out, operand.reg),
            Operand::Imm(value) => push_integer(out, value),
            Operand::Int { bits: 1, value } => out.push_str(if value == 0 { "i1 false" } else { "i1 true" }),
            Operand::Int { bits, value } => _ = write!(out, "i{bits} {value}"),
            Operand::WideInt { bits, digits } => _ = write!(out, "i{bits} {}", &names[digits]),
            Operand::Float { format, encoding } => {
                out.extend([word_for(FLOAT_FORMATS, format), " "]);
                float::print(out, format, encoding);
            }
            Operand::Block(block) => self.block_reference(out, block),
            Operand::Frame(index) => self.frame_reference(out, index),
            Operand::Address(address) => self.address(out, address),
            Operand::RegMask(mask) => out.push_str(mask.name()),
            Operand::CustomRegMask(list) => self.register_list(out, "CustomRegMask", ",", list),
            Operand::LiveOut(list) => self.register_list(out, "liveout", ", ", list),
            Operand::Metadata(text) | Operand::Cfi(text) => out.push_str(&names[text]),
            Operand::DebugInstrRef { inst, operand } => _ = write!(out, "dbg-instr-ref({inst}, {operand})"),
            Operand::Intrinsic(intrinsic) => out.extend(["intrinsic(@", intrinsic.name(), ")"]),
            Operand::Predicate(Predicate::Int(p)) => out.extend(["intpred(", word_for(INT_PREDICATES, p), ")"]),
            Operand::Predicate(Predicate::Float(p)) => out.extend(["floatpred(", word_for(FLOAT_PREDICATES, p), ")"]),
            Operand::ShuffleMask(mask) => {
                let element = |element: &Option<u32>| element.map_or_else(|| "undef".into(), |index| index.to_string());
                let elements: Vec<String> = self.func.side[mask].iter().map(element).collect();
                out.extend(["shufflemask(", &elements.join(", "), ")"]);
            }
            Operand::LaneMask(lanes) => _ = write!(out, "lanemask(0x{lanes:016X})"),
        }
    }

    fn register_list(&self, out: &mut String, word: &str, separator: &str, list: RegListId) {
        let regs: Vec<String> = self.func.side[list].iter().map(ToString::to_string).collect();
        out.extend([word, "(", &regs.join(separator), ")"]);
    }

    fn address(&self, out: &mut String, Address { kind, name, offset, flags }: Address) {
        if flags != TargetFlags::NONE {
            out.extend(["target-flags(", flags.name(), ") "]);
        }
        let name = &self.func.names[name];
        match kind {
            AddressKind::Global | AddressKind::External => {
                out.push(if kind == AddressKind::Global { '@' } else { '&' });
                push_name(out, name);
            }
            AddressKind::NumberedGlobal => out.extend(["@", name]),
            AddressKind::Other => out.push_str(name),
            AddressKind::McSymbol => return out.extend(["<mcsymbol ", name, ">"]),
            AddressKind::Absolute => return push_integer(out, offset),
        }
        push_offset(out, offset);
    }

    pub(super) fn frame_reference(&self, out: &mut String, index: FrameIndex) {
        out.push_str(if matches!(index, FrameIndex::Fixed(_)) { "%fixed-stack." } else { "%stack." });
        push_integer(out, self.func.frame.printed_id(index));
        if let Some(name) = self.func.frame[index].name {
            out.extend([".", &self.func.names[name]]);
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

pub fn push_offset(out: &mut String, offset: i64) {
    if offset != 0 {
        out.push_str(if offset < 0 { " - " } else { " + " });
        push_integer(out, offset.unsigned_abs());
    }
}

pub fn parenthesized_type(out: &mut String, ty: Type) {
    out.push('(');
    if let Type::Vector(count, _) = ty {
        out.push('<');
        push_integer(out, count);
        out.push_str(" x ");
    }
    let (letter, number) = match ty.element() {
        Element::Scalar(bits) => ('s', bits),
        Element::Pointer(space) => ('p', space.0),
    };
    out.push(letter);
    push_integer(out, number);
    out.push_str(if ty.is_vector() { ">)" } else { ")" });
}
