//! The constants that memory operands put in backquotes, such as `ptr addrspace(1) null`.

use std::borrow::Cow;

use super::types::NamedTypes;
use crate::mir::AddressSpace;
use crate::text::scanner::Scanner;

pub struct PointerConstant<'a> {
    pub space: AddressSpace,
    /// With an opaque pointer type, even where the text has `i32*`. The value is left as it is
    /// written.
    pub spelling: String,
    /// The global that llc folds it to, if it is the very start of one.
    pub global: Option<Cow<'a, str>>,
}

impl<'a> PointerConstant<'a> {
    /// None if it is no pointer.
    pub fn scan(text: &'a str, types: &NamedTypes) -> Option<Self> {
        let mut s = Scanner::new(text, 0);
        let space = types.scan(&mut s).ok()?.space?;
        let value = text[s.offset()..].trim_end();
        let spelling = match space {
            AddressSpace::FLAT => format!("ptr {value}"),
            AddressSpace(number) => format!("ptr addrspace({number}) {value}"),
        };
        Some(Self { space, spelling, global: start_of_global(s, types) })
    }
}

/// `@g`, or a `getelementptr` of it whose indices are all zero or undefined.
fn start_of_global<'a>(mut s: Scanner<'a>, types: &NamedTypes) -> Option<Cow<'a, str>> {
    if s.keyword("getelementptr") {
        while s.word().is_some() {}
        s.expect(b'(').and_then(|()| types.scan(&mut s)).ok()?;
        s.expect(b',').and_then(|()| types.scan(&mut s)).ok()?;
    }
    let name = s.expect(b'@').and_then(|()| s.name()).ok()?;
    while s.eat(b',') {
        s.word().and(s.word()).filter(|index| matches!(*index, "0" | "undef" | "poison"))?;
    }
    Some(name)
}
