//! Trees over the reachable blocks, which tell an ancestor in constant time.

use std::ops::Range;

use slotmap::SecondaryMap;

use crate::mir::BlockId;

/// Numbers the reachable blocks in depth-first preorder.
pub struct Preorder {
    blocks: Vec<BlockId>,
    numbers: SecondaryMap<BlockId, usize>,
}

impl Preorder {
    pub fn new(blocks: Vec<BlockId>) -> Self {
        Self { numbers: blocks.iter().copied().zip(0..).collect(), blocks }
    }

    pub fn len(&self) -> usize {
        self.blocks.len()
    }

    pub fn block(&self, number: usize) -> BlockId {
        self.blocks[number]
    }

    /// None for an unreachable block.
    pub fn number(&self, block: BlockId) -> Option<usize> {
        self.numbers.get(block).copied()
    }
}

/// A forest of numbered nodes.
pub struct Forest {
    parents: Vec<Option<usize>>,
    /// Each node's range holds those of its descendants, and no other.
    ranges: Vec<Range<usize>>,
}

impl Forest {
    /// Each parent has a lower number than its children.
    pub fn new(parents: Vec<Option<usize>>) -> Self {
        let mut sizes = vec![1; parents.len()];
        for (node, parent) in parents.iter().enumerate().rev() {
            if let &Some(parent) = parent {
                sizes[parent] += sizes[node];
            }
        }
        let (mut next_root, mut next_child) = (0, Vec::with_capacity(parents.len()));
        let mut ranges = Vec::with_capacity(parents.len());
        for (parent, size) in parents.iter().zip(sizes) {
            let next = parent.map_or(&mut next_root, |parent| &mut next_child[parent]);
            let start = std::mem::replace(next, *next + size);
            next_child.push(start + 1);
            ranges.push(start..start + size);
        }
        Self { parents, ranges }
    }

    pub fn parent(&self, node: usize) -> Option<usize> {
        self.parents[node]
    }

    /// A node is its own ancestor.
    pub fn is_ancestor(&self, ancestor: usize, node: usize) -> bool {
        self.ranges[ancestor].contains(&self.ranges[node].start)
    }
}
