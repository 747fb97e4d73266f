//! DPP, and the permutations within rows that share its rules for lanes that are off.

use super::Step;
use super::bits::Bits;
use crate::mir::Operand;
use crate::semantics::{Meaning, Relation, Ty, Value};
use crate::target::OpName;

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
    /// `src0` as DPP moves it, if the instruction has that form.
    pub fn dpp_source(self) -> Meaning<Option<Moved<'d>>> {
        let source = || self.value(self.required(OpName::Src0)?, Ty::U64);
        if self.named(OpName::Dpp8).is_some() {
            // The field holds 0xea, or else 1, to fetch from lanes that are off.
            let fetches_inactive = matches!(self.field(OpName::Fi), 1 | 0xea);
            let bounds = Bounds { fetches_inactive, reads_zero: true };
            return Ok(Some(self.dpp8(source()?, self.field(OpName::Dpp8), bounds)));
        }
        if self.named(OpName::DppCtrl).is_none() {
            return Ok(None);
        }
        self.refuse(&[OpName::Fi])?;
        let names = [OpName::DppCtrl, OpName::RowMask, OpName::BankMask, OpName::BoundCtrl];
        self.dpp(source()?, names.map(|name| self.field(name))).map(Some)
    }

    pub fn dpp8(self, value: Value<'d>, selectors: i64, bounds: Bounds) -> Moved<'d> {
        let lane = self.per_lane(|lane| lane & !7 | (selectors >> (3 * (lane % 8))) as u32 & 7);
        self.fetch(value, lane, bounds)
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

    fn fetch(self, value: Value<'d>, lane: Value<'d>, bounds: Bounds) -> Moved<'d> {
        let mut is_valid = lane.is(Relation::LT, self.target.wave_size());
        if !bounds.fetches_inactive {
            is_valid = is_valid & self.gather(self.lane_bit(self.exec()), lane & 63);
        }
        let gather = if bounds.fetches_inactive { Self::gather } else { Self::gather_if_on };
        let moved = is_valid.select(gather(self, value, lane & 63), 0);
        (moved, if bounds.reads_zero { is_valid.like(1) } else { is_valid })
    }
}

const NO_LANE: u32 = u32::MAX;

const ROW_BROADCAST_15: u32 = 0x142;

const ROW_BROADCAST_31: u32 = 0x143;

/// The lane from which `lane` reads, or [`NO_LANE`]. None if there is no such control.
pub fn dpp_lane(control: u32, lane: u32) -> Option<u32> {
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
