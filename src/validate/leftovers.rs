//! Tests of GlobalISel leave their results in physical registers that nothing reads. To LLVM those
//! are dead, but a verdict that ignored them would be about nothing.

use super::{AFTER, BEFORE, Pair};
use crate::mir::{Function, Inst, InstId, Operand, Position, RegOperand};
use crate::target::{PhysReg, op};

/// Both functions with an `S_NOP` that uses each such result, and the registers. None if they leave
/// none, or not the same ones, as where the pass removes dead code or allocates registers.
pub fn with_uses(functions: Pair<&Function>) -> Option<(Pair<Function>, Vec<PhysReg>)> {
    let left = functions.map(unread);
    let [old, new] = left.each_ref().map(|all| Vec::from_iter(all.iter().map(|it| it.1)));
    if old.is_empty() || old != new {
        return None;
    }
    let marked = [BEFORE, AFTER].map(|side| {
        let mut func = functions[side].clone();
        for &(id, reg) in &left[side] {
            let mut marker = Inst { span: func[id].span, ..Inst::new(op::S_NOP) };
            marker.operands.extend([Operand::Imm(0), RegOperand::implicit_use(reg).into()]);
            func.insert(Position { block: func.block_of(id), before: func.next_inst(id) }, marker);
        }
        func
    });
    Some((marked, old))
}

/// The instructions of the last blocks whose physical result is never read, before allocation.
fn unread(func: &Function) -> Vec<(InstId, PhysReg)> {
    if func.first_with_virtual_register().is_none() {
        return Vec::new();
    }
    let mut all = Vec::new();
    // What its mask has for lanes that are off is not settled.
    let is_condition = |it: &RegOperand| {
        it.reg.virt().and_then(|reg| func.vregs[reg].ty).is_some_and(|ty| ty.bits() == 1)
    };
    for &block in func.blocks().iter().filter(|&&it| func[it].successors.is_empty()) {
        let mut read: Vec<PhysReg> = Vec::new();
        for id in func.insts(block).rev().filter(|&id| !func[id].is_debug()) {
            let inst = &func[id];
            let result = inst.defs().next().filter(|it| !it.is_implicit() && !it.is_dead());
            let result = result.and_then(|it| it.reg.phys()).filter(|&it| {
                it.is_general()
                    && !inst.regs().any(is_condition)
                    && !read.iter().any(|used| used.overlaps(it))
                    && !inst.operands.iter().any(|operand| matches!(operand, Operand::RegMask(_)))
            });
            all.extend(result.map(|reg| (id, reg)));
            for used in inst.uses().filter_map(|it| it.reg.phys()) {
                if !read.contains(&used) {
                    read.push(used);
                }
            }
        }
    }
    all
}
