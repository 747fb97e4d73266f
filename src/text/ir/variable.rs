//! Reads a global variable with its initializer, when somebody asks for it.

use super::IrModule;
use super::types::{Layout, address_space};
use crate::mir::{Align, Piece, Variable};
use crate::text::grammar::token::{one_of, quoted};
use crate::text::scanner::Scanner;
use crate::text::spelling::{FLOAT_FORMATS, unescape_bytes};
use crate::text::{MAX_NESTING, Result, float};

impl IrModule<'_> {
    pub fn variable(&self, file: &str, name: &str) -> Result<Option<Variable>> {
        let Some(&span) = self.variables.get(name) else { return Ok(None) };
        let (s, mut variable) = (&mut Scanner::within(file, span), Variable::default());
        while !variable.is_constant && !s.keyword("global") {
            if s.keyword("addrspace") {
                variable.space = address_space(s)?;
            } else if s.keyword("external") || s.keyword("extern_weak") {
                variable.is_external = true;
            } else if s.keyword("constant") {
                variable.is_constant = true;
            } else {
                s.skip_token()?;
            }
        }
        let layout = self.types.scan(&mut { *s })?;
        (variable.size, variable.alignment) = (layout.size(), layout.alignment);
        if !variable.is_external {
            self.constant(s, 0, 0, &mut variable.contents)?;
        }
        while s.peek().is_some() {
            if s.keyword("align") {
                variable.alignment = Align::covering(s.integer()?);
            } else if s.prefix("!absolute_symbol") && s.eat(b'!') {
                variable.address = self.metadata.integers(s.integer()?).first().copied();
            } else {
                s.skip_token()?;
                s.skip_lines();
            }
        }
        Ok(Some(variable))
    }

    /// Reads a type and a value of it.
    fn constant(
        &self,
        s: &mut Scanner,
        offset: u64,
        depth: usize,
        out: &mut Vec<(u64, Piece)>,
    ) -> Result<()> {
        let (mut at_type, layout) = (*s, self.types.scan(s)?);
        let bytes = layout.bits.div_ceil(8);
        if depth > MAX_NESTING {
            return Err(s.error(format!("this constant nests more than {MAX_NESTING} deep")));
        }
        if ["zeroinitializer", "undef", "poison", "null", "false"]
            .iter()
            .any(|word| s.keyword(word))
        {
            return Ok(());
        }
        if s.eat(b'<') {
            let is_packed = s.eat(b'{');
            self.elements(
                s,
                if is_packed { b'}' } else { b'>' },
                offset,
                depth,
                |_| Align::BYTE,
                out,
            )?;
            return if is_packed { s.expect(b'>') } else { Ok(()) };
        }
        if let Some((_, close)) =
            [(b'[', b']'), (b'{', b'}')].into_iter().find(|pair| s.eat(pair.0))
        {
            return self.elements(s, close, offset, depth, |layout| layout.alignment, out);
        }
        if s.keyword("splat") {
            s.expect(b'(')?;
            let (element, size) = (*s, self.types.scan(&mut { *s })?.size().max(1));
            for at in (0..bytes.min(1 << 16)).step_by(size as usize) {
                *s = element;
                self.constant(s, offset + at, depth + 1, out)?;
            }
            return s.expect(b')');
        }
        let number =
            |bits: i128| Piece::Bytes(bits.to_le_bytes()[..bytes.min(16) as usize].to_vec());
        let before = *s;
        let piece = if let Some(format) = at_type.token(one_of(FLOAT_FORMATS)) {
            let len = s.rest().iter().take_while(|byte| !b" ,]}>)\r\n".contains(byte)).count();
            let literal = String::from_utf8_lossy(&s.rest()[..len]);
            let encoding =
                float::parse(format, &literal).or_else(|| float::parse_newer(format, &literal));
            s.advance(len);
            number(encoding.ok_or_else(|| before.expected("a float"))?.into())
        } else if s.keyword("true") {
            number(1)
        } else if s.keyword("c") {
            let string = s.token(quoted("\"")).ok_or_else(|| s.expected("a string"))?;
            Piece::Bytes(unescape_bytes(&string[1..string.len() - 1]))
        } else if s.eat(b'@') {
            Piece::Address(s.name()?.into_owned(), bytes)
        } else if s.keyword("addrspacecast") || s.keyword("ptrtoint") {
            s.expect(b'(')?;
            self.types.scan(s)?;
            s.expect(b'@')?;
            let name = s.name()?.into_owned();
            s.expect_keyword("to")?;
            self.types.scan(s)?;
            s.expect(b')')?;
            Piece::Address(name, bytes)
        } else if bytes <= 16
            && s.peek().is_some_and(|first| first == b'-' || first.is_ascii_digit())
        {
            number(s.integer()?)
        } else {
            return Err(s.error("this kind of constant is not read"));
        };
        out.push((offset, piece));
        Ok(())
    }

    fn elements(
        &self,
        s: &mut Scanner,
        close: u8,
        start: u64,
        depth: usize,
        alignment: fn(&Layout) -> Align,
        out: &mut Vec<(u64, Piece)>,
    ) -> Result<()> {
        let mut end = 0;
        let elements = s.list_until(close, |s| {
            s.skip_lines();
            let layout = self.types.scan(&mut { *s })?;
            let offset = alignment(&layout).round_up(end).unwrap_or(u64::MAX);
            end = offset.saturating_add(layout.size());
            self.constant(s, start.saturating_add(offset), depth + 1, out)
                .inspect(|()| s.skip_lines())
        });
        elements.map(drop)
    }
}
