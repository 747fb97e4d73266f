//! Reads and writes of an element of a tuple, at an index that is in a register.

use super::{Pseudo, Result};
use crate::edit::bundle::finalize_bundle;
use crate::mir::{InstId, Operand, RegFlags, RegOperand};
use crate::target::{Opcode, op, reg};

/// The operand to which `S_SET_GPR_IDX_ON` adds the index.
#[derive(Clone, Copy)]
enum Indexed {
    Source = 1,
    Destination = 8,
}

impl Pseudo<'_, '_> {
    /// Leaves any other instruction as it is. There is an opcode for each length of tuple.
    pub(super) fn indexed_access(&mut self) -> Result {
        let name = self.func[self.id].opcode.name();
        if !name.get(1..).is_some_and(|rest| rest.starts_with("_INDIRECT_REG_")) {
            return Ok(());
        }
        match name.rsplit_once("_V").map_or(name, |(family, _)| family) {
            "V_INDIRECT_REG_WRITE_MOVREL_B32" => _ = self.write(op::V_MOVRELD_B32_e32, 3)?,
            "S_INDIRECT_REG_WRITE_MOVREL_B32" => _ = self.write(op::S_MOVRELD_B32, 3)?,
            "S_INDIRECT_REG_WRITE_MOVREL_B64" => _ = self.write(op::S_MOVRELD_B64, 3)?,
            "V_INDIRECT_REG_WRITE_GPR_IDX_B32" => {
                let access = self.write(op::V_MOV_B32_indirect_write, 4)?;
                self.in_index_mode(access, self.operand(3)?, Indexed::Destination);
            }
            "V_INDIRECT_REG_READ_GPR_IDX_B32" => {
                let access = self.read()?;
                self.in_index_mode(access, self.reg(2)?.into(), Indexed::Source);
            }
            _ => return Ok(()),
        }
        self.erase()
    }

    /// The element that the index counts from, which the operand at `base` numbers, and a use of
    /// the whole tuple.
    fn base_and_tuple(&self, base: usize) -> Result<[RegOperand; 2]> {
        let tuple = self.reg(1)?;
        let is_whole = tuple.bits() == 32 || self.imm(base)? == 0;
        let base = if is_whole { tuple } else { self.named_part(tuple, base)? };
        let whole = RegOperand::implicit_use(tuple).with(self.flags(1)? & RegFlags::UNDEF);
        Ok([RegOperand::from(base).with(RegFlags::UNDEF), whole])
    }

    fn write(&mut self, opcode: Opcode, base: usize) -> Result<InstId> {
        let ([base, tuple], value) = (self.base_and_tuple(base)?, self.operand(2)?);
        let id =
            self.at().build(opcode).arg(base).arg(value).implicit_def(tuple.reg).arg(tuple).emit();
        let mut write = self.func.inst_mut(id);
        let count = write.operands.len();
        write.tie(count - 2, count - 1);
        Ok(id)
    }

    fn read(&mut self) -> Result<InstId> {
        let (sources, result) = (self.base_and_tuple(3)?, self.reg(0)?);
        Ok(self.at().build(op::V_MOV_B32_indirect_read).def(result).args(sources).emit())
    }

    fn in_index_mode(&mut self, access: InstId, index: Operand, indexed: Indexed) {
        let off = self.at().build(op::S_SET_GPR_IDX_OFF).emit();
        let on = self.at().build(op::S_SET_GPR_IDX_ON).arg(index).imm(indexed as u8).emit();
        for def in self.func.inst_mut(on).regs_mut().filter(|it| it.is_def()) {
            def.flags.set(RegFlags::UNDEF, def.reg == reg::MODE.into());
        }
        self.func.move_inst(on, self.func.before(access));
        finalize_bundle(self.cx, self.func, on, off);
    }
}
