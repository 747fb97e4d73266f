//! Steps an instruction over a [`Domain`].

mod address;
mod alu;
mod bits;
mod control;
mod dpp;
mod elementwise;
mod generic;
mod indexed;
mod intrinsics;
mod lanes;
mod latitude;
mod matrix;
mod memory;
mod moves;
mod operands;
mod pointers;
mod wide;

use super::{Domain, Item, Meaning, NoMeaning, Operation, Semantics, Value};
use crate::mir::{BlockId, Inst, InstId};
use crate::target::{InstDesc, Target};

/// One instruction on its way through a domain.
#[derive(Clone, Copy)]
struct Step<'d> {
    domain: &'d dyn Domain,
    semantics: &'d Semantics<'d>,
    target: &'d Target,
    id: InstId,
    inst: &'d Inst,
    desc: InstDesc,
}

impl Semantics<'_> {
    /// After an error the domain may hold a part of the instruction's effects.
    pub fn step(&self, domain: &dyn Domain, item: Item) -> Meaning {
        match item {
            Item::Inst(id) => self.at(domain, id).run(),
            Item::Rejoin(id) => self.at(domain, id).rejoin(),
        }
    }

    /// Gives PHIs their values as the wave goes from one block to another, as one step. Each lane
    /// takes one edge out of a block, though the wave may take both in turn. The masks are EXEC
    /// before the block's terminators and after them.
    pub fn step_edge<'d>(
        &'d self,
        domain: &'d dyn Domain,
        [from, to]: [BlockId; 2],
        [before, now]: [Value<'d>; 2],
    ) -> Meaning {
        let step =
            |to, edge| self.func.phis(to).try_for_each(|id| self.at(domain, id).phi(from, edge));
        let waiting = self.waiting_successor(from);
        if waiting == Some(to) || self.func[from].successors.len() == 1 {
            return step(to, Edge::Taken(before | now));
        }
        waiting.map_or(Ok(()), |waiting| step(waiting, Edge::Waiting(before & !now)))?;
        step(to, Edge::Taken(before & now))
    }

    fn at<'d>(&'d self, domain: &'d dyn Domain, id: InstId) -> Step<'d> {
        let (inst, target) = (&self.func[id], self.cx.target);
        Step { domain, semantics: self, target, id, inst, desc: self.cx.desc(inst) }
    }
}

/// Who goes along an edge, with the mask of the lanes.
#[derive(Clone, Copy)]
enum Edge<'d> {
    /// The wave, with its scalar values.
    Taken(Value<'d>),
    /// Only lanes that have been switched off, and will be on again there.
    Waiting(Value<'d>),
}

impl Step<'_> {
    fn run(self) -> Meaning {
        let reason = || match self.inst.opcode.unknown() {
            Some(reason) => NoMeaning(format!("it has {reason}")),
            None => "its opcode is not modelled".into(),
        };
        match self.semantics.operation(self.inst).ok_or_else(reason)? {
            Operation::Nop | Operation::Phi => Ok(()),
            Operation::Undefined => self.undefine(),
            Operation::Kill => self.kill(),
            Operation::Copy(lanes) => {
                self.copy(self.operand(0)?, self.operand(1)?, self.lanes(lanes))
            }
            Operation::StrictWwm => self.copy(self.operand(0)?, self.argument(0)?, self.exec()),
            Operation::Subregisters(kind) => self.subregisters(kind),
            Operation::InlineAsm => self.inline_asm(),
            Operation::Alu(alu) => self.alu(alu).map(drop),
            Operation::Dual(x, y) => self.dual(x, y),
            Operation::CompareExec(alu) => self.compare_exec(alu),
            Operation::SaveExec(alu, saved) => self.save_exec(alu, saved),
            Operation::Lane(lane) => self.lane(lane),
            Operation::Indexed(indexed) => self.indexed(indexed),
            Operation::Matrix(matrix) => self.matrix(matrix),
            Operation::Memory(memory, address) => self.memory(memory, address),
            Operation::Spill(transfer, spilled) => self.spill(transfer, spilled),
            Operation::HardwareRegister(access) => self.hardware_register(access),
            Operation::Address(of) => self.address_of(of),
            Operation::Control(control) => self.control(control),
            Operation::Generic => self.generic(),
        }
    }
}
