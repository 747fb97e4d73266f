//! Callee-saved registers that carry a result or an argument out of the function, and so must not
//! be restored at that exit.

use rustc_hash::FxHashSet;

use super::super::place::following;
use crate::mir::{BlockId, Context, Function, InstId};
use crate::target::{LlcFault, PhysReg, op};

/// The registers that are saved although some exit passes them on.
#[derive(Debug, Default)]
pub struct Results(Vec<PhysReg>);

impl Results {
    /// Whether the epilogue in `block` leaves the active lanes of `reg` as they are.
    pub fn leaves(&self, func: &Function, block: BlockId, reg: PhysReg) -> bool {
        self.0.contains(&reg) && func.last_inst(block).is_some_and(|exit| passes(func, exit, reg))
    }

    /// Whether a callee-saved register that the function writes needs a save. llc looks at the last
    /// exit alone.
    pub fn needs_save(
        &mut self,
        cx: &Context,
        func: &mut Function,
        exits: &[InstId],
        reg: PhysReg,
    ) -> bool {
        let counts = |&&exit: &&InstId| match func[exit].opcode {
            op::SI_RETURN | op::SI_RETURN_TO_EPILOG | op::SI_WHOLE_WAVE_FUNC_RETURN => true,
            op::SI_CS_CHAIN_TC_W32 | op::SI_CS_CHAIN_TC_W64 => cx.ir.calling_conv.is_chain(),
            _ => false,
        };
        let last = exits.iter().rfind(counts);
        if !last.is_some_and(|&exit| func[exit].regs().any(|named| named.reg == reg.into())) {
            self.note_saved(cx, func, exits, reg);
            return true;
        }
        let owing: Vec<_> = exits.iter().copied().filter(|&exit| !func[exit].reads(reg)).collect();
        self.mends(cx, func, &owing, reg, LlcFault::ResultOfOneExit)
    }

    /// Takes note that the active lanes of `reg` are saved.
    pub fn note_saved(
        &mut self,
        cx: &Context,
        func: &mut Function,
        exits: &[InstId],
        reg: PhysReg,
    ) {
        let passing: Vec<_> =
            exits.iter().copied().filter(|&exit| passes(func, exit, reg)).collect();
        self.mends(cx, func, &passing, reg, LlcFault::ResultOverwritten);
    }

    /// Whether llc's `fault` is mended. It matters only if `reg` is written before one of `exits`.
    fn mends(
        &mut self,
        cx: &Context,
        func: &mut Function,
        exits: &[InstId],
        reg: PhysReg,
        fault: LlcFault,
    ) -> bool {
        if exits.is_empty() {
            return false;
        }
        let is_write = |&inst: &InstId| {
            func[inst].writes(reg) && !matches!(func[inst].opcode, op::IMPLICIT_DEF | op::KILL)
        };
        let later = FxHashSet::from_iter(following(func, func.all_insts().filter(is_write)));
        let span = exits.iter().find(|exit| later.contains(exit)).map(|&exit| func[exit].span);
        let is_mended = span.is_some() && !cx.repeats(fault, func, span);
        self.0.extend(is_mended.then_some(reg));
        is_mended
    }
}

fn passes(func: &Function, exit: InstId, reg: PhysReg) -> bool {
    func[exit].uses().any(|used| used.reads() && used.reg.overlaps(reg.into()))
}
