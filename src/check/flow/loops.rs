//! What places are guessed to hold at the head of a loop, and how a way round the loop weakens
//! those guesses.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use super::merge::{CARRIED, Merges, carried};
use crate::check::state::history::Writer;
use crate::check::state::machine::{Mask, State, World};
use crate::check::state::places::Place;
use crate::check::state::store::{Cell, LANES};
use crate::check::values::masks::Logic;
use crate::check::values::value::{Traits, Value};

/// What is taken to hold of a value at the head of a loop, until a way round the loop shows
/// otherwise.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
enum Guess {
    /// It is as it was before the loop.
    #[default]
    Unchanged,
    /// It is nothing that anybody reads.
    Unread,
    /// It gains or loses just the lanes that this dword of EXEC does, like the mask of lanes that
    /// have left.
    FollowsExec(usize),
    /// It equals whatever else is in this group, and was equal to it before the loop.
    Group(u32, Traits),
}

/// The same for a dword of EXEC, from the strongest guess to the weakest.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
enum ExecGuess {
    #[default]
    Unchanged,
    Narrows,
    WithinEntry,
    Anything,
}

#[derive(Default)]
struct CellGuess {
    value: Guess,
    lanes: Option<Box<[Guess; LANES]>>,
    writer: Option<Writer>,
}

impl CellGuess {
    fn lane(&self, lane: usize) -> Guess {
        self.lanes.as_ref().map_or(self.value, |lanes| lanes[lane])
    }
}

/// The guesses about one loop. They only ever weaken, so sweeps come to an end.
#[derive(Default)]
pub struct Loop {
    exec: [ExecGuess; 2],
    /// For the lowered function, and for the original.
    cells: [BTreeMap<Place, CellGuess>; 2],
    groups: u32,
}

/// The bits in which two masks differ.
fn changes(world: &mut World, [low, high]: Mask, [other_low, other_high]: Mask) -> Mask {
    [world.terms.logic(Logic::Xor, low, other_low), world.terms.logic(Logic::Xor, high, other_high)]
}

impl Loop {
    /// Turns the state before the loop into the state at its head.
    pub fn enter(&self, world: &mut World, merges: &mut Merges, state: &mut State) {
        let outside = state.after.exec(world);
        let mut inside = outside;
        for (dword, (exec, guess)) in inside.iter_mut().zip(self.exec).enumerate() {
            let bound = match guess {
                ExecGuess::Unchanged => continue,
                ExecGuess::Narrows => *exec,
                ExecGuess::WithinEntry => world.entry_exec[dword],
                ExecGuess::Anything => Value::ONES,
            };
            *exec = world.terms.logic(Logic::And, bound, merges.fresh(Traits::MASK));
        }
        let lost = changes(world, outside, inside);
        let mut groups = FxHashMap::default();
        for (side, guesses) in [&mut state.after, &mut state.before].into_iter().zip(&self.cells) {
            for (&place, guess) in guesses {
                merges.count(world, place);
                let mut at_head = |guess, value: Value| match guess {
                    Guess::Unchanged => value,
                    Guess::Unread if value.or_undefined() == Value::Undefined => Value::Undefined,
                    Guess::FollowsExec(dword) if value == outside[dword] => inside[dword],
                    Guess::FollowsExec(dword) => world.terms.logic(Logic::Xor, value, lost[dword]),
                    Guess::Unread => *groups
                        .entry((guess, value))
                        .or_insert_with(|| merges.fresh(value.traits() & CARRIED)),
                    Guess::Group(_, traits) => {
                        let value = value.or_undefined();
                        *groups
                            .entry((guess, value))
                            .or_insert_with(|| merges.fresh(traits | value.traits() & CARRIED))
                    }
                };
                let old = side.store.get(place);
                let mut cell = Cell {
                    writer: guess.writer.or(old.writer),
                    ..at_head(guess.value, old.value).into()
                };
                if guess.lanes.is_some() || old.lanes.is_some() {
                    let lanes = (0..LANES).filter(|&lane| {
                        (guess.lane(lane), old.lane(lane)) != (guess.value, old.value)
                    });
                    lanes.for_each(|lane| {
                        cell.set_lane(lane, at_head(guess.lane(lane), old.lane(lane)))
                    });
                }
                side.store.set(place, cell);
            }
        }
        for (&place, value) in world.exec.iter().zip(inside) {
            state.after.store.get_mut(place).value = value;
        }
    }

