//! The caller's EXEC in a whole-wave function.
//!
//! The prologue writes it to the result of `SI_WHOLE_WAVE_FUNC_SETUP` ahead of the body's saves,
//! and the epilogue reads it from the exit's operand after the body's restores. Neither register
//! can therefore be callee-saved, which the allocator does not know.

use super::super::Result;
use super::super::emit::whole_wave_setup;
use super::super::place::following;
use super::super::survey::is_exit;
use super::Repairer;
use crate::analysis::units::RegUnits;
use crate::diagnostic::Diagnostic;
use crate::mir::{InstId, Operand, RegOperand};
use crate::target::{LlcFault, PhysReg};

impl Repairer<'_, '_, '_> {
    pub fn keep_callers_exec(&mut self) -> Result {
        let (cx, func) = (self.cx, &*self.func);
        let setup = func.info.is_whole_wave_function.then(|| whole_wave_setup(func)).flatten();
        let Some((setup, result)) = setup else { return Ok(()) };
        let exits: Vec<_> = (self.survey.exits.iter())
            .filter_map(|&exit| Some((exit, func[exit].operands.first()?.phys()?)))
            .collect();
        let is_saved = |reg| self.copies.registers.callee_saved.overlaps(reg);
        let is_needed_earlier = (func.bundles_before(func.before(setup)))
            .any(|inst| func[inst].reads(result) || func[inst].writes(result));
        let is_wrong = is_needed_earlier
            || !exits.is_empty() && is_saved(result)
            || exits.iter().any(|&(_, operand)| is_saved(operand));
        let span = func[setup].span;
        if !is_wrong || cx.repeats(LlcFault::ExecInSavedSgpr, self.func, Some(span)) {
            return Ok(());
        }

        let func = &mut *self.func;
        let is_reader = |inst: InstId| func[inst].reads(result) && !is_exit(cx, &func[inst]);
        let is_read = following(func, [setup]).into_iter().any(is_reader);
        let block = func.block_of(setup);
        let first = func.first_inst(block).filter(|&first| first != setup);
        let was_before = func.after(setup);
        let mut live = RegUnits::default();
        live.add_live_ins(cx.release, &func[block]);
        // The prologue takes the first that is free for the caller's FP.
        live.add(self.temporary(setup, live.clone())?);
        let received = self.temporary(setup, live)?;
        self.copies.avoid(received);
        self.func.inst_mut(setup).operands[0] = RegOperand::def(received).into();
        let start = first.map_or(was_before, |first| self.func.before(first));
        if first.is_some() {
            self.func.move_inst(setup, start);
        }
        let copies: Vec<_> = received
            .dword_parts()
            .map(|part| self.copies.make(cx, self.func, start, part))
            .collect();

        let mut wanted = Vec::from_iter(is_read.then_some((was_before, result)));
        for (exit, _) in exits {
            let mut live = RegUnits::default();
            live.step_back(cx.release, self.func, exit);
            let returned = self.temporary(exit, live)?;
            self.func.inst_mut(exit).operands[0] = Operand::from(returned);
            wanted.push((self.func.before(exit), returned));
        }
        for (position, reg) in wanted {
            for (copy, part) in copies.iter().zip(reg.dword_parts()) {
                copy.restore(cx, self.func, position, part);
            }
        }
        Ok(())
    }

    /// A caller-saved register for a lane mask at `inst`, outside `busy`.
    fn temporary(&self, inst: InstId, mut busy: RegUnits) -> Result<PhysReg> {
        let registers = self.copies.registers;
        busy |= &registers.callee_saved;
        self.copies.sgprs.iter().for_each(|&copy| busy.add(copy));
        let class = self.cx.target.wave().sgpr_class;
        registers.reserved.allocatable_outside(class, busy).next().ok_or_else(|| {
            Diagnostic::error("no caller-saved SGPR is free here for the caller's EXEC")
                .at(self.func[inst].span)
        })
    }
}
