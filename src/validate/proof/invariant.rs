//! A guess at what holds at the start of each turn of two loops that run in step.
//!
//! The lanes fall in three regions: those still *running*, those *resting* because they have left
//! the loop, and those that never entered it. In each region a place has what it had on entry, or
//! is in a class of places that are equal there. A lane mask's bits are treated like a vector's
//! lanes.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use super::conditions::Cond;
use super::memory::Chain;
use super::state::{Arrival, Places};
use super::terms::{Node, Spread, Term, Terms};
use crate::semantics::{Unit, Word};
use crate::target::reg;
use crate::validate::{AFTER, BEFORE, Pair};

const RUNNING: usize = 0;
const RESTING: usize = 1;
const OUTSIDE: usize = 2;

#[derive(Clone, Default, PartialEq)]
pub struct Guess {
    /// Whether lanes leave before the wave does.
    sheds_lanes: bool,
    /// Nothing is known of EXEC, as where it is spilled. All lanes then count as running.
    pub ignores_exec: bool,
    /// Those that are not simply as on entry.
    places: Pair<BTreeMap<usize, Place>>,
}

#[derive(Clone, Copy, Default, PartialEq)]
struct Place {
    /// The half of the wave that it is a lane mask for.
    half: Option<u8>,
    /// By region. A scalar has only the first.
    parts: [Part; 3],
}

#[derive(Clone, Copy, Default, PartialEq)]
enum Part {
    #[default]
    AsOnEntry,
    /// In resting lanes: something that the loop does not change.
    Fixed(Term),
    Class(u32),
}

/// How the two loops are entered.
pub struct Entry {
    pub arrivals: Pair<Arrival>,
    pub exec: Cond,
    /// Tells this solving's symbols from all others.
    pub generation: u32,
    /// No term up to this one has any of those symbols.
    pub newest: Term,
}

/// What makes places equal: the region, the kind of place, and the values that come in.
type Key = (usize, Spread, bool, Term, Option<Term>);

fn is_exec(word: Option<Word>) -> Option<u8> {
    (0..).zip([reg::EXEC_LO, reg::EXEC_HI]).find(|it| word == Some(Word::phys(it.1))).map(|it| it.0)
}

impl Guess {
    pub fn without_exec() -> Self {
        Self { ignores_exec: true, ..Self::default() }
    }

    /// Only what stays true when the loops are entered with other values.
    pub fn renewed(mut self, terms: &Terms) -> Self {
        for part in
            self.places.iter_mut().flat_map(BTreeMap::values_mut).flat_map(|it| &mut it.parts)
        {
            if matches!(*part, Part::Fixed(term) if terms.value(term).is_none()) {
                *part = Part::AsOnEntry;
            }
        }
        self
    }

    /// Whether both have done the same to a chain, given that they entered with the same.
    pub fn shares(&self, chain: Chain) -> bool {
        self.places[BEFORE].get(&(chain as usize)) == self.places[AFTER].get(&(chain as usize))
    }

    fn running(&self, entry: &Entry, terms: &mut Terms) -> Cond {
        if !self.sheds_lanes {
            return entry.exec;
        }
        let stays = terms.add(Node::Carried {
            generation: entry.generation,
            class: u32::MAX,
            spread: Spread::ByLane,
        });
        let stays = terms.truth(stays);
        terms.conds.and(entry.exec, stays)
    }

