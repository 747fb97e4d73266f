//! Floats, with the rounding, the denormals and the NaNs that MODE asks for.

use std::cmp::Ordering;
use std::f64::consts::TAU;

use rustc_apfloat::ieee::Quad;
use rustc_apfloat::{Float, Round, Status, StatusAnd};

use super::format::{self, decode, encode, flushed, is_nan, is_signaling, quiet_bit, widen};
use super::integer::number;
use super::{Mode, division};
use crate::semantics::{Op, Relation, Rounding, Ty};

/// `Add`, `Sub`, `Mul` or `Fma` of singles, in a mode that [is the host's](Mode::is_hosts).
#[inline(always)]
pub fn single(op: Op, [a, b, c]: [u32; 3]) -> u32 {
    let (x, y, z) = (f32::from_bits(a), f32::from_bits(b), f32::from_bits(c));
    let result = match op {
        Op::Add => x + y,
        Op::Sub => x - y,
        Op::Mul => x * y,
        _ => x.mul_add(y, z),
    };
    let last = if matches!(op, Op::Fma) && z.is_nan() { c } else { 0xff80_0000 };
    let second = if y.is_nan() { b } else { last };
    let nan = if x.is_nan() { a } else { second };
    if result.is_nan() { nan | 1 << 22 } else { result.to_bits() }
}

pub fn evaluate(op: Op, ty: Ty, arguments: [u64; 3], mode: Mode) -> u64 {
    let to = op.result(ty);
    if !ty.is_float() {
        let exact = Quad::from_i128(number(arguments[0], ty)).value;
        return saturated(
            format::narrow(exact, to, mode.rounding(to)),
            to,
            exact.is_negative(),
            mode,
        );
    }
    let keeps_denormals = !mode.flushes_inputs(ty) || matches!(op, Op::Class | Op::DivFmas);
    let bits = arguments.map(|bits| bits & ty.mask());
    let bits = if keeps_denormals { bits } else { bits.map(|bits| flushed(bits, ty)) };
    let values @ [a, b, _] = bits.map(|bits| decode(bits, ty, mode));
    let result = match op {
        Op::Compare(relation) => return relation.contains(outcome(a, b)).into(),
        Op::Class => return arguments[1] >> class(bits[0], ty) & 1,
        Op::Convert(_) if !to.is_float() => {
            let (least, most) = to.range();
            return (a as i128).clamp(least, most) as u64 & to.mask();
        }
        Op::FrexpExponent => return frexp(a).1 as u32 as u64,
        Op::DivIsScaled => return division::scale(bits, ty, mode).1.into(),
        Op::DivScale => return division::scale(bits, ty, mode).0,
        Op::Flush => return flushed(bits[0], ty),
        Op::Omod(_) if mode.is_ieee() || !mode.flushes_outputs(ty) => return bits[0],
        Op::Clamp if a.is_nan() && mode.clamps_nans() => 0,
        Op::DivFixup => division::fix_up(bits, ty, mode),
        Op::Min | Op::Max | Op::Minimum | Op::Maximum | Op::MinimumNumber | Op::MaximumNumber => {
            extreme(op, ty, [bits[0], bits[1]], outcome(a, b), mode)
        }
        _ => {
            let floats = if op == Op::Ldexp { 1 } else { op.arity() };
            match bits[..floats].iter().zip(values).find(|(_, value)| value.is_nan()) {
                Some((&nan, _)) if ty.bits > 8 && to.bits > 8 => quieted(nan, ty, to),
                _ => {
                    let result = arithmetic(op, ty, values, arguments[1] as i32, mode);
                    let has_pole =
                        matches!(op, Op::Div | Op::Rsq | Op::Log2) && values[floats - 1] == 0.0;
                    let is_exact =
                        has_pole || values[..floats].iter().any(|value| !value.is_finite());
                    if is_exact { result } else { saturated(result, to, a < 0.0, mode) }
                }
            }
        }
    };
    if mode.flushes_outputs(to) { flushed(result, to) } else { result }
}

/// An 8-bit float that has overflowed may be a NaN, which has lost the sign.
fn saturated(bits: u64, ty: Ty, was_negative: bool, mode: Mode) -> u64 {
    match mode.saturates(ty).then(|| decode(bits, ty, mode)) {
        Some(value) if value.is_infinite() => bits - 1,
        Some(value) if value.is_nan() && ty.bits == 8 => {
            format::largest(ty, mode) | u64::from(was_negative) << 7
        }
        _ => bits,
    }
}

