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

    /// An `amdgpu-num-vgpr` outside what the waves allow is moved into that range; before, it was
    /// ignored.
    pub(crate) fn clamps_requested_vgprs(self) -> bool {
        self.since(21)
    }

    /// `amdgpu-agpr-alloc` divides the vector registers; before, whether the function uses AGPRs
    /// did.
    pub(crate) fn splits_vector_registers_by_attribute(self) -> bool {
        self.since(21)
    }

    /// `amdgpu-no-agpr` says that a kernel needs no AGPRs; before, its IR was searched for calls
    /// and assembly.
    pub(crate) fn has_no_agpr_attribute(self) -> bool {
        self.since(19)
    }

    /// A kernel gets the flat scratch base unless it declines; before, only with calls or stack
    /// objects.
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

    /// The name of the module flag that gives the code object's version.
    pub(crate) fn code_object_version_flag(self) -> &'static str {
        if self.since(19) { "amdhsa_code_object_version" } else { "amdgpu_code_object_version" }
    }

    /// A call to a function that is still being counted is set aside; before, it counted as an
    /// unknown call.
    pub(crate) fn resolves_recursion(self) -> bool {
        self.since(20)
    }

    /// A cycle of calls needs the most registers of its members; before, of any callable function.
    pub(crate) fn counts_cycles_apart(self) -> bool {
        self.since(21)
    }

    /// The header says which registers the hardware fills; before, they were counted from a
    /// shader's parameters.
    pub(crate) fn records_dispatch_registers(self) -> bool {
        self.since(22)
    }

    /// In a function that calls, a VGPR counts only if an instruction other than a call or a marker
    /// names it.
    pub(crate) fn skips_vgprs_passed_through(self) -> bool {
        self.since(22)
    }

    /// From gfx10 on the descriptor's SGPR field, which the hardware ignores, is left at 0.
    pub(crate) fn zeroes_ignored_sgpr_blocks(self) -> bool {
        self.since(22)
    }
}
