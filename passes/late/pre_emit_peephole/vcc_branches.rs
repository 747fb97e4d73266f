//! Branches on `$vcc = S_AND $exec, MASK`, where block placement has put the mask's definition in
//! the same block.

use std::cell::OnceCell;

use smallvec::SmallVec;

use super::drop_edge;
use crate::analysis::liveness::Liveness;
use crate::edit::builder::Builder;
use crate::edit::commute::commute;
use crate::mir::{Context, Function, InstId, Operand, RegOperand};
use crate::target::{InstKind, InstProps, LlcFault, Opcode, PhysReg, op, reg};

/// How far before the branch the `and` may be.
const REACH: usize = 4;

/// `$vcc = S_AND $exec, MASK` or the same with `S_ANDN2`, and the branch on it.
#[derive(Clone, Copy)]
struct Test {
    and: InstId,
    branch: InstId,
    /// The mask is EXEC too.
    has_all_lanes: bool,
}

/// What VCC comes to.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Outcome {
    Zero,
    Exec,
}

pub fn simplify(cx: &Context, func: &mut Function, branch: InstId, liveness: &OnceCell<Liveness>) {
    let Some(test) = Test::of(cx, func, branch) else { return };
    let mask = match func[test.and].operands.get(2).copied() {
        Some(Operand::Imm(mask)) => Some(mask),
        Some(Operand::Reg(mask)) => trace(cx, func, test, mask, liveness),
        _ => None,
    };
    if let Some(outcome) = mask.and_then(|mask| test.outcome(cx, func, mask)) {
        resolve(cx, func, test, outcome);
    }
}

impl Test {
    /// As llc does, it puts EXEC first even where nothing comes of it.
    fn of(cx: &Context, func: &mut Function, branch: InstId) -> Option<Self> {
        let (wave, vcc, exec) = (cx.target.wave(), cx.target.vcc(), cx.target.exec());
        let modifies = |inst, reg| func.modifies(cx.release, inst, reg);
        let and = func
            .bundles_before(func.before(branch))
            .take(REACH)
            .take_while(|&inst| !modifies(inst, exec))
            .find(|&inst| modifies(inst, vcc))?;
        if !func[and].defines(vcc) || ![wave.and, wave.and_not].contains(&func[and].opcode) {
            return None;
        }
        let is_exec = |func: &Function, index| {
            func[and].operands.get(index).and_then(Operand::phys) == Some(exec)
        };
        if !is_exec(func, 1) && is_exec(func, 2) {
            commute(cx, func, and);
        }
        is_exec(func, 1).then_some(Self { and, branch, has_all_lanes: is_exec(func, 2) })
    }

    fn outcome(self, cx: &Context, func: &Function, mask: i64) -> Option<Outcome> {
        let is_inverted = func[self.and].opcode == cx.target.wave().and_not;
        match if is_inverted { !mask } else { mask } {
            0 => Some(Outcome::Zero),
            -1 => Some(Outcome::Exec),
            _ => None,
        }
    }
}

/// The constant in `mask`, if it is all zeros or all ones. Where the mask is a comparison's, the
/// `and` is needless and goes.
fn trace(
    cx: &Context,
    func: &mut Function,
    test @ Test { and, .. }: Test,
    mask: RegOperand,
    liveness: &OnceCell<Liveness>,
) -> Option<i64> {
    let (reg, span) = (mask.reg.phys()?, Some(func[and].span));
    let earlier = func.bundles_before(func.before(and));
    let source = earlier.clone().find(|&inst| func.modifies(cx.release, inst, reg))?;
    let between = earlier.take_while(|&inst| inst != source);
    let is_shared = between.clone().any(|inst| func[inst].reads(reg));
    let changes_exec =
        between.clone().any(|inst| func.modifies(cx.release, inst, cx.target.exec()));
    drop(between);
    let desc = Some(cx.desc(&func[source])).filter(|_| func[source].defines(reg))?;

    if desc.kind().contains(InstKind::VOPC) {
        let is_needless =
            func[and].opcode == cx.target.wave().and && reg == cx.target.vcc() && !changes_exec;
        if is_needless
            && (!is_scc_read(cx, func, and, liveness)
                || cx.repeats(LlcFault::ErasedAndSetsScc, func, span))
        {
            func.erase(and);
        }
        return None;
    }
    let value = func[source].operands.get(1)?.imm().filter(|value| matches!(value, 0 | -1))?;
    if !desc.props().contains(InstProps::MOVE_IMM) {
        return None;
    }
    // An implicit definition of a pair says nothing of the half that the move does not write.
    let written = func[source].operands[0].phys().filter(|written| written.contains(reg));
    let is_true = written.is_some()
        && !matches!(func[source].opcode, op::S_CMOV_B32 | op::S_CMOV_B64 | op::S_CMOVK_I32)
        && (reg != cx.target.exec()
            || value == -1 && test.outcome(cx, func, value)? == Outcome::Exec);
    if !is_true && !cx.repeats(LlcFault::MisreadBranchMask, func, span) {
        return None;
    }
    let is_all_spent = written.is_none_or(|it| it == reg) && reg != cx.target.exec();
    if !is_shared
        && mask.is_kill()
        && (is_all_spent || cx.repeats(LlcFault::ErasedNeededMove, func, span))
    {
        func.inst_mut(and).operands[2] = Operand::Imm(value);
        func.erase(source);
    }
    Some(value)
}

