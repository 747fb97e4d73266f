//! Under a seed: keeps the record of a wave, and makes up the results of what cannot be run.

use super::memory::Shared;
use super::registers::lanes_in;
use super::wave::{State, Wave};
use crate::run::fault::Fault;
use crate::run::fill::mix;
use crate::run::program::{Code, Contact, Next, Slot, Watched};
use crate::run::trial::{Dword, Event, Observed, Record, Step};
use crate::semantics::{Holding, Role};
use crate::target::PhysReg;

impl Wave<'_> {
    pub(super) fn step_on_record(&mut self, code: &Code, shared: &mut Shared) -> Result<(), Fault> {
        let (at, exec) = (self.at, self.registers.exec());
        let is_fragment_end = matches!(code.next, Next::Nowhere);
        let stepped = if is_fragment_end { Ok(()) } else { self.step(code, shared) };
        let Some(record) = &mut shared.record else { return stepped };
        record.reached[at] |= exec != 0 || !code.needs_lanes;
        if is_fragment_end {
            (self.state, record.leads_nowhere) = (State::Ended, true);
        }
        if self.state == State::Ended {
            record.exit = self.kept_registers();
        }
        if let Some(log) = &mut record.log {
            let outputs = code.contact.iter().flat_map(|it| &it.outputs).flat_map(|it| &it.slots);
            let written = code.registers.iter().chain(outputs);
            let written = written.map(|&slot| (slot, self.registers.lanes(slot))).collect();
            log.steps.push(Step {
                wave: self.number,
                barriers: self.waits,
                code: at,
                exec,
                written,
            });
        }
        stepped
    }

    /// The physical registers, if there is a caller to keep them for.
    pub(super) fn kept_registers(&self) -> Vec<(PhysReg, Dword)> {
        let all = self.program.physical.iter().filter(|_| self.program.has_caller);
        all.map(|&(reg, slot)| (reg, self.registers.lanes(slot))).collect()
    }

    /// Returns whether that is all that the instruction does.
    pub(super) fn make_contact(&mut self, code: &Code, shared: &mut Shared) -> Result<bool, Fault> {
        let (Some(contact), Some(record)) = (&code.contact, &mut shared.record) else {
            return Ok(false);
        };
        let mut signature = contact.signature;
        match code.next {
            Next::Call(address) | Next::TailCall(address) => {
                let address = self.registers.get(address, 0);
                record.relies_on_undefined |= address.undefined != 0;
                let routine = self.program.routine_at(address.bits);
                if routine.is_some_and(|it| self.program.routines[it].start.is_some()) {
                    return Ok(false);
                }
                signature = address.bits;
            }
            Next::Return(_) if self.calls.len() > 1 => return Ok(false),
            _ => {}
        }
        let inputs: Vec<_> = contact.inputs.iter().map(|input| self.observe(input)).collect();
        let exec = self.registers.exec();
        record.guess = record.guess.or((contact.role == Role::Unmodelled).then_some(code.span));
        if matches!(code.next, Next::Call(_) | Next::StandIn) {
            self.make_up_results(contact, signature, &inputs, record);
        }
        if contact.has_effects && (exec != 0 || contact.role == Role::Exit) {
            let (role, step) = (contact.role, record.log.as_ref().map_or(0, |log| log.steps.len()));
            let is_return = matches!(code.next, Next::Return(_));
            let (span, mode) = (code.span, self.registers.lanes(Slot::MODE));
            let event = Event { role, is_return, signature, span, step, exec, mode, inputs };
            record.events[self.number as usize].push(event);
        }
        match code.next {
            Next::Call(_) | Next::StandIn => self.at += 1,
            Next::TailCall(_) => match self.leave() {
                Some(from) => self.at = from + 1,
                None => self.state = State::Ended,
            },
            _ => return Ok(false),
        }
        Ok(true)
    }

    /// One with effects gives new results each time, and any other the same for the same inputs.
    fn make_up_results(
        &mut self,
        contact: &Contact,
        signature: u64,
        inputs: &[Observed],
        record: &mut Record,
    ) {
        let Some(fill) = &self.program.fill else { return };
        let exec = self.registers.exec();
        let turn = record.turns.entry((self.number, signature)).or_default();
        *turn += u64::from(exec != 0);
        let key = |lane: usize| match contact.has_effects {
            true => (mix(mix(signature, *turn), lane as u64), 0),
            false => inputs.iter().flat_map(|it| &it.dwords).fold((signature, 0), |all, dword| {
                let [bits, undefined] = dword[lane % dword.len()];
                (mix(all.0, (bits & !undefined).into()), all.1 | undefined)
            }),
        };
        for &slot in &contact.clobbered {
            self.registers.write(slot, Slot::UNDEFINED, exec);
        }
        let outputs =
            contact.outputs.iter().flat_map(|it| it.slots.iter().map(move |&slot| (it, slot)));
        for (index, (output, slot)) in (0..).zip(outputs).filter(|(_, it)| it.1 != Slot::MODE) {
            let field = (u32::MAX >> 32_u32.saturating_sub(output.bits).min(31)) << output.offset;
            for lane in lanes_in(if slot.is_vector() { exec } else { 1 }) {
                let source = if slot.is_vector() { lane } else { exec.trailing_zeros() as usize };
                let (key, undefined) = key(source);
                let new = [fill.dword(mix(key, index)), if undefined == 0 { 0 } else { u32::MAX }];
                let old = self.registers.dword(slot, lane);
                let dword =
                    [0, 1].map(|part| old[part] & !field | new[part] << output.offset & field);
                self.registers.set_dword(slot, lane, dword);
            }
        }
    }

    /// A condition comes as a lane mask. The bits that a register does not have are undefined.
    fn observe(&self, watched: &Watched) -> Observed {
        let Watched { name, slots, physical, offset, bits, holding, is_undef } = watched;
        let mut dwords: Vec<Dword> = slots.iter().map(|&slot| self.registers.lanes(slot)).collect();
        let mut has = if *bits >= 64 { u64::MAX } else { (1 << bits) - 1 };
        if let (Holding::LaneCondition, [lanes]) = (holding, &dwords[..]) {
            let mask = |half: &[[u32; 2]], part: usize| {
                half.iter().rev().fold(0, |mask, lane| mask << 1 | lane[part] & 1)
            };
            dwords = lanes.chunks(32).map(|half| vec![[mask(half, 0), mask(half, 1)]]).collect();
        }
        if matches!(holding, Holding::LaneCondition | Holding::LaneMask) {
            has = self.registers.exec();
        }
        for (index, dword) in dwords.iter_mut().enumerate() {
            let has = match index {
                _ if *is_undef => 0,
                0 | 1 => (has >> (32 * index)) as u32,
                _ => u32::MAX >> (32 * (index as u32 + 1)).saturating_sub(*bits).min(31),
            };
            dword.iter_mut().for_each(|lane| *lane = [lane[0] >> offset, lane[1] >> offset | !has]);
        }
        Observed { name: name.clone(), physical: *physical, slots: slots.clone(), dwords }
    }
}
