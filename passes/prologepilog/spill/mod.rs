//! Spill pseudo-instructions: how they are told apart, made and replaced by real code.

mod address;
mod scalar;
mod vector;

pub use self::address::Spare;
pub use self::vector::{Shape, Transfer};
use super::Result;
use super::limits::addend;
use super::lowering::{Lowering, Place};
use crate::diagnostic::Diagnostic;
use crate::mir::{
    AddressSpace, FrameIndex, Inst, InstId, MemBase, MemFlags, MemOperand, Operand, Position,
    RegFlags, RegOperand, StackId, Type,
};
use crate::target::{Bank, InstDesc, InstKind, InstProps, OpName, Opcode, PhysReg, op, reg};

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

pub fn is_whole_wave(opcode: Opcode) -> bool {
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
            _ if is_whole_wave(opcode) => Self::Vector(VectorKind::AllLanes),
            _ if desc.index_of(OpName::Vdata).is_some() => Self::Vector(VectorKind::ActiveLanes),
            _ => Self::Scalar,
        })
    }
}

/// `flag` if `holds`, or else none.
fn flag_if(flag: RegFlags, holds: bool) -> RegFlags {
    if holds { flag } else { RegFlags::empty() }
}

/// The parts that every spill pseudo-instruction has.
#[derive(Clone, Copy)]
struct Pseudo {
    id: InstId,
    place: Place,
    direction: Direction,
    value: RegOperand,
    reg: PhysReg,
    slot: FrameIndex,
}

impl Lowering<'_> {
    /// Inserts a pseudo-instruction that moves `reg`. It is always the 32-bit one: it never reaches the output, and
    /// is resolved by its register's width.
    pub fn insert_spill(
        &mut self,
        position: Position,
        direction: Direction,
        reg: PhysReg,
        slot: FrameIndex,
    ) -> InstId {
        let next = self.func.bundles_after(position).find(|&inst| !self.func[inst].is_debug());
        let place = Place {
            debug_location: next.and_then(|inst| self.func[inst].debug_location),
            ..self.place_at(position)
        };
        let (sp, memory) = (self.func.info.stack_pointer, self.slot_access(slot, direction));
        let value = direction.last_mention(reg);
        if matches!(reg.bank(), Bank::Vgpr | Bank::Agpr) {
            self.func.info.has_spilled_vgprs |= direction == Direction::Store;
            let opcode = direction.pick(op::SI_SPILL_V32_SAVE, op::SI_SPILL_V32_RESTORE);
            return self
                .at(place)
                .build(opcode)
                .arg(value)
                .slot(slot)
                .arg(sp)
                .imm(0)
                .memory(memory)
                .emit();
        }
        self.func.info.has_spilled_sgprs = true;
        if self.cx.options.spill_sgpr_to_vgpr {
            self.func.frame[slot].stack_id = StackId::SgprSpill;
        }
        let opcode = direction.pick(op::SI_SPILL_S32_SAVE, op::SI_SPILL_S32_RESTORE);
        self.at(place).build(opcode).arg(value).slot(slot).implicit_use(sp).memory(memory).emit()
    }

    /// The memory operand of an access to all of `slot`.
    pub fn slot_access(&self, slot: FrameIndex, direction: Direction) -> MemOperand {
        let object = &self.func.frame[slot];
        let ty = u32::try_from(object.size.saturating_mul(8)).ok().map(Type::scalar);
        let flags = direction.pick(MemFlags::STORE, MemFlags::LOAD);
        MemOperand::new(flags, ty, MemBase::Frame(slot), object.alignment, AddressSpace::PRIVATE)
    }

    /// Replaces a spill pseudo-instruction by real code.
    pub fn resolve_spill(&mut self, id: InstId) -> Result {
        let inst = &self.func[id];
        let desc = self.cx.desc(inst);
        let place = self.place_of(id);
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
        let memory =
            memory.ok_or_else(|| Diagnostic::error("a vector spill needs a memory operand"))?;
        addend(memory.offset)?;
        let (base, kill) = (self.bases.of(slot), value.flags & RegFlags::KILL);
        let transfer = Transfer { direction, reg, kill, shape, slot, offset, base, memory };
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
