//! Logarithms, from the hardware's of base 2, which takes a denormal for zero.

use std::f64::consts::{LN_2, LN_10};

use super::formula::{Float, Int, power_of_two, single};
use crate::edit::generic::{S16, S32};
use crate::mir::FloatPredicate::Olt;
use crate::mir::InstFlags;
use crate::target::{LlcFault, feature, intrinsic, op};

/// A denormal is first multiplied by 2 to this power.
const SCALE: i32 = 32;

pub struct Base {
    log_of_2: f64,
    /// The same as a sum of two floats, good to 49 bits.
    fused_parts: [f64; 2],
    /// The same to 36 bits, where the first has no more than 12.
    short_parts: [f64; 2],
    log_of_scale: f64,
}

pub const NATURAL: Base = Base {
    log_of_2: LN_2,
    fused_parts: [single(0x3f31_7217), single(0x3377_d1cf)],
    short_parts: [single(0x3f31_7000), single(0x3805_fdf4)],
    log_of_scale: single(0x41b1_7218),
};

pub const DECIMAL: Base = Base {
    log_of_2: LN_2 / LN_10,
    fused_parts: [single(0x3e9a_209a), single(0x3284_fbcf)],
    short_parts: [single(0x3e9a_2000), single(0x369a_84fb)],
    log_of_scale: single(0x411a_209b),
};

pub fn log2(x: Float<'_>) -> Option<Float<'_>> {
    Some(match x.ty() {
        S16 => hardware_log2(x.converted(S32)).converted(S16),
        S32 => match scale_denormal(x) {
            Some((scaled, is_scaled)) => {
                hardware_log2(scaled) - is_scaled.select(x.constant(SCALE.into()), x.constant(0.0))
            }
            None => hardware_log2(x),
        },
        _ => return None,
    })
}

pub fn log<'m>(x: Float<'m>, base: &Base) -> Option<Float<'m>> {
    let m = x.m;
    Some(match x.ty() {
        S16 if m.cx.target.has(feature::_16_BIT_INSTS) => x.unary(op::G_FLOG2) * base.log_of_2,
        S16 => {
            let wide = approximate(m.unflagged(|| x.converted(S32)), base);
            m.unflagged(|| wide.converted(S16))
        }
        S32 if m.has(InstFlags::APPROX_FUNC) => approximate(x, base),
        S32 => accurate(x, base),
        _ => return None,
    })
}

fn hardware_log2(x: Float<'_>) -> Float<'_> {
    x.call(intrinsic::AMDGCN_LOG, &[])
}

/// `x`, scaled up if it is a denormal, and whether it was. None if it never is.
fn scale_denormal(x: Float<'_>) -> Option<(Float<'_>, Int<'_>)> {
    x.may_be_denormal().then(|| {
        let is_small = x.m.unflagged(|| x.is(Olt, f64::from(f32::MIN_POSITIVE)));
        (x * is_small.select(x.constant(power_of_two(SCALE)), x.constant(1.0)), is_small)
    })
}

fn approximate<'m>(x: Float<'m>, base: &Base) -> Float<'m> {
    let Some((scaled, is_scaled)) = scale_denormal(x) else {
        return hardware_log2(x) * base.log_of_2;
    };
    let is_unscaled = x.m.build(|it| it.repeats(LlcFault::LogOfUnscaledDenormal));
    let log2 = hardware_log2(if is_unscaled { x } else { scaled });
    let offset = is_scaled.select(x.constant(f64::from(-SCALE) * base.log_of_2), x.constant(0.0));
    if x.m.cx.target.has(feature::FAST_FMAF) {
        log2.fma(base.log_of_2, offset)
    } else {
        log2 * base.log_of_2 + offset
    }
}

fn accurate<'m>(x: Float<'m>, base: &Base) -> Float<'m> {
    let (m, scaled) = (x.m, scale_denormal(x));
    let log2 = hardware_log2(scaled.map_or(x, |(scaled, _)| scaled));
    let mut log = times_log_of_2(log2, base);
    let has_no_nans = m.has(InstFlags::NO_NANS) || m.cx.ir.attributes.is_true("no-nans-fp-math");
    if !(has_no_nans && m.has(InstFlags::NO_INFS)) {
        let infinity = x.constant(f64::INFINITY);
        log = m.unflagged(|| log2.abs()).is(Olt, infinity).select(log, log2);
    }
    let Some((_, is_scaled)) = scaled else { return log.copy() };
    let zero = x.constant(0.0);
    log - is_scaled.select(x.constant(base.log_of_scale), zero)
}

/// A product that is rounded only once. Fusing its steps would undo their corrections.
fn times_log_of_2<'m>(y: Float<'m>, base: &Base) -> Float<'m> {
    if y.m.cx.target.has(feature::FAST_FMAF) {
        let [high, low] = base.fused_parts.map(|part| y.constant(part));
        return y.m.without(InstFlags::CONTRACT, || {
            let product = y * high;
            product + y.fma(low, y.fma(high, -product))
        });
    }
    let [high, low] = base.short_parts.map(|part| y.constant(part));
    let (y_high, y_low) = split(y);
    y.m.without(InstFlags::CONTRACT, || {
        let terms = [(y_high, low), (y_low, high), (y_high, high)];
        terms.into_iter().fold(y_low * low, |sum, (one, other)| one * other + sum)
    })
}

/// The first 12 bits of a `float`, and the rest. The product of two such parts is exact.
pub fn split(x: Float<'_>) -> (Float<'_>, Float<'_>) {
    let high = (x.as_int() & 0xffff_f000).as_float();
    (high, x - high)
}
