//! The YAML of headers, as a tree whose nodes know their place in the file.
//!
//! serde_yaml defines what a header means. But headers are more than half of what llc writes, and
//! llc keeps to a small, regular part of YAML, so [`plain`] reads that part directly and declines
//! anything else.

mod general;
mod mapping;
mod plain;
mod writer;

use std::fmt;

use bumpalo::Bump;
pub use mapping::{Mapping, Value};
pub use writer::{Word, Writer, push_scalar};

use super::Result;
use super::grammar::token::name_length;
use super::scanner::Scanner;
use crate::diagnostic::{Diagnostic, Span};

/// Room for the tree of a header as llc writes it.
pub const USUAL_ARENA_BYTES: usize = 20 << 10;

/// It borrows from the file and from an arena.
#[derive(Clone, Copy, Debug)]
pub struct Node<'a> {
    pub kind: Kind<'a>,
    pub span: Span,
}

#[derive(Clone, Copy, Debug)]
pub enum Kind<'a> {
    /// Nothing was written.
    Empty,
    Scalar(&'a str),
    List(&'a [Node<'a>]),
    Map(&'a [Entry<'a>]),
}

#[derive(Clone, Copy, Debug)]
pub struct Entry<'a> {
    pub key: &'a str,
    pub key_span: Span,
    pub value: Node<'a>,
}

/// The one mapping that `pieces`, which are slices of `file`, make together.
pub fn parse<'a>(pieces: &[&'a str], file: &str, arena: &'a Bump) -> Result<Node<'a>> {
    let mut entries: &[Entry] = &[];
    for piece in pieces {
        let base = Span::of(piece, file).start as usize;
        let node = plain::parse(piece, base, arena)
            .map_or_else(|| general::parse(piece, base, arena), Ok)?;
        match node.kind {
            Kind::Empty => {}
            Kind::Map(first) if entries.is_empty() => entries = first,
            Kind::Map(more) => entries = arena.alloc_slice_copy(&[entries, more].concat()),
            _ => {
                return Err(node.error(
                    "expected a machine function: lines of 'key: value', one of them 'name:'",
                ));
            }
        }
    }
    let span = entries.first().map(|entry| entry.key_span);
    let span = span.or(pieces.first().map(|piece| Span::of(piece, file))).unwrap_or_default();
    Ok(Node { kind: Kind::Map(entries), span })
}

impl<'a> Node<'a> {
    #[cold]
    pub fn error(&self, message: impl Into<String>) -> Diagnostic {
        Diagnostic::error(message).at(self.span)
    }

    #[inline]
    pub fn text(&self) -> Result<&'a str> {
        match self.kind {
            Kind::Scalar(text) => Ok(text),
            Kind::Empty => Ok(""),
            Kind::List(_) | Kind::Map(_) => Err(self.error("expected a single value")),
        }
    }

    pub fn items(&self) -> Result<&'a [Node<'a>]> {
        match self.kind {
            Kind::List(items) => Ok(items),
            Kind::Empty | Kind::Scalar("null" | "Null" | "NULL" | "~") => Ok(&[]),
            Kind::Scalar(_) | Kind::Map(_) => Err(self.error("expected a list")),
        }
    }

    pub fn get(&self, key: &str) -> Option<&Node<'a>> {
        let Kind::Map(entries) = &self.kind else { return None };
        entries.iter().find(|entry| entry.key == key).map(|entry| &entry.value)
    }

    /// Reads the whole of this value in the syntax of function bodies.
    pub fn scan<T>(&self, read: impl FnOnce(&mut Scanner) -> Result<T>) -> Result<T> {
        let mut scanner = Scanner::new(self.text()?, self.span.start as usize);
        let value = read(&mut scanner)?;
        if scanner.peek().is_none() {
            Ok(value)
        } else {
            Err(scanner.expected("the end of the value"))
        }
    }

    /// Calls `visit` with every entry at any depth, and the way to it.
    pub fn visit_entries(&self, path: Option<&Path>, visit: &mut impl FnMut(&Path, &Entry)) {
        match &self.kind {
            Kind::List(items) => items.iter().enumerate().for_each(|(index, item)| {
                item.visit_entries(Some(&Path::Item(path, index)), visit);
            }),
            Kind::Map(entries) => entries.iter().for_each(|entry| {
                let path = Path::Key(path, entry.key);
                visit(&path, entry);
                entry.value.visit_entries(Some(&path), visit);
            }),
            Kind::Empty | Kind::Scalar(_) => {}
        }
    }
}

