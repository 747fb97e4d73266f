//! Which registers survive a call: register masks and the lists of callee-saved registers.

use std::fmt;

use super::{PhysReg, RegUnit, Release, SavedList, data};

/// A named set of registers that a call preserves.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct RegMask(u16);

data::constants! {
    /// Every mask: `CSR_AMDGPU`.
    mask: RegMask
}

impl RegMask {
    /// As MIR spells it.
    pub fn name(self) -> &'static str {
        data::MASKS.get(self.0)
    }

    pub fn preserves(self, release: Release, reg: PhysReg) -> bool {
        let preserved = &data::PRESERVED_UNITS[release.row()][usize::from(self.0)];
        reg != PhysReg::NONE && reg.unit_range().all(|unit| preserved.contains(unit))
    }

    /// A bit for each [`RegUnit`], lowest first, set where the unit survives.
    pub fn preserved_units(self, release: Release) -> &'static [u64; RegUnit::COUNT / 64] {
        &data::PRESERVED_UNITS[release.row()][usize::from(self.0)].0
    }
}

impl fmt::Debug for RegMask {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

impl Release {
    pub(crate) fn register_mask(self, name: &str) -> Option<RegMask> {
        data::MASKS.find_known(name, &data::MASKS_KNOWN, self).map(RegMask)
    }
}

impl SavedList {
    /// In LLVM's order.
    pub(super) fn registers(self, release: Release) -> &'static [PhysReg] {
        data::SAVED_LISTS[release.row()][self as usize].of(&data::SAVED_REGISTERS)
    }

    pub(super) fn units(self, release: Release) -> &'static [u64; RegUnit::COUNT / 64] {
        &data::SAVED_UNITS[release.row()][self as usize].0
    }
}
