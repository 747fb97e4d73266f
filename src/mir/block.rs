//! Basic blocks, less their instructions.

use smallvec::SmallVec;

use super::{Align, IrName};
use crate::diagnostic::Span;
use crate::target::{PhysReg, Release};

slotmap::new_key_type! {
    /// Names a basic block of one function.
    pub struct BlockId;
}

#[derive(Clone, Debug, Default)]
pub struct Block {
    /// Its place in the function, whatever number the file gave it.
    pub number: usize,
    /// The N of `bb.N` when it is printed. As in llc, a new block takes the next, wherever it goes.
    pub label: usize,
    pub ir_block: Option<IrName>,
    pub attributes: BlockAttributes,
    pub successors: SmallVec<[Successor; 2]>,
    pub predecessors: SmallVec<[BlockId; 2]>,
    pub live_ins: Vec<LiveIn>,
    /// Its label in the input.
    pub span: Span,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct BlockAttributes {
    pub address_taken: bool,
    pub ir_address_taken: Option<IrName>,
    pub landing_pad: bool,
    pub inline_asm_target: bool,
    pub funclet_entry: bool,
    pub scope_entry: bool,
    pub alignment: Align,
    pub section: Option<Section>,
    pub id: Option<(u32, u32)>,
    pub call_frame_size: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Section {
    Exception,
    Cold,
    Numbered(u32),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Successor {
    pub block: BlockId,
    /// Out of [`Successor::CERTAIN`]. None until they are normalized.
    pub probability: Option<u32>,
}

impl Successor {
    pub const CERTAIN: u32 = 1 << 31;

    /// Scales the probabilities to add up to one, rounding as llc does.
    /// The unknown ones share what is left.
    pub fn normalize(successors: &mut [Self]) {
        let (one, count) = (u64::from(Self::CERTAIN), successors.len() as u64);
        let sum: u64 =
            successors.iter().filter_map(|successor| successor.probability).map(u64::from).sum();
        let unknown =
            successors.iter().filter(|successor| successor.probability.is_none()).count() as u64;
        for successor in successors {
            let scaled = match successor.probability.map(u64::from) {
                None => one.saturating_sub(sum) / unknown,
                Some(known) if unknown > 0 && sum <= one => known,
                Some(_) if sum == 0 => (one + count / 2) / count,
                Some(known) => (known * one + sum / 2) / sum,
            };
            successor.probability = Some(scaled as u32);
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct LiveIn {
    pub reg: PhysReg,
    pub lanes: u64,
}

impl LiveIn {
    pub const ALL_LANES: u64 = u64::MAX;

    pub fn whole(reg: PhysReg) -> Self {
        Self { reg, lanes: Self::ALL_LANES }
    }
}

impl Block {
    /// An empty block that stands for the same IR block, and the same line.
    pub fn offshoot(&self) -> Self {
        Self { ir_block: self.ir_block, span: self.span, ..Self::default() }
    }

    pub fn successor_blocks(&self) -> impl DoubleEndedIterator<Item = BlockId> + Clone {
        self.successors.iter().map(|successor| successor.block)
    }

    /// Whether this very register is listed; one that overlaps it does not count.
    pub fn lists_live_in(&self, reg: PhysReg) -> bool {
        self.live_ins.iter().any(|live| live.reg == reg && live.lanes != 0)
    }

    /// Puts the live-ins in the release's register order, each once.
    pub fn sort_live_ins(&mut self, release: Release) {
        self.live_ins.sort_by_key(|live| release.register_number(live.reg));
        self.live_ins.dedup_by(|later, kept| {
            let same = later.reg == kept.reg;
            if same {
                kept.lanes |= later.lanes;
            }
            same
        });
    }
}
