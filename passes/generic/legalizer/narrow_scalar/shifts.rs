//! Shifts of scalars in pieces: in halves, or a word at a time if there are many.

use super::super::{Legalized, Legalizer};
use crate::edit::generic::{Node, S1, Value, Values};
use crate::mir::IntPredicate::{Eq, Ult};
use crate::mir::{Function, Type};
use crate::target::{Opcode, op};

/// From so many pieces on, a shift is not halved over and over.
const MANY_WORDS: u32 = 8;

#[derive(Clone, Copy)]
struct Shift {
    opcode: Opcode,
    src: Value,
    amount: Value,
}

impl Shift {
    /// The shift that moves the bits of a piece below the top.
    fn logical(self) -> Opcode {
        if self.opcode == op::G_SHL { op::G_SHL } else { op::G_LSHR }
    }

    /// The shift that brings in the bits that leave the next piece.
    fn opposite(self) -> Opcode {
        if self.opcode == op::G_SHL { op::G_LSHR } else { op::G_SHL }
    }

    /// The piece whose bits come to the `nth` when they move by so many `words`.
    fn origin(self, pieces: &[Value], nth: usize, words: usize) -> Option<Value> {
        let origin = if self.opcode == op::G_SHL { nth.checked_sub(words)? } else { nth + words };
        pieces.get(origin).copied()
    }
}

