//! What a block's successors are taken to be when the text leaves them out.

use rustc_hash::FxHashSet;
use smallvec::SmallVec;

use crate::mir::{BlockId, Context, Function, Operand, Successor};
use crate::target::InstProps;

/// The blocks that its instructions name, then the one that it falls into.
pub fn guessed_successors(cx: &Context, func: &Function, block: BlockId) -> SmallVec<[BlockId; 2]> {
    let mut successors = SmallVec::new();
    for inst in func.insts(block).map(|inst| &func[inst]) {
        if inst.operands.iter().any(|operand| operand.block().is_some())
            && !inst.is_phi()
            && !inst.is_inside_bundle()
        {
            successors.extend(inst.operands.iter().filter_map(Operand::block));
        }
    }
    successors.extend(fallthrough(cx, func, block));
    if successors.len() > 1 {
        let mut seen = FxHashSet::default();
        successors.retain(|successor| seen.insert(*successor));
    }
    successors
}

/// The next block, unless this one ends in a barrier.
pub fn fallthrough(cx: &Context, func: &Function, block: BlockId) -> Option<BlockId> {
    let is_barrier = |inst| cx.desc(&func[inst]).props().contains(InstProps::BARRIER);
    let last = func.bundles(block).rfind(|&inst| !func[inst].is_debug());
    func.next_block(block).filter(|_| !last.is_some_and(|head| func.bundle(head).any(is_barrier)))
}

/// Scales the probabilities to add up to one, rounding as llc does. The unknown ones share what is left.
pub fn normalize(successors: &mut [Successor]) {
    let (one, count) = (u64::from(Successor::CERTAIN), successors.len() as u64);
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

/// Whether leaving the probabilities out would lose nothing.
pub fn are_equally_likely(successors: &[Successor]) -> bool {
    let mut given = SmallVec::<[Successor; 2]>::from_slice(successors);
    let mut unknown: SmallVec<[_; 2]> =
        given.iter().map(|&known| Successor { probability: None, ..known }).collect();
    normalize(&mut given);
    normalize(&mut unknown);
    successors.len() <= 1 || given == unknown
}
