//! A machine function, and the edits that keep its parts in step.

use std::ops::{Deref, DerefMut, Index, IndexMut};

use bitflags::bitflags;
use slotmap::SlotMap;

use super::layout::{Insts, Layout, Node};
use super::{
    Align, Block, BlockId, Frame, Info, Inst, InstFlags, InstId, Names, Position, SideTables, Uses,
    VirtReg, VirtRegs,
};
use crate::diagnostic::{Diagnostic, Span};
use crate::target::PhysReg;

#[derive(Clone, Debug, Default)]
pub struct Function {
    pub name: String,
    /// Its `name:` in the input.
    pub span: Span,
    pub alignment: Align,
    pub props: Props,
    pub vregs: VirtRegs,
    /// The arguments' registers, each with the virtual register that copies it.
    pub live_ins: Vec<(PhysReg, Option<VirtReg>)>,
    /// Replaces the calling convention's list of callee-saved registers.
    pub callee_saved_registers: Option<Vec<PhysReg>>,
    /// A bit for each reserved register unit, once a pass has settled them. Until then they follow
    /// from the header.
    pub reserved_units: Option<Vec<u64>>,
    pub frame: Frame,
    pub info: Info,
    pub side: SideTables,
    pub names: Names,
    /// What the running pass has to say but does not stop for. An error here still fails the run.
    pub diagnostics: Vec<Diagnostic>,
    blocks: SlotMap<BlockId, Block>,
    order: Vec<BlockId>,
    next_label: usize,
    insts: SlotMap<InstId, Inst>,
    layout: Layout,
    pub(super) uses: Option<Uses>,
}

bitflags! {
    /// What holds of a function: how far it has been compiled, and what it contains.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub struct Props: u32 {
        const IS_SSA = 1;
        const NO_PHIS = 1 << 1;
        const NO_VREGS = 1 << 2;
        const TRACKS_LIVENESS = 1 << 3;
        const LEGALIZED = 1 << 4;
        const REG_BANK_SELECTED = 1 << 5;
        const SELECTED = 1 << 6;
        const FAILED_ISEL = 1 << 7;
        const FAILS_VERIFICATION = 1 << 8;
        const TRACKS_DEBUG_USER_VALUES = 1 << 9;
        const EXPOSES_RETURNS_TWICE = 1 << 10;
        const HAS_WIN_CFI = 1 << 11;
        const HAS_FAKE_USES = 1 << 12;
        const CALLS_EH_RETURN = 1 << 13;
        const CALLS_UNWIND_INIT = 1 << 14;
        const HAS_EH_CONT_TARGET = 1 << 15;
        const HAS_EH_SCOPES = 1 << 16;
        const HAS_EH_FUNCLETS = 1 << 17;
        const IS_OUTLINED = 1 << 18;
        const DEBUG_INSTR_REF = 1 << 19;
    }
}

impl Function {
    /// The blocks in order.
    pub fn blocks(&self) -> &[BlockId] {
        &self.order
    }

    pub fn entry(&self) -> Option<BlockId> {
        self.order.first().copied()
    }

    /// The block that `block` would fall into.
    pub fn next_block(&self, block: BlockId) -> Option<BlockId> {
        self.order.get(self[block].number + 1).copied()
    }

    pub fn append_block(&mut self, block: Block) -> BlockId {
        let (number, label) = (self.order.len(), self.next_label);
        let id = self.blocks.insert(Block { number, label, ..block });
        self.next_label += 1;
        self.order.push(id);
        self.layout.add_block(id);
        id
    }

    /// Puts a block with no edges after `previous`, and renumbers those that follow.
    pub fn insert_block_after(&mut self, previous: BlockId, block: Block) -> BlockId {
        let (id, place) = (self.append_block(block), self[previous].number + 1);
        self.order[place..].rotate_right(1);
        for (number, &moved) in self.order.iter().enumerate().skip(place) {
            self.blocks[moved].number = number;
        }
        id
    }

    /// Puts all the blocks in `order`. Many new ones are placed in linear time by appending them
    /// first.
    pub fn arrange_blocks(&mut self, order: Vec<BlockId>) {
        debug_assert_eq!(order.len(), self.order.len());
        self.order = order;
        for (number, &block) in self.order.iter().enumerate() {
            self.blocks[block].number = number;
        }
    }

    /// Uses up a label, as a block of llc's does that is made and then dropped.
    pub fn skip_label(&mut self) {
        self.next_label += 1;
    }

    /// Labels each block by its place, as LLVM's `RenumberBlocks` does.
    pub fn relabel_blocks(&mut self) {
        self.blocks.values_mut().for_each(|block| block.label = block.number);
        self.next_label = self.order.len();
    }

