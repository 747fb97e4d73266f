//! Copies into AGPRs on gfx908, where only a VGPR or a constant can be the source.

use rustc_hash::FxHashMap;

use super::Result;
use super::copies::{Move, Overlap, Tuples};
use crate::analysis::effects::CallMask;
use crate::analysis::reserved::Reserved;
use crate::diagnostic::Diagnostic;
use crate::edit::builder::Builder;
use crate::edit::scavenger::Scavenger;
use crate::mir::{Context, Function, InstId, Operand, RegFlags};
use crate::target::{Bank, Opcode, PhysReg, class, op};

const WRITE: Opcode = op::V_ACCVGPR_WRITE_B32_e64;

/// A write to an AGPR must wait two cycles for its VGPR, so copies take turns among this many.
const TURNS: usize = 3;

/// What the copies of one block need to know of it.
pub(super) struct Relay {
    /// For each copy, the VGPRs that are free there besides the one set aside.
    spare: FxHashMap<InstId, [Option<PhysReg>; TURNS - 1]>,
    /// For each 32-bit register, the last instruction to write it, and to end its life.
    writers: FxHashMap<PhysReg, InstId>,
    killers: FxHashMap<PhysReg, InstId>,
    /// The last instruction that these two take in.
    seen: Option<InstId>,
}

impl Relay {
    /// For `first` and the copies after it.
    pub(super) fn new(cx: &Context, func: &Function, first: InstId) -> Self {
        let groups = cx.flat_work_group_size();
        let waves = cx.target.least_occupancy_for_groups(groups, func.info.lds_size);
        // Any higher one would cost occupancy.
        let limit = cx.vgpr_file().most(waves).min(cx.max_vgprs());
        let reserved = Reserved::of(cx, func);
        let vgprs = reserved.allocatable(class::VGPR_32).take_while(|reg| reg.index() < limit);

        let (block, mut spare) = (func.block_of(first), FxHashMap::default());
        let mut scavenger = Scavenger::new(cx);
        scavenger.enter(block);
        for inst in func.bundles(block).rev() {
            let result = func[inst].operands.first().and_then(Operand::phys);
            if matches!(func[inst].opcode, op::COPY | op::SUBREG_TO_REG)
                && result.is_some_and(|reg| reg.bank() == Bank::Agpr)
            {
                scavenger.retreat_to(func.after(inst));
                let one = scavenger.find_free(func, vgprs.clone(), inst);
                let others = vgprs.clone().filter(|&reg| Some(reg) != one);
                spare.insert(inst, [one, scavenger.find_free(func, others, inst)]);
            }
            if inst == first {
                break;
            }
        }
        Self { spare, writers: FxHashMap::default(), killers: FxHashMap::default(), seen: None }
    }

    /// Copies a dword before `at`. Returns the instruction that writes the AGPR.
    pub(super) fn copy(
        &mut self,
        cx: &Context,
        func: &mut Function,
        at: InstId,
        copy: Move,
        Tuples { def, used }: Tuples,
        overlap: Overlap,
    ) -> Result<InstId> {
        self.catch_up(cx, func, at);
        if overlap == Overlap::None
            && let Some(origin) = self.revive_origin(func, copy.from)
        {
            let mut at = Builder::before(cx, func, at);
            return Ok(at.build(WRITE).def(copy.to).arg(origin).args(def).args(used).emit());
        }
        let spare = self.spare.get(&at).into_iter().flatten().flatten().copied();
        let turn = spare.take(copy.to.index() as usize % TURNS).last();
        let vgpr = turn.or(func.info.vgpr_for_agpr_copy).ok_or_else(|| {
            Diagnostic::error("this copy needs a VGPR, and the header has no vgprForAGPRCopy")
        })?;
        let is_from_agpr = copy.from.bank() == Bank::Agpr;
        let read = if is_from_agpr { op::V_ACCVGPR_READ_B32_e64 } else { op::V_MOV_B32_e32 };
        let mut at = Builder::before(cx, func, at);
        at.build(read).def(vgpr).arg(copy.source()).args(used).emit();
        Ok(at.build(WRITE).def(copy.to).kill(vgpr).args(def).emit())
    }

    /// The constant or VGPR that `agpr` was written from, if that still has the value. It is then
    /// kept alive.
    fn revive_origin(&mut self, func: &mut Function, agpr: PhysReg) -> Option<Operand> {
        let write = *self.writers.get(&agpr)?;
        let inst = Some(&func[write]).filter(|inst| inst.opcode == WRITE)?;
        if inst.operands.first()?.phys() != Some(agpr) {
            return None;
        }
        if let Some(vgpr) = inst.operands.get(1)?.phys() {
            if self.writers.get(&vgpr).is_some_and(|&last| !func.comes_before(last, write)) {
                return None;
            }
            let killer = self.killers.remove(&vgpr).filter(|&it| !func.comes_before(it, write));
            for user in killer.into_iter().chain([write]) {
                for used in func.inst_mut(user).regs_mut().filter(|it| it.reg.overlaps(vgpr.into()))
                {
                    used.flags.remove(RegFlags::KILL);
                }
            }
        }
        Some(func[write].operands[1])
    }

    fn catch_up(&mut self, cx: &Context, func: &Function, end: InstId) {
        let start = self.seen.map_or(func.start_of(func.block_of(end)), |seen| func.after(seen));
        for inst in func.bundles_after(start).take_while(|&inst| inst != end) {
            for operand in &func[inst].operands {
                if let Some(mask) = CallMask::of(cx.release, func, operand) {
                    self.note_call(func, mask);
                }
                let Some((operand, reg)) = operand.as_reg().zip(operand.phys()) else { continue };
                let dwords = reg.dword_parts().map(|dword| (dword, inst));
                if operand.is_def() {
                    self.writers.extend(dwords);
                } else if operand.is_kill() {
                    self.killers.extend(dwords);
                }
            }
            self.seen = Some(inst);
        }
    }

    /// Forgets each write of an AGPR whose result or source the call clobbers.
    fn note_call(&mut self, func: &Function, mask: CallMask) {
        self.writers.retain(|&reg, &mut write| {
            let source = func[write].operands.get(1).and_then(Operand::phys);
            reg.bank() != Bank::Agpr || source.into_iter().chain([reg]).all(|it| mask.preserves(it))
        });
    }
}
