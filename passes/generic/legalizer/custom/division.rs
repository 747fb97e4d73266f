//! Integer division, which the hardware lacks: a float's reciprocal, Newton's method, and two steps
//! of correction. The method is Rodeheffer's, "Software Integer Division", 2008.

use super::super::{Legalized, Legalizer};
use super::formula::Signedness::{self, Signed, Unsigned};
use super::formula::{Int, power_of_two, single};
use crate::edit::generic::{Node, S32, S64, Values};
use crate::mir::IntPredicate::{Eq, Ne, Uge};
use crate::target::op;

/// A little under 2^32 and 2^64, so that no estimate of a reciprocal is too large.
const UNDER_2_32: f64 = single(0x4f7f_fffe);
const UNDER_2_64: f64 = single(0x5f7f_fffc);

/// Which results are wanted.
#[derive(Clone, Copy)]
struct Wanted {
    quotient: bool,
    remainder: bool,
}

struct Division<'m> {
    quotient: Option<Int<'m>>,
    remainder: Option<Int<'m>>,
}

impl Legalizer<'_> {
    pub(super) fn divide(&mut self, node: &Node, signedness: Signedness) -> Option<Legalized> {
        let wanted = Wanted {
            quotient: !matches!(node.opcode, op::G_UREM | op::G_SREM),
            remainder: !matches!(node.opcode, op::G_UDIV | op::G_SDIV),
        };
        self.expand(node, |m, [x, y]| {
            let (x, y) = (Int::of(m, x), Int::of(m, y));
            let Division { quotient, remainder } = m.unflagged(|| match signedness {
                Signed => signed(x, y, wanted),
                Unsigned => unsigned(x, y, wanted),
            })?;
            Some(Values::from_iter(quotient.into_iter().chain(remainder).map(|it| it.value)))
        })
    }
}

/// Divides the magnitudes. The remainder has the sign of `x`.
fn signed<'m>(x: Int<'m>, y: Int<'m>, wanted: Wanted) -> Option<Division<'m>> {
    let top_bit = x.m.int(S32, i64::from(x.ty().bits()) - 1);
    let (x_sign, y_sign) = (x.ashr(top_bit), y.ashr(top_bit));
    let (x, y) = (x + x_sign, y + y_sign);
    let Division { quotient, remainder } = unsigned(x ^ x_sign, y ^ y_sign, wanted)?;
    let with_sign = |magnitude: Int<'m>, sign: Int<'m>| (magnitude ^ sign) - sign;
    Some(Division {
        quotient: quotient.map(|quotient| with_sign(quotient, x_sign ^ y_sign)),
        remainder: remainder.map(|remainder| with_sign(remainder, x_sign)),
    })
}

fn unsigned<'m>(x: Int<'m>, y: Int<'m>, wanted: Wanted) -> Option<Division<'m>> {
    match x.ty() {
        S32 => Some(of_dwords(x, y, wanted)),
        S64 => Some(of_longs(x, y, wanted)),
        _ => None,
    }
}

fn of_dwords<'m>(x: Int<'m>, y: Int<'m>, wanted: Wanted) -> Division<'m> {
    let estimate = y.to_float(Unsigned, S32).unary(op::G_AMDGPU_RCP_IFLAG) * UNDER_2_32;
    let inverse = estimate.to_int(Unsigned, S32);
    let inverse = inverse + inverse.mul_high(-y * inverse);

    // The quotient is now at most 2 too small.
    let quotient = x.mul_high(inverse);
    let remainder = x - quotient * y;
    let one = x.constant(1);
    let is_short = remainder.is(Uge, y);
    let quotient = wanted.quotient.then(|| is_short.select(quotient + one, quotient));
    let remainder = is_short.select(remainder - y, remainder);
    let is_short = remainder.is(Uge, y);
    Division {
        quotient: quotient.map(|quotient| is_short.select(quotient + one, quotient)),
        remainder: wanted.remainder.then(|| is_short.select(remainder - y, remainder)),
    }
}

/// 64 bits, with the dwords that they were joined from.
#[derive(Clone, Copy)]
struct Long<'m> {
    whole: Int<'m>,
    low: Int<'m>,
    high: Int<'m>,
}

