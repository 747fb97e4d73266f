//! Reads the operands of metadata tuples, such as `!{!"none", i32 1}`.

use std::borrow::Cow;

use super::{IrModule, skip_tree};
use crate::text::grammar::token::quoted;
use crate::text::scanner::Scanner;
use crate::text::spelling::unescape_bytes;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum MetadataValue<'a> {
    String(Vec<u8>),
    Node(u32),
    Integer(i64),
    Global(Cow<'a, str>),
    /// As it is written, such as `<4 x float> poison`.
    Other(&'a str),
}

impl MetadataValue<'_> {
    pub fn text(&self) -> Option<Cow<'_, str>> {
        if let Self::String(bytes) = self { Some(String::from_utf8_lossy(bytes)) } else { None }
    }

    pub fn integer(&self) -> Option<i64> {
        if let Self::Integer(value) = *self { Some(value) } else { None }
    }
}

impl<'a> IrModule<'a> {
    /// Empty for a node that is no tuple.
    pub fn tuple(&self, node: u32) -> Vec<MetadataValue<'a>> {
        self.metadata.nodes.get(&node).and_then(|text| operands(text)).unwrap_or_default()
    }

    /// The tuples that a name such as `llvm.ident` lists, if the module has that name.
    pub fn named_tuples(&self, name: &str) -> Option<Vec<Vec<MetadataValue<'a>>>> {
        let (_, list) = self.metadata.named.iter().find(|(known, _)| *known == name)?;
        let tuple = |value| match value {
            MetadataValue::Node(node) => self.tuple(node),
            _ => Vec::new(),
        };
        Some(operands(list)?.into_iter().map(tuple).collect())
    }
}

fn operands(node: &str) -> Option<Vec<MetadataValue<'_>>> {
    let mut s = Scanner::new(node, 0);
    s.keyword("distinct");
    s.prefix("!{").then_some(())?;
    let operand = |s: &mut Scanner<'_>| {
        s.skip_lines();
        let start = s.offset();
        while !matches!(s.peek(), Some(b',' | b'}')) {
            skip_tree(s)?;
            s.skip_lines();
        }
        Ok(start..s.offset())
    };
    let ranges = s.list_until(b'}', operand).ok()?;
    Some(ranges.into_iter().map(|range| value(node[range].trim_end())).collect())
}

fn value(text: &str) -> MetadataValue<'_> {
    let mut s = Scanner::new(text, 0);
    let known = if !s.eat(b'!') {
        match text.split_once('@') {
            Some((_, name)) => Scanner::new(name, 0).name().ok().map(MetadataValue::Global),
            None => s.word().and_then(|_| s.integer().ok()).map(MetadataValue::Integer),
        }
    } else if let Some(string) = s.token(quoted("\"")) {
        Some(MetadataValue::String(unescape_bytes(&string[1..string.len() - 1])))
    } else {
        s.integer().ok().map(MetadataValue::Node)
    };
    known.unwrap_or(MetadataValue::Other(text))
}
