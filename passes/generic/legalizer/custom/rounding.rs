//! Rounds a `double` to a whole number on gfx6, which has no instructions for that.

use super::formula::{Float, Int, power_of_two};
use crate::edit::generic::{S64, Value};
use crate::mir::FloatPredicate::{Ogt, Olt, One, Ord};
use crate::mir::IntPredicate::{Sgt, Slt};
use crate::mir::{Function, InstFlags};
use crate::target::{LlcFault, intrinsic, op};

const FRACTION_BITS: i64 = 52;
const EXPONENT_BITS: i64 = 11;
const EXPONENT_BIAS: i64 = 1023;
/// From here up, every `double` is whole.
const ALL_WHOLE: f64 = power_of_two(FRACTION_BITS as i32);

/// Clears the bits after the point.
pub fn trunc(x: Float<'_>) -> Option<Float<'_>> {
    let bits = double(x)?.as_int();
    let (_, high) = bits.halves();
    let field = [high.constant(FRACTION_BITS - 32), high.constant(EXPONENT_BITS)];
    let exponent = high.call(intrinsic::AMDGCN_UBFE, &field) - EXPONENT_BIAS;
    let sign = high & (1 << 31);
    let (fraction, zero) = (bits.constant((1 << FRACTION_BITS) - 1), high.constant(0));
    let signed_zero = Int::join(zero, sign);
    let cleared = bits & !fraction.ashr(exponent);
    let last_with_fraction = high.constant(FRACTION_BITS - 1);
    let (is_under_one, is_whole) = (exponent.is(Slt, zero), exponent.is(Sgt, last_with_fraction));
    Some(is_whole.select(bits, is_under_one.select(signed_zero, cleared)).as_float())
}

/// Adding 2^52 leaves no room for a fraction.
pub fn round_even(x: Float<'_>) -> Option<Float<'_>> {
    let keeps_sign = must_keep_sign_of_zero(double(x)?);
    Some(x.m.unflagged(|| {
        let large = x.constant(ALL_WHOLE).binary(op::G_FCOPYSIGN, x);
        let mut rounded = x + large - large;
        if keeps_sign {
            rounded = rounded.binary(op::G_FCOPYSIGN, x);
        }
        let last_with_fraction = x.constant(ALL_WHOLE.next_down());
        x.abs().is(Ogt, last_with_fraction).select(x, rounded)
    }))
}

pub fn ceil(x: Float<'_>) -> Option<Float<'_>> {
    // Adding -0.0 changes nothing, but adding 0.0 turns -0.0 into 0.0.
    let nothing = if must_keep_sign_of_zero(double(x)?) { -0.0 } else { 0.0 };
    Some(x.m.unflagged(|| {
        let (whole, zero, one) = (x.trunc(), x.constant(nothing), x.constant(1.0));
        whole + (x.is(Ogt, zero) & x.is(One, whole)).select(one, zero)
    }))
}

pub fn floor(x: Float<'_>) -> Option<Float<'_>> {
    if double(x)?.m.build(|it| it.repeats(LlcFault::FloorByFraction)) {
        return Some(floor_by_fraction(x));
    }
    Some(x.m.unflagged(|| {
        let whole = x.trunc();
        whole + x.is(Olt, whole).select(x.constant(-1.0), x.constant(-0.0))
    }))
}

/// llc's `x - fract(x)`. Its test for a NaN is the wrong way round, and a fraction that is kept
/// under 1 is too small for a tiny negative `x`.
fn floor_by_fraction(x: Float<'_>) -> Float<'_> {
    let mut fraction = x.call(intrinsic::AMDGCN_FRACT, &[]).min(x.constant(1f64.next_down()));
    if !x.m.has(InstFlags::NO_NANS) {
        let source = Float::of(x.m, x.m.build(|it| without_modifiers(it.func, x.value)));
        fraction = source.is(Ord, source).select(source, fraction);
    }
    x + -fraction
}

fn double(x: Float<'_>) -> Option<Float<'_>> {
    (x.ty() == S64).then_some(x)
}

fn must_keep_sign_of_zero(x: Float<'_>) -> bool {
    !x.m.has(InstFlags::NO_SIGNED_ZEROS)
        && !x.m.build(|it| it.repeats(LlcFault::RoundingLosesSignOfZero))
}

/// What `value` is the negation or the magnitude of.
fn without_modifiers(func: &Function, value: Value) -> Value {
    [op::G_FNEG, op::G_FABS].into_iter().fold(value, |value, modifier| {
        let modified = func.opcode_def(modifier, func.ignoring_copies(value));
        modified.and_then(|node| node.source()).unwrap_or(value)
    })
}
