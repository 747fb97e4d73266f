//! Memory operands.

use super::Reader;
use super::operand::first_word;
use crate::mir::{
    AddressSpace, Align, Global, IrName, MemBase, MemFlags, MemOperand, Symbol, Type,
};
use crate::text::Result;
use crate::text::grammar::memory::{Attributes, Base, MemoryOperand, Size};
use crate::text::grammar::token::Name;
use crate::text::ir::PointerConstant;
use crate::text::spelling::{MEM_FLAGS, TARGET_MEM_FLAGS, value_of};

/// The kinds of metadata that a memory operand can carry, in printing order. All but the last are
/// about aliasing.
const METADATA_KINDS: [&str; 5] = ["tbaa", "alias.scope", "noalias", "noalias.addrspace", "range"];

impl Reader<'_> {
    pub(super) fn memory_operand(
        &mut self,
        text: &str,
        written: &MemoryOperand,
    ) -> Result<MemOperand> {
        let ty = match written.size {
            Size::Type(ty) => Some(self.low_level_type(ty)?),
            Size::Bits(bits) => Some(Type::scalar(bits)),
            Size::Unknown => None,
        };
        let align = ty.map_or(Align::BYTE, |ty| Align::covering(ty.bytes().into()));
        let mut memory =
            MemOperand::new(written.access, ty, MemBase::Unknown, align, AddressSpace::FLAT);
        if !written.flags.is_empty() {
            self.memory_flags(&written.flags, &mut memory)?;
        }
        let scope = written.scope.map(Name::unquoted).filter(|scope| !scope.is_empty());
        memory.scope = scope.map(|scope| self.func.names.intern(&scope));
        (memory.ordering, memory.failure_ordering) = written.orderings;
        if let Some((base, offset)) = &written.address {
            (memory.base, memory.space) = self.memory_base(base)?;
            memory.offset = *offset;
        }
        let Attributes { space, align, base_align, ref others } = written.attributes;
        if align.is_some_and(|align| align.at_offset(memory.offset) != align) {
            return Err(self.error(text, "the offset is less aligned than 'align' says"));
        }
        memory.base_align = base_align.unwrap_or(memory.base_align);
        if !others.is_empty() {
            memory.metadata = Some(self.memory_metadata(others)?);
        }
        memory.space = match (space, &written.address) {
            (Some(space), _) => space,
            (None, Some((Base::Value(name), _))) => self.space_of_value(*name)?,
            (None, _) => memory.space,
        };
        Ok(memory)
    }

    fn memory_flags(&mut self, words: &[&str], memory: &mut MemOperand) -> Result<()> {
        let mut unknown = Vec::new();
        for &word in words {
            let table = if word.starts_with('"') { TARGET_MEM_FLAGS } else { MEM_FLAGS };
            let flag = value_of(table, &Name(word).unquoted());
            match flag {
                Some(flag) if memory.flags.contains(flag) => {
                    return Err(self.error(word, "this memory operand has the same flag twice"));
                }
                Some(MemFlags::THREAD_PRIVATE) => self.newer("memory flag", word)?,
                Some(_) => {}
                None => self.harmless("memory flag", word).map(|()| unknown.push(word))?,
            }
            memory.flags |= flag.unwrap_or_default();
        }
        memory.unknown_flags =
            (!unknown.is_empty()).then(|| self.func.names.intern(&unknown.join(" ")));
        Ok(())
    }

    fn memory_metadata(&mut self, written: &[(&str, &str)]) -> Result<Symbol> {
        let (mut known, mut unknown) =
            ([const { String::new() }; METADATA_KINDS.len()], String::new());
        for &(kind, text) in written {
            if let Some(place) = METADATA_KINDS.iter().position(|&known| known == kind) {
                let node = self.spell_metadata(text, |metadata, s| match kind {
                    "range" => metadata.reference(s),
                    _ => metadata.alias_reference(s),
                })?;
                known[place] = [", !", kind, " ", &node].concat();
            } else if kind.is_empty() {
                self.harmless("memory attribute", first_word(text))?;
                unknown.extend([", ", text]);
            } else {
                self.harmless("kind of metadata", kind)?;
                unknown.extend([", !", kind, " ", text.trim_end()]);
            }
        }
        Ok(self.func.names.intern(&(known.concat() + &unknown)))
    }

    /// The address, and where it points if that takes no look at the IR function.
    fn memory_base(&mut self, base: &Base) -> Result<(MemBase, AddressSpace)> {
        Ok(match *base {
            Base::Frame(object) => {
                (MemBase::Frame(self.frame_index(object)?), AddressSpace::PRIVATE)
            }
            Base::Value(name) if !self.locals()?.has_value(&name.unquoted()) => {
                let message =
                    format!("the IR function '{}' has no value '%{}'", self.func.name, name.0);
                return Err(self.error(name.0, message));
            }
            Base::Value(name) => (MemBase::Value(self.ir_name(name)), AddressSpace::FLAT),
            Base::Global(name) => (MemBase::Global(self.global(name)?), self.space_of_global(name)),
            Base::Constant(text) => {
                let constant = PointerConstant::scan(text.trim_matches('`'), &self.input.ir.types);
                let constant = constant.ok_or_else(|| self.error(text, "expected a pointer"))?;
                let base = match constant.global {
                    Some(name) => MemBase::Global(IrName::Named(self.func.names.intern(&name))),
                    None => MemBase::Constant(self.func.names.intern(&constant.spelling)),
                };
                (base, constant.space)
            }
            Base::Custom(name) => {
                if name.unquoted() != "GWSResource" {
                    self.harmless("custom address", name.0)?;
                }
                let text = self.func.names.intern(&format!("custom {}", name.0));
                (MemBase::Other(text), AddressSpace::FLAT)
            }
            Base::CallEntry(text, function) => {
                function.map(|name| self.global(name)).transpose()?;
                (MemBase::Other(self.func.names.intern(text.trim_end())), AddressSpace::CONSTANT)
            }
            Base::Worded(MemBase::Unknown) => (MemBase::Unknown, AddressSpace::FLAT),
            Base::Worded(MemBase::Stack) => (MemBase::Stack, AddressSpace::PRIVATE),
            Base::Worded(table) => (table, AddressSpace::CONSTANT),
        })
    }

    fn space_of_value(&self, name: Name) -> Result<AddressSpace> {
        // A newer LLVM may make pointers in new ways, and would have named any other space.
        let space = self.locals()?.space(&name.unquoted());
        let space = space.or(self.is_lenient().then_some(AddressSpace::FLAT));
        space.ok_or_else(|| self.error(name.0, "expected a pointer"))
    }

    fn space_of_global(&self, name: Name) -> AddressSpace {
        let globals = &self.cx.module.globals;
        let global = match globals.get(&*name.unquoted()) {
            Some(Global::Alias(other)) => globals.get(other),
            global => global,
        };
        if let Some(&Global::Variable(space)) = global { space } else { AddressSpace::FLAT }
    }
}
