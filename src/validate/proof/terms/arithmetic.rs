//! Applies a primitive to terms, in a form that is the same for the usual ways to write it.

use smallvec::{SmallVec, smallvec};

use super::pieces::ones;
use super::{Arguments, Function, Node, Term, Terms};
use crate::semantics::concrete::{evaluate, is_float};
use crate::semantics::{Op, Relation, Ty};
use crate::validate::proof::conditions::Cond;

/// A longer sum becomes one part of the next, so that work stays linear.
const LONGEST_SUM: usize = 6;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Spread {
    Uniform,
    ByLane,
}

/// Where a primitive is applied.
#[derive(Clone, Copy)]
pub struct Setting {
    /// If it is uniform, so are the arguments, and `care` is a path.
    pub spread: Spread,
    /// The result need be right only here.
    pub care: Cond,
    pub mode: Term,
}

impl Terms {
    pub fn apply(&mut self, op: Op, ty: Ty, arguments: &[Term], at: Setting) -> Term {
        let mut all = [Term::ZERO; 3];
        for (index, &argument) in arguments.iter().enumerate() {
            all[index] = self.slice(argument, 0, op.argument(ty, index).bits);
        }
        let (constants, is_float) = (all.map(|it| self.value(it)), is_float(op, ty));
        let mode = if is_float { self.value(at.mode) } else { Some(0) };
        if let ([Some(a), Some(b), Some(c)], Some(mode), false) =
            (constants, mode, op == Op::Loosen)
        {
            return self.constant(evaluate(
                op,
                ty,
                [a, b, c],
                self.mode.with_register(mode as u32),
            ));
        }
        if is_float {
            return self.float(op, ty, all, at);
        }
        let ([a, b, c], bits) = (all, ty.bits);
        match (op, constants) {
            (Op::Convert(to), _) if ty.is_signed() && to.bits > bits => {
                self.sign_extended(a, bits, to.bits)
            }
            (Op::Convert(to), _) => self.slice(a, 0, to.bits),
            (Op::Join, _) => self.join(a, 32, b, 64),
            (Op::Shl, [_, Some(count), _]) => {
                self.join(Term::ZERO, (count % u64::from(bits)) as u8, a, bits)
            }
            (Op::Shr, [_, Some(count), _]) => {
                let count = (count % u64::from(bits)) as u8;
                let rest = self.slice(a, count, bits - count);
                if ty.is_signed() { self.sign_extended(rest, bits - count, bits) } else { rest }
            }
            (Op::And | Op::Or | Op::Xor, _) => self.logical(op, bits, a, b, at.spread),
            (Op::Add, _) => self.sum(bits, 0, &[(a, 1), (b, 1)]),
            (Op::Sub, _) => self.sum(bits, 0, &[(a, 1), (b, u64::MAX)]),
            (Op::Mul, [Some(factor), ..]) => self.multiple(bits, b, factor),
            (Op::Mul, [_, Some(factor), _]) => self.multiple(bits, a, factor),
            (Op::Select, _) => self.selection(a, b, c, at.spread),
            (Op::Compare(relation), _) => self.comparison(relation, ty, [a, b], at),
            (Op::AddOverflows | Op::SubOverflows, [_, Some(0), _])
            | (Op::AddOverflows, [Some(0), ..]) => Term::ZERO,
            (Op::Shl | Op::Shr, [Some(0), ..]) => Term::ZERO,
            (Op::AddSat | Op::SubSat, [_, Some(0), _]) => a,
            (Op::Loosen, _) if matches!(self.node(a), Node::Undefined(_)) && bits <= 32 => a,
            (Op::Loosen, [_, Some(loose), _]) => {
                let [low, high] =
                    [0, 1].map(|half| self.add(Node::Undefined(!(u64::from(a.0) << 1 | half))));
                let anything = self.join(low, 32, high, 64);
                self.spliced(loose, anything, a)
            }
            (Op::Mul | Op::Shl, _) => {
                self.primitive(op, Ty::unsigned(bits), all[..2].into(), at.care)
            }
            _ => self.primitive(op, ty, all[..op.arity()].into(), at.care),
        }
    }

    fn primitive(&mut self, op: Op, ty: Ty, mut arguments: Arguments, care: Cond) -> Term {
        if commutes(op) {
            arguments[..2].sort_unstable();
        }
        let term = self.add(Node::Apply(Function::Primitive(op, ty), arguments));
        if op.result(ty) != Ty::BOOL {
            return term;
        }
        let term = self.matched(term, care);
        let cond = self.truth(term);
        self.flag(cond)
    }

