//! Numbers metadata nodes as llc does: in the order in which a walk from the module's uses first
//! meets them.

use rustc_hash::{FxHashMap, FxHashSet};

use super::skip_statement;
use crate::diagnostic::Span;
use crate::mir::AliasScope;
use crate::text::Result;
use crate::text::grammar::token::integer;
use crate::text::scanner::Scanner;

#[derive(Default)]
pub struct Metadata<'a> {
    /// The text after each `!N = `.
    pub(super) nodes: FxHashMap<u32, &'a str>,
    pub(super) named: Vec<(&'a str, &'a str)>,
    /// The definitions of variables and aliases.
    pub(super) variables: Vec<Span>,
    /// The number that each node is printed with.
    pub(super) numbers: FxHashMap<u32, u32>,
    /// How many nodes the walk met; they have the numbers below this.
    pub(super) used: u32,
    /// The nodes that the walk met, by their text.
    pub(super) by_text: FxHashMap<&'a str, u32>,
}

/// The fields that come first among a node's operands, where that is not the order in which they
/// are written.
fn leading_fields(node: &str) -> &'static [&'static str] {
    match node.trim_start_matches("distinct").trim_start().split('(').next() {
        Some("!DISubprogram") => {
            &["file", "scope", "type", "unit", "declaration", "retainedNodes", "containingType"]
        }
        Some("!DICompileUnit") => {
            &["file", "enums", "retainedTypes", "globals", "imports", "macros"]
        }
        Some("!DILexicalBlock" | "!DILexicalBlockFile" | "!DIDerivedType" | "!DICompositeType") => {
            &["file", "scope", "baseType", "elements"]
        }
        Some("!DILocalVariable" | "!DIGlobalVariable" | "!DILabel") => &["scope", "file", "type"],
        Some("!DIModule") => &["file", "scope"],
        Some("!DILocation" | "!DIImportedEntity") => &["scope", "entity"],
        _ => &[],
    }
}

/// A `!N` in some text.
pub(super) struct Reference<'a> {
    pub(super) id: u32,
    /// The last word before it: a field's name or an attachment's kind.
    pub(super) label: &'a str,
    pub(super) span: Span,
}

pub(super) fn references<'a>(mut s: Scanner<'a>) -> impl Iterator<Item = Reference<'a>> {
    let mut label = "";
    std::iter::from_fn(move || {
        loop {
            s.skip_lines();
            let start = s.offset();
            if s.eat(b'!') {
                if let Some(id) = s.token(integer) {
                    return Some(Reference { id, label, span: s.span_since(start) });
                }
            } else if let Some(word) = s.word() {
                label = word;
            } else {
                s.skip_token().ok()?;
            }
        }
    })
}

fn operands(node: &str) -> Vec<u32> {
    let leading = leading_fields(node);
    let mut operands: Vec<_> = references(Scanner::new(node, 0)).collect();
    operands.sort_by_key(|operand| {
        leading.iter().position(|field| *field == operand.label).unwrap_or(leading.len())
    });
    operands.into_iter().map(|operand| operand.id).collect()
}

/// Visits what `root` reaches, depth first, wherever `enter` gives a node's text.
pub(super) fn walk<'t>(root: u32, mut enter: impl FnMut(u32) -> Option<&'t str>) {
    let mut stack = vec![root];
    while let Some(id) = stack.pop() {
        stack.extend(enter(id).map(operands).unwrap_or_default().into_iter().rev());
    }
}

impl<'a> Metadata<'a> {
    pub fn definition(&mut self, s: &mut Scanner<'a>) -> Result<()> {
        s.expect(b'!')?;
        let name = s.word().ok_or_else(|| s.expected("a metadata node's name or number"))?;
        s.expect(b'=')?;
        let start = s.offset();
        skip_statement(s)?;
        match name.parse() {
            Ok(id) => _ = self.nodes.insert(id, s.text_since(start)),
            Err(_) => self.named.push((name, s.text_since(start))),
        }
        Ok(())
    }

    pub fn add_variable(&mut self, definition: Span) {
        self.variables.push(definition);
    }

    /// The integers of a node such as `!{i32 64, i32 1, i32 1}`.
    pub fn integers(&self, id: u32) -> Vec<u32> {
        let words = self.nodes.get(&id).into_iter().flat_map(|node| node.split([' ', ',', '}']));
        words.filter_map(|word| word.parse().ok()).collect()
    }

    /// Each flag of the form `!{i32 1, !"name", i32 500}`.
    pub fn module_flags(&self) -> Vec<(String, i64)> {
        let lists = self.named.iter().filter(|(name, _)| *name == "llvm.module.flags");
        let mut seen = FxHashSet::default();
        let flags = lists
            .flat_map(|(_, list)| operands(list))
            .filter(|&id| seen.insert(id))
            .filter_map(|id| {
                let (name, value) = self.nodes.get(&id)?.split_once('"')?.1.split_once('"')?;
                Some((
                    name.to_owned(),
                    value.trim_end_matches(['}', ' ']).rsplit(' ').next()?.parse().ok()?,
                ))
            });
        flags.collect()
    }

