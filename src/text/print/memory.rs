//! Memory operands.

use super::Printer;
use super::operand::{parenthesized_type, push_offset};
use crate::mir::{AddressSpace, IrName, MemBase, MemFlags, MemOperand};
use crate::text::spelling::{
    MEM_BASES, MEM_FLAGS, ORDERINGS, TARGET_MEM_FLAGS, preposition, push_integer, push_name,
    push_string, word_for,
};

impl Printer<'_> {
    pub fn memory(&self, out: &mut String, memory: &MemOperand) {
        out.push('(');
        self.access(out, memory);
        match memory.ty {
            Some(ty) => parenthesized_type(out, ty),
            None => out.push_str("unknown-size"),
        }
        if memory.base != MemBase::Unknown || memory.offset != 0 {
            out.push(' ');
            out.push_str(preposition(memory.flags));
            out.push(' ');
            self.memory_base(out, memory.base);
            push_offset(out, memory.offset);
        }
        if memory
            .ty
            .is_none_or(|ty| ty.bytes() != 0 && u64::from(ty.bytes()) != memory.align().bytes())
        {
            out.push_str(", align ");
            push_integer(out, memory.align().bytes());
        }
        if memory.align() != memory.base_align {
            out.push_str(", basealign ");
            push_integer(out, memory.base_align.bytes());
        }
        out.extend(memory.metadata.map(|metadata| &self.func.names[metadata]));
        if memory.space != AddressSpace::FLAT {
            out.push_str(", addrspace ");
            push_integer(out, memory.space.0);
        }
        out.push(')');
    }

    /// The words before the size.
    fn access(&self, out: &mut String, memory: &MemOperand) {
        if !memory.flags.difference(MemFlags::LOAD | MemFlags::STORE).is_empty() {
            let is_set = |(_, flag): &&(&str, MemFlags)| memory.flags.contains(*flag);
            MEM_FLAGS.iter().filter(is_set).for_each(|(word, _)| out.extend([word, " "]));
            TARGET_MEM_FLAGS
                .iter()
                .filter(is_set)
                .for_each(|(word, _)| out.extend(["\"", word, "\" "]));
        }
        if let Some(words) = memory.unknown_flags {
            out.extend([&self.func.names[words], " "]);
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
            out.extend([word_for(ORDERINGS, ordering), " "]);
        }
    }

    fn memory_base(&self, out: &mut String, base: MemBase) {
        let names = &self.func.names;
        match base {
            MemBase::Frame(index) => self.frame_reference(out, index),
            MemBase::Value(name) | MemBase::Global(name) => {
                out.push_str(if matches!(base, MemBase::Value(_)) { "%ir." } else { "@" });
                match name {
                    IrName::Named(name) => push_name(out, &names[name]),
                    IrName::Numbered(number) => push_integer(out, number),
                }
            }
            MemBase::Constant(constant) => out.extend(["`", &names[constant], "`"]),
            MemBase::Other(text) => out.push_str(&names[text]),
            worded => out.push_str(word_for(MEM_BASES, worded)),
        }
    }
}
