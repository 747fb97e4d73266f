//! Powers, from the hardware's of 2, which flushes a denormal result to zero.

use std::f64::consts::LOG2_E;

use super::formula::Signedness::Signed;
use super::formula::{Float, power_of_two, single};
use super::log::split;
use crate::edit::generic::{S16, S32};
use crate::mir::FloatPredicate::{Ogt, Olt};
use crate::mir::InstFlags;
use crate::target::{feature, intrinsic, op};

pub struct Base {
    log2: f64,
    /// The same as a sum of two floats, good to 49 bits.
    fused_parts: [f64; 2],
    /// The same to 36 bits, where the first has no more than 12.
    short_parts: [f64; 2],
    /// The exponents beyond which the power is zero, and infinite.
    underflow: f64,
    overflow: f64,
    approximate: for<'m> fn(Float<'m>) -> Float<'m>,
}

pub const NATURAL: Base = Base {
    log2: LOG2_E,
    fused_parts: [single(0x3fb8_aa3b), single(0x32a5_705f)],
    short_parts: [single(0x3fb8_a000), single(0x39a3_b295)],
    underflow: -single(0x42ce_8ed0),
    overflow: single(0x42b1_7218),
    approximate: approximate_exp,
};

pub const DECIMAL: Base = Base {
    log2: single(0x4054_9a78),
    fused_parts: [single(0x4054_9a78), single(0x3397_9a37)],
    short_parts: [single(0x4054_9000), single(0x3a27_84bc)],
    underflow: -single(0x4233_69f4),
    overflow: single(0x421a_209b),
    approximate: approximate_exp10,
};

pub fn exp2(x: Float<'_>) -> Option<Float<'_>> {
    Some(match x.ty() {
        S16 => flushing_exp2(x.converted(S32)).converted(S16),
        S32 if x.may_be_denormal() => {
            let is_small = x.is(Olt, f64::from(f32::MIN_EXP - 1));
            let raised = flushing_exp2(x + is_small.select(x.constant(64.0), x.constant(0.0)));
            raised * is_small.select(x.constant(power_of_two(-64)), x.constant(1.0))
        }
        S32 => flushing_exp2(x),
        _ => return None,
    })
}

pub fn exp<'m>(x: Float<'m>, base: &Base) -> Option<Float<'m>> {
    Some(match x.ty() {
        S16 | S32 if x.m.has(InstFlags::APPROX_FUNC) => (base.approximate)(x),
        S16 => flushing_exp2(x.converted(S32) * base.log2).converted(S16),
        S32 => accurate(x, base),
        _ => return None,
    })
}

/// The legacy product of zero and anything is zero, so that `pow(1, y)` and `pow(x, 0)` are 1.
pub fn pow<'m>(x: Float<'m>, y: Float<'m>) -> Option<Float<'m>> {
    let times = |log: Float<'m>, y| log.call(intrinsic::AMDGCN_FMUL_LEGACY, &[y]);
    let exponent = match x.ty() {
        S32 => times(x.unary(op::G_FLOG2), y),
        S16 => {
            let wide = times(x.unary(op::G_FLOG2).converted(S32), y.converted(S32));
            x.m.unflagged(|| wide.converted(S16))
        }
        _ => return None,
    };
    Some(exponent.unary(op::G_FEXP2))
}

fn flushing_exp2(x: Float<'_>) -> Float<'_> {
    if x.ty() == S32 { x.call(intrinsic::AMDGCN_EXP2, &[]) } else { x.unary(op::G_FEXP2) }
}

/// Where the result is a denormal, it is e^(x + 64) / e^64.
fn approximate_exp(x: Float<'_>) -> Float<'_> {
    if x.ty() != S32 || !x.may_be_denormal() {
        return flushing_exp2(x * LOG2_E);
    }
    let is_small = x.is(Olt, -single(0x42ae_ac50));
    let power = flushing_exp2(is_small.select(x + 64.0, x) * LOG2_E);
    is_small.select(power * single(0x114b_4ea4), power)
}

/// Where the result is a denormal, it is 10^(x + 32) / 10^32.
fn approximate_exp10(x: Float<'_>) -> Float<'_> {
    fn in_two_parts(x: Float<'_>) -> Float<'_> {
        let [high, low] = DECIMAL.short_parts.map(|part| x.constant(part));
        let of_low = flushing_exp2(x * low);
        flushing_exp2(x * high) * of_low
    }
    if x.ty() != S32 || !x.may_be_denormal() {
        return in_two_parts(x);
    }
    let is_small = x.m.unflagged(|| x.is(Olt, -single(0x4217_b818)));
    let select = |then, otherwise| x.m.unflagged(|| is_small.select(then, otherwise));
    let power = in_two_parts(select(x + 32.0, x));
    select(power * single(0x0a4f_b11f), power)
}

/// The hardware gets only the fraction of the exponent; its whole part scales the result.
fn accurate<'m>(x: Float<'m>, base: &Base) -> Float<'m> {
    let (m, (high, low)) = (x.m, times_log2(x, base));
    let whole = high.unary(op::G_INTRINSIC_ROUNDEVEN);
    let fraction = m.without(InstFlags::CONTRACT, || high - whole) + low;
    let whole = whole.to_int(Signed, S32);
    let power = flushing_exp2(fraction).ldexp(whole);

    let (least, zero) = (x.constant(base.underflow), x.constant(0.0));
    let mut power = m.unflagged(|| x.is(Olt, least).select(zero, power));
    if !m.has(InstFlags::NO_INFS) {
        power = m.unflagged(|| x.is(Ogt, base.overflow)).select(x.constant(f64::INFINITY), power);
    }
    power.copy()
}

/// The product, as a sum of two floats.
fn times_log2<'m>(x: Float<'m>, base: &Base) -> (Float<'m>, Float<'m>) {
    if x.m.cx.target.has(feature::FAST_FMAF) {
        let [high, low] = base.fused_parts;
        let high = x.constant(high);
        let product = x * high;
        return (product, x.fma(low, x.fma(high, -product)));
    }
    let ([high, low], (x_high, x_low)) = (base.short_parts, split(x));
    let high = x.constant(high);
    let product = x_high * high;
    let low = x.constant(low);
    let terms = [(x_low, high), (x_high, low)];
    (product, terms.into_iter().fold(x_low * low, |sum, (one, other)| one * other + sum))
}
