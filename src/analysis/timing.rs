//! How long an instruction takes. LLVM's counterpart is `TargetSchedModel`.

use crate::mir::{Inst, Operand};
use crate::target::{
    DepCtr, InstDesc, InstKind, InstProps, MatrixElements, OpName, PipeTraits, Target, Timing, op,
};

/// The time of one instruction, not of a bundle.
#[inline]
pub fn timing(target: &Target, inst: &Inst) -> Timing {
    let desc = target.desc(inst.opcode);
    let formats = match desc.kind() {
        kind if kind.contains(InstKind::MAI) => [OpName::Cbsz, OpName::Blgp],
        kind if kind.contains(InstKind::WMMA) => [OpName::MatrixAFmt, OpName::MatrixBFmt],
        _ => return target.timing(inst.opcode, MatrixElements::SomeOf8Bits),
    };
    // Formats 0 and 1 are FP8 and BF8.
    let is_small = |name| inst.named(desc, name).and_then(Operand::imm).is_some_and(|it| it > 1);
    let elements = match formats.into_iter().all(is_small) {
        true => MatrixElements::AllSmaller,
        false => MatrixElements::SomeOf8Bits,
    };
    target.timing(inst.opcode, elements)
}

impl Inst {
    /// The cycles that it puts between its neighbours: LLVM's `getNumWaitStates`.
    #[inline]
    pub fn wait_states(&self, desc: InstDesc) -> u32 {
        match self.opcode {
            op::S_NOP => u32::from(self.first_imm().unwrap_or(0) as u16) + 1,
            _ => u32::from(!desc.props().contains(InstProps::META)),
        }
    }

    /// Whether it is a WMMA or SWMMAC instruction that runs beside the VALU.
    #[inline]
    pub fn is_xdl_wmma(&self, target: &Target, desc: InstDesc) -> bool {
        desc.kind().intersects(InstKind::WMMA | InstKind::SWMMAC)
            && target.has_gfx1250_insts()
            && self.opcode.pipe_traits().contains(PipeTraits::XDL)
    }

    /// What it waits for, if it is an `S_WAITCNT_DEPCTR`.
    #[inline]
    pub fn depctr(&self) -> Option<DepCtr> {
        (self.opcode == op::S_WAITCNT_DEPCTR).then(|| self.first_imm()).flatten().map(DepCtr)
    }

    /// Its first operand, if that is an immediate.
    #[inline]
    pub fn first_imm(&self) -> Option<i64> {
        self.operands.first()?.imm()
    }
}
