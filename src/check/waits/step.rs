//! A function as steps: what each instruction waits for, touches at once, and leaves running.

use rustc_hash::FxHashMap;
use slotmap::SecondaryMap;
use smallvec::SmallVec;

use super::counters::{self, Counter, Export, Queue};
use super::effects::{Effects, may_be_lds};
use super::pending::{Path, Place};
use crate::check::verdict::{Finding, Kind};
use crate::diagnostic::Span;
use crate::mir::{
    AddressSpace, BlockId, Context, Function, Inst, InstId, MemBase, MemFlags, MemOperand, Operand,
    RegOperand,
};
use crate::semantics::{Operation, decode};
use crate::target::{InstKind, InstProps, PhysReg, op};

/// Each use of LDS is held against every destination that is being written.
const MOST_LDS_TARGETS: usize = 4096;

pub struct Program<'a> {
    pub cx: &'a Context<'a>,
    pub func: &'a Function,
    pub blocks: SecondaryMap<BlockId, Vec<Step>>,
    /// Where the loads to LDS say that they write.
    lds_targets: Vec<Option<MemOperand>>,
    /// Inline assembly that may wait, so that no wait is known to be missing.
    pub unread_wait: Option<Span>,
}

pub struct Step {
    pub id: InstId,
    pub span: Span,
    pub waits: Vec<(Counter, u8)>,
    pub accesses: SmallVec<[Access; 4]>,
    pub uses_lds: bool,
    /// The queues that it joins.
    pub queues: SmallVec<[Queue; 2]>,
    /// What it goes on writing or reading, and in which queue.
    pub holds: SmallVec<[(Queue, Place); 2]>,
    pub calls: bool,
    pub returns: bool,
}

#[derive(Clone, Copy)]
pub struct Access {
    pub reg: PhysReg,
    pub mode: Mode,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Mode {
    Read,
    /// A write that comes after earlier ones on the same path.
    Write(Path),
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Certainty {
    Possible,
    Sure,
}

impl Mode {
    pub fn participle(self) -> &'static str {
        if self == Self::Read { "read" } else { "overwritten" }
    }
}

impl<'a> Program<'a> {
    pub fn read(cx: &'a Context<'a>, func: &'a Function) -> Result<Self, Finding> {
        let (blocks, lds_targets) = (SecondaryMap::new(), Vec::new());
        let mut program = Self { cx, func, blocks, lds_targets, unread_wait: None };
        if cx.target.is_unknown_processor() {
            return Err(Finding::new(Kind::UnknownTarget, func.span, "its processor is unknown"));
        }
        let mut numbers = FxHashMap::default();
        for &block in func.blocks() {
            let mut steps = Vec::new();
            for id in func.insts(block) {
                program.admit(&func[id])?;
                let is_code = !cx.desc(&func[id]).props().contains(InstProps::META);
                if is_code && func[id].opcode != op::BUNDLE {
                    steps.push(program.step(id, &mut numbers));
                }
            }
            program.blocks.insert(block, steps);
        }
        if program.lds_targets.len() > MOST_LDS_TARGETS {
            let message = format!("it loads to more than {MOST_LDS_TARGETS} places in LDS");
            return Err(Finding::new(Kind::Limit, func.span, message));
        }
        Ok(program)
    }

