//! Blocks: their labels, successors, live-ins and bundles.

use std::fmt::Write;

use super::{Detail, Printer};
use crate::mir::{Align, Block, BlockAttributes, BlockId, InstFlags, IrName, LiveIn, Section};
use crate::text::Buffer;
use crate::text::successors::{are_equally_likely, guessed_successors};

impl Printer<'_> {
    pub fn blocks(&self, out: &mut Buffer, blocks: &[BlockId]) {
        for &block in blocks {
            if Some(block) != self.func.entry() {
                out.push_str("  \n");
            }
            let has_lists = self.block_header(out, block);
            if has_lists
                && (self.func.first_inst(block).is_some() || self.cx.release.spaces_empty_blocks())
            {
                out.push_str("  \n");
            }
            self.instructions(out, block);
        }
    }

    /// Writes the lines of the label, the successors and the live-ins. Says whether there is more
    /// than a label.
    pub fn block_header(&self, out: &mut Buffer, block: BlockId) -> bool {
        self.label(out, &self.func[block]);
        let after_label = out.len();
        self.successors(out, block);
        for (index, live) in self.func[block].live_ins.iter().enumerate() {
            if index == 0 {
                out.push_str("    liveins: ")
            } else {
                out.push_str(", ")
            }
            out.push_register(live.reg);
            if live.lanes != LiveIn::ALL_LANES {
                _ = write!(out, ":0x{:016X}", live.lanes);
            }
        }
        if !self.func[block].live_ins.is_empty() {
            out.push_str("\n");
        }
        out.len() > after_label
    }

    fn label(&self, out: &mut Buffer, block: &Block) {
        out.push_str("  bb.");
        out.push_integer(block.label);
        if let Some(IrName::Named(name)) = block.ir_block {
            out.push_all([".", &self.func.names[name]]);
        }
        match block.ir_block {
            _ if block.attributes != BlockAttributes::default() => self.attributes(out, block),
            Some(IrName::Numbered(number)) => _ = write!(out, " (%ir-block.{number})"),
            Some(IrName::Named(_)) | None => {}
        }
        out.push_str(":\n");
    }

    #[cold]
    fn attributes(&self, out: &mut Buffer, Block { attributes, ir_block: own, .. }: &Block) {
        let ir_block = |name| match name {
            IrName::Named(name) => format!("%ir-block.{}", &self.func.names[name]),
            IrName::Numbered(number) => format!("%ir-block.{number}"),
        };
        let word = |is_set: bool, word: &str| is_set.then(|| word.to_owned());
        let all = [
            own.filter(|name| matches!(name, IrName::Numbered(_))).map(ir_block),
            word(attributes.address_taken, "machine-block-address-taken"),
            attributes
                .ir_address_taken
                .map(|name| format!("ir-block-address-taken {}", ir_block(name))),
            word(attributes.landing_pad, "landing-pad"),
            word(attributes.inline_asm_target, "inlineasm-br-indirect-target"),
            word(attributes.funclet_entry, "ehfunclet-entry"),
            word(attributes.scope_entry, "ehscope-entry"),
            (attributes.alignment != Align::BYTE)
                .then(|| format!("align {}", attributes.alignment.bytes())),
            attributes.section.map(|section| match section {
                Section::Exception => "bbsections Exception".to_owned(),
                Section::Cold => "bbsections Cold".to_owned(),
                Section::Numbered(number) => format!("bbsections {number}"),
            }),
            attributes.id.map(|id| match id {
                (base, 0) => format!("bb_id {base}"),
                (base, clone) => format!("bb_id {base} {clone}"),
            }),
            (attributes.call_frame_size != 0)
                .then(|| format!("call-frame-size {}", attributes.call_frame_size)),
        ];
        out.push_all([" (", &Vec::from_iter(all.into_iter().flatten()).join(", "), ")"]);
    }

    fn successors(&self, out: &mut Buffer, block: BlockId) {
        let successors = &self.func[block].successors;
        let shows_probabilities = self.detail == Detail::Full || !are_equally_likely(successors);
        let can_be_guessed = || {
            self.func[block].successor_blocks().eq(guessed_successors(&self.cx, self.func, block))
        };
        if (successors.is_empty() || !shows_probabilities) && can_be_guessed() {
            return;
        }
        out.push_str("    successors:");
        if successors.is_empty() && self.cx.release.spaces_empty_blocks() {
            out.push_str(" ");
        }
        for (index, successor) in successors.iter().enumerate() {
            out.push_str(if index == 0 { " " } else { ", " });
            self.block_reference(out, successor.block);
            if let Some(probability) = successor.probability.filter(|_| shows_probabilities) {
                _ = write!(out, "({probability:#010x})");
            }
        }
        out.push_str("\n");
    }

    fn instructions(&self, out: &mut Buffer, block: BlockId) {
        for inst in self.func.insts(block) {
            let flags = self.func[inst].flags;
            let (follows, is_followed) =
                (flags.contains(InstFlags::BUNDLED_PRED), flags.contains(InstFlags::BUNDLED_SUCC));
            out.push_str("    ");
            if follows {
                out.push_str("  ");
            }
            self.write_inst(out, inst);
            match (follows, is_followed) {
                (false, true) => out.push_str(" {\n"),
                (true, false) => out.push_str("\n    }\n"),
                _ => out.push_str("\n"),
            }
        }
    }

    pub(super) fn block_reference(&self, out: &mut Buffer, block: BlockId) {
        out.push_str("%bb.");
        out.push_integer(self.func[block].label);
    }
}
