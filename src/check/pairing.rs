//! Lines up the instructions of a function before and after frame lowering, as one list of steps.
//!
//! A proof does not rest on the pairing being right: what is left unpaired is executed on its own side.

use std::ops::Range;

use smallvec::SmallVec;

use super::action::{self, Action, Actions, Arithmetic, Computation, Exit, Pseudo};
use super::layout::Objects;
use super::verdict::{Finding, Kind};
use crate::mir::{BlockId, Context, FrameIndex, Function, Inst, InstId, MemBase, Operand};
use crate::target::{InstProps, OpName, PhysReg, op};

#[derive(Clone, Copy)]
pub enum Step {
    /// There is no original function to compare with.
    Alone(InstId, Action),
    /// An original instruction, before and after, and the action of the latter.
    Paired(InstId, InstId, Action),
    Inserted(InstId, Action),
    /// An original instruction that has no one counterpart.
    Replaced(InstId, Action),
}

impl Step {
    pub fn action(self) -> Action {
        let (Self::Alone(_, action)
        | Self::Paired(_, _, action)
        | Self::Inserted(_, action)
        | Self::Replaced(_, action)) = self;
        action
    }

    pub fn after(self) -> Option<InstId> {
        match self {
            Self::Alone(inst, _) | Self::Paired(_, inst, _) | Self::Inserted(inst, _) => Some(inst),
            Self::Replaced(..) => None,
        }
    }
}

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

pub struct Program {
    pub steps: Vec<Step>,
    /// The steps of each block, by its number.
    pub blocks: Vec<Range<usize>>,
    pub renames: Renames,
}

type Line = (InstId, Action);

/// The instructions of a block that do something.
fn lines(
    cx: &Context,
    func: &Function,
    block: BlockId,
    actions: &mut Actions,
    into: &mut Vec<Line>,
) {
    let acts = |&id: &InstId| {
        !func[id].is_debug() && !matches!(func[id].opcode, op::BUNDLE | op::CFI_INSTRUCTION)
    };
    into.clear();
    into.extend(func.insts(block).filter(acts).map(|id| (id, actions.of(cx, &func[id]))));
}

/// Refuses a block whose end is not the state on each of its edges, or that frame lowering has yet to see.
fn require_lowered(cx: &Context, func: &Function, lines: &[Line]) -> Result<(), Finding> {
    let mut has_branched = false;
    for &(id, action) in lines {
        let inst = &func[id];
        if matches!(action, Action::Pseudo(_)) || action::frame_index(inst).is_some() {
            return Err(Finding::new(
                Kind::NotLowered,
                inst.span,
                "its frame has not been lowered",
            ));
        }
        if has_branched
            && inst.defs().next().is_some()
            && !cx.desc(inst).props().contains(InstProps::BRANCH)
        {
            return Err(Finding::new(
                Kind::UnknownInstruction,
                inst.span,
                "a register is written between two branches",
            ));
        }
        has_branched |= inst.operands.iter().any(|operand| operand.block().is_some())
            && cx.desc(inst).props().contains(InstProps::BRANCH);
    }
    Ok(())
}

impl Program {
    pub fn new(
        cx: &Context,
        before: Option<&Function>,
        after: &Function,
        objects: &Objects,
    ) -> Result<Self, Finding> {
        let mut pairer =
            before.map(|before| Pairer::new(cx, before, after, objects)).transpose()?;
        let (mut actions, mut old, mut new) = (Actions::default(), Vec::new(), Vec::new());
        let (mut steps, mut blocks) = (Vec::with_capacity(after.inst_count()), Vec::new());
        for (number, &block) in after.blocks().iter().enumerate() {
            let start = steps.len();
            lines(cx, after, block, &mut actions, &mut new);
            require_lowered(cx, after, &new)?;
            match &mut pairer {
                Some(pairer) => {
                    lines(
                        cx,
                        pairer.before,
                        pairer.before.blocks()[number],
                        &mut actions,
                        &mut old,
                    );
                    pairer.pair(block, &old, &new, &mut steps)?;
                }
                None => steps.extend(new.iter().map(|&(inst, action)| Step::Alone(inst, action))),
            }
            blocks.push(start..steps.len());
        }
        Ok(Self { steps, blocks, renames: pairer.map(|pairer| pairer.renames).unwrap_or_default() })
    }
}

struct Pairer<'a> {
    cx: &'a Context<'a>,
    before: &'a Function,
    after: &'a Function,
    objects: &'a Objects,
    renames: Renames,
    /// For each original line of the block in hand, the index of its counterpart.
    partners: Vec<Option<usize>>,
}

pub fn whole_wave_registers(func: &Function) -> impl Iterator<Item = PhysReg> {
    func.info.wwm_reserved_regs.iter().chain(&func.info.spill_phys_vgprs).copied()
}

impl<'a> Pairer<'a> {
    fn new(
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

    fn pair(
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
            matches!(index, FrameIndex::Stack(_)) && self.objects.lowered(index).is_none()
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

    /// Frame code can look just like an original instruction. One that can be computed is then left unpaired.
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
            Action::Pseudo(pseudo) => pseudo == Pseudo::WholeWaveExit,
            Action::Compute(
                Computation::Move
                | Computation::Arithmetic(Arithmetic::Add | Arithmetic::SignedAdd),
            ) => action::frame_index(&self.before[inst]).is_none(),
            _ => true,
        }
    }

    fn corresponds(&mut self, (old, old_action): Line, (new, new_action): Line) -> bool {
        let (old, new) = (&self.before[old], &self.after[new]);
        if old_action == Action::Pseudo(Pseudo::WholeWaveExit) {
            return new_action == Action::Exit(Exit::Return);
        }
        if old_action != new_action {
            return false;
        }
        let known = self.renames.0.len();
        let is_access = matches!(old_action, Action::Scratch(..));
        let corresponds = (!is_access || self.same_memory(old, new))
            && if is_access && action::frame_index(old).is_some() {
                self.same_access(old, new)
            } else {
                old.opcode == new.opcode
                    && old.operands.len() <= new.operands.len()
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
        action::scratch_operation(old.opcode, old_desc)
            == action::scratch_operation(new.opcode, new_desc)
            && [OpName::Vdata, OpName::Vdst].into_iter().all(|name| {
                match (old.named(old_desc, name), new.named(new_desc, name)) {
                    (Some(old), Some(new)) => self.same_operand(old, new),
                    (old, new) => old.is_none() && new.is_none(),
                }
            })
    }

    /// Memory operands tell an original access from a spill of the same register.
    fn same_memory(&self, old: &Inst, new: &Inst) -> bool {
        let object = |inst: &Inst| match inst.memory.first()?.base {
            MemBase::Frame(index @ FrameIndex::Stack(_)) => Some(index),
            _ => None,
        };
        old.memory.len() == new.memory.len()
            && object(old).and_then(|index| self.objects.lowered(index)) == object(new)
    }

    fn same_operand(&mut self, old: &Operand, new: &Operand) -> bool {
        let (before, after) = (self.before, self.after);
        match (old, new) {
            (Operand::Reg(old), Operand::Reg(new)) => {
                old.is_def() == new.is_def()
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
