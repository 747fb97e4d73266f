//! Scans the IR module for the few things that MIR leans on. It does not check the module, as llc
//! does.

mod callers;
mod constant;
mod dead_ends;
mod echo;
mod function_metadata;
mod global;
mod locals;
mod metadata;
mod origins;
mod pointer_constant;
mod queries;
mod signature;
mod symbols;

mod tuple;
mod types;
mod variable;

use std::borrow::Cow;
use std::collections::hash_map::Entry;
use std::sync::Arc;

use memchr::{memchr, memchr3};
use rustc_hash::FxHashMap;

pub use echo::{Additions, echo};
pub use function_metadata::{FunctionMetadata, HEAP_ADDRESS};
pub use global::{GlobalSymbol, SymbolKind};
pub use locals::Locals;
use metadata::Metadata;
pub use pointer_constant::PointerConstant;
use signature::{AttributeList, Signature};

pub use tuple::MetadataValue;
use types::NamedTypes;

use super::scanner::Scanner;
use super::{Result, Strictness};
use crate::diagnostic::{Diagnostic, Span};
use crate::mir::{AddressSpace, Attributes, Global, IrFunction, Module};

/// The module's facts, and where things stand in its text.
#[derive(Default)]
pub struct IrModule<'a> {
    file: &'a str,
    pub module: Module,
    /// None if the file has no module.
    pub span: Option<Span>,
    pub triple: Option<(String, Span)>,
    /// One for each of the module's functions.
    pub places: Vec<Places>,
    /// The definition of each variable.
    variables: FxHashMap<Box<str>, Span>,
    /// The string of each `module asm`.
    assembly: Vec<Span>,
    pub types: NamedTypes<'a>,
    pub metadata: Metadata<'a>,
    answers: queries::Answers,
}

/// Where the parts of a function stand.
#[derive(Clone, Copy, Default)]
pub struct Places {
    /// From `define` or `declare` to before the body.
    pub head: Span,
    pub name: Span,
    /// Between the parentheses.
    pub parameters: Span,
    /// Where another attribute may be written.
    pub attributes: usize,
    /// The closing quote of its `"target-features"`.
    pub features_end: Option<usize>,
    /// From after the attributes to the closing brace; the whole of a declaration.
    pub body: Span,
}

impl<'a> IrModule<'a> {
    pub fn scan(file: &'a str, span: Span, strictness: Strictness) -> Result<Self> {
        let mut scan = Scan {
            file,
            ir: Self { file, span: Some(span), ..Self::default() },
            ..Scan::default()
        };
        let mut s = Scanner::within(file, span);
        s.skip_lines();
        while s.peek().is_some() {
            scan.entity(&mut s, strictness)?;
            s.skip_lines();
        }
        scan.finish()
    }

    /// None for a parameter that goes by a number.
    pub fn parameter_names(&self, function: usize) -> Result<Vec<Option<Cow<'a, str>>>> {
        let s = Scanner::within(self.file, self.places[function].parameters);
        let is_named = |name: &Cow<str>| name.parse::<u32>().is_err();
        let parameters = signature::parameters(s, &self.types)?;
        Ok(parameters.into_iter().map(|(name, _)| name.filter(is_named)).collect())
    }

    /// Adds the function that llc makes up for a machine function in a file with no module.
    pub fn add_stand_in(&mut self, name: &str) -> usize {
        let index = self.module.functions.len();
        self.module.functions.push(IrFunction {
            name: name.into(),
            returns_void: true,
            ..IrFunction::default()
        });
        self.module.globals.insert(name.into(), Global::Function(index));
        self.places.push(Places::default());
        index
    }
}

#[derive(Default)]
struct Scan<'a> {
    file: &'a str,
    ir: IrModule<'a>,
    signatures: Vec<Signature<'a>>,
    groups: FxHashMap<u32, AttributeList>,
}

