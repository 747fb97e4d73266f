//! Reads typed constants, in the forms that LLVM folds them to.

use super::skip_tree;
use super::types::{Layout, NamedTypes};
use crate::mir::{AddressSpace, Align, Constant, ConstantValue};
use crate::text::grammar::token::{one_of, quoted};
use crate::text::scanner::Scanner;
use crate::text::spelling::{FLOAT_FORMATS, unescape_bytes};
use crate::text::{MAX_NESTING, Result, float};

/// The most elements of a `splat`.
const MAX_SPLAT: u64 = 1 << 16;

/// Reads a type and a value of it.
pub fn scan<'a>(s: &mut Scanner<'a>, types: &NamedTypes<'a>) -> Result<Constant> {
    Reader { types, depth: 0 }.typed(s).map(|(_, constant)| constant)
}

/// Reads a pointer, whose type is left out before a constant expression.
pub fn scan_pointer<'a>(s: &mut Scanner<'a>, types: &NamedTypes<'a>) -> Result<Constant> {
    if types.scan(&mut { *s }).is_ok() {
        return scan(s, types);
    }
    let value = Reader { types, depth: 0 }.compound(s, &Layout::default())?;
    Ok(Constant { size: 8, value })
}

#[derive(Clone, Copy)]
struct Reader<'t, 'a> {
    types: &'t NamedTypes<'a>,
    depth: usize,
}