impl Legalizer<'_> {
    pub(super) fn narrow_shift(&mut self, node: &Node, word: Type) -> Option<Legalized> {
        let (result, [src, amount]) =
            node.operands().filter(|(result, _)| result.bits() % 2 == 0)?;
        let (shift, half) =
            (Shift { opcode: node.opcode, src, amount }, Type::scalar(src.bits() / 2));
        let known = self.func.traced(amount, Function::integer);
        let known = known.map(|amount| u32::try_from(amount.unsigned()).unwrap_or(u32::MAX));
        let pieces =
            match (known, src.ty.divides_into(word) && src.bits() >= MANY_WORDS * word.bits()) {
                (Some(0), by_words) => self.unmerge_anew(if by_words { word } else { half }, src),
                (Some(by), true) => self.shift_words_by(shift, word, by)?,
                (None, true) => self.shift_words(shift, word)?,
                (Some(by), false) => self.shift_halves_by(shift, half, by)?.into_iter().collect(),
                (None, false) => self.shift_halves(shift, half)?.into_iter().collect(),
            };
        self.join_scalar(result, &pieces)
    }

    /// Shifts a piece by a constant of the type that the amount has.
    fn shift_piece(&mut self, shift: Shift, opcode: Opcode, piece: Value, by: u32) -> Value {
        let by = self.constant(shift.amount.ty, by);
        self.binary(opcode, piece, by)
    }

    /// A piece of what is shifted in.
    fn shifted_in(&mut self, shift: Shift, top: Value) -> Value {
        match shift.opcode {
            op::G_ASHR => self.shift_piece(shift, op::G_ASHR, top, top.bits() - 1),
            _ => self.constant(top.ty, 0),
        }
    }

    fn shift_halves_by(&mut self, shift: Shift, half: Type, by: u32) -> Option<[Value; 2]> {
        let [low, high] = self.unmerge_anew(half, shift.src)[..] else { return None };
        let bits = half.bits();
        let crossed = |this: &mut Self, piece| match by - bits {
            0 => piece,
            rest => this.shift_piece(shift, shift.opcode, piece, rest),
        };
        Some(match shift.opcode {
            _ if by > 2 * bits => [self.shifted_in(shift, high); 2],
            op::G_SHL if by >= bits => [self.constant(half, 0), crossed(self, low)],
            _ if by >= bits => [crossed(self, high), self.shifted_in(shift, high)],
            op::G_SHL => {
                let [new_low, kept] =
                    [low, high].map(|piece| self.shift_piece(shift, op::G_SHL, piece, by));
                let carried = self.shift_piece(shift, op::G_LSHR, low, bits - by);
                [new_low, self.binary(op::G_OR, kept, carried)]
            }
            _ => {
                let kept = self.shift_piece(shift, op::G_LSHR, low, by);
                let carried = self.shift_piece(shift, op::G_SHL, high, bits - by);
                [
                    self.binary(op::G_OR, kept, carried),
                    self.shift_piece(shift, shift.opcode, high, by),
                ]
            }
        })
    }

    fn shift_halves(&mut self, shift: Shift, half: Type) -> Option<[Value; 2]> {
        let (amount, bits) = (shift.amount, self.constant(shift.amount.ty, half.bits()));
        let [low, high] = self.unmerge_anew(half, shift.src)[..] else { return None };
        let excess = self.binary(op::G_SUB, amount, bits);
        let lack = self.binary(op::G_SUB, bits, amount);
        let zero = self.constant(amount.ty, 0);
        let is_short = self.icmp(Ult, S1, amount, bits);
        let is_zero = self.icmp(Eq, S1, amount, zero);

        // Bits leave one half for the other.
        let is_left = shift.opcode == op::G_SHL;
        let (giver, taker) = if is_left { (low, high) } else { (high, low) };
        let giver_short = self.binary(shift.opcode, giver, amount);
        let from_low = self.binary(op::G_LSHR, low, if is_left { lack } else { amount });
        let from_high = self.binary(op::G_SHL, high, if is_left { amount } else { lack });
        let taker_short = self.binary(op::G_OR, from_low, from_high);
        let giver_long = self.shifted_in(shift, high);
        let taker_long = self.binary(shift.opcode, giver, excess);
        let given = |this: &mut Self| this.select(is_short, giver_short, giver_long);
        let taken = |this: &mut Self| {
            let moved = this.select(is_short, taker_short, taker_long);
            this.select(is_zero, taker, moved)
        };
        Some(if is_left { [given(self), taken(self)] } else { [taken(self), given(self)] })
    }

    fn shift_words_by(&mut self, shift: Shift, word: Type, by: u32) -> Option<Values> {
        let pieces = self.unmerge_anew(word, shift.src);
        let (words, bits) = (by / word.bits(), by % word.bits());
        // llc makes all three, and later code may come to reuse them.
        let [_, amount, rest] =
            [words, bits, word.bits() - bits].map(|by| self.constant(shift.amount.ty, by));
        self.constant(word, 0);
        let filler = self.shifted_in(shift, *pieces.last()?);
        let piece = |nth| {
            let Some(main) = shift.origin(&pieces, nth, words as usize) else { return filler };
            if bits == 0 {
                return main;
            }
            let next = shift.origin(&pieces, nth, words as usize + 1);
            let kept = self.binary(
                if next.is_some() { shift.logical() } else { shift.opcode },
                main,
                amount,
            );
            let Some(next) = next.or((shift.opcode == op::G_ASHR).then_some(filler)) else {
                return kept;
            };
            let carried = self.binary(shift.opposite(), next, rest);
            self.binary(op::G_OR, kept, carried)
        };
        Some((0..pieces.len()).map(piece).collect())
    }

    /// Each piece of the result is chosen among those for every number of whole words.
    fn shift_words(&mut self, shift: Shift, word: Type) -> Option<Values> {
        let (pieces, ty) = (self.unmerge_anew(word, shift.src), shift.amount.ty);
        let zero = self.constant(ty, 0);
        let is_zero = self.icmp(Eq, S1, shift.amount, zero);
        let [log, mask] =
            [word.bits().ilog2(), word.bits() - 1].map(|number| self.constant(ty, number));
        let words = self.binary(op::G_LSHR, shift.amount, log);
        let bits = self.binary(op::G_AND, shift.amount, mask);
        self.constant(word, 0);
        let filler = self.shifted_in(shift, *pieces.last()?);
        let piece = |nth: usize| {
            let chosen = (0..pieces.len()).fold(filler, |chosen, by| {
                let number = self.constant(ty, by as u32);
                let is_this = self.icmp(Eq, S1, words, number);
                let next = shift.origin(&pieces, nth, by + 1);
                let next = next.or((shift.opcode == op::G_ASHR).then_some(filler));
                let main = shift.origin(&pieces, nth, by);
                let this = main.map_or(filler, |main| self.shift_word(shift, main, next, bits));
                self.select(is_this, this, chosen)
            });
            self.select(is_zero, pieces[nth], chosen)
        };
        Some((0..pieces.len()).map(piece).collect())
    }

    /// `main` shifted by less than a word, with what comes in from `next`.
    fn shift_word(&mut self, shift: Shift, main: Value, next: Option<Value>, by: Value) -> Value {
        let kept = self.binary(shift.logical(), main, by);
        let Some(next) = next else { return kept };
        let zero = self.constant(by.ty, 0);
        let is_zero = self.icmp(Eq, S1, by, zero);
        let width = self.constant(by.ty, main.bits());
        let rest = self.binary(op::G_SUB, width, by);
        let carried = self.binary(shift.opposite(), next, rest);
        let nothing = self.constant(main.ty, 0);
        let carried = self.select(is_zero, nothing, carried);
        self.binary(op::G_OR, kept, carried)
    }
}
