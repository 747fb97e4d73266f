//! Conditions as values, lane masks, and values that differ with a condition.

use smallvec::smallvec;

use super::{Arms, Function, Node, Term, Terms};
use crate::semantics::Op;
use crate::validate::proof::conditions::Cond;

/// How far the making of a dword is followed, to see what its bits are as a lane mask.
const MASK_DEPTH: u32 = 4;

impl Terms {
    pub fn flag(&mut self, cond: Cond) -> Term {
        match cond {
            Cond::FALSE | Cond::TRUE => self.constant((cond == Cond::TRUE).into()),
            _ => self.add(Node::Flag(cond)),
        }
    }

    /// That its lowest bit is set.
    pub fn truth(&mut self, term: Term) -> Cond {
        let term = self.slice(term, 0, 1);
        match *self.node(term) {
            Node::Constant(bit) => {
                if bit == 0 {
                    Cond::FALSE
                } else {
                    Cond::TRUE
                }
            }
            Node::Flag(cond) => cond,
            Node::Choice(ref arms) => self.of_arms(&arms.clone(), Self::truth),
            _ => *self.truths.entry(term).or_insert_with(|| self.conds.fresh()),
        }
    }

    fn of_arms(&mut self, arms: &Arms, mut of: impl FnMut(&mut Self, Term) -> Cond) -> Cond {
        arms.iter().fold(Cond::FALSE, |others, &(term, cond)| {
            let own = of(self, term);
            self.conds.select(cond, own, others)
        })
    }

    pub(super) fn logic(&mut self, op: Op, one: Cond, other: Cond) -> Cond {
        match op {
            Op::And => self.conds.and(one, other),
            Op::Or => self.conds.or(one, other),
            _ => self.conds.xor(one, other),
        }
    }

    /// The dword that has a bit for each lane of this half in which `cond` holds.
    pub fn mask(&mut self, cond: Cond, half: u8) -> Term {
        match self.conds.in_half(cond, half) {
            _ if half == 1 && self.is_wave32 => Term::ZERO,
            Cond::FALSE => Term::ZERO,
            Cond::TRUE => self.constant(u32::MAX.into()),
            cond => match self.dwords.get(&(cond, half)) {
                Some(&dword) => dword,
                None => self.add(Node::Mask(cond, half)),
            },
        }
    }

    pub fn whole_mask(&mut self, cond: Cond) -> Term {
        let [low, high] = [0, 1].map(|half| self.mask(cond, half));
        self.join(low, 32, high, 64)
    }

    /// The half of the wave that it is a lane mask for, if it was made as one.
    pub fn half_of(&self, term: Term) -> Option<u8> {
        match self.node(term) {
            &Node::Mask(_, half) => Some(half),
            Node::Choice(arms) => arms.iter().find_map(|arm| self.half_of(arm.0)),
            _ => None,
        }
    }

    /// That a lane of this half has its bit of the dword set.
    pub fn lane_bit(&mut self, dword: Term, half: u8) -> Cond {
        let cond = self.lane_bit_within(dword, half, MASK_DEPTH);
        self.conds.in_half(cond, half)
    }

    fn lane_bit_within(&mut self, dword: Term, half: u8, depth: u32) -> Cond {
        if let Some(&known) = self.lane_bits.get(&(dword, half)) {
            return known;
        }
        let inner =
            |this: &mut Self, term| this.lane_bit_within(term, half, depth.saturating_sub(1));
        let cond = match self.node(dword).clone() {
            Node::Mask(cond, own) if own == half => return cond,
            Node::Constant(bits) => return self.conds.of_mask(bits as u32),
            Node::Choice(arms) => self.of_arms(&arms, inner),
            Node::Pieces(pieces) if pieces[0].repeats && pieces[0].len == 32 => self.truth(dword),
            Node::Apply(Function::Not, it) if self.bits(dword) == 32 => {
                let cond = inner(self, it[0]);
                self.conds.not(cond)
            }
            Node::Apply(Function::Primitive(op @ (Op::And | Op::Or | Op::Xor), _), it)
                if depth > 0 =>
            {
                let (one, other) = (inner(self, it[0]), inner(self, it[1]));
                self.logic(op, one, other)
            }
            Node::Apply(Function::Primitive(Op::Select, _), it) if depth > 0 => {
                let (cond, set, clear) =
                    (self.truth(it[0]), inner(self, it[1]), inner(self, it[2]));
                self.conds.select(cond, set, clear)
            }
            _ => {
                let bit = self.call(Function::LaneBit(half), &[dword]);
                let cond = self.truth(bit);
                if self.is_uniform(dword) {
                    self.dwords.insert((cond, half), dword);
                }
                cond
            }
        };
        self.lane_bits.insert((dword, half), cond);
        cond
    }

