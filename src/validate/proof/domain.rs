//! The domain in which an instruction is stepped over terms.
//!
//! A scalar becomes a term at once. A vector value waits until it is written, stored or sent to
//! other lanes. Only then is it known which lanes of its sources matter, and what other lanes hold
//! is dropped: it differs with every choice of registers.

use std::cell::RefCell;

use super::conditions::Cond;
use super::machine::Machine;
use super::terms::{Function, Setting, Spread, Term};
use crate::semantics::{
    Atomic, Domain, Flow, Given, Id, Location, Matrix, Meaning, Op, Ty, Unit, Values, Word,
};
use crate::target::reg;

pub struct Stepper<'s, 'm, 'a>(pub RefCell<Step<'s, 'm, 'a>>);

pub struct Step<'s, 'm, 'a> {
    pub machine: &'s mut Machine<'m, 'a>,
    values: Vec<Value>,
    writes: Vec<(Word, u32, Id, Id)>,
    pub flow: Option<Flow>,
    /// Whether it has a meaning only on a condition that may fail.
    pub is_conditional: bool,
}

#[derive(Clone, Copy)]
struct Value {
    recipe: Recipe,
    spread: Spread,
    /// The last term that was made of it, and for which lanes.
    made: Option<(Cond, Term)>,
}

#[derive(Clone, Copy)]
enum Recipe {
    Known(Term),
    Apply(Op, Ty, [Id; 3]),
    LaneBit(Id),
    /// From a value across the lanes.
    Gather(Term, Id),
}

impl<'s, 'm, 'a> Step<'s, 'm, 'a> {
    pub fn new(machine: &'s mut Machine<'m, 'a>) -> Self {
        Self {
            machine,
            values: Vec::with_capacity(64),
            writes: Vec::new(),
            flow: None,
            is_conditional: false,
        }
    }

    fn push(&mut self, recipe: Recipe, spread: Spread) -> Id {
        self.values.push(Value { recipe, spread, made: None });
        Id(self.values.len() as u32 - 1)
    }

    pub fn known(&mut self, term: Term, spread: Spread) -> Id {
        self.push(Recipe::Known(term), spread)
    }

    fn spread(&self, id: Id) -> Spread {
        self.values[id.0 as usize].spread
    }

    /// What it is in every lane.
    pub fn whole(&mut self, id: Id) -> Term {
        match self.values[id.0 as usize] {
            Value { recipe: Recipe::Known(term), spread: Spread::Uniform, .. } => term,
            _ => self.term(id, self.machine.at.path),
        }
    }

    /// What it is in these lanes.
    fn term(&mut self, id: Id, care: Cond) -> Term {
        let Value { recipe, made, .. } = self.values[id.0 as usize];
        if let Some((_, term)) = made.filter(|made| made.0 == care) {
            return term;
        }
        let term = match recipe {
            Recipe::Known(term) => term,
            Recipe::Apply(op, ty, ids) => {
                let mut arguments = [Term::ZERO; 3];
                for (argument, id) in arguments.iter_mut().zip(ids).take(op.arity()) {
                    *argument = self.term(id, care);
                }
                self.applied(op, ty, &arguments[..op.arity()], Spread::ByLane, care)
            }
            Recipe::LaneBit(mask) => {
                let mask = self.term(mask, care);
                let cond = self.machine.terms.lanes(mask);
                self.machine.terms.flag(cond)
            }
            Recipe::Gather(all, lane) => {
                let lane = self.term(lane, care);
                self.machine.terms.call(Function::Gather, &[all, lane])
            }
        };
        let term = self.machine.terms.in_lanes(term, care);
        self.values[id.0 as usize].made = Some((care, term));
        term
    }

    fn applied(&mut self, op: Op, ty: Ty, arguments: &[Term], spread: Spread, care: Cond) -> Term {
        let is_float = ty.is_float() || op.result(ty).is_float();
        let mode = if is_float { self.machine.read(Word::phys(reg::MODE)) } else { Term::ZERO };
        self.machine.terms.apply(op, ty, arguments, Setting { spread, care, mode })
    }

    /// The lanes of a mask, on the current path.
    fn lanes(&mut self, mask: Id) -> Cond {
        let mask = self.whole(mask);
        let lanes = self.machine.terms.lanes(mask);
        self.machine.terms.conds.and(lanes, self.machine.at.path)
    }

    /// The values in the lanes of `care`, which is on the current path.
    fn across(&mut self, ids: &[Id], care: Cond) -> Term {
        let arguments: Vec<Term> = ids.iter().map(|&id| self.term(id, care)).collect();
        let lanes = self.machine.terms.conds.given(care, self.machine.at.path);
        self.machine.terms.across(lanes, &arguments)
    }

