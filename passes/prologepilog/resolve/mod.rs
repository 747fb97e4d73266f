//! Replaces each frame index by an address, walking every block backwards so that liveness is at hand.

mod add;
mod buffer;
mod flat;

use super::Result;
use super::limits::addend;
use super::lowering::{Lowering, Place};
use super::spill::Spill;
use crate::analysis::legality::Legality;
use crate::mir::{BlockId, FrameIndex, InstId, Operand, Position, RegFlags, RegOperand};
use crate::target::{InstDesc, InstKind, OpName, PhysReg, op};

/// One frame index, and the address that it stands for.
#[derive(Clone, Copy)]
struct Site {
    inst: InstId,
    desc: InstDesc,
    place: Place,
    operand: usize,
    object: FrameIndex,
    /// None where the frame starts at address 0.
    base: Option<PhysReg>,
    offset: i64,
}

/// What an instruction does with a frame index.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Use {
    DebugValue,
    /// `DBG_PHI` goes on naming the slot.
    Kept,
    Spill,
    VectorAdd,
    ScalarAdd,
    /// The address of a `SCRATCH_*` access.
    FlatAccess,
    /// Any other operand, with flat scratch.
    FlatValue,
    /// The address of a `BUFFER_*` access.
    BufferAccess,
    /// Any other operand, with buffer scratch.
    BufferValue,
}

/// What became of an instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Outcome {
    /// Only that operand changed.
    Edited,
    /// It is gone or much changed, so the walk must look again at what is there now.
    Replaced,
}

fn killed(reg: impl Into<RegOperand>) -> Operand {
    reg.into().with(RegFlags::KILL).into()
}

impl Lowering<'_> {
    pub fn resolve_frame_indices(&mut self) -> Result {
        if self.func.frame.objects().next().is_none() {
            return Ok(());
        }
        self.func.blocks().to_vec().into_iter().try_for_each(|block| self.resolve_block(block))
    }

    fn resolve_block(&mut self, block: BlockId) -> Result {
        self.scavenger.enter(block);
        let mut position = Position::end_of(block);
        while let Some(inst) = self.func.bundle_before(position) {
            if self.func[inst].operands.iter().all(|operand| operand.frame_index().is_none()) {
                position.before = Some(inst);
                continue;
            }
            self.scavenger.retreat_to(position);
            if self.resolve_operands(inst)? == Outcome::Edited {
                position.before = self.func.bundle_before(position);
            }
        }
        Ok(())
    }

    #[inline]
    fn resolve_operands(&mut self, inst: InstId) -> Result<Outcome> {
        let mut start = 0;
        loop {
            let mut rest = self.func[inst].operands.iter().enumerate().skip(start);
            let Some((operand, object)) =
                rest.find_map(|(index, operand)| Some((index, operand.frame_index()?)))
            else {
                return Ok(Outcome::Edited);
            };
            let (desc, place) = (self.cx.desc(&self.func[inst]), self.place_of(inst));
            let (base, offset) = (self.bases.of(object), self.func.frame[object].offset);
            let site = Site { inst, desc, place, operand, object, base, offset };
            if self.resolve(site).map_err(|error| error.at(place.span))? == Outcome::Replaced {
                return Ok(Outcome::Replaced);
            }
            start = operand + 1;
        }
    }

    fn resolve(&mut self, site: Site) -> Result<Outcome> {
        match self.classify(site) {
            Use::DebugValue => {
                self.resolve_debug_value(site.inst, site.operand, site.object);
                Ok(Outcome::Edited)
            }
            Use::Kept => Ok(Outcome::Edited),
            Use::Spill => self.resolve_spill(site.inst).map(|()| Outcome::Replaced),
            Use::VectorAdd => self.resolve_vector_add(site).map(|()| Outcome::Replaced),
            Use::ScalarAdd => self.resolve_scalar_add(site).map(|()| Outcome::Replaced),
            Use::FlatAccess => self.resolve_flat_access(site),
            Use::FlatValue => self.resolve_flat_value(site),
            Use::BufferAccess => self.resolve_buffer_access(site),
            Use::BufferValue => self.resolve_buffer_value(site),
        }
    }

    fn classify(&self, site: Site) -> Use {
        let (inst, release, kind) = (&self.func[site.inst], self.cx.release, site.desc.kind());
        let is_flat = self.cx.target.uses_flat_scratch();
        match inst.opcode {
            opcode if Spill::of(opcode, site.desc).is_some() => Use::Spill,
            op::DBG_VALUE | op::DBG_VALUE_LIST => Use::DebugValue,
            op::DBG_PHI => Use::Kept,
            op::V_ADD_U32_e32 | op::V_ADD_U32_e64 | op::V_ADD_CO_U32_e32 | op::V_ADD_CO_U32_e64
                if release.folds_frame_indices_into_adds() && self.can_hold_sum(site) =>
            {
                Use::VectorAdd
            }
            op::S_ADD_I32 if release.folds_frame_indices_into_adds() => Use::ScalarAdd,
            op::S_ADD_U32 if release.folds_frame_indices_into_unsigned_adds() => Use::ScalarAdd,
            _ if is_flat && kind.contains(InstKind::FLAT_SCRATCH) => Use::FlatAccess,
            _ if is_flat => Use::FlatValue,
            _ if kind.contains(InstKind::MUBUF) => Use::BufferAccess,
            _ => Use::BufferValue,
        }
    }

    fn operand(&self, site: Site, index: usize) -> Operand {
        self.func[site.inst].operands.get(index).copied().unwrap_or(Operand::Imm(0))
    }

    fn named(&self, site: Site, name: OpName) -> Option<Operand> {
        self.func[site.inst].named(site.desc, name).copied()
    }

    fn set_operand(&mut self, site: Site, index: usize, value: impl Into<Operand>) {
        if let Some(operand) = self.func.inst_mut(site.inst).operands.get_mut(index) {
            *operand = value.into();
        }
    }

    fn set_named(&mut self, site: Site, name: OpName, value: impl Into<Operand>) {
        if let Some(index) = site.desc.index_of(name) {
            self.set_operand(site, index, value);
        }
    }

    /// Puts `value` in place of the frame index.
    fn substitute(&mut self, site: Site, value: impl Into<Operand>) {
        self.set_operand(site, site.operand, value);
    }

    /// Puts the bare offset in place of the frame index. Returns whether the operand can hold it.
    fn substitute_offset(&mut self, site: Site) -> bool {
        self.substitute(site, Operand::Imm(site.offset));
        Legality::new(&self.cx, self.func).takes_constant(
            site.desc,
            site.operand,
            &Operand::Imm(site.offset),
        )
    }

    fn accepts(&self, site: Site, index: usize, candidate: Operand) -> bool {
        Legality::new(&self.cx, self.func).accepts(&self.func[site.inst], index, &candidate)
    }

    /// The instruction's own offset field, plus the object's offset.
    fn total_offset(&self, site: Site) -> Result<i64> {
        Ok(addend(self.named(site, OpName::Offset).and_then(|offset| offset.imm()).unwrap_or(0))?
            + site.offset)
    }

    /// The shift that turns a buffer stack pointer, which counts bytes of the wave, into an address in one lane.
    fn wave_shift(&self) -> u32 {
        self.cx.target.wave_size().ilog2()
    }
}
