//! Reads any YAML, through serde_yaml.

use std::cell::Cell;
use std::fmt;

use bumpalo::Bump;
use serde::de::{DeserializeSeed, Deserializer, Error, MapAccess, SeqAccess, Visitor};

use super::{Entry, Kind, Node};
use crate::diagnostic::{Diagnostic, Span};
use crate::text::{MAX_NESTING, Result};

/// How many times its own size a header may become once its aliases are spelled out.
const MAX_GROWTH: usize = 64;

pub fn parse<'a>(original: &'a str, base: usize, arena: &'a Bump) -> Result<Node<'a>> {
    // llc lets tabs indent. A space in each one's place keeps every offset.
    let text = original.replace('\t', " ");
    refuse_deep_nesting(&text, base)?;
    let room = Cell::new(MAX_GROWTH * (text.len() + 1));
    let builder =
        Builder { text: &text, original, base, arena, room: &room, near: Span::new(base..base) };
    builder.deserialize(serde_yaml::Deserializer::from_str(&text)).map_err(|error| {
        let at = base + error.location().map_or(0, |location| location.index());
        let message = error.to_string();
        // Its own lines and columns count from the start of `text`, not of the file.
        let cause = message.split(" at line ").next().unwrap_or(&message);
        Diagnostic::error(format!("the header is not valid YAML: {cause}")).at(Span::new(at..at))
    })
}

/// serde_yaml has a limit too, but takes time quadratic in the depth to reach it.
fn refuse_deep_nesting(text: &str, base: usize) -> Result<()> {
    let mut depth = 0usize;
    for (at, bracket) in text.match_indices(['[', '{', ']', '}']) {
        depth = if matches!(bracket, "[" | "{") { depth + 1 } else { depth.saturating_sub(1) };
        if depth > MAX_NESTING {
            let span = Span::new(base + at..base + at + 1);
            return Err(Diagnostic::error(format!(
                "the header nests more than {MAX_NESTING} deep"
            ))
            .at(span));
        }
    }
    Ok(())
}

/// serde_yaml tells no positions, but the strings that it lends are slices of the text, which do.
#[derive(Clone, Copy)]
struct Builder<'t, 'a> {
    text: &'t str,
    /// The same with its tabs, as a slice of the file.
    original: &'a str,
    base: usize,
    arena: &'a Bump,
    /// How many more nodes and bytes of text may be made.
    room: &'t Cell<usize>,
    /// The place of a value that has none of its own: its key's.
    near: Span,
}

impl<'a> Builder<'_, 'a> {
    fn node<E: Error>(self, kind: Kind<'a>) -> std::result::Result<Node<'a>, E> {
        let size = 1 + if let Kind::Scalar(text) = &kind { text.len() } else { 0 };
        let too_large =
            || E::custom(format!("its aliases make it more than {MAX_GROWTH} times as large"));
        self.room.set(self.room.get().checked_sub(size).ok_or_else(too_large)?);
        Ok(Node { kind, span: self.near })
    }

    fn scalar<E: Error>(self, value: impl ToString) -> std::result::Result<Node<'a>, E> {
        self.node(Kind::Scalar(self.arena.alloc_str(&value.to_string())))
    }
}

impl<'de, 'a> DeserializeSeed<'de> for Builder<'_, 'a> {
    type Value = Node<'a>;

    fn deserialize<D: Deserializer<'de>>(
        self,
        deserializer: D,
    ) -> std::result::Result<Self::Value, D::Error> {
        deserializer.deserialize_any(self)
    }
}

macro_rules! visit_scalars {
    ($($method:ident: $type:ty),*) => {$(
        fn $method<E: Error>(self, value: $type) -> std::result::Result<Self::Value, E> {
            self.scalar(value)
        }
    )*};
}

impl<'de, 'a> Visitor<'de> for Builder<'_, 'a> {
    type Value = Node<'a>;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a value without a tag")
    }

    visit_scalars!(visit_bool: bool, visit_i64: i64, visit_u64: u64, visit_i128: i128);
    visit_scalars!(visit_u128: u128, visit_f64: f64, visit_str: &str);

    fn visit_borrowed_str<E: Error>(self, value: &'de str) -> std::result::Result<Self::Value, E> {
        let within = Span::of(value, self.text).range();
        let near = Span::new(self.base + within.start..self.base + within.end);
        match self.original.get(within) {
            Some(original) if original == value => {
                Self { near, ..self }.node(Kind::Scalar(original))
            }
            _ => Self { near, ..self }.scalar(value),
        }
    }

    fn visit_unit<E: Error>(self) -> std::result::Result<Self::Value, E> {
        self.node(Kind::Empty)
    }

    fn visit_none<E: Error>(self) -> std::result::Result<Self::Value, E> {
        self.node(Kind::Empty)
    }

    fn visit_seq<A: SeqAccess<'de>>(
        self,
        mut list: A,
    ) -> std::result::Result<Self::Value, A::Error> {
        let items = std::iter::from_fn(|| list.next_element_seed(self).transpose());
        self.node(Kind::List(
            self.arena.alloc_slice_copy(&items.collect::<std::result::Result<Vec<_>, _>>()?),
        ))
    }

    fn visit_map<A: MapAccess<'de>>(
        self,
        mut map: A,
    ) -> std::result::Result<Self::Value, A::Error> {
        let mut entries = Vec::new();
        while let Some(key) = map.next_key_seed(self)? {
            let value = map.next_value_seed(Self { near: key.span, ..self })?;
            let text = key.text().map_err(|_| Error::custom("a key must be a word"))?;
            entries.push(Entry { key: text, key_span: key.span, value });
        }
        let near = entries.first().map_or(self.near, |first| first.key_span);
        Self { near, ..self }.node(Kind::Map(self.arena.alloc_slice_copy(&entries)))
    }
}
