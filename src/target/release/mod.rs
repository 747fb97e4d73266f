//! LLVM's releases. Only this module and its children can tell which of two is newer; others ask a
//! named question.

mod data_layout;
mod faults;
mod format;
mod frame;
mod resources;
mod testing;
mod verify;

use std::fmt;

pub use faults::LlcFault;

use super::layout::{FIRST_RELEASE, RELEASES};

/// A major release of LLVM.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Release(Major);

/// As an enum, it needs no bounds check where it picks a table's row.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Major {
    V18 = 18,
    V19,
    V20,
    V21,
    V22,
}

impl Release {
    /// Every release that mirpass knows, oldest first.
    pub(crate) const ALL: [Self; RELEASES] =
        [Self(Major::V18), Self(Major::V19), Self(Major::V20), Self(Major::V21), Self(Major::V22)];

    pub(crate) const LLVM_22: Self = Self(Major::V22);

    /// What is newer still is read as this one.
    pub(crate) const NEWEST: Self = Self::ALL[RELEASES - 1];

    /// The release with this major version, if mirpass knows it.
    pub fn from_number(number: u32) -> Option<Self> {
        Self::ALL.into_iter().find(|release| release.number() == number)
    }

    /// The major version.
    pub fn number(self) -> u32 {
        self.0 as u32
    }

    fn since(self, number: u32) -> bool {
        self.number() >= number
    }

    /// Its row in the tables that have one for each release.
    #[inline]
    pub(super) fn row(self) -> usize {
        (self.number() - FIRST_RELEASE) as usize
    }

    /// Whether it is in a set that has a bit for each row.
    #[inline]
    pub(super) fn is_in(self, rows: u8) -> bool {
        rows >> self.row() & 1 == 1
    }
}

impl fmt::Display for Release {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.number().fmt(f)
    }
}
