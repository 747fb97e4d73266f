//! Memory operands, such as `(volatile load (s32) from %ir.p + 4, align 2, addrspace 1)`.

use super::blocks::alignment;
use super::{Reader, operand};
use crate::mir::{AddressSpace, Align, Global, IrName, MemBase, MemFlags, MemOperand, Type};
use crate::text::Result;
use crate::text::ir::PointerConstant;
use crate::text::scanner::Scanner;
use crate::text::spelling::{
    MEM_BASES, MEM_FLAGS, ORDERINGS, TARGET_MEM_FLAGS, preposition, value_of,
};

/// The kinds of metadata that a memory operand can carry, in printing order. All but the last are about aliasing.
const METADATA_KINDS: [&str; 5] = ["tbaa", "alias.scope", "noalias", "noalias.addrspace", "range"];

/// Where the address points, if the text does not say.
enum Pointee<'s> {
    In(AddressSpace),
    /// Wherever this IR value does, which takes a look at the IR function to learn.
    Like(std::borrow::Cow<'s, str>, Scanner<'s>),
}

impl Reader<'_> {
    pub(super) fn memory_operand(&mut self, s: &mut Scanner) -> Result<MemOperand> {
        s.expect(b'(')?;
        let mut memory = MemOperand::new(
            MemFlags::empty(),
            None,
            MemBase::Unknown,
            Align::BYTE,
            AddressSpace::FLAT,
        );
        self.memory_flags(s, &mut memory)?;
        if s.keyword("syncscope") {
            let scope = s.parenthesized(Scanner::string)?;
            memory.scope = (!scope.is_empty()).then(|| self.func.names.intern(&scope));
        }
        (memory.ordering, memory.failure_ordering) =
            (s.keyword_in(ORDERINGS), s.keyword_in(ORDERINGS));
        memory.ty = self.memory_size(s)?;
        memory.base_align = memory.ty.map_or(Align::BYTE, |ty| Align::covering(ty.bytes().into()));

        let mut pointee = Pointee::In(AddressSpace::FLAT);
        if !matches!(s.peek(), Some(b',' | b')')) {
            s.expect_keyword(preposition(memory.flags))?;
            (memory.base, pointee) = self.memory_base(s)?;
            memory.offset = operand::offset(s)?;
        }
        let mut metadata: [Option<String>; METADATA_KINDS.len()] = Default::default();
        let mut unknown = String::new();
        while s.eat(b',') {
            let before = *s;
            if s.keyword("addrspace") {
                pointee = Pointee::In(AddressSpace(s.integer()?));
            } else if s.keyword("basealign") {
                memory.base_align = alignment(s)?;
            } else if s.keyword("align") {
                memory.base_align = alignment(s)?;
                if memory.align() != memory.base_align {
                    return Err(before.error("the offset is less aligned than this says"));
                }
            } else if let Some(kind) = metadata_kind(s) {
                let node = self.metadata_node(s, |metadata, s| match METADATA_KINDS[kind] {
                    "range" => metadata.reference(s),
                    _ => metadata.alias_reference(s),
                })?;
                metadata[kind] = Some(format!(", !{} {node}", METADATA_KINDS[kind]));
            } else {
                _ = s.eat(b'!');
                let word = s.word().filter(|word| word.starts_with(char::is_alphabetic));
                let word = word.ok_or_else(|| {
                    before.expected("'align', 'basealign', 'addrspace' or metadata")
                })?;
                self.harmless("memory attribute", word, s.span_since(before.offset()))?;
                *s = before;
                unknown.extend([", ", s.item_text()?]);
            }
        }
        s.expect(b')')?;
        if metadata.iter().any(Option::is_some) || !unknown.is_empty() {
            let text = String::from_iter(metadata.into_iter().flatten().chain([unknown]));
            memory.metadata = Some(self.func.names.intern(&text));
        }
        memory.space = match pointee {
            Pointee::In(space) => space,
            Pointee::Like(name, place) => {
                // A newer LLVM may make pointers in new ways, and would have named any other space.
                let space = self.locals()?.space(&name);
                let space = space.or(self.is_lenient().then_some(AddressSpace::FLAT));
                space.ok_or_else(|| place.expected("a pointer"))?
            }
        };
        Ok(memory)
    }

    fn memory_base<'s>(&mut self, s: &mut Scanner<'s>) -> Result<(MemBase, Pointee<'s>)> {
        let before = *s;
        let (base, space) = match s.peek() {
            Some(b'%') if s.prefix("%ir.") => return self.ir_value(s, before),
            Some(b'%') => (MemBase::Frame(self.frame_reference(s)?), AddressSpace::PRIVATE),
            Some(b'@') => {
                let global = self.global(s)?;
                (MemBase::Global(global), self.global_space(global))
            }
            Some(b'`') => {
                let constant = PointerConstant::scan(s.delimited('`')?, &self.input.ir.types);
                let constant = constant.ok_or_else(|| before.expected("a pointer"))?;
                let base = match constant.global {
                    Some(name) => MemBase::Global(IrName::Named(self.func.names.intern(&name))),
                    None => MemBase::Constant(self.func.names.intern(&constant.spelling)),
                };
                (base, constant.space)
            }
            _ if s.keyword("custom") => {
                let name = s.string()?;
                if name != "GWSResource" {
                    self.harmless("custom address", &name, s.span_since(before.offset()))?;
                }
                let text = self.func.names.intern(&format!("custom {name:?}"));
                (MemBase::Other(text), AddressSpace::FLAT)
            }
            _ if s.keyword("call-entry") => {
                if s.eat(b'&') {
                    s.name().map(drop)?
                } else {
                    self.global(s).map(drop)?
                }
                (
                    MemBase::Other(self.func.names.intern(s.text_since(before.offset()))),
                    AddressSpace::CONSTANT,
                )
            }
            _ => match s.keyword_in(MEM_BASES).ok_or_else(|| s.expected("an address"))? {
                MemBase::Unknown => (MemBase::Unknown, AddressSpace::FLAT),
                MemBase::Stack => (MemBase::Stack, AddressSpace::PRIVATE),
                table => (table, AddressSpace::CONSTANT),
            },
        };
        Ok((base, Pointee::In(space)))
    }

    fn ir_value<'s>(
        &mut self,
        s: &mut Scanner<'s>,
        place: Scanner<'s>,
    ) -> Result<(MemBase, Pointee<'s>)> {
        let is_numbered = s.peek().is_some_and(|first| first.is_ascii_digit());
        let name = s.name()?;
        if !self.locals()?.has_value(&name) {
            return Err(
                place.error(format!("the IR function '{}' has no value '%{name}'", self.func.name))
            );
        }
        let value = match name.parse() {
            Ok(number) if is_numbered => IrName::Numbered(number),
            _ => IrName::Named(self.func.names.intern(&name)),
        };
        Ok((MemBase::Value(value), Pointee::Like(name, place)))
    }

    fn global_space(&self, global: IrName) -> AddressSpace {
        let globals = &self.cx.module.globals;
        let global = match global {
            IrName::Named(name) => globals.get(&self.func.names[name]),
            IrName::Numbered(number) => globals.get(&*number.to_string()),
        };
        let global =
            if let Some(Global::Alias(other)) = global { globals.get(other) } else { global };
        if let Some(&Global::Variable(space)) = global { space } else { AddressSpace::FLAT }
    }

    fn memory_flags(&mut self, s: &mut Scanner, memory: &mut MemOperand) -> Result<()> {
        let (flags, mut unknown) = (&mut memory.flags, Vec::new());
        loop {
            let before = *s;
            let flag = match s.peek() {
                Some(b'"') => value_of(TARGET_MEM_FLAGS, &s.string()?),
                Some(b'a'..=b'z') if !s.clone().keyword("load") && !s.clone().keyword("store") => {
                    s.word().and_then(|word| value_of(MEM_FLAGS, word))
                }
                _ => break,
            };
            let (text, span) = (s.text_since(before.offset()), s.span_since(before.offset()));
            match flag {
                Some(flag) if flags.contains(flag) => {
                    return Err(before.error("this memory operand has the same flag twice"));
                }
                Some(MemFlags::THREAD_PRIVATE) => self.input.novelties.newer(text, span)?,
                Some(_) => {}
                None => self.harmless("memory flag", text, span).map(|()| unknown.push(text))?,
            }
            *flags |= flag.unwrap_or_default();
        }
        flags.set(MemFlags::LOAD, s.keyword("load"));
        flags.set(MemFlags::STORE, s.keyword("store"));
        if !flags.intersects(MemFlags::LOAD | MemFlags::STORE) {
            return Err(s.expected("'load' or 'store'"));
        }
        memory.unknown_flags =
            (!unknown.is_empty()).then(|| self.func.names.intern(&unknown.join(" ")));
        Ok(())
    }

    fn memory_size(&self, s: &mut Scanner) -> Result<Option<Type>> {
        let before = *s;
        match s.peek() {
            Some(b'(') => s.parenthesized(|s| self.low_level_type(s)).map(Some),
            Some(b'0'..=b'9') => {
                let bits = s
                    .integer::<u32>()?
                    .checked_mul(8)
                    .ok_or_else(|| before.error("this size is too large"))?;
                Ok(Some(Type::scalar(bits)))
            }
            _ if s.keyword("unknown-size") => Ok(None),
            _ => Err(s.expected("an ordering, a type in parentheses or 'unknown-size'")),
        }
    }
}

fn metadata_kind(s: &mut Scanner) -> Option<usize> {
    let mut ahead = *s;
    let kind = ahead.eat(b'!').then(|| ahead.word())??;
    METADATA_KINDS.iter().position(|&known| known == kind).inspect(|_| *s = ahead)
}
