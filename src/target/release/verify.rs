//! How releases differ in what their verifiers refuse.

use super::Release;

impl Release {
    /// The verifier counts a frame index as a literal; later, as a register.
    pub(crate) fn counts_frame_index_as_literal(self) -> bool {
        !self.since(20)
    }

    /// Once out of SSA form, a function with call frames must say `adjustsStack`.
    pub(crate) fn demands_adjusts_stack(self) -> bool {
        self.since(19)
    }

    /// A vector's index and a pointer's offset must have the widths of the data layout.
    pub(crate) fn checks_index_widths(self) -> bool {
        self.since(19)
    }

    /// An SDWA conversion from an 8-bit float takes no modifiers.
    pub(crate) fn checks_fp8_modifiers(self) -> bool {
        self.since(19)
    }

    /// Once out of SSA form, a `COPY` may not lead from a vector register to an SGPR.
    pub(crate) fn refuses_copy_to_sgpr(self) -> bool {
        self.since(20)
    }

    pub(crate) fn checks_sdwa_selectors(self) -> bool {
        self.since(21)
    }

    /// An operand's class in the tables allows for the processor; before, the verifier narrowed it.
    pub(crate) fn tables_classes_by_processor(self) -> bool {
        self.since(22)
    }

    /// Every source's constant and alignment is checked; before, those of some types were passed
    /// over.
    pub(crate) fn checks_every_source_type(self) -> bool {
        self.since(22)
    }

    /// The control of a 64-bit DPP instruction is checked even on a processor that has none.
    pub(crate) fn checks_wide_dpp_everywhere(self) -> bool {
        !self.since(22)
    }

    /// How many flags an `INLINEASM` has.
    pub(crate) fn assembly_flag_bits(self) -> u32 {
        if self.since(22) { 7 } else { 6 }
    }

    /// Only a processor that can scale an offset may be asked to.
    pub(crate) fn checks_offset_scaling(self) -> bool {
        self.since(22)
    }

    /// `G_SHUFFLE_VECTOR` takes and gives vectors only, and `G_SMIN` and its like take no pointers.
    pub(crate) fn narrows_generic_types(self) -> bool {
        self.since(22)
    }
}
