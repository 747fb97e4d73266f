//! The labels and distances of the branches that `branch-relaxation` has lengthened.

use super::{Gap, Writer};
use crate::mir::{BlockId, Inst, Operand};
use crate::target::{TargetFlags, op};

/// The far branch whose distance `operand` stands for.
pub fn far_branch(operand: &Operand) -> Option<usize> {
    match *operand {
        Operand::Address(address) if { address.flags } == TargetFlags::FAR_BRANCH => {
            Some(address.offset as usize)
        }
        _ => None,
    }
}

impl Writer<'_> {
    /// Each has a block of its own.
    pub(super) fn far_branch_of(&self, block: BlockId) -> Option<usize> {
        let mut operands = self.func.insts(block).flat_map(|inst| &self.func[inst].operands);
        if self.func.side.far_branches.is_empty() { None } else { operands.find_map(far_branch) }
    }

    /// The label from which its distance counts.
    pub(super) fn far_origin(&mut self, branch: usize) {
        let adds_to_pc = self.cx.target.has_gfx1250_insts();
        self.out.text.push_str(if adds_to_pc { ".Lpost_addpc" } else { ".Lpost_getpc" });
        self.leave_gap(Gap::FarBranch(branch));
    }

    pub(super) fn far_distance(&mut self, inst: &Inst, branch: usize) {
        let [open, close] = match inst.opcode {
            op::S_ADD_U32 => ["(", ")&4294967295"],
            op::S_ADDC_U32 => ["(", ")>>32"],
            _ => ["", ""],
        };
        self.out.text.push_str(open);
        self.block_label(self.func.side.far_branches[branch]);
        self.out.text.push('-');
        self.far_origin(branch);
        self.out.text.push_str(close);
    }
}