    /// Weakens each guess that the state on the back edges belies, and tells whether there was one.
    pub fn revise(
        &mut self,
        world: &mut World,
        merges: &mut Merges,
        outside: Mask,
        head: &State,
        back: &State,
    ) -> bool {
        let (first, next) = (head.after.exec(world), back.after.exec(world));
        let mut revision = Revision {
            exec: [first, next],
            lost: changes(world, first, next),
            groups: &mut self.groups,
            leaders: FxHashMap::default(),
            splits: FxHashMap::default(),
            changed: false,
        };
        let [lowered, original] = &mut self.cells;
        // The lowered function's EXEC has guesses of its own, which the original's then follows.
        let exec = world.exec.clone();
        for (head, back, guesses, exempt) in [
            (&head.after, &back.after, lowered, &exec[..]),
            (&head.before, &back.before, original, &[]),
        ] {
            for place in head
                .store
                .differences(&back.store)
                .into_iter()
                .filter(|place| !exempt.contains(place))
            {
                guesses.entry(place).or_default();
            }
            for (&place, guess) in guesses {
                merges.count(world, place);
                revision.cell(world, guess, head.store.get(place), back.store.get(place));
            }
        }
        revision.changed | self.revise_exec(world, outside, first, next)
    }

    fn revise_exec(&mut self, world: &mut World, outside: Mask, first: Mask, next: Mask) -> bool {
        let mut changed = false;
        for (dword, guess) in self.exec.iter_mut().enumerate() {
            let needed = match next[dword] {
                next if *guess == ExecGuess::Unchanged && next == first[dword] => {
                    ExecGuess::Unchanged
                }
                next if world.terms.is_within(next, outside[dword]) => ExecGuess::Narrows,
                next if next.is(Traits::WITHIN[dword]) => ExecGuess::WithinEntry,
                _ => ExecGuess::Anything,
            };
            // A weaker guess must also cover the way in.
            let enters = needed.max(*guess) != ExecGuess::WithinEntry
                || outside[dword].is(Traits::WITHIN[dword]);
            let needed = if enters { needed.max(*guess) } else { ExecGuess::Anything };
            changed |= std::mem::replace(guess, needed) != needed;
        }
        changed
    }
}

/// One comparison of a loop's head with its back edges.
struct Revision<'l> {
    /// EXEC at the head and on the edge, and the bits in which they differ.
    exec: [Mask; 2],
    lost: Mask,
    groups: &'l mut u32,
    /// What the first member of each group has on the edge.
    leaders: FxHashMap<Value, Value>,
    splits: FxHashMap<(Guess, Value, Value), Guess>,
    changed: bool,
}

impl Revision<'_> {
    fn cell(&mut self, world: &mut World, guess: &mut CellGuess, head: &Cell, back: &Cell) {
        let value = self.value(world, guess.value, head.value, back.value);
        if guess.lanes.is_some() || head.lanes.is_some() || back.lanes.is_some() {
            let lanes = std::array::from_fn(|lane| {
                self.value(world, guess.lane(lane), head.lane(lane), back.lane(lane))
            });
            guess.lanes = Some(Box::new(lanes));
        }
        guess.value = value;
        guess.writer = back.writer.or(guess.writer);
    }

    fn value(&mut self, world: &mut World, guess: Guess, head: Value, back: Value) -> Guess {
        let (read_head, read_back) = (head.or_undefined(), back.or_undefined());
        let holds = match guess {
            Guess::Unchanged => head == back,
            Guess::Unread => read_head == Value::Undefined && read_back == Value::Undefined,
            Guess::FollowsExec(dword) => self.follows_exec(world, dword, head, back),
            Guess::Group(..) => *self.leaders.entry(head).or_insert(read_back) == read_back,
        };
        if holds {
            return guess;
        }
        self.changed = true;
        if guess == Guess::Unchanged {
            if read_head == Value::Undefined && read_back == Value::Undefined {
                return Guess::Unread;
            }
            if let Some(dword) =
                (0..world.exec.len()).find(|&dword| self.follows_exec(world, dword, head, back))
            {
                return Guess::FollowsExec(dword);
            }
        }
        let was = if guess == Guess::Unread { Guess::Unchanged } else { guess };
        *self.splits.entry((was, read_head, read_back)).or_insert_with(|| {
            *self.groups += 1;
            Guess::Group(*self.groups, carried(world, read_back))
        })
    }

    fn follows_exec(&self, world: &mut World, dword: usize, head: Value, back: Value) -> bool {
        let [first, next] = self.exec;
        (head, back) == (first[dword], next[dword])
            || back.is(Traits::MASK)
                && world.terms.logic(Logic::Xor, head, back) == self.lost[dword]
    }
}
