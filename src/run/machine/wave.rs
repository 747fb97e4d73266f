//! One wave: its place in the code, its calls, and a step.

use super::memory::{Bytes, Memories, Shared};
use super::registers::{Datum, Kept, Registers, lanes_in};
use crate::run::fault::{Blame, Fault};
use crate::run::program::{
    Code, Counts, HOST, LAUNCHED, Micro, Next, Pair, Program, Slot, Work, code_address,
};
use crate::semantics::Barrier;

/// Under a seed, room on the stack for the arguments of functions that the file lacks.
const OUTGOING_BYTES: u64 = 1024;

pub struct Wave<'p> {
    pub program: &'p Program,
    /// Its number in the workgroup.
    pub number: u32,
    pub registers: Registers,
    /// The index of the code that comes next, or at which it has stopped.
    pub at: usize,
    pub state: State,
    /// How often it has signalled the barrier, and how many of its waits are over.
    pub signals: u64,
    pub waits: u64,
    pub calls: Vec<Call>,
    scratch: Vec<Bytes>,
    /// How many bytes its stack and its calls may take.
    room: u64,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum State {
    Running,
    AtBarrier,
    Ended,
}

/// The first is the launch.
pub struct Call {
    routine: usize,
    /// The index of the code that made it.
    pub from: Option<usize>,
    /// The locals of the call of the same routine that this one interrupts.
    kept: Vec<Kept>,
    /// How far up a lane's stack may reach, and how many bytes this call and its callers keep.
    stack_bytes: u64,
    kept_bytes: u64,
}

impl<'p> Wave<'p> {
    pub fn new(program: &'p Program, workgroup: [u32; 3], number: u32, room: u64) -> Self {
        let mut registers = Registers::new(program);
        let mut set = |slot, lane, bits| registers.set_dword(slot, lane, [bits, 0]);
        let [width, height, depth] = program.workgroup_size;
        let items = number * program.wave_size
            ..(width * height * depth).min((number + 1) * program.wave_size);
        let exec = u64::MAX >> (64 - items.len());
        for (lane, item) in items.enumerate() {
            let id = [item % width, item / width % height, item / (width * height)];
            Slot::WORK_ITEM_ID.into_iter().zip(id).for_each(|(slot, id)| set(slot, lane, id));
        }
        Slot::WORKGROUP_ID.into_iter().zip(workgroup).for_each(|(slot, id)| set(slot, 0, id));
        set(Slot::WAVE_ID, 0, number);
        registers.set(Slot::EXEC, 0, Datum::defined(exec));
        let scratch = vec![Bytes::default(); program.wave_size as usize];
        let mut wave = Self {
            program,
            number,
            registers,
            at: 0,
            state: State::Running,
            signals: 0,
            waits: 0,
            calls: Vec::new(),
            scratch,
            room,
        };
        let arguments = program.routines.iter().map(|routine| routine.argument_bytes).max();
        let outgoing = if program.fill.is_some() { OUTGOING_BYTES } else { 0 };
        let stack_bytes =
            wave.stack_with(arguments.unwrap_or(0) + outgoing, LAUNCHED).min(wave.most_stack());
        wave.calls.push(Call {
            routine: LAUNCHED,
            from: None,
            kept: Vec::new(),
            stack_bytes,
            kept_bytes: 0,
        });
        wave
    }

    /// Each byte has another that says which of its bits are undefined.
    fn most_stack(&self) -> u64 {
        self.room / 2 / u64::from(self.program.wave_size)
    }

    /// How far the stack reaches with a frame of `routine` on top.
    fn stack_with(&self, below: u64, routine: usize) -> u64 {
        match self.program.routines[routine].frame_bytes {
            Some(bytes) if below != self.most_stack() => below.saturating_add(bytes),
            _ => self.most_stack(),
        }
    }

    /// Goes on for at most so many steps, while it is running.
    pub fn run(
        &mut self,
        steps: u64,
        shared: &mut Shared,
        counts: &mut Counts,
    ) -> Result<(), Fault> {
        for _ in 0..steps {
            if self.state != State::Running {
                break;
            }
            let code = &self.program.code[self.at];
            counts[code.kind as usize] += 1;
            match &mut shared.record {
                None => self.step(code, shared)?,
                Some(_) => self.step_on_record(code, shared)?,
            }
        }
        Ok(())
    }

