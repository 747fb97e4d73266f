//! The directives that lay out a constant.

use rustc_apfloat::Float;
use rustc_apfloat::ieee::{BFloat, Double, Half, Single};

use super::Writer;
use crate::asm::names::Quoted;
use crate::asm::stream::emit;
use crate::mir::{Constant, ConstantValue, FloatFormat};

impl Writer<'_, '_> {
    pub(super) fn constant(&mut self, constant: &Constant) {
        let size = constant.size;
        if let Some(byte) = repeated_byte(constant).filter(|_| is_run(constant)) {
            return match byte {
                0 => self.zeros(size),
                _ => emit!(self.out, "\t.zero\t{size},{byte}"),
            };
        }
        let written = match &constant.value {
            ConstantValue::Zeros | ConstantValue::Undefined => 0,
            &ConstantValue::Integer { bits, value } => {
                let (bytes, value) = (bits.div_ceil(8), unsigned(bits, value));
                if bytes <= 8 {
                    self.out.comment(format_args!("{value:#x}"));
                }
                self.integer(value, bytes);
                bytes
            }
            &ConstantValue::Float(format, encoding) => {
                self.out.comment(format_args!("{}", describe_float(format, encoding)));
                let width = 2 + 2 * size as usize;
                emit!(self.out, "\t{}\t{encoding:#0width$x}", directive(size));
                size
            }
            ConstantValue::Pointer(_) | ConstantValue::Address(..) => {
                let (pointer, bytes) = (self.pointer(constant), size.min(8));
                emit!(self.out, "\t{}\t{pointer}", directive(bytes));
                bytes
            }
            ConstantValue::Bytes(bytes) => {
                self.bytes(bytes);
                bytes.len() as u64
            }
            ConstantValue::Vector(elements) if let Some((value, bits)) = packed(elements) => {
                self.integer(value, bits.div_ceil(8));
                bits.div_ceil(8)
            }
            _ => constant.members().fold(0, |end, (offset, member)| {
                self.zeros(offset.saturating_sub(end));
                self.constant(member);
                offset.saturating_add(member.size)
            }),
        };
        self.zeros(size.saturating_sub(written));
    }

    pub(super) fn pointer(&mut self, constant: &Constant) -> String {
        let (name, offset) = match constant.value {
            ConstantValue::Address(ref name, offset) => (name, offset),
            ConstantValue::Pointer(address) => return address.to_string(),
            _ => return "0".into(),
        };
        let lds_address = self.file.module().symbol(name).and_then(|facts| facts.shared?.address);
        let base = lds_address
            .map_or_else(|| Quoted(&self.names.symbol(name)).to_string(), |at| at.to_string());
        if offset == 0 { base } else { format!("{base}{offset:+}") }
    }

    /// In the widest pieces that there are directives for.
    fn integer(&mut self, mut value: u128, mut bytes: u64) {
        while bytes != 0 {
            let piece = 1 << bytes.min(8).ilog2();
            emit!(
                self.out,
                "\t{}\t{}",
                directive(piece),
                unsigned(8 * piece, value as i128) as i64
            );
            (value, bytes) = (value >> (8 * piece), bytes - piece);
        }
    }

    pub(super) fn zeros(&mut self, bytes: u64) {
        if bytes != 0 {
            emit!(self.out, "\t.zero\t{bytes}");
        }
    }

    pub(super) fn bytes(&mut self, bytes: &[u8]) {
        match bytes {
            [] => {}
            [only] => emit!(self.out, "\t.byte\t{only}"),
            [text @ .., 0] => self.out.string(".asciz", text),
            _ => self.out.string(".ascii", bytes),
        }
    }
}

fn directive(bytes: u64) -> &'static str {
    match bytes {
        1 => ".byte",
        2 => ".short",
        4 => ".long",
        _ => ".quad",
    }
}

fn unsigned(bits: u64, value: i128) -> u128 {
    value.cast_unsigned() & u128::MAX >> (128 - bits.clamp(1, 128))
}

fn describe_float(format: FloatFormat, encoding: u64) -> String {
    match format {
        FloatFormat::Half => format!("half {}", Half::from_bits(encoding.into())),
        FloatFormat::BFloat => format!("bfloat {}", BFloat::from_bits(encoding.into())),
        FloatFormat::Single => format!("float {}", Single::from_bits(encoding.into())),
        FloatFormat::Double => format!("double {}", Double::from_bits(encoding.into())),
    }
}

/// The bits of a vector whose elements do not fill their bytes, and how many there are.
fn packed(elements: &[Constant]) -> Option<(u128, u64)> {
    elements.iter().try_fold((0, 0), |(all, at), element| match element.value {
        ConstantValue::Integer { bits, value } if bits != 8 * element.size && at + bits <= 128 => {
            Some((all | unsigned(bits, value) << at, at + bits))
        }
        _ => None,
    })
}

/// Whether llc would write it as a count and a byte.
fn is_run(constant: &Constant) -> bool {
    use ConstantValue::*;
    constant.size > 1 && matches!(constant.value, Bytes(_) | Array(_) | Vector(_))
}

/// The one byte that it is made of.
fn repeated_byte(constant: &Constant) -> Option<u8> {
    let only =
        |bytes: &[u8]| bytes.first().copied().filter(|first| bytes.iter().all(|it| it == first));
    let of_number = |value: u128| only(value.to_le_bytes().get(..constant.size as usize)?);
    match &constant.value {
        &ConstantValue::Integer { bits, value } => of_number(unsigned(bits, value)),
        &ConstantValue::Float(_, encoding) => of_number(encoding.into()),
        ConstantValue::Bytes(bytes) => only(bytes),
        ConstantValue::Vector(elements) if packed(elements).is_some() => None,
        ConstantValue::Array(elements) | ConstantValue::Vector(elements) => {
            let first = elements.first()?;
            repeated_byte(first).filter(|_| elements.iter().all(|element| element == first))
        }
        _ => None,
    }
}
