//! Generic arithmetic on integers of more than 64 bits, dword by dword.

use super::Step;
use super::bits::Bits;
use super::elementwise::compare;
use crate::mir::Operand;
use crate::semantics::{Meaning, Op, Relation, Ty, Value};

/// A product's work grows with the square of this.
const WIDEST: u32 = 512;

impl<'d> Step<'d> {
    /// None unless the last operand but one is such an integer.
    pub fn wide(self, name: &str) -> Meaning<Option<Bits<'d>>> {
        let [.., left, right] = self.arguments().collect::<Vec<_>>()[..] else { return Ok(None) };
        if !self.ty(left).is_ok_and(|ty| ty.is_scalar() && (65..=WIDEST).contains(&ty.bits())) {
            return Ok(None);
        }
        let (a, b) = (self.typed_bits(left)?, self.typed_bits(right)?);
        let zero = self.constant(0, Ty::U32);
        let bitwise = |op| a.dwords.iter().zip(&b.dwords).map(|(a, &b)| a.binary(op, b)).collect();
        Ok(Some(match name {
            "AND" => bitwise(Op::And),
            "OR" => bitwise(Op::Or),
            "XOR" => bitwise(Op::Xor),
            "ADD" => sum(&a, &b, zero),
            "SUB" => sum(&a, &b.map(|dword| !dword), zero.like(1)),
            "MUL" => (0..).zip(&b.dwords).fold(a.map(|_| zero), |all, (at, &factor)| {
                let low = shifted_left(&a.map(|dword| dword * factor), 32 * at);
                let high = shifted_left(&a.map(|it| it.binary(Op::MulHigh, factor)), 32 * at + 32);
                sum(&sum(&all, &low, zero), &high, zero)
            }),
            "SHL" | "LSHR" | "ASHR" => {
                let (count, filler) =
                    (b.field(0, Ty::U32), if name == "ASHR" { a.sign() } else { zero });
                (0..=(a.len - 1).ilog2()).fold(a.clone(), |bits, stage| {
                    let shifted = match name {
                        "SHL" => shifted_left(&bits, 1 << stage),
                        _ => bits.slice(1 << stage, bits.len).resized(bits.len, filler),
                    };
                    shifted.or_else(count.bit(stage), &bits)
                })
            }
            "ICMP" => {
                let &Operand::Predicate(predicate) = self.argument(0)? else { return Ok(None) };
                // The top 32 bits come first, and one more that says which has the greater rest.
                let [x, y] = [&a, &b].map(|bits| bits.slice(0, bits.len - 32).resized(a.len, zero));
                let exceeds = |x: &Bits<'d>, y: &Bits<'d>| {
                    x.dwords.iter().zip(&y.dwords).fold(zero.cast(Ty::BOOL), |below, (x, &y)| {
                        x.is(Relation::EQ, y).select(below, x.is(Relation::GT, y))
                    })
                };
                let key = |all: &Bits<'d>, rest: Value<'d>| {
                    rest.to(Ty::U32).concat(all.field(all.len - 32, Ty::U32))
                };
                let holds = compare(predicate, key(&a, exceeds(&x, &y)), key(&b, exceeds(&y, &x)));
                holds.ok_or("its predicate is not modelled")?.into()
            }
            _ => return Ok(None),
        }))
    }
}

fn sum<'d>(a: &Bits<'d>, b: &Bits<'d>, mut carry: Value<'d>) -> Bits<'d> {
    let add = |(a, b): (&Value<'d>, &Value<'d>)| {
        let total = a.to(Ty::U64) + b.to(Ty::U64) + carry.to(Ty::U64);
        carry = total.field(32, Ty::U32);
        total.cast(Ty::U32)
    };
    a.dwords.iter().zip(&b.dwords).map(add).collect::<Bits>().slice(0, a.len)
}

fn shifted_left<'d>(bits: &Bits<'d>, count: u32) -> Bits<'d> {
    let mut all = Bits::default().resized(count, bits.dwords[0].like(0));
    all.append(bits);
    all.slice(0, bits.len)
}