fn is_scc_read(cx: &Context, func: &Function, and: InstId, liveness: &OnceCell<Liveness>) -> bool {
    if is_dead(func, and, reg::SCC) {
        return false;
    }
    let mut later = func.bundles_after(func.after(and)).filter(|&inst| !func[inst].is_debug());
    match later.find(|&inst| func[inst].reads(reg::SCC) || func[inst].writes(reg::SCC)) {
        Some(inst) => func[inst].reads(reg::SCC),
        None => {
            let liveness = liveness.get_or_init(|| Liveness::of(cx, func));
            liveness.live_out(func.block_of(and)).overlaps(reg::SCC)
        }
    }
}

fn is_dead(func: &Function, inst: InstId, reg: PhysReg) -> bool {
    func[inst].defs().any(|def| def.reg == reg.into() && def.is_dead())
}

fn resolve(cx: &Context, func: &mut Function, test: Test, outcome: Outcome) {
    let Test { and, branch, has_all_lanes } = test;
    let (vcc, block, span) = (cx.target.vcc(), func.block_of(branch), func[branch].span);
    let mut between = func.bundles_after(func.after(and)).take_while(|&inst| inst != branch);
    let is_shared = between.any(|inst| func[inst].reads(vcc));
    drop(between);
    if !is_shared && is_dead(func, and, reg::SCC) {
        if !func[branch].uses().any(|used| used.is_kill() && used.reg.overlaps(vcc.into())) {
            let value = match outcome {
                Outcome::Zero => Operand::Imm(0),
                Outcome::Exec => cx.target.exec().into(),
            };
            Builder::before(cx, func, and).build(cx.target.wave().mov).def(vcc).arg(value).emit();
        }
        func.erase(and);
    }

    let is_on_zero = func[branch].opcode == op::S_CBRANCH_VCCZ;
    match (outcome, is_on_zero) {
        (_, true) if has_all_lanes => func.erase(branch),
        (_, false) if has_all_lanes => retarget(cx, func, branch, op::S_BRANCH),
        (Outcome::Exec, true) => retarget(cx, func, branch, op::S_CBRANCH_EXECZ),
        (Outcome::Exec, false) => retarget(cx, func, branch, op::S_CBRANCH_EXECNZ),
        (Outcome::Zero, true) => {
            let later = cx.terminators(func, block).skip(1);
            let later: SmallVec<[_; 2]> =
                later.filter_map(|inst| Some((inst, func[inst].destination()?))).collect();
            later.iter().for_each(|&(inst, _)| func.erase(inst));
            let shadowed = later.into_iter().map(|(_, to)| to).chain(cx.fallthrough(func, block));
            retarget(cx, func, branch, op::S_BRANCH);
            shadowed.for_each(|to| drop_edge(cx, func, block, to, span));
        }
        (Outcome::Zero, false) => {
            let to = func[branch].destination();
            func.erase(branch);
            to.into_iter().for_each(|to| drop_edge(cx, func, block, to, span));
        }
    }
}

/// Makes `branch` depend on what `opcode` does, in place of VCC.
fn retarget(cx: &Context, func: &mut Function, branch: InstId, opcode: Opcode) {
    let mut branch = func.inst_mut(branch);
    let is_condition = |it: &Operand| it.phys().is_some_and(|reg| reg.overlaps(reg::VCC));
    if let Some(condition) = branch.operands.iter().position(is_condition) {
        branch.remove(condition);
    }
    branch.opcode = opcode;
    branch.add_implicit_operands(cx.target.desc(opcode));
}
