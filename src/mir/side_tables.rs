//! What a function carries that passes seldom look at, and operands too large to hold inline.

use std::ops::Index;

use super::{Align, BlockId, DebugVariable, Symbol};
use crate::target::PhysReg;

#[derive(Clone, Debug, Default)]
pub struct SideTables {
    pub entry_values: Vec<(PhysReg, DebugVariable)>,
    pub substitutions: Vec<DebugSubstitution>,
    pub constants: Vec<PoolConstant>,
    pub jump_tables: Option<JumpTables>,
    /// Metadata nodes that the function defines, each a whole `!N = ...`.
    pub metadata: Vec<Symbol>,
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
