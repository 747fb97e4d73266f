//! The operations that may be unfinished at a point, and what an instruction does to them.

use std::cmp::Ordering;
use std::collections::BTreeMap;

use super::counters::{Counter, Queue};
use super::step::{Access, Certainty, Mode, Program, Step};
use crate::diagnostic::Span;
use crate::mir::{Context, Function, InstId};
use crate::target::{Bank, PhysReg, Target, reg};

#[derive(Clone, Default, PartialEq)]
pub struct Pending(BTreeMap<Key, Flight>);

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Key {
    pub queue: Queue,
    pub place: Place,
    /// The one wait that has finished it, kept to learn whether that was needed.
    pub retired_by: Option<InstId>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Place {
    Result(PhysReg, Path),
    /// A register that has yet to be read.
    Source(PhysReg),
    /// By its number in the program.
    Lds(usize),
    /// Whatever the caller left running.
    Callers,
}

/// The way by which a result reaches its register. Writes on one path keep their order.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Path {
    Memory,
    Sampler,
    Bvh,
    Lds,
    Unordered,
}

#[derive(Clone, Copy, PartialEq)]
pub struct Flight {
    age: u8,
    /// Its age at the wait that retired it.
    retired_at: u8,
    pub origin: Origin,
}

/// The line that started an operation.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Origin(pub Span);

/// What becomes of an operation that has been waited for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Retired {
    Forget,
    Keep,
}

/// An instruction that needs an operation to have finished.
pub struct Clash {
    pub key: Key,
    pub flight: Flight,
    /// None at a return, and for LDS.
    pub access: Option<Access>,
    pub certainty: Certainty,
}

impl Clash {
    /// The highest count at which the operation is sure to have finished.
    pub fn count(&self) -> u8 {
        if self.key.retired_by.is_some() { self.flight.retired_at } else { self.flight.age }
    }
}

impl Pending {
    pub fn on_entry(cx: &Context, func: &Function) -> Self {
        let is_called = !func.info.is_entry_function && !cx.ir.calling_conv.is_entry();
        let mut pending = Self::default();
        for &queue in Queue::of_callers(cx.target).iter().filter(|_| is_called) {
            pending.start(queue, Place::Callers, func.span);
        }
        pending
    }

    pub fn join(&mut self, other: &Self) {
        other.0.iter().for_each(|(&key, &flight)| self.merge(key, flight));
    }

    fn merge(&mut self, key: Key, flight: Flight) {
        let ours = self.0.entry(key).or_insert(flight);
        let start = |flight: &Flight| flight.origin.0.range().start;
        if flight.age.cmp(&ours.age).then(start(&flight).cmp(&start(ours))) == Ordering::Less {
            (ours.age, ours.origin) = (flight.age, flight.origin);
        }
        ours.retired_at = ours.retired_at.min(flight.retired_at);
    }

    fn start(&mut self, queue: Queue, place: Place, span: Span) {
        let flight = Flight { age: 0, retired_at: 0, origin: Origin(span) };
        self.0.insert(Key { queue, place, retired_by: None }, flight);
    }

    pub fn step(
        &mut self,
        program: &Program,
        step: &Step,
        retired: Retired,
        mut report: impl FnMut(Clash),
    ) {
        for &(counter, count) in &step.waits {
            self.wait(program.cx.target, step.id, counter, count, retired);
        }
        for (&key, &flight) in &self.0 {
            let access = step.accesses.iter().copied().find(|&access| key.conflicts(access));
            let certainty = match key.place {
                _ if access.is_some() => Some(Certainty::Sure),
                _ if step.returns => key.queue.is_drained_by_calls().then_some(Certainty::Sure),
                Place::Lds(target) if step.uses_lds => program.meets_lds(step, target),
                _ => None,
            };
            certainty.into_iter().for_each(|certainty| {
                report(Clash { key, flight, access, certainty });
            });
        }
        if step.calls {
            self.0.retain(|key, _| !key.queue.is_drained_by_calls());
        }
        for queue in step.queues.iter().filter(|queue| queue.is_in_order()) {
            let older = self.0.iter_mut().filter(|(key, _)| key.queue == *queue);
            for (_, flight) in older.filter(|(key, _)| key.place != Place::Callers) {
                flight.age = flight.age.saturating_add(1);
            }
        }
        if step.queues.iter().any(|queue| matches!(queue, Queue::Export(_))) {
            // Issue stalls while `expcnt` is full, and llc relies on it.
            let most = Counter::Export.limit(program.cx.target);
            self.0.retain(|key, it| !matches!(key.queue, Queue::Export(_)) || it.age < most);
        }
        step.holds.iter().for_each(|&(queue, place)| self.start(queue, place, step.span));
    }

    fn wait(&mut self, target: &Target, wait: InstId, counter: Counter, count: u8, then: Retired) {
        // Were the wait weaker, it would not finish an operation the next time round a loop either.
        let finishes = |key: &Key, flight: &mut Flight| {
            key.queue.counter(target) == counter
                && count <= flight.age
                && key.retired_by != Some(wait)
        };
        let finished: Vec<_> = self.0.extract_if(.., finishes).collect();
        for (key, flight) in finished {
            if then == Retired::Keep && key.retired_by.is_none() {
                let key = Key { retired_by: Some(wait), ..key };
                self.merge(key, Flight { retired_at: flight.age, ..flight });
            }
        }
    }
}

impl Key {
    fn conflicts(self, Access { reg: used, mode }: Access) -> bool {
        match self.place {
            Place::Result(reg, path) => {
                let is_on_path = match path {
                    Path::Unordered => false,
                    Path::Lds => true,
                    _ => !matches!(self.queue, Queue::Lds | Queue::FlatLds),
                };
                reg.overlaps(used) && !(is_on_path && mode == Mode::Write(path))
            }
            Place::Source(reg) => mode != Mode::Read && reg.overlaps(used),
            Place::Lds(_) => false,
            Place::Callers => match (self.queue, used.bank()) {
                (Queue::Export(_), Bank::Vgpr) => mode != Mode::Read,
                (_, Bank::Vgpr | Bank::Agpr) => true,
                (Queue::Scalar, bank) => bank == Bank::Sgpr || used.overlaps(reg::VCC),
                _ => false,
            },
        }
    }
}
