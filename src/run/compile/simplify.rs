//! Folds the primitives that need no work at run time. Taking values apart and putting them
//! together again, which is most of what stepping does, must cost nothing.

use smallvec::SmallVec;

use super::builder::{Builder, Held};
use crate::run::program::{Pair, Slot};
use crate::semantics::concrete::{evaluate, is_float};
use crate::semantics::{Id, Op, Ty, Values};

impl Builder<'_, '_> {
    pub fn simplified(&self, op: Op, ty: Ty, ids: &[Id]) -> Id {
        let read = |(index, &id): (usize, &Id)| match self.pair(id) {
            [low, _] if op.argument(ty, index).bits <= 32 => [low, Slot::ZERO],
            pair => pair,
        };
        let pairs: SmallVec<[Pair; 3]> = ids.iter().enumerate().map(read).collect();
        if is_float(op, ty) {
            return self.emit_primitive(op, ty, &pairs);
        }
        let constants @ [a, b, c] = std::array::from_fn(|index| {
            let bits = pairs.get(index).map_or(Some(0), |&pair| self.constant_in(pair))?;
            Some(bits & op.argument(ty, index).mask())
        });
        if let (Some(a), Some(b), Some(c)) = (a, b, c) {
            return self.constant(evaluate(op, ty, [a, b, c], self.linker.mode));
        }
        let same = |index: usize| self.truncated(ids[index], ty.bits);
        match (op, constants) {
            (Op::Select, [Some(condition), ..]) => same(if condition == 1 { 1 } else { 2 }),
            (Op::Join, _) => self.hold([pairs[0][0], pairs[1][0]], 64),
            (Op::Convert(to), _) if !ty.is_signed() || to.bits <= ty.bits => {
                self.truncated(ids[0], ty.bits.min(to.bits))
            }
            (Op::Add | Op::Sub | Op::Or | Op::Xor | Op::Shl | Op::Shr, [_, Some(0), _]) => same(0),
            (Op::Add | Op::Or | Op::Xor, [Some(0), ..]) => same(1),
            (Op::And | Op::Mul, [Some(0), ..] | [_, Some(0), _]) => self.constant(0),
            (Op::And, [_, Some(mask), _]) if mask == ty.mask() => same(0),
            (Op::And, [Some(mask), ..]) if mask == ty.mask() => same(1),
            (Op::Shr, [_, Some(count @ 32..), _]) if ty == Ty::U64 => {
                let high = self.dword(pairs[0][1]);
                (high >> (count - 32)).id
            }
            (Op::And | Op::Or | Op::Xor | Op::Select, _) if ty.bits == 64 => {
                let half = |half: usize| {
                    let dword = |(index, pair): (usize, &Pair)| {
                        self.dword(pair[if op == Op::Select && index == 0 { 0 } else { half }]).id
                    };
                    let ids: SmallVec<[Id; 3]> = pairs.iter().enumerate().map(dword).collect();
                    self.pair(self.simplified(op, Ty::U32, &ids))[0]
                };
                self.hold([half(0), half(1)], 64)
            }
            // Addresses are added in every lane, and dwords are quicker.
            (Op::Add, _)
                if ty.bits == 64 && pairs.as_flattened().iter().any(|it| it.is_vector()) =>
            {
                let [[a, high], [b, other]] =
                    [pairs[0], pairs[1]].map(|pair| pair.map(|it| self.dword(it)));
                (a + b).concat(high + other + a.binary(Op::AddOverflows, b).to(Ty::U32)).id
            }
            (Op::Select, [_, Some(set), Some(clear)]) if set == clear => self.constant(set),
            _ => self.emit_primitive(op, ty, &pairs),
        }
    }

    fn constant_in(&self, pair: Pair) -> Option<u64> {
        let [low, high] = pair.map(|slot| self.linker.slots.borrow().constant_in(slot));
        Some(u64::from(high?) << 32 | u64::from(low?))
    }

    /// With zeros past its lowest `bits`.
    fn truncated(&self, id: Id, bits: u8) -> Id {
        let Held { pair: [low, high], width } = self.held(id);
        let masked =
            |slot, bits: u8| self.pair((self.dword(slot) & Ty::unsigned(bits).mask()).id)[0];
        match bits {
            _ if width <= bits => id,
            32 => self.hold([low, Slot::ZERO], bits),
            ..32 => self.hold([masked(low, bits), Slot::ZERO], bits),
            _ => self.hold([low, masked(high, bits - 32)], bits),
        }
    }
}
