//! Proves that a function does, on every input, what it did before a pass.
//!
//! Each function is executed on its own over shared [`terms`], for one lane that may be any. Where
//! paths meet, or a write reaches only some lanes, a value becomes a choice by [`conditions`]. So
//! neither the blocks nor the registers of the two need match; only their loops must. Those run in
//! step, from a guess at an [`invariant`] that is weakened until it holds. At the [`exits`], what
//! the function has after the pass must refine what it had before.
//!
//! docs/validate.md lists what a proof takes for granted.

mod conditions;
mod domain;
mod exits;
mod instruction;
mod invariant;
mod machine;
mod memory;
mod state;
mod terms;
mod walk;

use rustc_hash::FxHashMap;

use super::{AFTER, BEFORE, Doubt, Pair, Side};
use crate::mir::BlockId;
use crate::semantics::concrete::Mode;
use crate::semantics::{Latitude, Semantics};
use crate::target::{Bank, PhysReg};
use conditions::Cond;
use invariant::{Entry, Guess};
use machine::Loads;
use memory::Chain;
use state::{Arrival, Places};
use terms::Terms;
use walk::Walk;

/// The steps that a proof may take: so many, and so many for each instruction of both functions.
const FUEL: (u64, u64) = (600_000, 600);
const MOST_FUEL: u64 = 12_000_000;
/// How often a loop's invariant is weakened before it is given up.
const MOST_ROUNDS: usize = 16;
const DEEPEST_NEST: usize = 32;

type Outcome<T = ()> = Result<T, Doubt>;

struct Prover<'a> {
    terms: Terms,
    walks: Pair<Walk<'a>>,
    loads: Loads,
    /// What was last found of each pair of loops. An inner one starts from there.
    guesses: FxHashMap<Pair<BlockId>, Guess>,
    generations: u32,
}

pub fn prove(sides: Pair<Side>) -> Outcome {
    let semantics = sides.each_ref().map(|it| Semantics::new(&it.cx, it.func, Latitude::Undefined));
    let Side { cx, func, .. } = sides[BEFORE];
    let size: usize = sides.iter().map(|it| it.func.inst_count()).sum();
    let fuel = (FUEL.0 + FUEL.1 * size as u64).min(MOST_FUEL);
    let mut terms = Terms::new(fuel, Mode::new(cx.target, func.info.mode), cx.target.is_wave32());
    // A kernel's prologue makes its descriptor.
    let descriptor = Some(func.info.scratch_rsrc).filter(|&reg| {
        let is_given = |it: &Semantics| {
            it.func.info.scratch_rsrc == reg && !(it.is_entry() && it.is_lowered())
        };
        reg.bank() == Bank::Sgpr && cx.target.scratch_scale() > 1 && semantics.iter().all(is_given)
    });
    let mut walk = |side: usize| {
        let places = Places::new(&semantics[side], descriptor.unwrap_or(PhysReg::NONE), &mut terms);
        Walk::new(side, &semantics[side], places)
    };
    let walks = [walk(BEFORE)?, walk(AFTER)?];
    let (loads, guesses) = Default::default();
    let mut prover = Prover { terms, walks, loads, guesses, generations: 0 };
    let outcome = (prover.region(None, 0))
        .and_then(|()| prover.compare_exits())
        .and_then(|()| prover.compare_loads());
    if prover.terms.conds.fuel == 0 { Err(out_of_fuel()) } else { outcome }
}

fn out_of_fuel() -> Doubt {
    Doubt::new("a proof would take too long")
}

