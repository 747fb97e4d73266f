//! Operations between lanes: reads and writes of one, permutations and reductions.

use super::Step;
use super::alu::modifier;
use super::bits::Bits;
use super::dpp::{Bounds, dpp_lane};
use crate::mir::Operand;
use crate::semantics::{Lane, Lanes, Meaning, Op, Ty, Value};
use crate::target::{Generation, OpName, OperandType};

impl<'d> Step<'d> {
    pub fn lane(self, lane: Lane) -> Meaning {
        let is_source = |&(index, _): &(usize, &Operand)| {
            self.desc.operand(index).is_none_or(|slot| slot.ty() != OperandType::InputMods)
        };
        let all = self.inst.operands.iter().enumerate().skip(self.inst.leading_defs());
        let sources = all.filter(is_source).map(|(_, operand)| operand);
        let sources: Vec<_> = sources
            .filter(|operand| !operand.is_implicit() && !matches!(operand, Operand::Intrinsic(_)))
            .collect();
        self.lane_with(lane, &sources)
    }

    pub fn lane_with(self, lane: Lane, sources: &[&Operand]) -> Meaning {
        let source = |index| Ok::<_, &str>(*sources.get(index).ok_or("it lacks an operand")?);
        let bits = |index| self.bits(source(index)?);
        let word = |index| self.value(source(index)?, Ty::U32);
        let (to, wave) = (self.operand(0)?, self.target.wave_size());
        let own = || self.per_lane(|lane| lane);
        let from = |bits: Bits<'d>, lane| bits.map(|dword| self.gather(dword, lane));
        // An intrinsic's operand that is going to be scalar is read from the first active lane.
        let first =
            |dword| self.gather_if_on(dword, self.exec().unary(Op::TrailingZeros) & (wave - 1));
        let result = match lane {
            Lane::Read => from(bits(0)?, first(word(1)?) & (wave - 1)),
            Lane::ReadFirst => bits(0)?.map(first),
            Lane::Write => {
                let chosen = self.constant(1, Ty::U64) << (first(word(1)?) & (wave - 1));
                self.set_in(to, &bits(2)?, self.lanes(Lanes::All))?;
                return self.set_in(to, &bits(0)?.map(first), chosen);
            }
            Lane::SetInactive => {
                let saved = sources.get(2).filter(|_| self.semantics.has_wwm_regions());
                let active = saved.map_or(Ok(self.exec()), |saved| self.mask(saved))?;
                self.set_in(to, &bits(1)?, self.lanes(Lanes::All))?;
                return self.set_in(to, &bits(0)?, active);
            }
            Lane::CountBelow(half) => {
                let below =
                    self.per_lane(|lane| (((1_u64 << lane) - 1) >> (32 * half as u32)) as u32);
                ((word(0)? & below).unary(Op::CountOnes) + word(1)?).into()
            }
            Lane::PermuteRow { crosses } => {
                let flag = |name| self.field(name) & modifier::OP_SEL != 0;
                let bounds = Bounds {
                    fetches_inactive: flag(OpName::Src0Modifiers),
                    reads_zero: flag(OpName::Src1Modifiers),
                };
                let selectors = &sources
                    [1..sources.len().min(2 + usize::from(self.named(OpName::Src2).is_some()))];
                self.permute_row(crosses, source(0)?, selectors, bounds, self.old_result()?)?
            }
            Lane::OtherHalf if wave == 32 => return Ok(()),
            Lane::OtherHalf => from(bits(0)?, self.per_lane(|lane| lane ^ 32)),
            Lane::SwapRows(size) => {
                let (first, second, size) = (word(0)?, word(1)?, u32::from(size));
                let (other, is_odd) =
                    (self.per_lane(|lane| lane ^ size), (own() & size).is_nonzero());
                self.set(self.operand(1)?, is_odd.select(second, self.gather(first, other)))?;
                is_odd.select(self.gather(second, other), first).into()
            }
            Lane::Swap => {
                self.set(self.operand(1)?, bits(1)?)?;
                bits(0)?
            }
            Lane::Gather | Lane::Scatter => {
                let is_halved =
                    matches!(self.target.generation(), Generation::Gfx10 | Generation::Gfx11);
                let reach = if is_halved { 32 } else { wave };
                let named = ((word(0)? + self.field(OpName::Offset)) >> 2) & (reach - 1);
                let other = if reach < wave { named | (own() & 32) } else { named };
                if lane == Lane::Gather {
                    self.gather_active(word(1)?, other).into()
                } else {
                    self.wrap(self.domain.scatter(word(1)?.id, other.id, self.exec().id), Ty::U32)
                        .into()
                }
            }
            Lane::Swizzle => {
                let pattern = self.immediate(source(1)?)? as u32 & 0xffff;
                swizzled(pattern, 0).ok_or("its pattern is not modelled")?;
                let other = self.per_lane(|lane| swizzled(pattern, lane).unwrap_or(lane));
                self.gather_active(word(0)?, other).into()
            }
            Lane::Reduce(op, ty) => self.reduce(op, self.value(source(0)?, ty)?).into(),
        };
        self.set(to, result)
    }

    pub fn gather(self, value: Value<'d>, lane: Value<'d>) -> Value<'d> {
        self.wrap(self.domain.gather(value.id, lane.id), value.ty)
    }

    /// What comes from a lane that is off must not be used.
    pub fn gather_if_on(self, value: Value<'d>, lane: Value<'d>) -> Value<'d> {
        self.wrap(self.domain.gather_among(value.id, lane.id, self.exec().id), value.ty)
    }

    /// Zero from a lane that is off.
    fn gather_active(self, value: Value<'d>, lane: Value<'d>) -> Value<'d> {
        self.gather(self.lane_bit(self.exec()), lane).select(self.gather_if_on(value, lane), 0)
    }

    pub fn reduce(self, op: Op, value: Value<'d>) -> Value<'d> {
        let (least, most) = value.ty.range();
        let identity = match op {
            Op::And | Op::Min => most as u64,
            Op::Max => least as u64,
            _ => 0,
        };
        let padded = self.lane_bit(self.exec()).select(value, identity);
        let of_lane = |lane| self.gather(padded, self.constant(lane, Ty::U32));
        (1..self.target.wave_size().into())
            .fold(of_lane(0), |all, lane| all.binary(op, of_lane(lane)))
    }
}

/// The lane from which `DS_SWIZZLE` reads. None for the FFT patterns.
fn swizzled(pattern: u32, lane: u32) -> Option<u32> {
    let (low, middle, high) = (pattern & 31, pattern >> 5 & 31, pattern >> 10 & 31);
    match pattern {
        0..0x8000 => Some(lane & 32 | ((lane & low | middle) ^ high)),
        0x8000..0xc000 => dpp_lane(pattern & 0xff, lane),
        0xc000..0xe000 => {
            let rotated = if high & 1 == 0 { lane + middle } else { lane.wrapping_sub(middle) };
            Some(lane & (32 | low) | rotated & !low & 31)
        }
        _ => None,
    }
}