fn arithmetic(op: Op, ty: Ty, [a, b, c]: [f64; 3], count: i32, mode: Mode) -> u64 {
    let to = op.result(ty);
    let rounding = if let Op::Narrow(_, rounding) = op { rounding } else { mode.rounding(to) };
    // A double has more than twice the digits of the narrower types, so one rounding to nearest
    // after another does no harm to these.
    let is_nearest = rounding == Rounding::NearestEven;
    let value = match op {
        Op::Add if is_nearest => a + b,
        Op::Sub if is_nearest => a - b,
        Op::Mul if is_nearest => a * b,
        Op::Div if is_nearest => a / b,
        Op::Fma if is_nearest && ty == Ty::F64 => a.mul_add(b, c),
        Op::Fma if is_nearest && ty == Ty::F32 => (a as f32).mul_add(b as f32, c as f32).into(),
        Op::Add | Op::Sub | Op::Mul | Op::Div | Op::Fma | Op::DivFmas | Op::Ldexp | Op::Omod(_) => {
            let [x, y, z] = [a, b, c].map(widen);
            let exact = to_odd(rounding, |round| match op {
                Op::Add => x.add_r(y, round),
                Op::Sub => x.sub_r(y, round),
                Op::Mul => x.mul_r(y, round),
                Op::Div => x.div_r(y, round),
                Op::Fma | Op::DivFmas => x.mul_add_r(y, z, round),
                _ => Status::OK.and(x),
            });
            let scale = match op {
                Op::Ldexp => count.clamp(-4096, 4096),
                Op::Omod(power) => power.into(),
                Op::DivFmas => division::unscaling(c, ty),
                _ => 0,
            };
            if !exact.is_nan() {
                return format::narrow(exact.scalbn(scale), ty, rounding);
            }
            f64::NAN
        }
        Op::Rem => a % b,
        Op::Sqrt => a.sqrt(),
        Op::Rsq => a.sqrt().recip(),
        Op::Exp2 => a.exp2(),
        Op::Log2 => a.log2(),
        Op::Sin => sine(a),
        Op::Cos => sine(0.25 - (a - a.round()).abs()),
        Op::RoundToIntegral(Rounding::NearestEven) => a.round_ties_even(),
        Op::RoundToIntegral(Rounding::Up) => a.ceil(),
        Op::RoundToIntegral(Rounding::Down) => a.floor(),
        Op::RoundToIntegral(Rounding::TowardZero) => a.trunc(),
        Op::Fract if a.is_finite() => {
            let below_one = encode(1.0, ty, rounding, mode) - 1;
            return encode(a - a.floor(), ty, rounding, mode).min(below_one);
        }
        Op::Fract => f64::NAN,
        Op::FrexpMantissa => frexp(a).0,
        Op::Clamp if a <= 0.0 => 0.0,
        Op::Clamp => a.min(1.0),
        Op::Convert(_) | Op::Narrow(..) | Op::Canonicalize => a,
        _ => unreachable!("{op:?} is for integers"),
    };
    encode(value, to, rounding, mode)
}

/// A result with its last bit set if it is inexact, which can then be rounded again without harm.
fn to_odd(rounding: Rounding, compute: impl Fn(Round) -> StatusAnd<Quad>) -> Quad {
    let StatusAnd { status, value } = compute(Round::TowardZero);
    if value.is_zero() {
        // The sign of a sum that cancels depends on the rounding.
        return compute(format::round(rounding)).value;
    }
    Quad::from_bits(value.to_bits() | u128::from(status.contains(Status::INEXACT)))
}

/// Exact at the multiples of a quarter turn.
fn sine(turns: f64) -> f64 {
    let near = if turns == 0.0 { turns } else { turns - turns.round() };
    let mirrored = if near.abs() > 0.25 { 0.5_f64.copysign(near) - near } else { near };
    (mirrored * TAU).sin()
}

fn frexp(value: f64) -> (f64, i32) {
    if value == 0.0 || !value.is_finite() {
        return (value, 0);
    }
    let mut exponent = 0;
    let mantissa = widen(value).frexp(&mut exponent);
    (f64::from_bits(format::narrow(mantissa, Ty::F64, Rounding::NearestEven)), exponent)
}

fn outcome(a: f64, b: f64) -> Relation {
    match a.partial_cmp(&b) {
        Some(Ordering::Less) => Relation::LT,
        Some(Ordering::Equal) => Relation::EQ,
        Some(Ordering::Greater) => Relation::GT,
        None => Relation::UNORDERED,
    }
}

/// The number of its bit in the mask of `V_CMP_CLASS`.
fn class(bits: u64, ty: Ty) -> u32 {
    let magnitude = bits & !ty.sign_bit();
    let from_zero = match magnitude {
        _ if is_nan(bits, ty) => return (!is_signaling(bits, ty)).into(),
        0 => 0,
        _ if format::exponent(bits, ty) == 0 => 1,
        _ => 2 + u32::from(magnitude == format::infinity(ty)),
    };
    if bits == magnitude { 6 + from_zero } else { 5 - from_zero }
}

/// A NaN as a quiet one of type `to`, with its sign and the top of its payload.
fn quieted(nan: u64, ty: Ty, to: Ty) -> u64 {
    let payload = nan << (64 - format::mantissa_bits(ty)) >> (64 - format::mantissa_bits(to));
    let sign = if nan & ty.sign_bit() == 0 { 0 } else { to.sign_bit() };
    sign | format::infinity(to) | quiet_bit(to) | payload
}

fn extreme(op: Op, ty: Ty, [a, b]: [u64; 2], outcome: Relation, mode: Mode) -> u64 {
    let wins = |bits| match op {
        Op::Minimum | Op::Maximum => is_nan(bits, ty),
        Op::Min | Op::Max => mode.is_ieee() && is_signaling(bits, ty),
        _ => false,
    };
    if let Some(nan) = [a, b].into_iter().find(|&bits| wins(bits)) {
        return nan | quiet_bit(ty);
    }
    let is_first_less = outcome == Relation::LT || outcome == Relation::EQ && a > b;
    match (is_nan(a, ty), is_nan(b, ty)) {
        (true, true) => a | quiet_bit(ty),
        (true, false) => b,
        (false, true) => a,
        _ if is_first_less == matches!(op, Op::Min | Op::Minimum | Op::MinimumNumber) => a,
        _ => b,
    }
}
