//! The order of the blocks and their offsets, while blocks are being added.

use slotmap::SecondaryMap;

use crate::analysis::size::inst_bytes;
use crate::mir::{BlockId, Context, Function, InstId, Position};

pub(super) struct Layout(SecondaryMap<BlockId, Place>);

#[derive(Clone, Copy, Default)]
struct Place {
    next: Option<BlockId>,
    offset: u64,
    /// The bytes before its terminators, which alone change.
    body: u64,
}

impl Layout {
    pub(super) fn of(cx: &Context, func: &Function) -> Self {
        let place = |&block: &BlockId| {
            let next = func.next_block(block);
            (block, Place { next, offset: 0, body: body_bytes(cx, func, block) })
        };
        let mut layout = Self(func.blocks().iter().map(place).collect());
        layout.place_all(cx, func);
        layout
    }

    pub(super) fn next(&self, block: BlockId) -> Option<BlockId> {
        self.0[block].next
    }

    pub(super) fn order(&self, func: &Function) -> Vec<BlockId> {
        std::iter::successors(func.entry(), |&block| self.next(block)).collect()
    }

    /// A new, empty block.
    pub(super) fn insert_after(&mut self, func: &mut Function, previous: BlockId) -> BlockId {
        let block = func.append_block(func[previous].offshoot());
        func[block].attributes.section = func[previous].attributes.section;
        let next = self.0[previous].next.replace(block);
        self.0.insert(block, Place { next, ..Place::default() });
        block
    }

    pub(super) fn measure(&mut self, cx: &Context, func: &Function, block: BlockId) {
        self.0[block].body = body_bytes(cx, func, block);
    }

    pub(super) fn place_all(&mut self, cx: &Context, func: &Function) {
        self.order(func).into_iter().for_each(|block| self.place_after(cx, func, block));
    }

    /// Works out where the block after `block` starts. Later ones keep their offsets.
    pub(super) fn place_after(&mut self, cx: &Context, func: &Function, block: BlockId) {
        let Some(next) = self.next(block) else { return };
        let end = self.offset_of(cx, func, Position::end_of(block));
        let alignment = func[next].attributes.alignment.bytes();
        // Beyond the function's own alignment, the padding is not known.
        let slack = alignment.saturating_sub(func.alignment.bytes());
        let start = end.checked_next_multiple_of(alignment).unwrap_or(u64::MAX);
        self.0[next].offset = start.saturating_add(slack);
    }

    pub(super) fn reaches(&self, cx: &Context, func: &Function, from: InstId, to: BlockId) -> bool {
        let start = self.offset_of(cx, func, func.before(from));
        // A branch counts dwords from its own end.
        let dwords = (i128::from(self.0[to].offset) - i128::from(start)) / 4 - 1;
        let reach = 1 << (cx.options.branch_bits - 1);
        (-reach..reach).contains(&dwords)
    }

    /// `position` is among the terminators of its block, or at the end.
    fn offset_of(&self, cx: &Context, func: &Function, position: Position) -> u64 {
        let Place { offset, body, .. } = self.0[position.block];
        let earlier =
            cx.terminators(func, position.block).take_while(|&it| Some(it) != position.before);
        offset.saturating_add(body).saturating_add(bytes(cx, func, earlier))
    }
}

fn body_bytes(cx: &Context, func: &Function, block: BlockId) -> u64 {
    bytes(cx, func, func.bundles_before(cx.first_terminator(func, block)))
}

fn bytes(cx: &Context, func: &Function, insts: impl Iterator<Item = InstId>) -> u64 {
    insts.map(|inst| inst_bytes(cx, func, inst)).fold(0, u64::saturating_add)
}
