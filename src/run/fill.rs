//! What a seed makes up.

use super::Launch;
use crate::target::PhysReg;

#[derive(Clone)]
pub struct Fill {
    seed: u64,
    choices: Vec<u32>,
}

/// A number that depends on every bit of both. Commands that repeat a run rely on it never
/// changing, which the generators of libraries do not promise.
pub fn mix(one: u64, other: u64) -> u64 {
    let sum =
        one.rotate_left(23).wrapping_add(other.wrapping_add(1).wrapping_mul(0x9e37_79b9_7f4a_7c15));
    let stirred = (sum ^ sum >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let stirred = (stirred ^ stirred >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
    stirred ^ stirred >> 31
}

impl Fill {
    pub fn of(launch: &Launch) -> Option<Self> {
        Some(Self { seed: mix(launch.seed?, 0), choices: launch.fill.clone() })
    }

    pub fn dword(&self, key: u64) -> u32 {
        let bits = (mix(self.seed, key) >> 32) as u32;
        match self.choices.len() {
            0 => bits,
            len => self.choices[bits as usize % len],
        }
    }

    /// The bits of whatever is undefined.
    pub fn junk(&self) -> u32 {
        let bits = (self.seed >> 32) as u32;
        [0, u32::MAX, bits, bits | 1][self.seed as usize % 4]
    }

    pub fn junk_in(&self, reg: PhysReg) -> u32 {
        mix(!self.seed, reg.unit_range().start as u64) as u32
    }
}
