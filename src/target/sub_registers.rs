//! Sub-register indices: `sub0`, `sub2_sub3`, `hi16`.

use std::fmt;

use bytemuck::{Pod, Zeroable};

use super::layout::sub_register::{self, MAX_HALVES, OFFSET_BITS};
use super::layout::{ABSENT, SubRegister};
use super::unknown::{Registry, numbered_run};
use super::{Release, data};

/// A stretch of 16-bit halves within a register.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Pod, Zeroable)]
#[repr(transparent)]
pub struct SubReg(u16);

/// Each one's name, and the id that its offset and size would have if the name tells them.
static UNKNOWN: Registry<(String, u16)> = Registry::new();
const FIRST_UNKNOWN: u16 = sub_register::id(0, MAX_HALVES + 1);

data::constants! {
    /// Every sub-register index: `SUB0`, `SUB0_SUB1`, `LO16`.
    sub: SubReg
}

impl SubReg {
    /// The whole register.
    pub const NONE: Self = Self(0);

    /// The index of `count` dwords from dword `first` on, if there is one.
    pub fn from_channels(first: u32, count: u32) -> Option<Self> {
        Self::from_halves(first.checked_mul(2)?, count.checked_mul(2)?)
    }

    /// The index of `count` 16-bit halves from half `first` on, if there is one.
    pub fn from_halves(first: u32, count: u32) -> Option<Self> {
        let id =
            (first < MAX_HALVES && count <= MAX_HALVES).then(|| sub_register::id(first, count))?;
        (data::SUB_REGISTER_NAME_OF[usize::from(id)] != ABSENT).then_some(Self(id))
    }

    /// An index that no known release has.
    pub fn new_unknown(name: &str) -> Option<Self> {
        let dwords = numbered_run(name, "sub").filter(|run| 2 * run.end <= MAX_HALVES);
        let place = dwords.map_or(0, |run| sub_register::id(2 * run.start, 2 * run.len() as u32));
        UNKNOWN.add((name.into(), place)).map(|index| Self(FIRST_UNKNOWN + index))
    }

    pub fn is_unknown(self) -> bool {
        self.0 >= FIRST_UNKNOWN
    }

    fn place(self) -> u32 {
        if self.is_unknown() { UNKNOWN.get(self.0 - FIRST_UNKNOWN).1 } else { self.0 }.into()
    }

    pub fn is_none(self) -> bool {
        self == Self::NONE
    }

    /// Empty for [`Self::NONE`].
    pub fn name(self) -> &'static str {
        if self.is_unknown() {
            return &UNKNOWN.get(self.0 - FIRST_UNKNOWN).0;
        }
        data::SUB_REGISTER_NAMES.get(data::SUB_REGISTER_NAME_OF[usize::from(self.0)])
    }

    pub fn offset_bits(self) -> u32 {
        16 * self.first_half()
    }

    /// Zero for [`Self::NONE`].
    pub fn bits(self) -> u32 {
        16 * self.halves()
    }

    pub(super) fn first_half(self) -> u32 {
        self.place() % MAX_HALVES
    }

    pub(super) fn halves(self) -> u32 {
        self.place() >> OFFSET_BITS
    }

    /// The index of the part `inner` of this part, if `inner` lies within it.
    pub fn compose(self, inner: Self) -> Option<Self> {
        match (self, inner) {
            (Self::NONE, only) | (only, Self::NONE) => Some(only),
            _ if inner.first_half() + inner.halves() > self.halves() => None,
            _ => Self::from_halves(self.first_half() + inner.first_half(), inner.halves()),
        }
    }

    /// LLVM's lane mask: every lane for [`Self::NONE`].
    pub fn lane_mask(self, release: Release) -> u64 {
        self.record(release).lanes
    }

    pub(super) fn record(self, release: Release) -> &'static SubRegister {
        &data::SUB_REGISTERS[release.row()][release.sub_register_number(self) as usize]
    }
}

impl fmt::Debug for SubReg {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(if self.is_none() { "whole" } else { self.name() })
    }
}

impl Release {
    pub(crate) fn sub_register(self, name: &str) -> Option<SubReg> {
        let sub = data::SUB_REGISTER_IDS[usize::from(data::SUB_REGISTER_NAMES.find(name)?)];
        (self.sub_register_number(sub) != 0).then_some(sub)
    }

    /// The immediate that stands for `sub` in a `REG_SEQUENCE`.
    pub(crate) fn sub_register_number(self, sub: SubReg) -> i64 {
        data::SUB_REGISTER_NUMBERS[self.row()].get(usize::from(sub.0)).map_or(0, |&n| n.into())
    }

    /// None for 0, which names no part.
    pub(crate) fn sub_register_from_number(self, number: i64) -> Option<SubReg> {
        let record = data::SUB_REGISTERS[self.row()].get(usize::try_from(number).ok()?)?;
        (record.id != 0).then_some(SubReg(record.id as u16))
    }
}
