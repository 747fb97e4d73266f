//! Proves that nothing is used before the operation that writes it has been waited for. It shares
//! no logic with `si-insert-waitcnts`.
//!
//! [`counters`] has the hardware's queues and the waits on them, [`step`] reads what an instruction
//! starts and touches, and [`pending`] carries the unfinished operations along every path.
//!
//! # The lattice
//!
//! A state has each place that an unfinished operation may still write or read, with its *age*: how
//! many operations have joined its queue since. If it is unfinished so are they, so a wait for a
//! count no higher than its age finishes it, whatever else shares the counter. Where paths meet,
//! the lower age stands.
//!
//! # Blind spots
//!
//! - Every path of the control flow graph is taken to be possible.
//! - Memory operands and the operands of inline assembly are taken at their word.
//! - Waits that only order memory, for other waves or for a replay, are not checked.

mod counters;
mod effects;
mod pending;
mod slack;
mod step;

use slotmap::SecondaryMap;

use super::verdict::{Finding, Findings, Kind, Verdict};
use crate::analysis::control::Orders;
use crate::analysis::dataflow::{Direction, Problem, solve};
use crate::mir::{BlockId, Context, Function};
use pending::{Clash, Pending, Place, Retired};
pub use slack::Slack;
use step::{Certainty, Program};

/// Whether to list the waits that are stronger than needed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum StrongWaits {
    Ignore,
    List,
}

/// The verdict and, for a function that is proved, the waits that could be weaker.
pub fn check_waits(cx: &Context, func: &Function, strong: StrongWaits) -> (Verdict, Vec<Slack>) {
    let program = match Program::read(cx, func) {
        Ok(program) => program,
        Err(doubt) => return (Verdict::Unknown(doubt), Vec::new()),
    };
    let retired = if strong == StrongWaits::List { Retired::Keep } else { Retired::Forget };
    let flow = Flow { program: &program, retired };
    let inputs: SecondaryMap<_, _> = solve(func, &flow).inputs;
    let (mut findings, mut needs) = (Findings::default(), slack::Needs::default());
    let reached: Vec<BlockId> = Orders::of(func).post.into_iter().rev().collect();
    for &block in &reached {
        let Some(mut pending) = inputs[block].clone() else { continue };
        for step in &program.blocks[block] {
            pending.step(&program, step, retired, |clash| match clash.key.retired_by {
                Some(wait) => needs.add(wait, &clash),
                None => findings.add(finding(&program, step, &clash)),
            });
        }
    }
    match findings.verdict() {
        Verdict::Proved if strong == StrongWaits::List => {
            (Verdict::Proved, needs.slack(&program, &reached))
        }
        verdict => (verdict, Vec::new()),
    }
}

struct Flow<'a> {
    program: &'a Program<'a>,
    retired: Retired,
}

impl Problem for Flow<'_> {
    /// None where no path has come yet.
    type Fact = Option<Pending>;

    const DIRECTION: Direction = Direction::Forward;

    fn seed(&self, block: BlockId) -> Self::Fact {
        let Program { cx, func, .. } = self.program;
        (func.entry() == Some(block)).then(|| Pending::on_entry(cx, func))
    }

    fn join(&self, input: &mut Self::Fact, output: &Self::Fact) {
        if let Some(output) = output {
            input.get_or_insert_default().join(output);
        }
    }

    fn transfer(&self, block: BlockId, fact: &mut Self::Fact) {
        if let Some(pending) = fact {
            for step in &self.program.blocks[block] {
                pending.step(self.program, step, self.retired, |_| {});
            }
        }
    }
}

fn finding(program: &Program, step: &step::Step, clash: &Clash) -> Finding {
    let wait = clash.key.queue.counter(program.cx.target).spell(program.cx.target, clash.count());
    let verb = clash.access.map_or("", |access| access.mode.participle());
    let register = clash.access.map(|access| access.reg);
    let message = match (clash.key.place, register) {
        (Place::Callers, Some(reg)) => {
            format!("{reg} is {verb} before the caller's loads have been waited for")
        }
        (Place::Source(_), Some(reg)) => format!("{reg} is {verb} before it has been sent"),
        (_, Some(reg)) => format!("{reg} is {verb} before its load has been waited for"),
        (Place::Lds(_), None) if !step.returns => {
            "LDS is used before a load to it has been waited for".to_owned()
        }
        (_, None) => "it returns before an operation has been waited for".to_owned(),
    };
    let mut finding = match (clash.certainty, program.unread_wait) {
        (Certainty::Sure, None) => {
            let trail = (clash.key.place != Place::Callers).then_some(clash.flight.origin.0);
            let trail = trail.into_iter().collect();
            Finding { trail, ..Finding::new(Kind::MissingWait, step.span, message) }
        }
        (Certainty::Sure, Some(asm)) => {
            let message = "it depends on a wait in inline assembly";
            return Finding::new(Kind::UnknownInstruction, asm, message);
        }
        (Certainty::Possible, _) => {
            let message = "this may use LDS that a load is still writing";
            let trail = vec![clash.flight.origin.0];
            Finding { trail, ..Finding::new(Kind::UnknownAlias, step.span, message) }
        }
    };
    finding.register = register;
    finding.help(format!("it needs `{wait}`"))
}
