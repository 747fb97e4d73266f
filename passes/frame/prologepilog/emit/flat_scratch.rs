//! How a kernel or a shader sets up `$flat_scr`, where the hardware does not.

use super::super::Result;
use super::super::spill::Spiller;
use super::entry::{Entry, above_preloaded, constant_load, part, table_pointer};
use crate::analysis::liveness::CallersValues;
use crate::diagnostic::Diagnostic;
use crate::mir::Preloaded;
use crate::target::abi::hardware_field::{FLAT_SCRATCH_HIGH, FLAT_SCRATCH_LOW};
use crate::target::{Generation, PhysReg, class, op, reg, sub};

impl Entry<'_, '_> {
    pub fn needs_flat_scratch(&self) -> bool {
        let Spiller { cx, func, registers, .. } = &*self.spiller;
        let has_own_use = cx.target.uses_flat_scratch() && func.frame.has_live_objects();
        cx.has_flat_scratch_init()
            && (has_own_use || func.frame.has_calls || registers.usage.is_used(reg::FLAT_SCR))
    }

    pub fn init_flat_scratch(&mut self, wave_offset: PhysReg) -> Result {
        let base = if let Some(table) = table_pointer(&self.spiller.cx) {
            self.load_flat_scratch_base(table)?
        } else {
            let given = self.required(Preloaded::FlatScratchInit, "flatScratchInit")?;
            self.receive(given);
            given
        };
        let (low, high) = (part(base, sub::SUB0), part(base, sub::SUB1));
        let mut at = self.at();
        match at.target.generation() {
            Generation::Gfx6 | Generation::Gfx7 | Generation::Gfx8 => {
                // The pair is an offset and a size; the hardware wants the offset in 256 bytes.
                at.build(op::COPY).def(reg::FLAT_SCR_LO).kill(high).emit();
                at.build(op::S_ADD_I32).def(low).arg(low).arg(wave_offset).emit();
                at.build(op::S_LSHR_B32)
                    .def(reg::FLAT_SCR_HI)
                    .kill(low)
                    .imm(8)
                    .dead(reg::SCC)
                    .emit();
            }
            Generation::Gfx9 => {
                at.build(op::S_ADD_U32).def(reg::FLAT_SCR_LO).arg(low).arg(wave_offset).emit();
                at.build(op::S_ADDC_U32)
                    .def(reg::FLAT_SCR_HI)
                    .arg(high)
                    .imm(0)
                    .dead(reg::SCC)
                    .emit();
            }
            _ => {
                at.build(op::S_ADD_U32).def(low).arg(low).arg(wave_offset).emit();
                at.build(op::S_ADDC_U32).def(high).arg(high).imm(0).dead(reg::SCC).emit();
                at.build(op::S_SETREG_B32).arg(low).imm(FLAT_SCRATCH_LOW).emit();
                at.build(op::S_SETREG_B32).arg(high).imm(FLAT_SCRATCH_HIGH).emit();
            }
        }
        Ok(())
    }

    /// On PAL it is the address in the scratch descriptor: the low 48 bits.
    fn load_flat_scratch_base(&mut self, table: PhysReg) -> Result<PhysReg> {
        let Spiller { cx, func, registers, .. } = &*self.spiller;
        let live = CallersValues::of(cx, func).live_in(cx, func, self.place.position.block);
        let base =
            above_preloaded(cx, func, registers, class::SGPR_64).find(|&reg| !live.overlaps(reg));
        let base = base
            .ok_or_else(|| Diagnostic::error("no pair of SGPRs is free to set up flat scratch"))?;
        let (offset, high) = (self.point_at_table(base, table), part(base, sub::SUB1));
        let mut at = self.at();
        at.build(op::S_LOAD_DWORDX2_IMM)
            .def(base)
            .arg(base)
            .imm(offset)
            .imm(0)
            .memory(constant_load(64))
            .emit();
        at.build(op::S_AND_B32).def(high).arg(high).imm(0xffff).dead(reg::SCC).emit();
        Ok(base)
    }
}
