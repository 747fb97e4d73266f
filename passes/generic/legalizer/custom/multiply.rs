//! Multiplies numbers of several dwords with `V_MAD_U64_U32`.
//!
//! Column `n` of the product sums the partial products `x[i] * y[n - i]`. Each is 64 bits wide, so
//! a column's chain of multiply-adds fills digits `n` and `n + 1`, and carries into digit `n + 2`.

use super::super::value_tracking::is_zero_extended;
use super::super::{Legalized, Legalizer};
use super::formula::{Formula, Int};
use crate::edit::generic::{Node, S1, S32, S64, Value, Values};
use crate::target::{Generation, feature, op};

impl Legalizer<'_> {
    pub(super) fn wide_multiply(&mut self, node: &Node) -> Option<Legalized> {
        let ty = node.result()?.ty;
        if ty == S64 && self.cx.target.has_gfx1250_insts() {
            return Some(Legalized::Legal);
        }
        if !ty.is_scalar() || !ty.divides_into(S32) || ty == S32 {
            return None;
        }
        self.expand(node, |m, factors: [Value; 2]| {
            let digits = factors.map(|factor| m.build(|it| it.unmerge_anew(S32, factor)));
            let [x, y] = digits.map(|digits| {
                Vec::from_iter(
                    digits.iter().map(|&it| Some(Int::of(m, it)).filter(|&it| !is_zero(it))),
                )
            });
            let product = Factors { m, x, y }.product();
            let digits = Values::from_iter(product.into_iter().map(|it| or_zero(m, it).value));
            Some([m.build(|it| it.merge(ty, &digits))])
        })
    }
}

/// A dword; None if it is known to be zero.
type Digit<'m> = Option<Int<'m>>;
/// Bits that are yet to be added to one digit.
type Carries<'m> = Vec<Int<'m>>;

struct Factors<'m> {
    m: &'m Formula<'m>,
    x: Vec<Digit<'m>>,
    y: Vec<Digit<'m>>,
}

impl<'m> Factors<'m> {
    /// Works upward, an even column and the odd one below it at a time.
    fn product(&self) -> Vec<Digit<'m>> {
        let count = self.x.len();
        let mut digits = vec![None; count];
        let mut into_even = self.column(0, &mut digits[..2], &mut Carries::new());
        let (mut into_odd, mut joining_carry) = (Carries::new(), None);
        for even in (2..=count).step_by(2) {
            let (odd, up_to) = (even - 1, |end: usize| end.min(count));
            let mut into_next_even = Carries::new();
            if even < count {
                let sum = &mut digits[even..up_to(even + 2)];
                into_next_even = self.column(even, sum, &mut into_even);
            }
            let sum = &mut digits[odd..up_to(odd + 2)];
            // Where the addend must start at an even register, odd columns are summed apart.
            let mut into_next_odd = if self.m.cx.target.has(feature::FULL_RATE_64_OPS) {
                let apart = &mut [None; 2][..sum.len()];
                let carries = self.column(odd, apart, &mut into_odd);
                joining_carry = self.add_digits(sum, apart, joining_carry);
                carries
            } else {
                self.column(odd, sum, &mut into_odd)
            };
            into_even.extend(self.add_carries(&mut digits[odd], &into_odd));
            if even < count {
                into_next_odd.extend(self.add_carries(&mut digits[even], &into_even));
            }
            (into_even, into_odd) = (into_next_even, into_next_odd);
        }
        digits
    }

    /// Adds a column to `sum`, which is two digits or the product's last. Takes those of `carries`
    /// that cost nothing to add on the way, and returns what it carries itself.
    fn column(
        &self,
        column: usize,
        sum: &mut [Digit<'m>],
        carries: &mut Carries<'m>,
    ) -> Carries<'m> {
        let mut pairs = (0..=column).map(|i| self.x[i].zip(self.y[column - i])).peekable();
        // From gfx10 on, an unused high half can stall a later instruction.
        let spares_high_half = self.m.cx.target.generation() >= Generation::Gfx10;
        if let [last] = sum {
            while let Some(pair) = pairs.next_if(|_| spares_high_half || !carries.is_empty()) {
                let Some(product) = pair.map(|(x, y)| x * y) else { continue };
                *last = Some(match last.filter(|&last| !is_zero(last)) {
                    None => product,
                    Some(last) if carries.is_empty() => last + product,
                    Some(last) => last.add_carrying(product, carries.pop()).0,
                });
            }
        }
        if pairs.peek().is_none() {
            return Carries::new();
        }

        // A product and one dword cannot overflow 64 bits.
        let (mut total, mut may_carry) = match *sum {
            [Some(last)] => (last.unary(op::G_ANYEXT, S64), false),
            [Some(low), None] => (low.unary(op::G_ZEXT, S64), false),
            [low, Some(high)] => (Int::join(or_zero(self.m, low), high), true),
            _ => (self.m.int(S64, 0), false),
        };
        let mut carried = Carries::new();
        for (x, y) in pairs.flatten() {
            let (dsts, srcs) = ([S64.into(), S1.into()], [x, y, total].map(|it| it.value));
            let results = self.m.build(|it| it.with_carry(op::G_AMDGPU_MAD_U64_U32, dsts, &srcs));
            let [next, carry] = results.map(|value| Int::of(self.m, value));
            carried.extend(may_carry.then_some(carry));
            (total, may_carry) = (next, true);
        }
        let (low, high) = total.halves();
        sum.iter_mut().zip([low, high]).for_each(|(digit, half)| *digit = Some(half));
        carried
    }

    /// Adds `addend` to `sum`, and returns the carry.
    fn add_digits(
        &self,
        sum: &mut [Digit<'m>],
        addend: &[Digit<'m>],
        mut carry: Option<Int<'m>>,
    ) -> Option<Int<'m>> {
        let needs_no_carry = sum.len() == 1 && carry.is_none();
        for (digit, &other) in sum.iter_mut().zip(addend) {
            let (own, other) = (or_zero(self.m, *digit), or_zero(self.m, other));
            (*digit, carry) = if needs_no_carry {
                (Some(own + other), None)
            } else {
                let (total, carry) = own.add_carrying(other, carry);
                (Some(total), Some(carry))
            };
        }
        carry
    }

    /// Adds `carries` to `digit`, and returns the carry, if there can be one.
    fn add_carries(&self, digit: &mut Digit<'m>, carries: &[Int<'m>]) -> Option<Int<'m>> {
        let zero = || self.m.int(S32, 0);
        let (count, last) = match (carries, *digit) {
            ([], _) => return None,
            ([only], None) => {
                *digit = Some(only.unary(op::G_ZEXT, S32));
                return None;
            }
            (&[only], Some(_)) => (zero(), only),
            (&[first, ref between @ .., last], _) => {
                let add = |count: Int<'m>, &bit| count.add_carrying(zero(), Some(bit)).0;
                (between.iter().fold(first.unary(op::G_ZEXT, S32), add), last)
            }
        };
        let (total, carry) = count.add_carrying(digit.unwrap_or_else(zero), Some(last));
        digit.replace(total).and(Some(carry))
    }
}

fn or_zero<'m>(m: &'m Formula<'m>, digit: Digit<'m>) -> Int<'m> {
    digit.unwrap_or_else(|| m.int(S32, 0))
}

fn is_zero(digit: Int<'_>) -> bool {
    digit.m.build(|it| is_zero_extended(&it.cx, it.func, digit.value, 0))
}
