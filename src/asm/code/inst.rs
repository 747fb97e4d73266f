//! Fills in the holes of an instruction's syntax. LLVM's counterparts are `AMDGPUMCInstLower` and
//! `AMDGPUInstPrinter`.

use std::fmt::Write;

use super::far_branch::far_branch;
use super::{Writer, constants, control, memory, modifiers, operand};
use crate::asm::Result;
use crate::diagnostic::Diagnostic;
use crate::mir::{Inst, Operand};
use crate::target::{Field, Hole, InstDesc, OpName, OperandType, PhysReg, Syntax, Target, op};
use crate::text::push_integer;

/// An instruction as the holes of its syntax read it.
#[derive(Clone, Copy)]
pub struct Fields<'a> {
    pub target: &'a Target,
    pub inst: &'a Inst,
    pub desc: InstDesc,
    syntax: Syntax,
    /// The operand that names half a register, where the machine instruction takes the whole.
    half: Option<(usize, PhysReg)>,
}

impl<'a> Fields<'a> {
    fn of(target: &'a Target, inst: &'a Inst) -> Result<Self> {
        let opcode = match inst.opcode {
            op::SI_CALL => op::S_SWAPPC_B64,
            op::S_SETPC_B64_return
            | op::SI_TCRETURN
            | op::SI_TCRETURN_GFX
            | op::SI_TCRETURN_CHAIN => op::S_SETPC_B64,
            op::V_MOV_B32_indirect_read | op::V_MOV_B32_indirect_write => op::V_MOV_B32_e32,
            opcode => opcode,
        };
        let by_half = || {
            let mut regs = (0..).zip(&inst.operands).filter_map(|(at, it)| Some((at, it.phys()?)));
            let (at, half) = regs.find(|(_, reg)| reg.bits() == 16)?;
            let whole = PhysReg::tuple(half.bank(), half.index(), 1)?;
            let opcode = opcode.by_half()?[usize::from(operand::is_high_half(half))];
            Some((target.syntax(opcode)?, Some((at, whole))))
        };
        let found = target.syntax(opcode).map(|syntax| (syntax, None)).or_else(by_half);
        let (syntax, half) = found.ok_or_else(|| {
            let cpu = target.cpu();
            Diagnostic::error(format!("{opcode} is no machine instruction of {cpu}"))
                .help("check -mcpu, and that the run starts before the pass that lowers this")
        })?;
        Ok(Self { target, inst, desc: target.desc(inst.opcode), syntax, half })
    }

    /// 0 for an operand that only the machine instruction has.
    pub fn at(&self, index: usize) -> i64 {
        self.inst.operands.get(index).and_then(Operand::imm_with_any_flags).unwrap_or(0)
    }

    pub fn named(&self, name: OpName) -> Option<i64> {
        self.desc.index_of(name).map(|index| self.at(index))
    }
}

/// Assembly has no way to write a field's value.
pub struct NoSpelling;

pub type Spelled<T = ()> = std::result::Result<T, NoSpelling>;

