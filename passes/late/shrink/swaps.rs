//! Exchanges of two VGPRs by way of a third:
//!
//! ```text
//! t = x           t = x, unless nothing else reads t
//! x = y     ──▶   x, y = V_SWAP y, x
//! y = t
//! ```

use smallvec::SmallVec;

use super::Shrinker;
use crate::analysis::legality::Legality;
use crate::edit::builder::Builder;
use crate::mir::{Function, Inst, InstId, Operand, Reg, RegFlags, RegOperand};
use crate::target::{LlcFault, Opcode, SubReg, op, reg};

/// How many instructions after the first move the last may come.
const REACH: usize = 16;

pub(super) fn is_move(opcode: Opcode) -> bool {
    matches!(opcode, op::V_MOV_B32_e32 | op::V_MOV_B16_t16_e32 | op::COPY)
}

/// A register, or a part of a virtual one.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Place(Reg, SubReg);

#[derive(Clone, Copy)]
struct Exchange {
    x: Place,
    y: Place,
    t: Place,
    bits: u32,
}

impl Place {
    fn of(operand: &RegOperand) -> Self {
        Self(operand.reg, operand.sub)
    }

    /// The result and the source of a move between registers.
    fn moved_by(inst: &Inst) -> Option<[Self; 2]> {
        let place = |index: usize| inst.operands.get(index)?.as_reg().map(Self::of);
        is_move(inst.opcode).then(|| Some([place(0)?, place(1)?]))?
    }

    fn operand(self) -> RegOperand {
        RegOperand { sub: self.1, ..self.0.into() }
    }
}

impl Shrinker<'_, '_> {
    pub(super) fn swap(&mut self) {
        let mut between = SmallVec::new();
        if let Some((exchange, middle, last)) = self.find_exchange(&mut between)
            && self.flaw(exchange, middle, &between).is_none_or(|fault| self.repeats(fault))
        {
            self.exchange(exchange, middle, last);
        }
    }

    /// With its second and third move. What comes before the third is added to `between`.
    fn find_exchange(
        &self,
        between: &mut SmallVec<[InstId; REACH]>,
    ) -> Option<(Exchange, InstId, InstId)> {
        let ([t, x], bits) = (Place::moved_by(self.inst())?, self.moved_bits()?);
        let legality = Legality::new(self.cx, self.func);
        // No virtual register can be held to the halves that V_SWAP_B16 reaches.
        if !legality.is_vgpr(x.0) || bits == 16 && x.0.virt().is_some() {
            return None;
        }
        for last in following(self.func, self.id).take(REACH) {
            let inst = &self.func[last];
            if let Some([y, _]) = Place::moved_by(inst).filter(|&[_, source]| source == t)
                && legality.is_vgpr(y.0)
                && let exchange = (Exchange { x, y, t, bits })
                && let Some(middle) = self.middle_move(exchange, between)
            {
                return Some((exchange, middle, last));
            }
            if inst.uses().any(|used| used.is_kill() && used.reg.overlaps(t.0)) {
                break;
            }
            between.push(last);
        }
        None
    }

    fn moved_bits(&self) -> Option<u32> {
        let result = self.reg(0)?;
        Some(match self.inst().opcode {
            _ if !result.sub.is_none() => result.sub.bits(),
            op::V_MOV_B32_e32 => 32,
            op::V_MOV_B16_t16_e32 => 16,
            _ => self.bits_of(result.reg)?,
        })
    }

    fn bits_of(&self, reg: Reg) -> Option<u32> {
        Some(self.cx.target.class(Legality::new(self.cx, self.func).class_of(reg)?).bits())
    }

    /// The move to `x` among `between`, if nothing else there is in the way.
    fn middle_move(&self, exchange: Exchange, between: &[InstId]) -> Option<InstId> {
        let (Exchange { x, y, t, bits }, mut middle) = (exchange, None);
        for &id in between {
            let inst = &self.func[id];
            // As in llc, an implicit definition counts as a read.
            let (results, others) = inst.operands.split_at(inst.leading_defs());
            let (reads, writes) = (|it| self.touches(others, it), |it| self.touches(results, it));
            if reads(x) || writes(y) || writes(t) {
                return None;
            }
            if !reads(y) {
                (!writes(x)).then_some(())?;
                continue;
            }
            if middle.is_some()
                || !is_move(inst.opcode)
                || inst.defs().next().map(Place::of) != Some(x)
            {
                return None;
            }
            // Several swaps could not all take over its further operands.
            if bits <= 32 || self.extra_operands(id).is_empty() {
                middle = Some(id);
            }
        }
        middle
    }

