//! The intrinsics that MIR for an AMD GPU can name: the target's own and those of no target.

use std::fmt;

use super::layout::intrinsic as flag;
use super::{Release, data};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Intrinsic(u16);

data::constants! {
    /// Every intrinsic, without `llvm.`: `AMDGCN_READFIRSTLANE`.
    intrinsic: Intrinsic
}

impl Intrinsic {
    /// With `llvm.`, and without a suffix for its types.
    pub fn name(self) -> &'static str {
        data::INTRINSICS.get(self.0)
    }

    pub fn is_convergent(self, release: Release) -> bool {
        self.has(release, flag::CONVERGENT)
    }

    /// Whether it may read or write memory, which makes it a `G_INTRINSIC_W_SIDE_EFFECTS`.
    pub fn accesses_memory(self, release: Release) -> bool {
        self.has(release, flag::READS | flag::WRITES)
    }

    fn has(self, release: Release, any_of: u8) -> bool {
        data::INTRINSIC_FLAGS[release.row()][usize::from(self.0)] & any_of != 0
    }
}

impl fmt::Debug for Intrinsic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

impl Release {
    /// The intrinsic called `name`. An overloaded one may have any suffix that starts with a dot.
    pub(crate) fn intrinsic(self, name: &str) -> Option<Intrinsic> {
        let exactly =
            |name| data::INTRINSICS.find_known(name, &data::INTRINSICS_KNOWN, self).map(Intrinsic);
        exactly(name).or_else(|| {
            // No name has this many parts, and the bound keeps a long input from costing its
            // square.
            let stems = name.match_indices('.').take(16).map(|(dot, _)| &name[..dot]);
            stems.filter_map(exactly).last().filter(|found| found.has(self, flag::OVERLOADED))
        })
    }
}
