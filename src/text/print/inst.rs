//! One instruction.

use std::fmt::Write;

use super::operand::Place;
use super::{Printer, inline_asm};
use crate::mir::{Attachments, Inst, InstFlags, InstId, Operand, RegOperand};
use crate::target::{InstProps, reg};
use crate::text::spelling::INST_FLAGS;

impl Printer<'_> {
    pub fn inst(&self, out: &mut String, id: InstId) {
        let inst = &self.func[id];
        let mut place = Place::new(&self.cx, inst);
        let (operands, defs) = (&inst.operands[..], place.results);
        for (index, def) in operands[..defs].iter().enumerate() {
            self.placed_operand(out, &mut place, index, def);
            if index + 1 < defs { out.push_str(", ") } else { out.push_str(" = ") }
        }
        if let Some(words) = inst.attachments.as_ref().and_then(|all| all.unknown_flags) {
            out.extend([&self.func.names[words], " "]);
        }
        opcode(out, inst);
        let is_machine_opcode = !place.desc.props().contains(InstProps::COMMON);
        let mut comments = inline_asm::Comments::new(inst, self.numbering());
        for (index, operand) in (defs..).zip(&operands[defs..]) {
            match *operand {
                _ if index == defs => out.push(' '),
                // These are half of all operands.
                Operand::Imm(0) if is_machine_opcode => {
                    out.push_str(", 0");
                    continue;
                }
                Operand::Reg(read) if read == RegOperand::implicit_use(reg::EXEC) => {
                    out.push_str(", implicit $exec");
                    continue;
                }
                Operand::Reg(read) if read == RegOperand::implicit_use(reg::MODE) => {
                    out.push_str(", implicit $mode");
                    continue;
                }
                _ => out.push_str(", "),
            }
            self.placed_operand(out, &mut place, index, operand);
            comments.write(out, index);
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
        self.placed_operand(out, &mut Place::new(&self.cx, inst), index, &inst.operands[index]);
    }

    #[cold]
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
            ("deactivation-symbol", all.deactivation_symbol.map(node)),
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
    let unspelled = InstFlags::BUNDLED_PRED | InstFlags::BUNDLED_SUCC | InstFlags::RELOAD_REUSE;
    let mut left = inst.flags.difference(unspelled);
    if left == InstFlags::NO_FP_EXCEPT {
        out.push_str("nofpexcept ");
        left = InstFlags::empty();
    }
    let mut words = INST_FLAGS.iter();
    while !left.is_empty()
        && let Some(&(word, flag)) = words.find(|(_, flag)| left.contains(*flag))
    {
        out.push_str(word);
        out.push(' ');
        left.remove(flag);
    }
    out.push_str(inst.opcode.name());
}
