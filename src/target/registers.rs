//! Physical registers and their units. `layout::register` says how an id is made.

use std::ops::Range;

use bytemuck::{Pod, Zeroable};

use super::layout::Register;
use super::layout::register::{self, AGPRS, SGPRS, SPECIALS, TTMPS, VGPRS};
use super::unknown::{Registry, numbered_run};
use super::{Release, SubReg, data};

/// A register, a tuple of them or a 16-bit half. The order is by bank, then first register, then
/// width.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Pod, Zeroable)]
#[repr(transparent)]
pub struct PhysReg(pub(super) u16);

/// Each one's name and units. Their ids follow those of the last slot.
static UNKNOWN: Registry<(String, Range<u32>)> = Registry::new();
const FIRST_UNKNOWN: u16 = (VGPRS.end << register::WIDTH_BITS) as u16;

data::constants! {
    /// Every register outside the numbered banks: `EXEC`, `VCC_LO`, `SP_REG`.
    reg: PhysReg
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Bank {
    /// The registers that have a name of their own, and `$noreg`.
    Special,
    Ttmp,
    Sgpr,
    Agpr,
    Vgpr,
}

impl Bank {
    const fn slots(self) -> Range<u32> {
        match self {
            Self::Special => 0..SPECIALS.end,
            Self::Ttmp => TTMPS,
            Self::Sgpr => SGPRS,
            Self::Agpr => AGPRS,
            Self::Vgpr => VGPRS,
        }
    }

    /// The indices of all its registers' units.
    pub fn unit_range(self) -> Range<usize> {
        2 * self.slots().start as usize..2 * self.slots().end as usize
    }
}

/// A 16-bit half of a register. Two registers overlap when they share one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct RegUnit(u16);

impl RegUnit {
    pub const COUNT: usize = register::UNITS;

    pub fn index(self) -> usize {
        self.0.into()
    }
}

impl PhysReg {
    /// `$noreg`.
    pub const NONE: Self = Self(0);

    /// [`Self::NONE`] for an index past the bank, as is `vgpr`.
    pub const fn sgpr(index: u32) -> Self {
        Self::dword(Bank::Sgpr, index)
    }

    pub const fn vgpr(index: u32) -> Self {
        Self::dword(Bank::Vgpr, index)
    }

    pub const fn ttmp(index: u32) -> Self {
        Self::dword(Bank::Ttmp, index)
    }

    const fn dword(bank: Bank, index: u32) -> Self {
        let slots = bank.slots();
        if index < slots.end - slots.start {
            Self(((slots.start + index) << register::WIDTH_BITS) as u16)
        } else {
            Self::NONE
        }
    }

    /// The register of `dwords` from index `first` on, if any release has it.
    pub fn tuple(bank: Bank, first: u32, dwords: u32) -> Option<Self> {
        let slots = bank.slots();
        (first < slots.end - slots.start)
            .then(|| Self::from_units(2 * (slots.start + first), dwords.checked_mul(2)?))?
    }

    fn from_units(first: u32, count: u32) -> Option<Self> {
        register::id(first, count)
            .filter(|&id| data::REGISTER_SUMMARIES[usize::from(id)] != 0)
            .map(Self)
    }

    /// A register that no known release has. One that is named like a tuple covers the registers
    /// that it lists; all others share one slot, and so overlap each other and nothing else.
    pub fn new_unknown(name: &str) -> Option<Self> {
        let banks = [("sgpr", SGPRS), ("vgpr", VGPRS), ("agpr", AGPRS), ("ttmp", TTMPS)];
        let listed = banks.into_iter().find_map(|(prefix, slots)| {
            let run = numbered_run(name, prefix).filter(|run| run.len() <= 32)?;
            Some(slots.start + run.start..slots.start + run.end).filter(|run| run.end <= slots.end)
        });
        let slots = listed.unwrap_or(SPECIALS.end - 1..SPECIALS.end);
        let index = UNKNOWN.add((name.into(), 2 * slots.start..2 * slots.end))?;
        Some(Self(FIRST_UNKNOWN + index))
    }

    #[inline(always)]
    pub fn is_unknown(self) -> bool {
        self.0 >= FIRST_UNKNOWN
    }

    #[inline(always)]
    pub(super) fn unknown(self) -> Option<&'static (String, Range<u32>)> {
        self.is_unknown().then(|| UNKNOWN.get(self.0 - FIRST_UNKNOWN))
    }

    #[inline]
    fn summary(self) -> u8 {
        data::REGISTER_SUMMARIES.get(usize::from(self.0)).copied().unwrap_or(0)
    }

    #[inline]
    fn slot(self) -> u32 {
        match self.unknown() {
            None => u32::from(self.0) >> register::WIDTH_BITS,
            Some((_, units)) => units.start / 2,
        }
    }

    #[inline]
    pub fn bank(self) -> Bank {
        match self.slot() {
            slot if slot >= VGPRS.start => Bank::Vgpr,
            slot if slot >= AGPRS.start => Bank::Agpr,
            slot if slot >= SGPRS.start => Bank::Sgpr,
            slot if slot >= TTMPS.start => Bank::Ttmp,
            _ => Bank::Special,
        }
    }

    /// Whether it is in the VGPRs or the AGPRs.
    #[inline]
    pub fn is_vector(self) -> bool {
        matches!(self.bank(), Bank::Vgpr | Bank::Agpr)
    }

    /// Whether it is in the SGPRs, the VGPRs or the AGPRs.
    #[inline]
    pub fn is_general(self) -> bool {
        self.is_vector() || self.bank() == Bank::Sgpr
    }

    /// The number of its first register within its bank.
    #[inline]
    pub fn index(self) -> u32 {
        self.slot() - self.bank().slots().start
    }

    /// 32 for the likes of `$scc`, and 0 for `$noreg`.
    #[inline]
    pub fn bits(self) -> u32 {
        16 * self.unit_range().len() as u32
    }

    /// The 32-bit registers that it touches: one for a half.
    #[inline]
    pub fn dwords(self) -> u32 {
        self.bits().div_ceil(32)
    }

    pub fn is_high_half(self) -> bool {
        self.unit_range().start % 2 == 1
    }

    /// Whether it always reads the same, so that it is never undefined.
    pub fn is_constant(self) -> bool {
        self.summary() & register::CONSTANT != 0
    }

    /// The indices of its units, which are consecutive.
    #[inline]
    pub fn unit_range(self) -> Range<usize> {
        let units = self.unknown().map_or(register::units(self.0), |(_, units)| units.clone());
        units.start as usize..units.end as usize
    }

    /// Where it lies in a set with a bit for each unit: a word, and its bits in that and the next.
    #[inline(always)]
    pub fn unit_words(self) -> (usize, [u64; 2]) {
        const IDS: usize = (u64::BITS as usize / 2) << register::WIDTH_BITS;
        static BITS: [[u64; 2]; IDS] = {
            let (mut bits, mut id) = ([[0; 2]; IDS], 0);
            while id < IDS {
                // The same place in the second word is not `$noreg`.
                bits[id] = unit_words(register::units((IDS + id) as u16)).1;
                id += 1;
            }
            bits
        };
        match usize::from(self.0) {
            id if (1..FIRST_UNKNOWN).contains(&self.0) => (id / IDS, BITS[id % IDS]),
            _ => {
                std::hint::cold_path();
                unit_words(self.unknown().map_or(0..0, |(_, units)| units.clone()))
            }
        }
    }

    #[inline]
    pub fn units(self) -> impl ExactSizeIterator<Item = RegUnit> + DoubleEndedIterator + Clone {
        self.unit_range().map(|unit| RegUnit(unit as u16))
    }

    /// Each unit, with the lanes that stand for it in a lane mask on this register.
    pub fn unit_lanes(self, release: Release) -> impl Iterator<Item = (RegUnit, u64)> {
        self.units().zip(0..).map(move |(unit, half)| {
            let sub = SubReg::from_halves(half, 1).filter(|&sub| self.sub(sub).is_some());
            (unit, sub.unwrap_or(SubReg::NONE).lane_mask(release))
        })
    }

    #[inline]
    pub fn overlaps(self, other: Self) -> bool {
        let (ours, theirs) = (self.unit_range(), other.unit_range());
        ours.start < theirs.end && theirs.start < ours.end
    }

    /// Whether `other` is this register or a part of it.
    #[inline]
    pub fn contains(self, other: Self) -> bool {
        let (ours, theirs) = (self.unit_range(), other.unit_range());
        ours.start <= theirs.start && theirs.end <= ours.end && other != Self::NONE
    }

    /// The register itself for [`SubReg::NONE`]. As in LLVM, no other index covers the whole:
    /// `$vgpr0` has no `sub0`.
    pub fn sub(self, sub: SubReg) -> Option<Self> {
        if sub.is_none() {
            return Some(self);
        }
        let part =
            Self::from_units(self.unit_range().start as u32 + sub.first_half(), sub.halves())?;
        (part != self && self.contains(part)).then_some(part)
    }

    /// Its 32-bit registers, lowest first; for a half, the register that holds it.
    pub fn dword_parts(self) -> impl DoubleEndedIterator<Item = Self> + Clone {
        (self.slot()..self.slot() + self.dwords()).filter_map(|slot| Self::from_units(2 * slot, 2))
    }

    /// Every register within it but itself.
    pub fn sub_registers(self) -> impl Iterator<Item = Self> {
        Self::starting_in(self.slot()..self.slot() + self.dwords())
            .filter(move |&part| part != self && self.contains(part))
    }

    fn starting_in(slots: Range<u32>) -> impl Iterator<Item = Self> {
        let ids = slots.start << register::WIDTH_BITS..slots.end << register::WIDTH_BITS;
        ids.filter(|&id| data::REGISTER_SUMMARIES[id as usize] != 0).map(|id| Self(id as u16))
    }

    pub(super) fn record(self, release: Release) -> &'static Register {
        let records = &data::REGISTERS[release.row()];
        records.get(usize::from(self.0)).unwrap_or(&records[0])
    }
}

#[inline(always)]
const fn unit_words(units: Range<u32>) -> (usize, [u64; 2]) {
    let bits = ((1_u128 << (units.end - units.start)) - 1) << (units.start % u64::BITS);
    ((units.start / u64::BITS) as usize, [bits as u64, (bits >> u64::BITS) as u64])
}

impl Release {
    #[inline]
    pub(crate) fn has_register(self, reg: PhysReg) -> bool {
        self.is_in(reg.summary())
    }

    /// LLVM's own number for `reg`, by which it sorts live-ins.
    pub(crate) fn register_number(self, reg: PhysReg) -> u32 {
        reg.record(self).number.into()
    }
}