    fn float(&mut self, op: Op, ty: Ty, all: [Term; 3], at: Setting) -> Term {
        let mut arguments: Arguments = all[..op.arity()].into();
        arguments.push(at.mode);
        let Op::Compare(mut relation) = op else {
            return self.primitive(op, ty, arguments, at.care);
        };
        let is_inverted = relation.contains(Relation::UNORDERED);
        if is_inverted {
            relation = !relation;
        }
        if relation & Relation::NE == Relation::GT {
            arguments.swap(0, 1);
            relation ^= Relation::NE;
        }
        let holds = self.primitive(Op::Compare(relation), ty, arguments, at.care);
        self.inverted_if(is_inverted, holds)
    }

    fn inverted_if(&mut self, is_inverted: bool, flag: Term) -> Term {
        let inverse = self.constant(is_inverted.into());
        self.bitwise(Op::Xor, flag, inverse)
    }

    fn logical(&mut self, op: Op, bits: u8, a: Term, b: Term, spread: Spread) -> Term {
        // Aligning an address leaves alone an offset that is aligned.
        if let (Op::And, Some(mask), (base, offset @ 1..)) =
            (op, self.value(b), self.base_and_offset(a, bits))
            && (!mask & ones(bits)).wrapping_add(1).is_power_of_two()
            && offset & !mask == 0
        {
            let aligned = self.logical(op, bits, base, b, spread);
            return self.sum(bits, offset, &[(aligned, 1)]);
        }
        if bits > 32 {
            let [low, high] = [0, 32].map(|from| {
                let (a, b) = (self.slice(a, from, 32), self.slice(b, from, 32));
                self.logical(op, 32, a, b, spread)
            });
            return self.join(low, 32, high, 64);
        }
        match self.half_of(a).or(self.half_of(b)).filter(|_| spread == Spread::Uniform) {
            Some(half) if bits == 32 => {
                let (a, b) = (self.lane_bit(a, half), self.lane_bit(b, half));
                let cond = self.logic(op, a, b);
                self.mask(cond, half)
            }
            _ => self.bitwise(op, a, b),
        }
    }

    fn selection(&mut self, condition: Term, set: Term, clear: Term, spread: Spread) -> Term {
        let (cond, bits) = (self.truth(condition), self.bits(set).max(self.bits(clear)));
        let half = self.half_of(set).or(self.half_of(clear)).filter(|_| spread == Spread::Uniform);
        match (cond, half, self.value(set), self.value(clear)) {
            (Cond::TRUE, ..) => set,
            (Cond::FALSE, ..) => clear,
            _ if set == clear => set,
            _ if bits > 32 => {
                let [low, high] = [0, 32].map(|from| {
                    let (set, clear) = (self.slice(set, from, 32), self.slice(clear, from, 32));
                    self.selection(condition, set, clear, spread)
                });
                self.join(low, 32, high, 64)
            }
            _ if bits == 1 => {
                let (set, clear) = (self.truth(set), self.truth(clear));
                let chosen = self.conds.select(cond, set, clear);
                self.flag(chosen)
            }
            (_, Some(half), ..) => {
                let (set, clear) = (self.lane_bit(set, half), self.lane_bit(clear, half));
                let chosen = self.conds.select(cond, set, clear);
                self.mask(chosen, half)
            }
            (.., Some(all), Some(0)) | (.., Some(0), Some(all)) if all == ones(bits) => {
                let flag = self.flag(cond);
                let flag = self.inverted_if(set == Term::ZERO, flag);
                self.sign_extended(flag, 1, bits)
            }
            _ => {
                let flag = self.flag(cond);
                let arguments =
                    [self.inverted_if(set > clear, flag), set.min(clear), set.max(clear)];
                self.call(Function::Primitive(Op::Select, Ty::unsigned(bits)), &arguments)
            }
        }
    }

    fn comparison(&mut self, relation: Relation, ty: Ty, [a, b]: [Term; 2], at: Setting) -> Term {
        let order = if ty.is_signed() { ty } else { Ty::U64 };
        let less = |this: &mut Self, a, b| {
            this.primitive(Op::Compare(Relation::LT), order, smallvec![a, b], at.care)
        };
        let (holds, is_inverted) = match relation - Relation::UNORDERED {
            it if it.is_empty() || it == !Relation::UNORDERED || a == b => {
                return self.constant(it.contains(Relation::EQ).into());
            }
            it @ (Relation::LT | Relation::GE) => (less(self, a, b), it == Relation::GE),
            it @ (Relation::GT | Relation::LE) => (less(self, b, a), it == Relation::LE),
            it => (self.equality(a, b, at), it == Relation::NE),
        };
        self.inverted_if(is_inverted, holds)
    }

