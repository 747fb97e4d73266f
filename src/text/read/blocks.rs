//! Blocks' labels, and references to them.

use super::Reader;
use crate::diagnostic::Span;
use crate::mir::{Align, Block, BlockId, IrName, Section};
use crate::text::Result;
use crate::text::documents::Parts;
use crate::text::scanner::Scanner;

impl<'a> Reader<'a> {
    /// Defines every block, so that all else can name them. Gives the text after each label.
    pub(super) fn labels(&mut self, parts: &Parts) -> Result<Vec<Scanner<'a>>> {
        let (file, body) = (self.input.file, Span::of(parts.body, self.input.file));
        let starts = parts.labels.iter().map(|&label| body.start + label as u32);
        let mut bounds = starts.chain([body.end]).peekable();

        let mut preamble =
            Scanner::within(file, Span { end: *bounds.peek().unwrap_or(&body.end), ..body });
        preamble.skip_lines();
        if preamble.peek().is_some() {
            return Err(
                preamble.expected("a block's label, such as 'bb.0:', before any instruction")
            );
        }
        let mut contents = Vec::with_capacity(parts.labels.len());
        while let (Some(start), Some(&end)) = (bounds.next(), bounds.peek()) {
            let mut s = Scanner::within(file, Span { start, end });
            self.label(&mut s)?;
            contents.push(s);
        }
        Ok(contents)
    }

    fn label(&mut self, s: &mut Scanner) -> Result<()> {
        let before = *s;
        s.prefix("bb.");
        let number = s.integer()?;
        let mut block = Block::default();
        if let Some(name) = s.name_suffix() {
            block.ir_block = Some(self.named_ir_block(name, &before)?);
        }
        block.span = s.span_since(before.offset());
        if s.eat(b'(') {
            s.list_until(b')', |s| self.block_attribute(s, &mut block))?;
        }
        s.expect(b':')?;
        match self.blocks.insert(number, self.func.append_block(block)) {
            Some(first) => Err(before
                .error(format!("'bb.{number}' is defined twice"))
                .related(self.func[first].span, "first here")),
            None => Ok(()),
        }
    }

    fn block_attribute(
        &mut self,
        s: &mut Scanner,
        Block { attributes, ir_block, .. }: &mut Block,
    ) -> Result<()> {
        let before = *s;
        match s.word() {
            Some("machine-block-address-taken") => attributes.address_taken = true,
            Some("ir-block-address-taken") => attributes.ir_address_taken = Some(self.ir_block(s)?),
            Some("landing-pad") => attributes.landing_pad = true,
            Some("inlineasm-br-indirect-target") => attributes.inline_asm_target = true,
            Some("ehfunclet-entry") => attributes.funclet_entry = true,
            Some("ehscope-entry") => attributes.scope_entry = true,
            Some("align") => attributes.alignment = alignment(s)?,
            Some("bbsections") if s.keyword("Exception") => {
                attributes.section = Some(Section::Exception)
            }
            Some("bbsections") if s.keyword("Cold") => attributes.section = Some(Section::Cold),
            Some("bbsections") => {
                attributes.section = Some(s.integer()?).filter(|&n| n != 0).map(Section::Numbered)
            }
            Some("bb_id") => attributes.id = Some((s.integer()?, s.integer().unwrap_or(0))),
            Some("call-frame-size") => attributes.call_frame_size = s.integer()?,
            Some(other) => {
                self.harmless("block attribute", other, s.span_since(before.offset()))?;
                *s = before;
                let path = format!("bb.{}.{other}", self.func.blocks().len());
                self.func.side.unknown_entries.push((path, s.item_text()?.into()));
            }
            None => *ir_block = Some(self.ir_block(s)?),
        }
        Ok(())
    }

    fn ir_block(&mut self, s: &mut Scanner) -> Result<IrName> {
        let before = *s;
        if !s.prefix("%ir-block.") {
            return Err(s.expected("an IR block"));
        }
        if s.peek().is_some_and(|first| first.is_ascii_digit()) {
            return s.integer().map(IrName::Numbered);
        }
        self.named_ir_block(&s.name()?, &before)
    }

    fn named_ir_block(&mut self, name: &str, place: &Scanner) -> Result<IrName> {
        if self.locals()?.has_label(name) {
            Ok(IrName::Named(self.func.names.intern(name)))
        } else {
            Err(place
                .error(format!("the IR function '{}' has no block named '{name}'", self.func.name)))
        }
    }

    /// `%bb.1` or `%bb.1.name`.
    pub(super) fn block_reference(&self, s: &mut Scanner) -> Result<BlockId> {
        let before = *s;
        if !s.prefix("%bb.") {
            return Err(s.expected("a block"));
        }
        let number = s.integer()?;
        let block = self
            .blocks
            .get(&number)
            .ok_or_else(|| before.error(format!("use of undefined block '%bb.{number}'")))?;
        let is_own = |name| matches!(self.func[*block].ir_block, Some(IrName::Named(own)) if &self.func.names[own] == name);
        match s.name_suffix() {
            Some(name) if !is_own(name) => {
                Err(before.error(format!("the name of '%bb.{number}' is not '{name}'")))
            }
            _ => Ok(*block),
        }
    }
}

pub fn alignment(s: &mut Scanner) -> Result<Align> {
    let before = *s;
    Align::new(s.integer()?).ok_or_else(|| before.expected("a power of two"))
}
