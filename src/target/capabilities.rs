//! Named questions about a processor. What one feature answers alone is asked with [`Target::has`].

use super::{Generation, Opcode, PhysReg, Target, feature, op, reg};

impl Target {
    /// The register that holds the active lanes: `$exec` or `$exec_lo`.
    pub fn exec(&self) -> PhysReg {
        if self.is_wave32() { reg::EXEC_LO } else { reg::EXEC }
    }

    /// `$vcc` or `$vcc_lo`.
    pub fn vcc(&self) -> PhysReg {
        if self.is_wave32() { reg::VCC_LO } else { reg::VCC }
    }

    /// Whether the stack is reached by `SCRATCH_*` instructions, and not through a buffer.
    pub fn uses_flat_scratch(&self) -> bool {
        self.has_architected_flat_scratch()
            || (self.has(feature::ENABLE_FLAT_SCRATCH) && self.has_flat_scratch_insts())
    }

    /// The hardware sets up `$flat_scr`.
    pub fn has_architected_flat_scratch(&self) -> bool {
        self.has(feature::ARCHITECTED_FLAT_SCRATCH)
    }

    pub fn has_flat_scratch_insts(&self) -> bool {
        self.has(feature::FLAT_SCRATCH_INSTS)
    }

    /// A scratch access may have no address register at all.
    pub fn has_flat_scratch_st_mode(&self) -> bool {
        self.has_flat_scratch_insts()
            && (self.has(feature::GFX10_3_INSTS) || self.has_gfx940_insts())
    }

    /// Buffer instructions can take a 64-bit address.
    pub fn has_addr64(&self) -> bool {
        self.generation() < Generation::Gfx8
    }

    /// A vector add need not write a carry.
    pub fn has_add_no_carry(&self) -> bool {
        self.has(feature::ADD_NO_CARRY_INSTS)
    }

    /// Matrix instructions, and with them AGPRs.
    pub fn has_mai(&self) -> bool {
        self.has(feature::MAI_INSTS)
    }

    pub fn has_gfx90a_insts(&self) -> bool {
        self.has(feature::GFX90A_INSTS)
    }

    pub fn has_gfx940_insts(&self) -> bool {
        self.has(feature::GFX940_INSTS)
    }

    pub fn has_gfx1250_insts(&self) -> bool {
        self.has(feature::GFX1250_INSTS)
    }

    /// A tuple of vector registers must start on an even one.
    pub fn needs_aligned_vgprs(&self) -> bool {
        self.has(feature::VGPR_ALIGN2) || self.has_gfx90a_insts() || self.has_gfx1250_insts()
    }

    /// A 16-bit value takes half a vector register, and not a whole one.
    pub fn uses_real_true16(&self) -> bool {
        self.has(feature::TRUE16) && self.has(feature::REAL_TRUE16)
    }

    /// `V_FRACT_F64` and `V_FREXP_*` go wrong for an infinity or a NaN.
    pub fn has_fract_bug(&self) -> bool {
        self.generation() == Generation::Gfx6
    }

    pub fn has_usable_div_scale_condition(&self) -> bool {
        self.generation() != Generation::Gfx6
    }

    pub fn has_denorm_mode_inst(&self) -> bool {
        self.generation() >= Generation::Gfx10
    }

    /// `V_MOV_B64`.
    pub fn has_mov_b64(&self) -> bool {
        self.has_gfx940_insts() || self.has_gfx1250_insts()
    }

    /// `S_GETPC_B64` leaves the 16 bits above an address clear, whatever its sign.
    pub fn zero_extends_pc(&self) -> bool {
        self.has(feature::GFX12_INSTS) && !self.has_gfx1250_insts()
    }

    pub fn has_vop3_literal(&self) -> bool {
        self.has(feature::VOP3_LITERAL)
    }

    /// How many distinct scalar registers and literals a vector instruction can read.
    pub fn constant_bus_limit(&self, opcode: Opcode) -> u32 {
        let wide_shift = matches!(
            opcode,
            op::V_LSHLREV_B64_e64
                | op::V_LSHL_B64_e64
                | op::V_LSHRREV_B64_e64
                | op::V_LSHR_B64_e64
                | op::V_ASHRREV_I64_e64
                | op::V_ASHR_I64_e64
        );
        if self.generation() >= Generation::Gfx10 && !wide_shift { 2 } else { 1 }
    }
}
