//! The blocks in which the frame is built and removed.

use bitvec::bitvec;

use super::Result;
use crate::diagnostic::Diagnostic;
use crate::mir::{BlockId, Context, Function};

pub struct SaveRestoreBlocks {
    pub prologue: BlockId,
    pub epilogues: Vec<BlockId>,
}

impl SaveRestoreBlocks {
    /// Uses up the header's save and restore points. None if the function has no blocks.
    pub fn take(cx: &Context, func: &mut Function) -> Result<Option<Self>> {
        let Some((prologue, epilogues)) = cx.save_and_restore_blocks(func) else { return Ok(None) };
        func.frame.save_points.clear();
        func.frame.restore_points.clear();
        let mut blocks = func.blocks().iter().copied();
        if let Some(funclet) = blocks.find(|&block| func[block].attributes.funclet_entry) {
            let error = Diagnostic::error(
                "a funclet needs a frame of its own, and AMD GPUs have no such thing",
            );
            return Err(error.at(func[funclet].span));
        }
        Ok(Some(Self { prologue, epilogues }))
    }

    /// The blocks at whose start the callee-saved registers still hold the caller's values.
    pub fn outside_frame(&self, func: &Function) -> Vec<BlockId> {
        let after_epilogues =
            self.epilogues.iter().flat_map(|&block| func[block].successor_blocks());
        let mut pending: Vec<_> = after_epilogues.chain(func.entry()).collect();
        let mut found = vec![self.prologue];
        let mut seen = bitvec![0; func.blocks().len()];
        seen.set(func[self.prologue].number, true);
        while let Some(block) = pending.pop() {
            if !seen.replace(func[block].number, true) {
                found.push(block);
                pending.extend(func[block].successor_blocks());
            }
        }
        found
    }
}
