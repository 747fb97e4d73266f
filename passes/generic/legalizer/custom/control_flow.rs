//! Joins `llvm.amdgcn.if`, `else` and `loop` with the branch on their result, into one instruction
//! that sets EXEC and branches.

use super::super::{Legalized, Legalizer};
use crate::edit::generic::{Node, Value};
use crate::mir::{BlockId, Constraint, Function, InstId, Operand, RegOperand, Site};
use crate::target::{Opcode, op};

/// The end of a block that branches on a condition.
struct Branches {
    negation: Option<InstId>,
    conditional: InstId,
    /// None if the block falls through.
    unconditional: Option<InstId>,
    if_true: BlockId,
    if_false: BlockId,
}

impl Legalizer<'_> {
    /// `opcode` branches where the condition is false, so the targets change places.
    pub(super) fn divergent_branch(&mut self, node: &Node, opcode: Opcode) -> Option<Legalized> {
        let (&condition, saved_exec) = node.defs.split_first()?;
        let input =
            node.source().filter(|_| saved_exec.len() == usize::from(opcode != op::SI_LOOP))?;
        let branches = Branches::on(self.func, condition, self.func.block_of(node.id))?;

        self.position = self.func.before(branches.conditional);
        let saved = saved_exec.iter().map(|&mask| RegOperand::def(mask));
        self.machine()
            .build(opcode)
            .args(saved)
            .arg(input)
            .arg(Operand::Block(branches.if_false))
            .emit();
        let taken = Operand::Block(branches.if_true);
        match branches.unconditional {
            Some(inst) => self.func.set_operand(Site { inst, index: 0 }, taken),
            None => _ = self.anew(op::G_BR, &[], &[taken]),
        }
        for mask in saved_exec.iter().chain([&input]) {
            self.func.vregs[mask.reg].constraint =
                Constraint::Class(self.cx.target.wave().mask_class);
        }
        self.go_before(node.id);
        self.remove(branches.conditional);
        if let Some(negation) = branches.negation {
            // Once it reads only its constant, the call is not among what it alone needed.
            let all_ones = *self.func[negation].operands.last()?;
            self.func.set_operand(Site { inst: negation, index: 1 }, all_ones);
            self.erase_with_dead_defs(negation);
        }
        Some(Legalized::Replaced)
    }
}

impl Branches {
    /// None unless `block` branches on `condition` or its negation, and nothing else reads those.
    fn on(func: &Function, condition: Value, block: BlockId) -> Option<Self> {
        let reader = |value: Value| func.node(func.sole_use(value.reg)?.inst);
        let first = reader(condition)?;
        let is_all_ones = |&value: &Value| func.integer(value).is_some_and(|it| it.signed() == -1);
        let is_negated = first.opcode == op::G_XOR && first.srcs.get(1).is_some_and(is_all_ones);
        let conditional = if is_negated { reader(first.result()?)?.id } else { first.id };
        if func[conditional].opcode != op::G_BRCOND || func.block_of(conditional) != block {
            return None;
        }
        let target = |branch: InstId| func[branch].operands.iter().find_map(Operand::block);
        let unconditional = func.next_inst(conditional);
        let otherwise = match unconditional {
            Some(branch) => target(branch).filter(|_| func[branch].opcode == op::G_BR)?,
            None => func.next_block(block)?,
        };
        let taken = target(conditional)?;
        let (if_true, if_false) = if is_negated { (otherwise, taken) } else { (taken, otherwise) };
        let negation = is_negated.then_some(first.id);
        Some(Self { negation, conditional, unconditional, if_true, if_false })
    }
}