/// The name that a field's value selects.
pub fn name_at(names: &[&'static str], value: i64) -> Spelled<&'static str> {
    names.get(value as usize).copied().ok_or(NoSpelling)
}

/// The bits of a source's modifiers.
const NEG: i64 = 1;
const ABS: i64 = 1 << 1;
const SEXT: i64 = 1 << 4;

impl Writer<'_> {
    pub(super) fn instruction(&mut self, inst: &Inst) -> Result {
        let fields = Fields::of(self.cx.target, inst)?;
        if inst.opcode == op::S_SET_VGPR_MSB {
            let [src0, src1, src2, dst] = [0, 2, 4, 6].map(|shift| fields.at(0) >> shift & 3);
            self.out.comment(format_args!(" msbs: dst={dst} src0={src0} src1={src1} src2={src2}"));
        }
        self.note_block_transfer(&fields);
        let mnemonic = fields.syntax.mnemonic;
        self.out.text.push('\t');
        self.out.text.push_str(mnemonic.split_once(':').map_or(mnemonic, |(first, _)| first));
        for hole in fields.syntax.holes() {
            self.out.text.push_str(hole.before);
            self.fill(&fields, hole)?;
        }
        self.out.text.push_str(fields.syntax.end());
        self.out.end_line();
        Ok(())
    }

    fn note_block_transfer(&mut self, fields: &Fields) {
        let is_moved = |(block, _): &&(PhysReg, u32)| {
            fields.inst.operands.first().and_then(Operand::phys) == Some(*block)
                && fields.inst.opcode.name().contains("_BLOCK")
        };
        if let Some(&(block, mask)) = self.func.side.block_masks.iter().find(is_moved) {
            self.out.text.push_str("\t; transferring at most ");
            for bit in (0..u32::BITS).filter(|bit| mask >> bit & 1 == 1) {
                _ = write!(self.out.text, " v{}", block.index() + bit);
            }
            self.out.end_line();
        }
    }

    fn fill(&mut self, fields: &Fields, hole: Hole) -> Result {
        let (index, operand) = (hole.operand, fields.inst.operands.get(hole.operand));
        let is_number = operand.is_some_and(|it| it.imm_with_any_flags().is_some());
        match hole.field {
            Field::Value => self.source(fields, index),
            Field::Hex16 | Field::Hex32 | Field::DoubleLiteral if !is_number => {
                self.operand(operand)
            }
            Field::Float => {
                let modifiers = fields.at(index - 1);
                // A minus sign would be taken for a part of the number.
                self.wrapped(
                    fields,
                    index,
                    match (modifiers & NEG != 0, modifiers & ABS != 0) {
                        (false, false) => ["", ""],
                        (true, false) if is_number => ["neg(", ")"],
                        (true, false) => ["-", ""],
                        (false, true) => ["|", "|"],
                        (true, true) => ["-|", "|"],
                    },
                )
            }
            Field::Integer if fields.at(index - 1) & SEXT == 0 => self.source(fields, index),
            Field::Integer => self.wrapped(fields, index, ["sext(", ")"]),
            Field::Vcc => operand::register(&mut self.out.text, fields.target.vcc()),
            Field::FirstDword => {
                let first = operand.and_then(|it| it.phys()?.dword_parts().next());
                self.operand(first.map(Operand::from).as_ref())
            }
            Field::ExportSource => {
                let (lane, is_packed) = (index - 1, fields.named(OpName::Compr) != Some(0));
                if fields.named(OpName::En).unwrap_or(0) >> lane & 1 == 0 {
                    self.out.text.push_str("off");
                    return Ok(());
                }
                self.source(fields, if is_packed { 1 + lane / 2 } else { index })
            }
            _ => immediate(&mut self.out.text, fields, hole).map_err(|NoSpelling| {
                let (field, value) = (hole.field.name(), fields.at(index));
                Diagnostic::error(format!("assembly cannot spell {value} as this {field}"))
            }),
        }
    }

    fn wrapped(&mut self, fields: &Fields, index: usize, [open, close]: [&str; 2]) -> Result {
        self.out.text.push_str(open);
        self.source(fields, index).map(|()| self.out.text.push_str(close))
    }

    #[inline]
    fn source(&mut self, fields: &Fields, index: usize) -> Result {
        let operand = fields.inst.operands.get(index);
        match (operand.and_then(Operand::imm_with_any_flags), fields.half) {
            (Some(value), _) => {
                let ty = fields.desc.operand(index).map_or(OperandType::Unknown, |it| it.ty());
                constants::write(&mut self.out.text, fields.target, value, ty);
                Ok(())
            }
            (None, Some((at, whole))) if at == index => {
                operand::register(&mut self.out.text, whole)
            }
            (None, _) if let Some(branch) = operand.and_then(far_branch) => {
                self.far_distance(fields.inst, branch);
                Ok(())
            }
            (None, _) => self.operand(operand),
        }
    }
}

/// Fills a hole that stands for a field of the instruction's own.
fn immediate(
    out: &mut String,
    fields: &Fields,
    Hole { field, operand, name, .. }: Hole,
) -> Spelled {
    let (target, value) = (fields.target, fields.at(operand));
    match field {
        Field::Flag | Field::Named | Field::NamedHex | Field::Endpgm if value == 0 => {}
        Field::Flag => out.extend([" ", name]),
        Field::Named | Field::AlwaysNamed => {
            out.extend([" ", name, ":"]);
            push_integer(out, value);
        }
        Field::NamedHex | Field::AlwaysNamedHex => {
            out.extend([" ", name, ":"]);
            constants::signed_hex(out, value);
        }
        Field::Endpgm => _ = write!(out, " {}", value as u16),
        Field::Hex16 if (-0x8000..=0xffff).contains(&value) => constants::hex(out, value as u16),
        Field::Hex16 | Field::Hex32 => constants::hex(out, value as u32),
        Field::SignedHex => constants::signed_hex(out, value),
        Field::DoubleLiteral => constants::double_literal(out, value),
        Field::SecondMnemonic => {
            out.push_str(fields.syntax.mnemonic.rsplit(':').next().ok_or(NoSpelling)?)
        }
        Field::Waitcnt => control::wait_counts(out, target, value),
        Field::Depctr => control::dependency_counts(out, target, value),
        Field::DelayAlu => control::alu_delay(out, value)?,
        Field::Hwreg => control::hardware_register(out, target, value),
        Field::Sendmsg => control::message(out, target, value),
        Field::GprIdx => control::index_mode(out, value),
        Field::Offset | Field::FlatOffset => memory::offset(out, fields, field, value),
        Field::LoadPolicy | Field::StorePolicy | Field::AtomicPolicy => {
            memory::cache_policy(out, fields, field, value)?
        }
        Field::BufferFormat => {
            memory::buffer_format(out, target, fields.named(OpName::Format).ok_or(NoSpelling)?)
        }
        Field::Swizzle => memory::swizzle(out, target, value as u16),
        Field::Dim | Field::R128 | Field::ExportTarget => memory::word(out, target, field, value)?,
        _ => modifiers::write(out, fields, field, name, value)?,
    }
    Ok(())
}
