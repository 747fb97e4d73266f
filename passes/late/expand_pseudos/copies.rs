//! Copies between physical registers.

use super::relay::Relay;
use super::wide_moves::packed_move;
use super::{Pseudo, Result, move_into};
use crate::diagnostic::Diagnostic;
use crate::mir::{InstId, Operand, RegFlags, RegOperand};
use crate::target::{Bank, Opcode, PhysReg, SubReg, class, feature, op, reg, sub};

#[derive(Clone, Copy)]
pub(super) struct Move {
    pub to: PhysReg,
    pub from: PhysReg,
    /// [`RegFlags::KILL`], if this is the source's last use.
    pub kill: RegFlags,
}

/// What the move of a part says of the tuples that are being copied.
#[derive(Clone, Copy, Default)]
pub(super) struct Tuples {
    pub def: Option<RegOperand>,
    pub used: Option<RegOperand>,
}

impl Move {
    pub(super) fn source(self) -> RegOperand {
        RegOperand::from(self.from).with(self.kill)
    }

    fn illegal(self, cause: &str) -> Diagnostic {
        Diagnostic::error(format!("{} cannot be copied to {}: {cause}", self.from, self.to))
    }
}

impl Pseudo<'_, '_> {
    pub(super) fn copy(&mut self) -> Result {
        let inst = &self.func[self.id];
        let is_bare = inst.operands.len() == 2;
        if inst.defs().all(RegOperand::is_dead) || self.flags(1)?.contains(RegFlags::UNDEF) {
            return self.rename(op::KILL);
        }
        let (to, from) = (self.reg(0)?, self.reg(1)?);
        if to == from {
            return if is_bare { self.erase() } else { self.rename(op::KILL) };
        }
        let last = self.emit(Move { to, from, kill: self.flags(1)? & RegFlags::KILL })?;
        for index in 2..self.func[self.id].operands.len() {
            let mut extra = self.operand(index)?;
            // The end of a tuple's life must not take the copy's result with it.
            let overlapping = extra.as_reg_mut().filter(|it| it.reg.overlaps(to.into()));
            overlapping.into_iter().for_each(|it| it.flags.remove(RegFlags::KILL));
            let desc = self.cx.desc(&self.func[last]);
            self.func.inst_mut(last).add(desc, extra);
        }
        self.erase()
    }

    /// `SUBREG_TO_REG`: a copy into a part of a register, which then counts as defined.
    pub(super) fn widening_copy(&mut self) -> Result {
        let (whole, from) = (self.reg(0)?, self.reg(2)?);
        let to = self.named_part(whole, 3)?;
        if to == from || self.func[self.id].defs().all(RegOperand::is_dead) {
            let mut inst = self.func.inst_mut(self.id);
            inst.remove(3);
            inst.remove(1);
            inst.opcode = op::KILL;
            return Ok(());
        }
        let last = self.emit(Move { to, from, kill: self.flags(2)? & RegFlags::KILL })?;
        self.func.inst_mut(last).operands.push(RegOperand::implicit_def(whole).into());
        self.erase()
    }

    /// Returns the last instruction that it wrote.
    fn emit(&mut self, copy: Move) -> Result<InstId> {
        let Move { to, from, .. } = copy;
        if to.bits() == 16 || from.bits() == 16 {
            return self.copy_half(copy);
        }
        if !to.is_vector() && to.dwords() <= 2 {
            return self.copy_short_scalar(copy);
        }
        if to.bits() != from.bits() || from == reg::SCC {
            return Err(copy.illegal("their widths differ"));
        }
        match to.bank() {
            Bank::Vgpr | Bank::Agpr if to.dwords() == 1 => {
                self.copy_dword(copy, Tuples::default(), Overlap::None)
            }
            Bank::Vgpr | Bank::Agpr => self.copy_vector_tuple(copy),
            _ if from.is_vector() => Err(copy.illegal("each lane has a value of its own")),
            _ => self.copy_scalar_tuple(copy),
        }
    }