    #[inline(always)]
    pub(super) fn step(&mut self, code: &Code, shared: &mut Shared) -> Result<(), Fault> {
        for micro in &self.program.micros[code.micros.clone()] {
            self.execute(micro, shared)?;
        }
        match code.next {
            Next::Following => self.at += 1,
            Next::Jump(condition, target) => {
                let [bits, undefined] = self.registers.dword(condition, 0);
                shared.require_defined(undefined & 1 == 1, "this branch")?;
                self.at = if bits & 1 == 1 { target } else { self.at + 1 };
            }
            _ if code.contact.is_some() && self.make_contact(code, shared)? => {}
            _ => self.transfer(&code.next)?,
        }
        Ok(())
    }

    #[inline(always)]
    fn execute(&mut self, micro: &Micro, shared: &mut Shared) -> Result<(), Fault> {
        let registers = &mut self.registers;
        match micro.work {
            Work::Scalar(op, ty) => registers.apply(micro, op, ty, 0),
            Work::Vector(ref vector) => registers.apply_to_lanes(micro, vector),
            Work::Write => {
                let [[from, _], lanes, _] = micro.arguments;
                let lanes = registers.get(lanes, 0);
                registers.write(micro.to[0], from, lanes.bits);
                if lanes.undefined != 0 {
                    for lane in lanes_in(lanes.undefined & registers.wave_mask) {
                        let [bits, _] = registers.dword(micro.to[0], lane);
                        registers.set_dword(micro.to[0], lane, [bits, u32::MAX]);
                    }
                }
            }
            Work::Table(ref row) => registers.set_row(micro.to[0], row, 0),
            Work::Ballot => registers.ballot(micro),
            Work::LaneBit => registers.lane_bit(micro),
            Work::Uniform => registers.uniform(micro)?,
            Work::Gather => registers.gather(micro),
            Work::Scatter => registers.scatter(micro),
            Work::Matrix(ref product) => registers.matrix(product.0, &product.1),
            Work::Load(access) => {
                memories(shared, &mut self.scratch, &self.calls, self.program, self.number)
                    .load(registers, micro, access)?
            }
            Work::Store(access) => {
                memories(shared, &mut self.scratch, &self.calls, self.program, self.number)
                    .store(registers, micro, access)?
            }
            Work::Atomic(access, atomic, ty, fourth) => {
                memories(shared, &mut self.scratch, &self.calls, self.program, self.number)
                    .atomic(registers, micro, access, (atomic, ty, fourth))?;
            }
            Work::Require(otherwise) => {
                let holds = |lane| {
                    let [bits, undefined] = registers.dword(micro.arguments[0][0], lane);
                    (bits | undefined) & 1 == 1
                };
                if !lanes_in(registers.exec()).all(holds) {
                    return Err(Fault::unmodelled(otherwise));
                }
            }
            Work::CheckExec => {
                let undefined = registers.get(Slot::EXEC, 0).undefined & registers.wave_mask;
                (shared
                    .require_defined(undefined != 0, "EXEC, which decides where each lane goes,"))
                .map_err(|fault| fault.in_lane(lanes_in(undefined).next()))?;
            }
            Work::Inputs => {
                for (slot, row) in &self.program.inputs {
                    match slot {
                        Slot::Scalar(_) => registers.set_dword(*slot, 0, [row[0], 0]),
                        Slot::Vector(_) => registers.set_row(*slot, row, 0),
                    }
                }
                if let Some(record) = &mut shared.record {
                    record.entry = self.kept_registers();
                    record.entry_exec = self.registers.exec();
                }
            }
        }
        Ok(())
    }

