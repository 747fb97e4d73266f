//! Copies of SGPRs that last as long as the function.

use super::super::place::Place;
use super::super::registers::Registers;
use super::super::spill::{Direction, insert_spill};
use crate::mir::{Context, FrameIndex, Function, Position, StackId, StackObject};
use crate::target::{PhysReg, class, op};

/// Where one dword is kept, from cheapest to dearest.
#[derive(Clone, Copy)]
pub enum Kept {
    Sgpr(PhysReg),
    Lane(PhysReg, u32),
    Slot(FrameIndex),
}

pub struct Copies<'r> {
    pub registers: &'r Registers,
    /// The SGPRs that hold copies.
    pub sgprs: Vec<PhysReg>,
    /// The unused SGPRs that cannot serve.
    avoided: Vec<PhysReg>,
    /// The VGPR whose lanes hold copies, and how many do.
    lanes: Option<(PhysReg, u32)>,
    is_empty: bool,
}

impl<'r> Copies<'r> {
    pub fn new(registers: &'r Registers) -> Self {
        Self { registers, sgprs: Vec::new(), avoided: Vec::new(), lanes: None, is_empty: true }
    }

    pub fn avoid(&mut self, reg: PhysReg) {
        self.avoided.push(reg);
    }

    /// Copies the 32-bit `reg` at `position`.
    pub fn make(
        &mut self,
        cx: &Context,
        func: &mut Function,
        position: Position,
        reg: PhysReg,
    ) -> Kept {
        let copy = self.find_room(cx, func);
        let mut at = Place::at(func, position).builder(cx, func);
        match copy {
            Kept::Sgpr(sgpr) => at.build(op::COPY).def(sgpr).arg(reg).emit(),
            Kept::Lane(vgpr, lane) => {
                at.build(op::SI_SPILL_S32_TO_VGPR).def(vgpr).arg(reg).imm(lane).arg(vgpr).emit()
            }
            Kept::Slot(slot) => insert_spill(cx, func, position, Direction::Store, reg, slot),
        };
        copy
    }

    fn find_room(&mut self, cx: &Context, func: &mut Function) -> Kept {
        self.is_empty = false;
        let mut taken = self.registers.callee_saved.clone();
        self.sgprs.iter().chain(&self.avoided).for_each(|&reg| taken.add(reg));
        // An argument that the body never reads may still matter to an entry function's prologue.
        let preloaded = func.info.num_user_sgprs.saturating_add(func.info.num_system_sgprs);
        if func.info.is_entry_function {
            (0..preloaded.min(cx.max_sgprs(func))).for_each(|at| taken.add(PhysReg::sgpr(at)));
        }
        if let Some(sgpr) = self.registers.take_unused(class::SGPR_32, &mut taken) {
            self.sgprs.push(sgpr);
            return Kept::Sgpr(sgpr);
        }
        let fresh = || self.registers.unused(class::VGPR_32).next().map(|vgpr| (vgpr, 0));
        if let Some((vgpr, lane)) = self.lanes.or_else(fresh) {
            self.lanes = Some((vgpr, lane + 1));
            return Kept::Lane(vgpr, lane);
        }
        Kept::Slot(
            func.frame
                .add(StackObject { stack_id: StackId::SgprSpill, ..StackObject::spill_slot(1) }),
        )
    }

    /// Declares the registers that were taken. Returns whether any copy was made.
    pub fn finish(self, cx: &Context, func: &mut Function) -> bool {
        let holder = self.lanes.map(|(vgpr, _)| vgpr);
        func.info.wwm_reserved_regs.extend(holder);
        if !self.is_empty {
            func.add_live_ins_everywhere(cx.release, self.sgprs.into_iter().chain(holder));
        }
        !self.is_empty
    }
}

impl Kept {
    /// Puts the copy in `reg`, at `position`.
    pub fn restore(self, cx: &Context, func: &mut Function, position: Position, reg: PhysReg) {
        let mut at = Place::at(func, position).builder(cx, func);
        match self {
            Self::Sgpr(sgpr) => at.build(op::COPY).def(reg).arg(sgpr).emit(),
            Self::Lane(vgpr, lane) => {
                at.build(op::SI_RESTORE_S32_FROM_VGPR).def(reg).arg(vgpr).imm(lane).emit()
            }
            Self::Slot(slot) => insert_spill(cx, func, position, Direction::Load, reg, slot),
        };
    }
}
