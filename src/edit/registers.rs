//! Changes to a physical register throughout a function.

use crate::mir::{Block, BlockId, Function, LiveIn};
use crate::target::{PhysReg, Release};

impl Function {
    pub fn edit_blocks(&mut self, mut edit: impl FnMut(&mut Block)) {
        for index in 0..self.blocks().len() {
            let block = self.blocks()[index];
            edit(&mut self[block]);
        }
    }

    /// Records that `reg` holds a value when the function starts, in `block`.
    pub fn add_argument(&mut self, block: BlockId, reg: PhysReg) {
        self.live_ins.push((reg, None));
        self[block].live_ins.push(LiveIn::whole(reg));
    }

    /// Makes `regs` live into every block, and sorts each block's list.
    pub fn add_live_ins_everywhere(
        &mut self,
        release: Release,
        regs: impl IntoIterator<Item = PhysReg>,
    ) {
        let added: Vec<_> = regs.into_iter().map(LiveIn::whole).collect();
        self.edit_blocks(|block| {
            block.live_ins.extend(&added);
            block.sort_live_ins(release);
        });
    }

    /// Replaces the first register of each pair by the second, in the operands that name that very
    /// register. None may be both replaced and a replacement.
    pub fn rename(&mut self, moves: &[(PhysReg, PhysReg)]) {
        for block in 0..self.blocks().len() {
            let mut next = self.first_inst(self.blocks()[block]);
            while let Some(inst) = next {
                next = self.next_inst(inst);
                for &(old, new) in moves {
                    if self[inst].regs().any(|operand| operand.reg == old.into()) {
                        let mut inst = self.inst_mut(inst);
                        let named = inst.regs_mut().filter(|operand| operand.reg == old.into());
                        named.for_each(|operand| operand.set_reg(new));
                    }
                }
            }
        }
    }
}