    fn touches(&self, operands: &[Operand], Place(reg, sub): Place) -> bool {
        let lanes = |sub: SubReg| sub.lane_mask(self.cx.release);
        let mut regs = operands.iter().filter_map(Operand::as_reg);
        regs.any(|it| it.reg.overlaps(reg) && lanes(it.sub) & lanes(sub) != 0)
    }

    /// Why the three moves are no exchange, though llc takes them for one.
    fn flaw(&self, exchange: Exchange, middle: InstId, between: &[InstId]) -> Option<LlcFault> {
        let Exchange { x, y, t, .. } = exchange;
        if Place::moved_by(&self.func[middle]) != Some([x, y]) {
            return Some(LlcFault::SwapOfOtherSource);
        }
        let disturbs = |&inst: &InstId| {
            let modifies = |reg| self.func.modifies(self.cx.release, inst, reg);
            let mut regs = [x, y, t].into_iter().filter_map(|place| place.0.phys());
            modifies(reg::EXEC) || !is_move(self.func[inst].opcode) && regs.any(modifies)
        };
        between.iter().any(disturbs).then_some(LlcFault::SwapAcrossWrite)
    }

    fn exchange(&mut self, Exchange { x, y, t, bits }: Exchange, middle: InstId, last: InstId) {
        let pairs =
            (0..bits.div_ceil(32)).map(|index| Some([self.part(x, index)?, self.part(y, index)?]));
        let Some(pairs) = pairs.collect::<Option<SmallVec<[_; 2]>>>() else { return };
        let implicit: SmallVec<[_; 2]> =
            self.func[middle].operands.iter().copied().filter(Operand::is_implicit).collect();
        let reads_exec = implicit.iter().any(|it| it.phys() == Some(reg::EXEC));
        let opcode = if bits == 16 { op::V_SWAP_B16 } else { op::V_SWAP_B32 };
        for [x, y] in pairs {
            let cursor = self.func.cursor(self.func.before(middle)).located_as(self.id);
            let results = [x, y].map(|result| result.with(RegFlags::DEF));
            let swap =
                Builder::new(self.cx, cursor).build(opcode).args(results).args([y, x]).emit();
            if reads_exec {
                let mut swap = self.func.inst_mut(swap);
                swap.operands.retain(|operand| !operand.is_implicit());
                swap.operands.extend_from_slice(&implicit);
            }
        }
        self.func.remove(middle);
        self.drop_move(last);
        self.next = self.func.next_inst(self.id);
        if t.0.virt().is_some_and(|t| !self.func.is_used(t)) {
            self.drop_move(self.id);
        } else {
            // The swap reads x after this.
            let mut first = self.func.inst_mut(self.id);
            if let Operand::Reg(source) = &mut first.operands[1] {
                source.flags.remove(RegFlags::KILL);
            }
            let ends_x = |it: &RegOperand| it.is_kill() && it.reg.overlaps(x.0);
            first.operands.retain(|operand| !operand.as_reg().is_some_and(ends_x));
        }
    }

    /// The dword of `place` at `index`; a half is its own.
    fn part(&self, place @ Place(reg, sub): Place, index: u32) -> Option<RegOperand> {
        if self.bits_of(reg)? <= 32 {
            return Some(place.operand());
        }
        let sub = SubReg::from_channels(sub.offset_bits() / 32 + index, 1)?;
        Some(match reg.phys() {
            Some(tuple) => tuple.sub(sub)?.into(),
            None => Place(reg, sub).operand(),
        })
    }

    /// What it defines besides its result stays defined.
    fn drop_move(&mut self, inst: InstId) {
        let extra = self.extra_operands(inst).iter().filter_map(Operand::as_reg);
        let defs: SmallVec<[Reg; 2]> = extra.filter(|it| it.is_def()).map(|it| it.reg).collect();
        for reg in defs {
            Builder::before(self.cx, self.func, inst).build(op::IMPLICIT_DEF).def(reg).emit();
        }
        self.func.remove(inst);
    }
}

fn following(func: &Function, inst: InstId) -> impl Iterator<Item = InstId> {
    std::iter::successors(func.next_inst(inst), |&inst| func.next_inst(inst))
        .filter(|&inst| !func[inst].is_debug())
}
