//! Memory operands.

use super::Printer;
use super::operand::{parenthesized_type, push_offset};
use crate::mir::{AddressSpace, IrName, MemBase, MemFlags, MemOperand};
use crate::text::Buffer;
use crate::text::spelling::{
    MEM_BASES, MEM_FLAGS, ORDERINGS, TARGET_MEM_FLAGS, preposition, push_name, push_string,
    word_for,
};

impl Printer<'_> {
    pub fn memory(&self, out: &mut Buffer, memory: &MemOperand) {
        out.push_str("(");
        self.access(out, memory);
        match memory.ty {
            Some(ty) => parenthesized_type(out, ty),
            None => out.push_str("unknown-size"),
        }
        if memory.base != MemBase::Unknown || memory.offset != 0 {
            out.push_all([" ", preposition(memory.flags), " "]);
            self.memory_base(out, memory.base);
            push_offset(out, memory.offset);
        }
        let align = memory.align();
        if memory.ty.is_none_or(|ty| ty.bytes() != 0 && u64::from(ty.bytes()) != align.bytes()) {
            out.push_str(", align ");
            out.push_integer(align.bytes());
        }
        if align != memory.base_align {
            out.push_str(", basealign ");
            out.push_integer(memory.base_align.bytes());
        }
        if let Some(metadata) = memory.metadata {
            out.push_str(&self.func.names[metadata]);
        }
        if memory.space != AddressSpace::FLAT {
            out.push_str(", addrspace ");
            out.push_integer(memory.space.0);
        }
        out.push_str(")");
    }

    /// The words before the size.
    fn access(&self, out: &mut Buffer, memory: &MemOperand) {
        if !memory.flags.difference(MemFlags::LOAD | MemFlags::STORE).is_empty() {
            let is_set = |(_, flag): &&(&str, MemFlags)| memory.flags.contains(*flag);
            MEM_FLAGS.iter().filter(is_set).for_each(|(word, _)| out.push_all([word, " "]));
            TARGET_MEM_FLAGS
                .iter()
                .filter(is_set)
                .for_each(|(word, _)| out.push_all(["\"", word, "\" "]));
        }
        if let Some(words) = memory.unknown_flags {
            out.push_all([&self.func.names[words], " "]);
        }
        if memory.flags.contains(MemFlags::LOAD) {
            out.push_str("load ");
        }
        if memory.flags.contains(MemFlags::STORE) {
            out.push_str("store ");
        }
        if let Some(scope) = memory.scope {
            out.push_str("syncscope(");
            push_string(out, &self.func.names[scope]);
            out.push_str(") ");
        }
        for ordering in [memory.ordering, memory.failure_ordering].into_iter().flatten() {
            out.push_all([word_for(ORDERINGS, ordering), " "]);
        }
    }

    fn memory_base(&self, out: &mut Buffer, base: MemBase) {
        let names = &self.func.names;
        match base {
            MemBase::Frame(index) => self.frame_reference(out, index),
            MemBase::Value(name) | MemBase::Global(name) => {
                out.push_str(if matches!(base, MemBase::Value(_)) { "%ir." } else { "@" });
                match name {
                    IrName::Named(name) => push_name(out, &names[name]),
                    IrName::Numbered(number) => out.push_integer(number),
                }
            }
            MemBase::Constant(constant) => out.push_all(["`", &names[constant], "`"]),
            MemBase::Other(text) => out.push_str(&names[text]),
            worded => out.push_str(word_for(MEM_BASES, worded)),
        }
    }
}
