//! How releases differ in counting registers, scratch memory and waves.

use super::Release;

impl Release {
    /// Occupancy is the best over a function's work group sizes; before, that of the largest.
    pub(crate) fn weighs_every_group_size(self) -> bool {
        self.since(20)
    }

    /// What LDS and barriers allow caps the waves that a function may ask for.
    pub(crate) fn caps_waves_by_lds(self) -> bool {
        self.since(21)
    }

    /// An `amdgpu-num-vgpr` outside what the waves allow is moved into that range; before, it was ignored.
    pub(crate) fn clamps_requested_vgprs(self) -> bool {
        self.since(21)
    }

    /// `amdgpu-agpr-alloc` divides the vector registers; before, whether the function uses AGPRs did.
    pub(crate) fn splits_vector_registers_by_attribute(self) -> bool {
        self.since(21)
    }

    /// `amdgpu-no-agpr` says that a kernel needs no AGPRs; before, its IR was searched for calls and assembly.
    pub(crate) fn has_no_agpr_attribute(self) -> bool {
        self.since(19)
    }

    /// A kernel gets the flat scratch base unless it declines; before, only with calls or stack objects.
    pub(crate) fn offers_flat_scratch_init_by_default(self) -> bool {
        self.since(21)
    }

    /// `amdgpu-dynamic-vgpr-block-size` means something.
    pub(crate) fn has_dynamic_vgpr_blocks(self) -> bool {
        self.since(21)
    }

    pub(crate) fn gives_gfx1250_four_simds(self) -> bool {
        self.since(22)
    }
}
