//! The immediate of `S_WAITCNT_DEPCTR`, which gfx12 calls `s_wait_alu`.

use super::{Target, feature};

/// A count of register accesses under way, as the mask of its field.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dependency {
    /// Writes of VGPRs by the VALU.
    VaVdst = 0xf000,
    /// Writes of SGPRs by the VALU.
    VaSdst = 0x0e00,
    /// Reads of SGPRs by the VALU.
    VaSsrc = 0x0100,
    HoldCnt = 0x0080,
    /// Reads of registers by vector memory instructions.
    VmVsrc = 0x001c,
    /// Writes of VCC by the VALU.
    VaVcc = 0x0002,
    /// Writes of SGPRs by the SALU.
    SaSdst = 0x0001,
}

impl Dependency {
    const ALL: [Self; 7] = {
        use Dependency::*;
        [VaVdst, VaSdst, VaSsrc, HoldCnt, VmVsrc, VaVcc, SaSdst]
    };
}

/// For each [`Dependency`], how many may still be under way afterwards.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct DepCtr(pub i64);

impl DepCtr {
    /// Waits for nothing.
    pub fn idle(target: &Target) -> Self {
        let lacked =
            if target.has(feature::GFX10_B_ENCODING) { 0 } else { Dependency::HoldCnt as i64 };
        Self(Dependency::ALL.into_iter().map(|field| field as i64).sum::<i64>() & !lacked)
    }

    /// Also waits until none of `dependency` is left.
    #[must_use]
    pub fn draining(self, dependency: Dependency) -> Self {
        Self(self.0 & !(dependency as i64))
    }

    pub fn drains(self, dependency: Dependency) -> bool {
        self.0 & dependency as i64 == 0
    }

    /// Waits for all that either does.
    #[must_use]
    pub fn and(self, other: Self) -> Self {
        let least = |field: Dependency| (self.0 & field as i64).min(other.0 & field as i64);
        Self(Dependency::ALL.into_iter().map(least).sum())
    }
}
