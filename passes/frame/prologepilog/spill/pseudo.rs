//! Spill pseudo-instructions: how they are told apart, made and replaced by real code.

use super::super::Result;
use super::super::limits::addend;
use super::super::place::Place;
use super::{Lanes, Shape, Spare, Spiller, Transfer};
use crate::diagnostic::Diagnostic;
use crate::mir::{
    Context, Frame, FrameIndex, Function, Inst, InstId, MemFlags, MemOperand, Operand, Position,
    RegFlags, RegOperand, StackId,
};
use crate::target::{InstDesc, InstKind, InstProps, OpName, Opcode, PhysReg, op, reg};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    Store,
    Load,
}

impl Direction {
    pub fn of(access: InstDesc) -> Self {
        if access.props().contains(InstProps::MAY_STORE) { Self::Store } else { Self::Load }
    }

    pub fn pick<T>(self, store: T, load: T) -> T {
        if self == Self::Store { store } else { load }
    }

    /// `reg` as a spill in this direction names it: a use that ends its life, or a definition.
    pub fn last_mention(self, reg: PhysReg) -> RegOperand {
        RegOperand::from(reg).with(self.pick(RegFlags::KILL, RegFlags::DEF))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Spill {
    /// Of SGPRs that found no lanes to live in.
    Scalar,
    Vector(VectorKind),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum VectorKind {
    ActiveLanes,
    AllLanes,
    /// Of a 16-bit register.
    Half,
    /// Of those among 32 VGPRs that a mask selects.
    Block,
}

pub fn is_whole_wave_spill(opcode: Opcode) -> bool {
    matches!(
        opcode,
        op::SI_SPILL_WWM_V32_SAVE
            | op::SI_SPILL_WWM_V32_RESTORE
            | op::SI_SPILL_WWM_AV32_SAVE
            | op::SI_SPILL_WWM_AV32_RESTORE
    )
}

impl Spill {
    #[inline]
    pub fn of(opcode: Opcode, desc: InstDesc) -> Option<Self> {
        if !desc.kind().intersects(InstKind::VGPR_SPILL | InstKind::SGPR_SPILL) {
            return None;
        }
        Some(match opcode {
            op::SI_SPILL_S32_TO_VGPR | op::SI_RESTORE_S32_FROM_VGPR => return None,
            op::SI_SPILL_V16_SAVE | op::SI_SPILL_V16_RESTORE => Self::Vector(VectorKind::Half),
            op::SI_BLOCK_SPILL_V1024_SAVE | op::SI_BLOCK_SPILL_V1024_RESTORE => {
                Self::Vector(VectorKind::Block)
            }
            _ if is_whole_wave_spill(opcode) => Self::Vector(VectorKind::AllLanes),
            _ if desc.index_of(OpName::Vdata).is_some() => Self::Vector(VectorKind::ActiveLanes),
            _ => Self::Scalar,
        })
    }
}

/// The parts that every spill pseudo-instruction has.
#[derive(Clone, Copy)]
pub(super) struct Pseudo {
    pub id: InstId,
    pub place: Place,
    pub direction: Direction,
    pub value: RegOperand,
    pub reg: PhysReg,
    pub slot: FrameIndex,
}

/// Inserts a pseudo-instruction that moves `reg`. It is always the 32-bit one: it never reaches the
/// output, and is expanded by its register's width.
pub fn insert_spill(
    cx: &Context,
    func: &mut Function,
    position: Position,
    direction: Direction,
    reg: PhysReg,
    slot: FrameIndex,
) -> InstId {
    let next = func.bundles_after(position).find(|&inst| !func[inst].is_debug());
    let debug_location = next.and_then(|inst| func[inst].debug_location);
    let place = Place { debug_location, ..Place::at(func, position) };
    let (sp, memory) = (func.info.stack_pointer, slot_access(&func.frame, slot, direction));
    let value = direction.last_mention(reg);
    if reg.is_vector() {
        func.info.has_spilled_vgprs |= direction == Direction::Store;
        let opcode = direction.pick(op::SI_SPILL_V32_SAVE, op::SI_SPILL_V32_RESTORE);
        let mut at = place.builder(cx, func);
        return at.build(opcode).arg(value).slot(slot).arg(sp).imm(0).memory(memory).emit();
    }
    func.info.has_spilled_sgprs = true;
    if cx.options.spill_sgpr_to_vgpr {
        func.frame[slot].stack_id = StackId::SgprSpill;
    }
    let opcode = direction.pick(op::SI_SPILL_S32_SAVE, op::SI_SPILL_S32_RESTORE);
    let mut at = place.builder(cx, func);
    at.build(opcode).arg(value).slot(slot).implicit_use(sp).memory(memory).emit()
}

/// The memory operand of an access to all of `slot`.
pub fn slot_access(frame: &Frame, slot: FrameIndex, direction: Direction) -> MemOperand {
    frame.access(slot, direction.pick(MemFlags::STORE, MemFlags::LOAD))
}

impl Spiller<'_> {
    /// Replaces a spill pseudo-instruction by real code.
    pub fn expand(&mut self, id: InstId) -> Result {
        let inst = &self.func[id];
        let desc = self.cx.desc(inst);
        let place = Place::before(self.func, id);
        let value = inst.regs().next().copied();
        let reg = value.and_then(|value| value.reg.phys());
        let slot = inst.operands.iter().find_map(Operand::frame_index);
        let (Some(spill), Some(value), Some(reg), Some(slot)) =
            (Spill::of(inst.opcode, desc), value, reg, slot)
        else {
            return Err(Diagnostic::error(
                "a spill must move a physical register to or from a stack object",
            )
            .at(place.span));
        };
        let pseudo = Pseudo { id, place, direction: Direction::of(desc), value, reg, slot };
        match spill {
            Spill::Scalar => self.spill_scalar(pseudo),
            Spill::Vector(kind) => self.spill_vector(pseudo, kind),
        }
        .map_err(|error| error.at(place.span))?;
        self.func.erase(id);
        Ok(())
    }

    fn spill_vector(&mut self, pseudo: Pseudo, kind: VectorKind) -> Result {
        let Pseudo { id, place, direction, value, reg, slot } = pseudo;
        let inst: &Inst = &self.func[id];
        let desc = self.cx.desc(inst);
        let immediate = |name| inst.named(desc, name).and_then(Operand::imm).unwrap_or(0);
        let (offset, memory) = (addend(immediate(OpName::Offset))?, inst.memory.first().copied());
        let shape = match kind {
            VectorKind::ActiveLanes | VectorKind::AllLanes => Shape::Dwords,
            VectorKind::Half => Shape::Half,
            VectorKind::Block => {
                let mask = immediate(OpName::Mask);
                self.at(place).build(op::S_MOV_B32).def(reg::M0).imm(mask).emit();
                Shape::Block { mask: mask as u32 }
            }
        };
        if direction == Direction::Store
            && value.is_undef()
            && self.cx.release.drops_spills_of_undefined_values()
        {
            return Ok(());
        }
        let count =
            if let Shape::Block { mask } = shape { mask.count_ones() } else { reg.dwords() };
        self.func.side.spilled_vgprs += direction.pick(count, 0);
        let memory =
            memory.ok_or_else(|| Diagnostic::error("a vector spill needs a memory operand"))?;
        addend(memory.offset)?;
        let (base, kill) = (self.bases.for_object(slot), value.flags & RegFlags::KILL);
        let lanes = if kind == VectorKind::AllLanes { Lanes::WholeWave } else { Lanes::Active };
        let transfer = Transfer { direction, reg, kill, shape, lanes, slot, offset, base, memory };
        if kind == VectorKind::AllLanes {
            self.transfer_all_lanes(pseudo, &transfer)
        } else {
            self.transfer(place, Spare::Scavenged(id), &transfer)
        }
    }

    fn transfer_all_lanes(
        &mut self,
        Pseudo { id, place, .. }: Pseudo,
        transfer: &Transfer,
    ) -> Result {
        let (wave, exec) = (self.cx.target.wave(), self.cx.target.exec());
        let copy = self.func.info.sgpr_for_exec_copy.unwrap_or(PhysReg::NONE);
        if self.is_live(reg::SCC) {
            self.at(place).build(wave.mov).def(copy).kill(exec).emit();
            self.at(place).build(wave.mov).def(exec).imm(-1).emit();
        } else {
            self.at(place).build(wave.or_save_exec).def(copy).imm(-1).dead(reg::SCC).emit();
        }
        self.transfer(place, Spare::Scavenged(id), transfer)?;
        self.at(place).build(wave.mov).def(exec).kill(copy).emit();
        Ok(())
    }
}
