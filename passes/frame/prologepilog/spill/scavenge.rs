//! Registers to work in around one instruction.

use super::super::Result;
use super::super::place::Place;
use super::{Direction, Spiller, insert_spill};
use crate::diagnostic::Diagnostic;
use crate::mir::{InstId, Position};
use crate::target::{Bank, LlcFault, PhysReg, RegClass, class, op};

impl Spiller<'_> {
    /// Makes `inst`, which ends at `after`, the instruction in hand.
    pub fn approach(&mut self, inst: InstId, after: Position) {
        self.scavenger.retreat_to(after);
        (self.is_exposed, self.is_mended) = (self.exposure.covers(inst), false);
    }

    /// Whether `reg` matters after the instruction in hand.
    pub fn is_live(&mut self, reg: PhysReg) -> bool {
        self.registers.reserved.contains(reg) || self.scavenger.live(self.func).overlaps(reg)
    }

    /// A register that is free from `from` to the end of the instruction in hand.
    pub fn try_scavenge(&mut self, class: RegClass, from: InstId) -> Option<PhysReg> {
        self.scavenger.find_free(self.func, self.registers.reserved.allocatable(class), from)
    }

    /// The same, but if none is free, one is put aside meanwhile.
    pub fn scavenge(&mut self, class: RegClass, from: InstId) -> Result<PhysReg> {
        let place = Place::before(self.func, from);
        let refusal = |why| {
            let message = format!("no {} register is free here, and {why}", class.name());
            Diagnostic::error(message).at(place.span)
        };
        let victim = match self.try_scavenge(class, from) {
            Some(free) if self.is_harmless(free, place) => return Ok(free),
            Some(free) => {
                let allocatable = self.registers.reserved.allocatable(class);
                let expendable = allocatable.filter(|&reg| !self.exposure.endangers(reg));
                if let Some(other) = self.scavenger.find_free(self.func, expendable, from) {
                    return Ok(other);
                }
                self.at(place).build(op::IMPLICIT_DEF).def(free).emit();
                free
            }
            None => {
                let candidates = self.registers.reserved.allocatable(class);
                let victim = self.scavenger.choose_eviction(self.func, candidates, from);
                victim.ok_or_else(|| refusal("none can be put aside"))?
            }
        };
        if victim.bank() != Bank::Vgpr && !self.repeats(LlcFault::SharedEmergencySlot, place.span) {
            return self.keep_in_vgpr(victim, from).map(|()| victim);
        }
        let slot = self.scavenger.claim_slot(&self.func.frame);
        let slot = slot.ok_or_else(|| refusal("no emergency slot is left"))?;
        let reload_at = self.scavenger.position();
        for (direction, at) in [(Direction::Store, place.position), (Direction::Load, reload_at)] {
            let pseudo = insert_spill(&self.cx, self.func, at, direction, victim, slot);
            self.expand(pseudo).map_err(|error| error.at(place.span))?;
        }
        self.scavenger.occupy(slot, self.func.prev_inst(from));
        self.scavenger.live(self.func).remove(victim);
        Ok(victim)
    }

    /// In whole-wave mode, even a dead VGPR holds the caller's values in some lanes.
    fn is_harmless(&mut self, free: PhysReg, place: Place) -> bool {
        !(self.is_exposed && free.bank() == Bank::Vgpr && self.exposure.endangers(free))
            || self.repeats(LlcFault::WholeWaveTemporary, place.span)
    }

    /// An SGPR's way to memory takes a slot of its own besides the one that it waits in. In a VGPR
    /// it takes none, and leaves SCC and EXEC alone.
    fn keep_in_vgpr(&mut self, sgpr: PhysReg, from: InstId) -> Result {
        let place = Place::before(self.func, from);
        let last = self.func.inst_before(self.scavenger.position()).unwrap_or(from);
        let vgpr = self.scavenge(class::VGPR_32, from)?;
        self.at(place).build(op::V_MOV_B32_e32).def(vgpr).arg(sgpr).emit();
        let after = Place { position: self.func.after(last), ..place };
        self.at(after).build(op::V_READFIRSTLANE_B32).def(sgpr).kill(vgpr).emit();
        Ok(())
    }
}