    /// Each node in use of the form `!{!"exec"}`, by its printed number.
    pub fn strings(&self) -> FxHashMap<u32, Box<str>> {
        let string = |(id, node): (&u32, &&str)| {
            let inside = node.trim().strip_prefix("!{")?.strip_suffix('}')?.trim();
            let string = inside.strip_prefix("!\"")?.strip_suffix('"')?;
            Some((*self.numbers.get(id)?, string.into()))
        };
        self.nodes.iter().filter_map(string).collect()
    }

    /// The printed numbers of the debug variables that are parameters.
    pub fn parameter_variables(&self) -> Vec<u32> {
        let is_parameter =
            |text: &str| text.contains("!DILocalVariable") && text.contains(" arg: ");
        let parameters = self.nodes.iter().filter(|(_, text)| is_parameter(text));
        parameters.filter_map(|(id, _)| self.numbers.get(id).copied()).collect()
    }

    /// Each node in use that has the form of a list of alias scopes, by its printed number.
    pub fn scope_lists(&self) -> FxHashMap<u32, Vec<AliasScope>> {
        let number = |id: u32| self.numbers.get(&id).copied().filter(|&number| number < self.used);
        let scope = |id: u32| {
            let text = self.nodes.get(&id).filter(|text| !text.contains("!DI"))?;
            let domain = operands(text).into_iter().find(|&operand| operand != id)?;
            Some(AliasScope { node: number(id)?, domain: number(domain)? })
        };
        let list = |(&id, text): (&u32, &&str)| {
            let scopes: Option<Vec<_>> = operands(text).into_iter().map(scope).collect();
            Some((number(id)?, scopes?))
        };
        self.nodes.iter().filter(|(_, text)| text.starts_with("!{!")).filter_map(list).collect()
    }

    /// Walks from variables, named nodes and functions. llc drops debug information that states no
    /// version.
    pub fn number(
        &mut self,
        file: &'a str,
        bodies: impl Iterator<Item = Span>,
        has_debug_info: bool,
    ) {
        if self.nodes.is_empty() {
            return;
        }
        let attached = |span: Span| {
            let text = Some(&file[span.range()]).filter(|text| text.contains('!'));
            let lines = text.into_iter().flat_map(str::lines).filter(|line| line.contains('!'));
            let kept = lines.filter(move |line| {
                has_debug_info || !line.contains("dbg_") && !line.contains("llvm.dbg.")
            });
            let all = kept.flat_map(|line| references(Scanner::new(line, 0)));
            all.filter(move |reference| has_debug_info || reference.label != "dbg")
                .map(|reference| reference.id)
        };
        let named =
            self.named.iter().filter(|(name, _)| has_debug_info || !name.starts_with("llvm.dbg."));
        let roots = (self.variables.iter().copied().flat_map(attached))
            .chain(named.flat_map(|(_, list)| operands(list)))
            .chain(bodies.flat_map(attached));
        for root in roots.collect::<Vec<_>>() {
            walk(root, |id| self.meet(id));
        }
        self.number_unused(file);
    }

    /// Numbers a node, and gives its text if it is new. Equal nodes are one node unless they are
    /// `distinct`.
    fn meet(&mut self, id: u32) -> Option<&'a str> {
        let text = *self.nodes.get(&id).filter(|text| !text.starts_with("!DIExpression"))?;
        if self.numbers.contains_key(&id) {
            return None;
        }
        let number = if text.starts_with("distinct") {
            self.used
        } else {
            *self.by_text.entry(text).or_insert(self.used)
        };
        self.numbers.insert(id, number);
        (number == self.used).then(|| {
            self.used += 1;
            text
        })
    }

    /// A node that the module does not use keeps its number if nothing else can take it.
    fn number_unused(&mut self, file: &str) {
        let mut unused: Vec<u32> =
            self.nodes.keys().copied().filter(|id| !self.numbers.contains_key(id)).collect();
        if unused.is_empty() {
            return;
        }
        unused.sort_unstable();
        let has_alias_nodes =
            ["!alias.scope", "!noalias", "!tbaa"].iter().any(|kind| file.contains(kind));
        let taken = if has_alias_nodes { self.spare_start() } else { self.used };
        let mut spare = self.spare_start()..;
        for id in unused {
            let number = if id < taken { spare.next().unwrap_or(id) } else { id };
            self.numbers.insert(id, number);
        }
    }

    /// A number well above any that the file or a function's own nodes have.
    fn spare_start(&self) -> u32 {
        const ROOM_FOR_A_FUNCTION: u32 = 10_000;
        self.nodes
            .keys()
            .max()
            .map_or(0, |last| last.saturating_add(ROOM_FOR_A_FUNCTION).min(u32::MAX / 2))
    }

    /// The edits that give the module's text the new numbers. A second copy of a node gets a spare
    /// one.
    pub fn renumbering(&self, file: &str, module: Span) -> Vec<(Span, String)> {
        if self.numbers.iter().all(|(old, new)| old == new) {
            return Vec::new();
        }
        let (mut defined, mut edits) = (FxHashSet::default(), Vec::new());
        let mut spare = self.spare_start().saturating_add(self.nodes.len() as u32)..;
        for Reference { id, span, .. } in references(Scanner::within(file, module)) {
            let mut number = self.numbers.get(&id).copied().unwrap_or(id);
            if file[span.end as usize..].trim_ascii_start().starts_with('=')
                && !defined.insert(number)
            {
                number = spare.next().unwrap_or(number);
            }
            edits.push((span, format!("!{number}")));
        }
        edits
    }
}
