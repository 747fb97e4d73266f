//! The limits that an instruction's operands share: the constant bus, which carries scalar
//! registers and literals to the vector unit, and the one literal that may follow an instruction.

use std::fmt;

use smallvec::SmallVec;

use super::Legality;
use crate::mir::{Inst, Operand, Reg, RegOperand};
use crate::target::{InstDesc, InstKind, OpName, OperandDesc, SubReg, class, op, reg};

/// A shared limit that an instruction exceeds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Violation {
    ConstantBus { limit: usize },
    SecondLiteral,
    NoLiteralField,
}

impl fmt::Display for Violation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::ConstantBus { limit } => {
                f.write_str("too many scalar registers and literals for the constant bus, ")?;
                write!(f, "which carries {limit}")
            }
            Self::SecondLiteral => f.write_str("an instruction has room for only one literal"),
            Self::NoLiteralField => {
                f.write_str("a VOP3 instruction has no room for a literal on this processor")
            }
        }
    }
}

/// The distinct values that one instruction puts on the bus.
#[derive(Default)]
struct Load<'i> {
    registers: SmallVec<[(Reg, SubReg); 4]>,
    literal: Option<&'i Operand>,
    has_second_literal: bool,
}

impl<'i> Load<'i> {
    fn add(&mut self, operand: &'i Operand) {
        match operand {
            Operand::Reg(read) => self.add_register(read.reg, read.sub),
            literal => self.has_second_literal |= *self.literal.get_or_insert(literal) != literal,
        }
    }

    fn add_register(&mut self, reg: Reg, sub: SubReg) {
        if !self.registers.contains(&(reg, sub)) {
            self.registers.push((reg, sub));
        }
    }
}

impl Legality<'_> {
    /// Whether the shared limits leave room for `candidate`, which is no inline constant, at
    /// `index`.
    pub(super) fn has_room_for(
        self,
        inst: &Inst,
        desc: InstDesc,
        index: usize,
        candidate: &Operand,
    ) -> bool {
        let mut others = inst.operands.iter().enumerate().filter(|&(at, _)| at != index);
        match candidate {
            Operand::Reg(reg) if !self.is_on_bus(reg) => true,
            _ if desc.kind().contains(InstKind::VALU) => {
                let mut load = Load::default();
                load.add(candidate);
                let is_carried = |&(at, other): &(usize, &Operand)| match other {
                    Operand::Reg(reg) => reg.is_use() && self.is_on_bus(reg),
                    _ => desc.operand(at).is_some_and(|slot| self.is_literal(other, slot)),
                };
                others.filter(is_carried).for_each(|(_, other)| load.add(other));
                self.check_load(inst, desc, &load).is_ok()
            }
            Operand::Reg(_) => true,
            _ if desc.kind().contains(InstKind::SALU) => others.all(|(at, other)| match other {
                Operand::Reg(_) | Operand::RegMask(_) | Operand::CustomRegMask(_) => true,
                // It may yet become a literal.
                Operand::Frame(_) => false,
                _ => {
                    other == candidate
                        || desc.operand(at).is_some_and(|slot| self.is_inline(other, slot))
                }
            }),
            _ => true,
        }
    }

    /// The verifier's test of the shared limits. It is more lenient than [`Self::accepts`], as
    /// llc's is: all parts of a virtual register count as one, and a frame index may count as none.
    pub fn check_constants(self, inst: &Inst, desc: InstDesc) -> Result<(), Violation> {
        let is_scalar_pair = desc.kind().intersects(InstKind::SOP2 | InstKind::SOPC);
        if !is_scalar_pair && !desc.kind().contains(InstKind::VALU) {
            return Ok(());
        }
        let mut load = Load::default();
        for (operand, slot) in
            inst.operands.iter().zip(desc.operands()).filter(|&(_, slot)| is_checked(slot))
        {
            match operand {
                Operand::Reg(read) if self.is_on_bus(read) => {
                    load.add_register(read.reg, SubReg::NONE)
                }
                Operand::Reg(_) => {}
                Operand::Frame(_) if !self.target.release().counts_frame_index_as_literal() => {}
                _ if self.is_inline(operand, slot) => {}
                _ if is_scalar_pair && slot.name() == Some(OpName::Imm) => {}
                _ => load.add(operand),
            }
        }
        if load.registers.is_empty() && load.literal.is_none() {
            // An implicit register alone always fits.
            return Ok(());
        }
        if is_scalar_pair {
            return if load.has_second_literal { Err(Violation::SecondLiteral) } else { Ok(()) };
        }
        if inst.opcode == op::V_WRITELANE_B32 {
            // Its lane number may come from `$m0` without the bus.
            load.registers.retain(|&mut (read, _)| read != reg::M0.into());
            load = Load { registers: load.registers, ..Load::default() };
        } else if let Some(implicit) = implicit_scalar(inst)
            && !load.registers.iter().any(|&(read, _)| read.overlaps(implicit))
        {
            load.add_register(implicit, SubReg::NONE);
        }
        self.check_load(inst, desc, &load)
    }

    fn check_load(self, inst: &Inst, desc: InstDesc, load: &Load) -> Result<(), Violation> {
        let limit = self.target.constant_bus_limit(inst.opcode) as usize;
        if load.has_second_literal {
            Err(Violation::SecondLiteral)
        } else if load.registers.len() + usize::from(load.literal.is_some()) > limit {
            Err(Violation::ConstantBus { limit })
        } else if load.literal.is_some() && !self.has_literal_field(desc) {
            Err(Violation::NoLiteralField)
        } else {
            Ok(())
        }
    }

    fn is_literal(self, constant: &Operand, slot: OperandDesc) -> bool {
        slot.ty().is_fixed_literal()
            || (slot.ty().source().is_some() && !self.is_inline(constant, slot))
    }

    #[inline(always)]
    fn is_on_bus(self, read: &RegOperand) -> bool {
        match read.reg {
            Reg::Virt(_) => self.is_sgpr(read.reg),
            Reg::Phys(phys) if phys.is_vector() => false,
            Reg::Phys(reg::SGPR_NULL | reg::SGPR_NULL64) => false,
            Reg::Phys(phys) if read.is_implicit() => {
                matches!(phys, reg::VCC | reg::VCC_LO | reg::M0)
            }
            Reg::Phys(phys) => [class::SReg_32, class::SReg_64]
                .iter()
                .any(|&of| self.target.class(of).contains(phys)),
        }
    }
}

/// Whether the verifier counts this operand towards the limits.
#[inline]
fn is_checked(slot: OperandDesc) -> bool {
    use OpName::{Imm, Src0, Src0X, Src0Y, Src1, Src2, Vsrc1X, Vsrc1Y};
    matches!(slot.name(), Some(Src0 | Src1 | Src2 | Src0X | Vsrc1X | Src0Y | Vsrc1Y | Imm))
}

fn implicit_scalar(inst: &Inst) -> Option<Reg> {
    let mut implicit = inst.uses().filter(|read| read.is_implicit()).map(|read| read.reg);
    implicit.find(|read| {
        matches!(read, Reg::Phys(reg::VCC | reg::VCC_LO | reg::VCC_HI | reg::M0 | reg::FLAT_SCR))
    })
}
