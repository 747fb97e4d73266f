//! Spells a machine function's references to metadata as llc prints them.

use rustc_hash::FxHashMap;

use super::metadata::{Metadata, Reference, references, walk};
use super::{skip_statement, skip_tree};
use crate::text::scanner::Scanner;
use crate::text::{MAX_NESTING, Result};

/// The module's nodes and one machine function's own.
pub struct FunctionMetadata<'a> {
    module: &'a Metadata<'a>,
    own: FxHashMap<u32, String>,
    /// The nodes that only this function's memory operands use, which it must therefore print, in
    /// order.
    adopted: Vec<u32>,
    numbers: FxHashMap<u32, u32>,
}

impl<'a> FunctionMetadata<'a> {
    pub fn new(module: &'a Metadata<'a>) -> Self {
        Self {
            module,
            own: FxHashMap::default(),
            adopted: Vec::new(),
            numbers: FxHashMap::default(),
        }
    }

    /// Reads an item of `machineMetadataNodes`.
    pub fn definition(&mut self, s: &mut Scanner) -> Result<()> {
        s.expect(b'!')?;
        let id = s.integer()?;
        s.expect(b'=')?;
        let start = s.offset();
        skip_statement(s)?;
        self.own.insert(id, s.text_since(start).to_owned());
        Ok(())
    }

    fn text(&self, id: u32) -> Option<&str> {
        self.module.nodes.get(&id).copied().or_else(|| self.own.get(&id).map(String::as_str))
    }

    fn used_number(&self, id: u32) -> Option<u32> {
        let of_module = self.module.numbers.get(&id).filter(|&&number| number < self.module.used);
        of_module.or_else(|| self.numbers.get(&id)).copied()
    }

    /// `!N`, or the node itself where llc prints it in place.
    fn spelling(&self, id: u32, depth: usize) -> String {
        let inline = self
            .text(id)
            .filter(|text| text.starts_with("!DIExpression") || text.starts_with("!DILocation"));
        match (
            self.used_number(id),
            inline.and_then(|text| inline_node(&mut Scanner::new(text, 0)).ok()),
        ) {
            (None, Some(node)) if depth < MAX_NESTING => self.inline_spelling(&node, depth + 1),
            (number, _) => {
                format!("!{}", number.or(self.module.numbers.get(&id).copied()).unwrap_or(id))
            }
        }
    }

    fn inline_spelling(&self, node: &str, mut depth: usize) -> String {
        if let Some(number) = self.module.by_text.get(node) {
            return format!("!{number}");
        }
        rewritten(node, |reference| match reference.label {
            "inlinedAt" => self.spelling(reference.id, std::mem::replace(&mut depth, MAX_NESTING)),
            _ => self.spelling(reference.id, MAX_NESTING),
        })
    }

    fn id(&self, s: &mut Scanner) -> Result<u32> {
        let before = *s;
        s.expect(b'!')?;
        let id = s.integer()?;
        self.text(id)
            .map(|_| id)
            .ok_or_else(|| before.error(format!("use of undefined metadata '!{id}'")))
    }

    /// Reads a reference to a node, and spells it as llc would.
    pub fn reference(&self, s: &mut Scanner) -> Result<String> {
        if !s.rest().starts_with(b"!DI") && !s.rest().starts_with(HEAP_ADDRESS.as_bytes()) {
            return self.id(s).map(|id| self.spelling(id, 0));
        }
        inline_node(s).map(|node| self.inline_spelling(&node, 0))
    }

    /// Reads a memory operand's reference to a node about aliasing, which the function adopts if
    /// need be.
    pub fn alias_reference(&mut self, s: &mut Scanner) -> Result<String> {
        if s.rest().starts_with(HEAP_ADDRESS.as_bytes()) {
            return self.reference(s);
        }
        let root = self.id(s)?;
        let Self { module, own, adopted, numbers, .. } = self;
        walk(root, |id| {
            let is_numbered = module.numbers.get(&id).is_some_and(|&n| n < module.used)
                || numbers.contains_key(&id);
            let text = module
                .nodes
                .get(&id)
                .copied()
                .or(own.get(&id).map(String::as_str))
                .filter(|_| !is_numbered)?;
            numbers.insert(id, module.used + adopted.len() as u32);
            adopted.push(id);
            Some(text)
        });
        Ok(self.spelling(root, 0))
    }

    /// The items of `machineMetadataNodes`.
    pub fn definitions(&self) -> impl Iterator<Item = String> {
        self.adopted.iter().map(|&id| {
            let node = rewritten(self.text(id).unwrap_or_default(), |reference| {
                self.spelling(reference.id, 0)
            });
            format!("{} = {node}", self.spelling(id, 0))
        })
    }
}

/// `text` with `spell`'s text in place of each reference.
fn rewritten(text: &str, mut spell: impl FnMut(&Reference) -> String) -> String {
    let (mut out, mut at) = (String::new(), 0);
    for reference in references(Scanner::new(text, 0)) {
        out.extend([&text[at..reference.span.start as usize], &spell(&reference)]);
        at = reference.span.end as usize;
    }
    out + &text[at..]
}

/// Starts what llc writes for a node that has no number. The digits mean nothing, so they are
/// dropped.
pub const HEAP_ADDRESS: &str = "<0x";

/// A node such as `!DIExpression(a,b)`, respaced as llc prints it.
fn inline_node(s: &mut Scanner) -> Result<String> {
    let start = s.offset();
    if s.eat(b'!') {
        s.word();
    }
    skip_tree(s)?;
    let squeezed: String = s.text_since(start).split_ascii_whitespace().collect();
    let parts = squeezed
        .split(HEAP_ADDRESS)
        .map(|part| part.trim_start_matches(|c: char| c.is_ascii_hexdigit()));
    let node = parts.collect::<Vec<_>>().join(HEAP_ADDRESS);
    Ok(node.replace(',', ", ").replace(':', ": ").replace(", column: 0,", ","))
}
