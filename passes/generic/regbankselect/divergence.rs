//! Where control flow makes lanes differ although every source is scalar. llc goes by the sources
//! alone, and keeps such a value in an SGPR, where the last write serves all lanes.

use rustc_hash::FxHashSet;

use super::Mapper;
use crate::analysis::loops::Loops;
use crate::edit::generic::{MAX_CHAIN, Node, Value};
use crate::mir::{BlockId, Inst, InstId, Operand};
use crate::target::{intrinsic, op};

impl Mapper<'_> {
    /// Whether lanes that a branch has parted come together at `block`.
    pub(super) fn is_divergent_join(&self, block: BlockId) -> bool {
        let skips_here = |inst: &Inst| {
            matches!(inst.opcode, op::SI_IF | op::SI_ELSE)
                && inst.operands.contains(&Operand::Block(block))
        };
        self.func[block].predecessors.iter().any(|&from| {
            let terminators = self.func.bundles_after(self.cx.first_terminator(self.func, from));
            terminators.map(|inst| &self.func[inst]).any(skips_here)
        })
    }

    /// Whether lanes may get different values from `phi`, by the way that each came.
    pub(super) fn depends_on_path(&self, phi: &Node) -> bool {
        let func = &*self.func;
        let inputs = phi.srcs.iter().filter(|&&src| !func.is_undefined(src));
        let mut inputs = inputs.map(|&src| func.ignoring_copies(src));
        let same = |one, other| {
            one == other || func.constant(one).is_some_and(|it| func.constant(other) == Some(it))
        };
        self.observer.is_divergent_join
            && !phi.srcs.iter().any(|&src| self.is_control_mask(src))
            && inputs.next().is_some_and(|first| inputs.any(|input| !same(first, input)))
    }

    /// Whether the scalar that `copy` reads may change from one round of a loop to the next. An
    /// earlier pass marks the copies that are read after a loop which lanes leave in turn.
    pub(super) fn depends_on_round(&self, copy: InstId, src: Value) -> bool {
        let func = &*self.func;
        let loops = self.observer.loops.get_or_init(|| Loops::of(func));
        let Some(outermost) = loops.around(func.block_of(copy)).last() else { return false };
        let (mut open, mut seen) = (vec![src.reg], FxHashSet::default());
        while let Some(reg) = open.pop() {
            let def = func.def_of(reg).filter(|&def| loops.contains(outermost, func.block_of(def)));
            let Some(def) = def.filter(|&def| seen.insert(def)) else { continue };
            if is_new_each_round(&func[def]) || seen.len() > MAX_CHAIN {
                return !self.is_control_mask(src);
            }
            open.extend(func[def].uses().filter_map(|operand| operand.reg.virt()));
        }
        false
    }

    /// Whether `value` is a mask that control flow keeps for the whole wave.
    fn is_control_mask(&self, value: Value) -> bool {
        let def = self.func.def_of(self.func.ignoring_copies(value).reg);
        def.map(|def| &self.func[def]).is_some_and(|inst| {
            matches!(inst.opcode, op::SI_IF | op::SI_ELSE)
                || inst.intrinsic() == Some(intrinsic::AMDGCN_IF_BREAK)
        })
    }
}

/// Whether its result follows from more than its virtual sources.
fn is_new_each_round(inst: &Inst) -> bool {
    match inst.opcode {
        op::COPY => inst.operands.get(1).is_some_and(|src| src.phys().is_some()),
        op::G_PHI
        | op::G_INTRINSIC_CONVERGENT
        | op::G_INTRINSIC_W_SIDE_EFFECTS
        | op::G_INTRINSIC_CONVERGENT_W_SIDE_EFFECTS
        | op::G_READCYCLECOUNTER
        | op::G_READSTEADYCOUNTER => true,
        _ => false,
    }
}
