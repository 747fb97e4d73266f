//! Blocks' labels, and references to them.

use super::Reader;
use super::operand::first_word;
use crate::mir::{Block, BlockId, IrName};
use crate::text::Result;
use crate::text::documents::Parts;
use crate::text::grammar::block::{Attribute, label};
use crate::text::grammar::token::{Name, Numbered, skip_blanks, skip_lines};
use crate::text::grammar::{Expected, expect, operand};
use crate::text::yaml::Node;

impl Reader<'_> {
    /// Defines every block, so that all else can name them. Gives the text after each label.
    pub(super) fn labels<'t>(
        &mut self,
        Parts { body, labels, .. }: &Parts<'t>,
    ) -> Result<Vec<&'t str>> {
        let at = skip_lines(skip_blanks(&body[..*labels.first().unwrap_or(&body.len())]));
        if !at.is_empty() {
            let what = "a block's label, such as 'bb.0:', before any instruction";
            return Err(self.syntax_error(Expected { at, what }));
        }
        let ends = labels.iter().copied().skip(1).chain([body.len()]);
        labels.iter().zip(ends).map(|(&start, end)| self.label(&body[start..end])).collect()
    }

    fn label<'t>(&mut self, mut rest: &'t str) -> Result<&'t str> {
        let (Numbered { text, number, name }, attributes) = self.parse(&mut rest, label)?;
        let mut block = Block { span: self.span(text), ..Block::default() };
        block.ir_block = name.map(|name| self.named_ir_block(name, text)).transpose()?;
        attributes
            .into_iter()
            .try_for_each(|attribute| self.block_attribute(attribute, &mut block))?;
        match self.blocks.insert(number, self.func.append_block(block)) {
            Some(first) => Err(self
                .error(text, format!("'bb.{number}' is defined twice"))
                .related(self.func[first].span, "first here")),
            None => Ok(rest),
        }
    }

    fn block_attribute(&mut self, attribute: Attribute, block: &mut Block) -> Result<()> {
        let all = &mut block.attributes;
        match attribute {
            Attribute::IrBlock(name) => block.ir_block = Some(self.ir_block(name)?),
            Attribute::IrAddressTaken(name) => all.ir_address_taken = Some(self.ir_block(name)?),
            Attribute::Align(alignment) => all.alignment = alignment,
            Attribute::Section(section) => all.section = section,
            Attribute::Id(base, clone) => all.id = Some((base, clone)),
            Attribute::CallFrameSize(size) => all.call_frame_size = size,
            Attribute::Phrase("machine-block-address-taken") => all.address_taken = true,
            Attribute::Phrase("landing-pad") => all.landing_pad = true,
            Attribute::Phrase("inlineasm-br-indirect-target") => all.inline_asm_target = true,
            Attribute::Phrase("ehfunclet-entry") => all.funclet_entry = true,
            Attribute::Phrase("ehscope-entry") => all.scope_entry = true,
            Attribute::Phrase(text) => {
                self.harmless("block attribute", first_word(text))?;
                let path = format!("bb.{}.{}", self.func.blocks().len(), first_word(text));
                self.func.side.unknown_entries.push((path, text.into()));
            }
        }
        Ok(())
    }

    fn ir_block(&mut self, name: Name) -> Result<IrName> {
        let named = || self.named_ir_block(&name.unquoted(), name.0);
        name.number().map_or_else(named, |number| Ok(IrName::Numbered(number)))
    }

    fn named_ir_block(&mut self, name: &str, text: &str) -> Result<IrName> {
        if self.locals()?.has_label(name) {
            return Ok(IrName::Named(self.func.names.intern(name)));
        }
        let function = &self.func.name;
        Err(self.error(text, format!("the IR function '{function}' has no block named '{name}'")))
    }

    pub(super) fn block(&self, Numbered { text, number, name }: Numbered) -> Result<BlockId> {
        let undefined = || self.error(text, format!("use of undefined block '%bb.{number}'"));
        let block = *self.blocks.get(&number).ok_or_else(undefined)?;
        match (name, self.func[block].ir_block) {
            (None, _) => Ok(block),
            (Some(name), Some(IrName::Named(own))) if self.func.names[own] == *name => Ok(block),
            (Some(name), _) => {
                Err(self.error(text, format!("the name of '%bb.{number}' is not '{name}'")))
            }
        }
    }

    pub(super) fn block_in(&self, node: &Node) -> Result<BlockId> {
        self.block(self.parse_node(node, expect("a block", operand::block))?)
    }
}
