//! The domain in which `semantics` writes out a formula. What the checker cannot work out is still
//! known to give equal results for equal arguments.

use std::cell::RefCell;

use smallvec::SmallVec;

use super::masks::Logic;
use super::value::{Op, Terms, Traits, Value};
use crate::semantics::{Alu, Id, Op as Primitive, Overflow, Relation, Ty, Values};

/// The low and the high dword of a value. That of 32 bits or fewer has a high one of zero.
pub type Dwords = [Value; 2];

impl Terms {
    /// The result and the flag. `traits` go to whatever is not worked out.
    pub fn evaluate(
        &mut self,
        alu: Alu,
        sources: &[Dwords],
        overflow: Overflow,
        traits: Traits,
    ) -> Option<(Dwords, Option<Value>)> {
        let domain = Domain { terms: self.into(), values: RefCell::new(sources.into()), traits };
        let ids = [0, 1, 2, 3].map(Id);
        let computed = alu.evaluate(&domain, ids.get(..sources.len())?, overflow)?;
        Some((domain.get(computed.value.id), computed.flag.map(|flag| domain.get(flag.id)[0])))
    }

    /// A primitive that has a rule. Those of 64 bits work dword by dword.
    fn work_out(&mut self, op: Primitive, ty: Ty, [a, b, c]: [Dwords; 3]) -> Option<Dwords> {
        let mut logic = |logic| {
            let low = self.logic(logic, a[0], b[0]);
            [low, if ty.bits > 32 { self.logic(logic, a[1], b[1]) } else { Value::ZERO }]
        };
        let word = match (op, ty.bits, a[0].constant()) {
            (Primitive::And, 1 | 32 | 64, _) => return Some(logic(Logic::And)),
            (Primitive::Or, 1 | 32 | 64, _) => return Some(logic(Logic::Or)),
            (Primitive::Xor, 1 | 32 | 64, _) => return Some(logic(Logic::Xor)),
            (Primitive::Select, 32 | 64, Some(flag)) => return Some([c, b][flag as usize & 1]),
            (Primitive::Select, 32, _) if (b[1], c) == (Value::ZERO, [Value::ZERO; 2]) => {
                let (set, flag) = (b[0].constant()?, self.bit(a[0]));
                self.multiply(flag, Value::Const(set))
            }
            (Primitive::Compare(Relation::NE), 32, _) if b[0] == Value::ZERO => {
                self.is_nonzero(a[0])?
            }
            (Primitive::Convert(Ty::BOOL), 32, _) => self.split_lowest_bit(a[0])?.1,
            (Primitive::Convert(to), 1, _) if to.bits == 32 && !ty.is_signed() => self.bit(a[0]),
            (Primitive::Convert(Ty::U32), 24, Some(bits)) if !ty.is_signed() => {
                Value::Const(bits & ty.mask() as u32)
            }
            (Primitive::Reverse, 32, Some(bits)) => Value::Const(bits.reverse_bits()),
            (Primitive::Add, 32, _) => self.add(a[0], b[0]),
            (Primitive::Sub, 32, _) => self.subtract(a[0], b[0])?,
            (Primitive::Mul, 32, _) => self.multiply(a[0], b[0]),
            (Primitive::Shl, 32, _) => {
                self.multiply(a[0], Value::Const(1_u32.wrapping_shl(b[0].constant()?)))
            }
            (Primitive::Shr, 32, _) if !ty.is_signed() => self.shift_right(a[0], b[0]),
            (Primitive::AddSat, 32, _) if self.sum_is_small(a[0], b[0]) => self.add(a[0], b[0]),
            (Primitive::AddOverflows, 32, _) if self.sum_is_small(a[0], b[0]) => Value::ZERO,
            (Primitive::AddOverflows, 32, _) if !ty.is_signed() => self.carry(a[0], b[0]),
            _ => return None,
        };
        Some([word, Value::ZERO])
    }

    fn uninterpreted(
        &mut self,
        op: Primitive,
        ty: Ty,
        arguments: &[Dwords],
        traits: Traits,
    ) -> Dwords {
        let mut all = Value::ZERO;
        for (index, dwords) in arguments.iter().enumerate() {
            for &dword in &dwords[..usize::from(op.argument(ty, index).bits.div_ceil(32))] {
                all = self.apply(Op::Pair, all, dword);
            }
        }
        let result = op.result(ty);
        // Nobody computes with a flag, and one that differs is wrong.
        let traits = if result == Ty::BOOL { Traits::empty() } else { traits };
        [0, 1].map(|dword| match self.apply(Op::Primitive(op, ty), all, Value::Const(dword)) {
            _ if dword > 0 && result.bits <= 32 => Value::ZERO,
            Value::Term(id, own) => Value::Term(id, own | traits),
            undefined => undefined,
        })
    }
}

struct Domain<'t> {
    terms: RefCell<&'t mut Terms>,
    /// By their ids.
    values: RefCell<SmallVec<[Dwords; 10]>>,
    traits: Traits,
}

impl Domain<'_> {
    fn get(&self, id: Id) -> Dwords {
        self.values.borrow()[id.0 as usize]
    }

    fn add(&self, value: Dwords) -> Id {
        let mut values = self.values.borrow_mut();
        values.push(value);
        Id(values.len() as u32 - 1)
    }
}

impl Values for Domain<'_> {
    fn constant(&self, bits: u64) -> Id {
        self.add([bits, bits >> u32::BITS].map(|bits| Value::Const(bits as u32)))
    }

    fn apply(&self, op: Primitive, ty: Ty, ids: &[Id]) -> Id {
        let arguments =
            [0, 1, 2].map(|at| ids.get(at).map_or([Value::ZERO; 2], |&id| self.get(id)));
        let mut terms = self.terms.borrow_mut();
        let known = if ty.is_float() { None } else { terms.work_out(op, ty, arguments) };
        self.add(
            known.unwrap_or_else(|| {
                terms.uninterpreted(op, ty, &arguments[..ids.len()], self.traits)
            }),
        )
    }
}
