//! The target's own words in MIR: flags on operands, and target indices.

use super::{Release, data};

/// The relocation that an operand asks for, as in `target-flags(amdgpu-rel32-lo)`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct TargetFlags(u8);

impl TargetFlags {
    pub const NONE: Self = Self(0);

    /// The distance of a far branch. MIR has no word for it, so it cannot be read back.
    pub const FAR_BRANCH: Self = Self(u8::MAX);

    /// Empty for [`Self::NONE`].
    pub fn name(self) -> &'static str {
        if self == Self::FAR_BRANCH {
            return "<unknown target flag>";
        }
        self.0.checked_sub(1).map_or("", |id| data::OPERAND_FLAGS.get(id.into()))
    }
}

/// What the linker makes of a symbol.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Relocation {
    Absolute,
    /// Its distance from the instruction.
    Relative,
    /// The distance to its entry in the global offset table.
    GotEntry,
}

impl Release {
    /// The flags for all 64 bits of `relocation`, and for its low and its high dword.
    pub fn relocation_flags(self, relocation: Relocation) -> Option<[TargetFlags; 3]> {
        let names = match relocation {
            Relocation::Absolute => ["amdgpu-abs64", "amdgpu-abs32-lo", "amdgpu-abs32-hi"],
            Relocation::Relative => ["amdgpu-rel64", "amdgpu-rel32-lo", "amdgpu-rel32-hi"],
            Relocation::GotEntry => {
                ["amdgpu-gotprel64", "amdgpu-gotprel32-lo", "amdgpu-gotprel32-hi"]
            }
        };
        let [whole, low, high] = names.map(|name| self.operand_flag(name));
        Some([whole?, low?, high?])
    }

    pub(crate) fn operand_flag(self, name: &str) -> Option<TargetFlags> {
        data::OPERAND_FLAGS
            .find_known(name, &data::OPERAND_FLAGS_KNOWN, self)
            .map(|id| TargetFlags(id as u8 + 1))
    }

    pub(crate) fn target_index(self, name: &str) -> Option<&'static str> {
        data::TARGET_INDICES
            .find_known(name, &data::TARGET_INDICES_KNOWN, self)
            .map(|id| data::TARGET_INDICES.get(id))
    }
}
