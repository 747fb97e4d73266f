//! Replaces each frame index by an address, walking every block backwards so that liveness is at
//! hand: LLVM's `eliminateFrameIndex`.

mod add;
mod buffer;
mod flat;
mod materialize;

use super::limits::addend;
use super::place::Place;
use super::spill::{Spill, Spiller};
use super::{Result, debug};
use crate::analysis::legality::Legality;
use crate::edit::builder::Builder;
use crate::mir::{
    BlockId, Context, FrameIndex, Inst, InstId, Operand, Position, RegFlags, RegOperand,
};
use crate::target::{InstDesc, InstKind, LlcFault, OpName, PhysReg, RegClass, op, reg};

pub fn frame_indices(spiller: &mut Spiller) -> Result {
    if spiller.func.frame.objects().next().is_none() {
        return Ok(());
    }
    spiller.func.blocks().to_vec().into_iter().try_for_each(|block| in_block(spiller, block))
}

fn in_block(spiller: &mut Spiller, block: BlockId) -> Result {
    spiller.scavenger.enter(block);
    let mut position = Position::end_of(block);
    while let Some(inst) = spiller.func.bundle_before(position) {
        if spiller.func[inst].operands.iter().all(|operand| operand.frame_index().is_none()) {
            position.before = Some(inst);
            continue;
        }
        spiller.approach(inst, position);
        if in_operands(spiller, inst)? == Outcome::Edited {
            position.before = spiller.func.bundle_before(position);
        }
    }
    Ok(())
}

#[inline]
fn in_operands(spiller: &mut Spiller, id: InstId) -> Result<Outcome> {
    let mut start = 0;
    loop {
        let (cx, func) = (spiller.cx, &*spiller.func);
        let mut rest = func[id].operands.iter().enumerate().skip(start);
        let Some((operand, object)) = rest.find_map(|(at, it)| Some((at, it.frame_index()?)))
        else {
            return Ok(Outcome::Edited);
        };
        let (desc, place) = (cx.desc(&func[id]), Place::before(func, id));
        let (base, offset) = (spiller.bases.for_object(object), func.frame[object].offset);
        let mut site = Site { cx, spiller, id, desc, place, operand, object, base, offset };
        if site.eliminate().map_err(|error| error.at(place.span))? == Outcome::Replaced {
            return Ok(Outcome::Replaced);
        }
        start = operand + 1;
    }
}

/// One frame index, and the address that it stands for.
struct Site<'s, 'a> {
    cx: Context<'a>,
    spiller: &'s mut Spiller<'a>,
    id: InstId,
    desc: InstDesc,
    place: Place,
    operand: usize,
    object: FrameIndex,
    /// None where the frame starts at address 0.
    base: Option<PhysReg>,
    offset: i64,
}

/// What became of an instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Outcome {
    /// Only that operand changed.
    Edited,
    /// It is gone or much changed, so the walk must look again at what is there now.
    Replaced,
}

/// What an instruction can read an address from.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Reader {
    Scalar,
    Vector,
}

fn killed(reg: impl Into<RegOperand>) -> Operand {
    reg.into().with(RegFlags::KILL).into()
}

impl Site<'_, '_> {
    fn eliminate(&mut self) -> Result<Outcome> {
        let (opcode, kind) = (self.inst().opcode, self.desc.kind());
        let is_flat = self.cx.target.uses_flat_scratch();
        match opcode {
            _ if Spill::of(opcode, self.desc).is_some() => {
                self.spiller.expand(self.id).map(|()| Outcome::Replaced)
            }
            op::DBG_VALUE | op::DBG_VALUE_LIST => {
                let base = self.spiller.bases.locals;
                debug::rebase_value(self.spiller.func, self.id, self.operand, self.object, base);
                Ok(Outcome::Edited)
            }
            // It goes on naming the slot.
            op::DBG_PHI => Ok(Outcome::Edited),
            _ if self.folds_into_add() => self.fold_into_add().map(|()| Outcome::Replaced),
            _ if is_flat && kind.contains(InstKind::FLAT_SCRATCH) => self.in_flat_access(),
            _ if is_flat => self.in_flat_value(),
            _ if kind.contains(InstKind::MUBUF) => self.in_buffer_access(),
            _ => self.in_buffer_value(),
        }
    }

    fn inst(&self) -> &Inst {
        &self.spiller.func[self.id]
    }

    fn at(&mut self) -> Builder<'_> {
        self.spiller.at(self.place)
    }

    fn erase(&mut self) -> Outcome {
        self.spiller.func.erase(self.id);
        Outcome::Replaced
    }

    fn scavenge(&mut self, class: RegClass) -> Result<PhysReg> {
        self.spiller.scavenge(class, self.id)
    }

    fn try_scavenge(&mut self, class: RegClass) -> Option<PhysReg> {
        self.spiller.try_scavenge(class, self.id)
    }

    /// Whether there is a `fault` in llc's code here, and it is to be mended.
    fn mends(&mut self, fault: Option<LlcFault>) -> bool {
        let mends = fault.is_some_and(|fault| !self.spiller.repeats(fault, self.place.span));
        self.spiller.is_mended |= mends;
        mends
    }

    /// Whether what follows the instruction needs SCC as it is before it.
    fn scc_outlives(&mut self) -> bool {
        self.spiller.is_live(reg::SCC) && !self.inst().writes(reg::SCC)
    }

    fn get(&self, index: usize) -> Operand {
        self.inst().operands.get(index).copied().unwrap_or(Operand::Imm(0))
    }

    fn named(&self, name: OpName) -> Option<Operand> {
        self.inst().named(self.desc, name).copied()
    }

    fn set(&mut self, index: usize, value: impl Into<Operand>) {
        if let Some(operand) = self.spiller.func.inst_mut(self.id).operands.get_mut(index) {
            *operand = value.into();
        }
    }

    fn set_named(&mut self, name: OpName, value: impl Into<Operand>) {
        if let Some(index) = self.desc.index_of(name) {
            self.set(index, value);
        }
    }

    /// Puts `value` in place of the frame index.
    fn substitute(&mut self, value: impl Into<Operand>) {
        self.set(self.operand, value);
    }

    /// Puts the bare offset in place of the frame index. Returns whether the operand can hold it.
    fn substitute_offset(&mut self) -> bool {
        let offset = Operand::Imm(self.offset);
        self.substitute(offset);
        Legality::new(&self.cx, self.spiller.func).takes_constant(self.desc, self.operand, &offset)
    }

    fn accepts(&self, index: usize, candidate: Operand) -> bool {
        Legality::new(&self.cx, self.spiller.func).accepts(self.inst(), index, &candidate)
    }

    /// An access's own offset field.
    fn own_offset(&self) -> Result<i64> {
        addend(self.named(OpName::Offset).and_then(|offset| offset.imm()).unwrap_or(0))
    }

    /// The shift that turns a buffer stack pointer, which counts bytes of the wave, into an address
    /// in one lane.
    fn wave_shift(&self) -> u32 {
        self.cx.target.wave_size().ilog2()
    }
}
