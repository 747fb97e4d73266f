//! Numbers, buffers and registers as the command line spells them.

use std::fs;
use std::io::Read;
use std::path::PathBuf;

use crate::diagnostic::Diagnostic;
use crate::run::{Argument, RegisterValue, WaveId};
use crate::semantics::Ty;
use crate::semantics::concrete::{float_bits, float_value, number};

/// A type of number, and how it is written.
#[derive(Clone, Copy)]
pub struct Number {
    ty: Ty,
    is_hex: bool,
}

impl Number {
    pub const DWORD: Self = Self { ty: Ty::U32, is_hex: true };
    pub fn parse(name: &str) -> Result<Self, String> {
        let is_hex = name.starts_with('x');
        let ty = Ty::from_name(&name.replacen('x', "u", 1).to_uppercase());
        let ty = ty.filter(|ty| {
            ty.bits.is_power_of_two() && ty.bits >= if ty.is_float() { 16 } else { 8 }
        });
        let known = "the types are u8 to u64, i8 to i64, x8 to x64, f16, bf16, f32 and f64";
        Ok(Self { ty: ty.ok_or_else(|| format!("'{name}' is not a type; {known}"))?, is_hex })
    }

    pub fn bytes(self) -> usize {
        usize::from(self.ty.bits / 8)
    }

    /// A float may be given by its bits, in hex.
    fn encode(self, text: &str) -> Result<Vec<u8>, String> {
        let (text, ty) = (text.trim(), self.ty);
        let hex = text.strip_prefix("0x").or(self.is_hex.then_some(text));
        let bits = match hex {
            Some(digits) => u64::from_str_radix(digits, 16).ok().filter(|&bits| bits <= ty.mask()),
            None if ty == Ty::F32 => text.parse::<f32>().ok().map(|value| value.to_bits().into()),
            None if ty.is_float() => text.parse().ok().map(|value| float_bits(value, ty)),
            None => text
                .parse()
                .ok()
                .filter(|it| (ty.range().0..=ty.range().1).contains(it))
                .map(|it: i128| it as u64),
        };
        Ok(bits.ok_or_else(|| format!("'{text}' is not a number of that type"))?.to_le_bytes()
            [..self.bytes()]
            .to_vec())
    }

    pub fn show(self, bits: u64) -> String {
        match self.ty {
            _ if self.is_hex => format!("{bits:0digits$x}", digits = 2 * self.bytes()),
            Ty::F64 => format!("{:?}", f64::from_bits(bits)),
            ty if ty.is_float() => format!("{:?}", float_value(bits, ty) as f32),
            ty => number(bits, ty).to_string(),
        }
    }
}

/// A buffer or a register to print.
#[derive(Clone)]
pub struct Shown {
    pub name: String,
    pub number: Option<Number>,
}

impl Shown {
    pub fn parse(text: &str) -> Result<Self, String> {
        let (name, ty) = text.split_once(':').map_or((text, None), |(name, ty)| (name, Some(ty)));
        Ok(Self { name: name.into(), number: ty.map(Number::parse).transpose()? })
    }
}

pub fn extent(text: &str) -> Result<[u32; 3], String> {
    let sizes: Option<Vec<u32>> =
        text.split(',').map(|size| size.trim().parse().ok().filter(|&it| it > 0)).collect();
    let sizes =
        sizes.filter(|sizes| sizes.len() <= 3).ok_or("give one to three positive numbers")?;
    Ok(std::array::from_fn(|axis| sizes.get(axis).copied().unwrap_or(1)))
}

pub fn size(text: &str) -> Result<u64, String> {
    let scaled = [('K', 10), ('M', 20), ('G', 30)]
        .into_iter()
        .find_map(|(unit, shift)| Some((text.strip_suffix(unit)?, shift)));
    let (digits, shift) = scaled.unwrap_or((text, 0));
    let bytes = digits.parse::<u64>().ok().and_then(|count| count.checked_mul(1 << shift));
    bytes.ok_or_else(|| format!("'{text}' is not a number of bytes"))
}

pub fn wave(text: &str) -> Result<WaveId, String> {
    let (workgroup, wave) = text.split_once(':').unwrap_or(("0", text));
    let numbers = workgroup.parse().ok().zip(wave.parse().ok());
    numbers
        .map(|(workgroup, wave)| WaveId { workgroup, wave })
        .ok_or_else(|| "give numbers, as in 3:1".into())
}

pub fn saved(text: &str) -> Result<(String, PathBuf), String> {
    let (buffer, path) =
        text.split_once('=').ok_or("give an argument's number and a file, as in 1=out.bin")?;
    Ok((buffer.into(), path.into()))
}

fn numbers(text: &str) -> Result<Vec<Vec<u8>>, String> {
    let (ty, list) =
        text.split_once(':').ok_or("give @FILE, zeros:BYTES or TYPE:NUMBER, as in u32:7")?;
    let number = Number::parse(ty)?;
    list.split(',').map(|text| number.encode(text)).collect()
}

#[derive(Clone)]
pub struct Dwords(pub Vec<u32>);

pub fn dwords(text: &str) -> Result<Dwords, String> {
    let dword = |bytes: Vec<u8>| bytes.try_into().map(u32::from_le_bytes);
    let all: Result<_, _> = numbers(text)?.into_iter().map(dword).collect();
    all.map(Dwords).map_err(|_| "give numbers of 32 bits".into())
}

/// `limit` is on the length of a file.
fn value(text: &str, limit: u64) -> Result<Argument, String> {
    if let Some(path) = text.strip_prefix('@') {
        let mut bytes = Vec::new();
        let read = fs::File::open(path)
            .and_then(|file| file.take(limit.saturating_add(1)).read_to_end(&mut bytes));
        return match read.map_err(|error| format!("cannot read {path}: {error}"))? as u64 {
            len if len > limit => Err("the file is larger than --max-memory allows".into()),
            _ => Ok(Argument::Buffer(bytes)),
        };
    }
    match (text.strip_prefix("zeros:"), text.strip_prefix('[').and_then(|it| it.strip_suffix(']')))
    {
        (Some(len), _) => size(len).map(Argument::Zeros),
        (_, Some(list)) => Ok(Argument::Buffer(numbers(list)?.concat())),
        _ => Ok(Argument::Value(numbers(text)?.concat())),
    }
}

pub fn argument(text: &str, limit: u64) -> Result<Argument, Diagnostic> {
    value(text, limit).map_err(|cause| Diagnostic::error(format!("--arg={text}: {cause}")))
}

pub fn register(text: &str, limit: u64) -> Result<(String, RegisterValue), Diagnostic> {
    let parsed = text
        .split_once('=')
        .ok_or_else(|| "give a register and a value, as in vgpr0=u32:7".to_owned());
    let parsed = parsed.and_then(|(name, text)| {
        let value = match value(text, limit) {
            _ if text == "lane" => RegisterValue::LaneNumber,
            Ok(Argument::Value(_)) => RegisterValue::Lanes(numbers(text)?),
            buffer => RegisterValue::Same(buffer?),
        };
        Ok((name.to_owned(), value))
    });
    parsed.map_err(|cause| Diagnostic::error(format!("--reg={text}: {cause}")))
}