/// On one line, in flow style.
impl fmt::Display for Node<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self.kind {
            Kind::Empty => Ok(()),
            Kind::Scalar(text) if name_length(text.as_bytes()) == text.len() => f.write_str(text),
            Kind::Scalar(text) => write!(f, "{text:?}"),
            Kind::List(items) => {
                write!(f, "[ {} ]", Vec::from_iter(items.iter().map(Node::to_string)).join(", "))
            }
            Kind::Map(entries) => {
                let entries = entries.iter().map(|entry| format!("{}: {}", entry.key, entry.value));
                write!(f, "{{ {} }}", Vec::from_iter(entries).join(", "))
            }
        }
    }
}

/// The last step of a way such as `stack[0].size`, and the way before it.
pub enum Path<'p> {
    Key(Option<&'p Path<'p>>, &'p str),
    Item(Option<&'p Path<'p>>, usize),
}

impl fmt::Display for Path<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Key(Some(outer), key) => write!(f, "{outer}.{key}"),
            Self::Key(None, key) => f.write_str(key),
            Self::Item(Some(outer), index) => write!(f, "{outer}[{index}]"),
            Self::Item(None, index) => write!(f, "[{index}]"),
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn shape(node: &Node) -> String {
        match &node.kind {
            Kind::Empty => "~".into(),
            Kind::Scalar(text) => format!("{text:?}"),
            Kind::List(items) => format!("{:?}", items.iter().map(shape).collect::<Vec<_>>()),
            Kind::Map(entries) => {
                format!(
                    "{:?}",
                    entries.iter().map(|e| (&e.key, shape(&e.value))).collect::<Vec<_>>()
                )
            }
        }
    }

    fn header() -> impl Strategy<Value = String> {
        let scalar = "(ab|-4|'[$%a-c #:,]{0,4}'|a.b-c|a b|a[-:?@|{}]{1,2}b?|\"q\"|'it''s')";
        let value = format!(
            "(| {scalar}| \\[\\]| \\[ {scalar},(\n    | ){scalar},? \\]\
             | \\{{ k: {scalar}, l: {scalar} \\}})"
        );
        let line = format!("( {{0,4}}(- )?[a-c]([:?\\]]b)?:{value}|  -{value}| *# c|)( # d)?\r?\n");
        prop::collection::vec(prop::string::string_regex(&line).unwrap(), 1..6)
            .prop_map(|lines| lines.concat())
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            cases: 2000,
            rng_seed: RngSeed::Fixed(1),
            ..ProptestConfig::default()
        })]

        #[test]
        fn what_plain_accepts_it_reads_as_serde_yaml_does(text in header()) {
            let arena = Bump::new();
            if let Some(node) = plain::parse(&text, 0, &arena) {
                let expected = general::parse(&text, 0, &arena).map(|node| shape(&node));
                prop_assert_eq!(Ok(shape(&node)), expected);
            }
        }
    }

    #[test]
    fn plain_accepts_what_llc_writes() {
        let text = "name:   f\nstack:\n  - { id: 0, name: '', \n      size: 4 }\n\
                    info:\n  regs:\n    - '$vgpr1'\n  x: []\n";
        let arena = Bump::new();
        assert_eq!(
            plain::parse(text, 0, &arena).as_ref().map(shape),
            Some(shape(&general::parse(text, 0, &arena).unwrap()))
        );
    }
}