    /// The lanes that a mask of 64 bits has.
    pub fn lanes(&mut self, mask: Term) -> Cond {
        let halves = [0, 32].map(|from| self.slice(mask, from, 32));
        self.lanes_of(halves)
    }

    pub fn lanes_of(&mut self, [low, high]: [Term; 2]) -> Cond {
        let low = self.lane_bit(low, 0);
        if self.is_wave32 {
            return low;
        }
        let (is_high, high) = (self.conds.half(1), self.lane_bit(high, 1));
        self.conds.select(is_high, high, low)
    }

    /// That `lanes` holds in some lane, on a `path` that the wave is on. It does if it does in this
    /// one.
    pub fn any(&mut self, lanes: Cond, path: Cond) -> Cond {
        match self.conds.given(lanes, path) {
            settled @ (Cond::FALSE | Cond::TRUE) => settled,
            lanes => {
                let all = self.add(Node::Across(lanes, smallvec![]));
                let any = self.call(Function::Any, &[all]);
                let any = self.truth(any);
                self.conds.or(any, lanes)
            }
        }
    }

    /// The conditions part the lanes. A term may come more than once, or be a choice itself.
    pub(super) fn choice(&mut self, arms: Arms) -> Term {
        let mut flat = Arms::new();
        for (term, cond) in arms {
            match self.node(term) {
                Node::Choice(inner) => {
                    let inner = inner.clone();
                    flat.extend(inner.into_iter().map(|(it, own)| (it, self.conds.and(own, cond))));
                }
                _ => flat.push((term, cond)),
            }
        }
        self.conds.burn(flat.len());
        flat.retain(|arm| arm.1 != Cond::FALSE);
        flat.sort_unstable();
        flat.dedup_by(|later, kept| {
            let is_same = later.0 == kept.0;
            if is_same {
                kept.1 = self.conds.or(kept.1, later.1);
            }
            is_same
        });
        match flat[..] {
            [] => Term::ZERO,
            [(only, _)] => only,
            _ => self.add(Node::Choice(flat)),
        }
    }

    pub fn choose(&mut self, cond: Cond, set: Term, clear: Term) -> Term {
        match cond {
            _ if set == clear => set,
            Cond::TRUE => set,
            Cond::FALSE => clear,
            _ => {
                let inverse = self.conds.not(cond);
                self.choice(smallvec![(set, cond), (clear, inverse)])
            }
        }
    }

    /// The same of scalars, by a condition that is the same in every lane.
    pub fn choose_scalar(&mut self, cond: Cond, set: Term, clear: Term) -> Term {
        let half = self.half_of(set).or(self.half_of(clear));
        let is_mask = |term| match *self.node(term) {
            Node::Mask(_, own) => Some(own) == half,
            Node::Constant(bits) => bits == 0 || bits == u64::from(u32::MAX),
            _ => false,
        };
        let Some(half) = half.filter(|_| set != clear && is_mask(set) && is_mask(clear)) else {
            return self.choose(cond, set, clear);
        };
        let (set, clear) = (self.lane_bit(set, half), self.lane_bit(clear, half));
        let chosen = self.conds.select(cond, set, clear);
        self.mask(chosen, half)
    }

    /// A term that is the same in these lanes, less what it is only in others.
    pub fn in_lanes(&mut self, term: Term, lanes: Cond) -> Term {
        match *self.node(term) {
            _ if lanes == Cond::TRUE => term,
            Node::Flag(cond) => {
                let cond = self.conds.given(cond, lanes);
                self.flag(cond)
            }
            Node::Choice(ref arms) => {
                let mut arms = arms.clone();
                arms.iter_mut().for_each(|arm| arm.1 = self.conds.given(arm.1, lanes));
                let chosen = self.choice(arms);
                if matches!(self.node(chosen), Node::Flag(_)) {
                    self.in_lanes(chosen, lanes)
                } else {
                    chosen
                }
            }
            _ => term,
        }
    }

    /// The same on a path. A lane mask depends on every lane, so only this can simplify one.
    pub fn on_path(&mut self, term: Term, path: Cond) -> Term {
        let term = self.in_lanes(term, path);
        let Node::Mask(cond, half) = *self.node(term) else { return term };
        let path = self.conds.in_half(path, half);
        let cond = self.conds.given(cond, path);
        self.mask(cond, half)
    }
}
