//! What a block's successors are taken to be when the text leaves them out.

use rustc_hash::FxHashSet;
use smallvec::SmallVec;

use crate::mir::{BlockId, Context, Function, Operand, Successor};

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
    successors.extend(cx.fallthrough(func, block));
    if successors.len() > 1 {
        let mut seen = FxHashSet::default();
        successors.retain(|successor| seen.insert(*successor));
    }
    successors
}

/// Whether leaving the probabilities out would lose nothing.
pub fn are_equally_likely(successors: &[Successor]) -> bool {
    let mut given = SmallVec::<[Successor; 2]>::from_slice(successors);
    let mut unknown: SmallVec<[_; 2]> =
        given.iter().map(|&known| Successor { probability: None, ..known }).collect();
    Successor::normalize(&mut given);
    Successor::normalize(&mut unknown);
    successors.len() <= 1 || given == unknown
}
