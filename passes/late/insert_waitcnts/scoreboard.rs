//! The operations that may be unfinished at one point, and what each of them holds.
//!
//! Each counter numbers its events from 1. Those above `finished` and up to `started` are pending,
//! and a place has, for each counter, the number of the last event that holds it.

use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::events::{Events, Machine};
use crate::mir::InstId;
use crate::target::{Counter, Generation, PerCounter, PhysReg, Wait, reg};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Place {
    Unit(u32),
    /// Held by each flat access that raises two counters, and by each GDS access.
    Flat,
    Gds,
    /// Held by each write to LDS.
    Lds,
    /// A part of LDS, by its index in [`Scoreboard::lds_writers`].
    LdsSlot(u32),
    /// A part of LDS, by a number that means the same on every path.
    LdsPart(u32),
}

impl Place {
    #[inline]
    pub fn units(reg: PhysReg) -> impl Iterator<Item = Self> {
        reg.unit_range().map(|unit| Self::Unit(unit as u32))
    }
}

#[derive(Clone, Copy, Default)]
struct Holders {
    events: PerCounter,
    /// The [return paths](Machine::return_paths) of the loads since it was last waited for.
    paths: u8,
    /// A bit for each counter that must reach zero, whatever else it counts.
    until_zero: u16,
}

#[derive(Clone)]
pub struct Scoreboard<'m> {
    pub machine: &'m Machine<'m>,
    finished: PerCounter,
    started: PerCounter,
    pending: Events,
    places: FxHashMap<Place, Holders>,
    /// The union of the places' own.
    until_zero: u16,
    /// The barrier instruction whose SCC is pending, if there is just one.
    pub scc_writer: Option<InstId>,
    /// The number of that write among the events of `kmcnt`.
    scc_event: u32,
    /// One write to LDS for each set of alias scopes.
    pub lds_writers: Rc<Vec<InstId>>,
}

impl<'m> Scoreboard<'m> {
    pub fn new(machine: &'m Machine<'m>) -> Self {
        Self {
            machine,
            finished: PerCounter::default(),
            started: PerCounter::default(),
            pending: Events::empty(),
            places: FxHashMap::default(),
            until_zero: 0,
            scc_writer: None,
            scc_event: 0,
            lds_writers: Rc::default(),
        }
    }

    /// Whether an event of any of these kinds may be pending.
    pub fn has_pending(&self, events: Events) -> bool {
        self.pending.intersects(events)
    }

    pub fn pending_on(&self, counter: Counter) -> Events {
        self.pending & self.machine.events_of(counter)
    }

    /// The most that the counter can stand at.
    pub fn outstanding(&self, counter: Counter) -> u32 {
        self.started[counter] - self.finished[counter]
    }

    /// If so, only a count of zero says anything.
    pub fn is_out_of_order(&self, counter: Counter) -> bool {
        let events = self.pending_on(counter) - Events::INVALIDATE;
        events.intersects(Events::UNORDERED) || events.bits().count_ones() > 1
    }

    pub fn start(&mut self, counter: Counter, event: Events) {
        self.started[counter] += 1;
        if counter == Counter::Exp {
            // The hardware stalls rather than let this counter overflow.
            self.finish_all_but(counter, self.machine.limits[counter]);
        } else if counter == Counter::X && !(self.pending_on(counter) - event).is_empty() {
            // It also drains one kind of translation before it starts the other.
            self.finish_all_but(counter, 1);
            self.pending -= self.machine.events_of(counter);
        }
        self.pending |= event;
    }

    /// Lets the counter's last event hold `place`.
    #[inline]
    pub fn hold(&mut self, place: Place, counter: Counter, paths: u8) {
        let holders = self.places.entry(place).or_default();
        holders.events[counter] = self.started[counter];
        holders.paths |= paths;
    }

    /// For the result of a flat load that is in no order with other accesses.
    pub fn hold_until_zero(&mut self, place: Place) {
        let both = bit(Counter::Load) | bit(Counter::Ds);
        self.places.entry(place).or_default().until_zero = both;
        self.until_zero |= both;
    }

