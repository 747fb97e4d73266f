//! The encodings of floats. Every one of their values is a double.

use rustc_apfloat::ieee::{BFloat, Double, Half, Quad, Single};
use rustc_apfloat::{Float, FloatConvert, Round};

use super::Mode;
use crate::semantics::{Kind, Rounding, Ty};

pub fn mantissa_bits(ty: Ty) -> u32 {
    match (ty.kind, ty.bits) {
        (Kind::Fp8, _) => 3,
        (Kind::Bf8, _) => 2,
        (Kind::BFloat, _) => 7,
        (_, 16) => 10,
        (_, 32) => 23,
        _ => 52,
    }
}

pub fn infinity(ty: Ty) -> u64 {
    (ty.sign_bit() - 1) >> mantissa_bits(ty) << mantissa_bits(ty)
}

pub fn quiet_bit(ty: Ty) -> u64 {
    1 << (mantissa_bits(ty) - 1)
}

/// The field, with its bias.
pub fn exponent(bits: u64, ty: Ty) -> i32 {
    ((bits & infinity(ty)) >> mantissa_bits(ty)) as i32
}

pub fn bias(ty: Ty) -> i32 {
    exponent(u64::MAX, ty) / 2
}

pub fn is_nan(bits: u64, ty: Ty) -> bool {
    bits & (ty.sign_bit() - 1) > infinity(ty)
}

pub fn is_signaling(bits: u64, ty: Ty) -> bool {
    is_nan(bits, ty) && bits & quiet_bit(ty) == 0
}

pub fn flushed(bits: u64, ty: Ty) -> u64 {
    if exponent(bits, ty) == 0 { bits & ty.sign_bit() } else { bits }
}

pub fn decode(bits: u64, ty: Ty, mode: Mode) -> f64 {
    match ty {
        Ty::F64 => return f64::from_bits(bits),
        Ty::F32 => return f32::from_bits(bits as u32).into(),
        _ => {}
    }
    let (magnitude, field) = (bits & (ty.sign_bit() - 1), exponent(bits, ty));
    let is_fnuz = ty.bits == 8 && mode.has_fnuz;
    let value = match ty.kind {
        _ if is_fnuz && bits & ty.mask() == ty.sign_bit() => f64::NAN,
        Kind::Fp8 if !is_fnuz && magnitude == 0x7f => f64::NAN,
        kind if !is_fnuz && kind != Kind::Fp8 && magnitude >= infinity(ty) => {
            if magnitude == infinity(ty) { f64::INFINITY } else { f64::NAN }
        }
        _ => {
            let significand =
                magnitude & !infinity(ty) | u64::from(field != 0) << mantissa_bits(ty);
            let scale = field.max(1) - bias(ty) - i32::from(is_fnuz) - mantissa_bits(ty) as i32;
            significand as f64 * 2_f64.powi(scale)
        }
    };
    if bits & ty.sign_bit() == 0 { value } else { -value }
}

/// A NaN becomes the one that an invalid operation gives.
pub fn encode(value: f64, ty: Ty, rounding: Rounding, mode: Mode) -> u64 {
    match ty {
        _ if ty.bits == 8 => encode_byte(value, ty, mode),
        _ if value.is_nan() => ty.sign_bit() | infinity(ty) | quiet_bit(ty),
        Ty::F64 => value.to_bits(),
        Ty::F32 if rounding == Rounding::NearestEven => (value as f32).to_bits().into(),
        _ => narrow(widen(value), ty, rounding),
    }
}

/// The encoding of the largest finite value.
pub fn largest(ty: Ty, mode: Mode) -> u64 {
    match ty.kind {
        Kind::Fp8 | Kind::Bf8 if mode.has_fnuz => 0x7f,
        Kind::Fp8 => 0x7e,
        _ => infinity(ty) - 1,
    }
}

/// To the nearest. What is too large becomes an infinity if the format has one, or else a NaN.
fn encode_byte(value: f64, ty: Ty, mode: Mode) -> u64 {
    let finite = largest(ty, mode) + 1;
    let of = |code: u64| match decode(code.min(finite - 1), ty, mode) {
        last if code == finite => 2.0 * last - decode(finite - 2, ty, mode),
        value => value,
    };
    let is_past = |code| {
        let middle = (of(code) + of(code + 1)) / 2.0;
        value.abs() > middle || value.abs() == middle && code % 2 == 1
    };
    match (0..finite).take_while(|&code| is_past(code)).count() as u64 {
        _ if value.is_nan() => {
            if mode.has_fnuz {
                0x80
            } else {
                0xff
            }
        }
        0 if mode.has_fnuz => 0,
        code => code | u64::from(value.is_sign_negative()) << 7,
    }
}

pub fn widen(value: f64) -> Quad {
    Double::from_bits(value.to_bits().into()).convert(&mut false).value
}

pub fn narrow(value: Quad, ty: Ty, rounding: Rounding) -> u64 {
    fn to<F: Float>(value: Quad, rounding: Rounding) -> u64
    where
        Quad: FloatConvert<F>,
    {
        value.convert_r(round(rounding), &mut false).value.to_bits() as u64
    }
    match ty {
        Ty::F64 => to::<Double>(value, rounding),
        Ty::F32 => to::<Single>(value, rounding),
        Ty::F16 => to::<Half>(value, rounding),
        _ => to::<BFloat>(value, rounding),
    }
}

pub fn round(rounding: Rounding) -> Round {
    match rounding {
        Rounding::NearestEven => Round::NearestTiesToEven,
        Rounding::Up => Round::TowardPositive,
        Rounding::Down => Round::TowardNegative,
        Rounding::TowardZero => Round::TowardZero,
    }
}
