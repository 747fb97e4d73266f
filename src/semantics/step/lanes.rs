//! Operations between lanes: DPP, permutations, reductions and matrix products.

use super::Step;
use super::alu::{modifier, signed_if};
use super::bits::Bits;
use crate::mir::Operand;
use crate::semantics::{
    Half, Id, Kind, Lane, Lanes, Matrix, MatrixFamily, Meaning, Op, Relation, Ty, Value,
};
use crate::target::{Generation, OpName, OperandType};

/// What a lane gets from one that is off, or that is not there.
#[derive(Clone, Copy)]
pub struct Bounds {
    pub fetches_inactive: bool,
    /// It gets zero. Otherwise it keeps its old result.
    pub reads_zero: bool,
}

/// A moved value, and whether each lane is to write its result.
type Moved<'d> = (Value<'d>, Value<'d>);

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
        let result = match lane {
            Lane::Read => from(bits(0)?, word(1)? & (wave - 1)),
            Lane::ReadFirst => from(bits(0)?, self.exec().unary(Op::TrailingZeros) & (wave - 1)),
            Lane::Write => {
                let chosen = self.constant(1, Ty::U64) << (word(1)? & (wave - 1));
                self.set_in(to, &bits(2)?, self.lanes(Lanes::All))?;
                return self.set_in(to, &bits(0)?, chosen);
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

    fn gather(self, value: Value<'d>, lane: Value<'d>) -> Value<'d> {
        self.wrap(self.domain.gather(value.id, lane.id), value.ty)
    }

    /// Zero from a lane that is off.
    fn gather_active(self, value: Value<'d>, lane: Value<'d>) -> Value<'d> {
        self.gather(self.lane_bit(self.exec()), lane).select(self.gather(value, lane), 0)
    }

    fn fetch(self, value: Value<'d>, lane: Value<'d>, bounds: Bounds) -> Moved<'d> {
        let mut is_valid = lane.is(Relation::LT, self.target.wave_size());
        if !bounds.fetches_inactive {
            is_valid = is_valid & self.gather(self.lane_bit(self.exec()), lane & 63);
        }
        let moved = is_valid.select(self.gather(value, lane & 63), 0);
        (moved, if bounds.reads_zero { is_valid.like(1) } else { is_valid })
    }

    /// `selectors` are two dwords with four bits for each lane of a row, or each lane's own.
    pub fn permute_row(
        self,
        crosses: bool,
        source: &Operand,
        selectors: &[&Operand],
        bounds: Bounds,
        old: &Operand,
    ) -> Meaning<Bits<'d>> {
        let selector = match *selectors {
            [own] => self.value(own, Ty::U32)?,
            [low, high] => {
                let all = self.value(low, Ty::U32)?.concat(self.value(high, Ty::U32)?);
                (all >> self.per_lane(|lane| 4 * (lane % 16))).cast(Ty::U32)
            }
            _ => return Err("it lacks an operand".into()),
        };
        let row = self.per_lane(|lane| (lane & !15) ^ if crosses { 16 } else { 0 });
        let (moved, enabled) =
            self.fetch(self.bits(source)?.value(), row | (selector & 15), bounds);
        Ok(Bits::from(moved).or_else(enabled, &self.bits(old)?))
    }

    /// `src0` as DPP moves it, if the instruction has that form.
    pub fn dpp_source(self) -> Meaning<Option<Moved<'d>>> {
        let source = || self.value(self.required(OpName::Src0)?, Ty::U64);
        if self.named(OpName::Dpp8).is_some() {
            // The field holds 0xea, or else 1, to fetch from lanes that are off.
            let fetches_inactive = matches!(self.field(OpName::Fi), 1 | 0xea);
            return Ok(Some(self.dpp8(source()?, self.field(OpName::Dpp8), fetches_inactive)));
        }
        if self.named(OpName::DppCtrl).is_none() {
            return Ok(None);
        }
        self.refuse(&[OpName::Fi])?;
        let names = [OpName::DppCtrl, OpName::RowMask, OpName::BankMask, OpName::BoundCtrl];
        self.dpp(source()?, names.map(|name| self.field(name))).map(Some)
    }

    pub fn dpp8(self, value: Value<'d>, selectors: i64, fetches_inactive: bool) -> Moved<'d> {
        let lane = self.per_lane(|lane| lane & !7 | (selectors >> (3 * (lane % 8))) as u32 & 7);
        self.fetch(value, lane, Bounds { fetches_inactive, reads_zero: true })
    }

    pub fn dpp(
        self,
        value: Value<'d>,
        [control, rows, banks, bound]: [i64; 4],
    ) -> Meaning<Moved<'d>> {
        let control = control as u32;
        dpp_lane(control, 0).ok_or("its DPP control is not modelled")?;
        let lane = self.per_lane(|lane| dpp_lane(control, lane).unwrap_or(NO_LANE));
        let bounds = Bounds { fetches_inactive: false, reads_zero: bound != 0 };
        let (mut moved, mut enabled) = self.fetch(value, lane, bounds);
        // AMD's descriptions disagree on what a broadcast gives the rows before the first it
        // reaches.
        if matches!(control, ROW_BROADCAST_15 | ROW_BROADCAST_31) {
            let is_reached = lane.is(Relation::NE, NO_LANE);
            moved = is_reached.select(moved, self.undefined(moved.ty));
            enabled = enabled | !is_reached;
        }
        let unmasked =
            self.per_lane(|lane| (rows >> (lane / 16) & banks >> (lane / 4 % 4)) as u32 & 1);
        Ok((moved, enabled & unmasked))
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

    pub fn matrix(self, mut matrix: Matrix) -> Meaning {
        matrix.saturates = self.field(OpName::Clamp) != 0;
        let names = [OpName::Src0Modifiers, OpName::Src1Modifiers, OpName::Src2Modifiers];
        let [a_bits, b_bits, c_bits] = names.map(|name| self.field(name));
        if !matrix.a.is_float() {
            let is_signed = |bits| matrix.family == MatrixFamily::Mfma || bits & modifier::NEG != 0;
            (matrix.a, matrix.b) =
                (signed_if(is_signed(a_bits), matrix.a), signed_if(is_signed(b_bits), matrix.b));
        } else if (a_bits | b_bits | c_bits) & (modifier::NEG | modifier::ABS) != 0 {
            return Err("its source modifiers are not modelled".into());
        }
        if matches!(matrix.family, MatrixFamily::WmmaGfx11(_)) && c_bits & modifier::OP_SEL != 0 {
            matrix.family = MatrixFamily::WmmaGfx11(Half::High);
        }
        let operands = [
            self.required(OpName::Src0)?,
            self.required(OpName::Src1)?,
            self.required(OpName::Src2)?,
        ];
        let mut controls = [OpName::Cbsz, OpName::Abid, OpName::Blgp].map(|name| self.field(name));
        if self.inst.opcode.name().contains("F8F6F4") {
            let format = |number| {
                [Kind::Fp8, Kind::Bf8].get(number as usize).copied().ok_or("its formats do not fit")
            };
            (matrix.a.kind, matrix.b.kind, controls) =
                (format(controls[0])?, format(controls[2])?, [0; 3]);
        }
        self.multiply_matrices(matrix, operands, controls)
    }

    /// `controls` are MFMA's: how many blocks share one A, whose that is, and how B's lanes move.
    pub fn multiply_matrices(
        self,
        matrix: Matrix,
        [a, b, c]: [&Operand; 3],
        controls: [i64; 3],
    ) -> Meaning {
        let to = self.operand(0)?;
        let len = self.place(to)?.bits;
        let [sharing, chosen, pattern] = controls.map(|control| control as u32 & 15);
        if matrix.result.bits == 64 && controls != [0; 3]
            || sharing > matrix.blocks(len / 32).max(1).ilog2()
        {
            return Err("its broadcast controls are not modelled".into());
        }
        let (mut a, mut b) = (self.bits(a)?, self.bits(b)?);
        if sharing != 0 {
            let (size, shared) = (u32::from(matrix.size), (1 << sharing) - 1);
            let lane = self.per_lane(|lane| (lane & !(shared * size)) | ((chosen & shared) * size));
            a = a.map(|dword| self.gather(dword, lane));
        }
        if pattern != 0 {
            let lane = self.per_lane(|lane| match pattern {
                1 | 2 => lane % 32 + 32 * (pattern - 1),
                3 => (lane + 16) % 64,
                _ => lane % 16 + 16 * (pattern % 4),
            });
            b = b.map(|dword| self.gather(dword, lane));
        }
        let c = if c.as_reg().is_some() {
            self.bits(c)?
        } else {
            let element = self.value(c, matrix.result)?;
            std::iter::repeat_n(element, (len / u32::from(matrix.result.bits)) as usize).collect()
        };
        let [a, b, c] =
            [a, b, c].map(|bits| bits.dwords.iter().map(|it| it.id).collect::<Vec<Id>>());
        if !matrix.fits(self.target.wave_size(), [a.len(), b.len(), c.len()]) {
            return Err("its registers do not fit its shape and the wave's size".into());
        }
        let product = self.domain.matrix(matrix, [&a, &b, &c]);
        let product: Bits = product.into_iter().map(|id| self.wrap(id, Ty::U32)).collect();
        self.set_in(to, &product, self.lanes(Lanes::All))
    }
}

