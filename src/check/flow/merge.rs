//! What places hold where control flow meets.
//!
//! Places that are equal on every edge get the same new value, in both functions alike.

use rustc_hash::FxHashMap;

use crate::check::state::machine::{State, World};
use crate::check::state::places::Place;
use crate::check::state::store::Cell;
use crate::check::values::value::{Op, Traits, Value};

/// What a merged value takes over from any of its cases.
pub const CARRIED: Traits = Traits::PER_LANE.union(Traits::VAGUE);

/// What a merged value takes over from `case`. Merging hides which half of a dword is of no use.
pub fn carried(world: &World, case: Value) -> Traits {
    let halves = world.terms.operands(Op::Pack, case);
    case.traits() & CARRIED | halves.map_or(Traits::empty(), |_| Traits::VAGUE)
}

/// The edges into one block, so far.
pub struct Junction {
    /// What holds whichever of them was taken.
    pub state: State,
    /// The state on the last, if there was more than one.
    last: Option<State>,
}

impl From<State> for Junction {
    fn from(state: State) -> Self {
        Self { state, last: None }
    }
}

/// Numbers the merged values of one sweep, and keeps count of the work.
#[derive(Default)]
pub struct Merges {
    values: u32,
    /// How often a place in memory was merged. Registers are too few to matter.
    pub slots: usize,
}

impl Merges {
    pub fn fresh(&mut self, traits: Traits) -> Value {
        self.values += 1;
        Value::Merged(self.values, traits)
    }

    pub fn count(&mut self, world: &World, place: Place) {
        self.slots += usize::from(world.places.register_at(place).is_none());
    }

    /// Adds an edge. What it has in common with the last one is covered already, so the cost is
    /// only their difference.
    pub fn join(&mut self, world: &mut World, junction: &mut Junction, edge: &State) {
        let last = junction.last.replace(edge.clone()).unwrap_or_else(|| junction.state.clone());
        let State { after, before } = &mut junction.state;
        let mut merged = FxHashMap::default();
        let path = self.fresh(Traits::MASK);
        for (joined, last, edge) in
            [(after, &last.after, &edge.after), (before, &last.before, &edge.before)]
        {
            for place in last.store.differences(&edge.store) {
                self.count(world, place);
                let cells @ [ours, _, theirs] =
                    [&joined.store, &last.store, &edge.store].map(|store| store.get(place));
                let cell = Cell::combine(cells, |[ours, last, theirs]| {
                    match (ours.or_undefined(), theirs.or_undefined()) {
                        _ if theirs == ours || theirs == last => ours,
                        (Value::Undefined, Value::Undefined) => Value::Undefined,
                        (_, Value::Undefined) if last.or_undefined() == Value::Undefined => ours,
                        cases => {
                            *merged.entry(cases).or_insert_with(|| self.either(world, path, cases))
                        }
                    }
                });
                let suspect = std::cmp::max_by_key(ours, theirs, |cell| {
                    (!matches!(cell.value, Value::Entry(..)), cell.writer)
                });
                let cell = Cell { writer: suspect.writer, ..cell };
                joined.store.set(place, cell);
            }
            if joined.running != edge.running {
                joined.running = world.entry_exec;
            }
        }
    }

    /// Masks stay exact, as a choice by which `path` was taken.
    fn either(&mut self, world: &mut World, path: Value, (one, other): (Value, Value)) -> Value {
        let is_mask =
            |value: Value| value.is(Traits::MASK) || value == Value::ZERO || value == Value::ONES;
        let traits = one.traits() | other.traits();
        if is_mask(one) && is_mask(other) && traits.contains(Traits::MASK) {
            return world.terms.choose(path, one, other);
        }
        self.fresh(
            carried(world, one)
                | carried(world, other)
                | one.traits() & other.traits() & Traits::UNSET,
        )
    }
}
