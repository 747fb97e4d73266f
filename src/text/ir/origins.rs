//! Follows a pointer of the IR function back to the object that it points into. LLVM's counterpart
//! is `getUnderlyingObject`.

use std::borrow::Cow;

use super::locals::Locals;
use super::skip_tree;
use super::types::NamedTypes;
use crate::text::scanner::Scanner;

/// LLVM looks no further.
const MOST_STEPS: usize = 10;

/// The intrinsics whose result points into the object of their first argument.
const KEEP_THE_OBJECT: [&str; 5] = [
    "llvm.amdgcn.make.buffer.rsrc",
    "llvm.launder.invariant.group",
    "llvm.ptrmask",
    "llvm.strip.invariant.group",
    "llvm.threadlocal.address",
];

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Pointer<'a> {
    Local(Cow<'a, str>),
    Global(Cow<'a, str>),
    /// Any other constant, as it is written.
    Constant(&'a str),
}

impl<'a> Pointer<'a> {
    /// Reads a type and a value.
    pub fn scan(mut s: Scanner<'a>, types: &NamedTypes) -> Option<Self> {
        types.scan(&mut s).ok()?;
        Self::scan_value(s)
    }

    /// Passes over the attributes that an argument may have.
    fn scan_value(mut s: Scanner<'a>) -> Option<Self> {
        loop {
            let start = s.offset();
            if s.eat(b'%') {
                return s.name().ok().map(Self::Local);
            } else if s.eat(b'@') {
                return s.name().ok().map(Self::Global);
            }
            match s.word() {
                Some("null" | "undef" | "poison") => {}
                Some("getelementptr" | "addrspacecast" | "bitcast" | "inttoptr") => {
                    skip_flags(&mut s);
                    skip_tree(&mut s).ok()?;
                }
                Some(_) => continue,
                None if s.peek() == Some(b'(') => {
                    skip_tree(&mut s).ok()?;
                    continue;
                }
                None => return None,
            }
            return Some(Self::Constant(s.text_since(start).trim()));
        }
    }

    /// None if that is undefined.
    pub fn object(mut self, locals: &Locals<'a>, types: &NamedTypes) -> Option<Self> {
        for _ in 0..MOST_STEPS {
            let text = match &self {
                Self::Local(name) => locals.definition(name),
                Self::Constant(text) => Some(*text),
                Self::Global(_) => None,
            };
            let Some(source) = text.and_then(|text| source(Scanner::new(text, 0), types)) else {
                break;
            };
            self = source;
        }
        (!matches!(self, Self::Constant("undef" | "poison"))).then_some(self)
    }
}

/// The pointer that an instruction or a constant expression only moves or casts.
fn source<'a>(mut s: Scanner<'a>, types: &NamedTypes) -> Option<Pointer<'a>> {
    match s.word()? {
        opcode @ ("getelementptr" | "bitcast" | "addrspacecast") => {
            skip_flags(&mut s);
            s.eat(b'(');
            if opcode == "getelementptr" {
                s = after(s, b',')?;
            }
            Pointer::scan(s, types)
        }
        "phi" => {
            types.scan(&mut s).ok()?;
            let mut first = s;
            skip_tree(&mut s).ok()?;
            let has_more = s.eat(b',') && s.eat(b'[');
            (first.eat(b'[') && !has_more).then(|| Pointer::scan_value(first))?
        }
        "call" | "tail" | "notail" | "musttail" => {
            s = after(s, b'@')?;
            let callee = s.name().ok()?;
            let keeps = KEEP_THE_OBJECT.iter().any(|name| callee.starts_with(name));
            (keeps && s.eat(b'(')).then(|| Pointer::scan(s, types))?
        }
        _ => None,
    }
}

fn skip_flags(s: &mut Scanner) {
    while ["inbounds", "nusw", "nuw"].into_iter().any(|flag| s.keyword(flag)) {}
}

/// What follows the first `mark` on the line that is in no brackets.
fn after(mut s: Scanner, mark: u8) -> Option<Scanner> {
    while !s.eat(mark) {
        (!s.at_line_end()).then(|| skip_tree(&mut s).ok())??;
    }
    Some(s)
}
