//! How frame lowering differs between releases. `docs/releases.md` tells the same story for users,
//! and `mir-tests/frame/releases/` tests each question on both sides.

use super::Release;
use crate::target::PhysReg;

/// From LLVM 19.
impl Release {
    /// The pass sets `adjustsStack` itself; later it trusts the header.
    pub(crate) fn infers_adjusts_stack(self) -> bool {
        !self.since(19)
    }

    /// A frame that starts at address 0 has its emergency slot as a fixed object, so its other
    /// slots start at 4.
    pub(crate) fn fixes_emergency_slot_at_zero(self) -> bool {
        !self.since(19)
    }

    /// A chain function with flat scratch reloads through SP even by default. That is wrong, but it
    /// is the expected output of this release's own test of chain functions.
    pub(crate) fn pins_chain_reload_through_sp(self) -> bool {
        !self.since(19)
    }

    /// Wave32 code never gets `$vcc_hi` as a temporary.
    pub(crate) fn reserves_vcc_hi(self) -> bool {
        !self.since(19)
    }

    /// A scratch access to offset 0 of a frame that starts at address 0 keeps its frame index.
    pub(crate) fn skips_scratch_access_at_zero(self) -> bool {
        !self.since(19)
    }

    /// `"no-realign-stack"` overrules `"stackrealign"`, and `alignstack` says what alignment needs
    /// no realigning.
    pub(crate) fn realigns_by_frame_alignment(self) -> bool {
        self.since(19)
    }

    /// Where `sgprForEXECCopy` moves, its uses move with it; where nothing needs it, it is dropped.
    pub(crate) fn renames_exec_copy(self) -> bool {
        self.since(19)
    }

    /// A scratch descriptor that was moved to lower SGPRs is reserved there.
    pub(crate) fn reserves_moved_descriptor(self) -> bool {
        self.since(19)
    }

    /// A kernel sets FP before SP.
    pub(crate) fn sets_entry_fp_first(self) -> bool {
        self.since(19)
    }

    /// The order in which FP, BP and the copy of EXEC are saved. LLVM 18's is that of a hash table.
    pub(crate) fn scalar_save_rank(self, reg: PhysReg) -> u32 {
        let number = self.register_number(reg);
        if self.since(19) { number } else { number * 37 % 64 }
    }
}

/// From LLVM 20.
impl Release {
    /// Only `wwmReservedRegs` makes a register whole-wave, and those are renumbered downwards.
    /// Before, so did holding an SGPR in a lane.
    pub(crate) fn lists_every_whole_wave_register(self) -> bool {
        self.since(20)
    }

    /// An epilogue copies SP back from FP or BP; before, it subtracted the frame's size.
    pub(crate) fn restores_sp_by_copy(self) -> bool {
        self.since(20)
    }

    /// Before, only one with incoming stack arguments had one.
    pub(crate) fn gives_every_realigned_frame_a_base_pointer(self) -> bool {
        self.since(20)
    }

    /// A frame index in `S_ADD_I32` or a vector add becomes part of the sum.
    pub(crate) fn folds_frame_indices_into_adds(self) -> bool {
        self.since(20)
    }

    /// With buffer scratch, an address is computed in vector registers while SCC is live, and in
    /// the destination of an `S_MOV_B32`.
    pub(crate) fn spares_scc_in_addresses(self) -> bool {
        self.since(20)
    }

    /// A `naked` function addresses its stack objects from SP, whatever else is asked for.
    pub(crate) fn denies_naked_functions_a_frame_pointer(self) -> bool {
        self.since(20)
    }

    /// A vector spill of an `undef` register is deleted.
    pub(crate) fn drops_spills_of_undefined_values(self) -> bool {
        self.since(20)
    }

    /// The second emergency slot has the type `spill-slot`.
    pub(crate) fn marks_second_emergency_slot(self) -> bool {
        self.since(20)
    }

    /// A `DBG_VALUE_LIST` loses a location that moved to a spare register, as a `DBG_VALUE` does.
    pub(crate) fn forgets_moved_debug_lists(self) -> bool {
        self.since(20)
    }

    /// On gfx908, the first and last reads of a spilled AGPR tuple name the whole tuple.
    pub(crate) fn names_agpr_tuple_on_reads(self) -> bool {
        self.since(20)
    }
}

/// From LLVM 21.
impl Release {
    /// Only the first load of a reloaded tuple defines the whole tuple; before, so did the last.
    pub(crate) fn defines_reloaded_tuple_once(self) -> bool {
        self.since(21)
    }

    /// A frame index folds into `S_ADD_U32` too.
    pub(crate) fn folds_frame_indices_into_unsigned_adds(self) -> bool {
        self.since(21)
    }

    /// With no SGPR free to scale the base in, a scalar add goes without it; before, one was put
    /// aside.
    pub(crate) fn never_evicts_for_scalar_adds(self) -> bool {
        self.since(21)
    }

    /// A vector add of a literal reads the base from its SGPR; before, if the literal came first,
    /// from a copy.
    pub(crate) fn counts_a_repeated_literal_once(self) -> bool {
        self.since(21)
    }
}

/// From LLVM 22.
impl Release {
    /// A register whose inactive lanes the prologue saves becomes a live-in, unless it is reserved.
    pub(crate) fn lists_saved_inactive_lanes_as_live_in(self) -> bool {
        self.since(22)
    }

    /// A chain function with a dynamic alloca needs no frame pointer: its frame is at address 0.
    pub(crate) fn grows_chain_stacks_without_frame_pointer(self) -> bool {
        self.since(22)
    }

    /// On gfx1250 a kernel begins by turning on the replay of several groups of memory accesses.
    pub(crate) fn sets_replay_mode(self) -> bool {
        self.since(22)
    }

    /// Scratch is set up from `$noreg` if the header names no register for it; later, llc crashes.
    pub(crate) fn does_without_scratch_arguments(self) -> bool {
        !self.since(22)
    }

    /// With no base register and no free SGPR, a scratch access takes its address in a VGPR;
    /// before, llc gave up.
    pub(crate) fn falls_back_to_vector_addresses(self) -> bool {
        self.since(22)
    }

    /// The load of a tuple that is partly in registers of the other bank also reads the tuple.
    pub(crate) fn keeps_partly_reloaded_tuple_live(self) -> bool {
        self.since(22)
    }

    /// Where a 16-bit load would wipe a register's other half, a 16-bit reload goes through a spare
    /// VGPR.
    pub(crate) fn guards_other_half_on_reload(self) -> bool {
        self.since(22)
    }
}
