//! The waits that are stronger than registers and loads to LDS need.

use rustc_hash::FxHashMap;

use super::counters::{Counter, Queue};
use super::pending::Clash;
use super::step::{Program, Step};
use crate::diagnostic::{Diagnostic, Span};
use crate::mir::{BlockId, InstId, MemFlags, MemOperand};
use crate::target::{InstKind, InstProps};

/// One counter of one wait. It may be weakened alone; two of them together may not.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Slack {
    pub span: Span,
    pub counter: &'static str,
    pub count: u8,
    /// None if nothing needs the wait.
    pub needed: Option<u8>,
}

impl Slack {
    pub fn diagnostic(&self, function: &str) -> Diagnostic {
        let Self { counter, count, .. } = self;
        let enough = match self.needed {
            Some(needed) => format!("{counter}({needed}) would do for its registers"),
            None => "no register needs it".to_owned(),
        };
        let message = format!("`{function}` waits for {counter}({count}), and {enough}");
        Diagnostic::note(message).at(self.span)
    }
}

/// The counts that the uses after each wait rely on.
#[derive(Default)]
pub struct Needs(FxHashMap<InstId, Vec<(Queue, u8)>>);

impl Needs {
    pub fn add(&mut self, wait: InstId, clash: &Clash) {
        let needs = self.0.entry(wait).or_default();
        match needs.iter_mut().find(|(queue, _)| *queue == clash.key.queue) {
            Some((_, count)) => *count = clash.count().min(*count),
            None => needs.push((clash.key.queue, clash.count())),
        }
    }

    pub fn slack(&self, program: &Program, blocks: &[BlockId]) -> Vec<Slack> {
        let is_wait = |step: &Step| program.func[step.id].opcode.name().starts_with("S_WAIT");
        let mut found = Vec::new();
        for &block in blocks {
            let runs: Vec<_> =
                program.blocks[block].chunk_by(|a, b| is_wait(a) && is_wait(b)).collect();
            for (index, run) in runs.iter().enumerate().filter(|(_, run)| is_wait(&run[0])) {
                let before = index.checked_sub(1).map(|before| &runs[before][0]);
                let after = runs.get(index + 1).map(|after| &after[0]);
                let opens = before.is_none() && program.func.entry() == Some(block);
                if !opens && !before.into_iter().chain(after).any(|it| orders(program, it)) {
                    found.extend(run.iter().flat_map(|step| {
                        step.waits.iter().filter_map(|&wait| self.of_wait(program, step, wait))
                    }));
                }
            }
        }
        found.sort_by_key(|slack| slack.span.range().start);
        found
    }

    fn of_wait(&self, program: &Program, step: &Step, wait: (Counter, u8)) -> Option<Slack> {
        let (target, (counter, count)) = (program.cx.target, wait);
        let needs = self.0.get(&step.id).into_iter().flatten();
        let needed = (needs.filter(|(queue, _)| queue.counter(target) == counter))
            .map(|&(_, count)| count.min(counter.limit(target) - 1))
            .min();
        let slack = Slack { span: step.span, counter: counter.name(target), count, needed };
        needed.is_none_or(|needed| needed > count).then_some(slack)
    }
}

/// Whether a wait beside it is likely there to order memory: it is a barrier, a cache operation, a
/// message, a return, or an atomic or volatile access.
fn orders(program: &Program, step: &Step) -> bool {
    let inst = &program.func[step.id];
    let is_ordered =
        |it: &MemOperand| it.ordering.is_some() || it.flags.contains(MemFlags::VOLATILE);
    let desc = program.cx.desc(inst);
    step.returns
        || inst.memory.iter().any(is_ordered)
        || desc.kind().contains(InstKind::GWS)
        || desc.props().contains(InstProps::SIDE_EFFECTS) && desc.num_defs() == 0
}