    fn equality(&mut self, a: Term, b: Term, at: Setting) -> Term {
        let (free, fixed) = if self.value(a).is_some() { (b, a) } else { (a, b) };
        if fixed == Term::ZERO && at.spread == Spread::Uniform {
            let halves = [0, 32].map(|from| self.slice(free, from, 32));
            let is_mask = (0..).zip(halves).any(|(half, dword)| self.half_of(dword) == Some(half));
            if is_mask && (!self.is_wave32 || halves[1] == Term::ZERO) {
                let lanes = self.lanes_of(halves);
                let any = self.any(lanes, at.care);
                let none = self.conds.not(any);
                return self.flag(none);
            }
        }
        // A condition that was made a number is often compared again.
        if let Some(wanted) = self.value(fixed)
            && let Some((cond, values)) = self.as_two_values(free)
        {
            let [set, clear] = values.map(|it| if it == wanted { Cond::TRUE } else { Cond::FALSE });
            let holds = self.conds.select(cond, set, clear);
            return self.flag(holds);
        }
        self.primitive(Op::Compare(Relation::EQ), Ty::U64, smallvec![a, b], at.care)
    }

    /// The condition that it goes by, if it is one of two constants.
    fn as_two_values(&mut self, term: Term) -> Option<(Cond, [u64; 2])> {
        let values = match self.node(term) {
            Node::Apply(Function::Primitive(Op::Select, _), it) => {
                let (flag, values) = (it[0], [self.value(it[1])?, self.value(it[2])?]);
                return Some((self.truth(flag), values));
            }
            Node::Pieces(pieces) if pieces.len() == 1 && pieces[0].repeats => {
                [ones(pieces[0].len), 0]
            }
            _ if self.bits(term) == 1 => [1, 0],
            _ => return None,
        };
        Some((self.truth(term), values))
    }

    fn multiple(&mut self, bits: u8, term: Term, factor: u64) -> Term {
        if factor.is_power_of_two() {
            return self.join(Term::ZERO, factor.ilog2() as u8, term, bits);
        }
        self.sum(bits, 0, &[(term, factor)])
    }

    /// The terms have no more than `bits`.
    pub fn sum(&mut self, bits: u8, mut constant: u64, parts: &[(Term, u64)]) -> Term {
        let mut all = SmallVec::<[(Term, u64); 2]>::new();
        for &(term, factor) in parts {
            match *self.node(term) {
                Node::Constant(value) => {
                    constant = constant.wrapping_add(value.wrapping_mul(factor))
                }
                Node::Sum(own, value, ref inner)
                    if own == bits && (inner.len() <= LONGEST_SUM || parts.len() == 1) =>
                {
                    constant = constant.wrapping_add(value.wrapping_mul(factor));
                    all.extend(inner.iter().map(|&(it, own)| (it, own.wrapping_mul(factor))));
                }
                _ => all.push((term, factor)),
            }
        }
        all.sort_unstable();
        all.dedup_by(|later, kept| {
            let is_same = later.0 == kept.0;
            if is_same {
                kept.1 = kept.1.wrapping_add(later.1);
            }
            is_same
        });
        all.retain(|part| {
            part.1 &= ones(bits);
            part.1 != 0
        });
        match (&all[..], constant & ones(bits)) {
            ([], constant) => self.constant(constant),
            (&[(only, 1)], 0) => only,
            (_, constant) => self.add(Node::Sum(bits, constant, all)),
        }
    }

    /// Two whose sum in so many `bits` it is.
    pub fn base_and_offset(&mut self, term: Term, bits: u8) -> (Term, u64) {
        match *self.node(term) {
            Node::Constant(offset) => (Term::ZERO, offset),
            Node::Sum(own, offset @ 1.., _) if own == bits => {
                (self.sum(bits, offset.wrapping_neg(), &[(term, 1)]), offset)
            }
            _ => (term, 0),
        }
    }
}

/// In its first two arguments. LLVM does not say which of two NaNs a result takes its payload from.
pub fn commutes(op: Op) -> bool {
    use Op::*;
    match op {
        Compare(relation) => relation.contains(Relation::LT) == relation.contains(Relation::GT),
        _ => matches!(
            op,
            Add | Mul
                | MulHigh
                | And
                | Or
                | Xor
                | Min
                | Max
                | AddSat
                | AddOverflows
                | Fma
                | Minimum
                | Maximum
                | MinimumNumber
                | MaximumNumber
        ),
    }
}
