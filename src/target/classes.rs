//! Register classes, and the register banks of generic MIR.

use std::fmt;

use super::data::{self, present};
use super::layout::{ABSENT, Class, ClassSet, Part};
use super::unknown::Registry;
use super::{PhysReg, Release, SubReg, Target};

/// A class by name. What it holds depends on the release: see [`ClassDesc`].
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct RegClass(pub(super) u16);

/// Each one's name, and the known class that describes it.
static UNKNOWN: Registry<(String, Option<RegClass>)> = Registry::new();
const FIRST_UNKNOWN: u16 = 1 << 15;

data::constants! {
    /// Every class, as LLVM spells it: `VGPR_32`, `SReg_64_XEXEC`.
    class: RegClass
}

impl RegClass {
    pub fn name(self) -> &'static str {
        self.unknown().map_or_else(|| data::CLASS_NAMES.get(self.0), |(name, _)| name)
    }

    /// As MIR spells it.
    pub fn lower_name(self) -> &'static str {
        self.unknown().map_or_else(|| data::LOWER_CLASS_NAMES.get(self.0), |(name, _)| name)
    }

    /// A class that no known release has. It is described as `like` is, or else as empty.
    pub fn new_unknown(name: &str, like: Option<Self>) -> Option<Self> {
        UNKNOWN.add((name.into(), like)).map(|index| Self(FIRST_UNKNOWN + index))
    }

    #[inline]
    pub fn is_unknown(self) -> bool {
        self.0 >= FIRST_UNKNOWN
    }

    #[inline]
    fn unknown(self) -> Option<&'static (String, Option<Self>)> {
        self.is_unknown().then(|| UNKNOWN.get(self.0 - FIRST_UNKNOWN))
    }
}

impl fmt::Debug for RegClass {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

/// A class as one release defines it. A class that the release lacks is empty.
#[derive(Clone, Copy, Debug)]
pub struct ClassDesc {
    release: Release,
    number: u16,
    record: &'static Class,
}

impl ClassDesc {
    /// As an `INLINEASM` operand's flags name it.
    pub fn number(self) -> u32 {
        self.number.into()
    }

    pub fn bits(self) -> u32 {
        self.record.bits.into()
    }

    pub fn is_allocatable(self) -> bool {
        self.record.flags & Class::ALLOCATABLE != 0
    }

    pub fn has_sgprs(self) -> bool {
        self.record.flags & Class::SGPRS != 0
    }

    pub fn has_vgprs(self) -> bool {
        self.record.flags & Class::VGPRS != 0
    }

    pub fn has_agprs(self) -> bool {
        self.record.flags & Class::AGPRS != 0
    }

    /// Holds scalar registers only, as `is_vgpr` and `is_agpr` hold theirs.
    pub fn is_sgpr(self) -> bool {
        self.record.flags & !Class::ALLOCATABLE == Class::SGPRS
    }

    pub fn is_vgpr(self) -> bool {
        self.record.flags & !Class::ALLOCATABLE == Class::VGPRS
    }

    pub fn is_agpr(self) -> bool {
        self.record.flags & !Class::ALLOCATABLE == Class::AGPRS
    }

    #[inline]
    pub fn contains(self, reg: PhysReg) -> bool {
        self.release.holders(reg).contains(self.number.into())
    }

    /// In allocation order.
    pub fn members(self) -> impl DoubleEndedIterator<Item = PhysReg> + Clone {
        let runs = self.record.members.of(&data::CLASS_RUNS).iter();
        runs.flat_map(|run| (0..run.count).map(|index| PhysReg(run.first + index * run.step)))
    }

    /// Every class is a subclass of itself.
    #[inline]
    pub fn is_subclass_of(self, outer: RegClass) -> bool {
        self.release.class(outer).subclass_set().contains(self.number.into())
    }

    /// Itself and its subclasses, largest first.
    pub fn subclasses(self) -> impl Iterator<Item = RegClass> {
        self.release.classes_in(*self.subclass_set())
    }

    /// Itself if registers can be allocated from it, or else its largest subclass from which they
    /// can.
    pub fn allocatable(self) -> Option<RegClass> {
        self.subclasses().find(|&inner| self.release.class(inner).is_allocatable())
    }

    /// The largest class that is a subclass of both.
    pub fn common_subclass(self, other: RegClass) -> Option<RegClass> {
        self.release
            .classes_in(self.subclass_set().intersection(self.release.class(other).subclass_set()))
            .next()
    }

    /// Whether each of its members has the sub-register `sub`.
    pub fn supports(self, sub: SubReg) -> bool {
        sub.is_none() || self.part(sub).is_some_and(|part| part.in_every_member != 0)
    }

    /// The largest subclass whose members all have the sub-register `sub`.
    pub fn subclass_with(self, sub: SubReg) -> Option<RegClass> {
        self.subclasses().find(|&inner| self.release.class(inner).supports(sub))
    }

    /// The class of the members' sub-registers `sub`: itself for [`SubReg::NONE`].
    pub fn sub_register_class(self, sub: SubReg) -> Option<RegClass> {
        present(if sub.is_none() { self.record.id } else { self.part(sub)?.class }).map(RegClass)
    }

    /// The largest subclass whose members' sub-registers `sub` all lie in `inner`.
    pub fn subclass_with_part_in(self, sub: SubReg, inner: RegClass) -> Option<RegClass> {
        self.subclasses().find(|&candidate| self.release.class(candidate).has_parts_in(sub, inner))
    }

