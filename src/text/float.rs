//! Floating-point literals as LLVM spells them.

use crate::mir::FloatFormat;

/// How many bits a format gives its exponent and its fraction.
fn widths(format: FloatFormat) -> (u32, u32) {
    match format {
        FloatFormat::Half => (5, 10),
        FloatFormat::BFloat => (8, 7),
        FloatFormat::Single => (8, 23),
        FloatFormat::Double => (11, 52),
    }
}

/// The encoding of `literal`, unless it is malformed or `format` cannot hold it exactly.
pub fn parse(format: FloatFormat, literal: &str) -> Option<u64> {
    let hex = |digits| u64::from_str_radix(digits, 16).ok();
    match (format, literal.split_at_checked(3)) {
        (FloatFormat::Half, Some(("0xH", digits)))
        | (FloatFormat::BFloat, Some(("0xR", digits))) => {
            hex(digits).filter(|&encoding| encoding <= u64::from(u16::MAX))
        }
        _ => match literal.strip_prefix("0x") {
            Some(digits) => narrow(format, hex(digits)?),
            None if !literal.contains('.') => None,
            None => narrow(format, literal.parse::<f64>().ok()?.to_bits()),
        },
    }
}

/// As `parse`, for the literals of newer LLVMs: `+inf`, `-qnan`, `f0x3F800001`, and the shortest
/// decimal that rounds to the value.
pub fn parse_newer(format: FloatFormat, literal: &str) -> Option<u64> {
    let (exponent_bits, fraction_bits) = widths(format);
    let sign = u64::from(literal.starts_with('-')) << (exponent_bits + fraction_bits);
    let infinity = ((1 << exponent_bits) - 1) << fraction_bits;
    match literal.strip_prefix(['+', '-']).unwrap_or(literal) {
        "inf" => Some(sign | infinity),
        "qnan" => Some(sign | infinity | 1 << (fraction_bits - 1)),
        _ if let Some(digits) = literal.strip_prefix("f0x") => u64::from_str_radix(digits, 16)
            .ok()
            .filter(|encoding| encoding >> (exponent_bits + fraction_bits) <= 1),
        digits if !digits.starts_with(|first: char| first.is_ascii_digit()) => None,
        digits => {
            let value = digits.parse::<f64>().ok()?;
            let least_exponent = 2 - (1 << (exponent_bits - 1));
            let exponent = ((value.to_bits() >> 52) as i32 - 1023).max(least_exponent);
            let step = 2f64.powi(exponent - fraction_bits as i32);
            let rounded = match format {
                FloatFormat::Double => value,
                FloatFormat::Single => digits.parse::<f32>().ok()?.into(),
                FloatFormat::Half | FloatFormat::BFloat => (value / step).round_ties_even() * step,
            };
            Some(sign | narrow(format, rounded.to_bits())?)
        }
    }
}

/// Re-encodes a double, if no bit is lost. A NaN keeps its payload.
fn narrow(format: FloatFormat, double: u64) -> Option<u64> {
    if format == FloatFormat::Double {
        return Some(double);
    }
    let (exponent_bits, fraction_bits) = widths(format);
    let (all_ones, dropped) = ((1 << exponent_bits) - 1, 52 - fraction_bits);
    let (sign, exponent, fraction) =
        (double >> 63, (double >> 52 & 0x7ff) as i64, double & ((1 << 52) - 1));
    let rebiased = exponent - 1023 + all_ones / 2;
    let (exponent, significand, shift) = match exponent {
        0x7ff => (all_ones, fraction, dropped),
        0 if fraction == 0 => (0, 0, 0),
        _ if rebiased >= all_ones => return None,
        _ if rebiased > 0 => (rebiased, fraction, dropped),
        _ => (0, fraction | 1 << 52, dropped + (1 - rebiased) as u32),
    };
    let exact = significand.trailing_zeros() >= shift;
    exact.then(|| (sign << exponent_bits | exponent as u64) << fraction_bits | significand >> shift)
}

/// Seven significant digits where they give the value back, and the encoding otherwise.
pub fn spell(format: FloatFormat, encoding: u64) -> String {
    let value = match format {
        FloatFormat::Half => return format!("0xH{encoding:04X}"),
        FloatFormat::BFloat => return format!("0xR{encoding:04X}"),
        FloatFormat::Single => widen(encoding as u32),
        FloatFormat::Double => f64::from_bits(encoding),
    };
    // llc rounds to six digits and pads the seventh.
    let rounded = format!("{value:.5e}");
    let parts = rounded.split_once('e').filter(|_| rounded.parse() == Ok(value));
    match parts.and_then(|(digits, exponent)| Some((digits, exponent.parse::<i32>().ok()?))) {
        Some((digits, exponent)) => format!("{digits}0e{exponent:+03}"),
        None => format!("0x{:X}", value.to_bits()),
    }
}

/// Unlike a cast, this leaves a signalling NaN signalling.
fn widen(single: u32) -> f64 {
    let value = f32::from_bits(single);
    if !value.is_nan() {
        return value.into();
    }
    f64::from_bits(
        u64::from(single >> 31) << 63 | 0x7ff << 52 | u64::from(single & 0x7f_ffff) << 29,
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    fn reprinted(format: FloatFormat, literal: &str) -> Option<String> {
        Some(spell(format, parse(format, literal)?))
    }

    #[test]
    fn literals_print_as_llc_prints_them() {
        for (format, written, printed) in [
            (FloatFormat::Single, "1.5", "1.500000e+00"),
            (FloatFormat::Single, "-0.0", "-0.000000e+00"),
            (FloatFormat::Single, "1234567.0", "0x4132D68700000000"),
            (FloatFormat::Single, "0x7FF4000000000000", "0x7FF4000000000000"),
            (FloatFormat::Single, "0x36A0000000000000", "0x36A0000000000000"),
            (FloatFormat::Double, "0.1", "1.000000e-01"),
            (FloatFormat::Half, "2.0", "0xH4000"),
            (FloatFormat::BFloat, "1.0", "0xR3F80"),
        ] {
            assert_eq!(reprinted(format, written).as_deref(), Some(printed));
        }
    }

    #[test]
    fn a_newer_literal_is_rounded() {
        assert_eq!(parse_newer(FloatFormat::Single, "1.000000e-01"), Some(0x3dcc_cccd));
        assert_eq!(parse_newer(FloatFormat::Half, "-9.997550e-02"), Some(0xae66));
        assert_eq!(parse_newer(FloatFormat::Half, "5.960460e-08"), Some(1));
        assert_eq!(parse_newer(FloatFormat::BFloat, "-inf"), Some(0xff80));
        assert_eq!(parse_newer(FloatFormat::Half, "f0x13C00"), None);
    }

    #[test]
    fn a_literal_that_would_be_rounded_is_refused() {
        assert_eq!(parse(FloatFormat::Single, "0.1"), None);
        assert_eq!(parse(FloatFormat::Half, "65536.0"), None);
        assert_eq!(parse(FloatFormat::Half, "1.0e-300"), None);
    }
}
