//! The remainder of a float division.

use super::formula::{Float, Int};
use crate::edit::generic::{S16, S32, S64};
use crate::mir::FloatPredicate::Olt;
use crate::mir::InstFlags;
use crate::target::{LlcFault, op};

/// A quotient of so many bits is estimated to well within 1, so what it leaves is exact.
const BITS_PER_STEP: u32 = 48;

pub fn remainder<'m>(x: Float<'m>, y: Float<'m>) -> Option<Float<'m>> {
    // How far the exponents of two finite numbers can lie apart.
    let span: u32 = match x.ty() {
        S16 => 39,
        S32 => 276,
        S64 => 2097,
        _ => return None,
    };
    let m = x.m;
    if m.has(InstFlags::APPROX_FUNC) || m.build(|it| it.repeats(LlcFault::RoundedRemainder)) {
        return Some((-(x / y).trunc()).fma(y, x));
    }
    Some(m.unflagged(|| {
        let [wide_x, wide_y] = [x, y].map(|it| resized(it, S64.bits()).abs());
        let magnitude = long_division(wide_x, wide_y, span.div_ceil(BITS_PER_STEP));
        resized(magnitude, x.ty().bits()).binary(op::G_FCOPYSIGN, x)
    }))
}

/// Works on the mantissas, and takes the same steps for any input, so that lanes do not diverge. A
/// zero divisor or an infinite dividend makes a NaN on the way.
fn long_division<'m>(x: Float<'m>, y: Float<'m>, steps: u32) -> Float<'m> {
    let ((mut rest, x_exponent), (divisor, y_exponent)) = (frexp(x), frexp(y));
    let (inverse, mut bits_left) = (x.constant(1.0) / divisor, x_exponent - y_exponent);
    for _ in 0..steps {
        let bits = bits_left.binary(op::G_SMIN, i64::from(BITS_PER_STEP));
        let raised = rest.ldexp(bits);
        let quotient = (raised * inverse).unary(op::G_INTRINSIC_ROUNDEVEN);
        (rest, bits_left) = ((-quotient).fma(divisor, raised), bits_left - bits);
    }
    let rest = rest.is(Olt, 0.0).select(rest + divisor, rest);
    x.is(Olt, y).select(x, rest.ldexp(y_exponent))
}

fn frexp(x: Float<'_>) -> (Float<'_>, Int<'_>) {
    let (dsts, srcs) = (&[x.ty().into(), S32.into()], &[x.value.into()]);
    let parts = x.m.build(|it| it.emit_all(op::G_FFREXP, dsts, srcs, InstFlags::empty()));
    (Float::of(x.m, parts[0]), Int::of(x.m, parts[1]))
}

/// The hardware converts between a half and a double only by way of a `float`.
fn resized(x: Float<'_>, bits: u32) -> Float<'_> {
    match (x.ty(), bits) {
        (ty, _) if ty.bits() == bits => x,
        (S32, _) => x.converted(x.ty().with_scalar_bits(bits)),
        _ => resized(x.converted(S32), bits),
    }
}
