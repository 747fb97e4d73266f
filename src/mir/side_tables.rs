//! What a function carries that passes seldom look at, and operands too large to hold inline.

use std::ops::Index;

use super::{Align, BlockId, Context, DebugVariable, Function, Symbol};
use crate::target::PhysReg;

#[derive(Clone, Debug, Default)]
pub struct SideTables {
    pub entry_values: Vec<(PhysReg, DebugVariable)>,
    pub substitutions: Vec<DebugSubstitution>,
    pub constants: Vec<PoolConstant>,
    pub jump_tables: Option<JumpTables>,
    /// Where each branch that `branch-relaxation` lengthened goes, in order of creation. The
    /// `offset` of an operand with [`FAR_BRANCH`](crate::target::TargetFlags::FAR_BRANCH) is an
    /// index here, and its value is the distance from the symbol last set in its block.
    pub far_branches: Vec<BlockId>,
    /// Its frame was lowered in this run, so that llc would still know whether it is realigned.
    pub is_newly_lowered: bool,
    /// How many registers the spills that this run has expanded store. MIR has no place for them.
    pub spilled_sgprs: u32,
    pub spilled_vgprs: u32,
    /// Which VGPRs of each block frame lowering saves. Only a comment in assembly shows it.
    pub block_masks: Vec<(PhysReg, u32)>,
    /// Metadata nodes that the function defines, each a whole `!N = ...`.
    pub metadata: Vec<Symbol>,
    /// It has something that only a newer LLVM or a fork writes.
    pub is_newer: bool,
    /// What its header has that was not understood: a path such as `frameInfo.someKey`, and the
    /// value on one line.
    pub unknown_entries: Vec<(String, String)>,
    /// The first unknown register or value under a key that is known.
    pub unknown_value: Option<String>,
    reg_lists: Vec<Vec<PhysReg>>,
    shuffle_masks: Vec<Vec<Option<u32>>>,
}

/// Redirects debug references from one instruction's operand to another's.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct DebugSubstitution {
    pub from: (u32, u32),
    pub to: (u32, u32),
    pub sub_register: u32,
}

#[derive(Clone, Copy, Debug)]
pub struct PoolConstant {
    pub value: Symbol,
    pub alignment: Align,
}

#[derive(Clone, Debug)]
pub struct JumpTables {
    pub kind: Symbol,
    pub tables: Vec<Vec<BlockId>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct RegListId(u32);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ShuffleMaskId(u32);

impl Context<'_> {
    /// What keeps the function as a whole from having a known meaning, such as "the unknown
    /// processor 'gfx1310'". An instruction's own is told by
    /// [`Opcode::unknown`](crate::target::Opcode::unknown).
    pub fn unknown(&self, func: &Function) -> Option<String> {
        let processor = self.target.is_unknown_processor().then(|| self.target.cpu());
        let processor = processor.map(|name| format!("the unknown processor '{name}'"));
        processor.or_else(|| func.side.unknown_value.clone())
    }
}

impl SideTables {
    /// Whether any operand keeps its contents here.
    pub fn holds_operands(&self) -> bool {
        !self.reg_lists.is_empty() || !self.shuffle_masks.is_empty()
    }

    pub fn add_reg_list(&mut self, regs: Vec<PhysReg>) -> RegListId {
        self.reg_lists.push(regs);
        RegListId(self.reg_lists.len() as u32 - 1)
    }

    /// None stands for an undefined element.
    pub fn add_shuffle_mask(&mut self, mask: Vec<Option<u32>>) -> ShuffleMaskId {
        self.shuffle_masks.push(mask);
        ShuffleMaskId(self.shuffle_masks.len() as u32 - 1)
    }
}

impl Index<RegListId> for SideTables {
    type Output = [PhysReg];

    fn index(&self, id: RegListId) -> &[PhysReg] {
        &self.reg_lists[id.0 as usize]
    }
}

impl Index<ShuffleMaskId> for SideTables {
    type Output = [Option<u32>];

    fn index(&self, id: ShuffleMaskId) -> &[Option<u32>] {
        &self.shuffle_masks[id.0 as usize]
    }
}
