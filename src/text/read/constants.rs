//! Scalar IR constants: `i32 7`, `float 1.0`.

use crate::mir::{FloatFormat, Names, Operand};
use crate::text::scanner::Scanner;
use crate::text::spelling::{FLOAT_FORMATS, Words, word_for};
use crate::text::{Result, float};

/// LLVM's widest integer type.
const MAX_BITS: u32 = 1 << 23;

/// The width that a word such as `i32` names.
pub fn integer_type(word: &str) -> Option<u32> {
    word.strip_prefix('i')?.parse().ok().filter(|bits| (1..=MAX_BITS).contains(bits))
}

/// The value after an integer type, wrapped to its width.
pub fn integer(s: &mut Scanner, bits: u32, names: &mut Names) -> Result<Operand> {
    let digits = match s.keyword_in(&[("true", "1"), ("false", "0")]) {
        Some(digit) => digit,
        None => s.integer_digits().ok_or_else(|| s.expected("an integer"))?,
    };
    let magnitude = digits.trim_start_matches('-').bytes();
    let low = magnitude
        .fold(0i128, |low, digit| low.wrapping_mul(10).wrapping_add((digit - b'0').into()));
    let low = if digits.starts_with('-') { low.wrapping_neg() } else { low };
    let value = match i128::BITS.checked_sub(bits) {
        Some(spare) => Some(low << spare >> spare),
        None => digits.parse().ok(),
    };
    Ok(match value.map(|value| (value, i64::try_from(value))) {
        Some((_, Ok(value))) => Operand::Int { bits, value },
        Some((wide, Err(_))) => Operand::WideInt { bits, digits: names.intern(&wide.to_string()) },
        None => Operand::WideInt { bits, digits: names.intern(digits) },
    })
}

/// The encoding of the literal after a floating-point type.
pub fn float(s: &mut Scanner, format: FloatFormat) -> Result<u64> {
    let before = *s;
    let literal = s.float_literal().ok_or_else(|| s.expected("a floating-point literal"))?;
    float::parse(format, literal).ok_or_else(|| {
        before.error(format!("a {} cannot hold {literal}", word_for(FLOAT_FORMATS, format)))
    })
}

/// The letter after `0x`, and the width, of each format that has only hexadecimal literals.
pub const WIDE_FLOATS: Words<(char, u32)> =
    &[("x86_fp80", ('K', 80)), ("fp128", ('L', 128)), ("ppc_fp128", ('M', 128))];

pub fn wide_float(s: &mut Scanner, (letter, bits): (char, u32)) -> Result<String> {
    let (before, width) = (*s, bits as usize / 4);
    let digits = s.float_literal().and_then(|text| text.strip_prefix("0x")?.strip_prefix(letter));
    let digits =
        digits.filter(|digits| digits.len() == width || letter != 'K' && digits.len() < 16);
    match digits.and_then(|digits| u128::from_str_radix(digits, 16).ok()) {
        Some(encoding) => Ok(format!("0x{letter}{encoding:0width$X}")),
        None => Err(before.expected(format_args!("'0x{letter}' and {width} hexadecimal digits"))),
    }
}
