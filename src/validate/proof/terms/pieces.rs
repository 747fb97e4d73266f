//! Values that are put together from runs of other values' bits. Shifts, masks, extensions and
//! packing all come to this one form, however the code spells them.

use smallvec::{SmallVec, smallvec};

use super::{Arms, Function, Node, Term, Terms};
use crate::semantics::{Op, Ty};

/// `len` bits of a term, from bit `from` on; or that one bit, `len` times.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Piece {
    pub term: Term,
    pub from: u8,
    pub len: u8,
    pub repeats: bool,
}

pub type Pieces = SmallVec<[Piece; 4]>;

pub fn ones(len: u8) -> u64 {
    u64::MAX.unbounded_shr(64 - u32::from(len))
}

impl Piece {
    fn low(term: Term, len: u8) -> Self {
        Self { term, from: 0, len, repeats: false }
    }

    fn part(self, skipped: u8, len: u8) -> Self {
        let from = if self.repeats { self.from } else { self.from + skipped };
        Self { from, len, repeats: self.repeats && len > 1, ..self }
    }
}

impl Terms {
    /// Exactly `len` bits of `term`, from bit `from` on.
    pub(super) fn pieces(&self, term: Term, from: u8, len: u8) -> Pieces {
        let whole = [Piece::low(term, self.bits(term))];
        let all = if let Node::Pieces(all) = self.node(term) { &all[..] } else { &whole };
        let (mut pieces, mut at, end) = (Pieces::new(), 0, from + len);
        for piece in all {
            let (first, last) = (at.max(from), (at + piece.len).min(end));
            if first < last {
                pieces.push(piece.part(first - at, last - first));
            }
            at += piece.len;
        }
        if at.max(from) < end {
            pieces.push(Piece::low(Term::ZERO, end - at.max(from)));
        }
        pieces
    }

    pub(super) fn constant_in(&self, piece: Piece) -> Option<u64> {
        let bits = self.value(piece.term)?.unbounded_shr(piece.from.into());
        Some(if piece.repeats { (bits & 1).wrapping_neg() } else { bits } & ones(piece.len))
    }

    pub(super) fn assemble(&mut self, pieces: &[Piece]) -> Term {
        let mut all = SmallVec::<[Piece; 2]>::new();
        for &piece in pieces.iter().filter(|piece| piece.len > 0) {
            let last = all.last().copied();
            let merged =
                match (last, last.and_then(|it| self.constant_in(it)), self.constant_in(piece)) {
                    (Some(last), Some(low), Some(high)) => Some(Piece::low(
                        self.constant(low | high << last.len),
                        last.len + piece.len,
                    )),
                    (_, _, Some(bits)) => {
                        all.push(Piece::low(self.constant(bits), piece.len));
                        continue;
                    }
                    (Some(last), ..) if last.term == piece.term => {
                        let is_one_bit = |it: Piece| it.repeats || it.len == 1;
                        let repeats =
                            last.from == piece.from && is_one_bit(last) && is_one_bit(piece);
                        let goes_on =
                            !last.repeats && !piece.repeats && last.from + last.len == piece.from;
                        (repeats || goes_on).then_some(Piece {
                            len: last.len + piece.len,
                            repeats,
                            ..last
                        })
                    }
                    _ => None,
                };
            all.truncate(all.len() - usize::from(merged.is_some()));
            all.push(merged.unwrap_or(piece));
        }
        if let Some(last) = all.last_mut().filter(|last| self.value(last.term).is_some()) {
            last.len = self.bits(last.term);
        }
        all.retain(|piece| piece.len > 0);
        match all[..] {
            [] => Term::ZERO,
            [only] if only == Piece::low(only.term, self.bits(only.term)) => only.term,
            _ => self.add(Node::Pieces(all)),
        }
    }

    pub fn slice(&mut self, term: Term, from: u8, len: u8) -> Term {
        if from == 0 && len >= self.bits(term) {
            return term;
        }
        // The arms may differ only in bits that nobody reads.
        if let Node::Choice(arms) = self.node(term) {
            let arms: Arms = arms
                .clone()
                .into_iter()
                .map(|(it, cond)| (self.slice(it, from, len), cond))
                .collect();
            return self.choice(arms);
        }
        let pieces = self.pieces(term, from, len);
        self.assemble(&pieces)
    }