impl Prover<'_> {
    /// Runs both whole functions, or one turn of two loops from these states.
    fn region(&mut self, turn: Option<(Pair<BlockId>, &Pair<Arrival>)>, depth: usize) -> Outcome {
        let mut waiting =
            [BEFORE, AFTER].map(|side| self.walks[side].begin(turn.map(|it| it.0[side])));
        let mut first = turn;
        loop {
            let mut ready: Pair<Vec<BlockId>> = Default::default();
            for side in [BEFORE, AFTER] {
                if side == BEFORE {
                    self.terms.start_before()
                } else {
                    self.terms.start_after()
                }
                let Self { terms, walks, loads, .. } = self;
                if let Some((headers, starts)) = first {
                    walks[side].run(headers[side], starts[side].clone(), terms, loads)?;
                }
                ready[side] = walks[side].advance(&mut waiting[side], terms, loads)?;
            }
            first = None;
            let Some(side) = [BEFORE, AFTER].into_iter().find(|&side| !waiting[side].is_empty())
            else {
                return Ok(());
            };
            let paths = [BEFORE, AFTER].map(|side| {
                Vec::from_iter(
                    ready[side].iter().map(|&it| (it, self.walks[side].arrivals(it)[0].path)),
                )
            });
            let partner =
                |&(old, path)| Some([old, paths[AFTER].iter().find(|new| new.1 == path)?.0]);
            let Some(headers) =
                paths[BEFORE].iter().find_map(partner).filter(|_| depth < DEEPEST_NEST)
            else {
                let span = self.walks[side].semantics.func[waiting[side][0]].span;
                return Err(Doubt::new("this loop is not seen to be entered as the other's is")
                    .at(side, span));
            };
            (0..2).for_each(|side| waiting[side].retain(|&block| block != headers[side]));
            self.solve(headers, depth).map_err(|doubt| match doubt.places {
                [None, None] => {
                    doubt.at(AFTER, self.walks[AFTER].semantics.func[headers[AFTER]].span)
                }
                _ => doubt,
            })?;
        }
    }

    /// Runs two loops to their ends. Their symbols then stand for the last turn.
    fn solve(&mut self, headers: Pair<BlockId>, depth: usize) -> Outcome {
        let mut entry = self.enter(headers)?;
        let mut guess = self.guesses.remove(&headers).unwrap_or_default().renewed(&self.terms);
        // What each turn adds to these is taken back before the next.
        let marks = [BEFORE, AFTER].map(|side| {
            let walk = &mut self.walks[side];
            let targets = Vec::from_iter(
                walk.targets(headers[side]).into_iter().map(|it| (it, walk.arrivals(it).len())),
            );
            (targets, walk.exits.len(), self.loads.made[side].len())
        });
        for _ in 0..MOST_ROUNDS {
            if guess.ignores_exec {
                entry.exec = Cond::TRUE;
            }
            let starts = [BEFORE, AFTER].map(|side| {
                let (walk, (targets, exits, loads)) = (&mut self.walks[side], &marks[side]);
                targets.iter().for_each(|&(block, len)| walk.arrivals(block).truncate(len));
                walk.exits.truncate(*exits);
                self.loads.truncate(side, *loads);
                walk.mark(headers[side], false);
                guess.state(side, &entry, &mut walk.places, &mut self.terms)
            });
            self.region(Some((headers, &starts)), depth + 1)?;
            let [old, new] = starts;
            let mut back = |side: usize| self.walks[side].merged(headers[side], &mut self.terms);
            let turns = [(old, back(BEFORE)), (new, back(AFTER))];
            let next = guess.next(
                &entry,
                &turns,
                self.walks.each_mut().map(|it| &mut it.places),
                &mut self.terms,
            );
            if !guess.ignores_exec && self.may_gain_lanes(&entry, &turns[BEFORE].1) {
                guess = Guess::without_exec();
                continue;
            }
            if next != guess {
                guess = next;
                continue;
            }
            let going_on = self.stay_in_step(&guess, turns.map(|turn| turn.1))?;
            let (path, conds) = (entry.arrivals[BEFORE].path, &mut self.terms.conds);
            let last_turn = conds.without(path, going_on);
            let mut leave = |at: &mut Arrival| {
                let own = conds.given(at.path, last_turn);
                at.path = conds.and(path, own);
            };
            for (walk, (targets, exits, _)) in self.walks.iter_mut().zip(&marks) {
                targets.iter().for_each(|&(block, len)| {
                    walk.arrivals(block)[len..].iter_mut().for_each(&mut leave)
                });
                walk.exits[*exits..].iter_mut().for_each(|exit| leave(&mut exit.at));
            }
            self.guesses.insert(headers, guess);
            return Ok(());
        }
        Err(Doubt::new("no invariant is found for this loop"))
    }

    fn enter(&mut self, headers: Pair<BlockId>) -> Outcome<Entry> {
        let [Some(old), Some(new)] =
            [BEFORE, AFTER].map(|side| self.walks[side].arrivals(headers[side]).pop())
        else {
            return Err(Doubt::new("this loop is not entered"));
        };
        let (arrivals, terms) = ([old, new], &mut self.terms);
        let [exec, other] =
            [BEFORE, AFTER].map(|side| self.walks[side].places.exec(&arrivals[side], terms));
        if exec != other {
            return Err(Doubt::new("the same lanes are not seen to enter this loop"));
        }
        // The loop may never end.
        for chain in Chain::ALL {
            let [old, new] = [BEFORE, AFTER]
                .map(|side| self.walks[side].places.get(&arrivals[side].state, chain as usize));
            if !terms.refines(old, new, arrivals[BEFORE].path) {
                return Err(Doubt::new(format!(
                    "{} is not seen to be the same before this loop",
                    chain.name()
                )));
            }
        }
        self.generations += 1;
        Ok(Entry { arrivals, exec, generation: self.generations, newest: terms.newest() })
    }

    fn may_gain_lanes(&mut self, entry: &Entry, back: &Option<Arrival>) -> bool {
        back.as_ref().is_some_and(|at| {
            let exec = self.walks[BEFORE].places.exec(at, &mut self.terms);
            let running = self.terms.conds.and(at.path, exec);
            !self.terms.conds.implies(running, entry.exec)
        })
    }

    /// Returns the path on which both go round again.
    fn stay_in_step(&mut self, guess: &Guess, backs: Pair<Option<Arrival>>) -> Outcome<Cond> {
        let [old, new] = [BEFORE, AFTER].map(|side| {
            backs[side]
                .as_ref()
                .map(|at| (at.path, self.walks[side].places.exec(at, &mut self.terms)))
        });
        if old != new {
            return Err(Doubt::new(
                "this loop is not seen to go round as often, with the same lanes",
            ));
        }
        match Chain::ALL.into_iter().find(|&chain| !guess.shares(chain)) {
            Some(chain) => {
                Err(Doubt::new(format!("{} is not seen to be the same in this loop", chain.name())))
            }
            None => Ok(old.map_or(Cond::FALSE, |(path, _)| path)),
        }
    }
}