impl<'a> Scan<'a> {
    fn entity(&mut self, s: &mut Scanner<'a>, strictness: Strictness) -> Result<()> {
        let before = *s;
        match s.peek() {
            Some(b'@') => return self.variable(s),
            Some(b'!') => return self.ir.metadata.definition(s),
            Some(b'%') => return self.ir.types.definition(s),
            _ => {}
        }
        match s.word() {
            Some(keyword @ ("define" | "declare")) => {
                let mut signature = Signature::scan(s)?;
                signature.function.is_declaration = keyword == "declare";
                if keyword == "define" {
                    while s.peek() != Some(b'{') {
                        s.skip_token()?;
                        s.skip_lines();
                    }
                    signature.places.head = s.span_since(before.offset());
                    skip_body(s)?;
                } else {
                    // A declaration's metadata stands before its name.
                    signature.places.body = s.span_since(before.offset());
                    skip_statement(s)?;
                    signature.places.head = s.span_since(before.offset());
                }
                signature.places.body = s.span_since(signature.places.body.start as usize);
                let global = Global::Function(self.signatures.len());
                self.declare(&signature.function.name, global, signature.places.name)?;
                self.signatures.push(signature);
                Ok(())
            }
            Some("attributes") => {
                s.expect(b'#')?;
                let id = s.integer()?;
                s.expect(b'=')?;
                s.expect(b'{')?;
                self.groups.entry(id).or_default().scan_group(s)
            }
            Some("target") if s.keyword("triple") => {
                s.expect(b'=')?;
                let start = s.offset();
                self.ir.triple = Some((s.string()?.into_owned(), s.span_since(start)));
                Ok(())
            }
            Some("module") if s.keyword("asm") => {
                let start = s.offset();
                skip_statement(s).map(|()| self.ir.assembly.push(s.span_since(start)))
            }
            Some("target" | "source_filename" | "module" | "uselistorder" | "uselistorder_bb") => {
                skip_statement(s)
            }
            Some(comdat) if comdat.starts_with('$') => skip_statement(s),
            // A newer LLVM may have more kinds. A word alone is one that was cut off.
            Some(_) if strictness == Strictness::Lenient && !s.at_line_end() => skip_statement(s),
            _ => Err(before.expected("a definition or a declaration in the IR module")),
        }
    }

    fn variable(&mut self, s: &mut Scanner<'a>) -> Result<()> {
        let start = s.offset();
        s.expect(b'@')?;
        let name = s.name()?;
        let span = s.span_since(start);
        s.expect(b'=')?;
        self.ir.module.data_symbols.insert((*name).into(), symbols::linkage(*s));
        let mut space = AddressSpace::FLAT;
        let global = loop {
            if s.keyword("addrspace") {
                space = types::address_space(s)?;
            } else if s.keyword("global") || s.keyword("constant") || s.keyword("ifunc") {
                break Global::Variable(space);
            } else if s.keyword("alias") {
                break Global::Alias(aliasee(*s)?.into());
            } else if s.at_line_end() {
                return Err(s.expected("'global', 'constant' or 'alias'"));
            } else {
                s.skip_token()?;
            }
        };
        skip_statement(s)?;
        self.ir.metadata.add_variable(s.span_since(start));
        if let Global::Variable(_) = global {
            self.ir.variables.insert((*name).into(), s.span_since(span.end as usize));
        }
        self.declare(&name, global, span)
    }

    fn declare(&mut self, name: &str, global: Global, span: Span) -> Result<()> {
        match self.ir.module.globals.insert(name.into(), global) {
            Some(_) => {
                Err(Diagnostic::error(format!("the IR module defines '@{name}' twice")).at(span))
            }
            None => Ok(()),
        }
    }