    /// `len` bits of `low`, and above them `high`, as far as there are `bits`.
    pub fn join(&mut self, low: Term, len: u8, high: Term, bits: u8) -> Term {
        let mut pieces = self.pieces(low, 0, len);
        pieces.extend(self.pieces(high, 0, bits - len));
        self.assemble(&pieces)
    }

    /// `term` has `len` bits.
    pub(super) fn sign_extended(&mut self, term: Term, len: u8, bits: u8) -> Term {
        let mut pieces = self.pieces(term, 0, len);
        pieces.push(Piece {
            len: bits - len,
            repeats: bits - len > 1,
            ..self.pieces(term, len - 1, 1)[0]
        });
        self.assemble(&pieces)
    }

    /// The bits of `set` that `mask` has, and the others of `clear`.
    pub fn spliced(&mut self, mask: u64, set: Term, clear: Term) -> Term {
        let (mut pieces, mut at) = (Pieces::new(), 0);
        while at < 64 {
            let len = run_length(mask >> at).min(64 - at);
            pieces.extend(self.pieces(if mask >> at & 1 == 1 { set } else { clear }, at, len));
            at += len;
        }
        self.assemble(&pieces)
    }

    /// `And`, `Or` or `Xor` of up to 32 bits.
    pub(super) fn bitwise(&mut self, op: Op, one: Term, other: Term) -> Term {
        let bits = self.bits(one).max(self.bits(other));
        let (mut result, mut at): (Pieces, _) = (smallvec![], 0);
        while at < bits {
            let [a, b] = [one, other].map(|term| self.pieces(term, at, bits - at)[0]);
            let reach = |piece: Piece| {
                self.constant_in(piece).map_or(piece.len, |it| run_length(it).min(piece.len))
            };
            let len = reach(a).min(reach(b));
            let Some(piece) = self.combined(op, a.part(0, len), b.part(0, len)) else {
                let function = Function::Primitive(op, Ty::unsigned(bits));
                return self.call(function, &[one.min(other), one.max(other)]);
            };
            result.extend(self.pieces(piece.term, piece.from, if piece.repeats { 1 } else { len }));
            if let Some(last) = result.last_mut().filter(|_| piece.repeats) {
                (last.len, last.repeats) = (len, true);
            }
            at += len;
        }
        self.assemble(&result)
    }

    /// A constant piece has only ones, or only zeros.
    fn combined(&mut self, op: Op, one: Piece, other: Piece) -> Option<Piece> {
        let (fixed, free) =
            if self.value(one.term).is_some() { (one, other) } else { (other, one) };
        match (op, self.constant_in(fixed).map(|bits| bits != 0)) {
            (Op::And, Some(false)) | (Op::Or, Some(true)) => Some(fixed),
            (Op::Xor, Some(true)) => Some(match self.constant_in(free) {
                Some(bits) => Piece::low(self.constant(!bits & ones(free.len)), free.len),
                None => Piece { term: self.inverse(free.term), ..free },
            }),
            (_, Some(_)) => Some(free),
            (Op::And | Op::Or, None) if one == other => Some(one),
            _ => match (self.node(one.term), self.node(other.term)) {
                (&Node::Flag(a), &Node::Flag(b)) => {
                    let cond = self.logic(op, a, b);
                    Some(Piece { term: self.flag(cond), ..one })
                }
                _ => None,
            },
        }
    }

    /// Of the bits that it has.
    fn inverse(&mut self, term: Term) -> Term {
        match *self.node(term) {
            Node::Apply(Function::Not, ref arguments) => arguments[0],
            Node::Flag(cond) => {
                let inverse = self.conds.not(cond);
                self.flag(inverse)
            }
            _ => self.call(Function::Not, &[term]),
        }
    }
}

/// How many of the lowest bits are alike.
fn run_length(bits: u64) -> u8 {
    bits.trailing_zeros().max(bits.trailing_ones()) as u8
}