    fn gathered(&mut self, value: Id, lane: Id, mut care: Cond) -> Id {
        if self.spread(value) == Spread::Uniform {
            return value;
        }
        if self.spread(lane) == Spread::Uniform
            && let number = self.whole(lane)
            && let Some(number) = self.machine.terms.value(number)
        {
            let conds = &mut self.machine.terms.conds;
            let (half, own) =
                (conds.half((number / 32 % 2) as u8), conds.of_mask(1 << (number % 32)));
            let only = conds.and(half, own);
            care = conds.and(only, self.machine.at.path);
        }
        let term = self.term(value, care);
        if self.machine.terms.is_uniform(term) {
            return self.known(term, Spread::Uniform);
        }
        let all = self.across(&[value], care);
        if self.spread(lane) == Spread::ByLane {
            return self.push(Recipe::Gather(all, lane), Spread::ByLane);
        }
        let lane = self.whole(lane);
        let term = self.machine.terms.call(Function::Gather, &[all, lane]);
        self.known(term, Spread::Uniform)
    }

    fn outputs(&mut self, name: &str, all: Term, count: usize) -> Vec<Id> {
        let name = self.machine.terms.label(name);
        let whole = self.machine.terms.call(Function::Named(name), &[all]);
        let output = |index| {
            let term = self.machine.terms.call(Function::Output(index, Spread::ByLane), &[whole]);
            self.known(term, Spread::ByLane)
        };
        (0..count as u32).map(output).collect()
    }

    /// The address, and the lanes that take part.
    fn located(&mut self, at: Location) -> (Term, Cond) {
        let care = match at.unit {
            Unit::Vector => self.lanes(at.lanes),
            Unit::Scalar => {
                let (lanes, path) = (self.lanes(at.lanes), self.machine.at.path);
                let mask = self.whole(at.lanes);
                let is_made = self.machine.terms.value(mask).is_some_and(|mask| mask != 0);
                let any = if is_made { Cond::TRUE } else { self.machine.terms.any(lanes, path) };
                self.machine.terms.conds.and(any, path)
            }
        };
        (
            if at.unit == Unit::Scalar {
                self.whole(at.address)
            } else {
                self.term(at.address, care)
            },
            care,
        )
    }

    /// Ends the instruction with its writes.
    pub fn finish(&mut self) {
        let mut writes = Vec::with_capacity(self.writes.len());
        for (word, bits, value, lanes) in std::mem::take(&mut self.writes) {
            let care =
                if word.unit == Unit::Vector { self.lanes(lanes) } else { self.machine.at.path };
            let value =
                if word.unit == Unit::Vector { self.term(value, care) } else { self.whole(value) };
            writes.push((word, bits, value, care));
        }
        writes
            .into_iter()
            .for_each(|(word, bits, value, care)| self.machine.write(word, bits, value, care));
    }
}

impl Values for Stepper<'_, '_, '_> {
    fn constant(&self, bits: u64) -> Id {
        let step = &mut *self.0.borrow_mut();
        let term = step.machine.terms.constant(bits);
        step.known(term, Spread::Uniform)
    }

    fn apply(&self, op: Op, ty: Ty, ids: &[Id]) -> Id {
        let step = &mut *self.0.borrow_mut();
        let all: [Id; 3] = std::array::from_fn(|index| ids[index.min(ids.len() - 1)]);
        if all.iter().any(|&id| step.spread(id) == Spread::ByLane) {
            return step.push(Recipe::Apply(op, ty, all), Spread::ByLane);
        }
        let arguments = all.map(|id| step.whole(id));
        let term =
            step.applied(op, ty, &arguments[..ids.len()], Spread::Uniform, step.machine.at.path);
        step.known(term, Spread::Uniform)
    }
}

