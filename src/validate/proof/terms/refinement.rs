//! Where a term from after the pass is one of the values that a term from before it may have. Most
//! are identical. The rest differ in what was undefined, or in the lanes that they were made for.

use std::collections::VecDeque;

use rustc_hash::FxHashMap;

use super::arithmetic::commutes;
use super::{Arguments, Function, Node, Term, Terms};
use crate::semantics::Op;
use crate::validate::proof::conditions::Cond;

const DEEPEST: u32 = 150;
/// How many of the terms from before the pass are tried for one after it.
const CANDIDATES: usize = 24;

#[derive(Default)]
pub struct Refinement {
    known: FxHashMap<[Term; 2], Cond>,
    /// The comparisons and the cross-lane values from before the pass that none has matched yet.
    unmatched: VecDeque<Term>,
    /// What has been taken for each of those, and where. Two values that differ cannot both be.
    taken: FxHashMap<Term, Vec<(Node, Cond)>>,
    is_after: bool,
}

impl Terms {
    /// What follows comes from before the pass.
    pub fn start_before(&mut self) {
        self.refinement.unmatched.clear();
        self.refinement.taken.clear();
        self.refinement.is_after = false;
    }

    pub fn start_after(&mut self) {
        self.refinement.is_after = true;
    }

    /// After the pass, a term from before it that `term` refines where `care` holds, or else
    /// itself. With that in its place, all that is built on the two is identical again.
    pub(super) fn matched(&mut self, term: Term, care: Cond) -> Term {
        if !self.refinement.is_after {
            self.refinement.unmatched.push_back(term);
            return term;
        }
        let same =
            self.refinement.unmatched.iter().take(16 * CANDIDATES).position(|&it| it == term);
        let count = self.refinement.unmatched.len().min(CANDIDATES);
        let is_new = term == self.newest();
        let found = same.or_else(|| {
            (0..count).filter(|_| is_new).find(|&at| {
                let old = self.refinement.unmatched[at];
                self.refines(old, term, care) && self.take(old, term, care)
            })
        });
        let Some(at) = found else { return term };
        if same.is_some() {
            return self.refinement.unmatched.remove(at).unwrap_or(term);
        }
        // It is new again when it is next computed, perhaps for other lanes.
        self.known.remove(&self.entries[term.0 as usize].node);
        self.refinement.unmatched[at]
    }

    /// Lets `new` pass for `old` where `care` holds, unless another value does there.
    fn take(&mut self, old: Term, new: Term, care: Cond) -> bool {
        let node = self.node(new).clone();
        let others = self.refinement.taken.entry(old).or_default();
        let is_free = others.iter().all(|it| it.0 == node || !self.conds.meet(it.1, care));
        if is_free && !others.contains(&(node.clone(), care)) {
            others.push((node, care));
        }
        is_free
    }

    /// These lanes, and what the arguments are in them.
    pub fn across(&mut self, lanes: Cond, arguments: &[Term]) -> Term {
        let term = self.add(Node::Across(lanes, arguments.into()));
        self.matched(term, Cond::TRUE)
    }

    pub fn refines(&mut self, before: Term, after: Term, care: Cond) -> bool {
        let agreement = self.agreement(before, after, DEEPEST);
        self.conds.implies(care, agreement)
    }

    /// The lanes in which it is known that `after` refines `before`.
    pub fn refined(&mut self, before: Term, after: Term) -> Cond {
        self.agreement(before, after, DEEPEST)
    }

    fn agreement(&mut self, before: Term, after: Term, depth: u32) -> Cond {
        if before == after {
            return Cond::TRUE;
        }
        if let Some(&known) = self.refinement.known.get(&[before, after]) {
            return known;
        }
        if depth == 0 || !self.conds.burn(2) {
            return Cond::FALSE;
        }
        let cond = self.by_structure(before, after, depth - 1);
        self.refinement.known.insert([before, after], cond);
        cond
    }