impl<'a> Reader<'_, 'a> {
    fn typed(self, s: &mut Scanner<'a>) -> Result<(Layout, Constant)> {
        if self.depth > MAX_NESTING {
            return Err(s.error(format!("this constant nests more than {MAX_NESTING} deep")));
        }
        s.skip_lines();
        let (at_type, layout) = (*s, self.types.scan(s)?);
        let value = Self { depth: self.depth + 1, ..self }.value(s, at_type, &layout)?;
        s.skip_lines();
        Ok((layout, folded(Constant { size: layout.size(), value })))
    }

    fn value(self, s: &mut Scanner<'a>, mut ty: Scanner, layout: &Layout) -> Result<ConstantValue> {
        if s.keyword("undef") || s.keyword("poison") {
            return Ok(ConstantValue::Undefined);
        }
        let is_zero = s.keyword("zeroinitializer") || s.keyword("null") || s.keyword("false");
        let integer = |value| ConstantValue::Integer { bits: layout.bits, value };
        let is_integer = layout.space.is_none() && ty.peek() == Some(b'i');
        Ok(match ty.token(one_of(FLOAT_FORMATS)).filter(|_| layout.space.is_none()) {
            Some(format) if is_zero => ConstantValue::Float(format, 0),
            Some(format) => {
                let len = s.rest().iter().take_while(|byte| !b" ,]}>)\r\n".contains(byte)).count();
                let literal = String::from_utf8_lossy(&s.rest()[..len]);
                let parsed = float::parse(format, &literal);
                let encoding = parsed.or_else(|| float::parse_newer(format, &literal));
                let encoding = encoding.ok_or_else(|| s.expected("a float"))?;
                s.advance(len);
                ConstantValue::Float(format, encoding)
            }
            None if is_zero && is_integer => integer(0),
            None if is_zero && layout.space.is_some() => ConstantValue::Pointer(0),
            None if is_zero => ConstantValue::Zeros,
            None if s.keyword("true") => integer(1),
            None if is_integer && layout.bits <= 128 && !s.peek().is_some_and(is_letter) => {
                integer(s.integer()?)
            }
            None => self.compound(s, layout)?,
        })
    }

    fn compound(self, s: &mut Scanner<'a>, layout: &Layout) -> Result<ConstantValue> {
        let elements = |s: &mut Scanner<'a>, close| {
            s.list_until(close, |s| self.typed(s).map(|(_, element)| element))
        };
        Ok(if s.eat(b'@') {
            ConstantValue::Address(s.name()?.into_owned(), 0)
        } else if s.keyword("c") {
            let string = s.token(quoted("\"")).ok_or_else(|| s.expected("a string"))?;
            ConstantValue::Bytes(unescape_bytes(&string[1..string.len() - 1]))
        } else if s.eat(b'[') {
            ConstantValue::Array(elements(s, b']')?)
        } else if s.eat(b'{') {
            self.fields(s, |field| field.alignment)?
        } else if s.prefix("<{") {
            let packed = self.fields(s, |_| Align::BYTE)?;
            s.expect(b'>').map(|()| packed)?
        } else if s.eat(b'<') {
            ConstantValue::Vector(elements(s, b'>')?)
        } else if s.keyword("splat") {
            let (before, (element, constant)) = (*s, s.parenthesized(|s| self.typed(s))?);
            let count = layout.bits / element.bits.max(1);
            if count > MAX_SPLAT || constant.members().next().is_some() {
                return Err(before.error(format!("a splat may have at most {MAX_SPLAT} scalars")));
            }
            ConstantValue::Vector(vec![constant; count as usize])
        } else if s.keyword("getelementptr") {
            self.element_address(s)?
        } else {
            self.cast(s, layout)?
        })
    }

    fn fields(self, s: &mut Scanner<'a>, alignment: fn(&Layout) -> Align) -> Result<ConstantValue> {
        let mut end = 0;
        let fields = s.list_until(b'}', |s| {
            let (layout, field) = self.typed(s)?;
            let offset = alignment(&layout).round_up(end).unwrap_or(u64::MAX);
            end = offset.saturating_add(field.size);
            Ok((offset, field))
        });
        fields.map(ConstantValue::Struct)
    }

    fn cast(self, s: &mut Scanner<'a>, to: &Layout) -> Result<ConstantValue> {
        let before = *s;
        let is_cast = matches!(s.word(), Some("addrspacecast" | "ptrtoint" | "inttoptr"));
        let operand = |s: &mut Scanner<'a>| {
            let operand = self.typed(s)?;
            s.expect_keyword("to").and_then(|()| self.types.scan(s)).map(|_| operand)
        };
        let operand = is_cast.then(|| s.parenthesized(operand)).transpose()?;
        match operand.map(|(from, constant)| (from.space, constant.value)) {
            Some((_, address @ ConstantValue::Address(..))) => Ok(address),
            Some((None, ConstantValue::Integer { bits, value })) => Ok(ConstantValue::Pointer(
                value as i64 & (u64::MAX >> (64 - bits.clamp(1, 64))) as i64,
            )),
            Some((Some(AddressSpace::FLAT), ConstantValue::Pointer(0))) => {
                use AddressSpace as Space;
                let has_object_at_0 =
                    matches!(to.space, Some(Space::LOCAL | Space::PRIVATE | Space::REGION));
                Ok(ConstantValue::Pointer(-i64::from(has_object_at_0)))
            }
            _ => Err(before.error("this kind of constant is not read")),
        }
    }

    /// From after `getelementptr`.
    fn element_address(self, s: &mut Scanner<'a>) -> Result<ConstantValue> {
        let before = *s;
        while let Some(flag) = s.word() {
            if flag == "inrange" {
                skip_tree(s)?;
            }
        }
        s.expect(b'(')?;
        let (mut ty, stride) = (*s, self.types.scan(s)?.size());
        s.expect(b',')?;
        let mut base = self.typed(s)?.1.value;
        let (ConstantValue::Address(_, offset) | ConstantValue::Pointer(offset)) = &mut base else {
            return Err(before.error("this kind of constant is not read"));
        };
        let mut stride = Some(stride);
        while s.eat(b',') {
            self.types.scan(s)?;
            let index: i64 = s.integer()?;
            *offset = offset.wrapping_add(match stride.take() {
                Some(stride) => index.wrapping_mul(stride as i64),
                None => self.types.enter_member(&mut ty, index)?,
            });
        }
        s.expect(b')').map(|()| base)
    }
}

fn is_letter(byte: u8) -> bool {
    byte.is_ascii_alphabetic()
}

/// LLVM has one form for an aggregate of zeros, of undefined values or of bytes.
fn folded(constant: Constant) -> Constant {
    use ConstantValue::*;
    let all = |holds: fn(&Constant) -> bool| constant.members().all(|(_, member)| holds(member));
    let byte = |element: &Constant| match element.value {
        Integer { bits: 8, value } => Some(value as u8),
        _ => None,
    };
    let value = match &constant.value {
        Bytes(bytes) if bytes.iter().all(|&byte| byte == 0) => Zeros,
        Array(_) | Vector(_) | Struct(_) if all(Constant::is_zero) => Zeros,
        Array(_) | Vector(_) | Struct(_) if all(|member| member.value == Undefined) => Undefined,
        Array(elements) if let Some(bytes) = elements.iter().map(byte).collect() => Bytes(bytes),
        _ => return constant,
    };
    Constant { value, ..constant }
}
