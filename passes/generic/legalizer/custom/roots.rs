//! Square roots, from the hardware's estimates.

use super::formula::{Float, power_of_two};
use crate::edit::generic::{S16, S32, S64};
use crate::mir::FloatPredicate::{Ogt, Ole, Olt};
use crate::mir::InstFlags;
use crate::target::intrinsic;

/// The classes of `G_IS_FPCLASS` that are their own roots: the zeros and positive infinity.
const OWN_ROOTS: i64 = 1 << 5 | 1 << 6 | 1 << 9;

pub fn sqrt(x: Float<'_>) -> Option<Float<'_>> {
    Some(match x.ty() {
        S16 => estimate(x.converted(S32)).converted(S16),
        S32 if x.m.has(InstFlags::APPROX_FUNC) => estimate(x),
        S32 => of_single(x),
        S64 => of_double(x),
        _ => return None,
    })
}

/// `llvm.amdgcn.rsq.clamp`, which gives the largest finite number for an infinity.
pub fn clamped_rsq(x: Float<'_>) -> Option<Float<'_>> {
    let largest = match x.ty() {
        S32 => f32::MAX.into(),
        S64 => f64::MAX,
        _ => return None,
    };
    Some(rsq(x).min(x.constant(largest)).max(x.constant(-largest)))
}

/// Within 1 ulp.
fn estimate(x: Float<'_>) -> Float<'_> {
    x.call(intrinsic::AMDGCN_SQRT, &[])
}

fn rsq(x: Float<'_>) -> Float<'_> {
    x.call(intrinsic::AMDGCN_RSQ, &[])
}

fn of_single(x: Float<'_>) -> Float<'_> {
    let is_small = x.constant(power_of_two(-96)).is(Ogt, x);
    let scaled = is_small.select(x * power_of_two(32), x);
    let root = if x.may_be_denormal() { best_neighbour(scaled) } else { refined_single(scaled) };
    let root = is_small.select(root * power_of_two(-16), root);
    scaled.is_in_class(OWN_ROOTS).select(scaled, root)
}

/// Picks among the estimate and the floats on either side of it.
fn best_neighbour(x: Float<'_>) -> Float<'_> {
    let root = estimate(x);
    let [(below, below_error), (above, above_error)] = [-1, 1].map(|step: i64| {
        let neighbour = (root.as_int() + step).as_float();
        (neighbour, (-neighbour).fma(root, x))
    });
    let zero = x.constant(0.0);
    let root = below_error.is(Ole, zero).select(below, root);
    above_error.is(Ogt, zero).select(above, root)
}

/// Goldschmidt's iteration, which refines the root and half its inverse together.
fn refined_single(x: Float<'_>) -> Float<'_> {
    let inverse = x.m.unflagged(|| rsq(x));
    let (root, half) = (x * inverse, x.constant(0.5));
    let half_inverse = inverse * half;
    let error = (-half_inverse).fma(root, half);
    let (half_inverse, root) = (half_inverse.fma(error, half_inverse), root.fma(error, root));
    corrected(root, x, half_inverse)
}

/// The same, with a second correction.
fn refined_double(x: Float<'_>) -> Float<'_> {
    let (inverse, half) = (rsq(x), x.constant(0.5));
    let (half_inverse, root) = (inverse * half, x * inverse);
    let error = (-half_inverse).fma(root, half);
    let (root, half_inverse) = (root.fma(error, root), half_inverse.fma(error, half_inverse));
    corrected(corrected(root, x, half_inverse), x, half_inverse)
}

/// A step of Newton's method.
fn corrected<'m>(root: Float<'m>, x: Float<'m>, half_inverse: Float<'m>) -> Float<'m> {
    (-root).fma(root, x).fma(half_inverse, root)
}

fn of_double(x: Float<'_>) -> Float<'_> {
    let m = x.m;
    let (limit, zero) = (x.constant(power_of_two(-767)), m.int(S32, 0));
    let is_small = m.unflagged(|| x.is(Olt, limit));
    let scaled = x.ldexp(is_small.select(m.int(S32, 256), zero));
    let root = m.unflagged(|| refined_double(scaled));
    let root = root.ldexp(is_small.select(m.int(S32, -128), zero));
    scaled.is_in_class(OWN_ROOTS).select(scaled, root)
}
