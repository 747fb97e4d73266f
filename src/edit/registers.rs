//! Changes to a physical register throughout a function.

use crate::mir::{Block, BlockId, Function, LiveIn, Reg};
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
    /// register.
    pub fn rename(&mut self, moves: &[(PhysReg, PhysReg)]) {
        let moved =
            |reg: Reg| moves.iter().find(|&&(old, _)| reg == old.into()).map(|&(_, new)| new);
        let affected = self
            .all_insts()
            .filter(|&inst| self[inst].regs().any(|operand| moved(operand.reg).is_some()));
        for inst in affected.collect::<Vec<_>>() {
            for operand in self.inst_mut(inst).regs_mut() {
                operand.set_reg(moved(operand.reg).map_or(operand.reg, Reg::from));
            }
        }
    }
}