    fn copy_short_scalar(&mut self, copy: Move) -> Result<InstId> {
        let Move { to, from, .. } = copy;
        let by_width = |reg: PhysReg, narrow, wide| if reg.dwords() == 1 { narrow } else { wide };
        let mut at = self.at();
        let draft = if from.is_vector() {
            if !matches!(to, reg::VCC | reg::VCC_LO)
                || from.bank() != Bank::Vgpr
                || from.dwords() > 1
            {
                return Err(copy.illegal("each lane has a value of its own"));
            }
            at.build(op::V_CMP_NE_U32_e32).imm(0).arg(copy.source())
        } else if from == reg::SCC {
            at.build(by_width(to, op::S_CSELECT_B32, op::S_CSELECT_B64)).def(to).imm(1).imm(0)
        } else if to == reg::SCC && from.dwords() <= 2 {
            at.build(by_width(from, op::S_CMP_LG_U32, op::S_CMP_LG_U64)).arg(copy.source()).imm(0)
        } else if to.bits() == from.bits() {
            at.build(by_width(to, op::S_MOV_B32, op::S_MOV_B64)).def(to).arg(copy.source())
        } else {
            return Err(copy.illegal("their widths differ"));
        };
        Ok(draft.emit())
    }

    fn copy_dword(&mut self, copy: Move, tuples: Tuples, overlap: Overlap) -> Result<InstId> {
        let Some(opcode) = self.direct_move(copy) else {
            let relay = self.relay.get_or_insert_with(|| Relay::new(self.cx, self.func, self.id));
            return relay.copy(self.cx, self.func, self.id, copy, tuples, overlap);
        };
        Ok(self.move_part(opcode, copy, tuples))
    }

    /// None where a value reaches an AGPR only by way of a VGPR.
    fn direct_move(&self, Move { to, from, .. }: Move) -> Option<Opcode> {
        match (to.bank(), from.bank()) {
            (Bank::Vgpr, Bank::Agpr) => Some(op::V_ACCVGPR_READ_B32_e64),
            (Bank::Vgpr, _) | (_, Bank::Vgpr) => Some(move_into(to)),
            _ if !self.cx.target.has_gfx90a_insts() => None,
            (_, Bank::Agpr) => Some(op::V_ACCVGPR_MOV_B32),
            _ => Some(move_into(to)),
        }
    }

    fn move_part(&mut self, opcode: Opcode, copy: Move, Tuples { def, used }: Tuples) -> InstId {
        let source = if used.is_some() { copy.from.into() } else { copy.source() };
        self.at().build(opcode).def(copy.to).arg(source).args(def).args(used).emit()
    }

    fn copy_scalar_tuple(&mut self, copy: Move) -> Result<InstId> {
        self.by_parts(copy, 2, |this, part, Tuples { def, used }| {
            let opcode = if part.to.dwords() == 2 { op::S_MOV_B64 } else { op::S_MOV_B32 };
            Ok(this.at().build(opcode).def(part.to).arg(part.from).args(used).args(def).emit())
        })
    }

    fn copy_vector_tuple(&mut self, copy: Move) -> Result<InstId> {
        let (target, Move { to, from, .. }) = (self.cx.target, copy);
        let is_aligned = |reg: PhysReg| reg.bank() == Bank::Vgpr && reg.index().is_multiple_of(2);
        let has_pairs = to.dwords().is_multiple_of(2)
            && is_aligned(to)
            && (is_aligned(from) || !from.is_vector());
        if has_pairs && target.has_mov_b64() {
            self.by_parts(copy, 2, |this, part, tuples| {
                let tuples = if part.to == to { Tuples::default() } else { tuples };
                Ok(this.move_part(op::V_MOV_B64_e32, part, tuples))
            })
        } else if has_pairs && target.has_gfx90a_insts() {
            self.by_parts(copy, 2, |this, part, Tuples { def, used }| {
                let def = def.filter(|_| part.to != to);
                Ok(packed_move(&mut this.at(), part.to, part.from.into())
                    .args(used)
                    .args(def)
                    .emit())
            })
        } else {
            let overlap = if to.overlaps(from) { Overlap::Some } else { Overlap::None };
            self.by_parts(copy, 1, |this, part, tuples| this.copy_dword(part, tuples, overlap))
        }
    }

