//! One instruction.

use std::fmt::Write;

use super::operand::Decoration;
use super::{Printer, inline_asm};
use crate::mir::{Attachments, Inst, InstFlags, InstId, Operand};
use crate::target::{InstDesc, InstProps};
use crate::text::spelling::INST_FLAGS;

impl Printer<'_> {
    pub fn inst(&self, out: &mut String, id: InstId) {
        let inst = &self.func[id];
        let (desc, defs) = (self.cx.desc(inst), inst.leading_defs());
        let shows_ties = has_unusual_ties(inst, desc);
        let mut comments = inline_asm::Comments::new(inst, self.numbering());
        let (mut typed, props) = (0, desc.props());
        if defs == 0 {
            opcode(out, inst);
        }
        for index in 0..inst.operands.len() {
            match index {
                0 if defs > 0 => {}
                _ if index == defs => out.push(' '),
                _ => out.push_str(", "),
            }
            let shows_type = self.shows_type(inst, desc, index, &mut typed);
            self.decorated_operand(
                out,
                inst,
                index,
                Decoration { is_result: index < defs, shows_ties, shows_type, props },
            );
            comments.write(out, index);
            if index + 1 == defs {
                out.push_str(" = ");
                opcode(out, inst);
            }
        }
        if inst.attachments.is_some() || inst.debug_location.is_some() {
            self.attachments(out, inst);
        }
        for (index, memory) in inst.memory.iter().enumerate() {
            out.push_str(if index == 0 { " :: " } else { ", " });
            self.memory(out, memory);
        }
    }

    /// One operand by itself, with its type and its tie.
    pub fn operand(&self, out: &mut String, id: InstId, index: usize) {
        let inst = &self.func[id];
        let desc = self.cx.desc(inst);
        let (is_result, shows_ties) = (index < inst.leading_defs(), has_unusual_ties(inst, desc));
        self.decorated_operand(
            out,
            inst,
            index,
            Decoration { is_result, shows_ties, shows_type: true, props: desc.props() },
        );
    }

    /// Of the operands that a generic opcode requires to share a type, only the first shows it. `typed` has a bit
    /// for each such group that has.
    #[inline]
    fn shows_type(&self, inst: &Inst, desc: InstDesc, index: usize, typed: &mut u32) -> bool {
        if inst.operands[index].virt().is_none_or(|reg| self.func.vregs[reg].ty.is_none()) {
            return false;
        }
        let group = desc.operand(index).and_then(|operand| operand.generic_type_index());
        let bit = group.filter(|_| !desc.props().contains(InstProps::VARIADIC)).map_or(0, |group| 1 << group);
        std::mem::replace(typed, *typed | bit) & bit == 0
    }

    fn attachments(&self, out: &mut String, inst: &Inst) {
        let (names, none) = (&self.func.names, Attachments::default());
        let all = inst.attachments.as_deref().unwrap_or(&none);
        let symbol = |symbol| format!("<mcsymbol {}>", &names[symbol]);
        let node = |node| names[node].to_owned();
        let comma = if self.cx.release.doubles_space_before_attachments() { ", " } else { "," };
        let mut separator = if inst.operands.len() > inst.leading_defs() { comma } else { "" };
        for (word, value) in [
            ("pre-instr-symbol", all.pre_symbol.map(symbol)),
            ("post-instr-symbol", all.post_symbol.map(symbol)),
            ("heap-alloc-marker", all.heap_alloc_marker.map(node)),
            ("pcsections", all.pc_sections.map(node)),
            ("mmra", all.mmra.map(node)),
            ("cfi-type", all.cfi_type.map(|kind| kind.to_string())),
            ("debug-instr-number", all.debug_number.map(|number| number.to_string())),
            ("debug-location", inst.debug_location.map(node)),
        ] {
            if let Some(value) = value {
                _ = write!(out, "{} {word} {value}", std::mem::replace(&mut separator, comma));
            }
        }
    }
}

fn opcode(out: &mut String, inst: &Inst) {
    if !inst.flags.difference(InstFlags::BUNDLED_PRED | InstFlags::BUNDLED_SUCC).is_empty() {
        let flags = INST_FLAGS.iter().filter(|(_, flag)| inst.flags.contains(*flag));
        flags.for_each(|(word, _)| out.extend([word, " "]));
    }
    out.push_str(inst.opcode.name());
}

/// Ties are written only where the opcode would not give exactly these.
fn has_unusual_ties(inst: &Inst, desc: InstDesc) -> bool {
    inst.regs().any(|reg| reg.tied.is_some())
        && inst.operands.iter().enumerate().any(|(index, operand)| match operand {
            Operand::Reg(reg) if reg.is_use() => {
                reg.tied.map(usize::from) != desc.operand(index).and_then(|operand| operand.tied_to())
            }
            _ => false,
        })
}
