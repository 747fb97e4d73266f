//! The order of instructions, kept apart from their contents: a linked list for each block,
//! with gapped ranks that tell which of two instructions comes first.

use slotmap::Key;

use super::{BlockId, InstId, Position};

#[derive(Clone, Debug, Default)]
pub struct Layout {
    /// By the slot of the instruction. A removed instruction's node stays until its slot is used
    /// again.
    nodes: Vec<Node>,
    /// By the slot of the block.
    ends: Vec<Ends>,
}

#[derive(Clone, Copy, Debug)]
pub struct Node {
    pub block: BlockId,
    pub prev: Option<InstId>,
    pub next: Option<InstId>,
    /// Grows along the block.
    pub rank: u64,
}

/// The gap in rank before an instruction that is appended.
const APPENDED_GAP: u64 = 1 << 32;
/// The most before one that is inserted, since others usually follow it into the same gap.
const INSERTED_GAP: u64 = 1 << 16;

#[derive(Clone, Copy, Debug, Default)]
pub struct Ends {
    pub first: Option<InstId>,
    pub last: Option<InstId>,
}

#[inline(always)]
fn slot(id: impl Key) -> usize {
    id.data().as_ffi() as u32 as usize
}

impl Layout {
    pub fn reserve(&mut self, insts: usize) {
        self.nodes.reserve(insts);
    }

    pub fn add_block(&mut self, block: BlockId) {
        self.ends.resize(slot(block) + 1, Ends::default());
    }

    pub fn node(&self, inst: InstId) -> Node {
        self.nodes[slot(inst)]
    }

    pub fn ends(&self, block: BlockId) -> Ends {
        self.ends[slot(block)]
    }

    #[inline(always)]
    pub fn link(&mut self, inst: InstId, Position { block, before: next }: Position) {
        let prev = self.prev_link(block, next).replace(inst);
        *self.next_link(block, prev) = Some(inst);
        let floor = prev.map_or(0, |prev| self.node(prev).rank);
        let gap =
            next.map_or(APPENDED_GAP, |next| INSERTED_GAP.min((self.node(next).rank - floor) / 2));
        let node = Node { block, prev, next, rank: floor + gap };
        while self.nodes.len() <= slot(inst) {
            self.nodes.push(node);
        }
        self.nodes[slot(inst)] = node;
        if gap == 0 {
            self.spread(inst, floor);
        }
    }

    /// Ranks `first` and as few as can be after it anew, above `floor`. Asking for room that grows
    /// with the square of their number makes insertion logarithmic on average (Dietz and Sleator).
    #[cold]
    fn spread(&mut self, first: InstId, floor: u64) {
        let later = std::iter::successors(self.node(first).next, |&inst| self.node(inst).next);
        let (count, gap) = (2..)
            .zip(later)
            .map(|(count, inst)| (count, (self.node(inst).rank - floor) / count))
            .find(|&(count, gap)| gap > count)
            .unwrap_or((u64::MAX, APPENDED_GAP));
        let mut next = Some(first);
        for place in 1..count {
            let Some(inst) = next else { break };
            self.nodes[slot(inst)].rank = floor + place * gap;
            next = self.node(inst).next;
        }
    }

    pub fn unlink(&mut self, inst: InstId) {
        let Node { block, prev, next, .. } = self.node(inst);
        *self.next_link(block, prev) = next;
        *self.prev_link(block, next) = prev;
    }

    /// The link that leaves `inst` forwards, or the block's start if there is none.
    fn next_link(&mut self, block: BlockId, inst: Option<InstId>) -> &mut Option<InstId> {
        match inst {
            Some(inst) => &mut self.nodes[slot(inst)].next,
            None => &mut self.ends[slot(block)].first,
        }
    }

    fn prev_link(&mut self, block: BlockId, inst: Option<InstId>) -> &mut Option<InstId> {
        match inst {
            Some(inst) => &mut self.nodes[slot(inst)].prev,
            None => &mut self.ends[slot(block)].last,
        }
    }

    pub fn insts(&self, block: BlockId) -> Insts<'_> {
        Insts { layout: self, left: self.ends(block) }
    }
}

/// A block's instructions, from either end.
#[derive(Clone)]
pub struct Insts<'a> {
    layout: &'a Layout,
    left: Ends,
}

impl Iterator for Insts<'_> {
    type Item = InstId;

    #[inline]
    fn next(&mut self) -> Option<InstId> {
        let inst = self.left.first?;
        if self.left.last == Some(inst) {
            self.left = Ends::default();
        } else {
            self.left.first = self.layout.nodes[slot(inst)].next;
        }
        Some(inst)
    }
}

impl DoubleEndedIterator for Insts<'_> {
    fn next_back(&mut self) -> Option<InstId> {
        let inst = self.left.last?;
        if self.left.first == Some(inst) {
            self.left = Ends::default();
        } else {
            self.left.last = self.layout.nodes[slot(inst)].prev;
        }
        Some(inst)
    }
}
