//! What the calling conventions and the hardware fix about registers and the stack.

pub mod hardware_field;
mod scratch;
mod wave;

use super::{CallingConv, Os, PhysReg, RegMask, SavedList, Target, mask};

pub const STACK_POINTER: PhysReg = PhysReg::sgpr(32);
pub const FRAME_POINTER: PhysReg = PhysReg::sgpr(33);
/// Holds SP as it was on entry, where the frame is realigned.
pub const BASE_POINTER: PhysReg = PhysReg::sgpr(34);

/// Where a call leaves the address to return to.
pub const RETURN_ADDRESS: [PhysReg; 2] = [PhysReg::sgpr(30), PhysReg::sgpr(31)];

/// The size of a buffer's descriptor.
pub const DESCRIPTOR_DWORDS: u32 = 4;

/// Whether a chain function may lose every lane of `reg`.
pub fn is_chain_scratch(reg: PhysReg) -> bool {
    reg.bits() == 32 && (PhysReg::vgpr(0)..=PhysReg::vgpr(7)).contains(&reg)
}

impl Target {
    /// The registers that a function of this convention keeps for its caller.
    pub fn callee_saved(&self, conv: CallingConv) -> &'static [PhysReg] {
        self.saved_list(conv).map_or(&[], |list| list.registers(self.release()))
    }

    /// A bit for each unit of [`Self::callee_saved`], if there are any.
    pub fn callee_saved_units(&self, conv: CallingConv) -> Option<&'static [u64]> {
        Some(self.saved_list(conv)?.units(self.release()))
    }

    fn saved_list(&self, conv: CallingConv) -> Option<SavedList> {
        use CallingConv::{C, Cold, CsChainPreserve, Fast, Gfx, GfxWholeWave};
        Some(match (conv, self.has_gfx90a_insts()) {
            (C | Fast | Cold, false) => SavedList::Ordinary,
            (C | Fast | Cold, true) => SavedList::OrdinaryGfx90a,
            (Gfx | GfxWholeWave, false) => SavedList::Gfx,
            (Gfx | GfxWholeWave, true) => SavedList::GfxGfx90a,
            (CsChainPreserve, _) => SavedList::ChainPreserve,
            _ => return None,
        })
    }

    /// The mask on a call to a function of this convention. None if it cannot be called.
    pub fn preserved_by(&self, conv: CallingConv) -> Option<RegMask> {
        use CallingConv::{C, Cold, CsChain, CsChainPreserve, Fast, Gfx, GfxWholeWave};
        Some(match (conv, self.has_gfx90a_insts()) {
            (C | Fast | Cold, false) => mask::CSR_AMDGPU,
            (C | Fast | Cold, true) => mask::CSR_AMDGPU_GFX90AINSTS,
            (Gfx | GfxWholeWave, false) => mask::CSR_AMDGPU_SI_GFX,
            (Gfx | GfxWholeWave, true) => mask::CSR_AMDGPU_SI_GFX_GFX90AINSTS,
            (CsChain | CsChainPreserve, _) => mask::AMDGPU_ALLVGPRS,
            _ => return None,
        })
    }

    /// Whether an entry function is started by a runtime that hands it scratch memory in user
    /// SGPRs.
    pub fn has_compute_runtime(&self, conv: CallingConv) -> bool {
        self.os() == Os::AmdHsa || (self.os() == Os::Mesa3d && !conv.is_shader())
    }

    /// On gfx908 an AGPR reaches memory or another AGPR only by way of a VGPR, so one is kept for
    /// the purpose.
    pub fn copies_agprs_through_vgpr(&self) -> bool {
        self.has_mai() && !self.has_gfx90a_insts()
    }
}
