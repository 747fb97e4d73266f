//! Converts between floats and 64-bit integers, a dword at a time.

use super::super::{Legalized, Legalizer};
use super::formula::Signedness::{self, Signed, Unsigned};
use super::formula::{Float, Int, power_of_two};
use crate::edit::generic::{Node, S32, S64};
use crate::target::{intrinsic, op};

impl Legalizer<'_> {
    pub(super) fn long_to_float(
        &mut self,
        node: &Node,
        signedness: Signedness,
    ) -> Option<Legalized> {
        let ty = node.result()?.ty;
        self.expand(node, |m, [x]| {
            let convert = match (x.ty, ty) {
                (S64, S64) => to_double,
                (S64, S32) => to_single,
                _ => return None,
            };
            Some([m.unflagged(|| convert(Int::of(m, x), signedness)).value])
        })
    }

    pub(super) fn float_to_long(
        &mut self,
        node: &Node,
        signedness: Signedness,
    ) -> Option<Legalized> {
        self.expand(node, |m, [x]| {
            matches!(x.ty, S32 | S64).then(|| [to_long(Float::of(m, x), signedness).value])
        })
    }
}

/// Each dword converts exactly, so only the sum rounds.
fn to_double(x: Int<'_>, signedness: Signedness) -> Float<'_> {
    let ((low, high), dword) = (x.halves(), x.m.int(S32, 32));
    let (high, low) = (high.to_float(signedness, S64), low.to_float(Unsigned, S64));
    high.ldexp(dword) + low
}

/// Converts the 32 leading bits, with the last of them set if any later one is.
fn to_single(x: Int<'_>, signedness: Signedness) -> Float<'_> {
    let (low, high) = x.halves();
    let (dword, one) = (low.constant(32), low.constant(1));
    let spare = match signedness {
        Unsigned => high.unary(op::G_CTLZ, S32),
        Signed => {
            // One sign bit must stay, so the low dword moves up whole only if it starts with one.
            let top_bit = low.constant(31);
            let most = dword + (low ^ high).ashr(top_bit);
            (high.call(intrinsic::AMDGCN_SFFBH, &[]) - one).umin(most)
        }
    };
    let (rest, leading) = x.shift_left(spare).halves();
    (leading | one.umin(rest)).to_float(signedness, S32).ldexp(dword - spare)
}

fn to_long(x: Float<'_>, signedness: Signedness) -> Int<'_> {
    let whole = x.trunc();
    if signedness == Unsigned || x.ty() == S64 {
        let (low, high) = dwords_of(whole, signedness);
        return Int::join(low, high);
    }
    // The low dword of a negative number has more digits than a `float` holds.
    let sign = x.as_int().ashr(x.m.int(S32, 31));
    let (low, high) = dwords_of(whole.abs(), Unsigned);
    let sign = Int::join(sign, sign);
    (Int::join(low, high) ^ sign) - sign
}

/// The low and the high dword of a whole number.
fn dwords_of(whole: Float<'_>, signedness: Signedness) -> (Int<'_>, Int<'_>) {
    let (down, back) = (whole.constant(power_of_two(-32)), whole.constant(-power_of_two(32)));
    let high = (whole * down).unary(op::G_FFLOOR);
    let low = high.fma(back, whole);
    let high = high.to_int(signedness, S32);
    (low.to_int(Unsigned, S32), high)
}
