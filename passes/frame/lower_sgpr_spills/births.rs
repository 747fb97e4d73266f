//! Each write of a lane keeps the others, so a virtual VGPR needs a definition above all its uses.

use rustc_hash::FxHashMap;

use crate::analysis::dataflow::{Direction, Problem, solve};
use crate::analysis::dominators::Dominators;
use crate::analysis::loops::Loops;
use crate::edit::builder::Builder;
use crate::mir::{BlockId, Context, Function, InstId, Position, VirtReg};
use crate::target::{LlcFault, op};

/// A virtual VGPR that holds spilled SGPRs.
pub struct Holder {
    pub vgpr: VirtReg,
    /// In the order of the function.
    pub accesses: Vec<Access>,
}

#[derive(Clone, Copy)]
pub struct Access {
    /// The first instruction of the spill that it is a part of.
    pub start: InstId,
    pub lane: u32,
    pub is_write: bool,
}

pub fn insert(cx: &Context, func: &mut Function, holders: &[Holder]) {
    let (dominators, loops) = (Dominators::of(func), Loops::of(func));
    for holder in holders {
        func.vregs[holder.vgpr].is_whole_wave = true;
        let Some(mut birth) = above_all(cx, func, &dominators, holder) else { continue };
        if let Some(header) = loops.around(birth.block).last()
            && let Some(above) = dominators.immediate(header)
            && !is_written_before_each_read(func, &dominators, holder)
            && carries_lanes(func, &loops, holder, header, birth.block)
            && !cx.repeats(
                LlcFault::LanesUndefinedInLoop,
                func,
                birth.before.map(|it| func[it].span),
            )
        {
            birth = cx.first_terminator(func, above);
        }
        let debug_location = birth.before.and_then(|inst| func[inst].debug_location);
        let mut at = Builder::new(cx, func.cursor(birth));
        at.debug_location = debug_location;
        at.build(op::IMPLICIT_DEF).def(holder.vgpr).emit();
    }
}

/// The last place that every path to an access passes.
fn above_all(
    cx: &Context,
    func: &Function,
    tree: &Dominators,
    holder: &Holder,
) -> Option<Position> {
    let starts = holder.accesses.iter().map(|access| func.before(access.start));
    let mut reachable = starts.clone().filter(|start| tree.dominates(start.block, start.block));
    let Some(first) = reachable.next() else { return starts.into_iter().next() };
    let block = reachable.fold(first.block, |top, start| {
        let mut upwards = std::iter::successors(Some(top), |&block| tree.immediate(block));
        upwards.find(|&block| tree.dominates(block, start.block)).unwrap_or(top)
    });
    let own = starts.into_iter().find(|start| start.block == block);
    Some(own.unwrap_or_else(|| cx.first_terminator(func, block)))
}

/// So it usually is, which spares a walk over the function.
fn is_written_before_each_read(func: &Function, tree: &Dominators, holder: &Holder) -> bool {
    // Only the first and the latest write of each lane are tried.
    let mut writes = [None; u64::BITS as usize];
    holder.accesses.iter().all(|&Access { start, lane, is_write }| {
        let writes = &mut writes[lane as usize];
        if is_write {
            writes.get_or_insert([start; 2])[1] = start;
        }
        is_write || writes.iter().flatten().any(|&write| tree.dominates_inst(func, write, start))
    })
}

/// Whether a lane that is written in the loop of `header` is live into `block`, which is in it.
fn carries_lanes(
    func: &Function,
    loops: &Loops,
    holder: &Holder,
    header: BlockId,
    block: BlockId,
) -> bool {
    let (mut live, mut written) = (LiveLanes(FxHashMap::default()), 0);
    for &Access { start, lane, is_write } in &holder.accesses {
        let (at, lane) = (func.block_of(start), 1 << lane);
        let effect = live.0.entry(at).or_default();
        if is_write {
            effect.written |= lane;
            written |= if loops.contains(header, at) { lane } else { 0 };
        } else {
            effect.read_first |= lane & !effect.written;
        }
    }
    solve(func, &live).outputs[block] & written != 0
}

struct LiveLanes(FxHashMap<BlockId, Effect>);

/// What a block does to the lanes of one VGPR, a bit for each.
#[derive(Clone, Copy, Default)]
struct Effect {
    read_first: u64,
    written: u64,
}

impl Problem for LiveLanes {
    type Fact = u64;

    const DIRECTION: Direction = Direction::Backward;

    fn seed(&self, _: BlockId) -> u64 {
        0
    }

    fn join(&self, live: &mut u64, successor: &u64) {
        *live |= successor;
    }

    fn transfer(&self, block: BlockId, live: &mut u64) {
        let effect = self.0.get(&block).copied().unwrap_or_default();
        *live = *live & !effect.written | effect.read_first;
    }
}