impl<'m> Long<'m> {
    fn join(low: Int<'m>, high: Int<'m>) -> Self {
        Self { whole: Int::join(low, high), low, high }
    }

    fn split(whole: Int<'m>) -> Self {
        let (low, high) = whole.halves();
        Self { whole, low, high }
    }

    fn plus(self, other: Self) -> Self {
        let (low, carry) = self.low.add_carrying(other.low, None);
        Self::join(low, self.high.add_carrying(other.high, Some(carry)).0)
    }

    /// All ones if it is at least `other`, else zero.
    fn reaches(self, other: Self) -> Int<'m> {
        let [by_high, by_low] = [(self.high, other.high), (self.low, other.low)]
            .map(|(own, others)| own.is(Uge, others).unary(op::G_SEXT, S32));
        self.high.is(Eq, other.high).select(by_low, by_high)
    }
}

/// A remainder that may yet be too large. The next subtraction starts from the high dword as it was
/// before the low one borrowed, so that the two need not wait for each other.
#[derive(Clone, Copy)]
struct Remainder<'m> {
    value: Long<'m>,
    unborrowed: Int<'m>,
    borrow: Int<'m>,
}

impl<'m> Remainder<'m> {
    fn of(x: Long<'m>, product: Long<'m>) -> Self {
        let (low, borrow) = x.low.sub_borrowing(product.low, None);
        let (high, _) = x.high.sub_borrowing(product.high, Some(borrow));
        let unborrowed = x.high - product.high;
        Self { value: Long::join(low, high), unborrowed, borrow }
    }

    fn less(self, y: Long<'m>, zero: Int<'m>) -> Self {
        let (low, borrow) = self.value.low.sub_borrowing(y.low, None);
        let (unborrowed, _) = self.unborrowed.sub_borrowing(y.high, Some(self.borrow));
        let (high, _) = unborrowed.sub_borrowing(zero, Some(borrow));
        Self { value: Long::join(low, high), unborrowed, borrow }
    }
}

fn of_longs<'m>(x: Int<'m>, y: Int<'m>, wanted: Wanted) -> Division<'m> {
    let inverse = estimate_inverse(y);
    let negated = -y;
    let step = |inverse: Long<'m>| Long::split(inverse.whole.mul_high(negated * inverse.whole));
    let inverse = inverse.plus(step(inverse));
    let (last_step, zero) = (step(inverse), x.m.int(S32, 0));
    let inverse = inverse.plus(last_step);

    // The quotient is now at most 2 too small.
    let x = Long::split(x);
    let quotient = x.whole.mul_high(inverse.whole);
    let first = Remainder::of(x, Long::split(y * quotient));
    let y = Long::split(y);
    let is_short = first.value.reaches(y);
    let second = first.less(y, zero);
    let one = quotient.constant(1);
    let one_more = quotient + one;
    let is_still_short = second.value.reaches(y);
    let two_more = one_more + one;
    let third = second.less(y, zero);

    let choose = |[first, second, third]: [Int<'m>; 3]| {
        let corrected = is_still_short.is(Ne, zero).select(third, second);
        is_short.is(Ne, zero).select(corrected, first)
    };
    Division {
        quotient: wanted.quotient.then(|| choose([quotient, one_more, two_more])),
        remainder: wanted
            .remainder
            .then(|| choose([first, second, third].map(|it| it.value.whole))),
    }
}

/// About 2^64 / `y`.
fn estimate_inverse(y: Int<'_>) -> Long<'_> {
    let (low, high) = y.halves();
    let (low, high) = (low.to_float(Unsigned, S32), high.to_float(Unsigned, S32));
    let inverse = high.mul_add(op::G_FMAD, power_of_two(32), low).unary(op::G_AMDGPU_RCP_IFLAG);
    let scaled = inverse * UNDER_2_64;
    let high = (scaled * power_of_two(-32)).trunc();
    let low = high.mul_add(op::G_FMAD, -power_of_two(32), scaled);
    Long::join(low.to_int(Unsigned, S32), high.to_int(Unsigned, S32))
}
