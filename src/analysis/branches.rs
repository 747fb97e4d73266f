//! Where the branches that end a block lead. LLVM's counterpart is `SIInstrInfo::analyzeBranch`.

use crate::mir::{BlockId, Context, Function, Inst, InstId};
use crate::target::{InstProps, Opcode, op};

/// How control leaves a block.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exit {
    FallsThrough,
    Jumps(BlockId),
    /// With no `otherwise`, it falls through when the condition fails.
    Forks {
        branch: InstId,
        taken: BlockId,
        otherwise: Option<BlockId>,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BranchKind {
    Conditional,
    Unconditional,
}

/// The branch that is taken exactly when `opcode` is not.
pub fn opposite(opcode: Opcode) -> Option<Opcode> {
    const PAIRS: [[Opcode; 2]; 3] = [
        [op::S_CBRANCH_SCC0, op::S_CBRANCH_SCC1],
        [op::S_CBRANCH_VCCZ, op::S_CBRANCH_VCCNZ],
        [op::S_CBRANCH_EXECZ, op::S_CBRANCH_EXECNZ],
    ];
    let pair = PAIRS.into_iter().find(|pair| pair.contains(&opcode))?;
    pair.into_iter().find(|&other| other != opcode)
}

impl Inst {
    /// The block that a branch names.
    pub fn destination(&self) -> Option<BlockId> {
        self.operands.first()?.block()
    }
}

impl Context<'_> {
    /// None unless `inst` is a direct branch.
    pub fn branch_kind(&self, func: &Function, inst: InstId) -> Option<BranchKind> {
        let has = |props| self.has_prop(func, inst, props);
        (has(InstProps::BRANCH) && !has(InstProps::INDIRECT_BRANCH)).then(|| {
            if has(InstProps::BARRIER) {
                BranchKind::Unconditional
            } else {
                BranchKind::Conditional
            }
        })
    }

    pub fn terminators<'f>(
        &self,
        func: &'f Function,
        block: BlockId,
    ) -> impl Iterator<Item = InstId> + use<'f> {
        let tail = func.bundles_after(self.first_terminator(func, block));
        tail.filter(|&inst| !func[inst].is_debug())
    }

    /// None if the block returns, or ends in any other way.
    pub fn exit(&self, func: &Function, block: BlockId) -> Option<Exit> {
        let only_sets_exec = |&inst: &InstId| func[inst].opcode.name().ends_with("_term");
        let mut branches = self.terminators(func, block).skip_while(only_sets_exec);
        let jump =
            |inst: InstId| func[inst].destination().filter(|_| func[inst].opcode == op::S_BRANCH);
        let Some(branch) = branches.next() else { return Some(Exit::FallsThrough) };
        if opposite(func[branch].opcode).is_none() {
            return jump(branch).map(Exit::Jumps);
        }
        let otherwise = branches.next().map_or(Some(None), |inst| jump(inst).map(Some))?;
        Some(Exit::Forks { branch, taken: func[branch].destination()?, otherwise })
    }
}
