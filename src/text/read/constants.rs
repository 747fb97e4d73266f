//! Typed constants: `i32 7`, `float 1.0`.

use super::Reader;
use crate::mir::{FloatFormat, Names, Operand};
use crate::text::spelling::{FLOAT_FORMATS, WIDE_FLOATS, WideFloat, word_for};
use crate::text::{Result, float};

/// The value of `digits`, wrapped to a width.
pub fn integer(bits: u32, digits: &str, names: &mut Names) -> Operand {
    let magnitude = digits.trim_start_matches('-').bytes();
    let low = magnitude
        .fold(0i128, |low, digit| low.wrapping_mul(10).wrapping_add((digit - b'0').into()));
    let low = if digits.starts_with('-') { low.wrapping_neg() } else { low };
    let value = match i128::BITS.checked_sub(bits) {
        Some(spare) => Some(low << spare >> spare),
        None => digits.parse().ok(),
    };
    match value.map(|value| (value, i64::try_from(value))) {
        Some((_, Ok(value))) => Operand::Int { bits, value },
        Some((wide, Err(_))) => Operand::WideInt { bits, digits: names.intern(&wide.to_string()) },
        None => Operand::WideInt { bits, digits: names.intern(digits) },
    }
}

impl Reader<'_> {
    /// None if the literal is of an unknown form.
    pub(super) fn float(&self, format: FloatFormat, literal: &str) -> Result<Option<u64>> {
        let exact = float::parse(format, literal);
        if exact.is_some() {
            return Ok(exact);
        }
        if !self.is_lenient() {
            let name = word_for(FLOAT_FORMATS, format);
            return Err(self.error(literal, format!("a {name} cannot hold {literal}")));
        }
        let rounded = float::parse_newer(format, literal);
        match rounded {
            Some(_) => self.newer("literal", literal)?,
            None => self.unknown("literal", literal)?,
        }
        Ok(rounded)
    }

    pub(super) fn wide_float(&mut self, format: WideFloat, literal: &str) -> Result<Operand> {
        let (WideFloat { letter, bits }, width) = (format, format.bits as usize / 4);
        let digits = literal.strip_prefix("0x").and_then(|text| text.strip_prefix(letter));
        let digits = digits.filter(|all| all.len() == width || letter != 'K' && all.len() < 16);
        let encoding = digits.and_then(|digits| u128::from_str_radix(digits, 16).ok());
        let encoding = encoding.ok_or_else(|| {
            self.error(literal, format!("expected '0x{letter}' and {width} hexadecimal digits"))
        })?;
        let text = format!("{} 0x{letter}{encoding:0width$X}", word_for(WIDE_FLOATS, format));
        Ok(Operand::WideFloat { bits, text: self.func.names.intern(&text) })
    }
}