    /// The state at the start of any turn.
    pub fn state(
        &self,
        side: usize,
        entry: &Entry,
        places: &mut Places,
        terms: &mut Terms,
    ) -> Arrival {
        let (mut at, running) = (entry.arrivals[side].clone(), self.running(entry, terms));
        for (&number, place) in &self.places[side] {
            let is_vector = places.words[number].is_some_and(|word| word.unit == Unit::Vector);
            let spread =
                if is_vector || place.half.is_some() { Spread::ByLane } else { Spread::Uniform };
            let first = places.get(&at.state, number);
            let first = place.by_lane(first, at.path, terms);
            let [inner, resting, outside] = place.parts.map(|part| match part {
                Part::AsOnEntry => first,
                Part::Fixed(term) => term,
                Part::Class(class) => {
                    let symbol =
                        terms.add(Node::Carried { generation: entry.generation, class, spread });
                    if place.half.is_some() { terms.slice(symbol, 0, 1) } else { symbol }
                }
            });
            let term = match place.half {
                None if !is_vector => inner,
                None => {
                    let entered = terms.choose(running, inner, resting);
                    terms.choose(entry.exec, entered, outside)
                }
                Some(half) => {
                    let [inner, resting, outside] =
                        [inner, resting, outside].map(|it| terms.truth(it));
                    let entered = terms.conds.select(running, inner, resting);
                    let all = terms.conds.select(entry.exec, entered, outside);
                    terms.mask(all, half)
                }
            };
            places.set(&mut at.state, number, term);
        }
        let wave32 = usize::from(terms.mask(Cond::TRUE, 1) == Term::ZERO);
        for (half, reg) in
            (0..).zip([reg::EXEC_LO, reg::EXEC_HI]).take(2 - wave32).filter(|_| self.sheds_lanes)
        {
            let number = places.number(Word::phys(reg), terms);
            let mask = terms.mask(running, half);
            places.set(&mut at.state, number, mask);
        }
        at
    }

    /// The guess that one more turn leaves standing. `turns` have each loop's state at its start,
    /// and back at its header. It holds if it is the same again.
    pub fn next(
        &self,
        entry: &Entry,
        turns: &Pair<(Arrival, Option<Arrival>)>,
        places: Pair<&mut Places>,
        terms: &mut Terms,
    ) -> Self {
        let mut next = Self { places: Pair::default(), ..*self };
        let mut keys: Vec<(usize, usize, Key)> = Vec::new();
        let running = self.running(entry, terms);
        for side in [BEFORE, AFTER] {
            let (places, start) = (&mut *places[side], &turns[side].0);
            let never = Arrival { path: Cond::FALSE, ..start.clone() };
            let back = turns[side].1.as_ref().unwrap_or(&never);
            let exec = if self.ignores_exec { Cond::TRUE } else { places.exec(back, terms) };
            let changed = terms.conds.xor(exec, running);
            next.sheds_lanes |= terms.conds.meet(changed, back.path);
            let regions = Regions::new(entry, running, exec, back.path, terms);
            terms.conds.burn(places.len() / 8);
            for number in 0..places.len() {
                let values =
                    [&entry.arrivals[side], start, back].map(|at| places.get(&at.state, number));
                let (word, old) = (places.words[number], self.places[side].get(&number).copied());
                let is_mask_of_wave =
                    is_exec(word).is_some_and(|half| terms.mask(Cond::TRUE, half) != Term::ZERO);
                if is_mask_of_wave && !self.ignores_exec || old.is_none() && values[0] == values[2]
                {
                    continue;
                }
                let (place, own) =
                    old.unwrap_or_default().next(word, values, &regions, entry, terms);
                keys.extend(own.into_iter().flatten().map(|key| (side, number, key)));
                if place.parts != [Part::AsOnEntry; 3] {
                    next.places[side].insert(number, place);
                }
            }
        }
        // What enters undefined before the pass may as well enter with what its counterpart does.
        let without_entry = |key: Key| (key.0, key.1, key.2, key.4);
        let entries: FxHashMap<_, _> = keys
            .iter()
            .filter(|it| it.0 == AFTER)
            .map(|it| (without_entry(it.2), it.2.3))
            .collect();
        let exact: rustc_hash::FxHashSet<Key> =
            keys.iter().filter(|it| it.0 == AFTER).map(|it| it.2).collect();
        let mut classes = FxHashMap::default();
        for (side, number, mut key) in keys {
            if side == BEFORE
                && key.0 != RESTING
                && matches!(terms.node(key.3), Node::Undefined(_))
                && !exact.contains(&key)
            {
                key.3 = entries.get(&without_entry(key)).copied().unwrap_or(key.3);
            }
            let count = classes.len() as u32;
            let class = *classes.entry(key).or_insert(count);
            next.places[side]
                .entry(number)
                .and_modify(|place| place.parts[key.0] = Part::Class(class));
        }
        next
    }
}