    /// A block's instructions, those inside bundles too.
    pub fn insts(&self, block: BlockId) -> Insts<'_> {
        self.layout.insts(block)
    }

    /// Every instruction, in order.
    pub fn all_insts(&self) -> impl DoubleEndedIterator<Item = InstId> + Clone {
        self.order.iter().flat_map(|&block| self.insts(block))
    }

    /// A block's instructions, with only the head standing for each bundle.
    pub fn bundles(&self, block: BlockId) -> impl DoubleEndedIterator<Item = InstId> + Clone {
        self.insts(block).filter(|&inst| !self[inst].is_inside_bundle())
    }

    /// `head` and the instructions bundled after it.
    pub fn bundle(&self, head: InstId) -> impl Iterator<Item = InstId> + Clone {
        std::iter::successors(Some(head), |&inst| {
            self[inst]
                .flags
                .contains(InstFlags::BUNDLED_SUCC)
                .then(|| self.next_inst(inst))
                .flatten()
        })
    }

    pub fn inst_count(&self) -> usize {
        self.insts.len()
    }

    /// Whether work on it is worth sharing among threads.
    pub fn is_large(&self) -> bool {
        self.inst_count() > 20_000
    }

    /// Refuses a function that `pass` cannot take. Only a virtual register that is in use matters,
    /// whatever the header declares or denies.
    pub fn require_allocation(&self, pass: &str) -> Result<(), Diagnostic> {
        let Some(inst) = self.first_with_virtual_register() else { return Ok(()) };
        let error =
            format!("{pass} runs after register allocation, but this names a virtual register");
        Err(Diagnostic::error(error).at(self[inst].span))
    }

    pub fn first_with_virtual_register(&self) -> Option<InstId> {
        if self.vregs.is_empty() {
            return None;
        }
        self.all_insts().find(|&inst| self[inst].regs().any(|it| it.reg.virt().is_some()))
    }

    /// Whether `inst` has not been removed.
    pub fn contains(&self, inst: InstId) -> bool {
        self.insts.contains_key(inst)
    }

    /// The layout does not notice an id that has been removed.
    #[inline(always)]
    fn links(&self, inst: InstId) -> Node {
        debug_assert!(self.contains(inst), "the instruction has been removed");
        self.layout.node(inst)
    }

    pub fn block_of(&self, inst: InstId) -> BlockId {
        self.links(inst).block
    }

    pub fn first_inst(&self, block: BlockId) -> Option<InstId> {
        self.layout.ends(block).first
    }

    pub fn last_inst(&self, block: BlockId) -> Option<InstId> {
        self.layout.ends(block).last
    }

    /// The next instruction in the same block.
    pub fn next_inst(&self, inst: InstId) -> Option<InstId> {
        self.links(inst).next
    }

    /// The previous instruction in the same block.
    pub fn prev_inst(&self, inst: InstId) -> Option<InstId> {
        self.links(inst).prev
    }

    /// Whether `one` stands before `other` in the function, in constant time.
    pub fn comes_before(&self, one: InstId, other: InstId) -> bool {
        let place = |Node { block, rank, .. }| (self[block].number, rank);
        place(self.links(one)) < place(self.links(other))
    }

    pub fn reserve(&mut self, insts: usize) {
        self.insts.reserve(insts);
        self.layout.reserve(self.insts.capacity());
    }

    /// Inserts `inst` as it is. Within a bundle, it joins the bundle.
    #[inline(always)]
    pub fn insert(&mut self, position: Position, mut inst: Inst) -> InstId {
        if position.before.is_some_and(|next| self[next].is_inside_bundle()) {
            inst.flags |= InstFlags::BUNDLED_PRED | InstFlags::BUNDLED_SUCC;
        }
        let id = self.insts.insert(inst);
        self.layout.link(id, position);
        if let Some(uses) = &mut self.uses {
            uses.inserted(id, &self.insts[id]);
        }
        id
    }

    /// Takes one instruction out of the function, and out of its bundle.
    pub fn remove(&mut self, id: InstId) -> Option<Inst> {
        let inst = self.insts.remove(id)?;
        let node = self.layout.node(id);
        let joined = InstFlags::BUNDLED_PRED | InstFlags::BUNDLED_SUCC;
        let loosened = match inst.flags & joined {
            InstFlags::BUNDLED_PRED => node.prev.zip(Some(InstFlags::BUNDLED_SUCC)),
            InstFlags::BUNDLED_SUCC => node.next.zip(Some(InstFlags::BUNDLED_PRED)),
            _ => None,
        };
        if let Some((neighbour, flag)) = loosened {
            self.insts[neighbour].flags.remove(flag);
        }
        self.layout.unlink(id);
        if let Some(uses) = &mut self.uses {
            uses.removed(id);
        }
        Some(inst)
    }

    /// Moves an instruction, and leaves its bundle flags as they are.
    pub fn move_inst(&mut self, id: InstId, position: Position) {
        self.layout.unlink(id);
        self.layout.link(id, position);
    }

    /// Takes out `head` and the instructions bundled after it; of a member, only itself.
    pub fn erase(&mut self, head: InstId) {
        let mut next = Some(head);
        while let Some(inst) = next {
            next = self.bundle(inst).nth(1).filter(|_| !self[inst].is_inside_bundle());
            self.remove(inst);
        }
    }

    /// Lends an instruction for editing. The use chains catch up when the loan ends.
    #[inline]
    pub fn inst_mut(&mut self, id: InstId) -> InstMut<'_> {
        let inst = &mut self.insts[id];
        let tracked = self.uses.as_mut().map(|uses| (uses, inst.operands.len()));
        InstMut { id, inst, tracked }
    }
}

pub struct InstMut<'f> {
    id: InstId,
    inst: &'f mut Inst,
    tracked: Option<(&'f mut Uses, usize)>,
}

impl Deref for InstMut<'_> {
    type Target = Inst;

    fn deref(&self) -> &Inst {
        self.inst
    }
}

impl DerefMut for InstMut<'_> {
    fn deref_mut(&mut self) -> &mut Inst {
        self.inst
    }
}

impl Drop for InstMut<'_> {
    fn drop(&mut self) {
        if let Some((uses, old_len)) = &mut self.tracked {
            uses.changed(self.id, *old_len, self.inst);
        }
    }
}

impl Index<InstId> for Function {
    type Output = Inst;

    fn index(&self, inst: InstId) -> &Inst {
        &self.insts[inst]
    }
}

impl Index<BlockId> for Function {
    type Output = Block;

    fn index(&self, block: BlockId) -> &Block {
        &self.blocks[block]
    }
}

impl IndexMut<BlockId> for Function {
    fn index_mut(&mut self, block: BlockId) -> &mut Block {
        &mut self.blocks[block]
    }
}
