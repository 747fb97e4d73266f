//! The instructions that a pass has added, removed, rewritten or moved, which tests must reach.

use std::hash::{Hash, Hasher};

use rustc_hash::{FxHashMap, FxHashSet, FxHasher};

use super::{AFTER, BEFORE, Pair, Side};
use crate::analysis::control::Orders;
use crate::diagnostic::Span;
use crate::mir::{Function, Inst, Operand, Reg};
use crate::semantics::{Operation, decode};

/// An instruction is unchanged if the other side has it as often, after the same neighbour.
pub fn changed(sides: Pair<Side>) -> Pair<FxHashSet<Span>> {
    let keyed = sides.map(|side| keys(side.func));
    let mut counts: FxHashMap<u64, Pair<usize>> = FxHashMap::default();
    for side in [BEFORE, AFTER] {
        keyed[side].iter().for_each(|&(key, _)| counts.entry(key).or_default()[side] += 1);
    }
    [BEFORE, AFTER].map(|side| {
        let is_new = |(key, _): &&(u64, Span)| counts[key][side] > counts[key][1 - side];
        keyed[side].iter().filter(is_new).map(|&(_, span)| span).collect()
    })
}

fn keys(func: &Function) -> Vec<(u64, Span)> {
    let mut is_idle = FxHashMap::default();
    let mut all = Vec::new();
    for block in Orders::of(func).pre {
        let mut previous = 0;
        for inst in func.insts(block).map(|id| &func[id]) {
            let is_nop = || decode(inst.opcode) == Some(Operation::Nop);
            if *is_idle.entry(inst.opcode).or_insert_with(is_nop) {
                continue;
            }
            let mut hasher = FxHasher::default();
            hash(func, inst, &mut hasher);
            for target in inst.operands.iter().filter_map(Operand::block).filter(|_| !inst.is_phi())
            {
                func.first_inst(target).map(|first| func[first].opcode).hash(&mut hasher);
            }
            let own = hasher.finish();
            previous.hash(&mut hasher);
            // A PHI has no code of its own, so the instruction after it answers for it.
            if inst.is_phi() {
                previous = hasher.finish();
            } else {
                all.push((hasher.finish(), inst.span));
                previous = own;
            }
        }
    }
    all
}

/// What does not depend on the function's own numbering, nor on flags that only tell of liveness.
fn hash(func: &Function, inst: &Inst, hasher: &mut FxHasher) {
    inst.opcode.hash(hasher);
    for operand in &inst.operands {
        match *operand {
            Operand::Reg(it) => {
                (it.sub, it.is_def()).hash(hasher);
                match it.reg {
                    Reg::Phys(reg) => reg.hash(hasher),
                    Reg::Virt(reg) => {
                        let info = &func.vregs[reg];
                        (info.written_number, info.name.map(|name| &func.names[name])).hash(hasher);
                    }
                }
            }
            Operand::Address(it) => (&func.names[it.name], it.flags, it.offset).hash(hasher),
            Operand::Block(_) | Operand::Metadata(_) => {}
            Operand::WideInt { digits, .. } => func.names[digits].hash(hasher),
            other => other.hash(hasher),
        }
    }
}
