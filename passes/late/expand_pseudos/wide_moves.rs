//! Moves of 64 bits, which most processors make a dword at a time.

use std::ops::RangeInclusive;

use super::{Pseudo, Result, move_into};
use crate::analysis::legality::select;
use crate::edit::builder::{Builder, Draft};
use crate::mir::Operand;
use crate::target::constants::Format;
use crate::target::{Bank, LlcFault, OpName, Opcode, PhysReg, feature, op};

/// `row_newbcast` or `row_share`: all that DPP can do with 64 bits.
const ROW_BROADCASTS: RangeInclusive<i64> = 0x150..=0x15f;

impl Pseudo<'_, '_> {
    pub(super) fn scalar_move(&mut self) -> Result {
        if self.fits_one_move(self.imm(1)?) {
            return self.rename(op::S_MOV_B64);
        }
        self.move_halves(op::S_MOV_B32)
    }

    pub(super) fn vector_move(&mut self) -> Result {
        let (target, to, from) = (self.cx.target, self.reg(0)?, self.operand(1)?);
        if to.bank() == Bank::Agpr {
            return self.move_halves(move_into(to));
        }
        if target.has_mov_b64() && from.imm().is_none_or(|value| self.fits_one_move(value)) {
            return self.rename(op::V_MOV_B64_e32);
        }
        let packed = match from {
            _ if !target.has_gfx90a_insts() => None,
            Operand::Imm(value) => {
                let [low, high] = words(value);
                (low == high && target.is_inline(low, Format::Word)).then_some(Operand::Imm(low))
            }
            _ => from.phys().filter(|reg| reg.bank() != Bank::Agpr).map(Operand::from),
        };
        let Some(source) = packed else { return self.move_halves(move_into(to)) };
        packed_move(&mut self.at(), to, source).emit();
        self.erase()
    }

    pub(super) fn dpp_move(&mut self) -> Result {
        let (target, inst) = (self.cx.target, &self.func[self.id]);
        let desc = self.cx.desc(inst);
        let control = inst.named(desc, OpName::DppCtrl).and_then(Operand::imm);
        if target.has_mov_b64()
            && target.has(feature::DPP_64BIT)
            && control.is_some_and(|control| ROW_BROADCASTS.contains(&control))
        {
            return self.rename(op::V_MOV_B64_dpp);
        }
        let fields = (3..desc.num_operands()).map(|index| self.operand(index));
        let fields = fields.collect::<Result<Vec<_>>>()?;
        let unsigned = |half: Operand| half.imm().map_or(half, |it| Operand::Imm(it & 0xffff_ffff));
        let (to, old, from) = (self.halves(self.reg(0)?)?, self.halves_of(1)?, self.halves_of(2)?);
        for half in self.order(to, from) {
            let sources = [old[half], from[half]].map(unsigned);
            let fields = fields.iter().copied();
            self.at().build(op::V_MOV_B32_dpp).def(to[half]).args(sources).args(fields).emit();
        }
        self.erase()
    }

    fn fits_one_move(&self, value: i64) -> bool {
        u32::try_from(value).is_ok()
            || self.cx.target.is_inline(value, Format::Int64)
            || self.cx.target.has(feature::_64_BIT_LITERALS)
    }

    fn move_halves(&mut self, opcode: Opcode) -> Result {
        let pair = self.reg(0)?;
        let (to, from) = (self.halves(pair)?, self.halves_of(1)?);
        for half in self.order(to, from) {
            self.at().build(opcode).def(to[half]).arg(from[half]).implicit_def(pair).emit();
        }
        self.erase()
    }

    fn halves_of(&self, index: usize) -> Result<[Operand; 2]> {
        match self.operand(index)? {
            Operand::Imm(value) => Ok(words(value).map(Operand::Imm)),
            _ => Ok(self.halves(self.reg(index)?)?.map(Operand::from)),
        }
    }

    /// The low half goes first, unless it would land on the source's high one.
    fn order(&mut self, to: [PhysReg; 2], from: [Operand; 2]) -> [usize; 2] {
        let span = Some(self.func[self.id].span);
        let is_reversed = from[1].phys() == Some(to[0])
            && !self.cx.repeats(LlcFault::OverlappingHalves, self.func, span);
        if is_reversed { [1, 0] } else { [0, 1] }
    }
}

/// Moves a pair of registers, or a constant into both halves.
pub(super) fn packed_move<'b, 'f>(
    at: &'b mut Builder<'f>,
    to: PhysReg,
    from: Operand,
) -> Draft<'b, 'f> {
    let high = if from.imm().is_some() { select::HIGH_READS_HIGH } else { select::BOTH };
    let sources = [Operand::Imm(select::HIGH_READS_HIGH), from, Operand::Imm(high), from];
    at.build(op::V_PK_MOV_B32).def(to).args(sources).args([Operand::Imm(0); 5])
}

/// The low and the high dword, sign-extended.
fn words(value: i64) -> [i64; 2] {
    [(value as i32).into(), value >> 32]
}
