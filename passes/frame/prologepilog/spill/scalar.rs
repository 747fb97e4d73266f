//! Moves SGPRs to or from memory, which only a VGPR can reach: LLVM's `SGPRSpillBuilder`.
//!
//! Each SGPR takes one lane of a borrowed VGPR. Those lanes may be inactive and yet hold something,
//! so they wait in the emergency slot meanwhile.

use super::super::Result;
use super::super::plan::emergency_slot;
use super::pseudo::Pseudo;
use super::{Direction, Lanes, Spare, Spiller, Transfer, flag_if};
use crate::diagnostic::Diagnostic;
use crate::mir::{FrameIndex, RegFlags, RegOperand};
use crate::target::{PhysReg, class, op, reg};

/// How EXEC is made to cover the lanes that matter.
#[derive(Clone, Copy)]
enum Exec {
    /// It is set to just those lanes, and waits in this SGPR.
    SavedIn(PhysReg),
    /// No SGPR is free, so each access is made twice, with EXEC inverted in between.
    Inverted,
}

struct SgprSpill<'l, 'a> {
    spiller: &'l mut Spiller<'a>,
    pseudo: Pseudo,
    vgpr: PhysReg,
    /// No VGPR was free, so its active lanes matter too.
    is_vgpr_live: bool,
    emergency_slot: FrameIndex,
    exec: Exec,
}

impl Spiller<'_> {
    pub(super) fn spill_scalar(&mut self, pseudo: Pseudo) -> Result {
        let free = self.try_scavenge(class::VGPR_32, pseudo.id);
        let vgpr = free.unwrap_or(PhysReg::vgpr(0));
        let emergency_slot = emergency_slot(&self.cx, self.func, &self.rules);
        if free.is_none() {
            self.scavenger.occupy(emergency_slot, None);
        }
        let live = self.scavenger.live(self.func);
        live.add(vgpr);
        live.add(pseudo.reg);
        let class = self.cx.target.wave().sgpr_class;
        let exec_copy =
            self.free_sgpr(pseudo.place, Spare::Scavenged(pseudo.id), class, Lanes::Numbered);
        exec_copy.into_iter().for_each(|copy| self.scavenger.live(self.func).add(copy));
        let exec = exec_copy.map_or(Exec::Inverted, Exec::SavedIn);

        let mut spill = SgprSpill {
            spiller: self,
            pseudo,
            vgpr,
            is_vgpr_live: free.is_none(),
            emergency_slot,
            exec,
        };
        spill.borrow()?;
        match pseudo.direction {
            Direction::Store => {
                spill.spiller.func.side.spilled_sgprs += pseudo.reg.dwords();
                spill.write_lanes();
                spill.move_lanes()?;
            }
            Direction::Load => {
                spill.move_lanes()?;
                spill.read_lanes();
            }
        }
        spill.give_back()
    }
}

impl SgprSpill<'_, '_> {
    fn borrow(&mut self) -> Result {
        let (wave, exec) = (self.spiller.cx.target.wave(), self.spiller.cx.target.exec());
        let birth = (!self.is_vgpr_live).then(|| RegOperand::implicit_def(self.vgpr));
        match self.exec {
            Exec::SavedIn(copy) => {
                let lanes = (1i64 << self.pseudo.reg.dwords()) - 1;
                let mut at = self.spiller.at(self.pseudo.place);
                at.build(wave.mov).def(copy).arg(exec).emit();
                at.build(wave.mov).def(exec).imm(lanes).args(birth).emit();
            }
            Exec::Inverted => {
                self.require_dead_scc();
                if self.is_vgpr_live {
                    self.access(self.emergency_slot, Direction::Store, RegFlags::empty())?;
                }
                self.invert_exec(birth);
            }
        }
        self.access(self.emergency_slot, Direction::Store, RegFlags::KILL)
    }