    /// Refuses what may start an operation that its opcode does not tell of.
    fn admit(&mut self, inst: &Inst) -> Result<(), Finding> {
        let refuse = |kind, message: &str| Err(Finding::new(kind, inst.span, message));
        let is_unknown = |it: &RegOperand| it.reg.phys().is_some_and(PhysReg::is_unknown);
        if inst.opcode.unknown().is_some() && decode(inst.opcode) != Some(Operation::Nop)
            || inst.regs().any(is_unknown)
        {
            return refuse(Kind::UnknownInstruction, "this instruction is not understood");
        }
        let is_spill =
            self.cx.desc(inst).kind().intersects(InstKind::VGPR_SPILL | InstKind::SGPR_SPILL);
        let is_spill = is_spill && inst.operands.iter().any(|it| it.frame_index().is_some());
        let is_virtual = !inst.is_debug() && inst.regs().any(|it| it.reg.virt().is_some());
        if is_spill || is_virtual || inst.opcode.is_generic() {
            return refuse(Kind::NotLowered, "waits are checked after frame lowering");
        }
        if let (true, Some(Operand::Address(text))) = (inst.is_inline_asm(), inst.operands.first())
        {
            let text = self.func.names[text.name].to_ascii_lowercase();
            let lines = text.lines().filter_map(|line| line.split(';').next());
            for word in lines.flat_map(str::split_whitespace) {
                const STARTS: [&str; 9] = [
                    "load",
                    "ds_",
                    "atomic",
                    "image_",
                    "_rtn",
                    "time",
                    "swappc",
                    "s_call",
                    "barrier_s",
                ];
                if word.contains("s_wait") {
                    self.unread_wait = Some(inst.span);
                } else if STARTS.iter().any(|start| word.contains(start))
                    && !word.contains("ds_write")
                    && !word.contains("ds_store")
                {
                    return refuse(Kind::UnknownInstruction, "this inline assembly may load");
                }
            }
        }
        Ok(())
    }

    fn step(&mut self, id: InstId, numbers: &mut FxHashMap<Option<MemOperand>, usize>) -> Step {
        let (cx, inst) = (self.cx, &self.func[id]);
        let it = Effects { cx, inst, desc: cx.desc(inst) };
        let (queues, path, loads_to_lds) = (it.queues(), it.path(), it.loads_to_lds());
        let lds = loads_to_lds.then(|| {
            let is_target = |it: &&MemOperand| {
                it.flags.contains(MemFlags::STORE) && it.space == AddressSpace::LOCAL
            };
            let target = inst.memory.iter().find(is_target).copied();
            Place::Lds(*numbers.entry(target).or_insert_with(|| {
                self.lds_targets.push(target);
                self.lds_targets.len() - 1
            }))
        });
        let mut holds = SmallVec::new();
        for &queue in &queues {
            match queue {
                Queue::Export(kind) if kind != Export::LdsDirect => {
                    holds.extend(it.sent(kind).map(|reg| (queue, Place::Source(reg))));
                }
                _ => {
                    holds.extend(it.results().map(|reg| (queue, Place::Result(reg, path))));
                    holds.extend(lds.map(|place| (queue, place)));
                }
            }
        }
        let calls = it.desc.props().contains(InstProps::CALL);
        let ends = matches!(inst.opcode, op::S_ENDPGM | op::S_ENDPGM_SAVED);
        Step {
            id,
            span: inst.span,
            waits: counters::waits(cx, inst),
            accesses: it.accesses(path),
            uses_lds: !loads_to_lds && it.uses_lds(),
            queues,
            holds,
            calls,
            returns: it.desc.props().contains(InstProps::RETURN) && !calls && !ends,
        }
    }

    /// Whether `step` uses what a load to LDS writes. None if it cannot.
    pub fn meets_lds(&self, step: &Step, target: usize) -> Option<Certainty> {
        let used = &self.func[step.id].memory;
        let Some(target) = self.lds_targets[target].filter(|_| !used.is_empty()) else {
            return Some(Certainty::Sure);
        };
        let meets = |used: &MemOperand| match (used.base, target.base) {
            _ if !may_be_lds(used) || self.cx.scopes_part(self.func, used, &target) => None,
            (MemBase::Unknown, _) | (_, MemBase::Unknown) => Some(Certainty::Sure),
            // Each lane writes at an offset of its own, so no size bounds the load.
            (one, other) if one == other && used.offset >= target.offset => Some(Certainty::Sure),
            _ => Some(Certainty::Possible),
        };
        used.iter().filter_map(meets).max()
    }
}