    pub fn is_held_until_zero(&self, place: Place, counter: Counter) -> bool {
        self.places.get(&place).is_some_and(|holders| holders.until_zero & bit(counter) != 0)
    }

    /// Whether a successor has anything to learn from it.
    pub fn is_idle(&self) -> bool {
        self.pending.is_empty() && self.until_zero == 0
    }

    /// Another function may have left any number of stores running.
    pub fn assume_stores(&mut self) {
        self.started[Counter::Store] += self.machine.limits[Counter::Store];
        self.pending |= self.machine.events_of(Counter::Store);
    }

    pub fn holds_nothing(&self) -> bool {
        self.places.is_empty() && self.scc_event == 0
    }

    /// How many events have followed the pending one that holds `place`.
    pub fn age(&self, place: Place, counter: Counter) -> Option<u32> {
        self.age_of(self.places.get(&place)?, counter)
    }

    #[inline]
    fn age_of(&self, holders: &Holders, counter: Counter) -> Option<u32> {
        let event = holders.events[counter];
        (event > self.finished[counter]).then(|| self.started[counter] - event)
    }

    /// Adds to `wait` what frees `place` from the events of `counters`.
    #[inline]
    pub fn await_place(&self, place: Place, counters: &[Counter], wait: &mut Wait) {
        let Some(holders) = self.places.get(&place) else { return };
        for &counter in counters {
            if holders.until_zero & bit(counter) != 0 {
                wait.add(counter, 0);
            } else if let Some(age) = self.age_of(holders, counter) {
                wait.add(counter, self.count_for(counter, age));
            }
        }
    }

    fn count_for(&self, counter: Counter, age: u32) -> u32 {
        let both = [Counter::Load, Counter::Ds];
        // A flat access used to lower at once the counter of the side that it did not go to.
        let may_be_early = self.machine.cx.target.generation() < Generation::Gfx10
            && both.contains(&counter)
            && both.iter().any(|&either| self.age(Place::Flat, either).is_some());
        match may_be_early || self.is_out_of_order(counter) {
            true => 0,
            false => self.within_field(counter, age),
        }
    }

    /// A full field means no wait.
    pub fn within_field(&self, counter: Counter, count: u32) -> u32 {
        count.min(self.machine.limits[counter].saturating_sub(1))
    }

    pub fn return_paths(&self, reg: PhysReg) -> u8 {
        let holders = Place::units(reg).filter_map(|unit| self.places.get(&unit));
        holders.fold(0, |all, holders| all | holders.paths)
    }

    pub fn forget_return_paths(&mut self, place: Place) {
        self.places.get_mut(&place).into_iter().for_each(|holders| holders.paths = 0);
    }

    /// Takes out of `wait` what has finished already, or will have once `beside` has passed.
    pub fn simplify(&self, wait: &mut Wait, mut beside: Wait) {
        use Counter::*;
        *wait = wait.iter().filter(|&(counter, count)| count < self.outstanding(counter)).collect();
        beside.join(*wait);
        let follows = |implied: Counter, counter: Counter| {
            beside.get(implied).is_some_and(|count| beside.reaches(counter, count))
        };
        // An operation that has finished has had its address translated and its sources read.
        if beside.reaches(Km, 0) && self.has_pending(Events::SMEM_ADDRESS)
            || follows(X, Load) && self.translates_only_loads()
        {
            wait.take(X);
        }
        if [Load, Store, Sample, Bvh, Ds].into_iter().any(|counter| follows(VmVsrc, counter)) {
            wait.take(VmVsrc);
        }
    }

    fn translates_only_loads(&self) -> bool {
        self.has_pending(Events::VMEM_ADDRESS) && self.pending_on(Counter::Store).is_empty()
    }

    pub fn pass(&mut self, wait: Wait) {
        wait.iter().for_each(|(counter, count)| self.pass_count(counter, count));
    }

