//! Lines up the instructions of a function before and after frame lowering, as one list of steps.
//!
//! A proof does not rest on the pairing being right: what is left unpaired is executed on its own
//! side.

use std::ops::Range;

use smallvec::SmallVec;

use super::action::{self, Action, Computation, Pseudo};
use super::layout::{Objects, takes_room};
use super::{Line, Step};
use crate::check::verdict::{Finding, Kind};
use crate::mir::{BlockId, Context, FrameIndex, Function, Inst, MemBase, MemOperand, Operand};
use crate::semantics::{Access, Alu, Formula, Op};
use crate::target::{OpName, PhysReg};

/// The registers that the pass renumbered.
#[derive(Default)]
pub struct Renames(SmallVec<[(PhysReg, PhysReg); 4]>);

impl Renames {
    /// Where the 32-bit register `reg` of the original function lives now.
    pub fn of(&self, reg: PhysReg) -> PhysReg {
        let part = |&(old, new): &(PhysReg, PhysReg)| {
            old.dword_parts().zip(new.dword_parts()).find(|(old, _)| *old == reg)
        };
        self.0
            .iter()
            .filter(|(old, _)| old.contains(reg))
            .find_map(part)
            .map_or(reg, |(_, new)| new)
    }
}

pub struct Pairer<'a> {
    cx: &'a Context<'a>,
    before: &'a Function,
    after: &'a Function,
    objects: &'a Objects,
    pub renames: Renames,
    /// For each original line of the block in hand, the index of its counterpart.
    partners: Vec<Option<usize>>,
}

pub fn whole_wave_registers(func: &Function) -> impl Iterator<Item = PhysReg> {
    func.info.wwm_reserved_regs.iter().chain(&func.info.spill_phys_vgprs).copied()
}