const NO_LANE: u32 = u32::MAX;
const ROW_BROADCAST_15: u32 = 0x142;
const ROW_BROADCAST_31: u32 = 0x143;

/// The lane from which `lane` reads, or [`NO_LANE`]. None if there is no such control.
fn dpp_lane(control: u32, lane: u32) -> Option<u32> {
    let (row, column, by) = (lane & !15, lane % 16, control % 16);
    let within = |first: u32, at: u32, len| if at < len { first + at } else { NO_LANE };
    Some(match control {
        0..=0xff => lane & !3 | control >> (2 * (lane % 4)) & 3,
        0x101..=0x10f => within(row, column + by, 16),
        0x111..=0x11f => within(row, column.wrapping_sub(by), 16),
        0x121..=0x12f => row + column.wrapping_sub(by) % 16,
        0x130 => within(0, lane + 1, 64),
        0x134 => (lane + 1) % 64,
        0x138 => within(0, lane.wrapping_sub(1), 64),
        0x13c => (lane + 63) % 64,
        0x140 => lane ^ 15,
        0x141 => lane ^ 7,
        ROW_BROADCAST_15 => row.wrapping_sub(1),
        ROW_BROADCAST_31 => (lane & 32).wrapping_sub(1),
        0x150..0x160 => row + by,
        0x160..0x170 => lane ^ by,
        _ => return None,
    })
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
