//! The scalar operations on a lane mask, in the width of the wave.

use crate::target::{Opcode, RegClass, Target, class, op};

pub struct Wave {
    /// The registers that can keep a copy of EXEC.
    pub mask_class: RegClass,
    /// The numbered SGPRs among them.
    pub sgpr_class: RegClass,
    /// The registers that can take a carry.
    pub carry_class: RegClass,
    pub mov: Opcode,
    pub not: Opcode,
    pub and: Opcode,
    pub and_not: Opcode,
    pub select: Opcode,
    pub whole_quads: Opcode,
    pub xor: Opcode,
    /// As terminators, for writes to EXEC that end a block.
    pub mov_term: Opcode,
    pub xor_term: Opcode,
    pub and_save_exec: Opcode,
    pub or_save_exec: Opcode,
    pub xor_save_exec: Opcode,
}

const WAVE32: Wave = Wave {
    mask_class: class::SReg_32_XM0_XEXEC,
    sgpr_class: class::SGPR_32,
    carry_class: class::SReg_32,
    mov: op::S_MOV_B32,
    not: op::S_NOT_B32,
    and: op::S_AND_B32,
    and_not: op::S_ANDN2_B32,
    select: op::S_CSELECT_B32,
    whole_quads: op::S_WQM_B32,
    xor: op::S_XOR_B32,
    mov_term: op::S_MOV_B32_term,
    xor_term: op::S_XOR_B32_term,
    and_save_exec: op::S_AND_SAVEEXEC_B32,
    or_save_exec: op::S_OR_SAVEEXEC_B32,
    xor_save_exec: op::S_XOR_SAVEEXEC_B32,
};

const WAVE64: Wave = Wave {
    mask_class: class::SReg_64_XEXEC,
    sgpr_class: class::SGPR_64,
    carry_class: class::SReg_64,
    mov: op::S_MOV_B64,
    not: op::S_NOT_B64,
    and: op::S_AND_B64,
    and_not: op::S_ANDN2_B64,
    select: op::S_CSELECT_B64,
    whole_quads: op::S_WQM_B64,
    xor: op::S_XOR_B64,
    mov_term: op::S_MOV_B64_term,
    xor_term: op::S_XOR_B64_term,
    and_save_exec: op::S_AND_SAVEEXEC_B64,
    or_save_exec: op::S_OR_SAVEEXEC_B64,
    xor_save_exec: op::S_XOR_SAVEEXEC_B64,
};

impl Target {
    pub fn wave(&self) -> &'static Wave {
        if self.is_wave32() { &WAVE32 } else { &WAVE64 }
    }
}
