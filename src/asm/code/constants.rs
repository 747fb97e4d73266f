//! Numbers in operands: an inline constant by its value, and a literal in hex.

use std::fmt::{LowerHex, Write};

use crate::target::constants::{Format, INTEGERS};
use crate::target::{OperandType, Target};
use crate::text::push_integer;

pub fn write(out: &mut String, target: &Target, value: i64, ty: OperandType) {
    let format = match ty.format() {
        Some(format) => format,
        None if ty == OperandType::Immediate => Format::Word,
        None => return push_integer(out, value),
    };
    let (integer, literal) = match format {
        Format::Half => (i64::from(value as i16), u64::from(value as u16)),
        Format::BFloat => (i64::from(value as i16), u64::from(value as u32)),
        Format::Int16 => (i64::from(value as i32), u64::from(value as u16)),
        Format::Int64 | Format::Double => (value, value.cast_unsigned()),
        _ => (i64::from(value as i32), u64::from(value as u32)),
    };
    if INTEGERS.contains(&integer) {
        push_integer(out, integer);
    } else if let Some(float) = target.inline_float(value, format) {
        out.push_str(float);
    } else if format == Format::Double {
        double_literal(out, value);
    } else {
        hex(out, literal);
    }
}

/// One of 32 bits is the high half of its value.
pub fn double_literal(out: &mut String, value: i64) {
    hex(out, if value as u32 == 0 { value.cast_unsigned() >> 32 } else { value.cast_unsigned() });
}

pub fn hex(out: &mut String, value: impl LowerHex) {
    _ = write!(out, "{value:#x}");
}

pub fn signed_hex(out: &mut String, value: i64) {
    out.extend((value < 0).then_some('-'));
    hex(out, value.unsigned_abs());
}
