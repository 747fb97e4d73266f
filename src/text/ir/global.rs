//! Reads all that the object file says of each global, when somebody asks for it.

use std::borrow::Cow;

use super::{IrModule, constant, skip_tree};
use crate::diagnostic::Span;
use crate::mir::{Align, Constant, SymbolFacts};
use crate::text::Result;
use crate::text::scanner::Scanner;

#[derive(Clone, Debug, Default)]
pub struct GlobalSymbol<'a> {
    pub name: Cow<'a, str>,
    /// Its name in the input.
    pub span: Span,
    pub kind: SymbolKind,
    pub facts: SymbolFacts,
    pub is_declaration: bool,
    pub has_unnamed_addr: bool,
    pub section: Option<Cow<'a, str>>,
    pub comdat: Option<Cow<'a, str>>,
    pub alignment: Option<Align>,
    /// Each kind of metadata, such as `reqd_work_group_size`, with the number of its node.
    pub attachments: Vec<(&'a str, u32)>,
    /// The first of its keywords that no field here stands for, though it bears on the object file.
    pub other_keyword: Option<&'a str>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum SymbolKind {
    #[default]
    Function,
    Variable,
    Alias,
}

/// What an alias stands for.
pub struct Aliasee {
    pub address: Constant,
    /// None if the alias has a function's type.
    pub size: Option<u64>,
}

impl<'a> IrModule<'a> {
    /// The module's functions, in order, then its variables and aliases.
    pub fn symbols(&self) -> Result<Vec<GlobalSymbol<'a>>> {
        let scan = |span| {
            let symbol = GlobalSymbol::scan(Scanner::within(self.file, span))?;
            Ok(GlobalSymbol {
                facts: self.module.symbol(&symbol.name).unwrap_or_default(),
                ..symbol
            })
        };
        let functions = self.module.functions.iter().zip(&self.places).map(|(function, places)| {
            let symbol = scan(places.head)?;
            // A file with no module has no head to take the name from.
            let name = if self.span.is_some() { symbol.name } else { function.name.clone().into() };
            Ok(GlobalSymbol { name, is_declaration: function.is_declaration, ..symbol })
        });
        functions.chain(self.metadata.variables.iter().copied().map(scan)).collect()
    }

    pub fn aliasee(&self, alias: &GlobalSymbol) -> Result<Aliasee> {
        let s = &mut Scanner::new(&self.file[alias.span.end as usize..], alias.span.end as usize);
        while !s.keyword("alias") {
            s.skip_token()?;
        }
        let size = Some(self.types.scan(s)?.size()).filter(|_| s.peek() != Some(b'('));
        while !s.eat(b',') {
            skip_tree(s)?;
        }
        Ok(Aliasee { address: constant::scan_pointer(s, &self.types)?, size })
    }

    /// The globals that a function's body names, as often as it does.
    pub fn globals_named_by(&self, function: usize) -> impl Iterator<Item = Cow<'a, str>> {
        let body = &self.file[self.places[function].body.range()];
        body.split('@').skip(1).filter_map(|rest| Scanner::new(rest, 0).name().ok())
    }

    /// Where `text` first stands in the module.
    pub fn place_of(&self, text: &str) -> Option<Span> {
        let module = self.span?.range();
        let start = module.start + self.file[module].find(text)?;
        Some(Span::new(start..start + text.len()))
    }

    /// The lines of `module asm`.
    pub fn assembly(&self) -> impl Iterator<Item = Result<Cow<'a, str>>> {
        self.assembly.iter().map(|&span| Scanner::within(self.file, span).string())
    }
}

impl<'a> GlobalSymbol<'a> {
    fn scan(mut s: Scanner<'a>) -> Result<Self> {
        let mut symbol = Self::default();
        while let Some(next) = s.peek() {
            let start = s.offset();
            if s.eat(b'@') || s.eat(b'%') {
                let name = s.name()?;
                if next == b'@' && symbol.name.is_empty() {
                    (symbol.name, symbol.span) = (name, s.span_since(start));
                }
            } else if s.eat(b'!') {
                let kind = s.word().filter(|_| s.eat(b'!'));
                symbol.attachments.extend(kind.and_then(|kind| Some((kind, s.integer().ok()?))));
            } else if let Some(word) = s.word() {
                symbol.note(word, &mut s)?;
            } else {
                skip_tree(&mut s)?;
            }
            s.skip_lines();
        }
        Ok(symbol)
    }

    fn note(&mut self, word: &'a str, s: &mut Scanner<'a>) -> Result<()> {
        match word {
            "external" | "extern_weak" => self.is_declaration = true,
            "unnamed_addr" => self.has_unnamed_addr = true,
            "global" | "constant" => self.kind = SymbolKind::Variable,
            "alias" => self.kind = SymbolKind::Alias,
            "section" => self.section = Some(s.string()?),
            "comdat" if s.eat(b'(') => {
                s.expect(b'$')?;
                self.comdat = Some(s.name()?);
                s.expect(b')')?;
            }
            "comdat" => self.comdat = Some(self.name.clone()),
            // Before a function's name, it is the result's.
            "align" if !self.name.is_empty() => self.alignment = Align::new(s.integer()?),
            "thread_local" | "ifunc" | "prefix" | "prologue" | "partition" => {
                self.other_keyword.get_or_insert(word);
            }
            _ => {}
        }
        Ok(())
    }

    pub fn attachment(&self, kind: &str) -> Option<u32> {
        self.attachments.iter().find(|(known, _)| *known == kind).map(|&(_, node)| node)
    }
}