impl Domain for Stepper<'_, '_, '_> {
    fn undefined(&self) -> Id {
        let step = &mut *self.0.borrow_mut();
        let [low, high] = [(); 2].map(|()| step.machine.undefined());
        let term = step.machine.terms.join(low, 32, high, 64);
        step.known(term, Spread::Uniform)
    }

    fn per_lane(&self, of_lane: &dyn Fn(u32) -> u32) -> Id {
        let row: [u32; 64] = std::array::from_fn(|lane| of_lane(lane as u32));
        if row.iter().all(|&bits| bits == row[0]) {
            return self.constant(row[0].into());
        }
        let (step, all) = (&mut *self.0.borrow_mut(), row.iter().fold(0, |all, bits| all | bits));
        let term =
            step.machine.terms.symbol(&format!("{row:?}"), Spread::ByLane, all.ilog2() as u8 + 1);
        step.known(term, Spread::ByLane)
    }

    fn given(&self, given: Given) -> Meaning<Id> {
        let step = &mut *self.0.borrow_mut();
        let term = step.machine.given(given)?;
        let spread =
            if step.machine.terms.is_uniform(term) { Spread::Uniform } else { Spread::ByLane };
        Ok(step.known(term, spread))
    }

    fn read(&self, word: Word) -> Id {
        let step = &mut *self.0.borrow_mut();
        let term = step.machine.read(word);
        step.known(term, Spread::of(word.unit))
    }

    fn write(&self, word: Word, bits: u32, value: Id, lanes: Id) {
        self.0.borrow_mut().writes.push((word, bits, value, lanes));
    }

    fn ballot(&self, condition: Id) -> Id {
        self.ballot_among(condition, self.constant(u64::MAX))
    }

    fn ballot_among(&self, condition: Id, lanes: Id) -> Id {
        let step = &mut *self.0.borrow_mut();
        let care = step.lanes(lanes);
        let condition = step.term(condition, care);
        let (terms, path) = (&mut *step.machine.terms, step.machine.at.path);
        let holds = terms.truth(condition);
        if holds == Cond::TRUE {
            return lanes;
        }
        let both = terms.conds.and(holds, care);
        let both = terms.conds.given(both, path);
        let mask = terms.whole_mask(both);
        step.known(mask, Spread::Uniform)
    }

    fn lane_bit(&self, mask: Id) -> Id {
        self.0.borrow_mut().push(Recipe::LaneBit(mask), Spread::ByLane)
    }

    fn uniform(&self, value: Id, lanes: Id) -> Id {
        let step = &mut *self.0.borrow_mut();
        if step.spread(value) == Spread::Uniform {
            return value;
        }
        let care = step.lanes(lanes);
        let mut term = step.term(value, care);
        if !step.machine.terms.is_uniform(term) {
            let all = step.across(&[value], care);
            term = step.machine.terms.call(Function::Uniform, &[all]);
        }
        step.known(term, Spread::Uniform)
    }

    fn gather(&self, value: Id, lane: Id) -> Id {
        let step = &mut *self.0.borrow_mut();
        step.gathered(value, lane, step.machine.at.path)
    }

    fn gather_among(&self, value: Id, lane: Id, lanes: Id) -> Id {
        let step = &mut *self.0.borrow_mut();
        let care = step.lanes(lanes);
        step.gathered(value, lane, care)
    }

    fn scatter(&self, value: Id, lane: Id, lanes: Id) -> Id {
        let step = &mut *self.0.borrow_mut();
        let care = step.lanes(lanes);
        let all = step.across(&[value, lane], care);
        step.outputs("scatter", all, 1)[0]
    }

    fn matrix(&self, matrix: Matrix, operands: [&[Id]; 3]) -> Vec<Id> {
        let mode = self.read(Word::phys(reg::MODE));
        let step = &mut *self.0.borrow_mut();
        let all = step.across(&[&operands.concat()[..], &[mode]].concat(), step.machine.at.path);
        step.outputs(&format!("{matrix:?} {:?}", operands.map(<[_]>::len)), all, operands[2].len())
    }

    fn load(&self, at: Location, bytes: u8) -> Id {
        let step = &mut *self.0.borrow_mut();
        let (address, care) = step.located(at);
        let loaded = step.machine.load(at, address, bytes, care);
        let lanes = step.machine.terms.conds.given(care, step.machine.at.path);
        let term = step.machine.terms.choose(lanes, loaded, Term::ZERO);
        step.known(term, Spread::of(at.unit))
    }

    fn store(&self, at: Location, bytes: u8, value: Id) {
        let step = &mut *self.0.borrow_mut();
        let (address, care) = step.located(at);
        let value = step.term(value, care);
        step.machine.store(at, address, bytes, care, value);
    }

    fn atomic(&self, at: Location, atomic: Atomic, ty: Ty, data: [Id; 2]) -> Id {
        let step = &mut *self.0.borrow_mut();
        let (address, care) = step.located(at);
        let data = data.map(|id| step.term(id, care));
        let old = step.machine.atomic(
            at,
            address,
            care,
            &format!("{atomic:?} {ty:?}"),
            data,
            atomic.stored(ty).bits,
        );
        let term = step.machine.terms.choose(care, old, Term::ZERO);
        step.known(term, Spread::ByLane)
    }

    fn require(&self, condition: Id, _: &'static str) {
        let step = &mut *self.0.borrow_mut();
        let care = step.machine.active();
        let condition = step.term(condition, care);
        let holds = step.machine.terms.truth(condition);
        step.is_conditional |= !step.machine.terms.conds.implies(care, holds);
    }

    fn flow(&self, flow: Flow) {
        self.0.borrow_mut().flow = Some(flow);
    }
}