    pub fn pass_count(&mut self, counter: Counter, count: u32) {
        if count == 0 && self.until_zero & bit(counter) != 0 {
            self.until_zero &= !bit(counter);
            self.places.values_mut().for_each(|holders| holders.until_zero &= !bit(counter));
        }
        if count >= self.started[counter] || count > 0 && self.is_out_of_order(counter) {
            return;
        }
        self.finish_all_but(counter, count);
        if count == 0 {
            self.pending -= self.machine.events_of(counter);
        }
        let translated = match counter {
            Counter::Km if count == 0 => self.pending & Events::SMEM_ADDRESS,
            Counter::Load if self.translates_only_loads() => Events::VMEM_ADDRESS,
            _ => Events::empty(),
        };
        if !translated.is_empty() && self.pending_on(Counter::X) == translated {
            self.pass_count(Counter::X, count);
        } else if count == 0 {
            self.pending -= translated;
        }
    }

    fn finish_all_but(&mut self, counter: Counter, count: u32) {
        let finished = self.started[counter].saturating_sub(count);
        self.finished[counter] = self.finished[counter].max(finished);
    }

    pub fn hold_scc(&mut self, writer: InstId) {
        Place::units(reg::SCC).for_each(|unit| self.hold(unit, Counter::Km, 0));
        (self.scc_writer, self.scc_event) = (Some(writer), self.started[Counter::Km]);
    }

    /// Before a write to SCC, llc takes the number of the barrier's for one of `xcnt` too. That
    /// wait is needless but harmless.
    pub fn await_scc_as_translation(&self, wait: &mut Wait) {
        let (counter, event) = (Counter::X, self.scc_event);
        if self.finished[counter] < event && event <= self.started[counter] {
            wait.add(counter, self.count_for(counter, self.started[counter] - event));
        }
    }

    /// Waiting at a barrier shows that the signal to it has written SCC.
    pub fn finish_barrier_signal(&mut self) {
        if self.pending_on(Counter::Km) == Events::BARRIER_SCC {
            self.finish_all_but(Counter::Km, 0);
        }
        self.pending -= Events::BARRIER_SCC;
        self.scc_writer = None;
    }

    /// Drops the places that nothing holds, so that copies are small.
    pub fn tidy(&mut self) {
        let finished = self.finished;
        self.places.retain(|_, holders| {
            holders.paths != 0
                || holders.until_zero != 0
                || Counter::ALL.iter().any(|&it| holders.events[it] > finished[it])
        });
        self.places.shrink_to_fit();
    }

    /// Takes in the state of another path, with each counter's last events lined up. Says whether
    /// that may call for stricter waits.
    pub fn join(&mut self, other: &Self) -> bool {
        let mut is_stricter = !self.pending.contains(other.pending);
        if other.has_pending(Events::BARRIER_SCC) {
            let is_unique =
                !self.has_pending(Events::BARRIER_SCC) || self.scc_writer == other.scc_writer;
            self.scc_writer = other.scc_writer.filter(|_| is_unique);
        }
        self.pending |= other.pending;
        self.until_zero |= other.until_zero;
        for counter in Counter::ALL {
            let shift = other.outstanding(counter).saturating_sub(self.outstanding(counter));
            if shift > 0 {
                self.started[counter] += shift;
                let events = self.places.values_mut().map(|holders| &mut holders.events[counter]);
                events.filter(|event| **event > self.finished[counter]).for_each(|it| *it += shift);
            }
        }
        for (&place, theirs) in &other.places {
            let ours = self.places.entry(place).or_default();
            is_stricter |=
                theirs.paths & !ours.paths != 0 || theirs.until_zero & !ours.until_zero != 0;
            ours.until_zero |= theirs.until_zero;
            ours.paths |= theirs.paths;
            for counter in Counter::ALL {
                let event = other.age_of(theirs, counter).map(|age| self.started[counter] - age);
                if let Some(event) = event.filter(|&event| event > ours.events[counter]) {
                    (ours.events[counter], is_stricter) = (event, true);
                }
            }
        }
        let scc = Place::units(reg::SCC).find_map(|unit| self.age(unit, Counter::Km));
        self.scc_event = scc.map_or(0, |age| self.started[Counter::Km] - age);
        is_stricter
    }
}

fn bit(counter: Counter) -> u16 {
    1 << counter as u16
}