    fn give_back(&mut self) -> Result {
        let (wave, exec) = (self.spiller.cx.target.wave(), self.spiller.cx.target.exec());
        // Without this use, the reload of a VGPR that is otherwise dead would look dead too.
        let death =
            (!self.is_vgpr_live).then(|| RegOperand::implicit_use(self.vgpr).with(RegFlags::KILL));
        self.access(self.emergency_slot, Direction::Load, RegFlags::empty())?;
        match self.exec {
            Exec::SavedIn(copy) => {
                let mut at = self.spiller.at(self.pseudo.place);
                at.build(wave.mov).def(exec).kill(copy).args(death).emit();
            }
            Exec::Inverted => {
                self.invert_exec(death);
                if self.is_vgpr_live {
                    self.access(self.emergency_slot, Direction::Load, RegFlags::empty())?;
                }
            }
        }
        if self.is_vgpr_live {
            self.spiller
                .scavenger
                .occupy(self.emergency_slot, self.spiller.func.prev_inst(self.pseudo.id));
        }
        Ok(())
    }

    fn write_lanes(&mut self) {
        let Pseudo { place, reg, value, .. } = self.pseudo;
        let (kill, count) = (value.flags & RegFlags::KILL, reg.dwords());
        let mut at = self.spiller.at(place);
        for (part, lane) in reg.dword_parts().zip(0u32..) {
            let (part, whole) = match count {
                1 => (RegOperand::from(part).with(kill), None),
                _ => (
                    RegOperand::from(part),
                    Some(RegOperand::implicit_use(reg).with(flag_if(kill, lane + 1 == count))),
                ),
            };
            let other_lanes = RegOperand::from(self.vgpr).with(flag_if(RegFlags::UNDEF, lane == 0));
            at.build(op::SI_SPILL_S32_TO_VGPR)
                .def(self.vgpr)
                .arg(part)
                .imm(lane)
                .arg(other_lanes)
                .args(whole)
                .emit();
        }
    }

    fn read_lanes(&mut self) {
        let Pseudo { place, reg, .. } = self.pseudo;
        let count = reg.dwords();
        let mut at = self.spiller.at(place);
        for (part, lane) in reg.dword_parts().zip(0u32..) {
            let source =
                RegOperand::from(self.vgpr).with(flag_if(RegFlags::KILL, lane + 1 == count));
            let whole = (count > 1 && lane == 0).then(|| RegOperand::implicit_def(reg));
            at.build(op::SI_RESTORE_S32_FROM_VGPR)
                .def(part)
                .arg(source)
                .imm(lane)
                .args(whole)
                .emit();
        }
    }

    /// Between the borrowed VGPR and the spill's own slot.
    fn move_lanes(&mut self) -> Result {
        let Pseudo { slot, direction, .. } = self.pseudo;
        let kill = direction.pick(RegFlags::KILL, RegFlags::empty());
        if let Exec::SavedIn(_) = self.exec {
            return self.access(slot, direction, kill);
        }
        self.require_dead_scc();
        self.access(slot, direction, RegFlags::empty())?;
        self.invert_exec(None);
        self.access(slot, direction, kill)?;
        self.invert_exec(None);
        Ok(())
    }

    fn invert_exec(&mut self, implicit: Option<RegOperand>) {
        let mut at = self.spiller.at(self.pseudo.place);
        let (not, exec) = (at.target.wave().not, at.target.exec());
        at.build(not).def(exec).arg(exec).args(implicit).dead(reg::SCC).emit();
    }

    /// As llc does, this reports the fault and goes on.
    fn require_dead_scc(&mut self) {
        if self.spiller.is_live(reg::SCC) {
            let error =
                Diagnostic::error("unhandled SGPR spill to memory").at(self.pseudo.place.span);
            let help = "no SGPR is free to keep EXEC in, and inverting EXEC would overwrite \
                        SCC, which is live";
            self.spiller.func.diagnostics.push(error.help(help));
        }
    }

    fn access(&mut self, slot: FrameIndex, direction: Direction, kill: RegFlags) -> Result {
        self.spiller.func.side.spilled_vgprs += direction.pick(1, 0);
        let (frame, base) = (&self.spiller.func.frame, self.spiller.bases.for_object(slot));
        let whole = Transfer::of_dword(frame, direction, self.vgpr, slot, base);
        let transfer = Transfer { kill, lanes: Lanes::Numbered, ..whole };
        self.spiller.transfer(self.pseudo.place, Spare::Scavenged(self.pseudo.id), &transfer)
    }
}