    fn transfer(&mut self, next: &Next) -> Result<(), Fault> {
        match *next {
            Next::Following | Next::Jump(..) | Next::StandIn => {}
            Next::Nowhere => {
                return Err(Fault::new("the wave runs off the end of a block that leads nowhere"));
            }
            Next::Call(address) => self.call(self.address(address)?, Some(self.at))?,
            Next::TailCall(address) => {
                let (address, from) = (self.address(address)?, self.leave());
                self.call(address, from)?;
            }
            Next::Return(address) => {
                let expected = self
                    .calls
                    .last()
                    .and_then(|call| call.from)
                    .map_or(HOST, |from| code_address(from + 1));
                if address
                    .map(|address| self.address(address))
                    .transpose()?
                    .is_some_and(|it| it != expected)
                {
                    return Err(Fault::new(
                        "this does not return to its caller: the return address has changed",
                    ));
                }
                match self.leave() {
                    Some(from) => self.at = from + 1,
                    None => self.state = State::Ended,
                }
            }
            Next::Barrier(barrier) => {
                self.signals += u64::from(barrier != Barrier::Wait);
                match barrier {
                    Barrier::Signal => self.at += 1,
                    Barrier::Wait | Barrier::SignalAndWait => self.state = State::AtBarrier,
                }
            }
            Next::End => self.state = State::Ended,
            Next::Trap => return Err(Fault::new("the program traps").blame(Blame::Trap)),
            Next::Fault(message) => return Err(Fault::new(message)),
            Next::NoMeaning(ref message) => return Err(Fault::unmodelled(message)),
        }
        Ok(())
    }

    fn address(&self, pair: Pair) -> Result<u64, Fault> {
        let Datum { bits, undefined } = self.registers.get(pair, 0);
        if undefined == 0 {
            Ok(bits)
        } else {
            Err(Fault::undefined("the address of the code to go to"))
        }
    }

    fn call(&mut self, address: u64, from: Option<usize>) -> Result<(), Fault> {
        let index = self.program.routine_at(address);
        let index = index.ok_or_else(|| {
            Fault::new(format!("this calls {address:#x}, where no function starts"))
        })?;
        let routine = &self.program.routines[index];
        let start = routine.start.ok_or_else(|| {
            Fault::unmodelled(format!(
                "this calls '{}', which the file has no code for",
                routine.name
            ))
        })?;
        let is_active = self.calls.iter().rev().any(|call| call.routine == index);
        let kept: Vec<Kept> = routine
            .locals
            .iter()
            .filter(|_| is_active)
            .map(|&slot| self.registers.keep(slot))
            .collect();
        let (below, kept_below) =
            self.calls.last().map_or((0, 0), |call| (call.stack_bytes, call.kept_bytes));
        let stack_bytes = self.stack_with(below, index);
        let kept_bytes = kept_below + (size_of::<Call>() + size_of_val(&kept[..])) as u64;
        if stack_bytes > self.most_stack() || kept_bytes > self.room {
            let fault = Fault::new(format!(
                "the stack passes the limit on memory after {} calls",
                self.calls.len()
            ));
            return Err(fault.blame(Blame::Limit).help("raise it with --max-memory"));
        }
        routine
            .locals
            .iter()
            .for_each(|&slot| self.registers.write(slot, Slot::UNDEFINED, u64::MAX));
        self.calls.push(Call { routine: index, from, kept, stack_bytes, kept_bytes });
        self.at = start;
        Ok(())
    }

    /// Returns the index of the code that made the call.
    pub(super) fn leave(&mut self) -> Option<usize> {
        let call = self.calls.pop()?;
        call.kept.into_iter().for_each(|kept| self.registers.restore(kept));
        call.from
    }
}

fn memories<'m, 'g>(
    shared: &'m mut Shared<'g>,
    scratch: &'m mut [Bytes],
    calls: &[Call],
    program: &Program,
    wave: u32,
) -> Memories<'m, 'g> {
    // Under a seed, the launched function's arguments on the stack are its caller's memory.
    let incoming = program.fill.as_ref().map_or(0, |_| program.routines[LAUNCHED].argument_bytes);
    let end = calls.last().map_or(0, |call| call.stack_bytes);
    let stack = program.stack_start + incoming..program.stack_start + end;
    Memories { shared, scratch, stack, first_item: (wave * program.wave_size).into() }
}
