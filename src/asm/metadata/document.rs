//! A MessagePack document, which assembly holds as YAML.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::fmt::Write;

use crate::mir::unsigned;
use crate::text::push_scalar;

/// A value stands at least this far from the start of its key.
const VALUE_COLUMN: usize = 17;

/// As keys, nodes are sorted in this order.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Node {
    Negative(i64),
    Number(u64),
    #[default]
    Nil,
    Boolean(bool),
    Text(Cow<'static, str>),
    List(Vec<Node>),
    Map(BTreeMap<Node, Node>),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Radix {
    Decimal,
    Hex,
}

macro_rules! nodes_from {
    ($($type:ty => $variant:ident),*) => {$(
        impl From<$type> for Node {
            fn from(value: $type) -> Self {
                Self::$variant(value.into())
            }
        }
    )*};
}

nodes_from!(u32 => Number, u64 => Number, bool => Boolean, &'static str => Text, String => Text);

impl<T: Into<Node>> FromIterator<T> for Node {
    fn from_iter<I: IntoIterator<Item = T>>(items: I) -> Self {
        Self::List(items.into_iter().map(Into::into).collect())
    }
}

impl Node {
    /// None if `bytes` is malformed, or has a kind of value that metadata never does.
    pub fn read(mut bytes: &[u8]) -> Option<Self> {
        const MAX_DEPTH: usize = 128;
        Self::of(rmpv::decode::read_value_with_max_depth(&mut bytes, MAX_DEPTH).ok()?)
    }

    fn of(value: rmpv::Value) -> Option<Self> {
        use rmpv::Value;
        Some(match value {
            Value::Nil => Self::Nil,
            Value::Boolean(truth) => truth.into(),
            Value::Integer(number) => {
                number.as_u64().map(Self::Number).or(number.as_i64().map(Self::Negative))?
            }
            Value::String(text) => text.into_str()?.into(),
            Value::Array(items) => items.into_iter().map(Self::of).collect::<Option<_>>()?,
            Value::Map(entries) => {
                let entry = |(key, value)| Some((Self::of(key)?, Self::of(value)?));
                Self::Map(entries.into_iter().map(entry).collect::<Option<_>>()?)
            }
            _ => return None,
        })
    }

    /// Makes it a map, if it is none.
    pub fn entries(&mut self) -> &mut BTreeMap<Self, Self> {
        match self {
            Self::Map(entries) => entries,
            _ => {
                *self = Self::Map(BTreeMap::new());
                self.entries()
            }
        }
    }

    /// Makes it a list with an item, if it is none.
    pub fn first(&mut self) -> &mut Self {
        if !matches!(self, Self::List(items) if !items.is_empty()) {
            *self = Self::List(vec![Self::Nil]);
        }
        match self {
            Self::List(items) => &mut items[0],
            _ => self,
        }
    }

    pub fn entry(&mut self, key: impl Into<Self>) -> &mut Self {
        self.entries().entry(key.into()).or_default()
    }

    pub fn set(&mut self, key: &'static str, value: impl Into<Self>) {
        *self.entry(key) = value.into();
    }

    pub fn set_any(&mut self, key: &'static str, value: Option<impl Into<Self>>) {
        self.entries().extend(value.map(|value| (key.into(), value.into())));
    }

    pub fn write_document(&self, out: &mut String, radix: Radix) {
        out.push_str("---\n");
        self.write(out, 0, radix);
        out.push_str("...\n");
    }

    fn is_block(&self) -> bool {
        match self {
            Self::List(items) => !items.is_empty(),
            Self::Map(entries) => !entries.is_empty(),
            _ => false,
        }
    }

    /// The first line is already indented.
    fn write(&self, out: &mut String, indent: usize, radix: Radix) {
        let pad = |out: &mut String, width| out.extend(std::iter::repeat_n(' ', width));
        match self {
            Self::List(items) if self.is_block() => {
                for (index, item) in items.iter().enumerate() {
                    pad(out, if index == 0 { 0 } else { indent });
                    out.push_str("- ");
                    item.write(out, indent + 2, radix);
                }
            }
            Self::Map(entries) if self.is_block() => {
                for (index, (key, value)) in entries.iter().enumerate() {
                    pad(out, if index == 0 { 0 } else { indent });
                    let (is_text, key) = (matches!(key, Self::Text(_)), key.scalar(radix));
                    if is_text {
                        push_scalar(out, &key)
                    } else {
                        out.push_str(&key)
                    }
                    out.push(':');
                    if value.is_block() {
                        out.push('\n');
                        pad(out, indent + 2);
                    } else {
                        pad(out, VALUE_COLUMN.saturating_sub(key.len() + 1).max(1));
                    }
                    value.write(out, indent + 2, radix);
                }
            }
            Self::Text(text) => {
                let is_ambiguous = unsigned(text).is_some()
                    || text.parse::<f64>().is_ok()
                    || text.parse::<bool>().is_ok();
                out.push_str(if is_ambiguous { "!str " } else { "" });
                push_scalar(out, text);
                out.push('\n');
            }
            _ => _ = writeln!(out, "{}", self.scalar(radix)),
        }
    }

    pub fn scalar(&self, radix: Radix) -> Cow<'_, str> {
        match self {
            Self::Number(number @ 1..) if radix == Radix::Hex => format!("{number:#x}").into(),
            Self::Number(number) => number.to_string().into(),
            Self::Negative(number) => number.to_string().into(),
            Self::Nil => "!nil ''".into(),
            Self::Boolean(truth) => truth.to_string().into(),
            Self::Text(text) => Cow::Borrowed(text),
            Self::List(_) => "[]".into(),
            Self::Map(_) => "{}".into(),
        }
    }
}