    /// Whether each of its members has the sub-register `sub`, and in `inner`.
    pub fn has_parts_in(self, sub: SubReg, inner: RegClass) -> bool {
        let within = |part| self.release.class(part).is_subclass_of(inner);
        let inner = self.release.class(inner);
        self.supports(sub)
            && (self.sub_register_class(sub).is_some_and(within)
                || self
                    .members()
                    .all(|member| member.sub(sub).is_some_and(|part| inner.contains(part))))
    }

    fn part(self, sub: SubReg) -> Option<&'static Part> {
        let rank = sub.record(self.release).rank;
        self.record.parts.of(&data::CLASS_PARTS).iter().find(|part| rank < part.end.into())
    }

    #[inline]
    fn subclass_set(self) -> &'static ClassSet {
        &data::CLASS_SETS[usize::from(self.record.subclasses)]
    }
}

impl Release {
    pub(crate) fn register_class(self, lower_name: &str) -> Option<RegClass> {
        data::LOWER_CLASS_NAMES
            .find(lower_name)
            .map(RegClass)
            .filter(|&class| self.class(class).number != ABSENT)
    }

    /// The class that an `INLINEASM` operand's flags name.
    pub(crate) fn register_class_from_number(self, number: u32) -> Option<RegClass> {
        data::CLASSES[self.row()]
            .get(number as usize)
            .filter(|record| record.bits != 0)
            .map(|record| RegClass(record.id))
    }

    #[inline]
    pub(crate) fn class(self, class: RegClass) -> ClassDesc {
        static LACKING: Class =
            Class { id: ABSENT, ..bytemuck::must_cast([0_u8; size_of::<Class>()]) };
        let known = class.unknown().map_or(Some(class), |&(_, like)| like);
        let number =
            known.map_or(ABSENT, |class| data::CLASS_NUMBERS[self.row()][usize::from(class.0)]);
        let record = data::CLASSES[self.row()].get(usize::from(number)).unwrap_or(&LACKING);
        ClassDesc { release: self, number, record }
    }

    /// The class that stands for `reg` where its width or bank is asked: `VGPR_32`, `SReg_64`.
    pub(crate) fn base_class(self, reg: PhysReg) -> Option<RegClass> {
        present(reg.record(self).base_class).map(RegClass)
    }

    /// The smallest class that holds `reg`.
    pub(crate) fn minimal_class(self, reg: PhysReg) -> Option<RegClass> {
        self.classes_of(reg)
            .reduce(|best, next| if self.class(next).is_subclass_of(best) { next } else { best })
    }

    /// Every class that holds `reg`.
    pub(crate) fn classes_of(self, reg: PhysReg) -> impl Iterator<Item = RegClass> {
        self.classes_in(*self.holders(reg))
    }

    #[inline]
    fn holders(self, reg: PhysReg) -> &'static ClassSet {
        &data::CLASS_SETS[usize::from(reg.record(self).classes)]
    }

    fn classes_in(self, set: ClassSet) -> impl Iterator<Item = RegClass> {
        set.iter().map(move |number| RegClass(data::CLASSES[self.row()][number].id))
    }
}

/// The classes that exist for every width, in the order of `build/classes.rs`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ClassFamily {
    /// `SGPR_32`, `SGPR_64`...
    Sgpr,
    /// `VGPR_32`, `VReg_64`...
    Vgpr,
    /// `AGPR_32`, `AReg_64`...
    Agpr,
    /// `AV_32`, `AV_64`...
    Vector,
}

impl Target {
    #[inline]
    pub fn class(&self, class: RegClass) -> ClassDesc {
        self.release().class(class)
    }

    /// Whether it is an SGPR, or a register such as `$vcc` or `$scc` that LLVM counts with them.
    #[inline]
    pub fn is_scalar(&self, reg: PhysReg) -> bool {
        match reg.bank() {
            super::Bank::Sgpr => true,
            super::Bank::Vgpr | super::Bank::Agpr => false,
            _ => self.release().base_class(reg).is_some_and(|class| self.class(class).is_sgpr()),
        }
    }

    /// The class of `family` for exactly `bits`, a multiple of 32, aligned where this processor
    /// needs it.
    pub fn class_of_width(&self, family: ClassFamily, bits: u32) -> Option<RegClass> {
        let families =
            data::CLASSES_BY_WIDTH.get(bits as usize / 32).filter(|_| bits.is_multiple_of(32))?;
        present(families[family as usize][usize::from(self.needs_aligned_vgprs())]).map(RegClass)
    }

    /// The class that LLVM gives a scalar value of `bits`.
    pub fn sgpr_class(&self, bits: u32) -> Option<RegClass> {
        match bits {
            16 | 32 => Some(class::SReg_32),
            64 => Some(class::SReg_64),
            _ => self.class_of_width(ClassFamily::Sgpr, bits),
        }
    }

    pub fn vgpr_class(&self, bits: u32) -> Option<RegClass> {
        match bits {
            1 => Some(class::VReg_1),
            16 => Some(class::VGPR_16),
            _ => self.class_of_width(ClassFamily::Vgpr, bits),
        }
    }

    pub fn agpr_class(&self, bits: u32) -> Option<RegClass> {
        if bits == 16 {
            Some(class::AGPR_LO16)
        } else {
            self.class_of_width(ClassFamily::Agpr, bits)
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum RegBank {
    Sgpr,
    Vgpr,
    Agpr,
    /// A lane mask.
    Vcc,
}

impl RegBank {
    pub fn from_name(name: &str) -> Option<Self> {
        [Self::Sgpr, Self::Vgpr, Self::Agpr, Self::Vcc].into_iter().find(|bank| bank.name() == name)
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Sgpr => "sgpr",
            Self::Vgpr => "vgpr",
            Self::Agpr => "agpr",
            Self::Vcc => "vcc",
        }
    }
}
