//! The steps around a Newton-Raphson division, which keep it clear of denormals and overflow.

use rustc_apfloat::Float;

use super::Mode;
use super::format::{self, bias, decode, exponent, infinity, is_nan, quiet_bit, widen};
use crate::semantics::{Rounding, Ty};

fn step(ty: Ty) -> i32 {
    if ty == Ty::F64 { 128 } else { 64 }
}

/// `V_DIV_SCALE`: the first source, which is one of the other two, scaled; and whether that changes
/// the quotient.
pub fn scale([source, denominator, numerator]: [u64; 3], ty: Ty, mode: Mode) -> (u64, bool) {
    let [value, below, above] =
        [source, denominator, numerator].map(|it| widen(decode(it, ty, mode)));
    if below.is_zero() || above.is_zero() {
        return (ty.sign_bit() | infinity(ty) | quiet_bit(ty), false);
    }
    let is_tiny = |value: rustc_apfloat::ieee::Quad| {
        value.is_finite_non_zero() && value.ilogb() < 1 - bias(ty)
    };
    let (has_tiny_inverse, has_tiny_quotient) =
        (is_tiny((widen(1.0) / below).value), is_tiny((above / below).value));
    let only = |which, power| if source == which { power } else { 0 };
    let (up, widest, least) = if ty == Ty::F64 { (step(ty), 768, 53) } else { (step(ty), 96, 23) };
    let (power, changes_quotient) = match () {
        () if exponent(numerator, ty) - exponent(denominator, ty) >= widest => {
            (only(denominator, up), true)
        }
        () if is_tiny(below) => (up, false),
        () if has_tiny_inverse && has_tiny_quotient => (only(denominator, -up), true),
        () if has_tiny_inverse => (-up, false),
        () if has_tiny_quotient => (only(numerator, up), true),
        () if exponent(numerator, ty) <= least => (up, false),
        () => (0, false),
    };
    (format::narrow(value.scalbn(power), ty, Rounding::NearestEven), changes_quotient)
}

/// The power of two by which `V_DIV_FMAS` undoes that. A large quotient was scaled down.
pub fn unscaling(quotient: f64, ty: Ty) -> i32 {
    if quotient.abs() >= 2.0 { step(ty) } else { -step(ty) }
}

/// `V_DIV_FIXUP`: the quotient with its sign, or what a special case gives in its place.
pub fn fix_up([quotient, denominator, numerator]: [u64; 3], ty: Ty, mode: Mode) -> u64 {
    if let Some(nan) = [numerator, denominator].into_iter().find(|&bits| is_nan(bits, ty)) {
        return nan | quiet_bit(ty);
    }
    let (below, above) = (decode(denominator, ty, mode), decode(numerator, ty, mode));
    let is_special = [below, above].iter().any(|value| *value == 0.0 || value.is_infinite());
    let distance = exponent(numerator, ty) - exponent(denominator, ty);
    let underflows = distance < -bias(ty) - format::mantissa_bits(ty) as i32;
    if is_special || underflows {
        return format::encode(above / below, ty, mode.rounding(ty), mode);
    }
    // The steps before give no number when the quotient overflows.
    let magnitude = (quotient & !ty.sign_bit()).min(infinity(ty));
    (denominator ^ numerator) & ty.sign_bit() | magnitude
}