/// The lanes of each region, on the path that they take.
struct Regions {
    entry_path: Cond,
    back_path: Cond,
    on_entry: [Cond; 3],
    /// For the resting lanes, those that leave in this turn.
    back: [Cond; 3],
    /// Those that rested, and still do.
    staying: Cond,
}

impl Regions {
    fn new(entry: &Entry, running: Cond, exec: Cond, back_path: Cond, terms: &mut Terms) -> Self {
        let (conds, entry_path) = (&mut terms.conds, entry.arrivals[BEFORE].path);
        let (outside, resting) = (conds.not(entry.exec), conds.without(entry.exec, exec));
        let (leaving, staying) = (conds.and(resting, running), conds.without(resting, running));
        Self {
            entry_path,
            back_path,
            on_entry: [entry.exec, Cond::FALSE, outside].map(|it| conds.and(it, entry_path)),
            back: [exec, leaving, outside].map(|it| conds.and(it, back_path)),
            staying: conds.and(staying, back_path),
        }
    }
}

impl Place {
    /// For a lane mask, each lane's bit.
    fn by_lane(self, term: Term, path: Cond, terms: &mut Terms) -> Term {
        let Some(half) = self.half else { return term };
        let term = terms.on_path(term, path);
        let bit = terms.lane_bit(term, half);
        terms.flag(bit)
    }

    /// Takes its values on entry, at the start of a turn and after it. A part that is to be in a
    /// class comes with its key.
    fn next(
        mut self,
        word: Option<Word>,
        [first, start, back]: [Term; 3],
        regions: &Regions,
        entry: &Entry,
        terms: &mut Terms,
    ) -> (Self, [Option<Key>; 3]) {
        let (paths, mut keys) = ([regions.entry_path, regions.back_path], [None; 3]);
        let is_vector = word.is_some_and(|word| word.unit == Unit::Vector);
        if !is_vector && self.half.is_none() {
            let [came, kept, comes] = [(first, 0), (first, 1), (back, 1)]
                .map(|(it, path)| terms.on_path(it, paths[path]));
            self.half = word.and_then(|_| terms.half_of(comes).or(terms.half_of(came)));
            if self.half.is_none() {
                if self.parts[RUNNING] != Part::AsOnEntry
                    || kept != comes && paths[1] != Cond::FALSE
                {
                    self.parts[RUNNING] = Part::Class(0);
                    keys[RUNNING] =
                        Some((RUNNING, Spread::Uniform, word.is_none(), came, Some(comes)));
                }
                return (self, keys);
            }
            self.parts = [Part::AsOnEntry; 3];
        }
        let [first, start, back] = [(first, 0), (start, 0), (back, 1)]
            .map(|(it, path)| self.by_lane(it, paths[path], terms));
        let own_half = self
            .half
            .filter(|_| terms.mask(Cond::TRUE, 1) != Term::ZERO)
            .map_or(Cond::TRUE, |it| terms.conds.half(it));
        let within = |terms: &mut Terms, term, lanes| match terms.conds.and(lanes, own_half) {
            Cond::FALSE => Term::ZERO,
            lanes => terms.in_lanes(term, lanes),
        };
        for region in [RUNNING, RESTING, OUTSIDE] {
            let comes = within(terms, back, regions.back[region]);
            let stays = (region == RESTING).then(|| within(terms, back, regions.staying));
            let overwritten = stays.filter(|&stays| stays != within(terms, start, regions.staying));
            let is_fixed = comes <= entry.newest || terms.value(comes).is_some();
            let mut holds =
                |term| overwritten.is_none() && within(terms, term, regions.back[region]) == comes;
            self.parts[region] = match self.parts[region] {
                Part::AsOnEntry if holds(first) => continue,
                Part::Fixed(term) if holds(term) => continue,
                Part::AsOnEntry if region == RESTING && overwritten.is_none() && is_fixed => {
                    Part::Fixed(comes)
                }
                _ => {
                    let (one, other) = match region {
                        RESTING => (comes, overwritten),
                        _ => (within(terms, first, regions.on_entry[region]), Some(comes)),
                    };
                    keys[region] = Some((region, Spread::ByLane, self.half.is_some(), one, other));
                    Part::Class(0)
                }
            };
        }
        (self, keys)
    }
}
