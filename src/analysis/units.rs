//! Sets of registers, kept by unit so that overlapping registers need no special care.

use std::ops::BitOrAssign;

use bitvec::array::BitArray;

use super::effects::CallMask;
use crate::mir::LiveIn;
use crate::target::{Bank, PhysReg, RegUnit, Release, reg};

const WORD: usize = u64::BITS as usize;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct RegUnits(BitArray<[u64; RegUnit::COUNT / WORD]>);

impl RegUnits {
    pub fn of(regs: &[PhysReg]) -> Self {
        let mut units = Self::default();
        regs.iter().for_each(|&reg| units.add(reg));
        units
    }

    /// The inverse of [`Self::words`].
    pub fn from_words(words: &[u64]) -> Option<Self> {
        words.try_into().ok().map(|words| Self(BitArray::new(words)))
    }

    pub fn words(&self) -> &[u64] {
        self.0.as_raw_slice()
    }

    #[inline(always)]
    pub fn add(&mut self, reg: PhysReg) {
        let (word, [bits, rest]) = reg.unit_words();
        self.0.data[word] |= bits;
        if rest != 0 {
            self.0.data[word + 1] |= rest;
        }
    }

    #[inline(always)]
    pub fn remove(&mut self, reg: PhysReg) {
        let (word, [bits, rest]) = reg.unit_words();
        self.0.data[word] &= !bits;
        if rest != 0 {
            self.0.data[word + 1] &= !rest;
        }
    }

    /// Whether any part of `reg` is in the set.
    #[inline(always)]
    pub fn overlaps(&self, reg: PhysReg) -> bool {
        let (word, [bits, rest]) = reg.unit_words();
        self.0.data[word] & bits != 0 || rest != 0 && self.0.data[word + 1] & rest != 0
    }

    /// Whether all of `reg` is in the set.
    #[inline]
    pub fn contains(&self, reg: PhysReg) -> bool {
        let (word, [bits, rest]) = reg.unit_words();
        self.0.data[word] & bits == bits && (rest == 0 || self.0.data[word + 1] & rest == rest)
    }

    /// The 32-bit registers that it touches, of those that may be allocated.
    pub fn registers(&self) -> impl Iterator<Item = PhysReg> {
        let of_bank = |bank| (0..).map_while(move |index| PhysReg::tuple(bank, index, 1));
        let numbered = [Bank::Sgpr, Bank::Agpr, Bank::Vgpr].into_iter().flat_map(of_bank);
        [reg::SCC, reg::VCC_LO, reg::VCC_HI]
            .into_iter()
            .chain(numbered)
            .filter(|&reg| self.overlaps(reg))
    }

    /// Adds the parts of a live-in that its lane mask names.
    #[inline]
    pub fn add_lanes(&mut self, release: Release, LiveIn { reg, lanes }: LiveIn) {
        if lanes == LiveIn::ALL_LANES {
            return self.add(reg);
        }
        let named = reg.unit_lanes(release).filter(|(_, own)| own & lanes != 0);
        named.for_each(|(unit, _)| self.0.set(unit.index(), true));
    }

    /// Adds the registers of `bank` from number `first` on.
    pub fn add_from(&mut self, bank: Bank, first: u32) {
        let units = bank.unit_range();
        let start = units.start.saturating_add(2 * first as usize).min(units.end);
        self.0[start..units.end].fill(true);
    }

    pub fn add_clobbered(&mut self, mask: CallMask) {
        self.combine(&Self::preserved(mask), |ours, preserved| ours | !preserved);
    }

    pub fn remove_clobbered(&mut self, mask: CallMask) {
        self.combine(&Self::preserved(mask), |ours, preserved| ours & preserved);
    }

    /// Word by word, which is faster than bitvec's operators.
    fn combine(&mut self, other: &Self, word: impl Fn(u64, u64) -> u64) {
        self.0
            .data
            .iter_mut()
            .zip(other.words())
            .for_each(|(ours, &theirs)| *ours = word(*ours, theirs));
    }

    fn preserved(mask: CallMask) -> Self {
        match mask {
            CallMask::Named(mask, release) => Self(BitArray::new(*mask.preserved_units(release))),
            CallMask::Listed(regs) => {
                // A list preserves exactly what it names, and a unit goes by the smallest register
                // that holds it.
                let mut units = Self::default();
                regs.iter()
                    .filter(|reg| reg.sub_registers().next().is_none())
                    .for_each(|&reg| units.add(reg));
                units
            }
        }
    }
}

impl BitOrAssign<&Self> for RegUnits {
    fn bitor_assign(&mut self, other: &Self) {
        self.combine(other, |ours, theirs| ours | theirs);
    }
}
