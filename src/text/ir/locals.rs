//! The values and blocks of one IR function, which its machine function may name.

use std::borrow::Cow;
use std::cell::OnceCell;
use std::sync::LazyLock;

use memchr::memmem::Finder;
use memchr::{memchr_iter, memchr2_iter};
use rustc_hash::{FxHashMap, FxHashSet};

use super::types::{NamedTypes, address_space};
use super::{IrModule, signature, skip_tree};
use crate::mir::{AddressSpace, Parameter};
use crate::target::CallingConv;
use crate::text::Result;
use crate::text::grammar::token::is_name_byte;
use crate::text::scanner::Scanner;

/// A numbered value or block goes by its digits.
pub struct Locals<'a> {
    types: &'a NamedTypes<'a>,
    values: FxHashMap<Cow<'a, str>, Definition<'a>>,
    labels: FxHashSet<Cow<'a, str>>,
}

enum Definition<'a> {
    Parameter(Option<AddressSpace>),
    /// The text from after its `=`, and where it points once that has been asked.
    Instruction(&'a str, OnceCell<Option<AddressSpace>>),
}

impl<'a> Locals<'a> {
    pub fn scan(file: &'a str, ir: &'a IrModule<'a>, function: usize) -> Result<Self> {
        let mut locals =
            Self { types: &ir.types, values: FxHashMap::default(), labels: FxHashSet::default() };
        if ir.span.is_none() {
            locals.labels.insert("entry".into());
            return Ok(locals);
        }
        let places = &ir.places[function];
        let parameters =
            signature::parameters(Scanner::within(file, places.parameters), &ir.types)?;
        for (name, parameter) in named(&parameters) {
            locals.values.insert(name, Definition::Parameter(parameter.space));
        }
        // Every definition ends in `=` and every label in `:`, so the instructions need no reading.
        let body = &file[places.body.range()];
        locals.values.reserve(memchr_iter(b'=', body.as_bytes()).count());
        for at in memchr2_iter(b'=', b':', body.as_bytes()) {
            let Some((before, name)) = last_name(&body[..at]) else { continue };
            if body[at..].starts_with(':') {
                locals.labels.insert(name);
            } else if before.ends_with('%') {
                locals
                    .values
                    .insert(name, Definition::Instruction(&body[at + 1..], OnceCell::new()));
            }
        }
        Ok(locals)
    }

    pub fn has_label(&self, name: &str) -> bool {
        self.labels.contains(name)
    }

    pub fn has_value(&self, name: &str) -> bool {
        self.values.contains_key(name)
    }

    /// The text from after the `=` of the instruction that defines the value.
    pub fn definition(&self, name: &str) -> Option<&'a str> {
        if let Definition::Instruction(text, _) = self.values.get(name)? {
            Some(text)
        } else {
            None
        }
    }

    pub fn is_alloca(&self, name: &str) -> bool {
        let Some(Definition::Instruction(text, _)) = self.values.get(name) else { return false };
        Scanner::new(text, 0).keyword("alloca")
    }

    /// Where the value points; none if it is no pointer.
    pub fn space(&self, name: &str) -> Option<AddressSpace> {
        match self.values.get(name)? {
            Definition::Parameter(space) => *space,
            Definition::Instruction(text, space) => {
                *space.get_or_init(|| result_space(Scanner::new(text, 0), self.types).ok()?)
            }
        }
    }
}

type Written<'a> = (Option<Cow<'a, str>>, Parameter);

/// Each parameter with its name, or the number that it goes by.
fn named<'a>(parameters: &[Written<'a>]) -> impl Iterator<Item = (Cow<'a, str>, Parameter)> {
    parameters.iter().scan(0u32, |unnamed, (name, parameter)| {
        let name = name.clone().unwrap_or_else(|| unnamed.to_string().into());
        *unnamed += u32::from(name.bytes().all(|byte| byte.is_ascii_digit()));
        Some((name, *parameter))
    })
}

/// See [`IrFunction::uniform_pointers`](crate::mir::IrFunction::uniform_pointers).
pub fn uniform_pointers(
    convention: CallingConv,
    parameters: &[Written],
    body: &str,
) -> FxHashSet<Box<str>> {
    static MARK: LazyLock<Finder> = LazyLock::new(|| Finder::new("!amdgpu.uniform"));
    let in_sgprs = named(parameters).filter_map(|(name, parameter)| {
        let is_scalar = convention.is_kernel() || parameter.is_in_reg;
        (is_scalar && parameter.space.is_some()).then_some(name)
    });
    let mut done = 0;
    let marked = MARK.find_iter(body.as_bytes()).filter_map(|at| {
        let line = body[std::mem::replace(&mut done, at)..at].rsplit_once('\n')?.1;
        let mut s = Scanner::new(line, 0);
        s.eat(b'%').then(|| s.name().ok())?
    });
    in_sgprs.map(Box::from).chain(marked.map(Box::from)).collect()
}

/// Splits the name that ends `text` from what comes before it.
fn last_name(text: &str) -> Option<(&str, Cow<'_, str>)> {
    let text = text.trim_ascii_end();
    if let Some(unclosed) = text.strip_suffix('"') {
        let (before, quoted) = text.split_at(unclosed.rfind('"')?);
        return Some((before, Scanner::new(quoted, 0).string().ok()?));
    }
    let (before, name) = text
        .split_at(text.len() - text.bytes().rev().take_while(|&byte| is_name_byte(byte)).count());
    (!name.is_empty()).then(|| (before, name.into()))
}

/// Each kind of instruction spells its result's type in another place.
fn result_space(mut s: Scanner, types: &NamedTypes) -> Result<Option<AddressSpace>> {
    let opcode = s.word().unwrap_or_default();
    let mut skip_past = |is_mark: fn(&mut Scanner) -> bool| -> Result<bool> {
        while !s.at_line_end() {
            if is_mark(&mut s) {
                return Ok(true);
            }
            skip_tree(&mut s)?;
        }
        Ok(false)
    };
    match opcode {
        "alloca" if skip_past(|s| s.prefix(", addrspace") || s.prefix(",addrspace"))? => {
            return address_space(&mut s).map(Some);
        }
        "alloca" => return Ok(Some(AddressSpace::FLAT)),
        "bitcast" | "addrspacecast" | "inttoptr" => skip_past(|s| s.keyword("to"))?,
        "getelementptr" | "select" | "atomicrmw" | "va_arg" => skip_past(|s| s.eat(b','))?,
        _ => true,
    };
    while !s.at_line_end() {
        if let Ok(layout) = types.scan(&mut s.clone()) {
            return Ok(if opcode.starts_with("extract") {
                layout.inner_space
            } else {
                layout.space
            });
        }
        skip_tree(&mut s)?;
    }
    Ok(None)
}