    /// Copies a tuple `step` dwords at a time, from the end that overwrites nothing still needed.
    fn by_parts(
        &mut self,
        Move { to, from, kill }: Move,
        step: u32,
        mut write: impl FnMut(&mut Self, Move, Tuples) -> Result<InstId>,
    ) -> Result<InstId> {
        let (count, mut last) = (to.dwords().div_ceil(step), self.id);
        let is_ascending = number(to) <= number(from);
        for turn in 0..count {
            let first = step * if is_ascending { turn } else { count - 1 - turn };
            let sub = SubReg::from_channels(first, step.min(to.dwords() - first));
            let sub = sub.filter(|_| count > 1).unwrap_or(SubReg::NONE);
            let is_spent = turn + 1 == count && !to.overlaps(from);
            let kill = if is_spent { kill } else { RegFlags::empty() };
            let tuples = Tuples {
                def: (turn == 0).then(|| RegOperand::implicit_def(to)),
                used: Some(RegOperand::implicit_use(from).with(kill)),
            };
            let piece = Move { to: self.part(to, sub)?, from: self.part(from, sub)?, kill };
            last = write(self, piece, tuples)?;
        }
        Ok(last)
    }

    /// Beside a 16-bit register, a 32-bit one stands for its low half.
    fn copy_half(&mut self, copy: Move) -> Result<InstId> {
        let half = |reg: PhysReg| match reg.bits() {
            16 => Ok(reg),
            32 if reg != reg::SCC => self.part(reg, sub::LO16),
            _ => Err(copy.illegal("their widths differ")),
        };
        let (target, to, from) = (self.cx.target, half(copy.to)?, half(copy.from)?);
        if to == from {
            return Ok(self.at().build(op::BUNDLE).emit());
        }
        let holder = |half: PhysReg| half.dword_parts().next().unwrap_or(half);
        let wide = Move { to: holder(to), from: holder(from), kill: copy.kill };
        let has_agpr = to.bank() == Bank::Agpr || from.bank() == Bank::Agpr;
        if !to.is_vector() && from.is_vector() {
            return Err(copy.illegal("each lane has a value of its own"));
        }
        if target.uses_real_true16() && to.is_vector() && !has_agpr {
            // llc copies the low half.
            if !from.is_vector() && from.is_high_half() && !self.cx.options.as_llc {
                return Err(copy.illegal("a scalar's high half must be shifted down first"));
            }
            let source = if from.is_vector() { from } else { wide.from };
            let is_near = |reg| target.class(class::VGPR_16_Lo128).contains(reg);
            let mut at = self.at();
            let draft = match is_near(to) && (is_near(from) || !from.is_vector()) {
                true => at.build(op::V_MOV_B16_t16_e32).def(to).arg(source),
                false => at.build(op::V_MOV_B16_t16_e64).def(to).imm(0).arg(source).imm(0),
            };
            return Ok(draft.emit());
        }
        if has_agpr || !to.is_vector() || !(from.is_vector() || target.has(feature::SDWA_SCALAR)) {
            if to.is_high_half() || from.is_high_half() {
                return Err(copy.illegal("no instruction reaches the high half there"));
            }
            return self.emit(wide);
        }
        const WORD_0: i64 = 4;
        const UNUSED_PRESERVE: i64 = 2;
        let word = |half: PhysReg| WORD_0 + i64::from(half.is_high_half());
        let fields = [0, word(to), UNUSED_PRESERVE, word(from)].map(Operand::Imm);
        let rest = RegOperand::implicit_use(wide.to).with(RegFlags::UNDEF);
        let mut at = self.at();
        let draft = at.build(op::V_MOV_B32_sdwa).def(wide.to).imm(0).arg(wide.from);
        let id = draft.args(fields).arg(rest).emit();
        let last = self.func[id].operands.len() - 1;
        self.func.inst_mut(id).tie(0, last);
        Ok(id)
    }
}

/// Whether the tuples that are being copied share registers.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Overlap {
    None,
    Some,
}

/// The number by which llc orders the parts of a copy, even between banks. It has none for the
/// registers whose encoding depends on the processor.
fn number(tuple: PhysReg) -> u32 {
    match tuple {
        reg::VCC => 106,
        reg::EXEC => 126,
        reg::SRC_FLAT_SCRATCH_BASE => 230,
        _ if matches!(tuple.bank(), Bank::Special | Bank::Ttmp) => 0,
        _ => tuple.index(),
    }
}
