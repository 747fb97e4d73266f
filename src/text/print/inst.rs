//! One instruction.

use std::fmt::Write;

use super::Printer;
use super::operand::Place;
use crate::mir::{Attachments, Inst, InstFlags, InstId};
use crate::text::Buffer;
use crate::text::spelling::INST_FLAGS;

impl Printer<'_> {
    pub fn inst(&self, id: InstId) -> String {
        Buffer::spell(|out| self.write_inst(out, id))
    }

    /// One operand by itself, with its type and its tie.
    pub fn operand(&self, id: InstId, index: usize) -> String {
        let (mut place, operand) =
            (Place::new(&self.cx, &self.func[id]), &self.func[id].operands[index]);
        Buffer::spell(|out| self.placed_operand(out, &mut place, index, operand))
    }

    #[inline(always)]
    pub(super) fn write_inst(&self, out: &mut Buffer, id: InstId) {
        let inst = &self.func[id];
        let mut place = Place::new(&self.cx, inst);
        let (results, inputs) = inst.operands.split_at(place.results);
        for (index, result) in results.iter().enumerate() {
            self.placed_operand(out, &mut place, index, result);
            if index + 1 < results.len() { out.push_str(", ") } else { out.push_str(" = ") }
        }
        if let Some(words) = inst.attachments.as_ref().and_then(|all| all.unknown_flags) {
            out.push_all([&self.func.names[words], " "]);
        }
        opcode(out, inst);
        if !inputs.is_empty() {
            out.push_str(" ");
            for (index, input) in (results.len()..).zip(inputs) {
                self.placed_operand(out, &mut place, index, input);
                out.push_str(", ");
            }
            out.take_back(", ");
        }
        if inst.attachments.is_some() || inst.debug_location.is_some() {
            self.attachments(out, inst);
        }
        for (index, memory) in inst.memory.iter().enumerate() {
            if index == 0 {
                out.push_str(" :: ")
            } else {
                out.push_str(", ")
            }
            self.memory(out, memory);
        }
    }

    #[cold]
    fn attachments(&self, out: &mut Buffer, inst: &Inst) {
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

#[inline]
fn opcode(out: &mut Buffer, inst: &Inst) {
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
        out.push_str(" ");
        left.remove(flag);
    }
    let (text, length) = inst.opcode.spelling();
    out.push_start(text, length);
}