impl<'a> Pairer<'a> {
    pub fn new(
        cx: &'a Context,
        before: &'a Function,
        after: &'a Function,
        objects: &'a Objects,
    ) -> Result<Self, Finding> {
        let edges = |func: &'a Function| {
            let successors = move |&block: &BlockId| {
                func[block].successor_blocks().map(move |next| Some(func[next].number))
            };
            func.blocks().iter().flat_map(move |block| successors(block).chain([None]))
        };
        if !edges(before).eq(edges(after)) {
            return Err(Finding::new(
                Kind::Unpaired,
                after.span,
                "its blocks or their edges are not the original's",
            ));
        }
        let rsrc = Some((before.info.scratch_rsrc, after.info.scratch_rsrc));
        let exec_copy = before.info.sgpr_for_exec_copy.zip(after.info.sgpr_for_exec_copy);
        let renames =
            Renames(rsrc.into_iter().chain(exec_copy).filter(|(old, new)| old != new).collect());
        Ok(Self { cx, before, after, objects, renames, partners: Vec::new() })
    }

    pub fn pair(
        &mut self,
        block: BlockId,
        old: &[Line],
        new: &[Line],
        steps: &mut Vec<Step>,
    ) -> Result<(), Finding> {
        self.find_earliest(block, old, new)?;
        self.drop_ambiguous(old, new);
        let inserted = |lines: Range<usize>| {
            new[lines].iter().map(|&(inst, action)| Step::Inserted(inst, action))
        };
        let replaced = |lines: Range<usize>| {
            old[lines].iter().map(|&(inst, action)| Step::Replaced(inst, action))
        };
        let (mut old_done, mut new_done) = (0, 0);
        for (index, partner) in self.partners.iter().enumerate() {
            let Some(partner) = *partner else { continue };
            // What was inserted goes first, since the prologue settles where the frame is.
            steps.extend(inserted(new_done..partner).chain(replaced(old_done..index)));
            steps.push(Step::Paired(old[index].0, new[partner].0, new[partner].1));
            (old_done, new_done) = (index + 1, partner + 1);
        }
        steps.extend(inserted(new_done..new.len()).chain(replaced(old_done..old.len())));
        Ok(())
    }

    fn find_earliest(&mut self, block: BlockId, old: &[Line], new: &[Line]) -> Result<(), Finding> {
        self.partners.clear();
        let mut next = 0;
        for &line in old {
            self.require_objects(line)?;
            if !self.survives(line) {
                self.partners.push(None);
                continue;
            }
            let Some(partner) = (next..new.len()).find(|&index| self.corresponds(line, new[index]))
            else {
                let place = new
                    .get(next)
                    .map_or(self.after[block].span, |&(inst, _)| self.after[inst].span);
                let message = format!(
                    "the original's {} has no counterpart from here on",
                    self.before[line.0].opcode
                );
                return Err(Finding::new(Kind::Unpaired, place, message));
            };
            self.partners.push(Some(partner));
            next = partner + 1;
        }
        Ok(())
    }

    /// Only a spill slot may be gone, as spills can go to registers.
    fn require_objects(&self, (inst, action): Line) -> Result<(), Finding> {
        let mut objects = self.before[inst].operands.iter().filter_map(Operand::frame_index);
        let is_gone = |&index: &FrameIndex| {
            let keeps_room = |lowered| {
                takes_room(&self.after.frame[lowered]) || !takes_room(&self.before.frame[index])
            };
            matches!(index, FrameIndex::Stack(_))
                && !self.objects.lowered(index).is_some_and(keeps_room)
        };
        match objects.find(is_gone).filter(|_| !matches!(action, Action::Pseudo(Pseudo::Spill(..))))
        {
            Some(_) => Err(Finding::new(
                Kind::Unpaired,
                self.after.span,
                "it lacks a stack object that the original uses",
            )),
            None => Ok(()),
        }
    }

    /// Frame code can look just like an original instruction. One that can be computed is then left
    /// unpaired.
    fn drop_ambiguous(&mut self, old: &[Line], new: &[Line]) {
        let mut end = new.len();
        for (index, &line) in old.iter().enumerate().rev() {
            let Some(earliest) = self.partners[index] else { continue };
            end = (earliest + 1..end)
                .rfind(|&later| self.corresponds(line, new[later]))
                .unwrap_or(earliest);
            self.partners[index] =
                Some(end).filter(|_| end == earliest || !matches!(line.1, Action::Compute(_)));
        }
    }

    /// Whether an original instruction is still one instruction afterwards.
    fn survives(&self, (inst, action): Line) -> bool {
        match action {
            Action::Pseudo(pseudo) => matches!(pseudo, Pseudo::WholeWaveExit(_)),
            Action::Compute(
                Computation::Move
                | Computation::Alu(Alu { formula: Formula::Move | Formula::Apply(Op::Add), .. }),
            ) => action::frame_index(&self.before[inst]).is_none(),
            _ => true,
        }
    }

    fn corresponds(&mut self, (old, old_action): Line, (new, new_action): Line) -> bool {
        let (old, new) = (&self.before[old], &self.after[new]);
        if let Action::Pseudo(Pseudo::WholeWaveExit(exit)) = old_action {
            return new_action == Action::Exit(exit);
        }
        if old_action != new_action {
            return false;
        }
        let known = self.renames.0.len();
        let is_access = matches!(old_action, Action::Scratch(..));
        let is_move =
            matches!(old_action, Action::Scratch(it) if matches!(it.access, Access::Move(..)));
        let corresponds = (!is_access || self.same_object(old, new))
            && old.memory.iter().map(ordering).eq(new.memory.iter().map(ordering))
            && if is_move && action::frame_index(old).is_some() {
                self.same_access(old, new)
            } else {
                old.opcode == new.opcode
                    && new
                        .operands
                        .get(old.operands.len()..)
                        .is_some_and(|added| added.iter().all(Operand::is_implicit))
                    && old
                        .operands
                        .iter()
                        .zip(&new.operands)
                        .all(|(old, new)| self.same_operand(old, new))
            };
        if !corresponds {
            self.renames.0.truncate(known);
        }
        corresponds
    }

    /// An access to a stack object may change its addressing mode.
    fn same_access(&mut self, old: &Inst, new: &Inst) -> bool {
        let (old_desc, new_desc) = (self.cx.desc(old), self.cx.desc(new));
        [OpName::Vdata, OpName::Vdst, OpName::Srsrc, OpName::Cpol, OpName::Swz].into_iter().all(
            |name| match (old.named(old_desc, name), new.named(new_desc, name)) {
                (Some(old), Some(new)) => self.same_operand(old, new),
                (old, new) => old.is_none() && new.is_none(),
            },
        )
    }

    /// Memory operands tell an original access from a spill of the same register.
    fn same_object(&self, old: &Inst, new: &Inst) -> bool {
        let object = |inst: &Inst| match inst.memory.first()?.base {
            MemBase::Frame(index @ FrameIndex::Stack(_)) => Some(index),
            _ => None,
        };
        object(old).and_then(|index| self.objects.lowered(index)) == object(new)
    }

    fn same_operand(&mut self, old: &Operand, new: &Operand) -> bool {
        let (before, after) = (self.before, self.after);
        match (old, new) {
            (Operand::Reg(old), Operand::Reg(new)) => {
                // Later passes may drop what is said to be dead, or to go unread.
                old.is_def() == new.is_def()
                    && (old.is_dead() || !new.is_dead())
                    && (old.is_undef() || !new.is_undef())
                    && old
                        .reg
                        .phys()
                        .zip(new.reg.phys())
                        .map_or(old.reg == new.reg, |regs| self.same_register(regs))
            }
            (Operand::Frame(_), _) => matches!(new, Operand::Reg(_) | Operand::Imm(_)),
            (Operand::Block(old), Operand::Block(new)) => before[*old].number == after[*new].number,
            (Operand::Address(old), Operand::Address(new)) => {
                (old.kind, old.offset, old.flags) == (new.kind, new.offset, new.flags)
                    && before.names[old.name] == after.names[new.name]
            }
            (Operand::CustomRegMask(old), Operand::CustomRegMask(new)) => {
                before.side[*old] == after.side[*new]
            }
            // Each file numbers its metadata in its own way.
            (Operand::Metadata(_), Operand::Metadata(_)) => true,
            _ => old == new,
        }
    }

    /// A whole-wave register is taken to have become the one that first stands in its place.
    fn same_register(&mut self, (old, new): (PhysReg, PhysReg)) -> bool {
        if old == new || self.renames.0.contains(&(old, new)) {
            return true;
        }
        let is_rename = self.renames.0.iter().all(|&(from, to)| from != old && to != new)
            && old.bits() == new.bits()
            && whole_wave_registers(self.before).any(|reg| reg == old)
            && whole_wave_registers(self.after).any(|reg| reg == new);
        if is_rename {
            self.renames.0.push((old, new));
        }
        is_rename
    }
}

/// What later passes read from a memory operand to keep accesses in order.
fn ordering(memory: &MemOperand) -> impl PartialEq {
    (memory.flags, memory.space, memory.ordering, memory.failure_ordering, memory.scope.is_some())
}