    /// Resolves what may be defined after its use: attribute groups, types and metadata.
    fn finish(self) -> Result<IrModule<'a>> {
        let Self { file, mut ir, signatures, groups } = self;
        let mut shared: FxHashMap<&str, (Arc<Attributes>, Option<usize>)> = FxHashMap::default();
        for Signature { mut function, mut places, attributes, only_groups, work_group_size } in
            signatures
        {
            let merge = || attributes.merged(&groups).map_err(|error| error.at(places.name));
            (function.attributes, places.features_end) =
                match only_groups.map(|spelling| shared.entry(spelling)) {
                    Some(Entry::Occupied(known)) => known.get().clone(),
                    Some(Entry::Vacant(first)) => first.insert(merge()?).clone(),
                    None => merge()?,
                };
            if function.calling_conv.is_entry() || !function.is_declaration {
                let parameters =
                    signature::parameters(Scanner::within(file, places.parameters), &ir.types)?;
                let body = &file[places.body.range()];
                function.uniform_pointers =
                    locals::uniform_pointers(function.calling_conv, &parameters, body);
                function.parameters =
                    parameters.into_iter().map(|(_, parameter)| parameter).collect();
            }
            function.may_use_agprs =
                function.calling_conv.is_entry() && may_use_agprs(&file[places.body.range()]);
            function.required_work_group_size =
                work_group_size.and_then(|id| ir.metadata.integers(id).try_into().ok());
            function.returns_beside_unreachable =
                dead_ends::returns_beside_unreachable(&file[places.body.range()]);
            ir.module.functions.push(function);
            ir.places.push(places);
        }
        callers::mark_known_callers(file, &mut ir);
        symbols::lay_out_shared(file, &mut ir);
        ir.module.has_function_that_never_returns =
            ir.module.functions.iter().any(IrFunction::never_returns);
        ir.module.turns_xnack_off =
            ir.module.functions.iter().find_map(IrFunction::xnack_request) == Some(false);
        ir.module.flags = ir.metadata.module_flags();
        let has_debug_info = ir.module.flag("Debug Info Version") == Some(3);
        ir.metadata.number(file, ir.places.iter().map(|places| places.body), has_debug_info);
        ir.module.parameter_variables = ir.metadata.parameter_variables().into_iter().collect();
        ir.module.scope_lists = ir.metadata.scope_lists();
        ir.module.strings = ir.metadata.strings();
        Ok(ir)
    }
}

/// Whether a body calls anything but an intrinsic, or has inline assembly that asks for an AGPR.
fn may_use_agprs(body: &str) -> bool {
    let mut calls = body.lines().filter_map(|line| line.find(" call ").map(|at| &line[at..]));
    calls.any(|call| match call.contains(" asm ") {
        true => call.split('"').nth(3).is_some_and(|constraints| {
            constraints.split(',').any(|code| {
                code.trim_start_matches(['=', '&', '~', '+', '*', '{']).starts_with('a')
            })
        }),
        false => !call.contains("@llvm."),
    })
}

fn aliasee<'a>(mut s: Scanner<'a>) -> Result<Cow<'a, str>> {
    while !s.eat(b'@') {
        s.skip_token()?;
    }
    s.name()
}

/// Moves to the end of the line on which all brackets are closed again.
fn skip_statement(s: &mut Scanner) -> Result<()> {
    while !s.at_line_end() {
        skip_tree(s)?;
    }
    Ok(())
}

/// Moves past one token, or past a bracket and all that it holds.
pub fn skip_tree(s: &mut Scanner) -> Result<()> {
    let (before, mut depth) = (*s, 0usize);
    loop {
        match s.peek() {
            Some(b'(' | b'[' | b'{' | b'<') => depth += 1,
            Some(b')' | b']' | b'}' | b'>') => depth = depth.saturating_sub(1),
            None => return Err(before.error("this is never closed: the IR module ends too early")),
            Some(_) => {}
        }
        s.skip_token()?;
        if depth == 0 {
            return Ok(());
        }
        s.skip_lines();
    }
}

/// Moves past a function's body without looking at its instructions, which are most of a module.
fn skip_body(s: &mut Scanner) -> Result<()> {
    let (text, mut at, mut depth) = (s.rest(), 0, 0usize);
    let find = |byte, from: usize| {
        memchr(byte, &text[from..]).map_or(text.len(), |found| from + found + 1)
    };
    while let Some(found) = memchr3(b'{', b'}', b'"', &text[at..]).map(|found| at + found) {
        let in_comment = text[at..found].iter().rfind(|byte| b"\n;".contains(byte)) == Some(&b';');
        at = found + 1;
        match text[found] {
            _ if in_comment => at = find(b'\n', at),
            b'"' => at = find(b'"', at),
            b'{' => depth += 1,
            _ if depth > 1 => depth -= 1,
            _ => {
                s.advance(at);
                return Ok(());
            }
        }
    }
    Err(s.error("this function's body is never closed: the IR module ends too early"))
}