    fn by_structure(&mut self, before: Term, after: Term, depth: u32) -> Cond {
        let holds = |it: bool| if it { Cond::TRUE } else { Cond::FALSE };
        match (self.node(before).clone(), self.node(after).clone()) {
            (Node::Undefined(_), _) => holds(self.bits(after) <= 32),
            (Node::Choice(arms), _) => arms.iter().fold(Cond::FALSE, |others, &(term, cond)| {
                let own = self.agreement(term, after, depth);
                self.conds.select(cond, own, others)
            }),
            (_, Node::Choice(arms)) => arms.iter().fold(Cond::FALSE, |others, &(term, cond)| {
                let own = self.agreement(before, term, depth);
                self.conds.select(cond, own, others)
            }),
            (Node::Apply(Function::Primitive(Op::Select, _), it), _) => {
                let cond = self.truth(it[0]);
                let (set, clear) =
                    (self.agreement(it[1], after, depth), self.agreement(it[2], after, depth));
                self.conds.select(cond, set, clear)
            }
            (Node::Apply(Function::Primitive(Op::Loosen, _), old), new) => {
                let alike = match new {
                    Node::Apply(Function::Primitive(Op::Loosen, _), new) => {
                        self.in_all(&old, &new, depth)
                    }
                    _ => Cond::FALSE,
                };
                let exact = self.agreement(old[0], after, depth);
                self.conds.or(alike, exact)
            }
            (_, Node::Apply(Function::Primitive(Op::Select, _), it)) => {
                let cond = self.truth(it[0]);
                let (set, clear) =
                    (self.agreement(before, it[1], depth), self.agreement(before, it[2], depth));
                self.conds.select(cond, set, clear)
            }
            (Node::Flag(_), Node::Flag(_) | Node::Constant(0 | 1))
            | (Node::Constant(0 | 1), Node::Flag(_)) => {
                let (old, new) = (self.truth(before), self.truth(after));
                let differs = self.conds.xor(old, new);
                self.conds.not(differs)
            }
            (Node::Pieces(_), _) if self.bits(after) <= self.bits(before) => {
                self.by_pieces(before, after, depth)
            }
            (Node::Sum(bits, constant, old), Node::Sum(new_bits, new_constant, new))
                if (bits, constant) == (new_bits, new_constant) =>
            {
                let own = |of: &[(Term, u64)], other: &[(Term, u64)]| -> (Arguments, Vec<u64>) {
                    of.iter().copied().filter(|part| !other.contains(part)).unzip()
                };
                let ((old, factors), (new, new_factors)) = (own(&old, &new), own(&new, &old));
                match factors[..] {
                    _ if factors != new_factors => Cond::FALSE,
                    [first, second, ..] if first == second => {
                        self.in_either_order(&old, new, depth)
                    }
                    _ => self.in_all(&old, &new, depth),
                }
            }
            (Node::Apply(function, old), Node::Apply(other, new)) if function == other => {
                match function {
                    Function::Primitive(op, _) if commutes(op) => {
                        self.in_either_order(&old, new, depth)
                    }
                    Function::Not if self.bits(before) != self.bits(after) => Cond::FALSE,
                    _ => self.in_all(&old, &new, depth),
                }
            }
            (Node::Across(lanes, old), Node::Across(other, new)) if lanes == other => {
                let agreement = self.in_all(&old, &new, depth);
                holds(old.len() == new.len() && self.conds.implies(lanes, agreement))
            }
            _ => Cond::FALSE,
        }
    }

    fn by_pieces(&mut self, before: Term, after: Term, depth: u32) -> Cond {
        let (mut all, mut at) = (Cond::TRUE, 0);
        for old in self.pieces(before, 0, self.bits(before)) {
            let new = self.pieces(after, at, old.len);
            let own = match new[..] {
                _ if matches!(self.node(old.term), Node::Undefined(_)) && !old.repeats => {
                    Cond::TRUE
                }
                _ if self.constant_in(old).is_some() => {
                    let (old, new) = (self.assemble(&[old]), self.assemble(&new));
                    self.agreement(old, new, depth)
                }
                [new] if (old.from, old.repeats) == (new.from, new.repeats) => {
                    self.agreement(old.term, new.term, depth)
                }
                _ if old.from == 0 && !old.repeats && old.len == self.bits(old.term) => {
                    let new = self.assemble(&new);
                    self.agreement(old.term, new, depth)
                }
                _ => Cond::FALSE,
            };
            (all, at) = (self.conds.and(all, own), at + old.len);
        }
        all
    }

    fn in_all(&mut self, before: &[Term], after: &[Term], depth: u32) -> Cond {
        let mut all = if before.len() == after.len() { Cond::TRUE } else { Cond::FALSE };
        for (&old, &new) in before.iter().zip(after).rev() {
            if all != Cond::FALSE {
                let own = self.agreement(old, new, depth);
                all = self.conds.and(all, own);
            }
        }
        all
    }

    fn in_either_order(&mut self, before: &[Term], mut after: Arguments, depth: u32) -> Cond {
        let straight = self.in_all(before, &after, depth);
        if straight == Cond::TRUE {
            return straight;
        }
        after.swap(0, 1);
        let swapped = self.in_all(before, &after, depth);
        self.conds.or(straight, swapped)
    }
}
