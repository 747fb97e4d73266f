//! Blocks: their labels, successors, live-ins and bundles.

use super::Reader;
use crate::diagnostic::Span;
use crate::mir::{Align, Block, BlockId, InstFlags, InstId, IrName, LiveIn, Position, Section, Successor};
use crate::text::Result;
use crate::text::documents::Parts;
use crate::text::scanner::Scanner;
use crate::text::successors::{guessed_successors, normalize};

impl<'a> Reader<'a> {
    /// Defines every block, so that all else can name them. Gives the text after each label.
    pub(super) fn labels(&mut self, parts: &Parts) -> Result<Vec<Scanner<'a>>> {
        let (file, body) = (self.input.file, Span::of(parts.body, self.input.file));
        let starts = parts.labels.iter().map(|label| Span::of(label, file).start);
        let mut bounds = starts.chain([body.end]).peekable();

        let mut preamble = Scanner::within(file, Span { end: *bounds.peek().unwrap_or(&body.end), ..body });
        preamble.skip_lines();
        if preamble.peek().is_some() {
            return Err(preamble.expected("a block's label, such as 'bb.0:', before any instruction"));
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
        if let Some(name) = s.prefix(".").then(|| s.word()).flatten() {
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

    fn block_attribute(&mut self, s: &mut Scanner, Block { attributes, ir_block, .. }: &mut Block) -> Result<()> {
        let before = *s;
        match s.word() {
            Some("machine-block-address-taken") => attributes.address_taken = true,
            Some("ir-block-address-taken") => attributes.ir_address_taken = Some(self.ir_block(s)?),
            Some("landing-pad") => attributes.landing_pad = true,
            Some("inlineasm-br-indirect-target") => attributes.inline_asm_target = true,
            Some("ehfunclet-entry") => attributes.funclet_entry = true,
            Some("ehscope-entry") => attributes.scope_entry = true,
            Some("align") => attributes.alignment = alignment(s)?,
            Some("bbsections") if s.keyword("Exception") => attributes.section = Some(Section::Exception),
            Some("bbsections") if s.keyword("Cold") => attributes.section = Some(Section::Cold),
            Some("bbsections") => attributes.section = Some(s.integer()?).filter(|&n| n != 0).map(Section::Numbered),
            Some("bb_id") => attributes.id = Some((s.integer()?, s.integer().unwrap_or(0))),
            Some("call-frame-size") => attributes.call_frame_size = s.integer()?,
            Some(other) => return Err(before.error(format!("unknown block attribute '{other}'"))),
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
            Err(place.error(format!("the IR function '{}' has no block named '{name}'", self.func.name)))
        }
    }

    /// `%bb.1` or `%bb.1.name`.
    pub(super) fn block_reference(&self, s: &mut Scanner) -> Result<BlockId> {
        let before = *s;
        if !s.prefix("%bb.") {
            return Err(s.expected("a block"));
        }
        let number = s.integer()?;
        let block =
            self.blocks.get(&number).ok_or_else(|| before.error(format!("use of undefined block '%bb.{number}'")))?;
        let is_own =
            |name| matches!(self.func[*block].ir_block, Some(IrName::Named(own)) if &self.func.names[own] == name);
        match s.prefix(".").then(|| s.word()).flatten() {
            Some(name) if !is_own(name) => Err(before.error(format!("the name of '%bb.{number}' is not '{name}'"))),
            _ => Ok(*block),
        }
    }

    pub(super) fn bodies(&mut self, contents: Vec<Scanner>, line_count: usize) -> Result<()> {
        // Passes add instructions, and growing would copy them all.
        self.func.reserve(line_count + line_count / 8 + 32);
        for (index, mut s) in contents.into_iter().enumerate() {
            let block = self.func.blocks()[index];
            let lists_successors = self.block_lists(&mut s, block)?;
            self.instructions(&mut s, block)?;
            if !lists_successors {
                self.guess_successors(block);
            }
        }
        Ok(())
    }

    /// Says whether there was a list of successors, even an empty one.
    fn block_lists(&mut self, s: &mut Scanner, block: BlockId) -> Result<bool> {
        let mut lists_successors = false;
        loop {
            s.skip_lines();
            if s.keyword("successors") {
                lists_successors = true;
                list_to_line_end(s, |s| self.successor(s, block))?;
                normalize(&mut self.func[block].successors);
            } else if s.keyword("liveins") {
                list_to_line_end(s, |s| {
                    let reg = self.phys_reg(s)?;
                    let lanes = if s.eat(b':') { s.bit_pattern()? } else { LiveIn::ALL_LANES };
                    self.func[block].live_ins.push(LiveIn { reg, lanes });
                    Ok(())
                })?;
            } else {
                return Ok(lists_successors);
            }
        }
    }

    fn successor(&mut self, s: &mut Scanner, from: BlockId) -> Result<()> {
        let block = self.block_reference(s)?;
        let before = *s;
        let weight = if s.peek() == Some(b'(') { s.parenthesized(Scanner::bit_pattern)? } else { 0 };
        let weight = u32::try_from(weight).map_err(|_| before.error("a probability has at most 32 bits"))?;
        self.func.add_successor(from, Successor { block, probability: Some(weight).filter(|&w| w != u32::MAX) });
        Ok(())
    }

    fn guess_successors(&mut self, from: BlockId) {
        for block in guessed_successors(&self.cx, &self.func, from) {
            self.func.add_successor(from, Successor { block, probability: None });
        }
        normalize(&mut self.func[from].successors);
    }

    fn instructions(&mut self, s: &mut Scanner, block: BlockId) -> Result<()> {
        // The open bundle's brace, and its last instruction.
        let mut bundle: Option<(Scanner, InstId)> = None;
        while s.peek().is_some() {
            if s.peek() == Some(b'}') {
                bundle.take().ok_or_else(|| s.error("this '}' closes no bundle"))?;
                s.advance(1);
            } else {
                let mut inst = self.inst(s)?;
                if let Some((_, last)) = bundle {
                    self.func.inst_mut(last).flags |= InstFlags::BUNDLED_SUCC;
                    inst.flags |= InstFlags::BUNDLED_PRED;
                }
                let id = self.func.insert(Position::end_of(block), inst);
                bundle = match (bundle, s.peek()) {
                    (Some(_), Some(b'{')) => return Err(s.error("bundles cannot nest")),
                    (None, Some(b'{')) => Some((*s, id)).filter(|_| s.eat(b'{')),
                    (open, _) => s.expect_line_end().map(|()| open.map(|(brace, _)| (brace, id)))?,
                };
            }
            s.skip_lines();
        }
        bundle.map_or(Ok(()), |(brace, _)| Err(brace.error("this bundle is never closed")))
    }
}

fn list_to_line_end(s: &mut Scanner, mut item: impl FnMut(&mut Scanner) -> Result<()>) -> Result<()> {
    s.expect(b':')?;
    let mut more = !s.at_line_end();
    while more {
        item(s)?;
        more = s.eat(b',');
    }
    s.expect_line_end()
}

pub fn alignment(s: &mut Scanner) -> Result<Align> {
    let before = *s;
    Align::new(s.integer()?).ok_or_else(|| before.expected("a power of two"))
}
