//! Whether a value is the same, lane by lane, where it is made and where it is read.

use rustc_hash::FxHashSet;

use super::Folder;

use crate::mir::{BlockId, InstId, Reg};
use crate::target::{LlcFault, reg};

/// How many instructions llc looks through for a write to `$exec`.
const EXEC_SEARCH_LIMIT: usize = 20;

impl Folder<'_> {
    /// Whether `later` is sure to run with the lanes that `earlier` ran with.
    pub fn keeps_lanes(&self, earlier: InstId, later: InstId) -> bool {
        // Backwards, so that only the few readers just after a long run of debug values cross it.
        let preceding =
            std::iter::successors(self.func.prev_inst(later), |&inst| self.func.prev_inst(inst));
        let mut near =
            preceding.filter(|&inst| !self.func[inst].is_debug()).take(EXEC_SEARCH_LIMIT + 1);
        self.func.block_of(earlier) == self.func.block_of(later)
            && near.find(|&inst| inst == earlier || self.writes_exec(inst)) == Some(earlier)
    }

    /// Whether `$exec` changes after `earlier` in its block, before `later` or the block's branch.
    pub fn changes_lanes_after(&mut self, earlier: InstId, later: InstId) -> bool {
        let block = self.func.block_of(earlier);
        if !self.exec_writes.contains_key(&block) {
            let writes = (self.func.bundles(block))
                .filter(|&inst| self.writes_exec(inst) && !self.cx.is_terminator(self.func, inst));
            self.exec_writes.insert(block, writes.collect());
        }
        let (func, writes) = (&*self.func, &self.exec_writes[&block]);
        let passed = writes.partition_point(|&write| func.comes_before(write, earlier));
        let next = writes.get(passed);
        next.is_some_and(|&write| func.block_of(later) != block || func.comes_before(write, later))
    }

    /// Whether to keep `reader` from reading `source` in place of the result of `copy`.
    pub fn avoids_loop_exit(&mut self, source: Reg, copy: InstId, reader: InstId) -> bool {
        self.is_temporally_divergent(source, copy, reader)
            && self.avoids(LlcFault::FoldOutOfDivergentLoop, reader)
    }

    /// Temporal divergence: `copy` gives each lane the value that `source` had when that lane left
    /// a loop, whereas at `reader`, after the loop, a scalar holds only the last.
    fn is_temporally_divergent(&self, source: Reg, copy: InstId, reader: InstId) -> bool {
        let (func, legality) = (&*self.func, self.legality());
        let (from, to) = (func.block_of(copy), func.block_of(reader));
        let is_broadcast = legality.is_sgpr(source)
            && self.result(copy).is_some_and(|result| !legality.is_sgpr(result));
        from != to
            && is_broadcast
            && self.def(source).is_some_and(|def| self.varies_on_exit(def, from, to))
    }

    /// Whether a divergent loop that holds `def` is left between two blocks.
    pub fn varies_on_exit(&self, def: InstId, from: BlockId, to: BlockId) -> bool {
        let (loops, headers) =
            (self.loops, self.divergent_loops.get_or_init(|| self.find_divergent_loops()));
        loops.left_between(from, to).any(|header| {
            headers.contains(&header) && loops.contains(header, self.func.block_of(def))
        })
    }

    /// Those that a branch on `$exec` leaves.
    fn find_divergent_loops(&self) -> FxHashSet<BlockId> {
        let func = &*self.func;
        let branches_on_exec = |&&block: &&BlockId| {
            let mut terminators = func.bundles_after(self.cx.first_terminator(func, block));
            terminators.any(|inst| func[inst].reads(reg::EXEC) || func[inst].writes(reg::EXEC))
        };
        let edges = (func.blocks().iter().filter(branches_on_exec))
            .flat_map(|&from| func[from].successor_blocks().map(move |to| (from, to)));
        edges.flat_map(|(from, to)| self.loops.left_between(from, to)).collect()
    }

    fn writes_exec(&self, inst: InstId) -> bool {
        self.func.modifies(self.cx.release, inst, reg::EXEC)
    }
}
